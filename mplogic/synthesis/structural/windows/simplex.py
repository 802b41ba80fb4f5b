"""Finding small integer weights that separate two sets of rows of a truth table.

The linear program minimizes the total cost of the absolute weights, and is solved by the simplex method on its dual.
There each row is a column, so only rows that the current weights misclassify are examined. Passes solve several hundred
thousand of these per second inside kernels, which is why no solver library is used.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mplogic.graph.bit_sliced import add_masked, broadcast_lanes, compare_lanes, get_lane
from mplogic.graph.graph import Integers
from mplogic.jit.kernels import count_trailing_zeros
from mplogic.jit.records import Record, define_record

FORBIDDEN_COST = 1e9
"""The cost of a sign that a weight may not have."""
ON, OFF = 0, 1
"""The table rows that hold the on-set and the off-set."""

_MAX_BASIS_SIZE = 64
"""The capacity for the variables and the threshold."""
_FIXED_POINT_SCALE = 512
_EPSILON = 1e-7
_UNBOUNDED = 1e30
_MAX_PIVOTS = 200
_MAX_WEIGHT = 4000.0
Reals = NDArray[np.float64]


@define_record
class ProblemState(Record):
    variable_count: int
    threshold_cost: int
    threshold: int
    """The threshold of the solution, whose weights are `Problem.weight`."""
    free_count: int
    """The number of variables whose slack is nonbasic. Only their weights can be nonzero."""
    basis_size: int
    """The size of the basis, padded to whole vector registers."""
    active_count: int
    """The number of nonzero weights."""
    next_word: int
    """The word at which the search for a misclassified row resumes."""
    work: int


class Problem(NamedTuple):
    """A separation problem and its simplex state. The threshold is one more variable, after the others.

    The arrays from `signal` to `inverse` are indexed by variable, and those from `basic` to `ratio_bits` by basis
    position.
    """

    state: ProblemState
    signal: Integers
    """The variable's row in the table."""
    positive_cost: Reals
    negative_cost: Reals
    weight: Integers
    """The integer weights of the solution."""
    real_weight: Reals
    basis_index: Integers
    """The basis position of the variable's slack, or -1."""
    slack: Reals
    """The bound at which the variable's slack lies while it is nonbasic."""
    inverse: Reals
    """The variable's column of the basis inverse."""
    free: Integers
    """The variables whose slack is nonbasic."""
    basic: Integers
    """The variable whose slack is at this basis position, or -1 for a table row."""
    basic_signal: Integers
    basic_mask: Integers
    """For a variable's slack, `basic_signal` is its table row and `basic_mask` is 1. Otherwise both are 0."""
    value: Reals
    lower_bound: Reals
    upper_bound: Reals
    """`lower_bound` and `upper_bound` limit `value`."""
    column: Reals
    ratio: Reals
    ratio_bits: Integers
    """An integer view of `ratio`. Positive floats are ordered like their bits, and integers are faster to search."""
    active_signal: Integers
    active_weight: Integers


def create_problem() -> Problem:
    integer_arrays = {
        name: np.zeros(_MAX_BASIS_SIZE, np.int64)
        for name, annotation in Problem.__annotations__.items()
        if annotation is Integers
    }
    real_arrays = {
        name: np.zeros(_MAX_BASIS_SIZE) for name, annotation in Problem.__annotations__.items() if annotation is Reals
    }
    real_arrays["inverse"] = np.zeros((_MAX_BASIS_SIZE, _MAX_BASIS_SIZE + 8))
    integer_arrays["ratio_bits"] = real_arrays["ratio"].view(np.int64)
    return Problem(ProblemState(), **integer_arrays, **real_arrays)  # type: ignore[arg-type]


def add_variable(problem: Problem, signal: int, positive_cost: float, negative_cost: float) -> None:
    """Add a weight for the table row `signal`, with its cost per unit of positive and of negative value."""
    index = problem.state.variable_count
    problem.signal[index] = signal
    problem.positive_cost[index] = positive_cost
    problem.negative_cost[index] = negative_cost
    problem.state.variable_count += 1


def solve_separation(problem: Problem, table: Integers, word_count: int, exact: bool) -> bool:
    """Find weights whose sum reaches the threshold on the ON rows of `table` and not on the OFF rows; return success.

    If `exact`, the sum must equal the threshold on the former and be one less on the latter.
    """
    count = problem.state.variable_count
    problem.positive_cost[count] = problem.negative_cost[count] = 1e-3 + problem.state.threshold_cost
    problem.state.basis_size, problem.state.free_count, problem.state.next_word = count + 8 & ~7, 0, 0
    for p in range(problem.state.basis_size):
        problem.real_weight[p] = problem.value[p] = 0.0
        _set_basic(problem, p if p <= count else -1, p)
    for _ in range(_MAX_PIVOTS):
        problem.state.work += 100 + 5 * count
        entering = -1
        for j in problem.free[: problem.state.free_count]:
            weight = problem.real_weight[j]
            if abs(weight) > _MAX_WEIGHT and j < count:
                return False
            if weight * problem.slack[j] > 0 and abs(weight) > _EPSILON:
                entering = max(entering, j)
        if entering >= 0:
            bounded = _enter_slack(problem, entering)
        else:
            row = _find_violated_row(problem, table, word_count, exact)
            if row < 0:
                return _round_solution(problem, table, word_count, exact)
            bounded = _enter_row(problem, table, row)
        if not bounded:
            return False
    return False


