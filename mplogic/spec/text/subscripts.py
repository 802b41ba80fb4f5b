"""Names that differ only in how a subscript is written, such as `g1`, `g_1`, `g₁` and `g[1]`."""

import re
import unicodedata
from collections.abc import Iterable


def normalize_subscript(name: str) -> str:
    """Return `name` with its subscript in one canonical spelling.

    >>> [normalize_subscript(name) for name in ("g_1", "g₁", "g[1]", "C_in", "x1_1", "_h")]
    ['g1', 'g1', 'g1', 'Cin', 'x1_1', '_h']
    """
    name = name if name.isascii() else unicodedata.normalize("NFKC", name)
    return re.sub(r"(?<=[^\W\d_])(?:_([^\W_]+)|\[(\d+)\])$", r"\1\2", name) if "_" in name or "[" in name else name


def find_respelled_input(inputs: Iterable[str], defined: Iterable[str]) -> tuple[str, str] | None:
    """Return one of `inputs` and another signal that differs from it only in the spelling of its subscript, or None."""
    spellings = {normalize_subscript(name): name for name in defined}
    for name in inputs:
        if (other := spellings.setdefault(normalize_subscript(name), name)) != name:
            return name, other
    return None


def format_respelling_error(name: str, other: str) -> str:
    return f"{name} and {other} may be one signal or two: use one spelling, or list the inputs on a line: inputs ..."
