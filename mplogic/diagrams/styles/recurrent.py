"""Draw units that read each other, on a ring or as one layer. Equal synapses in both directions share one line."""

import cmath
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mplogic.diagrams.render.scene import Anchor, Box, MarkStyle, Path, Point, Text, create_rounded_box
from mplogic.diagrams.render.typography import format_display_number
from mplogic.diagrams.schematic import symbols
from mplogic.diagrams.schematic.symbols import COLOURS, NAME_SIZE, NOTE, WHITE, WIRES
from mplogic.diagrams.styles.canvas import NOTE_SIZE, Canvas, get_radius, has_unit_outputs, list_outputs
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

MAX_UNITS = 12
"""With more units, the weights on the lines overlap."""
MAX_DEFAULT_UNITS = 6
_LAYER_PITCH, _RING_PITCH, _STUB_LENGTH, _LOOP_LENGTH = 170, 170, 46, 62
_PARALLEL_ANGLE = 0.42
"""The angle, in radians, between two lines that join the same units."""
_LABEL_BACKGROUND = MarkStyle("background", fill=WHITE)


class _Placement(NamedTuple):
    """A unit's centre, and the unit vectors along which its inputs, its axon and its own loop lie."""

    unit: Unit
    centre: complex
    input_direction: complex
    output_direction: complex
    loop_direction: complex
    input_clearance: float = 0
    """The extra length that takes its inputs past the arcs."""

    def get_point(self, direction: complex, distance: float = 0) -> complex:
        """Return the point at `distance` from the rim in `direction`."""
        return self.centre + direction * (get_radius(self.unit) + distance)


class _Arc(NamedTuple):
    bend: float
    """The angle, in radians, at which it leaves the straight line between its units."""
    label_fraction: float
    """The position of the weight along it, from 0 at its target to 1 at its source."""


def has_few_units(net: Net) -> bool:
    return has_unit_outputs(net) and len(net.units) <= MAX_UNITS


def is_fully_connected(net: Net) -> bool:
    """Return whether `net` has from 3 to `MAX_DEFAULT_UNITS` units, of which each reads all others."""
    names = {unit.name for unit in net.units}
    return 3 <= len(names) <= MAX_DEFAULT_UNITS and all(
        names <= {unit.name, *(synapse.source for synapse in unit.synapses)} for unit in net.units
    )


def has_lateral_inhibition(net: Net) -> bool:
    """Return whether `net` is fully connected, and no unit excites another."""
    return is_fully_connected(net) and all(
        symbols.get_ending(synapse) != "excites" or synapse.source in (unit.name, *net.input_signals)
        for unit in net.units
        for synapse in unit.synapses
    )


def draw_ring(canvas: Canvas) -> None:
    """Draw the units clockwise on a circle, with their ports on the outside."""
    units, placements = canvas.net.units, []
    radius = _RING_PITCH / 2 / math.sin(math.pi / max(len(units), 2)) * 1.2
    for index, unit in enumerate(units):
        outward = cmath.rect(1, math.tau * (index - 0.5) / len(units) - math.pi / 2)
        sources = {synapse.source for synapse in unit.synapses}
        spread = cmath.rect(1, 1.2 if unit.name in sources else 0.5 * bool(sources & set(canvas.net.input_signals)))
        placements.append(_Placement(unit, radius * outward, outward / spread, outward * spread, outward))
    # Diagonals cross at their midpoints, so their labels are nearer to one end.
    _draw_placements(
        canvas,
        placements,
        lambda span: _Arc(0, 0.5 if span in (1, len(units) - 1) else 0.4 - 0.1 * (2 * span == len(units))),
    )


def draw_layer(canvas: Canvas) -> None:
    """Draw the units in a row, with inputs from below, axons upwards, and arcs between them."""
    clearance = _LAYER_PITCH / 5 * max(len(canvas.net.units) - 2, 0)
    placements = [
        _Placement(unit, index * _LAYER_PITCH, 1j, -1j, cmath.rect(1, -0.8), clearance)
        for index, unit in enumerate(canvas.net.units)
    ]
    # The midpoint of an arc of even span is on the input of a unit, so its label moves aside.
    _draw_placements(canvas, placements, lambda span: _Arc(1.35 * (1 - 1 / span), 0.5 - (1 - span % 2) * 0.35 / span))


