"""The back end of `LinearProgram` for Pyodide, which has no highspy. It calls npm's `highs` package.

The host must load that package and register it as the module `highs_js`.
"""

import sys
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import highs_js
import numpy as np
from pyodide.ffi import to_js

from mplogic.highs.program import FEASIBLE_SOLUTION, OptionValue, Reals, Status

_TIME_SLICE_SECONDS = 0.25


class WebAssemblyProgram:
    """A `LinearProgram` in HiGHS's WebAssembly build. Keyword arguments become the fields of a JavaScript object."""

    def __init__(self, options: Mapping[str, OptionValue]) -> None:
        self._model = highs_js.createModel()
        weakref.finalize(self, self._model.dispose)  # JavaScript's garbage collector does not free the model
        self._column_count = 0
        for name, value in options.items():
            self._model.options.set(name, value)

    def clear(self) -> None:
        self._model.clearModel()
        self._column_count = 0

    def add_columns(self, costs: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
        first, self._column_count = self._column_count, self._column_count + len(costs)
        self._model.addVars(_to_reals(lower), _to_reals(upper))
        self._model.changeColsCost(self._select_columns(first), _to_reals(costs))

    def add_rows(
        self, lower: np.ndarray, upper: np.ndarray, starts: np.ndarray, columns: np.ndarray, values: np.ndarray
    ) -> None:
        matrix = {
            "format": "csr",
            "numRows": len(lower),
            "numCols": self._column_count,
            "starts": _to_indices(np.append(starts, len(values))),
            "indices": _to_indices(columns),
            "values": _to_reals(values),
        }
        self._model.addRows(lower=_to_reals(lower), upper=_to_reals(upper), matrix=to_js(matrix))

    def set_bounds(self, column: int, lower: float, upper: float) -> None:
        self._model.changeColBounds(int(column), float(lower), float(upper))

    def require_integers(self) -> None:
        self._model.changeColsIntegrality(self._select_columns(0), _to_indices(np.ones(self._column_count)))

    def solve(self, should_stop: Callable[[], bool] | None = None) -> None:
        if should_stop is None:
            self._model.run()
            return
        while True:  # there are no threads, so the solver runs in time slices and resumes from its basis
            self._model.options.set("time_limit", self._model.getRunTime() + _TIME_SLICE_SECONDS)
            self._model.run()
            if self.get_status() != Status.TIME_LIMIT or should_stop():
                break
        self._model.options.set("time_limit", sys.float_info.max)  # infinity is rejected

    def get_status(self) -> int:
        return self._model.getModelStatus()

    def get_iteration_count(self) -> int:
        return max(self._model.info.get("simplex_iteration_count"), 0)

    def get_values(self) -> Reals | None:
        if self._model.info.get("primal_solution_status") != FEASIBLE_SOLUTION:
            return None
        return _from_reals(self._model.getSolution().colValue)

    def get_row_duals(self) -> Reals:
        return _from_reals(self._model.getSolution().rowDual)

    def get_dual_ray(self) -> Reals | None:
        ray = self._model.getDualRay()
        return None if ray is None else _from_reals(ray.values)

    def _select_columns(self, first: int) -> Any:
        """Return the selection of the columns from `first` to the last."""
        return to_js({"kind": "range", "from": first, "to": self._column_count - 1})


def _to_reals(array: np.ndarray) -> Any:
    return to_js(np.ascontiguousarray(array, np.float64))


def _to_indices(array: np.ndarray) -> Any:
    return to_js(np.ascontiguousarray(array, np.int32))


def _from_reals(typed_array: Any) -> Reals:
    return np.frombuffer(typed_array.to_bytes(), np.float64)
