"""Validate the inputs of a run and convert them to one array."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_list, format_option, is_command_line
from mplogic.base.option_validation import check_integer


class Stimulus(NamedTuple):
    values: np.ndarray
    """The input values as (steps, inputs, runs)."""
    is_batch: bool
    """Whether the caller passed a batch of runs, and so expects a run axis in the result."""


def parse_stimulus(
    names: Sequence[str], raw_values: Any, steps: int | None, is_binary: bool, signal_count: int
) -> Stimulus:
    """Return `raw_values` as an array for the inputs `names`.

    A scalar is held constant, and a sequence is padded with 0.
    If `steps` is None, it is inferred. `signal_count` is the number of signals that the run records, for the size
    limit.

    >>> parse_stimulus(["a", "b"], {"a": "011", "b": 1}, 4, True, 2).values[:, :, 0].T.tolist()
    [[0, 1, 1, 0], [1, 1, 1, 1]]
    """
    if steps is not None:
        check_integer(steps, "steps", 0)
    arrays = {
        name: parse_signal_values(name, values, is_binary)
        for name, values in _split_by_input(names, raw_values).items()
    }
    sequence_length = _get_common_size({name: array.shape[-1] for name, array in arrays.items() if array.ndim}, "steps")
    run_count = _get_common_size({name: len(array) for name, array in arrays.items() if array.ndim == 2}, "runs")
    if steps is None and sequence_length is None and (raw_values is None or not names):
        suggestion = (
            f"each input's values with {format_option('inputs', flag='--set')}, or a number of {format_option('steps')}"
        )
        raise InputError(f"cannot infer the step count: give {suggestion}")
    steps = steps if steps is not None else 1 if sequence_length is None else sequence_length
    shape = steps, len(names), 1 if run_count is None else run_count
    limits.check_limit(
        shape[0] * shape[2] * max(signal_count, 1), limits.RUN_VALUES, "values to record (runs x steps x signals)"
    )
    values = np.zeros(shape, np.uint8 if is_binary else float)
    for index, name in enumerate(names):
        if arrays[name].ndim:
            values[:sequence_length, index] = np.atleast_2d(arrays[name]).T[:steps]
        else:
            values[:, index] = arrays[name]
    return Stimulus(values, run_count is not None)


def parse_signal_values(name: str, raw_values: Any, is_binary: bool) -> np.ndarray:
    """Return the values of the signal `name` as a scalar, (steps,) or (runs, steps) array.

    Text is digits such as 0110, or comma-separated numbers. With `is_binary`, only 0 and 1 are valid.
    """
    try:
        array = np.asarray(_parse_numbers(raw_values, is_binary))
        array = array.astype(float) if array.dtype == object else array
    except ValueError, TypeError, OverflowError:
        array = np.asarray("")
    if array.dtype.kind not in "biuf" or array.ndim > 2:
        raise InputError(f"the values of {name!r} must be digits such as 0110, or numbers in rows of equal length")
    is_valid = (array == 0) | (array == 1) if is_binary else np.isfinite(array)
    if not is_valid.all():
        raise InputError(
            f"the values of {name!r} must be {'0 or 1' if is_binary else 'finite numbers'}, got "
            f"{array[~is_valid].flat[0]:g}"
        )
    return array


def encode_word(names: Sequence[str], word: str) -> dict[str, np.ndarray]:
    """Return a one-hot sequence for each input in `names`: at each step, the input that `word` names is on.

    >>> encode_word(["a", "b"], "abb")["b"].tolist(), encode_word(["coin", "push"], "coin push")["coin"].tolist()
    ([0, 1, 1], [1, 0])
    """
    symbols = word.replace(",", " ").split()
    symbols = list("".join(symbols)) if all(len(name) == 1 for name in names) else symbols
    if unknown := [symbol for symbol in symbols if symbol not in names]:
        raise InputError(
            f"a word turns on one input at each step, but {unknown[0]!r} is not among the {format_list('input', names)}"
        )
    return {name: np.array([symbol == name for symbol in symbols], np.uint8) for name in names}


def validate_names(names: Any, known_names: Sequence[str], kind: str) -> None:
    """Raise `InputError` if one of `names` is not in `known_names`. `kind` is the noun for the message."""
    if unknown := sorted(set(names) - set(known_names), key=str):
        raise InputError(f"there is no {kind} {unknown[0]!r}, only the {format_list(kind, known_names)}")


def _parse_numbers(raw_values: Any, is_binary: bool) -> Any:
    """Convert text, or a list of texts, to numbers. Return any other value unchanged."""
    if isinstance(raw_values, list | tuple) and raw_values and all(isinstance(row, str) for row in raw_values):
        return [_parse_numbers(row, is_binary) for row in raw_values]
    if not isinstance(raw_values, str):
        return raw_values
    if re.fullmatch(r"[0-9\s_,]+" if is_binary else r"[01]+", raw_values):
        numbers = np.frombuffer(re.sub(r"[\s_,]", "", raw_values).encode(), np.uint8) - ord("0")
    else:
        numbers = np.array([float(word) for word in raw_values.replace(",", " ").split()])
    if not len(numbers):
        raise ValueError
    return numbers[0] if len(numbers) == 1 else numbers


def _split_by_input(names: Sequence[str], raw_values: Any) -> Mapping[str, Any]:
    """Map each of `names` to its part of `raw_values`: a mapping, a data frame, a word, an array or None."""
    if raw_values is None:
        return dict.fromkeys(names, 0)
    if isinstance(raw_values, Mapping) or hasattr(raw_values, "columns"):
        validate_names(raw_values, names, "input")
        if missing := [name for name in names if name not in raw_values]:
            example = format_option("inputs", f"{missing[0]}=0" if is_command_line() else {missing[0]: 0}, "--set")
            raise InputError(f"no values are given for the {format_list('input', missing)}; for instance, {example}")
        return {name: raw_values[name] for name in names}
    if isinstance(raw_values, str) and (
        len(names) > 1 or re.search(r"[^\d\s_,.eE+-]", raw_values) or raw_values[:1] in names
    ):
        return encode_word(names, raw_values)
    try:
        array = np.asarray(raw_values)
    except ValueError:
        raise InputError("the rows of the inputs differ in length") from None
    if array.ndim in (2, 3) and array.shape[-1] == len(names):
        return {name: array[..., index] for index, name in enumerate(names)}
    if len(names) == 1 and array.ndim < 2:
        return {names[0]: raw_values}
    shapes = f"(steps, {len(names)}) or (runs, steps, {len(names)})"
    raise InputError(f"give the values of the {format_list('input', names)} by name, or as an array of {shapes}")


def _get_common_size(sizes: Mapping[str, int], axis_name: str) -> int | None:
    """Return the size that all inputs share, or None if `sizes` is empty. Raises `InputError` if they differ."""
    first_names = {size: name for name, size in reversed(list(sizes.items()))}
    if len(first_names) > 1:
        counts = [f"{name} has {size:,}" for name, size in sizes.items() if first_names[size] == name]
        raise InputError(f"the inputs must have equally many {axis_name}, but {', '.join(counts[:6])}")
    return next(iter(first_names), None)
