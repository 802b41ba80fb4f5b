import pytest
from hypothesis import given
from hypothesis import strategies as st

import mplogic
from mplogic import InputError, LimitError
from mplogic.formats.registry import read_source, serialize_net
from mplogic.formats.source_file import SourceFile


def read_text(extension, text):
    return read_source(SourceFile(f"f.{extension}", text.encode()))


@given(st.lists(st.lists(st.sampled_from([-4, -3, -2, -1, 1, 2, 3, 4]), max_size=4), max_size=6))
def test_a_cnf_is_true_where_every_clause_is(clauses):
    text = f"c title\np cnf 4 {len(clauses)}\n" + " ".join("\n".join(map(str, [*clause, 0])) for clause in clauses)
    for *bits, output in mplogic.truth_table(read_text("cnf", text)).rows.tolist():
        assert output == all(any(bits[abs(x) - 1] == (x > 0) for x in clause) for clause in clauses)


def test_xor_clauses_and_the_trailer_of_satlib():
    spec = read_text("cnf", "c ind 1 0\np cnf 3 2\nx1 -2 0\nc remark\n 3 0\n%\n0\n\n")
    assert mplogic.verify(spec, "(x1 ^ ~x2) & x3")
    assert "projection" in spec.notes[0]


def test_a_written_cnf_keeps_its_names_and_has_one_solution_for_each_true_row(xor_net):
    spec = read_text("cnf", serialize_net(xor_net, ".cnf"))
    assert spec.inputs[:3] == ("a", "b", "y")
    assert [row[:3] for row in mplogic.truth_table(spec).rows.tolist() if row[-1]] == [[0, 1, 1], [1, 0, 1]]


def test_eqn_precedence_constants_and_names():
    spec = read_text("eqn", "INORDER = ab\n 1c d$<1>;\nOUTORDER = y ab;\ny = n + !ab * 1c ^ 1; # z\nn = d$<1> ab';")
    assert (spec.inputs, spec.outputs) == (("ab", "1c", "d$<1>"), ("y", "ab"))
    for a, c, d, y, echo in mplogic.truth_table(spec).rows.tolist():
        assert (y, echo) == (d & ~a & 1 | (~a & c & 1) ^ 1, a)


@pytest.mark.parametrize(
    ("extension", "text"),
    [("cnf", "C title\nP CNF 2 1\nX1 2 0"), ("eqn", "inorder = x1 x2; OutOrder = y; y = x1 ^ x2;")],
)
def test_keywords_may_have_any_letter_case(extension, text):
    spec = read_text(extension, text)
    assert (spec.inputs, spec.outputs) == (("x1", "x2"), ("y",))
    assert mplogic.verify(spec, "x1 ^ x2")


def test_inorder_is_a_signal_beside_the_upper_case_keyword():
    assert mplogic.verify(read_text("eqn", "INORDER = a b; inorder = a b; y = !inorder;"), "~(a & b)")


@pytest.mark.parametrize("script", ["", "strash;"])
def test_the_eqn_of_abc_equals_its_source(run_tool, tmp_path, full_adder_net, script):
    full_adder_net.save(tmp_path / "adder.blif")
    run_tool("berkeley-abc", "-q", f"read adder.blif; {script} write_eqn adder.eqn")
    assert mplogic.verify(tmp_path / "adder.eqn", full_adder_net)


@pytest.mark.parametrize(
    ("extension", "text", "message"),
    [
        ("cnf", "", "f.cnf: the file is empty"),
        ("cnf", "c only a comment", "expected the header"),
        ("cnf", "c\np sat 2\n(1)", "line 2: expected the header"),
        ("cnf", "p cnf 2 2\n1 0", "line 1: .* may be truncated"),
        ("cnf", "p cnf 2 1\n1 0\n2 0", "line 3: this clause exceeds"),
        ("cnf", "p cnf 2 1\n3 0", "line 2: variable 3 exceeds"),
        ("cnf", "p cnf 2 1\n1 0\n%\n2 0", "line 3: expected a literal"),
        ("eqn", "y = a;\nz = a * b", "line 2, column 1: this statement has no closing"),
        ("eqn", "y = a\nz = b;", "line 2, column 3: expected an operator or ';'"),
        ("eqn", "INORDER = a;\ny = a * b;", "line 2: nothing drives 'b'"),
        ("eqn", "y = a;\ny = b;", "driven twice"),
        ("eqn", "OUTORDER = y; y = !z; z = y;", "the loop"),
        ("eqn", "y = (a;", "expected '\\)'"),
        ("eqn", "1 = a;", "is a constant"),
        ("eqn", " \r\n", "f.eqn: the file is empty"),
        ("eqn", "y = a;\n\x1b[32m# title\x1b[0m", "line 2, column 1: .* terminal colour code"),
        ("eqn", "y = a * a\0;", "line 1, column 10: .* control character"),
        ("eqn", "Title\ny = a;", "line 1, column 1: expected an equation"),
    ],
)
def test_an_error_has_its_location(extension, text, message):
    with pytest.raises(InputError, match=message):
        read_text(extension, text)


@pytest.mark.parametrize(
    ("extension", "text"), [("cnf", "p cnf 1000001 0"), ("cnf", "p cnf 1 20000001"), ("eqn", f"y = {'(' * 1001}a;")]
)
def test_a_limit_is_enforced(extension, text):
    with pytest.raises(LimitError):
        read_text(extension, text)


@pytest.mark.parametrize(("call", "counts"), [("OneHot(", {1}), ("OneHot0(", {0, 1}), ("NHot(2, ", {2})])
def test_the_counting_functions_of_pyeda(call, counts):
    for *bits, output in mplogic.truth_table(f"{call}a, b, c)").rows.tolist():
        assert output == (sum(bits) in counts)
