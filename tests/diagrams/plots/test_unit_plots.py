import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mplogic
from mplogic import InputError, Net, Synapse, Unit
from mplogic.diagrams.plots.half_space import build_half_space
from mplogic.diagrams.plots.sphere import lift_rows, project_onto_sphere
from mplogic.simulation.evaluate import every_unit


def get_texts(axes):
    return [text.get_text() for text in axes.texts]


@given(
    st.lists(st.sampled_from([-2, -1, 1, 2, 3, 0.5, -0.1, 0.7, "veto"]), min_size=1, max_size=5),
    st.sampled_from([-1, 0, 1, 2, 0.5, 0.6]),
    st.sampled_from(["step", "sign"]),
    st.sampled_from(["binary", "bipolar"]),
)
def test_the_plane_and_the_cap_hold_just_the_rows_that_fire_and_touch_none(weights, threshold, transfer, domain):
    names = [f"x{i}" for i in range(len(weights))]
    synapses = [
        Synapse(n, inhibits=True) if w == "veto" else Synapse(n, w) for n, w in zip(names, weights, strict=True)
    ]
    net = Net(names, {"y": "y"}, [Unit("y", threshold, synapses, transfer=transfer)], domain=domain)
    space = build_half_space(net, net.units[0], {name: np.zeros(1) for name in names}, False)
    rows = np.where(space.points == 1, 1, -1 if domain == "bipolar" else 0)[:, [space.axes.index(n) for n in names]]
    fires, excess = net.evaluate(rows)[:, 0] == 1, space.points @ space.weights - space.threshold
    assert space.fires.tolist() == (excess > 0).tolist() == fires.tolist() and abs(excess).min() > 0.01
    points, cap = project_onto_sphere(space)
    assert np.linalg.norm(points, axis=1) == pytest.approx(1)
    if 0 < cap.angle < np.pi:
        assert (points @ cap.centre > np.cos(cap.angle)).tolist() == fires.tolist()


@pytest.mark.parametrize("method", ["wide", "classic"])
def test_a_covering_holds_the_same_samples_on_the_lifted_sphere(method):
    rows = np.random.default_rng(0).normal(size=(30, 2)) * [1, 9] + 4
    net = mplogic.learn(rows, "cover", labels=np.arange(30) % 2, method=method).net
    units = [unit for unit in net.units if any(s.source == net.lifting.name for s in unit.synapses)]
    units_without_vetoes = [Unit(u.name, u.threshold, [s for s in u.synapses if not s.inhibits]) for u in units]
    probe = Net(
        net.inputs,
        {u.name: u.name for u in units},
        units_without_vetoes,
        domain="real",
        scaling=net.scaling,
        lifting=net.lifting,
    )
    points, caps = lift_rows(net, [unit.name for unit in units], rows)
    assert np.linalg.norm(points, axis=1) == pytest.approx(1) and points[:, 2].min() >= 0
    assert [(points @ cap.centre >= np.cos(cap.angle)).tolist() for cap in caps] == (
        probe.evaluate(rows).T == 1
    ).tolist()
    assert f"{len(caps)} caps" in get_texts(mplogic.plot(net, sphere=True, data=rows).axes[1])


def test_each_unit_has_its_equation_and_patterns_that_never_occur_are_marked(xor_net):
    hidden, output, net_axes = mplogic.plot(xor_net).axes
    assert "line a + b = 1.5" in get_texts(hidden) and "plane a + b − 2·both = 0.5" in get_texts(output)
    assert len(output.lines) == 12 and "the whole net" in get_texts(net_axes)
    signal_values = every_unit(xor_net).evaluate(list(itertools.product([0, 1], repeat=2)))
    space = build_half_space(
        xor_net, xor_net.units[1], dict(zip(["a", "b", "both", "y"], signal_values.T, strict=True)), True
    )
    assert space.points[space.is_reachable].tolist() == [[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 1]]


