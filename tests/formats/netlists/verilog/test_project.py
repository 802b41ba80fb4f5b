"""Verilog of several files and with options, and written Verilog in place of its source."""

import itertools
import subprocess
from pathlib import Path

import pytest

import mplogic
from mplogic import InputError, LimitError
from mplogic.base import limits
from mplogic.formats.netlists.verilog import yosys

PROCESSOR = Path(__file__).with_name("processor")
CONSTANT = "module m #(parameter P = 1, Q = 2) (input a, output [63:0] y); assign y = P + Q; endmodule"


@pytest.fixture
def write_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_texts(texts):
        for name, text in texts.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)

    return write_texts


@pytest.fixture
def simulate(run_tool, tmp_path):
    def simulate_texts(*texts):
        (tmp_path / "simulation.v").write_text("\n".join(texts))
        run_tool("iverilog", "-o", "simulation", "simulation.v")
        return run_tool("vvp", "-n", "simulation").split()

    return simulate_texts


def compile_as_written(source, **options):
    return mplogic.compile(source, optimize="none", **options)


def test_a_processor_passes_its_own_testbench(cli, run_tool):
    sources, include = [PROCESSOR / name for name in ("alu.v", "cpu.v", "registers.v")], PROCESSOR / "include"
    options = "--define", "HAS_SUBTRACT", "--parameter", "WIDTH=8", "--parameter", "START=2", "--effort", "fast"
    assert (
        cli("compile", *sources, *options, "--include-directory", include, "-o", "net.v", "-o", "net.cells.v")[0] == 0
    )
    expected = [str(total - 256 * (total > 127)) for total in itertools.accumulate(range(16, 0, -1))]
    for design in sources, ["net.v"], ["net.cells.v"]:
        run_tool("iverilog", "-DHAS_SUBTRACT", "-I", include, "-o", "bench", PROCESSOR / "testbench.v", *design)
        assert run_tool("vvp", "-n", "bench").split()[: len(expected)] == expected


def test_the_header_survives_a_net_file_and_reading_the_written_verilog_needs_no_yosys(tmp_path, monkeypatch):
    source = """module \\m.1 #(parameter Z = "ab", A = -1) (output signed [5:2] y, input [0:2] \\a+ , input [5:4] k,
        output reg q = 1); assign y = -\\a+ ; always @(negedge k[4]) q <= k[5]; endmodule"""
    net = mplogic.compile(source)
    net.save(tmp_path / "net.json")
    assert mplogic.load(tmp_path / "net.json").to_verilog() == net.to_verilog()
    assert mplogic.Net.from_networkx(net.graph).module == net.module
    assert net.module.parameters == (("Z", "16'h6162"), ("A", "32'hffffffff"))
    assert net.module.clock == ("k[4]", True)
    monkeypatch.setattr(yosys, "start_yosys", None)
    copy = mplogic.read(net.to_verilog())
    assert copy.module == net.module
    assert mplogic.verify(copy, net)


def test_port_order_ranges_sign_and_clock_edge_are_kept(simulate):
    source = """module m(output signed [1:-2] y, input [0:2] a, input [5:4] k, output reg q = 1);
        assign y = -a; always @(negedge k[4]) q <= k[5] ^ a[0]; endmodule"""
    bench = """module bench; reg [4:0] n = 1; wire [7:0] y; wire q; m u(y, n[4:2], n[1:0], q);
        initial repeat (30) begin #1 n[4:1] = n[4:1] + 3; #1 n[0] = ~n[0]; #1 $display("%b%b", y, q); end endmodule"""
    assert simulate(bench, mplogic.compile(source).to_verilog()) == simulate(bench, source)


def test_another_parameter_value_fails_to_elaborate(simulate, tmp_path):
    text = compile_as_written(CONSTANT, parameter={"P": 5}).to_verilog()
    bench = 'module b; wire [63:0] y; m #({}) u(1\'b0, y); initial #1 $display("%0d", y); endmodule'
    assert simulate(bench.format("5, 2"), text) == ["7"]
    (tmp_path / "wrong.v").write_text(bench.format(".P(6)") + "\n" + text)
    result = subprocess.run(["iverilog", "wrong.v"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode and "parameter_differs_from_compiled_value" in result.stderr


@pytest.mark.parametrize(
    ("value", "expected"), [(-3, 2**64 - 1), (2**40, 2**40 + 2), (str(2**40), 2**40 + 2), ("8'hf0", 242), ('";"', 61)]
)
def test_a_parameter_takes_numbers_of_any_size_and_strings(value, expected):
    assert compile_as_written(CONSTANT, parameter={"P": value}).evaluate_words(a=0) == {"y": expected}


def test_a_negative_parameter_accepts_its_own_value(simulate):
    source = "module m #(parameter signed [3:0] K = -3) (input a, output [7:0] y); assign y = K; endmodule"
    bench = 'module b; wire [7:0] y; m #(-3) u(1\'b0, y); initial #1 $display("%0d", y); endmodule'
    assert simulate(bench, compile_as_written(source).to_verilog()) == ["253"]


@pytest.mark.parametrize("ending", ["); assign y = a;", " = a);"])
def test_a_signed_port_is_sign_extended(ending):
    net = compile_as_written(f"module m(input signed [1:0] a, output [3:0] y{ending} endmodule")
    assert net.evaluate_words(a=-1) == {"y": 15}


def test_text_that_is_declared_as_verilog_gets_verilog_errors():
    with pytest.raises(InputError, match="Verilog text, line 1"):
        mplogic.read("module m(input a, output y); assign y = a;", read_as="v")


def test_instances_of_a_recursive_top_keep_their_defaults():
    source = """module m(input a, output [7:0] y); parameter N = 0, STEP = 1; wire [7:0] z;
        if (N) m #(.N(N - 1)) u(a, z); else assign z = 0; assign y = z + STEP; endmodule"""
    assert compile_as_written(source, parameter=["N=2", "STEP=10"]).evaluate_words(a=0) == {"y": 12}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameter": "R=1"}, "'R', which is not a parameter of 'm'"),
        ({"parameter": "P"}, "got no value"),
        ({"parameter": "P=1) (input b"}, "must be a Verilog number"),
        ({"parameter": ["P=1", "P=2"]}, "names 'P' twice"),
        ({"define": "A B=1"}, "is not an identifier"),
        *[({"define": {"A": text}}, "must be one line") for text in ("1\nx", "1; x", "`B", "1 // x", '"', "1\\")],
        ({"top": "m; shell"}, "has no module 'm; shell'"),
        ({"include_directory": "missing"}, "must be a directory"),
    ],
)
def test_an_invalid_option_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        mplogic.read(CONSTANT, **options)


