"""The source text, and the tokens that refer to it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mplogic.base.errors import InputError, Location
from mplogic.spec.text.operator_spellings import normalize_characters

NAME_KINDS = ("word", "name")
"""The token kinds of identifiers. A "word" may still be split into a product; a "name" is resolved."""


@dataclass(slots=True, eq=False)
class Token:
    """A word, number or operator. A token of kind "group" is a pair of brackets with the `items` between them."""

    kind: str
    text: str
    start: int
    end: int
    items: Sequence[Token] = ()
    steps: int = 0
    """For a token of kind "time", the time offset: -2 for `(t-2)`."""


def iterate_token_lists(items: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """Yield `items`, and the items of every group nested in them."""
    pending = [items]
    while pending:
        yield (items := pending.pop())
        pending.extend(token.items for token in items if token.kind == "group")


def split_tokens(items: Sequence[Token], kinds: frozenset[str] | set[str]) -> tuple[list[Sequence[Token]], list[Token]]:
    """Split `items` at the tokens whose kind is in `kinds`. Return the segments and the separators."""
    indices = [index for index, token in enumerate(items) if token.kind in kinds]
    if not indices:
        return [items], []
    segments = [items[after + 1 : before] for after, before in zip([-1, *indices], [*indices, len(items)], strict=True)]
    return segments, [items[index] for index in indices]


def truncate_middle(text: str, max_length: int = 60) -> str:
    """Return `text`, with its middle replaced by "..." if it is longer than `max_length`."""
    return text if len(text) <= max_length else f"{text[: max_length // 2]}...{text[-max_length // 2 :]}"


class Document:
    """A source text, its normalized form of the same length, and the notes for the user about it."""

    def __init__(self, text: str, origin: str | None) -> None:
        self.normalized = normalize_characters(text)
        self.is_latex = bool(re.search(r"\\[A-Za-z]{2}", self.normalized))
        self.notes: dict[str, str] = {}
        """The notes for the user, keyed by topic."""
        self.character_suggestion = "the operators include ~ & ^ | -> <-> and their words"
        """The suggestion in the error for an invalid character."""
        self.statement_suggestion = "write it as in y = a & b"
        """The suggestion in the error for a line that may be a mistyped statement."""
        self.titles: list[tuple[int, str]] = []
        """The offset and text of each line that was skipped as prose."""
        self._text = text
        self._origin = origin
        self._shows_lines = bool(origin) or "\n" in self.normalized.rstrip()

    def get_location(self, offset: int) -> Location:
        """Return the file, line and column of the character at `offset`."""
        line_start, line_end = self.normalized.rfind("\n", 0, offset) + 1, self.normalized.find("\n", offset)
        line = self.normalized.count("\n", 0, offset) + 1 if self._shows_lines else None
        return Location(
            self._origin,
            line,
            offset - line_start + 1,
            self._text[line_start : line_end if line_end >= 0 else None].rstrip(),
        )

    def create_error(self, message: str, offset: int) -> InputError:
        """Return an `InputError` with `message`, located at the character at `offset`."""
        return InputError(message, self.get_location(offset))

    def quote_tokens(self, *items: Token) -> str:
        """Return the source text from the first of `items` to the last, shortened for a message."""
        return truncate_middle(" ".join(self.normalized[items[0].start : items[-1].end].split()))
