"""The legend and the captions below a diagram."""

import textwrap
from collections.abc import Callable, Iterable, Iterator

from mplogic.base.messages import format_count
from mplogic.diagrams.render.scene import Circle, Mark, Scene, Text, create_polyline
from mplogic.diagrams.render.typography import escape_unprintable, estimate_text_width, format_display_number
from mplogic.diagrams.schematic import symbols
from mplogic.diagrams.schematic.builder import has_uniform_delay
from mplogic.diagrams.schematic.symbols import BODIES, LABEL, NOTE, WIRES, Ending
from mplogic.net.net import Net

_FONT_SIZE, _LINE_HEIGHT, _SYMBOL_WIDTH, _MIN_WIDTH = 13, 22, 30, 330
_ENDING_DESCRIPTIONS: dict[Ending, str] = {"excites": "excites", "vetoes": "inhibits", "subtracts": "subtracts"}
_Symbol = Callable[[float, float], Iterable[Mark]]
"""Returns the marks of a symbol whose left end is at (x, y)."""


def add_legend(scene: Scene, net: Net, shows_values: bool, has_wires: bool) -> None:
    """Append a legend of the symbols that `net` uses to `scene`, with synapse symbols only if `has_wires`."""
    box = scene.compute_bounds()
    has_delay_boxes = any(mark.style == symbols.DELAY for mark in scene.marks)
    entries = list(_list_entries(net, shows_values, has_wires, has_delay_boxes))
    pitch = _SYMBOL_WIDTH + 10 + max(estimate_text_width(description, _FONT_SIZE) for _, description in entries)
    column_count = max(1, round(max(box.width, _MIN_WIDTH) / pitch))
    for index, (symbol, description) in enumerate(entries):
        x, y = box.left + index % column_count * pitch, box.bottom + 26 + index // column_count * (_LINE_HEIGHT + 2)
        scene.marks += [*symbol(x, y), Text(NOTE, x + _SYMBOL_WIDTH + 7, y + 4.5, description, _FONT_SIZE)]


def add_captions(scene: Scene, captions: Iterable[str]) -> None:
    """Append the non-empty `captions` below `scene`, wrapped to its width."""
    box = scene.compute_bounds()
    y = box.bottom + 6
    for caption in map(escape_unprintable, filter(None, captions)):
        characters_per_line = len(caption) * max(box.width, _MIN_WIDTH) / estimate_text_width(caption, _FONT_SIZE)
        for text in textwrap.wrap(caption, int(characters_per_line) + 1, break_on_hyphens=False):
            y += _LINE_HEIGHT - 3
            scene.marks.append(Text(NOTE, box.left, y, text, _FONT_SIZE))


def generate_captions(net: Net) -> Iterator[str]:
    """Yield the properties of `net` that its wiring does not show: timing, input scaling and lifting."""
    if has_uniform_delay(net):
        yield "Every synapse takes one step."
    if net.latency:
        yield f"The outputs come {format_count(net.latency, 'step')} late."
    if net.period > 1:
        yield f"Each input is held for {net.period} steps."
    if len(net.scaling) > 6:
        yield "The inputs are scaled first."
    else:
        for name, (offset, scale) in net.scaling.items():
            shifted = f"({name} {'−' if offset > 0 else '+'} {format_display_number(abs(offset))})" if offset else name
            yield f"{name} enters as {shifted} / {format_display_number(scale)}."
    if net.lifting and net.lifting.radius is not None:
        radius = format_display_number(net.lifting.radius)
        yield f"{net.lifting.name} lifts the inputs onto a sphere of radius {radius}."
    elif net.lifting:
        yield f"{net.lifting.name} is the sum of the squares of the other inputs."


def _list_entries(
    net: Net, shows_values: bool, has_wires: bool, has_delay_boxes: bool
) -> Iterator[tuple[_Symbol, str]]:
    """Yield the symbol and the caption of each legend entry that applies to `net`."""
    synapses = [synapse for unit in net.units for synapse in unit.synapses] if has_wires else []
    endings = set(map(symbols.get_ending, synapses))
    yield _create_unit_symbol(None, "T"), "threshold"
    yield from (
        (_create_synapse_symbol(ending), description)
        for ending, description in _ENDING_DESCRIPTIONS.items()
        if ending in endings
    )
    if any(synapse.weight != 1 for synapse in synapses):
        yield _draw_weight_symbol, "weight"
    if has_delay_boxes:
        yield (lambda x, y: symbols.draw_delay_box(1, x + 1, y)), "delay"
    for transfer in sorted({unit.transfer for unit in net.units} - {"step"}):
        yield _create_transfer_symbol(transfer), transfer
    if shows_values:
        yield _create_unit_symbol("fires"), "fires"
        if "vetoes" in endings:
            yield _create_unit_symbol("vetoed"), "vetoed"
        yield (lambda x, y: [create_polyline(WIRES[True], [(x, y), (x + _SYMBOL_WIDTH, y)])]), "signal on"


def _create_unit_symbol(state: str | None, letter: str = "") -> _Symbol:
    def draw_symbol(x: float, y: float) -> Iterator[Mark]:
        yield Circle(BODIES[state], x + _SYMBOL_WIDTH - 10, y, 9.5)
        if letter:
            yield Text(LABEL, x + _SYMBOL_WIDTH - 10, y + 4.3, letter, 12, "middle")

    return draw_symbol


def _create_synapse_symbol(ending: Ending) -> _Symbol:
    return lambda x, y: [
        create_polyline(WIRES[None], [(x, y), (x + _SYMBOL_WIDTH - symbols.get_ending_length(ending), y)]),
        symbols.draw_ending(ending, (x + _SYMBOL_WIDTH, y), (x, y)),
    ]


def _draw_weight_symbol(x: float, y: float) -> list[Mark]:
    return [
        create_polyline(WIRES[None], [(x, y + 5), (x + _SYMBOL_WIDTH, y + 5)]),
        Text(LABEL, x + _SYMBOL_WIDTH / 2, y + 1, "w", 13, "middle"),
    ]


def _create_transfer_symbol(transfer: str) -> _Symbol:
    return lambda x, y: [symbols.draw_transfer_curve(transfer, x + _SYMBOL_WIDTH - 10, y)]
