"""Compilation through numba's public interface, for versions whose internals `compiler.py` does not support.

It compiles several times more slowly, and nothing is cached on disk.
"""

import ctypes
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from mplogic.jit.fingerprint import inspect_kernel, iter_names

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_copies: dict[FunctionType, FunctionType] = {}
"""numba compiles copies, because the failed attempt may have registered the original functions."""


def compile_kernel(kernel: FunctionType, arguments: Sequence[Any]) -> Callable[..., Any]:
    """Return `kernel` compiled for the types of `arguments`."""
    new_functions = [function for function in inspect_kernel(kernel)[0] if function not in _copies]
    for function in new_functions:
        if "register" in vars(function):
            vars(function)["register"]()
            _copies[function] = function
        else:
            copy = FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
            _copies[function] = register_jitable(**_OPTIONS, **vars(function).get("options", {}))(copy)
    for function in new_functions:
        if (copy := _copies[function]) is not function:
            names = list(iter_names(function.__code__))
            copy.__globals__.update(_substitute_copies(function.__globals__, names), __name__=function.__module__)
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(_copies[kernel])
    dispatcher.compile(tuple(map(numba.typeof, _to_numba_value(tuple(arguments)))))
    return lambda *arguments: dispatcher(*_to_numba_value(arguments))


def _to_numba_value(value: Any) -> Any:
    """Return `value` with each C structure replaced by a numpy record that shares its memory, which numba supports."""
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(map(_to_numba_value, value))
    return np.frombuffer(memoryview(value), np.dtype(type(value)))[0] if isinstance(value, ctypes.Structure) else value


def _substitute_copies(namespace: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """Return the entries of `namespace` for `names`, with functions replaced by their copies, also inside modules."""
    bindings = {name: namespace[name] for name in names if name in namespace}
    for name, value in bindings.items():
        if isinstance(value, FunctionType):
            bindings[name] = _copies.get(value, value)
        elif isinstance(value, ModuleType) and value.__name__.startswith("mplogic"):
            bindings[name] = ModuleType(value.__name__)
            vars(bindings[name]).update(_substitute_copies(vars(value), [other for other in names if other != name]))
    return bindings
