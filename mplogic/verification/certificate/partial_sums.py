"""Prove a step whose window has too many leaves for a truth table.

The leaves are assigned one at a time, keeping every distinct combination of partial sums (a state) that the window's
nodes can reach. A chain of gates or a few wide units have few states.
"""

from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.jit.records import Record, define_record
from mplogic.verification.certificate.steps import Steps

MAX_CELLS = 1 << 23
_INITIAL_CELLS = 1 << 16
_MAX_WORK = 3_000_000_000
"""The work limit for one step, which amounts to a few seconds."""
_MAX_COLUMNS = 2048
_MAX_UNPRUNED_STATES = 16
_UNDECIDED = -1


@define_record
class PartialSumsState(Record):
    work: int
    requested_cells: int
    """The size of the last capacity request. A step that failed for lack of cells may be retried with more."""


class PartialSums(NamedTuple):
    """The workspace. Each column is a node of the window, and the last two columns are the old and the new step."""

    state: PartialSumsState
    weight: Integers
    """A flattened (signal, column) matrix. The signals are the leaves, followed by the columns."""
    states: Integers
    """A flattened (state, column) matrix of the partial sums minus the thresholds."""
    low: Integers
    high: Integers
    """Per column: the bounds of the terms that are not yet added. Once both are 0, the column is decided."""
    is_closed: Integers
    outcome: Integers
    is_relevant: Integers
    """Per column, for the current state: its value if that is determined, and whether an undecided column reads it."""
    buckets: Integers


