"""The symbols of a schematic. Each has a distinct shape or line width, so colour is never the only cue."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from mplogic.diagrams.render.scene import (
    Box,
    Circle,
    Mark,
    MarkStyle,
    Point,
    Text,
    create_polygon,
    create_polyline,
    create_rounded_box,
    move_towards,
)
from mplogic.diagrams.render.typography import estimate_text_width, format_display_number
from mplogic.net.transfer import TRANSFERS
from mplogic.net.unit import Synapse, Unit

DiagramStyle = Literal["plain", "classic", "mesh", "crossbar", "grid", "layer", "ring", "matrix", "symbolic"]
Ending = Literal["excites", "vetoes", "subtracts"]

# Vermilion, blue and amber are distinguishable for colour-blind viewers.
BLACK, GREY, LIGHT_GREY, WHITE = "#1b2430", "#5d6875", "#9ea7b3", "#ffffff"
VERMILION, BLUE, AMBER, LIGHT_BLUE = "#c8450c", "#0b66ad", "#ffcf56", "#edf2f9"
COLOURS: dict[Ending, str] = {"excites": BLACK, "vetoes": VERMILION, "subtracts": BLUE}

LABEL, NOTE, SOLID = MarkStyle("label", fill=BLACK), MarkStyle("note", fill=GREY), MarkStyle("solid", fill=BLACK)
NEGATIVE, WARNING = MarkStyle("negative", fill=BLUE), MarkStyle("warning", fill=VERMILION)
WIRES = {
    None: MarkStyle("wire", BLACK),
    True: MarkStyle("wire on", BLACK, width=2.6),
    False: MarkStyle("wire off", LIGHT_GREY, width=1.2),
}
JUNCTIONS = {
    None: MarkStyle("fork", fill=BLACK),
    True: MarkStyle("fork", fill=BLACK),
    False: MarkStyle("fork off", fill=LIGHT_GREY),
}
"""`WIRES` and `JUNCTIONS` are keyed by whether the signal is on, or None if that is not shown."""
BODIES = {
    None: MarkStyle("unit", BLACK, LIGHT_BLUE, 1.8),
    "fires": MarkStyle("unit fires", BLACK, AMBER, 3),
    "quiet": MarkStyle("unit quiet", GREY, WHITE, 1.4),
    "vetoed": MarkStyle("unit vetoed", VERMILION, WHITE, 2, dashed=True),
}
DELAY, _CURVE = MarkStyle("delay", BLACK, WHITE, 1.2), MarkStyle("curve", GREY, width=1.4)

RADIUS, NAME_SIZE = 22, 17
_THRESHOLD_SIZE, _SMALL_THRESHOLD_SIZE, _DELAY_SIZE = 18, 13, 12


class Body(NamedTuple):
    """A unit's outline: a circle, extended vertically for many synapses and to the right for a long threshold."""

    x: float
    y: float
    """The centre of the circle."""
    extra_height: float = 0
    """The height that is added both above and below the circle."""
    extra_width: float = 0

    @property
    def box(self) -> Box:
        rise = RADIUS + self.extra_height
        return Box(self.x - RADIUS, self.y - rise, self.x + RADIUS + self.extra_width, self.y + rise)


def get_ending(synapse: Synapse) -> Ending:
    return "vetoes" if synapse.inhibits else "subtracts" if synapse.weight < 0 else "excites"


def get_ending_length(ending: Ending) -> float:
    """Return the gap, in pixels, that a wire leaves before the unit for `ending`."""
    return {"excites": 9, "vetoes": 10, "subtracts": 5}[ending]


def draw_ending(ending: Ending, rim: Point, outside: Point, on: bool | None = None, tag: str = "") -> Mark:
    """Return the arrowhead, circle or bar at `rim` of a wire from `outside`, greyed if `on` is False."""
    colour, name = (LIGHT_GREY, f"{ending} off") if on is False else (COLOURS[ending], ending)
    dx, dy = move_towards((0, 0), (outside[0] - rim[0], outside[1] - rim[1]), 1)

    def transform_point(along: float, across: float) -> Point:
        return rim[0] + along * dx - across * dy, rim[1] + along * dy + across * dx

    if ending == "vetoes":
        return Circle(MarkStyle(name, colour, WHITE, 1.7), *transform_point(5.8, 0), 4.2, tag)
    if ending == "subtracts":
        return create_polygon(
            MarkStyle(name, fill=colour),
            [
                transform_point(3.2, -4.5),
                transform_point(3.2, 4.5),
                transform_point(6.2, 4.5),
                transform_point(6.2, -4.5),
            ],
            tag,
        )
    return create_polygon(
        MarkStyle(name, fill=colour),
        [transform_point(0.5, 0), transform_point(11.5, 4.3), transform_point(11.5, -4.3)],
        tag,
    )


