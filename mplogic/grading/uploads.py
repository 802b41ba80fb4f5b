"""List the submitted files in directories and zip archives. Archives are read in memory, and never extracted."""

import io
import os
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, NoReturn

from mplogic.base import files, limits
from mplogic.base.errors import InputError, Location
from mplogic.grading.page_files import is_feedback_page
from mplogic.net.net import Net
from mplogic.spec.names import sort_naturally

_IGNORED_NAMES = ("__MACOSX", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Upload:
    """One submitted file, text or net."""

    name: str
    """The name in reports. That of an archive's member continues the archive's path."""
    source: Path | Net | str
    """The file, or its archive; otherwise the net or its text."""
    parts: tuple[str, ...] = ()
    """The components of the path, from the file or directory that was given."""
    read_bytes: Callable[[], bytes] | None = None
    """Returns the content of a file, or raises `InputError`."""
    timestamp: float = 0
    student: str | None = None
    """The student's name, if the caller gave one."""


def list_uploads(path: str, key_paths: Sequence[Path]) -> Iterator[Upload]:
    """Yield the file `path`, or the files in it. Within a directory, `key_paths` and feedback pages are skipped.

    Raise if `path` is an invalid archive. An invalid archive within it is an upload that cannot be read.
    """
    is_directory = os.path.isdir(path)
    root = Path(os.path.abspath(path)).name
    for name in sort_naturally(_walk_directory(path, key_paths)) if is_directory else [path]:
        parts = (root, *Path(name).relative_to(path).parts) if is_directory else Path(os.path.abspath(name)).parts[1:]
        timestamp = os.path.getmtime(name) if os.path.exists(name) else 0
        upload = Upload(name, Path(name), parts, partial(_read_file, Path(name)), timestamp)
        if _is_archive(name) and os.path.isfile(name):
            files.register_input(name)
            list_members = _ArchiveReader().list_nested if is_directory else _ArchiveReader().list_members
            yield from list_members(upload, partial(Path, name), 1)
        else:
            yield upload


def _is_ignored(name: str) -> bool:
    return name.startswith((".", "~$")) and name != ".." or name in _IGNORED_NAMES


def _is_archive(name: str) -> bool:
    return name.lower().endswith(".zip")


def _walk_directory(directory: str, key_paths: Sequence[Path]) -> Iterator[str]:
    """Yield the files under `directory` except `key_paths` and feedback pages.

    Directories that are not entered are yielded too, so that they are reported.
    """
    errors: list[OSError] = []
    for parent, subdirectories, names in os.walk(directory, onerror=errors.append):
        for entries in subdirectories, names:
            entries[:] = [name for name in entries if not _is_ignored(name)]
        links = [name for name in subdirectories if os.path.islink(os.path.join(parent, name))]
        for path in (os.path.join(parent, name) for name in [*names, *links]):
            if Path(os.path.realpath(path)) not in key_paths and not is_feedback_page(Path(path)):
                yield path
    yield from (error.filename for error in errors)


def _read_file(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise InputError("this is not a regular file")
    limits.check_limit(path.stat().st_size if path.exists() else 0, limits.DOCUMENT_BYTES, "bytes in a submission")
    return files.read_bytes(path)


class _ArchiveReader:
    """Lists one archive and those in it, which share the limits on entries and bytes."""

    def __init__(self) -> None:
        self._entry_count = self._byte_count = 0

    def list_members(self, upload: Upload, open_archive: Callable[[], Path | IO[bytes]], depth: int) -> list[Upload]:
        """Return the files in the archive `upload`, which is at the nesting level `depth`."""
        location = Location(upload.name)
        limits.check_limit(depth, limits.ARCHIVE_NESTING, "archives within archives", location)
        try:
            archive = zipfile.ZipFile(open_archive())
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
            raise InputError(f"cannot read the zip archive: {error}", location) from None
        entries = archive.infolist()
        entry_count = self._entry_count + len(entries)
        byte_count = self._byte_count + sum(entry.file_size for entry in entries)
        limits.check_limit(entry_count, limits.ARCHIVE_ENTRIES, "entries in an archive", location)
        limits.check_limit(byte_count, limits.ARCHIVE_BYTES, "unpacked bytes in an archive", location)
        self._entry_count, self._byte_count = entry_count, byte_count
        members = []
        for entry in entries:
            parts = PureWindowsPath(entry.filename).parts  # both kinds of slash separate
            if entry.is_dir() or not parts or any(map(_is_ignored, parts)):
                continue
            member = Upload(
                "/".join([upload.name, *parts]),
                upload.source,
                (*upload.parts, *parts),
                partial(_read_member, archive, entry, limits.DOCUMENT_BYTES),
                _get_timestamp(entry),
            )
            if _is_archive(entry.filename):
                open_member = partial(_open_member, archive, entry)
                members += self.list_nested(member, open_member, depth + 1)
            else:
                members.append(member)
        if not members:
            raise InputError("the zip archive has no files", location)
        return members

    def list_nested(self, upload: Upload, open_archive: Callable[[], Path | IO[bytes]], depth: int) -> list[Upload]:
        """Return what `list_members` does, or one upload that raises its error, so that it stops no other student."""
        try:
            return self.list_members(upload, open_archive, depth)
        except InputError as error:
            return [Upload(upload.name, upload.source, upload.parts, partial(_raise_error, error), upload.timestamp)]


def _raise_error(error: InputError) -> NoReturn:
    raise error


def _get_timestamp(entry: zipfile.ZipInfo) -> float:
    try:
        return datetime(*entry.date_time).timestamp()
    except ValueError:  # some programs write zeros
        return 0


def _open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    return io.BytesIO(_read_member(archive, entry, limits.FILE_BYTES))


def _read_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, max_bytes: int) -> bytes:
    """Return the content of `entry`. No more than its declared size is unpacked."""
    limits.check_limit(entry.file_size, max_bytes, "bytes in a submission")
    if entry.flag_bits & 1:
        raise InputError("this file is encrypted")
    try:
        with archive.open(entry) as file:
            return file.read(entry.file_size)
    except Exception as error:  # each decompressor has its own exceptions
        raise InputError(f"cannot unpack this file: {error}") from None
