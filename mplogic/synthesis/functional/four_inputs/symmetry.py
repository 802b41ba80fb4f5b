"""The transformations of a four-input function that preserve net size: P classes for `mp`, and NPN classes otherwise.

A function is a 16-bit integer whose bit `r` is its value on row `r`.
"""

from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mplogic.synthesis.functional.byte_tables import create_input_columns
from mplogic.synthesis.options import Model

INPUT_COUNT, ROW_COUNT, FUNCTION_COUNT = 4, 16, 1 << 16
ROW_BITS = 1 << np.arange(ROW_COUNT)


class Symmetries(NamedTuple):
    """Symmetry `s` maps `f` to `g`, whose input `i` is input `order[s, i]` of `f`, negated if `flips[s, i]`."""

    order: NDArray[np.int64]
    flips: NDArray[np.int64]
    low_byte_images: NDArray[np.uint16]
    high_byte_images: NDArray[np.uint16]
    """With `low_byte_images`, the bits of `g` that each value of a byte of `f` sets. The shape is (256, symmetries)."""

    def compute_images(self, functions: int | NDArray[np.uint16]) -> NDArray[np.uint16]:
        """Return the image of `functions` under every symmetry, along a new last axis."""
        return self.low_byte_images[functions & 255] | self.high_byte_images[functions >> 8]


@cache
def get_symmetries(model: Model) -> Symmetries:
    """Return all input permutations, combined in the `threshold` model with all input negations."""
    columns = create_input_columns(INPUT_COUNT).astype(np.int64)
    negations = columns.T if model == "threshold" else columns.T[:1]
    order = np.repeat(list(permutations(range(INPUT_COUNT))), len(negations), axis=0)
    flips = np.resize(negations, order.shape)
    mapped_bits = ROW_BITS[(columns[order] ^ flips[:, :, None]).transpose(2, 0, 1) @ [8, 4, 2, 1]].astype(np.uint16)
    byte_images = np.zeros((2, 1, len(order)), np.uint16)
    for bit in range(8):
        byte_images = np.concatenate([byte_images, byte_images | mapped_bits[[bit, bit + 8], None]], axis=1)
    return Symmetries(order, flips, *byte_images)


def list_class_members(model: Model, functions: int | NDArray[np.uint16]) -> NDArray[np.uint16]:
    """Return the images of `functions` under every symmetry, followed in the `threshold` model by their complements."""
    images = get_symmetries(model).compute_images(functions)
    return np.concatenate([images, ~images], axis=-1) if model == "threshold" else images
