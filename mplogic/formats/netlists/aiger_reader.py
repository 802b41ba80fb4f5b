"""Read AIGER, binary (.aig) and ASCII (.aag), with the reset values and bad-state properties of version 1.9.

The format is Armin Biere's "The AIGER And-Inverter Graph (AIG) Format". Its literal encoding is that of `Graph`, so a
binary file is decoded with a few array operations.
"""

import re
from typing import NamedTuple

import numpy as np

from mplogic.base import files, limits
from mplogic.base.errors import InputError, Location
from mplogic.formats.names import assign_port_names, restore_metadata
from mplogic.formats.netlists.netlist import (
    UNKNOWN_START_NOTE,
    make_multiple_driver_error,
    make_undriven_error,
    sort_topologically,
)
from mplogic.formats.source_file import SourceFile
from mplogic.graph.graph import AND, Graph, Integers, create_two_input_graph
from mplogic.spec.spec import Spec

_INTEGER_LIST = re.compile(r"\s*(?:[0-9]{1,18}(?:\s+|$))+")
_SYMBOL = re.compile(r"([ilob])([0-9]{1,18})[ \t](.*)")
_MAX_VARINT_BYTES = 5  # At 7 bits per byte, enough for any literal within `limits.NODES`.


class _Header(NamedTuple):
    """The counts in an AIGER header, in file order."""

    variables: int
    inputs: int
    latches: int
    outputs: int
    gates: int
    bad_states: int = 0
    constraints: int = 0
    justice: int = 0
    fairness: int = 0

    @property
    def total_outputs(self) -> int:
        """The number of outputs, including the bad-state properties, which are read as outputs."""
        return self.outputs + self.bad_states


def read_aiger(file: SourceFile) -> Spec:
    """Return the spec in an AIGER file. The header, not the extension, selects binary or ASCII.

    >>> read_aiger(SourceFile("and.aig", b"aig 3 2 0 1 1\\n6\\n\\x02\\x02")).logic.fanin.tolist()
    [4, 2]
    """
    notes: list[str] = []
    header, logic, symbols = (_read_binary if file.data.startswith(b"aig ") else _read_ascii)(file, notes)
    inputs, outputs, latches = _parse_symbols(file, header, symbols)
    if header.bad_states:
        notes.append("bad-state properties are read as outputs")
    has_names = any(inputs) if inputs else any(outputs)
    names = assign_port_names(inputs, "inputs", notes), assign_port_names(outputs, "outputs", notes)
    registers = tuple(name or f"l{index}" for index, name in enumerate(latches))
    return restore_metadata(
        Spec(*names, logic, named=has_names, notes=tuple(notes), registers=registers), file.data.decode("latin-1")
    )


def _parse_header(text: str, location: Location) -> _Header:
    """Parse the header line `text`, and reject counts that exceed the limits and unsupported sections."""
    counts = text.strip()[3:]
    if not (_INTEGER_LIST.fullmatch(counts) and 5 <= len(counts.split()) <= 9):
        raise InputError("the header needs five counts: variables, inputs, latches, outputs and AND gates", location)
    header = _Header(*map(int, counts.split()))
    limits.check_limit(
        header.inputs + header.latches + header.gates, limits.NODES, "gates, inputs and latches", location
    )
    limits.check_limit(header.total_outputs, limits.PORTS, "outputs", location)
    limits.check_limit(header.inputs, limits.PORTS, "inputs", location)
    if header.constraints or header.justice or header.fairness:
        description = "invariant constraints" if header.constraints else "justice and fairness properties"
        raise InputError(f"AIGER's {description} are not supported", location)
    if not header.total_outputs:
        raise InputError("the file has no outputs", location)
    return header


def _parse_literal_rows(
    file: SourceFile, lines: list[str], first_line: int, allowed_lengths: range, description: str, max_variable: int
) -> Integers:
    """Return the literals in `lines` as a matrix with one row per line, padded with 0.

    Args:
        first_line: The line number of `lines[0]` in `file`.
        allowed_lengths: The valid numbers of literals per line.
        description: What a line should contain, for error messages.
        max_variable: The largest variable index that the header allows.
    """
    rows = []
    for line_number, line in enumerate(lines, first_line):
        row = [*map(int, line.split())] if _INTEGER_LIST.fullmatch(line) else []
        if len(row) not in allowed_lengths:
            raise InputError(
                f"expected {description}, as the header's counts say", Location(file.name, line_number, None, line)
            )
        if max(row) > 2 * max_variable + 1:
            message = f"literal {max(row)} is out of range: the header allows {max_variable} variables"
            raise InputError(message, Location(file.name, line_number, None, line))
        rows += row + [0] * (allowed_lengths[-1] - len(row))
    return np.array(rows, np.int64).reshape(-1, allowed_lengths[-1])


