"""Grade one student's files against an assignment: find the answers to each question, and grade the latest."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from mplogic.base.errors import InputError
from mplogic.base.messages import format_list
from mplogic.formats.native.listing import syntax
from mplogic.grading.answers import grade_answer, read_upload
from mplogic.grading.assignment import Question
from mplogic.grading.gradebook import StudentGrade
from mplogic.grading.results import Grade
from mplogic.grading.sections import QuestionFinder, Section
from mplogic.grading.students import Attribution

_TIME_RESOLUTION = 120
"""Files whose times differ by fewer seconds are equally recent, since copying or unpacking them takes that long."""
_DEFINITION = re.compile(rf"=|\bfires\b|(?i:threshold|θ)|\A\s*\{{|{syntax.INEQUALITY}")
_SURPLUS_UNITS = re.compile("is defined twice|nothing to compare")
"""Matches the note of an answer that may hold a second net, under a heading that was not recognized."""
_BLANK_ANSWER = re.compile(
    r"(?i)\W*(?:n/?a|none|todo|skip(?:ped)?|no (?:answer|idea|time)|(?:not |un)(?:attempted|answered|done|finished"
    r"|solved)(?: yet)?"
    r"|(?:(?:sorry|i)\W+)*(?:did|do|could)(?: not|n.t) (?:know|finish|attempt|do|solve|get to|have time)[^\n]*"
    r"|(?:(?:sorry|i)\W+)*ran out of time[^\n]*)?\W*"
)


class _Candidate(NamedTuple):
    """A possible answer: a section of a file, or a file that cannot be read."""

    origin: Attribution
    content: Section | InputError

    @property
    def question(self) -> str | None:
        return self.content.question if isinstance(self.content, Section) else self.origin.question

    @property
    def has_definition(self) -> bool:
        return isinstance(self.content, Section) and bool(
            _DEFINITION.search(re.sub(syntax.COMMENT, "", self.content.body))
        )

    @property
    def is_blank(self) -> bool:
        return isinstance(self.content, Section) and bool(_BLANK_ANSWER.fullmatch(self.content.body.strip()[:1_000]))

    def __str__(self) -> str:
        line = f", line {self.content.line}" if isinstance(self.content, Section) and self.content.line > 1 else ""
        return "/".join(self.origin.parts or [self.origin.upload.name]) + line


def grade_student(
    student: str,
    files: Sequence[Attribution],
    questions: Sequence[Question],
    finder: QuestionFinder,
    encoding: str | None,
) -> StudentGrade:
    """Return the results of `student`, who submitted `files`."""
    candidates = []
    for origin in files:
        origin = origin._replace(question=questions[0].name) if len(questions) == 1 else origin
        text = read_upload(origin.upload, encoding)
        contents = [text] if isinstance(text, InputError) else finder.split_sections(text, origin.question)
        has_headings = len(contents) > 1
        for content in contents:
            candidate = _Candidate(origin, content)
            is_title = has_headings and content is contents[0] and not candidate.has_definition
            if candidate.question or not (is_title or candidate.is_blank):
                candidates.append(candidate)
    unassigned = [candidate for candidate in candidates if candidate.question is None]
    notes = [
        f"{candidate} was not graded: {getattr(candidate.content, 'message', 'it names no question')}"
        for candidate in unassigned
    ]
    grades = {
        question.name: _grade_question(
            question, [candidate for candidate in candidates if candidate.question == question.name], unassigned, notes
        )
        for question in questions
    }
    for name in [name for name, grade in grades.items() if _SURPLUS_UNITS.search(grade.note)]:
        error = InputError(f"it has no heading, but may be within the answer to question {name}")
        grades |= {
            other: Grade(grades[name].file, "unreadable", error=error) for other in grades if not grades[other].file
        }
    points = {
        question.name: {"right": question.points, "wrong": 0, "missing": 0}.get(grades[question.name].verdict)
        for question in questions
    }
    return StudentGrade(student, grades, points, tuple(notes))


def _grade_question(
    question: Question, answers: list[_Candidate], unassigned: list[_Candidate], notes: list[str]
) -> Grade:
    """Return the grade of the latest of `answers`, and add the others to `notes`.

    One of `unassigned` makes the question unreadable if it may hold the only answer, or a later one.
    """
    answers = [
        answer for answer in answers if answer.has_definition or isinstance(answer.content, InputError)
    ] or answers
    latest = _select_latest(answers)
    for candidate in unassigned:
        may_have_net = isinstance(candidate.content, InputError) or candidate.has_definition
        if not latest or may_have_net and candidate.origin.attempt > latest[0].origin.attempt:
            return _grade_unassigned(question, candidate)
    if not latest:
        return Grade("", "missing")
    grades = [_grade_candidate(question, answer) for answer in latest]
    if earlier := [str(answer) for answer in answers if answer not in latest]:
        notes.append(f"question {question.name}: graded {latest[-1]}, not the earlier {format_list('answer', earlier)}")
    readable = [
        grade for grade, answer in zip(grades, latest, strict=True) if isinstance(answer.content, Section)
    ] or grades
    if len(latest) > 1:
        notes.append(
            f"question {question.name}: the {format_list('answer', list(map(str, latest)))} are equally recent"
        )
    if len({grade.verdict for grade in readable}) > 1:
        note = f"equally recent answers are {' and '.join(grade.verdict for grade in readable)}"
        return Grade(
            readable[-1].file, "undecided", notes=(note,), text=readable[-1].text, first_line=readable[-1].first_line
        )
    return readable[-1]


def _select_latest(answers: list[_Candidate]) -> list[_Candidate]:
    """Return the latest of `answers`: by the platform's attempt, then by version in the name, then by file time."""
    order = max([(answer.origin.attempt, answer.origin.version) for answer in answers], default=None)
    answers = [answer for answer in answers if (answer.origin.attempt, answer.origin.version) == order]
    time = max([answer.origin.upload.timestamp for answer in answers], default=0)
    return [answer for answer in answers if answer.origin.upload.timestamp > time - _TIME_RESOLUTION]


def _grade_candidate(question: Question, candidate: _Candidate) -> Grade:
    name, content = candidate.origin.upload.name, candidate.content
    if isinstance(content, InputError):
        return grade_answer(question.key, name, content)
    grade = Grade(name, "missing") if candidate.is_blank else grade_answer(question.key, name, content.body)
    return replace(grade, text=content.text, first_line=content.line)


def _grade_unassigned(question: Question, candidate: _Candidate) -> Grade:
    name, content = candidate.origin.upload.name, candidate.content
    if isinstance(content, InputError):
        return grade_answer(question.key, name, content)
    heading = f"Q{question.name}:" if question.name[0].isdigit() else f"{question.name}:"
    message = f"the text from line {content.line} names no question of the assignment; start an answer with {heading}"
    return Grade(name, "unreadable", text=content.text, first_line=content.line, error=InputError(message))
