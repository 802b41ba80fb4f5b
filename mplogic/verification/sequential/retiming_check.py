"""An exact check, without SAT, that one net is a retiming of another: only its delays and buffers differ.

The claim is that a unit with the origin `(original, lag)` has at step `period * k + lag` the value that the original
has at step `k`. It holds by induction if the two have the same synapses, over buffer paths whose delays add up, and
read the same values while those paths still reach back before step 0. Those values do not depend on any input, so one
run with all inputs 0 gives them.
"""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from mplogic.net.lowering import lower_units
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.clocked import simulate_zero_inputs


class UnitOrigin(NamedTuple):
    """The unit of the original net that a retimed unit copies, and the number of steps by which the copy lags."""

    original: str
    lag: int


class _MismatchError(Exception):
    pass


def find_retiming_error(original_net: Net, retimed_net: Net, origins: Mapping[str, UnitOrigin]) -> str | None:
    """Return why `retimed_net` is not proved equal to `original_net`, given its latency and period, or None if it is.

    Every unit of `retimed_net` that is not in `origins` must be a buffer, a guard or a bias unit. A guard is a
    unit that never fires, or a buffer of one. It can be on only through its start value, and so only for as many steps
    as its path is long. A bias unit is always on. A copy may have the weights of its original times a common factor.

    >>> retimed = Net(["a"], {"y": "n"}, [Unit("n", 0, [Synapse("a", inhibits=True, delay=1)])], latency=1)
    >>> original = Net(["a"], {"y": "n"}, [Unit("n", 0, [Synapse("a", inhibits=True)])])
    >>> find_retiming_error(original, retimed, {"n": UnitOrigin("n", 1)}) is None
    True
    """
    try:
        _check_retiming(
            original_net, retimed_net, dict(origins) | {name: UnitOrigin(name, 0) for name in retimed_net.inputs}
        )
    except _MismatchError as error:
        return str(error)
    return None


def is_buffer(unit: Unit) -> bool:
    """Return whether `unit` only repeats one source."""
    return len(unit.synapses) == 1 and not unit.synapses[0].inhibits and 0 < unit.threshold <= unit.synapses[0].weight


def find_bias_units(net: Net, copied_units: Container[str]) -> set[str]:
    """Return the units of `net` outside `copied_units` that start at 1 and repeat themselves, and so are always on."""
    return {
        unit.name
        for unit in net.units
        if unit.start == 1
        and is_buffer(unit)
        and unit.synapses[0].source == unit.name
        and unit.name not in copied_units
    }


