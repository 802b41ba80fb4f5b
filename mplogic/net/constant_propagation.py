"""Fix inputs of a net, and propagate their values through its units."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mplogic.base.errors import InputError
from mplogic.net.cone import extract_cone
from mplogic.net.interface import Bus, find_buses, split_bit_name
from mplogic.net.net import Net
from mplogic.net.unit import Unit
from mplogic.net.words import split_words


def fix_inputs(net: Net, words: Mapping[str, Any]) -> Net:
    """Return `net` without the inputs or buses in `words`, whose constant values are propagated through the units.

    >>> majority = Net(["a", "b", "c"], ["y"], [Unit("y", 2, ["a", "b", "c"])])
    >>> fix_inputs(majority, {"c": 1}).units == (Unit("y", 1, ["a", "b"]),)
    True
    """
    net = to_logic_net(net)
    constants = split_constants(find_buses(net, "input"), words)
    inputs = tuple(name for name in net.inputs if name not in constants)
    # A fixed input becomes a constant unit. An output may read it, and so may a delay, which gives 0 at first.
    units = [create_constant(name, value) for name, value in constants.items()]
    for unit in net.ordered_units:
        units.append(folded := _fold_constants(unit, constants))
        if not folded.synapses:
            constants[unit.name] = int(folded.threshold <= 0)
    return extract_cone(replace(net, inputs=inputs, units=tuple(units)), net.outputs)


def to_logic_net(net: Net) -> Net:
    """Return `net` with step units, integer weights and no readouts."""
    if net.readouts:
        warnings.warn("the result has the outputs of the net, but not its readouts", stacklevel=4)
        net = replace(net, readouts=())
    return net.to_integers()


def split_constants(buses: Mapping[str, Bus], words: Mapping[str, Any]) -> dict[str, int]:
    bits = split_words(buses, words)
    if sequences := [name for name, values in bits.items() if values.ndim]:
        raise InputError(f"input {split_bit_name(sequences[0])[0]} must be one integer, got a sequence")
    return {name: int(value) for name, value in bits.items()}


def create_constant(name: str, value: int) -> Unit:
    return Unit(name, 1 - value)


def _fold_constants(unit: Unit, constants: Mapping[str, int]) -> Unit:
    """Return `unit` without its undelayed synapses from `constants`, or without any if it is then constant."""
    synapses, threshold, is_vetoed = [], unit.threshold, False
    for synapse in unit.synapses:
        if synapse.delay or synapse.source not in constants:
            synapses.append(synapse)
        elif synapse.inhibits:
            is_vetoed |= bool(constants[synapse.source])
        else:
            threshold -= synapse.weight * constants[synapse.source]
    weights = [synapse.weight for synapse in synapses if not synapse.inhibits]
    if is_vetoed or sum(weight for weight in weights if weight > 0) < threshold:
        synapses, threshold = [], 1
    elif sum(weight for weight in weights if weight < 0) >= threshold:
        synapses, threshold = [synapse for synapse in synapses if synapse.inhibits], 0
    return replace(unit, threshold=threshold, synapses=tuple(synapses))
