"""Parse numbers with a decimal point or comma and digit groups, and detect which mark a table uses."""

import re
from collections.abc import Sequence

import numpy as np

from mplogic.formats.tables.column_types import normalize_cell
from mplogic.formats.tables.grid import Grid
from mplogic.formats.tables.markup import NumericCell

_NUMBER_PATTERNS = {
    decimal_mark: re.compile(
        rf"[-+]?(?:\d+|[1-9]\d?\d?(?:[{group} "
        rf"'’]\d{{3}})+|(?=[{decimal_mark}]\d))(?:[{decimal_mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for decimal_mark, group in (".,", ",.")
}
"""The pattern of a number, keyed by decimal mark."""


def parse_number(cell: str, decimal_mark: str) -> float:
    """Return `cell` as a float with the given `decimal_mark`, or NaN if it is not a number."""
    cell = normalize_cell(cell)
    if _NUMBER_PATTERNS[decimal_mark].fullmatch(cell):
        return float(re.sub(rf"[^-+\deE{decimal_mark}]", "", cell).replace(",", "."))
    return np.nan


def parse_column(cells: Sequence[str], decimal_mark: str) -> np.ndarray:
    """Return `cells` as floats, with NaN for each cell that is not a number."""
    if decimal_mark == "." and "_" not in "".join(cells):
        try:
            return np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            pass
    values = {cell: parse_number(cell, decimal_mark) for cell in set(cells)}
    return np.array([float(cell) if isinstance(cell, NumericCell) else values[cell] for cell in cells])


def find_decimal_marks(cell: str) -> list[str]:
    """Return the decimal marks with which `cell` is a number."""
    return [
        decimal_mark for decimal_mark, pattern in _NUMBER_PATTERNS.items() if pattern.fullmatch(normalize_cell(cell))
    ]


def detect_decimal_mark(grid: Grid, columns: Sequence[Sequence[str]]) -> str:
    """Return the decimal mark, point or comma, that the `columns` of `grid` determine.

    `1,234` alone determines neither.
    """
    if not any("," in "".join(cells) for cells in columns):
        return "."
    evidence, ambiguous = dict[str, tuple[int, str]](), dict[str, tuple[int, str]]()
    for cells in columns:
        marks = {cell: find_decimal_marks(cell) for cell in set(cells)}
        if 2 * sum(bool(marks[cell]) for cell in cells) < sum(map(bool, cells)):  # a column of text is not evidence
            cells = tuple(cell if len(marks[cell]) > 1 else "" for cell in cells)
        for line, cell in zip(grid.lines, cells, strict=True):
            if not cell or isinstance(cell, NumericCell):
                continue
            if len(marks[cell]) == 1:
                evidence.setdefault(marks[cell][0], (line, cell))
            elif marks[cell] and (mark := re.search("[.,]", cell)):
                ambiguous.setdefault(mark[0], (line, cell))
    if len(evidence) == 2:
        (_, first), (line, second) = sorted(evidence.values())
        raise grid.make_error(f"{second} and {first} use different decimal marks; use one", line)
    # One `1,5` in a comma-separated file or a workbook does not prove that `1.234` is 1234.
    uncertain_mark = "," if not evidence else "." if "," in evidence and grid.separator in (",", "") else ""
    if uncertain_mark in ambiguous:
        line, cell = ambiguous[uncertain_mark]
        interpretations = f"{cell.replace(uncertain_mark, '')} or {cell.replace(',', '.')}"
        if uncertain_mark == ".":
            interpretations += f", since {evidence[','][1]} has a decimal comma"
        raise grid.make_error(f"{cell} may mean {interpretations}; write the one that you mean", line)
    return next(iter(evidence), ".")
