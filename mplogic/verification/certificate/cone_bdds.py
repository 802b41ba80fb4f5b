"""Binary decision diagrams of nodes over a cut. Those of a sum with few values are small, whatever its gates."""

from collections.abc import Sequence

from mplogic.base import deadline
from mplogic.graph.gates import GateBuilder, to_linear_form
from mplogic.graph.graph import FALSE, TRUE, Graph
from mplogic.graph.threshold_bdd import build_threshold_bdd
from mplogic.verification.bdd import Diagrams, build_diagrams
from mplogic.verification.certificate.polynomials import EquationsByNode

MAX_BDD_NODES = 1 << 22
_INITIAL_BDD_NODES, _GROWTH_FACTOR = 1 << 14, 16
_MAX_INTERPRETED_GATES, _MAX_INEQUALITY_NODES = 300, 1 << 18


def build_cone_bdds(
    equations: EquationsByNode, literals: Sequence[int], leaves: Sequence[int], max_nodes: int = MAX_BDD_NODES
) -> Diagrams | None:
    """Return the BDD of each of `literals` over `leaves`, of which the last is the top variable.

    Return None if `leaves` is no cut of an acyclic cone, or if the diagrams need more than about `max_nodes` nodes.
    """
    if (gates := _expand_cone(equations, literals, leaves)) is None:
        return None
    job_deadline, node_limit = deadline.get_current_deadline(), min(_INITIAL_BDD_NODES, max_nodes)
    variables = list(range(1, len(leaves) + 1))
    while True:
        use_jit = gates.node_count > _MAX_INTERPRETED_GATES + len(leaves)
        diagrams = build_diagrams(gates, node_limit - 1, lambda: job_deadline.overdue, variables, use_jit)
        if None not in diagrams.roots:
            return diagrams
        if node_limit == max_nodes:
            return None
        node_limit = min(_GROWTH_FACTOR * node_limit, max_nodes)


def _expand_cone(equations: EquationsByNode, literals: Sequence[int], leaves: Sequence[int]) -> Graph | None:
    """Return two-input gates that compute `literals` from `leaves`, or None if those are no cut of an acyclic cone."""
    gates = GateBuilder(len(leaves))
    gate_literals, entered = dict(zip(leaves, gates.inputs, strict=True)), set()
    stack = [literal >> 1 for literal in literals]
    while stack:
        if (node := stack.pop()) in gate_literals:
            continue
        if (equation := equations[node]) is None:
            return None
        if missing := [source for source in equation.sources if source not in gate_literals]:
            if node in entered:
                return None
            entered.add(node)
            stack += [node, *missing]
        else:
            fanins = [gate_literals[source] for source in equation.sources]
            gate_literals[node] = _expand_inequality(gates, fanins, equation.weights, equation.threshold)
    return gates.build_graph([gate_literals[literal >> 1] ^ literal & 1 for literal in literals])


def _expand_inequality(gates: GateBuilder, literals: list[int], weights: list[int], threshold: int) -> int:
    """Return the literal of an inequality. A wide one becomes a BDD in the order of the variables, if that is small.

    The carries of a tree of adders would have far larger diagrams than the inequality itself.
    """
    form, constant = to_linear_form(literals, weights)
    terms = [(x ^ (weight < 0), abs(weight)) for x, weight in sorted(form.items(), reverse=True)]
    bound, magnitudes = threshold - constant - sum([min(weight, 0) for weight in form.values()]), [w for _, w in terms]
    is_wide = len(terms) > 3 and 0 < bound <= sum(magnitudes)
    if not (diagram := is_wide and build_threshold_bdd(tuple(magnitudes), bound, _MAX_INEQUALITY_NODES)):
        return gates.create_threshold(literals, weights, threshold)
    node_literals = [FALSE, TRUE]
    for level, off, on in diagram:
        node_literals.append(gates.create_or(node_literals[off], gates.create_and(terms[level][0], node_literals[on])))
    return node_literals[-1]
