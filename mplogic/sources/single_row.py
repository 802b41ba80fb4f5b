"""Read one row of a net's inputs from text such as `1,-1,1` or `sky=rain,wind=weak`, or from a mapping."""

import csv
import os
import re
from collections.abc import Mapping
from typing import Any

from mplogic.base.errors import InputError
from mplogic.base.messages import format_count, format_list, format_suggestion
from mplogic.formats.tables.categories import group_inputs
from mplogic.formats.tables.data_file import EXTENSIONS
from mplogic.net.net import Net


def is_single_row(net: Net, data: Any) -> bool:
    """Return whether `data` is one row for `net`: a mapping of scalars, or text that names no file."""
    if isinstance(data, Mapping):
        return all(isinstance(value, str) or not hasattr(value, "__len__") for value in data.values())
    if not isinstance(data, str) or data == "-" or os.path.exists(data) or data.lower().endswith(EXTENSIONS):
        return False
    return len(group_inputs(net.inputs)) == 1 or bool(re.search(r"[,;=\s]|^[-+.\d]+$", data))


def parse_single_row(net: Net, data: str | Mapping[str, Any]) -> list[Any]:
    """Return the cells of the row `data`, one for each column that `net` learned from.

    >>> net = Net(["size", "sky=rain", "sky=sunny"], {"y": "size"}, [])
    >>> parse_single_row(net, "1,5; rain"), parse_single_row(net, "sky=rain size=2")
    (['1.5', 'rain'], ['2', 'rain'])
    """
    columns = list(group_inputs(net.inputs))
    if isinstance(data, Mapping):
        return _order_values(columns, data)
    cells = _split_cells(data, len(columns), net.domain == "binary")
    assignments = [[part.strip() for part in cell.partition("=")] for cell in cells]
    if any(name in columns and separator for name, separator, _ in assignments):
        values = {name: value for name, separator, value in assignments if separator}
        if len(values) < len(cells):
            raise InputError(f"the row {data!r} must name each of its values once, or none of them")
        return _order_values(columns, values)
    if len(cells) != len(columns):
        raise InputError(
            f"the row {data!r} has {format_count(len(cells), 'value')}, but the net has the "
            f"{format_list('input', columns)}"
        )
    return cells


def _split_cells(text: str, column_count: int, is_binary: bool) -> list[str]:
    """Split `text` at semicolons, which allow decimal commas; else at commas or spaces; or into single bits."""
    if is_binary and len(text) == column_count and set(text) <= {"0", "1"}:
        return list(text)
    separator = ";" if ";" in text else "," if "," in text or column_count == 1 else " "
    cells = next(csv.reader([" ".join(text.split())], delimiter=separator, skipinitialspace=True), [])
    return [re.sub(r"^((?:.*=)?[-+]?\d+),(?=\d+$)", r"\1.", cell.strip()) for cell in cells]


def _order_values(columns: list[str], values: Mapping[str, Any]) -> list[Any]:
    """Return the `values` of `columns`, in order. Raise if a name is unknown or omitted."""
    for name in values:
        if name not in columns:
            suggestion_text = format_suggestion(name, columns) or f"; it has the {format_list('input', columns)}"
            raise InputError(f"{name!r} is not an input of the net{suggestion_text}")
    if omitted := [name for name in columns if name not in values]:
        raise InputError(f"the row has no value for the {format_list('input', omitted)}")
    return [values[name] for name in columns]
