"""The file names of feedback pages. A page ends with a tag of its submission, and only that submission replaces it."""

import hashlib
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from pathlib import Path

from mplogic.base import limits
from mplogic.base.errors import InputError, Location, OutputError

_MAX_STEM_LENGTH = 60
"""The maximum characters in a page's name. At four bytes each, they still fit in a file name."""
_FEEDBACK_SECTION = re.compile(rb'<section id="(?:feedback|lesson)">')
"""Matches the section that marks a feedback page. Saved pages may have either id."""


def get_submission_tag(directory: Path, name: str, submission: object) -> str:
    """Return an HTML comment that identifies a submission: by its path, its given name, or else its content."""
    if isinstance(submission, Path) and submission == Path(name):
        path, parent = Path(os.path.realpath(submission)), Path(os.path.realpath(directory))
        identity = os.path.relpath(path, parent) if path.drive == parent.drive else str(path)
    else:
        identity = str(submission) if re.fullmatch(r"net \d+", name) else name
    return f"<!-- submission {hashlib.sha256(identity.encode(errors='backslashreplace')).hexdigest()} -->\n"


def is_feedback_page(path: Path) -> bool:
    content = _read_page(path)
    return content[:15].lower() == b"<!doctype html>" and bool(_FEEDBACK_SECTION.search(content))


def allocate_page_paths(
    directory: Path, submissions: Sequence[tuple[str, object]], key_paths: Sequence[Path], tags: Sequence[str]
) -> list[Path]:
    """Create `directory`, and return a distinct page path in it for each submission, named after that submission.

    `submissions` are (name, submission) pairs, and `tags` are their submission tags. Raise `InputError` if a page would
    replace a submission or one of `key_paths`.
    """
    parts = [Path(name).parts or (name,) for name, _ in submissions]
    directories_by_level = zip(*(name_parts[:-1] for name_parts in parts), strict=False)
    common_length = len(list(takewhile(lambda names: len(set(names)) == 1, directories_by_level)))
    protected_paths = {
        *key_paths,
        *(Path(os.path.realpath(submission)) for _, submission in submissions if isinstance(submission, Path)),
    }
    paths, used_stems = [], set[str]()
    for name_parts, (name, submission), tag in zip(parts, submissions, tags, strict=True):
        occupied_path = None
        for stem in _generate_stems("-".join(name_parts[common_length:]), submission):
            path = directory / f"{stem}.html"
            if Path(os.path.realpath(path)) in protected_paths:
                raise InputError(
                    "the feedback would replace this submission; choose another feedback directory", Location(str(path))
                )
            if stem.casefold() in used_stems:
                continue
            if not os.path.lexists(path) or _read_page(path).rstrip().endswith(tag.rstrip().encode()):
                break
            occupied_path = occupied_path or path
        if occupied_path:
            warnings.warn(f"the page for {name} is {path}, because {occupied_path} is in use", stacklevel=4)
        used_stems.add(stem.casefold())
        paths.append(path)
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot create the directory: {error.strerror}", Location(str(directory))) from None
    return paths


def _generate_stems(name: str, submission: object) -> Iterator[str]:
    """Yield file name stems by preference: `q1`, then `ann-q1` for a file in the directory `ann`, then `q1-2`, ..."""
    stem = os.path.splitext(name)[0] if isinstance(submission, Path) else name
    yield _sanitize_stem(stem)
    if isinstance(submission, Path):
        yield _sanitize_stem(f"{Path(os.path.abspath(submission)).parent.name}-{stem}")
    yield from (f"{_sanitize_stem(stem)}-{number}" for number in count(2))


def _sanitize_stem(stem: str) -> str:
    return re.sub(r"[^\w .-]|^\.", "_", stem)[-_MAX_STEM_LENGTH:] or "_"


def _read_page(path: Path) -> bytes:
    """Return the content of `path`, or no bytes unless it is a readable HTML file."""
    try:
        is_candidate = path.suffix == ".html" and path.is_file() and path.stat().st_size <= limits.FILE_BYTES
        return path.read_bytes() if is_candidate else b""
    except OSError:
        return b""
