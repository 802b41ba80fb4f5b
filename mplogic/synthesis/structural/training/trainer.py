"""One attempt to train a net without some of its hidden units: the schedule, the row sampling and the rounding."""

import numpy as np
from numpy.random import Generator

from mplogic.jit.kernels import get_compiled
from mplogic.synthesis.functional.byte_tables import DONT_CARE, ByteTable, count_inputs, create_input_columns
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.structural.training.descent import (
    BATCH_ROWS,
    Floats,
    create_model,
    mark_errors,
    run_steps,
)
from mplogic.synthesis.unit_operations import list_sources

ROUND_STEPS = 24
"""The steps between two checks of the rounded net."""
_POOL_BATCHES, _CHECKED_ROWS, _NOISE_OFFSETS = 4, 8 * BATCH_ROWS, 1 << 13
_INITIAL_NORM, _RESTART_NORM = 2, 5
"""Weights start this small, so that every step is smooth and the units can trade their roles."""
_NOISE, _MAX_SATURATION = 0.45, 0.6
_HIDDEN_LEARNING_RATE, _OUTPUT_LEARNING_RATE, _FINAL_RATE_FACTOR = 0.15, 0.5, 0.45
_OUTPUT_RETENTION = 1 - 2e-4
_COVARIANCE_DAMPING = 0.02
_ERROR_WEIGHT, _ROW_WEIGHT_DECAY = 5, 0.01
"""A check adds the first to the sampling weight of each wrong row, and moves all weights towards 1 by the second."""


