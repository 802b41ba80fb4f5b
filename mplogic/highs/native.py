"""The back end of `LinearProgram` that calls highspy."""

from collections.abc import Callable, Mapping

import highspy
import numpy as np

from mplogic.highs.program import FEASIBLE_SOLUTION, OptionValue, Reals

_POLL_SECONDS = 0.1


class NativeProgram:
    """A `LinearProgram` in highspy."""

    def __init__(self, options: Mapping[str, OptionValue]) -> None:
        # "threads" must stay unset: HiGHS has one scheduler per process, and refuses to run if the number differs.
        self._highs = highspy.Highs()
        for name, value in options.items():
            self._highs.setOptionValue(name, value)

    def clear(self) -> None:
        self._highs.clearModel()

    def add_columns(self, costs: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
        empty = np.zeros(0, np.int32)
        self._highs.addCols(len(costs), costs, lower, upper, 0, empty, empty, np.zeros(0))

    def add_rows(
        self, lower: np.ndarray, upper: np.ndarray, starts: np.ndarray, columns: np.ndarray, values: np.ndarray
    ) -> None:
        starts, columns = starts.astype(np.int32), columns.astype(np.int32)
        self._highs.addRows(len(lower), lower, upper, len(values), starts, columns, values)

    def set_bounds(self, column: int, lower: float, upper: float) -> None:
        self._highs.changeColBounds(column, lower, upper)

    def require_integers(self) -> None:
        count = self._highs.getNumCol()
        self._highs.changeColsIntegrality(count, np.arange(count, dtype=np.int32), np.ones(count, np.uint8))

    def solve(self, should_stop: Callable[[], bool] | None = None) -> None:
        if should_stop is None:
            self._highs.run()
            return
        from concurrent.futures import ThreadPoolExecutor, wait

        with ThreadPoolExecutor(1) as executor:  # the calling thread must stay free to handle Ctrl-C
            try:
                future = executor.submit(self._highs.run)
                while not (future.done() or should_stop()):
                    wait([future], _POLL_SECONDS)
            finally:
                self._highs.setOptionValue("time_limit", 0.0)
        self._highs.setOptionValue("time_limit", np.inf)
        future.result()

    def get_status(self) -> int:
        return int(self._highs.getModelStatus())

    def get_iteration_count(self) -> int:
        return max(int(self._highs.getInfoValue("simplex_iteration_count")[1]), 0)

    def get_values(self) -> Reals | None:
        if self._highs.getInfoValue("primal_solution_status")[1] != FEASIBLE_SOLUTION:
            return None
        return np.array(self._highs.getSolution().col_value)

    def get_row_duals(self) -> Reals:
        return np.array(self._highs.getSolution().row_dual)

    def get_dual_ray(self) -> Reals | None:
        _, has_ray, ray = self._highs.getDualRay()  # type: ignore[attr-defined]  # missing from the stubs
        return np.asarray(ray) if has_ray else None
