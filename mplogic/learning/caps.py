"""Fit one cap: the classic cap centred on a sample, or a maximum-margin ball from a quadratic program."""

from typing import NamedTuple

import numpy as np

_MAX_FAILURES = 4
"""The search stops after this many single samples could not be included in, or excluded from, the ball."""
_INITIAL_NEIGHBOUR_COUNT, _NEIGHBOUR_GROWTH = 300, 8


class Cap(NamedTuple):
    """Fires when `weights . (x, lifted) >= threshold`."""

    weights: np.ndarray
    threshold: float


def fit_centred_cap(
    lifted: np.ndarray, seed: int, positives: np.ndarray, negatives: np.ndarray, on_sphere: bool
) -> Cap:
    """Return Zhang and Zhang's cap around `lifted[seed]`.

    Its boundary is midway between the nearest of `negatives` and the farthest of `positives` that is nearer; both are
    masks. `on_sphere` says whether the samples are lifted to a sphere rather than a paraboloid.
    """
    centre = lifted[seed] if on_sphere else np.append(2 * lifted[seed, :-1], -1)
    similarity = lifted @ centre
    nearest_negative = similarity[negatives].max()
    farthest_positive = similarity[
        positives & (similarity > nearest_negative + 1e-9 * (similarity[seed] - nearest_negative))
    ].min(initial=similarity[seed])
    return Cap(centre, float(nearest_negative + farthest_positive) / 2)


class _Ball(NamedTuple):
    coefficients: np.ndarray
    """(w, a, b) of `w.x - a |x|^2 + b` around the seed, with a and b scaled so that the norm is the inverse margin."""
    support: np.ndarray
    """The indices of the support vectors."""
    margins: np.ndarray
    """The functional margin of each sample. It is at least 1 for an enforced sample."""


class BallFitter:
    """Grows a ball from a seed, adding samples of its class while it keeps `margin` to all other classes.

    `codes` has the class of each of `points`. In the lifted space a ball is a half-space, so each trial is a
    hard-margin support-vector problem.
    """

    def __init__(self, points: np.ndarray, codes: np.ndarray, margin: float) -> None:
        self._points, self._codes, self._margin = points, codes, margin
        self._squares = np.einsum("ij,ij->i", points, points)
        self._preferred_radius = 0.65 * float(np.sqrt(points.var(axis=0).sum())) or 1.0
        """The radius towards which the objective is biased."""
        self._max_radius = 1.25 * float(np.linalg.norm(points - points.mean(axis=0), axis=1).max())

    def fit_ball(self, seed: int, uncovered: np.ndarray, refine: bool) -> tuple[Cap, np.ndarray] | None:
        """Return a ball around `seed` without `uncovered` samples of other classes, and its member mask.

        If `refine` is true, it also classifies as many already covered samples correctly as it can. Return None if
        another class is too close for floating point. Most balls are small, so only the nearest samples are tried at
        first.
        """
        distances = self._squares - 2 * self._points @ self._points[seed]
        distances[seed] = -np.inf
        neighbour_count = _INITIAL_NEIGHBOUR_COUNT
        while True:
            use_all = neighbour_count * 4 >= len(distances)
            neighbours = (
                np.arange(len(distances)) if use_all else np.argpartition(distances, neighbour_count)[:neighbour_count]
            )
            cap = self._fit_on_subset(neighbours, seed, uncovered[neighbours], refine)
            if cap is None:
                return None
            excitation = self._points @ cap.weights[:-1] + self._squares * cap.weights[-1] - cap.threshold
            is_unchecked = excitation > -1
            is_unchecked[neighbours] = False
            if not (is_unchecked & uncovered).any():
                return cap, excitation >= 0
            neighbour_count *= _NEIGHBOUR_GROWTH

    def _fit_on_subset(self, neighbours: np.ndarray, seed: int, uncovered: np.ndarray, refine: bool) -> Cap | None:
        """Fit the ball to the samples with the indices `neighbours`, for which `uncovered` is the mask."""
        centre, radius = self._points[seed], self._preferred_radius
        offsets, is_positive = self._points[neighbours] - centre, self._codes[neighbours] == self._codes[seed]
        rows = np.column_stack(
            [offsets, -np.einsum("ij,ij->i", offsets, offsets) / radius, np.full(len(neighbours), radius)]
        )
        rows[~is_positive] *= -1
        # A minimum curvature keeps the cap bounded, so that a distant point is in no cap.
        search = _BallSearch(rows, (uncovered & ~is_positive) | (neighbours == seed), min_curvature=0.25 / radius)
        if not search.solve_initial(np.flatnonzero(neighbours == seed), 1 / self._margin):
            return None
        search.enforce_samples(uncovered & is_positive)
        if refine:
            search.limit_radius(self._max_radius / radius)
            search.enforce_samples(~uncovered & ~is_positive)
            search.enforce_samples(~uncovered & is_positive)
        linear, curvature, constant = (
            search.ball.coefficients[:-2],
            search.ball.coefficients[-2] / radius,
            search.ball.coefficients[-1] * radius,
        )
        weights = np.append(linear + 2 * curvature * centre, -curvature)
        return Cap(weights, float(linear @ centre + curvature * centre @ centre - constant))


