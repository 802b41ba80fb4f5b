"""Write the header of a module, and connect its ports to the single-bit signals of a net."""

from collections.abc import Collection, Iterator

from mplogic.formats.names import NameAllocator
from mplogic.formats.netlists.verilog.identifiers import format_identifier, sanitize_name
from mplogic.formats.netlists.verilog.parameters import format_fixed_parameter
from mplogic.formats.signal_map import SignalMap, format_metadata_comments
from mplogic.net.interface import Interface, Port, split_bit_name
from mplogic.net.net import Net
from mplogic.net.unit import Clock


class ScalarHeader:
    """The header of the module `net`, whose ports are the net's own signals, after a port `clk` if it needs one."""

    name = "net"

    def __init__(self, net: Net) -> None:
        self._net = net
        self.signal_map = signal_map = SignalMap(net, sanitize_name, merged_kinds=["units"])
        self.output_signals: Collection[str] = signal_map.outputs
        """These signals are declared as ports."""
        needs_clock = signal_map.registers and not signal_map.clock
        self._added_inputs = [signal_map.allocator.allocate_name("clk")] if needs_clock else []
        clock = Clock(self._added_inputs[0]) if needs_clock else signal_map.clock
        self.clock = clock and clock._replace(name=format_identifier(clock.name))
        """The `name` of this clock is its expression. It is None if the net has no registers."""

    def generate_header(self) -> Iterator[str]:
        inputs, outputs = self.signal_map.inputs, self.signal_map.outputs
        ports = [f"\n  input {format_identifier(name)}" for name in self._added_inputs + inputs]
        ports += [f"\n  output {format_identifier(name)}" for name in outputs]
        yield from (f"// {comment}\n" for comment in format_metadata_comments(self._net, inputs, outputs))
        yield f"module {self.name} ({','.join(ports)}\n);\n"

    def generate_output_assignments(self) -> Iterator[str]:
        for port, source in self.signal_map.outputs.items():
            if port != source:
                yield f"  assign {format_identifier(port)} = {format_identifier(source)};\n"

    def format_register_input(self, signal: str) -> str:
        return format_identifier(signal)


class ModuleHeader:
    """The ports and parameters of `module`, adapted to the inputs and outputs that `net` has.

    Its public members are those of `ScalarHeader`.
    """

    output_signals: Collection[str] = ()

    def __init__(self, net: Net, module: Interface) -> None:
        self._net, self._module, self.name = net, module, sanitize_name(module.name)
        ports = _select_ports(net, module)
        allocator = NameAllocator()
        declared_names = [*(port.name for port in ports), *(name for name, _ in module.parameters)]
        file_names = allocator.allocate_names(declared_names, sanitize_name)
        self._ports = [port._replace(name=name) for port, name in zip(ports, file_names, strict=False)]
        self._parameter_names = file_names[len(ports) :]
        self._bit_names: dict[tuple[str, str], str] = {}
        self._references: dict[tuple[str, str], str] = {}
        """Both map the direction and name of each bit: to its name on reading the file, and to its expression."""
        for port, file_port in zip(ports, self._ports, strict=True):
            keys = [(port.direction, name) for name in port.bit_names]
            selects = [f"[{index}]" for index in port.bit_indices] or [""]
            self._bit_names.update(zip(keys, file_port.bit_names, strict=True))
            self._references.update(zip(keys, [format_identifier(file_port.name) + s for s in selects], strict=True))
        inputs = set(net.inputs)

        def choose_signal_name(name: str) -> str:
            bus_name, index = split_bit_name(name)
            suffix = "_in" if name in inputs else "_out" if name in net.outputs else ""
            return sanitize_name(name if index is None else f"{bus_name}_{index}") + suffix

        self.signal_map = SignalMap(net, choose_signal_name, file_names, merged_kinds=["units"])
        self.clock = self._connect_clock() if self.signal_map.registers else None

    def generate_header(self) -> Iterator[str]:
        """Yield the text before the units. An x or z input reads as 0, since one x would make a whole sum x."""
        net, signal_map = self._net, self.signal_map
        input_names = [self._bit_names["input", name] for name in net.inputs]
        output_names = [self._bit_names["output", name] for name in net.outputs]
        yield from (f"// {comment}\n" for comment in format_metadata_comments(net, input_names, output_names))
        ports = ",".join(f"\n  {_format_port(port)}" for port in self._ports)
        yield f"module {format_identifier(self.name)} ({ports}\n);\n"
        for name, (_, value) in zip(self._parameter_names, self._module.parameters, strict=True):
            yield format_fixed_parameter(format_identifier(name), value, signal_map.allocator.allocate_name("check"))
        for name, signal in zip(net.inputs, signal_map.inputs, strict=True):
            yield f"  wire {format_identifier(signal)} = {self._references['input', name]} === 1'b1;\n"

    def generate_output_assignments(self) -> Iterator[str]:
        for name, source in self._net.outputs.items():
            signal = format_identifier(self.signal_map.signal_names[source])
            yield f"  assign {self._references['output', name]} = {signal};\n"

    def format_register_input(self, signal: str) -> str:
        """Return `signal` with x as 0. A clock edge at time 0 may precede the logic, and no reset could clear an x."""
        return f"{format_identifier(signal)} === 1'b1"

    def _connect_clock(self) -> Clock:
        """Return the module's clock or else the net's. If there is neither, append a port for a new one."""
        clock = self._module.clock
        if clock is None and self.signal_map.clock:
            clock = self._net.clock or Clock("clk")
        if clock and ("input", clock.name) in self._references:
            return clock._replace(name=self._references["input", clock.name])
        self._ports.append(Port(self.signal_map.allocator.allocate_name("clk"), "input"))
        return Clock(self._ports[-1].name)


def _select_ports(net: Net, module: Interface) -> list[Port]:
    """Return the ports of `module` whose bits `net` has, then a scalar port for each other input and output."""
    clock_names = [module.clock.name] if module.clock else []
    remaining = {"input": dict.fromkeys([*net.inputs, *clock_names]), "output": dict.fromkeys(net.outputs)}
    ports = []
    for port in module.ports:
        if all(name in remaining[port.direction] for name in port.bit_names):
            ports.append(port)
            for name in port.bit_names:
                del remaining[port.direction][name]
    return [*ports, *(Port(name, direction) for direction, names in remaining.items() for name in names)]


def _format_port(port: Port) -> str:
    bit_range = "[{}:{}] ".format(*port.bit_range) if port.bit_range else ""
    return f"{port.direction} wire {'signed ' * port.signed}{bit_range}{format_identifier(port.name)}"
