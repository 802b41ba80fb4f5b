import itertools

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import mplogic
from mplogic.base import limits
from mplogic.base.errors import InputError, LimitError
from mplogic.graph.graph import AND, OR, THRESHOLD
from mplogic.simulation.evaluate import compute_truth_table, evaluate_rows
from mplogic.spec.expressions import read_expressions

SYMBOLS = sympy.symbols("A B C D")
# For each notation: NOT, then the binary operators in descending precedence, then the brackets.
NOTATIONS = {
    "C": ("!{}", " && ", " ^ ", " || ", " -> ", " <-> ", "({})"),
    "Python": ("~{}", "&", "^", "|", "=>", "<=>", "({})"),
    "words": ("NOT {}", " And ", " xor ", " OR ", " implies ", " iff ", "({})"),
    "textbook": ("{}'", "", " ⊕ ", " + ", " → ", " ≡ ", "({})"),
    "dots": ("{}’", "·", "⊕", "+", "⇒", "⇔", "[{}]"),
    "symbols": ("¬{}", " ∧ ", " ⊻ ", " ∨ ", " → ", " ↔ ", "({})"),
    "LaTeX": (r"\overline{{{}}}", r" \cdot ", r" \oplus ", r" \lor ", r" \to ", r" \iff ", r"\left({}\right)"),
    "Chinese": (" 非{}", "与", "异或", "或", "蕴含", "等价", "（{}）"),
}
OPERATORS = sympy.Not, sympy.And, sympy.Xor, sympy.Or, sympy.Implies, sympy.Equivalent
trees = st.recursive(
    st.sampled_from(SYMBOLS),
    lambda inner: st.tuples(st.just(0), inner) | st.tuples(st.integers(1, 5), inner, inner),
    max_leaves=10,
)


def format_expression(tree, notation, max_level=5):
    """Return `tree` in `notation`, with only the brackets that precedence requires."""
    if not isinstance(tree, tuple):
        return str(tree)
    level, *operands = tree
    if level == 0:
        return notation[0].format(format_expression(operands[0], notation, 0))
    sides = {4: (3, 4), 5: (4, 4)}.get(level, (level, level))
    text = notation[level].join(format_expression(x, notation, limit) for x, limit in zip(operands, sides, strict=True))
    return text if level <= max_level else notation[-1].format(text)


def to_sympy(tree):
    return OPERATORS[tree[0]](*map(to_sympy, tree[1:])) if isinstance(tree, tuple) else tree


def has_and_under_xor(tree, parent_operator=None):
    if not isinstance(tree, tuple):
        return False
    operator = OPERATORS[tree[0]]
    return (parent_operator, operator) == (sympy.Xor, sympy.And) or any(
        has_and_under_xor(x, operator) for x in tree[1:]
    )


def is_printed_ambiguously(expression):
    """Return whether sympy prints `expression` with a chain of ⇔ or ⇎, or with a ⇎ or ↛ whose grouping matters."""
    for part in sympy.preorder_traversal(expression):
        negated = {operand.args[0].func for operand in part.args if operand.func is sympy.Not}
        if (
            (part.func is sympy.Equivalent and len(part.args) > 2)
            or sympy.Implies in negated
            or (sympy.Equivalent in negated and part.func not in (sympy.Xor, sympy.Equivalent))
            or (part.func is sympy.Not and part.args[0].func is sympy.Equivalent and has_negated_iff(part.args[0]))
        ):
            return True
    return False


def has_negated_iff(expression):
    return any(operand.func is sympy.Not and operand.args[0].func is sympy.Equivalent for operand in expression.args)


def check_printed_forms(expression):
    """Assert that each printed form of `expression` is read as the same function, or rejected if it is ambiguous."""
    expected = compute_sympy_column(expression)
    assert {compute_column(text, "A,B,C,D") for text in (str(expression), sympy.srepr(expression))} == {expected}
    for text in sympy.latex(expression), sympy.pretty(expression, use_unicode=True, wrap_line=False):
        if is_printed_ambiguously(expression):
            with pytest.raises(InputError, match="write  .+  or  .+"):
                compute_column(text, "A,B,C,D")
        else:
            assert compute_column(text, "A,B,C,D") == expected


