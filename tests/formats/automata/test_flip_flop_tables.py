"""State tables with a column for each flip-flop."""

import pytest

import mplogic
from mplogic import InputError

ROWS = "0,0,0,0,0,0\n0,0,1,0,1,0\n0,1,0,0,1,0\n0,1,1,1,0,0\n1,0,0,1,0,0\n1,0,1,0,0,1\n"
COUNTER = "state,x,next,z\nP,0,P,0\nP,1,Q,0\nQ,0,Q,0\nQ,1,R,0\nR,0,R,0\nR,1,P,1\n"
WIDE_ROWS = "0,0,0,0,0,1,0,0\n0,1,0,1,1,0,0,0\n1,0,1,0,0,0,0,1\n"


@pytest.fixture
def read_table(tmp_path):
    def read_text(text, **options):
        (path := tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return mplogic.read(path, **options)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "A,B,x,A+,B+,z\n" + ROWS,
        "A,B,x,A',B',z\n" + ROWS + "1,1,-,x,x,x\n",
        "Q1,Q0,x,Q1*,Q0*,z\n" + ROWS,
        "Q1ⁿ,Q0ⁿ,x,Q1ⁿ⁺¹,Q0ⁿ⁺¹,z\n" + ROWS,
        "A(t),B(t),x,A(t+1),B(t+1),z\n" + ROWS,
        "A,B,x,next A,B_next,z\n" + ROWS,
        "Present state,,Input,Next state,,Output\nA,B,x,A,B,z\n" + ROWS,
        "A,B,A+ x=0,B+ x=0,A+ x=1,B+ x=1,z x=0,z x=1\n" + WIDE_ROWS,
        "Present state,,Next state x=0,,Next state x=1,,Output x=0,Output x=1\nA,B,A,B,A,B,z,z\n" + WIDE_ROWS,
        "x,A,B,B+,A+,z\n0,0,0,0,0,0\n1,0,0,1,0,0\n0,0,1,1,0,0\n1,0,1,0,1,0\n0,1,0,0,1,0\n1,1,0,0,0,1\n",
    ],
)
def test_a_counter_is_read_in_each_layout(read_table, text):
    spec = read_table(text)
    assert (spec.inputs, spec.outputs) == (("x",), ("z",))
    assert mplogic.verify(spec, read_table(COUNTER))


def test_without_output_columns_the_flip_flops_are_the_outputs(read_table):
    spec = read_table("J,K,Q,Q+\n0,0,0,0\n0,0,1,1\n0,1,x,0\n1,0,x,1\n1,1,0,1\n1,1,1,0\n")
    assert mplogic.verify(spec, "Q(t+1) = J & ~Q | ~K & Q; outputs Q")


def test_a_counter_may_have_no_input(read_table):
    spec = read_table("A,B,A+,B+\n0,0,0,1\n0,1,1,0\n1,0,0,0\n")
    assert [(row.state, row.next, row.outputs) for row in spec.table.transitions] == [
        ("00", "01", "00"),
        ("01", "10", "01"),
        ("10", "00", "10"),
    ]


def test_complements_and_named_inputs_make_a_truth_table(read_table):
    assert read_table("A,B,A'\n0,0,1\n0,1,1\n1,0,0\n1,1,0\n").table is None
    assert read_table("A,x,A+\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n", inputs="A,x").table is None


@pytest.mark.parametrize(
    ("row", "message"),
    [("1,1,0,1,x,0", "line 8: the next value of each flip-flop"), ("0,0,0,1,0,0", "line 8")],
)
def test_an_invalid_row_is_rejected_with_its_line(read_table, row, message):
    with pytest.raises(InputError, match=message):
        read_table(f"A,B,x,A+,B+,z\n{ROWS}{row}\n")