def _check_retiming(original_net: Net, retimed_net: Net, origins: Mapping[str, UnitOrigin]) -> None:
    """Raise `_MismatchError` unless `retimed_net` is the retiming of `original_net` that `origins` describes."""
    if (
        original_net.inputs != retimed_net.inputs
        or list(original_net.outputs) != list(retimed_net.outputs)
        or retimed_net.latency < 0
    ):
        raise _MismatchError("the inputs or outputs differ")
    old_paths = _BufferPaths(original_net, {origin.original: 0 for origin in origins.values()})
    new_paths = _BufferPaths(retimed_net, {name: origin.lag for name, origin in origins.items()})
    period = retimed_net.period
    initial_reads: list[tuple[Synapse, Synapse, int, range]] = []
    for old_synapse, new_synapse, lag in _match_synapses(original_net, retimed_net, origins, old_paths, new_paths):
        (old_root, old_delay), (root, delay) = (
            old_paths.trace_synapse(old_synapse),
            new_paths.trace_synapse(new_synapse),
        )
        original, root_lag = origins[root]
        if (old_synapse.weight, old_synapse.inhibits, old_root) != (new_synapse.weight, new_synapse.inhibits, original):
            raise _MismatchError(
                f"the synapse from {new_synapse.source} does not match the one from {old_synapse.source}"
            )
        if root_lag + delay != lag + period * old_delay:
            raise _MismatchError(f"the synapse from {new_synapse.source} arrives at the wrong step")
        if steps := range(max(0, -(lag // period)), old_delay + max(0, -(root_lag // period))):
            initial_reads.append((old_synapse, new_synapse, lag, steps))
    old_trace = _simulate_initial_steps(
        original_net, [(old_synapse, steps[-1]) for old_synapse, _, _, steps in initial_reads]
    )
    new_trace = _simulate_initial_steps(
        retimed_net, [(new_synapse, period * steps[-1] + lag) for _, new_synapse, lag, steps in initial_reads]
    )
    for old_synapse, new_synapse, lag, steps in initial_reads:
        for step in steps:
            if old_trace.get_value(old_synapse, step) != new_trace.get_value(new_synapse, period * step + lag):
                raise _MismatchError(f"the synapse from {new_synapse.source} starts with the wrong value")


def _match_synapses(
    original_net: Net,
    retimed_net: Net,
    origins: Mapping[str, UnitOrigin],
    old_paths: _BufferPaths,
    new_paths: _BufferPaths,
) -> Iterator[tuple[Synapse, Synapse, int]]:
    """Yield each synapse and output of `original_net`, its counterpart, and the lag of the counterpart's reader."""

    def get_old_key(synapse: Synapse) -> tuple:
        return synapse.inhibits, synapse.weight, *old_paths.trace_synapse(synapse)

    def get_new_key(synapse: Synapse) -> tuple:
        root, delay = new_paths.trace_synapse(synapse)
        return synapse.inhibits, synapse.weight, origins[root].original, origins[root].lag + delay

    for name, output_source in retimed_net.outputs.items():
        yield Synapse(original_net.outputs[name]), Synapse(output_source), retimed_net.latency
    bias_units = find_bias_units(retimed_net, origins)
    for unit in retimed_net.units:
        if origin := origins.get(unit.name):
            threshold, synapses = _normalize_inequality(unit, new_paths.strip_guards(unit, origin.lag), bias_units)
            original = old_paths.units.get(origin.original)
            old_threshold, old_synapses = _normalize_inequality(original, original.synapses) if original else (None, [])
            if (old_threshold, len(old_synapses)) != (threshold, len(synapses)):
                raise _MismatchError(f"unit {unit.name} is not a copy of {origin.original}")
            for old_synapse, new_synapse in zip(
                sorted(old_synapses, key=get_old_key), sorted(synapses, key=get_new_key), strict=True
            ):
                yield old_synapse, new_synapse, origin.lag


def _normalize_inequality(
    unit: Unit, synapses: Sequence[Synapse], bias_units: Container[str] = ()
) -> tuple[int, list[Synapse]]:
    """Return the threshold and `synapses` of `unit` without the weights from `bias_units`, and with coprime weights."""
    threshold, variable_synapses = int(unit.threshold), []
    for synapse in synapses:
        if synapse.source in bias_units and not synapse.inhibits:
            threshold -= int(synapse.weight)
        else:
            variable_synapses.append(synapse)
    divisor = math.gcd(*[int(s.weight) for s in variable_synapses if not s.inhibits])
    if divisor == 0:  # the sum is always 0
        return int(threshold > 0), variable_synapses
    if divisor > 1:
        variable_synapses = [s if s.inhibits else s._replace(weight=s.weight // divisor) for s in variable_synapses]
    return -(-threshold // divisor), variable_synapses


class _BufferPaths:
    """Traces synapses back through buffers to the inputs and units whose lag is in `lags`."""

    def __init__(self, net: Net, lags: Mapping[str, int]) -> None:
        self.units = {unit.name: unit for unit in net.units}
        self._lags = lags
        self._roots = {name: (name, 0) for name in lags}
        self._guards = _find_guards(net, lags)

    def strip_guards(self, unit: Unit, lag: float) -> list[Synapse]:
        """Return the synapses of `unit` that do not come from guards. The guards must be off from step `lag` on."""
        if any(self._guards[s.source] + s.delay > lag for s in unit.synapses if s.source in self._guards):
            raise _MismatchError(f"the guard of {unit.name} stays on for too many steps")
        return [synapse for synapse in unit.synapses if synapse.source not in self._guards]

    def trace_synapse(self, synapse: Synapse) -> tuple[str, int]:
        """Return the source at the start of the buffer path that `synapse` reads, and the total delay."""
        path: list[tuple[Unit, Synapse]] = []
        name = synapse.source
        while name not in self._roots:
            unit = self.units[name]
            synapses = self.strip_guards(unit, float("inf"))
            if not is_buffer(Unit(name, unit.threshold, synapses)) or len(path) > len(self.units):
                raise _MismatchError(f"unit {name} has no origin and is not a relay")
            path.append((unit, synapses[0]))
            name = synapses[0].source
        root, delay = self._roots[name]
        for unit, path_synapse in reversed(path):
            delay += path_synapse.delay
            self.strip_guards(unit, self._lags[root] + delay)
            self._roots[unit.name] = root, delay
        return root, delay + synapse.delay


def _find_guards(net: Net, copied_units: Container[str]) -> dict[str, int]:
    """Map each guard of `net` outside `copied_units` to the step from which it is off."""
    off_from: dict[str, int] = {}
    for unit in net.units:
        if unit.name in copied_units or unit.start != 1:
            continue
        if not unit.synapses and unit.threshold > 0:
            off_from[unit.name] = 0
        elif is_buffer(unit) and unit.synapses[0].source in off_from:
            off_from[unit.name] = off_from[unit.synapses[0].source] + unit.synapses[0].delay
    return off_from


class _InitialTrace(NamedTuple):
    starts: Mapping[str, float]
    values: Mapping[str, bytes]

    def get_value(self, synapse: Synapse, step: int) -> float:
        """Return the value that `synapse` delivers at `step`."""
        source_step = step - synapse.delay
        return self.values[synapse.source][source_step] if source_step >= 0 else self.starts.get(synapse.source, 0)


def _simulate_initial_steps(net: Net, reads: list[tuple[Synapse, int]]) -> _InitialTrace:
    """Return a trace, with all inputs 0, that covers each synapse in `reads` up to the step paired with it."""
    simulated_reads = [
        (synapse.source, last_step - synapse.delay) for synapse, last_step in reads if last_step >= synapse.delay
    ]
    names, values = list(dict(simulated_reads)), {}
    if simulated_reads:
        rows = simulate_zero_inputs(
            lower_units(net.inputs, net.ordered_units, names), 1 + max(last_step for _, last_step in simulated_reads)
        )
        values = {name: row.tobytes() for name, row in zip(names, rows, strict=True)}
    return _InitialTrace({unit.name: unit.start for unit in net.units}, values)
