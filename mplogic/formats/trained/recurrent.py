"""Build a net with delays from the recurrent layer that `to_matrices` returns for one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.formats.export.recurrent_layer import RecurrentLayer
from mplogic.formats.trained.layer_fields import parse_array
from mplogic.formats.trained.ports import name_ports
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit


def convert_recurrent_layer(fields: Mapping[str, Any], inputs: Any, outputs: Any) -> Net:
    """Return the net of the `RecurrentLayer` with `fields`. `inputs` and `outputs` are its port names, or None."""
    if fields.keys() != set(RecurrentLayer._fields):
        raise InputError(f"a recurrent layer must have exactly the fields {', '.join(RecurrentLayer._fields)}")
    weights, thresholds, names, delays, starts, output_indices = (
        parse_array(fields[key], key) for key in RecurrentLayer._fields
    )
    is_consistent = (
        thresholds.ndim == delays.ndim == starts.ndim == output_indices.ndim == 1
        and weights.shape == (len(delays), len(thresholds), len(starts))
        and names.shape == thresholds.shape
        and len(names) <= len(starts)
    )
    if not is_consistent:
        raise InputError("weights must have the shape (delays, units, inputs + units), and the other fields must match")
    limits.check_limit(len(starts), limits.TENSOR_VALUES, "inputs and units")
    limits.check_limit(int(np.count_nonzero(weights)), limits.IMPORTED_SYNAPSES, "synapses in a trained network")
    input_names = name_ports("inputs", len(starts) - len(names), inputs)
    if starts[: len(input_names)].any() or not np.isin(output_indices, np.arange(len(starts))).all():
        raise InputError("starts must be 0 for each input, and output_indices must be indices of inputs or units")
    signals, units = [*input_names, *names.tolist()], []
    for index, name in enumerate(names.tolist()):
        synapses = [
            Synapse(signals[column], weights.item(plane, index, column), delay=delays.item(plane))
            for plane, column in np.argwhere(weights[:, index]).tolist()
        ]
        units.append(Unit(name, thresholds.item(index), synapses, start=starts.item(len(input_names) + index)))
    drivers = [signals[int(index)] for index in output_indices]
    return Net(input_names, dict(zip(name_ports("outputs", len(drivers), outputs), drivers, strict=True)), units)
