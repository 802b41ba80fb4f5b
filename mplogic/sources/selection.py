"""Implement `--inputs` and `--outputs`: select and reorder the ports of a source."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from mplogic.base.errors import InputError
from mplogic.base.messages import format_list, format_option
from mplogic.graph.subgraphs import extract_subgraph, find_transitive_fanin
from mplogic.net.cone import extract_cone
from mplogic.net.interface import expand_bus_names
from mplogic.net.net import Net
from mplogic.spec.names import choose_names
from mplogic.spec.spec import Source, Spec


def select_ports(source: Source, inputs: Sequence[str] | None, outputs: Sequence[str] | None) -> Source:
    """Return `source` with these `inputs` and `outputs`, where None keeps its own. A bus stands for its bits.

    Inputs may be new, or omitted if unused. In a file without names, a new name for every input, or for every output,
    renames them in order.
    """
    inputs, outputs = expand_bus_names(inputs or (), source.inputs), expand_bus_names(outputs or (), source.outputs)
    if isinstance(source, Spec) and not source.named:
        source = _rename_ports(source, inputs, outputs)
    inputs, outputs = tuple(inputs or source.inputs), tuple(outputs or source.outputs)
    if inputs == source.inputs and outputs == tuple(source.outputs):
        return source
    known_outputs = set(source.outputs)
    for name in outputs:
        if name not in known_outputs:
            output_list = format_list("output", tuple(source.outputs), 20)
            raise InputError(f"{format_option('outputs')} names {name!r}, but the source has the {output_list}")
    return (
        _select_net_ports(source, inputs, outputs)
        if isinstance(source, Net)
        else _select_spec_ports(source, inputs, outputs)
    )


def _rename_ports(spec: Spec, inputs: Sequence[str] | None, outputs: Sequence[str] | None) -> Spec:
    """Return `spec` with its inputs, or its outputs, renamed in order if as many different names are given."""
    return replace(spec, inputs=choose_names(inputs, spec.inputs), outputs=choose_names(outputs, spec.outputs))


def _select_net_ports(net: Net, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Net:
    subnet = net if outputs == tuple(net.outputs) else extract_cone(net, outputs)
    used_signals = {*subnet.outputs.values(), *(synapse.source for unit in subnet.units for synapse in unit.synapses)}
    if net.lifting and len(inputs) > len(net.inputs):
        raise InputError(
            f"{format_option('inputs')} cannot add an input to this net, because its lifted signal depends on all "
            f"inputs"
        )
    _check_declared([name for name in net.inputs if name in used_signals or net.lifting], inputs)
    scaling = {name: net.scaling[name] for name in inputs if name in net.scaling}
    return replace(subnet, inputs=inputs, scaling=scaling, report=None)


def _select_spec_ports(spec: Spec, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Spec:
    """Return `spec` with exactly `inputs` and `outputs`, without the logic that those outputs do not read."""
    output_index = {name: index for index, name in enumerate(spec.outputs)}
    selected_outputs = [output_index[name] for name in outputs]
    logic = spec.logic._replace(outputs=spec.logic.outputs[selected_outputs])
    dont_care = spec.dont_care and spec.dont_care._replace(outputs=spec.dont_care.outputs[selected_outputs])
    # The don't-care graph reads the same inputs and delays as the logic, so both keep the same ones.
    dont_care_nodes = (
        find_transitive_fanin(dont_care, dont_care.outputs.tolist()) if dont_care else np.zeros(0, np.int64)
    )
    nodes = find_transitive_fanin(
        logic, [*logic.outputs.tolist(), *(2 * dont_care_nodes[dont_care_nodes < logic.first_gate]).tolist()]
    )
    _check_declared([spec.inputs[node - 1] for node in nodes[nodes <= logic.input_count].tolist()], inputs)

    input_literals = {name: 2 * node for node, name in enumerate(inputs, 1)}
    literals = np.array([input_literals.get(name, 0) for name in spec.inputs], np.int64)
    subgraph = extract_subgraph(logic, nodes, literals, len(inputs))
    delay_mask = np.isin(np.arange(1 + logic.input_count, logic.first_gate), nodes)
    if dont_care:
        delays = len(inputs) + np.cumsum(delay_mask)
        dont_care = extract_subgraph(
            dont_care,
            dont_care_nodes,
            np.concatenate([literals, 2 * delays])[: dont_care.input_count],
            subgraph.first_gate - 1,
        )
    table = spec.table and spec.table.select_ports(spec.inputs, inputs, selected_outputs)
    spec = replace(spec, registers=tuple(compress(spec.registers, delay_mask.tolist())), table=table, pattern=None)
    return replace(spec, inputs=inputs, outputs=outputs, logic=subgraph, dont_care=dont_care)


def _check_declared(used_inputs: Iterable[str], inputs: Collection[str]) -> None:
    """Raise `InputError` unless all `used_inputs` are in `inputs`."""
    declared = set(inputs)
    if missing := [name for name in used_inputs if name not in declared]:
        raise InputError(
            f"{format_option('inputs')} leaves out the {format_list('input', missing, 20)}, which the source uses"
        )
