"""The state transition function of a net or a spec under constant inputs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_option
from mplogic.base.unique_names import generate_unused_names
from mplogic.graph.graph import Graph
from mplogic.graph.subgraphs import substitute_inputs
from mplogic.net.coding import Scaling
from mplogic.net.net import Net
from mplogic.net.transfer import TRANSFERS
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.stepping import Order, run_source, simulate_bit_steps
from mplogic.simulation.stimulus import parse_signal_values, validate_names
from mplogic.spec.spec import Source, Spec


class StateLogic(NamedTuple):
    """A transition function. The state is a spec's registers, or each unit's past values as far back as they are read.

    A value of -1 is encoded as 0.
    """

    bits: tuple[str, ...]
    """`q` is the latest value of that variable or unit, `q(t-1)` the one before, and so on."""
    graph: Graph
    """The logic that maps a state to its successor."""
    start: str | None
    """The start state once the inputs have passed their delays, or None if a start value is neither on nor off."""
    input_values: Mapping[str, float]


def build_state_logic(source: Source, inputs: Mapping[str, Any], order: Order = "together") -> StateLogic:
    """Return the transition function of `source` under the constant `inputs`, which default to 0.

    With `order="random"`, each bit's next value is that of an update of it alone: every synapse from a unit of the
    state carries that unit's latest value. A state with older values raises `InputError`.

    >>> blinker = Net([], {"y": "y"}, [Unit("y", 0, [Synapse("y", inhibits=True, delay=2)])])
    >>> build_state_logic(blinker, {}).bits
    ('y', 'y(t-1)')
    """
    logic = _build_net_logic(source, inputs, order) if isinstance(source, Net) else _build_spec_logic(source, inputs)
    if order == "random" and (past_values := [bit for bit in logic.bits if "(t-" in bit]):
        raise InputError(
            f"{format_option('order', order)} has no common time steps, so it requires delays of at most 1, but the "
            f"state includes {past_values[0]}"
        )
    return logic


def parse_constant_bits(names: Sequence[str], inputs: Mapping[str, Any]) -> dict[str, int]:
    """Return the bit that `inputs` gives each of `names`, or 0 if it is omitted."""
    validate_names(inputs, names, "input")
    values = {name: parse_signal_values(name, inputs.get(name, 0), True) for name in names}
    if non_scalars := [name for name, value in values.items() if value.ndim]:
        raise InputError(f"the input {non_scalars[0]!r} must be held at one value: 0 or 1")
    return {name: int(value) for name, value in values.items()}


def name_registers(spec: Spec) -> dict[int, str]:
    """Map each register index to a name, in display order: outputs first, and each name followed by its past values."""
    logic, first_register = spec.logic, 1 + spec.logic.input_count
    declared_names = [name.removesuffix("(t-1)") for name in spec.registers] or [""] * logic.delay_count
    next_literals = logic.delayed.tolist()
    name_and_age = {index: (name, 0) for index, name in enumerate(declared_names) if name}
    registers_by_source = defaultdict(list)
    for index, literal in enumerate(next_literals):
        registers_by_source[literal].append(index)
    used_names = {*declared_names, *spec.inputs}
    output_names = {
        x: name for name, x in zip(spec.outputs, logic.outputs.tolist(), strict=True) if name not in used_names
    }
    fresh_names = generate_unused_names("r", {*used_names, *spec.outputs})

    def name_delay_line(head: int | None, name: str, age: int) -> None:
        while head is not None:
            name_and_age[head], age = (name, age), age + 1
            head = next(
                (index for index in registers_by_source[2 * (first_register + head)] if index not in name_and_age), None
            )

    for index in list(name_and_age):
        name_delay_line(index, *name_and_age[index])
    for position, name in enumerate(spec.inputs, 1):
        for index in [index for index in registers_by_source[2 * position] if index not in name_and_age][:1]:
            name_delay_line(index, name, 1)
    for index in range(logic.delay_count):
        if index not in name_and_age:
            name_delay_line(
                index,
                output_names.pop(2 * (first_register + index), "")
                or output_names.pop(next_literals[index], "")
                or next(fresh_names),
                0,
            )
    name_rank = {
        name: index
        for index, name in enumerate(dict.fromkeys([*spec.outputs, *(name for name, _ in name_and_age.values())]))
    }
    labels: dict[str, int] = {}
    for index in sorted(name_and_age, key=lambda index: (name_rank[name_and_age[index][0]], name_and_age[index][1])):
        label = name_and_age[index][0] + f"(t-{name_and_age[index][1]})" * (name_and_age[index][1] > 0)
        while label in labels:  # one signal may have two delay lines with different initial values
            label += "'"
        labels[label] = index
    return {index: label for label, index in labels.items()}


def _build_spec_logic(spec: Spec, inputs: Mapping[str, Any]) -> StateLogic:
    """Return the next-state logic of `spec` with `inputs` held constant."""
    input_values, logic = parse_constant_bits(spec.inputs, inputs), spec.logic
    settling = _compute_settling_steps(spec)
    # Each bit is a register or an output that nothing reads, mapped to its index among the results of one step.
    bits = {name: len(spec.outputs) + index for index, name in name_registers(spec).items() if index not in settling}
    position = {name: index for index, name in enumerate(spec.outputs)}
    bits |= {name: position[name] for name in spec.variables if name in position and name not in bits}
    bits = dict(sorted(bits.items(), key=lambda bit: position.get(bit[0].partition("(t-")[0], len(position))))
    if not bits:
        raise InputError("the source has no feedback and no register, so it has no state of its own")
    results = np.concatenate([np.zeros(len(position), np.uint8), logic.initial])
    if settling:
        observed_logic = logic._replace(outputs=np.concatenate([logic.outputs, logic.delayed]))
        input_row = np.array(list(input_values.values()), np.uint8).reshape(1, -1, 1)
        trace = simulate_bit_steps(observed_logic, input_row.repeat(max(settling.values()), axis=0))[:, :, 0]
        settling_indices = len(position) + np.array(list(settling))
        if (trace[:, settling_indices] != results[settling_indices]).any():
            results = trace[-1]
    sources = np.concatenate([np.array(list(input_values.values()), np.int64), results[len(position) :]])
    for bit, index in enumerate(bits.values(), 1):
        if index >= len(position):
            sources[len(input_values) + index - len(position)] = 2 * bit
    step_logic = substitute_inputs(logic.to_combinational(), sources, len(bits))
    state_indices = list(bits.values())
    return StateLogic(
        tuple(bits),
        step_logic._replace(outputs=step_logic.outputs[state_indices]),
        "".join(map(str, results[state_indices])),
        input_values,
    )


def _compute_settling_steps(spec: Spec) -> dict[int, int]:
    """Map each unnamed register that depends only on the inputs to the number of steps after which it is constant."""
    logic, first_register = spec.logic, 1 + spec.logic.input_count
    start, fanin = logic.start.tolist(), (logic.fanin >> 1).tolist()
    fanins = [fanin[start[node] : start[node + 1]] for node in range(logic.node_count)]
    for index, source in enumerate((logic.delayed >> 1).tolist()):
        fanins[first_register + index] = (
            [first_register + index] if spec.registers and spec.registers[index] else [source]
        )
    readers, pending_counts = defaultdict(list), [len(sources) for sources in fanins]
    for node, sources in enumerate(fanins):
        for source in sources:
            readers[source].append(node)
    steps = {node: 0 for node, pending_count in enumerate(pending_counts) if not pending_count}
    settled = list(steps)
    for node in settled:
        for reader in readers[node]:
            pending_counts[reader] -= 1
            if not pending_counts[reader]:
                steps[reader] = max(steps[source] for source in fanins[reader]) + (reader < logic.first_gate)
                settled.append(reader)
    return {node - first_register: steps[node] for node in settled if first_register <= node < logic.first_gate}


def _build_net_logic(net: Net, inputs: Mapping[str, Any], order: Order) -> StateLogic:
    """Return the next-state logic of `net` with `inputs` held constant. Each delayed unit value is a state bit."""
    input_values, signals = _parse_constant_inputs(net, inputs)
    max_delays = dict.fromkeys([unit.name for unit in net.units], 0)
    for unit in net.units:
        if unit.transfer not in ("step", "sign"):
            raise InputError(f"states need step or sign units, but {unit.name!r} is {unit.transfer}; try `run`")
        for source, _, _, delay in unit.synapses:
            if source in max_delays:
                max_delays[source] = max(max_delays[source], delay)
    limits.check_limit(sum(max_delays.values()), limits.NODES, "bits of state")
    output_rank = {source: index for index, source in enumerate(dict.fromkeys(net.outputs.values()))}
    outputs_first = sorted(net.units, key=lambda unit: output_rank.get(unit.name, len(output_rank)))
    taps = [(unit, delay) for unit in outputs_first for delay in range(1, max_delays[unit.name] + 1)]
    if not taps:
        raise InputError("no unit of this net is read with a delay, so it has no state of its own")

    # Every name gets a numeric prefix, which keeps the new names distinct.
    def rename_source(synapse: Synapse) -> Synapse:
        delay = 1 if order == "random" and max_delays.get(synapse.source) else synapse.delay
        return Synapse(f"{0 if synapse.source in input_values else delay} {synapse.source}", *synapse[1:3])

    units = [Unit(f"0 {name}", 1 - value, transfer="sign" if value < 0 else "step") for name, value in signals.items()]
    units += [
        Unit(f"{d} {u.name}", 0.5 if u.transfer == "sign" else 1, [f"-{d} {u.name}"], 0, u.transfer) for u, d in taps
    ]
    units += [
        Unit(f"0 {u.name}", u.threshold, map(rename_source, u.synapses), 0, u.transfer, u.gain)
        for u in net.ordered_units
    ]
    state = [f"-{delay} {unit.name}" for unit, delay in taps]
    step_net = Net(state, {bit: f"{d - 1} {u.name}" for bit, (u, d) in zip(state, taps, strict=True)}, units)
    values = _compute_initial_taps(net, input_values, taps)
    start_bits = [
        "1" if x == 1 else "0" if x == TRANSFERS[u.transfer].vetoed_value else "?"
        for (u, _), x in zip(taps, values, strict=True)
    ]
    bits = tuple(unit.name + f"(t-{delay - 1})" * (delay > 1) for unit, delay in taps)
    return StateLogic(bits, step_net.logic, None if "?" in start_bits else "".join(start_bits), input_values)


def _compute_initial_taps(net: Net, input_values: Mapping[str, float], taps: list[tuple[Unit, int]]) -> list[float]:
    """Return the value of each (unit, delay) in `taps` once the constant inputs have passed through their delays."""
    step_count = max([s.delay for unit in net.units for s in unit.synapses if input_values.get(s.source)], default=0)
    if not step_count:
        return [unit.start for unit, _ in taps]
    outputs = {unit.name: unit.name for unit, _ in taps}
    record = run_source(replace(net, outputs=outputs, readouts=()), input_values, step_count)
    return [float(record[unit.name][-delay]) if delay <= step_count else unit.start for unit, delay in taps]


def _parse_constant_inputs(net: Net, inputs: Mapping[str, Any]) -> tuple[dict[str, float], dict[str, int]]:
    """Return each input's value, and its scaled signal.

    An omitted input has the signal 0, which for a memory is no cue.
    """
    if net.lifting:
        raise InputError("the states of a net that lifts its inputs cannot be listed; try `run`")
    validate_names(inputs, net.inputs, "input")
    input_values, signals = {}, {}
    for name in net.inputs:
        offset, scale = net.scaling.get(name, Scaling())
        value = parse_signal_values(name, inputs[name], net.model != "real") if name in inputs else np.asarray(offset)
        if value.ndim or (signal := (float(value) - offset) / scale) not in (-1, 0, 1):
            allowed_values = (
                f"{offset - scale:g}, {offset:g} or {offset + scale:g}" if net.model == "real" else "0 or 1"
            )
            raise InputError(f"the input {name!r} must be held at one value: {allowed_values}")
        input_values[name], signals[name] = float(value) if value % 1 else int(value), int(signal)
    return input_values, signals
