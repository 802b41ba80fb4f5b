"""The listing, or `.net` format: a net as text, one unit per line. docs/classroom.md describes it."""

import re

from mplogic.formats.native.listing import syntax

_UNIT = (
    r"\S[^\S\n]+(?:fires,?[^\S\n]+(?:unless\b|(?:when|iff?|only|w\w{1,4})\b[^\n]{0,2000}?(?:[<>≥≤＜＞》《+*]|unless"
    r"|at least))"
    r"|(?:always|never)[^\S\n]+fires[^\S\n]*(?:[(,;\r\n]|\Z))"
    # `step(t-1)` is a delayed signal named step, and `step(a, b)` is a function that the text defines.
    rf"|[=＝][^\S\n]*(?:{'|'.join(syntax.NAMED_FUNCTIONS)})[(（](?! *[tnk] *(?:[-+] *\d+ *)?\))(?![\w ]*[^\W\d]\w* *,)"
    rf"|(?<!\w)n *=(?s:.{{0,2000}}?)= *(?:{'|'.join(syntax.NAMED_FUNCTIONS)})\(n\)"
)
_RELATION = "[<>≥≤]=?"
_LOGIC = r"(?i)[|^∨⊕]|\b(?:or|xor)\b(?! equal)"
_DEFINITION = re.compile(r"(?m)(?<!\w)([^\W\d]\w*+)(?:\(t\))? *+=(?![=>]) *+((?:[^\n;,=]|,(?=\d))++)")


def is_listing(text: str) -> bool:
    """Return whether `text` is the listing of a net rather than expressions.

    >>> is_listing("y fires when a + b >= 2"), is_listing("y = a + b >= 2  # y fires when a + b >= 2")
    (True, False)
    """
    has_keyword = any(word in text for word in ("fires", "outputs", *syntax.NAMED_FUNCTIONS))
    if not has_keyword and not re.search(f"{_RELATION}|θ|theta", text):
        return False
    text = syntax.hide_comments(text)
    has_only_wires = re.search(r"(?m)^ *outputs \w", text) and not re.search(r"[=&|^~']|(?<!\de)\+", text)
    last_unit = re.search(
        r"\S +fires (?:when|iff?) ", text.rstrip().rpartition("\n")[2]
    )  # an earlier line may be a title
    return bool(has_only_wires or last_unit or (has_keyword and re.search(_UNIT, text)) or _has_named_values(text))


def may_be_listing(text: str) -> bool:
    """Return whether `text` has an inequality in a definition, or gives a threshold. It may also be expressions."""
    inequality = rf"^[^\n=<>]*[\w)] *=[^\n]*?[\w)] *(?:{syntax.INEQUALITY})=? *[-\w.]"
    return bool(re.search(rf"(?m){inequality}|(?i:threshold|theta|θ|excit)|\b[Tt] ?= ?-?\d", text))


def _has_named_values(text: str) -> bool:
    """Return whether `text` compares a named sum or a named number, which as expressions would be truth values."""
    compared_pairs = set(re.findall(rf"(?:(?:=|if|when|\() *(\w+) *|(?<![-=<])){_RELATION} *(-?[\w.]+)", text))
    if re.search(_LOGIC, text):
        return False
    definitions = _DEFINITION.findall(text)
    numbers = {name for name, value in definitions if re.fullmatch(syntax.NUMBER, value.strip())}
    sums = {name for name, value in definitions if re.fullmatch(r"[^<>≥≤&~']*[-+][^<>≥≤&~']*", value)}
    factors = re.findall(r"\b(\w+) *[*·×] *(?=(\w*))", text) if numbers else []
    if not compared_pairs:
        return not numbers.isdisjoint(["θ", "theta"])
    return any(not numbers.isdisjoint(pair) for pair in factors) or any(
        right in numbers or left in sums and re.fullmatch(syntax.NUMBER, right) for left, right in compared_pairs
    )
