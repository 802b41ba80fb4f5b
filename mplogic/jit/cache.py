"""The disk cache of object code. An entry that is missing, corrupt or unwritable is compiled again."""

import hashlib
import os
import re
import stat
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from mplogic.base.errors import OutputError
from mplogic.base.files import write_atomically
from mplogic.jit import loader

MAX_FILES = 400
_CHECKSUM_BYTES = 32
"""Each file ends with the SHA-256 of the preceding bytes."""


def compute_key(kernel_name: str, description: str) -> str:
    """Return the cache key of a kernel, given a `description` of its code and argument types."""
    return f"{kernel_name}-{hashlib.sha256(_describe_toolchain() + description.encode()).hexdigest()[:32]}"


def has_entry(key: str) -> bool:
    """Return whether a file exists for `key`. Its checksum is not verified."""
    return any(os.path.exists(directory / f"{key}.o") for directory in _iter_directories())


def load_code(key: str) -> bytes | None:
    """Return the cached object code for `key`, or None."""
    return next(filter(None, (_read_entry(directory / f"{key}.o") for directory in _iter_directories())), None)


def save_code(key: str, code: bytes) -> None:
    """Cache `code` under `key`. Do nothing if no cache directory is writable."""
    for directory in _iter_directories(create=True):
        with suppress(OSError, OutputError):
            path = directory / f"{key}.o"
            write_atomically(path, [code, hashlib.sha256(code).digest()])
            path.chmod(0o644)  # under umask 002 it would fail `_is_trusted`
            return _evict_old_entries(directory)


def _iter_directories(create: bool = False) -> Iterator[Path]:
    """Yield the trusted cache directories: the user's, and then a private fallback among the temporary files."""
    configured = os.environ.get("MPLOGIC_CACHE_DIR")
    if configured:
        directory = Path(configured).absolute()
    else:
        import platformdirs

        directory = platformdirs.user_cache_path("mplogic", appauthor=False)
    needs_fallback = not configured
    with suppress(OSError):
        if create:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if _is_trusted(directory.stat()):
            yield directory
        else:
            needs_fallback = True
            warnings.warn(f"ignoring the cache directory {directory}: another user can write to it", stacklevel=1)
    if needs_fallback and os.name == "posix":
        fallback = Path(os.environ.get("TMPDIR") or "/tmp", f"mplogic-{os.getuid()}").absolute()
        with suppress(OSError):
            if create:
                fallback.mkdir(mode=0o700, exist_ok=True)
            status = fallback.lstat()
            if stat.S_ISDIR(status.st_mode) and _is_trusted(status):
                yield fallback


def _is_trusted(status: os.stat_result) -> bool:
    """Return whether only this user and root can modify a file or directory. Cached object code is executed."""
    return os.name != "posix" or (status.st_uid in (0, os.geteuid()) and not status.st_mode & 0o022)


def _evict_old_entries(directory: Path) -> None:
    """Delete all but the `MAX_FILES` most recently used entries of `directory`."""
    with suppress(OSError):  # another process may be evicting too
        entries = [path for path in directory.iterdir() if re.fullmatch(r"\w+-[0-9a-f]{32}\.s?o", path.name)]
        for path in sorted(entries, key=os.path.getmtime)[:-MAX_FILES]:
            path.unlink()


def _read_entry(path: Path) -> bytes | None:
    """Return the object code in `path`, or None if the file is unreadable, untrusted or corrupt."""
    try:
        with path.open("rb") as file:
            if not _is_trusted(os.fstat(file.fileno())):
                return None
            content = file.read()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # eviction is by modification time
    code = content[:-_CHECKSUM_BYTES]
    return code if hashlib.sha256(code).digest() == content[-_CHECKSUM_BYTES:] else None


@cache
def _describe_toolchain() -> bytes:
    """Return bytes that identify the processor, Python, this package, and numba and llvmlite (not imported)."""
    compilers = [spec.origin for name in ("numba", "llvmlite") if (spec := find_spec(name)) and spec.origin]
    versions = [file for origin in compilers if (file := Path(origin).with_name("_version.py")).exists()]
    jit_sources = [
        Path(__file__).with_name(f"{name}.py") for name in ("compiler", "entry", "frames", "loader", "lowering")
    ]
    texts = [file.read_bytes() for file in (*versions, *jit_sources)]
    return b"\0".join([f"{sys.platform} {sys.version_info[:2]} {loader.describe_processor()}".encode(), *texts])
