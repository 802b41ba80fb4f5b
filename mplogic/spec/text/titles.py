"""Validate skipped lines of prose. Each is named in a note, and one that may be a mistyped statement is rejected."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from itertools import pairwise

from mplogic.spec.text.document import Document, truncate_middle
from mplogic.spec.text.operator_spellings import KINDS

_CONDITION_WORDS = frozenset({"when", "whenever", "if", "iff", "unless", "equals"})
_SYNTAX_WORDS = _CONDITION_WORDS.union(KINDS, ["fires", "is", "threshold", "t"])
_NUMBERED_HEADING = re.compile(r"(?!(?i:unit|neuron|node|cell)\b)[A-Z][a-z]*\.? ?\d+\b(?! *[-+*·])")
_INFIX_OPERATOR = re.compile(r"[\w)] *(?:[+*&|^]| (?:and|or) ) *[\w(~!]")


def check_titles(document: Document, inputs: Collection[str], defined: Collection[str]) -> None:
    """Reject a line of `document.titles` that may be a statement about `inputs` or `defined`; note the other lines."""
    for offset, line in document.titles:
        if _resembles_statement(line, inputs, defined):
            suggestion = f"put # before a title, or {document.statement_suggestion}"
            raise document.create_error(f"this line may be a title or a mistyped statement: {suggestion}", offset)
    if titles := ", ".join(f"'{truncate_middle(line)}'" for _, line in document.titles):
        note = f"{titles} {'were taken as titles' if len(document.titles) > 1 else 'was taken as a title'}"
        document.notes = {"title": note, **document.notes}


def _resembles_statement(line: str, inputs: Collection[str], defined: Collection[str]) -> bool:
    """Return whether `line` looks like a mistyped statement about the signals `inputs` and `defined`."""
    head, *tail = re.findall(r"\w+", re.sub(r"^\W*\d+[.)] *(?=\w)", "", line))
    if head in inputs and not (head in ("A", "a", "I") and tail and all(map(str.isalpha, tail)) and len(tail[0]) > 2):
        return True  # the text reads `head`, and no other line defines it
    operands = [word.lstrip("0123456789") for word in tail if word.lower() not in _SYNTAX_WORDS and not word.isdigit()]
    signal_count = sum(word in inputs or word in defined for word in operands)
    if _CONDITION_WORDS.intersection([word.lower() for word in tail if word != "t" and not word.isdigit()][:1]):
        return True
    if get_close_matches(head.lower(), ["inputs", "outputs"], 1, 0.8):
        return 0 < len(operands) <= 2 * signal_count
    if _NUMBERED_HEADING.match(line) or not operands:
        return False
    if signal_count == len(operands) > 1 or signal_count == len(operands) < len(tail) and not head.istitle():
        return True
    if re.fullmatch(r"[A-Z][A-Za-z]{2,}", head) or head.lower() in KINDS:  # the start of a sentence
        return False
    has_adjacent_operands = any(re.search(rf"\b{first} +{second}\b", line) for first, second in pairwise(operands[:20]))
    is_formula = bool(_INFIX_OPERATOR.search(line.partition(head)[2])) and not has_adjacent_operands
    return is_formula or 2 * sum(word in inputs for word in operands) >= len(operands) > 1
