"""Decomposing mapped units into two-input gates again, so that gate resubstitution and mapping can restructure them."""

from itertools import accumulate

from mplogic.base.gc_control import pause_gc
from mplogic.synthesis.structural.arithmetic.editor import FALSE, TRUE, NetworkEditor
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.verification.certificate.steps import MAX_TABLE_LEAVES

_MAX_DIAGRAM_NODES_PER_TERM = 2
"""A unit with a larger decision diagram, such as a counter, stays one node."""
_CONFLICT_LIMIT = 500


@pause_gc()
def reopen_units(rewriter: Rewriter) -> None:
    """Decompose the units of the compacted `rewriter` into gates, except those that would need many."""
    with rewriter.track_pass("reopening"):
        editor = NetworkEditor(rewriter)
        for node in editor.order:
            sources, weights, threshold, _ = editor.equations[node]
            terms = sorted([(abs(weight), 2 * x + (weight < 0)) for x, weight in zip(sources, weights, strict=True)])
            literal = _create_gates(editor, terms, threshold - sum([min(weight, 0) for weight in weights]))
            if literal is None or literal in (FALSE, TRUE):
                continue
            gate = ([(literal, 1)], 1) if literal >> 1 in sources else editor.get_inequality(literal)
            if len(sources) <= MAX_TABLE_LEAVES:
                editor.redefine_node(2 * node, gate, sources)
            else:
                editor.try_redefine(2 * node, gate, _CONFLICT_LIMIT)
        rewriter.set_depth_limit(0)
        rewriter.verify_and_compact()


def _create_gates(editor: NetworkEditor, terms: list[tuple[int, int]], threshold: int) -> int | None:
    """Return the literal of `sum(weight * literal) >= threshold` over `terms`, or None if its diagram is too large.

    `terms` has (weight, literal) pairs with positive weights, in ascending order.
    """
    max_sums = [*accumulate([weight for weight, _ in terms], initial=0)]
    thresholds, remaining_nodes = [{threshold}], _MAX_DIAGRAM_NODES_PER_TERM * len(terms)
    for index in reversed(range(len(terms))):
        thresholds[-1] = {x for x in thresholds[-1] if 0 < x <= max_sums[index + 1]}
        if (remaining_nodes := remaining_nodes - len(thresholds[-1])) < 0:
            return None
        thresholds.append(thresholds[-1] | {x - terms[index][0] for x in thresholds[-1]})
    literals: dict[int, int] = {}

    def get_literal(threshold: int) -> int:
        return literals.get(threshold, TRUE if threshold <= 0 else FALSE)

    for (weight, literal), level in zip(terms, thresholds[-2::-1], strict=True):
        cofactors = {x: (get_literal(x), get_literal(x - weight)) for x in sorted(level)}
        literals = {
            x: low if low == high else editor.create_or(low, editor.create_and(literal, high))
            for x, (low, high) in cofactors.items()
        }
    return get_literal(threshold)
