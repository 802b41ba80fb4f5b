"""The precedence of the operators, and the rejection of mixtures that tools group in different ways."""

from collections.abc import Sequence
from itertools import pairwise

from mplogic.base.errors import InputError
from mplogic.spec.text.document import Document, Token, split_tokens
from mplogic.spec.text.operator_spellings import BINARY

Items = Sequence[Token]

PRECEDENCE_LEVELS = (
    frozenset({"iff"}),
    frozenset({"implies", "nimplies", "implied"}),
    frozenset({"or", "plus", "nor"}),
    frozenset({"xor", "xnor"}),
    frozenset({"and", "times", "dot", "nand"}),
)
_LOW_PRECEDENCE = PRECEDENCE_LEVELS[0] | PRECEDENCE_LEVELS[1] | PRECEDENCE_LEVELS[2]
_SHORT_CIRCUIT, _BITWISE = ("&&", "and"), ("|", "^", "~^", "^~")
_NEGATED_IFF = frozenset({"≢", "↮", "⇎", r"\nleftrightarrow", r"\not\equiv", r"\not\Leftrightarrow"})
"""Spellings of XOR to which logic texts give the precedence of iff."""
_SYMPY_NEGATIONS = frozenset({"⇎", "↛", r"\not\Leftrightarrow", r"\not\Rightarrow"})
"""Operators that sympy prints without brackets inside any other operator."""


def check_precedence(document: Document, items: Items) -> None:
    """Reject operators in `items` that logic texts, sympy, C, Verilog and Python do not all group alike."""
    spellings = {token.text for token in items}
    if not spellings.isdisjoint(_NEGATED_IFF) or not spellings.isdisjoint(_SYMPY_NEGATIONS):
        _check_negated_arrows(document, items)
    if not spellings.isdisjoint(("&&", "and", "not")):
        _check_bitwise_operators(document, items)


def _check_bitwise_operators(document: Document, items: Items) -> None:
    """Reject `&&`, `and` or `not` mixed with `|` or `^`, which programs group differently from logic."""
    boundaries = [
        -1,
        *(index for index, t in enumerate(items) if t.kind in _LOW_PRECEDENCE and t.text != "|"),
        len(items),
    ]
    for segment in (items[left + 1 : right] for left, right in pairwise(boundaries)):
        operator_indices = [
            index for index, token in enumerate(segment) if token.text in _SHORT_CIRCUIT or token.text in _BITWISE
        ]
        for first, second, end in zip(
            operator_indices, operator_indices[1:], [*operator_indices[2:], len(segment)], strict=False
        ):
            spellings = {segment[first].text, segment[second].text}
            if not spellings.isdisjoint(_SHORT_CIRCUIT) and not spellings.isdisjoint(_BITWISE):
                begin = max([index + 1 for index in operator_indices if index < first], default=0)
                parts = [segment[begin:first], segment[first + 1 : second], segment[second + 1 : end]]
                raise create_ambiguity_error(document, parts, [segment[first], segment[second]], frozenset(BINARY))
    negation = None
    for index, token in enumerate(items):
        if token.text == "not":
            negation = index
        elif negation is not None and token.kind in BINARY:
            if token.text in _BITWISE or token.text == "&":
                end = next((i for i in range(index + 1, len(items)) if items[i].kind in BINARY), len(items))
                a, b = (
                    document.quote_tokens(*items[negation + 1 : index]),
                    document.quote_tokens(*items[index + 1 : end]),
                )
                alternatives = f"(not {a}) {token.text} {b}  or  not ({a} {token.text} {b})"
                raise document.create_error(f"tools disagree on how this groups; write  {alternatives}", token.start)
            negation = None


def _check_negated_arrows(document: Document, items: Items) -> None:
    """Reject an operator such as `⇎` or `↛` that sympy and logic texts group differently with another one."""
    parts, operators = split_tokens(items, BINARY)
    for index, (first, second) in enumerate(pairwise(operators)):
        if not all(operands := parts[index : index + 3]):
            continue  # the parser reports the missing operand
        if first.text == second.text and first.kind == "xor" and first.text in _SYMPY_NEGATIONS:
            a, b, c = (document.quote_tokens(*part) for part in operands)
            alternatives = f"({a} {first.text} {b}) {second.text} {c}  or  not Equivalent({a}, {b}, {c})"
            raise document.create_error(
                f"this chain is XOR, or sympy's 'not all equal'; write  {alternatives}", second.start
            )
        if _is_grouping_ambiguous(first, second) or _is_grouping_ambiguous(second, first):
            raise create_ambiguity_error(document, operands, [first, second], frozenset(BINARY))


def create_ambiguity_error(
    document: Document, parts: list[Items], operators: list[Token], ambiguous_kinds: frozenset[str]
) -> InputError:
    """Return an error that shows both groupings around the first of `operators` in `ambiguous_kinds`."""
    index = max(next(i for i, operator in enumerate(operators) if operator.kind in ambiguous_kinds) - 1, 0)
    a, b, c = (document.quote_tokens(*part) if part else "" for part in parts[index : index + 3])
    first, second = operators[index : index + 2]
    alternatives = f"({a} {first.text} {b}) {second.text} {c}  or  {a} {first.text} ({b} {second.text} {c})"
    return document.create_error(f"tools disagree on how this groups; write  {alternatives}", second.start)


def _is_grouping_ambiguous(operator: Token, neighbour: Token) -> bool:
    """Return whether `operator` is a negated arrow whose precedence relative to `neighbour` is disputed and matters."""
    if operator.kind == "xor" and neighbour.kind in ("xor", "xnor", "iff"):  # both groupings are the same function
        return False
    return operator.text in _SYMPY_NEGATIONS or operator.text in _NEGATED_IFF and neighbour.kind in _LOW_PRECEDENCE
