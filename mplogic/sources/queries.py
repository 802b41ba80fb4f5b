"""Read the arguments of `solve`: its condition, and the input near which it searches."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mplogic.base.errors import InputError
from mplogic.base.messages import format_list, format_option
from mplogic.net.interface import find_buses
from mplogic.sources.reader import is_file_name, read
from mplogic.spec.spec import Spec, to_spec

_BARE_NAME = re.compile(r"\b\w+\b(?!\s*\[)")


def read_condition(condition: Any, spec: Spec) -> Spec:
    """Return `condition` as combinational logic with one output, whose inputs are named as the ports of `spec`."""
    names = list(dict.fromkeys([*spec.inputs, *spec.outputs]))
    try:
        if isinstance(condition, str) and condition != "-" and not is_file_name(condition):
            condition = read(_expand_buses(condition, spec), inputs=names or None)
        parsed = to_spec(read(condition))
    except InputError as error:
        message = error.message.replace("is an input, so it cannot be defined", "is a port; compare it with ==")
        message = message.replace("is not one of the inputs", "is not one of the inputs and outputs")
        if "needs a comparison" in message:
            message += "; compare a bus with a number, as in a == 3 or a - b == 0"
        raise type(error)(f"in the condition: {message}", error.place) from None
    if len(parsed.outputs) != 1:
        raise InputError(f"the condition must be one expression, got the {format_list('output', parsed.outputs)}")
    if parsed.is_timed or parsed.dont_care is not None:
        raise InputError("the condition must have neither delays nor don't cares")
    return parsed


def _expand_buses(text: str, spec: Spec) -> str:
    """Return `text` with the name of each bus of `spec` replaced by the weighted sum of its bits."""
    buses, scalars = find_buses(spec, "input") | find_buses(spec, "output"), {*spec.inputs, *spec.outputs}

    def expand_name(match: re.Match[str]) -> str:
        if (bus := buses.get(match[0])) is None or match[0] in scalars:
            return match[0]
        sign_position = bus.width - 1 if bus.signed else None
        terms = (f" {'-' if index == sign_position else '+'} {1 << index}*{bit}" for index, bit in bus.bits.items())
        return f"(0{''.join(terms)})"

    return _BARE_NAME.sub(expand_name, text)


def parse_center(near: Any, inputs: Sequence[str]) -> list[int]:
    """Return the bit of each of `inputs` in `near`: a string of bits, an array, or a mapping by name.

    >>> parse_center("01 1", "abc"), parse_center([[-1, 1]], "ab"), parse_center({"b": 0, "a": 1}, "ab")
    ([0, 1, 1], [0, 1], [1, 0])
    """
    option = format_option("near")
    if isinstance(near, Mapping):
        by_name = {str(name): value for name, value in near.items()}
        if unknown := sorted(by_name.keys() - set(inputs)):
            raise InputError(f"{option} names the {format_list('input', unknown)}, which the source lacks")
        if missing := [name for name in inputs if name not in by_name]:
            raise InputError(f"{option} has no value for the {format_list('input', missing)}")
        near = [by_name[name] for name in inputs]
    elif isinstance(near, str):
        near = re.findall(r"-1|[^\s,_]", near)
    values = np.array(near, object).ravel().tolist()
    values = [int(value) if isinstance(value, str) and value in ("0", "1", "-1") else value for value in values]
    low = -1 if any(np.isscalar(value) and value == -1 for value in values) else 0
    for index, value in enumerate(values, 1):
        if not np.isscalar(value) or value not in (low, 1):
            raise InputError(f"{option} must have the values 0 and 1, or -1 and 1, got {value!r} at position {index}")
    if len(values) != len(inputs):
        raise InputError(
            f"{option} must have {len(inputs):,} bits, for the {format_list('input', inputs)}, got {len(values):,}"
        )
    return [int(value == 1) for value in values]
