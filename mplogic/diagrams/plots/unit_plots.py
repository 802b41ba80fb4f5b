"""Multi-panel figures: one panel per unit of a net, or per learning step."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_count, format_list, format_option, format_suggestion
from mplogic.diagrams.activity import find_two_valued_signals
from mplogic.diagrams.plots import learning_plots, sphere
from mplogic.diagrams.plots.half_space import (
    MAX_EXHAUSTIVE_SIGNALS,
    HalfSpace,
    build_half_space,
    is_firing,
    list_box_corners,
)
from mplogic.diagrams.plots.panels import draw_heading, draw_line, draw_space
from mplogic.diagrams.render.typography import escape_unprintable, format_display_number
from mplogic.diagrams.schematic.symbols import GREY, VERMILION
from mplogic.learning.history import History
from mplogic.net.coding import Scaling
from mplogic.net.cone import extract_cone
from mplogic.net.net import Net
from mplogic.net.unit import Unit
from mplogic.simulation.evaluate import every_unit
from mplogic.simulation.real_valued import parse_real_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_COLUMNS, _MAX_PLOTTED_ROWS = 4, 2_000
_PANEL_SIZE, _LEFT_MARGIN, _RIGHT_MARGIN, _HEADING_HEIGHT, _BOTTOM_MARGIN, _LEGEND_HEIGHT = (
    3.0,
    0.75,
    0.35,
    0.95,
    0.6,
    0.55,
)
"""The side of a panel, its margins and the height of the shared legend, in inches."""


def plot_units(
    net: Net,
    path: learning_plots.PlotPath,
    names: Sequence[str] | None,
    as_caps: bool,
    rows: Any = None,
    labels: Any = None,
) -> Figure:
    """Plot a panel per unit in `names` (None: all), and one for a two-input classifier. See `mplogic.plot`.

    With `as_caps`, units are drawn as spherical caps. `rows` and `labels` are optional samples.
    """
    units = _select_units(net, names)
    has_data = rows is not None
    rows = parse_real_rows(net, rows) if has_data else _generate_default_rows(net)
    if not len(rows):
        raise InputError("the data has no rows")
    if labels is not None and np.shape(labels) != (len(rows),):
        raise InputError(
            f"labels must have one entry for each of the {format_count(len(rows), 'row')}, got shape {np.shape(labels)}"
        )
    row_indices = np.sort(np.random.default_rng(0).permutation(len(rows))[:_MAX_PLOTTED_ROWS])
    rows, labels = rows[row_indices], None if labels is None else np.asarray(labels)[row_indices]
    show_samples = has_data or net.domain != "real"
    is_planar_classifier = len(net.inputs) == 2 and not net.has_delays and not names and _is_classifier(net)
    if net.lifting or (as_caps and net.domain == "real"):
        return _plot_lifted(
            net, path, [u for u in units if _reads_only_inputs(net, u)], as_caps, rows, labels, show_samples
        )
    has_net_panel = is_planar_classifier and not as_caps and (net.depth > 1 or labels is not None)
    units = _truncate_to_panel_limit(units, has_net_panel)
    signal_values = _evaluate_signals(net, rows)
    is_exhaustive = (
        not has_data and net.domain != "real" and len(net.inputs) <= MAX_EXHAUSTIVE_SIGNALS and not net.has_delays
    )
    is_exhaustive &= not learning_plots.is_stochastic(net)  # one draw per row does not show which patterns never occur
    spaces = [build_half_space(net, unit, signal_values, is_exhaustive) for unit in units]
    with _create_panels(path, _list_net_texts(net), len(spaces) + has_net_panel) as panels:
        for axes, space in zip(panels, spaces, strict=False):
            if not (show_samples or space.at_corners or len(space.axes) not in (2, 3)):
                space = space._replace(
                    points=space.points[:0], fires=space.fires[:0], is_reachable=space.is_reachable[:0]
                )
            if as_caps and space.at_corners and space.axes:
                sphere.draw_unit_cap(axes, space, *sphere.project_onto_sphere(space))
            else:
                draw_space(axes, space)
        if has_net_panel:
            _draw_net_panel(panels[-1], net, rows, labels, show_samples)
    return panels[0].figure


def plot_steps(history: History, net: Net, path: learning_plots.PlotPath = None) -> Figure:
    """Plot the boundary of the first output at the start of `history` and after each sample that changed it."""
    if not {"sample", "wanted", "new weights"}.issubset(history.columns) or not history.steps or not net.readouts:
        raise InputError("only a perceptron, Hebb or Adaline unit that learns classes from a few samples has steps")
    steps = [dict(zip(history.columns, step, strict=True)) for step in history.steps]
    steps = [step for step in steps if step.get("unit") == steps[0].get("unit")]
    samples = {(step["sample"], step["wanted"] > 0): None for step in steps[1:]}
    points, targets = np.array([point for point, _ in samples], float), np.array([target for _, target in samples])
    bounds = np.column_stack([points.min(axis=0), points.max(axis=0)])
    at_corners = bool(((points == bounds[:, 0]) != (points == bounds[:, 1])).all())
    bounds += np.where(bounds[:, :1] == bounds[:, 1:], [-1, 1], 0)
    states = [(step["new weights"], step["T"]) for step in steps]
    updates = [
        step
        for step, state, previous_state in zip(steps, states, [None, *states], strict=False)
        if state != previous_state
    ]
    transfer, max_panels = net.units[0].transfer, limits.PLOTTED_PANELS
    is_step = transfer == "step"
    plotted_indices = (
        [*range(len(updates))] if len(updates) <= max_panels else [*range(max_panels - 1), len(updates) - 1]
    )

    def build_step_space(index: int) -> HalfSpace:
        step = updates[index]
        weights, threshold = np.array(step["new weights"], float), float(step["T"])
        error_count = int((is_firing(points, weights, threshold, transfer) != targets).sum())
        cause = (
            f"epoch {step['epoch']}, sample ({', '.join(map(format_display_number, step['sample']))})" if index else ""
        )
        title = f"change {index} of {len(updates) - 1}" if index else "start"
        annotations = [cause, f"T = {format_display_number(threshold)}; {format_count(error_count, 'sample')} wrong"]
        names, occurs = list(map(escape_unprintable, net.inputs)), np.ones(len(points), bool)
        return HalfSpace(
            title, names, points, targets, weights, threshold, bounds, at_corners, occurs, annotations, is_step
        )

    tie_note = f"A sample whose sum equals T {'fires' if is_step else 'does not fire'}."
    notes = [tie_note, history.recoding, "The table of steps ends before training did." * history.is_truncated]
    with _create_panels(
        path, _list_net_texts(net), len(plotted_indices), "should ", " ".join(filter(None, notes))
    ) as panels:
        for axes, index in zip(panels, plotted_indices, strict=True):
            draw_space(axes, build_step_space(index))
            if index and len(net.inputs) == 2:
                draw_line(axes, build_step_space(index - 1), color=GREY, linestyle="--", label="the line before")
                highlight_style = {
                    "facecolors": "none",
                    "edgecolors": VERMILION,
                    "linewidths": 2,
                    "label": "the sample",
                }
                axes.scatter(*updates[index]["sample"], 420, **highlight_style)
    return panels[0].figure


@contextmanager
def _create_panels(
    path: learning_plots.PlotPath, texts: list[str], panel_count: int, target_prefix: str = "", caption: str = ""
) -> Iterator[list[Any]]:
    """Yield a grid of `panel_count` axes. On exit, add a shared legend with `caption` and save the figure to `path`.

    The font must cover `texts`. A non-empty `target_prefix` makes the legend describe targets, not the units' outputs.
    """
    row_count = math.ceil(panel_count / _MAX_COLUMNS)
    column_count = math.ceil(panel_count / row_count)
    pitch = np.array([_LEFT_MARGIN + _PANEL_SIZE + _RIGHT_MARGIN, _BOTTOM_MARGIN + _PANEL_SIZE + _HEADING_HEIGHT])
    size = np.maximum(pitch * [column_count, row_count] + [0, _LEGEND_HEIGHT], [4.6, 0])
    with learning_plots.create_figure(path, texts, (size[0], size[1]), layout=None) as figure:
        grid_positions = [(index % column_count, row_count - 1 - index // column_count) for index in range(panel_count)]
        corners = pitch * grid_positions + [
            _LEFT_MARGIN + (size[0] - pitch[0] * column_count) / 2,
            _BOTTOM_MARGIN + _LEGEND_HEIGHT,
        ]
        panels = [figure.add_axes((*corner / size, *_PANEL_SIZE / size)) for corner in corners]
        yield panels
        pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in panels if not axes.get_legend())
        handles = {label: handle for handle_labels in pairs for handle, label in handle_labels}
        renamed = {"fires": "should fire", "does not fire": "should not fire"} if target_prefix else {}
        if handles:
            legend_labels = [renamed.get(label, label) for label in handles]
            style: dict[str, Any] = {"ncols": 4, "frameon": False, "title": caption, "columnspacing": 1}
            figure.legend(handles.values(), legend_labels, loc="lower center", handletextpad=0.3, **style)


def _list_net_texts(net: Net) -> list[str]:
    """Return the names and class labels of `net`, which the font must cover."""
    return [
        *net.levels,
        *net.outputs,
        *(str(text) for readout in net.readouts for text in (readout.name, *readout.labels)),
    ]


def _select_units(net: Net, names: Sequence[str] | None) -> list[Unit]:
    """Return the units that `names` refers to by unit or output name, or all units if `names` is None."""
    units = {unit.name: unit for unit in net.ordered_units}
    if not units:
        raise InputError("the net has no units to plot")
    for name in names or ():
        if net.outputs.get(name, name) not in units and name not in units:
            suggestion_text = format_suggestion(name, units) or f"; the net has the {format_list('unit', list(units))}"
            raise InputError(f"there is no unit {name!r}{suggestion_text}")
    return [units.get(name) or units[net.outputs[name]] for name in names or units]


def _truncate_to_panel_limit(units: list[Unit], has_net_panel: bool = False) -> list[Unit]:
    max_units = limits.PLOTTED_PANELS - has_net_panel
    if len(units) > max_units:
        suggestion_text = f"choose others with {format_option('units')}"
        warnings.warn(
            f"only the first {max_units} of {len(units):,} units are plotted; {suggestion_text}", stacklevel=4
        )
    return units[:max_units]


def _generate_default_rows(net: Net) -> np.ndarray:
    """Return truth-table rows, or the corners of a box around real training data. Many inputs are sampled."""
    scalings = np.array([net.scaling.get(name, Scaling()) for name in net.inputs], float).reshape(-1, 2)
    half_width = 1 if net.scaling else 2 * max([abs(unit.threshold) for unit in net.units] + [1])
    bounds = scalings[:, :1] + scalings[:, 1:] * [-half_width, half_width]
    if net.domain != "real":
        bounds = np.tile([-1.0 if net.domain == "bipolar" else 0.0, 1.0], (len(net.inputs), 1))
    if len(bounds) <= MAX_EXHAUSTIVE_SIGNALS:
        return list_box_corners(bounds)
    return np.where(np.random.default_rng(0).random((1 << MAX_EXHAUSTIVE_SIGNALS, len(bounds))) < 0.5, *bounds.T)


def _evaluate_signals(net: Net, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return the values of each signal on `rows`. With delays, the rows are the steps of one run."""
    probe_net = every_unit(net)
    columns = probe_net.run(rows, seed=0).outputs.values() if net.has_delays else probe_net.evaluate(rows).T
    values = {name: np.array(column, float) for name, column in zip(probe_net.outputs, columns, strict=True)}
    return values | dict(zip(net.inputs, rows.T, strict=True))