def _draw_placements(canvas: Canvas, placements: Sequence[_Placement], get_arc: Callable[[int], _Arc]) -> None:
    """Draw the placed units and their synapses. `get_arc` maps the index distance of two units to their arc."""
    indices = {placement.unit.name: index for index, placement in enumerate(placements)}
    synapses = defaultdict(list)
    for target, placement in enumerate(placements):
        for synapse in placement.unit.synapses:
            if synapse.source in indices and synapse.weight:
                synapses[indices[synapse.source], target].append(synapse._replace(source=""))
    delays = {synapse.delay for group in synapses.values() for synapse in group}
    common_delay, labels = (1 if delays == {1} else 0), list[tuple[Synapse, complex]]()
    for first, second in sorted({(min(pair), max(pair)) for pair in synapses}):
        start, end = placements[first], placements[second]
        if first == second:
            labels += _add_loops(canvas, start, synapses[first, first])
        else:
            lines = _pair_synapses(synapses[first, second], synapses[second, first])
            labels += _add_arcs(canvas, start, end, lines, get_arc(second - first))
    for synapse, position in labels:
        _add_weight(canvas, synapse, position, common_delay)
    for placement in placements:
        _add_ports(canvas, placement)
        canvas.add_unit(placement.unit, *_to_point(placement.centre))
    if common_delay and any(not s.delay for unit in canvas.net.units for s in unit.synapses):
        canvas.captions.append("Every synapse between units takes one step.")


def _pair_synapses(forward: list[Synapse], backward: list[Synapse]) -> list[tuple[Synapse, bool, bool]]:
    """Return a synapse for each line between two units, and whether it ends at the first and at the second."""
    if sorted(forward) == sorted(backward):
        return [(synapse, True, True) for synapse in forward]
    return [(synapse, False, True) for synapse in forward] + [(synapse, True, False) for synapse in backward]


def _add_arcs(
    canvas: Canvas, start: _Placement, end: _Placement, lines: list[tuple[Synapse, bool, bool]], arc: _Arc
) -> Iterator[tuple[Synapse, complex]]:
    """Draw `lines` side by side along `arc`. Yield the label position of each."""
    chord = end.centre - start.centre
    for index, (synapse, ends_at_start, ends_at_end) in enumerate(lines):
        turn = cmath.rect(1, arc.bend + _PARALLEL_ANGLE * (index - (len(lines) - 1) / 2))
        directions, reach = (chord / abs(chord) * turn, -chord / abs(chord) / turn), abs(chord) / 4
        fraction = arc.label_fraction if ends_at_start else 1 - arc.label_fraction
        yield (
            synapse,
            _add_curve(canvas, synapse, (start, end), directions, (ends_at_start, ends_at_end), reach, fraction),
        )


def _add_loops(canvas: Canvas, placement: _Placement, synapses: list[Synapse]) -> Iterator[tuple[Synapse, complex]]:
    """Draw the `synapses` of a unit onto itself. Yield the label position of each."""
    for index, synapse in enumerate(synapses):
        turn, reach = cmath.rect(1, 0.4 + 0.2 * index), _LOOP_LENGTH + 36 * index
        directions = placement.loop_direction / turn, placement.loop_direction * turn
        yield synapse, _add_curve(canvas, synapse, (placement, placement), directions, (False, True), reach, 0.5)


