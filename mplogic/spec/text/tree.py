"""The syntax tree, and its formatting as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple


@dataclass(slots=True, eq=False)
class Node:
    """An operator and its operands. Trees may be very deep, so they are never traversed recursively.

    `value` is a `Reference` for "name", 0 or 1 for "constant", the count for "atleast", "atmost" and "exactly", (steps,
    start) for "delay", a `Comparison` for "compare" and a `TermList` for "terms". A "group" is a pair of brackets. The
    operands of a "dontcare" are the value and the don't-care condition.
    """

    operator: str
    operands: Sequence[Node] = ()
    value: Any = None


class Reference(NamedTuple):
    """A use of the signal `name`, at character `offset` of the text."""

    name: str
    steps: int
    """The time offset: -2 for `x(t-2)`."""
    offset: int


class Sum(NamedTuple):
    """One side of a comparison: `weights`, keyed by the index of the node's operand, plus `constant`."""

    weights: dict[int, Fraction]
    constant: Fraction


class Comparison(NamedTuple):
    sides: list[Sum]
    relations: list[str]


class TermList(NamedTuple):
    """Minterms or maxterms by row number. The node's operands are the inputs, most significant first."""

    maxterms: bool
    rows: list[int]
    dont_care: list[int]


_INFIX = {"and": " & ", "or": " | ", "xor": " ^ ", "implies": " -> ", "iff": " <-> "}


def create_sum_of_products(products: Sequence[Sequence[tuple[Reference, int]]]) -> Node:
    """Return the OR of `products`, each of which is a list of (signal, required value) pairs."""

    def create_gate(operator: str, nodes: list[Node]) -> Node:
        return nodes[0] if len(nodes) == 1 else Node(operator, nodes)

    def create_literal(signal: Reference, value: int) -> Node:
        return Node("name", (), signal) if value else Node("not", [Node("name", (), signal)])

    terms = [create_gate("and", [create_literal(*factor) for factor in product]) for product in products]
    return create_gate("or", terms) if terms else Node("constant", (), 0)


def list_postorder(root: Node) -> list[Node]:
    """Return the nodes under `root` in post-order, left to right."""
    order, pending = [], [root]
    while pending:
        order.append(node := pending.pop())
        pending.extend(node.operands)
    return order[::-1]


def format_timed_name(name: str, steps: int) -> str:
    """Return `name` with the time offset `steps`, as in `x(t-2)`."""
    return f"{name}(t{steps:+})" if steps else f"{name}(t)"


def format_tree(root: Node, show_time: bool) -> str:
    """Return the tree as fully parenthesized text that parses to the same logic. `show_time` adds time indices."""
    text: list[str] = []
    pending: list[Node | str] = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            text.append(item)
        else:
            pending.extend(reversed(_expand_node(_unwrap_groups(item), show_time)))
    return "".join(text)


def _unwrap_groups(node: Node) -> Node:
    while node.operator == "group":
        node = node.operands[0]
    return node


def _is_infix(node: Node) -> bool:
    return node.operator in _INFIX and (node.operator != "iff" or len(node.operands) == 2)


def _parenthesize_operand(node: Node) -> list[Node | str]:
    node = _unwrap_groups(node)
    return ["(", node, ")"] if _is_infix(node) or node.operator == "compare" else [node]


def _expand_node(node: Node, show_time: bool) -> list[Node | str]:
    """Return the strings and child nodes that make up the text of `node`, in order."""
    operator, value = node.operator, node.value
    if operator == "name":
        return [format_timed_name(value.name, value.steps) if show_time else value.name]
    if operator == "constant":
        return [str(value)]
    if operator == "not":
        return ["~", *_parenthesize_operand(node.operands[0])]
    if operator == "terms":
        term_text = f"{'ΠM' if value.maxterms else 'Σm'}({', '.join(map(str, value.rows))})"
        return [term_text, f" + d({', '.join(map(str, value.dont_care))})" if value.dont_care else ""]
    if operator == "compare":
        relations = ["", *(f" {relation} " for relation in value.relations)]
        parts = [x for sign, side in zip(relations, value.sides, strict=True) for x in (sign, *_expand_sum(side, node))]
        has_number = any(isinstance(part, str) and part[:1].isdigit() for part in parts)
        return parts if has_number else [*parts, " + 0"]
    if _is_infix(node):
        return [part for operand in node.operands for part in (_INFIX[operator], *_parenthesize_operand(operand))][1:]
    arguments = [part for operand in node.operands for part in (", ", operand)][1:]
    if operator == "delay":
        return ["Delay(", *arguments, f", {value[0]}, {value[1]})"]
    if operator == "dontcare":
        return ["DontCare(", *arguments, ")"]
    return [f"{operator}(" if value is None else f"{operator}({value}, ", *arguments, ")"]


def _expand_sum(side: Sum, node: Node) -> list[Node | str]:
    """Return the strings and child nodes that make up one `side` of the comparison `node`."""
    parts: list[Node | str] = []
    for position, weight in side.weights.items():
        parts += [" - " if weight < 0 else " + ", "" if abs(weight) == 1 else f"{_format_number(abs(weight))}*"]
        parts += _parenthesize_operand(node.operands[position])
    if side.constant or not parts:
        parts += [" - " if side.constant < 0 else " + ", _format_number(abs(side.constant))]
    return ["-" if parts[0] == " - " else "", *parts[1:]]


def _format_number(value: Fraction) -> str:
    """Return `value` as a decimal if that is exact, and otherwise as a fraction."""
    decimal = f"{float(value):.12f}".rstrip("0").rstrip(".")
    return decimal if Fraction(decimal) == value else str(value)
