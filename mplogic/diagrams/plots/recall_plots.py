"""Plot the cues of an associative memory above the patterns that it recalls."""

import math
import re
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_count
from mplogic.diagrams.plots.learning_plots import PlotPath, create_figure
from mplogic.diagrams.schematic.symbols import LIGHT_GREY, VERMILION
from mplogic.net.net import Net
from mplogic.simulation.predict import predict_columns, stack_columns
from mplogic.simulation.real_valued import parse_real_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_SIDE = 1.9
"""The longer side of a pattern, in inches."""


def is_memory(net: Net) -> bool:
    """Return whether `net` predicts a number for each of its inputs, of which it has more than a plane can show."""
    has_numbers = not any(isinstance(label, str) for readout in net.readouts for label in readout.labels)
    return len(net.inputs) > 2 and tuple(readout.name for readout in net.readouts) == net.inputs and has_numbers


def plot_recall(net: Net, rows: Any, path: PlotPath = None) -> Figure:
    """Plot each cue in `rows` as an image above its recalled pattern, and mark the values that recall changed."""
    cues = parse_real_rows(net, rows)
    if not len(cues):
        raise InputError("the data has no rows")
    if len(cues) > limits.PLOTTED_PANELS:
        warnings.warn(f"only the first {limits.PLOTTED_PANELS} of {len(cues):,} cues are plotted", stacklevel=4)
    cues, shape = cues[: limits.PLOTTED_PANELS], _find_image_shape(net.inputs)
    patterns = stack_columns(predict_columns(net, cues)).astype(float)  # A rejected cue gives NaN.
    low, high = np.nanmin([cues, patterns]), np.nanmax([cues, patterns])
    height, width = _MAX_SIDE * np.array(shape) / max(shape)
    with create_figure(path, [], ((width + 0.2) * len(cues) + 0.4, 2 * height + 0.9)) as figure:
        panels = figure.subplots(2, len(cues), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
        for (top, bottom), cue, pattern in zip(panels.T, cues, patterns, strict=True):
            for axes, values in (top, cue), (bottom, pattern):
                axes.pcolormesh(
                    values.reshape(shape), cmap="Greys", vmin=low, vmax=high, edgecolor=LIGHT_GREY, linewidth=0.5
                )
                axes.set(aspect="equal", xlim=(0, shape[1]), ylim=(shape[0], 0))
            if np.isnan(pattern).any():
                bottom.set_xlabel("rejected")
                continue
            changed_rows, changed_columns = np.nonzero((cue != pattern).reshape(shape))
            top.scatter(
                changed_columns + 0.5, changed_rows + 0.5, (36 * _MAX_SIDE / max(shape)) ** 2 / 2, VERMILION, marker="x"
            )
            bottom.set_xlabel(f"{format_count(len(changed_rows), 'value')} changed")
        panels[0, 0].set_ylabel("cue", size=13)
        panels[1, 0].set_ylabel("recalled", size=13)
    return figure


def _find_image_shape(names: Sequence[str]) -> tuple[int, int]:
    """Return the rows and columns of a pattern: as `names` such as `r2c5` give them, else a square, else one row.

    >>> _find_image_shape(["r1c1", "r1c2", "r2c1", "r2c2", "r3c1", "r3c2"]), _find_image_shape("abc")
    ((3, 2), (1, 3))
    """
    indices = [re.findall(r"\d+", name) for name in names]
    if all(len(pair) == 2 for pair in indices):
        rows, columns = (dict.fromkeys(values) for values in zip(*indices, strict=True))
        if indices == [[row, column] for row in rows for column in columns]:
            return len(rows), len(columns)
    side = math.isqrt(len(names))
    return (side, side) if side**2 == len(names) else (1, len(names))
