"""Read plain text, as in `.logic` files: expressions with one definition per line, or the listing of a net."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from mplogic.base.errors import InputError
from mplogic.formats.automata.boolean_networks import detect_network
from mplogic.formats.native.listing import is_listing, may_be_listing
from mplogic.formats.source_file import SourceFile
from mplogic.net.net import Net
from mplogic.spec.spec import Source

_DEFINITION = re.compile(
    r"(?:(?:assign|wire|logic|bool) +|\(?\w\w?[.)] *)?[^\W\d][\w\[\]]*+\s*+(?:\([^()]*+\)|[*+])?\s*+:?=(?!>)"
)
_DECLARATION_OR_CONTINUATION = re.compile(r"(?i)(?:inputs?|outputs?|输入|输出)\b|[&|^+*)]\s*(?:[~!(]|[^\W\d]|;?$)")
_MAX_TITLE_LINES = 2


def has_only_definitions(lines: Iterable[str]) -> bool:
    """Return whether stripped `lines`, without comments, are definitions, declarations and titles rather than a table.

    >>> has_only_definitions(["inputs b, a", "y = a &", "~b"]), has_only_definitions(["y = ~a", "a y", "0 1", "1 0"])
    (True, False)
    """
    title_count, has_definition, previous = 0, False, ""
    for line in lines:
        if re.match(r"INORDER\s*=", line):
            return True
        if _DEFINITION.match(line):
            has_definition = True
        elif line.startswith("|") and line.endswith("|"):
            return False
        elif not _DECLARATION_OR_CONTINUATION.match(line) and not previous.endswith(tuple("&|^+*(=")):
            title_count += 1
            if has_definition or title_count > _MAX_TITLE_LINES:
                return False
        previous = line
    return has_definition


def read_logic_file(file: SourceFile) -> Source:
    """Return the Boolean network, expressions or listing in `file`."""
    return detect_network(file) or read_text(file.text, file.options.inputs, file.name)


def read_text(text: str, inputs: Sequence[str] | None, origin: str | None = None) -> Source:
    """Return the net that `text` lists, or else the spec of its expressions with the input order `inputs`.

    `origin` is the file name for error messages.
    """
    if is_listing(text):
        return _read_net(text, origin)
    from mplogic.spec.expressions import read_expressions

    try:
        return read_expressions(text, inputs, origin)
    except InputError:
        if net := read_possible_listing(text, origin):
            return net
        raise


def read_possible_listing(text: str, origin: str | None) -> Net | None:
    """Return the net if `text`, which has no keyword of a listing, is a valid one; otherwise None."""
    with suppress(InputError):
        return _read_net(text, origin) if may_be_listing(text) else None
    return None


def _read_net(text: str, origin: str | None) -> Net:
    from mplogic.formats.native.listing.reader import read_net

    return read_net(text, origin)
