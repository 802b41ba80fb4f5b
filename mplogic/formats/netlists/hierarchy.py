"""Flatten a hierarchy of modules, as BLIF and Verilog describe one."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from mplogic.base import limits
from mplogic.formats.netlists.netlist import Netlist, Register, build_buffer
from mplogic.formats.source_file import SourceFile


class Instance(NamedTuple):
    """An instance of the module named `module`. Each connection is (its port, the signal in the parent module)."""

    module: str
    connections: Sequence[tuple[Hashable, Hashable]]
    line: int


class Module(Netlist):
    """A netlist that may also contain instances of other modules."""

    def __init__(self, file: SourceFile) -> None:
        super().__init__(file)
        self.instances: list[Instance] = []


class _ScopedSignal(NamedTuple):
    """A signal that is local to one instance."""

    instance_id: int
    signal: Hashable

    def __str__(self) -> str:
        return str(self.signal)


def flatten_hierarchy(top: str, modules: Mapping[str, Module]) -> Netlist:
    """Inline every instance under `modules[top]` into that module, which is modified in place and returned."""
    flattened = modules[top]
    local_sizes = {
        name: sum(1 + len(gate[0]) for gate in module.gates.values()) + 2 * len(module.registers)
        for name, module in modules.items()
        if name != top
    }
    validate_hierarchy(flattened.file, top, {name: module.instances for name, module in modules.items()}, local_sizes)
    outputs = {name: {signal for signal, _ in module.outputs} for name, module in modules.items()}
    pending = [(instance, 0) for instance in flattened.instances]
    for instance_id, (instance, parent_id) in enumerate(pending, 1):  # Breadth-first: the loop appends to `pending`.
        module = modules[instance.module]
        connected = set()
        for port, signal in instance.connections:
            child_signal, parent_signal = (
                _ScopedSignal(instance_id, port),
                _ScopedSignal(parent_id, signal) if parent_id else signal,
            )
            if port in module.inputs and port not in connected:
                connected.add(port)
                flattened.add_gate(child_signal, build_buffer, [parent_signal], instance.line)
            elif port in outputs[instance.module]:
                flattened.add_gate(parent_signal, build_buffer, [child_signal], instance.line)
            else:
                problem = "is connected twice" if port in connected else f"is not a port of {instance.module!r}"
                raise flattened.file.make_error(f"{str(port)!r} {problem}", instance.line)
        _inline_module(module, instance_id, flattened)
        pending += [(child, instance_id) for child in module.instances]
    return flattened


def _inline_module(module: Module, instance_id: int, flattened: Netlist) -> None:
    """Add the gates and registers of `module` to `flattened`, with their signals scoped to `instance_id`."""
    for signal, (sources, line, operator) in module.gates.items():
        flattened.add_gate(
            _ScopedSignal(instance_id, signal),
            operator,
            [_ScopedSignal(instance_id, source) for source in sources],
            line,
        )
    for signal, source, initial, clock, line in module.registers.values():
        scoped_clock = None if clock is None else _ScopedSignal(instance_id, clock)
        flattened.add_register(
            Register(
                _ScopedSignal(instance_id, signal), _ScopedSignal(instance_id, source), initial, scoped_clock, line
            )
        )


def validate_hierarchy(
    file: SourceFile, top: str, instances: Mapping[str, Sequence[Instance]], local_sizes: Mapping[str, int]
) -> None:
    """Raise if the hierarchy under `top` is recursive, uses an undefined module, or exceeds the limits once flattened.

    Sizes are computed before inlining, because thirty short modules can describe a billion gates.

    Args:
        instances: The instances in each module.
        local_sizes: The number of gates and connections in each module below `top`, without its instances.
    """
    sizes: dict[str, int] = {}
    path = {top: iter(instances[top])}
    while path:
        name = next(reversed(path))
        instance = next((instance for instance in path[name] if instance.module not in sizes), None)
        if instance is None:
            size = sum(1 + 2 * len(child.connections) + sizes[child.module] for child in instances[name])
            limits.check_limit(
                size, limits.EXPANDED_WIRES, f"gates and connections in the instances of {name!r}", file.get_location()
            )
            sizes[name] = size + local_sizes.get(name, 0)
            del path[name]
        elif instance.module in path:
            raise file.make_error(f"{instance.module!r} contains an instance of itself", instance.line)
        elif instance.module not in instances:
            raise make_missing_module_error(file, instance.module, instance.line)
        else:
            limits.check_limit(
                len(path), limits.NESTING, "levels of modules within modules", file.get_location(instance.line)
            )
            path[instance.module] = iter(instances[instance.module])


def make_missing_module_error(file: SourceFile, name: str, line: int) -> Exception:
    return file.make_error(f"the source does not define the logic of {name!r}; library cells are not supported", line)
