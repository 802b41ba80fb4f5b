"""Read the output of Yosys's `write_json`: a flat netlist of gates directly, and any other through Yosys."""

import json
import re
from dataclasses import replace
from reprlib import repr as brief
from typing import Any

from mplogic.base import limits
from mplogic.base.messages import format_option
from mplogic.base.unique_names import make_name_unique
from mplogic.formats.native.strict_json import expect_type, locate_value
from mplogic.formats.netlists.hierarchy import Instance, validate_hierarchy
from mplogic.formats.netlists.verilog.declarations import format_unused_note, select_top_module
from mplogic.formats.netlists.verilog.reader import remove_clock_input
from mplogic.formats.netlists.verilog.tokens import NotStructuralError
from mplogic.formats.netlists.verilog.yosys import start_yosys
from mplogic.formats.netlists.verilog.yosys_netlist import parse_interface, to_spec
from mplogic.formats.netlists.yosys_cells import ASSERTION_CELLS, UNCHECKED_ASSERTIONS_NOTE, is_latch, is_yosys_cell
from mplogic.formats.source_file import SourceFile
from mplogic.net.validation import JsonPath, NetError, make_net_error
from mplogic.spec.spec import Spec

_JsonObject = dict[str, Any]
_DIRECTIONS = ("input", "output", "inout")


def read_yosys_json(file: SourceFile, document: _JsonObject) -> Spec:
    """Return the spec of the top module in `document`, which is the parsed `file`. The clock is not an input."""
    if any(file.options.verilog._replace(top=None)):
        raise file.make_error(
            f"this netlist is already elaborated, so of the options for Verilog it takes only {format_option('top')}"
        )
    try:
        modules = _validate_modules(document)
    except NetError as error:
        raise file.make_error(error.message, locate_value(error.path, file.text, file.name).line) from None
    children = {
        name: [cell["type"] for cell in module["cells"].values()]
        for name, module in modules.items()
        if module["ports"] and not _has_flag(module, "blackbox")
    }
    if not children:
        raise file.make_error("the file has no module with ports")
    marked = [name for name in children if _has_flag(modules[name], "top")]
    top = marked[0] if marked and not file.options.verilog.top else select_top_module(file, children, bool)
    used_modules = _find_used_modules(top, children)
    _check_size(file, {name: modules[name] for name in used_modules}, top)
    module = modules[top]
    if cell := next((cell for cell in module["cells"].values() if not _is_gate(cell)), None):
        reason = NotStructuralError(f"the cell {cell['type']} is not a single-bit gate", file.get_location())
        module = _synthesize_module(file, {name: modules[name] for name in used_modules}, top, reason)
    spec = replace(to_spec(module, top, file), module=parse_interface(modules[top], top))
    notes = list(spec.notes)
    if any(cell_type in ASSERTION_CELLS for name in used_modules for cell_type in children[name]):
        notes.append(UNCHECKED_ASSERTIONS_NOTE)
    if unused := [name for name in children if name not in used_modules]:
        notes.append(format_unused_note(top, unused))
    return remove_clock_input(file, replace(spec, notes=tuple(notes)))


def _find_used_modules(top: str, children: dict[str, list[str]]) -> set[str]:
    used, pending = set(), [top]
    while pending:
        if (name := pending.pop()) in children and name not in used:
            used.add(name)
            pending += children[name]
    return used


def _check_size(file: SourceFile, modules: _JsonObject, top: str) -> None:
    """Raise if `modules` are recursive or exceed a limit. Yosys would find out only by flattening them."""
    bit_count = sum(len(port["bits"]) for port in modules[top]["ports"].values())
    limits.check_limit(bit_count, limits.PORTS, f"bits in the ports of {top!r}", file.get_location())
    instances: dict[str, list[Instance]] = {name: [] for name in modules}
    local_sizes = dict.fromkeys(modules, 0)
    for name, module in modules.items():
        for cell in module["cells"].values():
            if cell["type"] in modules:
                connections = [(pin, bit) for pin, bits in cell["connections"].items() for bit in bits]
                instances[name].append(Instance(cell["type"], connections, line=0))
            else:
                local_sizes[name] += sum(map(len, cell["connections"].values()))
        limits.check_limit(local_sizes[name], limits.EXPANDED_WIRES, f"connections in {name!r}", file.get_location())
    validate_hierarchy(file, top, instances, local_sizes)


