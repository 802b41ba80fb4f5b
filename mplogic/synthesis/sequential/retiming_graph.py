"""The form in which a net is retimed: relays are folded into delays, and an output may have a delay."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from mplogic.base.unique_names import generate_unused_names
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.verification.sequential.retiming_check import UnitOrigin, is_buffer


class RetimedNet(NamedTuple):
    """A net with its final timing, and the original name and lag of each unit, which `find_retiming_error` checks."""

    net: Net
    roles: Mapping[str, UnitOrigin]


@dataclass(frozen=True)
class RetimingGraph:
    """A sequential net before retiming. Each output is a synapse, so it may have a delay."""

    inputs: tuple[str, ...]
    units: Mapping[str, Unit]
    outputs: Mapping[str, Synapse]
    logic_units: frozenset[str]
    """The units that get a `UnitOrigin` in the retiming proof. The others are relays that hold a start value."""
    preferred_names: Mapping[str, str] = field(default_factory=dict)
    """The names to give, where available, to units that drive no output."""

    @cached_property
    def max_delays(self) -> Mapping[str, int]:
        """For each input and unit, the longest delay with which it is read."""
        max_delays = dict.fromkeys([*self.inputs, *self.units], 0)
        for synapse in self.iterate_synapses():
            max_delays[synapse.source] = max(max_delays[synapse.source], synapse.delay)
        return max_delays

    def iterate_synapses(self) -> Iterator[Synapse]:
        """Yield the synapses of the outputs and of all units."""
        yield from self.outputs.values()
        for unit in self.units.values():
            yield from unit.synapses

    def generate_relay_names(self) -> Iterator[str]:
        """Yield temporary relay names that no input or unit has."""
        return generate_unused_names("relay ", self.max_delays)

    def build_net(
        self,
        units: Iterable[Unit],
        output_sources: Mapping[str, str],
        lags: Mapping[str, int],
        latency: int,
        period: int,
    ) -> RetimedNet:
        """Return the net of the retimed `units`, with their final names.

        `output_sources` maps each output to its signal.

        A unit is named after the output that it drives, or by `preferred_names`, or `<name>_next` if it feeds a named
        relay with a delay of 1. Other logic units are named h1, h2, ..., and other relays r1, r2, ...
        """
        units, names = list(units), {name: name for name in self.inputs}
        names = {source: name for name, source in reversed(list(output_sources.items())) if name not in names} | names
        used_names = {*self.inputs, *output_sources}
        for name, preferred_name in self.preferred_names.items():
            if name not in names and preferred_name not in used_names and name in self.logic_units:
                names[name] = preferred_name
                used_names.add(preferred_name)
        for unit in units:
            if unit.name in names and is_buffer(unit) and unit.synapses[0].delay == 1:
                preferred_name = f"{names[unit.name]}_next"
                if preferred_name not in used_names and unit.synapses[0].source in self.logic_units:
                    names.setdefault(unit.synapses[0].source, preferred_name)
        used_names.update(names.values())
        hidden_names, relay_names = generate_unused_names("h", used_names), generate_unused_names("r", used_names)
        for unit in units:
            if unit.name not in names:
                names[unit.name] = next(hidden_names if unit.name in self.logic_units else relay_names)
        renamed = [
            Unit(names[u.name], u.threshold, [Synapse(names[s[0]], *s[1:]) for s in u.synapses], u.start) for u in units
        ]
        net = Net(
            self.inputs, {name: names[source] for name, source in output_sources.items()}, renamed, latency, period
        )
        return RetimedNet(net, {names[name]: UnitOrigin(name, lags[name]) for name in self.logic_units})


def fold_relays(net: Net) -> RetimingGraph:
    """Return `net` with the delays of its relays moved to their readers' synapses, and without dead units.

    A relay remains only if its start value conflicts with that of its source, or to represent a cycle of relays.
    """
    relay_folding = _RelayFolding(net)
    outputs = {name: relay_folding.fold_synapse(Synapse(source)) for name, source in net.outputs.items()}
    live_synapses: dict[str, list[Synapse]] = {}
    pending = [synapse.source for synapse in outputs.values()]
    while pending:
        name = pending.pop()
        if name in relay_folding.units and name not in live_synapses:
            live_synapses[name] = [
                relay_folding.fold_synapse(synapse) for synapse in relay_folding.units[name].synapses
            ]
            pending += [synapse.source for synapse in live_synapses[name]]
    units = {
        unit.name: replace(
            unit, synapses=tuple(live_synapses[unit.name]), start=relay_folding.start_values.get(unit.name, 0)
        )
        for unit in net.ordered_units
        if unit.name in live_synapses
    }
    return RetimingGraph(net.inputs, units, outputs, frozenset(units.keys() - relay_folding.start_relays.values()))


class _RelayFolding:
    """Resolves chains of relays to (source, delay) pairs, and collects the start values that this requires."""

    def __init__(self, net: Net) -> None:
        self.units = {unit.name: unit for unit in net.units}
        self.start_values: dict[str, float] = dict.fromkeys(net.inputs, 0)
        """The start value of each source that is read with a delay.

        The start value of any other unit is unconstrained.
        """
        self.start_relays: dict[tuple[str, int], str] = {}
        """For a (source, delay) pair, the relay that is retained because its start value differs from the source's."""
        self._delayed_sources = {synapse.source for unit in net.units for synapse in unit.synapses if synapse.delay}
        self._taps = {name: (name, 0) for name in net.inputs}
        for unit in net.units:
            if not is_buffer(unit):
                self._retain_unit(unit)

    def fold_synapse(self, synapse: Synapse) -> Synapse:
        """Return `synapse` connected to the origin of its relay chain, with the delays of the chain added."""
        visited: dict[str, Unit] = {}
        name = synapse.source
        while name not in self._taps:
            unit = self.units[name]
            if name in visited and name in self._delayed_sources:
                self._retain_unit(unit)
                visited, name = {}, synapse.source
            else:
                visited[name], name = unit, unit.synapses[0].source
        for unit in reversed(visited.values()):
            self._fold_relay(unit)
        source, delay = self._taps[synapse.source]
        return Synapse(source, synapse.weight, synapse.inhibits, delay + synapse.delay)

    def _retain_unit(self, unit: Unit) -> None:
        self._taps[unit.name] = unit.name, 0
        if unit.name in self._delayed_sources:
            self.start_values[unit.name] = unit.start

    def _fold_relay(self, relay: Unit) -> None:
        """Record the (source, delay) pair that replaces `relay`. Its own source must be resolved already."""
        source, delay = self._taps[relay.synapses[0].source]
        tap = source, delay + relay.synapses[0].delay
        if relay.name in self._delayed_sources and self.start_values.setdefault(source, relay.start) != relay.start:
            tap = self.start_relays.setdefault(tap, relay.name), 0
            self.start_values[tap[0]] = relay.start
        self._taps[relay.name] = tap
