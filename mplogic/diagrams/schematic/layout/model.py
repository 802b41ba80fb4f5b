"""The data model of a layout. Columns hold slots, and the channel between two columns holds hyperedges."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mplogic.net.net import Net
from mplogic.net.unit import Synapse

SlotKind = Literal["input", "unit", "output", "wire", "return"]


@dataclass(eq=False, slots=True)
class Slot:
    """An input, unit or output, or a wire that crosses the column: rightwards ("wire") or leftwards ("return")."""

    kind: SlotKind
    name: str
    column: int
    rank: int = 0
    """The index in its column, from the top."""
    row: int = 0
    half_height: int = 0
    """The number of rows that it occupies on each side of its own."""
    lanes: list[Terminal] = field(default_factory=list)
    """For a unit, the terminals of its synapses."""
    hyperedges: list[Hyperedge] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Terminal:
    """The point at which a hyperedge meets a slot, `offset` rows below the slot's row."""

    slot: Slot
    synapse: Synapse | None = None
    offset: int = 0
    stretch: int = 0
    """The number of rows by which a lane is moved from its default row to avoid a bend."""
    detour: bool = False
    """Whether another hyperedge occupies this row of the channel, so that this one runs half a row lower."""

    @property
    def row(self) -> int:
        return self.slot.row + self.offset + self.stretch


@dataclass(eq=False, slots=True)
class Hyperedge:
    """One signal's route right of column `channel`: from `root`, along a vertical track, to `sinks`."""

    name: str
    channel: int
    root: Terminal
    sinks: list[Terminal] = field(default_factory=list)
    track: int | None = None
    """The index of its track, from the left. None if the hyperedge runs straight across."""

    @property
    def terminals(self) -> list[Terminal]:
        return [self.root, *self.sinks]


class Plan(NamedTuple):
    """A layout: the slots of each column, from the top, and the hyperedges that connect them."""

    columns: list[list[Slot]]
    hyperedges: list[Hyperedge]


_Reader = tuple[Slot, Synapse | None]


def build_plan(net: Net, columns: dict[str, int]) -> Plan:
    """Return the unordered slots and hyperedges of `net`. `columns` maps each input and unit to its column."""
    output_column = 1 + max(columns.values(), default=0)
    plan = Plan([[] for _ in range(output_column + 1)], [])
    sources = [_add_slot(plan, "input", name, 0) for name in net.input_signals]
    readers: dict[str, list[_Reader]] = defaultdict(list)
    for unit in net.units:
        sources.append(slot := _add_slot(plan, "unit", unit.name, columns[unit.name]))
        slot.half_height = max(1, len(unit.synapses) // 2)
        for synapse in unit.synapses:
            readers[synapse.source].append((slot, synapse))
    for output, source_name in net.outputs.items():
        readers[source_name].append((_add_slot(plan, "output", output, output_column), None))
    for source in sources:
        if source.name in readers:
            _add_hyperedges(plan, source, readers[source.name])
    return plan


def _add_slot(plan: Plan, kind: SlotKind, name: str, column: int) -> Slot:
    slot = Slot(kind, name, column, len(plan.columns[column]))
    plan.columns[column].append(slot)
    return slot


def _add_hyperedges(plan: Plan, source: Slot, readers: list[_Reader]) -> None:
    """Add the wire slots and hyperedges that connect `source` to each of `readers`, forwards and backwards."""
    name, source_column = source.name, source.column
    hyperedges = {source_column: Hyperedge(name, source_column, Terminal(source))}
    for column in range(source_column + 1, max(slot.column for slot, _ in readers)):
        wire = _add_slot(plan, "wire", name, column)
        hyperedges[column - 1].sinks.append(Terminal(wire))
        hyperedges[column] = Hyperedge(name, column, Terminal(wire))
    for column in range(source_column, min(slot.column for slot, _ in readers) - 1, -1):
        wire = _add_slot(plan, "return", name, column)
        hyperedges[column].sinks.append(Terminal(wire))
        hyperedges[column - 1] = Hyperedge(name, column - 1, Terminal(wire))
    for slot, synapse in readers:
        hyperedges[slot.column - 1].sinks.append(sink := Terminal(slot, synapse))
        if synapse:
            slot.lanes.append(sink)
    for hyperedge in hyperedges.values():
        plan.hyperedges.append(hyperedge)
        for slot in dict.fromkeys(end.slot for end in hyperedge.terminals):
            slot.hyperedges.append(hyperedge)
