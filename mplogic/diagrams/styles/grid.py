"""Draw Minsky's net as a grid, with a column for each state and a row for each input symbol.

The grid is recovered from the wiring, so a saved net is drawn in the same way: the units of a state read the same
units, and those of a symbol read the same inputs.
"""

import math
from os.path import commonprefix
from typing import NamedTuple

from mplogic.diagrams.render.scene import Point, Text, create_polyline
from mplogic.diagrams.render.typography import escape_unprintable
from mplogic.diagrams.schematic import symbols
from mplogic.diagrams.schematic.builder import has_uniform_delay
from mplogic.diagrams.schematic.symbols import LABEL, NAME_SIZE, RADIUS, WIRES
from mplogic.diagrams.styles.canvas import NOTE_SIZE, Canvas, get_radius, has_unit_outputs
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

_MAX_SYMBOL_BITS = 4
"""The number of synapses from inputs that fit on the top of a unit."""
_TRACK_PITCH, _BUS_PITCH, _INPUT_PITCH, _OUTPUT_PITCH = 13, 15, 19, 54
_State = frozenset[str]
"""The names of the units that lead to a state."""
_Symbol = tuple[Synapse, ...]
"""The synapses from the inputs that detect a symbol."""


class _Grid(NamedTuple):
    pairs: dict[tuple[_State, _Symbol], Unit]
    states: list[_State]
    symbols: list[_Symbol]
    start_units: list[Unit]
    """At most one unit without synapses, whose start value marks the start state."""
    output_units: list[Unit]


def has_grid(net: Net) -> bool:
    return _find_grid(net) is not None


def has_full_grid(net: Net) -> bool:
    """Return whether `net` has several states and symbols, and a unit for most pairs of them."""
    grid = _find_grid(net)
    return (
        grid is not None
        and min(len(grid.states), len(grid.symbols)) > 1
        and 2 * len(grid.pairs) > len(grid.states) * len(grid.symbols)
    )


def draw_grid(canvas: Canvas) -> None:
    """Draw the grid. Above it each state has a bus that collects its predecessors, and below it each output."""
    grid = _find_grid(canvas.net)
    assert grid
    name_widths = [canvas.measure_name(unit.name, NOTE_SIZE) for unit in grid.pairs.values() if canvas.show_names]
    half_width = max([*name_widths, 62]) / 2 + 4
    pitch = 2 * half_width + 50 + _TRACK_PITCH * len(grid.symbols)
    columns = {state: 40 + half_width + index * pitch for index, state in enumerate(grid.states)}
    rows, bottom = _add_input_lines(canvas, grid, max(columns.values()) + RADIUS)
    bus_rows = {state: -46.0 - _BUS_PITCH * index for index, state in enumerate(grid.states)}
    next_states = {name: state for state in grid.states for name in state}
    output_rows = {unit: bottom + 14 + index * _OUTPUT_PITCH for index, unit in enumerate(grid.output_units)}
    tracks = {}
    for (state, symbol), unit in grid.pairs.items():
        x, y = columns[state], rows[symbol]
        track = tracks[unit.name] = x + half_width + _TRACK_PITCH * (grid.symbols.index(symbol) + 0.5)
        taps = [row for reader, row in output_rows.items() if any(s.source == unit.name for s in reader.synapses)]
        taps += [bus_rows[next_states[unit.name]]] if unit.name in next_states else []
        canvas.add_wire([(x, y), (track, y)], canvas.is_on(unit.name))
        _add_bus(canvas, [(track, tap) for tap in [y, *taps]], canvas.is_on(unit.name))
        canvas.add_unit(unit, x, y)
        canvas.add_notes(unit, x, y + RADIUS + 11, "middle")
        _add_symbol_synapses(canvas, symbol, x, y)
    for unit in grid.start_units:
        tracks[unit.name], y = -RADIUS, bus_rows[next_states[unit.name]]
        canvas.add_unit(unit, -2 * RADIUS, y)
        canvas.add_notes(unit, -3 * RADIUS - 6, y - 6, "end")
    for state, x in columns.items():
        units = {rows[symbol]: unit for (other, symbol), unit in grid.pairs.items() if other == state}
        line, on = x - half_width - 12, _is_any_on(canvas, state, 1)
        taps = [line, *(tracks[name] for name in state)]
        _add_bus(canvas, [(tap, bus_rows[state]) for tap in taps], _is_any_on(canvas, state, 0))
        canvas.add_wire([(line, bus_rows[state]), (line, -22)], _is_any_on(canvas, state, 0))
        _add_bus(canvas, [(line, y) for y in [-22, *units]], on)
        for y in units:
            canvas.add_synapse(Synapse(""), [(line, y), (x - RADIUS, y)], on)
        if not has_uniform_delay(canvas.net):
            canvas.marks += symbols.draw_delay_box(1, line - symbols.compute_delay_width(1) / 2, -22)
        name = commonprefix([unit.name for unit in units.values()]).rpartition("_")[0]
        canvas.marks.append(Text(LABEL, x + 4, -16, escape_unprintable(name), NAME_SIZE, "middle"))
    for unit, y in output_rows.items():
        right, sources = pitch * len(columns) + 20, frozenset(synapse.source for synapse in unit.synapses)
        if sources:
            on = _is_any_on(canvas, sources, unit.synapses[0].delay)
            _add_bus(canvas, [*((tracks[name], y) for name in sources), (right - 12, y)], on)
            canvas.add_synapse(Synapse(""), [(right - 12, y), (right, y)], on)
        canvas.add_outputs(unit, right + get_radius(unit), y)
    canvas.captions.append(
        "A column is a state, and a row an input symbol. Each unit's axon leads to the next state. Joined axons stand "
        "for one synapse each."
    )


