"""Deciding whether one unit over given signals computes an output, and finding its smallest weights.

A linear program decides, and integer programming is used only if its solution is fractional. For a long table the
program contains only the rows that an earlier solution misclassified (constraint generation).
"""

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mplogic.highs.program import LinearProgram, OptionValue, Status, create_program
from mplogic.synthesis.functional.byte_tables import DONT_CARE, OFF, ON, ByteTable, sample_evenly
from mplogic.synthesis.indexed_net import IndexedUnit
from mplogic.synthesis.options import Options

Reals = NDArray[np.float64]
_INITIAL_ROW_COUNT = 64
_ROWS_PER_ROUND = 24
_MAX_BRANCH_NODES = 2_000
_WEIGHT_CAP = 1 << 20
"""With larger weights, the numerical tolerances of the solver could hide a difference of 1 in a sum."""
_SIGNALS_WITHIN_CAP = 16
"""Up to this many signals never need weights above `_WEIGHT_CAP`: Muroga's bound is (n + 1)^((n + 1) / 2) / 2^n."""
_TOLERANCE = 1e-6
_ROUNDING_SCALES = (1, 2, 3, 4, 6, 10)
_HIGHS_OPTIONS: dict[str, OptionValue] = {
    "presolve": "off",
    "mip_heuristic_run_feasibility_jump": False,
    "mip_rel_gap": 0.0,
    "mip_max_nodes": _MAX_BRANCH_NODES,
}
_local = threading.local()


