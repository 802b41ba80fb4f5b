"""Exact synthesis by counterexample-guided SAT: clauses exclude proposed units for which no weights exist.

Every clause holds for every net within the limits, so unsatisfiability proves that no such net exists. The exception is
a clause that forbids a unit for its tolerance or for matching no cell. After one of those no bound is claimed.
"""

from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mplogic.base import progress
from mplogic.base.deadline import Deadline
from mplogic.synthesis.constraints import compute_rank_key, is_legal_net
from mplogic.synthesis.efforts import (
    EXACT_LARGE_TABLE_FRACTION,
    EXACT_MAX_UNIT_VALUES,
    EXACT_SYNAPSE_SECONDS,
    EXACT_UNIT_SECONDS,
)
from mplogic.synthesis.functional.byte_tables import (
    DONT_CARE,
    ByteTable,
    count_inputs,
    create_input_columns,
    find_matching_signal,
)
from mplogic.synthesis.functional.partial_net import UNLIMITED, TableProblem
from mplogic.synthesis.functional.sat_encoding import NetEncoding, Rows
from mplogic.synthesis.functional.synapse_minimization import minimize_synapses, remove_dead_units
from mplogic.synthesis.functional.weight_minimization import minimize_weights
from mplogic.synthesis.functional.weight_solver import WeightSolver
from mplogic.synthesis.functional.work_budget import WORK_PER_SECOND, WorkBudget
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options

SMALL_TABLE_ENTRIES = 128
"""Up to this table size the exact search is likely to succeed, so it gets most of the work budget."""
_TRADES_PER_ROUND = 6
_WORK_PER_CONFLICT = 22
_MAX_UNITS, _MAX_ROWS = 32, 128
_EXTRA_UNITS = 2


