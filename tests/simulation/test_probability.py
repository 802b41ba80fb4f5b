"""Distributions of stochastic nets, and the outputs that show them."""

import json
import math

import numpy as np
import pytest

import mplogic
from mplogic import Net, Synapse, Unit
from mplogic.diagrams.drawing import render_net
from mplogic.simulation.evaluate import every_unit
from mplogic.simulation.probability import ScenarioSimulator

P = 1 / (1 + math.e)
NOISY_AND = "h = stochastic(a + b - 1.5), gain 2"


def test_explain_gives_the_probability_of_a_stochastic_unit():
    lines = mplogic.explain(NOISY_AND).splitlines()
    assert [line.split("  1.5  ")[1] for line in lines[2:6]] == [
        "fires with probability 0.0474 | p = 0.0474",
        "fires with probability 0.269  | p = 0.269",
        "fires with probability 0.269  | p = 0.269",
        "fires with probability 0.731  | p = 0.731",
    ]


def test_explain_keeps_the_correlation_between_readers_of_one_draw():
    source = f"{NOISY_AND}; g fires unless h; never = h + g >= 2; z = linear(3*h - 1); y = h + a >= 2"
    row = json.loads(mplogic.explain(source, format="json"))[2]
    assert row["units"]["g"]["I"] is None and row["units"]["g"]["probability"] == pytest.approx(1 - P)
    assert row["units"]["never"] == {"E": None, "I": 0, "T": 2, "outcome": "does not fire"}
    assert row["outputs"]["never"] == 0
    assert row["outputs"]["z"]["mean"] == pytest.approx(3 * P - 1)
    assert row["outputs"]["y"]["probability"] == pytest.approx(P)


def test_a_vetoed_stochastic_unit_is_not_random():
    net = Net(["a"], {"y": "y"}, [Unit("y", 0, [Synapse("a", inhibits=True)], transfer="stochastic")])
    assert mplogic.explain(net, format="csv").splitlines()[1:] == [
        "0,y,0,0,0,fires with probability 0.5,p = 0.5",
        "1,y,0,1,0,vetoed,0",
    ]


@pytest.mark.parametrize("extension", [".svg", ".dot", ".tikz"])
def test_a_diagram_gives_the_probability(extension):
    picture = render_net(mplogic.read(NOISY_AND), extension, values={"a": 1, "b": 0})
    assert "1 with probability 0.269" in picture and "gives" not in picture


def test_simulate_adds_the_probability_to_a_draw():
    nodes = mplogic.simulate(mplogic.read(NOISY_AND), a=1, b=0).nodes
    assert nodes["h"]["probability"] == pytest.approx(P) and "probability" not in nodes["a"]


@pytest.mark.parametrize("step_count", [1, 2, 40])
def test_a_recurrent_net_agrees_with_many_runs(step_count):
    units = [
        Unit("h", 1, ["x", Synapse("h", 2, delay=1), Synapse("y", -1, delay=3)], start=1, transfer="stochastic"),
        Unit("y", 1, ["h", Synapse("h", inhibits=True, delay=2)], start=1),
    ]
    net, rows = Net(["x"], {"y": "y"}, units), np.arange(step_count)[:, None] % 2
    distributions = ScenarioSimulator(net).find_random_signals(rows.tolist()).values
    runs = every_unit(net).run(np.tile(rows, (20_000, 1, 1)), seed=0)
    for name in "h", "y":
        distribution = distributions.get((name, 0))
        assert not distribution or distribution.is_exact
        assert (distribution.mean if distribution else 0) == pytest.approx(runs[name][:, -1].mean(), abs=0.015)


def test_too_many_scenarios_give_an_estimate_that_says_so():
    stochastic_units = [Unit(f"c{i}", 0, [], transfer="stochastic") for i in range(31)]
    names = [unit.name for unit in stochastic_units]
    net = Net(["a"], {"y": "y", "z": "z"}, [*stochastic_units, Unit("y", 16, names), Unit("z", 31, names)])
    outputs = json.loads(mplogic.explain(net, format="json"))[0]["outputs"]
    assert outputs["y"]["probability"] == pytest.approx(0.5, abs=0.05)
    assert not outputs["y"]["is_exact"] and not outputs["z"]["is_exact"]
