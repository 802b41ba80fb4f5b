"""Evaluate nets over real numbers, with arbitrary weights and transfer functions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from mplogic.base import progress
from mplogic.base.errors import InputError
from mplogic.net.coding import Scaling
from mplogic.net.net import Net
from mplogic.net.transfer import ROUNDING_TOLERANCE, TRANSFERS, VETO_LEVEL, apply_transfer
from mplogic.net.unit import Synapse, Unit

_MAX_BLOCK_UNITS = 256
_MAX_BATCH_VALUES = 1 << 21


class _Block(NamedTuple):
    """Units with the same transfer function, as dense matrices over only the columns that they read."""

    transfer: str
    weighted_columns: np.ndarray
    weights: np.ndarray
    absolute_weights: np.ndarray
    """The absolute weights, which bound the rounding error of a sum."""
    thresholds: np.ndarray
    gains: np.ndarray
    veto_columns: np.ndarray
    vetoes: np.ndarray

    @staticmethod
    def from_units(units: Sequence[Unit], get_column: Callable[[Synapse], int]) -> _Block:
        """Return the matrices of `units`, which share a transfer function. `get_column` locates a synapse's source."""

        def build_matrices(inhibits: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """Return the columns, weights and absolute weights of the inhibitory or of the other synapses."""
            entries = [
                (get_column(s), i, s.weight) for i, u in enumerate(units) for s in u.synapses if s.inhibits == inhibits
            ]
            columns, readers, weights = np.array(entries, float).reshape(-1, 3).T
            used_columns, rows = np.unique(columns.astype(int), return_inverse=True)
            signed, absolute = np.zeros((2, len(used_columns), len(units)))
            np.add.at(signed, (rows, readers.astype(int)), weights)
            np.add.at(absolute, (rows, readers.astype(int)), abs(weights))
            return used_columns, signed, absolute

        thresholds, gains = np.array([(unit.threshold, unit.gain) for unit in units], float).T
        return _Block(units[0].transfer, *build_matrices(False), thresholds, gains, *build_matrices(True)[:2])

    def compute_sums(self, values: np.ndarray) -> np.ndarray:
        """Return each unit's weighted sum minus its threshold.

        For step and sign units, rounding error around 0 is removed.
        """
        operands = np.nan_to_num(values[:, self.weighted_columns], copy=False, posinf=np.inf, neginf=-np.inf)
        with np.errstate(over="ignore", invalid="ignore"):
            sums = operands @ self.weights - self.thresholds
            if not np.isfinite(sums).all():
                raise InputError("a unit's sum overflows: the inputs or weights are too large, or the net diverges")
            if self.transfer in ("step", "sign"):
                sums[
                    abs(sums) <= ROUNDING_TOLERANCE * (abs(operands) @ self.absolute_weights + abs(self.thresholds))
                ] = 0
        return sums

    def compute_vetoes(self, values: np.ndarray) -> np.ndarray:
        """Return a (rows, units) mask of the units that have an active inhibitor or a weighted NaN input."""
        vetoed = (values[:, self.veto_columns] >= VETO_LEVEL) @ self.vetoes > 0
        undefined = np.isnan(values[:, self.weighted_columns])
        return vetoed | (undefined @ self.absolute_weights > 0) if undefined.any() else vetoed


class Response(NamedTuple):
    """The results of evaluating units, each as a (rows, units) array."""

    values: np.ndarray
    sums: np.ndarray
    """The weighted sums minus the thresholds."""
    vetoed: np.ndarray


class Layer(NamedTuple):
    """Units that can be evaluated together, because none reads another's current value.

    >>> layer = Layer.from_units([Unit("both", 2, ["a", "b"])], lambda synapse: "ab".index(synapse.source))
    >>> layer.compute_values(np.array([[1.0, 1.0], [1.0, 0.5]])).tolist()
    [[1.0], [0.0]]
    """

    blocks: list[_Block]

    @staticmethod
    def from_units(units: Sequence[Unit], get_column: Callable[[Synapse], int]) -> Layer:
        """Return the layer of `units`.

        `get_column` maps a synapse to the column of its value, which may be a delayed one.
        """
        groups = [list(group) for _, group in groupby(units, lambda unit: unit.transfer)]
        chunks = [
            group[first : first + _MAX_BLOCK_UNITS]
            for group in groups
            for first in range(0, len(group), _MAX_BLOCK_UNITS)
        ]
        return Layer([_Block.from_units(chunk, get_column) for chunk in chunks])

    def compute_values(self, values: np.ndarray, generator: np.random.Generator | None = None) -> np.ndarray:
        """Map (rows, columns) `values` to (rows, units).

        NaN marks an undefined signal, which vetoes units that weight it.
        """
        return self.compute_response(values, generator).values

    def compute_response(self, values: np.ndarray, generator: np.random.Generator | None = None) -> Response:
        """Return the values of `compute_values` with their sums and veto flags. `generator` drives stochastic units."""
        block_responses = []
        for block in self.blocks:
            sums, vetoed = block.compute_sums(values), block.compute_vetoes(values)
            activations = apply_transfer(block.transfer, sums * block.gains, generator)
            activations[vetoed] = TRANSFERS[block.transfer].vetoed_value
            block_responses.append((activations, sums, vetoed))
        return Response(*map(np.hstack, zip(*block_responses, strict=True)))


class Stepper:
    """Evaluates one time step of a net. Its columns are the input signals, the units, and then the delayed signals."""

    def __init__(self, net: Net) -> None:
        by_level = defaultdict(list)
        for unit in net.units:
            by_level[net.levels[unit.name]].append(unit)
        levels = [by_level[level] for level in sorted(by_level)]
        self.names = [*net.input_signals, *(unit.name for units in levels for unit in units)]
        self.column = {name: index for index, name in enumerate(self.names)}
        self.delayed_signals = sorted({(s.source, s.delay) for unit in net.units for s in unit.synapses if s.delay})
        delayed_columns = {key: index for index, key in enumerate(self.delayed_signals, len(self.names))}
        self.layers = [
            Layer.from_units(units, lambda s: delayed_columns[s.source, s.delay] if s.delay else self.column[s.source])
            for units in levels
        ]

    def compute_step(
        self, signals: np.ndarray, delayed_values: np.ndarray | None, generator: np.random.Generator | None
    ) -> Response:
        """Return the response of every column, given the input `signals` and any `delayed_values`."""
        shape = len(signals), len(self.names) + len(self.delayed_signals)
        result = Response(np.empty(shape, order="F"), np.zeros(shape, order="F"), np.zeros(shape, bool, order="F"))
        first_column = signals.shape[1]
        result.values[:, :first_column] = signals
        result.values[:, len(self.names) :] = delayed_values
        for layer in self.layers:
            response = layer.compute_response(result.values, generator)
            for target, source in zip(result, response, strict=True):
                target[:, first_column : first_column + source.shape[1]] = source
            first_column += response.values.shape[1]
        return result

    def split_batches(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Yield `rows` in batches whose responses have about `_MAX_BATCH_VALUES` values at most."""
        batch_size = max(_MAX_BATCH_VALUES // (len(self.names) + len(self.delayed_signals) + 1), 16)
        for first_row in range(0, max(len(rows), 1), batch_size):
            if first_row:
                progress.report_progress("evaluating", first_row / len(rows))
            yield rows[first_row : first_row + batch_size]


def get_stepper(net: Net) -> Stepper:
    """Return the stepper of `net`, which is built on first use and cached on the net."""
    if "_stepper" not in vars(net):
        vars(net)["_stepper"] = Stepper(net)
    return vars(net)["_stepper"]


def parse_real_rows(net: Net, rows: Any) -> np.ndarray:
    """Return `rows` as a validated (rows, inputs) float array.

    Columns of a data frame or mapping are matched by name.
    """
    if isinstance(rows, Mapping) or set(net.inputs) & set(getattr(rows, "columns", ())):
        if missing := [name for name in net.inputs if name not in rows]:
            raise InputError(f"no values are given for the input {missing[0]!r}")
        return parse_real_rows(net, list(zip(*(np.atleast_1d(rows[name]) for name in net.inputs), strict=True)))
    try:
        array = np.asarray(rows)
        array = array.astype(float, casting="unsafe" if array.dtype == object else "same_kind", copy=False)
    except TypeError, ValueError, OverflowError:
        raise InputError("rows must contain only numbers and have equal length") from None
    if array.shape == (0,):
        array = array.reshape(0, len(net.inputs))
    if array.ndim != 2 or array.shape[1] != len(net.inputs):
        raise InputError(f"rows must have the shape (rows, {len(net.inputs)}), got {array.shape}")
    if not np.isfinite(array).all():
        row, column = np.argwhere(~np.isfinite(array))[0]
        raise InputError(f"rows[{row}] must have a finite number for {net.inputs[column]!r}, got {array[row, column]}")
    return array


def compute_input_signals(net: Net, rows: np.ndarray) -> np.ndarray:
    """Return the values of `net.input_signals`: `rows`, scaled and lifted.

    Outside the lifting sphere the height is NaN.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        if net.scaling:
            offsets, scales = np.array([net.scaling.get(name, Scaling()) for name in net.inputs], float).T
            rows = (rows - offsets) / scales
        if net.lifting is None:
            return rows
        squares = np.einsum("ij,ij->i", rows, rows)
        radius = net.lifting.radius
        return np.column_stack([rows, squares if radius is None else np.sqrt(radius**2 - squares)])


def evaluate_real(net: Net, rows: Any, seed: Any = None) -> np.ndarray:
    """Map (rows, inputs) `rows` to a (rows, outputs) float array. `seed` is the random seed of stochastic units.

    >>> evaluate_real(Net(["x"], {"y": "y"}, [Unit("y", 1, ["x"], transfer="piecewise", gain=2)]), [[1.25], [9]])
    array([[0.5],
           [1. ]])
    """
    stepper = _get_combinational_stepper(net)
    output_columns = [stepper.column[source] for source in net.outputs.values()]
    generator = create_generator(net, seed)
    batches = stepper.split_batches(parse_real_rows(net, rows))
    return np.vstack(
        [
            stepper.compute_step(compute_input_signals(net, batch), None, generator).values[:, output_columns]
            for batch in batches
        ]
    )


def create_generator(net: Net, seed: Any) -> np.random.Generator | None:
    """Return a random generator for `seed`, or None if `net` has no stochastic units."""
    return np.random.default_rng(seed) if any(unit.transfer == "stochastic" for unit in net.units) else None


def _get_combinational_stepper(net: Net) -> Stepper:
    if net.has_delays:
        raise InputError("the net has delays, so its outputs depend on the past: use `run`, or `predict` for a memory")
    return get_stepper(net)
