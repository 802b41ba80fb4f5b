"""The entry point of each structural pass: one call on a rewriter, which returns with its steps proved."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mplogic.synthesis.structural.network import network, transactions
from mplogic.synthesis.structural.network.cost_model import COST_STEP, CostCoefficients
from mplogic.synthesis.structural.network.partitioning import run_partitioned
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.params import Params
from mplogic.synthesis.structural.passes import collapse, gate_resubstitution, mapping, unit_resubstitution
from mplogic.synthesis.structural.passes.adder_mapping import map_adders
from mplogic.synthesis.structural.passes.cover import create_cover
from mplogic.synthesis.structural.passes.gate_resubstitution import create_chain

_MAPPING_BATCH_SIZE = 50_000
GATE_PARAMS = Params(
    min_leaves=4, extra_leaves=3, max_side_divisors=10, sampled_percent=20, near_leaves=0, max_distant_leaves=40
)
LOCAL_GATE_PARAMS = Params(min_leaves=5, extra_leaves=4)
_SECONDARY_PARAMS = Params(
    uphill_percent=0, max_collapse_fanin=1000, phase_percent=70, reduce_level_percent=100, refit_percent=100
)
_UNIT_COST_FACTOR = 100
"""This factor makes a unit cost more than the synapses that any move can save."""


def resubstitute_gates(rewriter: Rewriter, work: float, params: Params = GATE_PARAMS) -> None:
    """Reduce the number of two-input gates by resubstitution, for `work` units of work."""
    params = params if rewriter.use_jit else params._replace(sampled_percent=0)
    with (
        rewriter.track_pass("shrinking"),
        _override_constraints(rewriter, has_vetoes=False, is_mapped=False, costs=CostCoefficients(COST_STEP, 0, 0)),
    ):
        _run_pass(
            rewriter,
            work,
            4e3,
            lambda partition, partition_work: partition.run_budgeted(
                partition_work, gate_resubstitution.run_resubstitution, params, create_chain()
            ),
        )


def map_to_units(rewriter: Rewriter) -> None:
    """Map the adders, then cover the gates with units within the constraints and, if possible, the depth limit."""
    with rewriter.track_pass("mapping"):
        map_adders(rewriter)
        used = rewriter.net.used
        rewriter.net = network.ensure_capacity(rewriter.net, int(3 * used.nodes + used.terms // 2))
        cover, live_count = create_cover(rewriter.net, 8), rewriter.net.state.live_count
        for round_index in range(mapping.ROUND_COUNT):
            for first in range(0, live_count, _MAPPING_BATCH_SIZE):
                rewriter.run_kernel(
                    mapping.run_mapping_round, cover, round_index, first, min(first + _MAPPING_BATCH_SIZE, live_count)
                )
        rewriter.net.state.cursor = 0
        rewriter.verify_and_compact()


def resubstitute_units(rewriter: Rewriter, work: float, params: Params) -> None:
    """Reduce the cost of the units by resubstitution, for `work` units of work."""
    with rewriter.track_pass("walking"):
        _run_unit_resubstitution(rewriter, work, params)


def collapse_units(rewriter: Rewriter) -> None:
    """Perform every remaining collapse that lowers the cost, at any fan-in."""
    with rewriter.track_pass("merging"):
        while rewriter.run_kernel(collapse.collapse_all):
            rewriter.verify_and_compact()
            rewriter.net = network.ensure_capacity(rewriter.net, 10_000)
        rewriter.verify_and_compact()


def minimize_secondary_costs(rewriter: Rewriter, work: float) -> None:
    """Reduce depth, synapses and weight where the primary cost does not rise. No uphill move is accepted."""
    unit, synapse, weight = rewriter.net.constraints.costs
    costs = CostCoefficients(unit * _UNIT_COST_FACTOR if unit > synapse else 1, synapse or 1, weight or 1)
    rewriter.set_depth_limit(rewriter.depth)
    with rewriter.track_pass("shedding"), _override_constraints(rewriter, costs=costs):
        _run_unit_resubstitution(rewriter, work, _SECONDARY_PARAMS)


def _run_unit_resubstitution(rewriter: Rewriter, work: float, params: Params) -> None:
    _run_pass(
        rewriter,
        work,
        2e4,
        lambda partition, partition_work: partition.run_budgeted(
            partition_work, unit_resubstitution.run_resubstitution, params
        ),
    )


@contextmanager
def _override_constraints(rewriter: Rewriter, **overrides: Any) -> Iterator[None]:
    """Override fields of the constraints within the context. Costs reflect `overrides` until the next compaction."""
    constraints = rewriter.net.constraints
    rewriter.net = rewriter.net._replace(constraints=constraints._replace(**overrides))
    rewriter.run_kernel(transactions.recompute_liveness)
    yield
    rewriter.net = rewriter.net._replace(constraints=constraints)


def _run_pass(
    rewriter: Rewriter, work: float, work_per_node: float, run_pass: Callable[[Rewriter, float], None]
) -> None:
    """Call `run_pass` for `work`, on both halves if the network is partitioned, and verify the steps."""
    if work < 1:
        return
    if rewriter.is_partitioned:
        run_partitioned(rewriter, work, work_per_node, run_pass)
    else:
        run_pass(rewriter, work)
        rewriter.verify_and_compact()
