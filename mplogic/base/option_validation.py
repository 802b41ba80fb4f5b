"""Validation of option values. Each error names the option, what is allowed and the value that it got.

`name` is the option's Python keyword, which messages on the command line show as a flag.
"""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, NoReturn

from mplogic.base.errors import InputError, Location
from mplogic.base.messages import format_option


def check_choice(value: object, name: str, choices: Collection[str | bool | None]) -> None:
    """Raise `InputError` unless `value` is one of `choices`.

    >>> check_choice("slow", "effort", ["fast", "normal", "high"])
    Traceback (most recent call last):
    mplogic.base.errors.InputError: effort must be one of fast, normal, high, got 'slow'
    """
    # numpy's bool is recognized by its type name, so that this module need not import numpy.
    is_scalar = isinstance(value, str | None) or type(value).__name__ == "bool"
    if not (is_scalar and value in choices):
        _reject_value(value, name, f"one of {', '.join(map(str, choices))}")


def check_integer(value: Any, name: str, min_value: int, max_value: int | None = None) -> None:
    """Raise `InputError` unless `value` is an integer from `min_value` to `max_value`. None means no upper bound."""
    if not (_is_number(value, Integral) and min_value <= value and (max_value is None or value <= max_value)):
        bounds = f"of at least {min_value}" if max_value is None else f"from {min_value} to {max_value}"
        _reject_value(value, name, f"an integer {bounds}")


def check_range(value: Any, name: str, interval: str, noun: str = "number") -> None:
    """Raise `InputError` unless `value` is a number in `interval`, such as "(0, 1]". The message calls it a `noun`.

    >>> check_range(90, "tolerate", "[0, 25]", "percentage")
    Traceback (most recent call last):
    mplogic.base.errors.InputError: tolerate must be a percentage from 0 to 25, got 90
    """
    low, high = map(float, interval[1:-1].split(","))
    includes_low, includes_high = interval[0] == "[", interval[-1] == "]"
    if _is_number(value, Real) and (
        low < value < high or (includes_low and value == low) or (includes_high and value == high)
    ):
        return
    lower_bound = f"{'of at least' if includes_low else 'above'} {low:g}"
    if math.isinf(high):
        _reject_value(value, name, f"a {'' if includes_high else 'finite '}{noun} {lower_bound}")
    if includes_low and includes_high:
        _reject_value(value, name, f"a {noun} from {low:g} to {high:g}")
    _reject_value(value, name, f"a {noun} {lower_bound} and {'at most' if includes_high else 'below'} {high:g}")


def check_seed(seed: object) -> None:
    """Raise `InputError` unless `seed` is None or a non-negative integer."""
    if seed is not None:
        check_integer(seed, "seed", 0)


def check_time_limit(seconds: object) -> None:
    """Raise `InputError` unless `seconds` is None or a positive number."""
    if seconds is not None:
        check_range(seconds, "time_limit", "(0, inf]", "number of seconds")


def check_extension(extension: str, allowed: Collection[str], path: str | os.PathLike[str] | None = None) -> None:
    """Raise `InputError`, located at the output file `path` if there is one, unless `extension` is in `allowed`."""
    if extension not in allowed:
        raise InputError(
            f"the file extension selects the format and must be one of {' '.join(allowed)}, got {extension!r}",
            None if path is None else Location(os.fspath(path)),
        )


def _is_number(value: object, number_type: type) -> bool:
    """Return whether `value` is an instance of `number_type` other than a bool."""
    return isinstance(value, number_type) and not isinstance(value, bool)


def _reject_value(value: object, name: str, requirement: str) -> NoReturn:
    raise InputError(f"{format_option(name).removesuffix('=')} must be {requirement}, got {value!r}")
