"""Grade many submissions against one key or an assignment, and write the feedback."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from mplogic import sources
from mplogic.base import progress
from mplogic.base.errors import InputError
from mplogic.base.keywords import READING_OPTIONS, accept_keywords
from mplogic.base.messages import format_list
from mplogic.grading.answer_key import AnswerKey, Requirements
from mplogic.grading.answers import grade_upload
from mplogic.grading.assignment import Question, is_assignment, read_assignment
from mplogic.grading.class_grading import grade_student
from mplogic.grading.gradebook import Gradebook
from mplogic.grading.keys import read_key
from mplogic.grading.page_files import allocate_page_paths, get_submission_tag
from mplogic.grading.results import Grades
from mplogic.grading.sections import QuestionFinder
from mplogic.grading.students import group_by_student
from mplogic.grading.uploads import Upload, list_uploads
from mplogic.net.net import Net


@accept_keywords(READING_OPTIONS)
def grade(
    key: Any,
    submissions: Any,
    *,
    model: str | None = None,
    feedback: str | os.PathLike[str] | None = None,
    max_units: int | None = None,
    max_weight: float | None = None,
    max_latency: int | None = None,
    **reading: Unpack[sources.ReadKeywords],
) -> Grades | Gradebook:
    """Compare nets with an answer key, and return a grade for each. An unreadable submission does not stop the others.

    Args:
        key: The expected function, as any source that `mplogic.read` accepts or as a file of samples. For an
            assignment, a `.toml` file; the result then has an entry for each student, and the options are defaults.
        submissions: A file, a directory, a zip archive, a net or its text; a list of those; or a dict of them keyed by
            student name.
        model: "mp" or "threshold". A net that violates this model is wrong. None allows both.
        feedback: A directory in which to write an HTML page for each submission, or for each student.
        max_units: A net with more units is wrong.
        max_weight: A net with a weight of greater magnitude is wrong.
        max_latency: The number of steps by which a net may be late. The default is 0 if the key states delays, and
            otherwise 16.
        **reading: Options for reading the key, as in `mplogic.read`. `encoding` also applies to the submissions.

    >>> grade("a ^ b", {"first try": "y fires when a + b >= 1"})
    first try  wrong on 1 row, 1 unit, fewest known 2
        a=1 b=1 gives y=1, not y=0
    """
    requirements = Requirements(model, max_units, max_weight, max_latency)
    reference = (
        read_assignment(os.fspath(key), requirements, reading)
        if is_assignment(key)
        else read_key(key, requirements, reading)
    )
    key_files = [key, *(question.key_path for question in reference)] if isinstance(reference, list) else [key]
    key_paths = [
        Path(os.path.realpath(path))
        for path in key_files
        if isinstance(path, str | os.PathLike) and os.path.exists(path)
    ]
    uploads = list(_collect_uploads(submissions, key_paths))
    if not uploads:
        raise InputError("there is no submission to grade")
    directory = None if feedback is None else Path(feedback)
    if isinstance(reference, list):
        return _grade_class(reference, uploads, directory, key_paths, reading.get("encoding"))
    return _grade_files(reference, uploads, directory, key_paths, reading.get("encoding"))


def _grade_files(
    key: AnswerKey, uploads: Sequence[Upload], directory: Path | None, key_paths: Sequence[Path], encoding: str | None
) -> Grades:
    """Grade each of `uploads` as one answer, and write its page in `directory` unless that is None."""
    if directory is not None:
        from mplogic.grading.feedback import write_answer_page

        entries = [(upload.name, upload.source) for upload in uploads]
        tags = [get_submission_tag(directory, name, source) for name, source in entries]
        pages = allocate_page_paths(directory, entries, key_paths, tags)
    grades = Grades()
    grades.key = key.source
    for index, upload in enumerate(uploads):
        progress.report_progress("grading", index / len(uploads))
        grades.append(grade_upload(key, upload, encoding))
        if directory is not None:
            write_answer_page(pages[index], grades[-1], key, tags[index])
    return grades


def _grade_class(
    questions: Sequence[Question],
    uploads: Sequence[Upload],
    directory: Path | None,
    key_paths: Sequence[Path],
    encoding: str | None,
) -> Gradebook:
    """Grade each student's `uploads`, and write a page for each student in `directory` unless that is None."""
    finder = QuestionFinder(question.name for question in questions)
    students, unattributed = group_by_student(uploads, finder)
    if unattributed:
        names = [upload.name for upload in unattributed]
        warnings.warn(f"no student is named by the {format_list('file', names, len(names))}", stacklevel=4)
    if directory is not None:
        from mplogic.grading.feedback import write_student_page

        entries = [(student.replace("/", "_"), None) for student in students]
        tags = [get_submission_tag(directory, f"student {student}", None) for student in students]
        sources = [Path(os.path.realpath(upload.source)) for upload in uploads if isinstance(upload.source, Path)]
        pages = allocate_page_paths(directory, entries, [*key_paths, *sources], tags)
    gradebook = Gradebook()
    gradebook.questions = questions
    for index, (student, files) in enumerate(students.items()):
        progress.report_progress("grading", index / len(students))
        gradebook.append(grade_student(student, files, questions, finder, encoding))
        if directory is not None:
            write_student_page(pages[index], gradebook[-1], questions, tags[index])
    return gradebook


def _is_path(submission: str | os.PathLike[str]) -> bool:
    """Return whether `submission` names a file or a directory, rather than being the text of a net."""
    return (
        not isinstance(submission, str)
        or os.path.exists(submission)
        or not re.search(r"[=<>≥≤\n]|\bfires\b", submission)
    )


def _collect_uploads(submissions: Any, key_paths: list[Path]) -> Iterator[Upload]:
    """Yield each file, net and text in `submissions`. Within a directory, `key_paths` are skipped."""
    if isinstance(submissions, Net | str | os.PathLike):
        submissions = [submissions]
    if not isinstance(submissions, Iterable):
        raise InputError(
            f"submissions must be files, directories, nets or their texts, got {type(submissions).__name__}"
        )
    is_named = isinstance(submissions, Mapping)
    for label, submission in submissions.items() if isinstance(submissions, Mapping) else enumerate(submissions, 1):
        if not isinstance(submission, Net | str | os.PathLike):
            raise InputError(
                f"a submission must be a file, a directory, a net or its text, got {type(submission).__name__}"
            )
        name = str(label) if is_named else f"net {label}"
        if isinstance(submission, Net) or not _is_path(submission) or is_named and submission == "":
            yield Upload(name, submission, student=name)  # type: ignore[arg-type]
            continue
        for upload in list_uploads(path := os.fspath(submission), key_paths):
            yield (
                replace(upload, name=name if upload.name == path else upload.name, student=name) if is_named else upload
            )
