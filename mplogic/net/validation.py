"""Validate a net, and sort its units topologically."""

from collections.abc import Collection, Iterable, Sequence
from reprlib import repr as brief
from typing import TYPE_CHECKING, Any

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_suggestion
from mplogic.net.coding import DOMAINS, Lifting, Readout, Scaling
from mplogic.net.interface import PARAMETER_NUMBER, Interface, Port
from mplogic.net.transfer import TRANSFERS
from mplogic.net.unit import Clock, Synapse, Unit

if TYPE_CHECKING:
    from mplogic.net.net import Net

JsonPath = tuple[str | int, ...]
"""The keys and indices that lead to an element of a net in the net file."""

_MAX_MAGNITUDE = 1e300


class NetError(InputError):
    """An invalid net. `path` lets the reader of a net file locate the offending element."""

    path: JsonPath = ()


def make_net_error(message: str, *path: str | int) -> NetError:
    """Return a `NetError` about the element at `path`."""
    error = NetError(message)
    error.path = path
    return error


def check_names(names: Iterable[str], noun: str) -> None:
    """Raise `InputError` if one of `names` is not a string, is empty or is repeated.

    `noun` is their plural in the message.
    """
    if invalid := _find_invalid_name(list(names), noun):
        raise InputError(invalid[1])


def check_net(net: Net) -> None:
    """Raise `NetError` if a field of `net` has the wrong type or range, or refers to an undefined signal."""
    for index, unit in enumerate(net.units):
        if not isinstance(unit, Unit):
            raise make_net_error(f"{brief(unit)} is not a Unit", "units", index)
    if not isinstance(net.lifting, Lifting | None):
        raise make_net_error(f"{brief(net.lifting)} is not a Lifting", "lifting")
    _check_clock(net.clock, "clock")
    if net.module is not None:
        _check_interface(net.module)
    signal_names = _check_signal_names(net)
    if invalid := _find_invalid_name(list(net.outputs), "outputs"):
        raise make_net_error(invalid[1], "outputs")
    for output, source in net.outputs.items():
        if not isinstance(source, str) or source not in signal_names:
            raise make_net_error(
                f"output {output!r} refers to {_describe_unknown_source(source, signal_names)}", "outputs", output
            )
    for index, unit in enumerate(net.units):
        try:
            _check_unit(unit, signal_names)
        except NetError as error:
            raise make_net_error(f"unit {unit.name!r}: {error.message}", "units", index, *error.path) from None
    _check_step_count(net.latency, 0, "latency")
    _check_step_count(net.period, 1, "period")
    _check_inputs(net)
    if net.readouts:
        _check_readouts(net)


def sort_topologically(inputs: Sequence[str], units: tuple[Unit, ...]) -> tuple[Unit, ...]:
    """Return `units` with each after all that it reads without delay. Raise `NetError` for a loop without a delay."""
    ready = set(inputs)
    for unit in units:
        if not ready.issuperset([source for source, _, _, delay in unit.synapses if not delay]):
            return _sort_with_networkx(units)
        ready.add(unit.name)
    return units


def _sort_with_networkx(units: tuple[Unit, ...]) -> tuple[Unit, ...]:
    """Sort `units` topologically, breaking ties by their given order. Raise `NetError` for a loop without a delay."""
    import networkx

    position = {unit.name: index for index, unit in enumerate(units)}
    graph = networkx.DiGraph()
    graph.add_nodes_from(position)
    graph.add_edges_from((s.source, u.name) for u in units for s in u.synapses if not s.delay and s.source in position)
    try:
        return tuple(units[position[name]] for name in networkx.lexicographical_topological_sort(graph, position.get))
    except networkx.NetworkXUnfeasible:
        cyclic_component = next(
            component
            for component in networkx.strongly_connected_components(graph)
            if len(component) > 1 or graph.has_edge(*component, *component)
        )
        loop = [
            source
            for source, _ in networkx.find_cycle(
                graph.subgraph(cyclic_component), min(cyclic_component, key=position.__getitem__)
            )
        ]
        formatted_loop = " -> ".join([*loop[:10], *["..."] * (len(loop) > 10), loop[0]])
        message = f"the loop {formatted_loop} has no delay; give one of its synapses a delay"
        raise make_net_error(message, "units", position[loop[0]]) from None


def _find_invalid_name(names: list[Any], noun: str) -> tuple[int, str] | None:
    """Return the index of the first invalid or repeated name and an error message, or None if all are valid."""
    if _are_valid_strings(names) and all(names) and len(set(names)) == len(names):
        return None
    seen = set()
    for index, name in enumerate(names):
        if not _are_valid_strings([name]) or not name:
            return index, f"the names of the {noun} must be non-empty strings, got {brief(name)}"
        if name in seen:
            return index, f"two of the {noun} are named {name!r}"
        seen.add(name)
    return None


