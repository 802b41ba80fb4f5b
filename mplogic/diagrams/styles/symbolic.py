"""Draw one unit as the general model: inputs x_i, weights w_i, the threshold as a weight on x_0 = -1, a sum and f."""

from mplogic.diagrams.render.scene import Box, Circle, Text, create_rounded_box, move_towards
from mplogic.diagrams.render.typography import format_display_number, format_labels
from mplogic.diagrams.schematic import symbols
from mplogic.diagrams.schematic.symbols import BODIES, LABEL, NAME_SIZE, SOLID
from mplogic.diagrams.styles.canvas import Canvas, has_unit_outputs, list_outputs
from mplogic.net.net import Net
from mplogic.net.unit import Synapse

_MAX_ROWS = 6
"""With more synapses, an ellipsis replaces those in the middle."""
_ROW_PITCH, _SUM_X, _SUM_RADIUS, _TRANSFER_X, _TRANSFER_SIDE = 52, 250, 34, 370, 68
_WEIGHT_X = 70


def is_single_unit(net: Net) -> bool:
    return len(net.units) == 1 and has_unit_outputs(net) and bool(net.outputs)


def draw_symbolic(canvas: Canvas) -> None:
    """Draw the only unit of the net. A last input named like `xn` gets an ellipsis, and a legend lists the values."""
    (unit,) = canvas.net.units
    indices = [str(index + 1) for index in range(len(unit.synapses))]
    rows: list[tuple[str, Synapse] | None] = list(zip(indices, unit.synapses, strict=True))
    is_general = len(rows) > 1 and unit.synapses[-1].source in {f"{unit.synapses[0].source[0]}{x}" for x in ("n", "_n")}
    if is_general:
        indices[-1], rows[-1] = "n", ("n", unit.synapses[-1])
    if is_general or len(rows) > _MAX_ROWS:
        rows = [*rows[:-1][: _MAX_ROWS - 2], None, rows[-1]]
    _add_bias_row(canvas, top := -len(rows) / 2 * _ROW_PITCH)
    for position, row in enumerate(rows, 1):
        y = top + position * _ROW_PITCH
        if row is None:
            canvas.marks += [Circle(SOLID, x, y + offset, 1.6) for x in (-16, _WEIGHT_X) for offset in (-12, -4, 4)]
        else:
            _add_input_row(canvas, *row, y)
    right = _TRANSFER_X + _TRANSFER_SIDE
    canvas.add_synapse(Synapse(""), [(_SUM_X + _SUM_RADIUS, 0), (_TRANSFER_X, 0)])
    canvas.add_synapse(Synapse(""), [(right, 0), (right + 60, 0)])
    canvas.marks += [
        Circle(BODIES[None], _SUM_X, 0, _SUM_RADIUS),
        Text(LABEL, _SUM_X, 11, "Σ", 32, "middle"),
        Text(LABEL, (_SUM_X + _SUM_RADIUS + _TRANSFER_X) / 2 - 4, -9, "s", NAME_SIZE, "middle"),
        create_rounded_box(BODIES[None], Box(_TRANSFER_X, -_SUM_RADIUS, right, _SUM_RADIUS), 6),
        Text(LABEL, right - _TRANSFER_SIDE / 2, -_SUM_RADIUS - 9, "f", NAME_SIZE, "middle"),
        symbols.draw_transfer_curve(unit.transfer, right - _TRANSFER_SIDE / 2, 0, 24, 18),
    ]
    canvas.marks += [canvas.create_name(x, right + 67, 20 * i) for i, x in enumerate(list_outputs(canvas.net, unit))]
    canvas.captions.append(
        "The output is f(s), where s sums each input times its weight. The threshold T is a weight too."
    )
    if canvas.show_legend:
        values = [
            f"w{i} = {format_display_number(s.weight)}"
            for i, s in zip(indices, unit.synapses, strict=True)
            if not s.inhibits
        ]
        values += [f"T = {format_display_number(unit.threshold)}", f"f is {unit.transfer}"]
        canvas.captions.append(", ".join([*values, *symbols.format_unit_settings(unit)]) + ".")


def _add_bias_row(canvas: Canvas, y: float) -> None:
    """Draw the constant input -1. It is called x_0 unless the net has a signal of that name."""
    value = Text(LABEL, -7, y + 6, "−1", NAME_SIZE, "end")
    if ("x", "0") not in format_labels(canvas.net.levels).values():
        value = value._replace(text="= −1")
        canvas.marks.append(Text(LABEL, value.left - 2, y + 6, "x", NAME_SIZE, "end", "0"))
    weight = Text(LABEL, _WEIGHT_X - 12, y - 9, "w", NAME_SIZE, "middle", "0")
    canvas.marks += [value, weight, Text(LABEL, weight.left + weight.width + 4, y - 9, "= T", NAME_SIZE)]
    _add_connection(canvas, Synapse(""), y)


def _add_input_row(canvas: Canvas, index: str, synapse: Synapse, y: float) -> None:
    """Draw the input of `synapse` and its weight, whose subscript is `index`."""
    name = canvas.create_name(synapse.source, -7, y, "end")
    canvas.marks.append(name._replace(text=name.text[0], subscript="n") if index == "n" else name)
    _add_connection(canvas, synapse._replace(weight=1), y)
    if not synapse.inhibits:
        canvas.marks.append(Text(LABEL, _WEIGHT_X, y - 9, "w", NAME_SIZE, "middle", index))
    if synapse.delay:
        canvas.marks += symbols.draw_delay_box(synapse.delay, 8, y)


def _add_connection(canvas: Canvas, synapse: Synapse, y: float) -> None:
    corner = 2 * _WEIGHT_X - 20, y
    canvas.add_synapse(synapse, [(0, y), corner, move_towards((_SUM_X, 0), corner, _SUM_RADIUS)])
