"""Draw dense layers as a mesh: one straight line per synapse, with a width that grows with its weight."""

import math
from collections.abc import Iterator

from mplogic.diagrams.render.scene import Circle, Mark, MarkStyle, Point, create_polyline
from mplogic.diagrams.render.typography import format_display_number
from mplogic.diagrams.schematic.symbols import BLACK, BLUE, SOLID
from mplogic.diagrams.styles.canvas import Canvas
from mplogic.net.net import Net

_MAX_SPARSE_SYNAPSES = 30
"""With more real weights than this, labelled wires no longer fit on a slide."""
_ROW_PITCH, _MIN_LAYER_GAP = 54, 190
_LINE_WIDTHS = 0.5, 0.9, 1.4, 2.1, 3.0


def is_layered(net: Net) -> bool:
    """Return whether units read only the previous layer, without vetoes or delays, and the last is the outputs."""
    levels = net.levels
    return (
        bool(net.units)
        and sorted(net.outputs.values()) == sorted(_group_by_layer(net)[-1])
        and all(unit.synapses for unit in net.units)
        and all(
            levels[source] == levels[unit.name] - 1 and not inhibits and not delay
            for unit in net.units
            for source, _, inhibits, delay in unit.synapses
        )
    )


def is_dense(net: Net) -> bool:
    """Return whether `net` is layered and has enough real weights to be drawn as a mesh by default."""
    return net.model == "real" and net.synapse_count > _MAX_SPARSE_SYNAPSES and is_layered(net)


def draw_mesh(canvas: Canvas) -> None:
    """Draw the net, which must satisfy `is_layered`."""
    net = canvas.net
    positions = _compute_positions(net)
    canvas.marks += _draw_synapses(net, positions)
    for name in net.input_signals:
        x, y = positions[name]
        canvas.marks += [Circle(SOLID, x, y, 5), canvas.create_name(name, x - 13, y, "end")]
    for unit in net.units:
        add_unit = canvas.add_outputs if unit.name in net.outputs.values() else canvas.add_unit
        add_unit(unit, *positions[unit.name])
    canvas.captions.append(
        f"A thicker line is a larger weight, up to {format_display_number(_get_max_weight(net))}. A dashed line is a "
        "negative one."
    )


def _group_by_layer(net: Net) -> list[list[str]]:
    layers: list[list[str]] = [[] for _ in range(max(net.levels.values()) + 1)]
    for name in [*net.input_signals, *(unit.name for unit in net.units)]:
        layers[net.levels[name]].append(name)
    return layers


def _compute_positions(net: Net) -> dict[str, Point]:
    """Return the centre of each signal. Layers are centred vertically, and short ones are spread out."""
    layers = [*_group_by_layer(net)[:-1], list(net.outputs.values())]
    height = _ROW_PITCH * max(map(len, layers))
    gap = max(_MIN_LAYER_GAP, height // len(layers))
    return {
        name: (depth * gap, (row - (len(layer) - 1) / 2) * min(height // len(layer), 2 * _ROW_PITCH))
        for depth, layer in enumerate(layers)
        for row, name in enumerate(layer)
    }


def _draw_synapses(net: Net, positions: dict[str, Point]) -> Iterator[Mark]:
    max_weight = _get_max_weight(net) or 1
    for unit in net.units:
        for source, weight, _, _ in unit.synapses:
            width_level = max(math.ceil(abs(weight) / max_weight * len(_LINE_WIDTHS)), 1)
            name, colour = ("negative", BLUE) if weight < 0 else ("positive", BLACK)
            style = MarkStyle(f"{name} {width_level}", colour, width=_LINE_WIDTHS[width_level - 1], dashed=weight < 0)
            yield create_polyline(style, [positions[source], positions[unit.name]])


def _get_max_weight(net: Net) -> float:
    return max(abs(synapse.weight) for unit in net.units for synapse in unit.synapses)
