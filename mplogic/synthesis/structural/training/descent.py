"""The kernels of training: gradient descent on a net in which each unit may read every earlier signal.

Signals are -1 or 1, and signal 0 is the constant 1. A hidden unit is a smooth step of its sum plus noise, which keeps
its readers from relying on intermediate values. An output has a hinge loss, and its readers see its target instead of
its value, so that its errors do not propagate. On a don't care it acts as a hidden unit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mplogic.graph.graph import Integers
from mplogic.jit.kernels import allow_reassociation

Floats = NDArray[np.float32]
BATCH_ROWS = 256
_ZERO, _HALF, _ONE, _TWO = np.float32(0), np.float32(0.5), np.float32(1), np.float32(2)
_MOMENTUM, _MAX_DELTA = np.float32(0.8), np.float32(0.6)
_TINY = np.float32(1e-20)
"""This keeps a decaying momentum from becoming subnormal, which is slow."""


class Model(NamedTuple):
    """A net and the state of its optimizer. Unless stated otherwise, the arrays are indexed by unit and signal."""

    weights: Floats
    fanin: Integers
    """For each unit, the number of leading signals that it may read."""
    target_row: Integers
    """For each unit, the row of the table with its targets: -1, 1, or 0 for none."""
    learning_rate: Floats
    retention: Floats
    """For each unit, the length of a step and the factor of weight decay."""
    momentum: Floats
    mean_square: Floats
    """For each unit, the moving average of the squared norm of its whitened gradient."""
    whitening: Floats
    """The inverse Cholesky factor of the signals' covariance, and its transpose. A leading block whitens a prefix."""
    signals: Floats
    """The value of each signal on each row of the batch, and at least three rows of padding."""
    slopes: Floats
    deltas: Floats
    """For each unit and row of the batch: the derivative of the step, and the negated gradient of the loss."""
    scratch: Floats


def create_model(weights: Floats, fanin: Integers, target_row: Integers) -> Model:
    """Return a model with these fields, no whitening, and the rest zero."""
    unit_count, signal_count = weights.shape
    padded_count = signal_count + 8 & -8
    learning_rate, retention, mean_square = np.zeros((3, unit_count), np.float32)
    slopes, deltas = np.zeros((2, unit_count, BATCH_ROWS), np.float32)
    whitening = np.array([np.eye(padded_count)] * 2, np.float32)
    signals, scratch = (np.zeros(x, np.float32) for x in [(padded_count, BATCH_ROWS), (2, padded_count + BATCH_ROWS)])
    optimizer_state = learning_rate, retention, np.zeros_like(weights), mean_square, whitening
    return Model(weights, fanin, target_row, *optimizer_state, signals, slopes, deltas, scratch)


def run_steps(model: Model, table: Floats, noise: Floats, offsets: Integers, saturation: float) -> None:
    """Take one step for each pair of `offsets`, which locate a batch in `table` and its `noise`.

    `saturation` is the weight of the loss that pushes the values of hidden units towards -1 and 1.
    """
    for step in range(len(offsets)):
        _propagate_values(model, model.weights, table, offsets[step, 0], noise[offsets[step, 1] :], _ONE)
        for unit in range(len(model.weights) - 1, -1, -1):
            _propagate_gradient(model, unit, np.float32(saturation))
        for unit in range(len(model.weights)):
            _update_weights(model, unit)


def mark_errors(model: Model, weights: Floats, table: Floats, noise: Floats, first_row: int, errors: Floats) -> None:
    """Add to `errors` a positive number for each wrong row of `table`, from `first_row` on.

    No sum of `weights` may lie strictly between -2 and 2, so that every step saturates. `noise` has no effect.
    """
    for offset in range(0, len(errors), BATCH_ROWS):
        _propagate_values(model, weights, table, first_row + offset, noise, _ZERO)
        batch_errors = errors[offset : offset + BATCH_ROWS]
        for unit in range(len(weights)):
            for row in range(BATCH_ROWS):
                batch_errors[row] += abs(model.deltas[unit, row])


