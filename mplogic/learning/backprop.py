"""Back-propagation (Rumelhart, Hinton and Williams): gradient descent through layers of sigmoid units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mplogic.base import limits, progress
from mplogic.base.errors import InputError
from mplogic.base.messages import format_count, format_option
from mplogic.base.option_validation import check_choice, check_integer, check_range
from mplogic.learning import hyperparameters, rule_base, scaling
from mplogic.learning.history import MAX_TABLE_SAMPLES, MAX_TABLE_WEIGHTS, STEP_COLUMNS, History
from mplogic.learning.rule_base import DivergenceError, LearningResult, Target
from mplogic.learning.samples import Samples

_MAX_RESTARTS, _MAX_RESTART_SAMPLES = 19, 300_000
"""By default, training restarts at most this often, and only until this many samples have been presented."""
_MAX_RESTARTED_BIT_ROWS = 1024
"""By default, training restarts for up to this many rows of bits or a few real samples, which are seldom noisy."""


class Layers:
    """Fully connected layers. Their weights are views of one vector, so that a descent step is a few array calls.

    `sizes` starts with the input count. The loss is half the summed squared error or, if `cross_entropy` is true, the
    cross-entropy of logistic outputs.
    """

    def __init__(self, sizes: Sequence[int], transfers: Sequence[str], cross_entropy: bool, dtype: type) -> None:
        shapes = [(units, sources + 1) for sources, units in pairwise(sizes)]
        ends = np.cumsum([rows * columns for rows, columns in shapes])
        self.parameters, self.gradient = np.zeros((2, ends[-1]), dtype)
        self.weights, self._gradients = (
            [part.reshape(shape[::-1]).T for part, shape in zip(np.split(vector, ends[:-1]), shapes, strict=True)]
            for vector in (self.parameters, self.gradient)
        )
        """For each layer, (units, sources + 1), with the thresholds last."""
        self.transfers, self.cross_entropy = transfers, cross_entropy

    def propagate_forward(self, rows: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the values of the inputs and of each layer, and the excitations of the last layer."""
        values = [rows]
        for weights, transfer in zip(self.weights, self.transfers, strict=True):
            sums = values[-1] @ weights[:, :-1].T
            sums -= weights[:, -1]
            value = sums
            if transfer != "linear":
                value = np.tanh(sums * 0.5)
            if transfer == "logistic":
                value += 1
                value *= 0.5
            values.append(value)
        return values, sums

    def compute_gradient(self, rows: np.ndarray, expected: np.ndarray, care_mask: np.ndarray | None = None) -> float:
        """Store the gradient of the loss on `rows` in `gradient`, and return the loss.

        `care_mask` selects the outputs.
        """
        values, sums = self.propagate_forward(rows)
        delta = values[-1] - expected
        errors = np.logaddexp(0, sums) - expected * sums if self.cross_entropy else delta * delta / 2
        if care_mask is not None:
            delta, errors = delta * care_mask, errors * care_mask
        for layer in reversed(range(len(self.weights))):
            value, transfer = values[layer + 1], self.transfers[layer]
            if transfer != "linear" and not (
                self.cross_entropy and value is values[-1]
            ):  # With cross-entropy, the output layer's derivative cancels.
                delta *= value * (1 - value) if transfer == "logistic" else (1 - value * value) * 0.5
            self._gradients[layer][:, :-1] = (values[layer].T @ delta).T
            self._gradients[layer][:, -1] = -delta.sum(axis=0)
            if layer:
                delta = np.dot(delta, self.weights[layer][:, :-1])
        return float(errors.sum())


class _Adam:
    """Kingma and Ba's optimizer: each parameter moves by its mean gradient over its root-mean-square gradient."""

    def __init__(self, layers: Layers, rate: float, decay: float) -> None:
        self._layers, self._rate, self._decay, self._step_count = layers, rate, decay, 0
        self._first_moment, self._second_moment = np.zeros((2, len(layers.gradient)), layers.gradient.dtype)

    def apply_gradient(self) -> None:
        gradient = self._layers.gradient
        gradient += self._decay * self._layers.parameters
        gradient += 1e-15  # Avoids subnormal moments, which are slow.
        self._step_count += 1
        self._first_moment += 0.1 * (gradient - self._first_moment)
        self._second_moment += 0.001 * (gradient * gradient - self._second_moment)
        rate = self._rate * (1 - 0.999**self._step_count) ** 0.5 / (1 - 0.9**self._step_count)
        self._layers.parameters -= rate * self._first_moment / (np.sqrt(self._second_moment) + 1e-7)