class WeightSolver:
    """The search for one unit over `signals` that computes `target`.

    Instances share the thread's HiGHS solver, so only the most recent one may be used.

    Args:
        scales: For the first signals, the factor by which their weight is multiplied in the final net.
        allow_vetoes: Whether the unit may have vetoes in the `mp` model.
        max_branching_signals: Integer weights come from branch and bound up to this many signals, and from rounding
            above it.
    """

    def __init__(
        self,
        signals: ByteTable,
        target: ByteTable,
        options: Options,
        scales: Sequence[int] = (),
        allow_vetoes: bool = True,
        max_branching_signals: int = 8,
    ) -> None:
        self._options, self._max_branching_signals = options, max_branching_signals
        self._target = target
        self._max_weights = np.full(len(signals), float(min(options.max_weight, _WEIGHT_CAP)))
        self._max_weights[: len(scales)] //= scales
        care_mask = target != DONT_CARE
        self._vetoes = np.zeros(len(signals), bool)
        if options.model == "mp" and allow_vetoes:
            # A signal that is 0 on the entire on-set is useful only as a veto.
            self._vetoes = ~(signals * (target == ON)).any(axis=1)
        self._signals = signals if care_mask.all() else signals.compress(care_mask, axis=1)
        self._on = target[care_mask] == ON
        self._usable = ~self._vetoes & self._signals.any(axis=1)
        self._is_initialized = False
        self.is_refuted = False
        """True if the last failure proved infeasibility, and False if the solver only reached a limit."""
        self.consumed_work = 100.0
        """The counted work so far, in approximate microseconds."""
        self._rows = np.zeros(0, np.int64)
        self._unvetoed_rows = ~self._signals[self._vetoes].any(axis=0)

    def may_be_feasible(self) -> bool:
        """Return False only if it is proved that no unit within the weight limit computes the target, at any fan-in."""
        return self._is_constant or self._solve_program() is not None or not self.is_refuted

    @property
    def _is_constant(self) -> bool:
        return bool(self._on.all() or not self._on.any())

    def find_unit(self, sparse: bool = False, minimize_weights: bool = True) -> IndexedUnit | None:
        """Return a unit that computes the target, or None if none is found.

        If `sparse`, redundant synapses are removed first. If `minimize_weights`, the total weight is minimal, provided
        that the unit reads at most `max_branching_signals` signals.
        """
        if self._is_constant:
            return IndexedUnit((), int(not self._on.any()))
        weights = self._solve_program()
        if weights is None:
            return None
        if sparse:
            weights = self._remove_redundant_signals(weights)
        for scale in () if minimize_weights else _ROUNDING_SCALES:
            integer_weights = np.rint(scale * weights).astype(np.int64)
            if (np.abs(integer_weights) <= self._max_weights).all() and (unit := self._build_unit(integer_weights)):
                return unit
        if _is_fractional(weights).any():
            can_branch = self._usable.sum() <= self._max_branching_signals
            weights = self._solve_integer_program() if can_branch else self._round_iteratively(weights)
        return None if weights is None else self._build_unit(np.rint(weights).astype(np.int64))

    def get_conflict_rows(self) -> NDArray[np.int64]:
        """Return, after a failure, rows of the table that most likely suffice to prove infeasibility."""
        if not self._is_initialized:
            return self._rows
        ray = self._program.get_dual_ray()
        rows = self._rows if ray is None else self._rows[np.abs(ray) > _TOLERANCE]
        return np.flatnonzero(self._target != DONT_CARE)[rows]

    def _remove_redundant_signals(self, weights: Reals) -> Reals:
        """Disable each signal without which a solution exists, and return the new weights.

        Later signals go first, to limit depth.
        """
        for signal in reversed(range(len(weights))):
            if not self._usable[signal]:
                continue
            self._set_usable(signal, False)
            new_weights = weights if abs(weights[signal]) < _TOLERANCE else self._solve_program()
            if new_weights is None:
                self._set_usable(signal, True)
            else:
                weights = new_weights
        return weights

    def _set_usable(self, signal: int, is_usable: bool) -> None:
        self._usable[signal] = is_usable
        for column in range(signal, self._weight_column_count, len(self._max_weights)):
            self._program.set_bounds(column, 0, self._max_weights[signal] if is_usable else 0)

    def _solve_integer_program(self) -> Reals | None:
        """Solve the current program with integer weights and threshold. Return None if no solution is found."""
        self._program.require_integers()
        self.consumed_work += 5_000
        return self._solve_program()

    def _round_iteratively(self, initial_weights: Reals) -> Reals | None:
        """Repeatedly round the smallest fractional weight away from zero and solve again. Return None on failure."""
        weights: Reals | None = initial_weights
        for _ in range(2 * np.count_nonzero(initial_weights)):
            if weights is None or not (fractional := np.flatnonzero(_is_fractional(weights))).size:
                self.is_refuted = False
                return weights
            x = int(fractional[np.abs(weights[fractional]).argmin()])
            column, opposite = (x, x + len(initial_weights)) if weights[x] > 0 else (x + len(initial_weights), x)
            self._program.set_bounds(column, np.ceil(abs(weights[x])), self._max_weights[x])
            if opposite < self._weight_column_count:
                self._program.set_bounds(opposite, 0, 0)
            weights = self._solve_program()
        return None

    def _build_unit(self, weights: NDArray[np.int64]) -> IndexedUnit | None:
        """Return the unit with `weights` and vetoes that greedily cover its false positives, or None."""
        sums = self._compute_sums(weights)
        threshold = int(sums[self._on].min())
        misclassified = self._signals[:, ~self._on & (sums >= threshold)] > 0
        veto_cover = misclassified & self._vetoes[:, None]
        if not veto_cover.any(axis=0).all():
            return None
        vetoes = []
        while veto_cover.size:
            vetoes.append(int(veto_cover.sum(axis=1).argmax()))
            veto_cover = veto_cover[:, ~veto_cover[vetoes[-1]]]
        terms = tuple([(x, weight) for x, weight in enumerate(weights.tolist()) if weight])
        return IndexedUnit(terms, threshold, tuple(sorted(vetoes)))

    def _compute_sums(self, weights: np.ndarray) -> Reals:
        used = np.flatnonzero(weights)
        return weights[used].astype(np.float64) @ self._signals[used]

    @property
    def _weight_column_count(self) -> int:
        """The number of weight variables. A signed weight is the difference of two, whose sum is its magnitude."""
        return len(self._max_weights) * (1 if self._options.model == "mp" else 2)

    def _solve_program(self) -> Reals | None:
        """Solve the current program, adding violated rows until none remains.

        Return the weights, or None on failure.
        """
        if not self._is_initialized:
            self._initialize_program()
        signal_count = len(self._max_weights)
        while True:
            self._program.solve()
            pivots = self._program.get_iteration_count()
            self.consumed_work += (
                170 + len(self._rows) * self._weight_column_count * (8 + pivots) / 550 + self._signals.size / 1_500
            )
            solution = self._program.get_values()
            if solution is None:
                infeasible = self._program.get_status() == Status.INFEASIBLE
                uncapped = self._options.max_weight <= _WEIGHT_CAP or self._usable.sum() <= _SIGNALS_WITHIN_CAP
                self.is_refuted = bool(infeasible and uncapped)
                return None
            weights = solution[:signal_count] - (0 if self._options.model == "mp" else solution[signal_count:-1])
            if len(self._rows) == self._unvetoed_rows.sum():
                return weights
            sums = self._compute_sums(weights) - solution[-1]
            shortfall = np.where(self._on, -sums, sums + 1) * self._unvetoed_rows
            shortfall[self._rows] = 0
            misclassified = np.flatnonzero(shortfall > _TOLERANCE)
            if not len(misclassified):
                return weights
            misclassified = misclassified[np.argsort(-shortfall[misclassified], kind="stable")]
            self._add_rows(
                np.append(
                    misclassified[: _ROWS_PER_ROUND // 2],
                    sample_evenly(misclassified[_ROWS_PER_ROUND // 2 :], _ROWS_PER_ROUND // 2),
                )
            )

    def _initialize_program(self) -> None:
        """Reset the solver to a program that minimizes the weight sum, subject to an initial sample of the rows."""
        self._program, self._is_initialized = _get_thread_program(), True
        self._program.clear()
        column_count = self._weight_column_count
        upper = np.resize(self._max_weights * self._usable, column_count)
        costs, lower = np.append(np.ones(column_count), 0), np.append(np.zeros(column_count), -np.inf)
        self._program.add_columns(costs, lower, np.append(upper, np.inf))
        sides = [np.flatnonzero(self._unvetoed_rows & (self._on == side)) for side in (ON, OFF)]
        is_short = sum(map(len, sides)) <= _INITIAL_ROW_COUNT
        self._add_rows(
            np.concatenate([rows if is_short else sample_evenly(rows, _INITIAL_ROW_COUNT // 2) for rows in sides])
        )

    def _add_rows(self, rows: NDArray[np.int64]) -> None:
        block = self._signals[:, rows].T.astype(np.float64)
        matrix = np.hstack([block, *([] if self._options.model == "mp" else [-block]), -np.ones((len(rows), 1))])
        row, column = np.nonzero(matrix)
        lower, upper = np.where(self._on[rows], 0, -np.inf), np.where(self._on[rows], np.inf, -1)
        self._program.add_rows(lower, upper, np.searchsorted(row, np.arange(len(rows))), column, matrix[row, column])
        self._rows = np.concatenate([self._rows, rows])


def _is_fractional(weights: Reals) -> NDArray[np.bool_]:
    return np.abs(weights - np.rint(weights)) > _TOLERANCE


def _get_thread_program() -> LinearProgram:
    if not hasattr(_local, "program"):
        _local.program = create_program(**_HIGHS_OPTIONS)
    return _local.program
