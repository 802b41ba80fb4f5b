"""Rules that are written as cases, such as `y = 0 if a + b < 2 else 1`, on one line or on several."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from mplogic.formats.native.listing.tokenizer import Tokens, get_keyword
from mplogic.spec.text.document import Document, Token
from mplogic.spec.text.operator_spellings import RELATIONS

_CODES = {
    **dict.fromkeys(["if", "when", "whenever", "iff", "if and only if", "for", "⇔", "<=>"], "i"),
    **dict.fromkeys(["else", "otherwise"], "e"),
    **dict.fromkeys([",", ":"], ","),
    **dict.fromkeys(["then", "->", "→", "=>", "⇒"], "t"),
    **dict.fromkeys(["-", "+"], "-"),
    **{"=": "=", "?": "?", "fires": "f"},
}
"""The patterns below have one letter for each token: these, n for a number, w for a word and g for brackets."""
_SECOND_CASE = r",?(?:e,?(?:wg?=)?(?P<last>-?n)(?P<clauses>.*)|(?:wg?=)?(?P<second>-?n),?(?:e|i(?P<complement>.+)))"
_CASES = re.compile(rf"(?:fi|f?[=,](?P<first>-?n),?i)(?P<condition>.+?)(?:{_SECOND_CASE})?")
_TERNARY = re.compile(r"=(?P<condition>.+)\?(?P<first>-?n),(?P<last>-?n)")
_IF_STATEMENT = re.compile(r"(?P<condition>i.+?)[,t]*(?P<assignment>wg?=-?n)(?P<rest>,?e.*)?")
_NEGATIONS = {">=": "<", ">": "<=", "<=": ">", "<": ">="}


class Cases(NamedTuple):
    condition: Tokens
    """The condition under which the unit is 1, and any clauses."""
    is_bipolar: bool
    """Whether the other value is -1, and not 0."""


def join_cases(statements: Iterable[Tokens]) -> list[Tokens]:
    """Return `statements` with the cases of each unit in one statement, which starts with the unit's name."""
    joined: list[Tokens] = []
    for tokens in statements:
        if get_keyword(tokens[0]) == "if" and (match := _IF_STATEMENT.fullmatch(_encode_tokens(tokens))):
            tokens = [
                token for part in ("assignment", "condition", "rest") for token in _get_group(tokens, match, part)
            ]
        is_case = re.match(r"e|-?n,?[ei]|(wg?=)-?n,?[ei]", _encode_tokens(tokens[:7])) if joined else None
        is_same_unit = is_case and (not is_case[1] or tokens[0].text == joined[-1][0].text)
        if is_same_unit and re.fullmatch(r".*?(?:f|=-?n,?)i[^ei]+", _encode_tokens(joined[-1])):
            tokens = [*joined.pop(), Token(",", ",", tokens[0].start, tokens[0].start), *tokens]
        joined.append(tokens)
    return joined


def parse_cases(document: Document, name: Token, tokens: Tokens) -> Cases | None:
    """Return the cases in the rule `tokens` of the unit `name`, or None if the rule has none."""
    codes = _encode_tokens(tokens)
    if not (match := _CASES.fullmatch(codes) or _TERNARY.fullmatch(codes)):
        return None
    condition, complement = _get_group(tokens, match, "condition"), _get_group(tokens, match, "complement")
    for assignment in re.compile("(?<=[e,n])wg?=").finditer(codes, match.end("condition")):
        if (other := tokens[assignment.start()]).text != name.text and not _get_group(tokens, match, "clauses"):
            raise document.create_error(f"this case must define {name.text}, as the first does", other.start)
    first, second = (
        "".join(token.text for part in parts for token in _get_group(tokens, match, part))
        .lstrip("+")
        .removesuffix(".0")
        for parts in (["first"], ["last", "second"])
    )
    values = first or "1", second or ("0" if first in ("", "1") else "1")
    if set(values) not in ({"1", "0"}, {"1", "-1"}):
        message = f"the two values of {name.text} must be 1 and 0, or 1 and -1, got {' and '.join(values)}"
        raise document.create_error(message, tokens[1].start)
    if complement and _get_signature(complement) != _get_signature(_negate_condition(document, condition)):
        raise document.create_error("this case must be the opposite of the first; write otherwise", complement[0].start)
    condition = condition if values[0] == "1" else _negate_condition(document, condition)
    return Cases([*condition, *_get_group(tokens, match, "clauses")], "-1" in values)


def _encode_tokens(tokens: Tokens) -> str:
    kinds = {"number": "n", "word": "w", "name": "w", "group": "g", "time": "g"}
    return "".join([_CODES.get(get_keyword(token)) or kinds.get(token.kind, "x") for token in tokens])


def _get_group(tokens: Tokens, match: re.Match[str], group: str) -> Tokens:
    """Return the `tokens` that `group` matched, or none if it is absent."""
    return tokens[slice(*match.span(group))] if match.groupdict().get(group) else ()


def _get_signature(tokens: Tokens) -> list[str]:
    """Return a key that is equal for conditions that differ only in spacing and in the spelling of the relation."""
    return [
        token.kind if token.kind in RELATIONS else token.text + "".join(item.text for item in token.items)
        for token in tokens
    ]


def _negate_condition(document: Document, tokens: Tokens) -> Tokens:
    while len(tokens) == 1 and tokens[0].items:
        tokens = tokens[0].items
    has_clauses = any(token.kind in ("and", "not", "or", ",") or token.text == "unless" for token in tokens)
    if has_clauses or sum(token.kind in _NEGATIONS for token in tokens) != 1:
        raise document.create_error("a case must compare one sum with a threshold, as in a + b < 2", tokens[0].start)
    return [
        Token(_NEGATIONS[token.kind], token.text, token.start, token.end) if token.kind in _NEGATIONS else token
        for token in tokens
    ]
