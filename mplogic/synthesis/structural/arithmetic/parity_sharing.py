"""Extract common subsets from the rows of a binary matrix, as by Paar (1997), but with any cost per parity.

A parity of `n` signals costs far less than `n - 1` two-input XORs, so subsets of several columns are extracted too.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

_SEED_COLUMNS, _MAX_SUBSET_SIZE = 16, 7
_MAX_RESTARTS, _RESTART_ENTRIES = 12, 12_000
"""The search is repeated with other ties until it has handled about `_RESTART_ENTRIES` ones of the matrix."""


def share_parities(matrix: NDArray[np.bool_], get_cost: Callable[[int], float]) -> list[list[int]]:
    """Return parities that compute the rows of `matrix`, which come last. `get_cost` maps an operand count to a cost.

    Each parity lists its operands, which are numbered from 0: the columns, and then the parities.
    """
    max_size = max(int(matrix.sum(axis=1).max()), _MAX_SUBSET_SIZE)
    costs = np.array([get_cost(size) for size in range(max_size + 2)], np.float32)
    restart_count = min(1 + _RESTART_ENTRIES // (1 + int(matrix.sum())), _MAX_RESTARTS)
    solutions = [[np.flatnonzero(row).tolist() for row in matrix]]
    solutions += [_extract_subsets(matrix, costs, seed) for seed in range(restart_count)]
    return min(solutions, key=lambda parities: sum(costs[len(parity)] for parity in parities))


def _extract_subsets(matrix: NDArray[np.bool_], costs: NDArray[np.float32], seed: int) -> list[list[int]]:
    """Run the greedy extraction once, with ties broken by `seed`. See `share_parities` for the result."""
    random, column_count = np.random.default_rng(seed), matrix.shape[1]
    rows = np.zeros((len(matrix), column_count + int(matrix.sum()) // 2 + 1), np.float32)
    rows[:, :column_count] = matrix
    # Costs rise in steps. Smoothing them credits a subset that only brings a row nearer to the next step.
    values = np.concatenate([[0, 0], np.convolve(costs, [0.25, 0.5, 0.25], "valid")[1:]])
    parities: list[list[int]] = []
    identical_columns: dict[bytes, list[int]] = {}
    for index, column in enumerate(matrix.T if seed % 2 == 0 else ()):
        identical_columns.setdefault(column.tobytes(), []).append(index)
    subsets = [x for x in identical_columns.values() if len(x) > 1 and matrix[:, x[0]].sum() > 2]
    while subset := subsets.pop() if subsets else _find_best_subset(rows[:, :column_count], costs, values, random):
        has_subset = rows[:, subset].all(axis=1)
        rows[np.ix_(has_subset, subset)], rows[has_subset, column_count] = 0, 1
        parities.append(subset)
        column_count += 1
    return parities + [np.flatnonzero(row).tolist() for row in rows]


def _find_best_subset(
    rows: NDArray[np.float32], costs: NDArray[np.float32], values: NDArray[np.float64], random: np.random.Generator
) -> list[int]:
    """Grow a subset from each of the densest columns, and return the one that gains most. Empty if none gains.

    `costs` and `values` are indexed by an operand count: the cost of a new parity, and the smoothed cost of a row.
    """
    sizes, column_count = rows.sum(axis=1).astype(np.int64), rows.shape[1]
    members = [np.argsort(-rows.sum(axis=0) - random.random(column_count))[:_SEED_COLUMNS]]
    has_subset, best_score, best = rows[:, members[0]].T.copy(), 1e-6, []
    for size in range(2, min(_MAX_SUBSET_SIZE, column_count) + 1):
        savings = (values[sizes] - values[np.maximum(sizes - size + 1, 0)]).astype(np.float32)
        gains = (has_subset * savings) @ rows + 1e-3 * random.random(column_count)
        gains[np.arange(len(gains)), members] = -1
        members.append(gains.argmax(axis=1))
        has_subset *= rows[:, members[-1]].T
        # A large subset uses up more columns, which later subsets would have shared.
        scores = (has_subset @ savings - costs[size]) * (has_subset.sum(axis=1) > 1) / (size - 1) ** 0.5
        if scores.max() > best_score:
            best_score, best = scores.max(), [int(columns[scores.argmax()]) for columns in members]
    return best
