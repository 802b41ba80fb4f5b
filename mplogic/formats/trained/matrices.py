"""Build a net from one weight matrix per layer, by copying or folding the layers."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mplogic.base.errors import InputError
from mplogic.base.gc_control import pause_gc
from mplogic.base.option_validation import check_choice
from mplogic.base.unique_names import generate_unused_names
from mplogic.formats.export.recurrent_layer import RecurrentLayer
from mplogic.formats.source_file import ReadOptions
from mplogic.formats.trained.argmax import create_argmax
from mplogic.formats.trained.arithmetic import NON_NEGATIVE, Arithmetic, compute_normalization
from mplogic.formats.trained.layer_fields import NORMALIZATION_DEFAULTS, Fields, locate_errors, parse_layers
from mplogic.formats.trained.piecewise import ONE, to_fraction
from mplogic.formats.trained.ports import name_ports
from mplogic.formats.trained.recurrent import convert_recurrent_layer
from mplogic.net.coding import DOMAINS
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

_DEFAULT_OPTIONS = ReadOptions()
_LEVELS = {"step": NON_NEGATIVE, "sign": (-1, -1, 1)}


@pause_gc()
def from_matrices(
    layers: Iterable[Any], inputs: Any, outputs: Any, domain: str, options: ReadOptions = _DEFAULT_OPTIONS
) -> Net:
    """Return the net of `layers`, as `Net.from_matrices` describes. `options` may rename ports that have no names."""
    check_choice(domain, "domain", DOMAINS)
    if isinstance(layers, str | Mapping) or not isinstance(layers, Iterable) or not (layers := list(layers)):
        raise InputError("layers must be a non-empty list, such as [(weights, thresholds)]")
    first = layers[0]._asdict() if isinstance(layers[0], RecurrentLayer) else layers[0]
    if isinstance(first, Mapping) and "delays" in first:
        if len(layers) > 1 or domain != "binary":
            raise InputError("a recurrent layer must be the only layer, and its domain must be binary")
        with locate_errors(0):
            return convert_recurrent_layer(first, inputs, outputs)
    fields = parse_layers(layers)
    input_names = name_ports("inputs", fields[0]["weights"].shape[1], inputs, options.inputs)
    outputs = fields[-1].get("names") if outputs is None else outputs
    output_names = name_ports("outputs", len(fields[-1]["weights"]), outputs, options.outputs)
    transfers = {transfer for layer in fields for transfer in layer["transfers"]}
    needs_folding = "argmax" in transfers or any("variances" in layer for layer in fields)
    is_logic = transfers <= {*_LEVELS, "linear", "argmax"} and "linear" not in fields[-1]["transfers"]
    if needs_folding and (domain == "real" or not is_logic):
        raise InputError(
            "batch normalization and argmax need inputs that are bits, hidden layers that are step, sign or linear, "
            "and a last layer that is step, sign or argmax"
        )
    if needs_folding or (domain == "bipolar" and is_logic):
        return _fold_layers(fields, input_names, output_names, domain)
    return _copy_layers(fields, input_names, output_names, domain)


def _fold_layers(layers: Sequence[Fields], inputs: Sequence[str], outputs: Sequence[str], domain: str) -> Net:
    """Return a net over bits, with integer weights, that computes `layers` in exact arithmetic."""
    arithmetic = Arithmetic(len(inputs), domain)
    values = arithmetic.inputs
    for index, layer in enumerate(layers):
        with locate_errors(index):
            sums = arithmetic.compute_weighted_sums(values, [range(len(values))], layer["weights"].tolist())
            values = [
                value.apply_affine(ONE, to_fraction(bias) - to_fraction(threshold))
                for (value,), bias, threshold in zip(sums, layer["biases"], layer["thresholds"], strict=True)
            ]
            if "variances" in layer and values:
                scales, shifts, means, variances = (layer[key] for key in NORMALIZATION_DEFAULTS)
                coefficients = compute_normalization(scales, shifts, means, variances, layer["epsilon"][0])
                values = [value.apply_affine(*pair) for value, pair in zip(values, coefficients, strict=True)]
            values = [
                value.compute_sign(_LEVELS[transfer]) if transfer in _LEVELS else value.apply_affine(to_fraction(gain))
                for value, transfer, gain in zip(values, layer["transfers"], layer["gains"], strict=True)
            ]
            if "argmax" in layer["transfers"]:
                bits = create_argmax(arithmetic, values)
            else:  # this creates the layer's units, so that an error names it
                rows = zip(values, layer["transfers"], strict=True)
                bits = [arithmetic.create_bit(value) for value, transfer in rows if transfer in _LEVELS]
    if any("names" in layer for layer in layers[:-1]):
        warnings.warn("the hidden units are renamed, since their layers are folded", stacklevel=2)
    return arithmetic.builder.build_net(inputs, dict(zip(outputs, bits, strict=True)))


def _copy_layers(layers: Sequence[Fields], inputs: Sequence[str], outputs: Sequence[str], domain: str) -> Net:
    """Return a net with one unit for each row of `layers`, except for the buffer rows that `to_matrices` adds."""
    used_names, units, signals = set(inputs), [], list(inputs)
    reserved_names = {*inputs, *outputs, *(name for layer in layers for name in layer.get("names", ()))}
    hidden_names = generate_unused_names("h", reserved_names)
    is_binary = domain == "binary" and all(set(layer["transfers"]) <= {"step"} for layer in layers)
    for layer in layers:
        names = outputs if layer is layers[-1] else layer.get("names") or [""] * len(layer["weights"])
        sources, signals = signals, []
        for index, (name, row) in enumerate(zip(names, layer["weights"], strict=True)):
            columns = np.flatnonzero(row)
            synapses = [Synapse(sources[i], w) for i, w in zip(columns.tolist(), row[columns].tolist(), strict=True)]
            threshold, transfer = layer["thresholds"][index] - layer["biases"][index], layer["transfers"][index]
            is_buffer = len(synapses) == 1 == synapses[0].weight == layer["gains"][index] and (
                (transfer, threshold) == ("linear", 0)
                or ((transfer, threshold) == ("step", 1) and is_binary and name == synapses[0].source)
            )
            if is_buffer:
                signals.append(synapses[0].source)
                continue
            signals.append(name if name and name not in used_names else next(hidden_names))
            used_names.add(signals[-1])
            units.append(Unit(signals[-1], threshold, synapses, transfer=transfer, gain=layer["gains"][index]))
    return Net(inputs, dict(zip(outputs, signals, strict=True)), units, domain=domain)
