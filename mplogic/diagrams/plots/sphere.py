"""Draw units as spherical caps. A unit's plane cuts a cap, centred on its weight vector, from a sphere of inputs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mplogic.diagrams.plots.half_space import CUBE_EDGES, HalfSpace
from mplogic.diagrams.plots.panels import MAX_LABELLED_POINTS, draw_heading, draw_points, format_pattern
from mplogic.diagrams.schematic.symbols import AMBER, BLACK, BLUE, GREY, LIGHT_GREY
from mplogic.net.net import Net
from mplogic.simulation.predict import build_boundary_weights
from mplogic.simulation.real_valued import compute_input_signals

_CIRCLE_ANGLES = np.linspace(0, 2 * np.pi, 361)
_IMAGE_SIZE = 500


class Cap(NamedTuple):
    """The points of the unit sphere that lie within `angle` of `centre`."""

    centre: np.ndarray
    angle: float

    @staticmethod
    def from_weights(weights: np.ndarray, threshold: float) -> Cap:
        """Return the cap on which the dot product with `weights` reaches `threshold`.

        >>> round(np.degrees(Cap.from_weights(np.array([0.0, 2.0]), 1).angle))
        60
        """
        if not (length := float(np.linalg.norm(weights))):
            return Cap(np.eye(len(weights))[-1], np.pi * (threshold <= 0))
        return Cap(weights / length, float(np.arccos(np.clip(threshold / length, -1, 1))))

    def compute_rim(self) -> np.ndarray:
        """Return points on the boundary circle of a three-dimensional cap."""
        _, x_axis, y_axis = np.linalg.svd(self.centre[None])[2]
        ring = np.outer(np.cos(_CIRCLE_ANGLES), x_axis) + np.outer(np.sin(_CIRCLE_ANGLES), y_axis)
        return np.cos(self.angle) * self.centre + np.sin(self.angle) * ring


def project_onto_sphere(space: HalfSpace) -> tuple[np.ndarray, Cap]:
    """Return the corners of `space`, centred and scaled onto the unit sphere, and the unit's cap on that sphere."""
    centre, scale = space.bounds.mean(axis=1), np.ptp(space.bounds, axis=1) / 2 * len(space.axes) ** 0.5
    return (space.points - centre) / scale, Cap.from_weights(
        space.weights * scale, space.threshold - space.weights @ centre
    )


def lift_rows(net: Net, names: Sequence[str], rows: np.ndarray) -> tuple[np.ndarray, list[Cap]]:
    """Return `rows` lifted onto a hemisphere of one more dimension, and the caps of the units in `names`.

    A net with a lifting radius lifts them vertically. Otherwise stereographic projection maps its balls and planes to
    caps.
    """
    signals, weights, input_count = (
        compute_input_signals(net, rows),
        build_boundary_weights(net, list(names)),
        len(net.inputs),
    )
    thresholds = {unit.name: unit.threshold for unit in net.units}
    columns = [(column, thresholds[name]) for column, name in zip(weights.T, names, strict=True)]
    if net.lifting and (radius := net.lifting.radius):
        return signals / radius, [Cap.from_weights(column * radius, threshold) for column, threshold in columns]
    squares = (signals[:, :input_count] ** 2).sum(axis=1, keepdims=True)
    radius = 1.6 * float(squares.max()) ** 0.5 or 1.0  # keeps the rows away from the rim
    points = np.hstack([2 * radius * signals[:, :input_count], radius**2 - squares]) / (radius**2 + squares)
    curvatures = [column[input_count] * radius**2 if net.lifting else 0 for column, _ in columns]
    planes = zip(columns, curvatures, strict=True)
    return points, [
        Cap.from_weights(np.append(radius * w[:input_count], -curvature - t), t - curvature)
        for (w, t), curvature in planes
    ]


