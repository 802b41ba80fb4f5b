"""Hebb's rule: a weight grows by the product of its presynaptic and postsynaptic activities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mplogic.base import limits
from mplogic.base.option_validation import check_range
from mplogic.learning import hyperparameters, online, rule_base, scaling
from mplogic.learning.history import History
from mplogic.learning.rule_base import LearningResult
from mplogic.learning.samples import Samples
from mplogic.net.coding import Readout
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit


@dataclass(eq=False, repr=False, kw_only=True)
class HebbRule:
    """In one supervised pass, add `rate * target * x` to a sign unit's weights, where `target` is -1 or 1.

    Args:
        rate: The learning rate.
        weights: The initial weights; 0 by default.
        threshold: The initial thresholds; 0 by default.
        bias: Whether to learn the thresholds. If false, they keep their initial values, which default to 0.
        scale: Whether to standardise the inputs. "auto" also reads bits as -1 and 1, since an input of 0 changes no
            weight.
    """

    rate: float = 1.0
    weights: Any = None
    threshold: Any = None
    bias: bool = True
    scale: bool | str = "auto"

    def learn(self, samples: Samples) -> LearningResult:
        check_range(self.rate, "rate", "(0, inf)")
        targets, input_count = rule_base.make_class_targets(samples), len(samples.inputs)
        initial_weights = hyperparameters.make_initial_weights(self.weights, self.threshold, len(targets), input_count)
        has_initial_values = self.weights is not None or self.threshold is not None
        scaler = scaling.choose_scaler(samples, self.scale, has_initial_values, self.bias)
        if self.scale == "auto" and samples.domain == "binary":
            scaler = scaling.make_bipolar_scaler(0, 1, input_count)
        update = online.UpdateParams(
            online.HEBB, online.SIGN, float(self.rate), bias_input=online.get_bias_input(self.bias)
        )
        layer = online.OnlineLayer(samples, targets, scaler, initial_weights, update)
        layer.history.errors.append(sum(layer.train_epoch(unit).mistakes for unit in range(len(targets))))
        return LearningResult(
            rule_base.build_layered_net(samples, targets, [(layer.weights, "sign")], scaler), layer.history
        )


@dataclass(eq=False, repr=False, kw_only=True)
class HebbStorage:
    """Store two-valued patterns in a Hopfield net of fully connected sign units.

    The net reads a cue at step 0. Within a step its units update sequentially, so it always converges.

    Args:
        rate: A factor on all weights.
    """

    rate: float = 1.0

    def learn(self, samples: Samples) -> LearningResult:
        check_range(self.rate, "rate", "(0, inf)")
        input_count, (low, high) = len(samples.inputs), _get_value_pair(samples)
        limits.check_limit(3 * input_count**2 // 2, limits.LEARNED_SYNAPSES, "synapses")
        scaler = scaling.make_bipolar_scaler(low, high, input_count)
        patterns = np.where(samples.rows > (low + high) / 2, 1.0, -1.0)
        weights, history = np.zeros((input_count, input_count)), History("patterns unstable", stage="pattern")
        for stored_count, pattern in enumerate(patterns, 1):
            weights += np.outer(pattern, pattern)
            np.fill_diagonal(weights, 0)
            if stored_count <= 4 * input_count or stored_count == len(
                patterns
            ):  # Far beyond the capacity, only the final count is of interest.
                unstable = np.flatnonzero((patterns[:stored_count] @ weights * patterns[:stored_count] < 0).any(axis=1))
                history.errors.append(len(unstable))
        np.fill_diagonal(weights, 0.5)  # Smaller than any other non-zero sum, so a unit keeps its state on a tie.
        names = rule_base.NameAllocator(samples.inputs)
        unit_names = [names.allocate_name(f"m_{name}") for name in samples.inputs]
        units = [
            _make_memory_unit(index, row, samples.inputs, unit_names)
            for index, row in enumerate((self.rate * weights).tolist())
        ]
        readouts = [
            Readout(name, [(low, []), (high, [unit])]) for name, unit in zip(samples.inputs, unit_names, strict=True)
        ]
        coding: dict[str, Any] = {"domain": samples.domain, "scaling": scaler.to_scalings(samples.inputs)}
        net = Net(samples.inputs, {unit: unit for unit in unit_names}, units, readouts=readouts, **coding)
        return LearningResult(net, history, "\n".join(_generate_warnings(samples, unstable, low, high)) or None)


def extract_memory_weights(net: Net) -> np.ndarray | None:
    """Return the symmetric weights between the units of a `HebbStorage` net, or None for any other net.

    The diagonal is 0: a unit's weight on itself only breaks ties.

    >>> net = HebbStorage().learn(Samples(["a", "b"], np.array([[1.0, 0.0]]), [], [])).net
    >>> extract_memory_weights(net).tolist()
    [[0.0, -1.0], [-1.0, 0.0]]
    """
    if not net.has_delays or not len(net.readouts) == len(net.inputs) == len(net.units):
        return None
    names = [unit.name for unit in net.units]
    weights_by_source = ({synapse.source: synapse.weight for synapse in unit.synapses} for unit in net.units)
    rows = [[unit_weights.get(name, 0.0) for name in names] for unit_weights in weights_by_source]
    weights = np.array(rows, float)
    np.fill_diagonal(weights, 0)
    expected_units = tuple(_make_memory_unit(index, row, net.inputs, names) for index, row in enumerate(rows))
    return weights if net.units == expected_units and (weights == weights.T).all() else None


def _make_memory_unit(index: int, weights: list[float], inputs: Sequence[str], unit_names: list[str]) -> Unit:
    """Return unit `index` of a Hopfield net.

    It reads earlier units in the current step, and the others in the previous step, for which the cue stands at step 0.
    """
    synapses = [Synapse(unit_names[j], weight, delay=int(j >= index)) for j, weight in enumerate(weights) if weight]
    synapses += [Synapse(inputs[j], weight) for j, weight in enumerate(weights) if weight and j >= index]
    return Unit(unit_names[index], 0, synapses, transfer="sign")


def _get_value_pair(samples: Samples) -> tuple[float, float]:
    """Return the low and high values of the patterns."""
    if samples.domain != "real":
        return (0 if samples.domain == "binary" else -1), 1
    low, high = float(samples.rows.min()), float(samples.rows.max())
    if low == high:
        low, high = sorted([low, 0.0])
    return (int(low), int(high)) if low.is_integer() and high.is_integer() else (low, high)


def _generate_warnings(samples: Samples, unstable: np.ndarray, low: float, high: float) -> Iterator[str]:
    """Yield a message if a value is neither `low` nor `high`, and one if any pattern index is in `unstable`."""
    if (is_intermediate := (samples.rows != low) & (samples.rows != high)).any():
        row, column = np.argwhere(is_intermediate)[0]
        yield (
            f"{samples.format_location(row)}: {samples.inputs[column]!r} is {samples.rows[row, column]:g}, but Hebb "
            f"storage holds just two values, so each is stored as the nearer of {low:g} and {high:g}. Covering stores "
            f"any values."
        )
    if len(unstable):
        yield (
            f"{len(unstable):,} of the {len(samples.rows):,} patterns are not recalled, the first at "
            f"{samples.format_location(unstable[0])}: they are too many or too alike for {len(samples.inputs):,} "
            f"units. "
            "Covering stores any patterns."
        )
