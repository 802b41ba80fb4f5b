"""Validate `--top`, `--define`, `--parameter` and `--include-directory`."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from reprlib import repr as brief
from typing import Any

from mplogic.base import limits
from mplogic.base.errors import InputError, Location
from mplogic.base.messages import format_option
from mplogic.formats.source_file import VerilogOptions

Assignments = str | Iterable[str] | Mapping[str, Any]
"""Assignments are a mapping, or one or more strings of the form NAME=VALUE."""
Directories = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
_STRING = r'"(?:[^"\\`\x00-\x1f]|\\[^`\x00-\x1f])*+"'
_MACRO_TEXT = re.compile(rf'(?:{_STRING}|/(?![/*])|[^"`;/\\\x00-\x1f])*+')
_LITERAL = re.compile(
    rf"{_STRING}|[-+]?(?:\d[\d_]*+(?:\.\d++)?(?:[eE][-+]?\d++)?|(?:\d[\d_]*+)?'(?i:s?"
    r"(?:b[01xz?][01xz?_]*+|o[0-7xz?][0-7xz?_]*+|d\d[\d_]*+|h[\da-fxz?][\da-fxz?_]*+)))",
    re.ASCII,
)


def parse_verilog_options(reading: Mapping[str, Any]) -> VerilogOptions:
    """Return the options among the keywords `reading` that apply to Verilog.

    >>> parse_verilog_options({"define": ["FAST", "N=2"], "parameter": {"WIDTH": 8}})[1:3]
    ((('FAST', '1'), ('N', '2')), (('WIDTH', '8'),))
    """
    top, directories = reading.get("top"), reading.get("include_directory") or ()
    if top is not None and not (isinstance(top, str) and top):
        raise InputError(f"{format_option('top')} must be the name of a module, got {brief(top)}")
    return VerilogOptions(
        top,
        _parse_assignments(reading.get("define"), "define", _parse_macro_text),
        _parse_assignments(reading.get("parameter"), "parameter", _parse_literal),
        tuple(map(_parse_directory, _to_list(directories))),
    )


def check_unused(reading: Mapping[str, Any]) -> None:
    """Raise `InputError` if `reading` has a Verilog option. The caller has found that no source is Verilog."""
    for keyword in "top", "define", "parameter", "include_directory":
        if reading.get(keyword):
            raise InputError(f"{format_option(keyword)} applies only to a source in Verilog")


def _to_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def _parse_directory(directory: Any) -> str:
    if not isinstance(directory, str | os.PathLike):
        raise InputError(f"{format_option('include_directory')} must be a path, got {brief(directory)}")
    if not os.path.isdir(directory):
        raise InputError(f"{format_option('include_directory')} must be a directory", Location(os.fspath(directory)))
    return os.fspath(directory)


def _parse_assignments(
    assignments: Assignments | None, keyword: str, parse_value: Callable[[str, Any], str]
) -> tuple[tuple[str, str], ...]:
    """Return the (name, Verilog text) pairs of `assignments`. `parse_value` gets None for a name without `=`."""
    if isinstance(assignments, Mapping):
        pairs = list(assignments.items())
    else:
        parts = (str(item).partition("=") for item in _to_list(assignments or ()))
        pairs = [(name.strip(), value.strip() if equals else None) for name, equals, value in parts]
    values: dict[str, str] = {}
    for name, value in pairs:
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InputError(f"{format_option(keyword)} takes NAME=VALUE, and {brief(name)} is not an identifier")
        if name in values:
            raise InputError(f"{format_option(keyword)} names {name!r} twice")
        values[name] = parse_value(name, _format_integer(int(value)) if isinstance(value, Integral) else value)
    return tuple(values.items())


def _format_integer(value: int) -> str:
    """Return `value` as a signed Verilog number. An unsized number has only 32 bits."""
    limits.check_limit(value.bit_length(), limits.VECTOR_BITS, "bits in one number")
    if abs(value) < 1 << 31:
        return str(value)
    return f"{'-' * (value < 0)}{value.bit_length() + 1}'sh{abs(value):x}"


def _parse_macro_text(name: str, value: Any) -> str:
    text = "1" if value is None else str(value)
    if not _MACRO_TEXT.fullmatch(text):
        raise InputError(
            f"{format_option('define')} {name} must be one line without a comment, a directive, a semicolon or an "
            f"unclosed string, got {brief(text)}"
        )
    return text


def _parse_literal(name: str, value: Any) -> str:
    if not _LITERAL.fullmatch(text := str(value)):
        raise InputError(
            f"{format_option('parameter')} {name} must be a Verilog number or a string in double quotes, such as 8, "
            f'8\'hff or "fast", got {"no value" if value is None else brief(value)}'
        )
    if re.fullmatch(r"[-+]?\d+", text):
        limits.check_limit(len(text), limits.NUMBER_DIGITS, "digits in one number")
        return _format_integer(int(text))
    return text
