"""Validate the arrays that describe the layers of a net."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_list, format_suggestion
from mplogic.base.option_validation import check_choice
from mplogic.formats.export.matrices import Layer
from mplogic.net.transfer import TRANSFERS

Fields = dict[str, Any]
"""A validated layer: `weights` is a matrix, and each other field is a list with one entry for each row."""

NORMALIZATION_DEFAULTS = {"scales": 1, "shifts": 0, "means": 0, "variances": 1}
_FIELDS = (*Layer._fields, "biases", *NORMALIZATION_DEFAULTS, "epsilon")


@contextmanager
def locate_errors(index: int) -> Iterator[None]:
    """Prefix the errors within the context with the layer's `index`."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"layer {index}: {error.message}") from None


def parse_layers(layers: Sequence[Any]) -> list[Fields]:
    """Validate `layers`, each of which must read the previous one."""
    parsed: list[Fields] = []
    synapse_count = 0
    for index, layer in enumerate(layers):
        with locate_errors(index):
            parsed.append(fields := _parse_layer(layer))
            synapse_count += int(np.count_nonzero(fields["weights"]))
            limits.check_limit(synapse_count, limits.IMPORTED_SYNAPSES, "synapses in a trained network")
            if index and fields["weights"].shape[1] != (row_count := len(parsed[-2]["weights"])):
                raise InputError(
                    f"weights must have one row for each unit and one column for each of the {row_count:,} rows of "
                    f"layer {index - 1}, got the shape {fields['weights'].shape}"
                )
            if "argmax" in fields["transfers"] and (index < len(layers) - 1 or len(set(fields["transfers"])) > 1):
                raise InputError("argmax must be the transfer of all rows of the last layer")
    return parsed


def _parse_layer(layer: Any) -> Fields:
    """Validate `layer`: a mapping of fields, a tuple of the fields of `Layer`, or a matrix of weights."""
    if isinstance(layer, np.ndarray):
        layer = (layer,)
    if isinstance(layer, tuple | list) and len(layer) <= len(Layer._fields):
        layer = dict(zip(Layer._fields, layer, strict=False))
    if not isinstance(layer, Mapping):
        raise InputError(f"it must be a (weights, thresholds) pair or a dict of fields, got a {type(layer).__name__}")
    for key in layer:
        if key not in _FIELDS:
            suffix = format_suggestion(key, _FIELDS) or f"; use the {format_list('field', _FIELDS, len(_FIELDS))}"
            raise InputError(f"there is no field {key!r}{suffix}")
    if "weights" not in layer:
        raise InputError("it has no weights")
    weights = parse_array(layer["weights"], "weights")
    if weights.ndim != 2:
        raise InputError(f"weights must be a matrix with one row for each unit, got the shape {weights.shape}")
    limits.check_limit(max(weights.shape), limits.TENSOR_VALUES, "rows or columns of weights")
    defaults: dict[str, Any] = {"thresholds": 0, "biases": 0, "gains": 1, "transfers": "step"}
    if layer.keys() & {*NORMALIZATION_DEFAULTS, "epsilon"}:
        defaults |= NORMALIZATION_DEFAULTS | {"epsilon": 0}
    fields = {"weights": weights}
    for key, value in {**defaults, **layer}.items():
        if key != "weights":
            array = parse_array(value, key)
            if array.shape not in ([()] if key == "epsilon" else [(), (len(weights),)]):
                expected = (
                    "one number" if key == "epsilon" else f"one value, or one for each of the {len(weights)} rows"
                )
                raise InputError(f"{key} must be {expected}, got the shape {array.shape}")
            fields[key] = np.broadcast_to(array, len(weights)).tolist()
    for transfer in set(fields["transfers"]):
        check_choice(transfer, "transfers", [*TRANSFERS, "argmax"])
    if min(fields["gains"], default=1) <= 0:
        raise InputError(f"gains must be positive, got {min(fields['gains'])}")
    return fields


def parse_array(value: Any, key: str) -> np.ndarray:
    """Return the field `key` as an array of strings if it holds names, and otherwise of finite numbers."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"the rows of {key} must all have the same length") from None
    if key in ("names", "transfers"):
        return array.astype(str)
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise InputError(f"{key} must be finite numbers")
    return (
        array.astype(np.float64)
        if array.dtype.kind == "f"
        else array.astype(np.uint8)
        if array.dtype == bool
        else array
    )