def test_a_learned_integer_threshold_is_drawn_between_the_rows():
    training = mplogic.learn("a & b", "perceptron", weights=[0, 0], threshold=0, rate=1)
    assert [s.weight for s in training.net.units[0].synapses] == [2, 1] and training.net.units[0].threshold == 3
    assert training.plot().axes[0].collections[0].get_paths()[0].vertices @ [2, 1] == pytest.approx(2.5)
    assert "drawn between the sums" in training.plot().get_supxlabel()
    panels = training.plot_steps().axes
    assert get_texts(panels[2]) == [
        "change 2 of 11",
        "line a + b = 0",
        "epoch 1, sample (1, 1)\nT = 0; 3 samples wrong",
    ]
    assert get_texts(panels[-1])[1] == "line 2·a + b = 3"


@pytest.mark.parametrize(
    "settings",
    [{"rate": 1}, {"rate": 0.25}, {"rate": 0.1, "weights": [0.3, -0.1], "threshold": 0.2}, {"transfer": "sign"}],
    ids=str,
)
def test_each_learning_step_is_drawn_at_its_printed_threshold(settings):
    training = mplogic.learn("a | b", "perceptron", **{"weights": [0, 0], "threshold": 0} | settings)
    states = [state for state, _ in itertools.groupby(step[-2:] for step in training.history.steps)]
    for axes, (weights, threshold) in zip(training.plot_steps().axes[:11], states, strict=False):
        assert f"T = {threshold:.3g};".replace("-", "−") in get_texts(axes)[2]
        lines = [line for line in axes.lines if hasattr(line, "get_xy1") and line.get_linestyle() == "-"]
        assert len(lines) == any(weights)
        for line in lines:
            assert np.array([line.get_xy1(), line.get_xy2()]) @ weights == pytest.approx(threshold)


def test_a_learned_plane_that_only_touches_a_corner_is_drawn():
    axes = mplogic.learn("a & b & c", "perceptron", weights=[0, 0, 0], threshold=0, rate=1).plot_steps().axes[-1]
    assert "plane 2·a + b + c = 4" in get_texts(axes) and len(axes.patches) == 1


def test_a_plot_of_a_stochastic_net_shows_probabilities_and_no_single_draw():
    hidden, output, net_axes = mplogic.plot("h = stochastic(a + b - 1.5), gain 2; y fires when h + 0*a >= 1").axes
    assert {"p = 0.0474", "p = 0.269", "p = 0.731"} <= set(get_texts(hidden))
    assert "never occurs" not in output.get_legend_handles_labels()[1]
    points = {marks.get_label(): marks.get_offsets().tolist() for marks in net_axes.collections}
    assert points["1"] == [[1, 1]]


@pytest.mark.parametrize("sphere", [False, True])
@pytest.mark.parametrize(
    "source",
    [
        "y always fires",
        "y fires unless a",
        "y fires when 0*a + 0*b >= 1",
        "y = " + " + ".join(f"x{i}" for i in range(20)) + " >= 9; z fires unless y",
        "q(t) = logistic(q(t-1) + x(t) - 1); y fires when q(t) >= 0.5",
        "domain real; y = linear(x - 1)",
        "domain real; y = step(a + b - c - 1)",
        "domain real; lifting of s; y = step(a + b + c - s)",
        "domain real; lifting of s: radius 2; y = step(a + s - 1)",
    ],
)
def test_any_net_can_be_plotted(source, sphere):
    assert all(get_texts(axes) for axes in mplogic.plot(source, sphere=sphere).axes)


def test_the_command_plots_selected_units_and_escapes_names(cli, tmp_path):
    net = r'"$\\frac$" fires when "<b>" + b >= 2; y fires unless "$\\frac$"'
    assert cli("plot", net, "--units", r"$\frac$", "-o", "line.svg")[0] == 0
    assert "<b>" not in (tmp_path / "line.svg").read_text()
    assert "no unit 'z'" in cli("plot", net, "--units", "z", "-o", "line.svg")[2]


def test_plot_steps_rejects_a_rule_without_steps():
    with pytest.raises(InputError, match="has steps"):
        mplogic.learn("a ^ b", "cover").plot_steps()
