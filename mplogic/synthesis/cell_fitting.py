"""Fitting units to a cell library, with constant pins and inverters. A MAJ3 cell thus gives AND and OR too."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

from mplogic.base.errors import InputError
from mplogic.graph.gates import GateBuilder
from mplogic.net.cells import Cell, Library
from mplogic.net.inequality import UnitInequality
from mplogic.synthesis.constraints import create_unit, get_unit_area, is_legal_unit, is_usable_cell
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options
from mplogic.synthesis.unit_operations import list_sources, remap_sources

_MAX_FREE_PINS = 3
"""Maximum number of pins that stay free while others are tied."""


class _TiedCell(NamedTuple):
    """A library cell with the weights of its pins that are tied to 1 (`on_weights`) and to 0 (`off_weights`)."""

    cell: Cell
    on_weights: tuple[int, ...]
    off_weights: tuple[int, ...]


def build_search_library(options: Options) -> Library:
    """Return the usable cells, and their tied variants that meet `options.tolerate` in every phase."""
    assert options.cells
    cells = [cell for cell in options.cells if is_usable_cell(cell, options)] or list(options.cells)
    areas = {
        (tuple(sorted(cell.weights)), cell.threshold): cell.area for cell in sorted(cells, key=lambda cell: -cell.area)
    }
    for variant, tied in _list_tied_cells(options):
        key, weight_sum = (tuple(sorted(variant.weights)), variant.threshold), sum(map(abs, tied.cell.weights))
        if weight_sum * (options.tolerate or 0) <= 50 and variant.area < areas.get(key, float("inf")):
            areas[key] = variant.area
            cells.append(variant)
    return Library(options.cells.name, cells)


def tie_pins(unit: IndexedUnit, options: Options) -> IndexedUnit | None:
    """Return the cheapest legal equivalent of `unit`, or None if it needs inverters or several cells.

    Each constant pin of the result reads a distinct negative signal, whose value `get_constant_value` gives.
    """
    signals = sorted(set(list_sources(unit)))
    fitted = _tie_normalized_unit(remap_sources(unit, {x: index for index, x in enumerate(signals)}), options)
    return fitted and remap_sources(fitted, {x: x if x < 0 else signals[x] for x in list_sources(fitted)})


def tie_inverter(options: Options) -> IndexedUnit | None:
    """Return the result of `tie_pins` for an inverter on signal 0."""
    return tie_pins(IndexedUnit((), 0, (0,)) if options.model == "mp" else IndexedUnit(((0, -1),), 0), options)


def get_constant_value(signal: int) -> int:
    """Return the value of a negative signal of `tie_pins`."""
    return 1 - signal % 2


def fit_to_cells(net: IndexedNet, options: Options) -> IndexedNet:
    """Return an equivalent net of cells of `options.cells`. A unit that the library cannot build is left unchanged."""
    if not options.cells:
        return net
    input_count, fitter = net.input_count, _CellFitter(net.input_count, options)
    signals = list(range(input_count))
    for unit in net.units:
        signals.append(fitter.fit_unit(remap_sources(unit, signals)))
    constants = sorted({x for unit in fitter.units for x in list_sources(unit) if x < 0})
    order = [*range(input_count), *constants, *range(input_count, input_count + len(fitter.units))]
    indices = {x: index for index, x in enumerate(order)}
    units = [IndexedUnit((), 1 - get_constant_value(x)) for x in constants]
    units += [remap_sources(unit, indices) for unit in fitter.units]
    return IndexedNet(input_count, tuple(units), tuple([indices[signals[x]] for x in net.outputs]))


class _CellFitter:
    """Accumulates fitted units, with at most one inverter per signal."""

    def __init__(self, input_count: int, options: Options) -> None:
        self.units: list[IndexedUnit] = []
        self._input_count, self._options = input_count, options
        self._complements: dict[int, int] = {}
        self._inverter = tie_inverter(options)

    def fit_unit(self, unit: IndexedUnit) -> int:
        """Return a signal equal to `unit`: one cell, a cell between inverters, or a circuit of two-input gates."""
        if fitted := tie_pins(unit, self._options):
            return self._add_unit(fitted)
        weights, threshold, _ = UnitInequality(dict(unit.terms), unit.threshold, list(unit.vetoes)).eliminate_vetoes()
        if self._inverter is None:
            return self._add_unit(unit)
        if len(weights) <= _MAX_FREE_PINS and (signal := self._fit_phases(weights, threshold)) is not None:
            return signal
        gates = GateBuilder(len(weights), allow_xor=False)
        graph = gates.build_graph([gates.create_threshold(gates.inputs, list(weights.values()), threshold)])
        signals = [self._add_unit(IndexedUnit((), 1)) if graph.outputs[0] < 2 else 0, *weights]
        for pair in graph.fanin.reshape(-1, 2).tolist():
            gate = {signals[x >> 1]: 1 - 2 * (x & 1) for x in pair}
            if (signal := self._fit_phases(gate, 2 - sum(x & 1 for x in pair))) is None:
                return self._add_unit(unit)
            signals.append(signal)
        output = int(graph.outputs[0])
        return self._invert_signal(signals[output >> 1]) if output & 1 else signals[output >> 1]

    def _fit_phases(self, weights: dict[int, int], threshold: int) -> int | None:
        """Return a signal for the inequality, from one cell and the fewest new inverters, or None."""

        def count_inverters(flips: tuple[int, ...]) -> int:
            return flips[-1] + sum(flip and x not in self._complements for x, flip in zip(weights, flips, strict=False))

        for *flips, negated in sorted(product((0, 1), repeat=len(weights) + 1), key=count_inverters):
            pins = list(zip(weights, weights.values(), flips, strict=True))
            bound = threshold - sum(weight for _, weight, flip in pins if flip)
            pin_weights = [-weight if flip ^ negated else weight for _, weight, flip in pins]
            unit = create_unit(dict(enumerate(pin_weights)), 1 - bound if negated else bound, self._options.model)
            if fitted := unit and tie_pins(unit, self._options):
                signal = self._add_connected(fitted, [self._invert_signal(x) if flip else x for x, _, flip in pins])
                return self._invert_signal(signal) if negated else signal
        return None

    def _invert_signal(self, signal: int) -> int:
        """Return the complement of `signal`, adding an inverter on first use."""
        if signal not in self._complements:
            assert self._inverter
            self._complements[signal] = complement = self._add_connected(self._inverter, [signal])
            self._complements[complement] = signal
        return self._complements[signal]

    def _add_connected(self, unit: IndexedUnit, signals: list[int]) -> int:
        """Add `unit` with each source `i` connected to `signals[i]`, and return its signal."""
        return self._add_unit(remap_sources(unit, {x: x if x < 0 else signals[x] for x in list_sources(unit)}))

    def _add_unit(self, unit: IndexedUnit) -> int:
        self.units.append(unit)
        return self._input_count + len(self.units) - 1


@lru_cache(1 << 12)
def _tie_normalized_unit(unit: IndexedUnit, options: Options) -> IndexedUnit | None:
    """`tie_pins` for a unit that reads the signals 0, 1, ..."""
    unit_area = get_unit_area(unit, options) if is_legal_unit(unit, options) else None
    rule = UnitInequality(dict(unit.terms), unit.threshold, list(unit.vetoes))
    for variant, (cell, on, off) in _list_tied_cells(options):
        if unit_area is not None and unit_area <= variant.area:
            break
        match = Library("", [variant]).match_inequality(rule, options.model)
        if match and match.cell is variant:
            pins = list(zip(match.sources, variant.weights, match.negated, strict=True))
            weights = {signal: -weight if negated else weight for signal, weight, negated in pins}
            weights |= {-2 - 2 * index: weight for index, weight in enumerate(on)}
            weights |= {-1 - 2 * index: weight for index, weight in enumerate(off)}
            threshold = cell.threshold - sum([weight for _, weight, negated in pins if negated])
            if (fitted := create_unit(weights, threshold, options.model)) and is_legal_unit(fitted, options):
                return fitted
    return None if unit_area is None else unit


@lru_cache(8)
def _list_tied_cells(options: Options) -> list[tuple[Cell, _TiedCell]]:
    """Return each usable cell and the cells that result from tying its pins, in ascending order of area."""
    variants = []
    for cell in sorted(options.cells or (), key=lambda cell: cell.area):
        if is_usable_cell(cell, options):
            variants.append((cell, _TiedCell(cell, (), ())))
            for weights, tied in _enumerate_ties(cell):
                with suppress(InputError):  # a free pin has become redundant
                    name = f"{cell.name} {len(variants)} tied"
                    variants.append((Cell(name, weights, cell.threshold - sum(tied.on_weights), cell.area), tied))
    return variants


def _enumerate_ties(cell: Cell) -> Iterator[tuple[tuple[int, ...], _TiedCell]]:
    """Yield the weights of the free pins, with one assignment of the other pins for each sum that they can have."""
    for count in range(1, min(len(cell.weights), _MAX_FREE_PINS + 1)):
        for free in sorted(set(combinations(sorted(cell.weights), count))):
            remaining, by_sum = list(cell.weights), {0: _TiedCell(cell, (), ())}
            for weight in free:
                remaining.remove(weight)
            for weight in remaining:
                off = {total: tied._replace(off_weights=(*tied.off_weights, weight)) for total, tied in by_sum.items()}
                by_sum = {
                    total + weight: tied._replace(on_weights=(*tied.on_weights, weight))
                    for total, tied in by_sum.items()
                } | off
            max_magnitude = sum(map(abs, free))
            yield from [(free, tied) for total, tied in by_sum.items() if abs(cell.threshold - total) <= max_magnitude]
