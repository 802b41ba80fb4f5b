"""Widrow and Hoff's adaptive linear unit, trained by their least-mean-squares rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mplogic.base import progress
from mplogic.base.option_validation import check_choice, check_integer, check_range
from mplogic.learning import hyperparameters, online, rule_base, scaling
from mplogic.learning.rule_base import DivergenceError, LearningResult, Target
from mplogic.learning.samples import Samples

_MAX_STALL_EPOCHS = 10
"""Training stops after this many epochs without improvement; the remaining error is treated as noise."""
_DIVERGENCE_FACTOR = 10
"""Training has diverged if the final error exceeds the initial error by this factor, as only the delta rule can."""
_NEGLIGIBLE_FRACTION = 1e-9
"""A weight is negligible if its effect is below this fraction of the range of the target values."""


@dataclass(eq=False, repr=False, kw_only=True)
class AdalineRule:
    """For each sample, add `rate * error * u / |u|^2` to a linear unit's weights, where `u` ends with a constant -1.

    The net's weights apply to the unscaled inputs, so they can be read as the coefficients of a linear system.

    Args:
        method: "normalised", or "plain" for the delta rule, which adds `rate * error * u`.
        rate: A fixed learning rate. If None, it starts at 0.5 (for "plain", divided by the largest `|u|^2`) and is
            halved after each epoch without improvement, which averages out noise.
        epochs: The maximum number of epochs.
        tolerance: Training ends when half the summed squared error reaches this, or stalls. If None, it is a tiny
            fraction of the summed squared targets.
        weights: The initial weights; 0 by default.
        threshold: The initial thresholds; 0 by default.
        bias: Whether to learn the thresholds. If false, they keep their initial values, which default to 0.
        scale: Whether to standardise the inputs, or "auto".
        shuffle: Whether to shuffle the samples, or "auto" to do so with more than 32.
        random_state: The random seed.
    """

    method: str = "normalised"
    rate: float | None = None
    epochs: int = 1000
    tolerance: float | None = None
    weights: Any = None
    threshold: Any = None
    bias: bool = True
    scale: bool | str = "auto"
    shuffle: bool | str = "auto"
    random_state: Any = 0

    def learn(self, samples: Samples) -> LearningResult:
        """Learn classes: the units are trained towards -1 and 1, and output the sign of their sum."""
        return self._train_targets(samples, rule_base.make_class_targets(samples), "sign")

    def learn_numbers(self, samples: Samples) -> LearningResult:
        return self._train_targets(samples, rule_base.make_regression_targets(samples), "linear")

    def _train_targets(self, samples: Samples, targets: Sequence[Target], transfer: str) -> LearningResult:
        check_choice(self.method, "method", ("normalised", "normalized", "plain"))
        is_delta_rule, rate = self.method == "plain", 0.5 if self.rate is None else self.rate
        check_range(rate, "rate", "(0, inf)" if is_delta_rule else "(0, 2)")
        check_integer(self.epochs, "epochs", 1)
        target_square_sum = sum(float(np.square(target.expected).sum()) for target in targets)
        tolerance = 1e-20 * target_square_sum if self.tolerance is None else self.tolerance
        check_range(tolerance, "tolerance", "[0, inf)")
        initial_weights = hyperparameters.make_initial_weights(
            self.weights, self.threshold, len(targets), len(samples.inputs)
        )
        has_initial_values = self.weights is not None or self.threshold is not None
        scaler = scaling.choose_scaler(samples, self.scale, has_initial_values, self.bias)
        update = online.UpdateParams(
            online.DELTA if is_delta_rule else online.NORMALISED_DELTA,
            online.LINEAR,
            float(rate),
            bias_input=online.get_bias_input(self.bias),
        )
        shuffle_random = hyperparameters.get_shuffle_generator(
            samples, self.shuffle, hyperparameters.make_generator(self.random_state)
        )
        layer = online.OnlineLayer(samples, targets, scaler, initial_weights, update, shuffle_random)
        rate_factor = 1 / layer.max_squared_norm if is_delta_rule and self.rate is None else 1
        layer.update = update._replace(rate=rate_factor * update.rate)
        errors, min_rate = layer.history.errors, rate_factor * min(1 / len(samples.rows), 0.01)
        initial_error = sum(map(layer.compute_squared_error, range(len(targets))))
        for epoch in range(self.epochs):
            progress.report_progress("training the Adaline", epoch / self.epochs)
            for unit in range(len(targets)):
                layer.train_epoch(unit)
            error = sum(map(layer.compute_squared_error, range(len(targets)))) / 2
            if self.rate is None and errors and error > (1 - 1e-3) * errors[-1]:
                layer.update = update._replace(rate=max(layer.update.rate / 2, min_rate))
            errors.append(error)
            if error <= tolerance or rule_base.has_stalled(errors, _MAX_STALL_EPOCHS):
                break
        if (
            is_delta_rule
            and len(errors) > _MAX_STALL_EPOCHS
            and errors[-1] > _DIVERGENCE_FACTOR * max(target_square_sum, initial_error)
        ):
            raise DivergenceError(
                f"training diverged: lower the rate from {rate:g} to under {2 / layer.max_squared_norm:.3g}"
            )
        weights = layer.weights[:, :-1] / scaler.scales
        unscaled_weights = np.column_stack([weights, layer.weights[:, -1] + weights @ scaler.offsets])
        _zero_negligible_weights(unscaled_weights, samples, targets)
        net = rule_base.build_layered_net(
            samples, targets, [(unscaled_weights, transfer)], scaling.make_identity_scaler(len(samples.inputs))
        )
        return LearningResult(net, layer.history, rule_base.format_tolerance_warning(errors, self.tolerance))


def _zero_negligible_weights(weights: np.ndarray, samples: Samples, targets: Sequence[Target]) -> None:
    """Zero, in place, the `weights` that have no noticeable effect on any output, such as a residue of 3e-16."""
    max_magnitudes = np.append(np.maximum(samples.rows.max(axis=0), -samples.rows.min(axis=0)), 1)
    target_ranges = np.array([[np.ptp(target.expected.astype(float))] for target in targets])
    weights[abs(weights) * max_magnitudes < _NEGLIGIBLE_FRACTION * target_ranges] = 0
