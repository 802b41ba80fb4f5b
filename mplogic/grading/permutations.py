"""The search for an order of a net's inputs and outputs under which it computes the key."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

Order = tuple[int, ...]
"""An order has, for each input (or output) of the key, the index of the net's."""

_MAX_VERIFIED_PAIRINGS = 120
_MAX_COUNTED_CELLS = 1 << 29
_MIN_STEP_COST = 1 << 13
"""The overhead of one search step, in truth table cells."""


class SearchLimitError(Exception):
    """The search ended with pairings left to try."""


def generate_pairings(
    input_count: int, free_inputs: Sequence[int], output_count: int, free_outputs: Sequence[int]
) -> Iterator[tuple[Order, Order]]:
    """Yield every input and output order that moves only the free indices, except the identity."""
    pairings = (
        (input_order, output_order)
        for input_order in _generate_orders(input_count, free_inputs)
        for output_order in _generate_orders(output_count, free_outputs)
    )
    next(pairings)
    for index, pairing in enumerate(pairings, 1):
        if index >= _MAX_VERIFIED_PAIRINGS:
            raise SearchLimitError
        yield pairing


def find_table_pairing(
    actual: np.ndarray,
    expected: np.ndarray,
    care: np.ndarray,
    free_inputs: Sequence[int],
    free_outputs: Sequence[int],
) -> tuple[Order, Order] | None:
    """Return input and output orders under which `actual` equals `expected` wherever `care` is 1, or None.

    The arrays are truth tables of shape (outputs, rows). The search backtracks as soon as a cofactor over the
    inputs paired so far has a count of ones that `expected` does not allow.

    >>> find_table_pairing(np.array([[0, 1, 0, 0]]), np.array([[0, 0, 1, 0]]), np.ones((1, 4), int), [0, 1], [])
    ((1, 0), (0,))
    """
    output_count, input_count = len(actual), actual.shape[1].bit_length() - 1
    shape = (output_count, *[2] * input_count)
    fixed_inputs = [index for index in range(input_count) if index not in free_inputs]
    key_order = [*fixed_inputs, *free_inputs]
    remaining_cells = _MAX_COUNTED_CELLS

    def count_ones(table: np.ndarray, inputs: Sequence[int]) -> np.ndarray:
        cofactors = np.moveaxis(table.reshape(shape), [index + 1 for index in inputs], range(1, len(inputs) + 1))
        return cofactors.reshape(output_count, 1 << len(inputs), -1).sum(axis=2)

    bounds = {
        depth: (count_ones(expected & care, key_order[:depth]), count_ones(expected | 1 - care, key_order[:depth]))
        for depth in range(len(fixed_inputs), input_count + 1)
    }

    def extend_order(table: np.ndarray, prefix: list[int]) -> list[int] | None:
        nonlocal remaining_cells
        remaining_cells -= max(table.size, _MIN_STEP_COST)
        if remaining_cells < 0:
            raise SearchLimitError
        counts, (minimum, maximum) = count_ones(table, prefix), bounds[len(prefix)]
        if (counts < minimum).any() or (counts > maximum).any():
            return None
        if len(prefix) == input_count:
            return prefix
        extensions = (extend_order(table, [*prefix, index]) for index in free_inputs if index not in prefix)
        return next(filter(None, extensions), None)

    for output_order in _generate_orders(output_count, free_outputs):
        if (order := extend_order(actual[list(output_order)], fixed_inputs)) is not None:
            return tuple(index for _, index in sorted(zip(key_order, order, strict=True))), output_order
    return None


def _generate_orders(count: int, free_indices: Sequence[int]) -> Iterator[Order]:
    """Yield every permutation of `range(count)` that moves only `free_indices`, starting with the identity."""
    for permutation in permutations(free_indices):
        moved = dict(zip(free_indices, permutation, strict=True))
        yield tuple(moved.get(index, index) for index in range(count))
