import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mplogic.base.errors import InputError, LimitError
from mplogic.simulation.evaluate import compute_truth_table
from mplogic.spec.cell_escaping import escape_cell
from mplogic.spec.table import TruthTable

columns = st.integers(0, 7).flatmap(lambda n: st.text("0011-", min_size=1 << n, max_size=1 << n))


@given(columns)
def test_the_graph_of_a_table_has_that_table(column):
    table = TruthTable.from_values({"y": column, "z": column[::-1]})
    assert table["y"].tolist() == [{"0": 0, "1": 1, "-": -1}[value] for value in column]
    assert compute_truth_table(table.to_spec()) == table


def count_gates(table):
    graph = table.to_spec().logic
    return graph.node_count - graph.first_gate


def test_regular_functions_give_small_graphs():
    row = np.arange(1 << 14)
    total = (row >> 7) + (row & 127)
    adder = TruthTable.from_values({f"s{bit}": total >> bit & 1 for bit in range(8)})
    assert compute_truth_table(adder.to_spec()) == adder
    assert count_gates(adder) <= 7 * 7  # a ripple of seven full adders, of at most seven gates each
    assert count_gates(TruthTable.from_values(np.bitwise_count(row) & 1)) == 13
    assert count_gates(TruthTable.from_values("0--0-1-1")) == 0


def test_not_works_in_a_python_function():
    assert TruthTable.from_function(lambda a, b: ~a and ~(b & 1))["y"].tolist() == [1, 0, 0, 0]
    assert TruthTable.from_function(lambda a, b: ~a + b >= 2)["y"].tolist() == [0, 1, 0, 0]


def test_a_function_names_its_inputs_and_outputs():
    table = TruthTable.from_function(lambda a, b: None if a and b else {"s": a ^ b, "b_only": b > a}, "b, a")
    assert (table.inputs, table.outputs) == (("b", "a"), ("s", "b_only"))
    assert table.rows.tolist() == [[0, 0, 0, 0], [0, 1, 1, 0], [1, 0, 1, 1], [1, 1, -1, -1]]
    assert TruthTable.from_function(lambda *x: (all(x), any(x)), "p q").outputs == ("y1", "y2")


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda a, b: a + b, r"for \(1, 1\) the function returns 2"), (lambda *x: 1, "name its inputs")],
)
def test_an_invalid_function_is_rejected(function, message):
    with pytest.raises(InputError, match=message):
        TruthTable.from_function(function)


def test_too_many_inputs_are_rejected_before_any_call():
    with pytest.raises(LimitError):
        TruthTable.from_function(lambda *x: 1 / 0, [f"x{i}" for i in range(40)])


@given(st.permutations([[a, b, c, a ^ b ^ c, a & b] for a, b, c in itertools.product((0, 1), repeat=3)]))
def test_rows_come_in_any_order(rows):
    expected = TruthTable.from_values({"y1": "01101001", "y2": "00000011"})
    assert TruthTable.from_rows(np.array(rows, bool)) == expected


def test_rows_may_be_dicts_with_dont_cares():
    rows = [{"y": True, "a": 1, "b": None}, {"y": "-", "a": 0, "b": 1}]
    assert TruthTable.from_rows(rows, outputs="y", missing=0) == TruthTable.from_values("0-11", "a b")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["000", "011", "101"], "no row for x1=1 x2=1"),
        (["0x0", "1x1", "x11"], "row 0 and row 2 give different outputs for x1=0 x2=1"),
        ([[0, 1], [1, 2]], "row 1 holds 2"),
        ([[0, 1], [1]], "one length"),
    ],
)
def test_invalid_rows_are_rejected(rows, message):
    with pytest.raises(InputError, match=message):
        TruthTable.from_rows(rows)


def test_equality_counts_names_and_dont_cares():
    table = TruthTable.from_values("0110", "a b")
    assert table == TruthTable.from_function(lambda a, b: a != b)
    assert len({table, TruthTable.from_values("0110", "b a"), TruthTable.from_values("011-", "a b")}) == 3


def test_json_has_null_for_a_dont_care():
    assert json.loads(TruthTable.from_values("1-", "a").to_text("json"))["rows"] == [[0, 1], [1, None]]


def test_a_name_is_never_a_spreadsheet_formula():
    assert escape_cell("=1+1", "csv") == "'=1+1"


def test_outputs_pick_among_those_that_a_function_names():
    table = TruthTable.from_function(lambda a, b: {"sum": a ^ b, "carry": a & b}, outputs="carry")
    assert (table.outputs, table["carry"].tolist()) == (("carry",), [0, 0, 0, 1])


def test_a_set_of_names_is_put_in_natural_order():
    assert TruthTable.from_values("0" * 16, {"x10", "x2", "b", "a"}).inputs == ("a", "b", "x2", "x10")


@pytest.mark.parametrize(
    "build",
    [
        lambda: TruthTable(("a", "b"), ("y",), [0, 1, 1, 0]),
        lambda: TruthTable.from_function(lambda a: {"y": a}, outputs="z"),
        lambda: TruthTable.from_values({"y": {0: 1, 1: 0}}),
        lambda: TruthTable.from_values({1, 0}),
    ],
)
def test_values_that_a_table_cannot_represent_are_rejected(build):
    with pytest.raises(InputError):
        build()
