"""Parse options that assign values to signals, as in `--set x=0110`, or that list numbers."""

import re
from argparse import ArgumentTypeError
from collections.abc import Iterable

from mplogic.base.errors import InputError

_ASSIGNMENT_LIST = re.compile(r"[^\s,=]+=-?[\d.]+(?:[\s,]+[^\s,=]+=-?[\d.]+)+")
"""Matches `a=1,b=0`, or `a=1 b=0` as `verify` prints a counterexample."""


def parse_assignments(arguments: Iterable[str] | None, flag: str) -> dict[str, str]:
    """Return the values, keyed by signal name, in the `arguments` of the option `flag`. None means no arguments.

    >>> parse_assignments(["x=0110", "reset = 0"], "--set")
    {'x': '0110', 'reset': '0'}
    >>> parse_assignments(["a=1,b=0", "c=01 d=10", "e=0.5,2"], "--set")
    {'a': '1', 'b': '0', 'c': '01', 'd': '10', 'e': '0.5,2'}
    """
    values_by_name: dict[str, str] = {}
    for assignment in (item for text in arguments or () for item in _split_assignments(text)):
        name, equals, values = (part.strip() for part in assignment.rpartition("="))
        if not (name and equals and values):
            raise InputError(f"{flag} takes a name, = and the values, as in {flag} x=0110, got {assignment!r}")
        if name in values_by_name:
            raise InputError(f"{flag} names {name!r} twice")
        values_by_name[name] = values
    return values_by_name


def parse_numbers(text: str) -> list[float]:
    """Return the comma-separated numbers in `text`, each as an `int` if it is integral."""
    try:
        return [int(value) if value.is_integer() else value for value in map(float, text.split(","))]
    except ValueError:
        raise ArgumentTypeError(f"expected a list of numbers such as 2,3, got {text!r}") from None


def _split_assignments(argument: str) -> list[str]:
    return argument.replace(",", " ").split() if _ASSIGNMENT_LIST.fullmatch(argument.strip()) else [argument]
