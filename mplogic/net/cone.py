"""The transitive fanin of a net's outputs."""

from collections.abc import Iterable
from dataclasses import replace

from mplogic.net.net import Net


def extract_cone(net: Net, outputs: Iterable[str]) -> Net:
    """Return `net` with only `outputs` and the units that they depend on, at any delay. All inputs are kept."""
    selected_outputs = {name: net.outputs[name] for name in outputs}
    unreached = {unit.name: unit for unit in net.units}
    pending = list(selected_outputs.values())
    while pending:
        if unit := unreached.pop(pending.pop(), None):
            pending += [synapse.source for synapse in unit.synapses]
    units = tuple(unit for unit in net.units if unit.name not in unreached)
    readouts = tuple(r for r in net.readouts if not any(name in unreached for _, names in r.classes for name in names))
    return replace(net, outputs=selected_outputs, units=units, readouts=readouts, report=None)


def find_used_inputs(net: Net) -> list[str]:
    """Return the inputs that a synapse or an output reads, or all inputs if `net` has a lifted signal."""
    read_signals = {*net.outputs.values(), *(synapse.source for unit in net.units for synapse in unit.synapses)}
    return [name for name in net.inputs if name in read_signals or net.lifting]