def _add_curve(
    canvas: Canvas,
    synapse: Synapse,
    placements: tuple[_Placement, _Placement],
    directions: tuple[complex, complex],
    has_endings: tuple[bool, bool],
    reach: float,
    fraction: float,
) -> complex:
    """Draw a Bézier curve between two rims, with control points at the distance `reach` along `directions`.

    Return the point at `fraction` of it.
    """
    ending, ends, controls = symbols.get_ending(synapse), [], []
    for placement, direction, has_ending in zip(placements, directions, has_endings, strict=True):
        ends.append(placement.get_point(direction, symbols.get_ending_length(ending) * has_ending))
        controls.append(placement.get_point(direction, reach))
        if has_ending:
            canvas.marks.append(
                symbols.draw_ending(ending, _to_point(placement.get_point(direction)), _to_point(controls[-1]))
            )
    points = [ends[0], *controls, ends[1]]
    style = WIRES[None]._replace(name=f"wire {ending}", stroke=COLOURS[ending])
    canvas.marks.insert(0, Path(style, _to_point(points[0]), (tuple(map(_to_point, points[1:])),)))
    return sum(math.comb(3, i) * fraction**i * (1 - fraction) ** (3 - i) * point for i, point in enumerate(points))


def _add_weight(canvas: Canvas, synapse: Synapse, position: complex, common_delay: int) -> None:
    """Write the weight of `synapse` on its line, and its delay unless that is `common_delay`."""
    parts = [format_display_number(synapse.weight)] * (not synapse.inhibits)
    parts += [f"t−{synapse.delay}"] * (synapse.delay != common_delay)
    if parts:
        ending, (x, y) = symbols.get_ending(synapse), _to_point(position)
        text = Text(MarkStyle(f"{ending} weight", fill=COLOURS[ending]), x, y + 5, ", ".join(parts), 14, "middle")
        box = Box(text.left - 2, y - 8, text.left + text.width + 2, y + 8)
        canvas.marks += [create_rounded_box(_LABEL_BACKGROUND, box, 4), text]


def _add_ports(canvas: Canvas, placement: _Placement) -> None:
    """Draw the synapses from the inputs into a unit, and its axon with its names and settings."""
    unit, net = placement.unit, canvas.net
    synapses = [synapse for synapse in unit.synapses if synapse.source in net.input_signals]
    has_weights = any(synapse.weight != 1 or synapse.delay for synapse in synapses)
    length = placement.input_clearance + _STUB_LENGTH * (1 + has_weights / 2 + (len(synapses) - 1) / 4)
    for index, synapse in enumerate(synapses):
        direction = placement.input_direction * cmath.rect(
            1, min(0.45, 1.3 / len(synapses)) * (index - (len(synapses) - 1) / 2)
        )
        canvas.add_synapse(synapse, [_to_point(placement.get_point(direction, x)) for x in (length, 0)])
        canvas.marks.append(_create_port_name(canvas, synapse.source, placement, direction, length))
        if synapse.weight != 1 or synapse.delay:
            _add_weight(canvas, synapse, placement.get_point(direction, length - 22), 0)
    outputs, direction = list_outputs(net, unit), placement.output_direction
    length = _STUB_LENGTH * bool(outputs and net.inputs)
    if length:
        canvas.add_wire([_to_point(placement.get_point(direction, x)) for x in (0, length)])
    names = [unit.name] * (canvas.show_names and unit.name not in outputs) + outputs
    texts = [_create_port_name(canvas, name, placement, direction, length) for name in names]
    origin = _create_port_name(canvas, unit.name, placement, direction, length)
    texts += [
        origin._replace(style=NOTE, text=x, subscript="", size=NOTE_SIZE) for x in symbols.format_unit_settings(unit)
    ]
    step = math.copysign(NAME_SIZE + 1, direction.imag)
    canvas.marks += [text._replace(y=text.y + index * step) for index, text in enumerate(texts)]


def _create_port_name(canvas: Canvas, name: str, placement: _Placement, direction: complex, distance: float) -> Text:
    """Return the label `name` just beyond `distance` from the rim in `direction`."""
    anchor: Anchor = "start" if direction.real > 0.3 else "end" if direction.real < -0.3 else "middle"
    return canvas.create_name(name, *_to_point(placement.get_point(direction, distance + 12)), anchor)


def _to_point(position: complex) -> Point:
    return position.real, position.imag