def _are_valid_strings(names: list[Any]) -> bool:
    try:
        "".join(names).encode()
    except TypeError, UnicodeEncodeError:  # A lone surrogate cannot be encoded in a file.
        return False
    return True


def _check_clock(clock: Any, *path: str) -> None:
    if clock is not None and not (isinstance(clock, Clock) and list(map(type, clock)) == [str, bool]):
        message = f"clock must be a Clock with a string name and a Boolean falling, got {brief(clock)}"
        raise make_net_error(message, *path)


def _check_interface(module: Any) -> None:
    if not isinstance(module, Interface):
        raise make_net_error(f"{brief(module)} is not an Interface", "module")
    _check_clock(module.clock, "module", "clock")
    for index, port in enumerate(module.ports):
        if not _is_valid_port(port):
            fields = 'the direction "input" or "output", a range of two integers or none, and a Boolean signed'
            raise make_net_error(f"a port must have {fields}", "module", "ports", index)
    bit_count = sum(abs(port.bit_range[0] - port.bit_range[1]) + 1 for port in module.ports if port.bit_range)
    limits.check_limit(bit_count, limits.PORTS, "bits in the ports of a module")
    for name, value in module.parameters:
        if not (isinstance(value, str) and PARAMETER_NUMBER.fullmatch(value)):
            message = f'parameter {name!r} must be a Verilog number such as "8" or "4\'hf", got {brief(value)}'
            raise make_net_error(message, "module", "parameters", name)
    for noun, names in (
        ("modules", [module.name]),
        ("input ports", [port.name for port in module.ports if port.direction == "input"]),
        ("output ports", [port.name for port in module.ports if port.direction == "output"]),
        ("parameters", [name for name, _ in module.parameters]),
    ):
        if invalid := _find_invalid_name(names, noun):
            raise make_net_error(invalid[1], "module")


def _is_valid_port(port: Any) -> bool:
    match port:
        case Port(_, "input" | "output", None, bool()):
            return True
        case Port(_, "input" | "output", [left, right], bool()):
            return type(left) is type(right) is int
    return False


def _check_signal_names(net: Net) -> set[str]:
    """Validate the names of the inputs, the lifted signal and the units, and return them."""
    signals = net.input_signals
    names = [*signals, *[unit.name for unit in net.units]]
    if invalid := _find_invalid_name(names, "inputs and units"):
        index, message = invalid
        if index >= len(signals):
            raise make_net_error(message, "units", index - len(signals), "name")
        raise (
            make_net_error(message, "inputs", index)
            if index < len(net.inputs)
            else make_net_error(message, "lifting", "name")
        )
    return set(names)


def _describe_unknown_source(source: object, signal_names: Collection[str]) -> str:
    return f"{brief(source)}, which is neither an input nor a unit{format_suggestion(source, sorted(signal_names))}"


def _check_unit(unit: Unit, signal_names: set[str]) -> None:
    """Raise `NetError` if a field of `unit` is invalid, or a synapse reads a name outside `signal_names`."""
    _check_number(unit.threshold, "threshold")
    _check_number(unit.start, "start")
    _check_number(unit.gain, "gain", positive=True)
    _check_choice(unit.transfer, TRANSFERS, "transfer")
    for index, synapse in enumerate(unit.synapses):
        if type(synapse) is Synapse:  # Fast path: a common synapse is accepted without a function call.
            source, weight, inhibits, delay = synapse
            is_simple = type(source) is str and type(weight) is int and type(delay) is int and not delay
            if (
                is_simple
                and source in signal_names
                and (inhibits is False and -256 < weight < 256 or inhibits is True and weight == 1)
            ):
                continue
        try:
            _check_synapse(synapse, signal_names)
        except NetError as error:
            raise make_net_error(error.message, "synapses", index, *error.path) from None


def _check_synapse(synapse: Synapse, signal_names: set[str]) -> None:
    """Raise `NetError` if a field of `synapse` is invalid, or its source is not in `signal_names`."""
    if not isinstance(synapse, Synapse):
        raise make_net_error(f"{brief(synapse)} is not a synapse; give a Synapse or a name")
    source, weight, inhibits, delay = synapse
    if not isinstance(source, str) or source not in signal_names:
        raise make_net_error(f"it reads {_describe_unknown_source(source, signal_names)}", "from")
    _check_number(weight, "weight")
    _check_flag(inhibits, "inhibits")
    if inhibits and weight != 1:
        raise make_net_error(
            f"the synapse from {source!r} is inhibitory, so it takes no weight, got {_format_value(weight)}", "weight"
        )
    _check_step_count(delay, 0, "delay")
    if delay > limits.DELAY:
        limits.check_limit(delay, limits.DELAY, f"steps of delay from {source!r}")