def compute_column(text, inputs=None):
    table = compute_truth_table(read_expressions(text, inputs))
    return "".join("01-"[value] for value in table[table.outputs[-1]])


def compute_sympy_column(expression):
    return "".join(str(int(bool(value))) for value in sympy.logic.boolalg.truth_table(expression, SYMBOLS, input=False))


@pytest.mark.parametrize("notation", NOTATIONS)
@given(tree=trees)
def test_random_expressions_agree_with_sympy(notation, tree):
    text = format_expression(tree, NOTATIONS[notation])
    if notation == "C" and has_and_under_xor(tree):  # C groups `a ^ b && c` differently from logic
        with pytest.raises(InputError, match="tools disagree"):
            compute_column(text, "A,B,C,D")
    else:
        assert compute_column(text, "A,B,C,D") == compute_sympy_column(to_sympy(tree))


@given(tree=trees)
def test_what_sympy_prints_reads_back(tree):
    check_printed_forms(to_sympy(tree))


@pytest.mark.parametrize("outer", OPERATORS[1:])
@pytest.mark.parametrize("inner", [sympy.Equivalent, sympy.Implies])
def test_a_nested_negated_arrow_is_never_misread(outer, inner):
    a, b, c, d = SYMBOLS
    for expression in outer(a, ~inner(b, c)), outer(~inner(a, b), c), outer(~inner(a, b), ~inner(c, d)):
        check_printed_forms(expression)
        check_printed_forms(~expression)


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("A ∧ A ⇎ B", ["(A ∧ A) ⇎ B", "A ∧ (A ⇎ B)"]),
        ("A ↛ B ∨ C", ["(A ↛ B) ∨ C", "A ↛ (B ∨ C)"]),
        ("A ∨ B ≢ C", ["(A ∨ B) ≢ C", "A ∨ (B ≢ C)"]),
        ("A ⇎ B ⇎ C", ["(A ⇎ B) ⇎ C", "not Equivalent(A, B, C)"]),
    ],
)
def test_an_ambiguous_negated_arrow_is_rejected_with_both_readings(text, readings):
    with pytest.raises(InputError) as caught:
        read_expressions(text)
    assert "  or  ".join(readings) in str(caught.value)
    assert len({compute_column(reading) for reading in readings}) == 2


@given(tree=trees)
def test_parse_gives_what_sympy_would_build(tree):
    parsed = mplogic.parse(format_expression(tree, NOTATIONS["words"]))["y"]
    assert parsed == parsed.func(*parsed.args) if parsed.args else parsed.is_Atom
    assert compute_sympy_column(parsed) == compute_sympy_column(to_sympy(tree))


def test_parse_keeps_definitions_time_and_dont_cares():
    a, b, c, both = sympy.symbols("a b c _both")
    assert mplogic.parse("y = a & ~b | c") == {"y": a & ~b | c}
    assert mplogic.parse("y = _both ^ c; _both = a & b") == {"y": both ^ c, "_both": a & b}
    assert mplogic.parse("y = 2a + b - c >= 2; z = maj(a, b, c)") == {"y": 2 * a + b - c >= 2, "z": a + b + c >= 2}
    assert mplogic.parse("y = a(t-2); a(-1) = 1") == {"y": mplogic.Delay(mplogic.Delay(a, 1, 1), 1, 0)}
    assert mplogic.parse("f(a, b) = Σm(1) + d(3)") == {"f": mplogic.DontCare(~a & b, a & b)}


@pytest.mark.parametrize(
    "text",
    [
        "1 <= a + ~b + 0.5(c & d) < 2 or exactly(1, a, b ^ c) or a + b != 1",
        "y = ite(a == 1, a, b) ^ ite(c != 0, b, c) ^ ite(1 == 1, c, a)",
        "f(a, b, c) = ΠM(0, 5) + d(2)",
        "q(t+1) = s | q & ~r(t-2); q(0) = 1; p = q(t-1) ^ p(t-1); p(2) = 1",
        "~(" * 300 + "a" + " & b ^ c)" * 300,
    ],
    ids=["sums", "equalities", "terms", "time", "deep"],
)
def test_parsed_text_and_its_printed_form_are_the_same_source(text):
    parsed = mplogic.parse(text)
    printed = "\n".join(f"{name} = {expression}" for name, expression in parsed.items())
    for source in parsed, printed:
        assert mplogic.verify(source, text)
        assert (mplogic.read(source).dont_care is None) == ("d(" not in text)


