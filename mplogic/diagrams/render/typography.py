"""Format names and numbers for display, and estimate the width of text."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from numbers import Integral
from unicodedata import category, combining, east_asian_width

SUBSCRIPT_SIZE = 0.72
SUBSCRIPT_DROP = 0.2
"""`SUBSCRIPT_SIZE` and `SUBSCRIPT_DROP` are fractions of the font size."""
_MAX_NAME_LENGTH = 100
_INDEXED_NAME = re.compile(r"([^\W\d_])_?([0-9₀-₉]+)")
_SUBSCRIPT_DIGITS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_CHARACTER_WIDTHS = {
    character: width
    for characters, width in [
        (" ',./:;\\|IJijl", 0.34),
        ('!"()[]-frt', 0.44),
        ("0123456789$*?_`{}abcdeghknopqsuvxyzEFLPSTY", 0.64),
        ("ABCDGHKNOQRUVXZ&", 0.78),
        ("#+<=>^~−≥≤Mw", 0.86),
    ]
    for character in characters
}
"""Upper bounds, in ems, for common sans-serif fonts. The viewer selects the font, so widths cannot be measured."""


def estimate_text_width(text: str, font_size: float) -> float:
    return font_size * sum(
        _CHARACTER_WIDTHS.get(character) or _estimate_character_width(character) for character in text
    )


def escape_unprintable(text: str) -> str:
    r"""Return `text` with an escape sequence for each unprintable character.

    >>> print(escape_unprintable("a\tb"))
    a\tb
    """
    return "".join(c if c.isprintable() or category(c) == "Zs" else ascii(c)[1:-1] for c in text)


def format_labels(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Map each name to its text and subscript. A letter and a number are split, unless labels would collide.

    >>> format_labels(["x1", "y_2", "cin2"])
    {'x1': ('x', '1'), 'y_2': ('y', '2'), 'cin2': ('cin2', '')}
    """
    split = {name: _split_subscript(name) for name in names}
    label_counts = Counter(split.values())
    return {name: label if label_counts[label] == 1 else (_truncate_name(name), "") for name, label in split.items()}


def format_display_number(value: float) -> str:
    """Format an integer exactly and any other `value` to three digits, with a Unicode minus sign.

    >>> tuple(map(format_display_number, [-2, 3.0, 0.74951, 1234.5]))
    ('−2', '3', '0.75', '1234')
    """
    if math.isnan(value):
        return "none"
    if isinstance(value, Integral) or (abs(value) < 1e6 and value == int(value)):
        text = str(int(value))
    else:
        text = f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"
    return text.replace("-", "−")


def _split_subscript(name: str) -> tuple[str, str]:
    """Return the stem and the subscript of `name`, or the truncated name and "" if it has no subscript."""
    match = _INDEXED_NAME.fullmatch(name) if len(name) <= _MAX_NAME_LENGTH else None
    return (match[1], match[2].translate(_SUBSCRIPT_DIGITS)) if match else (_truncate_name(name), "")


def _truncate_name(name: str) -> str:
    return escape_unprintable(
        name
        if len(name) <= _MAX_NAME_LENGTH
        else f"{name[: _MAX_NAME_LENGTH // 2]}…{name[-_MAX_NAME_LENGTH // 2 + 1 :]}"
    )


def _estimate_character_width(character: str) -> float:
    """Return the width in ems of a `character` that is not in `_CHARACTER_WIDTHS`."""
    if combining(character):
        return 0
    if character.isascii() or east_asian_width(character) in "WF" or not character.isalpha():
        return 1.05
    return 0.8 if character.islower() else 0.95
