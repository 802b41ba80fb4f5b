"""Disjoint-support decomposition. A block (bound set) is a set of inputs that affects the outputs through one bit."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from mplogic.synthesis.functional.byte_tables import (
    ByteTable,
    count_inputs,
    create_input_columns,
    find_matching_signal,
    sample_evenly,
)
from mplogic.synthesis.functional.weighted_sums import fold_table
from mplogic.synthesis.indexed_net import IndexedNet
from mplogic.synthesis.unit_operations import remap_sources

_SAMPLE_COUNT = 24
_MAX_EXAMINED_ENTRIES = 1 << 23
_MAX_ENUMERATED_SIZE = 4
"""All input sets up to this size are tested. Larger blocks are found as unions of blocks, or as weighted sums."""


class Decomposition(NamedTuple):
    """A function written as `io_dtype(other block_inputs, block_table(block_inputs))`."""

    block_inputs: tuple[int, ...]
    block_table: ByteTable
    """The single-output truth table over `block_inputs`."""
    outer_table: ByteTable
    """The truth table of the outputs, over the other inputs and then the output of the block."""

    def complement_block(self) -> Decomposition:
        """Return the equivalent decomposition in which the output of the block is complemented."""
        return Decomposition(
            self.block_inputs,
            1 - self.block_table,
            self.outer_table.reshape(-1, 2)[:, ::-1].reshape(self.outer_table.shape),
        )

    def compose_nets(self, block_net: IndexedNet, outer_net: IndexedNet) -> IndexedNet:
        """Return a net for the original function, from nets for `block_table` and `outer_table`."""
        input_count = len(self.block_inputs) + outer_net.input_count - 1
        unit_signals = list(range(input_count, input_count + len(block_net.units) + len(outer_net.units)))
        block_signals = [*self.block_inputs, *unit_signals]
        outer_signals = [
            *(x for x in range(input_count) if x not in self.block_inputs),
            block_signals[block_net.outputs[0]],
        ]
        outer_signals += unit_signals[len(block_net.units) :]
        units = [remap_sources(unit, block_signals) for unit in block_net.units] + [
            remap_sources(unit, outer_signals) for unit in outer_net.units
        ]
        return IndexedNet(input_count, tuple(units), tuple([outer_signals[x] for x in outer_net.outputs]))


def find_balanced_decomposition(targets: ByteTable) -> Decomposition | None:
    """Return the decomposition of `targets` whose block has closest to half of the inputs, or None if none is found.

    >>> find_balanced_decomposition(np.array([[0, 0, 0, 1, 0, 1, 0, 0]], np.uint8)).block_inputs  # (a ^ b) & c
    (0, 1)
    """
    input_count, table = count_inputs(targets), targets
    groups: list[tuple[int, ...]] = [(x,) for x in range(input_count)]
    blocks = []
    while decomposition := _find_any_decomposition(table):
        blocks.append(tuple(sorted([x for index in decomposition.block_inputs for x in groups[index]])))
        groups = [*(group for index, group in enumerate(groups) if index not in decomposition.block_inputs), blocks[-1]]
        table = decomposition.outer_table
    for inputs in sorted(blocks, key=lambda inputs: abs(2 * len(inputs) - input_count)):
        decomposition = _decompose_table(targets, inputs)
        if decomposition and all(
            find_matching_signal(create_input_columns(count_inputs(decomposition.outer_table))[-1:], output) is None
            for output in decomposition.outer_table
        ):
            return decomposition
    return None


def _find_any_decomposition(table: ByteTable) -> Decomposition | None:
    """Return the decomposition of `table` by the first candidate block of inputs that gives one, or None."""
    candidate_blocks = islice(_generate_candidate_blocks(table), 4 + _MAX_EXAMINED_ENTRIES // table.size)
    return next(filter(None, (_decompose_table(table, inputs) for inputs in candidate_blocks)), None)


def _generate_candidate_blocks(table: ByteTable) -> Iterator[Sequence[int]]:
    """Yield the input sets that act as blocks on sampled rows where the outputs change, then those of wide sums."""
    input_count = count_inputs(table)
    if input_count < 3:
        return
    edges = np.flatnonzero((table[:, 1:] != table[:, :-1]).any(axis=0))
    sample_rows = np.concatenate([sample_evenly(edges, _SAMPLE_COUNT), sample_evenly(edges, _SAMPLE_COUNT // 2) + 1])
    codes = (np.arange(1, 2 * len(table), 2) ** 5).astype(np.int64) @ table
    for size in range(2, min(input_count, _MAX_ENUMERATED_SIZE + 1)):
        input_sets = np.array(list(combinations(range(input_count), size)))
        offsets = (1 << input_count - 1 - input_sets) @ create_input_columns(size)
        signatures = (
            codes[offsets[:, :, None] | sample_rows & ~offsets[:, -1:, None]] @ np.arange(1, len(sample_rows) + 1) ** 3
        )
        yield from input_sets[(np.diff(np.sort(signatures)) != 0).sum(axis=1) <= 1].tolist()
    sums = fold_table(table, 1 << 8).sums if input_count > _MAX_ENUMERATED_SIZE + 1 else ()
    yield from ([x for x, _ in terms] for terms in sums if _MAX_ENUMERATED_SIZE < len(terms) < input_count)


def _decompose_table(table: ByteTable, inputs: Sequence[int]) -> Decomposition | None:
    """Return the decomposition with the block `inputs`, or None unless they have exactly two distinct cofactors."""
    cube = table.reshape(len(table), *[2] * count_inputs(table))
    cofactors = np.moveaxis(cube, [1 + x for x in inputs], range(len(inputs))).reshape(1 << len(inputs), -1)
    block = (cofactors != cofactors[0]).any(axis=1)
    second_cofactor = cofactors[block.argmax()]
    if not block.any() or (cofactors[block] != second_cofactor).any():
        return None
    outer_table = np.stack([cofactors[0], second_cofactor], axis=1).reshape(len(table), -1)
    return Decomposition(tuple(inputs), block.view(np.uint8)[None], outer_table)
