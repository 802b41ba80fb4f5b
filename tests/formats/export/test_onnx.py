"""ONNX models of learned nets, run by ONNX Runtime."""

from dataclasses import replace

import numpy as np
import pytest

import mplogic
from mplogic import InputError, Lifting, Net, Readout, Scaling, Synapse, Unit

runtime, onnx = pytest.importorskip("onnxruntime"), pytest.importorskip("onnx")
POINTS = np.random.default_rng(0).normal(size=(2000, 2)) * 2


def run_model(net, rows):
    model = net.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    session = runtime.InferenceSession(model.SerializeToString())
    return dict(
        zip([output.name for output in session.get_outputs()], session.run(None, {"inputs": rows}), strict=True)
    )


@pytest.mark.parametrize("lifting", [None, Lifting("h"), Lifting("h", 3.0)])
@pytest.mark.parametrize("by, reject", [("sum", False), ("sum", True), ("distance", False)])
def test_every_transfer_veto_and_readout_matches_mplogic(lifting, by, reject):
    generator, signals = np.random.default_rng(1), ["p", "q", *["h"] * bool(lifting)]
    units = []
    for number, transfer in enumerate(["step", "sign", "step", "linear", "piecewise", "logistic", "bipolar"] * 3):
        sources = signals if number < 3 else generator.choice([*signals, *(unit.name for unit in units)], 3).tolist()
        synapses = [Synapse(name, generator.normal()) for name in sources]
        synapses += [Synapse(f"u{number - 2}", inhibits=True)] * (number % 4 == 2)
        units.append(Unit(f"u{number}", generator.normal() + 1, synapses, transfer=transfer, gain=1 + number % 2))
    readout = Readout("outputs", {"pear": ["u0", "u2"], "苹果": ["u1"]}, by, reject)
    coding = {"domain": "real", "scaling": {"p": Scaling(0.5, 2)}, "lifting": lifting, "readouts": [readout]}
    net = Net(["p", "q"], {unit.name: unit.name for unit in units}, units, **coding)
    actual = run_model(net, POINTS)
    assert actual["outputs"] == pytest.approx(net.evaluate(POINTS), abs=1e-12)
    assert actual["outputs_2"].tolist() == [label or "" for label in net.predict(POINTS)]


@pytest.mark.parametrize("rule", ["perceptron", "backprop", "cover"])
@pytest.mark.parametrize("labels", [(3, 5, 8), ("a", "b", "c"), (False, True, True)])
def test_a_learned_net_predicts_the_same(rule, labels):
    rows = np.vstack([POINTS[:20] / 4 + centre for centre in ((0, 2), (2, -2), (-2, -2))])
    estimator_class = {"perceptron": mplogic.Perceptron, "backprop": mplogic.Backprop, "cover": mplogic.Cover}[rule]
    net = estimator_class().fit(rows, np.repeat(labels, 20)).net_
    assert run_model(net, POINTS)[net.readouts[0].name].tolist() == net.predict(POINTS).tolist()


def test_a_sum_within_rounding_of_the_threshold_reaches_it():
    net = Net(["a", "b"], {"y": "y"}, [Unit("y", 0.8, [Synapse("a", 0.1), Synapse("b", 0.7)])])
    assert run_model(net, np.ones((1, 2)))["outputs"].tolist() == [[1]]


def test_a_stochastic_unit_fires_with_logistic_probability():
    net = Net(["a"], {"y": "y"}, [Unit("y", 0, ["a"], transfer="stochastic")])
    assert run_model(net, np.ones((20_000, 1)))["outputs"].mean() == pytest.approx(1 / (1 + np.exp(-1)), abs=0.03)


def test_a_net_without_inputs_or_with_one_class_runs():
    assert run_model(Net([], {"y": "y"}, [Unit("y", 0)]), np.zeros((2, 0), np.float32))["outputs"].tolist() == [
        [1],
        [1],
    ]
    single_class_net = replace(Net(["a"], {"y": "a"}, []), readouts=[Readout("kind", {"pear": []})])
    assert run_model(single_class_net, np.ones((2, 1)))["kind"].tolist() == ["pear", "pear"]


def test_the_size_grows_with_the_synapses_when_signals_skip_layers():
    def measure_size(width):
        units = [Unit(f"c{k + 1}", 2, [f"a{k}", f"b{k}", f"c{k}"]) for k in range(width)]
        inputs = ["c0", *(f"{bus}{k}" for bus in "ab" for k in range(width))]
        return Net(inputs, {unit.name: unit.name for unit in units}, units).to_onnx().ByteSize()

    assert measure_size(400) < 11 * measure_size(40)


def test_delays_are_rejected():
    with pytest.raises(InputError, match="ONNX cannot hold delays"):
        Net(["a"], {"y": "y"}, [Unit("y", 1, [Synapse("a", delay=1)])]).to_onnx()
