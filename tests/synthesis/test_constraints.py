"""Random goals and limits, on nets large enough for the JIT kernels. All costs are recomputed independently."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import mplogic
from mplogic.net.cells import Cell, Library
from mplogic.simulation.evaluate import evaluate_rows
from tests.random_netlists import MODELS, assert_within_limits, build_spec, create_random_spec, evaluate_by_definition

GOALS = ["units", "depth", "synapses", "weights"]
LIBRARIES = {
    "majority": [((1, 1, 1), 2), ((1, 1), 2), ((1, 1), 1), ((-1,), 0)],
    "nor": [((-1, -1), 0)],
    "bare": [((1, 1, 1), 2), ((-1,), 0)],
    "rich": [((2, 1, 1), 2), ((1, 1, 1, 1), 4), ((1, -1), 1), ((1, 1), 1), ((-1,), 0), ((1,) * 7, 4)],
}


def create_library(name):
    return Library(name, [Cell(f"c{index}", *cell, area=1 + index / 2) for index, cell in enumerate(LIBRARIES[name])])


def compute_depth(net):
    level = dict.fromkeys(net.inputs, 0)
    for unit in net.ordered_units:
        level[unit.name] = max([level[s.source] + 1 for s in unit.synapses], default=0)
    return max(level[name] for name in net.outputs.values())


def compute_weight_sum(net):
    return sum(abs(unit.threshold) + sum(abs(s.weight) for s in unit.synapses) for unit in net.units)


def has_tolerance(unit, percent):
    states = {(0, 0)}
    for weight in [s.weight for s in unit.synapses if not s.inhibits]:
        states |= {(total + weight, active + abs(weight)) for total, active in states}
    return all(100 * abs(total - unit.threshold + 0.5) >= percent * active for total, active in states)


def compute_truth_table(weights, threshold):
    rows = itertools.product([0, 1], repeat=len(weights))
    return tuple(sum(itertools.compress(weights, row)) >= threshold for row in rows)


def is_cell(unit, cells, model):
    """Return whether `unit` equals one of `cells`, up to pin order and, for `threshold`, input negation."""

    def compute_canonical_table(weights, threshold):
        if model == "threshold":
            weights, threshold = list(map(abs, weights)), threshold - sum(w for w in weights if w < 0)
        return compute_truth_table(sorted(weights), threshold)

    unit_table = compute_canonical_table([-99 if s.inhibits else s.weight for s in unit.synapses], unit.threshold)
    return not unit.synapses or unit_table in [compute_canonical_table(*cell) for cell in cells]


def assert_equivalent(net, spec):
    rows = np.random.default_rng(0).integers(2, size=(300, len(spec.inputs)))
    assert net.report.verdict and np.array_equal(evaluate_by_definition(net, rows), evaluate_rows(spec, rows))


def build_adder_spec(width):
    def build_outputs(builder, inputs):
        carry, sums = 0, []
        for a, b in zip(inputs[:width], inputs[width:], strict=True):
            sums.append(builder.create_xor([a, b, carry]))
            carry = builder.create_or(
                [builder.create_and([a, b]), builder.create_and([builder.create_xor([a, b]), carry])]
            )
        return [*sums, carry]

    return build_spec(2 * width, build_outputs)


OPTION_STRATEGIES = {
    "model": st.sampled_from(MODELS),
    "optimize": st.sampled_from(GOALS),
    "max_fanin": st.sampled_from([None, None, 2, 3, 4, 6, 20]),
    "max_weight": st.sampled_from([255, 1, 2, 3, 6, 7]),
    "max_depth": st.sampled_from([None, None, 12, 30, 100]),
    "max_fanout": st.sampled_from([None, None, 2, 5]),
    "tolerate": st.sampled_from([None, None, 3, 10, 25]),
    "cells": st.sampled_from([None, None, None, *LIBRARIES]),
}


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.fixed_dictionaries(OPTION_STRATEGIES))
def test_every_limit_holds_with_every_goal(seed, options):
    name = options["cells"]
    assume(name != "bare" or ((options["max_fanin"] or 3) > 2 and (options["tolerate"] or 0) < 25))
    spec = create_random_spec(seed, 24, 70) if seed % 4 else build_adder_spec(10)
    try:
        net = mplogic.compile(spec, effort="fast", **options | {"cells": name and create_library(name)})
    except mplogic.InputError as error:
        assert str(error).startswith(f"max_depth={options['max_depth']} was not met") and "\n" not in str(error)
        return
    assert_equivalent(net, spec)
    assert_within_limits(net, options["model"], options["max_fanin"], options["max_weight"])
    readers = Counter(s.source for unit in net.units for s in unit.synapses)
    assert max(readers.values(), default=0) <= (options["max_fanout"] or 10**6)
    assert compute_depth(net) <= (options["max_depth"] or 10**6)
    assert all(has_tolerance(unit, options["tolerate"] or 0) for unit in net.units)
    assert not name or all(is_cell(unit, LIBRARIES[name], options["model"]) for unit in net.units)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("max_weight", [3, 6, 7])
def test_long_parities_compile_at_any_weight_limit(model, max_weight):
    spec = build_spec(60, lambda builder, inputs: [builder.create_xor(inputs), builder.create_xor(inputs[7:30])])
    net = mplogic.compile(spec, model=model, max_weight=max_weight, effort="fast")
    assert_equivalent(net, spec)
    assert_within_limits(net, model, max_weight=max_weight)


def test_each_goal_minimizes_its_cost():
    spec = create_random_spec(2, 40, 300)
    nets = {goal: mplogic.compile(spec, model="threshold", optimize=goal, effort="fast") for goal in GOALS}
    synapses = {goal: sum(len(unit.synapses) for unit in net.units) for goal, net in nets.items()}
    assert min(GOALS, key=lambda goal: len(nets[goal].units)) == "units"
    assert min(GOALS, key=lambda goal: compute_depth(nets[goal])) == "depth"
    assert min(GOALS, key=lambda goal: compute_weight_sum(nets[goal])) == "weights"
    assert synapses["synapses"] < min(synapses["units"], synapses["depth"])


def test_a_full_adder_is_three_majorities():
    net = mplogic.compile(build_adder_spec(32), model="threshold", cells="majority", effort="fast")
    assert_equivalent(net, build_adder_spec(32))
    assert len(net.units) <= 3 * 32


def test_an_unmet_depth_limit_is_reported_with_the_best_depth():
    with pytest.raises(mplogic.InputError, match="max_depth=1 was not met: the best net found has depth 2"):
        mplogic.compile("a ^ b ^ c", model="threshold", max_depth=1)


def test_weight_deviations_within_the_tolerance_cause_no_errors():
    net = mplogic.compile(build_adder_spec(12), model="threshold", tolerate=5, effort="fast")
    assert mplogic.damage(net, vary=5).varied[5] == (0, 0, 1)
