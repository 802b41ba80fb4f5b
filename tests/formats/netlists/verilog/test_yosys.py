"""Check behavioural Verilog, read through each installed Yosys, against Icarus Verilog."""

import random
import shutil
from importlib.util import find_spec

import numpy as np
import pytest

import mplogic
from mplogic.base.errors import InputError, LimitError
from mplogic.formats.netlists.verilog import yosys
from mplogic.formats.netlists.verilog.tokens import TokenStream
from mplogic.formats.registry import read_file, read_source
from mplogic.formats.source_file import SourceFile

X_NOTE = "a value that the Verilog leaves as x is taken as 0"


@pytest.fixture(params=["yosys", "pyosys"])
def each_yosys(request, monkeypatch):
    if not (shutil.which if request.param == "yosys" else find_spec)(request.param):
        pytest.skip(f"{request.param} is not installed")
    if request.param == "pyosys":
        monkeypatch.setattr(yosys, "which", lambda _: None)


def read_text(text):
    return read_source(SourceFile("design.v", text.encode()))


def format_output_rows(spec):
    return " ".join("".join(map(str, row[len(spec.inputs) :])) for row in mplogic.truth_table(spec).rows.tolist())


class RandomDesign:
    """A module of random processes. Only those that nothing else reads may produce x.

    If `is_synthesizable`, it has no power and no comparison with x, which Yosys's own synthesis does not support.
    """

    def __init__(self, seed, is_synthesizable=False):
        self.is_synthesizable, self.power = is_synthesizable, "*" if is_synthesizable else "**"
        self.generator = generator = random.Random(seed)
        self.ranges, self.ports, self.body, self.inputs, self.outputs = {}, ["input clk"], [], [], []
        for name in "abc":
            self.ports.append(f"input {self.declare_vector(name)}")
            self.inputs += self.list_bits(name)
        self.ports.append("input reset")
        self.inputs.append("reset")
        self.readable = list("abc")
        process_builders = [
            self.add_register,
            self.add_case_statement,
            self.add_memory,
            self.add_loop,
            self.add_instance,
            self.add_register,
            self.add_unknown_value,
        ]
        for number, add_process in enumerate(generator.sample(process_builders, len(process_builders))):
            name = f"y{number}"
            self.ports.append(f"output reg {self.declare_vector(name)}{add_process(name) or ''}")
            self.outputs += self.list_bits(name)
            self.readable += [name] * (add_process != self.add_unknown_value)

    def declare_vector(self, name):
        low, width = self.generator.choice([0, 0, 1, -1, -3]), self.generator.randint(2, 4)
        left, right = self.ranges[name] = (low, low + width - 1)[:: self.generator.choice([1, -1])]
        return f"{self.generator.choice(['', 'signed '])}[{left}:{right}] {name}"

    def list_bits(self, name):
        left, right = self.ranges[name]
        return [f"{name}[{index}]" for index in range(min(left, right), max(left, right) + 1)][
            :: 1 if left < right else -1
        ]

    def generate_expression(self, depth=2, extra_signals=()):
        generator, name = self.generator, self.generator.choice([*self.readable, *extra_signals])
        if not depth:
            return generator.choice([name, name, generator.choice(self.list_bits(name)), "3'd5", "3'sb110", "1'b1"])
        left, right = (
            self.generate_expression(depth - 1, extra_signals),
            self.generate_expression(depth - 1, extra_signals),
        )
        operator = generator.choice([*"+-*&|^<", ">=", "==", "&&", ">>>", "<<"])
        return generator.choice(
            [
                *[f"({left} {operator} {right})"] * 4,
                f"({name} ? {left} : {right})",
                f"({left} {self.power} {generator.choice(['2', '3', '$unsigned(a)'])})",
                f"$signed({{{name}, {generator.choice(self.list_bits(name))}}})",
                f"(~{left})",
            ]
        )

    def add_register(self, name):
        generator = self.generator
        edge = generator.choice(["", " or posedge reset"])
        target = name if edge else generator.choice([name, generator.choice(self.list_bits(name))])
        self.body.append(
            f"always @(posedge clk{edge}) if (reset) {name} <= {generator.randint(0, 3)};"
            f" else if (a[{self.ranges['a'][0]}] || {self.generate_expression(1)}) {target} <= ~{name} + b + "
            f"{self.generate_expression(2, [name])};"
        )
        return f" = {generator.randint(0, 3)}"

    def add_case_statement(self, name):
        generator = self.generator
        pragma = generator.choice(["parallel_case", "full_case", "full_case parallel_case"])
        arms = [f"{bit}: {name} = {self.generate_expression()};" for bit in self.list_bits(generator.choice("abc"))]
        patterns = [
            f"3'b{''.join(generator.choices('01?', k=3))}: {name} = {name} ^ {self.generate_expression(1)};"
            for _ in range(3)
        ]
        self.body.append(
            f"always @* begin {name} = {self.generate_expression(1)}; case (1'b1) // synopsys {pragma}\n "
            f"{' '.join(arms)} endcase\n"
            f" (* parallel_case *) casez ({{reset, {', '.join(self.list_bits('b')[:2])}}}) {' '.join(patterns)} endcase"
            f' assert (a == a) else $error("never"); end'
        )

    def add_memory(self, name):
        generator, low = self.generator, self.generator.choice([0, 0, 2])

        def generate_address():
            return f"{{{generator.choice(self.list_bits('a'))}, {generator.choice(self.list_bits('c'))}}} + 3'd{low}"

        span = generator.choice([f"{low}:{low + 3}", f"{low + 3}:{low}"])
        starts = " ".join(f"words[{low + index}] = {generator.randint(0, 7)};" for index in range(4))
        targets = [
            f"words[{generate_address()}]" + generator.choice(["", "[1]"]) for _ in range(generator.randint(0, 2))
        ]
        writes = " ".join(
            f"if ({self.generate_expression(1)}) {target} <= {self.generate_expression(1)};" for target in targets
        )
        self.body.append(
            f"reg {generator.choice(['[2:0]', '[0:2]'])} words [{span}]; initial begin {starts} end\n"
            f"always @(posedge clk) begin {writes} end always @* {name} = words[{generate_address()}];"
        )

    def add_loop(self, name):
        self.body.append(
            "function [3:0] twice(input [3:0] x); twice = x + x; endfunction integer i;\n"
            f"always @* begin {name} = a; for (i = 0; i < 3; i = i + 1) {name} = twice({name}) - "
            f"{self.generate_expression(1)}; end"
        )

    def add_instance(self, name):
        self.body.append(
            f"wire [0:3] late; wire [0:3] early = {self.generate_expression()};"
            f" delay #({self.generator.randint(0, 15)}) d(clk, early, late);"
            f" always @* {name} = late ^ reset;"
        )

    def add_unknown_value(self, name):
        value = self.generator.choice(
            ["a / b", "a % b", "a[b]", "a[c +: 2]", f"$signed(a) {self.power} c"]
            + ["b === 2'b1x"] * (not self.is_synthesizable)
        )
        self.body.append(f"always @* {name} = {value};")

    def __str__(self):
        delay = "module delay #(parameter START = 0) (input clk, input [3:0] d, output reg [3:0] q = START);"
        delay += " always @(posedge clk) q <= d; endmodule\n"
        return "\n".join([f"module m({', '.join(self.ports)});", *self.body, "endmodule", delay])


