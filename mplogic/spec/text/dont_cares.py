"""Don't cares that are given as a separate definition, as in textbooks: `d(A, B) = Σ(2)`."""

import re
from collections.abc import Mapping

from mplogic.spec.text.document import Document
from mplogic.spec.text.statements import Definition
from mplogic.spec.text.tree import Node, create_sum_of_products, list_postorder

_Trees = Mapping[Definition, Node]
_DONT_CARE_NAMES = ("d", "dc", "DC", "D")
_FUNCTION_NAME = re.compile(r"[FGYZ].*|[fgyz]_?[\d₀-₉]*")
"""Matches textbook function names. Beside `b`, `diff` or `c`, `d` may be a difference or a display segment."""


def merge_dont_cares(document: Document, trees: _Trees) -> _Trees:
    """Return `trees` with a don't-care definition merged into its function. Reject one that may be an output."""
    candidate = next((definition for definition in trees if definition.name in _DONT_CARE_NAMES), None)
    others = [definition for definition in trees if definition is not candidate and not definition.name.startswith("_")]
    if candidate is None or not others or _is_signal(candidate, trees):
        return trees
    function, is_term_list = others[0], trees[candidate].operator == "terms"
    has_textbook_names = all(_FUNCTION_NAME.fullmatch(other.name) for other in others)
    if not is_term_list and not (has_textbook_names and candidate.parameters and candidate.name != "D"):
        return trees
    has_conflict = is_term_list and any(_has_conflict(trees[other], trees[candidate]) for other in others)
    if has_conflict and not (has_textbook_names and candidate.name != "D"):
        return trees
    if has_conflict or not is_term_list or not has_textbook_names or len(others) > 1 or candidate.name == "D":
        syntax = "+ d(...) after a list of terms" if is_term_list else f"{function.name} = DontCare(value, where)"
        suggestion = f"for don't cares write {syntax}, and for an output use another name"
        raise document.create_error(
            f"{candidate.name} may be don't cares or a second output: {suggestion}", candidate.offset
        )
    merged = {**trees, function: _attach_dont_cares(trees[function], trees[candidate])}
    del merged[candidate]
    return merged


def _is_signal(candidate: Definition, trees: _Trees) -> bool:
    """Return whether `candidate` is a register, is read by another definition, or is in a sequence such as c, d, e."""
    is_in_sequence = any(
        len(other.name) == len(candidate.name) == 1 and abs(ord(other.name) - ord(candidate.name)) == 1
        for other in trees
    )
    nodes = (node for tree in trees.values() for node in list_postorder(tree))
    return (
        bool(candidate.lead)
        or is_in_sequence
        or any(n.operator == "name" and n.value.name == candidate.name for n in nodes)
    )


def _get_input_order(terms: Node) -> list[str]:
    return [operand.value.name for operand in terms.operands]


def _has_conflict(function: Node, candidate: Node) -> bool:
    """Return whether the term list `candidate` cannot be the don't cares of `function`."""
    if candidate.value.dont_care:
        return True
    if function.operator != "terms":
        return candidate.value.maxterms
    if _get_input_order(function) != _get_input_order(candidate):
        return True
    return candidate.value.maxterms > function.value.maxterms or not set(function.value.rows).isdisjoint(
        candidate.value.rows
    )


def _attach_dont_cares(function: Node, candidate: Node) -> Node:
    """Return `function` with the rows of the term list `candidate` as don't cares."""
    if function.operator == "terms":
        rows = [*dict.fromkeys(function.value.dont_care + candidate.value.rows)]
        return Node("terms", function.operands, function.value._replace(dont_care=rows))
    signal_bits = [(operand.value, bit_position) for bit_position, operand in enumerate(reversed(candidate.operands))][
        ::-1
    ]
    condition = create_sum_of_products(
        [[(signal, row >> bit_position & 1) for signal, bit_position in signal_bits] for row in candidate.value.rows]
    )
    return Node("dontcare", [function, condition])
