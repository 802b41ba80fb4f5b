from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

from mplogic.base.deadline import Deadline
from mplogic.synthesis.constructions import build_gate_net
from mplogic.synthesis.functional.byte_tables import create_input_columns
from mplogic.synthesis.functional.exact import minimize_synapse_count, minimize_unit_count
from mplogic.synthesis.functional.four_inputs.lookup import get_minimal_net
from mplogic.synthesis.functional.lower_bounds import compute_lower_bound
from mplogic.synthesis.functional.partial_net import TableProblem
from mplogic.synthesis.functional.work_budget import WORK_PER_SECOND, WorkBudget
from mplogic.synthesis.options import Options

MODELS = ["mp", "threshold"]
THREE_INPUTS = (0xF0, 0xCC, 0xAA)


def build_unoptimized_net(spec, options):
    return build_gate_net(spec.logic, options)


@cache
def enumerate_function_sets(model, max_fanin, max_weight, unit_count):
    """Return, by brute force, every set of three-input functions that a net of `unit_count` units computes."""
    if not unit_count:
        return {frozenset(THREE_INPUTS)}
    choices = [-99, *range(max_weight + 1)] if model == "mp" else range(-max_weight, max_weight + 1)
    weights = np.array(list(product(choices, repeat=max_fanin)))
    thresholds = np.arange(0 if model == "mp" else -max_fanin * max_weight, max_fanin * max_weight + 2)

    @cache
    def enumerate_unit_functions(sources):
        sums = weights @ (np.array(sources)[:, None] >> np.arange(8) & 1)
        return set(np.unique((sums >= thresholds[:, None, None]) @ (1 << np.arange(8))).tolist())

    return {
        function_set | {function}
        for function_set in enumerate_function_sets(model, max_fanin, max_weight, unit_count - 1)
        for sources in combinations(sorted(function_set), max_fanin)
        for function in enumerate_unit_functions(sources)
    }


@pytest.mark.parametrize("model", MODELS)
def test_the_solver_agrees_with_the_enumerated_table(model, assert_implements):
    rng, options = np.random.default_rng(3), Options(model, effort="high")
    for table in rng.choice(np.array([0, 1, 2], np.uint8), (25, 1, 16), p=[0.47, 0.47, 0.06]):
        problem, lookup_net = TableProblem(create_input_columns(4), table, options), get_minimal_net(table[0], model)
        net, lower_bound = minimize_unit_count(problem, 6, 1, WorkBudget(10 * WORK_PER_SECOND, Deadline()))
        assert_implements(net, table, options)
        assert len(net.units) == lower_bound == len(lookup_net.units)
        assert (
            minimize_synapse_count(
                problem, lower_bound, lookup_net.size[1], WorkBudget(0.1 * WORK_PER_SECOND, Deadline())
            )
            is None
        )


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("max_fanin", "max_weight"), [(2, 1), (3, 1)])
def test_minimal_under_limits_is_what_brute_force_finds(synthesize, model, max_fanin, max_weight):
    rng = np.random.default_rng(max_fanin + max_weight)
    sizes = [
        np.array(
            [
                [*function_set, *THREE_INPUTS][: 3 + k]
                for function_set in enumerate_function_sets(model, max_fanin, max_weight, k)
            ]
        )
        for k in range(4)
    ]
    for outputs in [1] * 5 + [2] * 5:
        table = rng.choice(np.array([0, 1, 2], np.uint8), (outputs, 8), p=[0.42, 0.42, 0.16])
        on, free = (((table == value) @ (1 << np.arange(8)))[:, None, None] for value in (1, 2))
        possible = [(function_set | free == on | free).any(axis=2).all(axis=0).any() for function_set in sizes]
        net, minimal, _ = synthesize(
            table, build_unoptimized_net, model=model, max_fanin=max_fanin, max_weight=max_weight
        )
        if any(possible):
            assert (len(net.units), minimal) == (possible.index(True), True)
        else:
            assert len(net.units) > 3


@pytest.mark.parametrize("model", MODELS)
def test_a_lower_bound_never_exceeds_a_planted_net(model):
    rng = np.random.default_rng(4)
    for _ in range(40):
        signals, units = list(create_input_columns(5).astype(int)), rng.integers(1, 5)
        for _ in range(units):
            weights = rng.integers(-1 if model == "mp" else -3, 4, len(signals))
            sums = np.where((weights < 0) & (model == "mp"), -99, weights) @ signals
            signals.append(1 * (sums >= max(rng.choice(sums), 0)))
        table = np.where(rng.random((2, 32)) < 0.1, 2, signals[-2:]).astype(np.uint8)[-units:]
        table = np.unique(table, axis=0)
        assert compute_lower_bound(table, Options(model), 99) <= units


@pytest.mark.parametrize("model", MODELS)
def test_five_inputs_are_proved_minimal_at_high_effort(synthesize, model):
    table = np.random.default_rng(6).integers(2, size=32)
    assert synthesize(table, build_unoptimized_net, model=model, effort="high").is_minimal


@pytest.mark.parametrize("model", MODELS)
def test_depth_comes_first_when_asked(synthesize, build_table, model):
    for table in (
        build_table(4, 1, int.bit_count),
        build_table(3, 2, int.bit_count),
        build_table(6, 1, lambda row: row % 5 == 1),
    ):
        assert synthesize(table, model=model, optimize="depth").net.depth == 2


def test_a_shallow_net_with_extra_units_is_not_reported_minimal(synthesize, build_table):
    parity = build_table(7, 1, int.bit_count)
    net, minimal, _ = synthesize(parity, model="threshold", optimize="depth")
    assert len(net.units) > len(synthesize(parity, model="threshold").net.units)
    assert not minimal
