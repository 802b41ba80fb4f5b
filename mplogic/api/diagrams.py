"""Diagrams and plots of a source."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mplogic.api.compilation import compile, to_net
from mplogic.api.options import pop_options, pop_source_options
from mplogic.api.verification import verify
from mplogic.base.errors import InputError
from mplogic.base.keywords import COMPILE_OPTIONS, DRAWING_OPTIONS, READING_OPTIONS, accept_keywords
from mplogic.base.messages import format_option

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mplogic.diagrams.drawing import Picture
    from mplogic.sources import NameList
    from mplogic.verification.verdict import Verdict


@accept_keywords(READING_OPTIONS, COMPILE_OPTIONS, DRAWING_OPTIONS, extra=["input_names"])
def draw(source: Any, path: str | os.PathLike[str] | None = None, **options: Any) -> Picture | None:
    """Save a diagram of `source` to `path`, or return it as a `Picture`, which a notebook displays.

    Args:
        source: Any source. It is compiled unless it is a net.
        path: The output file, whose extension selects the format. If None, the picture is returned.
        **options: The fields of `mplogic.diagrams.drawing.Options`, and the keywords of `read` and `compile`, with
            `input_names` for their `inputs`.

    >>> draw("a ^ b", model="threshold", values={"a": 1, "b": 0})
    <Picture of <Net inputs=2 outputs=1 units=2 depth=2>>
    """
    return to_net(source, **pop_source_options(options, include_seed=True)).draw(path, **options)


@accept_keywords(READING_OPTIONS, COMPILE_OPTIONS)
def plot(
    source: Any = None,
    path: str | os.PathLike[str] | None = None,
    *,
    units: NameList | None = None,
    sphere: bool = False,
    data: Any = None,
    labels: Any = None,
    transfer: NameList | None = None,
    gain: float | None = None,
    temperature: float | Sequence[float] | None = None,
    **options: Any,
) -> Figure:
    """Plot each unit as a line or plane among its input rows, and return the matplotlib figure.

    Args:
        source: Any source. It is compiled unless it is a net. None with `transfer` or `temperature`.
        path: If given, the file to save the figure to.
        units: The names of the units to plot. The default is all.
        sphere: Whether to show units as caps on the sphere instead.
        data: A table of samples to show. For a memory, the cues to show above the patterns that they recall.
        labels: The labels of `data`. For a file, the default is the column that the net learned.
        transfer: The transfer functions whose graphs to plot instead, or "all".
        gain: The factor on the argument of those functions. The default is 1.
        temperature: The temperatures at which to plot a stochastic unit's firing probability instead.
        **options: The keywords of `read` and `compile`.

    >>> [text.get_text() for text in plot("a & b").axes[0].texts]
    ['y', 'line a + b = 1.5', 'the threshold 2 is drawn at 1.5']
    """
    from mplogic import sources
    from mplogic.diagrams.plots import recall_plots, transfer_plots
    from mplogic.diagrams.plots.unit_plots import plot_units
    from mplogic.sources.data import read_labelled_rows, read_rows

    has_net_options = bool(options or units or sphere) or data is not None or labels is not None
    _check_plot_subject(source, transfer, temperature, has_net_options, gain is not None)
    if transfer is not None:
        return transfer_plots.plot_transfers(sources.parse_name_option(transfer, "transfer") or (), gain, path)
    if temperature is not None:
        return transfer_plots.plot_temperatures(temperature, path)
    net = to_net(source, **options)
    if data is not None and not (units or sphere) and labels is None and recall_plots.is_memory(net):
        return recall_plots.plot_recall(net, read_rows(net, data, encoding=options.get("encoding")), path)
    if data is not None:
        data, file_labels = read_labelled_rows(net, data, encoding=options.get("encoding"))
        labels = file_labels if labels is None else labels
    return plot_units(net, path, sources.parse_name_option(units, "units"), sphere, data, labels)


def _check_plot_subject(source: Any, transfer: Any, temperature: Any, has_net_options: bool, has_gain: bool) -> None:
    """Raise `InputError` unless exactly one of the first three is given, with only the options that apply to it."""
    function_options = f"{format_option('transfer')} or {format_option('temperature')}"
    if sum(subject is not None for subject in (source, transfer, temperature)) != 1:
        raise InputError(f"plot takes exactly one of a source, {function_options}")
    if source is None and has_net_options:
        raise InputError(f"the options that concern a source do not apply to {function_options}")
    if has_gain and transfer is None:
        raise InputError(f"{format_option('gain')} requires {format_option('transfer')}")


@accept_keywords(READING_OPTIONS, DRAWING_OPTIONS)
def draw_difference(
    left: Any, right: Any, path: str | os.PathLike[str] | None = None, *, verdict: Verdict | None = None, **options: Any
) -> Picture | None:
    """Draw one of two sources on a counterexample: a side that is a net, or else `left` compiled as written.

    Args:
        left: Any source that `read` accepts.
        right: A source that differs from `left`.
        path: The output file. If None, the picture is returned.
        verdict: The result of `verify(left, right)`. If None, it is computed.
        **options: The keywords of `read`, and the fields of `mplogic.diagrams.drawing.Options`.
    """
    from mplogic import sources
    from mplogic.diagrams.counterexample import build_counterexample_options
    from mplogic.net.net import Net

    reading = pop_options(options, sources.ReadKeywords.__annotations__)
    left, right, outputs = sources.read_pair(left, right, **reading)
    verdict = verify(left, right, outputs=outputs) if verdict is None else verdict
    side, drawn_source = ("right", right) if isinstance(right, Net) and not isinstance(left, Net) else ("left", left)
    net = drawn_source if isinstance(drawn_source, Net) else compile(drawn_source, optimize="none")
    return net.draw(path, **(build_counterexample_options(net, verdict, side) | options))
