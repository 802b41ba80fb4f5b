"""A format-independent drawing as a list of marks. Lengths are CSS pixels, and y increases downwards."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mplogic.diagrams.render.typography import SUBSCRIPT_SIZE, estimate_text_width

Point = tuple[float, float]
Anchor = Literal["start", "middle", "end"]
MARGIN = 10
_KAPPA = 0.5523
"""The distance of the control points along the tangents, per radius, of a cubic Bézier quarter circle."""


class MarkStyle(NamedTuple):
    """A named style. Text is drawn in the `fill` colour."""

    name: str
    stroke: str | None = None
    fill: str | None = None
    width: float = 1.5
    dashed: bool = False


class Path(NamedTuple):
    """A path from `start`. A segment of one point is a straight line, and one of three points a cubic Bézier curve."""

    style: MarkStyle
    start: Point
    segments: tuple[tuple[Point, ...], ...]
    closed: bool = False
    tag: str = ""
    """Identifies the mark to the scripts of the interactive page."""


class Circle(NamedTuple):
    style: MarkStyle
    x: float
    y: float
    radius: float
    tag: str = ""


class Text(NamedTuple):
    """One line of text on the baseline `y`."""

    style: MarkStyle
    x: float
    y: float
    text: str
    size: float
    anchor: Anchor = "start"
    subscript: str = ""
    tag: str = ""

    @property
    def width(self) -> float:
        return estimate_text_width(self.text, self.size) + estimate_text_width(
            self.subscript, self.size * SUBSCRIPT_SIZE
        )

    @property
    def left(self) -> float:
        return self.x - self.width * {"start": 0, "middle": 0.5, "end": 1}[self.anchor]


Mark = Path | Circle | Text


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top


@dataclass
class Scene:
    """Marks in drawing order, and a one-sentence description for accessibility."""

    description: str
    marks: list[Mark] = field(default_factory=list)

    def compute_bounds(self) -> Box:
        """Return the bounding box of the marks."""
        xs, ys = zip(*[point for mark in self.marks for point in get_bounding_points(mark)] or [(0, 0)], strict=True)
        return Box(min(xs), min(ys), max(xs), max(ys))

    def compute_frame(self) -> Box:
        """Return the bounding box rounded to integer pixels, plus a margin."""
        left, top, right, bottom = self.compute_bounds()
        return Box(
            math.floor(left) - MARGIN, math.floor(top) - MARGIN, math.ceil(right) + MARGIN, math.ceil(bottom) + MARGIN
        )

    def collect_text(self) -> str:
        return "".join(mark.text + mark.subscript for mark in self.marks if isinstance(mark, Text))


def get_bounding_points(mark: Mark) -> Iterator[Point]:
    """Yield points whose bounding box contains `mark`."""
    if isinstance(mark, Path):
        yield mark.start
        yield from (point for step in mark.segments for point in step)
    elif isinstance(mark, Circle):
        yield from ((mark.x + side, mark.y + side) for side in (-mark.radius, mark.radius))
    else:
        yield mark.left, mark.y - 0.8 * mark.size
        yield mark.left + mark.width, mark.y + 0.25 * mark.size


def create_polyline(style: MarkStyle, points: Sequence[Point], corner_radius: float = 0, tag: str = "") -> Path:
    """Return a path through `points`, with corners rounded to at most `corner_radius`."""
    points = [point for point, previous in zip(points, [None, *points], strict=False) if point != previous]
    segments: list[tuple[Point, ...]] = []
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        if before[1] == corner[1] == after[1]:
            continue
        if not corner_radius:
            segments.append((corner,))
            continue
        radius = min(corner_radius, math.dist(before, corner) / 2, math.dist(corner, after) / 2)
        segments += _create_corner_segments(
            move_towards(corner, before, radius), corner, move_towards(corner, after, radius)
        )
    return Path(style, points[0], (*segments, (points[-1],)), tag=tag)


def create_polygon(style: MarkStyle, points: Sequence[Point], tag: str = "") -> Path:
    return Path(style, points[0], tuple((point,) for point in points[1:]), True, tag)


def create_rounded_box(
    style: MarkStyle, box: Box, radius: float, left_radius: float | None = None, tag: str = ""
) -> Path:
    left, top, right, bottom = box
    left_corner_radius = radius if left_radius is None else left_radius
    segments = (
        *_create_corner_segments((right - radius, top), (right, top), (right, top + radius)),
        *_create_corner_segments((right, bottom - radius), (right, bottom), (right - radius, bottom)),
        *_create_corner_segments(
            (left + left_corner_radius, bottom), (left, bottom), (left, bottom - left_corner_radius)
        ),
        *_create_corner_segments((left, top + left_corner_radius), (left, top), (left + left_corner_radius, top)),
    )
    return Path(style, (left + left_corner_radius, top), segments, True, tag)


def move_towards(start: Point, end: Point, distance: float) -> Point:
    """Return the point at `distance` from `start` in the direction of `end`."""
    fraction = distance / (math.dist(start, end) or 1)
    return start[0] + (end[0] - start[0]) * fraction, start[1] + (end[1] - start[1]) * fraction


def format_coordinate(value: float) -> str:
    """Format `value` with at most one decimal."""
    return f"{round(value, 1) + 0:g}" if abs(value) < 1e5 else f"{value:.0f}"


def _create_corner_segments(start: Point, corner: Point, end: Point) -> list[tuple[Point, ...]]:
    """Return a line to `start`, and a curve around `corner` to `end`."""
    first, second = (move_towards(endpoint, corner, _KAPPA * math.dist(endpoint, corner)) for endpoint in (start, end))
    return [(start,), (first, second, end)]