def simulate_with_icarus(judge, directory, design, rows):
    """Return the outputs that Icarus Verilog prints at each step, before the clock edge."""
    wires = "".join(f"wire [{left}:{right}] {name}; " for name, (left, right) in design.ranges.items())
    ports = ", ".join(f".{name}({name})" for name in [*design.ranges, "clk", "reset"])
    display_step = f'#1 $display("%b", {{{", ".join(design.outputs)}}}); clk = 1; #1 clk = 0;'
    steps = [f"x = 'b{''.join(map(str, row))}; {display_step}" for row in rows]
    header = f"module bench; reg clk = 0; reg [{len(design.inputs) - 1}:0] x; wire reset; {wires}"
    header += f"assign {{{', '.join(design.inputs)}}} = x; m dut({ports}); initial begin #1"
    (directory / "bench.v").write_text("\n".join([header, *steps, "end endmodule\n"]))
    judge("iverilog", "-g2012", "-gno-assertions", "-gstrict-expr-width", "-o", "bench", "bench.v", "design.v")
    return judge("vvp", "-n", "bench").split()


def generate_stimulus(design, seed):
    rows = np.random.default_rng(seed).integers(0, 2, (60, len(design.inputs)))
    rows[:, -1] = np.arange(60) % 23 == 11
    return rows


