"""Prepare a net for the writers: integer weights, names that the format accepts, and registers in place of delays."""

import warnings
from collections.abc import Callable, Iterable
from itertools import chain

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.formats.names import NameAllocator, format_rename_comments
from mplogic.net.inequality import UnitInequality
from mplogic.net.net import Net
from mplogic.net.unit import Clock, Unit


def to_logic_net(net: Net, format_name: str, supports_delays: bool = True) -> Net:
    """Return `net` with step units and integer weights. Raise `InputError` if the format cannot represent it."""
    if not supports_delays:
        reject_delays(net, format_name)
    try:
        return net.to_integers()
    except InputError as error:
        raise InputError(f"{format_name} holds only logic, unlike a .json file, and {error.message}") from None


def reject_delays(net: Net, format_name: str) -> None:
    """Raise `InputError` if `net` has delays."""
    if net.has_delays:
        unit_name = next(unit.name for unit in net.units if any(synapse.delay for synapse in unit.synapses))
        raise InputError(
            f"{format_name} cannot hold delays, and unit {unit_name!r} has one; .json, .blif, .aig and .v can"
        )


def format_metadata_comments(net: Net, input_names: Iterable[str], output_names: Iterable[str]) -> list[str]:
    """Return comments that record the latency, the period and renamed ports. Warn if a latency or period is recorded.

    `input_names` and `output_names` are the port names in the written file.
    """
    latency = [f"Latency: the outputs lag {net.latency} steps behind the source's."] * bool(net.latency)
    period = [f"Period: hold each input for {net.period} steps."] * (net.period != 1)
    if latency or period:
        warnings.warn(
            f"a netlist holds this net's latency of {net.latency} and period of {net.period} only in comments: "
            "mplogic reads them back, but other tools will not",
            stacklevel=2,
        )
    return (
        latency
        + period
        + format_rename_comments("input", net.inputs, input_names)
        + format_rename_comments("output", net.outputs, output_names)
    )


def replace_unprintable(name: str, forbidden: str = "") -> str:
    """Return `name` with `_` in place of each character that is unprintable or in `forbidden`."""
    return "".join([character if character.isprintable() and character not in forbidden else "_" for character in name])


class SignalMap:
    """The names in a written file of a net's inputs, outputs, units and registers.

    All share one namespace. On a collision, the kind that is earlier in that list keeps its name.
    """

    def __init__(
        self, net: Net, sanitize: Callable[[str], str], reserved: Iterable[str] = (), merged_kinds: Iterable[str] = ()
    ) -> None:
        """Allocate the names for `net`.

        Args:
            sanitize: Maps a name to one that the format accepts.
            reserved: Names that must not be allocated.
            merged_kinds: Any of "inputs" and "units". An output that is driven by a signal of such a kind with the same
                name is written as that signal.
        """
        self.allocator = NameAllocator(reserved)
        names_by_kind = {"inputs": net.inputs, "units": [unit.name for unit in net.units]}
        merged = {name for kind in merged_kinds for name in names_by_kind[kind] if net.outputs.get(name) == name}
        signals = [*net.inputs, *(name for name in names_by_kind["units"] if name in merged)]
        ports = [name for name in net.outputs if name not in merged]
        unique_names = self.allocator.allocate_names([*signals, *ports], sanitize)
        self.signal_names = dict(zip(signals, unique_names, strict=False))
        """This maps each input and unit to its name in the file."""
        port_names_by_output = dict(zip(ports, unique_names[len(signals) :], strict=True))
        hidden_units = [name for name in names_by_kind["units"] if name not in merged]
        self.signal_names.update(zip(hidden_units, self.allocator.allocate_names(hidden_units, sanitize), strict=True))
        self.inputs = [self.signal_names[name] for name in net.inputs]
        self.outputs = {
            port_names_by_output.get(name) or self.signal_names[name]: self.signal_names[source]
            for name, source in net.outputs.items()
        }
        self.registers: list[tuple[str, str, int]] = []
        """Each register is (output signal, data input signal, start value)."""
        self._delayed_names = self._create_shift_registers(net)
        # A netlist that declares no clock (AIGER cannot) may still have an input with this name.
        clock = net.clock or Clock("clk")
        read_signals = (synapse.source for unit in net.units for synapse in unit.synapses)
        is_clock_only = clock.name in net.inputs and clock.name not in chain(net.outputs.values(), read_signals)
        self.clock = clock._replace(name=self.signal_names[clock.name]) if is_clock_only and self.registers else None
        """This input clocks the registers. It is None without registers, or without a clock-only input."""

    def build_inequality(self, unit: Unit) -> UnitInequality[str]:
        """Return the inequality of `unit` over the names in the file, with delayed sources read from registers."""
        return UnitInequality.from_unit(
            unit, lambda source, delay: self._delayed_names[source][delay] if delay else self.signal_names[source]
        )

    def _create_shift_registers(self, net: Net) -> dict[str, list[str]]:
        """Fill `registers`, and return for each delayed source the list of its signal names, indexed by delay."""
        max_delays: dict[str, int] = {}
        for source, _, _, delay in (synapse for unit in net.units for synapse in unit.synapses if synapse.delay):
            max_delays[source] = max(max_delays.get(source, 0), delay)
        limits.check_limit(sum(max_delays.values()), limits.NODES, "registers")
        start = {unit.name: int(unit.start) for unit in net.units}
        chains = {}
        for source, steps in max_delays.items():
            register_chain = chains[source] = [self.signal_names[source]]
            for step in range(1, steps + 1):
                register_chain.append(self.allocator.allocate_name(f"{register_chain[0]}_d{step}"))
                self.registers.append((register_chain[-1], register_chain[-2], start.get(source, 0)))
        return chains
