import inspect
import itertools

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy.abc import a, b, c, d
from sympy.logic import boolalg

from mplogic.base.errors import InputError, LimitError
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.evaluate import compute_truth_table
from mplogic.spec.expressions import read_expressions
from mplogic.spec.symbolic.reader import from_sympy
from mplogic.spec.symbolic.writer import to_sympy

CLASSES = [
    member
    for _, member in inspect.getmembers(boolalg, inspect.isclass)
    if issubclass(member, boolalg.BooleanFunction) and member is not boolalg.BooleanFunction
]
ARITY = {sympy.Not: 1, sympy.Implies: 2}


def compute_column(source):
    return compute_truth_table(source)["y"].tolist()


def compute_sympy_column(expression, symbols=(a, b, c, d), values=(False, True)):
    rows = itertools.product(values, repeat=len(symbols))
    return [int(bool(expression.subs(dict(zip(symbols, row, strict=True))))) for row in rows]


@pytest.mark.parametrize("operator", CLASSES)
def test_every_boolean_class_is_read_even_unevaluated(operator):
    operands = (a, ~b, c | d)[: ARITY.get(operator, 3)]
    for expression in operator(*operands), operator(*operands, evaluate=False):
        assert compute_column(from_sympy(expression, "a b c d")) == compute_sympy_column(operator(*operands))


def apply_random_operator(inner):
    return st.builds(
        lambda operator, *xs: operator(*xs[: ARITY.get(operator, 3)]), st.sampled_from(CLASSES), inner, inner, inner
    )


@given(st.recursive(st.sampled_from([a, b, c, d]), apply_random_operator, max_leaves=8))
def test_random_expressions_round_trip(expression):
    spec = from_sympy(expression, [a, b, c, d])
    assert compute_column(spec) == compute_sympy_column(expression) == compute_sympy_column(to_sympy(spec)["y"])


@pytest.mark.parametrize("relation", [2 * a + b - c >= 2, a / 3 + b * c < d, sympy.Eq(a + b + c, 2), sympy.Ne(a, b)])
def test_symbols_in_a_relation_are_zero_or_one(relation):
    assert compute_column(from_sympy(relation, "a b c d")) == compute_sympy_column(relation, values=(0, 1))


def test_floats_count_as_the_decimals_that_were_typed():
    assert compute_column(from_sympy(0.1 * a + 0.7 * b >= 0.8)) == [0, 0, 0, 1]


def test_entries_may_use_each_other():
    spec = from_sympy({"y": sympy.Symbol("_t") | c, "_t": a & b, "a": a})
    assert (spec.inputs, spec.outputs, compute_column(spec)) == (("a", "b", "c"), ("y", "a"), [0, 1, 0, 1, 0, 1, 1, 1])


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (a + b, "not Boolean logic"),
        (sympy.sin(a) > 0, "weighted sum"),
        (a & sympy.Symbol("a", real=True), "two different symbols"),
        ({"a": ~b, "b": ~a}, "loop"),
        ({"y": "a & b"}, "got str"),
    ],
)
def test_a_non_boolean_expression_is_rejected(expression, message):
    with pytest.raises(InputError, match=message):
        from_sympy(expression)


def test_simple_units_become_plain_operators():
    units = [Unit("both", 2, ["a", "b"]), Unit("y", 1, ["a", "b", Synapse("both", inhibits=True)])]
    assert to_sympy(Net(["a", "b"], {"y": "y", "both": "both"}, units)) == {"y": (a | b) & ~(a & b), "both": a & b}
    assert to_sympy(read_expressions("maj(a, b, c)")) == {"y": a & b | a & c | b & c}


@given(st.lists(st.integers(-5, 5), min_size=4, max_size=4), st.integers(-6, 9))
def test_any_unit_keeps_its_function(weights, threshold):
    net = Net(list("abcd"), {"y": "y"}, [Unit("y", threshold, map(Synapse, "abcd", weights))])
    assert compute_sympy_column(to_sympy(net)["y"]) == compute_column(net)


def test_a_wide_unit_stays_an_inequality():
    spec = read_expressions(f"atleast(6, {', '.join(f'x{i}' for i in range(12))})")
    expression = to_sympy(spec)["y"]
    assert expression.subs({f"x{i}": i < 6 for i in range(12)}) == sympy.true
    assert compute_truth_table(from_sympy(expression)) == compute_truth_table(spec)


def test_an_exponentially_large_expression_is_rejected():
    steps = [f"_d{i + 1} = _d{i} & x{i} | ~_d{i} & b" for i in range(40)]
    with pytest.raises(LimitError, match="netlist"):
        to_sympy(read_expressions("\n".join(["_d0 = a", *steps, "y = _d40"])))
