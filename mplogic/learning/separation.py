"""Prove that two sets of samples are not linearly separable.

A unit's sum is linear in its inputs. So no weights exist if a convex combination of the samples that should fire equals
one of the samples that should not. A linear program finds the combinations. They are then verified in exact integers
or, where that would be slow, by a rigorous bound on the rounding error.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mplogic.base import progress
from mplogic.highs.program import Status, create_program
from mplogic.net.integer_weights import to_decimal_fraction

_MAX_EXACT_SAMPLES = 150
_MAX_FAST_EXACT_SAMPLES = 16
"""Above this sample count the error bound is tried first, since the exact check is slow on long numbers."""
_MAX_REPORTED_SAMPLES = 12


class Overlap(NamedTuple):
    """A proof of non-separability: two combinations of samples, as {row: coefficient}, with equal weight and sum."""

    firing: dict[int, float]
    silent: dict[int, float]
    proved: bool = True
    """If false, the combinations are equal only to within rounding, as when inputs are linearly dependent."""

    def format_lines(self, describe_sample: Callable[[int], str], firing_name: str, silent_name: str) -> Iterator[str]:
        """Yield the proof as text. `describe_sample` formats a row index, and the two names label the classes."""
        total = sum(self.firing.values())
        has_small_integers = isinstance(total, int) and total < 1000
        for name, combination in (firing_name, self.firing), (silent_name, self.silent):
            for row, coefficient in list(combination.items())[:_MAX_REPORTED_SAMPLES]:
                prefix = (
                    f"{coefficient} times " * (coefficient > 1)
                    if has_small_integers
                    else f"{coefficient / total:.3g} of "
                )
                yield f"  {name}: {prefix}{describe_sample(row)}"
            if len(combination) > _MAX_REPORTED_SAMPLES:
                yield f"  {name}: ... and {len(combination) - _MAX_REPORTED_SAMPLES} more"
        yield "Both groups have the same average, so whatever the weights, they have the same average sum."
        yield "The first group cannot all reach a threshold that the second all miss."


def find_overlap(rows: np.ndarray, fires: np.ndarray, indices: np.ndarray | None = None) -> Overlap | None:
    """Return a proof that no unit fires on exactly the `rows` in the mask `fires`, or None if none is found.

    If `indices` is given, only those rows are considered.

    >>> find_overlap(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([False, True, True, False]))
    Overlap(firing={1: 1, 2: 1}, silent={0: 1, 3: 1}, proved=True)
    """
    indices = np.arange(len(rows)) if indices is None else indices
    # If the classes overlap, a small subsample usually shows it.
    subsample = np.unique(np.random.default_rng(0).permutation(indices)[: 30 * rows.shape[1] + 200])
    for subset in [subsample, indices] if len(subsample) < len(indices) else [indices]:
        if solution := _find_support(rows[subset], fires[subset]):
            support, coefficients = subset[solution[0]], solution[1]
            verified = _prove_combination(rows[support], np.where(fires[support], 1, -1))
            combination = [
                (int(row), coefficient)
                for row, coefficient in zip(support, verified or coefficients, strict=True)
                if coefficient
            ]
            sides = (
                {row: coefficient for row, coefficient in combination if fires[row] == side} for side in (True, False)
            )
            return Overlap(next(sides), next(sides), proved=verified is not None)
    return None


def _find_support(rows: np.ndarray, fires: np.ndarray) -> tuple[np.ndarray, list[float]] | None:
    """Maximize the margin. If it is 0, return the indices and dual values of the binding rows, else None.

    The linear program starts with two rows, and repeatedly adds those that its solution violates most.
    """
    if fires.all() or not fires.any():
        return None
    program, input_count = create_program(presolve="off", solver="simplex"), rows.shape[1]
    # The variables are the weights, the threshold and the margin.
    bounds = np.array([1.0] * input_count + [np.inf, 1.0])
    program.add_columns(np.append(np.zeros(input_count + 1), -1.0), -bounds, bounds)
    sign, low, span = np.where(fires, 1.0, -1.0), rows.min(axis=0), np.ptp(rows, axis=0).astype(float)
    span[span == 0] = 1
    active_rows, new_rows = np.zeros(0, int), np.array([fires.argmax(), fires.argmin()])
    while len(new_rows):
        progress.report_progress("looking for samples that no unit separates")
        ones = np.ones(len(new_rows))
        block = np.column_stack([(rows[new_rows] - low) / span * sign[new_rows, None], -sign[new_rows], -ones])
        starts, columns = np.arange(0, block.size, input_count + 2), np.tile(np.arange(input_count + 2), len(new_rows))
        program.add_rows(0 * ones, np.inf * ones, starts, columns, block.ravel())
        active_rows = np.concatenate([active_rows, new_rows])
        program.solve()
        if program.get_status() != Status.OPTIMAL or (values := program.get_values()) is None:
            return None
        *weights, threshold, margin = values.tolist()
        if margin < 1e-9:
            coefficients = np.abs(program.get_row_duals())
            support = [index for index in np.argsort(active_rows) if coefficients[index] > 1e-11]
            return (active_rows[support], coefficients[support].tolist()) if support else None
        slack = sign * (rows @ (weights / span) - low @ (weights / span) - threshold)
        slack[active_rows] = np.inf
        violated = np.flatnonzero(slack < margin / 2)
        new_rows = violated[np.argsort(slack[violated], kind="stable")[: 2 * input_count + 8]]
    return None


def _prove_combination(rows: np.ndarray, signs: np.ndarray) -> Sequence[float] | None:
    """Return coefficients that give the `rows` of either sign equal weight and sum, or None if unproved."""
    columns = np.column_stack([rows[:, (rows != rows[0]).any(axis=0)], np.ones(len(rows))])
    if len(rows) > _MAX_FAST_EXACT_SAMPLES:
        if coefficients := _prove_by_error_bound(columns.T * signs):
            return coefficients
        if len(rows) > _MAX_EXACT_SAMPLES or (columns.round(6) != columns).any():
            return None
    signed_matrix = _scale_to_integers(columns) * signs
    multiplicities = _find_null_vector(signed_matrix)
    return (
        None
        if multiplicities is None
        or min(multiplicities) < 0
        or signed_matrix.dot(np.array(multiplicities, object)).any()
        else multiplicities
    )


def _prove_by_error_bound(signed_matrix: np.ndarray) -> Sequence[float] | None:
    """Return a positive null vector of `signed_matrix`, or None unless it is unique and positive despite rounding.

    If R approximates the inverse of A, and |I - RA| is below 1/2, the true solution is within 2 |R (b - Ax)| of x.
    """
    system = np.vstack([signed_matrix, np.ones(signed_matrix.shape[1])])
    try:
        inverse = np.linalg.inv(system)
    except np.linalg.LinAlgError:
        return None
    identity, coefficients = np.eye(len(system)), inverse[:, -1]
    rounding = 2 * (len(system) + 4) * np.finfo(float).eps
    with np.errstate(all="ignore"):
        inverse_error = abs(identity - inverse @ system) + rounding * (abs(inverse) @ abs(system))
        residual = abs(identity[-1] - system @ coefficients) + rounding * (abs(system) @ abs(coefficients) + 1e-280)
        is_proved = inverse_error.sum(axis=1).max() < 0.4 and coefficients.min() > 2 * (abs(inverse) @ residual).max()
    return coefficients.tolist() if is_proved else None


def _scale_to_integers(rows: np.ndarray) -> np.ndarray:
    """Return the transpose of `rows` in Python integers, with each column multiplied by its common denominator."""
    columns = [[to_decimal_fraction(value) for value in column] for column in rows.T.tolist()]
    factors = [math.lcm(*(value.denominator for value in column)) for column in columns]
    return np.array(
        [[int(v * factor) for v in column] for column, factor in zip(columns, factors, strict=True)], object
    )


def _find_null_vector(matrix: np.ndarray) -> Sequence[int] | None:
    """Return a non-zero integer vector in the null space of `matrix`, or None.

    This is Bareiss's fraction-free elimination.
    """
    matrix, pivot = matrix.copy(), 1
    for column in range(matrix.shape[1]):
        progress.report_progress("checking the proof", column / matrix.shape[1])
        nonzero_rows = np.flatnonzero(matrix[column:, column])
        if not len(nonzero_rows):
            vector = [0] * matrix.shape[1]
            vector[column] = abs(pivot)
            for row in reversed(range(column)):
                vector[row] = -sum(matrix[row, k] * vector[k] for k in range(row + 1, column + 1)) // matrix[row, row]
            divisor = math.gcd(*vector)
            return [value // divisor for value in vector]
        matrix[[column, column + nonzero_rows[0]]] = matrix[[column + nonzero_rows[0], column]]
        below, pivot_row = matrix[column + 1 :, column:], matrix[column, column:]
        below[:] = (below * pivot_row[0] - np.outer(below[:, 0], pivot_row)) // pivot
        pivot = pivot_row[0]
    return None
