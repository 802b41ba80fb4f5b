"""Convert a net to one weight matrix per layer, for numpy, PyTorch or MATLAB."""

import io
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.formats.export.recurrent_layer import RecurrentLayer, build_recurrent_layer, remove_pipeline_delays
from mplogic.formats.signal_map import to_logic_net
from mplogic.net.coding import Scaling
from mplogic.net.inequality import UnitInequality
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit


class Layer(NamedTuple):
    """One layer of a net. Row `i` computes `transfers[i](gains[i] * (weights[i] @ x - thresholds[i]))`.

    `x` is the output of the previous layer. In a logic net all values are integers and every transfer function is the
    step, so the layer computes `weights @ x >= thresholds`.
    """

    weights: np.ndarray
    thresholds: np.ndarray
    names: tuple[str, ...]
    transfers: tuple[str, ...]
    gains: np.ndarray


def to_matrices(net: Net) -> Sequence[Layer | RecurrentLayer]:
    """Return the layers of `net`, or of the logic that it pipelines. Other delays give one recurrent layer."""
    if not net.has_delays:
        return build_layers(net)
    if combinational_net := remove_pipeline_delays(net):
        return build_layers(combinational_net)
    return [build_recurrent_layer(to_logic_net(net, "a recurrent layer"))]


def build_layers(net: Net) -> list[Layer]:
    """Return the layers of `net`, which has no delays.

    The first reads the inputs and the last computes the outputs, both in port order. A signal that skips a layer gets a
    buffer row in that layer. Vetoes become negative weights.

    >>> net = Net(["a", "b"], {"y": "y"}, [Unit("y", 1, ["a", Synapse("b", inhibits=True)])])
    >>> [(layer.weights.tolist(), layer.thresholds.tolist()) for layer in build_layers(net)]
    [([[1, -1]], [1])]
    """
    units, is_real = _normalize_units(net), net.model == "real"
    levels, last_uses = _compute_live_ranges(net, units)
    depth = max([1, *levels.values()])
    widths = np.zeros(depth + 1, np.int64)
    np.add.at(widths, [levels[name] for name in last_uses], 1)
    np.subtract.at(widths, list(last_uses.values()), 1)
    sizes = [len(net.inputs), *widths.cumsum()[1:depth].tolist(), len(net.outputs)]
    entry_count = sum(a * b for a, b in zip(sizes, sizes[1:], strict=False)) + bool(net.scaling) * len(net.inputs) ** 2
    limits.check_limit(entry_count, limits.MATRIX_ENTRIES, "entries in the weight matrices")
    units_by_level: list[list[str]] = [[] for _ in range(depth + 1)]
    for name in units:
        if name in last_uses:
            units_by_level[levels[name]].append(name)
    layers, previous_signals = [_create_scaling_layer(net)] if net.scaling else [], list(net.inputs)
    for layer in range(1, depth + 1):
        names = units_by_level[layer] + [name for name in previous_signals if last_uses.get(name, 0) > layer]
        names = list(net.outputs.values()) if layer == depth else names
        rows = [units[name] if levels[name] == layer else _create_buffer(name, is_real) for name in names]
        layers.append(_create_layer(rows, previous_signals, np.float64 if is_real else np.int64))
        previous_signals = names
    return [*layers[:-1], layers[-1]._replace(names=tuple(net.outputs))]


def write_npz(net: Net) -> bytes:
    """Return a .npz archive with `inputs`, `outputs`, and per-layer arrays such as `weights_0` and `thresholds_0`."""
    arrays = {"inputs": np.array(net.inputs, str), "outputs": np.array(list(net.outputs), str)}
    for index, layer in enumerate(to_matrices(net)):
        values = {"weights": layer.weights, "thresholds": layer.thresholds, "names": layer.names}
        if isinstance(layer, Layer):
            values |= {"transfers": layer.transfers, "gains": layer.gains}
        else:
            values |= {"delays": layer.delays, "starts": layer.starts, "output_indices": layer.output_indices}
        arrays |= {f"{key}_{index}": np.asarray(value) for key, value in values.items()}
    archive = io.BytesIO()
    np.savez_compressed(archive, **arrays)  # type: ignore[arg-type]
    return archive.getvalue()


def _normalize_units(net: Net) -> dict[str, Unit]:
    """Return the units by name in topological order, with vetoes converted to negative weights.

    Raise `InputError` for what matrices cannot represent: lifting, and vetoes in a real-valued net.
    """
    if net.lifting:
        raise InputError(f"weight matrices cannot hold the lifted signal {net.lifting.name!r}, which is not a sum")
    units = {unit.name: unit for unit in net.ordered_units}
    for name, unit in units.items():
        if net.model != "real":
            weights, threshold, _ = UnitInequality.from_unit(unit, lambda source, _: source).eliminate_vetoes()
            limits.check_limit(sum(map(abs, [threshold, *weights.values()])), limits.WEIGHT_SUM, "as one row's sum")
            units[name] = Unit(name, threshold, [Synapse(*term) for term in weights.items()])
        elif any(synapse.inhibits for synapse in unit.synapses):
            raise InputError(f"weight matrices cannot hold the veto of unit {name!r} in a net that has real numbers")
    return units


def _compute_live_ranges(net: Net, units: dict[str, Unit]) -> tuple[dict[str, int], dict[str, int]]:
    """Return the defining layer and the last reading layer of each signal that an output depends on, as two maps."""
    levels = dict.fromkeys(net.inputs, 0)
    for name, unit in units.items():
        levels[name] = 1 + max([levels[synapse.source] for synapse in unit.synapses], default=0)
    last_uses = dict.fromkeys(net.outputs.values(), max([1, *(levels[name] for name in net.outputs.values())]))
    for name in reversed(units):
        for synapse in units[name].synapses if name in last_uses else ():
            last_uses[synapse.source] = max(last_uses.get(synapse.source, 0), levels[name])
    return {name: levels[name] for name in last_uses}, last_uses


def _create_buffer(name: str, is_real: bool) -> Unit:
    """Return a unit that copies the signal `name` to the next layer."""
    return Unit(name, 0, [name], transfer="linear") if is_real else Unit(name, 1, [name])


def _create_scaling_layer(net: Net) -> Layer:
    scalings = ((name, net.scaling.get(name, Scaling())) for name in net.inputs)
    rows = [Unit(name, offset, [name], transfer="linear", gain=1 / scale) for name, (offset, scale) in scalings]
    return _create_layer(rows, net.inputs, np.float64)


def _create_layer(rows: Sequence[Unit], previous_signals: Iterable[str], dtype: type) -> Layer:
    """Return the layer with one row per unit in `rows` and one column per signal in `previous_signals`."""
    column_indices = {name: index for index, name in enumerate(previous_signals)}
    weights: np.ndarray = np.zeros((len(rows), len(column_indices)), dtype)
    for row, unit in zip(weights, rows, strict=True):
        for synapse in unit.synapses:
            row[column_indices[synapse.source]] += synapse.weight
    return Layer(
        weights,
        np.array([unit.threshold for unit in rows], dtype),
        tuple(unit.name for unit in rows),
        tuple(unit.transfer for unit in rows),
        np.array([unit.gain for unit in rows], dtype),
    )
