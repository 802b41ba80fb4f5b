"""Default signal names, natural ordering and parsing of name lists."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from mplogic.base.errors import InputError
from mplogic.base.unique_names import generate_unused_names
from mplogic.net.validation import check_names

_NUMBER = re.compile("0*([0-9]+)")


def sort_naturally(names: Iterable[str]) -> list[str]:
    """Return `names` sorted case-insensitively, with embedded numbers compared by value.

    >>> sort_naturally(["x10", "x2", "B", "a"])
    ['a', 'B', 'x2', 'x10']
    """

    def get_sort_key(name: str) -> tuple[str, str]:
        return _NUMBER.sub(_encode_number, unicodedata.normalize("NFKC", name).casefold()), name

    return sorted(names, key=get_sort_key)


def _encode_number(number: re.Match[str]) -> str:
    """Return a sort key for the matched `number` that precedes every letter and orders by digit count first."""
    return f"\0{len(number[1]):08}{number[1]}"


def generate_output_names(output_count: int, used_names: Collection[str]) -> list[str]:
    """Return `output_count` names that are not in `used_names`: `y` for one, `y1`, `y2`, ... for more."""
    preferred = [name for name in ("y", "f", "out") if output_count == 1 and name not in used_names]
    available = chain(preferred, generate_unused_names("y", used_names))
    return [next(available) for _ in range(output_count)]


def choose_names(requested: Sequence[str] | None, defaults: tuple[str, ...]) -> tuple[str, ...]:
    """Return `requested` if it has as many names as `defaults` and is not a permutation of them, else `defaults`."""
    is_renaming = requested is not None and len(requested) == len(defaults) and set(requested) != set(defaults)
    return tuple(requested or ()) if is_renaming else defaults


def parse_names(names: str | Iterable[object] | None, parameter: str) -> tuple[str, ...] | None:
    """Return `names`, given as `"a, b"` or as an iterable of strings or sympy symbols, as a validated tuple.

    None stays None. `parameter` is the argument's name, for error messages.
    """
    if names is None:
        return None
    if isinstance(names, str):
        names = names.replace(",", " ").split()
    if not isinstance(names, Iterable):
        raise InputError(f"{parameter} must be a list of names, got {names!r}")
    parsed = tuple(getattr(name, "name", name) for name in names)
    check_names(parsed, parameter)  # type: ignore[arg-type]
    order_names = sort_naturally if isinstance(names, set | frozenset) else list  # such as sympy's `free_symbols`
    return tuple(order_names(map(str, parsed)))