def _check_inputs(net: Net) -> None:
    """Raise `NetError` if the domain, scaling or lifting of `net` is invalid."""
    _check_choice(net.domain, DOMAINS, "domain")
    inputs = set(net.inputs) if net.scaling else set()
    for name, scaling in net.scaling.items():
        if name not in inputs:
            raise make_net_error(
                f"{brief(name)} is scaled, but is not an input{format_suggestion(name, net.inputs)}", "scaling", name
            )
        if not isinstance(scaling, Scaling):
            raise make_net_error(f"{brief(scaling)} is not a Scaling", "scaling", name)
        _check_number(scaling.offset, "scaling", name, "offset")
        _check_number(scaling.scale, "scaling", name, "scale", positive=True)
    if net.lifting and net.lifting.radius is not None:
        _check_number(net.lifting.radius, "lifting", "radius", positive=True)


def _check_readouts(net: Net) -> None:
    """Raise `NetError` if a readout of `net` or its name is invalid."""
    units = {unit.name: unit for unit in net.units}
    signals = set(net.input_signals)
    first_layer_units = {
        unit.name for unit in net.units if all(s.inhibits or s.source in signals and not s.delay for s in unit.synapses)
    }
    for index, readout in enumerate(net.readouts):
        if not isinstance(readout, Readout):
            raise make_net_error(f"{brief(readout)} is not a Readout", "readouts", index)
        try:
            _check_readout(readout, units, first_layer_units)
        except NetError as error:
            raise make_net_error(
                f"readout {brief(readout.name)}: {error.message}", "readouts", index, *error.path
            ) from None
    if invalid := _find_invalid_name([readout.name for readout in net.readouts], "readouts"):
        raise make_net_error(invalid[1], "readouts", invalid[0], "name")


def _check_readout(readout: Readout, units: Collection[str], first_layer_units: set[str]) -> None:
    """Validate `readout`.

    `first_layer_units` weight only undelayed inputs, and so have a boundary in the input space.
    """
    _check_choice(readout.by, ("sum", "distance"), "by")
    _check_flag(readout.reject, "reject")
    seen = set()
    for index, (label, class_units) in enumerate(readout.classes):
        if not (abs(label) < _MAX_MAGNITUDE if isinstance(label, int | float) else _are_valid_strings([label])):
            raise make_net_error(
                f"a label must be a string, a finite number or a Boolean, got {brief(label)}", "classes", index, "label"
            )
        if label in seen:
            raise make_net_error(f"two classes are labelled {label!r}", "classes", index, "label")
        seen.add(label)
        for unit_name in class_units:
            if not isinstance(unit_name, str) or unit_name not in units:
                raise make_net_error(
                    f"{brief(unit_name)} is not a unit{format_suggestion(unit_name, units)}", "classes", index, "units"
                )
            if readout.by == "distance" and unit_name not in first_layer_units:
                raise make_net_error(
                    f'by="distance" requires every weighted synapse of unit {unit_name!r} to come from an undelayed '
                    f"input",
                    "by",
                )
    if not readout.classes or sum(not class_units for _, class_units in readout.classes) > 1:
        raise make_net_error("classes must not be empty, and at most one class may have no units", "classes")


def _check_number(value: Any, *path: str, positive: bool = False) -> None:
    is_number = type(value) in (int, float) or isinstance(value, np.integer | np.floating) and np.isfinite(value)
    if not (
        is_number
        and (0 if positive else -_MAX_MAGNITUDE) < (value if type(value) is int else float(value)) < _MAX_MAGNITUDE
    ):
        raise make_net_error(
            f"the {path[-1]} must be a finite number{' above 0' * positive}, got {_format_value(value)}", *path
        )


def _check_step_count(value: Any, minimum: int, key: str) -> None:
    if not ((type(value) is int or isinstance(value, np.integer)) and value >= minimum):
        raise make_net_error(f"the {key} must be an integer of at least {minimum}, got {_format_value(value)}", key)


def _check_flag(value: Any, key: str) -> None:
    if not isinstance(value, bool | np.bool_):
        raise make_net_error(f"{key!r} must be true or false, got {_format_value(value)}", key)


def _check_choice(value: Any, choices: Collection[str], key: str) -> None:
    if not isinstance(value, str) or value not in choices:
        raise make_net_error(f"{key!r} must be one of {', '.join(choices)}, got {_format_value(value)}", key)


def _format_value(value: object) -> str:
    return "an integer of over 300 digits" if isinstance(value, int) and abs(value) >= _MAX_MAGNITUDE else brief(value)
