"""A form of a truth table that is independent of the order and the phases of its inputs and outputs.

Signals are sorted by moments of the Walsh spectrum, which no phase changes. Signals that tie keep their order, so two
equivalent tables can have different forms, but tables with the same form are always equivalent.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_MAX_COMPARED_ROWS = 64


class Transform(NamedTuple):
    """Per input and per output of the canonical table: its index in the original, and 1 if it is complemented."""

    inputs: list[tuple[int, int]]
    outputs: list[tuple[int, int]]


def canonicalize_table(table: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], Transform]:
    """Return the form of `table`, which has at most 63 outputs by rows, and how it was derived.

    >>> [canonicalize_table(np.uint8([rows]))[0].tolist() for rows in ([0, 0, 1, 0], [0, 1, 1, 1])]
    [[[0, 0, 0, 1]], [[0, 0, 0, 1]]]
    """
    rows, input_count = np.arange(table.shape[1]), table.shape[1].bit_length() - 1
    spectrum = 1 - 2 * table.astype(np.int64)
    for bit in range(input_count):
        halves = spectrum.reshape(len(table), -1, 2, 1 << bit)
        halves[:, :, 0], halves[:, :, 1] = halves[:, :, 0] + halves[:, :, 1], halves[:, :, 0] - halves[:, :, 1]
    moments = np.abs(spectrum) ** 3 * (1 + np.bitwise_count(rows).astype(np.int64)) ** 2
    columns = rows >> np.arange(input_count)[::-1, None] & 1
    input_order = np.lexsort(np.sort(moments @ columns.T, axis=0))
    output_order = np.lexsort((moments @ columns[input_order].T).T)
    cube = table[output_order].reshape(-1, *[2] * input_count)
    table = cube.transpose(0, *(1 + input_order)).reshape(table.shape)
    # Of all input phases, keep those whose first rows differ least from row 0.
    codes, masks = (1 << np.arange(len(table))) @ table, rows
    for row in rows[1:_MAX_COMPARED_ROWS]:
        differences = codes[masks ^ row] ^ codes[masks]
        masks = masks[differences == differences.min()]
    mask = int(masks[0])
    transform = Transform(
        list(zip(input_order.tolist(), columns[:, mask].tolist(), strict=True)),
        list(zip(output_order.tolist(), table[:, mask].tolist(), strict=True)),
    )
    return table[:, rows ^ mask] ^ table[:, [mask]], transform
