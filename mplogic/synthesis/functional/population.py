"""A population of units that evolves by small mutations of their integer weights."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mplogic.synthesis.functional.logistic_regression import Reals, fit_regressions
from mplogic.synthesis.indexed_net import IndexedUnit
from mplogic.synthesis.options import Options

Genes = NDArray[np.float32]
"""An array of shape (units, signals + 1): the weights, then the negated threshold. In the `mp` model -1 is a veto."""
_VETO_WEIGHT = -1e6
_PARENT_COUNT, _CHILD_COUNT = 24, 256
_MUTATION_STEPS = np.array([-4, -2, -2, *[-1] * 6, *[1] * 6, 2, 2, 4], np.float32)
_ROUNDING_MAGNITUDES = np.array([2, 3, 5, 8, 16, 32, 64, 128])
"""The magnitudes to which the largest real weight is scaled before rounding."""


class Population:
    """The evolutionary operators for units over `features`: the columns of the signals, and then a constant 1.

    `max_weights` holds the weight limit of each signal, which is 0 if it may not be read.
    """

    def __init__(self, features: Reals, max_weights: Reals, options: Options, rng: np.random.Generator) -> None:
        self._features, self._rng = features.astype(np.float32), rng
        self._is_mp_model = options.model == "mp"
        self._max_fanin = options.max_fanin
        self._readable = np.flatnonzero(max_weights)
        self._upper = np.append(max_weights, np.inf).astype(np.float32)
        self._lower = -np.minimum(self._upper, 1) if self._is_mp_model else -self._upper
        self._lower[-1] = -np.inf

    def evaluate_units(self, genes: Genes) -> NDArray[np.float32]:
        """Return the output, 0 or 1, of each unit in `genes`, with shape (units, rows)."""
        if self._is_mp_model:
            vetoes = genes < 0
            vetoes[:, -1] = False
            genes = np.where(vetoes, np.float32(_VETO_WEIGHT), genes)
        return (genes @ self._features >= 0).astype(np.float32)

    def decode_unit(self, genes: Genes) -> IndexedUnit:
        *weights, bias = map(int, genes.tolist())
        vetoes = tuple([x for x, weight in enumerate(weights) if weight < 0 and self._is_mp_model])
        return IndexedUnit(tuple([(x, w) for x, w in enumerate(weights) if w and x not in vetoes]), -bias, vetoes)

    def create_initial_genes(self, seed_units: Sequence[IndexedUnit], direction: Reals) -> Genes:
        """Return `seed_units`, random units of all densities, and roundings of the real weights `direction`."""
        rng, (count, length) = self._rng, (2 * _CHILD_COUNT, len(self._upper))
        genes = np.rint(rng.standard_normal((count, length)) * rng.uniform(0.7, 2, (count, 1)))
        genes *= rng.random((count, length)) < rng.uniform(1.5 / length, 1, (count, 1)) ** 1.5
        scales = rng.uniform(0.6, 3, (count // 8, 1)) ** 2 / (np.abs(direction[:-1]).max() + 1e-9)
        genes[: len(scales)] = np.rint(direction * scales)
        genes = np.clip(genes, self._lower, self._upper)
        # Each threshold is the weighted sum of a random row, so that the unit splits the rows.
        rows = self._features[:-1].T[rng.integers(self._features.shape[1], size=count)]
        genes[:, -1] = -(self._mask_vetoes(genes[:, :-1]) * rows).sum(axis=1)
        seed_genes = np.zeros((len(seed_units), length))
        for row, (terms, threshold, vetoes) in zip(seed_genes, seed_units, strict=True):
            for x, weight in (*terms, *((x, -1) for x in vetoes), (-1, -threshold)):
                row[x] = weight
        return np.concatenate([np.clip(seed_genes, self._lower, self._upper), genes], dtype=np.float32)

    def select_fittest(self, genes: Genes, scores: NDArray[np.float32]) -> Genes:
        """Return the units with the best `scores`, best first.

        Equal scores usually mean equal functions, so only the sparsest stays.
        """
        synapse_counts = (genes[:, :-1] != 0).sum(axis=1)
        scores = np.where(synapse_counts > (self._max_fanin or np.inf), -np.inf, scores / (1e-9 + np.abs(scores).max()))
        rounded = np.round(scores, 4)
        order = np.lexsort((synapse_counts, -rounded))
        return genes[order[np.append(True, rounded[order[1:]] != rounded[order[:-1]])][:_PARENT_COUNT]]

    def create_children(self, parents: Genes) -> Genes:
        """Return copies of `parents`, biased towards the first ones, with one to three weights mutated."""
        parent_draw, doubling_draw, row_draw, shift_draw, *changes = self._rng.random((10, _CHILD_COUNT))
        genes, child_indices = parents[(parent_draw**2 * len(parents)).astype(int)], np.arange(_CHILD_COUNT)
        genes[doubling_draw < 0.1] *= 2  # doubling halves the relative size of later mutations
        pivots = (row_draw * self._features.shape[1]).astype(int)
        for probability, signal_draw, step_draw in zip((1, 0.5, 0.2), changes[:3], changes[3:], strict=True):
            x = self._readable[(signal_draw * len(self._readable)).astype(int)]
            old = genes[child_indices, x]
            step = _MUTATION_STEPS[
                (step_draw / probability * len(_MUTATION_STEPS)).astype(int) % len(_MUTATION_STEPS)
            ] * (step_draw < probability)
            genes[child_indices, x] = new = np.clip(old + step, self._lower[x], self._upper[x])
            # Rotate the hyperplane about a pivot row, whose distance from the threshold is preserved.
            genes[:, -1] -= (self._mask_vetoes(new) - self._mask_vetoes(old)) * self._features[x, pivots]
        genes[:, -1] += np.rint(shift_draw * 1.6 - 0.8)
        return np.clip(genes, self._lower, self._upper)

    def refit_weights(self, genes: Genes, gains: Reals) -> Genes:
        """Return `genes` and variants with its vetoes, fitted at several scales to fire where `gains` > 0."""
        features = self._features.astype(np.float64)
        vetoes = (genes[:-1] < 0) & self._is_mp_model
        gains = gains * ~features[:-1][vetoes].any(axis=0)
        upper = np.append(np.where((self._upper[:-1] > 0) & ~vetoes, np.inf, 0), np.inf)
        lower = np.append(np.zeros(len(vetoes)), -np.inf) if self._is_mp_model else -upper
        [direction] = fit_regressions(features[None], gains[None], np.zeros((1, len(genes))), (lower, upper)).weights
        scales = _ROUNDING_MAGNITUDES[:, None] / (np.abs(direction[:-1]).max() + 1e-9)
        rounded = np.clip(np.rint(scales * direction), self._lower, self._upper)
        for unit in rounded:
            sums = (unit[:-1] @ features[:-1]).astype(int)
            unit[-1] = np.bincount(sums.max() - sums, gains).cumsum().argmax() - sums.max()
        rounded[:, :-1][:, vetoes] = -1
        is_legal = np.count_nonzero(rounded[:, :-1], axis=1) <= (self._max_fanin or np.inf)
        return np.concatenate([genes[None], rounded[is_legal]], dtype=np.float32)

    def _mask_vetoes(self, weights: np.ndarray) -> np.ndarray:
        """Return `weights` with the entries that encode vetoes set to 0."""
        return np.maximum(weights, 0) if self._is_mp_model else weights
