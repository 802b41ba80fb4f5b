"""Karnaugh maps: truth tables arranged so that adjacent cells differ in one input."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mplogic.base import limits
from mplogic.base.messages import get_display_width
from mplogic.diagrams.render.typography import escape_unprintable
from mplogic.spec.table import TruthTable, format_output_cells
from mplogic.spec.table_layout import Grid, format_grid, pad_to_width

_GRAY_CODES = [""], ["0", "1"], ["00", "01", "11", "10"]


class _KarnaughMap(NamedTuple):
    output: str
    row_inputs: Sequence[str]
    column_inputs: Sequence[str]
    rows: list[str]
    columns: list[str]
    cells: list[list[str]]


def format_karnaugh_maps(table: TruthTable, format: str = "text") -> Iterator[str]:
    """Yield one map per output as `text`, `csv`, `markdown`, `latex` or `json`, with the first inputs as rows."""
    maps = list(_build_maps(table))
    if format == "json":
        records = [
            {
                "output": karnaugh_map.output,
                "row_inputs": karnaugh_map.row_inputs,
                "column_inputs": karnaugh_map.column_inputs,
                "rows": karnaugh_map.rows,
                "columns": karnaugh_map.columns,
                "cells": karnaugh_map.cells,
            }
            for karnaugh_map in maps
        ]
        yield json.dumps(records, ensure_ascii=False)
        return
    for index, karnaugh_map in enumerate(maps):
        yield from [""] * bool(index)
        if format == "text":
            yield from _format_text(karnaugh_map)
        else:
            header, rows, column_spec = _to_grid(karnaugh_map)
            yield from format_grid(header, rows, format, column_spec)


def build_karnaugh_grids(table: TruthTable) -> list[Grid]:
    """Return one map per output. Its corner cell names the output, the row inputs and the column inputs."""
    return [_to_grid(karnaugh_map) for karnaugh_map in _build_maps(table)]


def _to_grid(karnaugh_map: _KarnaughMap) -> Grid:
    corner = f"{karnaugh_map.output}: {' '.join(karnaugh_map.row_inputs)} \\ {' '.join(karnaugh_map.column_inputs)}"
    rows = [[code, *cells] for code, cells in zip(karnaugh_map.rows, karnaugh_map.cells, strict=True)]
    return Grid([corner, *karnaugh_map.columns], rows, "c|" + "c" * len(karnaugh_map.columns))


def _build_maps(table: TruthTable) -> Iterator[_KarnaughMap]:
    limits.check_limit(len(table.inputs), limits.KARNAUGH_INPUTS, "inputs for a Karnaugh map")
    row_inputs, column_inputs = table.inputs[: len(table.inputs) // 2], table.inputs[len(table.inputs) // 2 :]
    rows, columns = _GRAY_CODES[len(row_inputs)], _GRAY_CODES[len(column_inputs)]
    for output, values in zip(table.outputs, format_output_cells(table, 1 << len(table.inputs)), strict=True):
        cells = [[values[int("0" + row + column, 2)] for column in columns] for row in rows]
        yield _KarnaughMap(output, row_inputs, column_inputs, rows, columns, cells)


def _format_text(karnaugh_map: _KarnaughMap) -> Iterator[str]:
    """Yield the lines of `karnaugh_map` as an ASCII grid."""
    output, row_heading, column_heading = map(
        escape_unprintable,
        (karnaugh_map.output, " ".join(karnaugh_map.row_inputs), " ".join(karnaugh_map.column_inputs)),
    )
    margin = max(get_display_width(output), get_display_width(row_heading), 2) + 1
    separator_line = " " * margin + "+----" * len(karnaugh_map.columns) + "+"
    yield f"{pad_to_width(output, margin)}  {column_heading}".rstrip()
    yield (pad_to_width(row_heading, margin) + "".join(f"  {code:>2} " for code in karnaugh_map.columns)).rstrip()
    yield separator_line
    for code, cells in zip(karnaugh_map.rows, karnaugh_map.cells, strict=True):
        yield f"{code:>{margin - 1}} " + "".join(f"|  {cell} " for cell in cells) + "|"
        yield separator_line
