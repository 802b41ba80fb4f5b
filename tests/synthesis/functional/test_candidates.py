import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from mplogic.base.deadline import Deadline
from mplogic.synthesis.constructions import build_gate_net
from mplogic.synthesis.functional.blas_threads import limit_blas_threads
from mplogic.synthesis.functional.candidates import find_candidates, search_smaller_net
from mplogic.synthesis.functional.weight_solver import WeightSolver
from mplogic.synthesis.options import Options

SEGMENTS = [0x7E, 0x30, 0x6D, 0x79, 0x33, 0x5B, 0x5F, 0x70, 0x7F, 0x7B]


@pytest.mark.parametrize(
    ("inputs", "outputs", "function", "model", "units"),
    [
        pytest.param(2, 1, int.bit_count, "mp", 2, id="xor"),
        pytest.param(2, 2, int.bit_count, "mp", 2, id="half adder"),
        pytest.param(3, 2, int.bit_count, "threshold", 2, id="full adder"),
        pytest.param(4, 7, lambda row: SEGMENTS[row] if row < 10 else None, "threshold", 7, id="seven segments"),
        pytest.param(5, 3, int.bit_count, "threshold", 3, id="counter of 5"),
        pytest.param(8, 4, int.bit_count, "threshold", 4, id="counter of 8"),
        pytest.param(8, 5, lambda row: (row >> 4) + (row & 15), "threshold", 5, id="adder"),
        pytest.param(9, 1, lambda row: 3 <= row.bit_count() <= 6, "threshold", 2, id="band"),
        pytest.param(9, 1, lambda row: 3 <= row.bit_count() <= 6, "mp", 2, id="band with a veto"),
        pytest.param(8, 1, lambda row: 37 <= row <= 181, "mp", 2, id="range of a number"),
        pytest.param(12, 1, lambda row: row >> 6 == row & 63, "threshold", 2, id="equality"),
    ],
)
def test_known_minima_are_found_and_proved(synthesize, build_table, inputs, outputs, function, model, units):
    net, minimal, _ = synthesize(build_table(inputs, outputs, function), model=model)
    assert (len(net.units), minimal) == (units, True)


@pytest.mark.parametrize("inputs", [7, 12, 16])
def test_parity_takes_no_more_than_kautz_needs_whichever_inputs_are_negated(synthesize, build_table, inputs):
    table = build_table(inputs, 1, lambda row: (row ^ 0b1011).bit_count())
    assert len(synthesize(table, model="threshold", effort="fast").net.units) <= inputs.bit_length()
    assert len(synthesize(table, model="mp", effort="fast").net.units) <= 2 * inputs.bit_length()


@pytest.mark.parametrize("model", ["mp", "threshold"])
def test_a_sum_with_negated_inputs_and_positional_weights_is_found(synthesize, build_table, model):
    table = build_table(10, 1, lambda row: ((row >> 5) - (row & 31)) in (-20, -19, 3, 4, 5))
    assert len(synthesize(table, model=model, effort="fast").net.units) <= (3 if model == "threshold" else 10)


@pytest.mark.parametrize("model", ["mp", "threshold"])
def test_blocks_of_inputs_are_synthesized_separately(synthesize, build_table, model):
    def evaluate_three_multiplexers(row):
        a, b, c = (row >> (shift + (row >> shift + 2 & 1)) & 1 for shift in (0, 3, 6))
        return a ^ (b & c & row >> 9)

    # Each multiplexer needs three units, the AND one, and the XOR two.
    assert len(synthesize(build_table(10, 1, evaluate_three_multiplexers), model=model, effort="fast").net.units) <= 12


def test_a_planted_net_of_eight_inputs_is_matched_within_a_factor_of_two(synthesize):
    rng = np.random.default_rng(6)
    signals = [np.arange(256) >> bit & 1 for bit in range(8)]
    for _ in range(4):
        sums = np.append(rng.integers(-2, 3, 8), [4] * (len(signals) - 8)) @ signals
        signals.append(sums >= np.median(sums))
    assert len(synthesize(1 * np.array(signals[-2:]), model="threshold").net.units) <= 8


@settings(max_examples=60)
@given(
    seed=st.integers(0, 1 << 30),
    inputs=st.integers(0, 5),
    outputs=st.integers(1, 3),
    free=st.sampled_from([0, 0.3, 0.9]),
    model=st.sampled_from(["mp", "threshold"]),
    optimize=st.sampled_from(["units", "depth"]),
    max_fanin=st.sampled_from([None, 2, 4]),
    max_weight=st.sampled_from([1, 2, 255]),
)
def test_every_net_is_correct_and_within_its_limits(synthesize, seed, inputs, outputs, free, **limits):
    probabilities = [(1 - free) / 2, (1 - free) / 2, free]
    table = np.random.default_rng(seed).choice(3, (outputs, 1 << inputs), p=probabilities)
    result = synthesize(table, effort="fast", **limits)
    assert result is not None or limits["max_fanin"] or limits["max_weight"] < 255


def test_wires_and_duplicate_outputs_need_no_unit_but_constants_do(synthesize):
    table = [[0, 0, 1, 1], [0, 2, 2, 1], [0, 0, 0, 1], [0, 0, 0, 1], [0, 0, 0, 2], [1, 1, 1, 1], [2, 2, 2, 2]]
    net, minimal, _ = synthesize(np.array(table))
    assert (len(net.units), minimal) == (2, True)


def test_the_same_table_gives_the_same_net(synthesize):
    table = np.random.default_rng(7).integers(2, size=(2, 32))
    assert synthesize(table) == synthesize(table)


def test_an_expired_deadline_returns_the_initial_net_as_not_minimal(build_table_spec):
    spec, options, deadline = (
        build_table_spec(np.random.default_rng(8).integers(2, size=64)),
        Options(effort="high"),
        Deadline(),
    )
    deadline.interrupted = True
    initial_net = build_gate_net(spec.logic, options)
    assert find_candidates(spec, options, deadline) == []
    assert search_smaller_net(spec, initial_net, options, deadline) == (initial_net, False, None)


def test_four_inputs_need_no_solver():
    code = """
import sys
from mplogic.spec.expressions import read_expressions
from mplogic.synthesis.functional.candidates import Deadline, Options, find_candidates, search_smaller_net
spec = read_expressions("a & b ^ (c | d)")
[(net, is_minimal, _)] = find_candidates(spec, Options(), Deadline())
assert is_minimal and search_smaller_net(spec, net, Options(), Deadline()).is_minimal
assert not {"numba", "highspy", "pysolvers"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_blas_uses_one_thread_until_the_last_search_ends(monkeypatch):
    def count_threads():
        return min(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")

    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    with threadpool_limits(2):
        first, second = limit_blas_threads(), limit_blas_threads()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert count_threads() == 1
        second.__exit__(None, None, None)
        assert count_threads() == 2


def test_a_large_random_table_is_abandoned_after_few_linear_programs(build_table_spec, monkeypatch):
    calls, find_unit = [], WeightSolver.find_unit
    monkeypatch.setattr(
        WeightSolver, "find_unit", lambda *args, **kwargs: calls.append(1) or find_unit(*args, **kwargs)
    )
    noise = build_table_spec(np.random.default_rng(9).integers(2, size=(4, 4096)))
    assert find_candidates(noise, Options(), Deadline()) == []
    assert len(calls) < 60
