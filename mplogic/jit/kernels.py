"""Kernels: hot loops that are written once, as Python over arrays, and JIT-compiled only for large jobs.

A kernel is an ordinary function. `get_compiled(kernel)` is the same function, with every function that it calls by
name, as machine code. numba compiles that once; later runs load it from disk without importing numba. Small jobs
interpret the kernel, unless they ask for machine code that is already cached: see `select_kernel`.

A kernel allocates nothing. It takes arrays, numbers and named tuples of those, by position, and returns None or one
number. A named tuple is passed by address, so its size costs nothing: read its members by name or unpack it, but do not
slice it or iterate over it.

A kernel must give the same result compiled and interpreted, since the choice may depend on the cache. So no signed
integer may overflow (wrap around in `np.uint64`), a shift count is from 0 to 63, and no integer is divided by zero.
Only a literal index may be negative, since testing the others takes a quarter of the run time. Widen a value from a
narrow array with `int` before computing with it: numpy would keep its type, and numba would not.

Compilation takes seconds per kernel, in one worker process per core. A job that knows which kernels it will call passes
them to `precompile_async`, so that they compile in parallel while it runs.

The environment variable `MPLOGIC_KERNELS` is for debugging. With `python` nothing is compiled. With
`checked` machine
code tests every index and the rules above, and raises an `InternalError` that names the line.
"""

import os
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numpy as np

from mplogic.base.errors import InputError


def select_kernel[Kernel: Callable[..., Any]](kernel: Kernel, use_jit: bool, if_cached: bool = False) -> Kernel:
    """Return `kernel`, compiled if `use_jit` and else interpreted. In both cases unsigned integers wrap silently.

    With `if_cached`, cached machine code is used even without `use_jit`.

    >>> select_kernel(count_ones, use_jit=False)(0b1011)
    3
    """
    if use_jit:
        return get_compiled(kernel)
    interpreted = np.errstate(over="ignore")(kernel)
    if not if_cached:
        return interpreted
    return cast(
        Kernel, lambda *arguments: (get_compiled(kernel) if is_cached(kernel, *arguments) else interpreted)(*arguments)
    )


def get_compiled[Kernel: Callable[..., Any]](kernel: Kernel) -> Kernel:
    """Return `kernel` as machine code that releases the GIL.

    It is cached on disk if the cache directory is writable.
    """
    return cast(Kernel, _get_dispatcher(kernel) or select_kernel(kernel, use_jit=False))


def is_cached(kernel: Callable[..., Any], *arguments: Any) -> bool:
    """Return whether machine code for arguments of these types is available without waiting for compilation."""
    return bool((dispatcher := _get_dispatcher(kernel)) and dispatcher.is_ready(*arguments))


def precompile_async(kernel: Callable[..., Any], *arguments: Any) -> None:
    """Start compiling `kernel` for `arguments` in the background, unless it is cached.

    Only the types of the arguments matter (an array's dtype, rank and contiguity), so empty arrays suffice. Submit
    kernels in the order of their use. A later call moves its build to the head of the queue and waits for it. Builds
    that are unfinished at process exit are dropped.
    """
    if dispatcher := _get_dispatcher(kernel):
        dispatcher.precompile_async(*arguments)


def can_compile() -> bool:
    """Return whether `MPLOGIC_KERNELS` allows machine code."""
    return os.environ.get("MPLOGIC_KERNELS") != "python"


def is_checked_mode() -> bool:
    """Return whether `MPLOGIC_KERNELS` asks for internal checks."""
    return os.environ.get("MPLOGIC_KERNELS") == "checked"


def _get_dispatcher(kernel: Any) -> Any:
    """Return the dispatcher of `kernel`, or None if `MPLOGIC_KERNELS` selects interpretation."""
    mode = os.environ.get("MPLOGIC_KERNELS", "")
    if mode not in ("", "python", "checked"):
        raise InputError(f"MPLOGIC_KERNELS must be python or checked, got {mode!r}")
    return None if mode == "python" else _get_shared_dispatcher(kernel, mode == "checked")


@cache
def _get_shared_dispatcher(kernel: Any, checked: bool) -> Any:
    from mplogic.jit.dispatcher import Dispatcher

    return Dispatcher(kernel, checked)


def allow_reassociation[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """Let the compiler reorder and fuse the floating-point operations of `function`, so that it can vectorize sums.

    Its rounding then depends on the processor, and differs from the interpreter's: call it only by `get_compiled`.
    """
    vars(function)["options"] = {"fastmath": {"reassoc", "contract", "nnan", "nsz"}}
    return function


def declare_intrinsic[Kernel: Callable[..., Any]](register: Callable[[], None]) -> Callable[[Kernel], Kernel]:
    """Return a decorator for a function whose machine code is defined by calling `register`, not by its Python body."""

    def mark_function(function: Kernel) -> Kernel:
        vars(function)["register"] = register
        return function

    return mark_function


@cache
def _register_bit_intrinsics() -> None:
    """Make numba compile `count_ones` and `count_trailing_zeros` to LLVM intrinsics."""
    from numba import types
    from numba.extending import lower_builtin, type_callable

    for function in count_ones, count_trailing_zeros:
        type_callable(function)(lambda _: lambda word: types.int64 if isinstance(word, types.Integer) else None)

    def widen_operand(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, arguments[0], signature.args[0], types.uint64)

    @lower_builtin(count_ones, types.Integer)
    def lower_population_count(context: Any, builder: Any, *call: Any) -> Any:
        return builder.ctpop(widen_operand(context, builder, *call))

    @lower_builtin(count_trailing_zeros, types.Integer)
    def lower_trailing_zeros(context: Any, builder: Any, *call: Any) -> Any:
        return builder.cttz(widen_operand(context, builder, *call), context.get_constant(types.boolean, False))


@declare_intrinsic(_register_bit_intrinsics)
def count_ones(word: Any) -> int:
    """Return the number of set bits in the signed or unsigned 64-bit `word`."""
    return (int(word) & 0xFFFF_FFFF_FFFF_FFFF).bit_count()


@declare_intrinsic(_register_bit_intrinsics)
def count_trailing_zeros(word: Any) -> int:
    """Return the position of the lowest set bit of the nonzero `word`."""
    return (int(word) & -int(word)).bit_length() - 1
