"""Predictions of a learned net: class labels from its readouts, or else its output values."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mplogic.base.errors import InputError
from mplogic.net.coding import Readout
from mplogic.net.net import Net
from mplogic.net.unit import Unit
from mplogic.simulation.evaluate import evaluate_rows
from mplogic.simulation.real_valued import (
    Response,
    compute_input_signals,
    create_generator,
    get_stepper,
    parse_real_rows,
)

MAX_SETTLING_STEPS = 1_000


def predict_rows(net: Net, rows: Any, reject: bool | None = None, seed: Any = None) -> np.ndarray:
    """Return a prediction for each row, as (rows,), or as (rows, columns) if `net` has several readouts or outputs.

    With `reject`, a row for which no unit fires gets None instead of the nearest class. A net with delays is treated as
    an associative memory: it receives each row at step 0 only, and is read once it has converged.

    >>> from mplogic.net.unit import Unit
    >>> net = Net(["x"], {"y": "y"}, [Unit("y", 20, ["x"])], readouts=[Readout("feels", {"cold": [], "warm": "y"})])
    >>> predict_rows(net, [[5], [25]]).tolist()
    ['cold', 'warm']
    """
    columns = predict_columns(net, rows, reject, seed)
    return columns[0] if len(columns) == 1 else stack_columns(columns)


def stack_columns(columns: list[np.ndarray]) -> np.ndarray:
    """Stack `columns` into a (rows, columns) array, without converting numbers to text if their dtypes differ."""
    if len({column.dtype.kind for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    return np.column_stack(columns)


def predict_columns(net: Net, rows: Any, reject: bool | None = None, seed: Any = None) -> list[np.ndarray]:
    """Return the result of `predict_rows` as one array for each readout or, without readouts, for each output."""
    if not net.outputs and not net.readouts:
        raise InputError("the net has no outputs")
    if net.model != "real" and not net.readouts and not net.has_delays:
        return list(evaluate_rows(net, rows).T)
    if not net.readouts:
        output_columns = [get_stepper(net).column[source] for source in net.outputs.values()]
        return list(
            np.vstack([response.values[:, output_columns] for response in iterate_responses(net, rows, seed)]).T
        )
    decoders = [ReadoutDecoder(net, readout) for readout in net.readouts]
    class_indices = np.hstack(
        [
            [decoder.select_classes(batch_response, reject) for decoder in decoders]
            for batch_response in iterate_responses(net, rows, seed)
        ]
    )
    return [_get_labels(readout, indices) for readout, indices in zip(net.readouts, class_indices, strict=True)]


def iterate_responses(net: Net, rows: Any, seed: Any = None) -> Iterator[Response]:
    """Yield the response of every signal to `rows`, one batch at a time."""
    stepper, generator = get_stepper(net), create_generator(net, seed)
    for batch in stepper.split_batches(parse_real_rows(net, rows)):
        signals = compute_input_signals(net, batch)
        yield (
            _run_until_converged(net, signals, generator)
            if net.has_delays
            else stepper.compute_step(signals, None, generator)
        )


def list_voters(net: Net, readout: Readout) -> list[tuple[Unit, int]]:
    """Return each unit of `readout` with its class index, in the order of `net.units`.

    The first of equally strong units decides, so readouts that share their units break a tie in the same way.
    """
    indices = {unit.name: index for index, unit in enumerate(net.units)}
    pairs = [(indices[name], class_index) for class_index, (_, names) in enumerate(readout.classes) for name in names]
    return [(net.units[index], class_index) for index, class_index in sorted(pairs)]


class ReadoutDecoder:
    """Applies one readout to the responses of its net."""

    def __init__(self, net: Net, readout: Readout) -> None:
        self._net, self._readout = net, readout
        voters = list_voters(net, readout)
        self._voters = [unit for unit, _ in voters]
        self._columns = [get_stepper(net).column[unit.name] for unit in self._voters]
        self._voter_classes = np.array([class_index for _, class_index in voters], int)
        self._default_class = next((index for index, (_, names) in enumerate(readout.classes) if not names), None)
        self._fires_at_zero = np.array([unit.transfer == "step" for unit in self._voters], bool)
        if readout.by == "distance":
            self._weights = build_boundary_weights(net, [unit.name for unit in self._voters])
            self._thresholds = np.array([unit.threshold for unit in self._voters], float)

    def select_classes(self, response: Response, reject: bool | None = None) -> np.ndarray:
        """Return the class index of each row, or -1 if it is rejected.

        `reject` overrides the readout's setting unless None.
        """
        if not self._voters:
            return np.zeros(len(response.sums), int)
        sums = response.sums[:, self._columns]
        fires = ((sums > 0) | (sums == 0) & self._fires_at_zero) & ~response.vetoed[:, self._columns]
        scores = self._compute_distances(response, sums) if self._readout.by == "distance" else sums
        none_fires = ~fires.any(axis=1)
        class_indices = self._voter_classes[np.where(fires | none_fires[:, None], scores, -np.inf).argmax(axis=1)]
        if self._default_class is not None:
            class_indices[none_fires] = self._default_class
        elif self._readout.reject if reject is None else reject:
            class_indices[none_fires] = -1
        return class_indices

    def _compute_distances(self, response: Response, sums: np.ndarray) -> np.ndarray:
        """Return each row's signed distance to each voter's boundary, positive inside. On a sphere it is an angle."""
        lifting, input_count = self._net.lifting, len(self._net.inputs)
        points, tiny = response.values[:, :input_count], np.finfo(float).tiny
        if lifting and lifting.radius is not None:
            lengths = np.maximum(np.linalg.norm(self._weights, axis=0), tiny)
            # Distant points map to the equator.
            radii = np.maximum(np.linalg.norm(points, axis=1, keepdims=True), lifting.radius)
            cap_angle = np.arccos(np.clip(self._thresholds / lengths / lifting.radius, -1, 1))
            return cap_angle - np.arccos(np.clip((sums + self._thresholds) / lengths / radii, -1, 1))
        # The boundary of a|x|^2 + w.x - T is a sphere, or a plane if a is 0. This form of the distance suits both.
        linear, curvature = self._weights[:input_count], self._weights[input_count] if lifting else 0.0
        squared_norm = (linear**2).sum(axis=0)
        slope_at_point = np.sqrt(np.maximum(squared_norm + 4 * curvature * (sums + self._thresholds), 0))
        slope_at_boundary = np.sqrt(np.maximum(squared_norm + 4 * curvature * self._thresholds, 0))
        with np.errstate(over="ignore"):
            return 2 * sums / np.maximum(slope_at_point + slope_at_boundary, tiny)


def build_boundary_weights(net: Net, names: list[str]) -> np.ndarray:
    """Return the (input signals, units) weights of the units `names`, which must weight only inputs."""
    units, column = {unit.name: unit for unit in net.units}, get_stepper(net).column
    weights = np.zeros((len(net.input_signals), len(names)))
    for index, name in enumerate(names):
        for source, weight, inhibits, _ in units[name].synapses:
            if not inhibits:
                weights[column[source], index] += weight
    return weights


def _run_until_converged(net: Net, cue: np.ndarray, generator: np.random.Generator | None) -> Response:
    """Present `cue` at step 0, and return the response once the state is constant.

    Raises `InputError` if it never is.
    """
    stepper = get_stepper(net)
    start_values = dict.fromkeys(net.input_signals, 0.0) | {unit.name: unit.start for unit in net.units}
    sources = [stepper.column[name] for name, _ in stepper.delayed_signals]
    delays = np.array([delay for _, delay in stepper.delayed_signals])
    if delays.max() > 1:
        raise InputError(
            f"predict requires every delay of a memory to be 1 step, got {delays.max()}; use `run` for this net"
        )
    delayed_values = np.tile([float(start_values[name]) for name, _ in stepper.delayed_signals], (len(cue), 1))
    for step in range(MAX_SETTLING_STEPS):
        response = stepper.compute_step(cue if step == 0 else np.zeros_like(cue), delayed_values, generator)
        if step and np.allclose(response.values[:, sources], delayed_values, rtol=1e-12, atol=1e-12):
            return response
        delayed_values = response.values[:, sources]
    raise InputError(f"the net has not settled after {MAX_SETTLING_STEPS:,} steps; use `run` to inspect it")


def _get_labels(readout: Readout, class_indices: np.ndarray) -> np.ndarray:
    """Return the label of each class index, or None for -1."""
    if (class_indices < 0).any() or len(set(map(type, readout.labels))) > 1:
        return np.array([*readout.labels, None], object)[class_indices]
    return np.array(readout.labels)[class_indices]