def test_an_option_that_has_no_effect_is_reported():
    gates = "module m(input a, output y); assign y = a; endmodule"
    assert mplogic.read(gates, define="FAST").notes == ("the source does not use the macro FAST",)
    assert mplogic.verify("y = a", gates, top="m")
    for call in mplogic.read, lambda source, top: mplogic.verify(source, source, top=top):
        with pytest.raises(InputError, match="applies only to a source in Verilog"):
            call("y = a", top="m")
    with pytest.raises(InputError, match="not a parameter"):
        mplogic.read("module m(input a, output y); localparam P = 1; assign y = P; endmodule", parameter="P=0")


@pytest.mark.parametrize("program", ["yosys", "pyosys"])
def test_includes_are_found_beside_each_file_and_under_any_directory_name(write_files, monkeypatch, program):
    if program == "pyosys":
        pytest.importorskip("pyosys")
        monkeypatch.setattr(yosys, "which", lambda _: None)
    directory = 'a "b"; c'
    write_files(
        {
            "top.v": '`include "outer.vh"\nmodule top(input a, output [7:0] y); leaf u(y); endmodule',
            "lib/leaf.v": '`include "local.vh"\nmodule leaf(output [7:0] y); assign y = `A + `B + `C; endmodule',
            "lib/local.vh": "`define A 1",
            f"{directory}/outer.vh": '`ifdef NEVER\n`include "missing.vh"\n`endif\n`include "inner.vh"\n',
            f"{directory}/inner.vh": "`define B 2\n",
            f"{directory}/local.vh": "`define A 100",
        }
    )
    net = compile_as_written(["top.v", "lib/leaf.v"], include_directory=directory, define="C=4")
    assert net.evaluate_words(a=0) == {"y": 7}
    with pytest.raises(InputError, match="top.v, line 1: cannot open an included file, 'outer.vh'"):
        mplogic.read(["top.v", "lib/leaf.v"])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("assign y = a;\nassign y = ~a;", "leaf.v, line 3: 'y' is driven twice: here and on line 2"),
        ("reg r;\nalways @* r = = a;", "leaf.v, line 3: "),
        ("assign y = a;\n/* open", "leaf.v, line 3: this comment is never closed"),
    ],
)
def test_an_error_names_its_own_file_and_line(write_files, body, message):
    top = "\n\nmodule top(input a, output y);\nleaf u(a, y);\nendmodule\n"
    write_files({"top.v": top, "leaf.v": f"module leaf(input a, output y);\n{body}\nendmodule", "z.v": "/* z */"})
    with pytest.raises(InputError, match=message):
        mplogic.read(["top.v", "leaf.v", "z.v"])


def test_commands_take_several_files_and_whole_buses(cli, write_files):
    write_files(
        {
            "a.v": "module first(input [1:0] a, output [1:0] y, output z); flip u(a, y); assign z = &a; endmodule",
            "b.v": "module flip(input [1:0] a, output [1:0] y); assign y = ~a; endmodule\n"
            "module second(input a, output y); assign y = a; endmodule",
        }
    )
    assert "choose one with --top" in cli("table", "a.v", "b.v")[2]
    project = "a.v", "b.v", "--top", "first"
    assert cli("compile", *project, "--outputs", "y", "--module-name", "copy", "-o", "n.v", "-o", "n.json")[0] == 0
    assert "module copy (\n  input wire [1:0] a,\n  output wire [1:0] y\n);" in Path("n.v").read_text()
    assert mplogic.load("n.json").provenance
    assert cli("verify", "n.json", *project, "--outputs", "y")[0] == 0
    assert cli("solve", "a.v", "b.v", "~z", "--top", "first", "--count")[1] == "3\n"
    assert "would be overwritten" in cli("compile", *project, "-o", "b.v")[2]


def test_a_part_of_a_bus_is_written_as_scalars():
    net = mplogic.compile("module m(input [1:0] a, output [1:0] y); assign y = a + 1; endmodule", outputs="y[1]")
    assert "input wire [1:0] a,\n  output wire \\y[1] \n" in net.to_verilog()
    assert mplogic.verify(net.to_verilog(), net)


def test_the_file_count_is_limited(write_files, monkeypatch):
    monkeypatch.setattr(limits, "PROJECT_FILES", 1)
    write_files({"a.v": '`include "b.v"\n`include "c.v"\n', "b.v": "", "c.v": ""})
    for source in "a.v", ["b.v", "c.v"]:
        with pytest.raises(LimitError, match="2 (source|included) files"):
            mplogic.read(source)
    with pytest.raises(InputError, match="only Verilog files can be combined"):
        monkeypatch.undo()
        mplogic.read([CONSTANT, "x.blif"])