def _reads_only_inputs(net: Net, unit: Unit) -> bool:
    """Return whether every weighted synapse of `unit` comes from an undelayed input."""
    return all(s.inhibits or s.source in net.input_signals and not s.delay for s in unit.synapses)


def _is_classifier(net: Net) -> bool:
    """Return whether the first prediction of `net` is discrete."""
    return bool(net.readouts) or next(iter(net.outputs.values()), None) in find_two_valued_signals(net) - set(
        net.inputs
    )


def _resolve_labels(net: Net, rows: np.ndarray, labels: np.ndarray | None) -> tuple[np.ndarray, dict[Any, int]]:
    """Return the labels of `rows` and each class's index. `labels` defaults to the most frequent predictions."""
    if labels is None:
        draws = learning_plots.sample_predictions(net, rows, reject=False)
        labels = np.array([Counter(column).most_common(1)[0][0] for column in draws.T.tolist()], draws.dtype)
        labels = labels if net.readouts else labels.round().astype(int)
    return labels, learning_plots.index_classes(net, labels)


def _draw_net_panel(axes: Any, net: Net, rows: np.ndarray, labels: np.ndarray | None, show_samples: bool) -> None:
    """Draw the input plane, coloured by the net's prediction, with the boundaries of its first layer."""
    labels, classes = _resolve_labels(net, rows, labels)
    points = learning_plots.draw_regions(axes, learning_plots.extend_to_real_inputs(net, rows), rows, classes)
    learning_plots.set_binary_ticks(axes, rows if show_samples else np.zeros((0, 0)))
    marks = learning_plots.draw_samples(
        axes, points[: len(rows) * show_samples], labels[: len(rows) * show_samples], classes
    )
    name = escape_unprintable(net.readouts[0].name if net.readouts else next(iter(net.outputs)))
    style = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 4, "frameon": False, "fontsize": 9}
    axes.legend(
        marks[:8], [escape_unprintable(str(label)) for label in classes][:8], handletextpad=0, columnspacing=1, **style
    )
    axes.set_box_aspect(1)
    draw_heading(
        axes, "the whole net", f"{name} over the inputs" + ", tinted by probability" * learning_plots.is_stochastic(net)
    )


