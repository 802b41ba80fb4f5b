"""Formatting of counts, lists, suggestions and option names in messages."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from unicodedata import combining, east_asian_width

_is_command_line = False


def format_option(keyword: str, value: object = None, flag: str | None = None) -> str:
    """Return an option, with its `value` if any, as the user writes it: a Python keyword or a command-line flag.

    Every message outside `cli/` names options through this function. `flag` overrides the flag derived from `keyword`.

    >>> format_option("max_fanin"), format_option("encoding", "gbk"), format_option("values", flag="--set")
    ('max_fanin=', "encoding='gbk'", 'values=')
    >>> with use_flag_names():
    ...     format_option("max_fanin"), format_option("encoding", "gbk"), format_option("values", flag="--set")
    ('--max-fanin', '--encoding gbk', '--set')
    """
    if not _is_command_line:
        return f"{keyword}={'' if value is None else repr(value)}"
    flag = flag or f"--{keyword.replace('_', '-')}"
    return flag if value is None else f"{flag} {value}"


def is_command_line() -> bool:
    """Return whether messages should name commands and flags, rather than functions and keywords."""
    return _is_command_line


@contextmanager
def use_flag_names() -> Iterator[None]:
    """Make messages name command-line flags within the context, in all threads."""
    global _is_command_line
    previous, _is_command_line = _is_command_line, True
    try:
        yield
    finally:
        _is_command_line = previous


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, pluralized if necessary.

    >>> format_count(1, "row"), format_count(1024, "row")
    ('1 row', '1,024 rows')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_list(noun: str, names: Sequence[str], max_count: int = 6) -> str:
    """Return `noun`, pluralized if necessary, followed by at most `max_count` of `names`.

    >>> format_list("input", ["a"]), format_list("input", ["a", "b", "c"], max_count=2)
    ('input a', 'inputs a, b and 1 more')
    """
    suffix = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return f"{noun}{'s' * (len(names) != 1)} {', '.join(names[:max_count]) or '(none)'}{suffix}"


def format_suggestion(word: object, candidates: Iterable[str]) -> str:
    """Return "; did you mean ...?" with the closest of `candidates` to `word`, or "" if none is close."""
    from difflib import get_close_matches
    from itertools import islice

    by_casefold = {name.casefold()[:100]: name for name in islice(candidates, 10_000)}
    matches = get_close_matches(word.casefold()[:100], by_casefold, 1) if isinstance(word, str) else []
    return f"; did you mean {by_casefold[matches[0]]!r}?" if matches else ""


def get_display_width(text: str) -> int:
    """Return the number of terminal columns that `text` occupies.

    >>> get_display_width("x与y")
    4
    """
    if text.isascii():
        return len(text)
    return sum(0 if combining(character) else 2 if east_asian_width(character) in "WF" else 1 for character in text)
