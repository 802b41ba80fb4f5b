"""The work budget of the structural passes at each effort. A unit of work is about a nanosecond on one core."""

from collections.abc import Callable
from functools import partial

from mplogic.base import progress
from mplogic.synthesis.efforts import DEPTH_BUDGETS, SIZE_BUDGETS, Budget
from mplogic.synthesis.options import Options
from mplogic.synthesis.structural.network.rewriter import Rewriter, run_portfolio

_MIN_TIME_SLICES = 3
_REFERENCE_NODE_COUNT, _MAX_SIZE_FACTOR = 10_000, 5
"""Above `_REFERENCE_NODE_COUNT` nodes, `max_work` grows in proportion, by at most `_MAX_SIZE_FACTOR`."""
_SMALL_FANIN = 12
"""A fan-in limit below this counts as a restriction to small units."""


_INTERPRETED_BUDGET, _INTERPRETED_DEPTH_BUDGET = Budget(0, 5e4), Budget(0, 1.2e4)
_SMALL_UNIT_PARAMS = {
    "uphill_percent": 0, "extract_percent": 40, "eliminate_percent": 20, "split_percent": 20, "refit_percent": 100,
    "min_leaves": 5, "max_side_divisors": 16, "sharing_cost": 10, "mffc_cost": 24, "cost_noise": 80,
}  # fmt: skip
_VETO_PARAMS = {"uphill_percent": 80, "split_percent": 60}
_PARAMS_BY_GOAL = {
    "synapses": _SMALL_UNIT_PARAMS | {"max_collapse_fanin": 20},
    "weights": _SMALL_UNIT_PARAMS | {"phase_percent": 100},
}


def compute_budget(options: Options, use_jit: bool, node_count: int) -> Budget:
    """Return the budget of the first flow on `node_count` nodes. Without `use_jit` it is small, whatever the effort."""
    effort = "fast" if options.effort == "fast" else "normal"
    if options.optimize == "depth":
        return DEPTH_BUDGETS[effort] if use_jit else _INTERPRETED_DEPTH_BUDGET
    budget = SIZE_BUDGETS[effort] if use_jit else _INTERPRETED_BUDGET
    if use_jit and effort == "normal":
        budget = budget.scale_effort(_get_effort_factor(options))
    overrides = _PARAMS_BY_GOAL.get(options.optimize, _VETO_PARAMS if options.model == "mp" else {})
    return scale_max_work(budget._replace(params=budget.params._replace(**overrides)), node_count)


def scale_max_work(budget: Budget, node_count: int) -> Budget:
    """Return `budget` with a higher `max_work` if `node_count` is very large."""
    return budget._replace(max_work=budget.max_work * min(max(node_count / _REFERENCE_NODE_COUNT, 1), _MAX_SIZE_FACTOR))


def _get_effort_factor(options: Options) -> float:
    """Return the factor by which vetoes, small units or a depth limit slow convergence by allowing fewer moves."""
    return 3.6 if options.model == "mp" else 2.7 if has_small_units(options) or options.max_depth else 1


def has_small_units(options: Options) -> bool:
    """Return whether the goal or the limits of `options` keep every unit small."""
    has_small_fanin = (options.max_fanin or _SMALL_FANIN) < _SMALL_FANIN
    return bool(options.optimize in _PARAMS_BY_GOAL or options.cells or options.tolerate or has_small_fanin)


class ConvergenceTest:
    """Met, after the minimum work of a budget, once the last two fifths of the work gain less than its `min_gain`."""

    def __init__(self, budget: Budget, node_count: int, initial_cost: float) -> None:
        self.min_work, self.spent_work = budget.compute_min_work(node_count), 0.0
        self.is_met = False
        self._budget, self._history = budget, [(0.0, initial_cost)]

    def record_cost(self, work: float, cost: float) -> None:
        """Record that `work` more has been spent, after which the cost is `cost`."""
        self.spent_work += work
        earlier_work, earlier_cost = min(self._history, key=lambda entry: abs(entry[0] - 0.6 * self.spent_work))
        self._history.append((self.spent_work, cost))
        is_improving = earlier_cost - cost > self._budget.min_gain * cost * (self.spent_work - earlier_work) / 1e9
        may_continue = is_improving and self.spent_work < self._budget.max_work
        self.is_met = self.spent_work >= 0.99 * self.min_work and not may_continue


def run_until_converged(rewriter: Rewriter, run_pass: Callable[..., None], budget: Budget) -> Rewriter:
    """Call `run_pass(rewriter, work=...)` in time slices until `ConvergenceTest` is met. Return the best rewriter."""
    run_pass(rewriter, work=0)  # recomputes the cost with this pass's coefficients
    test = ConvergenceTest(budget, rewriter.unit_count, rewriter.net.state.cost)
    noun = "gates" if rewriter.passes[-1].name == "shrinking" else "units"
    while not (test.is_met or rewriter.deadline.expired) and rewriter.unit_count:
        if rewriter.uses_two_cores:
            progress.report_progress(f"optimising {rewriter.unit_count:,} {noun}")
        time_slice = max(test.min_work / _MIN_TIME_SLICES, test.spent_work / 5) if budget.max_work else test.min_work
        rewriter = run_portfolio(rewriter, partial(run_pass, work=time_slice))
        test.record_cost(time_slice, rewriter.net.state.cost)
    return rewriter
