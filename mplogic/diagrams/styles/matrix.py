"""Draw a net as its weight matrix, with a row for each unit and a column for each signal that is read."""

import math
from collections import defaultdict
from collections.abc import Sequence

from mplogic.base import limits
from mplogic.diagrams.render.scene import MarkStyle, Text, create_polygon
from mplogic.diagrams.render.typography import estimate_text_width, format_display_number
from mplogic.diagrams.schematic.symbols import AMBER, LABEL, LIGHT_GREY, NOTE, VERMILION, format_unit_settings
from mplogic.diagrams.styles.canvas import NOTE_SIZE, Canvas, has_unit_outputs
from mplogic.diagrams.styles.recurrent import MAX_DEFAULT_UNITS
from mplogic.net.net import Net
from mplogic.net.unit import Synapse

_MAX_NUMBERED_COLUMNS = 32
"""With more columns or rows the numbers would be illegible on a slide, so only the colours remain."""
_MAX_WIDTH, _ROW_HEIGHT, _SHADE_COUNT = 1200, 23, 8
_NEGATIVE_COLOUR = "#6aaee4"
_VETO = MarkStyle("veto", fill=VERMILION)
_Column = tuple[str, int]
"""A signal and the delay with which it is read."""


def has_small_matrix(net: Net) -> bool:
    return has_unit_outputs(net) and 0 < len(_list_columns(net)) * len(net.units) <= limits.DRAWN_UNITS**2


def is_densely_recurrent(net: Net) -> bool:
    """Return whether `net` is too large for a ring, and most pairs of its units read each other."""
    edges = {(synapse.source, unit.name) for unit in net.units for synapse in unit.synapses}
    return len(net.units) > MAX_DEFAULT_UNITS and 2 * sum(edge[::-1] in edges for edge in edges) > len(net.units) ** 2


def draw_matrix(canvas: Canvas) -> None:
    """Draw the weights as coloured cells, followed by a column of thresholds unless all are 0."""
    units, columns = canvas.net.units, _list_columns(canvas.net)
    column_indices, cells = {column: index for index, column in enumerate(columns)}, defaultdict(list)
    for row, unit in enumerate(units):
        for synapse in unit.synapses:
            cells[row, column_indices[synapse.source, synapse.delay]].append(synapse)
    texts = {position: _format_cell(synapses) for position, synapses in cells.items()}
    has_numbers = max(len(units), len(columns)) <= _MAX_NUMBERED_COLUMNS
    height = _ROW_HEIGHT if has_numbers else _ROW_HEIGHT * 25 / max(len(units), len(columns))
    width = (
        max(estimate_text_width(text, NOTE_SIZE) for text in ["t−00", *texts.values()]) + 4 if has_numbers else height
    )
    name_width = max(canvas.measure_name(name, NOTE_SIZE) for name, _ in columns) + 4
    width = max(width, min(name_width, _MAX_WIDTH / len(columns))) if has_numbers else width
    max_weight = max(abs(_sum_weights(synapses)) for synapses in cells.values())
    for (row, column), synapses in cells.items():
        style = _get_cell_style(_sum_weights(synapses) / (max_weight or 1))
        style = _VETO if not has_numbers and any(synapse.inhibits for synapse in synapses) else style
        _add_rectangle(canvas, style, column * width, row * height, width, height)
    for row, column in ((r, c) for r in range(len(units)) for c in range(len(columns))) if has_numbers else ():
        style, text = (LABEL, texts[row, column]) if (row, column) in texts else (NOTE, "0")
        canvas.marks.append(Text(style, (column + 0.5) * width, (row + 0.7) * height, text, NOTE_SIZE, "middle"))
    right = len(columns) * width
    _add_rectangle(canvas, MarkStyle("frame", LIGHT_GREY, width=1), 0, 0, right, len(units) * height)
    _add_column_names(canvas, columns, width, name_width)
    row_step = math.ceil(NOTE_SIZE / height)
    annotations = [_format_row_annotation(canvas, row) for row in range(len(units))]
    for row in range(0, len(units), row_step):
        y = (row + 0.5) * height
        canvas.marks.append(canvas.create_name(units[row].name, -7, y, "end", NOTE_SIZE))
        if annotations[row]:
            canvas.marks.append(Text(NOTE, right + 7, y + 4.5, annotations[row], NOTE_SIZE))
    canvas.captions.append(
        "A row holds the weights into one unit. Amber is positive and blue negative, darkest at "
        f"±{format_display_number(max_weight)}."
    )


def _list_columns(net: Net) -> list[_Column]:
    """Return the signals that are read, with each of their delays: the inputs first, and then the units."""
    ranks = {name: rank for rank, name in enumerate([*net.input_signals, *(unit.name for unit in net.units)])}
    columns = {(synapse.source, synapse.delay) for unit in net.units for synapse in unit.synapses}
    return sorted(columns, key=lambda column: (ranks[column[0]], column[1]))


def _sum_weights(synapses: Sequence[Synapse]) -> float:
    return sum(synapse.weight for synapse in synapses if not synapse.inhibits)


def _format_cell(synapses: Sequence[Synapse]) -> str:
    vetoes = {bool(synapse.inhibits) for synapse in synapses}
    return ", ".join([format_display_number(_sum_weights(synapses))] * (False in vetoes) + ["veto"] * (True in vetoes))


def _format_row_annotation(canvas: Canvas, row: int) -> str:
    """Return the threshold of the unit in `row`, unless every threshold is 0, and its settings."""
    units = canvas.net.units
    threshold = [f"T = {format_display_number(units[row].threshold)}"] * any(unit.threshold for unit in units)
    return ", ".join([*threshold, *format_unit_settings(units[row])])


def _get_cell_style(fraction: float) -> MarkStyle:
    """Return the fill for a weight that is `fraction`, from -1 to 1, of the largest magnitude."""
    shade, colour = math.ceil(abs(fraction) * _SHADE_COUNT), AMBER if fraction > 0 else _NEGATIVE_COLOUR
    channels = bytes(round(255 - (255 - channel) * shade / _SHADE_COUNT) for channel in bytes.fromhex(colour[1:]))
    return MarkStyle(f"{'positive' if fraction > 0 else 'negative'} {shade}", fill=f"#{channels.hex()}")


def _add_rectangle(canvas: Canvas, style: MarkStyle, x: float, y: float, width: float, height: float) -> None:
    canvas.marks.append(create_polygon(style, [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]))


def _add_column_names(canvas: Canvas, columns: Sequence[_Column], width: float, name_width: float) -> None:
    """Label the `columns`, each `width` wide. Wider names are staggered on up to three lines, and then thinned out."""
    span = math.ceil(name_width / width)
    step, line_count = (1, span) if span <= 3 and width >= _ROW_HEIGHT else (span, 1)
    has_mixed_delays = len({delay for _, delay in columns}) > 1
    for index, (name, delay) in list(enumerate(columns))[::step]:
        x, y = (index + 0.5) * width, -11 - 15 * (index % line_count + has_mixed_delays)
        canvas.marks.append(canvas.create_name(name, x, y, "middle", NOTE_SIZE))
        if has_mixed_delays:
            canvas.marks.append(Text(NOTE, x, -6, f"t−{delay}" if delay else "t", NOTE_SIZE - 2, "middle"))
    if not has_mixed_delays and (delay := columns[0][1]) > 1:
        canvas.captions.append(f"Every synapse takes {delay} steps.")