def _compute_radius(coefficients: np.ndarray) -> float:
    return float(
        np.sqrt(max(coefficients[:-2] @ coefficients[:-2] + 4 * coefficients[-2] * coefficients[-1], 0))
        / (2 * coefficients[-2])
    )


class _BallSearch:
    """Finds the minimum-norm ball with `rows @ coefficients >= 1` on a growing set of enforced samples."""

    ball: _Ball

    def __init__(self, rows: np.ndarray, enforced: np.ndarray, min_curvature: float) -> None:
        self._rows, self._enforced, self._max_norm = rows, enforced, np.inf
        self._min_curvature, self._max_radius = min_curvature, np.inf

    def solve_initial(self, seed: np.ndarray, max_norm: float) -> bool:
        """Find the first ball from the working set `seed`, and return whether one exists.

        Later balls obey `max_norm`.
        """
        ball = self._solve_least_distance(self._enforced, seed)
        if ball is not None:  # A seed close to another class gets a smaller margin.
            self.ball, self._max_norm = ball, max(max_norm, 1.2 * float(np.linalg.norm(ball.coefficients)))
        return ball is not None

    def enforce_samples(self, candidates: np.ndarray) -> None:
        """Enforce as many samples of the mask `candidates` as the margin allows, easiest first, in adaptive batches."""
        batch_size, failure_count = len(candidates), 0
        while failure_count < _MAX_FAILURES:
            self._enforced |= candidates & (self.ball.margins >= 1)
            pending = np.flatnonzero(candidates & ~self._enforced)
            if not len(pending):
                return
            batch = pending[np.argsort(-self.ball.margins[pending])[:batch_size]]
            enforced = self._enforced.copy()
            enforced[batch] = True
            ball = self._solve_least_distance(
                enforced, np.concatenate([self.ball.support, batch[-self._rows.shape[1] :]])
            )
            if ball is not None:
                self.ball, self._enforced, batch_size = ball, enforced, 2 * len(batch)
            elif len(batch) > 1:
                batch_size = max(len(batch) // 4, 1)
            else:
                candidates[batch], failure_count = False, failure_count + 1

    def limit_radius(self, radius: float) -> None:
        """Keep the ball as close to `radius` as the margin allows, so that it extends little beyond the samples."""
        self._max_radius = radius
        while self._max_radius < _compute_radius(self.ball.coefficients):
            if ball := self._solve_least_distance(self._enforced, self.ball.support):
                self.ball = ball
            else:
                self._max_radius *= 2

    def _solve_least_distance(self, enforced: np.ndarray, working_set: np.ndarray) -> _Ball | None:
        """Return the minimum-norm ball that satisfies the `enforced` samples, or None if none is within `_max_norm`.

        This is Lawson and Hanson's least-distance program, on a `working_set` that grows by the worst violations.
        """
        from scipy.optimize import nnls

        width = self._rows.shape[1]
        right_side = np.zeros(width + 1)
        curvature_row = np.zeros(width + 1)
        right_side[-1], curvature_row[-3], curvature_row[-1] = 1, 1, self._min_curvature
        for _ in range(200):
            system = np.ones((len(working_set) + 1, width + 1))
            system[:-1, :-1], system[-1] = self._rows[working_set], curvature_row
            try:
                multipliers, distance = nnls(system.T, right_side, maxiter=30 * len(system))
            except RuntimeError:  # nnls cycles on degenerate samples.
                return None
            if distance < max(1e-6, 1 / np.hypot(1, self._max_norm)):
                return None
            residual = multipliers @ system - right_side
            coefficients, working_set = -residual[:-1] / residual[-1], working_set[multipliers[:-1] > 0]
            margins = self._rows @ coefficients
            violated = np.flatnonzero(enforced & (margins < 0.999))
            if not len(violated) and (excess := _compute_radius(coefficients) / self._max_radius) > 1:
                curvature_row[-1] = 1.1 * excess * coefficients[-2]
            elif not len(violated):
                return _Ball(coefficients, working_set, margins)
            if len(violated) > width + 8:
                violated = violated[np.argpartition(margins[violated], width + 8)[: width + 8]]
            working_set = np.concatenate([working_set, violated])
        return None
