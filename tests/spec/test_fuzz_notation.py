"""Mutated text and tables are parsed or rejected, and never crash. To fuzz longer, run this file with seconds."""

import random
import sys
import time

import pytest

from mplogic.base.errors import MplogicError
from mplogic.formats.source_file import ReadOptions, SourceFile
from mplogic.formats.tables import truth_table_reader
from mplogic.simulation.evaluate import compute_truth_table
from mplogic.spec.expressions import read_expressions
from mplogic.spec.text.operator_spellings import FUNCTIONS, KINDS

TEXTS = [
    "s = a ^ b; _t = !a && b\nc = maj(a, b, _t) # carry",
    "F = AB' + Cin(A ⊕ B) + x1x̄2",
    r"$y = \overline{A}\,\bar{x}_1 \lor \text{rain} \cdot C_{in}$",
    "f(A,B,C) = Σm(1,3,5-7) + d(2)\ng(A,B,C) = M0·M₇",
    "1 <= 2(a + b) - 0.5c/3 + (a & d) < 4 and ~x[3] == 1",
    "q(t) = (s(t-1) | q(t-2)) & ~(r & s)(t-1); q(-1) = 1; p(t+1) = q; p(0) = 1",
    "Q^{n+1} = J\\bar{Q^n} + x_{t-1}",
    "Half adder\ninputs a, b\ny = a ? b : (if a then b else 0)",
    "1. F = Σ_{A,B}(1 3).\n(b) d(A,B) = Σ(2)",
    "assign #1 y = a & 1'd1; z <= a ex-or b; return a",
    r"{C_{i+1} = A_iB_i + C_\text{in}^c}",
    "输出＝（甲 或 乙）与 非 丙",
    "f = SOPform([a, b], [[1, 0], {a: 0}], dontcares=[3]); g = Eq(a + 2*Piecewise((1, b), (0, True)), Symbol('c'))",
    "F(A,B) = Delay(A, 2, 1) && not B\nd(A,B) = Σ(2)",
    "atleast(2, [a, b, c]) -> ite(a, b, c) <-> (A >> B)",
]
TEXT_PIECES = [*KINDS, *FUNCTIONS, *"abAB_tnmMdv0129()[]{},;.\n \\$#%Σ\u0304\u0305ⁿ₁²", "(t-1)", "(t+1)", "if", "else"]
TABLES = {
    "a.csv": "Title\n\n,a,b,,y,note\n0,0,0,,0,none\n1,0,1,,1,b\n2,1,x,,-,a\n",
    "b.csv": 'sep=;\r\nP;Q;Y\r\nTRUE;TRUE;TRUE\r\nFALSE;FALSE;"FALSE"\r\nFALSE;TRUE;TRUE\r\nTRUE;FALSE;TRUE\r\n;;\r\n',
    "c.csv": '"s[1..0]",,"|","y"\n0,-,"|",1\n1,0,"|",0\n1,1,"|",-\n',
    "d.md": "# Gate\n\n| p | q | y |\n|:-:|:-:|:-:|\n| T | T | T |\n| T | F | F |\n| F | - | **T** |\n",
    "e.txt": "# Truth table\nsel[1..0] en | y[4..0]\n~~~~~~\n -- 0 | 0F\n 0- 1 | 10x01\n 1- 1 | -\n",
    "f.tex": "\\begin{tabular}{cc|c}\n$a$&$b_{1}$&$y$\\\\\n\\hline\n0&-&$1$\\\\\n1&0&0\\\\\n1&1&-\\\\\n\\end{tabular}",
    "h.txt": "In A   In B | a or b\n00 | 0\n01 | 1\n1- | 1\n",
    "i.txt": "a 0 0 1 1\nb 0 1 0 1\ny 0 1 1 1\n",
    "j.txt": "  a b y\n0 0 0 0\n1 0 1 1\n2 1 - 1\n",
    "g.tsv": "0\t0\t0\t0\n0\t1\t1\t0\n1\t0\t1\t0\n1\t1\t0\t1\n",
}
TABLE_PIECES = [*'01xTFay-,;|\t\n\r "#&\\{}[]:~\0', "[3..0]", "---", "\\\\", ",,", "1.0", "Outputs", "999"]


def mutate_text(text, pieces, rng):
    for _ in range(rng.choice([1, 1, 2, 3, 6])):
        offset, size = rng.randrange(len(text) + 1), rng.choice([0, 0, 1, 1, 2, 8, 40])
        source = rng.randrange(len(text) + 1)
        copied = text[source : source + rng.randrange(12)] * rng.choice([1, 1, 1, 1, 2, 200])
        text = text[:offset] + rng.choice(["", copied, *rng.choices(pieces, k=3)]) + text[offset + size :]
    return text


def fuzz_expression(rng):
    """Return whether a mutated expression parses, and assert that its parenthesized form is the same function."""
    text = mutate_text(rng.choice(TEXTS), TEXT_PIECES, rng)
    if rng.random() < 0.3:
        text = rng.choice(["", " "]).join(rng.choices(TEXT_PIECES + list("abcAB()") * 20, k=rng.randrange(9)))
    try:
        spec = read_expressions(text, rng.choice([None, None, None, "A,B,C,a,b,c"]))
    except MplogicError as error:
        return not str(error)
    except Exception as error:
        raise AssertionError(f"{text!r}") from error
    if not spec.has_delays and len(spec.inputs) < 10:
        try:
            reparsed = read_expressions("\n".join(spec.reading), spec.inputs or None)
        except MplogicError as error:
            raise AssertionError(f"{text!r}") from error
        assert compute_truth_table(reparsed) == compute_truth_table(spec), text
    return True


def fuzz_table(rng):
    """Return whether a mutated table parses."""
    name = rng.choice(list(TABLES))
    text = mutate_text(TABLES[name], TABLE_PIECES, rng)
    options = ReadOptions(*(rng.choice([None, None, None, value]) for value in (["a", "b"], ["y"], "0")))
    try:
        spec = truth_table_reader.read_table_file(SourceFile(name, text.encode(), options))
    except MplogicError as error:
        return not str(error)
    except Exception as error:
        raise AssertionError(f"{name} {options} {text!r}") from error
    assert len(spec.logic.outputs) == len(spec.outputs) > 0
    return True


@pytest.mark.parametrize("fuzz_once", [fuzz_expression, fuzz_table])
def test_mutated_input_is_parsed_or_rejected(fuzz_once):
    rng = random.Random(1)
    assert 100 < sum(fuzz_once(rng) for _ in range(2000)) < 1900


if __name__ == "__main__":
    for attempt in fuzz_expression, fuzz_table:
        end, runs, slowest = time.process_time() + float(sys.argv[1]), 0, 0.0
        while (start := time.process_time()) < end:
            attempt(random.Random(runs := runs + 1))
            slowest = max(slowest, time.process_time() - start)
        print(f"{attempt.__name__}: {runs:,} inputs, the slowest {slowest:.2f} s")
