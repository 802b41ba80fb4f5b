"""The accumulator to which the engines of a query report solutions."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from mplogic.base import limits

Goal = Literal["one", "all", "count"]


class Collector:
    """Counts the solutions of a query, and stores those that its `goal` needs.

    Args:
        input_count: The number of the source's inputs.
        support: The inputs to which the engines assign values.
        default_row: The value of every other input, or None if all their values are solutions.
    """

    def __init__(self, goal: Goal, input_count: int, support: list[int], default_row: list[int] | None) -> None:
        self.goal, self.has_seen_solution = goal, False
        self._input_count, self._support = input_count, support
        self._default_row = np.array(default_row or [0] * input_count, np.uint8)
        self._free_inputs = sorted(set(range(input_count)) - set(support)) if default_row is None else []
        self.clear_solutions()

    def clear_solutions(self) -> None:
        """Discard the solutions of an engine that did not finish."""
        self.count = 0
        self._blocks = [np.zeros((0, len(self._support)), np.uint8)]

    @property
    def is_satisfied(self) -> bool:
        """Whether no further solution is needed."""
        return self.goal == "one" and self.count > 0

    def add_solutions(self, row_count: int, get_rows: Callable[[], np.ndarray]) -> None:
        """Record `row_count` new solutions. `get_rows` returns them as (rows, support) bits, if they are needed."""
        self.count += row_count << len(self._free_inputs)
        self.has_seen_solution |= row_count > 0
        if self.goal == "all":
            limits.check_limit(self.count * self._input_count, limits.SOLUTION_BITS, "or more bits of listed solutions")
        if row_count and self.goal != "count":
            self._blocks.append(get_rows()[: 1 if self.goal == "one" else None])

    def get_rows(self) -> np.ndarray:
        """Return the stored solutions as (rows, inputs) bits, in ascending order."""
        assigned = np.concatenate(self._blocks)
        rows = np.tile(self._default_row, (len(assigned), 1))
        rows[:, self._support] = assigned
        for index in self._free_inputs if len(rows) else ():
            rows = np.concatenate([rows, rows])
            rows[len(rows) // 2 :, index] = 1
        return rows[np.lexsort(np.packbits(rows, axis=1).T[::-1])] if len(rows) > 1 else rows
