"""Simulate a net with its buses as integers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mplogic.base.errors import InputError
from mplogic.base.messages import format_list
from mplogic.net.interface import find_buses, group_bit_names
from mplogic.net.net import Net
from mplogic.net.words import join_words, split_words
from mplogic.simulation.evaluate import evaluate_rows
from mplogic.simulation.stepping import run_source


def evaluate_words(net: Net, words: Mapping[str, Any]) -> dict[str, Any]:
    """Return the integer on each output bus. A sequence among `words` has a value for each row, or for each step.

    >>> swap = Net(["a[1]", "a[0]"], {"y[1]": "a[0]", "y[0]": "a[1]"}, [])
    >>> evaluate_words(swap, {"a": 1}), evaluate_words(swap, {"a": [1, 2, 3]})
    ({'y': 2}, {'y': [2, 1, 3]})
    """
    net = net.to_integers()
    bits = split_words(find_buses(net, "input"), words)
    if missing := [name for name in net.inputs if name not in bits]:
        raise InputError(f"no value was given for the {format_list('input', list(group_bit_names(missing)))}")
    shapes = {values.shape for values in bits.values()} - {()}
    if len(shapes) > 1 or any(len(shape) > 1 for shape in shapes):
        raise InputError(f"the sequences must be one-dimensional and of equal length, got the shapes {sorted(shapes)}")
    if net.has_delays and not shapes:
        raise InputError("this net has delays, so at least one input must be a sequence with a value for each step")
    shape = next(iter(shapes), ())
    rows = np.zeros((shape[0] if shape else 1, len(net.inputs)), np.uint8)
    for column, name in enumerate(net.inputs):
        rows[:, column] = bits[name]
    if net.has_delays:
        output_bits = run_source(net, rows).outputs
    else:
        columns = evaluate_rows(net, rows).T
        output_bits = {name: column.reshape(shape) for name, column in zip(net.outputs, columns, strict=True)}
    return join_words(find_buses(net, "output"), output_bits)
