import sys
from collections import defaultdict, deque
from random import Random

import numpy as np
import pytest

import mplogic
from mplogic import InputError, LimitError, MplogicError, Net, Synapse, Unit
from tests.random_sequential import create_random_rows, simulate_net

nir = pytest.importorskip("nir")
STEP_SECONDS = 1e-4
MULTIPLIER = "module m(input [3:0] a, b, output [7:0] y); assign y = a * b; endmodule"
COUNTER = "q0(t) = q0(t-1) ^ x; q1(t) = q1(t-1) ^ (q0(t-1) & x); y = ~q1(t-3) | reset"


def create_random_stepped_net(rng, max_delay):
    """Return a net with loops, vetoes and start values, in which only inputs are read without a delay."""
    inputs, names = ["a", "b"], [f"u{index}" for index in range(6)]

    def draw_synapse(source):
        is_veto = rng.random() < 0.2
        weight = 1 if is_veto else rng.choice([-2, -1, 1, 1, 3])
        return Synapse(source, weight, is_veto, rng.randint(source in names, max_delay))

    units = [
        Unit(name, rng.randint(-1, 2), map(draw_synapse, rng.choices(inputs + names, k=3)), rng.randrange(2))
        for name in names
    ]
    return Net(inputs, ["a", *names], units)


def simulate_equations(graph, rows):
    """Integrate the equations of NIR's nodes by forward Euler. An edge to an earlier node carries the previous step."""
    values, potentials, delay_lines, output_rows = defaultdict(int), defaultdict(int), {}, []
    order = ["input"]
    for name in order:
        order += [target for source, target in graph.edges if source == name and target not in order]
    for row in rows:
        values["input"] = np.array(row)
        for name in order[1:]:
            node, value = graph.nodes[name], sum(values[source] for source, target in graph.edges if target == name)
            if isinstance(node, nir.Affine | nir.Linear):
                value = node.weight @ value + getattr(node, "bias", 0)
            elif isinstance(node, nir.LIF):
                potential = potentials[name] + STEP_SECONDS / node.tau * (
                    node.v_leak - potentials[name] + node.r * value
                )
                value = (potential > node.v_threshold).astype(int)
                potentials[name] = np.where(value, node.v_reset, potential)
            elif isinstance(node, nir.Delay):
                (steps,) = set(np.rint(node.delay / STEP_SECONDS).astype(int))
                delay_lines.setdefault(name, deque([0 * value] * steps)).append(value)
                value = delay_lines[name].popleft()
            values[name] = value
        output_rows.append(values["output"].tolist())
    return output_rows


def save_and_read(net, path):
    net.save(path)
    return nir.read(path)


@pytest.mark.parametrize("extension", [".nir", ".delays.nir"])
@pytest.mark.parametrize("seed", range(12))
def test_the_equations_of_the_graph_give_the_spikes_of_the_net(seed, extension, tmp_path):
    rng = Random(seed)
    net, rows = create_random_stepped_net(rng, max_delay=1 + seed % 4), create_random_rows(rng, 30, 2)
    graph = save_and_read(net, tmp_path / f"net{extension}")
    assert simulate_equations(graph, rows) == simulate_net(net, rows)
    assert any(isinstance(node, nir.Delay) for node in graph.nodes.values()) == (extension != ".nir" and seed % 4 > 0)


def test_a_net_without_delays_is_a_chain_of_layers(tmp_path):
    graph = save_and_read(mplogic.compile("s = a ^ b; größer = a & ~b", optimize="none"), tmp_path / "net.nir")
    assert simulate_equations(graph, [[0, 0], [1, 0], [1, 1], [0, 1]]) == [[0, 0], [1, 1], [0, 0], [1, 0]]
    assert [name.decode() for name in graph.metadata["outputs"]] == ["s", "größer"]


@pytest.mark.parametrize(
    ("net", "error", "message"),
    [
        (Net(["a"], ["y"], [Unit("h", 1, Synapse("a", delay=1)), Unit("y", 1, "h")]), InputError, "timing='stepped'"),
        (Net([], ["y"], [Unit("y", 0)]), InputError, "has no input"),
        (Net(["a"], ["y"], [Unit("y", 0, "a", transfer="logistic")]), InputError, "NIR holds only logic"),
        (Net(["a"], ["y"], [Unit("y", 1, {"a": 1 << 30})]), LimitError, "weight sum"),
        (Net(["a"], ["y"], [Unit("y", 1, Synapse("a", delay=90_000))]), LimitError, "entries"),
    ],
)
def test_a_net_that_nir_cannot_hold_is_rejected_and_no_file_is_written(net, error, message, tmp_path):
    with pytest.raises(error, match=message):
        net.save(tmp_path / "net.nir")
    assert not list(tmp_path.iterdir())


def test_a_missing_package_is_reported_with_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nir", None)
    with pytest.raises(MplogicError, match=r"\[nir\]"):
        Net(["a"], ["a"], []).save(tmp_path / "net.nir")


def simulate_in_spikingjelly(graph, rows):
    exchange = pytest.importorskip("spikingjelly.activation_based.nir_exchange")
    return run_torch_module(exchange.import_from_nir(graph), rows)


def simulate_in_snntorch(graph, rows):
    return run_torch_module(pytest.importorskip("snntorch.import_nir").import_from_nir(graph), rows)


def run_torch_module(module, rows):
    import torch

    state, output_rows = None, []
    for row in rows:
        outputs, state = module(torch.tensor([row], dtype=torch.float32), state)
        output_rows.append(outputs[0].tolist())
    return output_rows


@pytest.fixture(scope="module")
def multiplier_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("nir") / "multiplier.v"
    path.write_text(MULTIPLIER)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("simulate", [simulate_in_spikingjelly, simulate_in_snntorch])
class TestOutsideSimulators:
    @pytest.mark.parametrize(
        "options", [{}, {"timing": "stepped"}, {"timing": "stepped", "max_delay": 8, "min_threshold": 1}]
    )
    def test_a_multiplier_gives_every_product(self, simulate, options, multiplier_path, tmp_path):
        net = mplogic.compile(multiplier_path, model="threshold", effort="fast", **options)
        pairs = [{"a": a, "b": b} for a in range(16) for b in range(16)]
        rows = [[pair[name[0]] >> int(name[2]) & 1 for name in net.inputs] for pair in pairs + pairs[: net.latency]]
        spikes = simulate(save_and_read(net, tmp_path / "net.nir"), rows)
        assert spikes == simulate_net(net, rows)
        products = np.array(spikes[net.latency :]) @ [1 << int(name[2]) for name in net.outputs]
        assert products.tolist() == [pair["a"] * pair["b"] for pair in pairs]

    @pytest.mark.parametrize("options", [{}, {"max_delay": 4, "min_threshold": 1}])
    def test_a_counter_gives_the_spikes_of_the_net(self, simulate, options, tmp_path):
        net = mplogic.compile(COUNTER, timing="stepped", effort="fast", **options)
        rows = create_random_rows(Random(0), 200, 2)
        assert simulate(save_and_read(net, tmp_path / "net.nir"), rows) == simulate_net(net, rows)

    @pytest.mark.parametrize("seed", range(8))
    def test_every_unit_of_a_random_net_with_feedback_agrees(self, simulate, seed, tmp_path):
        rng = Random(seed)
        net, rows = create_random_stepped_net(rng, max_delay=3), create_random_rows(rng, 50, 2)
        assert simulate(save_and_read(net, tmp_path / "net.nir"), rows) == simulate_net(net, rows)