def _find_grid(net: Net) -> _Grid | None:
    """Return the grid of `net`, or None unless it has the structure of Minsky's net."""
    if (
        not has_unit_outputs(net)
        or net.model == "real"
        or any(abs(s.weight) != 1 for u in net.units for s in u.synapses)
    ):
        return None
    drivers, inputs, step_delay = set(net.outputs.values()), set(net.inputs), int(has_uniform_delay(net))
    grid = _Grid({}, [], [], [], [unit for unit in net.units if unit.name in drivers])
    for unit in net.units:
        symbol = tuple(sorted(synapse for synapse in unit.synapses if synapse.source in inputs))
        state = frozenset(synapse.source for synapse in unit.synapses) - inputs
        expected_synapses = [Synapse(name, delay=step_delay if unit.name in drivers else 1) for name in state]
        expected_synapses += [synapse._replace(delay=step_delay) for synapse in symbol if unit.name not in drivers]
        if sorted(unit.synapses) != sorted(expected_synapses) or state & drivers or len(symbol) > _MAX_SYMBOL_BITS:
            return None
        if unit.name not in drivers and not unit.synapses:
            grid.start_units.append(unit)
        elif unit.name not in drivers and (not state or grid.pairs.setdefault((state, symbol), unit) is not unit):
            return None
    grid.states.extend(dict.fromkeys(state for state, _ in grid.pairs))
    grid.symbols.extend(dict.fromkeys(symbol for _, symbol in grid.pairs))
    predecessors = [name for state in grid.states for name in state]
    output_sources = {synapse.source for unit in grid.output_units for synapse in unit.synapses}
    is_start_valid = all(unit.name in predecessors and unit.name not in output_sources for unit in grid.start_units)
    is_valid = (
        grid.pairs and len(set(predecessors)) == len(predecessors) and not grid.start_units[1:] and is_start_valid
    )
    return grid if is_valid else None


def _add_input_lines(canvas: Canvas, grid: _Grid, right: float) -> tuple[dict[_Symbol, float], float]:
    """Draw a line for each input of each symbol. Return the y of each symbol's units, and the grid's bottom."""
    rows, top = {}, 12.0
    for symbol in grid.symbols:
        y = rows[symbol] = top + _INPUT_PITCH * len(symbol) + RADIUS + 8
        for index, synapse in enumerate(symbol):
            line_y = _get_input_row(symbol, index, y)
            value = Text(LABEL, -7, line_y + 6, f"= {int(symbols.get_ending(synapse) == 'excites')}", NAME_SIZE, "end")
            canvas.marks += [canvas.create_name(synapse.source, value.left - 3, line_y, "end"), value]
            canvas.add_wire([(0, line_y), (right, line_y)], canvas.is_on(synapse.source, synapse.delay))
        top = y + RADIUS + 46
    return rows, top


def _get_input_row(symbol: _Symbol, index: int, unit_y: float) -> float:
    """Return the y of the line of synapse `index` of `symbol`, whose units are at `unit_y`."""
    return unit_y - RADIUS - 8 - _INPUT_PITCH * (len(symbol) - index)


def _add_symbol_synapses(canvas: Canvas, symbol: _Symbol, x: float, y: float) -> None:
    """Connect the input lines of `symbol` to the top of the unit at (`x`, `y`)."""
    for index, synapse in enumerate(symbol):
        offset, on = 11 * (index - (len(symbol) - 1) / 2), canvas.is_on(synapse.source, synapse.delay)
        tap = x + offset, _get_input_row(symbol, index, y)
        canvas.add_synapse(synapse, [tap, (x + offset, y - math.sqrt(RADIUS**2 - offset**2))], on)
        canvas.add_junction(*tap, on)


def _add_bus(canvas: Canvas, points: list[Point], on: bool | None) -> None:
    """Join `points` by one straight wire, with a junction at each but the outermost."""
    canvas.marks.append(create_polyline(WIRES[on], [min(points), max(points)]))
    for point in sorted(points)[1:-1]:
        canvas.add_junction(*point, on)


def _is_any_on(canvas: Canvas, names: frozenset[str], delay: int) -> bool | None:
    values = {canvas.is_on(name, delay) for name in names}
    return True if True in values else None if None in values else False