def draw_unit_cap(axes: Any, space: HalfSpace, points: np.ndarray, cap: Cap) -> None:
    """Draw the `cap` of the unit in `space`, with `points` on the sphere and the weight vector."""
    is_labelled = space.at_corners and len(points) <= MAX_LABELLED_POINTS and points.shape[1] <= 3
    annotations = [f"the cap of {space.equation}", *space.annotations]
    if points.shape[1] == 3:
        view = _select_view(cap, points)
        draw_sphere(axes, view, [cap], [AMBER], [BLUE])
        positions, centre = points @ view[:2].T, view[:2] @ cap.centre
        for edge in CUBE_EDGES if space.at_corners else ():
            axes.plot(*positions[list(edge)].T, color=GREY, linewidth=0.7)
        annotations += ["(brackets: on the far side)"] * is_labelled
    else:
        positions, centre = points, cap.centre
        if points.shape[1] != 2:  # only the angle between a point and the weights matters
            cosines, centre = np.clip(points @ cap.centre, -1, 1), np.array([0, 1])
            positions = np.column_stack([np.sqrt(1 - cosines**2), cosines])
            annotations.append("each point lies at its angle from the weights")
        elif space.at_corners:
            axes.plot(*positions[[0, 1, 3, 2, 0]].T, color=LIGHT_GREY, linewidth=1)
        draw_circle(axes, [Cap(centre, cap.angle)], [AMBER], [BLUE])
    arrow = {"arrowstyle": "-|>", "color": BLACK, "linewidth": 1.5, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", 0.85 * centre, (0, 0), arrowprops=arrow, zorder=5)
    axes.annotate(
        "w",
        0.3 * centre,
        (4, 4) if centre[0] * centre[1] <= 0 else (4, -11),
        textcoords="offset points",
        style="italic",
        color=BLACK,
        size=12,
    )
    draw_points(axes, positions, space)
    for corner, point, position in zip(space.points, points, positions, strict=True) if is_labelled else ():
        text = (
            f"({format_pattern(corner, space)})"
            if len(point) == 3 and point @ view[2] < 0
            else format_pattern(corner, space)
        )
        label_offset = position / (np.linalg.norm(position) or 1) * [20, 15]
        axes.annotate(
            text, position, label_offset, textcoords="offset points", ha="center", va="center", size=9, color=GREY
        )
    draw_heading(axes, space.title, f"fires within {np.degrees(cap.angle):.0f}° of its weights w", *annotations)


def draw_circle(axes: Any, caps: Sequence[Cap], fill_colours: Sequence[str], edge_colours: Sequence[str]) -> None:
    """Draw two-dimensional `caps` as arcs of the unit circle."""
    _set_up_axes(axes)
    for cap, fill, edge in list(zip(caps, fill_colours, edge_colours, strict=True))[::-1]:
        angles = np.arctan2(cap.centre[1], cap.centre[0]) + np.linspace(-cap.angle, cap.angle, 181)
        arc = np.column_stack([np.cos(angles), np.sin(angles)])
        axes.fill(*arc.T, color=fill, alpha=0.3, linewidth=0)
        axes.plot(*arc.T, color=fill, linewidth=5, solid_capstyle="butt")
        axes.plot(*arc[[0, -1]].T, color=edge, linewidth=1.5 if 0 < cap.angle < np.pi else 0)


def draw_sphere(
    axes: Any,
    view: np.ndarray,
    caps: Sequence[Cap],
    fill_colours: Sequence[str],
    edge_colours: Sequence[str],
    is_hemisphere: bool = False,
) -> None:
    """Draw `caps` on a sphere, earlier ones on top. The rows of `view` point right, up and at the viewer."""
    from matplotlib.colors import to_rgb

    x, y = np.meshgrid(*[np.linspace(-1, 1, _IMAGE_SIZE)] * 2)
    depth = np.sqrt(np.maximum(1 - x**2 - y**2, 0))
    surface, colours = np.dstack([x, y, depth]) @ view, np.ones((_IMAGE_SIZE, _IMAGE_SIZE, 3))
    for cap, fill in list(zip(caps, fill_colours, strict=True))[::-1]:
        colours[surface @ cap.centre >= np.cos(cap.angle)] = 1 - (0.3 if is_hemisphere else 0.55) * (
            1 - np.array(to_rgb(fill))
        )
    light = 0.86 + 0.14 * np.clip(0.8 * depth - 0.35 * x + 0.45 * y, 0, 1)
    is_visible = (depth > 0) & ((surface[..., 2] >= 0) | (not is_hemisphere))
    axes.imshow(np.dstack([colours * light[..., None], is_visible]), extent=(-1, 1, -1, 1), origin="lower")
    _set_up_axes(axes, outline=not is_hemisphere)
    rims = [(Cap(np.array([0, 0, 1.0]), np.pi / 2), GREY)] * is_hemisphere + list(zip(caps, edge_colours, strict=True))
    for cap, edge in (rim_entry for rim_entry in rims if 0 < rim_entry[0].angle < np.pi):
        rim = cap.compute_rim()
        positions, width = rim @ view.T, 1.8 if len(caps) == 1 else 1 if len(caps) <= 20 else 0.5
        is_rim_visible = (rim[:, 2] >= -1e-9) | (not is_hemisphere)
        axes.plot(
            *np.where(is_rim_visible & (positions[:, 2] >= 0), positions.T[:2], np.nan), color=edge, linewidth=width
        )
        if not is_hemisphere:
            axes.plot(*np.where(positions[:, 2] < 0, positions.T[:2], np.nan), color=edge, linewidth=1, linestyle="--")


def compute_view(azimuth: float, elevation: float) -> np.ndarray:
    """Return the view matrix for `azimuth` and `elevation` in degrees. At azimuth 0 the first axis points right."""
    azimuth_radians, elevation_radians = np.radians([azimuth, elevation])
    right = np.array([np.cos(azimuth_radians), np.sin(azimuth_radians), 0])
    to_viewer = np.array(
        [
            np.sin(azimuth_radians) * np.cos(elevation_radians),
            -np.cos(azimuth_radians) * np.cos(elevation_radians),
            np.sin(elevation_radians),
        ]
    )
    return np.array([right, np.cross(to_viewer, right), to_viewer])


def _select_view(cap: Cap, points: np.ndarray) -> np.ndarray:
    """Return a view nearly side-on to `cap`, in which no two `points` overlap and none appears on the wrong side."""

    def compute_penalty(view: np.ndarray) -> float:
        positions = np.vstack([points[:8], np.zeros(3)]) @ view[:2].T
        nearest = (np.linalg.norm(positions[:, None] - positions, axis=2) + np.eye(len(positions))).min()
        in_front = points[:8] - 2 * np.outer(np.minimum(points[:8] @ view[2], 0), view[2])
        misleading = (in_front @ cap.centre >= np.cos(cap.angle) - 0.05) != (
            points[:8] @ cap.centre >= np.cos(cap.angle)
        )
        return float(abs(view[2] @ cap.centre - 0.25) + 3 * max(0.3 - nearest, 0) + misleading.sum())

    return min(
        (compute_view(azimuth, elevation) for elevation in (10, 15, 25, -15, -25) for azimuth in range(0, 360, 5)),
        key=compute_penalty,
    )


def _set_up_axes(axes: Any, outline: bool = True) -> None:
    if outline:
        axes.plot(np.cos(_CIRCLE_ANGLES), np.sin(_CIRCLE_ANGLES), color=GREY, linewidth=1)
    axis_limit = 1.25 if outline else 1.05
    axes.set(xlim=(-axis_limit, axis_limit), ylim=(-axis_limit, axis_limit), aspect="equal")
    axes.set_axis_off()