def _plot_lifted(
    net: Net,
    path: learning_plots.PlotPath,
    units: list[Unit],
    as_caps: bool,
    rows: np.ndarray,
    labels: np.ndarray | None,
    show_samples: bool,
) -> Figure:
    """Plot `units`, balls or caps over real inputs, in the plane and, with `as_caps`, on the lifted sphere."""
    if not units or net.has_delays or not net.outputs:
        raise InputError(
            "plotting caps requires a net with outputs and no delays, and a unit whose weighted synapses all come "
            "from inputs"
        )
    names = [unit.name for unit in units]
    points, caps = sphere.lift_rows(net, names, rows)
    labels, classes = _resolve_labels(net, rows, labels)
    is_visible = np.isfinite(points).all(axis=1) & show_samples
    class_units = net.readouts[0].classes if net.readouts else ()
    colours = {
        name: learning_plots.get_class_colour(classes[label])
        for label, unit_names in class_units
        for name in unit_names
    }
    fills = [colours.get(name, GREY) for name in names]
    separate_units = _truncate_to_panel_limit(units, True) if as_caps and len(net.inputs) > 2 else []
    with _create_panels(
        path, [*_list_net_texts(net), *map(str, classes)], 1 + (len(separate_units) or as_caps)
    ) as panels:
        if len(units) == sum(_reads_only_inputs(net, unit) for unit in net.units):
            _draw_net_panel(panels[0], net, rows, labels, show_samples)
        else:
            probe_net = Net(
                net.inputs,
                dict(zip(names, names, strict=True)),
                net.units,
                scaling=net.scaling,
                lifting=net.lifting,
                domain=net.domain,
            )
            _draw_net_panel(panels[0], extract_cone(probe_net, names), rows, None, show_samples)
        for axes, unit, cap in zip(panels[1:], separate_units, caps, strict=False):
            cosines = np.clip(points[is_visible] @ cap.centre, -1, 1)
            sphere.draw_circle(
                axes, [cap._replace(centre=np.array([0, 1]))], fills[names.index(unit.name) :][:1], [GREY]
            )
            learning_plots.draw_samples(
                axes, np.column_stack([np.sqrt(1 - cosines**2), cosines]), labels[is_visible], classes
            )
            angle = f"a cap of {np.degrees(cap.angle):.0f}°"
            draw_heading(axes, escape_unprintable(unit.name), angle, "each row lies at its angle from the centre")
        if as_caps and not separate_units:
            if len(net.inputs) == 1:
                sphere.draw_circle(panels[1], caps, fills, fills)
            else:
                view = sphere.compute_view(0, 65)
                sphere.draw_sphere(panels[1], view, caps, fills, fills, is_hemisphere=True)
                is_visible, points = is_visible & (points @ view[2] >= 0), points @ view[:2].T
            learning_plots.draw_samples(panels[1], points[is_visible], labels[is_visible], classes)
            projection_text = "straight up" if net.lifting and net.lifting.radius else "by stereographic projection"
            hidden_row_notes = [f"{format_count(int((~is_visible).sum()), 'row')} out of sight"] * bool(
                show_samples and not is_visible.all()
            )
            draw_heading(
                panels[1],
                "the lifted sphere",
                format_count(len(caps), "cap"),
                f"rows are lifted {projection_text}",
                *hidden_row_notes,
            )
    return panels[0].figure
