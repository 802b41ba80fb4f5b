"""Recognize the cells that have the same meaning in every kind of table: dividers, missing values and numbers."""

import re
from collections.abc import Sequence

DIVIDER = re.compile(r"[|│┃║]*|:|=|=>|->|→")
"""Matches a cell that separates the inputs from the outputs."""
MISSING_MARKERS = {"", "?", "-", "na", "n/a", "#n/a", "nan", "null"}
"""The spellings of a missing value, in lower case."""
_NUMBER = re.compile(r"[-+]?(?:\d++[.,]?\d*+|[.,]\d+)(?:[eE][-+]?\d+)?")


def has_number(cells: Sequence[str]) -> bool:
    return any(_NUMBER.fullmatch(cell) for cell in cells)
