"""The worked table and the Karnaugh map."""

import csv
import itertools
import json

import pytest

import mplogic
from mplogic.base.errors import InputError
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.reports.explain import format_worked_table
from mplogic.reports.karnaugh import format_karnaugh_maps


def test_the_last_row_of_xor_is_worked_through_as_in_a_course(xor_net):
    lines = list(format_worked_table(xor_net))
    assert lines[0] == "a b | unit  E          I  T  outcome       | y"
    assert lines[-4:-2] == [
        "1 1 | both  1 + 1 = 2  0  2  fires         |",
        "    | y     1 + 1 = 2  1  1  vetoed        | 0",
    ]


def test_every_sum_of_the_full_adder_is_what_arithmetic_gives(full_adder_net):
    table = json.loads("".join(format_worked_table(full_adder_net, "json")))
    for row, bits in zip(table, itertools.product([0, 1], repeat=3), strict=True):
        carry, low = divmod(sum(bits), 2)
        assert tuple(row["inputs"].values()) == bits
        assert (row["units"]["cout"]["E"], row["units"]["sum"]["E"]) == (sum(bits), low)
        assert row["outputs"] == {"sum": low, "cout": carry}


def test_rows_go_on_counting_past_the_first_block():
    inputs = [f"x{i}" for i in range(10)]
    net = Net(inputs, {"y": "y"}, [Unit("y", 700, [Synapse(name, 512 >> i) for i, name in enumerate(inputs)])])
    assert [int(row["E"]) for row in csv.DictReader(format_worked_table(net, "csv"))] == list(range(1024))


def test_a_huge_table_streams():
    inputs = [f"x{i}" for i in range(36)]
    assert len(list(itertools.islice(format_worked_table(Net(inputs, {"y": "y"}, [Unit("y", 1, inputs)])), 9))) == 9


def test_a_learned_net_is_worked_through_over_its_own_two_values():
    net = Net(["a"], {"y": "y"}, [Unit("y", 0.25, [Synapse("a", 0.5)], transfer="sign")], domain="bipolar")
    assert list(format_worked_table(net, "csv"))[1:] == ["-1,y,-0.5,0,0.25,does not fire,-1", "1,y,0.5,0,0.25,fires,1"]


def test_the_error_for_a_net_with_delays_suggests_run(latch_net):
    with pytest.raises(InputError, match="run"):
        format_worked_table(latch_net)


@pytest.mark.parametrize(
    "format_lines", [format_worked_table, lambda net, form: format_karnaugh_maps(net.truth_table(), form)]
)
def test_names_are_escaped_in_every_format(format_lines, special_name_net, run_tool, tmp_path):
    for name in [*special_name_net.inputs, *special_name_net.outputs]:
        assert name in "\n".join(format_lines(special_name_net, "text"))
        assert name in " ".join(itertools.chain(*csv.reader(format_lines(special_name_net, "csv"))))
    assert "<b>" not in "".join(format_lines(special_name_net, "markdown"))
    body = "\n".join(format_lines(special_name_net, "latex"))
    (tmp_path / "table.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    run_tool("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "table.tex")
    assert "</script>" in run_tool("pdftotext", "table.pdf", "-")


def test_a_karnaugh_map_puts_the_four_corners_where_the_textbooks_do():
    table = mplogic.truth_table("f(a, b, c, d) = m(0, 2, 8, 10) + d(7)")
    rows = ["f: a b \\ c d,00,01,11,10", "00,1,0,0,1", "01,0,0,-,0", "11,0,0,0,0", "10,1,0,0,1"]
    assert list(format_karnaugh_maps(table, "csv")) == rows


@pytest.mark.parametrize(
    ("text", "cells"), [("y = 1", ["1"]), ("~a", ["10"]), ("a & ~b", ["00", "10"]), ("a | b & ~c", ["0001", "1111"])]
)
def test_smaller_maps(text, cells):
    (karnaugh_map,) = json.loads("".join(format_karnaugh_maps(mplogic.truth_table(text), "json")))
    assert list(map("".join, karnaugh_map["cells"])) == cells


def test_five_inputs_are_too_many_for_a_map():
    with pytest.raises(InputError, match="the limit is 4"):
        list(format_karnaugh_maps(mplogic.truth_table("a & b & c & d & e")))


def test_the_worked_table_says_how_a_net_recodes_its_bits():
    net = Net(["a"], ["y"], [Unit("y", 0, ["a"], transfer="sign")], scaling={"a": mplogic.Scaling(0.5, 0.5)})
    assert mplogic.explain(net).splitlines()[-2:] == [
        "The units read a = 0 as -1, and a = 1 as 1.",
        "Where this net has -1, a plain truth table has 0.",
    ]