@given(
    st.lists(st.tuples(st.sampled_from(["&", "|", "^", "&&", "||", "~^", "^~", "==", "!="]), st.text("~!", max_size=1)))
)
def test_a_pasted_assignment_matches_verilog_or_is_rejected(tmp_path_factory, operators):
    line = "assign y = A" + "".join(
        f" {sign}{' ' * bool(negation)}{negation}{x}" for (sign, negation), x in zip(operators, "BCD", strict=False)
    )
    module = tmp_path_factory.getbasetemp() / "pasted.v"
    module.write_text(f"module m(input A, B, C, D, output y); {line}; endmodule")
    try:
        assert compute_column(line, "A,B,C,D") == "".join(map(str, mplogic.truth_table(module)["y"]))
    except InputError as error:
        assert "tools disagree" in str(error)


@given(
    weights=st.lists(st.integers(-30, 30), min_size=4, max_size=4),
    relation=st.sampled_from([">=", ">", "<=", "<", "==", "!="]),
    bound=st.integers(-30, 30),
)
def test_decimal_inequalities_are_exact(weights, relation, bound):
    text = " ".join(f"{w / 10:+.1f}{x}" for w, x in zip(weights, SYMBOLS, strict=True)) + f" {relation} {bound / 10}"
    total = sum(w * x for w, x in zip(weights, SYMBOLS, strict=True))
    rows = (dict(zip(SYMBOLS, row, strict=True)) for row in itertools.product((0, 1), repeat=4))
    assert compute_column(text) == "".join(str(int(bool(sympy.Rel(total.subs(row), bound, relation)))) for row in rows)


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("AB' + C", "y = (A & ~B) | C"),
        ("S'A + SB", "y = (~S & A) | (S & B)"),
        ("xyz + w", "f = (x & y & z) | w"),
        ("PQR + P'Q'R", "y = (P & Q & R) | (~P & ~Q & R)"),
        ("AB + BCin + ACin", "y = (A & B) | (B & Cin) | (A & Cin)"),
        ("S1'S0A + S1S0'B", "y = (~S1 & S0 & A) | (S1 & ~S0 & B)"),
        ("x₁x̄₂ + x_3x_4", "y = (x₁ & ~x₂) | (x_3 & x_4)"),
        ("ĀB̄C + A̅B", "y = (~A & ~B & C) | (~A & B)"),
        ("door_open + Cin' + in1", "y = door_open | ~Cin | in1"),
        ("XQ1 + X'Q0", "y = (X & Q1) | (~X & Q0)"),
        ("Y = AB + C; Z = YD", "Y = (A & B) | C; Z = Y & D"),
        (r"a \land \mathbf{1}", "y = a & 1"),
        ("D0S' + D1S", "y = (D0 & ~S) | (D1 & S)"),
        ("AB | CD", "y = AB | CD"),
        ("x1x2 ⊕ key", "y = (x1 & x2) ^ key"),
        ("f(A,B) = AB", "f(A, B) = A & B"),
        ("inputs EN, RST; y = EN + RST", "y = EN | RST"),
        ("sum = a ^ b; z = sum + c", "sum = a ^ b; z = sum | c"),
        ("A.B + (A+C).D'.1", "y = (A & B) | ((A | C) & ~D & 1)"),
        ("/A*B + -C", "y = (~A & B) | ~C"),
        ("𝐴𝐵 ＋ 𝐶′", "y = (A & B) | ~C"),
        (r"$F = \bar{x}_1 x_{2} + \overline{A + C_{in}}$", "F = (~x_1 & x_2) | ~(A | C_in)"),
        (r"\text{rain} \land \neg\alpha", "y = rain & ~α"),
        ("\\begin{align}\ns &= a \\oplus b \\\\\nc &= a b\n\\end{align}", "s = a ^ b; c = a & b"),
        ("输出 = 输入 与非 使能", "输出 = ~(输入 & 使能)"),
        ("甲与乙或A非", "y = (甲 & 乙) | ~A"),
        ("assign y = a ~^ b | 1'b0; // note", "y = ~(a ^ b) | 0"),
        ("a ? b : c ? d : e", "y = ite(a, b, ite(c, d, e))"),
        ("a if s else b", "y = ite(s, a, b)"),
        ("if p then q", "y = p -> q"),
        ("lambda & ~if | maj", "y = (lambda & ~if) | maj"),
        ("1 <= a + b <= 2 and 2(c - d)/4 > 0", "y = (1 <= a + b <= 2) & (0.5*c - 0.5*d > 0)"),
        ("f(A,B,C) = ∑(m1, m3) + Σd(5-7)", "f(A, B, C) = Σm(1, 3) + d(5, 6, 7)"),
        ("f(A,B) = m0 + m₃", "f(A, B) = Σm(0, 3)"),
        (r"f(A,B) = \prod M(0) \cdot D(3)", "f(A, B) = ΠM(0) + d(3)"),
        ("Half adder\r\n\r\ns = a ^\r\n b  # sum\r\nc = a\r\n & b", "s = a ^ b; c = a & b"),
        ("-- gates\ns = a ^ b, c = a & b.", "s = a ^ b; c = a & b"),
        ("Lab 3: a 1-bit adder\n=====\n```\ns = a ^ b\n```", "s = a ^ b"),
        ("Majority vote\nAB + BC", "y = (A & B) | (B & C)"),
        ("a & y; a | y", "y1 = a & y; y2 = a | y"),
        ("f(t) = ~t", "f(t) = ~t"),
    ],
)
def test_text_parses_to_its_conventional_reading(text, reading):
    assert "; ".join(read_expressions(text).reading) == reading


