"""Draw one unit and its input points: as a line in 2D, a plane in 3D, or otherwise a threshold on the axis of sums."""

from collections import Counter
from typing import Any

import numpy as np

from mplogic.diagrams.activity import format_probability
from mplogic.diagrams.plots.half_space import CUBE_EDGES, HalfSpace, intersect_plane_with_box, list_box_corners
from mplogic.diagrams.render.typography import format_display_number
from mplogic.diagrams.schematic.symbols import AMBER, BLACK, BLUE, GREY, LIGHT_GREY, WHITE

MAX_LABELLED_POINTS, _MAX_LABELLED_PROBABILITIES = 32, 8
_OBLIQUE_PROJECTION = np.array([[1, 0], [0.47, 0.34], [0, 1]])
"""Projects each axis of the cube onto the page, so that no plane with small integer weights is seen edge-on."""


def draw_space(axes: Any, space: HalfSpace) -> None:
    """Draw `space` and its heading on the matplotlib `axes`."""
    draw_panel = {2: _draw_square, 3: _draw_cube}.get(len(space.axes), _draw_sum_axis)
    draw_panel(axes, space)
    boundary_name = {1: "boundary", 2: "line", 3: "plane"}.get(len(space.axes), "hyperplane")
    draw_heading(
        axes,
        space.title,
        f"{boundary_name} {space.equation}" if space.weights.any() else "no boundary",
        *space.annotations,
    )


def draw_heading(axes: Any, title: str, *lines: str) -> None:
    """Draw `title` and up to three `lines`, the first emphasized. The height is fixed, so that panels stay aligned."""
    placement = {
        "xy": (0.5, 1),
        "xycoords": "axes fraction",
        "textcoords": "offset points",
        "ha": "center",
        "va": "top",
    }
    axes.annotate(title, xytext=(0, 58), weight="bold", size=12, color=BLACK, **placement)
    axes.annotate("\n".join(lines[:1]), xytext=(0, 42), size=min(11, 440 / len(lines[0])), color=BLUE, **placement)
    axes.annotate("\n".join(lines[1:]), xytext=(0, 27), size=8.5, color=GREY, **placement)


def draw_points(axes: Any, positions: np.ndarray, space: HalfSpace) -> None:
    """Draw the points of `space` at `positions`: filled if the unit fires, hollow if not, and small if unreachable."""
    size = float(np.clip(2500 / max(len(positions), 1), 12, 130))
    names = ("does not fire", "fires") if space.probabilities is None else ("p ≤ 0.5", "p > 0.5")
    if space.probabilities is not None and len(positions) == len(space.probabilities) <= _MAX_LABELLED_PROBABILITIES:
        for point, probability in zip(positions, space.probabilities, strict=True):
            text = f"p = {format_probability(probability)}"
            background = {"facecolor": WHITE, "edgecolor": "none", "pad": 1}
            axes.annotate(
                text, point, (-10, 4), textcoords="offset points", ha="right", size=8, bbox=background, zorder=5
            )
    for occurs in True, False:
        for fires in True, False:
            selected = positions[(space.fires == fires) & (space.is_reachable == occurs)]
            style = {
                "facecolors": (BLACK if occurs else LIGHT_GREY) if fires else WHITE,
                "edgecolors": BLACK if occurs else LIGHT_GREY,
            }
            label = names[fires] if occurs else None if fires else "never occurs"
            axes.scatter(*selected.T, size if occurs else size / 3, linewidths=min(size / 30, 1.5), zorder=4, **style)
            if len(selected) and (label or not occurs):
                axes.collections[-1].set_label(label or "never occurs")


def format_pattern(point: np.ndarray, space: HalfSpace) -> str:
    """Return the corner `point` of `space` as a string of digits, or of signs if the inputs are bipolar."""
    return (
        "".join(map(format_display_number, point))
        if space.bounds.min() >= 0
        else "".join("−0+"[int(np.sign(x)) + 1] for x in point)
    )


def draw_line(axes: Any, space: HalfSpace, **style: Any) -> None:
    """Draw the boundary of a two-input unit across the panel. `style` is passed to `axline`."""
    if space.weights.any():
        centre = space.bounds.mean(axis=1)
        nearest = centre + space.weights * (space.threshold - centre @ space.weights) / (space.weights @ space.weights)
        axis_limits = axes.get_xlim(), axes.get_ylim()
        axes.axline(nearest, nearest + space.weights[::-1] * [1, -1] / abs(space.weights).max(), **style)
        axes.set(xlim=axis_limits[0], ylim=axis_limits[1])


