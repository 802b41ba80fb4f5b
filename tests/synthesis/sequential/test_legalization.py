import os
import signal
from collections import Counter
from itertools import product
from random import Random

import pytest

import mplogic
from mplogic.base import limits
from mplogic.synthesis.sequential import pipeline, schedule
from tests.random_sequential import create_random_machine, create_random_rows, simulate_graph, simulate_with_timing

TIMINGS, MODELS = ["instant", "stepped"], ["mp", "threshold"]


def compute_max_fanout(net):
    return max(Counter(s.source for unit in net.units for s in unit.synapses).values(), default=0)


def enumerate_patterns(unit):
    """Yield, for each input pattern of `unit`, the active weights and whether a veto is active."""
    for bits in product([0, 1], repeat=len(unit.synapses)):
        active = [s for s, bit in zip(unit.synapses, bits, strict=True) if bit]
        yield [s.weight for s in active if not s.inhibits], any(s.inhibits for s in active)


def has_tolerance(unit, percent):
    return all(
        abs(sum(on) - unit.threshold + 0.5) >= sum(map(abs, on)) * percent / 100 for on, _ in enumerate_patterns(unit)
    )


def is_majority_cell(unit, model):
    table = "".join(str(int(sum(on) >= unit.threshold and not vetoed)) for on, vetoed in enumerate_patterns(unit))
    if model == "mp":
        return table in ("0", "1", "10", "0001", "0111", "00010111")
    return (len(table), table.count("1")) in ((1, 0), (1, 1), (2, 1), (4, 1), (4, 3), (8, 4))


def assert_satisfies_options(net, model, timing, max_fanout=None, max_depth=None, tolerate=0, cells=None, **_):
    assert net.report.verdict and compute_max_fanout(net) <= (max_fanout or 1000) and net.depth <= (max_depth or 1000)
    for unit in net.units:
        assert not tolerate or has_tolerance(unit, tolerate)
        assert not cells or is_majority_cell(unit, model)
        assert timing == "instant" or all(s.delay == 1 for s in unit.synapses)


@pytest.mark.parametrize("timing", TIMINGS)
@pytest.mark.parametrize("seed", range(36))
def test_limits_hold_across_delays(seed, timing):
    rng = Random(seed)
    spec = create_random_machine(rng, registers=rng.randint(0, 4))
    limits = {"max_fanout": rng.choice([2, 3]), "tolerate": rng.choice([10, 25]), "cells": "majority"}
    options = {name: value for name, value in limits.items() if rng.random() < 0.6}
    options |= {"model": rng.choice(MODELS), "timing": timing}
    options |= rng.choice([{"optimize": "none"}, {"optimize": "none"}, {"construction": "decoder"}])
    net = mplogic.compile(spec, **options)
    assert_satisfies_options(net, **options)
    rows = create_random_rows(rng, 16, 2)
    assert simulate_with_timing(net, rows) == simulate_graph(spec.logic, rows)


@pytest.mark.parametrize("seed", range(16))
def test_goals_and_limits_combine_with_delays(seed):
    rng = Random(seed)
    spec = create_random_machine(rng, registers=2, gates=4)
    options = rng.choice([{"max_fanout": 2}, {"tolerate": 20}, {"cells": "majority"}, {"max_depth": 3}])
    options |= {"model": rng.choice(MODELS), "timing": TIMINGS[seed % 2]}
    net = mplogic.compile(spec, optimize=rng.choice(["units", "depth", "synapses", "weights"]), **options)
    assert_satisfies_options(net, **options)
    rows = create_random_rows(rng, 16, 2)
    assert simulate_with_timing(net, rows) == simulate_graph(spec.logic, rows)


def test_readers_at_different_delays_count_together_and_their_relay_adds_no_depth():
    net = mplogic.compile("y(t) = x(t) & x(t-2) & x(t-3)", max_fanout=2, max_depth=1)
    assert (len(net.units), compute_max_fanout(net), net.depth) == (2, 2, 1)


def test_a_gate_that_comes_to_read_one_signal_twice_is_still_a_cell():
    net = mplogic.compile("_p(t+1) = x; _q(t+1) = x; y = _p & _q", cells="majority", optimize="none")
    assert_satisfies_options(net, "mp", "instant", cells="majority")


def test_a_limit_that_is_not_met_is_refused_with_what_was_reached():
    with pytest.raises(mplogic.InputError, match="max_depth=1 was not met: the best net found has depth 2"):
        mplogic.compile("y(t) = y(t-1) ^ x", max_depth=1)


def test_one_ctrl_c_ends_a_stepped_compile_with_a_proved_net(monkeypatch):
    calls, compile_logic = [], pipeline.compile_combinational

    def compile_after_interrupt(spec, options):
        calls.append(options)
        os.kill(os.getpid(), signal.SIGINT)
        return compile_logic(spec, options)

    monkeypatch.setattr(pipeline, "compile_combinational", compile_after_interrupt)
    assert mplogic.compile("y(t) = y(t-1) ^ a ^ b", timing="stepped").report.verdict and len(calls) == 1


@pytest.mark.parametrize("seed", range(6))
def test_a_schedule_is_correct_after_a_timeout(seed, monkeypatch):
    monkeypatch.setattr(schedule, "_solve_linear_program", lambda *_: None)
    spec, rows = create_random_machine(Random(seed)), create_random_rows(Random(seed), 16, 2)
    for options in {"optimize": "none"}, {"construction": "minsky"}:
        assert simulate_with_timing(mplogic.compile(spec, timing="stepped", **options), rows) == simulate_graph(
            spec.logic, rows
        )


def test_the_relay_count_is_checked_before_the_relays_are_built(monkeypatch):
    source = "y(t) = a(t-30) & b(t)"
    monkeypatch.setattr(limits, "RELAYS_AFTER_TIME_LIMIT", 20)
    assert len(mplogic.compile(source, timing="stepped").units) == 31
    with pytest.raises(mplogic.LimitError, match="30 relays .* after time_limit=? ended the search"):
        mplogic.compile(source, timing="stepped", time_limit=1e-9)
