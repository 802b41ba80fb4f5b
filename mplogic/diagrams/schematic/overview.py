"""The summary of a net that is too large to draw: its unit count per layer, and how to draw a part."""

import math
import shlex
from collections import Counter
from itertools import islice

from mplogic.base import limits
from mplogic.base.messages import format_count, format_option, is_command_line
from mplogic.diagrams.render.scene import Box, Scene, Text, create_polyline, create_rounded_box
from mplogic.diagrams.schematic.layout.columns import assign_columns
from mplogic.diagrams.schematic.legend import add_captions
from mplogic.diagrams.schematic.symbols import BODIES, LABEL, NOTE, WIRES
from mplogic.net.cone import extract_cone, find_used_inputs
from mplogic.net.net import Net
from mplogic.net.unit import Unit

_MAX_BARS, _BAR_PITCH, _MAX_BAR_LENGTH = 16, 22, 340
_PREFERRED_CONE_SIZE, _MAX_CANDIDATE_OUTPUTS = 20, 500


def is_drawable(net: Net) -> bool:
    """Return whether `net` is within the size limits of a schematic."""
    return (
        len(net.units) <= limits.DRAWN_UNITS
        and max(net.synapse_count, len(net.outputs), len(find_used_inputs(net))) <= limits.DRAWN_SYNAPSES
        and _compute_wire_length(net) <= limits.DRAWN_WIRE_LENGTH
    )


def _compute_wire_length(net: Net) -> int:
    """Return the number of columns between each signal and its farthest reader, summed over the signals."""
    column, span = assign_columns(net), Counter[str]()
    for unit in net.units:
        for source, *_ in unit.synapses:
            span[source] = max(span[source], abs(column[unit.name] - column[source]))
    return span.total()


def format_net_size(net: Net) -> str:
    counts = len(net.inputs), len(net.outputs), len(net.units), net.synapse_count
    return ", ".join(map(format_count, counts, ("input", "output", "unit", "synapse")))


def format_cone_suggestion(net: Net) -> str:
    """Return a sentence on how to draw part of `net`, naming an output whose cone is drawable if one is found."""
    units = {unit.name: unit for unit in net.units}
    cone_sizes = {
        output: _count_cone_units(units, source)
        for output, source in islice(net.outputs.items(), _MAX_CANDIDATE_OUTPUTS)
    }
    drawable_sizes = {output: size for output, size in cone_sizes.items() if size is not None}
    output = min(drawable_sizes, key=lambda name: abs(drawable_sizes[name] - _PREFERRED_CONE_SIZE), default=None)
    if output is None or not is_drawable(extract_cone(net, [output])):
        return (
            f"To see a part, choose an output with {format_option('outputs')}; for all, "
            f"{format_option('layout', 'graphviz')}."
        )
    option_text = format_option("outputs", shlex.quote(output) if is_command_line() else output)
    return f"To see a part, choose outputs: {option_text} draws {format_count(drawable_sizes[output], 'unit')}."


def build_overview(net: Net) -> Scene:
    """Return a bar chart of the units per layer, or per range of layers if there are many."""
    levels = Counter(max(net.levels[unit.name], 1) for unit in net.units)
    max_level = max(levels, default=0)
    layers_per_bar = max(1, math.ceil(max_level / _MAX_BARS))
    layer_ranges = [
        range(first, min(first + layers_per_bar, max_level + 1)) for first in range(1, max_level + 1, layers_per_bar)
    ]
    counts = [sum(levels[level] for level in layer_range) for layer_range in layer_ranges]
    scene = Scene(f"A summary by layer of a net with {format_net_size(net)}")
    scene.marks += [
        Text(NOTE, -8, -8, "layers" if layers_per_bar > 1 else "layer", 13, "end"),
        Text(NOTE, 4, -8, "units", 13),
    ]
    for index, (layer_range, count) in enumerate(zip(layer_ranges, counts, strict=True)):
        top, length = index * _BAR_PITCH + 3, max(_MAX_BAR_LENGTH * count / max(counts), 2)
        scene.marks += [
            Text(
                LABEL,
                -8,
                top + 13,
                f"{layer_range[0]}–{layer_range[-1]}" if len(layer_range) > 1 else str(layer_range[0]),
                14,
                "end",
            ),
            create_rounded_box(BODIES[None]._replace(width=1.2), Box(0, top, length, top + 16), 0),
            Text(LABEL, length + 7, top + 13, f"{count:,}", 14),
        ]
    scene.marks.append(create_polyline(WIRES[None], [(0, 0), (0, len(layer_ranges) * _BAR_PITCH + 1)]))
    scene.marks.append(Text(LABEL, scene.compute_bounds().left, -38, format_net_size(net), 17))
    add_captions(scene, ["The net is too large to draw whole.", format_cone_suggestion(net)])
    return scene


def _count_cone_units(units: dict[str, Unit], source: str) -> int | None:
    """Return the number of units in the cone of `source`, or None if it exceeds the drawing limits."""
    visited, pending, synapse_count = set(), [source], 0
    while pending:
        if (name := pending.pop()) in units and name not in visited:
            visited.add(name)
            synapse_count += len(units[name].synapses)
            if len(visited) > limits.DRAWN_UNITS or synapse_count > limits.DRAWN_SYNAPSES:
                return None
            pending += [synapse.source for synapse in units[name].synapses]
    return len(visited)
