import itertools
import signal

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import mplogic
from mplogic.base import progress
from mplogic.base.errors import InternalError
from mplogic.jit import kernels
from mplogic.simulation.evaluate import evaluate_rows
from mplogic.spec.spec import Spec
from mplogic.synthesis.factoring import factor_graph
from mplogic.verification.certificate.checker import Proof
from mplogic.verification.certificate.segments import InvalidProofError
from tests.random_netlists import MODELS, assert_within_limits, build_spec, create_random_spec, evaluate_by_definition

LIMITS = {
    "model": st.sampled_from(MODELS),
    "max_fanin": st.sampled_from([None, 2, 3, 4, 7, 20]),
    "max_weight": st.sampled_from([1, 2, 5, 255]),
}


SYMBOLS = sympy.symbols("a:g")
OPERATORS = [sympy.And, sympy.Or, sympy.Xor, sympy.Nand, sympy.Nor, sympy.Equivalent]
EXPRESSIONS = st.recursive(
    st.sampled_from(SYMBOLS),
    lambda inner: st.one_of(
        st.builds(lambda operator, parts: operator(*parts), st.sampled_from(OPERATORS), st.lists(inner, min_size=2)),
        st.builds(sympy.Not, inner),
        st.builds(sympy.ITE, inner, inner, inner),
    ),
    max_leaves=16,
)


@given(EXPRESSIONS, st.sampled_from(["units", "units", "depth", "none"]), st.fixed_dictionaries(LIMITS))
def test_random_expressions_compile_to_what_sympy_evaluates(expression, optimize, limits):
    net = mplogic.compile(expression, inputs=[symbol.name for symbol in SYMBOLS], optimize=optimize, **limits)
    rows = list(itertools.product([False, True], repeat=len(SYMBOLS)))
    expected = [bool(expression.xreplace(dict(zip(SYMBOLS, map(sympy.S, row), strict=True)))) for row in rows]
    assert_within_limits(net, **limits)
    assert net.report.verdict and evaluate_by_definition(net, rows)[:, 0].tolist() == expected


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(["units", "units", "depth", "none"]), st.fixed_dictionaries(LIMITS))
def test_random_netlists_keep_their_function_and_limits(seed, optimize, limits):
    spec = create_random_spec(seed, 30, 150)
    net = mplogic.compile(spec, optimize=optimize, effort="fast", **limits)
    assert net.report.verdict
    assert_within_limits(net, **limits)
    rows = np.random.default_rng(seed).integers(2, size=(500, 30))
    assert np.array_equal(evaluate_by_definition(net, rows), evaluate_rows(spec, rows))


@pytest.mark.parametrize("model", MODELS)
def test_a_netlist_is_proved_by_its_rewrites_and_compiles_deterministically(model):
    spec = create_random_spec(1, 40, 300)
    net = mplogic.compile(spec, model=model, effort="fast")
    assert "rewrites" in net.report.verdict.method
    assert mplogic.verify(net, spec)
    assert mplogic.compile(spec, model=model, effort="fast") == net


@pytest.mark.parametrize("model", MODELS)
def test_a_netlist_large_enough_for_both_cores_keeps_its_function_and_limits(model):
    spec = create_random_spec(4, 200, 2500)
    net = mplogic.compile(spec, model=model, effort="fast", max_fanin=8)
    rows = np.random.default_rng(0).integers(2, size=(500, 200))
    assert "rewrites" in net.report.verdict.method
    assert_within_limits(net, model, 8)
    assert np.array_equal(evaluate_by_definition(net, rows), evaluate_rows(spec, rows))


@pytest.mark.parametrize("model", MODELS)
def test_the_textbook_net_has_one_unit_for_each_operator(model):
    net = mplogic.compile("~(~a & ~b & c) | d", model=model, optimize="none")
    assert sorted((len(unit.synapses), unit.threshold) for unit in net.units) == [(1, 0)] * 3 + [(2, 1), (3, 3)]


def test_the_three_gates_are_the_textbook_units():
    units = [mplogic.compile(text).units for text in ("a & b", "a | b", "~a")]
    assert units == [
        (mplogic.Unit("y", 2, ["a", "b"]),),
        (mplogic.Unit("y", 1, ["a", "b"]),),
        (mplogic.Unit("y", 0, [mplogic.Synapse("a", inhibits=True)]),),
    ]


def test_a_chain_of_64_xors_takes_7_units():
    def build_chain(builder, inputs):
        return [list(itertools.accumulate(inputs, lambda a, b: builder.create_xor([a, b])))[-1]]

    net = mplogic.compile(build_spec(64, build_chain), model="threshold")
    rows = np.random.default_rng(0).integers(2, size=(200, 64))
    assert len(net.units) == 7 and net.report.verdict
    assert np.array_equal(evaluate_by_definition(net, rows)[:, 0], rows.sum(axis=1) % 2)


