"""Read the fields of the page as the command line reads its arguments: the texts of sources, and the options."""

import re
import shlex
import tempfile
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Unpack

from mplogic import api
from mplogic.base.errors import InputError, MplogicError
from mplogic.base.limits import check_limit
from mplogic.cli import options as cli_options
from mplogic.cli.argument_parser import CommandParser
from mplogic.net.net import Net
from mplogic.sources import ReadKeywords
from mplogic.spec.spec import Source

MAX_CHARACTERS = 100_000
MAX_INPUTS = 64
MAX_CONNECTIONS = 1_000
_READING_FLAGS = ("inputs", "outputs", "missing", "read-as")
COMPILE_FLAGS = (
    *("model", "optimize", "construction", "timing"),
    *("max-fanin", "max-fanout", "max-weight", "max-depth", "tolerate"),
)
_MAX_INLINE_CHARACTERS = 200

OptionFields = Mapping[str, str]
"""The text of each option that is not at its default, by its flag without the dashes."""


class FieldError(Exception):
    """The error `cause`, whose location is in the text of `field`."""

    def __init__(self, field: str, cause: MplogicError) -> None:
        super().__init__(field, cause)
        self.field, self.cause = field, cause


@contextmanager
def attribute_errors(field: str) -> Iterator[None]:
    """Raise each `MplogicError` within the context as a `FieldError` of `field`."""
    try:
        yield
    except MplogicError as error:
        raise FieldError(field, error) from None


def parse_options(options: OptionFields) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the keywords for `read` and those for `compile`."""
    parser = CommandParser("compile", "")
    cli_options.add_source_arguments(parser)
    cli_options.add_compile_options(parser)
    try:
        arguments: Namespace = parser.parse_arguments(["-", *_list_flags(options, _READING_FLAGS + COMPILE_FLAGS)])
    except InputError as error:  # its second line refers to --help
        raise InputError(error.message.partition("\n")[0].removeprefix("argument ")) from None
    return cli_options.get_reading_options(arguments), cli_options.get_compile_options(arguments)


def read_text(text: str, **reading: Unpack[ReadKeywords]) -> Source:
    """Return the source in `text`, which is never taken for a file name. Raise if it is too large for a browser."""
    check_limit(len(text), MAX_CHARACTERS, "characters in the browser")
    if text.startswith("regex:"):
        source = api.read(text.strip(), **reading)
    elif reading.get("read_as") or not _resembles_table(text):
        source = read_content(text.encode(errors="replace"), **reading)
    else:
        source = _read_table_or_expressions(text.encode(errors="replace"), reading)
    check_limit(len(source.inputs), MAX_INPUTS, "inputs in the browser")
    check_limit(count_connections(source), MAX_CONNECTIONS, "connections in the browser")
    return source


def count_connections(source: Source) -> int:
    """Return the number of synapses of a net, or of operands and delays in the logic of a spec."""
    return source.synapse_count if isinstance(source, Net) else len(source.logic.fanin) + source.logic.delay_count


def read_content(content: bytes, **reading: Unpack[ReadKeywords]) -> Source:
    """Return the source in a file that has `content` and no extension."""
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory, "source")).write_bytes(content)
        return api.read(path, **reading)


def format_command(source: str, options: OptionFields, answer: str | None = None, **_: object) -> dict[str, Any]:
    """Return the `line` that compiles `source`, or verifies `answer` against it, and the `files` that it reads."""
    files = {}

    def format_argument(stem: str, text: str, extension: str | None) -> str:
        if text.startswith("regex:") or not (extension or "\n" in text.strip() or len(text) > _MAX_INLINE_CHARACTERS):
            return text.strip()
        files[name := f"{stem}.{extension or ('txt' if _resembles_table(text) else 'logic')}"] = text
        return name

    arguments = [format_argument("source", source, options.get("read-as"))]
    flags = _list_flags(options, [flag for flag in _READING_FLAGS if flag != "read-as"])
    if answer is None:
        arguments = ["compile", *arguments, *flags, *_list_flags(options, COMPILE_FLAGS), "-o", "net.html"]
    else:
        arguments = ["verify", *arguments, format_argument("answer", answer, None), *flags]
    return {"line": shlex.join(["mplogic", *arguments]), "files": files}


def _list_flags(options: OptionFields, flags: tuple[str, ...] | list[str]) -> list[str]:
    return [f"--{flag}={options[flag]}" for flag in flags if options.get(flag)]


def _resembles_table(text: str) -> bool:
    """Return whether `text` has several lines, and most of them are neither definitions nor units."""
    lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith(("#", "//"))]
    return len(lines) > 1 and 2 * sum(bool(re.search(r"=|\bfires\b", line)) for line in lines) < len(lines)


def _read_table_or_expressions(content: bytes, reading: ReadKeywords) -> Source:
    """Return the table in `content`, or else what it is without an extension. If both fail, raise the table's error."""
    table_reading: ReadKeywords = {**reading, "read_as": "txt"}
    try:
        return read_content(content, **table_reading)
    except InputError:
        with suppress(InputError):
            return read_content(content, **reading)
        raise
