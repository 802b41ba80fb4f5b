"""Convert between integers and the bits of buses."""

from collections.abc import Mapping
from numbers import Integral
from reprlib import repr as brief
from typing import Any

import numpy as np

from mplogic.base.errors import InputError
from mplogic.base.messages import format_list, format_suggestion
from mplogic.net.interface import Bus


def split_words(buses: Mapping[str, Bus], words: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Return the value of each bit of the input `buses` that `words` names, with the shape of its word.

    A word is an integer of any size, or an array of them. A key of `words` may also name a single bit.

    >>> split_words({"a": Bus({0: "a[0]", 1: "a[1]"})}, {"a": [1, 2]})["a[1]"].tolist()
    [0, 1]
    """
    targets = {bit: Bus({0: bit}) for bus in buses.values() for bit in bus.bits.values()} | dict(buses)
    bits: dict[str, np.ndarray] = {}
    for name, word in words.items():
        if name not in targets:
            suggestion = format_suggestion(name, buses) or f"; it has the {format_list('input', list(buses))}"
            raise InputError(f"the net has no input {name!r}{suggestion}")
        values = _parse_word(name, word, targets[name])
        for position, bit in targets[name].bits.items():
            if bit in bits:
                raise InputError(f"the input {bit} got two values")
            bits[bit] = np.asarray(values >> position & 1, np.uint8)
    return bits


def join_words(buses: Mapping[str, Bus], bits: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Return the value of each of `buses` as an `int`, or as a list of them if the `bits` are arrays."""
    words = {}
    for name, bus in buses.items():
        sign_position = bus.width - 1 if bus.signed else None
        total = sum(
            np.asarray(bits[bit], np.uint8).astype(object) * ((-1 if position == sign_position else 1) << position)
            for position, bit in bus.bits.items()
        )
        words[name] = np.asarray(total, object).tolist()
    return words


def _parse_word(name: str, word: Any, bus: Bus) -> np.ndarray:
    """Return `word` as an array of Python integers. Raise `InputError` unless `bus` can hold each of them."""
    values = np.array(word, object)
    mask = sum(1 << position for position in bus.bits)
    minimum = -(1 << bus.width - 1) if bus.signed else 0
    for value in values.flat:
        if not isinstance(value, Integral | np.bool_):
            raise InputError(f"input {name} must be an integer or a sequence of integers, got {brief(value)}")
        if not minimum <= int(value) < minimum + (1 << bus.width):
            description = f"{bus.width}-bit {'signed' if bus.signed else 'unsigned'} integer"
            formatted = value if int(value).bit_length() < 256 else f"one of {int(value).bit_length()} bits"
            raise InputError(f"input {name} must be a {description}, got {formatted}")
        if not bus.signed and (missing_bits := int(value) & ~mask):
            raise InputError(f"input {name} has no bit {missing_bits.bit_length() - 1}, which its value sets")
    return np.array([int(value) for value in values.flat], object).reshape(values.shape)