@allow_reassociation
def _propagate_values(
    model: Model, weights: Floats, table: Floats, offset: int, noise: Floats, noise_factor: np.float32
) -> None:
    """Compute `signals`, `slopes` and the outputs' own `deltas` for the batch of `table` at `offset`."""
    first_unit = weights.shape[1] - len(weights)
    for signal in range(first_unit):
        values, column = model.signals[signal], table[signal, offset : offset + BATCH_ROWS]
        for row in range(BATCH_ROWS):
            values[row] = column[row]
    for unit in range(len(weights)):
        sums, slopes, values = model.deltas[unit], model.slopes[unit], model.signals[first_unit + unit]
        targets = table[model.target_row[unit], offset : offset + BATCH_ROWS]
        unit_noise = noise[unit * BATCH_ROWS : (unit + 1) * BATCH_ROWS]
        _combine_rows(sums, weights[unit], model.signals, 0, model.fanin[unit])
        for row in range(BATCH_ROWS):
            target, level = targets[row], min(max(_HALF * (sums[row] + noise_factor * unit_noise[row]), -_ONE), _ONE)
            is_free = _ONE - abs(target)
            values[row] = target + is_free * level * (_TWO - abs(level))
            slopes[row] = is_free * (_ONE - abs(level))
            sums[row] = target * min(max(_ONE - sums[row] * target, _ZERO), _MAX_DELTA)


@allow_reassociation
def _propagate_gradient(model: Model, unit: int, saturation: np.float32) -> None:
    """Add to the `deltas` of `unit` those that its readers pass back."""
    unit_count, signal = len(model.weights), model.weights.shape[1] - len(model.weights) + unit
    sums, readers = model.scratch[0, :BATCH_ROWS], model.scratch[1]
    for reader in range(unit + 1, unit_count):
        readers[reader] = model.weights[reader, signal]
    _combine_rows(sums, readers, model.deltas, unit + 1, unit_count)
    deltas, slopes, values = model.deltas[unit], model.slopes[unit], model.signals[signal]
    for row in range(BATCH_ROWS):
        deltas[row] += slopes[row] * (sums[row] + saturation * values[row])


@allow_reassociation
def _update_weights(model: Model, unit: int) -> None:
    """Move the weights of `unit` along its whitened and normalized gradient, with momentum."""
    fanin, deltas, signals, gradient = model.fanin[unit], model.deltas[unit], model.signals, model.scratch[0]
    for i in range(0, fanin, 4):
        a = b = c = d = _ZERO
        for row in range(BATCH_ROWS):
            a, b = a + deltas[row] * signals[i, row], b + deltas[row] * signals[i + 1, row]
            c, d = c + deltas[row] * signals[i + 2, row], d + deltas[row] * signals[i + 3, row]
        gradient[i], gradient[i + 1], gradient[i + 2], gradient[i + 3] = a, b, c, d
    direction, momentum, weights = model.scratch[1, : fanin + 7 & -8], model.momentum[unit], model.weights[unit]
    _combine_rows(direction, gradient, model.whitening[1], 0, fanin)
    square = _ZERO
    for i in range(fanin):
        square += direction[i] * direction[i]
    model.mean_square[unit] = max(0.99 * model.mean_square[unit] + 0.01 * square, 0.1 * square, 1e-9)
    scale = np.float32((1 - _MOMENTUM) * model.learning_rate[unit] / np.sqrt(model.mean_square[unit]))
    for i in range(fanin):
        momentum[i] = _MOMENTUM * momentum[i] + scale * direction[i] + _TINY
    _combine_rows(direction, momentum, model.whitening[0], 0, fanin)
    for i in range(fanin):
        weights[i] = model.retention[unit] * weights[i] + direction[i]


@allow_reassociation
def _combine_rows(sums: Floats, factors: Floats, rows: Floats, first: int, end: int) -> None:
    """Set `sums` to the sum of `factors[i] * rows[i]` for `i` from `first` to `end`, four rows at a time."""
    for column in range(len(sums)):
        sums[column] = 0
    for i in range(first, end - 3, 4):
        a, b, c, d = factors[i], factors[i + 1], factors[i + 2], factors[i + 3]
        for column in range(len(sums)):
            first_pair = a * rows[i, column] + b * rows[i + 1, column]
            sums[column] += first_pair + c * rows[i + 2, column] + d * rows[i + 3, column]
    for i in range(end - (end - first) % 4, end):
        factor = factors[i]
        for column in range(len(sums)):
            sums[column] += factor * rows[i, column]
