"""The training history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MAX_TABLE_SAMPLES, MAX_TABLE_WEIGHTS, MAX_TABLE_ROWS = 32, 40, 2_000
"""Steps are recorded only for problems that are small enough to calculate by hand."""
STEP_COLUMNS = ("sample", "wanted", "sum-T", "output", "error", "change", "T change", "new weights", "T")
"""The columns that an online rule records for each step."""


@dataclass(repr=False)
class History:
    """The error after each epoch (or cap), and for a small problem every step. It prints as a table.

    >>> print(History("samples wrong", errors=[2, 0]))
    epoch  samples wrong
        1              2
        2              0
    """

    metric: str
    """The name of the quantity in `errors`."""
    stage: str = "epoch"
    errors: list[float] = field(default_factory=list)
    columns: Sequence[str] = ()
    steps: list[tuple[Any, ...]] = field(default_factory=list)
    """The rows of the table, in the order of `columns`. Weights are those after the step."""
    recoding: str | None = None
    """A description of the input scaling, if any. `steps` holds the scaled values."""
    subcolumns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each column that holds several numbers, a heading per number. CSV gives each number its own cell."""

    @property
    def is_recording(self) -> bool:
        """Whether further steps should be appended to `steps`."""
        return bool(self.columns) and len(self.steps) < MAX_TABLE_ROWS

    @property
    def is_truncated(self) -> bool:
        """Whether training continued after the last recorded step."""
        return bool(self.steps) and self.steps[-1][0] < len(self.errors)

    def lines(self, format: str = "text") -> Iterator[str]:
        """Yield the lines of the table in `format`: "text", "csv", "markdown" or "latex"."""
        header = self.columns if self.steps else (self.stage, self.metric)
        rows = self.steps or list(enumerate(self.errors, 1))
        if format == "csv":
            header, table = self._expand_subcolumns(header, rows)
        else:
            table = [[format_cell(cell) for cell in row] for row in rows]
        if format != "text":
            from mplogic.spec.table_layout import format_grid

            yield from format_grid(header, table, format, "c" * len(header))
            return
        widths = [max(map(len, column)) for column in zip(header, *table, strict=True)]
        for row in header, *table:
            yield "  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True))
        if self.is_truncated:
            yield f"... and so on, to {self.stage} {len(self.errors):,}"

    def _expand_subcolumns(
        self, header: Sequence[str], rows: Sequence[tuple[Any, ...]]
    ) -> tuple[list[str], list[list[str]]]:
        """Return `header` and `rows` as text, with one cell per number."""

        def split_cell(column: str, cell: Any) -> Sequence[Any]:
            if column not in self.subcolumns:
                return [cell]
            return cell if isinstance(cell, tuple) else [None] * len(self.subcolumns[column])

        table = [
            [_format_csv_cell(x) for pair in zip(header, row, strict=True) for x in split_cell(*pair)] for row in rows
        ]
        return [heading for column in header for heading in self.subcolumns.get(column, [column])], table

    def __repr__(self) -> str:
        return "\n".join([*self.lines(), *filter(None, [self.recoding])])


def format_cell(cell: Any) -> str:
    if isinstance(cell, tuple):
        return format_cell(cell[0]) if len(cell) == 1 else f"({', '.join(map(format_cell, cell))})"
    if isinstance(cell, float | np.floating):
        return f"{cell + 0.0:.6g}"
    return "" if cell is None else str(cell)


def _format_csv_cell(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        return np.format_float_positional(cell + 0.0, 12, fractional=False, trim="-")
    return format_cell(cell)
