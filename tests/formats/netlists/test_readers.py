"""PLA, BLIF, AIGER, .bench and .th. Tables count up from all zeros, with the first input most significant."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mplogic.base.errors import InputError, LimitError
from mplogic.formats.netlists.cubes import find_conflicting_cubes
from mplogic.formats.registry import read_source
from mplogic.formats.source_file import ReadOptions, SourceFile
from mplogic.graph.bits import create_input_words, unpack_bits
from mplogic.simulation.bit_parallel import simulate_graph


def read_text(extension, text, **options):
    """Read `text` as a file with `extension`. In a string, a semicolon ends a line."""
    data = text if isinstance(text, bytes) else text.replace(";", "\n").encode()
    return read_source(SourceFile(f"file.{extension}", data, ReadOptions(**options)))


def compute_truth_columns(source):
    """Return the truth table columns of the outputs and next states, over the inputs and then the registers."""

    def simulate_all_rows(graph):
        return unpack_bits(simulate_graph(graph, create_input_words(graph.input_count)), 1 << graph.input_count)

    symbols = simulate_all_rows(source.logic.to_combinational()).astype(str)
    if dont_care := getattr(source, "dont_care", None):
        symbols[: len(source.outputs)][simulate_all_rows(dont_care) == 1] = "-"
    return ["".join(column) for column in symbols]


@pytest.mark.parametrize(
    "kind, expected", [("f", "0100"), ("fd", "01-0"), ("fr", "01--"), ("fdr", "01--"), ("r", "0111"), ("dr", "01-1")]
)
def test_the_pla_type_selects_the_specified_sets(kind, expected):
    assert compute_truth_columns(read_text("pla", f".i 2;.o 1;.type {kind};00 0;01 1;10 -;11 ~")) == [expected]


@pytest.mark.parametrize(
    "extension, text, expected",
    [
        ("pla", ".i 2;.o 1;1- 1;11 -", ["001-"]),
        ("pla", ".i 3;.o 2;1;2 0|1;4;.e", ["00001010", "00001010"]),
        ("pla", "A title;.I 2;.O 1;.ilb a;b;;  x1\t1 # b;.E;by someone", ["0101"]),
        ("pla", ".i 1;.o 2;.phase 01;- 10", ["11", "00"]),
        ("pla", ".i 1;.o 1", ["00"]),
        ("blif", ".inputs a \\; b;.outputs y one zero;.names a b y;11 0;.names one;1;.names zero",
                 ["1110", "1111", "0000"]),
        ("blif", ".inputs a b;.outputs y;.names t y;0 1;.area 3;.NAMES a b t # late;1- 1;;-1 1", ["1000"]),
        ("blif", ".inputs a;.outputs a y y;.conn a y", ["01", "01", "01"]),
        ("blif", ".inputs a b;.outputs y z;.names a y;1 1;.conn a z;.exdc;.names a b z;11 1;.end", ["0011", "001-"]),
        ("blif", ".inputs a;.outputs q;.latch d q 1;.names a q d;10 1;.exdc;.names a q;0 1", ["--01", "0010"]),
        ("bench", "input(p);INPUT( q );OUTPUT(y);y = xnor(p, t);t = BUFF(q) # late", ["1001"]),
        ("bench", "INPUT(p);INPUT(q);OUTPUT(y);OUTPUT(z);y = LUT 0x2 ( p, q );z = vdd", ["0010", "1111"]),
        ("bench", "INPUT(p);OUTPUT(q);q = DFF(d);d = NOR(p, q)", ["0101", "1000"]),
        ("aag", "aag 9 2 0 2 2;4;2;19;1;18 6 4;6 4 3", ["1101", "1111"]),
        ("aag", "aag 1 0 1 0 0 1;2 3;2", ["01", "10"]),
        ("aig", b"aig 3 2 0 1 1\n7\n\x02\x01c\x00\xff", ["1011"]),
        ("th", "Title;.model m;.input a b;.output y z;.threshold n y;-1 0;.threshold CONST1 z;1 1;"
               ".threshold a CONST1 b n;2 -1 -1 1;.end", ["1101", "1111"]),
    ],
)  # fmt: skip
def test_files_have_the_function_that_their_format_defines(extension, text, expected):
    assert compute_truth_columns(read_text(extension, text)) == expected


def test_subcircuits_nest_and_may_feed_their_own_inputs():
    text = (
        ".model top;.inputs a b;.outputs y;.subckt pair p=a q=t r=t s=y k=b;.end;"
        ".model pair;.inputs p q k;.outputs r s;.subckt nand a=p b=p y=r;.subckt nand a=q b=k y=s;.end;"
        ".model nand;.inputs a b;.outputs y;.names a b y;11 0;.end"
    )
    assert compute_truth_columns(read_text("blif", text)) == ["1011"]


@pytest.mark.parametrize(
    "extension, text",
    [
        ("blif", ".inputs a c;.outputs z;.latch a x re c 0;.latch x y 1;.latch y z;.end"),
        ("aag", "aag 4 1 3 1 0;2;4 2;6 4 1;8 6 8;8"),
        ("aig", "aig 4 1 3 1 0;2;4 1;6 8;8;"),
    ],
)
def test_registers_keep_their_start_values_and_unknown_ones_start_at_zero(extension, text):
    spec = read_text(extension, text)
    assert spec.logic.initial.tolist() == [0, 1, 0]
    assert "unknown" in spec.notes[0]


def test_missing_names_are_generated_and_duplicates_get_a_suffix():
    nameless = read_text("aag", "aag 2 2 0 1 0;2;4;2")
    assert (nameless.inputs, nameless.outputs, nameless.named) == (("x0", "x1"), ("y0",), False)
    spec = read_text("aag", "aag 2 2 0 3 0;2;4;2;2;4;i1 x0;o0 a b;o1 a b;o2 a b_2;c;o0 no")
    assert (spec.inputs, spec.outputs, spec.named) == (("x0_2", "x0"), ("a b", "a b_3", "a b_2"), True)


def test_names_follow_the_stated_encoding():
    assert read_text("aig", "aig 1 1 0 1 0\n2\ni0 输入\n".encode("gbk"), encoding="gbk").inputs == ("输入",)


@pytest.mark.parametrize(
    "extension, text, line, message",
    [
        ("pla", "01 1", 1, "before .i"),
        ("pla", ".i 2;.o 1;01 1;1 1;10 1", 4, "wrong number of symbols"),
        ("pla", ".i 3;.o 1;11 01", 3, "3 for the inputs and 1"),
        ("pla", ".i 3;.o 3;11 1;01 1", 3, "wrong number of symbols"),
        ("pla", ".i 2;.o 1;.ilb a;11 1", 3, "gives 1 names"),
        ("pla", ".i 2;.o 1;0? 1", 3, "'?' is not allowed"),
        ("pla", ".i 2;.o 1;.type fr;1- 1;00 0;-1 0", 6, "line 4 turns it on"),
        ("pla", "type fr;.i 2;.o 1", 1, "begins with a dot"),
        ("pla", ".i 2;.o 1;.ilb a", None, "gives 1 names"),
        ("pla", ".mv 3 1 2 2", 1, ".mv is not supported"),
        ("pla", ".i 1;.o 1;.e;1 1", 4, "already ended"),
        ("pla", ".i 1;.o 1;.p 3;1 1", None, "cut short"),
        ("blif", ".inputs a;.outputs y;.names A y;1 1", 3, "letter case"),
        ("blif", ".inputs a;.outputs y", 2, "nothing drives 'y'"),
        ("blif", ".inputs a;.outputs y;.conn a y;.conn a y", 4, "driven twice: here and on line 3"),
        ("blif", ".inputs a;.outputs a;.names a;1", 3, "already an input"),
        ("blif", ".outputs x;.conn z x;.conn x y;.conn y z", 2, "x -> y -> z -> x"),
        ("blif", ".inputs a b;.outputs y;.names a b y;11 1;# no;1 1", 6, "is 2 of"),
        ("blif", ".inputs a b;.outputs y;.names a b y;11 1;00 0", 5, "all end in 1"),
        ("blif", ".inputs a;outputs y", 2, "begins with a dot"),
        ("blif", ".inputs a;.outputs y;.gate inv A=a O=y", 3, ".gate is not supported"),
        ("blif", ".inputs a;.outputs y;.subckt inv A=a O=y", 3, "'inv'"),
        ("blif", ".model m;.outputs y;.subckt m y=y", 3, "instance of itself"),
        ("blif", ".model m;.outputs y;.subckt k z=y;.model k;.outputs y;.names y", 3, "not a port"),
        ("blif", ".inputs a c;.outputs y;.latch a y ah c 0", 3, "'y' is a latch"),
        ("blif", ".inputs a c;.outputs y;.latch a x re c;.latch x y fe c", 3, "several clocks"),
        ("blif", ".inputs a c;.outputs y;.names a c g;11 1;.latch a y re g", 5, "gated"),
        ("blif", "# only a comment", None, "no model"),
        ("bench", "INPUT(a);OUTPUT(y);y = MAJ(a, a, a)", 3, "MAJ is not supported"),
        ("bench", "INPUT(a);OUTPUT(y);y = NOT(a, a)", 3, "one input"),
        ("bench", "INPUT(a);OUTPUT(y);y = AND(a,,a)", 3, "between commas"),
        ("bench", "INPUT(a);OUTPUT y", 2, "expected INPUT"),
        ("aag", "aag 3 2 0 1 1;2;4;6;6 2 40", 5, "out of range"),
        ("aag", "aag 4 2 0 1 1;2;4;6;6 2 8", 5, "nothing drives"),
        ("aag", "aag 3 1 0 1 2;2;6;6 2 4;4 6 2", 4, "loop"),
        ("aag", "aag 2 1 0 1 1;2;2;2 2 2", 4, "already an input"),
        ("aag", "aag 2 1 0 1 0;2;2;4 2 2", None, "past the gates"),
        ("aag", "aag 1 1 0 1 0 0 1;2;2;2", 1, "constraints"),
        ("aig", b"aig 3 2 0 1 1\n6\n\x82", None, "cut short"),
        ("aig", b"aig 3 2 0 1 1\n6\n\x02\x09", None, "out of range"),
        ("th", "T;.input a;.output y;.threshold a y;1", 5, "1 for weights"),
        ("th", "T;.input a;.output y;.threshold a y;0.5 1", 5, "line of integers"),
        ("th", "T;.input a;.output y;.threshold y y;1 1", 4, "loop"),
        ("blf", "", None, "did you mean .blif"),
    ],
)
def test_an_error_reports_its_line(extension, text, line, message):
    with pytest.raises(InputError) as raised:
        read_text(extension, text)
    assert message in raised.value.message
    assert raised.value.place.line == line


EXPONENTIAL_HIERARCHY = "".join(f".model m{n};.outputs y;.subckt m{n + 1} y=y;.subckt m{n + 1} y=z;" for n in range(40))


@pytest.mark.parametrize(
    "extension, text",
    [
        ("aig", "aig 1000000001 1 0 1 1000000000;2;"),
        ("aag", "aag 1000000000 1000000000 0 1 0;"),
        ("pla", ".i 1000000000;.o 1"),
        ("pla", ".i 1;.o 1;.p 1000000000"),
        ("blif", EXPONENTIAL_HIERARCHY + ".model m40;.outputs y;.names y"),
    ],
)
def test_a_billion_gates_are_rejected_before_allocation(extension, text):
    with pytest.raises(LimitError):
        read_text(extension, text)


def test_a_long_chain_listed_backwards_needs_no_recursion():
    gates = "".join(f"n{k} = NOT(n{k + 1});" for k in range(5001))
    assert compute_truth_columns(read_text("bench", f"OUTPUT(n0);{gates}INPUT(n5001)")) == ["10"]


@given(st.lists(st.tuples(st.text("01-", min_size=4, max_size=4), st.text("01~", min_size=2, max_size=2)), max_size=6))
def test_a_pla_is_rejected_exactly_when_a_row_is_both_on_and_off(cubes):
    def collect_symbols(row, output):
        return {
            marks[output] for cube, marks in cubes if all(c in ("-", bit) for c, bit in zip(cube, row, strict=True))
        }

    row_symbols = [
        [collect_symbols(row, output) - {"~"} for row in itertools.product("01", repeat=4)] for output in (0, 1)
    ]
    text = ".i 4;.o 2;.type fr;" + ";".join(map(" ".join, cubes))
    if any(len(values) > 1 for column in row_symbols for values in column):
        with pytest.raises(InputError, match="turns it on"):
            read_text("pla", text)
    else:
        assert compute_truth_columns(read_text("pla", text)) == [
            "".join(min(values or "-") for values in column) for column in row_symbols
        ]


def test_one_contradiction_is_found_among_thousands_of_cubes():
    cubes = (np.arange(4096)[:, None] >> np.arange(12) & 1).astype(np.uint8) + ord("0")
    on = np.random.default_rng(0).random((4096, 1)) < 0.5
    assert find_conflicting_cubes(cubes, on, ~on) is None
    on[[3000, 77]] = [[True], [False]]
    cubes[77] = cubes[3000]
    assert find_conflicting_cubes(cubes, on, ~on) == (3000, 77, 0)


@pytest.mark.parametrize("name, command", [("m.aig", "write_aiger -s"), ("m.bench", "write_bench"), ("m.v", "write")])
def test_a_multiplier_written_by_abc_computes_products(run_tool, tmp_path, name, command):
    run_tool("berkeley-abc", "-q", f"gen -m -N 5 source.blif; read source.blif; strash; {command} {name}")
    for path in tmp_path / name, tmp_path / "source.blif":
        table = compute_truth_columns(read_text(path.suffix[1:], path.read_bytes()))
        products = [
            sum(int(column[row]) << bit_position for bit_position, column in enumerate(table)) for row in range(1024)
        ]
        factors = [f"{row:010b}"[::-1] for row in range(1024)]
        assert products == [int(bits[:5], 2) * int(bits[5:], 2) for bits in factors]


def test_a_truth_file_starts_at_the_last_row_and_its_first_input_changes_fastest():
    assert compute_truth_columns(read_text("truth", "1010 1010;;11110000 # the last input;1000000-")) == [
        "00001111",
        "01010101",
        "-0000001",
    ]


def test_a_truth_file_is_read_as_abc_reads_it(run_tool, tmp_path):
    lines = np.random.default_rng(0).integers(0, 2, (3, 128)).astype(str)
    (tmp_path / "f.truth").write_text(text := "".join("".join(line) + "\n" for line in lines))
    run_tool("berkeley-abc", "-c", "read_truth -xf f.truth; write_blif f.blif")
    assert compute_truth_columns(read_text("truth", text)) == compute_truth_columns(
        read_text("blif", (tmp_path / "f.blif").read_bytes())
    )


@pytest.mark.parametrize(
    "text, message", [("0110;01", "line 2.*first has 4"), ("011", "3 values"), ("01E8", "column 3"), (";", "empty")]
)
def test_a_malformed_truth_file_is_rejected(text, message):
    with pytest.raises(InputError, match=message):
        read_text("truth", text)


LEAF = ".model leaf;.inputs a b;.outputs y;.names a b y;11 1;.end;"
TOP = ".model top;.inputs p q;.outputs z;.subckt leaf a=p b=q y=t;.names t z;0 1;.end;"


@pytest.mark.parametrize("text", [LEAF + TOP, TOP + LEAF])
def test_the_top_model_is_the_one_that_no_other_uses(text):
    spec = read_text("blif", text)
    assert (spec.inputs, compute_truth_columns(spec), spec.notes) == (("p", "q"), ["1110"], ())


def test_a_model_that_the_top_does_not_use_is_noted():
    spec = read_text("blif", LEAF + LEAF.replace("leaf", "other"))
    assert spec.notes == ("the model leaf is read; it does not use the model other",)


@pytest.mark.parametrize(
    "extension, text",
    [
        ("blif", ".inputs a;.outputs y;.names a y;0 1;.names nothing spare;1 1;.end"),
        ("blif", ".inputs a;.outputs y;.subckt $_NOT_ A=a Y=y;.subckt $_AND_ A=a B=nothing Y=spare;.end"),
        ("bench", "INPUT(a);OUTPUT(y);spare = NOT(nothing);y = NOT(a)"),
    ],
)
def test_an_undriven_wire_that_reaches_no_output_is_accepted(extension, text):
    assert compute_truth_columns(read_text(extension, text)) == ["10"]


def test_a_possibly_truncated_file_warns():
    for extension, text in ("blif", LEAF.removesuffix(".end;")), ("pla", ".i 1;.o 1;1 1"):
        with pytest.warns(UserWarning, match="cut short"):
            assert "cut short" in read_text(extension, text).notes[0]


@pytest.mark.parametrize("prefix", [TOP, "# Generated by Yosys 0.23;", '# Benchmark "b" written by ABC on Monday;'])
def test_the_last_end_is_required_if_the_blif_writer_emits_ends(prefix):
    with pytest.raises(InputError, match="cut short"):
        read_text("blif", prefix + LEAF.removesuffix(".end;"))


@pytest.mark.parametrize(
    "cell, message",
    [
        ("$_AND_ A=a Y=y", "has the pins A, B, Y"),
        ("$_NOT_ A=a Q=y", "has the pins"),
        ("$_NOT_ A=a A=a Y=y", "twice"),
        ("$_DLATCH_P_ E=a D=a Q=y", "'y' is a latch"),
        ("$_TBUF_ A=a E=a Y=y", "tri-state"),
        ("$_DFF_PP_ C=a D=a Q=y", "does not define"),
    ],
)
def test_an_invalid_yosys_cell_is_rejected(cell, message):
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        read_text("blif", f".inputs a;.outputs y;.subckt {cell};.end")


def test_abcs_flip_flops_are_registers():
    assert compute_truth_columns(read_text("bench", "INPUT(d);OUTPUT(q);q = DFFRSE( d, gnd, gnd, gnd, gnd )")) == [
        "0101",
        "0011",
    ]
    with pytest.raises(InputError, match="as ABC writes it"):
        read_text("bench", "INPUT(d);OUTPUT(q);q = DFFRSE( d, d, gnd, gnd, gnd )")


def test_a_phase_that_espresso_has_applied_is_noted():
    assert "complemented" in read_text("pla", ".i 1;.o 2;#.phase 01;1 11;.e").notes[0]
    assert not read_text("pla", ".i 1;.o 2;#.phase 11;1 11;.e").notes


@pytest.mark.parametrize(
    "extension, text, message",
    [
        ("th", ".ouput z;.input a;.output a", "line 1: expected .input"),
        ("th", "output z;.input a;.output a", "line 1: expected .input"),
        ("th", "Title;.model m;.ouput z;.input a;.output a", "line 3: expected .input"),
        ("th", "Title;.model m;.input a;.output a;.end;.output b", "line 6: .*one model"),
        ("pla", "type: fr;.i 1;.o 1;1 1;.e", r"line 1: .*write \.type"),
        ("pla", ".i 3;.o 1;.ilb a;1x0 1;111 1;.e", "line 3: .ilb gives 1 names"),
        ("pla", ".i 1;.o 1;.type fr;1 1;.type f;.e", "line 5: .type is already set to fr"),
        ("pla", ".i 1;.o 1;.e 1 1", "line 3: the PLA has already ended"),
        ("blif", ".model m;.inputs a;.outputs y;.blackbox;.names a y;1 1;.end", "line 4: .*contains logic"),
        ("blif", ".model m .outputs z;.inputs a;.outputs a;.end", "line 1: another keyword follows .model"),
        ("bench", "INPUT(a);OUTPUT(y);y = LUT 0x8 (a)", "line 3: the table 0x8 has more bits"),
        ("aag", "aag 1 1 0 1 0;2;2;i0 a;i0 b", "i0 is already named 'a'"),
        ("aag", "aag 1 1 0 1 0;2;2;carry;i0 a", "names none of its inputs"),
    ],
)
def test_malformed_lines_are_not_discarded(extension, text, message):
    with pytest.raises(InputError, match=message):
        read_text(extension, text)


def test_a_one_input_lut_may_repeat_its_table():
    assert compute_truth_columns(
        read_text("bench", "INPUT(a);OUTPUT(y);OUTPUT(z);y = LUT 0xa (a);z = LUT 0x1 (a)")
    ) == ["01", "10"]


def test_ignored_comments_and_assertions_get_a_note():
    assert read_text("pla", "Title;.i 1;.o 1;1 1;.e;Author").notes == (
        "the text on lines 1, 6 is treated as a comment",
    )
    assert "assertions" in read_text("blif", ".inputs a;.outputs a;.subckt $assert A=a EN=a;.end").notes[0]
