"""The exceptions that mplogic raises deliberately."""

from typing import NamedTuple

from mplogic.base.messages import get_display_width


class Location(NamedTuple):
    """The location of an error in a source. Lines and columns count from 1; `excerpt` is the text of the line."""

    file: str | None = None
    line: int | None = None
    column: int | None = None
    excerpt: str | None = None

    def __str__(self) -> str:
        parts = [self.file, self.line and f"line {self.line}", self.column and f"column {self.column}"]
        return ", ".join(str(part) for part in parts if part)


class MplogicError(Exception):
    """Base class of mplogic's errors. The command line exits with status 2, except for an `InternalError`."""

    def __init__(self, message: str, place: Location | None = None) -> None:
        super().__init__(message, place)
        self.message = message
        self.place = place

    def __str__(self) -> str:
        location = self.place or Location()
        text = f"{location}: {self.message}" if str(location) else self.message
        return text + _format_excerpt(location)

    def _render_traceback_(self) -> list[str]:
        """Return the lines that IPython shows instead of a traceback. The cause is in the input, not in the stack."""
        return f"{type(self).__name__}: {self}".splitlines()


class InputError(MplogicError, ValueError):
    """An expression, table, file, net or option is invalid or ambiguous."""


class LimitError(InputError):
    """The input exceeds one of the limits in `mplogic.base.limits`."""


class OutputError(MplogicError):
    """A result could not be written or drawn."""


class MissingDependencyError(MplogicError):
    """An optional package or program is needed. The message says what to install."""


class InternalError(MplogicError):
    """A bug in mplogic, detected by an internal check. The command line exits with status 70."""

    def __str__(self) -> str:
        return f"a fault in mplogic, and not in your input: {self.message}"

    def _render_traceback_(self) -> list[str]:
        """Return the whole traceback, which a bug report needs."""
        from traceback import format_exception

        return "".join(format_exception(self)).splitlines()


def _format_excerpt(location: Location, context_width: int = 50) -> str:
    """Return the excerpt within `context_width` characters of the column, with a caret under that column."""
    if location.excerpt is None:
        return ""
    text = "".join(character if character.isprintable() else " " for character in location.excerpt)
    offset = (location.column or 1) - 1
    before = ("..." if offset > context_width else "") + text[max(offset - context_width, 0) : offset]
    after = text[offset : offset + context_width] + ("..." if len(text) > offset + context_width else "")
    return f"\n    {before}{after}" + (f"\n    {' ' * get_display_width(before)}^" if location.column else "")
