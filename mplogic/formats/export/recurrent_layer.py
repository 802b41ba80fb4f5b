"""Convert a net with delays to one recurrent layer, or to the combinational net that it pipelines."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_option
from mplogic.net.cone import extract_cone
from mplogic.net.inequality import UnitInequality
from mplogic.net.net import Net
from mplogic.net.validation import NetError


class RecurrentLayer(NamedTuple):
    """All units of a net with delays. At step `t` they are `sum(weights[k] @ x[t - delays[k]]) >= thresholds`.

    `x[t]` holds the inputs and then the units. Before step 0 it equals `starts`. Only inputs are read at delay 0.
    The outputs are `x[t][output_indices]`.
    """

    weights: np.ndarray
    """The shape is (delays, units, inputs + units)."""
    thresholds: np.ndarray
    names: tuple[str, ...]
    delays: np.ndarray
    """The distinct delays, in ascending order."""
    starts: np.ndarray
    output_indices: np.ndarray


def build_recurrent_layer(net: Net) -> RecurrentLayer:
    """Return the layer of the logic net `net`. Raise `InputError` if a unit reads another without a delay.

    >>> from mplogic import Synapse, Unit
    >>> latch = Net(["a"], ["q"], [Unit("q", 1, [Synapse("a"), Synapse("q", delay=2)])])
    >>> layer = build_recurrent_layer(latch)
    >>> layer.delays.tolist(), layer.weights.tolist()
    ([0, 2], [[[1, 0]], [[0, 1]]])
    """
    names = tuple(unit.name for unit in net.units)
    indices = {name: index for index, name in enumerate((*net.inputs, *names))}
    inequalities = [UnitInequality.from_unit(unit, lambda *signal: signal).eliminate_vetoes() for unit in net.units]
    delays = sorted({delay for inequality in inequalities for _, delay in inequality.weights})
    shape = len(delays), len(names), len(indices)
    limits.check_limit(shape[0] * shape[1] * shape[2], limits.MATRIX_ENTRIES, "entries in the weight matrices")
    weights, thresholds = np.zeros(shape, np.int64), np.zeros(len(names), np.int64)
    delay_indices = {delay: index for index, delay in enumerate(delays)}
    for row, (terms, threshold, _) in enumerate(inequalities):
        limits.check_limit(sum(map(abs, [threshold, *terms.values()])), limits.WEIGHT_SUM, "as one row's sum")
        thresholds[row] = threshold
        for (source, delay), weight in terms.items():
            if not delay and indices[source] >= len(net.inputs):
                raise InputError(
                    f"a recurrent layer needs a delay between any two units, and {names[row]!r} reads {source!r} "
                    f"without one; compile with {format_option('timing', 'stepped')}"
                )
            weights[delay_indices[delay], row, indices[source]] = weight
    starts = np.array([0] * len(net.inputs) + [unit.start for unit in net.units], np.int64)
    output_indices = np.array([indices[source] for source in net.outputs.values()], np.int64)
    return RecurrentLayer(weights, thresholds, names, np.array(delays, np.int64), starts, output_indices)


def remove_pipeline_delays(net: Net) -> Net | None:
    """Return `net` without its delays, or None unless each path from an input to an output takes `net.latency` steps.

    A unit that no input reaches is a constant. It must have left its start value by the time that it is needed.
    """
    cone = extract_cone(net, net.outputs)
    units = [replace(unit, synapses=tuple(s._replace(delay=0) for s in unit.synapses)) for unit in cone.units]
    try:
        combinational_net = replace(cone, units=tuple(units), latency=0, period=1)
    except NetError:  # a loop
        return None
    # The first step at which each signal no longer depends on a start value.
    lags, constant_names = dict.fromkeys(net.inputs, 0), set[str]()
    synapses_by_name = {unit.name: unit.synapses for unit in cone.units}
    for name in (unit.name for unit in combinational_net.ordered_units):
        arrivals = [(lags[s.source] + s.delay, s.source in constant_names) for s in synapses_by_name[name]]
        lags[name] = max([step for step, _ in arrivals], default=0)
        if all(is_constant for _, is_constant in arrivals):
            constant_names.add(name)
        elif any(step != lags[name] for step, is_constant in arrivals if not is_constant):
            return None
    is_balanced = all(
        lags[name] <= net.latency if name in constant_names else lags[name] == net.latency
        for name in net.outputs.values()
    )
    return combinational_net if is_balanced else None
