"""The search for the hidden unit that brings an output closest to linear separability.

Each unit of a population is scored by a second-order estimate of how much it would reduce the loss of the output's
regression (the score test of statistics). The population evolves by that score, and the best few are fitted exactly.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from mplogic.synthesis.functional.byte_tables import DONT_CARE, ON, ByteTable
from mplogic.synthesis.functional.logistic_regression import RIDGE, Reals, RegressionFit, fit_regressions
from mplogic.synthesis.functional.population import Genes, Population
from mplogic.synthesis.functional.work_budget import WorkBudget
from mplogic.synthesis.indexed_net import IndexedUnit
from mplogic.synthesis.options import Options

MAX_HIDDEN_WEIGHT = 1_000
"""This limit keeps the weighted sums of a hidden unit exact in 32-bit floats."""
_LOGITS_PER_WEIGHT = 8
"""The bound on a regression weight, as a multiple of the limit on the integer weight."""
_MAX_ROWS = 384
_SAMPLING_ROUNDS = 4
_GENERATION_COUNT, _FINALIST_COUNT = 8, 8
SEPARATED_LOSS = 0.5
"""A loss below this implies that every row is classified correctly."""
_SYNAPSE_COST = 0.003
_VETO_SCORE_FACTOR = 4
"""A veto removes the entire loss of a row, whereas the score of a weight covers only one Newton step."""


class OutputRegression:
    """The logistic regression of one output, `target`, on `signals`.

    `max_weights` holds the weight limit of each signal.

    For a long table it keeps a weighted sample, mostly of the rows with the largest errors.
    """

    def __init__(
        self,
        signals: ByteTable,
        target: ByteTable,
        max_weights: Reals,
        options: Options,
        rng: np.random.Generator,
        budget: WorkBudget,
    ) -> None:
        self._options, self._max_weights, self._rng, self._budget = options, max_weights, rng, budget
        self._is_mp_model = options.model == "mp"
        rows = target != DONT_CARE
        if self._is_mp_model:
            rows &= ~signals[~(signals * (target == ON)).any(axis=1)].any(axis=0)
        features = np.vstack([signals.compress(rows, axis=1), np.ones(rows.sum(), np.uint8)], dtype=np.float32)
        signs = np.where(target[rows] == ON, 1.0, -1.0)
        upper = np.append(_LOGITS_PER_WEIGHT * max_weights, np.inf)
        self._bounds = np.append(np.zeros(len(max_weights)), -np.inf) if self._is_mp_model else -upper, upper
        if len(signs) <= _MAX_ROWS:
            self._fit_rows(features, signs, np.zeros(len(upper)), max_steps=14)
        else:
            self._fit_samples(features, signs)
        self.loss = float(self._fit.loss[0])
        budget.remaining -= features.size / 400

    def _fit_rows(self, features: NDArray[np.float32], signs: Reals, initial_weights: Reals, max_steps: int) -> None:
        self._features, self._signs = features.astype(np.float64), signs
        self._fit = fit_regressions(self._features[None], signs[None], initial_weights[None], self._bounds, max_steps)
        self._budget.remaining -= 25 * max_steps + features.size / 40

    def _fit_samples(self, features: NDArray[np.float32], signs: Reals) -> None:
        """Fit on successive row samples, biased towards misclassified rows and the rarer class."""
        balance = 0.1 / np.where(signs > 0, (signs > 0).sum(), (signs < 0).sum())
        weights, importances, draws = np.zeros(len(features)), balance, 1 - self._rng.random(len(signs))
        for _ in range(_SAMPLING_ROUNDS):
            rows, row_weights = _sample_rows(importances, draws)
            self._fit_rows(features[:, rows], signs[rows] * row_weights, weights, max_steps=6)
            [weights] = self._fit.weights
            errors = 1 - np.tanh(signs * (weights.astype(np.float32) @ features) / 2)
            importances = importances / 2 + errors / (errors.sum() + 1e-9) + balance

    def find_best_hidden_unit(self, readable: NDArray[np.bool_], seed_units: Sequence[IndexedUnit]) -> IndexedUnit:
        """Return the best unit found over the `readable` signals.

        The population starts from `seed_units` and random units.
        """
        population, score = (
            Population(self._features, self._max_weights * readable, self._options, self._rng),
            self._create_scorer(),
        )
        genes = population.create_initial_genes(seed_units, self._fit.weights[0])
        for _ in range(_GENERATION_COUNT):
            genes = population.select_fittest(genes, score(population.evaluate_units(genes)))
            genes = np.concatenate([genes, population.create_children(genes)])
        best, loss, weights = self._select_best_unit(
            population.select_fittest(genes, score(population.evaluate_units(genes)))[:_FINALIST_COUNT], population
        )
        self._budget.remaining -= 2_000 + self._features.size / 2.7
        # Mutation rarely finds large weights exactly, so refit a unit that nearly makes the output separable.
        previous_loss = self.loss
        while loss < 0.5 * previous_loss and loss > SEPARATED_LOSS:
            refitted, previous_loss = population.refit_weights(best, self._compute_row_gains(weights)), loss
            candidate, candidate_loss, weights = self._select_best_unit(refitted, population)
            best, loss = (candidate, candidate_loss) if candidate_loss < 0.6 * loss else (best, loss)
            self._budget.remaining -= 1_000 + self._features.size / 3
        return population.decode_unit(best)

    def _create_scorer(self) -> Callable[[NDArray[np.float32]], NDArray[np.float32]]:
        """Return a function that estimates the loss reduction of each candidate in a (units, rows) array of values."""
        [weights], [errors], (lower, upper) = self._fit.weights, self._fit.errors, self._bounds
        curvature = np.abs(self._signs) * (errors * (1 - 0.3 * errors) + 1e-3)
        unbounded_features = self._features[(weights > lower) & (weights < upper)]
        cholesky_factor = np.linalg.cholesky(
            (unbounded_features * curvature) @ unbounded_features.T + RIDGE * np.eye(len(unbounded_features))
        )
        whitened = np.linalg.inv(cholesky_factor) @ unbounded_features
        residuals = errors * self._signs
        vetoed = np.maximum(-residuals, 0)
        residuals -= (whitened @ residuals) @ whitened * curvature
        probes = np.vstack([residuals, curvature, self._signs > 0, vetoed, whitened * curvature]).T.astype(np.float32)

        def score_columns(columns: NDArray[np.float32]) -> NDArray[np.float32]:
            sums = columns @ probes
            (gradient, variance, on_rows, vetoed), explained = sums[:, :4].T, sums[:, 4:]
            novelty = np.maximum(variance - np.einsum("uf,uf->u", explained, explained), 0) + 0.02
            if self._is_mp_model:
                return np.where(on_rows == 0, _VETO_SCORE_FACTOR * vetoed, gradient * np.abs(gradient) / novelty)
            return gradient * gradient / novelty

        return score_columns

    def _select_best_unit(self, genes: Genes, population: Population) -> tuple[Genes, float, Reals]:
        """Return the best unit in `genes`, with the loss and the weights of the regression that includes it."""
        fitted = self._fit_with_columns(population.evaluate_units(genes))
        best = np.argmin(fitted.loss * (1 + _SYNAPSE_COST * np.count_nonzero(genes, axis=1)))
        return genes[best], fitted.loss[best], fitted.weights[best]

    def _fit_with_columns(self, columns: NDArray[np.float32]) -> RegressionFit:
        """Return one regression for each of `columns`, in which that column is an additional feature."""
        count, max_logit = len(columns), _LOGITS_PER_WEIGHT * min(self._options.max_weight, MAX_HIDDEN_WEIGHT)
        features = np.concatenate(
            [np.broadcast_to(self._features, (count, *self._features.shape)), columns[:, None]], 1
        )
        signs = np.tile(self._signs, (count, 1))
        if self._is_mp_model:
            signs *= 1 - columns * (columns @ (self._signs > 0) == 0)[:, None]
        bounds = (
            np.append(self._bounds[0], 0 if self._is_mp_model else -max_logit),
            np.append(self._bounds[1], max_logit),
        )
        return fit_regressions(
            features, signs, np.tile(np.append(self._fit.weights[0], 0), (count, 1)), bounds, max_steps=6
        )

    def _compute_row_gains(self, weights: Reals) -> Reals:
        """Return the loss reduction on each row if the hidden unit fires, whose weight is the last of `weights`."""
        logits_off = -np.sign(self._signs) * (weights[:-1] @ self._features)
        logits_on = logits_off - np.sign(self._signs) * weights[-1]
        return np.abs(self._signs) * (np.logaddexp(0, logits_off) - np.logaddexp(0, logits_on))


def _sample_rows(importances: Reals, draws: Reals) -> tuple[NDArray[np.int64], Reals]:
    """Return rows drawn by priority sampling, and the number of rows that each represents.

    `draws` are uniform in (0, 1].
    """
    priorities = importances / draws
    order = np.argpartition(-priorities, _MAX_ROWS)
    rows = np.sort(order[:_MAX_ROWS])
    return rows, np.maximum(1, priorities[order[_MAX_ROWS]] / importances[rows])
