"""The input of every reader: a file's bytes, its decoded text and the read options."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mplogic.base import files
from mplogic.base.errors import InputError, Location
from mplogic.base.messages import is_command_line


class VerilogOptions(NamedTuple):
    """The values of `--top`, `--define`, `--parameter` and `--include-directory`. Values are validated Verilog text."""

    top: str | None = None
    defines: tuple[tuple[str, str], ...] = ()
    parameters: tuple[tuple[str, str], ...] = ()
    include_directories: tuple[str, ...] = ()


class ReadOptions(NamedTuple):
    """The values of `--inputs`, `--outputs`, `--missing` and `--encoding`, each None if not given."""

    inputs: Sequence[str] | None = None
    outputs: Sequence[str] | None = None
    missing: str | None = None
    encoding: str | None = None
    verilog: VerilogOptions = VerilogOptions()
    domain: str | None = None
    """The value of `--domain`: how a trained network reads its input bits."""


@dataclass(frozen=True)
class SourceFile:
    """A file's contents. `name` appears in messages, and its extension selects the format.

    >>> SourceFile("and.bench", b"INPUT(a)\\r\\nINPUT(b)\\r\\n").lines[1]
    'INPUT(b)'
    """

    name: str
    data: bytes
    options: ReadOptions = ReadOptions()

    @cached_property
    def text(self) -> str:
        return files.decode_text(self.data, self.name, self.options.encoding)

    @cached_property
    def lines(self) -> list[str]:
        """The lines as an editor numbers them. `str.splitlines` would also split at form feeds and other separators."""
        return self.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")

    def get_location(self, line: int | None = None, column: int | None = None) -> Location:
        """Return the location of the 1-based `line` and `column`, with an excerpt, or of the file if `line` is None."""
        return Location(self.name, line, column, self.lines[line - 1] if line else None)

    def make_error(self, message: str, line: int | None = None, column: int | None = None) -> InputError:
        """Return an `InputError` located at the 1-based `line` and `column`."""
        return InputError(message, self.get_location(line, column))


def warn_truncated(note: str, file: SourceFile) -> str:
    """Return `note`, which says that `file` may be truncated.

    Outside the command line, where a caller may never read a spec's notes, also emit it as a warning.
    """
    if not is_command_line():
        warnings.warn(f"{file.name}: {note}", stacklevel=2)
    return note
