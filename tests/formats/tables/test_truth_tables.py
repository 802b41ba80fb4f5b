import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mplogic.base.errors import InputError
from mplogic.formats.native import logic
from mplogic.formats.source_file import ReadOptions, SourceFile
from mplogic.formats.tables import truth_table_reader
from mplogic.formats.tables.truth_table_writer import format_truth_table
from mplogic.simulation.evaluate import compute_truth_table
from mplogic.spec.expressions import read_expressions
from mplogic.spec.table import TruthTable

HALF_ADDER = TruthTable.from_values({"S": "0110", "C": "0001"}, "A B")
ROWS = [["A", "B", "S", "C"], [0, 0, 0, 0], [0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, 1]]
EXTENSIONS = {"csv": "csv", "markdown": "md", "latex": "tex", "text": "txt"}
SPECIAL_NAMES = ["a,b", "x|y", "=cmd()", "50%_{x}", "*p*", "输入", 'say "hi"', "x[3]", "\\z", "$&#"]


def read_table(text, name="t.csv", **options):
    data = text if isinstance(text, bytes) else text.encode()
    return compute_truth_table(truth_table_reader.read_table_file(SourceFile(name, data, ReadOptions(**options))))


def join_rows(separator, rows=ROWS, end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


@pytest.mark.parametrize("format", EXTENSIONS)
@given(st.integers(1, 7).flatmap(lambda n: st.text("0011-", min_size=1 << n, max_size=1 << n)))
def test_tables_round_trip(format, column):
    table = TruthTable.from_values({"p": "1" + column[1:], "q": column[::-1]})
    assert read_table("\n".join(format_truth_table(table, format)), f"t.{EXTENSIONS[format]}") == table


@pytest.mark.parametrize("format", ["csv", "markdown", "latex"])
@pytest.mark.parametrize("name", SPECIAL_NAMES)
def test_special_names_round_trip(format, name):
    table = TruthTable.from_values("0111", [name, "b"])
    assert read_table(table.to_text(format), f"t.{EXTENSIONS[format]}") == table


def test_latex_compiles(run_tool, tmp_path):
    table = TruthTable.from_values({name: "01" for name in SPECIAL_NAMES if name.isascii()}, "a")
    document = f"\\documentclass{{article}}\\begin{{document}}\n{table.to_text('latex')}\\end{{document}}"
    (tmp_path / "t.tex").write_text(document)
    assert "Output written" in run_tool("pdflatex", "-interaction=nonstopmode", "t.tex")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Input A   Input B   A or B\n0 0 0\n0 1 1\n1 0 1\n1 1 1\n", ("Input A", "Input B", "A or B")),
        ("p q | ~p -> q\nT T | T\nT F | T\nF T | T\nF F | F\n", ("p", "q", "~p -> q")),
        ("x1x2 f\n00 0\n01 1\n10 1\n11 1\n", ("x1", "x2", "f")),
        ("00 0\n01 1\n10 1\n11 1\n", ("x1", "x2", "y")),
        ("x 0 0 1 1\ny 0 1 0 1\nf 0 1 1 1\n", ("x", "y", "f")),
        ("# either\nz = a | b\n", ("a", "b", "z")),
    ],
)
def test_hand_typed_text_tables_are_read(text, names):
    assert read_table(text, "t.txt") == TruthTable.from_values({names[2]: "0111"}, names[:2])


def test_a_huge_table_streams():
    lines = format_truth_table(read_expressions(" | ".join(f"x{i}" for i in range(36))), "csv")
    assert next(lines).endswith("x35,y")
    assert next(lines).split("\n")[1] == "0," * 35 + "1,1"