def _read_binary(file: SourceFile, notes: list[str]) -> tuple[_Header, Graph, list[str]]:
    """Return the header, graph and symbol table lines of a binary file. Append notes for the user to `notes`."""
    header_line, _, remaining_data = file.data.partition(b"\n")
    header = _parse_header(header_line.decode("latin-1"), Location(file.name, 1))
    if header.variables != header.inputs + header.latches + header.gates:
        raise InputError(
            "the header's variable count must be the sum of its input, latch and gate counts", Location(file.name, 1)
        )
    *raw_lines, remaining_data = remaining_data.split(b"\n", header.latches + header.total_outputs)
    if len(raw_lines) < header.latches + header.total_outputs:
        raise file.make_error("the file is cut short: it ends before the last output")
    lines, latch_count, max_variable = (
        [raw_line.decode("latin-1") for raw_line in raw_lines],
        header.latches,
        header.variables,
    )
    latches = _parse_literal_rows(
        file, lines[:latch_count], 2, range(1, 3), "a latch's next literal and start value", max_variable
    )
    outputs = _parse_literal_rows(
        file, lines[latch_count:], 2 + latch_count, range(1, 2), "an output's literal", max_variable
    )
    deltas, byte_count = _decode_varints(file, remaining_data, 2 * header.gates)
    defined_literals = 2 * np.arange(header.inputs + 1, max_variable + 1)
    fanin = defined_literals[latch_count:, None] - deltas.reshape(-1, 2).cumsum(axis=1)
    if (is_invalid := (fanin[:, 1] < 0) | (deltas[::2] == 0)).any():
        raise file.make_error(
            f"the file is damaged: AND gate {is_invalid.argmax() + 1:,} reads a literal that is out of range"
        )
    initial = _decode_resets(file, defined_literals[:latch_count], latches[:, 1], notes)
    # ABC writes binary data in the comment section.
    symbols = re.split(rb"(?m)^c(?![0-9])", remaining_data[byte_count:], maxsplit=1)[0]
    text = files.decode_text(symbols, file.name, file.options.encoding) if symbols else ""
    return header, _build_graph(header, fanin, outputs[:, 0], latches[:, 0], initial), text.split("\n")


def _decode_varints(file: SourceFile, data: bytes, count: int) -> tuple[Integers, int]:
    """Return the first `count` unsigned LEB128 integers in `data`, and the number of bytes that they occupy."""
    octets = np.frombuffer(data, np.uint8)[: _MAX_VARINT_BYTES * count]
    ends = np.flatnonzero(octets < 128)[:count]
    lengths = np.diff(ends, prepend=-1)
    if len(ends) < count or lengths.max(initial=0) > _MAX_VARINT_BYTES:
        raise file.make_error(
            f"the file is cut short or damaged: it does not hold the header's {count // 2:,} AND gates"
        )
    numbers = octets[ends].astype(np.int64)
    for distance in range(1, _MAX_VARINT_BYTES):
        continued = np.flatnonzero(lengths > distance)
        numbers[continued] = numbers[continued] << 7 | octets[ends[continued] - distance] & 127
    return numbers, int(lengths.sum())


def _read_ascii(file: SourceFile, notes: list[str]) -> tuple[_Header, Graph, list[str]]:
    """Return the header, graph and symbol table lines of an ASCII file. Append notes for the user to `notes`."""
    if file.lines[0].split()[:1] != ["aag"]:
        raise file.make_error("this is not AIGER, which begins with 'aig' or 'aag' and five counts", 1)
    header = _parse_header(file.lines[0], file.get_location(1))
    sections = [
        (header.inputs, range(1, 2), "an input's literal"),
        (header.latches, range(2, 4), "a latch's literal, next literal and start value"),
        (header.total_outputs, range(1, 2), "an output's literal"),
        (header.gates, range(3, 4), "an AND gate's three literals"),
    ]
    tables, line_ranges, consumed_lines = [], [], 1
    for count, allowed_lengths, description in sections:
        if consumed_lines + count > len(file.lines):
            raise file.make_error(f"the file is cut short: expected {description}, according to the header")
        tables.append(
            _parse_literal_rows(
                file,
                file.lines[consumed_lines : consumed_lines + count],
                consumed_lines + 1,
                allowed_lengths,
                description,
                header.variables,
            )
        )
        line_ranges.append(range(consumed_lines + 1, consumed_lines + count + 1))
        consumed_lines += count
    inputs, latches, outputs, gates = tables
    initial = _decode_resets(file, latches[:, 0], latches[:, 2], notes)
    return (
        header,
        _build_graph(header, *_renumber_variables(file, tables, line_ranges), initial),
        file.lines[consumed_lines:],
    )