class _GradientDescent:
    def __init__(self, layers: Layers, rate: float) -> None:
        self._layers, self._rate = layers, rate

    def apply_gradient(self) -> None:
        self._layers.parameters -= self._rate * self._layers.gradient


class _Attempt(NamedTuple):
    layers: Layers
    history: History
    misclassified_count: int
    """The number of samples on which an output is on the wrong side of 0.5."""


@dataclass(eq=False, repr=False, kw_only=True)
class BackpropRule:
    """Gradient descent through hidden layers of sigmoid units.

    Args:
        hidden: The size of the hidden layer, or a size for each; by default one layer of 8 to 100 units.
        transfer: The hidden units' transfer function: "logistic" or "bipolar".
        method: "adam" takes adaptive steps on batches and, for classes, on the cross-entropy. "classic" steps down the
            gradient of half the squared error after each sample.
        rate: The learning rate. The default depends on `method` and the data.
        epochs: The maximum number of epochs. The default depends on the number of batches.
        restarts: How often to restart from new random weights while samples are misclassified, to escape a local
            minimum. The best attempt is kept. By default, only small problems restart.
        batch: The batch size.
        tolerance: Training ends when the mean error per sample reaches this, or stalls; 0 runs every epoch.
        weights: The initial weights: an entry per layer or, with `hidden`, one flat list as in the history.
        threshold: The initial thresholds, in the same format.
        scale: Whether to standardise the inputs, or "auto".
        shuffle: Whether to shuffle the samples, or "auto" to do so with more than 32.
        random_state: The random seed.
    """

    hidden: int | Sequence[int] | None = None
    transfer: str = "logistic"
    method: str = "adam"
    rate: float | None = None
    epochs: int | None = None
    restarts: int | None = None
    batch: int | None = None
    tolerance: float | None = None
    weights: Any = None
    threshold: Any = None
    scale: bool | str = "auto"
    shuffle: bool | str = "auto"
    random_state: Any = 0

    def learn(self, samples: Samples) -> LearningResult:
        return self._train_targets(samples, rule_base.make_class_targets(samples), "logistic")

    def learn_numbers(self, samples: Samples) -> LearningResult:
        return self._train_targets(samples, rule_base.make_regression_targets(samples), "linear")

    def _train_targets(self, samples: Samples, targets: Sequence[Target], output_transfer: str) -> LearningResult:
        check_choice(self.method, "method", ("adam", "classic"))
        check_choice(self.transfer, "transfer", ("logistic", "bipolar"))
        is_classic, random = self.method == "classic", hyperparameters.make_generator(self.random_state)
        has_initial_values = self.weights is not None or self.threshold is not None
        layers = self._initialize_layers(len(samples.inputs), len(targets), output_transfer, random)
        scale = True if self.scale == "auto" and not (is_classic or has_initial_values) else self.scale
        scaler = scaling.choose_scaler(samples, scale, has_initial_values)
        expected = np.column_stack([target.expected for target in targets]).astype(float)
        scale_targets = output_transfer == "linear" and not has_initial_values and scaler.to_scalings(samples.inputs)
        target_scaler = (
            scaling.fit_standard_scaler(expected) if scale_targets else scaling.make_identity_scaler(len(targets))
        )
        care_mask = None if samples.care_mask is None else samples.care_mask[[target.column for target in targets]].T
        with np.errstate(all="ignore"):
            data = [
                part.astype(layers.gradient.dtype)
                for part in (scaler.scale_rows(samples.rows), target_scaler.scale_rows(expected))
            ]
            data += [] if care_mask is None else [care_mask]
            attempts = [self._run_attempt(layers, data, samples, random)]
            for _ in range(self._get_max_restarts(samples, output_transfer)):
                presented_count = sum(len(attempt.history.errors) for attempt in attempts) * len(samples.rows)
                if (
                    not attempts[-1].misclassified_count
                    or self.restarts is None
                    and presented_count > _MAX_RESTART_SAMPLES
                ):
                    break
                layers = self._initialize_layers(len(samples.inputs), len(targets), output_transfer, random)
                attempts.append(self._run_attempt(layers, data, samples, random))
        best = min(attempts, key=lambda attempt: (attempt.misclassified_count, attempt.history.errors[-1]))
        layers, history = best.layers, best.history
        if history.columns:
            history.recoding, history.subcolumns = (
                scaler.format_description(samples.inputs),
                _make_subcolumns(samples, targets, layers),
            )
        weights = [part.astype(float) for part in layers.weights]
        weights[-1] *= target_scaler.scales[:, None]
        weights[-1][:, -1] -= target_scaler.offsets
        net = rule_base.build_layered_net(samples, targets, list(zip(weights, layers.transfers, strict=True)), scaler)
        warning, note = rule_base.format_tolerance_warning(history.errors, self.tolerance), None
        if best.misclassified_count and (attempts[1:] or samples.domain != "real") and not samples.find_contradiction():
            warning = self._format_failure(best, len(attempts))
        elif attempts[1:]:
            failed_attempts = "the first attempt" if len(attempts) == 2 else f"the first {len(attempts) - 1} attempts"
            note = f"{failed_attempts} misclassified samples, so training restarted from new random weights"
        return LearningResult(net, history, warning, note=note)

    def _run_attempt(
        self, layers: Layers, data: list[np.ndarray], samples: Samples, random: np.random.Generator
    ) -> _Attempt:
        """Train `layers` on `data`: the scaled rows, the expected outputs and optionally a care mask."""
        history = self._run_epochs(layers, data, hyperparameters.get_shuffle_generator(samples, self.shuffle, random))
        if layers.transfers[-1] == "linear":
            return _Attempt(layers, history, 0)
        rows, expected, *care_mask = data
        mismatch_mask = ((layers.propagate_forward(rows)[1] > 0) != (expected > 0.5)) & (
            care_mask[0] if care_mask else True
        )
        return _Attempt(layers, history, int(mismatch_mask.any(axis=1).sum()))

    def _get_max_restarts(self, samples: Samples, output_transfer: str) -> int:
        """Return the validated `restarts`, or its default: 0 unless `samples` are a small classification problem."""
        if self.restarts is not None:
            if self.restarts != 0:
                check_integer(self.restarts, "restarts", 1)
            if self.restarts and (self.weights is not None or output_transfer == "linear"):
                raise InputError(
                    f"{format_option('restarts')} applies only to learning classes from random initial weights"
                )
            return self.restarts
        is_user_configured = self.weights is not None or self.epochs is not None
        is_small = len(samples.rows) <= (MAX_TABLE_SAMPLES if samples.domain == "real" else _MAX_RESTARTED_BIT_ROWS)
        return (
            0
            if is_user_configured or not is_small or output_transfer == "linear" or samples.find_contradiction()
            else _MAX_RESTARTS
        )

    def _format_failure(self, best: _Attempt, attempt_count: int) -> str:
        """Return a message that says how many samples `best` misclassifies, and which settings to change."""
        suggested_size = 2 * len(best.layers.weights[0]) if best.layers.weights[1:] else 4
        suggestions = [f"more hidden units ({format_option('hidden', suggested_size)})"]
        suggestions += [f"more {format_option('epochs')}"] * (self.epochs is not None)
        suggestions += [
            "other initial weights"
            if self.weights is not None
            else format_option("restarts", 3 * max(attempt_count, 5))
        ]
        context = (
            f"in the best of {attempt_count} attempts"
            if attempt_count > 1
            else f"after epoch {len(best.history.errors):,}"
        )
        return (
            f"the net misclassifies {format_count(best.misclassified_count, 'sample')} {context}; try "
            f"{', or '.join(suggestions)}"
        )

    def _initialize_layers(
        self, input_count: int, output_count: int, output_transfer: str, random: np.random.Generator
    ) -> Layers:
        """Return the layers with their initial weights and thresholds, drawn from `random` where none are given."""
        sizes = [input_count, *self._get_hidden_sizes(input_count, output_count), output_count]
        limits.check_limit(sum(a * b for a, b in pairwise(sizes)), limits.LEARNED_SYNAPSES, "synapses")
        transfers, is_classic = [self.transfer] * (len(sizes) - 2) + [output_transfer], self.method == "classic"
        layers = Layers(
            sizes, transfers, output_transfer == "logistic" and not is_classic, np.float64 if is_classic else np.float32
        )
        initial_weights = _split_by_layer(self.weights, [a * b for a, b in pairwise(sizes)], "weights")
        thresholds = _split_by_layer(self.threshold, sizes[1:], "thresholds")
        for index, weights in enumerate(layers.weights):
            unit_count, source_count = sizes[index + 1], sizes[index]
            weights[:] = hyperparameters.make_initial_weights(
                initial_weights[index], thresholds[index], unit_count, source_count
            )
            if self.weights is None:  # Glorot initialization.
                weights[:, :-1] = (
                    random.uniform(-1, 1, (unit_count, source_count)) * (6 / (unit_count + source_count)) ** 0.5
                )
            if self.weights is None and self.threshold is None:
                weights[:, -1] = random.uniform(-0.5, 0.5, unit_count)
        return layers

    def _get_hidden_sizes(self, input_count: int, output_count: int) -> list[int]:
        """Return the unit count of each hidden layer: from `hidden`, else from `weights`, else a default."""
        if self.hidden is None and isinstance(self.weights, Sequence):
            if not any(hasattr(layer, "__len__") for layer in self.weights):
                raise InputError(
                    f"a flat list of initial weights also needs the layer sizes: give {format_option('hidden')}"
                )
            return [len(np.atleast_2d(layer)) for layer in self.weights[:-1]]
        if self.hidden is None:
            return [min(max(2 * (input_count + output_count), 8), 100)]
        sizes = list(self.hidden) if isinstance(self.hidden, Sequence) else [self.hidden]
        for size in sizes:
            check_integer(size, "hidden", 1)
        return sizes

    def _run_epochs(
        self, layers: Layers, data: list[np.ndarray], shuffle_random: np.random.Generator | None
    ) -> History:
        """Train `layers` in place on `data` until convergence.

        The samples are shuffled unless `shuffle_random` is None.
        """
        sample_count, is_classic = len(data[0]), self.method == "classic"
        batch_size = (1 if is_classic else min(max(sample_count // 50, 32), 200)) if self.batch is None else self.batch
        check_integer(batch_size, "batch", 1)
        batch_count = -(-sample_count // batch_size)
        epochs = max((50_000 if is_classic else 5_000) // batch_count, 100) if self.epochs is None else self.epochs
        check_integer(epochs, "epochs", 1)
        is_linear = layers.transfers[-1] == "linear"
        default_rate = (0.05 if is_linear else 0.5) if is_classic else 0.03 if batch_count < 10 else 0.01
        rate = default_rate if self.rate is None else self.rate
        check_range(rate, "rate", "(0, inf)")
        tolerance = (1e-5 if is_linear else 1e-3 if is_classic else 5e-3) if self.tolerance is None else self.tolerance
        check_range(tolerance, "tolerance", "[0, inf)")
        # Slight weight decay prevents overfitting to outliers.
        decay = min(sample_count / 4000, 0.03) / batch_count if layers.cross_entropy else 0.0
        optimizer = _GradientDescent(layers, float(rate)) if is_classic else _Adam(layers, float(rate), decay)
        history = History("mean cross-entropy" if layers.cross_entropy else "mean half squared error")
        if batch_size == 1 and sample_count <= MAX_TABLE_SAMPLES and layers.gradient.size <= MAX_TABLE_WEIGHTS:
            history.columns = ["epoch", *STEP_COLUMNS]
        for epoch in range(epochs):
            error = 0.0
            for index, batch_data in enumerate(_generate_batches(data, batch_size, shuffle_random)):
                if index % 64 == 0:
                    progress.report_progress("back-propagating", (epoch + index / batch_count) / epochs)
                forward_result = layers.propagate_forward(batch_data[0]) if history.is_recording else None
                old_parameters = _flatten_parameters(layers) if forward_result else ()
                error += layers.compute_gradient(*batch_data)
                optimizer.apply_gradient()
                if forward_result:
                    history.steps.append(
                        (epoch + 1, *_make_history_row(layers, batch_data, forward_result, old_parameters))
                    )
            history.errors.append(error / sample_count)
            _check_divergence(layers, history.errors, rate)
            max_stall_epochs = max((20_000 if is_classic else 500) // batch_count, 10)
            if tolerance and (
                error / sample_count <= tolerance or rule_base.has_stalled(history.errors, max_stall_epochs, 1e-2)
            ):
                break
        return history


def _split_by_layer(values: Any, counts: list[int], noun: str) -> Sequence[Any]:
    """Return the initial `values` with one entry per layer, where layer `i` has `counts[i]` values."""
    if not hasattr(values, "__len__"):
        return [values] * len(counts)
    if len(values) == len(counts):
        return values
    if len(values) != sum(counts) or any(hasattr(value, "__len__") for value in values):
        raise InputError(
            f"the initial {noun} must be a flat list of {sum(counts)} values or have an entry for each of "
            f"{len(counts)} layers, got {len(values)} entries"
        )
    return np.split(np.array(values), np.cumsum(counts)[:-1])


def _generate_batches(
    data: list[np.ndarray], batch_size: int, random: np.random.Generator | None
) -> Iterator[list[np.ndarray]]:
    if random is not None:
        order = random.permutation(len(data[0]))
        data = [part.take(order, axis=0) for part in data]
    for first in range(0, len(data[0]), batch_size):
        yield [part[first : first + batch_size] for part in data]


def _flatten_parameters(layers: Layers) -> tuple[np.ndarray, ...]:
    """Return all weights and all thresholds as two flat arrays, unit by unit."""
    weights = np.concatenate([layer[:, :-1].ravel() for layer in layers.weights])
    return weights, np.concatenate([layer[:, -1] for layer in layers.weights])


def _make_history_row(
    layers: Layers,
    batch_data: list[np.ndarray],
    forward_result: tuple[list[np.ndarray], np.ndarray],
    old_parameters: Sequence[np.ndarray],
) -> list[tuple]:
    """Return the cells of `STEP_COLUMNS` for one step. `forward_result` and `old_parameters` precede the update."""
    (*_, outputs), sums = forward_result
    new_parameters = _flatten_parameters(layers)
    cells = (
        batch_data[0],
        batch_data[1],
        sums,
        outputs,
        batch_data[1] - outputs,
        new_parameters[0] - old_parameters[0],
        new_parameters[1] - old_parameters[1],
        *new_parameters,
    )
    return [tuple(cell.ravel().tolist()) for cell in cells]


def _make_subcolumns(samples: Samples, targets: Sequence[Target], layers: Layers) -> dict[str, list[str]]:
    """Return `History.subcolumns`: a heading for each number in each column of a step."""
    names = rule_base.make_layer_names(samples, targets, [len(weights) for weights in layers.weights])
    synapses = [
        f"{source} to {unit}"
        for sources, layer_names in pairwise([samples.inputs, *names])
        for unit in layer_names
        for source in sources
    ]
    units = [unit for layer_names in names for unit in layer_names]
    names_by_column = dict.fromkeys(["wanted", "sum-T", "output", "error"], names[-1]) | {
        "change": synapses,
        "T change": units,
        "T": units,
    }
    subcolumns = {
        column: [f"{column} {name}" for name in column_names] for column, column_names in names_by_column.items()
    }
    return subcolumns | {"sample": list(samples.inputs), "new weights": [f"weight {name}" for name in synapses]}


def _check_divergence(layers: Layers, errors: list[float], rate: float) -> None:
    if not (errors[-1] <= 1e6 * max(errors[0], 1) and errors[-1] < 1e30 and abs(layers.parameters).max() < 1e15):
        raise DivergenceError(
            f"training diverged in epoch {len(errors):,}: lower the rate from {rate:g}, or scale the inputs"
        )
