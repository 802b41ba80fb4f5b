"""Plot the error rates of a damaged net."""

from typing import TYPE_CHECKING

import numpy as np

from mplogic.base.errors import InputError
from mplogic.diagrams.plots.learning_plots import PlotPath, create_figure, get_class_colour
from mplogic.diagrams.render.typography import escape_unprintable
from mplogic.simulation.fault_injection import Damage

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_UNITS = 20


def plot_damage(damage: Damage, path: PlotPath = None) -> Figure:
    """Plot the error rate with each of the most harmful units stuck and, if weights were varied, against that."""
    if not damage.stuck:
        raise InputError("the net has no units to plot")
    units = sorted(damage.stuck, key=lambda name: -sum(damage.stuck[name]))[:_MAX_UNITS]
    with create_figure(path, units, (5.5 * (1 + bool(damage.varied)), 4.8)) as figure:
        panels = figure.subplots(1, 1 + bool(damage.varied), squeeze=False)[0]
        positions, rates = np.arange(len(units)), 100 * np.array([damage.stuck[name] for name in units])
        for index, label in enumerate(["stuck off", "stuck on"]):
            style = {"color": get_class_colour(index), "hatch": "//" * index, "edgecolor": "white", "label": label}
            bars = panels[0].barh(positions + 0.4 * index - 0.2, rates[:, index], 0.4, **style)
            panels[0].bar_label(bars, fmt="%.3g", padding=3, size=min(9, 90 / len(units)))
        panels[0].set_xlim(0, 1.12 * max(rates.max(), 1))
        panels[0].set_yticks(positions, map(escape_unprintable, units))
        panels[0].set(xlabel="wrong outputs (%)", ylim=(len(units) - 0.4, -0.6))
        if len(units) < len(damage.stuck):
            panels[0].set_ylabel(f"the {len(units)} most harmful of {len(damage.stuck):,} units")
        if damage.varied:
            percents = sorted(damage.varied)
            rates = 100 * np.array([damage.varied[percent] for percent in percents])
            for index, (label, line) in enumerate([("on average", "o-"), ("at worst", "s--")]):
                panels[1].plot(percents, rates[:, index], line, color=get_class_colour(index), label=label)
            panels[1].set(xlabel="variation of the weights (%)", ylabel="wrong outputs (%)")
        for axes in panels:
            axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
        figure.suptitle(f"How often an output is wrong, {damage.method}")
    return figure
