"""Step a net over real numbers, with synchronous or asynchronous updates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mplogic.base import limits, progress
from mplogic.base.errors import InputError
from mplogic.base.messages import format_option
from mplogic.base.option_validation import check_range
from mplogic.net.net import Net
from mplogic.net.transfer import ROUNDING_TOLERANCE
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.real_valued import Layer, Stepper, compute_input_signals, get_stepper


def simulate_real_steps(
    net: Net,
    inputs: np.ndarray,
    recorded_names: Sequence[str],
    start_values: Mapping[str, np.ndarray],
    is_asynchronous: bool,
    seed: int | None,
) -> np.ndarray:
    """Map (steps, inputs, runs) `inputs` to the (steps, signals, runs) values of `recorded_names`.

    `start_values` overrides the start values of some units. With `is_asynchronous`, units update one at a time in a
    random order drawn from `seed`.
    """
    _check_exact_sums(net)
    stepper, generator = get_stepper(net), np.random.default_rng(seed)
    step_count, _, run_count = inputs.shape
    values = np.zeros((run_count, len(stepper.names)))
    for unit in net.units:
        values[:, stepper.column[unit.name]] = start_values.get(unit.name, unit.start)
    history = _History(stepper, values, step_count)
    asynchronous_stepper = _AsynchronousStepper(net, stepper) if is_asynchronous else None
    columns = [stepper.column[name] for name in recorded_names]
    outputs = np.empty((step_count, len(recorded_names), run_count))
    for step in range(step_count):
        progress.report_progress("running", step / step_count)
        signals, delayed_values = compute_input_signals(net, inputs[step].T.astype(float)), history.read_delayed(step)
        values = (
            asynchronous_stepper.compute_step(signals, values, delayed_values, generator)
            if asynchronous_stepper
            else stepper.compute_step(signals, delayed_values, generator).values
        )
        history.write_step(step, values)
        outputs[step] = values[:, columns].T
    return outputs


def apply_temperature(net: Net, temperature: float) -> Net:
    """Return `net` with its step units made stochastic. As `temperature` approaches 0, it behaves like the original."""
    check_range(temperature, "temperature", "(1e-300, inf)")
    if all(unit.transfer != "step" for unit in net.units):
        raise InputError(f"{format_option('temperature')} makes step units stochastic, but the net has none")
    units = [
        replace(unit, transfer="stochastic", gain=1 / temperature) if unit.transfer == "step" else unit
        for unit in center_thresholds(net)
    ]
    return replace(net, units=tuple(units), report=None)


def center_thresholds(net: Net) -> Sequence[Unit]:
    """Return the units with each integer threshold lowered by 0.5, for the same logic with more noise margin."""
    return net.units if net.model == "real" else [replace(unit, threshold=unit.threshold - 0.5) for unit in net.units]


class _History:
    """A ring buffer of recent values for each signal that is read with a delay."""

    def __init__(self, stepper: Stepper, start_values: np.ndarray, step_count: int) -> None:
        sources, delays = np.array([(stepper.column[s], d) for s, d in stepper.delayed_signals], int).reshape(-1, 2).T
        self._delays = np.minimum(delays, max(step_count, 1))  # a longer delay delivers only the start value
        self._sources, self._ring_index = np.unique(sources, return_inverse=True)
        self._lengths = np.zeros(len(self._sources), int)
        np.maximum.at(self._lengths, self._ring_index, self._delays)
        self._offsets = np.cumsum(self._lengths) - self._lengths
        self._buffer = start_values[:, np.repeat(self._sources, self._lengths)]

    def read_delayed(self, step: int) -> np.ndarray:
        return self._buffer[
            :, self._offsets[self._ring_index] + (step - self._delays) % self._lengths[self._ring_index]
        ]

    def write_step(self, step: int, values: np.ndarray) -> None:
        self._buffer[:, self._offsets + step % self._lengths] = values[:, self._sources]


class _AsynchronousStepper:
    """Updates each unit once per step in random order, but after the units that it reads without a delay."""

    def __init__(self, net: Net, stepper: Stepper) -> None:
        delayed_columns = {key: column for column, key in enumerate(stepper.delayed_signals, len(stepper.names))}
        unit_names = {unit.name for unit in net.units}

        def get_column(synapse: Synapse) -> int:
            reads_latest = not synapse.delay or (synapse.delay == 1 and synapse.source in unit_names)
            return stepper.column[synapse.source] if reads_latest else delayed_columns[synapse.source, synapse.delay]

        self._units = [(stepper.column[unit.name], Layer.from_units([unit], get_column)) for unit in net.units]
        self._levels = np.array([net.levels[unit.name] for unit in net.units])

    def compute_step(
        self,
        signals: np.ndarray,
        previous_values: np.ndarray,
        delayed_values: np.ndarray,
        generator: np.random.Generator,
    ) -> np.ndarray:
        values = np.hstack([signals, previous_values[:, signals.shape[1] :], delayed_values])
        for index in np.argsort(self._levels + generator.random(len(self._levels))).tolist():
            column, unit = self._units[index]
            values[:, column] = unit.compute_values(values, generator)[:, 0]
        return values[:, : previous_values.shape[1]]


def _check_exact_sums(net: Net) -> None:
    """Raise `LimitError` if a logic net's sums are so large that rounding could hide a difference of 1."""
    if net.model != "real":
        max_sum = max([abs(u.threshold) + sum(abs(s.weight) for s in u.synapses) for u in net.units], default=0)
        description = f"as the sum of one unit's weights, for {format_option('order')} or {format_option('start')}"
        limits.check_limit(int(max_sum), int(0.5 / ROUNDING_TOLERANCE), description)