@pytest.mark.parametrize(
    "text",
    [
        *(join_rows(separator) for separator in (",", ";", "\t", " , ", "   ", "|", "，")),
        join_rows(",", end=",\r\n\r\n"),
        "sep=;\n" + join_rows(";", end="\r"),
        "Half adder, by the book\n\n# exported today\n" + join_rows(",") + ",,,\n",
        join_rows(",", [ROWS[0], ["(1)", "(2)", "(3)", "(4)"], *ROWS[1:]]),
        "Version,2\nInputs,,Outputs,\n" + join_rows(","),
        join_rows(",").replace("0", "FALSE").replace("1", "true"),
        join_rows("\t").replace("0", "F").replace("1", "T"),
        join_rows(";").replace("0", "0,0").replace("1", "1,0"),
        join_rows(",", [ROWS[0], ["(bit)"] * 4, *ROWS[:0:-1]]),
        join_rows(",", [[i - 1 if i else "", *row, "notes"] for i, row in enumerate(ROWS)]),
        "A,B,,S,C\n0,0,,0,0\n0,1,,1,0\n1,0,,1,0\n1,1,,0,1\n",
        "A B | S C\n00 | 0 0\n01 | 1 0\n10 | 1 0\n11 | 0 1\n",
        "A B|S C\n00|00\n01|10\n10|10\n11|01\n",
        "A B S C\n" + join_rows("", ROWS[1:]),
        "A B S C\n0 0 -> 0 0\n0 1 -> 1 0\n1 0 -> 1 0\n1 1 -> 0 1\n",
        "A,B | S,C\n0,0 | 0,0\n0,1 | 1,0\n1,0 | 1,0\n1,1 | 0,1\n",
        "   A  B  S  C\n" + join_rows("  ", [[i, *row] for i, row in enumerate(ROWS[1:])]),
        join_rows(",", [[*row[:2], i - 1 if i else "Decimal", *row[2:]] for i, row in enumerate(ROWS)]),
        join_rows(",", zip(*ROWS, strict=True)),
        "AB | S C\n---+----\n00 | 0 0\n01 | 1 0\n10 | 1 0\n11 | 0 1\n",
        "# Adder\n\nIt adds, in short.\n\n| $A$ | B | **S** | C |\n|-|-|-|-|\n"
        + join_rows("|", ROWS[1:])
        + "\nThe end.",
        "\\begin{tabular}{cc|cc}\n$A$&$B$&$S$&$C$\\\\\n\\hline\n"
        + join_rows("&", ROWS[1:], "\\\\\n")
        + "\\end{tabular}",
        "# " + join_rows(","),
        join_rows(";") + "\nSource: the course notes\n",
        join_rows(",").encode("utf-16"),
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(text):
    assert read_table(text) == HALF_ADDER


def test_a_workbook_is_read():
    workbook = openpyxl.Workbook()
    for row in [["Half adder"], [], *ROWS[:3], *([bool(value) for value in row] for row in ROWS[3:])]:
        workbook.active.append([None, *row])
    workbook.save(saved := io.BytesIO())
    assert read_table(saved.getvalue(), "t.xlsx") == HALF_ADDER
    with pytest.raises(InputError, match="not an .xlsx workbook"):
        read_table(saved.getvalue()[:900], "t.xlsx")


@pytest.mark.parametrize(
    "text",
    [
        "# Truth table\n\ns[1..0] | y[4..0]\n~~~~~~~~~\n 0- | 1F\n 10 | 0000x\n 11 | 02 # hex\n",
        '"s[1..0]",,"|","y[4..0]",,,,\n0,-,"|",1,1,1,1,1\n1,0,"|",0,0,0,0,-\n1,1,"|",0,0,0,1,0\n',
    ],
)
def test_logisim_buses_become_bits(text):
    columns = {"y[4]": "1100", "y[3]": "1100", "y[2]": "1100", "y[1]": "1101", "y[0]": "11-0"}
    assert read_table(text) == TruthTable.from_values(columns, "s[1] s[0]")


def test_letters_that_are_also_values_can_head_columns():
    assert read_table("x,y,f\nT,T,T\nT,F,F\nF,x,F\n") == TruthTable.from_values({"f": "0001"}, "x y")
    assert read_table("a b y\nF x T\nT x F\n", outputs=["y"]) == TruthTable.from_values("1100", "a b")


def test_a_table_without_a_header_has_no_names():
    assert not truth_table_reader.read_table_file(SourceFile("t.csv", join_rows(",", ROWS[1:]).encode())).named


@pytest.mark.parametrize(("missing", "column"), [("0", "0001"), ("1", "0111"), ("dont-care", "0--1")])
def test_the_missing_option_fills_absent_rows(missing, column):
    assert read_table("a,b,y\n0,0,0\n1,1,1\n", missing=missing) == TruthTable.from_values(column, "a b")


def test_the_outputs_option_resolves_ambiguity():
    assert read_table("y,b,a\n0,0,0\n1,1,0\n1,0,1\n0,1,1\n", outputs=["y"]) == TruthTable.from_values("0110", "b a")
    assert read_table(join_rows(","), outputs=["C"]) == HALF_ADDER


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n1,1,1\n", "line 5 and line 6 give different outputs for a=1 b=1"),
        ("a,b,y\n0,0,0\n0,1,1\n1,0,1\n", "no row for a=1 b=1.*missing="),
        ("a,b,c,y\n0,0,1,1\n0,1,0,1\n1,0,0,1\n1,1,1,1\n", "c may be an input or an output.*outputs="),
        ("y,b,a\n0,0,0\n1,1,0\n1,0,1\n0,1,1\n", "y or a may be the output"),
        ("a,y\n0,1\n1,2\n", "line 3: column y holds '2'"),
        ("a,b,y\n#N/A,0,0\n0,1,1\n1,x,1\n", "line 2: column a holds '#N/A'"),
        ("a,b,y\n0,0,0\n0,1\n1,x,1\n", "line 3: this row has 2 cells"),
        ("a,a,y\n0,0,0\n", "two columns are named a"),
        ("a,b,y\n", "no rows"),
        ("", "no table"),
        ("|a|y|\n|--|--|\n|0|1|\n|1|0|\n\n|a|y|\n|--|--|\n|0|0|\n", "second table"),
        ("输入,y\n0,1\n1,0\n".encode("gbk"), "encoding="),
    ],
)
def test_an_ambiguous_table_is_rejected_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read_table(text)


