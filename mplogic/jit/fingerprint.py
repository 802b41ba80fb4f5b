"""Fingerprints of what a kernel's machine code depends on: its transitive callees and their constants."""

import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType, NoneType
from typing import Any

import numpy as np

_SCALAR_TYPES = (NoneType, int, float, complex, str, bytes, range, np.generic, np.dtype)


def inspect_kernel(kernel: FunctionType) -> tuple[list[FunctionType], str]:
    """Return `kernel` with its transitive callees, and a fingerprint text that changes whenever their behaviour does.

    The text is derived from bytecode and values, so changes to comments or to other code do not affect it.
    """
    functions = [kernel]

    def describe_value(value: Any, names: tuple[str, ...] = ()) -> str:
        if isinstance(value, _SCALAR_TYPES):
            return repr(value)
        if isinstance(value, FunctionType) and value.__module__.partition(".")[0] not in ("numpy", "numba"):
            if value not in functions:
                functions.append(value)
            return f"function {functions.index(value)}"
        if isinstance(value, CodeType):
            return (
                f"{value.co_argcount, value.co_varnames, value.co_names, value.co_code} "
                f"{describe_value(value.co_consts)}"
            )
        if isinstance(value, ModuleType) and value.__name__.startswith("mplogic"):
            return describe_value(tuple(getattr(value, name, None) for name in names))
        if isinstance(value, np.ndarray):
            return f"{value.dtype} {value.shape} {value.tobytes().hex()}"
        if isinstance(value, tuple):
            return f"{getattr(value, '_fields', '')}({', '.join([describe_value(member) for member in value])})"
        if isinstance(value, slice):
            return f"slice{describe_value((value.start, value.stop, value.step))}"
        if isinstance(value, frozenset):
            return describe_value(tuple(sorted(value, key=repr)))
        return f"{getattr(value, '__name__', type(value).__name__)} {getattr(value, '_fields', '')}"

    lines = []
    for function in functions:
        # The machine code of an intrinsic comes from the function that registers it.
        source = inspect.unwrap(vars(function).get("register", function))
        names = tuple(iter_names(source.__code__))
        values = [*map(source.__globals__.get, names), *(cell.cell_contents for cell in source.__closure__ or ())]
        lines += [function.__name__, describe_value((source.__code__, source.__defaults__))]
        lines += [describe_value(value, names) for value in values]
    return functions, "\n".join(lines)


def iter_names(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names that `code` and its nested code objects use."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from iter_names(constant)
