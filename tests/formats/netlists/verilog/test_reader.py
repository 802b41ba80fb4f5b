import random
import shutil
from importlib.util import find_spec

import pytest

from mplogic.base.errors import InputError, LimitError, MissingDependencyError
from mplogic.formats.netlists.verilog import yosys
from mplogic.formats.registry import read_file, read_source
from mplogic.formats.source_file import SourceFile
from mplogic.graph.bits import create_input_words, unpack_bits
from mplogic.graph.graph import THRESHOLD
from mplogic.simulation.bit_parallel import simulate_graph

needs_yosys = pytest.mark.skipif(not shutil.which("yosys") and not find_spec("pyosys"), reason="Yosys is not installed")


@pytest.fixture
def without_yosys(monkeypatch):
    monkeypatch.setattr(yosys, "_find_yosys_command", lambda: None)


def read_text(text, name="design.v"):
    return read_source(SourceFile(name, text.encode()))


def compute_truth_rows(spec):
    """Return the outputs and next states for each value of the inputs and registers."""
    graph = spec.logic.to_combinational()
    table = unpack_bits(simulate_graph(graph, create_input_words(graph.input_count)), 1 << graph.input_count)
    return ["".join(map(str, row)) for row in table.T.tolist()]


def generate_expression(generator, depth, sized=False):
    def generate_operand(sized=sized):
        return generate_expression(generator, depth - 1, sized)

    if not depth or generator.random() < 0.15:
        leaves = ["a", "b", "c", "a[1]", "a[2:1]", "b[0:1]", "1'b1", "2'd2", "3'o5", "5'h1_f", "2'b0", "70'd3"]
        return generator.choice(leaves + ["0", "1", "5"] * (not sized))
    operators = [*"&|^+-*" * 2, "~^", "^~", "&&", "||", "==", "!=", "==="]
    shapes = [
        lambda: f"{generate_operand()} {generator.choice(operators)} {generate_operand()}",
        lambda: f"({generate_operand()} {generator.choice(operators)} {generate_operand()})",
        lambda: (
            f"(({generate_operand(True)}) {generator.choice(['<', '<=', '>', '>=', '<<', '>>', '>>>'])} "
            f"{generate_operand(True)})"
        ),
        lambda: f"{generator.choice(['~', '!', '-', '+', '&', '|', '^', '~&', '~|', '~^'])}({generate_operand()})",
        lambda: f"{generate_operand()} ? {generate_operand()} : {generate_operand()}",
        lambda: generator.choice(["{%s, %s}", "{2{%s, %s}}"]) % (generate_operand(True), generate_operand(True)),
    ]
    return f" {generator.choice(shapes)()} "


@pytest.mark.parametrize("seed", range(2))
def test_expressions_have_the_values_that_icarus_gives_them(run_tool, tmp_path, without_yosys, seed):
    generator = random.Random(seed)
    widths = [generator.choice([1, 2, 4, 7]) for _ in range(80)]
    names = ", ".join(f"y{k}" for k in range(len(widths)))
    declared = [
        f"output [{width - 1}:0] y{k}; assign y{k} = {generate_expression(generator, 3)};"
        for k, width in enumerate(widths)
    ]
    design = "\n".join(
        [f"module m(a, b, c, {names}); input [2:0] a; input [0:1] b; input c;", *declared, "endmodule\n"]
    )
    wires = "".join(f"wire [{width - 1}:0] y{k}; " for k, width in enumerate(widths))
    loop = f'for (x = 0; x < 64; x = x + 1) #1 $display("%b", {{{names}}});'
    bench = f"module bench; reg [6:0] x; {wires} m dut(x[5:3], x[2:1], x[0], {names}); initial {loop} endmodule\n"
    (tmp_path / "both.v").write_text(design + bench)
    run_tool("iverilog", "-gstrict-expr-width", "-o", "bench", "both.v")
    assert compute_truth_rows(read_file(tmp_path / "both.v")) == run_tool("vvp", "-n", "bench").split()


@pytest.mark.parametrize(
    "body, expected",
    [
        ("assign y = a & b & c | ~(a | b); // all or neither", "11000001"),
        ("nand #2 g1 (t, a, b), g2 (y, t, c);", "10101011"),
        ("xor (t, a, b, c); not (u, y, t); /* and (y, a, b); */", "10010110"),
        ("(* keep *) wire \\t+1 = a, u = \\b ; supply1 on; and (y, \\t+1 , !u, on, 1);", "00001100"),
        ("wire \\1 = ~a ^ b; assign t = \\1 | c; assign u = t & 1; assign y = ~u;", "00101000"),
        ("assign y = a | b && c;", "00010101"),
        ("assign y = a || b & c == 0;", "00101111"),
        ("\\$_MUX_ m /* _1_ */ (.A(a), .B(b), .S(c), .Y(y));", "00011011"),
        ("assign y = a & b | c;", "01010111"),
        ("assign {y, t} = a + b + c;", "00010111"),
        ("assign y = w[4]; wire [4:5] w; assign w = {c, 1'bx};", "01010101"),
        ("half h (.s(), .x({a, b}), .k(t)); half g ({t, ~c}, y, );", "10101001"),
    ],
)
def test_gate_level_verilog_needs_no_yosys(without_yosys, body, expected):
    half = "module half(input [1:0] x, output s, k); assign s = ^x, k = &x; endmodule"
    text = f"`timescale 1ns / 1ps\nmodule design_1(input wire a, b, c, output y);\n{body}\nendmodule\n{half}"
    assert "".join(compute_truth_rows(read_text(text, "design_1.v"))) == expected


