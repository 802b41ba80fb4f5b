"""The drawing operations that the styles share."""

from collections.abc import Sequence

from mplogic.diagrams.activity import Activity
from mplogic.diagrams.render.scene import Anchor, Circle, Mark, Point, Text, create_polyline, move_towards
from mplogic.diagrams.render.typography import format_labels
from mplogic.diagrams.schematic import symbols
from mplogic.diagrams.schematic.symbols import JUNCTIONS, LABEL, NAME_SIZE, NOTE, RADIUS, WIRES, Body
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

NOTE_SIZE = 13


class Canvas:
    """Collects the `marks` and `captions` of a diagram of `net`. With `activity`, it shows which signals are on."""

    def __init__(self, net: Net, activity: Activity | None, show_names: bool, show_legend: bool) -> None:
        self.net, self.show_names, self.show_legend = net, show_names, show_legend
        self.marks: list[Mark] = []
        self.captions: list[str] = []
        self._activity, self._labels = activity, format_labels([*net.levels, *net.outputs])

    def create_name(self, name: str, x: float, y: float, anchor: Anchor = "start", size: float = NAME_SIZE) -> Text:
        """Return the label of the signal or output `name`, vertically centred on `y`."""
        text, subscript = self._labels[name]
        return Text(LABEL, x, y + 0.35 * size, text, size, anchor, subscript)

    def measure_name(self, name: str, size: float = NAME_SIZE) -> float:
        return self.create_name(name, 0, 0, size=size).width

    def is_on(self, name: str, delay: int = 0) -> bool | None:
        """Return whether signal `name` was on `delay` steps ago, or None if that is not shown."""
        return self._activity.is_signal_on(name, delay) if self._activity else None

    def add_unit(self, unit: Unit, x: float, y: float) -> None:
        """Draw `unit` centred on (`x`, `y`)."""
        extra_width = symbols.compute_extra_width(unit, "plain")
        state = self._activity.get_state(unit.name) if self._activity else None
        self.marks += symbols.draw_unit(unit, Body(x - extra_width / 2, y, 0, extra_width), "plain", state)

    def add_notes(self, unit: Unit, x: float, y: float, anchor: Anchor, with_name: bool = True) -> None:
        """Write the name of `unit`, if names are shown, and its settings below that, from (`x`, `y`) down."""
        if with_name and self.show_names:
            self.marks.append(self.create_name(unit.name, x, y, anchor, NOTE_SIZE))
            y += NOTE_SIZE + 2
        for index, setting in enumerate(symbols.format_unit_settings(unit)):
            self.marks.append(Text(NOTE, x, y + 4 + index * NOTE_SIZE, setting, NOTE_SIZE - 2, anchor))

    def add_wire(self, points: Sequence[Point], on: bool | None = None) -> None:
        self.marks.append(create_polyline(WIRES[on], points, 6))

    def add_junction(self, x: float, y: float, on: bool | None = None) -> None:
        self.marks.append(Circle(JUNCTIONS[on], x, y, 3.2))

    def add_synapse(self, synapse: Synapse, points: Sequence[Point], on: bool | None = None) -> None:
        """Draw a wire through `points` with the ending of `synapse` at the last one."""
        ending = symbols.get_ending(synapse)
        self.add_wire([*points[:-1], move_towards(points[-1], points[-2], symbols.get_ending_length(ending))], on)
        self.marks.append(symbols.draw_ending(ending, points[-1], points[-2], on))

    def add_outputs(self, unit: Unit, x: float, y: float) -> None:
        """Draw `unit` at (`x`, `y`), with an axon to the right that ends in the names of its outputs."""
        self.add_wire([(x, y), (x + get_radius(unit) + 24, y)], self.is_on(unit.name))
        self.add_unit(unit, x, y)
        x += get_radius(unit) + 31
        self.add_notes(unit, x, y + 18, "start", with_name=False)
        for output in list_outputs(self.net, unit):
            self.marks.append(label := self.create_name(output, x, y))
            x += label.width + 10


def get_radius(unit: Unit) -> float:
    """Return half the width of `unit`."""
    return RADIUS + symbols.compute_extra_width(unit, "plain") / 2


def list_outputs(net: Net, unit: Unit) -> list[str]:
    """Return the names of the outputs that `unit` drives."""
    return [output for output, source in net.outputs.items() if source == unit.name]


def has_unit_outputs(net: Net) -> bool:
    """Return whether `net` has units, and no output is driven directly by an input."""
    return bool(net.units) and set(net.input_signals).isdisjoint(net.outputs.values())
