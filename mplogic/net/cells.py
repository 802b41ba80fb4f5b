"""Cell libraries: the units that a technology can build, each with its area.

A unit matches a cell if both compute the same function, regardless of weights. Chow's theorem makes that a lookup: a
threshold function is determined by the size of its on-set and by how often each input is 1 in it.
"""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.net.inequality import UnitInequality
from mplogic.net.unit import Unit


@dataclass(frozen=True)
class Cell:
    """A gate that outputs 1 when the weights of its active pins reach its threshold.

    Args:
        name: The cell's name, unique within its library.
        weights: An integer for each pin; a negative weight is a negated input. A cell without pins is a constant.
        threshold: The integer that the weighted sum must reach.
        area: The non-negative cost of one instance.
        pins: The pin names; by default `a`, `b`, `c` and so on.

    >>> Cell("nor2", (-1, -1), 0, area=1.5).pins
    ('a', 'b')
    """

    name: str
    weights: tuple[int, ...]
    threshold: int
    area: float = 1
    pins: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name):
            raise InputError(f"a cell's name must be a non-empty string, got {self.name!r}")
        object.__setattr__(self, "weights", tuple(self.weights))
        limits.check_limit(len(self.weights), limits.CELL_INPUTS, f"inputs of the cell {self.name!r}")
        object.__setattr__(
            self, "pins", tuple(self.pins or (chr(ord("a") + index) for index in range(len(self.weights))))
        )
        numbers = (*self.weights, self.threshold)
        if not all(isinstance(number, Integral) for number in numbers):
            raise InputError(
                f"the weights and threshold of the cell {self.name!r} must be integers, got {self.weights} and "
                f"{self.threshold!r}"
            )
        limits.check_limit(sum(map(abs, numbers)), limits.WEIGHT_SUM, "as the sum of one cell's weights")
        if not (isinstance(self.area, Real) and 0 <= self.area < math.inf):
            raise InputError(
                f"the area of the cell {self.name!r} must be a finite number of at least 0, got {self.area!r}"
            )
        if not len(set(self.pins)) == len(self.pins) == len(self.weights):
            raise InputError(
                f"the cell {self.name!r} needs one distinct pin name for each of its {len(self.weights)} weights, got "
                f"{self.pins}"
            )
        for pin, influence in zip(self.pins, compute_chow_parameters(self.weights, self.threshold)[1], strict=True):
            if not influence:
                raise InputError(f"the input {pin!r} never changes the output of the cell {self.name!r}")


class Match[Signal: Hashable](NamedTuple):
    """A unit implemented by `cell`: the source of each pin, and whether the pin reads its complement."""

    cell: Cell
    sources: tuple[Signal, ...]
    negated: tuple[bool, ...]


_Key = tuple[int, tuple[int, ...]]


