"""Tabulate a Python function by calling it on every row."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from itertools import islice, product
from typing import Any

import numpy as np

from mplogic.base import limits, progress
from mplogic.base.errors import InputError
from mplogic.spec.table_rows import INVALID_CELL, CellCodes, encode_cell

_BLOCK_ROWS = 1 << 14


class Bit(int):
    """The integer 0 or 1, with `~` as logical NOT. On a plain `int`, `~` gives -1 or -2, which are both true."""

    __slots__ = ()

    def __invert__(self) -> Bit:
        return _ZERO if self else _ONE

    def __and__(self, other: int) -> int:
        return (other if self else self) if type(other) is Bit else _to_bit(int(self) & other)

    def __or__(self, other: int) -> int:
        return (self if self else other) if type(other) is Bit else _to_bit(int(self) | other)

    def __xor__(self, other: int) -> int:
        return (_ZERO if self is other else _ONE) if type(other) is Bit else _to_bit(int(self) ^ other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__


_ZERO, _ONE = Bit(0), Bit(1)


def _to_bit(value: int) -> int:
    """Return `value` as a `Bit` if it is 0 or 1, and otherwise unchanged."""
    return _ONE if value == 1 else _ZERO if value == 0 else value


def tabulate_function(
    function: Callable[..., Any], inputs: Sequence[str] | None
) -> tuple[Sequence[str], list[str] | None, np.ndarray]:
    """Return the input names, the output names (None unless `function` returns a mapping) and (outputs, rows) codes.

    If `inputs` is None, the function's parameters are the inputs.
    """
    inputs, call = _bind_inputs(function, inputs)
    limits.check_limit(len(inputs), limits.ROW_INPUTS, "inputs for a Python function")
    rows = product((_ZERO, _ONE), repeat=len(inputs))
    codes = CellCodes()
    blocks: list[np.ndarray] = []
    first_result = None  # the first result that is not None, which determines the outputs
    while block := list(islice(rows, _BLOCK_ROWS)):
        if blocks:
            progress.report_progress("calling the function", len(blocks) * _BLOCK_ROWS / (1 << len(inputs)))
        results = [call(*row) for row in block]
        if not blocks:
            first_result = next((result for result in results if result is not None), None)
        cells = _flatten_results(results, first_result)
        try:
            block_codes = np.frombuffer(bytes(map(codes.__getitem__, cells)), np.uint8)
        except TypeError:  # an unhashable result, such as a nested list
            block_codes = np.array([encode_cell(cell) for cell in cells], np.uint8)
        blocks.append(block_codes.reshape(len(block), -1))
        for index in np.flatnonzero(block_codes == INVALID_CELL)[:1].tolist():
            row = index // blocks[-1].shape[1]
            message = f"for {block[row]} the function returns {results[row]!r}"
            raise InputError(f"{message}; an output must be 0, 1, False, True, or None for a don't care")
    return (
        inputs,
        [str(key) for key in first_result] if isinstance(first_result, Mapping) else None,
        np.vstack(blocks).T,
    )


def _bind_inputs(
    function: Callable[..., Any], inputs: Sequence[str] | None
) -> tuple[Sequence[str], Callable[..., Any]]:
    """Return the input names, and a callable that passes their values, given in that order, to `function`."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # a built-in such as max
        signature = inspect.signature(lambda *values: None)
    parameters = [p for p in signature.parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if inputs is None:
        if len(parameters) < len(signature.parameters):
            raise InputError('the function takes any number of arguments, so name its inputs, as in inputs="a, b, c"')
        inputs = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    names, parameter_names = list(inputs), [parameter.name for parameter in parameters]
    use_keywords = set(names) <= set(parameter_names) and (
        names != parameter_names[: len(names)] or any(p.kind == p.KEYWORD_ONLY for p in parameters)
    )
    try:
        signature.bind(**dict.fromkeys(names)) if use_keywords else signature.bind(*names)
    except TypeError as error:
        raise InputError(f"the function cannot take the inputs {', '.join(names)}: {error}") from None
    return names, (lambda *row: function(**dict(zip(names, row, strict=True)))) if use_keywords else function


def _flatten_results(results: list[Any], first_result: Any) -> list[Any]:
    """Flatten `results`, which must be shaped like `first_result`. None is a don't care in every output."""
    if isinstance(first_result, Mapping):
        if all(
            result is None or isinstance(result, Mapping) and result.keys() == first_result.keys() for result in results
        ):
            return [result and result[key] for result in results for key in first_result]
    elif isinstance(first_result, tuple | list) or np.ndim(first_result):
        rows = [[None] * len(first_result) if result is None else result for result in results]
        if len(first_result) and all(hasattr(row, "__len__") and len(row) == len(first_result) for row in rows):
            return [cell for row in rows for cell in row]
    else:
        return results
    raise InputError("the function must return the same outputs, one or more, for every row")
