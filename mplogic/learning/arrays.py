"""Convert arrays, lists and data frames to samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mplogic.base.errors import InputError
from mplogic.learning.samples import Samples
from mplogic.net.validation import check_names


def to_cell_array(data: Any) -> np.ndarray:
    """Return `data` as an array, without converting numbers to strings if it also has text."""
    return np.asarray(data) if hasattr(data, "__array__") else np.array(data, object)


def make_samples(rows: np.ndarray, inputs: Sequence[str], labels: Any, outputs: Sequence[str] | None) -> Samples:
    """Return `rows` with their `labels`: one column, several, or None. `outputs`, if given, names the label columns.

    >>> make_samples(np.eye(2), ["a", "b"], ["left", "right"], None).outputs
    ['y']
    """
    if labels is None:
        return Samples(inputs, rows, [], [])
    column_names, label_array = getattr(labels, "columns", [getattr(labels, "name", None)]), to_cell_array(labels)
    if label_array.ndim not in (1, 2) or len(label_array) != len(rows) or not label_array.size:
        raise InputError(
            f"labels must have a label, or a row of labels, for each of the {len(rows):,} rows, got shape "
            f"{label_array.shape}"
        )
    columns = [_normalize_label_column(column) for column in label_array.reshape(len(rows), -1).T]
    return Samples(inputs, rows, resolve_names(outputs, column_names, "y", len(columns), "outputs"), columns)


def resolve_names(
    explicit_names: Sequence[str] | None, column_names: Any, prefix: str, count: int, noun: str
) -> list[str]:
    """Return `count` names: `explicit_names`, else the data's `column_names`, else `prefix` numbered from 1.

    `noun` is their plural in error messages.
    """
    if (
        explicit_names is None
        and column_names is not None
        and all(isinstance(name, str) and name for name in column_names)
        and len(column_names) == count
    ):
        explicit_names = list(column_names)
    if explicit_names is None:
        return [prefix] if count == 1 else [f"{prefix}{index + 1}" for index in range(count)]
    name_list = [explicit_names] if isinstance(explicit_names, str) else list(explicit_names)
    check_names(name_list, noun)
    if len(name_list) != count:
        raise InputError(f"{len(name_list)} names are given for {count} {noun}")
    return [str(name) for name in name_list]


def _normalize_label_column(label_array: np.ndarray) -> np.ndarray:
    """Return a column of labels, as a numeric array if possible. Raise `InputError` for missing or mixed labels."""
    if label_array.dtype == object:
        for row, label in enumerate(label_array):
            if label is None or str(label) in ("nan", "<NA>", ""):
                raise InputError(f"row {row}: the label is missing (NaN)")
            if isinstance(label, str) != isinstance(label_array[0], str):
                raise InputError(f"row {row}: the labels mix text and numbers, {label_array[0]!r} and {label!r}")
        if not isinstance(label_array[0], str):  # Numbers from a table that also has text.
            return np.array(label_array.tolist())
    return label_array


def to_float_array(cells: np.ndarray) -> np.ndarray:
    """Return `cells` as floats. Raise `InputError` at the first cell that is not a number."""
    try:
        return cells.astype(float)
    except TypeError, ValueError:
        for (row, *column), cell in np.ndenumerate(cells):
            try:
                float(cell)
            except TypeError, ValueError:
                raise InputError(f"row {row}, column {sum(column)}: {str(cell)!r} is not a number") from None
        raise
