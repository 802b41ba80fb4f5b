import random

import pytest

import mplogic
from mplogic.base.errors import InputError
from mplogic.formats.netlists.cell_library import read_cell_library
from mplogic.formats.netlists.genlib import compute_truth_table, parse_gates
from mplogic.formats.source_file import SourceFile

TIMING = "UNKNOWN 1 999 1.0 0.2 1.0 0.2"
MIXED_LIBRARY = f"""
GATE inv 1 Y=!A; PIN * {TIMING}
LATCH dff 9 Q=D; PIN D {TIMING}
  SEQ Q ANY RISING_EDGE
  CONTROL CLK 1 999 1 .2 1 .2
  CONSTRAINT D 0.1 0.1
GATE xor2 5 Y=A^B; PIN * {TIMING}
GATE adder 7 C=A*B; GATE adder 7 S=A^B;
GATE redundant 1 Y=A*B+A*!B;
GATE mismatch 1 Y=A*B; PIN A {TIMING}
GATE wide 1 Y={"*".join(f"A{index}" for index in range(17))};
GATE nand2 3 Y=!A+!B;
GATE nand2 2 Y=!(A*B);
"""


def read_library(text):
    return read_cell_library(SourceFile("cells.genlib", text.encode()))


def generate_formula(generator, depth):
    if not depth:
        return generator.choice(["A", "B", "CD", "v", "A_N", "x1"])
    left, right = generate_formula(generator, depth - 1), generate_formula(generator, generator.randrange(depth))
    operator = generator.choice(["*", "&", "+", " | ", "^", " "])
    template = generator.choice(["{}", "{}", "({})", "!({})", "({})'", "!{}", "{}'"])
    return template.format(left + operator + right).replace("!!", "")  # ABC aborts on a double negation


@pytest.mark.parametrize(
    "formula, pins, weights, threshold",
    [
        ("A+B+CD", ("A", "B", "CD"), (1, 1, 1), 1),
        ("A B'", ("A", "B"), (1, -1), 1),
        ("(!A_N&B)", ("A_N", "B"), (-1, 1), 1),
        ("v*T+F", ("v", "T", "F"), (1, 1, 2), 2),
        ("!(1A*1B)", ("1A", "1B"), (-1, -1), -1),
        ("a[0] \\\n * 1 # comment\n * a[1]", ("a[0]", "a[1]"), (1, 1), 2),
        ("~a", ("a",), (-1,), 0),
    ],
)
def test_an_identifier_is_always_one_pin(formula, pins, weights, threshold):
    (cell,) = read_library(f"GATE g 1 Y={formula}; PIN * {TIMING}")
    assert (cell.pins, cell.weights, cell.threshold) == (pins, weights, threshold)


def test_pin_statements_set_the_pin_order():
    (cell,) = read_library(f"GATE\ng\n1\nY = A*!B;PIN B {TIMING} PIN A {TIMING}\n.end")
    assert (cell.pins, cell.weights) == (("B", "A"), (-1, 1))


def test_formulas_have_the_functions_that_abc_gives_them(run_tool, tmp_path):
    generator = random.Random(0)
    statements = [f"GATE g{index} 1 Y={generate_formula(generator, 3)}; PIN * {TIMING}\n" for index in range(60)]
    text = f"GATE zero 0 Y=CONST0;\nGATE one 0 Y=CONST1;\nGATE inv 1 Y=!A; PIN * {TIMING}\n"
    text += f"GATE buf 1 Y=A; PIN * {TIMING}\nGATE and2 1 Y=A*B; PIN * {TIMING}\n{''.join(statements)}"
    gates = parse_gates(SourceFile("cells.genlib", text.encode()))[5:]
    gates = [gate for gate in gates if len(set(compute_truth_table(gate))) == 2]  # ABC aborts on a constant with pins
    inputs = ["A", "B", "CD", "v", "A_N", "x1"]
    instances = [f".gate {gate.name} {' '.join(f'{pin}={pin}' for pin in gate.pins)} Y={gate.name}" for gate in gates]
    header = [".model m", f".inputs {' '.join(inputs)}", f".outputs {' '.join(gate.name for gate in gates)}"]
    (tmp_path / "cells.genlib").write_text(text)
    (tmp_path / "mapped.blif").write_text("\n".join([*header, *instances, ".end\n"]))
    run_tool("berkeley-abc", "-q", "read_genlib cells.genlib; read_blif mapped.blif; strash; write_blif plain.blif")
    expected = mplogic.truth_table(mplogic.read(tmp_path / "plain.blif"))
    for gate in gates:
        actual = compute_truth_table(gate._replace(declared_pins=inputs))
        assert actual.tolist() == expected[gate.name].tolist(), gate


def test_gates_that_no_unit_computes_are_skipped_with_a_note():
    library = read_library(MIXED_LIBRARY)
    assert [(cell.name, cell.area) for cell in library] == [("inv", 1), ("nand2", 2)]
    assert library.notes == (
        "cells.genlib: skipped the cell dff (latch)",
        "cells.genlib: skipped the cell xor2 (not a threshold function)",
        "cells.genlib: skipped the cell adder (more than one output)",
        "cells.genlib: skipped the cell redundant (an input does not affect the output)",
        "cells.genlib: skipped the cell mismatch (the PIN names differ from those in the formula)",
        "cells.genlib: skipped the cell wide (more than 16 inputs)",
    )


@pytest.mark.parametrize("command", ["compile", "explore", "draw"])
def test_commands_print_each_library_note_once(cli, tmp_path, command):
    (tmp_path / "cells.genlib").write_text(MIXED_LIBRARY)
    target = ["-o", "net.svg"] if command == "draw" else []
    status, _, errors = cli(command, "y = ~(a & b)", "--cells", "cells.genlib", "--model", "threshold", *target)
    assert (status, errors.count("note: cells.genlib: skipped the cell xor2")) == (0, 1)


@pytest.mark.parametrize(
    "text, message",
    [
        ("GATE a 1 Y=A\nGATE b 1 Y=!A;", "line 1, column 1: after GATE, expected a name"),
        ("GATE a 1 Y=A;\nGAET b 1 Y=!A;", "line 2, column 1: expected GATE, LATCH or PIN, but found 'GAET'"),
        ("LATCH l 1 Q=D;\nGAET b 1 Y=!A;", "line 2, column 1: expected GATE"),
        (f"GATE a 1 Y=A; PIN * {TIMING} GAET b 1 Y=!A;", "found 'GAET'"),
        ("Title\nGATE a 1 Y=A;", "line 1, column 1: .*a comment starts with #"),
        ("GATE a 1 Y=A+\n*B;", r"line 2, column 1: expected a pin name.*found '\*'"),
        ("GATE a 1 Y=(A;", r"expected '\)'"),
        ("GATE a 1 Y=A);", "expected an operator"),
        ("GATE a 1 Y=;", "expected a pin name"),
        ("GATE a 1 Y=A and B;", "'and' is not a genlib operator"),
        ("GATE a 1 Y=not A;", "'not' is not a genlib operator"),
        ("GATE a 1 Y=maj(A,B,C);", "'maj' is not a genlib operator"),
        ("GATE a small Y=A;", "line 1: an area is a plain number"),
        ("GATE a 1 Y=A;\nGATE a 1 Y=!A;", "line 2: two cells are named 'a'"),
        ("GATE x 1 Y=A^B;", "no gate that one threshold unit computes; skipped the cell x"),
        ("", "no gate"),
    ],
)
def test_a_malformed_library_is_an_error(text, message):
    with pytest.raises(InputError, match=message):
        read_library(text)
