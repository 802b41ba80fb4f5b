"""Rename the inputs, outputs, units and buses of a net."""

from collections.abc import Mapping
from dataclasses import replace

from mplogic.base.errors import InputError
from mplogic.base.messages import format_suggestion
from mplogic.base.unique_names import generate_unused_names
from mplogic.net.coding import Readout
from mplogic.net.interface import group_bit_names, split_bit_name
from mplogic.net.net import Net
from mplogic.net.unit import Unit
from mplogic.net.validation import check_names


def rename_signals(net: Net, names: Mapping[str, str]) -> Net:
    """Return `net` with each input, output, unit or bus that is a key of `names` renamed. Names may be swapped.

    >>> rename_signals(Net(["a[1]", "a[0]"], {"y": "a[0]"}, []), {"a": "b", "y": "low"}).outputs["low"]
    'b[0]'
    """
    unit_names = [unit.name for unit in net.units]
    module_clock = net.module and net.module.clock
    ports = [*net.input_signals, *net.outputs, *([module_clock.name] if module_clock else [])]
    known_names = {*ports, *group_bit_names(ports), *unit_names}
    for old_name, new_name in names.items():
        check_names([new_name], "renamed signals")
        if old_name not in known_names:
            suggestion = format_suggestion(old_name, sorted(known_names))
            raise InputError(f"the net has no input, output or unit {old_name!r}{suggestion}")

    def get_new_name(name: str) -> str:
        bus_name, index = split_bit_name(name)
        return f"{names[bus_name]}[{index}]" if bus_name in names and name not in names else names.get(name, name)

    check_names(map(get_new_name, net.outputs), "outputs")
    check_names(map(get_new_name, ports[: len(net.input_signals)]), "inputs")
    signals = {name: get_new_name(name) for name in (*net.input_signals, *unit_names)}
    # A hidden unit whose name a port takes gets a new one, since its name is usually generated.
    claimed_names, used_names = {new for old, new in signals.items() if new != old}, set(signals.values())
    for name in claimed_names.intersection(unit_names).difference(ports):
        if signals[name] == name:
            signals[name] = next(generate_unused_names(f"{name}_", used_names))
    module = net.module and net.module._replace(
        ports=tuple(port._replace(name=names.get(port.name, port.name)) for port in net.module.ports),
        clock=module_clock._replace(name=get_new_name(module_clock.name)) if module_clock else None,
    )
    return replace(
        net,
        inputs=tuple(signals[name] for name in net.inputs),
        outputs={get_new_name(name): signals[source] for name, source in net.outputs.items()},
        units=tuple(_rename_unit(unit, signals) for unit in net.units),
        scaling={signals[name]: scaling for name, scaling in net.scaling.items()},
        lifting=net.lifting and net.lifting._replace(name=signals[net.lifting.name]),
        readouts=tuple(_rename_readout(readout, signals) for readout in net.readouts),
        clock=net.clock and net.clock._replace(name=get_new_name(net.clock.name)),
        module=module,
        report=None,
    )


def _rename_unit(unit: Unit, names: Mapping[str, str]) -> Unit:
    synapses = tuple(synapse._replace(source=names[synapse.source]) for synapse in unit.synapses)
    return replace(unit, name=names[unit.name], synapses=synapses)


def _rename_readout(readout: Readout, names: Mapping[str, str]) -> Readout:
    classes = tuple((label, tuple(names[name] for name in units)) for label, units in readout.classes)
    return replace(readout, classes=classes)
