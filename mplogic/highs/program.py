"""The interface to HiGHS, and the selection of its back end."""

import sys
from collections.abc import Callable
from enum import IntEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
OptionValue = bool | int | float | str
FEASIBLE_SOLUTION = 2
"""The value of HiGHS's `primal_solution_status` if there is a feasible solution."""


class Status(IntEnum):
    """The model statuses that callers distinguish, with HiGHS's codes. Any other code means no conclusion."""

    OPTIMAL = 7
    INFEASIBLE = 8
    TIME_LIMIT = 13


class LinearProgram(Protocol):
    """An incremental minimization problem. After a change, the next solve starts from the previous basis."""

    def clear(self) -> None:
        """Remove all columns and rows, and keep the options."""

    def add_columns(self, costs: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
        """Add one variable for each of `costs`, between `lower` and `upper`. Bounds may be infinite."""

    def add_rows(
        self, lower: np.ndarray, upper: np.ndarray, starts: np.ndarray, columns: np.ndarray, values: np.ndarray
    ) -> None:
        """Add the constraints `lower <= matrix @ x <= upper`.

        Row `i` of the matrix has the entries of `columns` and `values` from `starts[i]` up to the next start.
        """

    def set_bounds(self, column: int, lower: float, upper: float) -> None:
        """Replace the bounds of the variable `column`."""

    def require_integers(self) -> None:
        """Restrict every variable to integers."""

    def solve(self, should_stop: Callable[[], bool] | None = None) -> None:
        """Run the solver. `should_stop` is polled meanwhile, and ends the run with `Status.TIME_LIMIT`."""

    def get_status(self) -> int:
        """Return the model status of the last solve, for comparison with a `Status`."""

    def get_iteration_count(self) -> int:
        """Return the number of simplex iterations of the last solve."""

    def get_values(self) -> Reals | None:
        """Return the value of each variable, or None if the last solve found no feasible solution."""

    def get_row_duals(self) -> Reals:
        """Return the dual value of each row at the optimum."""

    def get_dual_ray(self) -> Reals | None:
        """Return the multiplier of each row in a certificate of infeasibility, or None if there is none."""


def create_program(**options: OptionValue) -> LinearProgram:
    """Return an empty program with the HiGHS `options`. It prints nothing.

    >>> program = create_program()
    >>> program.add_columns(np.array([1.0]), np.array([2.0]), np.array([np.inf]))
    >>> program.solve()
    >>> program.get_status() == Status.OPTIMAL, program.get_values()
    (True, array([2.]))
    """
    options = {"output_flag": False} | options
    if sys.platform == "emscripten":
        from mplogic.highs.webassembly import WebAssemblyProgram

        return WebAssemblyProgram(options)
    from mplogic.highs.native import NativeProgram

    return NativeProgram(options)
