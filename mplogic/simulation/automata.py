"""Convert a source with memory to a finite automaton with named states."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mplogic.base import limits, progress
from mplogic.base.errors import InputError
from mplogic.base.keywords import keep_annotations_unevaluated
from mplogic.base.messages import get_display_width
from mplogic.graph.bits import create_input_words, pack_bits, unpack_bits
from mplogic.graph.subgraphs import count_fanouts
from mplogic.simulation.bit_parallel import simulate_graph
from mplogic.simulation.state_logic import name_registers
from mplogic.spec.spec import Source, Spec, to_spec
from mplogic.spec.state_encoding import ANY_STATE, StateTable, Transition

if TYPE_CHECKING:
    import networkx

_MAX_FULL_TABLE_BITS = 12
"""Up to this many inputs and registers, the table of a spec also includes the unreachable states."""


@dataclass(frozen=True, eq=False, repr=False)
class Automaton:
    """A state machine. It prints as its state table, and a notebook shows its state diagram."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    table: StateTable
    bits: tuple[str, ...] = ()
    """The register of each digit, if the states are named by register values."""

    @property
    def states(self) -> list[str]:
        """The state names, beginning with the start state."""
        return self.table.states

    @property
    def transitions(self) -> tuple[Transition, ...]:
        """The rows of the state table."""
        return self.table.transitions

    @property
    @keep_annotations_unevaluated
    def graph(self) -> networkx.MultiDiGraph:
        """A new networkx graph with an edge for each transition, which has its `input` and `output`."""
        import networkx

        graph = networkx.MultiDiGraph(start=self.table.start)
        for state, rows in self.table.group_rows_by_state().items():
            graph.add_node(state)
            for row in rows:
                if row.next != ANY_STATE:
                    graph.add_edge(state, row.next, input=self.format_input(row), output=row.outputs)
        return graph

    def format_input(self, row: Transition) -> str:
        """Return the input letter of `row`, or its input bits if the machine has no letters."""
        if not self.table.letters:
            return row.inputs
        return self.inputs[row.inputs.index("1")] if "1" in row.inputs else "-"

    def lines(self, format: str = "text") -> Iterator[str]:
        """Yield the state table, start state first. `format` is `text`, `csv`, `markdown`, `latex` or `json`."""
        letters, state_index = self.table.letters, {state: index for index, state in enumerate(self.states)}
        input_columns = ["input"] if letters else list(self.inputs)
        header = ["present state", *input_columns, "next state", *self.outputs]
        rows = [
            [row.state, *([self.format_input(row)] if letters else row.inputs), row.next, *row.outputs]
            for row in sorted(self.transitions, key=lambda row: state_index.get(row.state, len(state_index)))
        ]
        if format == "json":
            names = {"inputs": self.inputs, "outputs": self.outputs, "bits": self.bits, "start": self.table.start}
            yield json.dumps(names | {"columns": header, "rows": rows}, ensure_ascii=False)
        elif format == "text":
            yield from [f"state: {' '.join(self.bits)}"] * bool(self.bits)
            yield from _format_text_table(header, rows, 1 + len(input_columns))
        else:
            from mplogic.spec.table_layout import format_grid

            yield from format_grid(header, rows, format, f"l{'c' * len(input_columns)}|l{'c' * len(self.outputs)}")

    def draw(self, path: str | os.PathLike[str]) -> None:
        """Save the state diagram as `.svg`, `.png`, `.pdf` or `.dot`."""
        from mplogic.diagrams.state_diagrams import draw_states

        draw_states(self, path)

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from mplogic.diagrams.state_diagrams import build_mime_bundle

        return build_mime_bundle(self)