def _synthesize_module(file: SourceFile, modules: _JsonObject, top: str, reason: NotStructuralError) -> _JsonObject:
    """Return the module `top` flattened to gates. It gets a plain name, since only that is safe in a Yosys script."""
    alias = make_name_unique("top", {cell["type"] for module in modules.values() for cell in module["cells"].values()})
    renamed = {alias if name == top else name: module for name, module in modules.items()}
    with start_yosys(file, reason) as yosys:
        return yosys.synthesize_netlist(json.dumps({"modules": renamed}, ensure_ascii=False), alias, "read_json")


def _is_gate(cell: _JsonObject) -> bool:
    is_single_bit = all(len(bits) == 1 for bits in cell["connections"].values())
    return is_single_bit and is_yosys_cell(cell["type"]) and not is_latch(cell["type"])


def _has_flag(module: _JsonObject, attribute: str) -> bool:
    return "1" in str(module["attributes"].get(attribute, ""))


def _validate_modules(document: _JsonObject) -> _JsonObject:
    """Return the modules of `document` with each optional key filled in. Raise `NetError` for a malformed value."""
    modules = _get_entries(document, (), "modules")
    for module_name, module in modules.items():
        path: JsonPath = ("modules", module_name)
        _validate_values(module, path, "attributes")
        _validate_values(module, path, "parameter_default_values")
        wires = _get_entries(module, path, "netnames")
        for name, port in _get_entries(module, path, "ports").items():
            if (direction := port.get("direction")) not in _DIRECTIONS:
                message = f"the direction of port {name!r} must be input, output or inout, got {brief(direction)}"
                raise make_net_error(message, *path, "ports", name, "direction")
            if not port.get("bits"):
                raise make_net_error(f"port {name!r} must have bits", *path, "ports", name)
            _validate_wire(port, (*path, "ports", name))
            wires[name] = wires.get(name, {}) | {"offset": 0, "upto": 0, "hide_name": 0} | port
        for name, wire in wires.items():
            _validate_wire(wire, (*path, "netnames", name))
            _validate_values(wire, (*path, "netnames", name), "attributes")
            wire.setdefault("hide_name", 0)
        for name, cell in _get_entries(module, path, "cells").items():
            cell_path = (*path, "cells", name)
            if not (isinstance(cell.get("type"), str) and cell["type"]):
                raise make_net_error(f"cell {name!r} must have a string as its 'type'", *cell_path)
            _validate_values(cell, cell_path, "attributes")
            _validate_values(cell, cell_path, "parameters")
            for pin, bits in expect_type(cell.setdefault("connections", {}), dict, (*cell_path, "connections")).items():
                _validate_bits(bits, (*cell_path, "connections", pin))
    return modules


def _get_entries(parent: _JsonObject, path: JsonPath, key: str) -> _JsonObject:
    """Return `parent[key]`, which must map names to objects, and is empty by default. `path` locates `parent`."""
    entries = expect_type(parent.setdefault(key, {}), dict, (*path, key))
    for name, entry in entries.items():
        if not name.removeprefix("\\") or not name.isprintable():
            raise make_net_error(
                f"the names in {key!r} must be non-empty and printable, got {name!r}", *path, key, name
            )
        expect_type(entry, dict, (*path, key, name))
    return entries


def _validate_values(parent: _JsonObject, path: JsonPath, key: str) -> None:
    """Validate the attributes or parameters `parent[key]`, and convert the integers of `-compat-int` to bits."""
    values = expect_type(parent.setdefault(key, {}), dict, (*path, key))
    for name, value in values.items():
        if type(value) is int:
            values[name] = f"{value % (1 << 32):032b}"
        elif not isinstance(value, str) or re.search("[\ud800-\udfff]", name + value):
            raise make_net_error(f"the value of {name!r} must be a string or an integer", *path, key, name)


def _validate_wire(wire: _JsonObject, path: JsonPath) -> None:
    _validate_bits(wire.get("bits"), (*path, "bits"))
    for key in "offset", "upto", "signed":
        if type(wire.get(key, 0)) is not int or abs(wire.get(key, 0)) >> 31:
            raise make_net_error(f"{key!r} must be a 32-bit integer", *path, key)


def _validate_bits(bits: Any, path: JsonPath) -> None:
    for index, bit in enumerate(expect_type(bits, list, path)):
        if not (type(bit) is int and 0 <= bit < 1 << 31 or bit in ("0", "1", "x", "z")):
            message = f'a bit must be an integer wire number, or "0", "1", "x" or "z", got {brief(bit)}'
            raise make_net_error(message, *path, index)
