"""Build the schematic of a net: its wiring, units and signal labels."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from mplogic.diagrams.activity import Activity
from mplogic.diagrams.render.scene import Mark, MarkStyle, Text, create_polyline
from mplogic.diagrams.render.typography import estimate_text_width, format_display_number, format_labels
from mplogic.diagrams.schematic import symbols
from mplogic.diagrams.schematic.layout.model import Plan, Slot
from mplogic.diagrams.schematic.layout.pipeline import compute_layout
from mplogic.diagrams.schematic.symbols import LABEL, NAME_SIZE, NOTE, DiagramStyle
from mplogic.diagrams.schematic.wiring import ROW_PITCH, Signal, SynapseAddresser, Wiring
from mplogic.net.net import Net
from mplogic.net.unit import Unit

_NOTE_SIZE = 12
_LONGEST_REAL_TEXT = "−0.000"


def has_uniform_delay(net: Net) -> bool:
    """Return whether `net` has several synapses, all with delay 1. A caption then replaces the delay boxes."""
    return net.synapse_count > 1 and all(s.delay == 1 for unit in net.units for s in unit.synapses)


def _find_units_to_label(plan: Plan) -> set[str]:
    """Return the units that need a label, because no output of the same name is on their row."""
    outputs = {(slot.name, slot.row) for slot in plan.columns[-1]}
    units = (slot for column in plan.columns for slot in column if slot.kind == "unit")
    return {slot.name for slot in units if (slot.name, slot.row) not in outputs}


class SchematicBuilder:
    """Builds the marks of one net. `activity` adds signal values; with `interactive` the page styles them."""

    def __init__(
        self, net: Net, style: DiagramStyle, show_names: bool, activity: Activity | None, interactive: bool = False
    ) -> None:
        self._net, self._style, self._activity, self._interactive = net, style, activity, interactive
        self._units = {unit.name: unit for unit in net.units}
        self._signal_indices = {name: index for index, name in enumerate([*net.input_signals, *self._units])}
        self._labels = format_labels([*self._signal_indices, *net.outputs])
        self._plan = compute_layout(net)
        self._labelled_units = _find_units_to_label(self._plan) if show_names else set()

    def build_marks(self) -> list[Mark]:
        plan, units = self._plan, self._net.units
        extra_widths = {unit.name: symbols.compute_extra_width(unit, self._style) for unit in units}
        note_widths = {
            unit.name: max([note.width for note in self._draw_notes(unit, 0, 0)], default=0) for unit in units
        }
        wiring = Wiring(plan, extra_widths, note_widths, mark_delays=not has_uniform_delay(self._net))
        slot_marks = [mark for column in plan.columns for slot in column for mark in self._draw_slot(slot, wiring)]
        return (
            wiring.build_marks(self._get_signal_state, self._create_synapse_addresser() if self._interactive else None)
            + slot_marks
        )

    def _create_synapse_addresser(self) -> SynapseAddresser:
        """Return a function from a synapse to its unit index and position, distinct for equal synapses."""
        positions = defaultdict(list)
        for unit in self._net.units:
            for position, synapse in enumerate(unit.synapses):
                positions[unit.name, synapse].append(position)
        return lambda name, synapse: f"{self._signal_indices[name]} {positions[name, synapse].pop()}"

    def _get_signal_state(self, signal: Signal) -> tuple[bool | None, str]:
        """Return whether `signal` is on (None if that is not shown), and the tag of its marks."""
        on = self._activity.is_signal_on(*signal) if self._activity and not self._interactive else None
        return on, f"wire {self._signal_indices[signal[0]]} {signal[1]}"

    def _draw_slot(self, slot: Slot, wiring: Wiring) -> Iterator[Mark]:
        if slot.kind == "unit":
            unit, body = self._units[slot.name], wiring.get_body(slot)
            state = self._activity.get_state(unit.name) if self._activity and not self._interactive else None
            yield from symbols.draw_unit(unit, body, self._style, state, self._format_tag("unit", unit.name))
            yield from self._draw_notes(unit, body.box.right + 6, body.y)
        elif slot.kind == "input":
            yield from self._draw_input(slot, slot.row * ROW_PITCH)
        elif slot.kind == "output":
            yield from self._draw_output(slot.name, wiring.columns[-1].left + 7, slot.row * ROW_PITCH + 6)

    def _draw_input(self, slot: Slot, y: float) -> Iterator[Mark]:
        x = -7.0
        if self._activity:
            x -= self._max_input_value_width + 3
            yield self._draw_value("rawInput", slot.name, x + 5, y + 6)
        name = self._draw_name(LABEL if slot.hyperedges else NOTE, slot.name, x, y + 6, NAME_SIZE)
        yield name._replace(anchor="end", tag=self._format_tag("input", slot.name))
        if not slot.hyperedges:
            yield create_polyline(symbols.WIRES[False], [(0, y), (10, y)])

    def _draw_output(self, output: str, x: float, y: float) -> list[Text]:
        name = self._draw_name(LABEL, output, x, y, NAME_SIZE)
        if not self._activity:
            return [name]
        value = self._draw_value("value", self._net.outputs[output], x + name.width + 4, y)
        return [name, value] if name.subscript else [value._replace(x=x, text=f"{name.text} {value.text}")]

    @cached_property
    def _max_input_value_width(self) -> float:
        return max(self._draw_value("rawInput", name, 0, 0).width for name in self._net.input_signals)

    def _draw_value(self, kind: str, name: str, x: float, y: float) -> Text:
        """Return `= value` for signal `name`. `kind`, the tag's prefix, tells raw inputs from outputs."""
        assert self._activity
        value = self._activity.raw_inputs[name] if kind == "rawInput" else self._activity.get_value(name)
        formatted = (
            format_display_number(value)
            if kind == "rawInput" or self._interactive
            else self._activity.format_value(name)
        )
        text = Text(LABEL, x, y, f"= {formatted}", NAME_SIZE, tag=self._format_tag(kind, name))
        is_bit = self._net.domain == "binary" if kind == "rawInput" else self._net.model != "real"
        return text if is_bit else self._pad_text(text, f"= {_LONGEST_REAL_TEXT}")

    def _draw_notes(self, unit: Unit, x: float, y: float) -> Iterator[Text]:
        """Yield the unit's name above its axon, and its sum or its settings below."""
        if unit.name in self._labelled_units:
            yield self._draw_name(NOTE, unit.name, x, y - 7, _NOTE_SIZE)
        if self._activity:
            style = symbols.WARNING if self._activity.get_state(unit.name) == "vetoed" else NOTE
            text, tag = self._activity.format_unit_sum(unit.name), self._format_tag("note", unit.name)
            longest_sum = (
                _LONGEST_REAL_TEXT
                if self._net.model == "real"
                else format_display_number(-sum(abs(s.weight) for s in unit.synapses))
            )
            sum_text = Text(style, x, y + 16, text, _NOTE_SIZE, tag=tag)
            yield self._pad_text(sum_text, f"{longest_sum} ≥ {format_display_number(unit.threshold)}")
        elif settings := symbols.format_unit_settings(unit):
            yield Text(NOTE, x, y + 16, ", ".join(settings), _NOTE_SIZE)

    def _pad_text(self, text: Text, longest_text: str) -> Text:
        """On an interactive page, where `text` will change, pad it to the width of `longest_text`."""
        padding = estimate_text_width(longest_text, text.size) - text.width if self._interactive else 0
        return text._replace(text=text.text + " " * math.ceil(max(padding, 0) / estimate_text_width(" ", text.size)))

    def _draw_name(self, style: MarkStyle, name: str, x: float, y: float, size: float) -> Text:
        text, subscript = self._labels[name]
        return Text(style, x, y, text, size, subscript=subscript)

    def _format_tag(self, kind: str, name: str) -> str:
        return f"{kind} {self._signal_indices[name]}"
