"""Draw a run as a timing diagram."""

from collections.abc import Iterator, Sequence

import numpy as np

from mplogic.base.messages import format_count, get_display_width
from mplogic.diagrams.render.scene import Mark, MarkStyle, Scene, Text, create_polygon, create_polyline
from mplogic.diagrams.render.typography import escape_unprintable, format_display_number, format_labels
from mplogic.diagrams.schematic.legend import add_captions
from mplogic.diagrams.schematic.symbols import AMBER, LABEL, LIGHT_BLUE, NOTE, WIRES
from mplogic.simulation.runs import Run

_MAX_STEPS, _MAX_SIGNALS = 64, 32
_ROW_PITCH, _WAVEFORM_HEIGHT = 30, 18
_GRID_STYLE, _INPUT_STYLE, _UNIT_STYLE = (
    MarkStyle("grid", "#dde2e9", width=1),
    MarkStyle("input", fill=LIGHT_BLUE),
    MarkStyle("other", fill=AMBER),
)


def build_timing_diagram(run: Run) -> Scene:
    """Return the first steps of the first run in `run`. Each signal is scaled to its own range."""
    signals = [(name, values if run.runs is None else values[:1].ravel()) for name, values in run.signals]
    if len(signals) > _MAX_SIGNALS:
        drawn_indices = [*range(_MAX_SIGNALS // 2), *range(len(signals) - _MAX_SIGNALS // 2, len(signals))]
    else:
        drawn_indices = list(range(len(signals)))
    step_count = min(run.steps, _MAX_STEPS) if run.runs != 0 else 0
    states = [escape_unprintable(state) for state in run.states[0][:step_count]] if run.table and step_count else []
    step_width = max([28 if step_count <= 24 else 14, *(8 * get_display_width(state) + 12 for state in states)])
    bottom = (len(drawn_indices) + bool(states)) * _ROW_PITCH
    name_labels = format_labels(signals[index][0] for index in drawn_indices)
    scene = Scene(f"{format_count(len(signals), 'signal')} over {format_count(run.steps, 'step')}")
    scene.marks += [
        create_polyline(_GRID_STYLE, [(t * step_width, -4), (t * step_width, bottom)]) for t in range(step_count + 1)
    ]
    scene.marks.append(Text(NOTE, -10, -8, "t", 12, "end"))
    scene.marks += [
        Text(NOTE, (t + 0.5) * step_width, -8, str(t), 12, "middle")
        for t in range(0, step_count, max(28 // step_width, 1))
    ]
    if states:
        scene.marks.append(Text(LABEL, -10, bottom - 9, "state", 15, "end"))
        scene.marks += [Text(LABEL, (t + 0.5) * step_width, bottom - 9, x, 13, "middle") for t, x in enumerate(states)]
    for row, index in enumerate(drawn_indices, 1):
        name, values = signals[index]
        baseline, (text, subscript) = row * _ROW_PITCH - 5, name_labels[name]
        scene.marks.append(Text(LABEL, -10, baseline - 4, text, 15, "end", subscript))
        if step_count:
            scene.marks += _draw_waveform(
                values[:step_count], baseline, step_width, _INPUT_STYLE if index < len(run.inputs) else _UNIT_STYLE
            )
    truncations = [
        (step_count, run.steps, "step"),
        (len(drawn_indices), len(signals), "signal"),
        (1, run.runs or 1, "run"),
    ]
    add_captions(
        scene,
        [
            f"Showing {drawn_count} of {format_count(count, noun)}."
            for drawn_count, count, noun in truncations
            if drawn_count < count
        ],
    )
    return scene


def _draw_waveform(values: np.ndarray, baseline: float, step_width: float, fill: MarkStyle) -> Iterator[Mark]:
    """Yield the marks of one signal, whose `values` per step are drawn upwards from the y coordinate `baseline`."""
    low, high = min(float(values.min()), 0), max(float(values.max()), 1)
    heights: Sequence[float] = (baseline - _WAVEFORM_HEIGHT * (values - low) / (high - low)).tolist()
    points = [((t + side) * step_width, y) for t, y in enumerate(heights) for side in (0, 1)]
    yield create_polygon(fill, [(0, baseline), *points, (len(heights) * step_width, baseline)])
    yield create_polyline(WIRES[None], points)
    if not np.isin(values, (0, 1)).all():
        yield Text(
            NOTE,
            len(heights) * step_width + 8,
            baseline - 4,
            f"{format_display_number(low)} to {format_display_number(high)}",
            12,
        )
