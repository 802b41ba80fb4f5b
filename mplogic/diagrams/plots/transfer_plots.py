"""The graphs of the transfer functions, and a stochastic unit's firing probability at several temperatures."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mplogic.base import limits
from mplogic.base.option_validation import check_choice, check_range
from mplogic.diagrams.plots.learning_plots import PlotPath, create_figure, get_class_colour
from mplogic.diagrams.render.typography import format_display_number
from mplogic.diagrams.schematic.symbols import BLUE, GREY, LIGHT_GREY, WHITE
from mplogic.net.transfer import TRANSFERS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMULAS = {
    "step": "1 if x ≥ 0, else 0",
    "sign": "1 if x > 0, else −1",
    "linear": "{x}",
    "piecewise": "{x}, clipped to [0, 1]",
    "logistic": "1 / (1 + exp(−{x}))",
    "bipolar": "(1 − exp(−{x})) / (1 + exp(−{x}))",
    "stochastic": "P(1) = 1 / (1 + exp(−{x}))",
}
_MAX_COLUMNS = 4
_LINE_STYLES = "-", "--", "-.", ":"


def plot_transfers(names: Sequence[str], gain: float | None, path: PlotPath = None) -> Figure:
    r"""Plot `f(gain * x)` for each transfer function in `names`, or "all". `gain` defaults to 1.

    >>> [axes.get_title() for axes in plot_transfers(["step", "linear"], 2).axes]
    ['step\n1 if x ≥ 0, else 0', 'linear\n2x']
    """
    for name in names or [""]:
        check_choice(name, "transfer", (*TRANSFERS, "all"))
    check_range(gain := 1 if gain is None else gain, "gain", "[1e-6, 1e6]")
    names = list(TRANSFERS if "all" in names else dict.fromkeys(names))
    row_count = math.ceil(len(names) / _MAX_COLUMNS)
    column_count = math.ceil(len(names) / row_count)
    with create_figure(path, [], (max(3.1 * column_count, 4.5), 3.2 * row_count)) as figure:
        for index, name in enumerate(names, 1):
            _draw_transfer(figure.add_subplot(row_count, column_count, index), name, gain)
    return figure


def plot_temperatures(temperature: float | Sequence[float], path: PlotPath = None) -> Figure:
    """Plot P(1) of a stochastic unit against its excitation at each `temperature`, and against the temperature."""
    temperatures = np.ravel(temperature).tolist()
    limits.check_limit(len(temperatures), limits.PLOTTED_PANELS, "temperatures")
    for value in temperatures or [None]:
        check_range(value, "temperature", "[1e-6, 1e6]")
    compute_probability, span = TRANSFERS["stochastic"].function, 2.5 * max(temperatures)
    with create_figure(path, [], (11, 4.8)) as figure:
        left, right = figure.subplots(1, 2, sharey=True)
        excitations, grid = np.linspace(-span, span, 801), np.linspace(0, span, 401)[1:]
        for index, value in enumerate(temperatures):
            _draw_curve(left, excitations, compute_probability(excitations / value), index, value)
        for index, excitation in enumerate(np.array([2, 0.5, 0, -0.5, -2]) * max(temperatures) / 2):
            _draw_curve(right, grid, compute_probability(excitation / grid), index, excitation)
        left.set(xlabel="x = sum − threshold", ylabel="P(1)")
        right.set(xlabel="temperature", xlim=(0, span))
        for axes, title in (left, "temperature"), (right, "x"):
            axes.legend(title=title, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
            axes.grid(alpha=0.3)
        figure.suptitle("P(1) = 1 / (1 + exp(−x / temperature))")
    return figure


def _draw_curve(axes: Any, x: np.ndarray, y: np.ndarray, index: int, parameter: float) -> None:
    """Draw curve number `index` of a family, labelled with its `parameter`."""
    style = {"color": get_class_colour(index), "linestyle": _LINE_STYLES[index % len(_LINE_STYLES)], "linewidth": 2}
    axes.plot(x, y, label=format_display_number(parameter), **style)


def _draw_transfer(axes: Any, name: str, gain: float) -> None:
    """Draw the graph of one function. At a jump, a filled point marks the value and a hollow one the other limit."""
    function, is_smooth = TRANSFERS[name].function, name in ("logistic", "bipolar", "stochastic")
    half_axis = np.linspace(0, (6 if is_smooth else 2) / gain, 201)[1:]
    axes.axhline(0, color=LIGHT_GREY, linewidth=1)
    axes.axvline(0, color=LIGHT_GREY, linewidth=1)
    if name in ("step", "sign"):
        for side in -half_axis, half_axis:
            limit = function(side[:1])
            axes.plot(side, function(side), color=BLUE, linewidth=2.5)
            axes.plot(0, limit, "o", color=BLUE, markerfacecolor=BLUE if limit == function(np.zeros(1)) else WHITE)
    else:
        x = np.concatenate([-half_axis[::-1], [0], half_axis])
        axes.plot(x, function(gain * x), color=BLUE, linewidth=2.5)
    formula = _FORMULAS[name].format(x="x" if gain == 1 else f"{format_display_number(gain)}x")
    axes.set_title(f"{name}\n{formula}", size=11)
    axes.set(xlabel="x", ylabel="P(1)" if name == "stochastic" else "f(x)")
    if name != "linear":
        axes.set_yticks([TRANSFERS[name].vetoed_value, (TRANSFERS[name].vetoed_value + 1) / 2, 1])
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(colors=GREY)