@pytest.mark.parametrize(
    ("pasted", "clean"),
    [
        ("1. F = AB + C.\n2. G = A'", "F = A & B | C; G = ~A"),
        ("Simplify: A'B + C.", "~A & B | C"),
        (r"{\displaystyle Y=A\cdot {\overline {B}}}", "Y = A & ~B"),
        (r"C_\mathrm{out} = A \oplus C_\text{in}", "C_out = A ^ C_in"),
        ("C_i = A_iB_i + P_iC_{i-1}", "C_i = A_i & B_i | P_i & C_{i-1}"),
        ("A^{-1} ∩ B", "~A & B"),
        ("A^c ∩ B", "~A & B"),
        ("┐p 或 (q与r)的非", "~p | ~(q & r)"),
        ("(if p, then q) if and only if p EX-OR r", "(p -> q) <-> p ^ r"),
        ("F(ABC) = Σm(1 3)", "F(A, B, C) = Σm(1, 3)"),
        ("F = Σ_{B,A}(1)", "F(B, A) = Σm(1)"),
        ("F(x, y) = Σ(1)\nd(x, y) = Σ(0, 2)", "F(x, y) = Σm(1) + d(0, 2)"),
        ("F = AB + C\nd(A, B, C) = Σ(0, 2)", "F = DontCare(A & B | C, ~A & ~B & ~C | ~A & B & ~C)"),
        ("d(x, y) = Σ(0)\nf(x, y) = Σ(1)", "f(x, y) = Σm(1) + d(0)"),
        ("A^cB ∪ AB^c", "~A & B | A & ~B"),
        ("assign y = a ^~b & c;", "y = ~(a ^ b & c)"),
        ("Or(And(a), Nand(b), Xor(c))", "a | ~b | c"),
        ("And(Symbol('a'), Not(Symbol('b')))", "a & ~b"),
        ("assign #1 y = a & 1'd1;", "y = a & 1"),
        ("const bool z = a && !b;", "z = a & ~b"),
        ("return a || b;", "a | b"),
        ("z <= a and not b;", "z = a & ~b"),
        ("=AND(A1, NOT(B1))", "A1 & ~B1"),
    ],
)
def test_pasted_text_reads_as_its_clean_form(pasted, clean):
    assert read_expressions(pasted).reading == read_expressions(clean).reading


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("maj(a, b, c)", "00010111"),
        ("atleast(2, [a, b, c])", "00010111"),
        ("atmost(1, a, b, c)", "11101000"),
        ("exactly(1, a, b, c)", "01101000"),
        ("Xnor(a, b, c)", "10010110"),
        ("a ↓ b", "1000"),
        ("a << b", "1011"),
        ("ite(a, b, c)", "01010011"),
        ("a + a + ~b >= 2", "0011"),
        ("f(c, b, a) = a & ~c", "01010000"),
        ("f(A, B, C) = Σm(1, 3, 5) + d(2)", "01-10100"),
        ("f(A, B, C) = ΠM(0, 7)", "01111110"),
        ("F(A,B,C) = AB + A'B'C\nd(A,B,C) = Σ(0,2)", "-1-00011"),
        ("b(x, y) = Σ(1); d(x, y) = Σ(1, 2)", "0110"),
        ("c(x, y) = Σ(3); d(x, y) = Σ(1, 2)", "0110"),
        ("a^c", "0110"),
        ("A^C", "0110"),
        ("A^cin", "0110"),
        ("a + b <> 1", "1001"),
        ("not a or b && !c", "11110010"),
        ("Eq(a + b, 1)", "0110"),
        ("Eq(a + b, c)", "10010100"),
        ("Ne(a & b, c)", "01010110"),
        ("SOPform([a, b], [[1, 0], [0, 1]])", "0110"),
        ("POSform((b, a), minterms=[1], dontcares=[{b: 1, a: 1}])", "001-"),
        ("SOPform([a, b, c], [{a: 1}, 1], []) & ~b", "01001100"),
        ("y = _t | c; _t = a & b", "01010111"),
    ],
)
def test_functions_have_their_definitions(text, values):
    assert compute_column(text) == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("EN + RST", "one name or the product E·N.*inputs="),
        ("ON + door_open", "O·N"),
        ("A与非(B或C)", "NAND"),
        ("A和B", "和 is not an operator"),
        (r"\overline{AB}_1 + C", "subscript"),
        ("AS0' + BS0", "A·S0"),
        ("A̅B̅ + C", r"\(AB\)'.*A'B'"),
        ("a nand b nand c", r"\(a nand b\) nand c  or  a nand \(b nand c\)"),
        ("a or b nor c", "tools disagree"),
        ("A & B >> C", "tools disagree"),
        ("a == b and c", "tools disagree"),
        ("a + b >= 1 & c", "tools disagree"),
        ("not a + b >= 2", r"not \(a \+ b >= 2\)"),
        ("a + b => 1", "write >="),
        ("y <= a and b", "compares with a number"),
        ("assign y = a + b;", "in a program"),
        ("assign y = a & 1'bx;", "a constant is"),
        ("(pvq) ∧ r", "write ∨"),
        ("pΛq", "write ∨"),
        ("A x B + C", "x is a name"),
        ("A与B的非", "put brackets"),
        ("p -> F", "name or a constant"),
        ("F(A, B) = Σ(1); d(A, B) = Σ(1)", "second output"),
        ("out(A, B) = Σ(1); d(A, B) = Σ(2)", "second output"),
        ("F(A, B) = Σ(1); G(A, B) = Σ(0); d(A, B) = Σ(2)", "second output"),
        ("F(A, B) = AB; d(A, B) = A'B", r"DontCare\(value, where\)"),
        ("A^cB + AB^c", "complement, or XOR"),
        ("(A + B)^c", "complement, or XOR"),
        ("(p <> q) & ~r", "<-> or !="),
        ("assign y = a | b && c;", r"\(a \| b\) && c  or  a \| \(b && c\)"),
        ("a and b ^ c", "tools disagree"),
        ("not a & b", r"\(not a\) & b  or  not \(a & b\)"),
        ("assign y = -a;", "in a program"),
        ("assign y = a >> b;", "in a program"),
        ("SOPform([a, b], [4])", "a term is"),
        ("SOPform([a, b], [[1]])", "a term is"),
        ("SOPform([a, a], [1])", "different names"),
        ("c & SOPform([a, b], [1], [2])", "whole output"),
        ("F(B, A) = Σ_{A,B}(1)", "inputs once"),
        ("~(a + b) + c >= 1", "adds"),
        ("1e-3a >= 1", "power of ten"),
        ("(p v q)'", "v is a name"),
        ("(p ^ q) ∨ r", "AND or XOR"),
        ("p ∧ T", "name or a constant"),
        ("!A & B # A & !B", "starts a comment"),
        ("A与非B", "NAND"),
        ("非法 & a", "one name or 非 法"),
        ("x(0) + x(1)", r"x\[3\]"),
        ("f(a) = ~a; g = f(b) + c", "is a signal"),
        ("frobnicate(a, b)", "not a function"),
        ("maj(a, b)", "can tie"),
        ("a & adder.blf", "only between"),
        ("a b", "operator .* is missing"),
        ("a & 2", "0 or 1"),
        ("(a | b]", "closed by"),
        ("a /* b", "never closed"),
        ("f(A, B) = A & C", "not one of the inputs A, B"),
        ("f(A, B) = Σm(1) + d(1)", "both"),
        ("f(A, B) = Σm(4)", "no row 4"),
        ("f(A, B) = Σm(01, 10)", "binary"),
        ("Σm(1)", "inputs="),
        ("y = a; y = b", "defined twice"),
        ("a & b\nz = c", "give this line a name"),
        ("rain and snow\nz = c", "give this line a name"),
        ("_t = a", "no output"),
        ("A + B = B + A", "verify"),
        ("# nothing", "no expression"),
    ],
)
def test_ambiguous_text_is_rejected_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read_expressions(text)


