"""Compare hand-written nets with KEY: any source, a file of samples, or an assignment.

Each FILE is text, .docx or HTML; a directory or a .zip means all files in it.
With an assignment, a .toml file of questions, each student gets one row of points.
An invalid file does not stop grading. The exit status is 0 if all are right,
and otherwise 1. A net is written one unit to a line:

  h fires when a + b >= 2
  y fires when a + b >= 1, unless h

examples:
  mplogic grade "y = a ^ b" mine.net
  mplogic grade "y = x1 ^ x2" homework/*.txt --model mp --format csv > marks.csv
  mplogic grade key.logic homework --feedback feedback
  mplogic grade assignment.toml download.zip --format csv --feedback feedback
"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from mplogic.cli import console, options

if TYPE_CHECKING:
    from mplogic.grading.gradebook import StudentGrade
    from mplogic.grading.results import Grade


def add_arguments(parser: ArgumentParser) -> None:
    options.add_source_arguments(parser, "key")
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE...", help="the submissions: files, directories or zip archives")
    add("--model", choices=["mp", "threshold"], help="mp: no negative weights; threshold: no vetoes (default: any net)")
    add("--max-units", type=int, metavar="N", help="a net with more units is wrong")
    add("--max-weight", type=float, metavar="W", help="a net with a weight of greater magnitude is wrong")
    add(
        "--max-latency",
        type=int,
        metavar="N",
        help="maximum extra latency of a net, in steps (default: 0 if KEY has delays, otherwise 16)",
    )
    add("--format", choices=["text", "csv", "markdown", "latex"], default="text", help="output format (default: text)")
    add("--feedback", metavar="DIRECTORY", help="write a page for each student, showing their net on a failing row")


def run_command(arguments: Namespace) -> int:
    from mplogic.base.messages import format_count
    from mplogic.grading.gradebook import Gradebook
    from mplogic.grading.submissions import grade

    settings = {
        name: getattr(arguments, name) for name in ("model", "feedback", "max_units", "max_weight", "max_latency")
    }
    results = grade(arguments.key, arguments.files, **settings, **options.get_reading_options(arguments))
    if isinstance(results, Gradebook):
        keys = [question.key.source for question in results.questions]
        grades = [entry for student in results for entry in student.grades.values()]
        records = map(_serialize_student, results)
    else:
        keys, grades, records = [results.key], results, map(_serialize_grade, results)
    for key in keys:
        options.print_reading(key)
    if arguments.feedback is not None:
        console.print_note(f"wrote {format_count(len(results), 'page')} in {arguments.feedback}")
    if arguments.json:
        console.print_json(list(records))
    else:
        console.print_result(results.lines(arguments.format))
    verdicts = {entry.verdict for entry in grades} - {"right"}
    return (
        console.EXIT_UNDECIDED
        if verdicts == {"undecided"}
        else console.EXIT_DIFFERENT
        if verdicts
        else console.EXIT_SUCCESS
    )


def _serialize_grade(grade: Grade) -> dict[str, Any]:
    from mplogic.grading.results import get_columns

    rows = [{"inputs": row.inputs, "got": row.actual, "wanted": row.expected} for row in grade.rows]
    return get_columns(grade) | {"late": grade.late, "rows": rows}


def _serialize_student(result: StudentGrade) -> dict[str, Any]:
    questions = {
        name: {"points": result.points[name]} | _serialize_grade(grade) for name, grade in result.grades.items()
    }
    return {"student": result.student, "questions": questions, "total": result.total, "note": result.note}