def format_unit_settings(unit: Unit) -> list[str]:
    """Return labels for the gain and start value of `unit`, omitting defaults."""
    return [f"gain {format_display_number(unit.gain)}"] * (unit.gain != 1) + [
        f"starts at {format_display_number(unit.start)}"
    ] * bool(unit.start)


def compute_extra_width(unit: Unit, style: DiagramStyle) -> float:
    """Return the width, beyond that of a circle, that `unit` needs to hold its threshold."""
    width = estimate_text_width(format_display_number(unit.threshold), _SMALL_THRESHOLD_SIZE)
    return max(0, math.ceil(width - (RADIUS - 5 if style == "classic" else 2 * RADIUS - 10)))


def draw_unit(unit: Unit, body: Body, style: DiagramStyle, state: str | None = None, tag: str = "") -> Iterator[Mark]:
    """Yield the outline and threshold of `unit`, and the curve of a transfer function other than the step."""
    mark_style, box = BODIES[state], body.box
    if style == "classic" and not state:
        mark_style = mark_style._replace(fill=WHITE)
    if body.extra_height or body.extra_width:
        yield create_rounded_box(mark_style, box, RADIUS, tag=tag)
    else:
        yield Circle(mark_style, body.x, body.y, RADIUS, tag)
    right = box.right
    if style == "classic":
        right -= RADIUS
        yield create_rounded_box(SOLID, box._replace(left=right), RADIUS, left_radius=0)
    text, centre_x = format_display_number(unit.threshold), (box.left + right) / 2 + (style == "classic")
    size = max(_SMALL_THRESHOLD_SIZE, min(_THRESHOLD_SIZE, (right - box.left - 7) // estimate_text_width(text, 1)))
    tag = tag.replace("unit", "threshold")
    if unit.transfer == "step":
        yield Text(LABEL, centre_x, body.y + 0.36 * size, text, size, "middle", tag=tag)
    else:
        yield draw_transfer_curve(unit.transfer, centre_x, body.y - 9, min(9, (right - box.left) / 4))
        yield Text(LABEL, centre_x, body.y + 10, text, _SMALL_THRESHOLD_SIZE, "middle", tag=tag)


def draw_transfer_curve(transfer: str, x: float, y: float, half_width: float = 9, half_height: float = 5) -> Mark:
    """Return a small plot of the function `transfer`, centred on (`x`, `y`). It is dashed for a stochastic unit."""
    inputs = np.linspace(-1, 2, 4) if transfer == "piecewise" else np.linspace(-6, 6, 25)
    if transfer in ("step", "sign"):
        inputs = np.array([-1, -1e-9, 1e-9, 1])
    outputs = TRANSFERS[transfer].function(inputs)
    xs, ys = (np.interp(values, (values[0], values[-1]), (-1, 1)).tolist() for values in (inputs, outputs))
    mark_style = _CURVE._replace(name="chance", dashed=True) if transfer == "stochastic" else _CURVE
    return create_polyline(
        mark_style,
        [(x + half_width * curve_x, y - half_height * curve_y) for curve_x, curve_y in zip(xs, ys, strict=True)],
    )


def compute_delay_width(delay: int) -> float:
    return math.ceil(estimate_text_width(f"t−{delay}", _DELAY_SIZE)) + 6


def draw_delay_box(delay: int, left: float, y: float) -> Iterator[Mark]:
    """Yield a box on a wire, labelled `t−delay`."""
    width = compute_delay_width(delay)
    yield create_rounded_box(DELAY, Box(left, y - 8, left + width, y + 8), 2)
    yield Text(LABEL, left + width / 2, y + 4.3, f"t−{delay}", _DELAY_SIZE, "middle")
