"""Convert a Yosys JSON netlist of built-in gates, flip-flops and memories to a spec."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.formats.netlists.hierarchy import make_missing_module_error
from mplogic.formats.netlists.netlist import GATES, Netlist, Operator, Register, build_mux
from mplogic.formats.netlists.verilog.parameters import format_parameter_value
from mplogic.formats.netlists.yosys_cells import (
    TRI_STATE_MESSAGE,
    add_yosys_cell,
    format_latch_message,
    is_latch,
    is_yosys_cell,
)
from mplogic.formats.source_file import SourceFile
from mplogic.graph.builder import GraphBuilder
from mplogic.net.interface import Interface, Port
from mplogic.spec.spec import Spec

_JsonObject = dict[str, Any]
SOURCE_LINE = re.compile(r"to_gates\.v:([1-9][0-9]*)")


class LatchError(InputError):
    """The design infers a level-sensitive latch."""

    @staticmethod
    def from_signal(signal: Hashable, file: SourceFile, line: int | None) -> LatchError:
        suggestion = "in an always block without a clock, set it on every path, as a default or an else does"
        return LatchError(f"{format_latch_message(signal)}; {suggestion}", file.get_location(line))


class _Wire(NamedTuple):
    bit_id: int
    name: str

    def __str__(self) -> str:
        return self.name


class _Port(NamedTuple):
    """An output port. Several may be driven by one wire."""

    name: str

    def __str__(self) -> str:
        return self.name


def to_spec(module: _JsonObject, name: str, file: SourceFile) -> Spec:
    """Return the spec of the Yosys JSON `module`, which is named `name`, with each x read as 0.

    An x adds a note, and a latch raises `LatchError`, unless it is proved to affect no output or register.
    """
    reader = _NetlistReader(module, file)
    spec = replace(reader.netlist.build_spec(used_only=True), module=parse_interface(module, name))
    unknowns = reader.unknowns
    if not unknowns:
        return spec
    reader.unknowns_as_inputs = True
    exposed_graph = reader.netlist.build_graph(used_only=True)

    def is_observable(unknown_mask: np.ndarray) -> bool:
        """Return False only if the unknowns that `unknown_mask` selects provably affect no output or register."""
        from mplogic.verification.equivalence import verify_equivalence

        combinational, sides = exposed_graph.to_combinational(), []
        for mask in unknown_mask, np.zeros_like(unknown_mask):
            builder = GraphBuilder()
            inputs = np.array([builder.create_input() for _ in range(combinational.input_count)])
            inputs[len(spec.inputs) : exposed_graph.input_count] *= mask
            graph = builder.build_graph(builder.add_graph(combinational, inputs.tolist()))
            sides.append(
                Spec(
                    _generate_names("x", combinational.input_count),
                    _generate_names("y", len(combinational.outputs)),
                    graph,
                )
            )
        return not verify_equivalence(sides[0], sides[1], effort="fast")

    latches = [index for index, latch in enumerate(unknowns) if latch]
    if latches and is_observable(np.isin(range(len(unknowns)), latches)):
        while len(latches) > 1:
            first_half, second_half = latches[: len(latches) // 2], latches[len(latches) // 2 :]
            latches = first_half if is_observable(np.isin(range(len(unknowns)), first_half)) else second_half
        signal, line = unknowns[latches[0]] or ("", None)
        raise LatchError.from_signal(signal, file, line)
    if len(latches) < len(unknowns) and is_observable(np.ones(len(unknowns), bool)):
        return replace(spec, notes=("a value that the Verilog leaves as x is taken as 0", *spec.notes))
    return spec


def parse_interface(module: _JsonObject, name: str) -> Interface:
    """Return the header of the Yosys JSON `module`, without its clock."""
    ports = tuple(_parse_port(*item) for item in module["ports"].items())
    values = module.get("parameter_default_values", {})
    return Interface(name, ports, tuple((key, format_parameter_value(value)) for key, value in values.items()))


def _generate_names(prefix: str, count: int) -> tuple[str, ...]:
    """Return `prefix` followed by each index from 0 to `count - 1`."""
    return tuple(f"{prefix}{index}" for index in range(count))


class _NetlistReader:
    """Builds `netlist` from a Yosys JSON module."""

    def __init__(self, module: _JsonObject, file: SourceFile) -> None:
        self.netlist = netlist = Netlist(file)
        self.unknowns: list[tuple[Hashable, int] | None] = []
        """Building the graph appends None for each x that it reads, and the signal and line number of each latch."""
        self.unknowns_as_inputs = False
        """If true, each unknown becomes an extra graph input instead of 0."""
        self._constants = {
            "0": netlist.add_anonymous_gate(GATES["or"], [], 0),
            "1": netlist.add_anonymous_gate(GATES["and"], [], 0),
        }
        self._wires: dict[int, _Wire] = {}
        self._initial_values: dict[int, int] = {}
        self._name_wires(module)
        for name, port in module["ports"].items():
            self._add_port(name, port, self._get_line(module["netnames"][name]))
        for cell in module["cells"].values():
            self._add_cell(cell, self._get_line(cell))
        # A variable that has an initial value and no driver is a constant.
        for bit_id, start in self._initial_values.items():
            wire = self._wires[bit_id]
            if not any(wire in driven for driven in (netlist.gates, netlist.registers, netlist.inputs)):
                netlist.add_gate(wire, GATES["and" if start else "or"], [], 0)

    def _name_wires(self, module: _JsonObject) -> None:
        """Record each wire's name and initial value. Prefer input names, then output names, then short paths."""
        ranks = {name: int(port["direction"] != "input") for name, port in module["ports"].items()}
        entries = sorted(module["netnames"].items(), key=lambda pair: ranks.get(pair[0], 2 + pair[0].count(".")))
        for name, entry in entries:
            if not entry["hide_name"] and entry["bits"]:
                for bit, label in zip(entry["bits"], _parse_port(name, entry).bit_names, strict=True):
                    self._wires.setdefault(bit, _Wire(bit, label))
        for _, entry in entries:
            for bit, start in zip(entry["bits"], reversed(entry["attributes"].get("init", "")), strict=False):
                if start in "01" and isinstance(bit, int):
                    self._initial_values[bit] = int(start)
                    self._get_signal(bit, 0)

    def _get_line(self, entry: _JsonObject) -> int:
        """Return the source line number of `entry`, or 0 if it is unknown."""
        match = SOURCE_LINE.search(entry["attributes"].get("src", ""))
        return min(int(match[1]), len(self.netlist.file.lines)) if match else 0

    def _get_signal(self, bit: int | str, line: int) -> Hashable:
        """Return the signal for `bit`, which is a wire id or one of "0", "1", "x" and "z"."""
        if isinstance(bit, int):
            return self._wires.get(bit) or self._wires.setdefault(bit, _Wire(bit, ""))
        if bit == "z":
            return self.netlist.add_anonymous_gate(
                self._create_failing_operator(self.netlist.file.make_error(TRI_STATE_MESSAGE, line)), [], line
            )
        return self._constants.get(bit) or self._create_unknown(None)

    def _create_unknown(self, latch: tuple[Hashable, int] | None) -> Hashable:
        """Return a signal of unknown value: the state of `latch`, a (signal, line) pair, or an x if None."""

        def build_unknown(builder: GraphBuilder, _: list[int]) -> int:
            if self.unknowns_as_inputs:
                return builder.create_input()
            self.unknowns.append(latch)
            return 0

        return self.netlist.add_anonymous_gate(build_unknown, [], 0)

    @staticmethod
    def _create_failing_operator(error: InputError) -> Operator:
        """Return an operator that raises `error` when it is built, which happens only if its signal is used."""

        def raise_error(builder: GraphBuilder, literals: list[int]) -> int:
            raise error

        return raise_error

    def _add_port(self, name: str, port: _JsonObject, line: int) -> None:
        """Add each bit of the port `name` to the netlist as an input or output, most significant first."""
        if port["direction"] == "inout":
            raise self.netlist.file.make_error("inout ports are not supported: a port is an input or an output", line)
        for bit, label in reversed(list(zip(port["bits"], _parse_port(name, port).bit_names, strict=True))):
            if port["direction"] == "output":
                self.netlist.add_gate(_Port(label), GATES["buf"], [self._get_signal(bit, line)], line)
                self.netlist.add_output(_Port(label), line)
            elif isinstance(bit, str) or self._wires[bit].name != label:
                raise self.netlist.file.make_error(
                    f"the input {label!r} is driven, or drives a wire with another", line
                )
            else:
                self.netlist.add_input(self._wires[bit], line)

    def _add_cell(self, cell: _JsonObject, line: int) -> None:
        """Add the gate, register or memory that the Yosys `cell` describes to the netlist."""
        netlist, cell_type, connections = self.netlist, cell["type"], cell["connections"]
        if cell_type in ("$mem", "$mem_v2"):
            return self._add_memory(cell, line)
        if not is_yosys_cell(cell_type):
            if cell_type[0] != "$":
                raise make_missing_module_error(netlist.file, cell_type, line)
            raise netlist.file.make_error(f"Yosys could not turn its cell {cell_type} into gates", line)
        pins = {pin: self._get_signal(bits[0], line) for pin, bits in connections.items() if bits}
        if cell_type in ("$_DLATCH_P_", "$_DLATCH_N_"):
            latch_state = self._create_unknown((pins["Q"], line))
            choices = [latch_state, pins["D"]] if cell_type == "$_DLATCH_P_" else [pins["D"], latch_state]
            return netlist.add_gate(pins["Q"], build_mux, [*choices, pins["E"]], line)
        if is_latch(cell_type):
            return netlist.add_gate(
                pins["Q"],
                self._create_failing_operator(LatchError.from_signal(pins["Q"], netlist.file, line)),
                [],
                line,
            )
        return add_yosys_cell(
            netlist,
            cell_type,
            pins,
            line,
            self._initial_values.get(connections["Q"][0]) if connections.get("Q") else None,
        )

    def _add_memory(self, cell: _JsonObject, line: int) -> None:
        """Add a memory as one register per bit, or as constants if it has no write port.

        A later write port has priority, and an address out of range reads as x.
        """
        netlist, parameters = self.netlist, cell["parameters"]
        size, width, first_address = (int(parameters[key], 2) for key in ("SIZE", "WIDTH", "OFFSET"))
        first_address -= first_address >> 31 << 32
        read_ports, write_ports = (list(self._iterate_memory_ports(cell, side, line)) for side in ("RD", "WR"))
        wire_count = 8 * size * width * (len(read_ports) + len(write_ports))
        limits.check_limit(
            wire_count, limits.EXPANDED_WIRES, "wires once a memory is expanded", netlist.file.get_location(line)
        )
        if (
            "1" in parameters["RD_CLK_ENABLE"][: len(read_ports)]
            or "0" in parameters["WR_CLK_ENABLE"][: len(write_ports)]
        ):
            raise netlist.file.make_error("a memory must be written on a clock's edge, and read without one", line)
        edges = zip(write_ports, reversed(parameters["WR_CLK_POLARITY"]), strict=False)
        clocks = [
            netlist.add_anonymous_gate(GATES["buf" if edge == "1" else "not"], port["CLK"], line)
            for port, edge in edges
        ]
        name, contents = parameters["MEMID"].lstrip("\\"), parameters["INIT"][::-1].ljust(size * width, "x")
        words: dict[int, list[Hashable]] = {}
        for index, address in enumerate(range(first_address, first_address + size)):
            initial_bits = contents[index * width : (index + 1) * width]
            if not write_ports:
                words[address] = [self._get_signal(start, line) for start in initial_bits]
                continue
            words[address] = [_Wire(-1, f"{name}[{address}]" + f"[{bit}]" * (width > 1)) for bit in range(width)]
            address_matches = [self._build_address_match(port["ADDR"], address, line) for port in write_ports]
            for bit, (stored, start) in enumerate(zip(words[address], initial_bits, strict=True)):
                value = stored
                for port, address_match in zip(write_ports, address_matches, strict=True):
                    write_enable = netlist.add_anonymous_gate(GATES["and"], [address_match, port["EN"][bit]], line)
                    value = netlist.add_anonymous_gate(build_mux, [value, port["DATA"][bit], write_enable], line)
                netlist.add_register(Register(stored, value, int(start) if start in "01" else None, clocks[0], line))
        netlist.extra_clocks += [(clock, line) for clock in clocks]
        for port in read_ports:
            for signal, value in zip(
                port["DATA"], self._build_read_port(port["ADDR"], words, width, line), strict=True
            ):
                netlist.add_gate(signal, GATES["buf"], [value], line)

    def _iterate_memory_ports(
        self, cell: _JsonObject, port_kind: str, line: int
    ) -> Iterator[dict[str, list[Hashable]]]:
        """Yield the signals by pin of each port of the memory `cell`. `port_kind` is "RD" or "WR"."""
        port_count = int(cell["parameters"][f"{port_kind}_PORTS"], 2)
        connections = {pin: cell["connections"][f"{port_kind}_{pin}"] for pin in ("CLK", "EN", "ADDR", "DATA")}
        for port in range(port_count):
            port_bits = {
                pin: bits[port * len(bits) // port_count :][: len(bits) // port_count]
                for pin, bits in connections.items()
            }
            yield {pin: [self._get_signal(bit, line) for bit in bits] for pin, bits in port_bits.items()}

    def _build_address_match(self, address: Sequence[Hashable], value: int, line: int) -> Hashable:
        """Return a signal that is 1 when `address`, least significant bit first, equals the constant `value`."""
        if value >> len(address) > 0:
            return self._constants["0"]
        return self.netlist.add_anonymous_gate(
            lambda builder, bits: GATES["and"](
                builder, [bit ^ (~value >> index & 1) for index, bit in enumerate(bits)]
            ),
            address,
            line,
        )

    def _build_read_port(
        self, address: Sequence[Hashable], words: dict[int, list[Hashable]], width: int, line: int
    ) -> list[Hashable]:
        """Return the word that `address` selects from `words`, using a multiplexer tree."""
        unknown_word = [self._create_unknown(None) for _ in range(width)]
        words = {index % (1 << len(address)): word for index, word in words.items() if index >> len(address) <= 0}
        for bit in address:
            pairs = {
                index >> 1: zip(words.get(index & ~1, unknown_word), words.get(index | 1, unknown_word), strict=True)
                for index in words
            }
            words = {
                index: [self.netlist.add_anonymous_gate(build_mux, [low, high, bit], line) for low, high in pair]
                for index, pair in pairs.items()
            }
        return words.get(0, unknown_word)


def _parse_port(name: str, entry: _JsonObject) -> Port:
    """Return the declaration of the port or wire `entry`. A wire has no direction."""
    low, high = entry.get("offset", 0), entry.get("offset", 0) + len(entry["bits"]) - 1
    bit_range = None if low == high == 0 else (low, high) if entry.get("upto") else (high, low)
    return Port(name.removeprefix("\\"), entry.get("direction", ""), bit_range, bool(entry.get("signed")))