def _renumber_variables(
    file: SourceFile, tables: list[Integers], line_ranges: list[range]
) -> tuple[Integers, Integers, Integers]:
    """Return the gate fanins, output literals and next-state literals, renumbered in topological order.

    `tables` holds the input, latch, output and gate sections of an ASCII file, and `line_ranges` their line numbers.
    """
    inputs, latches, outputs, gates = tables
    defined = [*inputs[:, 0].tolist(), *latches[:, 0].tolist(), *gates[:, 0].tolist()]
    definition_lines: dict[int, int] = {}
    for literal, line in zip(defined, [*line_ranges[0], *line_ranges[1], *line_ranges[3]], strict=True):
        if literal & 1 or not literal:
            raise file.make_error(f"literal {literal} cannot be defined: it is complemented or constant", line)
        if definition_lines.setdefault(literal, line) != line:
            raise make_multiple_driver_error(
                file, literal, definition_lines[literal], line, is_input=definition_lines[literal] in line_ranges[0]
            )
    sources = [0, *defined[: len(inputs) + len(latches)]]
    gate_entries = zip((gates[:, 1:] & ~1).tolist(), line_ranges[3], strict=True)
    order = list(sort_topologically(file, dict(zip(defined[len(sources) - 1 :], gate_entries, strict=True)), sources))
    for literal, line in zip(
        [*latches[:, 1].tolist(), *outputs[:, 0].tolist()], [*line_ranges[1], *line_ranges[2]], strict=True
    ):
        if literal > 1 and literal & ~1 not in definition_lines:
            raise make_undriven_error(file, literal & ~1, line, [])
    old_literals = np.array(sources + order, np.int64)
    rank = np.argsort(old_literals)

    def map_literals(literals: Integers) -> Integers:
        return 2 * rank[np.searchsorted(old_literals[rank], literals & ~1)] + (literals & 1)

    gates = map_literals(gates)
    return gates[np.argsort(gates[:, 0]), 1:], map_literals(outputs[:, 0]), map_literals(latches[:, 1])


def _decode_resets(file: SourceFile, latch_literals: Integers, resets: Integers, notes: list[str]) -> np.ndarray:
    """Return each latch's initial value. An unknown reset (the latch's own literal) becomes 0, with a note."""
    if (is_invalid := (resets > 1) & (resets != latch_literals)).any():
        raise file.make_error(
            f"latch {latch_literals[is_invalid][0]} starts at {resets[is_invalid][0]}; a start value is 0, 1 or the "
            f"latch itself"
        )
    if (resets > 1).any():
        notes.append(UNKNOWN_START_NOTE)
    return (resets == 1).astype(np.uint8)


def _build_graph(
    header: _Header, fanin: Integers, outputs: Integers, next_states: Integers, initial: np.ndarray
) -> Graph:
    graph = create_two_input_graph(header.inputs + header.latches, np.full(header.gates, AND, np.uint8), fanin, outputs)
    return graph._replace(input_count=header.inputs, delayed=np.ascontiguousarray(next_states), initial=initial)


def _parse_symbols(file: SourceFile, header: _Header, lines: list[str]) -> tuple[list[str | None], ...]:
    """Return the input, output and latch names in the symbol table `lines`, with None for each unnamed one."""
    counts = {"i": header.inputs, "l": header.latches, "o": header.outputs, "b": header.bad_states}
    names: dict[str, list[str | None]] = {kind: [None] * count for kind, count in counts.items()}
    for line in filter(None, map(str.strip, lines)):
        if line.split()[0] == "c":
            break
        symbol = _SYMBOL.fullmatch(line)
        if not symbol or int(symbol[2]) >= counts[symbol[1]]:
            message = (
                "this line is past the gates that the header counts, and names none of its inputs, latches or outputs"
            )
            raise InputError(message, Location(file.name, excerpt=line))
        kind, index, name = symbol[1], int(symbol[2]), symbol[3].strip()
        if names[kind][index] not in (None, name):
            raise InputError(
                f"{kind}{index} is already named {names[kind][index]!r}", Location(file.name, excerpt=line)
            )
        names[kind][index] = name
    return names["i"], names["o"] + names["b"], names["l"]
