import math
from pathlib import Path
from random import Random

import numpy as np
import pytest

import mplogic
from mplogic import Net, Synapse, Unit
from mplogic.simulation import clocked
from tests.random_sequential import create_random_rows, create_random_sequential_net, simulate_net

CIRCUITS = Path(__file__).parents[2] / "circuits" / "timed"


def get_output_rows(run):
    return np.stack(list(run.outputs.values()), axis=-1).tolist()


@pytest.mark.parametrize("path", ["plain", "compiled", "real"])
@pytest.mark.parametrize("seed", range(10))
def test_runs_follow_the_unit_rule(seed, path, monkeypatch):
    monkeypatch.setattr(clocked, "_MIN_COMPILE_WORK", 0 if path == "compiled" else math.inf)
    monkeypatch.setattr(clocked, "_MIN_CACHE_LOAD_WORK", math.inf)
    monkeypatch.setattr(clocked, "_WORK_PER_SLICE", 100)
    monkeypatch.setattr(clocked, "_MAX_BLOCK_WORDS", 2)
    random = Random(seed)
    net = create_random_sequential_net(random, max_delay=random.choice([1, 4, 20]))
    runs = [create_random_rows(random, 12, 2) for _ in range(130)]
    start = {"u0": net.units[0].start} if path == "real" else None
    assert get_output_rows(net.run(runs, start=start)) == [simulate_net(net, rows) for rows in runs]


def test_one_value_is_held_and_a_sequence_is_followed_by_zeros():
    run = mplogic.run("y(t) = a(t-1) & b(t)", {"a": 1, "b": "011"}, steps=5)
    assert (run["a"].tolist(), run["y"].tolist()) == ([1] * 5, [0, 1, 1, 0, 0])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"a": "01", "b": "011"}, "a has 2, b has 3"),
        ({"a": "01"}, "no values are given for the input b"),
        ({"a": 0, "b": 0, "c": 0}, "no input 'c'"),
        ({"a": "012", "b": "011"}, "'a' must be 0 or 1, got 2"),
        ({"a": "0x", "b": "01"}, "the values of 'a'"),
        ({"a": [[0, 1], [1]], "b": 0}, "rows of equal length"),
        ([0, 1], "by name"),
        (None, "steps="),
    ],
)
def test_invalid_inputs_are_rejected_by_name(inputs, message):
    with pytest.raises(mplogic.InputError, match=message):
        mplogic.run("y(t) = a(t-1) & b(t)", inputs)


def test_mutual_inhibition_oscillates_synchronously_but_converges_asynchronously():
    competitors = [Unit(name, 0, [Synapse(other, inhibits=True, delay=1)]) for name, other in ("ab", "ba")]
    net = Net([], {"a": "a", "b": "b"}, competitors)
    assert get_output_rows(net.run(steps=3)) == [[1, 1], [0, 0], [1, 1]]
    outcomes = [get_output_rows(net.run(steps=3, order="random", seed=seed)) for seed in range(12)]
    assert {str(outcome) for outcome in outcomes} == {str([[1, 0]] * 3), str([[0, 1]] * 3)}
    assert outcomes == [get_output_rows(net.run(steps=3, order="random", seed=seed)) for seed in range(12)]


def test_a_hopfield_net_recalls_from_many_noisy_starts():
    patterns = np.random.default_rng(0).choice([-1, 1], (2, 30))
    weights, names = patterns.T @ patterns, [f"u{i}" for i in range(30)]
    units = [
        Unit(name, 0, [Synapse(names[j], int(weights[i, j]), delay=1) for j in range(30) if j != i], transfer="sign")
        for i, name in enumerate(names)
    ]
    noisy = patterns * np.where(np.arange(30) < 4, -1, 1)
    run = Net([], dict(zip(names, names, strict=True)), units).run(
        steps=3, order="random", start=dict(zip(names, noisy.T, strict=True))
    )
    assert np.array(get_output_rows(run))[:, -1].tolist() == patterns.tolist()


@pytest.mark.parametrize("temperature", [0.01, 0.5, 2])
def test_a_unit_with_a_temperature_fires_with_the_logistic_probability(temperature):
    and_net = Net(["a", "b"], {"y": "y"}, [Unit("y", 2, ["a", "b"])])
    fired = and_net.run({"a": np.ones((2000, 10)), "b": 1}, temperature=temperature)["y"].mean()
    assert fired == pytest.approx(1 / (1 + math.exp(-0.5 / temperature)), abs=0.015)


def test_the_1943_heat_net_signals_heat_three_steps_after_a_cold_pulse():
    run = mplogic.load(CIRCUITS / "1943_heat_and_cold.json").run({"N1": 0, "N2": "010000"}, units=True)
    assert [run[name].argmax() for name in ("a", "b", "N3")] == [2, 3, 4] and not run["N4"].any()


def test_the_examples_do_what_their_titles_say():
    def run_circuit(name, inputs, steps=None):
        return mplogic.run(CIRCUITS / name, inputs, steps)

    assert run_circuit("memory.logic", {"set": "010000", "reset": "000100"})["q"].tolist() == [0, 0, 1, 1, 0, 0]
    counter = run_circuit("counter.logic", {"tick": "1101111111"})
    assert (4 * counter["q2"] + 2 * counter["q1"] + counter["q0"]).tolist() == [1, 2, 2, 3, 4, 5, 6, 7, 0, 1]
    total = run_circuit("serial_adder.logic", {"a": f"{939:012b}"[::-1], "b": f"{477:012b}"[::-1]})["sum"]
    assert total @ (1 << np.arange(12)) == 939 + 477
    assert run_circuit("oscillator.logic", {"enable": 1}, 8)["y"].tolist() == [1, 1, 0, 0] * 2
    assert mplogic.verify(CIRCUITS / "detector.kiss2", "regex:1011")
    competitors = run_circuit("winner_takes_all.json", {"x1": [0.7, 0], "x2": [0.9, 0], "x3": [0.8, 0]}, 20)
    assert [value > 0 for value in get_output_rows(competitors)[-1]] == [False, True, False]