def assert_outputs_match(spec, design, rows, expected):
    columns = dict(zip(design.inputs, rows.T, strict=True)) | {"clk": [0] * len(rows)}
    run = mplogic.run(spec, {name: columns[name] for name in spec.inputs})
    actual = np.array([run[name] for name in design.outputs]).T.astype(str)
    expected_bits = np.array([list(step) for step in expected])
    assert ((actual == expected_bits) | (expected_bits == "x")).all(), str(design)


@pytest.mark.parametrize("seed", range(8))
def test_generated_designs_match_icarus(each_yosys, run_tool, tmp_path, seed):
    design = RandomDesign(seed)
    (tmp_path / "design.v").write_text(str(design))
    rows = generate_stimulus(design, seed)
    expected = simulate_with_icarus(run_tool, tmp_path, design, rows)
    spec = read_file(tmp_path / "design.v")
    assert (list(spec.inputs), list(spec.outputs)) == (design.inputs, design.outputs)
    assert_outputs_match(spec, design, rows, expected)
    assert X_NOTE in spec.notes or "x" not in "".join(expected)


@pytest.mark.parametrize(
    "body, expected, noted",
    [
        ("always @* y = s ** 2;", "00 01 00 01", False),
        ("always @* y = 2'd3 / s;", "00 11 01 01", True),
        ("always @* y = s ? 2'd3 / s : 2'd2;", "10 11 01 01", False),
        ("wire [2:0] v = 5; always @* y = v[s];", "01 00 01 00", True),
        ("reg [1:0] r [0:2]; initial begin r[0] = 3; r[1] = 2; r[2] = 1; end assign y = r[s];", "11 10 01 00", True),
        ("reg [1:0] r [0:3]; initial r[1] = 3; assign y = r[s];", "00 11 00 00", True),
        ("always @* case (s) 0: y = 1; 1: y = 2; 2: y = 3; 3: y = 0; default: y = 'x; endcase", "01 10 11 00", False),
        ("always @* if (s == 0) y = 3; else if (s[0]) y = 1; else if (s[1]) y = 2;", "11 01 10 01", False),
        ("always_comb begin y = 0; unique case (1'b1) s[0]: y = 1; s[1]: y = 2; endcase end", "00 01 10 01", False),
        ("always @* y = s !== 2'b0x;", "01 01 01 01", False),
        ("reg [1:0] k = 2; always @* begin y = s ^ k; $display(y); end", "10 11 00 01", False),
        ("always @* y = s; ok: assert property (@(posedge s[0]) s[1] |-> y[1]);", "00 01 10 11", False),
        ("assign y = s; assert property (s == y);", "00 01 10 11", False),
        ("property p; s |=> y; endproperty assign y = s; cover property (p);", "00 01 10 11", False),
        ("wire [2:0] c; assign c = {c[1:0] ^ s, 1'b1}; always @* y = c[2:1];", "11 00 01 10", False),
    ],
)
def test_an_x_is_0_and_is_noted_only_if_observable(each_yosys, body, expected, noted):
    spec = read_text(f"module m(input [1:0] s, output logic [1:0] y);\n{body}\nendmodule")
    assert (format_output_rows(spec), X_NOTE in spec.notes) == (expected, noted)


