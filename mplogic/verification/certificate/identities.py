"""Prove algebraically that two lists of literals are the bits of the same number.

If the difference of the two numbers can be rewritten to the polynomial 0, they are equal bit for bit, since the binary
representation is unique. A SAT solver cannot prove this for two multipliers that add in different orders.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mplogic.base import deadline
from mplogic.verification.certificate.polynomials import Equation, EquationsByNode, Polynomial, compute_cone_table
from mplogic.verification.certificate.steps import Steps

FLIP, SUM, CONE, BDD = range(4)
_MAX_SUM_RANGE = 1 << 20
_MAX_TERMS = 1 << 22


class Move(NamedTuple):
    """One rewrite of a polynomial: FLIP complements `node`, SUM substitutes its sum, and CONE its function of `leaves`.

    SUM applies only to a linear node. BDD is no rewrite, and must be the only move of its identity: both sides have the
    same binary decision diagrams over `leaves`.
    """

    kind: int
    node: int
    leaves: Sequence[int] = ()


class Identity(NamedTuple):
    """The claim that the literals `old` equal the literals `new`, with the `moves` that prove it."""

    old: list[int]
    new: list[int]
    """Literals, least significant bit first. A literal is twice a node, plus one for its complement."""
    blocks: list[list[int]]
    """Groups of nodes that are functions of one weighted sum. Enumerating that sum shows which of them are linear."""
    moves: list[Move]


class _EquationCache(dict[int, Equation | None]):
    """Converts a node's step to an `Equation` on first access, so that unused nodes take no memory."""

    def __init__(self, steps: Steps, input_count: int) -> None:
        super().__init__(dict.fromkeys(range(input_count)))
        self._steps = steps

    def __missing__(self, node: int) -> Equation:
        steps = self._steps
        span = slice(steps.start.item(node), steps.start.item(node + 1))
        sources, weights = steps.source[span].tolist(), steps.weight[span].tolist()
        self[node] = equation = Equation(sources, weights, steps.threshold.item(node), bool(steps.linear[node]))
        return equation


def prove_identities(equations: Steps, input_count: int, identities: Sequence[Identity]) -> bool:
    """Return whether the moves of every identity reduce its difference polynomial to 0."""
    cache = _EquationCache(equations, input_count)
    return all(_prove_identity(cache, identity) for identity in identities)


def substitute_identities(equations: Steps, identities: Sequence[Identity]) -> Steps:
    """Return `equations` with every use of an identity's old bit replaced by the corresponding new bit."""
    literal = 2 * equations.subject
    for identity in identities:
        old, new = np.array(identity.old, np.int64), np.array(identity.new, np.int64)
        literal[old >> 1] = new ^ old & 1
    source_literals = literal[equations.source]
    threshold = equations.threshold.copy()
    np.subtract.at(
        threshold, np.repeat(equations.subject, np.diff(equations.start)), equations.weight * (source_literals & 1)
    )
    return equations._replace(
        source=source_literals >> 1, weight=equations.weight * (1 - 2 * (source_literals & 1)), threshold=threshold
    )


def apply_move(polynomial: Polynomial, equations: EquationsByNode, move: Move) -> bool:
    """Apply `move` to `polynomial` in place. Return False, without a change, if `equations` do not justify it."""
    kind, node, leaves = move
    equation = equations[node]
    if kind == FLIP:
        polynomial.flip_node(node)
    elif kind == SUM and equation and equation.linear:
        polynomial.add_terms(polynomial.compute_substitution_delta(node, polynomial.expand_linear_node(node, equation)))
    elif kind == CONE and (table := compute_cone_table(equations, node, leaves)) is not None:
        polynomial.add_terms(polynomial.compute_substitution_delta(node, polynomial.expand_table(node, leaves, table)))
    else:
        return False
    return True


def _prove_identity(equations: _EquationCache, identity: Identity) -> bool:
    if [move.kind for move in identity.moves] == [BDD]:
        from mplogic.verification.certificate.cone_bdds import build_cone_bdds

        diagrams = build_cone_bdds(equations, [*identity.old, *identity.new], identity.moves[0].leaves)
        return diagrams is not None and diagrams.roots[: len(identity.old)] == diagrams.roots[len(identity.old) :]
    for block in identity.blocks:
        _mark_linear_nodes(equations, block)
    difference, job_deadline = Polynomial(len(identity.old)), deadline.get_current_deadline()
    difference.add_number(identity.old, 1)
    difference.add_number(identity.new, -1)
    for move_index, move in enumerate(identity.moves):
        if not apply_move(difference, equations, move) or len(difference.terms) > _MAX_TERMS:
            return False
        if move_index % 256 == 0 and job_deadline.overdue:
            return False
    return len(identity.old) == len(identity.new) and not difference.terms


def _mark_linear_nodes(equations: _EquationCache, block: list[int]) -> None:
    """Mark the nodes of `block` that are linear for every value of the first node's sum.

    Each node must read earlier nodes of the block and, apart from those, either the first node's terms or nothing.
    """
    shared_terms: list[tuple[int, int]] | None = None
    values: dict[int, np.ndarray] = {}
    for node in block:
        if (equation := equations[node]) is None:
            return
        terms = list(zip(equation.sources, equation.weights, strict=True))
        external_terms = [term for term in terms if term[0] not in values]
        if shared_terms is None:
            shared_terms, low, high = external_terms, sum(min(w, 0) for _, w in terms), sum(max(w, 0) for _, w in terms)
            if high - low > _MAX_SUM_RANGE:
                return
            sums = np.arange(low, high + 1)
        if external_terms and external_terms != shared_terms:
            return
        margin = sums * bool(external_terms) - equation.threshold
        for source, weight in terms:
            if source in values:
                margin += weight * values[source]
        values[node] = margin >= 0
        if margin.min() >= -1 and margin.max() <= 0:
            equations[node] = equation._replace(linear=True)