def _draw_square(axes: Any, space: HalfSpace) -> None:
    """Draw the two-dimensional `space` on `axes`: its line, its points, and the shaded region where it fires."""
    box = space.bounds + np.ptp(space.bounds, axis=1, keepdims=True) * [-1, 1] * (0.6 if space.at_corners else 0.15)
    axes.set(xlim=box[0], ylim=box[1], xlabel=space.axes[0], ylabel=space.axes[1], box_aspect=1)
    outline, firing_region = list_box_corners(box)[[0, 1, 3, 2]], []
    excess = outline @ space.weights - space.threshold
    for start, end in (0, 1), (1, 2), (2, 3), (3, 0):
        firing_region += [outline[start]] * bool(excess[start] >= 0)
        if (excess[start] < 0) != (excess[end] < 0):
            firing_region.append(
                outline[start] + (outline[end] - outline[start]) * excess[start] / (excess[start] - excess[end])
            )
    if firing_region and (space.fires_at_threshold or excess.any()):
        axes.fill(*np.transpose(firing_region), color=AMBER, alpha=0.35, linewidth=0)
    if space.at_corners:
        axes.plot(*list_box_corners(space.bounds)[[0, 1, 3, 2, 0]].T, color=LIGHT_GREY, linewidth=1)
        axes.set(xticks=space.bounds[0], yticks=space.bounds[1])
    draw_line(axes, space, color=BLUE, linewidth=2)
    draw_points(axes, space.points, space)


def _draw_cube(axes: Any, space: HalfSpace) -> None:
    """Draw the three-dimensional `space` on `axes`, as a plane through a cube in oblique projection."""

    def project_points(points: np.ndarray) -> np.ndarray:
        return (points - space.bounds[:, 0]) / np.ptp(space.bounds, axis=1) @ _OBLIQUE_PROJECTION

    corners = list_box_corners(space.bounds)
    for edge in CUBE_EDGES:  # corner 2 is the hidden one
        axes.plot(*project_points(corners[list(edge)]).T, color=GREY, linewidth=1, linestyle="--" if 2 in edge else "-")
    box, excess = space.bounds, corners @ space.weights - space.threshold
    if np.isclose([excess.min(), excess.max()], 0).any():  # the plane only touches the cube, so clip it to a larger one
        box = box + np.ptp(box, axis=1, keepdims=True) * [-0.12, 0.12]
    outline = project_points(intersect_plane_with_box(box, list_box_corners(box) @ space.weights - space.threshold))
    if len(outline):
        axes.fill(*outline.T, facecolor=(BLUE, 0.2), edgecolor=BLUE, linewidth=2, zorder=3)
        axes.scatter(*outline.T, 14, BLUE, zorder=3)
    draw_points(axes, project_points(space.points), space)
    for corner, position in zip(corners, project_points(corners), strict=True) if space.at_corners else ():
        label_offset = (0, 10) if corner[2] == space.bounds[2, 1] else (0, -17)
        axes.annotate(
            format_pattern(corner, space),
            position,
            label_offset,
            textcoords="offset points",
            ha="center",
            size=9,
            color=GREY,
        )
    axis_label_positions = [
        (0.5, -0.2, 0),
        (1.36, 0.02, np.degrees(np.arctan2(*_OBLIQUE_PROJECTION[1, ::-1]))),
        (-0.15, 0.5, 90),
    ]
    for name, (low, high), (x, y, angle) in zip(space.axes, space.bounds, axis_label_positions, strict=True):
        span = "" if space.at_corners else f" {format_display_number(low)} to {format_display_number(high)}"
        axes.text(x, y, f"{name}{span} →", rotation=angle, ha="center", va="center", color=BLACK, zorder=6)
    axes.set(xlim=(-0.25, 1.65), ylim=(-0.32, 1.58), box_aspect=1)
    axes.set_axis_off()


def _draw_sum_axis(axes: Any, space: HalfSpace) -> None:
    """Draw each point at its weighted sum, stacking points with equal sums."""
    sums, heights, stack_heights = space.points @ space.weights, [], Counter[float]()
    low, high = min(sums.min(), space.threshold), max(sums.max(), space.threshold)
    margin = 0.2 * (high - low) or 1
    for position in np.round((sums - low) / margin * 8).tolist():
        stack_heights[position] += 1
        heights.append(stack_heights[position])
    positions = np.column_stack([sums, heights])
    axes.axvspan(space.threshold, high + margin, color=AMBER, alpha=0.35, linewidth=0)
    axes.axvline(space.threshold, color=BLUE, linewidth=2)
    draw_points(axes, positions, space)
    if space.at_corners and space.axes and len(sums) <= MAX_LABELLED_POINTS and len(stack_heights) <= 8:
        for point, position in zip(space.points, positions, strict=True):
            axes.annotate(
                format_pattern(point, space),
                position,
                (0, 9),
                textcoords="offset points",
                ha="center",
                size=8,
                color=GREY,
            )
    axes.set(xlim=(low - margin, high + margin), ylim=(0, max(heights) + 1), yticks=[], xlabel=space.sum, box_aspect=1)
    if len(values := np.unique(sums.round(9))) <= 8:
        axes.set_xticks(values, map(format_display_number, values))