def test_a_comparison_of_sums_stays_one_threshold_gate():
    spec = read_text("module m(input a, b, c, output y); assign y = 2*a + b >= c + 2; endmodule")
    assert "".join(compute_truth_rows(spec)) == "00001011"
    assert spec.logic.kind[spec.logic.first_gate :].tolist() == [THRESHOLD]


def test_registers_keep_their_start_values_and_the_clock_is_no_input(without_yosys):
    spec = read_text(
        "module m(input d, clk, output reg [1:0] q = 2'b10); always @(posedge clk) q <= #1 {q[0], d}; endmodule"
    )
    assert (spec.inputs, spec.outputs, spec.logic.initial.tolist()) == (("d",), ("q[1]", "q[0]"), [0, 1])
    assert compute_truth_rows(spec) == [f"{high}{low}{d}{low}" for d in "01" for low in "01" for high in "01"]


def test_deep_expressions_need_no_recursion():
    deep = "(~" * 5001 + "a" + ")" * 5001
    assert compute_truth_rows(read_text(f"module m(input a, output y); assign y = {deep}; endmodule")) == ["1", "0"]


@pytest.mark.parametrize(
    "body, message",
    [
        ("assign y = b;", "nothing drives 'b'"),
        ("assign y = a; not (y, a);", "driven twice"),
        ("assign y = t & a, t = ~y;", "the loop y -> t -> y"),
        ("assign y = v[2];", r"declared as \[1:0\]"),
        ("assign y = v[0:1];", r"declared as \[1:0\]"),
        ("assign y = a[0];", "not declared as a vector"),
        ("assign y = a ? v[0] : 1'bz;", "x and z"),
        ("and (y, a, v);", "one bit, not 2"),
        ("not (~y, a);", "only wires"),
        ("input b;", "missing from the module's list"),
        ("inout b;", "inout"),
        ("NAND2X1 g(.A(a), .Y(y));", "'NAND2X1'"),
        ("always @(posedge a) y <= a;", "also read as data"),
    ],
)
def test_errors_state_their_cause(body, message):
    with pytest.raises(InputError, match=message):
        read_text(f"module m(input a, input [1:0] v, output y);\n{body}\nendmodule")


@pytest.mark.parametrize(
    "body",
    ["wire [999999999:0] w;", "assign y = {999999{{999999{a}}}};", "wire [60000:0] w = {60000{a}}; assign y = w * w;"],
)
def test_expansion_past_the_limit_is_rejected(body):
    with pytest.raises(LimitError):
        read_text(f"module m(input a, output y); {body} endmodule")


def test_of_several_top_modules_the_one_named_like_the_file_is_read():
    text = "module p(input a, output y); buf (y, a); endmodule module q(input a, output y); not (y, a); endmodule"
    assert compute_truth_rows(read_text(text, "q.v")) == ["1", "0"]
    with pytest.raises(InputError, match=r"could be the top \(p, q\)"):
        read_text(text)


@pytest.mark.parametrize(
    "body, construct",
    [("always @* y = a;", "always block"), ("parameter N = 1;", "'parameter'"), ("`ifdef A `endif", "`ifdef")],
)
def test_without_yosys_the_error_names_the_behavioural_construct(without_yosys, body, construct):
    with pytest.raises(MissingDependencyError, match=rf"line 2: .*{construct}.*pip install .\.\[verilog\]"):
        read_text(f"module m(input a, output y);\n{body}\nendmodule")


@needs_yosys
def test_yosys_reads_behavioural_verilog_with_its_includes(tmp_path):
    directory = tmp_path / 'a "folder"; here'
    directory.mkdir()
    (directory / "width.vh").write_text("`define WIDTH 2\n")
    (directory / "pick.v").write_text(
        '`include "width.vh"\nmodule pick(input [`WIDTH-1:0] s, input a, output reg y);'
        " always @* case (s) 0: y = a; 1: y = ~a; 2: y = 1; default: y = 1'bx; endcase endmodule"
    )
    spec = read_file(directory / "pick.v")
    assert (spec.inputs, "".join(compute_truth_rows(spec))) == (("s[1]", "s[0]", "a"), "01101100")
    assert "x is taken as 0" in spec.notes[1]


@needs_yosys
def test_yosys_keeps_registers_with_their_reset_and_start_value():
    spec = read_text(
        "module m(input clk, clear, output reg q = 1);"
        " always @(posedge clk or posedge clear) if (clear) q <= 0; else q <= ~q; endmodule"
    )
    assert (spec.inputs, spec.logic.initial.tolist(), compute_truth_rows(spec)) == (
        ("clear",),
        [1],
        ["01", "10", "00", "00"],
    )
