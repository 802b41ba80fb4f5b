from collections import Counter
from itertools import product
from random import Random

import pytest

import mplogic
from mplogic import InputError, Net, Synapse, Unit
from mplogic.synthesis.sequential import pipeline
from mplogic.verification.sequential.retiming_check import UnitOrigin, find_retiming_error
from tests.random_sequential import (
    create_random_machine,
    create_random_rows,
    create_random_sequential_net,
    simulate_graph,
    simulate_net,
    simulate_with_timing,
)

MODELS = ["mp", "threshold"]
PARITY = "y = a ^ b ^ c ^ d ^ e"


def list_synapses(net):
    return [synapse for unit in net.units for synapse in unit.synapses]


def assert_satisfies_limits(net, max_delay=None, min_threshold=None, max_fanout=99, max_fanin=99, max_weight=255, **_):
    synapses = list_synapses(net)
    assert net.report.verdict
    assert max_delay is None or all(1 <= s.delay <= max_delay for s in synapses)
    assert min_threshold is None or all(unit.threshold >= min_threshold for unit in net.units)
    assert max(Counter(s.source for s in synapses).values(), default=0) <= max_fanout
    assert all(len(unit.synapses) <= max_fanin for unit in net.units)
    assert all(abs(s.weight) <= max_weight for s in synapses)


def draw_options(rng):
    limits = rng.choice([{}, {"max_fanout": rng.choice([2, 3])}, {"max_fanin": 2, "max_weight": 3}])
    timing = rng.choice([{}, *({"timing": "stepped", "max_delay": delay} for delay in (1, 2, 3, 16))])
    goal = rng.choice(["none"] * 7 + ["units"])
    options = {"model": rng.choice(MODELS), "effort": "fast", "optimize": goal, **limits, **timing}
    return options | {"min_threshold": rng.choice([None, 1, 1, 3])}


@pytest.mark.parametrize("seed", range(60))
def test_a_state_machine_keeps_its_behaviour_under_spiking_limits(seed):
    rng = Random(seed)
    spec, options = create_random_machine(rng, registers=rng.randint(1, 4)), draw_options(rng)
    net, rows = mplogic.compile(spec, **options), create_random_rows(rng, 16, 2)
    assert_satisfies_limits(net, **options)
    assert simulate_with_timing(net, rows) == simulate_graph(spec.logic, rows)


@pytest.mark.parametrize("seed", range(30))
def test_long_delays_and_start_values_survive_spiking_limits(seed):
    rng = Random(seed)
    source, options = create_random_sequential_net(rng, max_delay=5), draw_options(rng)
    options |= {"timing": "stepped", "max_delay": rng.choice([2, 3, 16])}
    net, rows = mplogic.compile(source, **options), create_random_rows(rng, 24, 2)
    assert_satisfies_limits(net, **options)
    assert simulate_with_timing(net, rows) == simulate_net(source, rows)


@pytest.mark.parametrize(("max_delay", "unit_count"), [(1, 10), (3, 4), (5, 2), (9, 2), (10, 1)])
def test_a_relay_is_needed_once_per_max_delay(max_delay, unit_count):
    net = mplogic.compile("y(t) = a(t-10) & b(t-1)", timing="stepped", max_delay=max_delay)
    assert (len(net.units), net.latency) == (unit_count, 0)


def test_long_delays_keep_a_cell_library():
    net = mplogic.compile(PARITY, timing="stepped", max_delay=4, cells="majority", model="threshold", optimize="none")
    assert_satisfies_limits(net, max_delay=4, max_fanin=3, max_weight=1)


def test_max_latency_selects_a_shallower_net():
    options = {"timing": "stepped", "max_delay": 8, "max_fanin": 2, "effort": "fast"}
    source = "p = a & b; q = p & c; r = q & d; s = r & e; u = s & f"
    assert mplogic.compile(source, **options | {"optimize": "none"}).latency == 5
    net = mplogic.compile(source, max_latency=3, **options)
    assert net.latency == 3 and net.report.verdict


def test_logic_with_delays_is_compiled_again_to_meet_max_latency(monkeypatch):
    def generate_deep_strategy(delay_lines, output_count, options):
        yield pipeline._Strategy(pipeline.compile_unoptimized, options, [])

    monkeypatch.setattr(pipeline, "_generate_strategies", generate_deep_strategy)
    source = "_p = a(t-1) & b; _q = _p & c; y = _q & d"
    assert mplogic.compile(source, timing="stepped", effort="fast").latency == 3
    net = mplogic.compile(source, timing="stepped", effort="fast", max_latency=1)
    assert net.latency == 1 and net.report.verdict


