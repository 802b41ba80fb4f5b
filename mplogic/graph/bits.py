"""Rows of bits packed 64 to a word: row `r` is bit `r % 64` of word `r // 64`.

In a truth table the rows count up from all zeros, with the first input as the most significant bit.
"""

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]
ONES = np.uint64(0xFFFF_FFFF_FFFF_FFFF)
VARIABLE_MASKS = np.array([sum(1 << row for row in range(64) if row >> bit & 1) for bit in range(6)], np.uint64)
"""Entry `i` has the rows of a word in which bit `i` of the row index is set, for the six lowest bits."""


def count_words(row_count: int) -> int:
    """Return the number of words that hold `row_count` rows."""
    return (row_count + 63) // 64


def pack_bits(bits: np.ndarray) -> Words:
    """Pack a (signals, rows) array of 0 and 1 into (signals, words). Bits past the last row are 0."""
    packed = np.zeros((len(bits), 8 * count_words(bits.shape[1])), np.uint8)
    packed[:, : (bits.shape[1] + 7) // 8] = np.packbits(bits, axis=1, bitorder="little")
    return packed.view(np.uint64)


def unpack_bits(words: Words, row_count: int) -> NDArray[np.uint8]:
    """Unpack a (signals, words) array into (signals, `row_count`) of 0 and 1."""
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=1, count=row_count, bitorder="little")


def create_input_words(input_count: int, first: int = 0, count: int | None = None) -> Words:
    """Return a truth table's packed inputs, as (inputs, words): `count` words (None: all) from word `first`."""
    count = count_words(1 << input_count) if count is None else count
    index = np.arange(first, first + count, dtype=np.uint64)
    words = np.empty((input_count, count), np.uint64)
    for bit in range(input_count):
        words[-1 - bit] = VARIABLE_MASKS[bit] if bit < 6 else (index >> np.uint64(bit - 6) & np.uint64(1)) * ONES
    return words


def get_row_mask(input_count: int) -> np.uint64:
    """Return the bits of a truth table's word that hold rows: all 64, unless `input_count` is less than 6."""
    return ONES >> np.uint64(64 - (1 << min(input_count, 6)))