def _set_basic(problem: Problem, variable: int, position: int) -> None:
    """Assign the basis `position` to the slack of `variable`, or to a table row if `variable` is -1."""
    problem.basic[position], problem.basic_mask[position] = variable, 0 <= variable < problem.state.variable_count
    problem.basic_signal[position], problem.lower_bound[position], problem.upper_bound[position] = 0, 0.0, _UNBOUNDED
    if variable >= 0:
        problem.basis_index[variable] = position
        problem.basic_signal[position] = problem.signal[variable] * problem.basic_mask[position]
        problem.lower_bound[position] = -problem.positive_cost[variable]
        problem.upper_bound[position] = (
            problem.negative_cost[variable] if problem.negative_cost[variable] < FORBIDDEN_COST else _UNBOUNDED
        )


def _round_active_weights(problem: Problem, scale: float) -> int:
    """Round the free variables' weights times `scale` into `weight`, list the nonzero ones, and return their count."""
    active_count = 0
    for j in problem.free[: problem.state.free_count]:
        weight = problem.weight[j] = int(np.floor(problem.real_weight[j] * scale + 0.5))
        problem.active_signal[active_count], problem.active_weight[active_count] = problem.signal[j], weight
        active_count += weight != 0 and j < problem.state.variable_count
    problem.state.active_count = active_count
    return active_count


def _find_violated_row(problem: Problem, table: Integers, word_count: int, exact: bool) -> int:
    """Return a row that the weights violate strongly, or -1. The search ends one word after the first hit."""
    active_count = _round_active_weights(problem, float(_FIXED_POINT_SCALE))
    threshold = int(np.floor(problem.real_weight[problem.state.variable_count] * _FIXED_POINT_SCALE + 0.5))
    worst, violation, remaining_words, word = -1, active_count + 8, word_count, problem.state.next_word
    while remaining_words:
        on, off = table[ON, word], table[OFF, word]
        if on | off:
            problem.state.work += 6 + active_count
            sums = add_masked(broadcast_lanes(-threshold), off, _FIXED_POINT_SCALE)
            for i in range(active_count):
                sums = add_masked(sums, table[problem.active_signal[i], word], problem.active_weight[i])
            low, high = (on | off, on | off) if exact else (on, off)
            while True:
                misclassified = low & ~compare_lanes(sums, -violation) | high & compare_lanes(sums, violation + 1)
                if not misclassified:
                    break
                remaining_words = min(remaining_words, 2)
                worst = 64 * word + count_trailing_zeros(misclassified)
                violation = abs(get_lane(sums, count_trailing_zeros(misclassified)))
        remaining_words, word = remaining_words - 1, (word + 5) & (word_count - 1)
    problem.state.next_word = word
    return worst


def _enter_row(problem: Problem, table: Integers, row: int) -> bool:
    """Pivot the table row `row` into the basis. Return False if the dual is unbounded, so that no weights exist."""
    count = problem.state.variable_count
    size = problem.state.basis_size
    word = row >> 6
    bit = row & 63
    column = problem.column
    gap = float(table[OFF, word] >> bit & 1)
    for p in range(size):
        column[p] = float(table[problem.basic_signal[p], word] >> bit & problem.basic_mask[p])
    if problem.basis_index[count] >= 0:
        column[problem.basis_index[count]] = -1.0
    for j in problem.free[: problem.state.free_count]:
        if j == count or table[problem.signal[j], word] >> bit & 1:
            sign = -1.0 if j == count else 1.0
            gap += sign * problem.real_weight[j]
            for p in range(size):
                column[p] += sign * problem.inverse[j, p]
    sign = -1.0 if gap > 0 else 1.0
    for p in range(size):
        column[p] *= sign
    leaving, step = _run_ratio_test(problem, 1.0)
    if leaving < 0:
        return False
    _apply_pivot(problem, leaving, step, abs(gap))
    _set_basic(problem, -1, leaving)
    problem.value[leaving] = step
    return True