@pytest.mark.parametrize("base, value", [("2'sb10", -2), ("P", -2), ("2'b10", 2), ("34'h200000002", 2**33 + 2)])
def test_a_constant_base_that_looks_like_two_keeps_its_value(each_yosys, base, value):
    spec = read_text(
        f"module m(input s, output [34:0] y); parameter signed [1:0] P = -2; assign y = {base} ** s; endmodule"
    )
    assert format_output_rows(spec).split() == [f"{value**s % 2**35:035b}" for s in (0, 1)]


def test_case_pragmas_in_an_included_file_are_ignored(each_yosys, tmp_path):
    directory = tmp_path / 'a "folder"; here'
    directory.mkdir()
    (directory / "pick.vh").write_text(
        "`define ON 1'b1\nalways @* begin y = 0; case (`ON) // synopsys full_case parallel_case\n"
        "s[0]: y = 0; s[1]: y = 1; endcase end\n"
    )
    text = 'module m(input [1:0] s, output reg y, z);\n`include "pick.vh"\n%s\nendmodule'
    (directory / "m.v").write_text(text % "always @* z = `ON;")
    assert format_output_rows(read_file(directory / "m.v")) == "01 01 11 01"
    (directory / "m.v").write_text(text % "always @* if (s[0]) z = s[1];")
    with pytest.raises(InputError, match="line 3: 'z' is a latch"):
        read_file(directory / "m.v")


def test_plain_verilog_may_use_the_words_of_assertions_as_names(each_yosys):
    text = (
        "module m(input a, output y); function cover(input x); cover = ~x; endfunction assign y = cover(a); endmodule"
    )
    assert format_output_rows(read_text(text)) == "1 0"


def test_a_case_that_is_declared_full_is_no_latch(each_yosys):
    spec = read_text(
        "module m(input [1:0] s, output reg y);"
        " always @* (* full_case *) case (s) 1: y = 0; 2: y = 1; endcase endmodule"
    )
    assert format_output_rows(spec).split()[1:3] == ["0", "1"] and "declared full" in spec.notes[1]


@pytest.mark.parametrize(
    "body, message",
    [
        ("reg t, u;\nalways @* if (a) t = v[0];\nalways @* u = a; assign y = t ^ u;", "line 3: 't' is a latch"),
        ("logic t;\nalways_comb if (a) t = v[0];\nassign y = ~t;", "line 3: 't' is a latch"),
        ("bufif1 (y, a, v[0]);", "tri-state"),
        ("parameter P = 1; assign y = a ? v[P] : 1'bz;", "tri-state"),
        ("reg t; always @* t = a & b; assign y = t;", "line 2: nothing drives 'b'"),
        ("reg t; always @* t = v[2]; assign y = t;", "out of bounds"),
        ("parameter P = 1; assign y = a & v[P]; assign y = ~a;", "drive"),
        ("parameter P = 1; assign y = a; assign y = v[P];", "drive"),
        ("parameter P = 1; assign y = P; assign y = ~a;", "drive"),
        ("parameter P = 1; assign y = P; assign y = 0;", "drive"),
        ("reg t; always @* t = a & ~y; assign y = t;", "contains no register"),
        ("reg r [0:1]; always @(posedge a) r[v] <= 1; always @(negedge a) r[~v] <= 0; assign y = r[v];", "clocks"),
        ("assign y = a & ;", "line 2: expected a name"),
    ],
)  # fmt: skip
def test_ambiguous_designs_are_rejected(each_yosys, body, message):
    with pytest.raises(InputError, match=message):
        read_text(f"module m(input a, input [1:0] v, output y);\n{body}\nendmodule")


