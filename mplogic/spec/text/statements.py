"""Parse lines to statements: mark time offsets and keywords, and parse each left side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from string import ascii_lowercase, ascii_uppercase

from mplogic.spec.text.document import NAME_KINDS, Document, Token, iterate_token_lists, split_tokens
from mplogic.spec.text.lines import EQN_DECLARATIONS, INPUT_KEYWORDS, OUTPUT_KEYWORDS, read_lines
from mplogic.spec.text.operator_spellings import BINARY, FUNCTIONS
from mplogic.spec.text.sympy_forms import rewrite_sympy_calls
from mplogic.spec.text.tokens import has_bar


@dataclass(eq=False)
class Definition:
    """`name(parameters) = body` or `name(t + lead) = body`. `name` is "" for an unnamed expression."""

    name: str
    body: Sequence[Token]
    offset: int
    parameters: tuple[str, ...] = ()
    lead: int = 0


@dataclass
class Statements:
    definitions: list[Definition] = field(default_factory=list)
    start_values: dict[tuple[str, int], Token] = field(default_factory=dict)
    """The start values: `q(-1) = 1` has the key ("q", -1) and a token of kind "true"."""
    inputs: list[str] = field(default_factory=list)
    """The names that `inputs a, b` lines declare."""
    outputs: list[Token] = field(default_factory=list)
    """The names that `outputs y, z` lines declare."""


def read_statements(document: Document, declared_inputs: Sequence[str]) -> Statements:
    """Split `document` into statements, whose expressions remain token lists."""
    lines = read_lines(document, declared_inputs)
    _mark_time_offsets(lines, declared_inputs)
    statements = Statements()
    for items in lines:
        _add_statement(document, items, statements)
    function_names = {definition.name for definition in statements.definitions if definition.parameters}
    for definition in statements.definitions:
        _apply_subscript_inputs(document, definition)
        definition.body = rewrite_sympy_calls(document, definition.body)
        for items in iterate_token_lists(definition.body):
            _mark_keywords(items, function_names)
    return statements


def _apply_subscript_inputs(document: Document, definition: Definition) -> None:
    """Set the parameters of `definition` from a subscript such as that of `Σ_{A,B}(1, 3)`."""
    for token in definition.body:
        if token.kind == "terms" and (subscript_inputs := tuple(name.text for name in token.items)):
            if definition.parameters not in ((), subscript_inputs) or len(set(subscript_inputs)) < len(
                subscript_inputs
            ):
                raise document.create_error("list the inputs once, as in f(A, B, C) = Σ(1, 3)", token.start)
            definition.parameters = subscript_inputs


def _mark_keywords(items: Sequence[Token], function_names: set[str]) -> None:
    """Change the kind of built-in calls and conditional keywords in `items`, except for the user's `function_names`.

    `maj` is a name unless a bracket follows it, and `if` is a name unless there is a `then` or `else`.
    """
    words = {token.text.lower() for token in items if token.kind in NAME_KINDS}
    has_conditional = "if" in words and ("then" in words or "else" in words)
    for token, next_token in pairwise(items):
        if token.kind in NAME_KINDS and token.text not in function_names:
            word = token.text.lower()
            if (word in FUNCTIONS or token.text in FUNCTIONS) and next_token.kind == "group":
                token.kind = "call"
            elif has_conditional and word in ("if", "then", "else") and next_token.kind not in BINARY - {"minus"}:
                token.kind = word


def _parse_time_offset(group: Token, time_variable: str) -> int | None:
    """Return the offset of `group` from `time_variable`, such as -2 for `(t-2)`, or None if it is not a time index."""
    items = group.items
    if group.kind != "group" or len(items) not in (1, 3) or items[0].text != time_variable:
        return None
    if len(items) == 1:
        return 0
    is_offset = items[1].kind in ("plus", "minus") and items[2].kind == "number" and items[2].text.isdigit()
    return int(items[1].text + items[2].text) if is_offset else None


def _mark_time_offsets(lines: list[Sequence[Token]], declared_inputs: Sequence[str]) -> None:
    """Change each group such as `(t-2)` to a token of kind "time", unless `t` is an ordinary name in this text."""
    lists = [items for line in lines for items in iterate_token_lists(line)]
    words = [token.text for items in lists for token in items if token.kind == "word"]
    for time_variable in {"t", "n", "k", "T"}.intersection(words):
        times = [
            (token, steps)
            for items in lists
            for previous_token, token in pairwise(items)
            if previous_token.kind in (*NAME_KINDS, "group", "prime")
            and (steps := _parse_time_offset(token, time_variable)) is not None
        ]
        heads = {line[1] for line in lines if len(line) > 2 and line[2].kind == "="}
        is_unambiguous = any(steps < 0 or (steps and token in heads) for token, steps in times)
        if is_unambiguous or (
            time_variable == "t" and time_variable not in declared_inputs and words.count(time_variable) == len(times)
        ):
            for token, steps in times:
                token.kind, token.steps = "time", steps


def _add_statement(document: Document, items: Sequence[Token], statements: Statements) -> None:
    """Parse `items` as a declaration, a start value or a definition, and add it to `statements`."""
    sides, equals_signs = split_tokens(items, {"="})
    first = items[0]
    if not equals_signs:
        names = [token for token in items[1:] if token.kind not in (",", ":")]
        is_name_list = names and all(token.kind in NAME_KINDS for token in names)
        if first.text.lower() in INPUT_KEYWORDS and is_name_list:
            statements.inputs += [token.text for token in names]
        elif first.text.lower() in OUTPUT_KEYWORDS and is_name_list:
            statements.outputs += names
        else:
            statements.definitions.append(Definition("", items, first.start))
        return
    if first.text in EQN_DECLARATIONS:
        raise document.create_error(f"{first.text} takes names and ends with ;, as in {first.text} = a b;", first.start)
    if len(equals_signs) > 1:
        suggestion = "separate definitions with ; or a new line, and write == to compare"
        raise document.create_error(f"a definition has one =; {suggestion}", equals_signs[1].start)
    head, body = sides
    if not body:
        raise document.create_error("an expression is missing after =", equals_signs[0].start)
    if not head or head[0].kind not in NAME_KINDS or len(head) > 2 or has_bar(head[0].text):
        raise _create_left_side_error(document, equals_signs[0])
    definition = Definition(head[0].text, body, head[0].start)
    if len(head) == 2:
        suffix = head[1]
        if suffix.kind == "time" and suffix.steps >= 0:
            definition.lead = suffix.steps
        elif (
            suffix.text == "*" or suffix.text == "+" and suffix.end < equals_signs[0].start
        ):  # next-state notation, unlike +=
            definition.lead = 1
        elif suffix.kind != "group" or suffix.text == "{":
            raise _create_left_side_error(document, equals_signs[0])
        elif (
            re.fullmatch(r"-?\d+", step := "".join(token.text for token in suffix.items[:3])) and len(suffix.items) < 3
        ):
            _add_start_value(document, definition, int(step), statements)
            return
        else:
            definition.parameters = _parse_parameters(document, suffix)
    statements.definitions.append(definition)


def _create_left_side_error(document: Document, equals_sign: Token) -> Exception:
    return document.create_error(
        "the left of = is a name such as y, f(a, b), q(t) or q(t+1); "
        "write == for a comparison, or use `mplogic verify` on the two sides of an identity",
        equals_sign.start,
    )


def _parse_parameters(document: Document, group: Token) -> tuple[str, ...]:
    """Return the input names in the brackets `group` of a definition such as `f(a, b)` or `F(ABC)`."""
    names: dict[str, None] = {}
    for part in split_tokens(group.items, {","})[0]:
        if len(part) != 1 or part[0].kind not in NAME_KINDS:
            raise document.create_error(
                "list the inputs with commas, as in f(a, b, c)", part[0].start if part else group.start
            )
        if part[0].text in names:
            raise document.create_error(f"the input {part[0].text} is listed twice", part[0].start)
        names[part[0].text] = None
    first = next(iter(names))
    is_letter_sequence = len(names) == 1 and (first in ascii_uppercase or first in ascii_lowercase)  # F(ABC)
    return tuple(first if is_letter_sequence and (len(first) > 2 or first.lower() in ("ab", "xy")) else names)


def _add_start_value(document: Document, definition: Definition, step: int, statements: Statements) -> None:
    """Add `definition`, which must be a constant, to `statements` as its signal's value at `step`."""
    name, body = definition.name, definition.body
    kind = {"0": "false", "1": "true"}.get(body[0].text, body[0].kind)
    if len(body) > 1 or kind not in ("true", "false"):
        message = f"{name}({step}) is a start value, so it is 0 or 1; for one bit of a bus write {name}[{abs(step)}]"
        raise document.create_error(message, body[0].start)
    if (name, step) in statements.start_values:
        raise document.create_error(f"{name}({step}) is given twice", definition.offset)
    statements.start_values[name, step] = Token(kind, name, definition.offset, body[0].end)
