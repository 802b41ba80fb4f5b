"""Draw two layers as a crossbar: each unit has one input line, with a mark where it crosses a signal that it reads."""

from mplogic.diagrams.render.scene import Box, Circle, MarkStyle, Text, create_rounded_box
from mplogic.diagrams.render.typography import format_display_number
from mplogic.diagrams.schematic import symbols
from mplogic.diagrams.schematic.symbols import COLOURS, JUNCTIONS, LABEL, LIGHT_GREY, RADIUS, WHITE
from mplogic.diagrams.styles.canvas import NOTE_SIZE, Canvas, get_radius, has_unit_outputs
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

_INPUT_PITCH, _OUTPUT_PITCH = 32, 54
_MAX_SCHEMATIC_SYNAPSES = 24
"""With more synapses into the first layer, a row for each no longer fits a slide."""
_ENDING_DESCRIPTIONS = {"excites": "a dot excites", "vetoes": "a ring inhibits", "subtracts": "a square subtracts"}


def has_two_layers(net: Net) -> bool:
    """Return whether the hidden units read only inputs and the output units only those, each once and without delay."""
    hidden, output_units = _split_layers(net)
    layers = (hidden, set(net.input_signals)), (output_units, {unit.name for unit in hidden})
    return (
        has_unit_outputs(net)
        and bool(hidden and output_units)
        and not net.has_delays
        and all(
            len(sources.intersection(synapse.source for synapse in unit.synapses)) == len(unit.synapses)
            for units, sources in layers
            for unit in units
        )
    )


def is_large_decoder(net: Net) -> bool:
    """Return whether `net`, which has two layers, ORs many hidden units that each read every input."""
    hidden, output_units = _split_layers(net)
    return (
        net.model != "real"
        and len(hidden) * len(net.inputs) > _MAX_SCHEMATIC_SYNAPSES
        and all(len(unit.synapses) == len(net.inputs) for unit in hidden)
        and all(unit.threshold == 1 for unit in output_units)
    )


def draw_crossbar(canvas: Canvas) -> None:
    """Draw the inputs as rows, the hidden units as columns, and the output units as rows below them."""
    net = canvas.net
    hidden, output_units = _split_layers(net)
    name_widths = [canvas.measure_name(unit.name, NOTE_SIZE) for unit in hidden if canvas.show_names]
    pitch = max([*name_widths, *(2 * get_radius(unit) for unit in hidden)]) + 10
    columns = {unit.name: (index + 0.5) * pitch for index, unit in enumerate(hidden)}
    rows = {name: index * _INPUT_PITCH for index, name in enumerate(net.input_signals)}
    right, unit_y = len(hidden) * pitch, len(rows) * _INPUT_PITCH + RADIUS + 10
    output_rows = [unit_y + 86 + index * _OUTPUT_PITCH for index in range(len(output_units))]
    for name, y in rows.items():
        canvas.add_wire([(0, y), (right, y)], canvas.is_on(name))
        canvas.marks.append(canvas.create_name(name, -7, y, "end"))
    for unit in hidden:
        x = columns[unit.name]
        canvas.add_synapse(Synapse(""), [(x, -12), (x, unit_y - RADIUS)])
        canvas.add_wire([(x, unit_y), (x, output_rows[-1] + 12)], canvas.is_on(unit.name))
        canvas.add_unit(unit, x, unit_y)
        canvas.add_notes(unit, x + 4, unit_y + RADIUS + 14, "start")
        for synapse in unit.synapses:
            _add_crossing(canvas, synapse, x, rows[synapse.source])
    for unit, y in zip(output_units, output_rows, strict=True):
        canvas.add_synapse(Synapse(""), [(0, y), (right + 20, y)])
        canvas.add_outputs(unit, right + 20 + get_radius(unit), y)
        for synapse in unit.synapses:
            _add_crossing(canvas, synapse, columns[synapse.source], y)
    endings = {symbols.get_ending(synapse) for unit in net.units for synapse in unit.synapses}
    descriptions = [text for ending, text in _ENDING_DESCRIPTIONS.items() if ending in endings]
    canvas.captions.append(f"Each mark on the line into a unit is a synapse: {', '.join(descriptions)}.")


def _split_layers(net: Net) -> tuple[list[Unit], list[Unit]]:
    """Return the units that drive no output, and those that drive one."""
    drivers = set(net.outputs.values())
    return [unit for unit in net.units if unit.name not in drivers], [
        unit for unit in net.units if unit.name in drivers
    ]


def _add_crossing(canvas: Canvas, synapse: Synapse, x: float, y: float) -> None:
    ending, on = symbols.get_ending(synapse), canvas.is_on(synapse.source)
    if ending == "excites":
        canvas.marks.append(Circle(JUNCTIONS[on], x, y, 5))
    else:
        colour = LIGHT_GREY if on is False else COLOURS[ending]
        style = MarkStyle(
            f"{ending} crossing{' off' * (on is False)}", colour, WHITE if ending == "vetoes" else colour, 2
        )
        box = Box(x - 5, y - 5, x + 5, y + 5)
        canvas.marks.append(Circle(style, x, y, 5) if ending == "vetoes" else create_rounded_box(style, box, 0))
    if abs(synapse.weight) != 1:
        canvas.marks.append(Text(LABEL, x + 6, y - 6, format_display_number(synapse.weight), NOTE_SIZE))