def run_exact_synthesis(
    targets: ByteTable, best: IndexedNet, lower_bound: int, options: Options, deadline: Deadline
) -> tuple[IndexedNet | None, int]:
    """Return the best new net for `targets`, or None, and `lower_bound` or a higher proved bound on its units.

    `best` is the best net so far, and may violate the limits of `options`.
    """
    care_mask = (targets != DONT_CARE).any(axis=0)
    estimated_units = max(lower_bound, len(best.units) // 2)
    if care_mask.sum() > _MAX_ROWS or not _is_tractable(estimated_units, int(care_mask.sum()), options):
        return None, lower_bound
    columns = create_input_columns(count_inputs(targets))[:, care_mask]
    original_problem = problem = TableProblem(
        columns, targets[:, care_mask], options, max_depth=options.max_depth or UNLIMITED
    )
    fraction = EXACT_LARGE_TABLE_FRACTION[options.effort] if targets.size > SMALL_TABLE_ENTRIES else 1
    unit_work = EXACT_UNIT_SECONDS[options.effort] * WORK_PER_SECOND
    synapse_work = EXACT_SYNAPSE_SECONDS[options.effort] * WORK_PER_SECOND
    budget, nets = WorkBudget(fraction * unit_work, deadline), [best]
    if not is_legal_net(best, options):
        if not (legal_net := _find_legal_net(problem, len(best.units), budget)):
            return None, lower_bound
        nets.append(legal_net)
    if options.optimize == "depth":
        with budget.limit_to(budget.remaining / 2):
            nets += filter(None, [_minimize_depth(problem, nets[-1], budget)])
        problem = problem._replace(max_depth=nets[-1].depth)
    smaller, proved_bound = minimize_unit_count(problem, len(nets[-1].units), lower_bound, budget)
    nets += filter(None, [smaller])
    unit_count, synapse_count, _ = nets[-1].size
    lower_bound = (
        proved_bound
        if problem is original_problem
        else minimize_unit_count(original_problem, unit_count, lower_bound, budget)[1]
    )
    # A net with more units may have fewer synapses, and so less total weight.
    for count in range(unit_count, unit_count + 1 + _EXTRA_UNITS * (options.optimize in ("synapses", "weights"))):
        budget = WorkBudget(fraction * synapse_work, deadline)
        nets += filter(None, [minimize_synapse_count(problem, count, synapse_count, budget)])
        synapse_count = nets[-1].size[1]
    return min(
        [minimize_weights(net, options) for net in nets[1:]], key=lambda d: compute_rank_key(d, options), default=None
    ), lower_bound


def _find_legal_net(problem: TableProblem, unit_count: int, budget: WorkBudget) -> IndexedNet | None:
    """Return a net within the limits that has at most a few more than `unit_count` units, or None if none is found."""
    row_count = problem.targets.shape[1]
    counts = [
        count
        for count in range(unit_count, unit_count + _EXTRA_UNITS + 2)
        if _is_tractable(count, row_count, problem.options)
    ]
    result = _ExactSearch(problem, counts[-1], budget).find_net() if counts else None
    return result and _minimize_solution(result, problem, budget)


def _minimize_solution(net: IndexedNet, problem: TableProblem, budget: WorkBudget) -> IndexedNet:
    """Run `minimize_synapses` on `net` with a new budget, since solver nets are small and `budget` may be exhausted."""
    return minimize_synapses(net, problem, WorkBudget(WORK_PER_SECOND, budget.deadline))


def _is_tractable(unit_count: int, row_count: int, options: Options) -> bool:
    return unit_count <= _MAX_UNITS and unit_count * row_count <= EXACT_MAX_UNIT_VALUES[options.effort]


def _minimize_depth(problem: TableProblem, best: IndexedNet, budget: WorkBudget) -> IndexedNet | None:
    """Return a net of smaller depth than `best`, with up to 3 more units per iteration, or None if none is found."""
    result = None
    while best.depth > 2 and _is_tractable(count := len(best.units) + 3, problem.targets.shape[1], problem.options):
        problem = problem._replace(max_depth=best.depth - 1)
        shallower = _ExactSearch(problem, count, budget).find_net()
        if shallower is None:
            break
        result = best = _minimize_solution(shallower, problem, budget)
    return result


def minimize_unit_count(
    problem: TableProblem, unit_count: int, lower_bound: int, budget: WorkBudget
) -> tuple[IndexedNet | None, int]:
    """Return a net with fewer than `unit_count` units, or None, and `lower_bound` or a higher proved bound.

    Small nets are the fastest to find and to refute, so the search ascends from `lower_bound`. When that has used its
    part of `budget`, it descends from `unit_count`.
    """
    best = None
    for is_ascending, fraction in (True, 0.6), (False, 1):
        with budget.limit_to(fraction * budget.remaining):
            while lower_bound + is_ascending < unit_count and not budget.is_exhausted:
                count = lower_bound if is_ascending else unit_count - 1
                if not _is_tractable(count, problem.targets.shape[1], problem.options):
                    break
                progress.report_progress(f"searching for a net of {count} units")
                search = _ExactSearch(problem, count, budget)
                if smaller := search.find_net():
                    best = _minimize_solution(smaller, problem, budget)
                    unit_count = len(best.units)
                elif search.is_refuted:
                    lower_bound = count + 1
                else:
                    break
    return best, lower_bound


def minimize_synapse_count(
    problem: TableProblem, unit_count: int, synapse_count: int, budget: WorkBudget
) -> IndexedNet | None:
    """Return a net with at most `unit_count` units and fewer than `synapse_count` synapses, or None."""
    if not _is_tractable(unit_count, problem.targets.shape[1], problem.options):
        return None
    progress.report_progress("searching for fewer synapses")
    search, best = _ExactSearch(problem, unit_count, budget), None
    more_than = search.encoding.add_counter(list(chain.from_iterable(search.encoding.reads)), synapse_count)
    while synapse_count > 0:
        search.encoding.solver.add_clause([-more_than[synapse_count - 1]])
        smaller = search.find_net()
        if smaller is None:
            break
        best = _minimize_solution(smaller, problem, budget)
        synapse_count = best.size[1]
    return best


class _UnitAssignment(NamedTuple):
    """The solver's values for one unit's variables."""

    fires: ByteTable
    reaches: ByteTable
    excites: ByteTable
    inhibits: ByteTable


class _ExactSearch:
    """The search for a net of at most `unit_count` units."""

    def __init__(self, problem: TableProblem, unit_count: int, budget: WorkBudget) -> None:
        self._problem, self._budget = problem, budget
        self.encoding = encoding = NetEncoding(self._problem, unit_count)
        self._unit_variables = list(
            zip(encoding.fires, encoding.reaches, encoding.excites, encoding.inhibits, strict=True)
        )
        self.is_refuted = False
        """True once it is proved that no such net exists."""
        self._is_sound = True
        self._forbidden_trades: set[tuple[Rows, Rows]] = set()

    def find_net(self) -> IndexedNet | None:
        """Return a net, or None if the formula is unsatisfiable or the budget is exhausted."""
        solver, budget = self.encoding.solver, self._budget
        while not budget.is_exhausted:
            previous_conflicts = solver.conflict_count
            size = 1 + solver.variable_count / 5_000
            answer = solver.solve(
                conflict_limit=int(min(2_000, 1 + budget.remaining / _WORK_PER_CONFLICT)),
                should_stop=lambda: budget.deadline.expired,
            )
            budget.remaining -= (
                solver.conflict_count - previous_conflicts
            ) * _WORK_PER_CONFLICT * size**0.5 + 250 * size
            if answer is False:
                self.is_refuted = self._is_sound
                break
            if answer and (net := self._realize_assignment()):
                return net
        return None

    def _realize_assignment(self) -> IndexedNet | None:
        """Return the net of the solver's assignment.

        If a unit has no weights, add clauses that exclude it and return None.
        """
        values = iter(self.encoding.solver.get_values(chain.from_iterable(chain.from_iterable(self._unit_variables))))
        assignments = [
            _UnitAssignment(*[np.fromiter(islice(values, len(variables)), np.uint8) for variables in unit])
            for unit in self._unit_variables
        ]
        signals, first_unit = (
            np.vstack([self._problem.columns, *(unit.fires for unit in assignments)]),
            self.encoding.first_unit,
        )
        trade_count = len(self._forbidden_trades)
        for index, unit in enumerate(assignments):
            self._forbid_trades(unit, signals[: first_unit + index])
        if len(self._forbidden_trades) > trade_count:
            return None
        realized_units = [
            self._solve_weights(index, unit, signals[: first_unit + index]) for index, unit in enumerate(assignments)
        ]
        if not all(realized_units):
            return None
        outputs = [
            first_unit + (find_matching_signal(signals[first_unit:], target) or 0) for target in self._problem.targets
        ]
        return remove_dead_units(IndexedNet(first_unit, tuple(filter(None, realized_units)), tuple(outputs)))

    def _forbid_trades(self, unit: _UnitAssignment, signals: ByteTable) -> None:
        """Forbid the trades found in `unit` for all units, or the solver would move them to another one."""
        signs = unit.excites.astype(np.int64) - (0 if self.encoding.is_mp_model else unit.inhibits)
        self._budget.remaining -= 100 + signals.shape[1] ** 4 / 20_000
        for trade in _find_trades((signs[:, None] * signals)[signs != 0], unit.reaches, self._problem.columns):
            if trade not in self._forbidden_trades:
                self._forbidden_trades.add(trade)
                for index in range(len(self._unit_variables)):
                    self.encoding.forbid_trade(index, *trade)
                    self._budget.remaining -= 10 + 6 * index

    def _solve_weights(self, index: int, unit: _UnitAssignment, signals: ByteTable) -> IndexedUnit | None:
        """Return a legal unit over `signals` for assignment `unit` of unit `index`, or exclude it and return None."""
        options, scales, is_read = self._problem.options, self._problem.scales, unit.excites | unit.inhibits
        solver = WeightSolver(
            signals * is_read[:, None], unit.fires, options, scales, max_branching_signals=len(signals)
        )
        result = solver.find_unit(minimize_weights=False)
        self._budget.remaining -= solver.consumed_work
        if result is None:
            is_weighted = unit.excites if self.encoding.is_mp_model else is_read
            rows = self._find_conflict_rows(signals * is_weighted[:, None], unit.reaches)
            self.encoding.forbid_rows(index, rows, signals, unit.reaches, is_weighted.tolist())
        elif (options.tolerate or options.cells) and not self._problem.is_legal(result):
            result = self._solve_minimal_weights(index, unit, signals * is_read[:, None])
        return result

    def _solve_minimal_weights(self, index: int, unit: _UnitAssignment, signals: ByteTable) -> IndexedUnit | None:
        """Return unit `index` with minimal weights if it meets the tolerance and cells.

        Otherwise forbid it and return None.
        """
        problem = self._problem
        solver = WeightSolver(signals, unit.fires, problem.options, problem.scales, max_branching_signals=len(signals))
        result = solver.find_unit(sparse=True)
        self._budget.remaining -= solver.consumed_work
        if result is not None and problem.is_legal(result):
            return result
        self._is_sound = False  # other weights might have been legal
        rows = np.unique(signals, axis=1, return_index=True)[1].tolist()
        self.encoding.forbid_unit(index, rows, signals, unit.fires, (unit.excites | unit.inhibits).tolist())
        return None

    def _find_conflict_rows(self, signals: ByteTable, reaches: ByteTable) -> list[int]:
        """Return a small set of rows on which no integer weights on `signals` within the limit give `reaches`."""
        rows = list(range(len(reaches)))
        full_solver = self._solve_rows(signals, reaches, rows)
        self._is_sound &= full_solver.is_refuted
        if self._solve_rows(signals, reaches, witness := full_solver.get_conflict_rows().tolist()).is_refuted:
            rows = witness
        if len(rows) > len(signals) + 2:
            for row in list(rows):
                subset = [other for other in rows if other != row]
                rows = subset if self._solve_rows(signals, reaches, subset).is_refuted else rows
        return rows

    def _solve_rows(self, signals: ByteTable, reaches: ByteTable, rows: list[int]) -> WeightSolver:
        """Search for weights and a threshold, without vetoes, that give `reaches` on `rows`.

        Return the solver for its status.
        """
        options, scales = self._problem.options, self._problem.scales
        solver = WeightSolver(
            signals[:, rows], reaches[rows], options, scales, False, max_branching_signals=len(signals)
        )
        solver.find_unit(minimize_weights=False)
        self._budget.remaining -= solver.consumed_work
        return solver


def _find_trades(
    signed_signals: NDArray[np.int64], reaches: ByteTable, inputs: ByteTable
) -> Iterator[tuple[Rows, Rows]]:
    """Yield trades: 1 or 2 rows that reach the threshold, and as many that do not despite no smaller signal total.

    `signed_signals` holds the signals that the unit reads, negated where the weight is negative. Trades that differ in
    few `inputs` come first, since they exclude the most assignments.
    """
    sides = np.flatnonzero(reaches), np.flatnonzero(reaches == 0)
    for size in 1, 2:
        on_rows, off_rows = (rows[None] if size == 1 else rows[_list_index_pairs(len(rows))] for rows in sides)
        on_totals, off_totals = (signed_signals[:, rows].sum(axis=1, dtype=np.int16) for rows in (on_rows, off_rows))
        first, second = np.nonzero((on_totals[:, :, None] <= off_totals[:, None, :]).all(axis=0))
        if len(first):
            step = 1 + len(first) // 2_000
            on_rows, off_rows = on_rows[:, first[::step]], off_rows[:, second[::step]]
            differences = (inputs[:, on_rows].sum(axis=1) != inputs[:, off_rows].sum(axis=1)).sum(axis=0)
            order = np.argsort(differences, kind="stable")[: 4 * _TRADES_PER_ROUND]
            for trade in order[:: max(1, len(order) // _TRADES_PER_ROUND)].tolist():
                yield tuple(on_rows[:, trade].tolist()), tuple(off_rows[:, trade].tolist())
            return


@cache
def _list_index_pairs(count: int) -> NDArray[np.int64]:
    """Return all pairs `i <= j < count`, as an array of shape (2, pairs)."""
    return np.array(np.triu_indices(count))
