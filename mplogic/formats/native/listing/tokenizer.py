"""Split a listing into statements of tokens, using the tokenizer of expressions.

A listing has two tokens that expressions lack: quoted names, and numbers with an exponent. They are masked before
tokenizing and restored afterwards, which preserves all offsets.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

from mplogic.base.errors import InputError
from mplogic.base.messages import format_option
from mplogic.formats.native.listing import syntax
from mplogic.formats.native.listing.descriptions import extract_descriptions
from mplogic.formats.native.listing.prose import Annotation, blank_prose
from mplogic.formats.native.listing.report import blank_report_lines
from mplogic.spec.text.document import NAME_KINDS, Document, Token, iterate_token_lists
from mplogic.spec.text.lines import tokenize_statements

Tokens = Sequence[Token]

_RESERVED = {"classes", "fires", "always", "never", "when", "if", "unless", "is", "else", "otherwise", "but", "by"}
_RESERVED |= {"threshold", "gain", "starts", "inhibited", "vetoed", "reject", "with"}
_CHINESE_PUNCTUATION = str.maketrans("》《〉〈—“”", '><><-""')
"""Translates the characters other than full-width forms that a Chinese keyboard produces for these keys."""
_MASKED = re.compile(
    r"(?P<comment>(?:#|//)[^\n]*)"
    r'|(?P<name>"(?:[^"\\\n]|\\.)*+(?P<closed>")?)'
    rf"|(?P<relation>{syntax.RELATION_PHRASE})"
    r"|(?P<only>(?<=fires )(?:only|exactly)(?= (?:when|if)\b))"
    r"|(?P<decimal>(?<![\w.{])(?<!\d,)\d++,\d++(?![.,]\d))"
    r"|(?P<number>(?<![\w.])(?:\d++\.\d++|1)[eE][-+]\d{2,3}(?![\w.]))"
    r"|(?P<full_stop>\.(?= *+(?:\n|\Z)))"
    r"|(?P<bullet>(?<![^\n]) *+(?:\d\d?[.)]|\(\d\d?\)|[-*·] ) *+(?=[^\W\d]\S*+ +fires|[^\W\d]\w*+(?:\(t[^)]*\))? *=))"
)
_CASE_DELIMITERS = re.compile(
    r"(?s)\\begin\{cases\}.{0,2000}?\\end\{cases\}|(?<==) *\{(?= *[-+]?\d,? +(?:if|when|for) )(?:[^{}]{0,2000}\})?"
)
_NOTATIONS = re.compile(
    rf"(?P<quoted>{syntax.QUOTED_NAME})|\$|\\(?:blacksquare|square|qed)\b|\*\*(?![ ]?\d)|(?<=:)\*\*"
    rf"|\\[dt]?frac\{{(?P<numerator>\d+)\}}\{{(?P<denominator>\d+)\}}"
    r"|(?P<condition>\b(?:if|when) [^\n=,;<>≥≤]{1,200}[>≥]=? *-?[\w.]+) and (?P<inhibitor>\w+) *==? *0\b(?![.,]\d)"
    r"|(?P<signature>\bdef \w+\(\w+(?:, *\w+)+\):)(?P<body>(?s:(?!\bdef ).){0,2000}?)\breturn(?= )"
)
"""Matches markup, LaTeX's fractions, an inhibitor in `if s >= 1 and h = 0`, and a function of several inputs."""
_DEFINITION_SEPARATOR = re.compile(
    rf"(?:(?:, *)?\b(?P<word>where|with|and) +|, *|(?<=\d) +)(?=(?P<name>{syntax.NAME}) *=(?![=>]))"
)


def tokenize_listing(text: str, origin: str | None) -> tuple[Document, list[Tokens], list[Annotation]]:
    """Return the document, the tokens of each statement, and the annotations.

    `origin` is the file name for error messages. A quoted name has the kind "name", and `(t-1)` the kind "time".
    """
    document = Document(text, origin)
    document.character_suggestion = "a unit holds names, numbers, + - * and >=, and # starts a comment"
    document.statement_suggestion = "write it as in 'y fires when a + b >= 2' or 'outputs y'"
    document.normalized = blank_report_lines(document.normalized.translate(_CHINESE_PUNCTUATION))
    document.normalized = _CASE_DELIMITERS.sub(_blank_case_delimiters, document.normalized)
    document.normalized = _NOTATIONS.sub(_rewrite_notation, document.normalized)
    described_units = extract_descriptions(document)
    annotations = blank_prose(document, [tokens[0].text for tokens in described_units])
    normalized = document.normalized
    masked: dict[int, Token] = {}

    def mask_match(match: re.Match[str]) -> str:
        kind, (offset, end) = match.lastgroup, match.span()
        if kind == "relation":
            return syntax.RELATION_PHRASES[match["phrase"]].ljust(end - offset)
        if kind == "decimal" and normalized[normalized.rfind("\n", 0, offset) + 1 : offset].lstrip().startswith(
            "classes"
        ):
            return match[0]  # a list of labels
        if kind == "decimal" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[0]):
            readings = f"{match[0].replace(',', '.')} or {match[0].replace(',', '')}"
            raise document.create_error(f"{match[0]} may be {readings}; write one of those", offset)
        if kind == "decimal":
            return match[0].replace(",", ".")
        if kind == "name" and not match["closed"]:
            raise document.create_error('this " is never closed', offset)
        if kind == "name":
            masked[offset] = Token("name", _unescape_name(document, text[offset + 1 : end - 1], offset), offset, end)
        elif kind == "number":
            masked[offset] = Token("number", match[0], offset, end)
        return {"name": "_", "number": "0"}.get(kind or "", " ") * (end - offset)

    document.normalized = re.sub(r"(?m)^.*(?<![<>])=.*", _separate_definitions, _MASKED.sub(mask_match, normalized))
    if stray_byte := re.search("[\udc80-\udcff]", syntax.hide_comments(normalized)):
        message = f"this is not UTF-8 text; name its encoding, such as {format_option('encoding', 'windows-1252')}"
        raise document.create_error(message, stray_byte.start())
    document.is_latex = bool(re.search(r"\\[A-Za-z]{2}", document.normalized))
    unit_names = (
        [] if text.isascii() else re.findall(r"(?<!\w)(\w++)(?:\([^()]*+\))? +(?:always |never )?fires", normalized)
    )
    lines = tokenize_statements(document, 0, unit_names)
    document.normalized = normalized
    for tokens in (tokens for line in lines for tokens in iterate_token_lists(line)):
        for token in tokens if masked else ():
            if original := masked.pop(token.start, None):
                if original.end != token.end:
                    raise document.create_error("a space or a sign is missing after this", token.start)
                token.kind, token.text = original.kind, original.text
    if masked:
        raise document.create_error("a space or a sign is missing before this", min(masked))
    has_net_input_n = any(line[0].text == "n" and line[1:] and line[1].kind == "=" for line in lines)
    for line in (line for line in lines if get_keyword(line[0]) != "classes"):
        for before, token in (pair for tokens in iterate_token_lists(line) for pair in pairwise(tokens)):
            if token.kind == "group" and is_name(before) and (steps := _parse_time_offset(token)) is not None:
                is_function = get_keyword(before) in (*syntax.NAMED_FUNCTIONS, "f")
                if not (has_net_input_n and is_function and token.items[0].text == "n"):  # as in hardlim(n)
                    token.kind, token.steps = "time", steps
    return document, sorted([*lines, *described_units], key=lambda tokens: tokens[0].start), annotations


