"""The sequence of passes when depth is the objective or has a limit."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from mplogic.base import progress
from mplogic.jit.threads import map_in_parallel
from mplogic.synthesis.efforts import DEPTH_BUDGETS, DEPTH_EXPONENT, Budget
from mplogic.synthesis.structural.budgets import run_until_converged
from mplogic.synthesis.structural.depth.lookahead import apply_lookahead
from mplogic.synthesis.structural.depth.mapper import CostFunction, map_for_depth
from mplogic.synthesis.structural.network.network import draw_integer
from mplogic.synthesis.structural.network.rewriter import Rewriter, run_portfolio
from mplogic.synthesis.structural.params import Params
from mplogic.synthesis.structural.passes.drivers import (
    LOCAL_GATE_PARAMS,
    map_to_units,
    resubstitute_gates,
    resubstitute_units,
)

_NARROW_PARAMS = Params(max_leaves=14, max_collapse_fanin=4, uphill_percent=30, reduce_level_percent=30)
_FIRST_ROUND_WORK = 0.4
_LATER_ROUNDS = (
    (1.2, _NARROW_PARAMS._replace(max_collapse_fanin=7, uphill_percent=70)),
    (0.7, _NARROW_PARAMS._replace(max_collapse_fanin=1000)),
)
"""(work factor, parameters) of each later resubstitution round.