def test_an_error_has_its_location_in_the_original_text():
    with pytest.raises(InputError) as caught:
        read_expressions("s = a\r\nc ＝ a $ b", origin="adder.logic")
    assert caught.value.place == ("adder.logic", 2, 7, "c ＝ a $ b")


def test_inputs_are_in_natural_order_unless_declared():
    assert read_expressions("x10 & B & x2 & (a ^ a)").inputs == ("a", "B", "x2", "x10")
    assert read_expressions("b & a", "b, unused, a").inputs == ("b", "unused", "a")


def test_declared_inputs_resolve_products():
    assert read_expressions("ENRST' + EN", "EN,RST").reading == ("y = (EN & ~RST) | EN",)
    with pytest.raises(InputError, match="AB·C or A·BC|A·BC or AB·C"):
        read_expressions("ABC", "A,AB,BC,C")


def test_the_graph_is_as_written():
    graph = read_expressions("a & b & c | (a & b) & c | (0.1a + 0.25b >= 0.3)").logic
    assert graph.kind[graph.first_gate :].tolist() == [AND, AND, AND, THRESHOLD, OR]
    assert (graph.weight[-5:-3].tolist(), graph.threshold[-2]) == ([2, 5], 6)


def test_long_and_deep_text_needs_no_recursion():
    assert len(read_expressions(" | ".join(f"x{i}" for i in range(10_000))).inputs) == 10_000
    assert compute_column("~(" * limits.NESTING + "a" + " & 1)" * limits.NESTING) == "01"
    assert compute_column("a -> " * 3000 + "b") == "1101"
    steps = [f"_d{i + 1} = _d{i} & b | ~_d{i} & ~b" for i in reversed(range(2001))]
    spec = read_expressions("\n".join(["y = _d2001", *steps, "_d0 = a"]))
    assert evaluate_rows(spec, [[0, 0], [0, 1], [1, 1]]).tolist() == [[1], [0], [1]]


@pytest.mark.parametrize(
    "text",
    [
        "(" * (limits.NESTING + 1) + "a" + ")" * (limits.NESTING + 1),
        "y = x(t-100001)",
        f"f({', '.join(f'x{i}' for i in range(80))}) = Σm(0-{1 << 79})",
        "a + 0.00000000000000000000001b >= 1",
    ],
    ids=["nesting", "delay", "terms", "weights"],
)
def test_text_over_a_limit_is_rejected(text):
    with pytest.raises(LimitError):
        read_expressions(text)