def _rewrite_notation(match: re.Match[str]) -> str:
    """Return the listing's own notation for a `match` of `_NOTATIONS`, with all offsets preserved."""
    if match["quoted"]:
        return match[0]
    if match["numerator"]:
        return f"({match['numerator']}/{match['denominator']})".ljust(len(match[0]))
    if match["inhibitor"]:
        return f"{match['condition']} & ~{match['inhibitor']}".ljust(len(match[0]))
    if match["signature"]:
        return re.sub(".", " ", match["signature"]) + match["body"] + "y =   "
    return " " * len(match[0])


def _blank_case_delimiters(match: re.Match[str]) -> str:
    """Return the cases in `match` without their braces or LaTeX markup, with all offsets preserved."""
    markup = r"\\(?:begin|end)\{cases\}|&|^ *\{|\}$|\\(?:text|mbox)\{([ a-z]*)\}"
    return re.sub(markup, lambda part: (part[1] or "").center(len(part[0])), match[0])


def _separate_definitions(line: re.Match[str]) -> str:
    """Return `line` with a semicolon before each further definition, as in `y = s >= θ where s = a + b and θ = 2`."""

    def replace_separator(match: re.Match[str]) -> str:
        before = line[0][max(0, match.start() - 2_000) : match.start()]
        is_clause = match["word"] in (None, "with") and re.fullmatch(syntax.THRESHOLD_NAME, match["name"])
        if (
            is_clause
            and match["name"] not in re.findall(syntax.NAME, before)
            and not re.search(r"= *[-\d./]+$", before)
        ):
            return match[0]
        is_inhibitor = match["word"] != "where" and re.search(r"\b(?:unless|by|not|except)\b(?!.*\bwhere\b)", before)
        return match[0] if is_inhibitor or before.count("(") > before.count(")") else ";".ljust(len(match[0]))

    return _DEFINITION_SEPARATOR.sub(replace_separator, line[0])


def get_keyword(token: Token) -> str:
    """Return the lower-case text of `token` for comparison with keywords, or "" for a quoted name or a group."""
    return "" if token.kind in ("name", "group") else "=" if token.kind == "=" else token.text.lower()


def is_name(token: Token) -> bool:
    return token.kind in NAME_KINDS


@lru_cache(maxsize=1 << 16)
def format_name(name: str) -> str:
    """Return `name` as it appears in a listing: quoted, unless it parses back without quotes.

    >>> print(format_name("x[3]"), format_name("fruit=apple"), format_name("and"))
    x[3] "fruit=apple" "and"
    """
    if re.fullmatch(r"[a-z]{1,3}\d+(?:\[\d+\])?", name):  # most names of a large net
        return name
    if name.isprintable() and name.lower() not in _RESERVED:
        with suppress(InputError):
            tokens = [
                (token.kind, token.text)
                for line in tokenize_listing(f"{name} y + {name} >= 1", None)[1]
                for token in line
            ]
            if len(tokens) == 6 and tokens[0] == tokens[3] == ("word", name):
                return name
    return quote_name(name)


def quote_name(text: str) -> str:
    """Return `text` as a JSON string, escaping each character that is unprintable or looks like a quote."""
    characters = (char if char.isprintable() and char not in '"\\“”＂＼' else json.dumps(char)[1:-1] for char in text)
    return f'"{"".join(characters)}"'


def _parse_time_offset(group: Token) -> int | None:
    """Return -2 for `(t-2)`, or None if `group` is not a time."""
    match = len(group.items) <= 3 and re.fullmatch(r"[tnk](?: ([-+]) (\d+))?", " ".join(map(get_keyword, group.items)))
    return int(match[1] + match[2] if match[1] else 0) if match else None


def _unescape_name(document: Document, content: str, offset: int) -> str:
    """Decode the JSON escapes in `content`, the text between the quotes at `offset`."""
    try:
        return str(json.loads(f'"{content}"'))
    except ValueError:
        raise document.create_error('within quotes, write \\\\ for \\ and \\" for "', offset) from None