def create_partial_sums(cell_count: int = _INITIAL_CELLS) -> PartialSums:
    weight, states, buckets = (np.zeros(size, np.int64) for size in (cell_count, cell_count, cell_count // 2))
    low, high, is_closed, outcome, is_relevant = np.zeros((5, _MAX_COLUMNS), np.int64)
    return PartialSums(PartialSumsState(), weight, states, low, high, is_closed, outcome, is_relevant, buckets)


def prove_by_partial_sums(
    steps: Steps, sums: PartialSums, slot: Integers, columns: Integers, leaf_count: int, column_count: int
) -> bool:
    """Return whether the last two of the `column_count` steps in `columns` agree for all values of the leaves.

    `slot` maps a node to its signal index. If the last step is linear, its sum must also be its threshold or one less.
    The result is also False if the capacity or the work limit is exceeded.
    """
    if column_count > _MAX_COLUMNS or not _request_cells(sums, (leaf_count + column_count) * column_count):
        return False
    for cell in range((leaf_count + column_count) * column_count):
        sums.weight[cell] = 0
    term_count = 0
    for column in range(column_count):
        step = columns[column]
        term_count += steps.start[step + 1] - steps.start[step]
        sums.states[column] = -steps.threshold[step]
        sums.low[column] = sums.high[column] = sums.is_closed[column] = 0
        for term in range(steps.start[step], steps.start[step + 1]):
            sums.weight[slot[steps.source[term]] * column_count + column] += steps.weight[term]
    for signal in range(leaf_count + column_count):
        _update_bounds(sums, signal, column_count, 1)
    state_count, linear = 1, int(steps.linear[columns[column_count - 1]] != 0)
    for leaf in range(leaf_count):
        sums.state.work += 2 * state_count * (10 * column_count + 3 * term_count * (state_count > _MAX_UNPRUNED_STATES))
        if sums.state.work > _MAX_WORK or not _request_cells(sums, 4 * state_count * column_count):
            return False
        for state in range(state_count):
            for column in range(column_count):
                cell = state * column_count + column
                sums.states[state_count * column_count + cell] = (
                    sums.states[cell] + sums.weight[leaf * column_count + column]
                )
        _update_bounds(sums, leaf, column_count, -1)
        for column in range(column_count - 2):
            if sums.low[column] == sums.high[column] and not sums.is_closed[column]:
                _close_column(sums, column, leaf_count, column_count, 2 * state_count)
        for state in range(2 * state_count if state_count > _MAX_UNPRUNED_STATES else 0):
            _compute_outcomes(steps, sums, slot, columns[:column_count], leaf_count, leaf, state)
            _saturate_sums(steps, sums, slot, columns[:column_count], leaf_count, state)
        state_count = _deduplicate_states(sums, column_count, 2 * state_count, linear)
    for state in range(1, state_count + 1):
        old, new = sums.states[state * column_count - 2], sums.states[state * column_count - 1]
        if (old >= 0) != (new >= 0) or (linear and not -1 <= new <= 0):
            return False
    return True


def _request_cells(sums: PartialSums, cell_count: int) -> bool:
    """Record a request for `cell_count` cells, and return whether the workspace has that capacity."""
    sums.state.requested_cells = cell_count
    return cell_count <= len(sums.states)


def _update_bounds(sums: PartialSums, signal: int, column_count: int, sign: int) -> None:
    """Add the weights of `signal` to every column's bounds if `sign` is 1, or remove them if it is -1."""
    for column in range(column_count):
        sums.low[column] += sign * min(sums.weight[signal * column_count + column], 0)
        sums.high[column] += sign * max(sums.weight[signal * column_count + column], 0)


def _close_column(sums: PartialSums, column: int, leaf_count: int, column_count: int, state_count: int) -> None:
    """Propagate a decided column's value to its readers, and clear its sum in every state."""
    for state in range(state_count):
        if sums.states[state * column_count + column] >= 0:
            for reader in range(column + 1, column_count):
                sums.states[state * column_count + reader] += sums.weight[(leaf_count + column) * column_count + reader]
        sums.states[state * column_count + column] = 0
    sums.is_closed[column] = 1
    _update_bounds(sums, leaf_count + column, column_count, -1)


def _compute_outcomes(
    steps: Steps, sums: PartialSums, slot: Integers, columns: Integers, leaf_count: int, leaf: int, state: int
) -> None:
    """Set `sums.outcome` for the columns that `state` determines, whatever the leaves after `leaf` are.

    A linear last column always stays undecided.
    """
    column_count = len(columns)
    for column in range(column_count):
        step, low = columns[column], sums.states[state * column_count + column]
        high = low
        for term in range(steps.start[step], steps.start[step + (not sums.is_closed[column])]):
            signal, weight = slot[steps.source[term]], steps.weight[term]
            if signal > leaf and (signal < leaf_count or not sums.is_closed[signal - leaf_count]):
                value = _UNDECIDED if signal < leaf_count else sums.outcome[signal - leaf_count]
                low += min(weight, 0) if value == _UNDECIDED else weight * value
                high += max(weight, 0) if value == _UNDECIDED else weight * value
        needs_exact_sum = column == column_count - 1 and steps.linear[step] != 0
        sums.outcome[column] = _UNDECIDED if needs_exact_sum or low < 0 <= high else int(low >= 0)
        sums.is_relevant[column] = column >= column_count - 2


def _saturate_sums(
    steps: Steps, sums: PartialSums, slot: Integers, columns: Integers, leaf_count: int, state: int
) -> None:
    """Saturate the sums of determined columns, and of those that only such columns read, so that more states merge."""
    column_count = len(columns)
    for column in range(column_count - 1, -1, -1):
        if sums.is_closed[column]:
            continue
        if sums.is_relevant[column] and sums.outcome[column] == _UNDECIDED:
            for term in range(steps.start[columns[column]], steps.start[columns[column] + 1]):
                if slot[steps.source[term]] >= leaf_count:
                    sums.is_relevant[slot[steps.source[term]] - leaf_count] = 1
        else:
            fires = sums.is_relevant[column] and sums.outcome[column]
            sums.states[state * column_count + column] = -sums.low[column] if fires else -1 - sums.high[column]


def _deduplicate_states(sums: PartialSums, column_count: int, state_count: int, linear: int) -> int:
    """Clamp the sums whose sign can no longer change, remove duplicate states, and return the new state count.

    If `linear` is 1, the last column is not clamped.
    """
    bucket_count, distinct_count = 2 * state_count, 0
    for bucket in range(bucket_count):
        sums.buckets[bucket] = -1
    for state in range(state_count):
        key = 0
        for column in range(column_count):
            value = sums.states[state * column_count + column]
            if column < column_count - linear:
                value = min(max(value, -1 - sums.high[column]), -sums.low[column])
            sums.states[distinct_count * column_count + column] = value
            key = (key * 1_000_003 + value) & 0xFF_FFFF_FFFF
        bucket = key * 40_503 % 2_147_483_647 % bucket_count
        while sums.buckets[bucket] >= 0 and not _are_states_equal(
            sums, column_count, sums.buckets[bucket], distinct_count
        ):
            bucket = (bucket + 1) % bucket_count
        if sums.buckets[bucket] < 0:
            sums.buckets[bucket] = distinct_count
            distinct_count += 1
    return distinct_count


def _are_states_equal(sums: PartialSums, column_count: int, left_state: int, right_state: int) -> bool:
    column = 0
    while (
        column < column_count
        and sums.states[left_state * column_count + column] == sums.states[right_state * column_count + column]
    ):
        column += 1
    return column == column_count