@pytest.mark.parametrize("format", ["csv", "markdown", "text"])
def test_a_long_table_is_read_with_its_line_numbers(format):
    table = TruthTable.from_values([*np.random.default_rng(1).choice(list("01-"), 4095), 1])
    text = table.to_text(format)
    assert read_table(text) == table
    lines = text.splitlines(keepends=True)
    flipped = "0".join(lines[-1].rsplit("1", 1))
    with pytest.raises(InputError, match=f"line {len(lines)} and line {len(lines) + 1} give"):
        read_table(text + flipped, outputs=["y"])


def test_a_logic_file_in_a_legacy_encoding_needs_the_option():
    data = "半加器\n和 = A 异或 B\n".encode("gbk")
    assert logic.read_logic_file(SourceFile("t.logic", data, ReadOptions(encoding="gbk"))).reading == ("和 = A ^ B",)
    with pytest.raises(InputError, match="encoding="):
        logic.read_logic_file(SourceFile("t.logic", data))


@pytest.mark.parametrize(
    "text",
    [
        join_rows(",", [ROWS[0], ["输入", "输入", "输出", "输出"], *ROWS[1:]]),
        join_rows(";", [["in", "in", "out", "out"], *ROWS]),
        join_rows(",", [[s, a, c, b] for a, b, s, c in [ROWS[0], ["I", "I", "O", "O"], *ROWS[1:]]]),
        join_rows(",").replace("0", "低").replace("1", "高"),
        join_rows(" ").replace("0 1 1 0", "0 1 1 0 ; check this").replace("1 1 0 1", "1 1 0 1 // and this"),
        join_rows(",").replace("0,1,1,0", "0,1,1,0 # check this"),
        join_rows(",").replace("0,0,0,0", "#0,0,1,1\n0,0,0,0"),
        join_rows(",", [[f"#{n - 1}" if n else "row", *row] for n, row in enumerate(ROWS)]),
    ],
)
def test_roles_comments_and_level_words_give_the_same_table(text):
    assert read_table(text) == HALF_ADDER


