"""Logistic regression, whose loss measures how far an output is from being linearly separable.

The loss approaches zero if one unit can compute the output. Otherwise the residuals concentrate on the inseparable
rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
RIDGE = 2e-3
_CONVERGENCE_TOLERANCE = 0.01
"""A fit stops when the predicted gain of a step is less than this fraction of the loss."""


class RegressionFit(NamedTuple):
    """A batch of fitted regressions, along the first axis."""

    weights: Reals
    loss: Reals
    errors: Reals
    """The probability that the fit assigns to the wrong class, for each row."""


def fit_regressions(
    features: Reals, signs: Reals, initial_weights: Reals, bounds: tuple[Reals, Reals], max_steps: int = 14
) -> RegressionFit:
    """Fit a batch of ridge-regularized logistic regressions by projected Newton steps.

    `features` has shape (fits, features, rows). An entry of `signs` is positive for an on-set row, and its magnitude is
    the weight of the row. `bounds` holds the lower and upper bounds of the weights.
    """
    signed, row_weights = features * np.sign(signs)[:, None, :], np.abs(signs)
    transposed = signed.transpose(0, 2, 1)
    identity = np.eye(initial_weights.shape[1])

    def evaluate_weights(weights: Reals) -> RegressionFit:
        odds = np.exp(-np.clip((weights[:, None, :] @ signed)[:, 0], -200, 200))
        loss = (np.log1p(odds) * row_weights).sum(axis=1) + RIDGE / 2 * (weights * weights).sum(axis=1)
        return RegressionFit(weights, loss, odds / (1 + odds))

    best, step_size = evaluate_weights(initial_weights), np.ones((len(initial_weights), 1))
    for _ in range(max_steps):
        weights, loss, errors = best
        weighted_errors = errors * row_weights
        gradient = (signed @ weighted_errors[:, :, None])[:, :, 0] - RIDGE * weights
        is_free = np.where(gradient > 0, weights < bounds[1], weights > bounds[0])
        gradient *= is_free
        # Badly misclassified rows have almost no curvature, and would make the step too long.
        curvature = (signed * (weighted_errors * (1.05 - errors))[:, None, :]) @ transposed
        curvature = curvature * (is_free[:, :, None] & is_free[:, None, :]) + RIDGE * identity
        step = np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0]
        if ((step * gradient).sum(axis=1) * step_size[:, 0] < _CONVERGENCE_TOLERANCE * loss).all():
            break
        trial = evaluate_weights(np.clip(weights + step_size * step, *bounds))
        is_improved = (trial.loss < loss)[:, None]
        step_size = np.where(is_improved, np.minimum(1.5, step_size * 1.5), step_size / 3)
        best = RegressionFit(
            np.where(is_improved, trial.weights, weights),
            np.minimum(trial.loss, loss),
            np.where(is_improved, trial.errors, errors),
        )
    return best