def test_an_unreachable_latency_is_reported_with_the_best_one():
    with pytest.raises(InputError, match="max_latency=1 was not met: the best net found has latency 2"):
        mplogic.compile("a & b & c", timing="stepped", max_fanin=2, max_latency=1, effort="fast")


def test_max_latency_includes_that_of_a_stepped_source():
    with pytest.raises(InputError, match="has latency 2"):
        mplogic.compile(mplogic.compile("a & b | c", timing="stepped", optimize="none"), max_latency=1)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(12))
def test_logic_that_is_0_without_input_needs_no_bias_unit(seed, model):
    rng = Random(seed)
    units = []
    for index in range(6):
        sources = rng.sample([*"abcd", *(unit.name for unit in units)], 4)
        synapses = [Synapse(x, rng.choice([-2, -1, 1, 2])) for x in sources[1:]] + [Synapse(sources[0], inhibits=True)]
        units.append(Unit(f"u{index}", rng.randint(-1, 2), synapses[: rng.choice([3, 4])]))
    values = Net(list("abcd"), [unit.name for unit in units], units)(0, 0, 0, 0)
    source = Net(list("abcd"), ["a", *(name for name, value in values.items() if not value)], units)
    options = {"model": model, "min_threshold": rng.choice([1, 2]), "max_weight": rng.choice([4, 255])}
    net, rows = mplogic.compile(source, optimize="none", **options), list(product([0, 1], repeat=4))
    assert_satisfies_limits(net, **options)
    assert not net.has_delays and simulate_net(net, rows) == simulate_net(source, rows)


def test_an_output_that_is_1_without_input_needs_stepped_timing():
    with pytest.raises(InputError, match="output 'y' is 1 when all inputs are 0"):
        mplogic.compile("y = ~(a | b)", min_threshold=1)
    net = mplogic.compile("y = ~(a | b)", min_threshold=1, timing="stepped")
    assert (len(net.units), net.latency) == (2, 1) and "excites itself" in net.report.notes[-1]
    assert simulate_with_timing(net, [[0, 0], [0, 1], [0, 0], [1, 0]]) == [[1], [0], [1], [0]]


@pytest.mark.parametrize("timing", [{}, {"timing": "stepped", "max_delay": 4}])
def test_the_saved_proof_of_a_net_with_raised_thresholds_is_accepted(timing, tmp_path):
    net = mplogic.compile(PARITY, model="threshold", min_threshold=2, effort="fast", **timing)
    net.save(tmp_path / "net.proof")
    assert mplogic.verify(net, PARITY, proof=tmp_path / "net.proof")


@pytest.mark.parametrize(
    ("threshold", "bias_start", "bias_source", "is_valid"),
    [(2, 1, "bias", True), (1, 1, "bias", True), (3, 1, "bias", False), (0, 1, "bias", False)]
    + [(2, 0, "bias", False), (2, 1, "a", False)],
)
def test_the_retiming_check_accepts_only_an_exact_bias_and_scale(threshold, bias_start, bias_source, is_valid):
    original = Net(["a"], ["y"], [Unit("y", 0, {"a": -1})])
    inverter = Unit("y", threshold, [Synapse("a", -2, delay=1), Synapse("bias", 2, delay=1)])
    retimed = Net(["a"], ["y"], [inverter, Unit("bias", 1, Synapse(bias_source, delay=1), bias_start)], latency=1)
    assert (find_retiming_error(original, retimed, {"y": UnitOrigin("y", 1)}) is None) == is_valid


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_delay": 4}, "requires timing='stepped'"),
        ({"max_delay": 0, "timing": "stepped"}, "max_delay must be an integer of at least 1"),
        ({"max_latency": -1}, "max_latency must be an integer of at least 0"),
        ({"min_threshold": 5, "max_weight": 4}, "min_threshold must be an integer from 1 to 4"),
        ({"min_threshold": 1, "cells": "majority"}, "cannot be combined"),
    ],
)
def test_invalid_limits_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        mplogic.compile("a & b", **options)
