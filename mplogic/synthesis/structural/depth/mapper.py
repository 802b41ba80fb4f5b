"""Map gates onto units at minimum depth."""

from collections.abc import Callable

from mplogic.base import progress
from mplogic.base.gc_control import pause_gc
from mplogic.synthesis.structural.depth import covering
from mplogic.synthesis.structural.depth.choices import MappingChoices
from mplogic.synthesis.structural.depth.cover_writer import write_cover
from mplogic.synthesis.structural.depth.enumeration import FormEnumerator
from mplogic.synthesis.structural.depth.gate_view import GateView, make_gate_view
from mplogic.synthesis.structural.depth.veto_enumeration import VetoFormEnumerator
from mplogic.synthesis.structural.network.cost_model import MAX_WEIGHT_SUM
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.passes.drivers import map_to_units
from mplogic.verification.certificate.steps import MAX_TABLE_LEAVES

_MAX_LEAVES = 64
"""Maximum number of leaves of a form. Collapsing creates wider units later."""
CostFunction = Callable[[float, int], float]
"""Maps (unit count, depth) to the cost to minimize."""


def map_for_depth(rewriter: Rewriter, max_units: int, cost_function: CostFunction, max_depth: int) -> Rewriter:
    """Return the gates of `rewriter` mapped onto forms of up to `max_units` units.

    The target depth is `max_depth` if reachable. If that is 0, it is the depth near the minimum that minimizes
    `cost_function`. Forms respect fan-in and weight limits, but not tolerance or cells. Those allow only small units,
    so the cut mapper is used instead.
    """
    constraints = rewriter.net.constraints
    if not (len(constraints.cell_keys) or constraints.max_active_weight < MAX_WEIGHT_SUM or rewriter.deadline.expired):
        gates = make_gate_view(rewriter)
        for max_leaves in _MAX_LEAVES, MAX_TABLE_LEAVES:  # A wide form can have too many partial sums for the checker.
            mapped = rewriter.fork_copy(0)
            with mapped.track_pass("mapping for depth"), pause_gc():
                is_complete = _cover_with_forms(mapped, gates, max_units, max_leaves, cost_function, max_depth)
            if is_complete and (mapped.proof or not rewriter.proof):
                return mapped
    rewriter.set_depth_limit(max_depth or 1)
    map_to_units(rewriter)
    return rewriter


def _cover_with_forms(
    rewriter: Rewriter, gates: GateView, max_units: int, max_leaves: int, cost_function: CostFunction, max_depth: int
) -> bool:
    """Enumerate forms, choose a cover and write it to `rewriter`. Return False if the deadline passes first."""
    constraints = rewriter.net.constraints
    enumerator = (VetoFormEnumerator if constraints.has_vetoes else FormEnumerator)(gates, constraints, max_leaves)
    for index, node in enumerate(gates.nodes):
        if index % 500 == 0:
            progress.report_progress("mapping for depth", index / len(gates.nodes))
            if rewriter.deadline.expired:
                return False
        enumerator.add_node(node, max_units)
    choices = MappingChoices(gates, enumerator, constraints)
    cover = covering.create_covering(choices.options, choices.fanouts, choices.outputs)
    minimize_depth, recover_area = (
        rewriter.select_kernel(covering.minimize_depth),
        rewriter.select_kernel(covering.recover_area),
    )
    min_depth = minimize_depth(cover)
    depths = (
        [max(min_depth, max_depth)]
        if max_depth
        else range(min_depth, min_depth + min_depth // 3 + 2, 1 + min_depth // 24)
    )
    target_depth = min(depths, key=lambda depth: cost_function(recover_area(cover, depth), depth))
    minimize_depth(cover)
    recover_area(cover, target_depth)
    write_cover(rewriter, gates, choices, cover)
    return True
