import copy
import json

import pytest

import mplogic
from mplogic import InputError, LimitError
from mplogic.base import limits
from mplogic.formats.netlists.verilog import yosys_json
from mplogic.formats.registry import read_source
from mplogic.formats.source_file import SourceFile

DESIGN = """
module add #(parameter W = 1) (input [W-1:0] a, b, output [W-1:0] y); assign y = a + b; endmodule
module top #(parameter P = 3) (input clk, input [0:1] a, output reg [3:2] q = 2, output [1:0] word);
  wire [1:0] sum; add #(2) u(a, q, sum);
  reg [1:0] words [0:1]; initial begin words[0] = 1; words[1] = 2; end
  reg [1:0] stored = 0; assign word = stored;
  always @(posedge clk) begin q <= sum; words[a[0]] <= q; stored <= words[a[1]]; end
endmodule
"""
INVERTER = {
    "ports": {"a": {"direction": "input", "bits": [2]}, "y": {"direction": "output", "bits": [3, "1"]}},
    "cells": {
        "g": {"type": "$_NOT_", "parameters": {}, "attributes": {"src": "x"}, "connections": {"A": [2], "Y": [3]}}
    },
    "netnames": {"a": {"hide_name": 0, "bits": [2], "attributes": {"init": 0}}},
    "attributes": {"top": 1},
}


def read_text(text):
    return read_source(SourceFile("m.json", text.encode()))


def read_module(module, **submodules):
    return read_text(json.dumps({"modules": {"m": module, **submodules}}, indent=1))


def create_parent(child, instance_count=1):
    cell = {"type": child, "connections": {"a": [2], "y": [3, 4]}}
    return {"ports": INVERTER["ports"], "cells": {f"u{index}": cell for index in range(instance_count)}}


@pytest.mark.parametrize(
    "script", ["hierarchy -top top; proc", "prep -top top", "synth -flatten -top top", "synth -top top -lut 4"]
)
def test_each_stage_of_yosys_equals_the_verilog(run_tool, tmp_path, script):
    (tmp_path / "design.v").write_text(DESIGN)
    run_tool("yosys", "-q", "-p", f"read_verilog design.v; {script}; write_json design.json")
    netlist, source = mplogic.read(tmp_path / "design.json"), mplogic.read(DESIGN)
    assert netlist.module == source.module
    assert mplogic.verify(netlist, source)


def test_the_comments_that_yosys_writes_with_aig_models_are_skipped(run_tool, tmp_path):
    (tmp_path / "design.v").write_text(DESIGN)
    run_tool("yosys", "-q", "-p", "read_verilog design.v; synth -flatten -top top; write_json -aig design.json")
    assert "/*" in (tmp_path / "design.json").read_text()
    assert mplogic.verify(tmp_path / "design.json", DESIGN)


@pytest.mark.parametrize("template", ["```json\n%s\n```\n", '// a "title\r\n%s // end', "/* {\n */ %s"])
def test_comments_and_code_fences_are_skipped(template):
    text = json.dumps({"modules": {"m": INVERTER}}).replace('"a"', r'"a\"//b/*c*/```"')
    spec = read_text(template % text)
    assert spec.inputs == ('a"//b/*c*/```',)
    assert mplogic.truth_table(spec).rows.tolist() == [[0, 1, 1], [1, 1, 0]]


def test_key_order_changes_only_the_order_of_the_ports():
    ports = {"b": {"direction": "input", "bits": [4]}, **INVERTER["ports"]}
    document = {"modules": {"m": INVERTER | {"ports": ports}}}
    original, reordered = (read_text(json.dumps(document, sort_keys=is_sorted)) for is_sorted in (False, True))
    assert (original.inputs, reordered.inputs) == (("b", "a"), ("a", "b"))
    assert mplogic.verify(original, reordered)


def test_gates_need_no_yosys(monkeypatch):
    monkeypatch.setattr(yosys_json, "start_yosys", None)
    assert mplogic.verify(read_module(INVERTER), "y[1] = 1; y[0] = ~a")


def test_a_library_cell_is_rejected_by_name():
    with pytest.raises(InputError, match="SB_LUT4"):
        read_module(INVERTER | {"cells": {"g": {"type": "SB_LUT4", "connections": {"I0": [2], "O": [3]}}}})


