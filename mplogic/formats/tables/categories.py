"""One-hot encoding of columns of categories. The category `rain` of the column `sky` is the input `sky=rain`.

The input names hold the whole encoding, so every format that stores a net also stores its categories.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_list, format_suggestion
from mplogic.formats.tables.column_types import convert_truth_words, find_missing_values, get_label_key, is_missing

ErrorFactory = Callable[[str, int], InputError]
"""Returns the error for a message and the index of the row that it concerns."""
_NUMBER = re.compile(r"(?i)[-+−]?(?:[\d.,\s'’]*\d[.,]?(?:e[-+]?\d+)?|inf(?:inity)?)")
_QUANTITY = re.compile(r"[-+−#$€£¥\s]*\d[\d.,]*\s*[^\d\s]{0,5}")
"""Matches a number with a currency or a measurement unit."""


def has_categories(cells: Sequence[str]) -> bool:
    """Return whether `cells` are text other than truth values and quantities.

    >>> [has_categories(cells.split()) for cells in ("rain sunny", "yes no", "rain 3", "2kg 3kg", "<=30 >40")]
    [True, False, False, False, True]
    """
    if any(map(_NUMBER.fullmatch, cells)):
        return False
    values = tuple(set(cells) - find_missing_values(cells))
    return not all(map(_QUANTITY.fullmatch, values)) and convert_truth_words(values) == values


def list_categories(column: str, cells: Sequence[str]) -> list[str]:
    """Return the sorted distinct `cells`. Those with the same `get_label_key` get their commonest spelling.

    >>> list_categories("sky", ["sunny", "Rain", "rain", "rain", "?"])
    ['rain', 'sunny']
    """
    if "=" in column:
        raise InputError(f"the column {column!r} holds categories, so its name must not contain =")
    counts = Counter(cells)
    spellings = {get_label_key(cell): cell for cell, _ in counts.most_common()[::-1] if not is_missing(cell, counts)}
    limits.check_limit(len(spellings) * len(cells), limits.LEARNED_ANSWERS, f"categories of {column!r} times samples")
    return sorted(spellings.values())


def name_inputs(columns: Sequence[str], categories: Sequence[Sequence[str] | None]) -> list[str]:
    """Return the input names of `columns`. `categories` has the categories of each column, or None for numbers."""
    return [
        name
        for column, values in zip(columns, categories, strict=True)
        for name in ([column] if values is None else [f"{column}={value}" for value in values])
    ]


def group_inputs(inputs: Sequence[str]) -> dict[str, list[str] | None]:
    """Map each column to its categories, or to None if it holds numbers. This is the inverse of `name_inputs`.

    >>> group_inputs(["size", "sky=rain", "sky=sunny"])
    {'size': None, 'sky': ['rain', 'sunny']}
    """
    categories = defaultdict[str, list[str]](list)
    for column, separator, value in (name.partition("=") for name in inputs):
        categories[column] += [value] if separator else []
    groups = {column: values or None for column, values in categories.items()}
    return groups if name_inputs(list(groups), list(groups.values())) == list(inputs) else dict.fromkeys(inputs)


def encode_categories(
    column: str, cells: Sequence[str], categories: Sequence[str], make_error: ErrorFactory
) -> np.ndarray:
    """Return the one-hot rows of `cells`, with shape (cells, categories). Raise for a cell that is no category."""
    indices = {get_label_key(category): index for index, category in enumerate(categories)}
    codes = {cell: indices.get(get_label_key(cell)) for cell in dict.fromkeys(cells)}
    for cell, code in codes.items():
        if code is None:
            suggestion_text = format_suggestion(cell, categories) or f"; it has the {format_list('value', categories)}"
            problem = "is missing" if is_missing(cell) else f"is {cell[:50]!r}, an unknown category{suggestion_text}"
            raise make_error(f"the value of {column!r} {problem}", cells.index(cell))
    return np.array([codes[cell] for cell in cells])[:, None] == np.arange(len(categories))


def format_category_note(column: str, categories: Sequence[str]) -> str:
    inputs = name_inputs([column], [categories])
    return f"the column {column} holds categories, and becomes the {format_list('input', inputs)}"
