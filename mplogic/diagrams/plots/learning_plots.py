"""Plots of learning: the error curve, and a net's decision boundary over its samples."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mplogic.base import files, progress
from mplogic.base.errors import InputError, MissingDependencyError
from mplogic.base.keywords import keep_annotations_unevaluated
from mplogic.base.messages import format_count
from mplogic.base.option_validation import check_extension
from mplogic.diagrams.plots.half_space import (
    CUBE_EDGES,
    compute_drawn_threshold,
    intersect_plane_with_box,
    list_box_corners,
)
from mplogic.diagrams.render.fonts import find_font_family
from mplogic.learning.history import History
from mplogic.net.net import Net
from mplogic.net.unit import Unit
from mplogic.simulation.predict import build_boundary_weights, predict_columns
from mplogic.simulation.real_valued import compute_input_signals, parse_real_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_EXTENSIONS = (".svg", ".png", ".pdf")
_COLOURS = [
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
    "#999933",
    "#882255",
    "#777777",
]
_OUTLINE_COLOUR = "#333333"
_MARKERS = "os^DvP*X<>h"
_MAX_OUTLINED_UNITS, _MAX_PLOTTED_SAMPLES, _MAX_LEGEND_ENTRIES = 150, 5_000, 20
_PREDICTION_BUDGET, _MIN_DRAWS, _MAX_DRAWS = 2_000_000, 50, 2_000
PlotPath = str | os.PathLike[str] | None


@keep_annotations_unevaluated
def plot_errors(history: History, path: PlotPath = None) -> Figure:
    """Plot the error after each epoch, or the uncovered samples after each cap, and return the matplotlib figure.

    Args:
        history: The history of a training run.
        path: A `.svg`, `.png` or `.pdf` file to write, or None.

    >>> plot_errors(History("answers wrong", errors=[3, 1, 0])).axes[0].get_ylabel()
    'answers wrong'
    """
    with create_figure(path, [], (6, 3.6)) as figure:
        axes, errors = figure.add_subplot(), history.errors
        axes.plot(range(1, len(errors) + 1), errors, color=_COLOURS[0], marker="o" if len(errors) <= 50 else None)
        axes.set(xlabel=history.stage, ylabel=history.metric)
        axes.locator_params("x", integer=True, min_n_ticks=1)
        if min(errors) > 0 and max(errors) > 50 * min(errors):
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")
        else:
            axes.set_ylim(-0.03 * (max(errors) or 1), 1.05 * (max(errors) or 1))
            axes.locator_params("y", integer=isinstance(errors[0], int))
        axes.grid(alpha=0.3)
    return figure


@keep_annotations_unevaluated
def plot_boundary(net: Net, rows: Any, labels: Any, path: PlotPath = None) -> Figure:
    """Plot samples with the net's separating lines, planes or caps, and return the matplotlib figure.

    With more inputs than can be drawn, it shows the slice along the first two principal components. For a net with real
    outputs it plots the predictions against the targets.

    Args:
        net: A net without delays.
        rows: The samples, with one column per input.
        labels: The class or target of each sample. Of several columns, the first is plotted.
        path: A `.svg`, `.png` or `.pdf` file to write, or None.

    >>> net = Net(["a", "b"], {"y": "y"}, [Unit("y", 1.5, ["a", "b"])])
    >>> plot_boundary(net, [[0, 0], [0, 1], [1, 1]], [0, 0, 1]).axes[0].get_xlabel()
    'a'
    """
    rows, labels = parse_real_rows(net, rows), np.asarray(labels)
    if net.has_delays or not net.inputs or not net.outputs:
        raise InputError("only a net with inputs and outputs, and without delays, has a boundary to plot")
    if not labels.size or labels.shape[:1] != rows.shape[:1]:
        raise InputError(
            f"labels must have one entry for each of the {format_count(len(rows), 'row')}, got shape {labels.shape}"
        )
    row_indices = np.sort(np.random.default_rng(0).permutation(len(rows))[:_MAX_PLOTTED_SAMPLES])
    thresholds = [unit.threshold for unit in net.units]
    rows, labels, net = (
        rows[row_indices],
        labels.reshape(len(labels), -1)[row_indices, 0],
        extend_to_real_inputs(net, rows),
    )
    name = net.readouts[0].name if net.readouts else next(iter(net.outputs))
    with create_figure(path, [name, *net.inputs, *map(str, set(labels.tolist()))], (6.4, 5)) as figure:
        if not net.readouts and any(unit.transfer not in ("step", "sign") for unit in net.units):
            _draw_regression(figure.add_subplot(), net, rows, labels.astype(float), name)
            return figure
        classes = index_classes(net, labels)
        is_planar = len(net.inputs) != 3 or net.lifting or net.depth > 1
        axes = figure.add_subplot(projection=None if is_planar else "3d")
        points = draw_regions(axes, net, rows, classes) if is_planar else _draw_planes(axes, net, rows, classes)
        outlined = {unit.name for unit in _find_outlined_units(net, classes)[0]}
        if any(u.name in outlined and u.threshold != t for u, t in zip(net.units, thresholds, strict=True)):
            figure.supxlabel("A threshold that a sum can equal is drawn between the sums.", size="small")
        set_binary_ticks(axes, rows)
        marks = draw_samples(axes, points, labels, classes)
        if len(classes) <= _MAX_LEGEND_ENTRIES:
            names, scale = list(map(str, classes)), (40 / marks[0].get_sizes()[0]) ** 0.5
            figure.legend(marks, names, title=name, loc="outside right upper", frameon=False, markerscale=scale)
    return figure


def index_classes(net: Net, labels: np.ndarray) -> dict[Any, int]:
    """Map each class of `net` and `labels` to an index, which selects its colour and marker."""
    net_labels = net.readouts[0].labels if net.readouts else np.unique(labels).tolist()
    return {label: index for index, label in enumerate(dict.fromkeys([*net_labels, *labels.tolist()]))}


def draw_samples(axes: Any, points: np.ndarray, labels: np.ndarray, classes: dict[Any, int]) -> list[Any]:
    """Scatter `points` by class, and return one legend handle per class."""
    size, marks = float(np.clip(4000 / max(len(points), 1), 5, 60)), []
    for label, index in classes.items():
        style: dict[str, Any] = {"color": get_class_colour(index), "marker": _MARKERS[index % len(_MARKERS)], "s": size}
        style |= {"edgecolors": "white", "linewidths": size / 80, "zorder": 3, "alpha": 1, "label": str(label)}
        marks.append(
            axes.scatter(
                *points[np.array([sample_label == label for sample_label in labels.tolist()], bool)].T, **style
            )
        )
    return marks


def require_matplotlib() -> None:
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise MissingDependencyError(
            'plots need matplotlib: run pip install ".[learn]" in a clone of mplogic'
        ) from None


@contextmanager
def create_figure(
    path: PlotPath, texts: Sequence[str], size: tuple[float, float], layout: Any = "constrained"
) -> Iterator[Figure]:
    """Yield a headless figure of `size` inches whose font covers `texts`. On exit, save it to `path`, if any."""
    extension = os.path.splitext(path)[1].lower() if path is not None else ""
    if path is not None:
        check_extension(extension, PLOT_EXTENSIONS, path)
    progress.report_progress("plotting")
    require_matplotlib()
    from matplotlib import rc_context

    from mplogic.diagrams.plots.notebook_figure import NotebookFigure

    uncovered_characters = "".join(c for text in texts for c in text if ord(c) > 0x4FF)
    fonts = ["DejaVu Sans", *filter(None, [uncovered_characters and find_font_family(uncovered_characters)])]
    with rc_context({"text.parse_math": False, "text.usetex": False, "font.family": fonts, "svg.hashsalt": "mplogic"}):
        figure = NotebookFigure(size, layout=layout)
        yield figure
        if path is not None:
            metadata = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}.get(extension)
            figure.savefig(buffer := io.BytesIO(), format=extension[1:], dpi=150, metadata=metadata)
            files.write_atomically(path, buffer.getvalue())


def extend_to_real_inputs(net: Net, rows: np.ndarray) -> Net:
    """Return `net` with real inputs, and thresholds moved off the integer `rows` by `compute_drawn_threshold`."""
    integer_signals = {
        name for name, column in zip(net.inputs, rows.T, strict=True) if np.isin(column, (-1, 0, 1)).all()
    } - {*net.scaling}
    integer_signals |= {unit.name for unit in net.units if unit.transfer in ("step", "sign")}
    units, columns = [], dict(zip(net.inputs, rows.T, strict=True))
    for unit in net.units:
        synapses = [synapse for synapse in unit.synapses if not synapse.inhibits]
        sources, weights = {synapse.source for synapse in synapses}, [synapse.weight for synapse in synapses]
        if sources <= integer_signals and (
            not sources <= columns.keys()
            or np.isclose(sum(s.weight * columns[s.source] for s in synapses), unit.threshold).any()
        ):
            unit = replace(unit, threshold=compute_drawn_threshold(weights, unit.threshold, unit.transfer))
        units.append(unit)
    return replace(net, units=tuple(units), domain="real")


def is_stochastic(net: Net) -> bool:
    return any(unit.transfer == "stochastic" for unit in net.units)


def sample_predictions(net: Net, rows: np.ndarray, reject: bool | None = None) -> np.ndarray:
    """Return the net's first prediction with shape (draws, rows). A deterministic net has one draw."""
    draw_count = min(max(_PREDICTION_BUDGET // len(rows), _MIN_DRAWS), _MAX_DRAWS) if is_stochastic(net) else 1
    return predict_columns(net, np.tile(rows, (draw_count, 1)), reject, seed=0)[0].reshape(draw_count, -1)


def set_binary_ticks(axes: Any, rows: np.ndarray) -> None:
    """For each input that takes at most two values in `rows`, put the ticks of its axis at those values."""
    if rows.shape[1] == 2 or axes.name == "3d":
        for axis_name, column in zip("xyz", rows.T, strict=False):
            if len(values := np.unique(column)) <= 2:
                axes.set(**{f"{axis_name}ticks": values})


def get_class_colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def compute_plot_bounds(points: np.ndarray) -> np.ndarray:
    """Return the range of `points` plus a margin, with shape (axes, 2)."""
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, (0.25 if len(points) < 20 else 0.1) * (high - low), 1)
    return np.column_stack([low - margin, high + margin])


def _find_outlined_units(net: Net, classes: dict[Any, int]) -> tuple[list[Unit], list[str]]:
    """Return the first-layer units whose boundaries are drawn, and the colour of each: that of its class, or grey."""
    signals = set(net.input_signals)
    units = [unit for unit in net.units if all(s.inhibits or s.source in signals for s in unit.synapses)]
    if (
        len(units) > _MAX_OUTLINED_UNITS
        or any(unit.transfer not in ("step", "sign") for unit in units)
        and net.depth > 1
    ):
        return [], []
    class_units = net.readouts[0].classes if net.readouts else ()
    unit_colours = {name: get_class_colour(classes[label]) for label, names in class_units for name in names}
    return units, [
        unit_colours.get(unit.name, _OUTLINE_COLOUR) if len(units) > 1 else _OUTLINE_COLOUR for unit in units
    ]


def draw_regions(axes: Any, net: Net, rows: np.ndarray, classes: dict[Any, int]) -> np.ndarray:
    """Colour a plane of the input space by class, outline the units, and return `rows` in its coordinates."""
    from matplotlib.colors import to_rgba_array

    origin, directions, points = _select_plane(axes, net, rows)
    bounds, resolution = compute_plot_bounds(points), 400 if len(net.units) * len(net.inputs) <= 2_000 else 150
    resolution = 60 if is_stochastic(net) else resolution
    grid_x, grid_y = np.meshgrid(*(np.linspace(low, high, resolution) for low, high in bounds))
    grid = origin + np.column_stack([grid_x.ravel(), grid_y.ravel()]) @ directions
    codes = np.array([[classes.get(answer, -1) for answer in draw] for draw in sample_predictions(net, grid).tolist()])
    palette = to_rgba_array([*map(get_class_colour, range(len(classes))), "white"], 0.16)
    pixels = (
        (np.sum([palette[draw] for draw in codes], axis=0) / len(codes)).clip(0, 1).reshape(resolution, resolution, 4)
    )
    axes.imshow(pixels, extent=bounds.ravel(), origin="lower", aspect="auto")
    units, colours = _find_outlined_units(net, classes)
    if not units and not is_stochastic(net):  # colours alone are illegible in greyscale
        for code in np.unique(codes)[1:]:
            axes.contour(
                grid_x,
                grid_y,
                (codes[0] == code).reshape(resolution, resolution),
                [0.5],
                colors=_OUTLINE_COLOUR,
                linewidths=1,
            )
    signals = compute_input_signals(net, grid)
    for unit, weights, colour in zip(
        units, build_boundary_weights(net, [u.name for u in units]).T, colours, strict=True
    ):
        sums = np.ma.masked_invalid(signals @ weights - unit.threshold).reshape(resolution, resolution)
        if sums.min() < 0 < sums.max():
            axes.contour(grid_x, grid_y, sums, [0], colors=colour, linewidths=1.4 if len(units) <= 20 else 0.7)
    return points


def _select_plane(axes: Any, net: Net, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Label `axes`, and return the origin and two directions of the plane to draw, and `rows` in those coordinates."""
    input_count = len(net.inputs)
    if input_count == 1:
        axes.set(xlabel=net.inputs[0], yticks=[])
        return np.zeros(1), np.eye(2, 1), np.column_stack([rows, np.zeros(len(rows))])
    if input_count == 2:
        axes.set(xlabel=net.inputs[0], ylabel=net.inputs[1])
        return np.zeros(2), np.eye(2), rows
    origin, spans = rows.mean(axis=0), np.where(np.ptp(rows, axis=0) > 0, np.ptp(rows, axis=0), 1)
    centred = (rows - origin) / spans
    principal = np.linalg.eigh(centred.T @ centred)[1].T[[-1, -2]]
    axes.set(xlabel="first principal direction", ylabel="second principal direction")
    axes.set_title(f"A slice through the {input_count} inputs; the samples are projected onto it", fontsize="medium")
    return origin, principal * spans, centred @ principal.T


def _draw_planes(axes: Any, net: Net, rows: np.ndarray, classes: dict[Any, int]) -> np.ndarray:
    """Draw each unit's plane in 3D, clipped to the bounding box of `rows`, and return `rows`."""
    from mpl_toolkits.mplot3d.art3d import Poly3DCollection

    bounds = compute_plot_bounds(rows)
    units, colours = _find_outlined_units(net, classes)
    for unit, weights, colour in zip(
        units, build_boundary_weights(net, [u.name for u in units]).T, colours, strict=True
    ):
        outline = intersect_plane_with_box(
            bounds, compute_input_signals(net, list_box_corners(bounds)) @ weights - unit.threshold
        )
        if len(outline):
            axes.add_collection3d(Poly3DCollection([outline], facecolor=colour, edgecolor=colour, alpha=0.2))
            if len(units) == 1:  # a nearly edge-on view separates the classes
                normal = weights * np.ptp(bounds, axis=1) / [net.scaling.get(x, (0, 1))[1] for x in net.inputs]
                axes.view_init(15, np.degrees(np.arctan2(normal[1], normal[0])) % 180 - 78)
    if all(len(np.unique(column)) == 2 for column in rows.T):
        corners = list_box_corners(np.column_stack([rows.min(axis=0), rows.max(axis=0)]))
        for edge in CUBE_EDGES:
            axes.plot(*corners[list(edge)].T, color="#999999", linewidth=0.8)
    axes.set(
        xlim=bounds[0],
        ylim=bounds[1],
        zlim=bounds[2],
        **dict(zip(["xlabel", "ylabel", "zlabel"], net.inputs, strict=True)),
    )
    axes.set_box_aspect((1, 1, 1), zoom=0.9)
    axes.locator_params(nbins=4)
    return rows


def _draw_regression(axes: Any, net: Net, rows: np.ndarray, targets: np.ndarray, output_name: str) -> None:
    """Plot the fitted curve if `net` has one input, and otherwise its predictions against `targets`."""
    if len(net.inputs) == 1:
        low, high = compute_plot_bounds(rows)[0]
        x_values = np.linspace(low, high, 400)
        axes.plot(x_values, sample_predictions(net, x_values[:, None]).mean(axis=0), color=_COLOURS[1])
        axes.scatter(rows[:, 0], targets, s=14, color=_COLOURS[0])
        axes.set(xlabel=net.inputs[0], ylabel=output_name)
    else:
        axes.axline((targets.mean(), targets.mean()), slope=1, color=_COLOURS[1])
        axes.scatter(targets, sample_predictions(net, rows).mean(axis=0), s=14, color=_COLOURS[0], zorder=3)
        axes.set(xlabel=f"{output_name}, wanted", ylabel=f"{output_name}, from the net")