def _enter_slack(problem: Problem, j: int) -> bool:
    """Handle the weight `j` crossing zero: it changes sign or becomes zero. Return False if the dual is unbounded."""
    size, direction = problem.state.basis_size, 1.0 if problem.slack[j] < 0 else -1.0
    for p in range(size):
        problem.column[p] = problem.inverse[j, p]
    leaving, step = _run_ratio_test(problem, direction)
    span = problem.positive_cost[j] + problem.negative_cost[j]
    if leaving < 0 or step > span:
        for p in range(size):
            problem.value[p] -= direction * span * problem.column[p]
        problem.slack[j] += direction * span
        return span < FORBIDDEN_COST
    _apply_pivot(problem, leaving, direction * step, -problem.real_weight[j])
    _set_basic(problem, j, leaving)
    problem.value[leaving], problem.real_weight[j] = problem.slack[j] + direction * step, 0.0
    problem.state.free_count -= 1
    for index in range(problem.state.free_count):
        if problem.free[index] == j:
            problem.free[index] = problem.free[problem.state.free_count]
    return True


def _run_ratio_test(problem: Problem, direction: float) -> tuple[int, float]:
    """Return the basis position whose value reaches a bound first, or -1, and the step length.

    The loops are branch-free.
    """
    size, first = problem.state.basis_size, (1 << 63) - 1
    for p in range(size):
        rate = direction * problem.column[p]
        below, above = problem.value[p] - problem.lower_bound[p], problem.upper_bound[p] - problem.value[p]
        distance = abs(max(below * rate, -above * rate)) + _UNBOUNDED * (abs(rate) <= _EPSILON)
        problem.ratio[p] = distance / (rate * rate + 1e-30)
    for p in range(size):
        first = min(first, problem.ratio_bits[p] & -_MAX_BASIS_SIZE | p)
    leaving = int(first & _MAX_BASIS_SIZE - 1)
    return (leaving, problem.ratio[leaving]) if problem.ratio[leaving] < FORBIDDEN_COST else (-1, FORBIDDEN_COST)


def _apply_pivot(problem: Problem, leaving: int, step: float, reduced_cost: float) -> None:
    """Update the values, the basis inverse and the weights for a pivot on the basis position `leaving`."""
    size, column, inverse = problem.state.basis_size, problem.column, problem.inverse
    pivot = column[leaving]
    for p in range(size):
        problem.value[p] -= step * column[p]
    freed = problem.basic[leaving]
    if freed >= 0:
        for p in range(size):
            inverse[freed, p] = 0.0
        inverse[freed, leaving], problem.basis_index[freed], problem.free[problem.state.free_count] = 1.0, -1, freed
        problem.state.free_count += 1
        problem.slack[freed] = (
            problem.upper_bound[leaving] if problem.value[leaving] > 0 else problem.lower_bound[leaving]
        )
    for j in problem.free[: problem.state.free_count]:
        if abs(inverse[j, leaving]) > 1e-12:
            factor = inverse[j, leaving] / pivot
            for p in range(size):
                inverse[j, p] -= factor * column[p]
            inverse[j, leaving] = factor
            problem.real_weight[j] += reduced_cost * factor


def _round_solution(problem: Problem, table: Integers, word_count: int, exact: bool) -> bool:
    """Scale the weights up until their rounded values separate the rows, and return whether they do."""
    for j in range(problem.state.variable_count):
        problem.weight[j] = 0
    for scale in (1.0, 1.5, 2.0, 3.0, 4.0, 6.0):
        active_count = _round_active_weights(problem, scale)
        min_on, max_off = compute_sum_extremes(problem, table, word_count, active_count)
        problem.state.threshold = max(max_off + 1, min(min_on, 0))
        if exact:
            return min_on > max_off and _is_exact_sum(problem, table, word_count)
        if min_on > max_off:
            return True
    return False


def compute_sum_extremes(problem: Problem, table: Integers, word_count: int, active_count: int) -> tuple[int, int]:
    """Return the minimum sum of the first `active_count` active weights on an ON row, and the maximum on an OFF row."""
    min_on, max_off = 1 << 30, -(1 << 30)
    for word in range(word_count):
        sums = broadcast_lanes(0)
        for i in range(active_count):
            sums = add_masked(sums, table[problem.active_signal[i], word], problem.active_weight[i])
        while table[ON, word] & ~compare_lanes(sums, min_on):
            min_on = get_lane(sums, count_trailing_zeros(table[ON, word] & ~compare_lanes(sums, min_on)))
        while table[OFF, word] & compare_lanes(sums, max_off + 1):
            max_off = get_lane(sums, count_trailing_zeros(table[OFF, word] & compare_lanes(sums, max_off + 1)))
    problem.state.work += word_count * (6 + active_count)
    return min_on, max_off


def _is_exact_sum(problem: Problem, table: Integers, word_count: int) -> bool:
    """Return whether the sum is the threshold or one less on every row."""
    for word in range(word_count):
        sums = broadcast_lanes(-problem.state.threshold)
        for i in range(problem.state.active_count):
            sums = add_masked(sums, table[problem.active_signal[i], word], problem.active_weight[i])
        if compare_lanes(sums, 1) | ~compare_lanes(sums, -1):
            return False
    return True