class Trainer:
    """Trains `net` without `removed_count` hidden units, until its weights, once rounded, compute `targets`.

    If `is_layered`, a unit reads only lower levels, so the net gets no deeper.
    """

    def __init__(
        self, net: IndexedNet, targets: ByteTable, removed_count: int, is_layered: bool, max_weight: int, rng: Generator
    ) -> None:
        self._rng, self._input_count = rng, net.input_count
        drivers = sorted({x for x in net.outputs if x >= net.input_count})
        self._table = _create_table(np.array([targets[np.equal(net.outputs, x)].min(axis=0) for x in drivers]), rng)
        self._row_weights = np.ones(self._table.shape[1])
        weights, levels = _convert_weights(net), [0] * net.input_count
        for unit in net.units:
            levels.append(1 + max([levels[x] for x in list_sources(unit)], default=0) if is_layered else len(levels))
        target_row = np.full(len(levels), len(self._table) - 1)
        target_row[drivers] = 1 + net.input_count + np.arange(len(drivers))
        saliency = np.square(weights[:, 1:]).sum(axis=0) * self._rng.uniform(1, 3, len(levels))
        saliency[[*range(net.input_count), *drivers]] = np.inf
        signals = sorted(np.argsort(saliency)[removed_count:].tolist(), key=lambda x: (levels[x], x))
        units, signal_levels = signals[net.input_count :], np.take(levels, signals)
        fanin = 1 + np.searchsorted(signal_levels, signal_levels[net.input_count :])
        self._model = create_model(weights[units].take(np.add([-1, *signals], 1), axis=1), fanin, target_row[units])
        self._outputs = tuple([signals.index(x) for x in net.outputs])
        self._max_weights = np.full((len(units), 1), max_weight, np.float32)
        self._noise = _NOISE * self._rng.standard_normal(len(units) * BATCH_ROWS + _NOISE_OFFSETS, np.float32)
        self._covariance, self._round_count = np.eye(1 + len(signals)), 0

    def run_round(self, fraction: float) -> int:
        """Take `ROUND_STEPS` steps at `fraction` of the schedule. Return `_count_errors` after them."""
        model, rng, pool_rows = self._model, self._rng, _POOL_BATCHES * BATCH_ROWS
        cumulative = np.cumsum(self._row_weights)
        rows = np.searchsorted(cumulative, (np.arange(pool_rows) + rng.random()) * (cumulative[-1] / pool_rows))
        pool = self._table.take(rows.reshape(-1, _POOL_BATCHES).T.ravel(), axis=1, mode="clip")
        offsets = rng.integers([_POOL_BATCHES, _NOISE_OFFSETS], size=(ROUND_STEPS, 2))
        offsets[:, 0] *= BATCH_ROWS
        is_hidden = model.target_row == len(pool) - 1
        rates = np.where(is_hidden, _HIDDEN_LEARNING_RATE, _OUTPUT_LEARNING_RATE)
        model.learning_rate[:] = rates * (1 - (1 - _FINAL_RATE_FACTOR) * fraction)
        model.retention[:] = np.where(is_hidden, 1, _OUTPUT_RETENTION)
        get_compiled(run_steps)(model, pool, self._noise, offsets, _MAX_SATURATION * fraction**2)
        if self._round_count % 4 == 0:
            self._update_whitening()
        self._round_count += 1
        return self._count_errors()

    def soften_units(self) -> None:
        """Scale the weights down, so that another schedule can leave a local minimum."""
        weights = self._model.weights
        weights *= _RESTART_NORM / np.linalg.norm(weights, axis=1, keepdims=True).clip(_RESTART_NORM)

    def extract_net(self) -> IndexedNet:
        """Return the trained net, which must have no error."""
        weights, thresholds = self._round_weights()
        units = [
            IndexedUnit(tuple([(x, weight) for x, weight in enumerate(row) if weight]), threshold)
            for row, threshold in zip(weights.astype(int).tolist(), thresholds.astype(int).tolist(), strict=True)
        ]
        return IndexedNet(self._input_count, tuple(units), self._outputs)

    def coarsen_weights(self) -> None:
        """Round each unit more coarsely while that causes no error, which also removes its smallest weights."""
        for max_weight in self._max_weights:
            for divisor in 8, 4, 2:
                previous, max_weight[0] = max_weight[0], max(max_weight[0] // divisor, 1)
                if self._count_errors():
                    max_weight[0] = previous

    def _update_whitening(self) -> None:
        """Update the covariance with the last batch, and the model's whitening from it."""
        count = len(self._covariance)
        signals, share = self._model.signals[:count], max(0.3, 1 / (1 + self._round_count))
        self._covariance += share * (signals @ signals.T / BATCH_ROWS - self._covariance)
        factor = np.tril(np.linalg.inv(np.linalg.cholesky(self._covariance + _COVARIANCE_DAMPING * np.eye(count))))
        self._model.whitening[:, :count, :count] = factor, factor.T

    def _count_errors(self) -> int:
        """Return the wrong rows of the rounded net in the first block that has any, or 0, and raise their weights."""
        weights, thresholds = self._round_weights()
        weights = 2 * np.column_stack([weights.sum(axis=1) - 2 * thresholds + 1, weights])
        for first_row in np.roll(range(0, len(self._row_weights), _CHECKED_ROWS), -self._round_count).tolist():
            row_weights = self._row_weights[first_row : first_row + _CHECKED_ROWS]
            errors = np.zeros(len(row_weights), np.float32)
            get_compiled(mark_errors)(self._model, weights, self._table, self._noise, first_row, errors)
            row_weights += _ROW_WEIGHT_DECAY * (1 - row_weights) + _ERROR_WEIGHT * (errors > 0)
            if errors.any():
                return int(np.count_nonzero(errors))
        return 0

    def _round_weights(self) -> tuple[Floats, Floats]:
        """Return integer weights and thresholds, for signals that are 0 or 1, that are closest to the model's."""
        weights = self._model.weights
        scaled = weights * (self._max_weights / (np.abs(weights[:, 1:]).max(axis=1, keepdims=True) + 0.01))
        rounded = np.rint(scaled[:, 1:])
        return rounded, np.ceil((rounded.sum(axis=1) - scaled[:, 0]) / 2)


def _create_table(targets: ByteTable, rng: Generator) -> Floats:
    """Return the constant, the inputs, `targets` and a row of zeros, as in `Model`, in whole and shuffled batches."""
    rows = rng.permutation(np.flatnonzero((targets != DONT_CARE).any(axis=0)))
    rows, ones = np.resize(rows, len(rows) + -len(rows) % BATCH_ROWS), np.ones_like(targets[:1])
    table = np.vstack([ones, create_input_columns(count_inputs(targets)), targets, DONT_CARE * ones])
    return np.array([-1, 1, 0], np.float32).take(table.take(rows, axis=1))


def _convert_weights(net: IndexedNet) -> Floats:
    """Return the bias and the weights of each signal of `net`, for signals of -1 and 1, with `_INITIAL_NORM`."""
    signal_count = net.input_count + len(net.units)
    weights = np.zeros((signal_count, 1 + signal_count), np.float32)
    for row, (terms, threshold, _) in zip(weights[net.input_count :], net.units, strict=True):
        row[[1 + x for x, _ in terms]] = [weight for _, weight in terms]
        row[0] = row.sum() - 2 * threshold + 1
        row *= _INITIAL_NORM / np.linalg.norm(row)
    return weights
