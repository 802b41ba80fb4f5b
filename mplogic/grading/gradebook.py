"""The results of grading an assignment, with one row for each student."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mplogic.base.messages import format_count, get_display_width
from mplogic.diagrams.render.typography import escape_unprintable
from mplogic.grading.assignment import Question
from mplogic.grading.results import Grade
from mplogic.spec.table_layout import format_grid, pad_to_width


@dataclass(frozen=True)
class StudentGrade:
    """The results of one student. It is truthy only if every answer is right."""

    student: str
    grades: Mapping[str, Grade]
    """The grade of each question, by name."""
    points: Mapping[str, float | None]
    """The points for each question, or None if its answer is unreadable or undecided and needs a person."""
    notes: tuple[str, ...] = ()
    """Remarks on the student's files, such as those that were not graded."""

    def __bool__(self) -> bool:
        return all(self.grades.values())

    @property
    def total(self) -> float:
        total = round(math.fsum(filter(None, self.points.values())), 9)
        return total if total % 1 else int(total)

    @property
    def note(self) -> str:
        """The verdict and the cause for each answer that is not right, and then `notes`, on one line."""
        return " | ".join([*self.format_problems(), *self.notes])

    def format_problems(self) -> Iterator[str]:
        for name, grade in self.grades.items():
            if not grade:
                file = f" in {grade.file.rpartition('/')[2]}" if grade.verdict in ("unreadable", "undecided") else ""
                yield f"question {name}: {grade.verdict}{file}{', ' * bool(grade.note)}{grade.note}"


class Gradebook(list[StudentGrade]):
    """The results of each student, sorted by name. It prints as a report."""

    questions: Sequence[Question] = ()

    def lines(self, format: str = "text") -> Iterator[str]:
        """Yield the lines of the report in `format`: `text`, `csv`, `markdown` or `latex`."""
        header = ["student", *(question.name for question in self.questions), "total"]
        rows = [
            [entry.student, *("" if value is None else str(value) for value in entry.points.values()), str(entry.total)]
            for entry in self
        ]
        if format != "text":
            rows = [[*map(escape_unprintable, [*row, entry.note])] for row, entry in zip(rows, self, strict=True)]
            yield from format_grid([*header, "note"], rows, format, f"l{'c' * (len(header) - 1)}l")
            return
        rows = [[escape_unprintable(cell) or "?" for cell in row] for row in (header, *rows)]
        widths = [max(map(get_display_width, column)) for column in zip(*rows, strict=True)]
        header_line, *row_lines = ("  ".join(map(pad_to_width, row, widths)).rstrip() for row in rows)
        yield header_line
        for line, entry in zip(row_lines, self, strict=True):
            yield line
            yield from (f"    {escape_unprintable(note)}" for note in (*entry.format_problems(), *entry.notes))
        open_count = sum(value is None for entry in self for value in entry.points.values())
        suffix = f"; {format_count(open_count, 'answer')} marked ? must be graded by hand" * bool(open_count)
        yield from ["", format_count(len(self), "student") + suffix]

    def __repr__(self) -> str:
        return "\n".join(self.lines())
