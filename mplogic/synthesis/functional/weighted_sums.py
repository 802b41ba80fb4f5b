"""Detecting weighted sums in a truth table, and known constructions for a function of one sum."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mplogic.synthesis.functional.byte_tables import OFF, ON, ByteTable, are_tables_equal, count_inputs
from mplogic.synthesis.functional.partial_net import TableProblem
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options

WeightedSum = tuple[tuple[int, int], ...]
"""(input, coefficient) pairs.

An input with a negative coefficient counts when it is 0, so the minimum of a sum is 0.
"""
_MAX_RATIO = 32


class FoldedTable(NamedTuple):
    """A truth table with one row for each combination of values of `sums`, instead of each input assignment."""

    sums: tuple[WeightedSum, ...]
    targets: ByteTable

    def to_problem(self, options: Options, max_depth: int) -> TableProblem:
        spans = [1 + sum([abs(c) for _, c in terms]) for terms in self.sums]
        columns = np.indices(spans, np.uint8).reshape(len(spans), self.targets.shape[1])
        signed = options.model == "threshold"
        coefficients = tuple([tuple([c if signed else abs(c) for _, c in terms]) for terms in self.sums])
        return TableProblem(columns, self.targets, options, coefficients, max_depth)

    def list_inverted_inputs(self, options: Options) -> list[int]:
        """Return the inputs that need an inverter because the model has no negative weights."""
        return [x for terms in self.sums for x, coefficient in terms if coefficient < 0 and options.model == "mp"]

    def is_equivalent(self, other: FoldedTable) -> bool:
        """Return whether searching `other` in addition to this table would be redundant."""
        return (
            self.sums == other.sums
            or len(self.sums) == len(other.sums) == 1
            and self.targets.size == other.targets.size
        )

    def unfold_net(self, net: IndexedNet, options: Options) -> IndexedNet:
        """Return the net over the original inputs that corresponds to `net`, which reads the sums."""
        input_count = sum(map(len, self.sums))
        inverted = self.list_inverted_inputs(options)
        units = [IndexedUnit((), 0, (x,)) for x in inverted]
        shift = input_count + len(units) - len(self.sums)
        expansions = [
            [(input_count + inverted.index(x), -c) if x in inverted else (x, c) for x, c in s] for s in self.sums
        ]
        expansions += [[(x + shift, 1)] for x in range(len(self.sums), len(self.sums) + len(net.units))]
        for terms, threshold, vetoes in net.units:
            expanded_terms = sorted([(x, weight * c) for column, weight in terms for x, c in expansions[column]])
            offset = sum([weight * c for column, weight in terms for _, c in expansions[column] if c < 0])
            expanded_vetoes = sorted([x for column in vetoes for x, _ in expansions[column]])
            units.append(IndexedUnit(tuple(expanded_terms), threshold + offset, tuple(expanded_vetoes)))
        return IndexedNet(input_count, tuple(units), tuple([x + shift for x in net.outputs]))


def fold_table(targets: ByteTable, max_coefficient: int, signs: Sequence[int] = (1, -1)) -> FoldedTable:
    """Fold `targets` by merging sums `a` and `b` into `a + d*b` wherever the outputs depend only on that.

    This finds symmetric inputs (`d` = 1), negated ones (-1), and the positional weights of numbers that are added. If
    several `signs` of `d` are valid, as for the inputs of an XOR, the first is used.

    >>> fold_table(np.array([[0, 1, 1, 0, 1, 0, 0, 1]], np.uint8), 255)
    FoldedTable(sums=(((0, 1), (1, 1), (2, 1)),), targets=array([[0, 1, 0, 1]], dtype=uint8))
    """
    sums: list[WeightedSum] = [((x, 1),) for x in range(count_inputs(targets))]
    table = targets.reshape(len(targets), *[2] * len(sums))
    while merge := next(_find_mergeable_sums(table, sums, max_coefficient, signs), None):
        a, b, ratio = merge
        table = _merge_axes(table, a, b, ratio)
        merged_terms = sorted([*sums[a], *((x, ratio * c) for x, c in sums[b])])
        sums = [*(terms for index, terms in enumerate(sums) if index not in (a, b)), tuple(merged_terms)]
    for index, terms in enumerate(sums):
        if 2 * sum([c < 0 for _, c in terms]) > len(terms):
            sums[index], table = tuple([(x, -c) for x, c in terms]), np.flip(table, 1 + index)
    order = sorted(range(len(sums)), key=sums.__getitem__)
    table = table.transpose(0, *[1 + index for index in order])
    return FoldedTable(tuple(sorted(sums)), np.ascontiguousarray(table).reshape(len(targets), -1))


def _find_mergeable_sums(
    table: ByteTable, sums: list[WeightedSum], max_coefficient: int, signs: Sequence[int]
) -> Iterator[tuple[int, int, int]]:
    """Yield each `(a, b, ratio)` for which `table` depends on sums `a` and `b` only through `a + ratio*b`."""
    spans = table.shape[1:]
    for magnitude in range(1, min(max(spans, default=0), _MAX_RATIO + 1)):
        for a, b in permutations(range(len(sums)), 2):
            # If the ratio were as large as the range of `a`, no two rows would merge.
            if magnitude >= spans[a] or magnitude == 1 and a > b or spans[a] + magnitude * (spans[b] - 1) > 256:
                continue
            if magnitude * max([abs(c) for _, c in sums[b]]) > max_coefficient:
                continue
            first, second = sorted([a, b])
            view = table.reshape(
                -1,
                spans[first],
                int(np.prod(spans[first + 1 : second])),
                spans[second],
                int(np.prod(spans[second + 1 :])),
            )
            grid = view.transpose((1, 3, 0, 2, 4) if a < b else (3, 1, 0, 2, 4))
            for sign in signs:
                if are_tables_equal(grid[magnitude:, ::sign][:, :-1], grid[:-magnitude, ::sign][:, 1:]):
                    yield a, b, sign * magnitude


def _merge_axes(table: ByteTable, a: int, b: int, ratio: int) -> ByteTable:
    """Return `table` with the axes of sums `a` and `b` replaced by a last axis for `a + ratio*b`."""
    grid = np.moveaxis(table, (1 + a, 1 + b), (-2, -1))
    span, steps = grid.shape[-2:]
    merged = np.empty((*grid.shape[:-2], span + abs(ratio) * (steps - 1)), np.uint8)
    for step in range(steps):
        start = abs(ratio) * (step if ratio > 0 else steps - 1 - step)
        merged[..., start : start + span] = grid[..., step]
    return merged


def compute_kautz_columns(values: ByteTable) -> list[ByteTable]:
    """Return the binary digits of the sum `values`, highest first.

    Each is one unit over the sum and the higher digits (Kautz).
    """
    return [(values >> bit & 1).astype(np.uint8) for bit in reversed(range(int(values.max()).bit_length()))]


def compute_minnick_columns(columns: ByteTable, targets: ByteTable) -> list[ByteTable]:
    """Return a column `sum >= end` for each run of ones in `targets`, after which each is one unit (Minnick).

    The sum reads `columns` as the digits of a number, in either order. The list is empty if there are too many runs.
    """
    if not len(columns):
        return []
    spans = columns.max(axis=1).astype(np.int64) + 1
    orders = np.arange(len(columns)), np.arange(len(columns))[::-1]
    numbers = [
        np.cumprod([1, *radices[order][:-1]]) @ columns[order] for order in orders for radices in (spans, spans * 0 + 2)
    ]
    candidates = [(ends, number) for number in numbers if (ends := _find_run_ends(number, targets)) is not None]
    ends, number = min(candidates, key=lambda candidate: len(candidate[0]))
    return [(number >= end).view(np.uint8) for end in sorted(ends)] if len(ends) <= 2 + spans.sum() / 2 else []


def _find_run_ends(values: NDArray[np.int64], targets: ByteTable) -> set[int] | None:
    """Return the `values` at which a target falls from 1 to 0, or None if `targets` are no functions of `values`."""
    ends: set[int] = set()
    for output in targets:
        on, off = (np.bincount(values[output == side], minlength=values.max() + 1) > 0 for side in (ON, OFF))
        if (on & off).any():
            return None
        care_values = np.flatnonzero(on | off)
        ends.update(care_values[1:][on[care_values[:-1]] & off[care_values[1:]]].tolist())
    return ends
