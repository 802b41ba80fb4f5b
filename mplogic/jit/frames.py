"""Call frames: a kernel's arguments and result as one array of 64-bit words, the only argument of its machine code.

After the header, a number takes one word. An array takes its address, its shape and, unless it is contiguous, its
strides. A tuple takes the words of its members.
"""

import ctypes
import struct
from functools import cache
from typing import Any

import numpy as np

from mplogic.base.errors import InternalError

RESULT_FORMAT, RESULT, UNUSED, EXCEPTION, HEADER_WORDS = range(5)
"""The word indices of the header.

It holds the result's `struct` format (0 until the kernel returns), the result's bits, and two words in which numba
stores its own result and the address of an exception.
"""

Layout = tuple[Any, ...]
"""The type of an argument: ("array", dtype, rank, contiguous), ("number", dtype), ("none",), or ("tuple", class,
layouts). Machine code is built for one layout of all the arguments."""

_WORD_MASK = (1 << 64) - 1
_NUMBER_LAYOUTS = {kind: ("number", np.dtype(dtype)) for kind, dtype in [(int, np.int64), (bool, bool), (float, float)]}


def flatten_arguments(values: tuple[Any, ...], words: list[int]) -> Layout:
    """Append the frame words of `values` to `words`, and return the layout of `values`.

    >>> words = []
    >>> flatten_arguments((7, True), words)[2], words
    ((('number', dtype('int64')), ('number', dtype('bool'))), [7, 1])
    """
    layouts: list[Layout] = []
    for value in values:
        if isinstance(value, np.ndarray):
            contiguous = value.flags.c_contiguous
            words.append(value.ctypes.data)
            words += value.shape if contiguous else [*value.shape, *(stride & _WORD_MASK for stride in value.strides)]
            layouts.append(("array", value.dtype, value.ndim, contiguous))
        elif isinstance(value, tuple):
            layouts.append(flatten_arguments(value, words))
        elif isinstance(value, ctypes.Structure):
            words.append(ctypes.addressof(value))
            layouts.append(_get_record_layout(type(value)))
        elif value is None:
            layouts.append(("none",))
        else:
            words.append(_to_word(value))
            layouts.append(_NUMBER_LAYOUTS.get(type(value)) or ("number", np.asarray(value).dtype))
    return "tuple", type(values), tuple(layouts)


def count_frame_words(layout: Layout) -> int:
    match layout:
        case "array", _, rank, contiguous:
            return 1 + (rank if contiguous else 2 * rank)
        case "tuple", _, members:
            return sum(map(count_frame_words, members))
    return int(layout[0] in ("number", "record"))


def describe_layout(layout: Layout) -> str:
    """Return a text that identifies `layout` and is the same in every process."""
    if layout[0] != "tuple":
        return repr(layout)
    return f"{getattr(layout[1], '_fields', '')}({', '.join(map(describe_layout, layout[2]))})"


def read_result(frame: Any, kernel_name: str) -> Any:
    """Return the result in the header of `frame`. Raise `InternalError` if the kernel raised an exception."""
    result_format = chr(frame[RESULT_FORMAT])
    if result_format == "\0":
        raise InternalError(f"the kernel {kernel_name} raised {_describe_exception(frame[EXCEPTION])}")
    value = (
        None
        if result_format == "x"
        else struct.unpack_from("q" if result_format == "?" else result_format, frame, 8 * RESULT)[0]
    )
    return bool(value) if result_format == "?" else value


@cache
def _get_record_layout(record_class: type) -> Layout:
    return "record", np.dtype(record_class)


def _describe_exception(address: int) -> str:
    """Describe the exception at `address`, where numba stores the address and size of a pickle of it."""
    if not address:
        return "an exception"
    import ctypes
    import pickle

    size = ctypes.c_int32.from_address(address + 8).value
    exception_class, arguments, _ = pickle.loads(ctypes.string_at(ctypes.c_size_t.from_address(address).value, size))
    return f"{exception_class.__name__}: {', '.join(map(str, arguments or ()))}"


def _to_word(number: Any) -> int:
    if isinstance(number, float | np.floating):
        return int(struct.unpack("Q", struct.pack("d", number))[0])
    if isinstance(number, int) and not -1 << 63 <= number < 1 << 63:
        raise OverflowError(f"{number} does not fit a kernel's signed 64-bit integer")
    if isinstance(number, int | np.integer | np.bool_):
        return int(number) & _WORD_MASK
    raise TypeError(f"kernel arguments must be arrays, numbers or tuples of those, got {type(number).__name__}")
