"""Write feedback pages: the verdict, the submitted text, and the net on a failing row, in the student's own names."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from mplogic.base import files
from mplogic.base.messages import format_count
from mplogic.diagrams.drawing import Options, build_scene, render_net_page
from mplogic.diagrams.html.page import ExerciseFeedback, render_page
from mplogic.diagrams.render.svg import to_svg
from mplogic.diagrams.render.typography import escape_unprintable
from mplogic.grading.answer_key import AnswerKey
from mplogic.grading.assignment import Question
from mplogic.grading.gradebook import StudentGrade
from mplogic.grading.logic_key import LogicKey, compute_total_delay
from mplogic.grading.results import Grade, WrongRow

_MAX_TEXT_LENGTH = 20_000
_MAX_ROW_COUNT = 16


def write_answer_page(path: Path, grade: Grade, key: AnswerKey, submission_tag: str) -> None:
    """Write the interactive page for `grade` to `path`, ending with `submission_tag`."""
    comments = _format_comments(grade)
    feedback = ExerciseFeedback(f"{Path(grade.file).name}: {grade.verdict}", comments, _format_answer(grade))
    if grade.net is None:
        files.write_atomically(path, [render_page(None, feedback=feedback), submission_tag])
        return
    feedback = feedback._replace(model=key.requirements.model)
    if grade.rows:
        comments += [f"Your net is drawn on an input where it fails: {_format_row(grade, key, grade.rows[0])}."]
        comments += ["Change a weight or a threshold below, and see whether that fixes it."]
    if isinstance(key, LogicKey):
        if any(isinstance(value, int) for row in grade.rows[:1] for value in row.inputs.values()):
            feedback = feedback._replace(max_latency=key.max_latency)
        if grade.rows:
            feedback = feedback._replace(expected_outputs=[grade.rows[0].expected.get(name) for name in key.outputs])
        elif not grade and grade.wrong_rows is None:
            feedback = feedback._replace(expected_outputs=[])
        if key.table and not grade.net.has_delays and grade.wrong_rows is not None:
            bits, care_mask = key.table
            columns = ["".join(column) for column in np.where(care_mask, bits.astype(str), "-")]
            feedback = feedback._replace(expected_table=columns)
    page = render_net_page(grade.net, Options(values=_make_stimulus(grade)), feedback)
    files.write_atomically(path, [page, submission_tag])


def write_student_page(path: Path, result: StudentGrade, questions: Sequence[Question], submission_tag: str) -> None:
    """Write the page for all of a student's answers to `path`, ending with `submission_tag`. It has no scripts."""
    sections = []
    for question in questions:
        grade, points = result.grades[question.name], result.points[question.name]
        score = "not graded yet" if points is None else f"{points} of {question.points} points"
        heading = _render_element("h2", f"Question {question.name}: {grade.verdict}, {score}")
        comments = _format_comments(grade)
        if grade.rows:
            rows = [_format_row(grade, question.key, row) for row in grade.rows[:_MAX_ROW_COUNT]]
            comments += ["Your net fails on these inputs, and is drawn on the first:"]
            comments += ["\n".join([*rows, "..." * (len(grade.rows) > len(rows))])]
        texts = [_render_element("pre" if "\n" in comment else "p", comment) for comment in comments]
        if grade.text.strip():
            texts.insert(0, _render_element("pre", _format_answer(grade)))
        values = _make_stimulus(grade)
        drawing = to_svg(build_scene(grade.net, Options(values=values))) if grade.net and values else ""
        sections.append(f'<article class="{grade.verdict}">{heading}<div>{"".join(texts)}</div>{drawing}</article>')
    maximum = sum(question.points for question in questions)
    suffix = " so far" * (None in result.points.values())
    page = Template(Path(__file__).with_name("student_page.html").read_text(encoding="utf-8")).substitute(
        title=escape(escape_unprintable(f"{result.student}: {result.total} of {maximum:g} points{suffix}")),
        notes="".join(_render_element("p", f"Note: {note}.") for note in result.notes),
        sections="\n".join(sections),
    )
    files.write_atomically(path, [page, submission_tag])


def _render_element(tag: str, text: str) -> str:
    lines = map(escape_unprintable, text.expandtabs().rstrip().split("\n"))
    return f"<{tag}>{escape('\n'.join(lines))}</{tag}>"


def _format_answer(grade: Grade) -> str:
    """Return the submitted text, with each line under its number in the file."""
    text = grade.text[:_MAX_TEXT_LENGTH].rstrip() + "\n..." * (len(grade.text) > _MAX_TEXT_LENGTH)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n") if text else []
    return "\n".join(f"{number:3}  {line}" for number, line in enumerate(lines, grade.first_line))


def _format_comments(grade: Grade) -> list[str]:
    """Return the paragraphs that give the score, the error and the notes of `grade`."""
    comments = [_format_score(grade)] if grade.net else []
    comments += [f"Cannot be graded: {reason}" for reason in grade.error_lines[:1]]
    if excerpt := grade.error_lines[1:]:
        comments.append("".join(f"{line.removeprefix('    ')}\n" for line in excerpt))
    return comments + [f"Note: {note}." for note in grade.notes]


def _format_score(grade: Grade) -> str:
    """Return the sentence that gives the wrong rows and the unit count of `grade`."""
    row_summary = "" if grade.wrong_rows is None else f"is wrong on {format_count(grade.wrong_rows, 'row')} and "
    row_summary = "is right on every row and " if grade.wrong_rows == 0 else row_summary
    summary = f"Your net {row_summary}has {format_count(grade.units or 0, 'unit')}"
    if grade.fewest is None:
        return f"{summary}."
    return (
        f"{summary}, the fewest known."
        if grade and grade.units == grade.fewest
        else f"{summary}. The fewest known is {grade.fewest}."
    )


def _format_row(grade: Grade, key: AnswerKey, row: WrongRow) -> str:
    """Return `row` under the names in the student's net, with the line of each wrong output."""
    assert grade.net
    names = {} if grade.net.readouts else dict(zip(key.outputs, grade.net.outputs, strict=True))
    actual, expected = ({names.get(name, name): value for name, value in part.items()} for part in row[1:])
    renamed_row = WrongRow(dict(zip(grade.net.inputs, row.inputs.values(), strict=True)), actual, expected)
    lines = [f"{name} is on line {grade.output_lines[name]}" for name in actual if name in grade.output_lines]
    return f"{renamed_row} ({', '.join(lines)})" if lines else str(renamed_row)


def _make_stimulus(grade: Grade) -> dict[str, Any] | None:
    """Return each input of the net at every step up to the first wrong output, or None if no row is wrong."""
    if not (net := grade.net) or not grade.rows:
        return None
    values = dict(zip(net.inputs, grade.rows[0].inputs.values(), strict=True))
    if net.domain == "real":
        return values
    steps = {}
    for name, value in values.items():
        bits = np.array(list(str(value)), int)
        if net.has_delays and isinstance(value, int):
            bits = np.repeat(bits, compute_total_delay(net) + 1)
        elif net.has_delays:
            step_count = (len(bits) - 1) * net.period + net.latency + 1
            bits = np.pad(np.repeat(bits, net.period), (0, step_count))[:step_count]
        else:
            bits = bits[-1]
        steps[name] = 2 * bits - 1 if net.domain == "bipolar" else bits
    return steps
