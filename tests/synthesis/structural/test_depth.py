import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mplogic
from mplogic.graph.builder import GraphBuilder
from mplogic.simulation.evaluate import evaluate_rows
from mplogic.spec.spec import Spec
from mplogic.synthesis.structural.depth import algebra

MODELS = ["mp", "threshold"]
ROWS = np.array(list(itertools.product([0, 1], repeat=4)))
LITERALS = st.integers(0, 7)
INEQUALITIES = st.tuples(st.lists(st.tuples(LITERALS, st.integers(-4, 4)), max_size=5), st.integers(-4, 6))
CUBES = st.lists(LITERALS, max_size=3).map(lambda literals: ([(literal, 1) for literal in literals], len(literals)))


def evaluate_inequality(weights, threshold):
    return 1 * (sum((w * (ROWS[:, x >> 1] ^ x & 1) for x, w in weights), np.zeros(len(ROWS))) >= threshold)


def evaluate_terms(terms):
    return sum(
        (factor * evaluate_inequality(*algebra.to_inequality(term)) for term, factor in terms.items()),
        np.zeros(len(ROWS)),
    )


@settings(max_examples=200)
@given(INEQUALITIES, CUBES, CUBES, LITERALS, LITERALS)
def test_the_algebra_agrees_with_truth_tables(inequality, cube, other, a, b):
    terms, truth = algebra.make_threshold_sum(*inequality), evaluate_inequality(*inequality)
    assert np.array_equal(evaluate_terms(terms), truth)
    for term in terms:
        assert np.array_equal(evaluate_terms(algebra.complement_term(term)), 1 - truth)
        assert np.array_equal(
            evaluate_terms(algebra.make_majority(term, a, b)),
            truth + evaluate_inequality([(a, 1)], 1) + evaluate_inequality([(b, 1)], 1) >= 2,
        )
    for factor in cube, other:
        terms = algebra.multiply_sums(
            terms, algebra.complement_sum(algebra.make_threshold_sum(*factor)), frozenset(range(4))
        )
        truth = truth * (1 - evaluate_inequality(*factor))
        assert np.array_equal(evaluate_terms(terms), truth)


def build_spec(input_count, build_outputs):
    builder = GraphBuilder()
    outputs = build_outputs(builder, [builder.create_input() for _ in range(input_count)])
    names = tuple(f"x{i}" for i in range(input_count)), tuple(f"y{i}" for i in range(len(outputs)))
    return Spec(*names, builder.build_graph(outputs))


def compile_for_depth(spec, **options):
    """Return the net, asserting that its rewrites prove it and that it equals `spec` on rows of every density."""
    net = mplogic.compile(spec, optimize="depth", effort="fast", **options)
    assert "rewrites" in net.report.verdict.method
    rows = np.random.default_rng(0).random((600, len(spec.inputs))) < np.linspace(0, 1, 600)[:, None]
    assert np.array_equal(evaluate_rows(net, rows), evaluate_rows(spec, rows))
    return net


def build_ripple_adder(builder, inputs):
    carry, sums = 0, []
    for a, b in zip(inputs[::2], inputs[1::2], strict=True):
        half = builder.create_xor([a, b])
        sums.append(builder.create_xor([half, carry]))
        carry = builder.create_or([builder.create_and([a, b]), builder.create_and([half, carry])])
    return [*sums, carry]


def build_multiplexers(builder, inputs):
    """Return two 8-to-1 multiplexers with the same three select inputs, built as trees of 2-to-1 multiplexers."""
    selects, signals = inputs[:3], inputs[3:]
    for select in selects:
        signals = [builder.create_ite(select, a, b) for a, b in zip(signals[::2], signals[1::2], strict=True)]
    return signals


def create_chain_builder(gate):
    def build_chain(builder, inputs):
        *_, last = itertools.accumulate(inputs[1:], lambda a, b: getattr(builder, gate)([a, b]))
        return [builder.create_xor([last, inputs[0]]), builder.create_and(inputs[:2])]

    return build_chain


@pytest.mark.parametrize("model", MODELS)
def test_a_ripple_adder_gets_lookahead(model):
    assert compile_for_depth(build_spec(256, build_ripple_adder), model=model).depth <= 10


@pytest.mark.parametrize("model", MODELS)
def test_a_tree_of_multiplexers_is_two_levels(model):
    assert compile_for_depth(build_spec(19, build_multiplexers), model=model).depth == 2


def test_a_chain_of_xors_becomes_a_tree():
    assert compile_for_depth(build_spec(100, create_chain_builder("create_xor")), model="threshold").depth <= 6


def test_a_chain_becomes_a_tree_under_a_fanin_of_two():
    net = compile_for_depth(build_spec(65, create_chain_builder("create_and")), model="threshold", max_fanin=2)
    assert net.depth <= 14
    assert max(len(unit.synapses) for unit in net.units) == 2


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("max_fanin", "max_weight"), [(3, 255), (12, 1), (20, 3)])
def test_sums_keep_their_readers_within_the_limits(model, max_fanin, max_weight):
    net = compile_for_depth(build_spec(24, build_ripple_adder), model=model, max_fanin=max_fanin, max_weight=max_weight)
    assert max(len(unit.synapses) for unit in net.units) <= max_fanin
    assert max(abs(synapse.weight) for unit in net.units for synapse in unit.synapses) <= max_weight


def test_the_result_is_deterministic():
    spec = build_spec(40, build_ripple_adder)
    assert compile_for_depth(spec) == compile_for_depth(spec)


def test_a_time_limit_ends_the_search_with_a_proved_net():
    assert compile_for_depth(build_spec(128, build_ripple_adder), time_limit=1e-6).report.verdict
