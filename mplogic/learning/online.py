"""Online training of one layer: the loop that the perceptron, Hebb and Adaline rules share.

The threshold is learned as the weight on a constant input of -1, and is the last of a unit's weights.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mplogic.base.option_validation import check_choice
from mplogic.jit import kernels
from mplogic.learning.history import MAX_TABLE_SAMPLES, MAX_TABLE_WEIGHTS, STEP_COLUMNS, History
from mplogic.learning.rule_base import DivergenceError, Target
from mplogic.learning.samples import Samples, generate_chunks
from mplogic.learning.scaling import Scaler
from mplogic.net.transfer import ROUNDING_TOLERANCE

PERCEPTRON, HEBB, DELTA, NORMALISED_DELTA = range(4)
STEP, SIGN, LINEAR = range(3)
_MAX_TRACED_SAMPLES = 500
_MAX_INTERPRETED_WORK = 1_000_000
"""The product of weights and samples above which the loop is worth compiling."""
_SLICE_WORK = 100_000_000
_MIN_SQUARED_NORM = 1e-150
"""Prevents a division by zero for a sample of zeros without a bias input."""


class UpdateParams(NamedTuple):
    """The parameters of `run_epoch`. `rule` and `transfer` are constants of this module."""

    rule: int
    transfer: int
    rate: float
    grid: float = 0.0
    """If not 0, weights are rounded to multiples of `1 / grid`, so that 0.1 + 0.2 is 0.3 as in decimal arithmetic."""
    rounding_bound: float = 0.0
    """A sum of larger magnitude cannot be a rounding error."""
    bias_input: float = -1.0
    """The constant input whose weight is the threshold. If it is 0, the threshold keeps its initial value."""


def get_bias_input(bias: bool) -> float:
    """Return `UpdateParams.bias_input` for the hyperparameter `bias`."""
    check_choice(bias, "bias", (True, False))
    return -1.0 if bias else 0.0


def run_epoch(
    rows: np.ndarray,
    expected: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    update: UpdateParams,
    trace: np.ndarray,
) -> int:
    """Update one unit's `weights` in place on the `rows` with the indices `order`, and return its mistake count.

    If `trace` is not empty, its row for each step receives the new weights, the excitation and the output.
    """
    input_count, mistakes = rows.shape[1], 0
    for step in range(len(order)):
        row, target_value = rows[order[step]], expected[order[step]]
        output = excitation = _compute_dot(row, weights) - weights[input_count]
        if update.transfer != LINEAR:
            if abs(excitation) <= update.rounding_bound and abs(excitation) <= ROUNDING_TOLERANCE * _sum_magnitudes(
                row, weights
            ):
                excitation = 0.0
            output = (1.0 if excitation >= 0 else 0.0) if update.transfer == STEP else (1.0 if excitation > 0 else -1.0)
        mistakes += int(output != target_value)
        change = update.rate * (target_value if update.rule == HEBB else target_value - output)
        if update.rule == NORMALISED_DELTA:
            change /= max(_compute_dot(row, row) - update.bias_input, _MIN_SQUARED_NORM)
        if change != 0:
            for i in range(input_count):
                weights[i] += change * row[i]
            weights[input_count] += change * update.bias_input
        if len(trace):
            for i in range(input_count + 1):
                if update.grid and change != 0:
                    weights[i] = np.rint(weights[i] * update.grid) / update.grid
                trace[step, i] = weights[i]
            trace[step, input_count + 1] = excitation
            trace[step, input_count + 2] = output
    return mistakes


def _compute_dot(row: np.ndarray, weights: np.ndarray) -> float:
    """Return the dot product of `row` and the leading `weights`.

    Four accumulators give instruction-level parallelism.
    """
    a = b = c = d = 0.0
    for block in range(len(row) // 4):
        i = 4 * block
        a += row[i] * weights[i]
        b += row[i + 1] * weights[i + 1]
        c += row[i + 2] * weights[i + 2]
        d += row[i + 3] * weights[i + 3]
    for i in range(len(row) // 4 * 4, len(row)):
        a += row[i] * weights[i]
    return (a + b) + (c + d)


def _sum_magnitudes(row: np.ndarray, weights: np.ndarray) -> float:
    """Return the sum of the absolute terms of the excitation, including the threshold."""
    total = abs(weights[len(row)])
    for i in range(len(row)):
        total += abs(row[i] * weights[i])
    return total


class EpochResult(NamedTuple):
    mistakes: int
    weight_trace: np.ndarray
    """The weights after each sample; empty for more than `_MAX_TRACED_SAMPLES` samples."""


class OnlineLayer:
    """One unit per target, with its scaled samples and the history so far. `weights` is updated in place.

    If `random` is given, each epoch has a new order. A large data set is shuffled once and then permuted in short runs,
    since random access to single rows would take longer than learning from them.
    """

    def __init__(
        self,
        samples: Samples,
        targets: Sequence[Target],
        scaler: Scaler,
        weights: np.ndarray,
        update: UpdateParams,
        random: np.random.Generator | None = None,
    ) -> None:
        sample_count = len(samples.rows)
        order = np.arange(sample_count) if random is None else random.permutation(sample_count)
        self.weights, self.targets, self._random, self._work = weights, targets, random, 0
        self._rows, self._max_input = np.empty(samples.rows.shape), 1.0
        for chunk in generate_chunks(samples.rows):
            rows = self._rows[chunk] = scaler.scale_rows(samples.rows.take(order[chunk], axis=0))
            self._max_input = max(self._max_input, rows.max(), -rows.min())
        low = 0.0 if update.transfer == STEP else -1.0
        self._expected = [
            np.where(t.expected[order], 1.0, low) if t.label is not None else t.expected[order] for t in targets
        ]
        all_indices, care_mask = np.arange(sample_count), samples.care_mask
        self._care_indices = [
            all_indices if care_mask is None else np.flatnonzero(care_mask[t.column, order]) for t in targets
        ]
        self.update = update
        if update.transfer != LINEAR:  # A power of ten that keeps about nine digits of the largest step or weight.
            max_magnitude: float = max(float(update.rate * self._max_input), float(abs(weights).max()))
            self.update = update._replace(grid=float(10.0 ** np.clip(9 - np.floor(np.log10(max_magnitude)), 0, 22)))
        self.history = History("half the squared error" if update.transfer == LINEAR else "mistakes")
        if sample_count <= MAX_TABLE_SAMPLES and weights.size <= MAX_TABLE_WEIGHTS:
            unit_column = ["unit"] * (len(targets) > 1)
            self.history.columns = ["epoch", *unit_column, *STEP_COLUMNS]
            prefixes = {"sample": "", "change": "change ", "new weights": "weight "}
            self.history.subcolumns = {
                column: [prefix + x for x in samples.inputs] for column, prefix in prefixes.items()
            }
        if self.history.columns or update.rule == HEBB:
            self.history.recoding = scaler.format_description(samples.inputs)
        for target, (*initial_weights, threshold) in zip(targets, weights.tolist(), strict=True):
            self._record_step(0, target, "start", *[None] * 6, tuple(initial_weights), threshold)

    def train_epoch(self, unit: int) -> EpochResult:
        """Train the unit with the index `unit` for one epoch."""
        order, weights, expected = self._choose_order(unit), self.weights[unit], self._expected[unit]
        old_weights = weights.copy()
        trace = np.empty((len(order) * (len(order) <= _MAX_TRACED_SAMPLES), len(weights) + 2))
        self._work += len(order) * (len(weights) + 4)
        kernel = kernels.select_kernel(run_epoch, self._work > _MAX_INTERPRETED_WORK, if_cached=self._work > 10_000)
        chunk_size, update = (
            max(_SLICE_WORK // len(weights), _MAX_TRACED_SAMPLES),
            self.update._replace(rounding_bound=self._compute_rounding_bound(weights)),
        )
        with np.errstate(all="ignore"):
            chunks = (order[first : first + chunk_size] for first in range(0, len(order), chunk_size))
            mistakes = sum(kernel(self._rows, expected, chunk, weights, update, trace) for chunk in chunks)
        if not abs(weights).max() < 1e150:
            raise DivergenceError("training diverged: the weights overflowed; scale the inputs or lower the rate")
        weights[:] = self.round_weights(weights)
        if self.history.is_recording:
            changes = self.round_weights(np.diff(trace[:, :-2], axis=0, prepend=[old_weights])).tolist()
            for row, (*new_weights, threshold, excitation, output), change in zip(
                order, trace.tolist(), changes, strict=True
            ):
                target_value = float(expected[row])
                sample_cells = tuple(self._rows[row].tolist()), target_value, excitation, output, target_value - output
                update_cells = tuple(change[:-1]), change[-1], tuple(new_weights), threshold
                self._record_step(len(self.history.errors) + 1, self.targets[unit], *sample_cells, *update_cells)
        return EpochResult(mistakes, trace[:, :-2])

    def round_weights(self, weights: np.ndarray) -> np.ndarray:
        return np.rint(weights * self.update.grid) / self.update.grid if self.update.grid else weights

    @property
    def max_squared_norm(self) -> float:
        """The largest `|u|^2` of a sample `u`, including its constant input."""
        return float(np.einsum("ij,ij->i", self._rows, self._rows).max()) - self.update.bias_input or 1.0

    def compute_squared_error(self, unit: int) -> float:
        weights = self.weights[unit]
        residuals = (self._expected[unit] - self._rows @ weights[:-1] + weights[-1])[self._care_indices[unit]]
        return float(residuals @ residuals)

    def count_misclassified(self, unit: int, weights: np.ndarray) -> np.ndarray:
        """Return, for each row of candidate `weights`, how many samples unit number `unit` would misclassify."""
        sums = np.empty((len(weights), len(self._rows)))
        for chunk in generate_chunks(self._rows):
            sums[:, chunk] = weights[:, :-1] @ self._rows[chunk].T - weights[:, -1:]
        near_zero = np.flatnonzero((abs(sums) <= self._compute_rounding_bound(weights)).any(axis=0))
        magnitudes = abs(weights[:, :-1]) @ abs(self._rows[near_zero].T) + abs(weights[:, -1:])
        sums[:, near_zero] *= abs(sums[:, near_zero]) > ROUNDING_TOLERANCE * magnitudes
        fires = sums >= 0 if self.update.transfer == STEP else sums > 0
        return (fires != (self._expected[unit] > 0)).take(self._care_indices[unit], axis=1).sum(axis=1)

    def _compute_rounding_bound(self, weights: np.ndarray) -> float:
        """Return a generous bound on the rounding error of a sum.

        It still holds after an epoch has changed `weights`.
        """
        return float(
            1e-9 * self._max_input * weights.shape[-1] * (abs(weights).max() + self.update.rate * self._max_input)
        )

    def _choose_order(self, unit: int) -> np.ndarray:
        """Return the sample indices for the next epoch of `unit`."""
        care_indices = self._care_indices[unit]
        if self._random is None:
            return care_indices
        run_length = min(len(care_indices) // 1000 + 1, 128)
        aligned_count = len(care_indices) // run_length * run_length
        return np.concatenate(
            [
                care_indices[aligned_count:],
                self._random.permutation(care_indices[:aligned_count].reshape(-1, run_length)).ravel(),
            ]
        )

    def _record_step(self, epoch: int, target: Target, *cells: Any) -> None:
        if self.history.columns:
            self.history.steps.append((epoch, *[target.name] * (len(self.targets) > 1), *cells))
