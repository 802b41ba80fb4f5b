"""The table of styles, and the choice of one for a net."""

from collections.abc import Callable
from typing import NamedTuple

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_option
from mplogic.diagrams.schematic.overview import is_drawable
from mplogic.diagrams.schematic.symbols import DiagramStyle
from mplogic.diagrams.styles import crossbar, grid, matrix, mesh, recurrent, symbolic
from mplogic.diagrams.styles.canvas import Canvas
from mplogic.learning.hebb import extract_memory_weights
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit


class Style(NamedTuple):
    draw: Callable[[Canvas], None]
    is_applicable: Callable[[Net], bool]
    requirement: str
    """What `is_applicable` tests, as the object of "needs"."""
    is_default: Callable[[Net], bool]
    """Whether a net to which the style applies gets it without asking."""
    shows_values: bool = False
    shows_endings: bool = False
    """Whether synapses end in the symbols of a schematic, which the legend then lists."""
    has_legend: bool = True
    """Whether units are the circles of a schematic. Otherwise the captions replace the legend."""


_FEW_UNITS = f"from 1 to {recurrent.MAX_UNITS} units that drive every output; the style matrix takes more"
STYLES: dict[DiagramStyle, Style] = {
    "mesh": Style(
        mesh.draw_mesh,
        mesh.is_layered,
        "layers that each read only the previous layer, without vetoes or delays",
        mesh.is_dense,
    ),
    "crossbar": Style(
        crossbar.draw_crossbar,
        crossbar.has_two_layers,
        "hidden units that read only inputs, and output units that read only those, without delays",
        crossbar.is_large_decoder,
        shows_values=True,
    ),
    "grid": Style(
        grid.draw_grid,
        grid.has_grid,
        "Minsky's net, with at most 4 input bits in a symbol",
        grid.has_full_grid,
        shows_values=True,
        shows_endings=True,
    ),
    "layer": Style(
        recurrent.draw_layer, recurrent.has_few_units, _FEW_UNITS, recurrent.has_lateral_inhibition, shows_endings=True
    ),
    "ring": Style(
        recurrent.draw_ring, recurrent.has_few_units, _FEW_UNITS, recurrent.is_fully_connected, shows_endings=True
    ),
    "matrix": Style(
        matrix.draw_matrix,
        matrix.has_small_matrix,
        f"from 1 to {limits.DRAWN_UNITS**2:,} cells, and units that drive every output",
        matrix.is_densely_recurrent,
        has_legend=False,
    ),
    "symbolic": Style(
        symbolic.draw_symbolic,
        symbolic.is_single_unit,
        "a net of one unit, which drives every output",
        lambda _: False,
        has_legend=False,
    ),
}
"""The styles other than the schematic's "plain" and "classic". The first that is a net's default is chosen."""
MEMORY_CAPTION = "The weights of a Hebbian memory are symmetric. Each unit starts at its value in the cue."


class Selection(NamedTuple):
    name: DiagramStyle
    net: Net
    """The net to draw."""
    is_memory: bool = False
    """Whether `net` holds only the symmetric weights of a Hebbian memory."""


def select_style(net: Net, requested: DiagramStyle | None, has_values: bool, interactive: bool) -> Selection | None:
    """Return the `requested` style or, if that is None, the default for `net`. Raise if it cannot draw `net`.

    `has_values` is whether signal values are to be shown, and `interactive` whether the diagram is for the HTML page.
    Return None if `net` is too large to draw. Only a matrix may exceed the limits of a schematic.
    """
    usable = {
        name: style for name, style in STYLES.items() if not interactive and (style.shows_values or not has_values)
    }
    if requested in STYLES and requested not in usable:
        limitation = "is not interactive" if STYLES[requested].shows_values else "shows no signals"
        conflict = ".html output" if interactive else format_option("values", flag="--set")
        raise InputError(f"{format_option('style', requested)} {limitation}, so it cannot be combined with {conflict}")
    if len(net.units) > limits.DRAWN_UNITS:
        return None
    memory = _reduce_memory(net) if requested in (None, "ring", "layer", "matrix") and not has_values else None
    if memory and memory.synapse_count:
        net, requested = memory, requested or "matrix"
    if requested in STYLES and not STYLES[requested].is_applicable(net):
        raise InputError(f"{format_option('style', requested)} needs {STYLES[requested].requirement}")
    defaults = (name for name, style in usable.items() if style.is_applicable(net) and style.is_default(net))
    name = requested or next(defaults, "plain")
    return Selection(name, net, net is memory) if name == "matrix" or is_drawable(net) else None


def _reduce_memory(net: Net) -> Net | None:
    """Return a Hebbian memory as units that are named after its inputs and read only each other, or else None."""
    weights = extract_memory_weights(net)
    if weights is None:
        return None
    units = [
        Unit(
            name,
            0,
            [Synapse(x, w, delay=1) for x, w in zip(net.inputs, row, strict=True) if x != name],
            transfer="sign",
        )
        for name, row in zip(net.inputs, weights.tolist(), strict=True)
    ]
    return Net([], {}, units)
