"""Reading files as bytes or text, and writing them atomically."""

import codecs
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from mplogic.base import limits
from mplogic.base.errors import InputError, Location, OutputError
from mplogic.base.messages import format_option

_protected_inputs: ContextVar[list[os.stat_result] | None] = ContextVar("protected_inputs", default=None)


@contextmanager
def protect_inputs() -> Iterator[None]:
    """Within this context, refuse to write a file that has been read, under any of its names."""
    token = _protected_inputs.set([])
    try:
        yield
    finally:
        _protected_inputs.reset(token)


def register_input(path: str | os.PathLike[str]) -> None:
    """Record for `protect_inputs` that `path` is read, by this process or by a program that it runs."""
    if (inputs := _protected_inputs.get()) is not None and os.path.isfile(path):
        inputs.append(os.stat(path))


def _check_not_input(path: str | os.PathLike[str]) -> None:
    with suppress(OSError):
        status = os.stat(path)
        if any(os.path.samestat(status, other) for other in _protected_inputs.get() or ()):
            message = "this is an input file, which would be lost; give the output another name"
            raise InputError(message, Location(os.fspath(path)))


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Return the content of `path`. Raise `InputError` if it is unreadable or larger than `limits.FILE_BYTES`."""
    location = Location(os.fspath(path))
    try:
        register_input(path)
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            limits.check_limit(size, limits.FILE_BYTES, "bytes", location)
            data = file.read(size or limits.FILE_BYTES + 1)  # a pipe or device reports size 0
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", location) from None
    limits.check_limit(len(data), limits.FILE_BYTES, "bytes", location)
    return data


def decode_text(data: bytes, file_name: str, encoding: str | None = None, errors: str = "strict") -> str:
    """Return `data` as text. `file_name` is for error messages, and `errors` is as in `bytes.decode`.

    The encoding is UTF-8 unless a byte-order mark or `encoding` (a WHATWG label or a Python codec) specifies another.
    """
    import webencodings

    label = encoding or "utf-8"
    try:
        codec = webencodings.lookup(label) or webencodings.Encoding(label, _get_text_codec(label))
    except LookupError, ValueError:
        raise InputError(
            f"{format_option('encoding', encoding)} is not a known text encoding; try utf-8, gbk, big5 or windows-1252"
        ) from None
    try:
        if codec.codec_info.name.startswith("utf-32"):  # webencodings mistakes its byte-order mark for that of UTF-16
            return data.decode(label).removeprefix("\ufeff")
        return webencodings.decode(data, codec, errors=errors)[0]
    except UnicodeError as error:
        location = Location(file_name, data.count(b"\n", 0, getattr(error, "start", 0)) + 1)
        raise InputError(
            f"the file is not {encoding or 'UTF-8'} text; name its encoding, such as "
            f"{format_option('encoding', 'gbk')}",
            location,
        ) from None


def _get_text_codec(name: str) -> codecs.CodecInfo:
    "".encode(name)  # raises LookupError for a codec such as base64, which is not a text encoding
    return codecs.lookup(name)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise an error now if `write_atomically` is certain to fail at `path`."""
    _check_not_input(path)
    target = Path(os.path.realpath(path))
    if os.path.isdir(target):
        reason = "it is a directory"
    elif not os.path.isdir(target.parent):
        reason = f"there is no directory {os.path.dirname(path) or target.parent}"
    elif os.path.exists(path) and not os.access(path, os.W_OK):
        reason = "it is write-protected"
    elif (os.path.isfile(path) or not os.path.exists(path)) and not os.access(target.parent, os.W_OK):
        reason = "its directory is write-protected"
    else:
        return
    raise OutputError(f"cannot write the file: {reason}", Location(os.fspath(path)))


def write_atomically(path: str | os.PathLike[str], content: bytes | str | Iterable[bytes | str]) -> None:
    """Write `content`, or its chunks, to `path`. A failure or a kill leaves any existing file unchanged."""
    _check_not_input(path)
    chunks = [content] if isinstance(content, bytes | str) else content
    encoded = (chunk.encode() if isinstance(chunk, str) else chunk for chunk in chunks)
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or pipe cannot be replaced
            with open(path, "wb") as file:
                file.writelines(encoded)
        else:
            _replace_file(Path(os.path.realpath(path)), encoded)
    except OSError as error:
        raise OutputError(f"cannot write the file: {error.strerror}", Location(os.fspath(path))) from None


def _replace_file(target: Path, chunks: Iterable[bytes]) -> None:
    """Write `chunks` to a temporary file, then rename it to `target`, preserving the permissions of `target`."""
    temporary_path = target.with_name(f".mplogic-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary_path, "xb") as file:
            if target.exists():
                open(target, "ab").close()  # raises if the file is write-protected
                temporary_path.chmod(target.stat().st_mode)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)
