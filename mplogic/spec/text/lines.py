"""Split a text into statements: match brackets, and skip titles and programming-language syntax."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from mplogic.base import limits
from mplogic.spec.text.arithmetic import iterate_logical_tokens
from mplogic.spec.text.document import NAME_KINDS, Document, Token, split_tokens
from mplogic.spec.text.operator_spellings import BINARY, KINDS
from mplogic.spec.text.tokens import tokenize_text

_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}", r"\{": r"\}"}
_PROSE = re.compile(r"\s*+(\w[\w ,.:;!()/\"-]*+)\n(?: *+[-=]{3,}+ *+\n)?(?=\s*+[\w(~!¬#\\$'])")
"""Matches a line without operator symbols, with optional underlining, before a line that does not continue it."""
_CODE_KEYWORDS = frozenset(
    ["assign", "wire", "logic", "bit", "bool", "boolean", "int", "const", "let", "var", "auto", "return"]
)
"""Keywords that may precede a definition or expression that was copied from a program."""
_CODE_AMBIGUITIES = {
    "plus": "+ adds: write | for OR, or ^ for the bit of a sum",
    "minus": "- subtracts, and may wrap around: write ~ for NOT, or leave out the keyword for exact arithmetic",
    ">>": ">> shifts: write -> for implies",
    "<<": "<< shifts: write b -> a for a implied by b",
}
"""The error for each token kind whose meaning differs between logic and programming languages."""
INPUT_KEYWORDS = ("inputs", "input", "输入")
OUTPUT_KEYWORDS = ("outputs", "output", "输出")
EQN_DECLARATIONS = {"INORDER": "inputs", "OUTORDER": "outputs"}
"""The statements of the EQN format, such as `INORDER = a b;`, that list ports."""


def read_lines(document: Document, declared_inputs: Sequence[str]) -> list[Sequence[Token]]:
    """Return the top-level tokens of each statement, without titles and programming-language syntax."""
    return [
        _strip_code_syntax(document, line)
        for line in tokenize_statements(document, _skip_titles(document), declared_inputs)
    ]


def tokenize_statements(document: Document, start: int, declared_inputs: Sequence[str]) -> list[Sequence[Token]]:
    """Return the top-level tokens of each statement from offset `start` on, with nothing skipped."""
    return list(_split_statements(_group_brackets(document, tokenize_text(document, start, declared_inputs))))


def _skip_titles(document: Document) -> int:
    """Record any leading lines of prose in `document.titles`, and return the offset after them."""
    text, offset = document.normalized, 0
    for _ in range(5):
        line = _PROSE.match(text, offset)
        if not line or not _is_title(line[1], text[line.end() :]):
            break
        document.titles.append((line.start(1), line[1].strip()))
        offset = line.end()
    return offset


def _is_title(line: str, remaining_text: str) -> bool:
    """Return whether `line`, which `remaining_text` follows, is prose rather than a statement."""
    words = re.findall(r"\w+", line)
    is_non_operator = [word.lower() not in KINDS for word in words]
    if words[0].lower() in (*INPUT_KEYWORDS, "if") or line.count("(") != line.count(")") or re.search(r"\w\(", line):
        return False
    if words[0].lower() in OUTPUT_KEYWORDS and set(words[1:]) & set(re.findall(r"\w+", remaining_text)):
        return False
    if "=" not in remaining_text:  # among unnamed expressions, only a sentence is recognizable as prose
        return bool(re.match(r"[^\W\d][a-z]+:? \w", line)) and all(is_non_operator)
    if len(words) == 1:
        return len(line.strip()) > 1 and words[0] not in remaining_text
    return any(map(all, pairwise(is_non_operator))) and max(map(len, words)) > 1


def _group_brackets(document: Document, tokens: list[Token]) -> list[Token]:
    """Return the top-level tokens, with each pair of brackets as one "group" token."""
    items: list[Token] = []
    open_brackets: list[tuple[Token, list[Token]]] = []
    for token in tokens:
        if token.kind == "open":
            open_brackets.append((token, items))
            items = []
            if len(open_brackets) > limits.NESTING:
                limits.check_limit(
                    len(open_brackets), limits.NESTING, "brackets within brackets", document.get_location(token.start)
                )
        elif token.kind == "close":
            if not open_brackets:
                raise document.create_error(f"this {token.text} closes nothing", token.start)
            opener, outer = open_brackets.pop()
            if token.text != _CLOSING_BRACKETS[opener.text]:
                raise document.create_error(
                    f"{opener.text} is closed by {_CLOSING_BRACKETS[opener.text]}, not {token.text}", token.start
                )
            outer.append(Token("group", opener.text, opener.start, token.end, items))
            items = outer
        elif open_brackets and token.kind == "end":
            break
        elif not open_brackets or token.kind != "newline":
            items.append(token)
    if open_brackets:
        opener = open_brackets[-1][0]
        raise document.create_error(
            f"this {opener.text} is never closed; add {_CLOSING_BRACKETS[opener.text]}", opener.start
        )
    return items


def _split_statements(items: list[Token]) -> Iterator[Sequence[Token]]:
    """Yield the tokens of each statement. A line that ends or starts with a binary operator joins the adjacent line."""
    for part in split_tokens(items, {"end"})[0]:
        if declaration := _parse_eqn_declaration(part):
            yield declaration
            continue
        statements: list[list[Token]] = []
        for line in filter(None, split_tokens(part, {"newline"})[0]):
            if len(line) == 1 and line[0].text == "{" and _is_definition(line[0].items):  # as copied from Wikipedia
                line = line[0].items
            if statements and _is_continued(statements[-1], line):
                statements[-1].extend(line)
            else:
                statements.append(list(line))
        for line in statements:
            if line[-1].kind == "dot" and (_is_definition(line) or len(line) > 3 and not _has_dots(line[:-1])):
                line.pop()  # a full stop
            pieces = [piece for piece in split_tokens(line, {","})[0] if piece]
            yield from pieces if all(map(_is_definition, pieces)) else [line]


def _parse_eqn_declaration(items: Sequence[Token]) -> Sequence[Token]:
    """Return `INORDER = a b`, which may span lines, as the tokens of `inputs a b`; no tokens for other statements."""
    tokens = [token for token in items if token.kind != "newline"]
    if len(tokens) < 3 or tokens[0].text not in EQN_DECLARATIONS or tokens[1].kind != "=":
        return ()
    if not all(token.kind in (*NAME_KINDS, ",") for token in tokens[2:]):
        return ()
    return [Token("word", EQN_DECLARATIONS[tokens[0].text], tokens[0].start, tokens[1].end), *tokens[2:]]


def _is_continued(line: Sequence[Token], next_line: Sequence[Token]) -> bool:
    """Return whether `next_line` continues the statement on `line`."""
    is_sentence = line[-1].kind == "dot" and _is_definition(next_line)
    return next_line[0].kind in BINARY or line[-1].kind in BINARY and not is_sentence


def _is_definition(items: Sequence[Token]) -> bool:
    return any(token.kind == "=" for token in items)


def _has_dots(items: Sequence[Token]) -> bool:
    return any(token.kind == "dot" for token in items)


def _strip_code_syntax(document: Document, items: Sequence[Token]) -> Sequence[Token]:
    """Return the statement `items` without syntax that is specific to Verilog, VHDL, C or spreadsheets."""
    code = items
    while len(code) > 1 and code[0].text in _CODE_KEYWORDS and _has_leading_keyword(code):
        code = code[1:]
    if (
        len(code) > 2
        and code[0].kind in NAME_KINDS
        and code[1].kind == "<="
        and document.normalized.startswith(";", code[-1].end)
    ):
        if not any(token.kind == "number" for token in code):
            code = [code[0], Token("=", "<=", code[1].start, code[1].end), *code[2:]]
    elif len(code) == 3 and code[0].kind == "=" and code[2].kind == "group":
        code = code[1:]
    for token in iterate_logical_tokens(code) if code is not items else ():
        if message := _CODE_AMBIGUITIES.get(token.kind):
            raise document.create_error(f"in a program {message}", token.start)
    return code


def _has_leading_keyword(items: Sequence[Token]) -> bool:
    """Return whether the first of `items` is a keyword rather than a signal of the same name."""
    if items[0].text == "return":
        return items[1].kind not in BINARY and not _is_definition(items)
    return items[1].kind in NAME_KINDS and (_is_definition(items) or items[0].text == "assign")
