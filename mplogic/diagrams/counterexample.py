"""Convert the counterexample of a verdict into drawing options."""

from typing import Any

import numpy as np

from mplogic.base.errors import InputError
from mplogic.diagrams.schematic.overview import is_drawable
from mplogic.net.net import Net
from mplogic.verification.verdict import Verdict

_MAX_CAPTION_OUTPUTS = 8


def build_counterexample_options(net: Net, verdict: Verdict, side: str) -> dict[str, Any]:
    """Return the options that draw `net`, the "left" or "right" `side` of `verdict`, on the counterexample.

    A net that is too large to draw is reduced to one of the outputs that differ.
    """
    if verdict.counterexample is None or verdict.left is None or verdict.right is None:
        raise InputError(f"there is no counterexample to draw: the verdict is {verdict}")
    drawn_outputs, other_outputs = (verdict.left, verdict.right) if side == "left" else (verdict.right, verdict.left)
    differences = [
        (step, name, other_value)
        for name, drawn_values, other_values in zip(
            drawn_outputs, drawn_outputs.values(), other_outputs.values(), strict=True
        )
        for step, (value, other_value) in enumerate(
            zip(np.atleast_1d(drawn_values), np.atleast_1d(other_values), strict=True)
        )
        if {value, other_value} == {0, 1}
    ]
    step = min(differences)[0]
    expected = {name: other_value for difference_step, name, other_value in differences if difference_step == step}
    expected_text = ", ".join(f"{name} = {value}" for name, value in list(expected.items())[:_MAX_CAPTION_OUTPUTS])
    input_values = verdict.counterexample
    if not input_values.keys() >= set(net.inputs):  # the inputs were paired by position
        input_values = dict(zip(net.inputs, input_values.values(), strict=False))
    return {
        "values": {
            name: _convert_input_sequence(net, input_values[name], step) for name in net.inputs if name in input_values
        },
        "caption": f"Counterexample: the other side gives "
        f"{expected_text}{', …' if len(expected) > _MAX_CAPTION_OUTPUTS else '.'}",
        "outputs": None if is_drawable(net) else list(expected)[:1],
    }


def _convert_input_sequence(net: Net, bits: Any, step: int) -> np.ndarray:
    """Convert one input's counterexample `bits` to the domain and timing of `net`.

    Each value is held for the net's period, and the sequence ends when the net outputs its result for `step`.
    """
    values = np.atleast_1d(bits)
    if net.has_delays:
        step_count = step * net.period + net.latency + 1
        values = np.pad(np.repeat(values, net.period), (0, step_count))[:step_count]
    else:
        values = values[step]
    return 2 * values - 1 if net.domain == "bipolar" else values
