"""The results of grading, and their formatting as text and as a table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from mplogic.base.errors import MplogicError
from mplogic.base.messages import format_count, get_display_width
from mplogic.diagrams.render.typography import escape_unprintable
from mplogic.net.net import Net
from mplogic.spec.table_layout import format_grid, pad_to_width

COLUMNS = "file", "verdict", "wrong_rows", "units", "fewest", "note"
_MAX_ROWS_IN_NOTE = 16


class WrongRow(NamedTuple):
    """An input on which a net is wrong, under the key's port names.

    For a sequential comparison, each input is a string with one digit per step, and the last step is the wrong one.
    """

    inputs: Mapping[str, float | str]
    actual: Mapping[str, Any]
    expected: Mapping[str, Any]
    """The correct values. Like `actual`, it holds only the outputs that are wrong."""

    def __str__(self) -> str:
        inputs, actual, expected = (" ".join(f"{name}={value}" for name, value in part.items()) for part in self)
        return f"{inputs} gives {actual}, not {expected}".lstrip()


@dataclass(frozen=True, repr=False)
class Grade:
    """The result for one submission. It is truthy only if the net is right."""

    file: str
    verdict: Literal["right", "wrong", "unreadable", "undecided", "missing"]
    """Only a question of an assignment can be "missing"."""
    wrong_rows: int | None = None
    """The number of wrong rows in the truth table, or None if rows were not counted."""
    units: int | None = None
    fewest: int | None = None
    """The smallest known unit count for the key in this net's model."""
    notes: tuple[str, ...] = ()
    rows: tuple[WrongRow, ...] = ()
    """Every wrong row or, if rows were not counted, one counterexample."""
    late: int = 0
    """The number of steps by which a right net responds later than the key."""
    net: Net | None = None
    """The net as it was written, with its inputs and outputs in the key's order."""
    text: str = ""
    first_line: int = 1
    """The line of the file on which `text` starts."""
    output_lines: Mapping[str, int] = field(default_factory=dict, compare=False)
    """For a wrong net, the line that defines each output."""
    error: MplogicError | None = field(default=None, compare=False)
    """The reason why the submission is unreadable, if it is."""

    def __bool__(self) -> bool:
        return self.verdict == "right"

    @property
    def summary(self) -> str:
        """The verdict and the unit counts, on one line."""
        parts = [f"wrong on {format_count(self.wrong_rows, 'row')}" if self.wrong_rows else self.verdict]
        if self.units is not None:
            parts.append(format_count(self.units, "unit"))
        if self.fewest is not None:
            parts.append("the fewest known" if self and self.units == self.fewest else f"fewest known {self.fewest}")
        return ", ".join(parts)

    @property
    def error_lines(self) -> list[str]:
        """The error's location and message, then its excerpt with a caret. It is empty if there is no error."""
        if self.error is None:
            return []
        location = self.error.place and self.error.place._replace(file=None)
        return str(MplogicError(self.error.message, location)).split("\n")

    @property
    def note(self) -> str:
        """The error, the notes and the first wrong rows, on one line."""
        rows = [*map(str, self.rows[:_MAX_ROWS_IN_NOTE]), *["..."] * (len(self.rows) > _MAX_ROWS_IN_NOTE)]
        return "; ".join([*self.error_lines[:1], *self.notes, *rows])

    def lines(self, width: int = 0) -> Iterator[str]:
        """Yield the lines of the text report, with the file name padded to `width`."""
        yield f"{pad_to_width(escape_unprintable(self.file), width)}  {self.summary}"
        for line in [*self.error_lines, *self.notes, *map(str, self.rows)]:
            yield f"    {escape_unprintable(line)}"

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def get_columns(grade: Grade) -> dict[str, object]:
    """Return the value of `grade` for each of `COLUMNS`, in order."""
    values = grade.file, grade.verdict, grade.wrong_rows, grade.units, grade.fewest, grade.note
    return dict(zip(COLUMNS, values, strict=True))


class Grades(list[Grade]):
    """A grade for each submission, in order. It prints as a report."""

    key: Any
    """The key as it was read: a spec, a net or samples."""

    def lines(self, format: str = "text") -> Iterator[str]:
        """Yield the lines of the report in `format`: `text`, `csv`, `markdown` or `latex`."""
        if format != "text":
            cells = (get_columns(grade).values() for grade in self)
            rows = (["" if cell is None else escape_unprintable(str(cell)) for cell in row] for row in cells)
            yield from format_grid(COLUMNS, rows, format, "llcccl")
            return
        width = max([get_display_width(escape_unprintable(grade.file)) for grade in self], default=0)
        yield from (line for grade in self for line in grade.lines(width))
        if len(self) > 1:
            verdicts = [grade.verdict for grade in self]
            kinds = [kind for kind in ("right", "wrong", "unreadable", "undecided") if kind in verdicts]
            yield from ["", ", ".join(f"{verdicts.count(kind)} {kind}" for kind in kinds)]

    def __repr__(self) -> str:
        return "\n".join(self.lines())
