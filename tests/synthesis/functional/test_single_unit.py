from itertools import product

import numpy as np
import pytest

import mplogic
from mplogic.base.deadline import Deadline
from mplogic.simulation.evaluate import evaluate_rows
from mplogic.synthesis.functional.candidates import find_candidates
from mplogic.synthesis.functional.single_unit import find_single_layer_net, find_single_unit
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options


def enumerate_rows(input_count):
    return np.arange(1 << input_count)[:, None] >> np.arange(input_count)[::-1] & 1


def test_five_inputs_get_the_least_weights_that_brute_force_finds():
    rows, rng = enumerate_rows(5), np.random.default_rng(0)
    weights = np.array(list(product(range(6), repeat=5)))
    sums = weights @ rows.T
    for _ in range(30):
        planted_weights = rng.integers(1, 30, 5)
        table = rows @ planted_weights >= rng.integers(1, planted_weights.sum())
        separating = sums[:, table].min(axis=1) > sums[:, ~table].max(axis=1)
        unit = find_single_unit(table.astype(np.uint8), Options())
        assert sum(weight for _, weight in unit.terms) == weights[separating].sum(axis=1).min()


@pytest.mark.parametrize("inputs", [7, 11, 16])
def test_a_wide_threshold_function_is_one_unit(inputs, assert_implements):
    rng = np.random.default_rng(inputs)
    weights = rng.integers(-200, 200, inputs)
    table = (enumerate_rows(inputs) @ weights >= weights.sum() // 2).astype(np.uint8)
    unit = find_single_unit(table, Options("threshold"))
    assert_implements(IndexedNet(inputs, (unit,), (inputs,)), table, Options("threshold"))
    assert sum(abs(weight) for _, weight in unit.terms) <= np.abs(weights).sum()


def test_vetoes_replace_large_negative_weights(build_table):
    [table] = build_table(6, 1, lambda row: row & 0b11 == 0 and (row >> 2).bit_count() >= 2)
    assert find_single_unit(table, Options()) == IndexedUnit(tuple((x, 1) for x in range(4)), 2, (4, 5))


def test_limits_decide_whether_it_is_one_unit(build_table):
    [greater] = build_table(8, 1, lambda row: row >> 4 > row & 15)
    assert find_single_unit(greater, Options("threshold", max_weight=8)) is not None
    assert find_single_unit(greater, Options("threshold", max_weight=7)) is None
    assert find_single_unit(greater, Options("threshold", max_fanin=7)) is None
    assert find_single_unit(greater, Options("mp")) is None


@pytest.mark.parametrize("model", ["mp", "threshold"])
def test_dont_cares_leave_the_fewest_synapses(model, assert_implements):
    rows, rng = enumerate_rows(5), np.random.default_rng(2)
    weights = np.array(list(product([-99, *range(6)] if model == "mp" else range(-4, 5), repeat=5)))
    sums = weights @ rows.T
    for _ in range(25):
        table = rng.choice(np.array([0, 1, 2], np.uint8), 32, p=[0.1, 0.1, 0.8])
        table[rng.choice(32, 2, replace=False)] = 0, 1
        min_on_sums = sums[:, table == 1].min(axis=1)
        separating = (min_on_sums > sums[:, table == 0].max(axis=1)) & (min_on_sums > -50)
        unit = find_single_unit(table, Options(model))
        assert (unit is not None) == separating.any()
        if unit is not None:
            assert_implements(indexed_net := IndexedNet(5, (unit,), (5,)), table, Options(model))
            assert indexed_net.size[1] == np.count_nonzero(weights[separating], axis=1).min()


@pytest.mark.parametrize("model", ["mp", "threshold"])
@pytest.mark.parametrize("complemented", [0, 1])
def test_an_inequality_too_wide_for_a_table_is_one_unit(build_wide_spec, model, complemented):
    weights = [-6, -4, -2] * 10 + [500] if complemented else [6, 4, 2] * 10 + [-500]
    threshold = -60 if complemented else 61
    spec = build_wide_spec(31, lambda builder, xs: [builder.create_threshold(xs, weights, threshold) ^ complemented])
    [(indexed_net, minimal, _)] = find_candidates(spec, Options(model), Deadline())
    assert minimal
    assert max(weight for _, weight in indexed_net.units[0].terms) == 3
    rows = np.random.default_rng(0).integers(2, size=(500, 31))
    net = indexed_net.to_net(spec.inputs, spec.outputs)
    assert (evaluate_rows(net, rows)[:, 0] == (rows @ weights >= threshold) ^ complemented).all()


def test_narrow_outputs_of_a_wide_spec_are_one_unit_each(build_wide_spec):
    def build_majorities(builder, xs):
        triples = zip(xs[::3], xs[1::3], xs[2::3], strict=True)
        return [
            xs[5],
            *(builder.create_ite(a, builder.create_or([b, c]), builder.create_and([b, c])) for a, b, c in triples),
        ]

    [(indexed_net, minimal, _)] = find_candidates(build_wide_spec(60, build_majorities), Options(), Deadline())
    assert minimal
    assert indexed_net.outputs == (5, *range(60, 80))
    assert indexed_net.units == tuple(IndexedUnit(((x, 1), (x + 1, 1), (x + 2, 1)), 2) for x in range(0, 60, 3))


def test_unused_inputs_and_wires_do_not_count(build_wide_spec):
    spec = build_wide_spec(100, lambda builder, xs: [*xs[:50], builder.create_xor([xs[70], xs[90]])])
    [(indexed_net, minimal, _)] = find_candidates(spec, Options(), Deadline())
    assert (len(indexed_net.units), indexed_net.outputs[:50], minimal) == (2, tuple(range(50)), True)


@pytest.mark.parametrize(("join", "model"), [(" | ", "threshold"), (" & ", "threshold"), (" & ", "mp")])
def test_one_wide_gate_is_one_unit_without_a_search(join, model):
    spec = mplogic.read(join.join("~" * (i % 3 == 0) + f"x{i}" for i in range(500)))
    net = find_single_layer_net(spec, Options(model=model)).to_net(spec.inputs, spec.outputs)
    assert len(net.units) == 1 and mplogic.verify(net, spec)