@pytest.mark.parametrize(
    ("direction", "bits", "message"),
    [
        ("input", [None], "line 8: a bit must be .* got None"),
        ("input", [2.0], "line 8: a bit must be an integer .* got 2.0"),
        ("input", ["2"], "line 8: a bit must be .* got '2'"),
        ("input", [], "line 5: port 'a' must have bits"),
        ("Input", [2], "line 6: the direction of port 'a' must be input, output or inout, got 'Input'"),
    ],
)
def test_a_malformed_value_is_located(direction, bits, message):
    with pytest.raises(InputError, match=f"m.json, {message}"):
        read_module({"ports": {"a": {"direction": direction, "bits": bits}}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('/* [\n */ {"modules": // "\n {"m": 1}}', "line 3: 'm' must be an object"),
        ('/*\n*/ {"modules": /* {}}', "line 2, column 16: this is not JSON"),
        ('{"modules": {},}', "column 15: .* trailing comma"),
        ("", "the file is empty"),
    ],
)
def test_a_syntax_error_is_located(text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


@pytest.mark.parametrize(
    ("limit", "description"), [("PORTS", "bits in the ports of"), ("EXPANDED_WIRES", "connections in")]
)
def test_the_size_of_a_module_is_limited(monkeypatch, limit, description):
    module = INVERTER | {"cells": {"g": {"type": "$_AND_", "connections": {"A": [2], "B": [2], "Y": [3]}}}}
    monkeypatch.setattr(limits, limit, 3)
    assert read_module(module).inputs == ("a",)
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(LimitError, match=f"m.json: 3 {description} 'm': the limit is 2"):
        read_module(module)


@pytest.mark.parametrize(
    ("depth", "instance_count", "message"),
    [(30, 2, "in the instances of .* the limit is 5,000,000"), (1001, 1, "within modules: the limit is 1,000")],
)
def test_a_hierarchy_is_limited_before_yosys_runs(monkeypatch, depth, instance_count, message):
    monkeypatch.setattr(yosys_json, "start_yosys", None)
    submodules = {f"m{level}": create_parent(f"m{level + 1}", instance_count) for level in range(depth)}
    with pytest.raises(LimitError, match=message):
        read_module(create_parent("m0"), **submodules, **{f"m{depth}": create_parent("", 0)})


def test_a_recursive_module_is_rejected_before_yosys_runs(monkeypatch):
    monkeypatch.setattr(yosys_json, "start_yosys", None)
    with pytest.raises(InputError, match="m.json: 'm' contains an instance of itself"):
        read_module(create_parent("m"))


def test_the_size_of_a_memory_is_limited(run_tool, tmp_path, monkeypatch):
    (tmp_path / "design.v").write_text(DESIGN.replace("words [0:1]", "words [0:999]"))
    run_tool("yosys", "-q", "-p", "read_verilog design.v; hierarchy -top top; proc; write_json design.json")
    monkeypatch.setattr(limits, "EXPANDED_WIRES", 10_000)
    with pytest.raises(LimitError, match="wires once a memory is expanded"):
        mplogic.read(tmp_path / "design.json")


def test_the_nesting_of_brackets_is_limited():
    with pytest.raises(LimitError, match="m.json, line 1, .* nested deeper"):
        read_text('{"modules": ' + "[" * 1_000_000)


def iterate_paths(value, path=()):
    yield path
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield from iterate_paths(value[key], (*path, key))


@pytest.mark.parametrize("replacement", [None, -1, 2**70, 1.5, True, "", "x", [], [[]], {}, {"": {}}])
def test_any_wrong_value_is_read_or_rejected_cleanly(replacement, monkeypatch):
    def reject_cells(file, reason):
        raise reason

    monkeypatch.setattr(yosys_json, "start_yosys", reject_cells)
    for *parents, key in filter(None, iterate_paths(INVERTER)):
        entry = module = copy.deepcopy(INVERTER)
        for parent in parents:
            entry = entry[parent]
        entry[key] = replacement
        try:
            assert read_module(module).outputs
        except InputError as error:
            assert error.place.file == "m.json"
