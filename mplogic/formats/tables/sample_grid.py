"""Read the grid of a table of samples, and decide whether its first row is a header or a sample."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mplogic.base.errors import InputError
from mplogic.formats.source_file import SourceFile
from mplogic.formats.tables.cells import MISSING_MARKERS, has_number
from mplogic.formats.tables.decimal_numbers import find_decimal_marks, parse_number
from mplogic.formats.tables.grid import Grid, read_grid
from mplogic.spec.table_rows import encode_cell

LABEL_HEADING = re.compile(r"(?i)class|label|target|category|output|y|类别|标签")
_HEAD_LINES = 200


def read_sample_grid(
    file: SourceFile,
    expected_names: Sequence[str],
    allows_one_column: bool,
    expected_categories: Sequence[str],
    keep_all_rows: bool,
) -> Grid:
    """Return the table of samples in `file`.

    Args:
        file: The file to read.
        expected_names: The headings that the file may have, which resolve ambiguous layouts.
        allows_one_column: Whether a table of one column is valid.
        expected_categories: The values that mark a row as data, as numbers do.
        keep_all_rows: Raise instead of skipping a line that may be a row.
    """
    grid = _choose_grid(file, expected_names, allows_one_column, {*expected_categories} - {*expected_names})
    if keep_all_rows and grid.dash_line:
        message = "this row may be an empty row of measurement units, or a sample whose values are missing"
        raise grid.make_error(f"{message}; remove it, or fill it in", grid.dash_line)
    if grid.header and grid.header_line and _is_header_a_sample(grid.header, grid.rows):
        grid.rows.insert(0, grid.header)
        grid.lines.insert(0, grid.header_line)
        grid.header = grid.header_line = None
    if grid.header is None and _has_numeric_header(grid.rows):
        first_row = grid.rows[0]
        if first_row[0] and not LABEL_HEADING.fullmatch(first_row[-1]) and set(first_row).isdisjoint(expected_names):
            suggestion_text = "put a header above a sample, or rename a header's columns so that none is a number"
            raise grid.make_error(f"this row may be the header or a sample; {suggestion_text}", grid.lines[0])
        grid.header, grid.header_line = grid.rows.pop(0), grid.lines.pop(0)
        grid.notes.append(f"line {grid.header_line} is taken as the header")
    return grid


def _choose_grid(
    file: SourceFile, expected_names: Sequence[str], allows_one_column: bool, categories: set[str]
) -> Grid:
    """Return the file as one column if lines such as `1,5` hold one number, and otherwise split into cells."""
    column = _read_one_column(file)
    if column is None:
        return read_grid(file, lambda row: has_number(row) or not categories.isdisjoint(row), True)
    if column.header and column.header[0].casefold() in map(str.casefold, expected_names):
        return column
    if not allows_one_column or file.options.inputs:
        return read_grid(file, keep_hash_rows=True)
    separator = "," if any("," in cells[0] for cells in column.rows) else " "
    if len({cells[0].count(separator) for cells in column.rows}) > 1:
        return column
    cell = column.rows[0][0]
    interpretations = f"{cell} may be one number, or the cells {' and '.join(cell.split(separator))}"
    raise column.make_error(f"{interpretations}; add a header that names each column as the net does", column.lines[0])


def _read_one_column(file: SourceFile) -> Grid | None:
    """Return the file as one column if most lines are one number and some contain a comma or a space, or else None."""
    if file.name.lower().endswith(".xlsx") or not any(
        find_decimal_marks(line.strip()) for line in file.lines[:_HEAD_LINES]
    ):
        return None
    try:
        grid = read_grid(file, lambda cells: any(map(find_decimal_marks, cells)), keep_hash_rows=True, separator="\t")
    except InputError:
        return None
    if grid.separator != "\t" or len(grid.rows[0]) > 1:
        return None
    cells = [row[0] for row in grid.rows]
    split_cell = next((cell for cell in cells if ("," in cell or " " in cell) and find_decimal_marks(cell)), None)
    if split_cell is None or 2 * sum(bool(find_decimal_marks(cell)) for cell in cells) < len(cells):
        return None
    header = grid.header[0] if grid.header else ""
    return None if "," in header or ("," not in split_cell and header.count(" ") >= split_cell.count(" ")) else grid


def _has_numeric_header(rows: list[list[str]]) -> bool:
    """Return whether the first row names the columns by numbers, as in `0,1,2,target` or `400,410,class`."""
    first_row, other_rows = rows[0], rows[1:]
    headings = [cell for cell in first_row if cell][:-1]
    if (
        len(headings) > 2
        and other_rows
        and headings in ([str(n + start) for n in range(len(headings))] for start in (0, 1))
    ):
        return first_row[-1] not in (row[-1] for row in other_rows)
    text_columns = [
        i
        for i, cell in enumerate(first_row)
        if cell.casefold() not in MISSING_MARKERS and np.isnan(parse_number(cell, "."))
    ]
    if text_columns != [len(first_row) - 1] or not np.isnan(parse_number(first_row[-1], ",")) or len(other_rows) < 4:
        return False
    labels = Counter(row[-1] for row in other_rows)
    all_numbers = not any(np.isnan(parse_number(label, ".")) for label in labels)
    return all_numbers or first_row[-1] not in labels and min(labels.values()) >= 5


def _is_header_a_sample(header: list[str], rows: list[list[str]]) -> bool:
    """Return whether `header`, which was chosen because no row has a number, is really a sample such as `no,no,off`.

    It is also one if most of its words occur further down in their own columns, as categories do.
    """
    words = {index: cell for index, cell in enumerate(header) if len(cell) > 1 or encode_cell(cell) > 1}
    is_value = (
        any(row[index] == cell and row != header for row in rows[:_HEAD_LINES]) for index, cell in words.items()
    )
    if 2 * sum(is_value) > len(header):
        return True
    if any(encode_cell(cell) > 1 for cell in header[:-1] or header):
        return False
    values = {cell.casefold() for row in rows for cell in row}
    return all(cell.casefold() in values for cell in header[:-1] or header) and (
        header[-1].casefold() in values or len(set(header)) < len(header)
    )
