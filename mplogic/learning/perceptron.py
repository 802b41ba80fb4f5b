"""Rosenblatt's perceptron rule, with Gallant's pocket algorithm for samples that are not linearly separable."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mplogic.base import progress
from mplogic.base.option_validation import check_choice, check_integer, check_range
from mplogic.learning import hyperparameters, online, rule_base, scaling
from mplogic.learning.rule_base import LearningResult, Target
from mplogic.learning.samples import Samples
from mplogic.learning.separation import Overlap, find_overlap

_MAX_STALL_EPOCHS = 20
"""After this many epochs without better pocket weights, the samples are tested for linear separability."""
_POCKET_INTERVAL = 8
"""With many samples, scoring weights costs as much as an epoch, so it is done only once in this many epochs."""
_RAY_LENGTH = 1024
"""The multiple of a sample that stands for the ray from the origin through it."""


@dataclass(eq=False, repr=False, kw_only=True)
class PerceptronRule:
    """For each sample, add `rate * (target - output) * x` to the weights, until every sample is classified correctly.

    Args:
        rate: The learning rate, above 0 and at most 1.
        epochs: The maximum number of epochs.
        weights: The initial weights. Without `weights` and `threshold`, both are small and random.
        threshold: The initial thresholds.
        bias: Whether to learn the thresholds. If false, they keep their initial values, which default to 0.
        transfer: "step" or "sign"; by default "sign" if the labels are -1 and 1.
        scale: Whether to standardise the inputs, or "auto".
        shuffle: Whether to shuffle the samples, or "auto" to do so with more than 32.
        random_state: The random seed.
    """

    rate: float = 0.1
    epochs: int = 1000
    weights: Any = None
    threshold: Any = None
    bias: bool = True
    transfer: str | None = None
    scale: bool | str = "auto"
    shuffle: bool | str = "auto"
    random_state: Any = 0

    def learn(self, samples: Samples) -> LearningResult:
        check_range(self.rate, "rate", "(0, 1]")
        check_integer(self.epochs, "epochs", 1)
        check_choice(self.transfer, "transfer", (None, "step", "sign"))
        targets, random = rule_base.make_class_targets(samples), hyperparameters.make_generator(self.random_state)
        is_bipolar = all(labels.tolist() == [-1, 1] for labels, _ in samples.classes)
        transfer = self.transfer or ("sign" if is_bipolar else "step")
        initial_weights = hyperparameters.make_initial_weights(
            self.weights, self.threshold, len(targets), len(samples.inputs)
        )
        has_initial_values = self.weights is not None or self.threshold is not None
        if not has_initial_values:
            initial_weights = random.integers(-20, 21, initial_weights.shape) / 100
            # The offset prevents ties between the threshold and a sum over integer inputs.
            initial_weights[:, -1] = (initial_weights[:, -1] + 0.005).round(3) if self.bias else 0
        scaler = scaling.choose_scaler(samples, self.scale, has_initial_values, self.bias)
        update = online.UpdateParams(
            online.PERCEPTRON,
            online.SIGN if transfer == "sign" else online.STEP,
            float(self.rate),
            bias_input=online.get_bias_input(self.bias),
        )
        shuffle_random = hyperparameters.get_shuffle_generator(samples, self.shuffle, random)
        layer = online.OnlineLayer(samples, targets, scaler, initial_weights, update, shuffle_random)
        trainers = [_PocketTrainer(samples, layer, unit) for unit in range(len(targets))]
        for epoch in range(self.epochs):
            progress.report_progress("training the perceptron", epoch / self.epochs)
            for trainer in trainers:
                if not trainer.is_finished:
                    trainer.train_epoch()
            layer.history.errors.append(sum(trainer.mistakes for trainer in trainers))
            if all(trainer.is_finished for trainer in trainers):
                break
        warnings = {trainer: text for trainer in trainers if (text := trainer.finish_training())}
        net = rule_base.build_layered_net(samples, targets, [(layer.weights, transfer)], scaler)
        overlaps = {failed.target.name: failed.overlap for failed in warnings if failed.overlap}
        return LearningResult(net, layer.history, "\n".join(warnings.values()) or None, overlaps)


class _PocketTrainer:
    """Trains one unit of a layer, and keeps the best weights seen so far (the pocket)."""

    def __init__(self, samples: Samples, layer: online.OnlineLayer, unit: int) -> None:
        self.target: Target = layer.targets[unit]
        self.is_finished, self.mistakes = False, 0
        self._samples, self._layer, self._unit = samples, layer, unit
        self._care_indices, self._weights = samples.get_care_indices(self.target.column), layer.weights[unit]
        self._best_weights, self._min_misclassified, self._best_epoch = (
            self._weights.copy(),
            len(self._care_indices) + 1,
            0,
        )
        self._epoch_count, self._weight_sum = 0, np.zeros_like(self._weights)

    def train_epoch(self) -> None:
        self.mistakes, weight_trace = self._layer.train_epoch(self._unit)
        self._epoch_count += 1
        self._weight_sum += self._weights
        self.is_finished = not self.mistakes
        if self.mistakes and (len(weight_trace) or self._epoch_count % _POCKET_INTERVAL == 0):
            self._update_pocket(weight_trace[np.diff(weight_trace, axis=0, prepend=np.nan).any(axis=1)])
            has_stalled = self._epoch_count - self._best_epoch >= _MAX_STALL_EPOCHS
            self.is_finished = has_stalled and (self.overlap is not None or self._needs_bias)

    def _update_pocket(self, weight_trace: np.ndarray) -> int:
        """Keep the best of the current, traced and averaged weights.

        Return how many samples the current ones misclassify.
        """
        # On noisy samples the averaged weights are often better than any that the rule visits.
        candidates = np.vstack(
            [self._weights, weight_trace, self._layer.round_weights(self._weight_sum / self._epoch_count)]
        )
        misclassified_counts = self._layer.count_misclassified(self._unit, candidates)
        if misclassified_counts.min() < self._min_misclassified:
            self._best_weights, self._min_misclassified, self._best_epoch = (
                candidates[misclassified_counts.argmin()],
                int(misclassified_counts.min()),
                self._epoch_count,
            )
        return int(misclassified_counts[0])

    def finish_training(self) -> str | None:
        """Choose the final weights. Return a warning if they misclassify samples, else None."""
        if not self.mistakes or not (misclassified_count := self._update_pocket(self._layer.weights[:0])):
            return None
        name, sample_count = self.target.name, len(self._care_indices)
        if self.overlap is None and not self._needs_bias:
            return (
                f"{name} still gets {misclassified_count:,} of {sample_count:,} samples wrong after epoch "
                f"{self._epoch_count:,}. "
                "They look separable, so allow more epochs."
            )
        self._weights[:] = self._best_weights
        summary = (
            f"The best weights found are kept; they get {self._min_misclassified:,} of {sample_count:,} samples wrong."
        )
        if self.overlap is None:
            return (
                f"{name} is linearly separable, but not with the threshold fixed at {self._weights[-1]:g}: it needs a "
                f"bias.\n{summary}"
            )
        labels = self._samples.classes[self.target.column].labels
        column = self._samples.outputs[self.target.column]
        class_names = f"{column}={self.target.label}", f"{column}={labels[0]}" if len(labels) == 2 else "others"
        proof = self.overlap.format_lines(self._samples.describe_sample, *class_names)
        claim = "prove it" if self.overlap.proved else "show it, to within rounding"
        return "\n".join([f"{name} is not linearly separable. These samples {claim}:", *proof, summary])

    @cached_property
    def overlap(self) -> Overlap | None:
        """The proof that the samples are not linearly separable, or None if none is found."""
        return find_overlap(self._samples.rows, self.target.expected, self._care_indices)

    @cached_property
    def _needs_bias(self) -> bool:
        """Whether the threshold is fixed, and no weights separate the samples with it.

        A fixed threshold determines the output at the origin, which is therefore one more sample. With a threshold of
        0, every positive multiple of a sample in the origin's class is in that class too.
        """
        if self._layer.update.bias_input:
            return False
        rows, fires = self._samples.rows[self._care_indices], self.target.expected[self._care_indices]
        threshold = self._weights[-1]
        origin_fires = threshold <= 0 if self._layer.update.transfer == online.STEP else threshold < 0
        multiples = _RAY_LENGTH * rows[(fires == origin_fires) & (threshold == 0)]
        implied_rows = np.vstack([np.zeros(rows.shape[1]), multiples])
        implied_fires = np.full(len(implied_rows), origin_fires)
        return find_overlap(np.vstack([rows, implied_rows]), np.append(fires, implied_fires)) is not None
