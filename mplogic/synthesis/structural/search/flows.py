"""Flows: lists of passes that turn a network into a candidate for the best one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from mplogic.base.deadline import Deadline
from mplogic.jit.threads import map_in_parallel
from mplogic.synthesis.efforts import Budget
from mplogic.synthesis.functional.byte_tables import ByteTable
from mplogic.synthesis.options import Goal
from mplogic.synthesis.structural.budgets import run_until_converged
from mplogic.synthesis.structural.network.conversion import MAX_SPLIT_FANIN
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.passes.drivers import (
    GATE_PARAMS,
    LOCAL_GATE_PARAMS,
    collapse_units,
    map_to_units,
    minimize_secondary_costs,
    resubstitute_gates,
    resubstitute_units,
)
from mplogic.synthesis.structural.passes.reopening import reopen_units
from mplogic.synthesis.trainability import has_trainable_size

MIN_PARTITIONED_GATES, MIN_PARTITIONED_UNITS = 2500, 700
"""From this size, two cores gain more by partitioning the network than by running a portfolio."""
_GATE_BUDGET_FRACTION, _FINAL_BUDGET_FRACTION = 0.4, 0.25
"""The fractions of the budget for gate resubstitution, and for the final unit resubstitution with wide collapses."""
_SECONDARY_WORK_PER_UNIT = 5e5
_MIN_TRAINING_WORK, _MAX_TRAINING_WORK = 3.5e8, 2e9
_LARGE_WINDOW_PARAMS = {
    "sampled_percent": 35,
    "min_leaves": 9,
    "max_leaves": 14,
    "max_side_divisors": 35,
    "max_collapse_fanin": 12,
}


class FlowSettings(NamedTuple):
    goal: Goal
    max_depth: int | None
    budget: Budget
    get_shallow_gates: Callable[[], Rewriter] | None = None
    """Returns the gates with their arithmetic built for depth, for when `max_depth` needs them."""
    targets: ByteTable | None = None
    """The truth table of the outputs, if the source and the options allow training."""


type Pass = Callable[[Rewriter, FlowSettings], Rewriter]
"""A pass may modify its argument, which must be compacted, and returns a compacted network."""


class Flow(NamedTuple):
    origin: Literal["best", "latest", "source"]
    """The network that it starts from: the best one, the latest that was restructured, or the gates of the source."""
    passes: tuple[Pass, ...]
    compute_min_work: Callable[[Rewriter, FlowSettings], float | None] = lambda *_: 0
    """Returns the least work that it needs on the best network, or None if it does not apply."""


def reopen_network(units: Rewriter, _: FlowSettings) -> Rewriter:
    reopen_units(units)
    return units


def map_network(gates: Rewriter, settings: FlowSettings) -> Rewriter:
    """Minimize `gates`, and map them onto units for the goal and the depth limit."""
    if settings.goal != "depth" and not settings.max_depth:
        return _map_for_size(gates, settings.budget)
    from mplogic.synthesis.structural.depth.flow import meet_depth_limit, optimize_depth

    if settings.goal == "depth":
        return optimize_depth(gates, settings.budget, settings.max_depth)
    assert settings.max_depth
    return meet_depth_limit(gates, settings.get_shallow_gates or (lambda: gates), settings.max_depth, settings.budget)


def walk_network(units: Rewriter, settings: FlowSettings) -> Rewriter:
    """Resubstitute `units`. If the goal is depth, they get no deeper."""
    if settings.goal == "depth":
        from mplogic.synthesis.structural.depth.flow import reduce_at_depth

        return reduce_at_depth(units, settings.budget, settings.max_depth)
    units.min_partitioned_size = MIN_PARTITIONED_UNITS
    return run_until_converged(units, partial(resubstitute_units, params=settings.budget.params), settings.budget)


def walk_large_windows(units: Rewriter, settings: FlowSettings) -> Rewriter:
    """Call `walk_network` with windows that are slower, and see more."""
    params = settings.budget.params._replace(**_LARGE_WINDOW_PARAMS)
    return walk_network(units, settings._replace(budget=settings.budget._replace(params=params)))


def train_network(units: Rewriter, settings: FlowSettings) -> Rewriter:
    from mplogic.synthesis.structural.training.flow import train_units

    assert settings.targets is not None
    train_units(units, settings.targets, settings.budget.compute_min_work(units.unit_count))
    return units


def compute_training_work(units: Rewriter, settings: FlowSettings) -> float | None:
    """Return the work of one attempt of `train_network` on `units`, or None if they cannot be trained."""
    input_count, max_fanin = units.net.constraints.input_count, units.net.constraints.max_fanin
    if settings.targets is None or not has_trainable_size(
        input_count, len(settings.targets), units.unit_count, max_fanin
    ):
        return None
    from mplogic.synthesis.structural.training.flow import estimate_attempt_work

    return min(max(estimate_attempt_work(input_count, units.unit_count), _MIN_TRAINING_WORK), _MAX_TRAINING_WORK)


def finish_network(units: Rewriter, settings: FlowSettings) -> Rewriter:
    """Collapse `units` at any fan-in, then minimize the secondary costs. Wide units hinder any further pass."""
    budget = settings.budget.divide_work(1 / _FINAL_BUDGET_FRACTION)._replace(max_work=0)
    if settings.goal != "depth":
        wide_params = budget.params._replace(max_collapse_fanin=MAX_SPLIT_FANIN)
        units = walk_network(units, settings._replace(budget=budget._replace(params=wide_params)))
    collapse_units(units)
    work = budget.compute_min_work(units.unit_count)
    minimize_secondary_costs(units, min(work, _SECONDARY_WORK_PER_UNIT * units.unit_count))
    return units


WALK_FLOW, SOURCE_FLOW = Flow("best", (walk_network,)), Flow("source", (map_network, walk_network))
TRAINING_FLOW = Flow("best", (train_network,), compute_training_work)
FLOWS = (
    TRAINING_FLOW,
    Flow("best", (reopen_network, map_network, walk_network)),
    WALK_FLOW,
    SOURCE_FLOW,
    Flow("latest", (reopen_network, map_network, walk_network)),
    Flow("best", (walk_large_windows,)),
)


def run_flow(flow: Flow, rewriter: Rewriter, settings: FlowSettings) -> Rewriter:
    """Return the result of the passes of `flow` on `rewriter`, which they may modify."""
    for run_pass in flow.passes:
        rewriter = run_pass(rewriter, settings)
    return rewriter


def run_remote_flow(flow: Flow, rewriter: Rewriter, settings: FlowSettings, seconds: float | None) -> Rewriter:
    """Call `run_flow` in another process, whose clock differs, with a time limit of `seconds`."""
    return run_flow(flow, replace(rewriter, deadline=Deadline(seconds)), settings)


def _map_for_size(gates: Rewriter, budget: Budget) -> Rewriter:
    """Return the mapping of `gates` after resubstitution or, if that is cheaper and `budget` is adaptive, before it.

    The fewest gates do not always give the fewest units.
    """
    candidates, gate_budget = [], budget.divide_work(1 / _GATE_BUDGET_FRACTION)
    gates.min_partitioned_size = MIN_PARTITIONED_GATES
    if budget.max_work:
        candidates.append(gates.fork_copy(0))
        local_budget = gate_budget.divide_work(3)._replace(max_work=0)
        gates = run_until_converged(gates, partial(resubstitute_gates, params=LOCAL_GATE_PARAMS), local_budget)
    params = GATE_PARAMS._replace(fanout_priority=budget.params.fanout_priority)
    gates = run_until_converged(gates, partial(resubstitute_gates, params=params), gate_budget)
    if not candidates:
        map_to_units(gates)
        return gates
    map_in_parallel(map_to_units, gates, *candidates)
    return min(gates, *candidates, key=lambda rewriter: rewriter.cost_key)
