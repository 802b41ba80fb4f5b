"""Lists of minterms and maxterms: `Σm(1, 3) + d(2)`, `ΠM(0, 4-7)` and `m1 + m3`."""

import re
from collections.abc import Collection, Iterator, Sequence

from mplogic.base import limits
from mplogic.base.messages import format_option
from mplogic.spec.text.document import Document, Token, split_tokens
from mplogic.spec.text.tree import Node, Reference, TermList

_LETTERS = {
    **dict.fromkeys(["m", "minterm", "minterms"], "m"),
    **dict.fromkeys(["M", "maxterm", "maxterms"], "M"),
    **dict.fromkeys(["d", "D", "dc", "DC", "φ", "Φ", "x", "X"], "d"),
}
_JOINS = frozenset({"plus", "or", "times", "and", "dot", ","})
_TERM = r"([mMd])_?([0-9₀-₉]{1,30})"
_DIGITS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")


def is_term_list(items: Sequence[Token], known_names: Collection[str], are_inputs_declared: bool) -> bool:
    """Return whether `items` are a term list.

    `m1 + m3` is one only if `are_inputs_declared` and its words are not in `known_names`.
    """
    if items[0].kind == "terms":
        return True
    if _LETTERS.get(items[0].text) in ("m", "M") and len(items) > 1 and items[1].kind == "group":
        return all(token.kind == "number" for token in items[1].items[:1])
    words = [token.text for token in items if token.kind not in _JOINS]
    return (
        are_inputs_declared
        and bool(words)
        and all(w not in known_names and re.fullmatch(f"(?:{_TERM})+", w) for w in words)
    )


def parse_term_list(document: Document, items: Sequence[Token], inputs: Sequence[str], literal_budget: int) -> Node:
    """Return the term list `items` as a node over `inputs`. Raise `LimitError` beyond `literal_budget` literals."""
    if not inputs:
        suggestion = f"f(A, B, C) = ..., or {format_option('inputs', 'A,B,C')}"
        raise document.create_error(f"name the inputs that number the rows: {suggestion}", items[0].start)
    rows: dict[str, dict[int, None]] = {}
    literal_count = 0
    for letter, span, token in _parse_row_ranges(document, items):
        if span and span[-1] >> len(inputs):
            explanation = f"the last row of {len(inputs)} inputs is {(1 << min(len(inputs), 400)) - 1}"
            raise document.create_error(f"there is no row {span[-1]}: {explanation}", token.start)
        literal_count += (span.stop - span.start) * len(inputs)
        if literal_count > literal_budget:
            max_literals = limits.TERM_LITERALS
            limits.check_limit(
                max_literals - literal_budget + literal_count,
                max_literals,
                "literals in lists of terms",
                document.get_location(token.start),
            )
        rows.setdefault(letter, {}).update(dict.fromkeys(span))
    if ("m" in rows) == ("M" in rows):
        raise document.create_error("give either minterms or maxterms, as in Σm(1, 3) + d(2)", items[0].start)
    term_rows, dont_care = rows.get("m") or rows.get("M") or {}, rows.get("d", {})
    if overlap := term_rows.keys() & dont_care.keys():
        raise document.create_error(f"row {min(overlap)} is listed both as a term and as a don't care", items[0].start)
    operands = [Node("name", (), Reference(name, 0, items[0].start)) for name in inputs]
    return Node("terms", operands, TermList("M" in rows, list(term_rows), list(dont_care)))


def _parse_row_ranges(document: Document, items: Sequence[Token]) -> Iterator[tuple[str, range, Token]]:
    """Yield ("m", "M" or "d", a range of rows, its token) for each entry in `items`."""
    index, separator = 0, ""
    while index < len(items):
        token, group = items[index], items[index + 1] if index + 1 < len(items) else None
        if token.kind in _JOINS and group and group.kind not in _JOINS:
            index, separator = index + 1, token.kind
            continue
        if token.text in _LETTERS and group and group.kind == "group":
            parts = split_tokens(group.items, {","})[0] if group.items else []
            if all(item.kind == "number" for item in group.items):  # spaces for commas
                parts = [[item] for item in group.items]
            letter, index = _LETTERS[token.text], index + 2
            spans = [
                (letter, range(0), token),
                *((letter, _parse_row_range(document, letter, p, group), p[0]) for p in parts),
            ]
        elif re.fullmatch(f"(?:{_TERM})+", token.text):
            terms = [(letter, int(row.translate(_DIGITS))) for letter, row in re.findall(_TERM, token.text)]
            spans, index = [(letter, range(row, row + 1), token) for letter, row in terms], index + 1
            if len(terms) > 1 and terms[0][0] == "m":
                raise document.create_error("minterms are joined by +", token.start)
        else:
            raise document.create_error("a list of terms is a whole definition, such as Σm(1, 3) + d(2)", token.start)
        letter, is_sum = spans[0][0], separator in ("plus", "or")
        if token is not items[0] and letter != "d" and is_sum != (letter == "m"):
            raise document.create_error("minterms are joined by +, and maxterms by ·", token.start)
        separator = ""
        yield from spans


def _parse_row_range(document: Document, letter: str, items: Sequence[Token], group: Token) -> range:
    """Parse one entry, such as `3`, `4-7` or `m1`, of the list `group` of type `letter`."""
    text = document.normalized[items[0].start : items[-1].end] if items else ""
    if len(items) == 1 and (term := re.fullmatch(_TERM, items[0].text)):  # Σ(m1, m3)
        if term[1] == "d" and letter != "d":
            raise document.create_error("don't cares have a list of their own, as in Σm(1, 3) + d(2)", items[0].start)
        text = term[2].translate(_DIGITS)
    match = re.fullmatch(r"([0-9]+)(?:\s*(?:-|~|\.\.\.?)\s*([0-9]+))?", text)
    if not match or int(match[1]) > int(match[2] or match[1]):
        raise document.create_error("rows must be integers or ranges, as in (0, 2, 4-7)", (items or [group])[0].start)
    if re.match("0[01]", match[1]):
        raise document.create_error(f"rows are numbered in decimal, and {match[1]} looks binary", items[0].start)
    return range(int(match[1]), int(match[2] or match[1]) + 1)