The variants share the first round, and are then ranked.
"""


class _Variant(NamedTuple):
    """The settings of one mapping attempt."""

    gate_work_factor: float
    """The multiple of the work that is spent on gate resubstitution."""
    max_units: int
    """Maximum number of units in a form."""
    use_lookahead: bool = True


_VARIANTS = (
    _Variant(0.6, 8),
    _Variant(0.3, 14),
    _Variant(0.1, 10, use_lookahead=False),
    _Variant(0.3, 6),
    _Variant(0.1, 28),
    _Variant(0.02, 12),
    _Variant(0.4, 20, use_lookahead=False),
    _Variant(0.2, 8),
)
_DEPTH_LIMIT_VARIANTS = (
    _Variant(0, 2, use_lookahead=False),
    _Variant(0, 4),
    _Variant(0, 8),
    _Variant(0, 14),
    _Variant(0, 28),
)
"""The variants to try under a depth limit. Each gives a shallower and larger net than the previous one."""
_SKIP_DEPTH_RATIO = 1.6
"""If a variant exceeds the depth limit by this factor, the next variant is skipped."""


def optimize_depth(gates: Rewriter, budget: Budget, max_depth: int | None) -> Rewriter:
    """Map `gates` onto units at low depth with several variants, and return the best after a short resubstitution.

    Results within `max_depth`, if given, rank first. In a lane of the search loop, the first variant is a random one.
    """
    work, compute_rank = budget.compute_min_work(gates.unit_count), partial(_compute_rank, max_depth=max_depth)
    min_attempts = min(max(budget.max_mapped_gates // max(gates.unit_count, 1), 1), len(_VARIANTS))
    first = 0 if gates.uses_two_cores else gates.run_kernel(draw_integer, len(_VARIANTS))

    def try_variant(index: int) -> Rewriter:
        variant, rewriter = _VARIANTS[(first + index) % len(_VARIANTS)], gates.fork_copy(2 * index)
        rewriter.set_depth_limit(rewriter.depth)
        # Distant divisors would put more gates on the critical paths.
        resubstitute_gates(rewriter, variant.gate_work_factor * work, LOCAL_GATE_PARAMS)
        units = _map_variant(rewriter, variant, partial(_compute_cost, max_depth=max_depth))
        _resubstitute_at_depth(units, _FIRST_ROUND_WORK * work / min_attempts, _NARROW_PARAMS)
        return units

    attempts: list[Rewriter] = []
    while len(attempts) < len(_VARIANTS):
        if budget.max_mapped_gates:
            attempts += map_in_parallel(try_variant, len(attempts), len(attempts) + 1)
        else:
            attempts.append(try_variant(len(attempts)))
        if gates.deadline.expired or (len(attempts) >= min_attempts and not min(map(compute_rank, attempts))[0]):
            break
    return min(attempts, key=compute_rank)


def reduce_at_depth(units: Rewriter, budget: Budget, max_depth: int | None) -> Rewriter:
    """Return `units` after rounds of resubstitution that reduce their count and never increase their depth."""
    work = budget.compute_min_work(units.unit_count)
    for stage, (work_factor, params) in enumerate(_LATER_ROUNDS):
        progress.report_progress(
            f"optimising {units.unit_count:,} units at depth {units.depth}", stage / len(_LATER_ROUNDS)
        )
        run_round = partial(_resubstitute_at_depth, work=work_factor * work, params=params)
        units = run_portfolio(units, run_round, partial(_compute_rank, max_depth=max_depth))
    return units


def _compute_rank(rewriter: Rewriter, max_depth: int | None) -> tuple[float, ...]:
    depth = rewriter.depth
    excess_depth = max(depth - (max_depth or depth), 0)
    return excess_depth, _compute_cost(rewriter.unit_count, depth, max_depth), rewriter.cost_key[1]


def _compute_cost(unit_count: float, depth: int, max_depth: int | None) -> float:
    return unit_count * depth**DEPTH_EXPONENT * (1 if depth <= (max_depth or depth) else 1e9)


def meet_depth_limit(
    size_gates: Rewriter, get_depth_gates: Callable[[], Rewriter], max_depth: int, budget: Budget
) -> Rewriter:
    """Return the first mapping within `max_depth`, or else the shallowest found, with its depth limit set accordingly.

    `size_gates` has its arithmetic built for size, and `get_depth_gates` returns the same gates built for depth.
    """
    shallowest = None
    for mapped in _generate_mappings(size_gates, get_depth_gates, max_depth, budget):
        shallowest = mapped if shallowest is None or mapped.depth < shallowest.depth else shallowest
        if shallowest.depth <= max_depth or shallowest.deadline.expired:
            break
    assert shallowest is not None
    shallowest.set_depth_limit(max(max_depth, shallowest.depth))
    return shallowest


def _generate_mappings(
    size_gates: Rewriter, get_depth_gates: Callable[[], Rewriter], max_depth: int, budget: Budget
) -> Iterator[Rewriter]:
    """Yield mappings from the likely smallest to the likely shallowest. The parameters are as in `meet_depth_limit`."""

    baseline = size_gates.fork_copy(0)
    map_to_units(baseline)
    slack = max_depth / max(baseline.depth, 1)
    if slack >= 1:
        gates = _minimize_gates(size_gates, slack, budget)
        gates.set_depth_limit(max_depth)
        map_to_units(gates)
        yield gates
        yield baseline
    quick_mapping = _map_variant(size_gates.fork_copy(0), _DEPTH_LIMIT_VARIANTS[0], max_depth=max_depth)
    source = size_gates if quick_mapping.depth <= max_depth else get_depth_gates()
    gates, index = _minimize_gates(source.fork_copy(0), 1, budget), 0
    while index < len(_DEPTH_LIMIT_VARIANTS):
        yield (mapped := _map_variant(gates.fork_copy(0), _DEPTH_LIMIT_VARIANTS[index], max_depth=max_depth))
        index += 1 + (mapped.depth > _SKIP_DEPTH_RATIO * max_depth and index + 2 < len(_DEPTH_LIMIT_VARIANTS))
    yield quick_mapping
    depth_budget = DEPTH_BUDGETS["normal"] if budget.max_work else budget.divide_work(2)
    yield reduce_at_depth(optimize_depth(source, depth_budget, max_depth), depth_budget, max_depth)


def _minimize_gates(gates: Rewriter, depth_factor: float, budget: Budget) -> Rewriter:
    """Return a copy of `gates` after resubstitution, with at most `depth_factor` times its depth."""
    gates = gates.fork_copy(0)
    gates.set_depth_limit(int(depth_factor * gates.depth))
    return run_until_converged(gates, resubstitute_gates, budget.divide_work(2))


def _map_variant(
    gates: Rewriter, variant: _Variant, cost_function: CostFunction = lambda units, _: units, max_depth: int = 0
) -> Rewriter:
    """Map `gates` with the settings of `variant`; see `map_for_depth`."""
    gates.set_depth_limit(0)
    return map_for_depth(
        apply_lookahead(gates) if variant.use_lookahead else gates, variant.max_units, cost_function, max_depth
    )


def _resubstitute_at_depth(rewriter: Rewriter, work: float, params: Params) -> None:
    """Resubstitute the units of `rewriter` without increasing its depth."""
    rewriter.set_depth_limit(rewriter.depth)
    resubstitute_units(rewriter, work, params)
