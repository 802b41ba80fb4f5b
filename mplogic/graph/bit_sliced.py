"""Weighted sums over the 64 rows of a word at once, for kernels.

Lanes are 64 signed 32-bit sums: a numpy array in plain Python, and vector registers once compiled.
Words are signed 64-bit integers.
"""

from functools import cache
from typing import Any

import numpy as np

from mplogic.jit.kernels import declare_intrinsic

Lanes = Any
_ROWS = np.arange(64)


@cache
def _register_intrinsics() -> None:
    """Register the vector type and this module's intrinsics with numba."""
    from llvmlite import ir
    from numba import types
    from numba.extending import lower_builtin, models, register_model, type_callable

    class LanesType(types.Type):
        pass

    lanes_type, int32 = LanesType("Lanes"), ir.IntType(32)
    vector, mask = ir.VectorType(int32, 64), ir.VectorType(ir.IntType(1), 64)
    register_model(LanesType)(lambda manager, front: models.PrimitiveModel(manager, front, vector))

    def emit_broadcast(builder: Any, value: Any) -> Any:
        first = builder.insert_element(vector(ir.Undefined), builder.trunc(value, int32), int32(0))
        return builder.shuffle_vector(first, first, vector(None))

    def define_intrinsic(function: Any, result: Any, parameters: tuple[Any, ...], emit: Any) -> None:
        type_callable(function)(lambda _: lambda a, b=None, c=None: result(*parameters))
        lower_builtin(function, *parameters)(lambda _, builder, __, arguments: emit(builder, *arguments))

    def emit_masked_add(builder: Any, sums: Any, word: Any, weight: Any) -> Any:
        return builder.select(builder.bitcast(word, mask), builder.add(sums, emit_broadcast(builder, weight)), sums)

    def emit_comparison(builder: Any, sums: Any, bound: Any) -> Any:
        return builder.bitcast(builder.icmp_signed(">=", sums, emit_broadcast(builder, bound)), ir.IntType(64))

    def emit_extraction(builder: Any, sums: Any, row: Any) -> Any:
        return builder.sext(builder.extract_element(sums, row), ir.IntType(64))

    define_intrinsic(broadcast_lanes, lanes_type, (types.int64,), emit_broadcast)
    define_intrinsic(add_masked, lanes_type, (lanes_type, types.int64, types.int64), emit_masked_add)
    define_intrinsic(compare_lanes, types.int64, (lanes_type, types.int64), emit_comparison)
    define_intrinsic(get_lane, types.int64, (lanes_type, types.int64), emit_extraction)


@declare_intrinsic(_register_intrinsics)
def broadcast_lanes(value: Any) -> Lanes:
    """Return lanes that all hold `value`."""
    return np.full(64, value, np.int64)


@declare_intrinsic(_register_intrinsics)
def add_masked(sums: Lanes, word: Any, weight: Any) -> Lanes:
    """Return `sums` with `weight` added in the lanes whose bit is set in `word`."""
    return sums + (word >> _ROWS & 1) * weight


@declare_intrinsic(_register_intrinsics)
def compare_lanes(sums: Lanes, bound: Any) -> Any:
    """Return a word with a bit set for each lane of `sums` that is at least `bound`."""
    return np.packbits(sums >= bound, bitorder="little").view(np.int64)[0]


@declare_intrinsic(_register_intrinsics)
def get_lane(sums: Lanes, row: Any) -> Any:
    return sums[row]
