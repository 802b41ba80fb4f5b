"""Scatter plots of the result of `explore`: its first cost against each of the others."""

import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

from mplogic.base.files import write_atomically
from mplogic.base.option_validation import check_extension
from mplogic.diagrams.drawing import render_scene
from mplogic.diagrams.render.scene import Circle, Mark, MarkStyle, Scene, Text, create_polyline
from mplogic.diagrams.render.svg import to_svg
from mplogic.diagrams.schematic.legend import add_captions
from mplogic.diagrams.schematic.symbols import LABEL, NOTE
from mplogic.net.costs import HEADINGS, format_cost
from mplogic.synthesis.pareto import Tradeoffs

EXTENSIONS = (".svg", ".png", ".pdf", ".tikz", ".tex")
_WIDTH, _HEIGHT, _GAP, _INSET = 260, 180, 75, 16
_GRID_STYLE, _AXIS_STYLE = MarkStyle("grid", "#dde2e9", width=1), MarkStyle("axis", "#5b6573", width=1)
_OPTIMAL_STYLE, _DOMINATED_STYLE = MarkStyle("kept", fill="#0b66ad"), MarkStyle("beaten", "#8a8f98", width=1.2)


def draw_tradeoffs(tradeoffs: Tradeoffs, path: str | os.PathLike[str]) -> None:
    """Write the plots of `tradeoffs` to `path`, whose extension selects the format."""
    extension = os.path.splitext(path)[1].lower()
    check_extension(extension, EXTENSIONS, path)
    write_atomically(path, render_scene(build_pareto_scene(tradeoffs), extension))


def build_mime_bundle(tradeoffs: Tradeoffs) -> dict[str, Any]:
    """Return the notebook representation of `tradeoffs`: the table above the plots."""
    from html import escape

    return {"text/html": f"<pre>{escape(repr(tradeoffs))}</pre>{to_svg(build_pareto_scene(tradeoffs))}"}


def build_pareto_scene(tradeoffs: Tradeoffs) -> Scene:
    y_cost, *other_costs = tradeoffs.costs
    scene = Scene(f"The {HEADINGS[y_cost]} of {len(tradeoffs)} nets against their other costs")
    for index, x_cost in enumerate(other_costs):
        row, column = divmod(index, 2)
        scene.marks += _draw_panel(tradeoffs, x_cost, y_cost, column * (_WIDTH + _GAP), row * (_HEIGHT + _GAP))
    add_captions(scene, ["Dots are numbered as in the list." + " Rings are beaten nets." * bool(tradeoffs.beaten)])
    return scene


class _Scale:
    """Maps a cost to a distance along its axis. The scale is logarithmic if the costs span more than a factor of 8."""

    def __init__(self, values: Sequence[float], length: float) -> None:
        self._low, self._high, self._length = min(values), max(values), length
        self._logarithmic = self._high > 8 * self._low > 0

    def __call__(self, value: float) -> float:
        low, position, high = (math.log(x) if self._logarithmic else x for x in (self._low, value, self._high))
        return _INSET + (self._length - 2 * _INSET) * ((position - low) / (high - low) if high > low else 0.5)

    def compute_ticks(self) -> list[float]:
        low, high = self._low, self._high
        rounded = [digit * 10.0**power for power in range(-9, 20) for digit in (1, 2, 5)]
        if self._logarithmic:
            inside = [value for value in rounded if low <= value <= high]
            return inside[:: 1 + len(inside) // 7]
        step = next(value for value in rounded if value >= max((high - low) / 5, high % 1 == low % 1 == 0))
        return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)] if high > low else [low]


def _draw_panel(tradeoffs: Tradeoffs, x_cost: str, y_cost: str, left: float, top: float) -> Iterator[Mark]:
    """Yield the plot of the cost `y_cost` against `x_cost`, with its top left corner at (`left`, `top`)."""
    all_choices, bottom = tradeoffs.choices + tradeoffs.beaten, top + _HEIGHT
    x_scale = _Scale([choice.get_cost(x_cost) for choice in all_choices], _WIDTH)
    y_scale = _Scale([choice.get_cost(y_cost) for choice in all_choices], _HEIGHT)
    for tick in x_scale.compute_ticks():
        yield create_polyline(_GRID_STYLE, [(left + x_scale(tick), top), (left + x_scale(tick), bottom)])
        yield Text(NOTE, left + x_scale(tick), bottom + 15, format_cost(x_cost, tick), 11, "middle")
    for tick in y_scale.compute_ticks():
        yield create_polyline(_GRID_STYLE, [(left, bottom - y_scale(tick)), (left + _WIDTH, bottom - y_scale(tick))])
        yield Text(NOTE, left - 6, bottom - y_scale(tick) + 4, format_cost(y_cost, tick), 11, "end")
    yield create_polyline(_AXIS_STYLE, [(left, top), (left, bottom), (left + _WIDTH, bottom)])
    yield Text(LABEL, left + _WIDTH / 2, bottom + 33, HEADINGS[x_cost], 13, "middle")
    yield Text(LABEL, left, top - 8, HEADINGS[y_cost], 13, "middle")
    points = [
        (left + x_scale(choice.get_cost(x_cost)), bottom - y_scale(choice.get_cost(y_cost))) for choice in all_choices
    ]
    optimal_points = points[: len(tradeoffs)]
    yield from (
        Circle(_DOMINATED_STYLE, *point, 3) for point in points[len(optimal_points) :] if point not in optimal_points
    )
    yield from (Circle(_OPTIMAL_STYLE, *point, 3.5) for point in optimal_points)
    labels: dict[tuple[float, float], list[str]] = {}  # dots that lie close share a label
    for number, point in enumerate(optimal_points, tradeoffs.first_number):
        nearby_points = (other for other in labels if abs(other[0] - point[0]) < 14 and abs(other[1] - point[1]) < 11)
        labels.setdefault(next(nearby_points, point), []).append(str(number))
    yield from (Text(LABEL, x + 5, y - 5, ",".join(numbers), 11) for (x, y), numbers in labels.items())