def build_automaton(source: Source, max_rows: int = limits.STATE_TABLE_ROWS) -> Automaton:
    """Return the source's own state table, the minimal DFA of its pattern, or else the automaton of its registers.

    Raises `LimitError` if a generated table would exceed `max_rows` rows.

    >>> from mplogic.spec.expressions import read_expressions
    >>> build_automaton(read_expressions("q(t+1) = q ^ x")).states
    ['0', '1']
    """
    spec = to_spec(source)
    if spec.table:
        return Automaton(spec.inputs, spec.outputs, spec.table)
    if spec.pattern:
        from mplogic.spec.regex_automaton import build_regex_table

        return Automaton(spec.inputs, spec.outputs, build_regex_table(spec.pattern, spec.inputs, max_rows))
    return _explore_states(spec, max_rows, include_unreachable=spec is source)


def _explore_states(spec: Spec, max_rows: int, include_unreachable: bool) -> Automaton:
    """Enumerate the states breadth first. With `include_unreachable`, a small table starts from all states."""
    logic, input_count = spec.logic, len(spec.inputs)
    register_readers = count_fanouts(logic)[1 + input_count :]
    names = {
        index: name
        for index, name in name_registers(spec).items()
        if register_readers[index] or spec.registers[index : index + 1] > ("",)
    }
    if not names:
        raise InputError("the source has no memory, so it has no states")
    limits.check_limit(1 << input_count, max_rows, "rows in the state table")
    step_logic, state_registers, output_count = logic.to_combinational(), list(names), len(spec.outputs)
    symbols = unpack_bits(create_input_words(input_count), 1 << input_count)
    start = _format_columns(logic.initial[state_registers, None])[0]
    frontier = (
        [f"{state:0{len(state_registers)}b}" for state in range(1 << len(state_registers))]
        if include_unreachable and len(state_registers) + input_count <= _MAX_FULL_TABLE_BITS
        else [start]
    )
    visited, transitions = set(frontier), list[Transition]()
    while frontier:
        limits.check_limit(len(visited) << input_count, max_rows, "or more rows in the state table")
        limits.check_limit(
            len(visited) * logic.delay_count << input_count, limits.ROW_CELLS, "or more bits in the state table"
        )
        progress.report_progress(f"{len(visited):,} states found")
        registers = np.zeros((logic.delay_count, len(frontier)), np.uint8)
        registers[state_registers] = (
            np.frombuffer("".join(frontier).encode(), np.uint8).reshape(len(frontier), -1).T & 1
        )
        logic_inputs = np.vstack([np.tile(symbols, len(frontier)), registers.repeat(1 << input_count, axis=1)])
        results = unpack_bits(simulate_graph(step_logic, pack_bits(logic_inputs)), logic_inputs.shape[1])
        if spec.dont_care:
            results[:output_count][
                unpack_bits(simulate_graph(spec.dont_care, pack_bits(logic_inputs)), logic_inputs.shape[1]) == 1
            ] = 2
        next_states = _format_columns(results[output_count:][state_registers])
        states = [state for state in frontier for _ in range(1 << input_count)]
        transitions += map(
            Transition,
            _format_columns(logic_inputs[:input_count]),
            states,
            next_states,
            _format_columns(results[:output_count]),
        )
        frontier = [state for state in dict.fromkeys(next_states) if state not in visited]
        visited.update(frontier)
    transitions.sort(key=lambda row: row.state)
    return Automaton(spec.inputs, spec.outputs, StateTable(start, tuple(transitions)), tuple(names.values()))


def _format_columns(bits: np.ndarray) -> list[str]:
    """Return each column of `bits` as a string, with `-` for the value 2, a don't care."""
    return [column.tobytes().decode() for column in np.frombuffer(b"01-", np.uint8)[bits.T]]


def _format_text_table(header: list[str], rows: list[list[str]], left_column_count: int) -> Iterator[str]:
    table = [["".join(c if c.isprintable() else " " for c in cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(get_display_width, column)) for column in zip(*table, strict=True)]
    for row_index, row in enumerate(table):
        cells = [cell + " " * (width - get_display_width(cell)) for cell, width in zip(row, widths, strict=True)]
        left, right = "  ".join(cells[:left_column_count]), "  ".join(cells[left_column_count:])
        yield f"{left} | {right}".rstrip()
        if not row_index:
            yield f"{'-' * get_display_width(left)}-+-{'-' * get_display_width(right)}"
