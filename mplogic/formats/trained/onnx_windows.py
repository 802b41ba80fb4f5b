"""The sliding windows of ONNX's `Conv` and pooling operators."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError


def index_windows(shape: Sequence[int], kernel_shape: Sequence[int], attributes: Mapping[str, Any]) -> np.ndarray:
    """Return the flat indices into an image of `shape` that each window covers, with -1 for padding.

    The result has the output's spatial axes, followed by one axis for the elements of a window.

    >>> index_windows([4], [3], {"pads": [1, 0], "strides": [2]}).tolist()
    [[-1, 0, 1], [1, 2, 3]]
    """
    rank = len(shape)
    strides, dilations = (attributes.get(name, [1] * rank) for name in ("strides", "dilations"))
    pads, auto_pad = attributes.get("pads", [0] * 2 * rank), attributes.get("auto_pad", b"NOTSET").decode()
    if {len(kernel_shape), len(strides), len(dilations), len(pads) / 2} != {rank} or not rank:
        raise InputError(f"its kernel, strides, dilations and pads must match the {rank} spatial axes of its input")
    if min(*kernel_shape, *strides, *dilations) < 1 or min(pads) < 0:
        raise InputError("its kernel, strides and dilations must be positive, and its pads non-negative")
    if auto_pad not in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"):
        raise InputError(f"auto_pad must be NOTSET, VALID, SAME_UPPER or SAME_LOWER, got {auto_pad!r}")
    starts = []
    for axis, (size, stride) in enumerate(zip(shape, strides, strict=True)):
        extent = (kernel_shape[axis] - 1) * dilations[axis] + 1
        before, after = pads[axis::rank] if auto_pad == "NOTSET" else (0, 0)
        if auto_pad.startswith("SAME"):
            padding = max((size - 1) // stride * stride + extent - size, 0)
            before = (padding + (auto_pad == "SAME_LOWER")) // 2
            after = padding - before
        stop = size + after - extent + 1
        if attributes.get("ceil_mode") and auto_pad == "NOTSET":  # a window may overhang, but not start in the padding
            stop = min(stop + stride - 1, size)
        starts.append(range(-before, stop, stride))
    if not all(starts):
        raise InputError(f"its kernel {list(kernel_shape)} is larger than its padded input {list(shape)}")
    limits.check_limit(math.prod([*map(len, starts), *kernel_shape]), limits.IMPORTED_SYNAPSES, "synapses in a layer")
    grids = np.ix_(*starts, *map(range, kernel_shape))
    indices, is_inside = np.zeros((), np.int64), np.True_
    for axis, size in enumerate(shape):
        coordinates = grids[axis] + dilations[axis] * grids[rank + axis]
        indices, is_inside = indices * size + coordinates, is_inside & (coordinates >= 0) & (coordinates < size)
    return np.where(is_inside, indices, -1).reshape(*map(len, starts), -1)
