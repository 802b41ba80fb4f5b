"""Build nets from other nets, by chaining two or by connecting instances."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from reprlib import repr as brief
from typing import Any

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_list, format_suggestion
from mplogic.base.unique_names import generate_unused_names, make_name_unique
from mplogic.net.constant_propagation import create_constant, split_constants, to_logic_net
from mplogic.net.interface import Bus, Interface, Port, find_buses, group_bit_names
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.net.validation import check_names

type Driver = str | int | Sequence[str | int]
"""A signal or bus by name, a constant, or a list of signals and constant bits with the least significant first."""


def chain_nets(first: Net, second: Net, connections: Mapping[str, str]) -> Net:
    """Return the net in which outputs of `first` drive inputs of `second`. See `Net.chain`."""
    _check_net_type(second)
    first_outputs, second_inputs = set(first.outputs), set(second.inputs)
    input_buses, output_buses = find_buses(second, "input"), find_buses(first, "output")
    drivers: dict[str, str] = {}
    for target, source in connections.items():
        target_bits = _find_bits(target, input_buses, second_inputs, "the second net has no input")
        source_bits = _find_bits(source, output_buses, first_outputs, "the first net has no output")
        _check_width(target, len(target_bits), len(source_bits))
        drivers.update(zip(target_bits, source_bits, strict=True))
    for name, bus in input_buses.items():
        if name in output_buses and drivers.keys().isdisjoint(bus.bits.values()):
            _check_width(name, len(bus.bits), len(output_buses[name].bits))
            drivers.update(zip(_list_bits(bus), _list_bits(output_buses[name]), strict=True))
    if not drivers:
        raise InputError(
            f"no output of the first net ({format_list('output', list(output_buses))}) is named like an input of the "
            f"second ({format_list('input', list(input_buses))}); connect them by keywords, as in input='output'"
        )
    circuit = Circuit()
    names = dict.fromkeys([*first.inputs, *(name for name in second.inputs if name not in drivers)])
    for name in names:
        circuit.add_input(name)
    prefixes = [next(generate_unused_names(stem, {name.partition(".")[0] for name in names})) for stem in "uv"]
    circuit.instantiate(first, prefixes[0], {name: name for name in first.inputs})
    sources = {name: f"{prefixes[0]}.{drivers[name]}" if name in drivers else name for name in second.inputs}
    circuit.instantiate(second, prefixes[1], sources)
    consumed_outputs = set(drivers.values())
    for prefix, name in [
        *((prefixes[0], name) for name in first.outputs if name not in consumed_outputs),
        *((prefixes[1], name) for name in second.outputs),
    ]:
        circuit.add_output(name, f"{prefix}.{name}")
    net = circuit.build_net()
    return replace(net, module=_merge_interfaces(net, [part.module for part in (first, second) if part.module]))


def _merge_interfaces(net: Net, modules: list[Interface]) -> Interface | None:
    """Return a header with the first clock of `modules`, and with their ports that `net` still has."""
    clock = next((module.clock for module in modules if module.clock and module.clock.name not in net.inputs), None)
    names = {"input": {*net.inputs, *([clock.name] if clock else [])}, "output": set(net.outputs)}
    ports = {
        (port.name, port.direction): port
        for module in modules
        for port in module.ports
        if names[port.direction].issuperset(port.bit_names)
    }
    return Interface("net", tuple(ports.values()), clock=clock) if modules else None


class Circuit:
    """A net under construction from instances of other nets.

    The output `y` of the instance `u` is the signal `u.y`. A driver may name it before the instance is added, which
    allows feedback through delays.

    Args:
        name: The module name in written Verilog.

    >>> inverter = Net(["a"], ["y"], [Unit("y", 0, {"a": -1})])
    >>> circuit = Circuit()
    >>> low, high = circuit.add_input("x", 2)
    >>> circuit.add_output("z", [circuit.instantiate(inverter, "u", a=low)["y"], high])
    >>> circuit.build_net().evaluate_words(x=2)
    {'z': 3}
    """

    def __init__(self, name: str = "net") -> None:
        check_names([name], "circuits")
        self._name = name
        self._input_ports: list[Port] = []
        self._outputs: dict[str, Driver] = {}
        self._instances: dict[str, tuple[Net, dict[str, Driver]]] = {}
        self._signals: dict[str, list[str]] = {}
        """This maps the name of each bus, bit and scalar that a driver may name to its bits."""

    def add_input(self, name: str, width: int | None = None) -> Any:
        """Add a scalar input and return its name, or a bus of `width` bits and return their names, lowest first."""
        check_names([name], "inputs")
        if width is not None:
            if not isinstance(width, Integral) or width < 1:
                raise InputError(f"width must be a positive integer, got {brief(width)}")
            limits.check_limit(width, limits.VECTOR_BITS, f"bits in the bus {name!r}")
        port = Port(name, "input", None if width is None else (int(width) - 1, 0))
        self._declare_signals({name: port.bit_names})
        self._input_ports.append(port)
        return name if width is None else port.bit_names

    def add_output(self, name: str, driver: Driver) -> None:
        """Add an output. It is a bus if `driver` is a list, or names a bus of several bits."""
        check_names([name], "outputs")
        if name in self._outputs:
            raise InputError(f"two of the outputs are named {name!r}")
        self._outputs[name] = driver

    def instantiate(
        self, net: Net, name: str, connections: Mapping[str, Driver] | None = None, /, **named: Driver
    ) -> dict[str, Any]:
        """Add a copy of `net` as the instance `name`, and return the signal, or list of signals, of each output.

        `connections` and `named` give the driver of every input of `net`, by bus or by bit.
        """
        _check_net_type(net)
        check_names([name], "instances")
        if name in self._instances:
            raise InputError(f"two of the instances are named {name!r}")
        if (net.latency, net.period) != (0, 1):
            raise InputError(
                f"instance {name!r} has latency {net.latency} and period {net.period}, so its signals would be "
                "misaligned; compose nets of instant timing, then compile the result with timing='stepped'"
            )
        net = to_logic_net(net)
        outputs = {
            output: [f"{name}.{bit}" for bit in _list_bits(bus)] for output, bus in find_buses(net, "output").items()
        }
        self._declare_signals({f"{name}.{output}": bits for output, bits in outputs.items()})
        self._instances[name] = net, {**(connections or {}), **named}
        return {output: bits[0] if output in net.outputs else list(bits) for output, bits in outputs.items()}

    def build_net(self) -> Net:
        """Return the flattened net. Its units are those of the instances, and `compile` optimizes across them."""
        inputs = [bit for port in self._input_ports for bit in reversed(port.bit_names)]
        ports = list(self._input_ports)
        output_bits: list[tuple[str, str | int]] = []
        for name, driver in self._outputs.items():
            bits = self._resolve_driver(driver, f"output {name!r}")
            is_scalar = isinstance(driver, str | Integral) and len(bits) == 1
            ports.append(Port(name, "output", None if is_scalar else (len(bits) - 1, 0)))
            output_bits += reversed(list(zip(ports[-1].bit_names, bits, strict=True)))
        check_names([name for name, _ in output_bits], "outputs")
        flattener = _Flattener(inputs)
        for name, (net, connections) in self._instances.items():
            flattener.add_instance(name, net, self._resolve_connections(name, net, connections))
        outputs = {name: flattener.find_source(bit) for name, bit in output_bits}
        clocks = (
            net.clock._replace(name=flattener.find_source((name, net.clock.name)))
            for name, (net, _) in self._instances.items()
            if net.clock and net.clock.name in net.inputs
        )
        clock = next(clocks, None)
        return Net(inputs, outputs, flattener.build_units(), clock=clock, module=Interface(self._name, tuple(ports)))

    def _declare_signals(self, buses: Mapping[str, list[str]]) -> None:
        signals = {bit: [bit] for bits in buses.values() for bit in bits} | dict(buses)
        if duplicates := [name for name in signals if name in self._signals]:
            raise InputError(f"the circuit already has the {format_list('signal', duplicates)}")
        self._signals |= signals

    def _resolve_driver(self, driver: Any, target: str) -> list[str | int]:
        """Return the signals and constant bits of `driver`. `target` describes what it drives, for error messages."""
        bits: list[str | int] = []
        for item in driver if isinstance(driver, list | tuple) and driver else [driver]:
            if isinstance(item, Integral) and item in (0, 1):
                bits.append(int(item))
            elif not isinstance(item, str):
                raise InputError(f"{target} must be driven by a signal, 0, 1 or a list of those, got {brief(item)}")
            elif item not in self._signals:
                suggestion = format_suggestion(item, self._signals)
                raise InputError(f"{target} is driven by {item!r}, which the circuit does not have{suggestion}")
            else:
                bits += self._signals[item]
        return bits

    def _resolve_connections(self, name: str, net: Net, connections: Mapping[str, Driver]) -> dict[str, str | int]:
        """Return the signal or constant bit that drives each input of `net`, which is the instance `name`."""
        buses, inputs = find_buses(net, "input"), set(net.inputs)
        drivers: dict[str, str | int] = {}
        for port, driver in connections.items():
            target_bits = _find_bits(port, buses, inputs, f"instance {name!r} has no input")
            if not drivers.keys().isdisjoint(target_bits):
                raise InputError(f"input {port!r} of instance {name!r} is connected twice")
            if isinstance(driver, Integral):
                drivers |= split_constants(buses, {port: driver})
            else:
                source_bits = self._resolve_driver(driver, f"input {port!r} of instance {name!r}")
                _check_width(f"{name}.{port}", len(target_bits), len(source_bits))
                drivers.update(zip(target_bits, source_bits, strict=True))
        if missing := [bit for bit in net.inputs if bit not in drivers]:
            formatted = format_list("input", list(group_bit_names(missing)))
            raise InputError(f"nothing drives the {formatted} of instance {name!r}")
        return drivers


type _Node = str | int | tuple[str, str]
"""A signal of a `Circuit`, a constant bit, or an (instance, input or unit) pair."""


class _Flattener:
    """Names the units of all instances, and follows each connection to the unit or input that drives it."""

    def __init__(self, inputs: Sequence[str]) -> None:
        self._names: dict[_Node, str] = {name: name for name in inputs}
        self._used_names = set(inputs)
        self._wires: dict[_Node, _Node] = {}
        self._instance_units: dict[str, tuple[str, Unit]] = {}
        """This maps the new name of each unit to its instance and its definition there."""
        self._added_units: dict[str | int, Unit] = {}
        """These are the constants by value, and the buffers by the name of their source."""

    def add_instance(self, instance: str, net: Net, drivers: Mapping[str, str | int]) -> None:
        self._wires.update(((instance, name), driver) for name, driver in drivers.items())
        self._wires.update((f"{instance}.{name}", (instance, source)) for name, source in net.outputs.items())
        for unit in net.ordered_units:
            name = self._names[instance, unit.name] = self._allocate_name(f"{instance}.{unit.name}")
            self._instance_units[name] = instance, unit

    def find_source(self, node: _Node) -> str:
        """Return the name of the input or unit that drives `node`."""
        path: dict[_Node, None] = {}
        while node in self._wires:
            if node in path:
                signals = [signal for signal in path if isinstance(signal, str)]
                raise InputError(f"the loop through the {format_list('signal', signals)} has no unit")
            path[node] = None
            node = self._wires[node]
        self._wires.update(dict.fromkeys(path, node))
        if isinstance(node, int) and node not in self._names:
            self._names[node] = self._allocate_name(f"constant{node}")
            self._added_units[node] = create_constant(self._names[node], node)
        return self._names[node]

    def build_units(self) -> list[Unit]:
        units = [
            replace(unit, name=name, synapses=tuple(self._connect_synapse(instance, s) for s in unit.synapses))
            for name, (instance, unit) in self._instance_units.items()
        ]
        return [*self._added_units.values(), *units]

    def _connect_synapse(self, instance: str, synapse: Synapse) -> Synapse:
        node = instance, synapse.source
        source = self.find_source(node)
        # An instance's inputs are 0 before step 0, so a driver that starts at 1 is delayed through a buffer.
        if synapse.delay and node in self._wires and source in self._instance_units:
            if self._instance_units[source][1].start and source not in self._added_units:
                self._added_units[source] = Unit(self._allocate_name(f"{source}.buffer"), 1, [source])
            source = self._added_units[source].name if source in self._added_units else source
        return synapse._replace(source=source)

    def _allocate_name(self, preferred_name: str) -> str:
        self._used_names.add(name := make_name_unique(preferred_name, self._used_names))
        return name


def _check_net_type(net: Any) -> None:
    if not isinstance(net, Net):
        raise InputError(f"expected a Net, got {type(net).__name__}; mplogic.compile makes one from any source")


def _list_bits(bus: Bus) -> list[str]:
    return [bit for _, bit in sorted(bus.bits.items())]


def _find_bits(name: str, buses: Mapping[str, Bus], bit_names: Collection[str], message: str) -> list[str]:
    """Return the bits of the bus or bit `name`, least significant first. Raise with `message` if it is unknown."""
    if isinstance(name, str) and name in buses:
        return _list_bits(buses[name])
    if not isinstance(name, str) or name not in bit_names:
        raise InputError(f"{message} {brief(name)}{format_suggestion(name, buses)}")
    return [name]


def _check_width(target: str, target_width: int, driver_width: int) -> None:
    if target_width != driver_width:
        raise InputError(f"input {target} has width {target_width}, but its driver has width {driver_width}")