def test_outputs_after_a_divider_need_no_names():
    assert read_table("p q\n0 0 : 1\n0 1 : 1\n1 0 : 0\n1 1 : 1", "t.txt") == TruthTable.from_values("1101", "p q")


def test_implicants_of_several_outputs_may_overlap():
    text = "P,Q,R,,U,V\n1,0,X,,1,0\nX,1,1,,1,0\nX,X,1,,0,1\n"
    assert read_table(text, missing="0") == TruthTable.from_values({"U": "00011101", "V": "01010101"}, "P Q R")
    for rows, missing in (text, "dont-care"), (text + "1,1,1,,0,0", "0"), (text + "0,0,0,,0,1\n0,0,0,,1,0", "0"):
        with pytest.raises(InputError, match="different outputs"):
            read_table(rows, missing=missing)


def test_a_value_after_a_semicolon_is_not_a_comment():
    with pytest.raises(InputError, match="holds '1 ; 0'"):
        read_table("a,b,y\n0,0,0\n0,1,1 ; 0\n1,0,1\n1,1,0\n")


def test_lit_and_unlit_are_truth_words():
    assert read_table(join_rows(",").replace("0", "灭").replace("1", "亮")) == HALF_ADDER


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c,y\n1,,,\n0,0,0,1\n0,1,0,1\n", "line 2: column b is empty"),
        ("a,b,c,y\nT,,,T\nF,F,F,T\nF,T,F,T\n", "line 2: column b is empty"),
        ("1,,,\n0,0,0,1\n0,1,0,1\n", "line 1"),
        ("a b c y\n1 1\n0 0 0 1\n0 1 0 1\n", "line 2: this row has 2 cells"),
        ("a,b,fan\n0,0,off\n0,1,low\n1,0,high\n1,1,high\n", "line 3: .*'low' and 'off' may be one value or two"),
        (
            "\\begin{tabular}{ccc}\na&b&y\\\\\n0&0&1\\\\\n\\multicolumn{2}{c}{1}&1\n\\end{tabular}",
            "line 4: column b is empty",
        ),
        ("|a|y|\n|--|--|\n|0|1|\n<!-- next -->\n|1|1|\n", "line 5 looks like a row"),
    ],
)
def test_no_row_is_dropped_when_rows_may_be_missing(text, message):
    with pytest.raises(InputError, match=message):
        read_table(text, missing="0")


def test_a_first_row_of_distinct_letters_is_not_a_header():
    assert read_table("a b y\nN X Y\nY Y Y\n", missing="0") == TruthTable.from_values("1101", "a b")


def test_rows_above_a_misplaced_markdown_rule_are_kept():
    assert read_table("|a|b|y|\n|0|0|1|\n|0|1|1|\n|--|--|--|\n|1|1|1|\n", missing="0") == TruthTable.from_values(
        "1101", "a b"
    )


def test_latex_multicolumn_cells_are_parsed():
    head = (
        r"\multicolumn{4}{c}{Half adder} \\ \multicolumn{2}{c|}{Inputs} & \multicolumn{2}{c}{Outputs} \\"
        r"\multicolumn{1}{c}{$A$} & B & S & C \\"
    )
    assert (
        read_table(r"\begin{tabular}{cc|cc}" + head + join_rows("&", ROWS[1:], "\\\\\n") + r"\end{tabular}")
        == HALF_ADDER
    )
