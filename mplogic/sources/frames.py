"""Read samples and input rows that are in memory: a data frame, an array or a list of rows."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mplogic.base.errors import InputError
from mplogic.base.messages import format_list
from mplogic.formats.source_file import ReadOptions
from mplogic.formats.tables import column_types
from mplogic.formats.tables.categories import (
    encode_categories,
    format_category_note,
    group_inputs,
    has_categories,
    list_categories,
    name_inputs,
)
from mplogic.learning import arrays
from mplogic.learning.samples import Samples
from mplogic.net.net import Net


def make_row_samples(
    data: Any, labels: Any, labelled: bool, options: ReadOptions, category_columns: Sequence[str], skip_missing: bool
) -> Samples:
    """Return the samples in `data`. `options` selects the columns of a data frame, and names those of an array.

    The other arguments are as for `DataFile.read_samples`.
    """
    inputs, outputs = options.inputs, options.outputs
    if hasattr(data, "columns") and all(isinstance(name, str) for name in data.columns):
        inputs, outputs = _choose_columns(data, options, labelled and labels is None, category_columns)
        labels = _select_columns(data, outputs) if labels is None and outputs else labels
        data = _select_columns(data, inputs)
    cells = arrays.to_cell_array(data)
    if cells.ndim != 2:
        raise InputError(
            f"the samples must be rows of equal length, such as [[0, 1], [1, 1]], got the shape {cells.shape}"
        )
    if labels is None and (labelled or outputs):
        cells, labels = np.hsplit(cells, [-len(outputs or "y")])
    columns = arrays.resolve_names(inputs, None, "x", cells.shape[1], "inputs")
    if unknown := [name for name in category_columns if name not in columns]:
        raise InputError(f"categories names {unknown[0]!r}, but the rows have the {format_list('input', columns)}")
    indices = _find_complete_rows(cells, labels) if skip_missing else np.arange(len(cells))
    if len(indices) < len(cells):
        cells, labels = cells[indices], labels if labels is None else _take_rows(labels, indices)
    categories = [
        _find_categories(name, column, name in category_columns) for name, column in zip(columns, cells.T, strict=True)
    ]
    rows = arrays.to_float_array(_encode_columns(cells, columns, categories, indices))
    samples = arrays.make_samples(rows, name_inputs(columns, categories), labels, outputs)
    return replace(samples, format_location=lambda row: f"row {indices[row]}") if skip_missing else samples


def make_input_rows(net: Net, data: Any, selected_names: Sequence[str] | None) -> Any:
    """Return the inputs of `net` in each row of `data`. `selected_names`, if given, are the frame's columns to use."""
    groups = group_inputs(net.inputs)
    for names in net.inputs, list(groups):
        if not selected_names and set(names) <= set(getattr(data, "columns", ())):
            selected_names = names
    if not selected_names and not isinstance(data, list | tuple | np.ndarray):
        return data
    cells = arrays.to_cell_array(_select_columns(data, selected_names) if selected_names else data)
    if cells.ndim != 2 or cells.shape[1] not in (len(groups), len(net.inputs)):
        return cells  # The simulator reports the shape.
    groups = groups if cells.shape[1] == len(groups) else dict.fromkeys(net.inputs)
    return _encode_columns(cells, list(groups), list(groups.values()), np.arange(len(cells)))


def _choose_columns(
    frame: Any, options: ReadOptions, needs_labels: bool, protected: Sequence[str]
) -> tuple[Sequence[str], Sequence[str] | None]:
    """Return the names of the input and output columns of `frame`. `protected` columns are inputs."""
    inputs, outputs = options.inputs, options.outputs
    names = [name for name in frame.columns if name not in (*(inputs or ()), *(outputs or ()))]

    def exclude_columns(
        is_excluded: Callable[[str, np.ndarray], bool], format_note: Callable[[str], str], min_count: int
    ) -> None:
        """Remove the matching columns from `names` with a warning, unless fewer than `min_count` would remain."""
        columns = {name: np.asarray(frame[name]) for name in names if name not in protected}
        excluded = [
            name for name, cells in columns.items() if cells.ndim == 1 and len(cells) and is_excluded(name, cells)
        ]
        for name in excluded if len(names) - len(excluded) >= min_count else ():
            warnings.warn(format_note(name), stacklevel=6)
            names.remove(name)

    def has_comments(name: str, cells: np.ndarray) -> bool:
        return cells.dtype == object and column_types.is_comment_column(name, _to_texts(cells))

    def has_row_numbers(name: str, cells: np.ndarray) -> bool:
        return cells.dtype.kind != "f" and column_types.is_row_number_column(
            name, cells.astype(str).tolist(), list(frame.columns).index(name), lambda: cells.dtype == object
        )

    def has_identifiers(_: str, cells: np.ndarray) -> bool:
        return (
            cells.dtype == object and column_types.has_identifiers(texts := _to_texts(cells)) and has_categories(texts)
        )

    needs_labels &= not outputs
    if needs_labels or not inputs:
        exclude_columns(has_comments, column_types.format_comment_note, needs_labels + (not inputs))
    if needs_labels:
        outputs = [name for name in names if name not in protected][-1:]
        names = [name for name in names if name not in outputs]
    if not inputs:
        exclude_columns(has_row_numbers, lambda name: column_types.format_row_number_note(f"the column {name}"), 1)
        exclude_columns(has_identifiers, column_types.format_identifier_note, 1)
    return inputs or names, outputs


