"""Read an assignment: a TOML file with the key, the points and the limits of each question."""

import math
import os
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mplogic import sources
from mplogic.base import files
from mplogic.base.errors import InputError, Location
from mplogic.base.messages import format_suggestion
from mplogic.grading.answer_key import AnswerKey, Requirements
from mplogic.grading.keys import read_key
from mplogic.grading.sections import normalize_question

_RESERVED_NAMES = ("student", "total", "note")


class Question(NamedTuple):
    name: str
    key: AnswerKey
    points: float
    key_path: Path | None
    """The key's file, if it has one."""


def is_assignment(key: Any) -> bool:
    return isinstance(key, str | os.PathLike) and os.fspath(key).lower().endswith(".toml")


def read_assignment(path: str, defaults: Requirements, reading: sources.ReadKeywords) -> list[Question]:
    """Return the questions in the file `path`. `defaults` and `reading` apply where a question does not set them."""
    try:
        document = tomllib.loads(files.decode_text(files.read_bytes(path), path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"invalid TOML: {error.msg}", Location(path, error.lineno, error.colno)) from None
    tables = document.get("questions")
    if document.keys() != {"questions"} or not isinstance(tables, dict) or not tables:
        unknown = "".join(f", got {name!r}" for name in list(document.keys() - {"questions"})[:1])
        raise InputError(f"an assignment has only tables such as [questions.1]{unknown}", Location(path))
    questions: list[Question] = []
    for name, table in tables.items():
        try:
            used_names = [*_RESERVED_NAMES, "", *(normalize_question(question.name) for question in questions)]
            if normalize_question(name) in used_names:
                raise InputError(
                    f"its name must differ from the other questions' and from {', '.join(_RESERVED_NAMES)}"
                )
            questions.append(_read_question(name, table, Path(path).parent, defaults, reading))
        except InputError as error:
            location = error.place if error.place and error.place.file else Location(path)
            raise type(error)(f"question {name}: {error.message}", location) from None
    return questions


def _read_question(
    name: str, table: Any, directory: Path, defaults: Requirements, reading: sources.ReadKeywords
) -> Question:
    """Return the question in the TOML `table`. A key's file name is relative to `directory`."""
    if not isinstance(table, dict):
        raise InputError(f'expected a table with key = "...", got {table!r}')
    requirement_names, reading_names = vars(defaults), sources.ReadKeywords.__annotations__
    allowed = ["key", "points", *requirement_names, *reading_names]
    for field in table.keys() - allowed:
        suggestion = format_suggestion(field, allowed) or f"; the fields are {', '.join(allowed)}"
        raise InputError(f"{field!r} is not a field{suggestion}")
    key, points = table.get("key"), table.get("points", 1)
    if not isinstance(key, str):
        raise InputError(f"key must be a source or a file name, in quotes, got {key!r}")
    if type(points) not in (int, float) or not 0 <= points < math.inf:
        raise InputError(f"points must be a number of at least 0, got {points!r}")
    key_path = directory / key if sources.is_file_name(key) or os.path.isfile(directory / key) else None
    requirements = replace(defaults, **{field: table[field] for field in requirement_names if field in table})
    options: Any = reading | {field: table[field] for field in reading_names if field in table}
    return Question(name, read_key(key_path or key, requirements, options), points, key_path)
