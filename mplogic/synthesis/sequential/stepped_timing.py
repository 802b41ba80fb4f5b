"""Stepped timing: every synapse takes from 1 to `max_delay` steps, and relays balance the paths that need more."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from mplogic.base import deadline, limits
from mplogic.base.messages import format_option
from mplogic.net.lowering import lower_units
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.clocked import simulate_zero_inputs
from mplogic.synthesis.options import Options
from mplogic.synthesis.sequential.legalization import find_fanout_violations, insert_relay_trees, is_legal_named_unit
from mplogic.synthesis.sequential.retiming_graph import RetimedNet, RetimingGraph
from mplogic.synthesis.sequential.schedule import Schedule, compute_schedule
from mplogic.synthesis.sequential.start_values import Sample, StartValueProblem
from mplogic.verification.sequential.retiming_check import is_buffer


@dataclass
class _ChainDemand:
    """The reads of one signal. A read at position `p` needs the value that the signal had `p` steps earlier."""

    synapse_counts: Counter[int] = field(default_factory=Counter)
    """The number of synapses at each position. Each adds at least one more step of its own."""
    output_positions: set[int] = field(default_factory=set)

    def get_last_position(self) -> int:
        return max([0, *self.synapse_counts, *self.output_positions])


def apply_stepped_timing(graph: RetimingGraph, options: Options) -> RetimedNet:
    """Return the stepped net for `graph`, within the limits of `options` on delay and fan-out.

    A unit whose start value cannot be justified is forced to it by a guard synapse, until the first input reaches it.
    """
    while True:
        schedule = compute_schedule(graph, options.max_delay or 1)
        demands = _collect_demands(graph, schedule)
        _check_relay_count(demands, schedule.latency, options.max_delay or 1)
        guarded: dict[str, Synapse | None] = {}
        while (
            start_values := StartValueProblem(graph, schedule.lags, schedule.period, True, guarded).find_start_values()
        ).unsatisfied_units:
            guarded |= {name: _create_guard(graph.units[name], options) for name in start_values.unsatisfied_units}
        guards = {name: guard for name, guard in guarded.items() if guard}
        if len(guards) < len(guarded):
            graph = _buffer_delayed_reads(graph, [name for name in guarded if name not in guards])
            continue
        retimed, overloaded_signals = _build_stepped_net(
            graph, schedule, demands, start_values.assignment, guards, options
        )
        if not overloaded_signals or not options.max_fanout:
            return retimed
        graph = _add_relay_trees(graph, overloaded_signals, options.max_fanout)


def _get_position(schedule: Schedule, synapse: Synapse, step: int) -> int:
    """Return how many steps before `step` the source of `synapse` output the value that it delivers at time 0."""
    return step + schedule.period * synapse.delay - schedule.lags[synapse.source]


def _collect_demands(graph: RetimingGraph, schedule: Schedule) -> dict[str, _ChainDemand]:
    demands = {name: _ChainDemand() for name in graph.max_delays}
    for name, unit in graph.units.items():
        for synapse in unit.synapses:
            demands[synapse.source].synapse_counts[_get_position(schedule, synapse, schedule.lags[name] - 1)] += 1
    for synapse in graph.outputs.values():
        demands[synapse.source].output_positions.add(_get_position(schedule, synapse, schedule.latency))
    return demands


def _check_relay_count(demands: Mapping[str, _ChainDemand], latency: int, max_delay: int) -> None:
    """Raise a `LimitError` before more relays are built than `limits.RELAYS`, or than the time limit allows."""
    relay_count = sum(demand.get_last_position() // max_delay for demand in demands.values())
    description = f"relays to balance the paths at latency {latency:,}"
    if (current_deadline := deadline.get_current_deadline()).expired and current_deadline.remaining_seconds:
        description += f", after {format_option('time_limit')} ended the search for a shallower net"
        limits.check_limit(relay_count, limits.RELAYS_AFTER_TIME_LIMIT, description)
    limits.check_limit(relay_count, limits.RELAYS, description)


def _create_guard(unit: Unit, options: Options) -> Synapse | None:
    """Return a synapse, with no source yet, that forces `unit` to its start value, or None if it is illegal."""
    weights = [synapse.weight for synapse in unit.synapses if not synapse.inhibits]
    if unit.start:
        guard = Synapse("", max(1, unit.threshold - sum(weight for weight in weights if weight < 0)), delay=1)
    elif options.model == "mp":
        guard = Synapse("", inhibits=True, delay=1)
    else:
        guard = Synapse("", min(-1, unit.threshold - 1 - sum(weight for weight in weights if weight > 0)), delay=1)
    can_be_vetoed = unit.start and len(weights) < len(unit.synapses)
    is_legal = is_legal_named_unit(replace(unit, synapses=(*unit.synapses, guard)), options)
    return guard if is_legal and not can_be_vetoed or is_buffer(unit) and unit.synapses[0].weight == 1 else None


def _add_relay_trees(graph: RetimingGraph, signals: Collection[str], max_fanout: int) -> RetimingGraph:
    """Return `graph` with a relay tree after each of `signals`.

    An output counts as a reader, since it may extend a chain.
    """
    output_reader = Unit("", 0, graph.outputs.values())
    output_reader, *units = insert_relay_trees(
        [output_reader, *graph.units.values()], signals, max_fanout, graph.generate_relay_names()
    )
    outputs = dict(zip(graph.outputs, output_reader.synapses, strict=True))
    return replace(graph, units={unit.name: unit for unit in units}, outputs=outputs)


def _buffer_delayed_reads(graph: RetimingGraph, names: Collection[str]) -> RetimingGraph:
    """Return `graph` with the delayed readers of each of `names` moved to a new relay, which can be guarded."""
    buffers = dict(zip(names, graph.generate_relay_names(), strict=False))

    def redirect_synapse(synapse: Synapse) -> Synapse:
        return synapse._replace(source=buffers.get(synapse.source, synapse.source)) if synapse.delay else synapse

    units = {
        name: replace(unit, synapses=tuple(map(redirect_synapse, unit.synapses))) for name, unit in graph.units.items()
    }
    units |= {buffer: Unit(buffer, 1, [name], graph.units[name].start) for name, buffer in buffers.items()}
    return replace(graph, units=units, outputs={name: redirect_synapse(tap) for name, tap in graph.outputs.items()})


def _build_stepped_net(
    graph: RetimingGraph,
    schedule: Schedule,
    demands: Mapping[str, _ChainDemand],
    assignment: Mapping[Sample, int],
    guards: Mapping[str, Synapse],
    options: Options,
) -> tuple[RetimedNet, list[str]]:
    """Return the net for `schedule`, and the signals whose relay chain exceeds the fan-out limit at some position.

    `assignment` holds the values of the unconstrained samples, and `guards` the guard synapse of each guarded unit.
    """
    period, latency, lags = schedule
    new_names = graph.generate_relay_names()
    early_values = _simulate_early_values(graph, schedule)

    def get_start_value(name: str, position: int) -> int | None:
        """Return the value that `position` in the relay chain of `name` must hold before step 0, or None for any."""
        time, phase = divmod(-1 - position - lags[name], period)
        if name not in graph.units and (position == 0 or not phase and time >= -graph.max_delays[name]):
            return 0
        if phase:
            return None
        if time >= 0:
            return early_values[name][time]
        return int(graph.units[name].start) if time >= -graph.max_delays[name] else assignment.get((name, time))

    chains, taps = dict[str, list[Unit]](), dict[tuple[str, int], tuple[str, int]]()
    for name, demand in demands.items():
        start_values = _insert_relays(demand, partial(get_start_value, name), options)
        chain = chains[name] = []
        element_position = 0
        for position in sorted({*start_values, *demand.synapse_counts}):
            if position in start_values:
                reads = [Synapse(chain[-1].name, delay=position - element_position)] if position else []
                chain.append(Unit(next(new_names) if position else name, 1, reads, start_values[position] or 0))
                element_position = position
            taps[name, position] = chain[-1].name, position - element_position + 1

    units, timer_taps = _build_timers({name: lags[name] for name in guards}, options, new_names)
    for name, (head, *relays) in chains.items():
        if unit := graph.units.get(name):
            reads_and_taps = [(s, taps[s.source, _get_position(schedule, s, lags[name] - 1)]) for s in unit.synapses]
            reads_and_taps += [(guards[name], timer_taps[name])] if name in guards else []
            synapses = [Synapse(source, s.weight, s.inhibits, delay) for s, (source, delay) in reads_and_taps]
            units.append(Unit(name, unit.threshold, synapses, head.start))
        units += relays
    output_sources = {name: taps[s.source, _get_position(schedule, s, latency)][0] for name, s in graph.outputs.items()}
    overloaded = set(find_fanout_violations(units, options.max_fanout))
    signals = [name for name, chain in chains.items() if any(element.name in overloaded for element in chain)]
    return graph.build_net(units, output_sources, lags, latency, period), signals


def _insert_relays(
    demand: _ChainDemand, get_start_value: Callable[[int], int | None], options: Options
) -> dict[int, int | None]:
    """Return the start value at each position of a chain that has an element: 0 for the signal, and then its relays.

    An element serves the following positions through longer synapses. A new one is needed for an output, for another
    start value, and at the limits on delay and fan-out.
    """
    start_values: dict[int, int | None] = {0: None}
    element_position, reader_count, last_position = 0, 0, demand.get_last_position()
    for position in range(last_position + 1):
        start_value, new_reader_count = get_start_value(position), demand.synapse_counts.get(position, 0)
        if position and (
            position in demand.output_positions
            or position - element_position == (options.max_delay or 1)
            or {start_value, start_values[element_position]} == {0, 1}
            or reader_count + new_reader_count + (position < last_position) > (options.max_fanout or math.inf)
        ):
            element_position, reader_count = position, 0
        if start_values.get(element_position) is None:
            start_values[element_position] = start_value
        reader_count += new_reader_count
    return start_values


def _simulate_early_values(graph: RetimingGraph, schedule: Schedule) -> dict[str, list[int]]:
    """Return the first values of each unit with a negative lag, which fall before step 0 of the stepped net."""
    names = [name for name, lag in schedule.lags.items() if lag < 0]
    if not names:
        return {}
    logic = lower_units(graph.inputs, Net(graph.inputs, {}, graph.units.values()).ordered_units, names)
    return dict(
        zip(names, simulate_zero_inputs(logic, -(min(schedule.lags.values()) // schedule.period)).tolist(), strict=True)
    )


def _build_timers(
    lengths: Mapping[str, int], options: Options, new_names: Iterator[str]
) -> tuple[list[Unit], dict[str, tuple[str, int]]]:
    """Return timer units, which start at 1 and turn off in sequence, and a (timer, delay) pair for each reader.

    Through that delay, a reader sees its timer as 1 for the first `lengths[reader]` steps.
    """
    max_delay, units = options.max_delay or 1, list[Unit]()
    free_slots: dict[int, list[str]] = defaultdict(list)

    def acquire_timer(index: int) -> str:
        """Return a timer that is `index` synapses after the first and has a free fan-out slot, adding it if needed."""
        available_index = next((earlier for earlier in range(index, -1, -1) if free_slots[earlier]), -1)
        for new_index in range(available_index + 1, index + 1):
            reads = [Synapse(free_slots[new_index - 1].pop(), delay=max_delay)] if new_index else []
            units.append(Unit(next(new_names), 1, reads, start=1))
            free_slots[new_index] += [units[-1].name] * (options.max_fanout or len(lengths) + 1)
        return free_slots[index].pop()

    return units, {
        name: (acquire_timer((length - 1) // max_delay), (length - 1) % max_delay + 1)
        for name, length in lengths.items()
    }