def test_a_huge_memory_is_rejected(each_yosys):
    with pytest.raises(LimitError, match="memory"):
        read_text(
            "module m(input clk, input [15:0] a, output [31:0] y); reg [31:0] r [0:65535];"
            " always @(posedge clk) r[a] <= a; assign y = r[a]; endmodule"
        )


@pytest.mark.parametrize("command", ["write_verilog -noexpr out.v", "write_blif out.blif"])
@pytest.mark.parametrize("seed", range(2))
def test_a_netlist_synthesized_by_yosys_matches_its_source(run_tool, tmp_path, command, seed):
    """BLIF cannot store a cell's start value, so `zinit` first converts all of them to 0."""
    design = RandomDesign(seed, is_synthesizable=True)
    text = yosys.remove_assertions(TokenStream(SourceFile("design.v", str(design).encode())))[0]
    text = yosys.remove_case_pragmas(TokenStream(SourceFile("design.v", text.encode())))
    (tmp_path / "design.v").write_text(text)
    zero = "zinit -all;" * command.endswith(".blif")
    run_tool("yosys", "-q", "-p", f"read_verilog -sv design.v; synth -top m; {zero} {command}")
    rows = generate_stimulus(design, seed)
    expected = simulate_with_icarus(run_tool, tmp_path, design, rows)
    assert_outputs_match(read_file(tmp_path / command.split()[-1]), design, rows, expected)


def make_module(body):
    return f"module m(input a, b, output reg y);\n{body}\nendmodule\n"


@pytest.mark.parametrize(
    "body",
    [
        "always @* begin y = a;\n`define LOG(v) $display(v)\nif (b) y = 0; `LOG(y); end",
        "`ifdef FORMAL\n`define check(e) assert(e)\n`else\n`define check(e)\n`endif\nalways @* y = a & ~b;",
        '`define debug(command)\nalways @* begin y = a; `debug($display("%d", a);) if (b) y = 0; end',
        "`define assert(e) nop\ntask nop; begin end endtask always @* begin `assert(a); y = a & ~b; end",
        '`define CHECK(e) assert (e) else $error("x;")\nalways @* begin y = a; `CHECK(a); if (b) y = 0; end',
        "always @* begin y = a;\n`ifdef DEBUG\n$display(a,\n`endif\nif (b) y = 0; end",
        "`define HINT unique\nalways @* begin y = 0; `HINT case (1'b1) b: y = 0; a: y = 1; endcase end",
        "always @* begin y = 0; unique /* one-hot */ case (1'b1) b: y = 0; a: y = 1; endcase end",
        "always @* begin : priority if (b) y = 0; else y = a; end",
        "always @* begin y = 0; if (b) assert (a); else y = a; end",
        "always @* begin y = a; assert (a) else if (b) $error; else begin : l $stop; end : l if (b) y = 0; end",
        "task cover(input x); if (x) y = 0; endtask always @* begin y = a; cover(b); end",
        "function assume(input x); assume = ~x; endfunction always @* y = a * assume(b);",
        "function [1:0] f(input x); reg [1:0] s, t; begin t[0] = x; f = t; end endfunction\n"
        "always @* begin $display(f(a)); y = a & ~b; end",
        "property p; a |=> b; endproperty : p always @* y = a & ~b; assert property (p);",
        "always @* begin y = a;\n// synthesis translate_off\n$display(\n// synthesis translate_on\nif (b) y = 0; end",
        "always @* begin y = a;\n`timescale 1ns/1ps if (b) y = 0;\nend",
        "always @* begin y = a;\n`celldefine if (b) y = 0;\nend",
        'always @(*/* all */) begin y = a; $display(a); (* note = "*)" *) if (b) y = 0; end',
    ],
)
def test_removing_assertions_and_pragmas_keeps_every_other_statement(each_yosys, body):
    assert format_output_rows(read_text(make_module(body))) == "0 0 1 0"