def _find_complete_rows(cells: np.ndarray, labels: Any) -> np.ndarray:
    """Return the indices of the rows without a missing value in `cells` or `labels`, and warn about the others."""
    columns, is_incomplete = list(cells.T), np.zeros(len(cells), bool)
    if labels is not None and (label_array := arrays.to_cell_array(labels)).shape[:1] == (len(cells),):
        columns += list(np.atleast_2d(label_array.T))
    elif labels is not None:
        return np.arange(len(cells))  # `make_samples` reports the shape.
    for texts in map(_to_texts, columns):
        is_incomplete |= np.isin(texts, list(column_types.find_missing_values(texts)))
    if is_incomplete.all():
        raise InputError("every row has a missing value")
    if is_incomplete.any():
        row_names = list(map(str, np.flatnonzero(is_incomplete)))
        warnings.warn(f"skipped {format_list('row', row_names)} as incomplete", stacklevel=5)
    return np.flatnonzero(~is_incomplete)


def _take_rows(labels: Any, indices: np.ndarray) -> Any:
    """Return the rows of `labels` at `indices`. A pandas object keeps its column names."""
    return labels.iloc[indices] if hasattr(labels, "iloc") else arrays.to_cell_array(labels)[indices]


def _find_categories(name: str, cells: np.ndarray, is_declared: bool) -> list[str] | None:
    """Return the categories of the column `name`, with a warning, or None if `cells` are numbers or truth values."""
    if not is_declared and not (any(isinstance(cell, str) for cell in cells) and has_categories(_to_texts(cells))):
        return None
    categories = list_categories(name, _to_texts(cells))
    warnings.warn(format_category_note(name, categories), stacklevel=5)
    return categories


def _encode_columns(
    cells: np.ndarray, names: Sequence[str], categories: Sequence[Sequence[str] | None], row_numbers: np.ndarray
) -> np.ndarray:
    """Return `cells` with categories as one-hot columns, and truth words such as `yes` and `no` as 1 and 0.

    `categories` is as for `name_inputs`. `names` and `row_numbers` locate an error.
    """
    if not cells.size or cells.dtype.kind not in "OU" and not any(categories):
        return cells

    def make_error(message: str, row: int) -> InputError:
        return InputError(f"row {row_numbers[row]}: " * (len(cells) > 1) + message)

    blocks = []
    for name, column, values in zip(names, cells.astype(object).T, categories, strict=True):
        if values is not None:
            column = encode_categories(name, _to_texts(column), values, make_error).astype(int)
        elif all(isinstance(cell, str) for cell in column):
            column[:] = column_types.convert_truth_words(tuple(column))
        blocks.append(column)
    return np.column_stack(blocks)


def _to_texts(cells: np.ndarray) -> tuple[str, ...]:
    """Return `cells` as a file would hold them: a missing value is empty, and 2.0 is "2"."""
    texts = (str(cell) if isinstance(cell, str) else str(cell).removesuffix(".0") for cell in cells)
    return tuple(
        "" if cell is None or text in ("nan", "<NA>") else text.strip() for cell, text in zip(cells, texts, strict=True)
    )


def _select_columns(frame: Any, selected_names: Sequence[str]) -> Any:
    column_names = [str(name) for name in getattr(frame, "columns", ())]
    if unknown_names := [name for name in selected_names if name not in column_names]:
        raise InputError(
            f"no column is named {unknown_names[0]!r}; the rows have the {format_list('column', column_names)}"
        )
    return frame[list(selected_names)]
