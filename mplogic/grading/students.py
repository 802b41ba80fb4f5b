"""Derive the student, the attempt and the question of each upload from its path, as learning platforms name it."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from mplogic.grading.sections import QuestionFinder
from mplogic.grading.uploads import Upload
from mplogic.spec.names import sort_naturally

_PLATFORM_PATTERNS = {
    "Moodle": r"(?P<student>.+?)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)_?(?P<rest>.*)",
    "Blackboard": r".+_(?P<student>[^_]+)_attempt_(?P<date>\d{4}(?:-\d\d){5})_?(?P<rest>.*)",
    "Brightspace": r"(?P<id>\d+)-\d+ - (?P<student>.+?) - (?P<date>\w+ \d+, \d{4} \d+[:_]?\d\d [AP]M)(?: - )?"
    r"(?P<rest>.*)",
    "Canvas": r"(?P<student>[^\W_][^\W_A-Z]*(?:-+\w+?)*)(?:_(?i:late))?_(?P<id>\d{3,})_(?:(?P<serial>\d{3,})_|"
    r"(?=text\.))(?P<rest>.+)",
    "Sakai": r"(?P<student>[^()]+, [^()]+?) ?\((?P<id>[^()]+)\)(?P<rest>)",
}
_DATE_FORMATS = ("%Y-%m-%d-%H-%M-%S", "%b %d, %Y %I%M %p", "%B %d, %Y %I%M %p")
_VERSION = re.compile(
    r"(?i)(?<![^\W_])(?:(?:v|ver|version|attempt|try|rev|submission)[ _-]?(?P<number>\d{1,2})"
    r"|(?P<final>final|new|latest|revised|corrected|fixed|updated|resubmi(?:t|tted|ssion))|(?P<draft>old|draft))"
    r"(?![^\W_])"
    r"|\((?P<copy>\d{1,2})\)"
)
_DATE = re.compile(r"(?<!\d)20\d\d-\d\d-\d\d(?:[ T_-]\d\d[-:.]?\d\d(?:[-:.]?\d\d)?)?")
_INDEX_FILE = re.compile(r"(?i)(?:index|readme|grades|manifest|submission_metadata)\.\w+")
_EXTENSION = re.compile(r"\.[A-Za-z]\w{0,4}$")


class Attribution(NamedTuple):
    """What the path of `upload` says about it."""

    upload: Upload
    parts: Sequence[str]
    """The components of the path, from the one that names the student."""
    question: str | None
    attempt: float
    """The time or serial number that the platform gave the submission, or 0."""
    version: tuple[int, int, str]
    """The order of names such as `draft`, `v2` and `final`, and of dates in names."""


def group_by_student(
    uploads: Sequence[Upload], finder: QuestionFinder
) -> tuple[dict[str, list[Attribution]], list[Upload]]:
    """Return the uploads of each student, sorted by name, and those outside the students' directories."""
    unattributed = [upload for upload in uploads if upload.student is None and _is_download_index(upload, uploads)]
    uploads = [upload for upload in uploads if upload not in unattributed]
    matches = [_match_platform(upload.parts) for upload in uploads]
    generic_paths = [
        upload.parts for upload, match in zip(uploads, matches, strict=True) if not match and upload.student is None
    ]
    root_length = _find_root_length(generic_paths, finder)
    platform_depth = min([match[0] for match in matches if match], default=-1)
    groups = defaultdict[tuple[str, str], list[Attribution]](list)
    for upload, platform_match in zip(uploads, matches, strict=True):
        fields = dict[str, str]()
        if platform_match:
            index, fields = platform_match[0], platform_match[1].groupdict("")
            student, parts = fields["student"], [fields["rest"], *upload.parts[index + 1 :]]
        elif upload.student is not None:
            student, parts = upload.student, list(upload.parts[-1:])
        elif platform_depth >= 0 and len(upload.parts) <= platform_depth + 1:
            unattributed.append(upload)
            continue
        else:
            parts = list(upload.parts[platform_depth if platform_depth >= 0 else root_length :])
            student = next(filter(None, (_extract_student(part, finder) for part in parts)), upload.parts[-1])
        stems = [_EXTENSION.sub("", part) for part in parts]
        question = next(filter(None, (finder.match_file_name(stem)[0] for stem in reversed(stems))), None)
        attribution = Attribution(
            upload,
            upload.parts[len(upload.parts) - len(parts) :],
            question,
            _parse_attempt(fields),
            _parse_version("/".join(stems)),
        )
        groups[student, fields.get("id", "")].append(attribution)
    name_counts = Counter(student for student, _ in groups)
    students = {
        f"{student} ({identifier})" if name_counts[student] > 1 and identifier else student: group
        for (student, identifier), group in groups.items()
    }
    return {student: students[student] for student in sort_naturally(students)}, unattributed


def _is_download_index(upload: Upload, uploads: Sequence[Upload]) -> bool:
    """Return whether `upload` is a file such as `index.html` or `grades.csv` in a directory above all `uploads`."""
    directory = upload.parts[:-1]
    return (
        bool(_INDEX_FILE.fullmatch(upload.parts[-1]))
        and not _match_platform(upload.parts)
        and all(other.parts[: len(directory)] == directory for other in uploads)
    )


def _match_platform(parts: Sequence[str]) -> tuple[int, re.Match[str]] | None:
    """Return the index of the first of `parts` that a platform named, with its match, or None."""
    matches = (
        (index, re.fullmatch(pattern, part))
        for index, part in enumerate(parts)
        for pattern in _PLATFORM_PATTERNS.values()
    )
    return next(((index, match) for index, match in matches if match), None)


def _find_root_length(paths: Sequence[tuple[str, ...]], finder: QuestionFinder) -> int:
    """Return the number of leading components of `paths` that name no student."""
    length = len(os.path.commonprefix([path[:-1] for path in paths]))
    while length and not any(_extract_student(part, finder) for path in paths for part in path[length:]):
        length -= 1  # all files belong to one student, whose directory has only q1.txt and the like
    return length


def _extract_student(part: str, finder: QuestionFinder) -> str:
    """Return the path component `part` without its extension, question and version."""
    stem = (
        _EXTENSION.sub("", part)
        if re.search(r"(?i)\.(?:txt|net|md|docx?|html?|json|zip|pdf|tex|py|png|jpe?g|rtf|odt)$", part)
        else part
    )
    return _DATE.sub("", _VERSION.sub("", finder.match_file_name(stem)[1])).strip(" _-")


def _parse_attempt(fields: dict[str, str]) -> float:
    for date_format in _DATE_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(re.sub("[:_]", "", fields.get("date", "")), date_format).timestamp()
    return float(fields.get("serial") or 0)


def _parse_version(path: str) -> tuple[int, int, str]:
    matches = list(_VERSION.finditer(path))
    status = any(match["final"] for match in matches) - any(match["draft"] for match in matches)
    numbers = [int(match["number"]) if match["number"] else int(match["copy"] or 0) + 1 for match in matches]
    return status, max(numbers, default=1), max(_DATE.findall(path), default="")