@dataclass(frozen=True, init=False)
class Library:
    """The cells from which a net may be built. Constants are always allowed, and have no area unless they are listed.

    Args:
        name: The library's name, for reports.
        cells: One or more cells with distinct names.
        notes: Messages from reading the library's file.

    >>> from mplogic.net.unit import Synapse
    >>> match = MAJORITY.match(Unit("y", 2, [Synapse("p", 3), Synapse("q", -2)]), "threshold")
    >>> match.cell.name, match.sources, match.negated
    ('and2', (('p', 0), ('q', 0)), (False, True))
    """

    name: str
    cells: tuple[Cell, ...]
    notes: tuple[str, ...] = field(compare=False, repr=False)
    """Notes from reading the library's file, such as which gates were skipped."""

    def __init__(self, name: str, cells: Iterable[Cell], notes: Iterable[str] = ()) -> None:
        vars(self).update(name=name, cells=tuple(cells), notes=tuple(notes))
        if not self.cells or not all(isinstance(cell, Cell) for cell in self.cells):
            raise InputError('a library needs one or more cells, such as Cell("maj3", (1, 1, 1), 2, area=1.5)')
        seen = set()
        for cell in self.cells:
            if cell.name in seen:
                raise InputError(f"two cells are named {cell.name!r}")
            seen.add(cell.name)

    def __iter__(self) -> Iterator[Cell]:
        return iter(self.cells)

    def match(self, unit: Unit, model: str) -> Match[tuple[str, int]] | None:
        """Return the smallest cell that computes `unit`, a step unit with integer weights, or None if no cell does.

        Each source of the match is a (name, delay) pair, and inputs may be permuted. If `model` is "threshold", any
        input may also be negated. In "mp" none may, so a veto needs a pin of negative weight.
        """
        return self.match_inequality(UnitInequality.from_unit(unit, lambda source, delay: (source, delay)), model)

    def match_inequality[Signal: Hashable](
        self, inequality: UnitInequality[Signal], model: str
    ) -> Match[Signal] | None:
        """Like `match`, for an `inequality` over any signals.

        Among equal areas, the cell with the fewest negations wins.
        """
        weights, threshold, _ = inequality.eliminate_vetoes()
        if len(weights) > limits.CELL_INPUTS:
            return None
        on_set_size, influences = compute_chow_parameters(tuple(weights.values()), threshold)
        ranked_signals = sorted([pair for pair in zip(influences, weights, strict=True) if pair[0]], key=_get_rank)
        matches = [
            _assign_pins(cell, ranked_signals)
            for cell in self._cells_by_key.get(_compute_key(on_set_size, influences), ())
        ]
        allowed = [match for match in matches if model == "threshold" or not any(match.negated)]
        if not ranked_signals and not allowed:
            return Match(ONE if on_set_size else ZERO, (), ())
        return min(allowed, key=lambda match: (match.cell.area, sum(match.negated)), default=None)

    @cached_property
    def _cells_by_key(self) -> dict[_Key, list[Cell]]:
        cells: dict[_Key, list[Cell]] = {}
        for cell in self.cells:
            cells.setdefault(_compute_key(*compute_chow_parameters(cell.weights, cell.threshold)), []).append(cell)
        return cells


@lru_cache(1 << 14)
def compute_chow_parameters(weights: tuple[int, ...], threshold: int) -> tuple[int, tuple[int, ...]]:
    """Return the on-set size, and each input's influence: the on-set rows where it is 1, minus those where it is 0."""
    sums = np.zeros(1, np.int64 if sum(map(abs, weights)) <= limits.WEIGHT_SUM else object)
    for weight in weights:
        sums = np.concatenate([sums, sums + weight])
    fires = sums >= threshold
    on_set_size = int(fires.sum())
    return on_set_size, tuple(
        2 * int(fires.reshape(-1, 2, 1 << index)[:, 1].sum()) - on_set_size for index in range(len(weights))
    )


def _compute_key(on_set_size: int, influences: tuple[int, ...]) -> _Key:
    """Return a key that is invariant under input permutation and negation, and ignores inputs without influence.

    Each such input doubles the counts.
    """
    redundant_count = influences.count(0)
    return on_set_size >> redundant_count, tuple(
        sorted([abs(influence) >> redundant_count for influence in influences if influence])
    )


def _get_rank(pair: tuple[int, object]) -> tuple[int, bool]:
    """Return the sort key of an (influence, signal) pair: largest magnitude first, and positive before negative."""
    return -abs(pair[0]), pair[0] < 0


def _assign_pins[Signal: Hashable](cell: Cell, ranked_signals: list[tuple[int, Signal]]) -> Match[Signal]:
    """Connect `ranked_signals`, (influence, signal) pairs sorted by `_get_rank`, to the pins of `cell`.

    Pins of equal influence are symmetric, so pairing by rank preserves the function and minimizes negations.
    """
    influences = compute_chow_parameters(cell.weights, cell.threshold)[1]
    order = sorted(range(len(influences)), key=lambda pin: _get_rank((influences[pin], pin)))
    assignments = sorted(zip(order, ranked_signals, strict=True))
    negated = tuple((influence < 0) != (influences[pin] < 0) for pin, (influence, _) in assignments)
    return Match(cell, tuple(source for _, (_, source) in assignments), negated)


ZERO, ONE = Cell("zero", (), 1, area=0), Cell("one", (), 0, area=0)
MAJORITY = Library(
    "majority", [Cell("maj3", (1, 1, 1), 2), Cell("and2", (1, 1), 2), Cell("or2", (1, 1), 1), Cell("inv", (-1,), 0)]
)
BUILT_IN_LIBRARIES = {MAJORITY.name: MAJORITY}