@pytest.mark.parametrize(
    "body, message",
    [
        ("always @* begin y = a;\n$display(a)\nif (b) y = 0; end", r"line 3: expected ';' after the call to \$display"),
        ("always @* begin y = a;\n$display((a);\nif (b) y = 0; end", r"line 3: expected '\)'"),
        ("always @* begin y = a;\nassert (!b) else y = 0; end", "line 3: .*must not change the logic"),
        ("always @* begin y = a;\nassert (a)\ny = 0; end", "line 4: expected ';'"),
        ("always @* begin y = a;\n$display(y++); end", "line 3: .*modifies a variable"),
        ("function f(input x); begin y = x; f = x; end endfunction\nalways @* $display(f(a));", "line 3: .*non-local"),
        (
            "function f(input x); {y, f} = x; endfunction function g(input x); g = f(x); endfunction\n"
            "always @* assert (g(a));",
            "line 3: the function g modifies",
        ),
        ("property p; a;\nalways @* y = a;\nproperty q; b; endproperty", "line 2: .*syntax error"),
        ("always @* y = a;\n// synopsys translate_off", "line 3: .*no matching translate_on"),
        ("always @* y = a;\n`ifdef X", "Unterminated"),
        ('`include "missing.vh"\nalways @* y = a;', "line 2: cannot open an included file"),
        ("assign y = a; endmodule\nassign y = b; module t;", "line 3: expected 'module'"),
        ("assign y = a; endmodule\n/* module t;", "line 3: this comment is never closed"),
    ],
)
def test_text_that_cannot_be_removed_safely_is_an_error(each_yosys, body, message):
    with pytest.raises(InputError, match=message):
        read_text(make_module(body))


def test_the_top_module_is_selected_after_preprocessing(each_yosys, tmp_path):
    (tmp_path / "gates.vh").write_text("module spare(input a, output y); assign y = a; endmodule\n")
    (tmp_path / "design.v").write_text(
        '`include "gates.vh"\n`define NAME inverter\n'
        "module `NAME(input a, output y); assign y = ~a; endmodule\n"
        "`ifdef WRAP\nmodule wrapper(input a, output y); inverter u(~a, y); endmodule\n`endif\n"
    )
    assert format_output_rows(read_file(tmp_path / "design.v")) == "1 0"


def test_a_top_module_with_an_escaped_name_is_selected_by_name(each_yosys):
    text = (
        "module \\a;b (input a, output reg y); always @* y = ~a; endmodule\n"
        "module top(input a, output y); \\a;b u(~a, y); endmodule module spare(input a, output y); endmodule"
    )
    spec = read_source(SourceFile("a;b.v", text.encode()))
    assert format_output_rows(spec) == "1 0"
    assert spec.notes[-1] == "the module a;b is read; it does not use the modules top, spare"


def test_an_error_in_an_included_file_names_that_file(each_yosys, tmp_path):
    (tmp_path / "body.vh").write_text("\n\n\n\n\nalways @* y = ;\n")
    (tmp_path / "m.v").write_text(make_module('`include "body.vh"'))
    with pytest.raises(InputError, match="body.vh, line 6: syntax error"):
        read_file(tmp_path / "m.v")


def test_a_large_file_is_preprocessed_intact_although_its_assertions_do_not_parse(each_yosys):
    checks = "assert property (@(posedge a) a |=> b);\n" * 2000
    assert format_output_rows(read_text(make_module(f"{checks}always @* y = a & ~b;"))) == "0 0 1 0"


def test_an_init_attribute_sets_the_start_value(each_yosys):
    spec = read_text("module m(input clk, a, (* init = 1'b1 *) output reg q); always @(posedge clk) q <= a; endmodule")
    assert spec.logic.initial.tolist() == [1]