def test_a_comparison_of_8_bits_from_gates_is_one_unit():
    def build_comparator(builder, inputs):
        result = 0
        for a, b in zip(inputs[:8], inputs[8:], strict=True):
            result = builder.create_or(
                [builder.create_and([a, b ^ 1]), builder.create_and([builder.create_xor([a, b]) ^ 1, result])]
            )
        return [result]

    assert len(mplogic.compile(build_spec(16, build_comparator), model="threshold").units) == 1


def test_a_ripple_adder_takes_two_units_a_bit():
    def build_adder(builder, inputs):
        carry, sums = 0, []
        for a, b in zip(inputs[:32], inputs[32:], strict=True):
            half = builder.create_xor([a, b])
            sums.append(builder.create_xor([half, carry]))
            carry = builder.create_or([builder.create_and([a, b]), builder.create_and([half, carry])])
        return [*sums, carry]

    net = mplogic.compile(build_spec(64, build_adder), model="threshold")
    rows, bit_weights = np.random.default_rng(0).integers(2, size=(200, 64)), 1 << np.arange(33)
    assert len(net.units) <= 64
    assert np.array_equal(
        evaluate_by_definition(net, rows) @ bit_weights, (rows[:, :32] + rows[:, 32:]) @ bit_weights[:32]
    )


def test_a_time_limit_ends_the_search_with_a_proved_net():
    assert mplogic.compile(create_random_spec(2, 40, 300), effort="high", time_limit=0.2).report.verdict


def test_ctrl_c_ends_the_search_with_a_proved_net():
    sent = []

    def send_interrupt(activity, _):
        if activity.startswith("optimising") and not sent and "units" in activity:
            sent.append(activity)
            signal.raise_signal(signal.SIGINT)

    with progress.listening(send_interrupt):
        net = mplogic.compile(create_random_spec(3, 40, 300))
    assert sent and net.report.verdict


@given(st.lists(st.lists(st.integers(0, 11), max_size=4), max_size=14))
def test_factoring_keeps_the_function(cubes):
    def build_cover(builder, inputs):
        return [builder.create_or([builder.create_and([inputs[x // 2] ^ x % 2 for x in cube]) for cube in cubes])]

    rows = list(itertools.product([0, 1], repeat=6))
    spec = build_spec(6, build_cover)
    actual = evaluate_rows(Spec(spec.inputs, spec.outputs, factor_graph(spec.logic)), rows)
    assert actual[:, 0].tolist() == [any(all(row[x // 2] != x % 2 for x in cube) for cube in cubes) for row in rows]


def test_an_expanded_product_of_sums_is_factored():
    def build_expanded_product(builder, inputs):
        groups = [inputs[offset : offset + 5] for offset in range(0, 20, 5)]
        return [builder.create_or([builder.create_and(cube) for cube in itertools.product(*groups)])]

    net = mplogic.compile(build_spec(24, build_expanded_product), model="threshold")
    assert len(net.units) <= 4 and net.report.verdict


def test_dont_cares_are_used_however_many_the_inputs(tmp_path):
    rows = np.random.default_rng(1).integers(2, size=(50, 26))
    expected = rows[:, 0] & ~rows[:, 5] | rows[:, 9]
    cubes = ["".join(map(str, row)) + f" {value}" for row, value in zip(rows, expected, strict=True)]
    (tmp_path / "few.pla").write_text("\n".join([".i 26", ".o 1", ".type fr", *cubes, ".e"]))
    net = mplogic.compile(tmp_path / "few.pla", model="threshold")
    assert net.report.verdict and np.array_equal(evaluate_by_definition(net, rows)[:, 0], expected)
    assert len(net.units) <= 4  # one for each true row would be over 25


def test_text_and_sympy_get_the_same_search():
    text = "a&~b&c | b&d&~e | ~a&e&f | c&~f&g | ~d&~g&h | a&f&~h"
    assert len(mplogic.compile(text).units) == len(mplogic.compile(mplogic.parse(text)).units)


def test_a_rejected_rewrite_is_reported_and_is_an_error_in_checked_mode(monkeypatch):
    def reject_rewrite(*arguments):
        raise InvalidProofError("step 7 was not shown to hold")

    monkeypatch.setattr(Proof, "apply_steps", reject_rewrite)
    monkeypatch.setattr(kernels, "is_checked_mode", lambda: False)
    report = mplogic.compile(spec := create_random_spec(3, 24, 60), effort="fast").report
    assert report.verdict and set(report.proof_rejections) == {"step 7 was not shown to hold"}
    monkeypatch.setattr(kernels, "is_checked_mode", lambda: True)
    with pytest.raises(InternalError, match="refused a rewrite: step 7"):
        mplogic.compile(spec, effort="fast")
