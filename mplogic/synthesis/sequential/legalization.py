"""Enforcing the fan-out limit and the cell library on a sequential net. Fan-out counts readers at all delays."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from mplogic.base.unique_names import generate_unused_names
from mplogic.net.inequality import UnitInequality
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.synthesis.buffers import build_relay_tree
from mplogic.synthesis.cell_fitting import get_constant_value, tie_pins
from mplogic.synthesis.constraints import create_unit
from mplogic.synthesis.indexed_net import IndexedUnit
from mplogic.synthesis.min_threshold import is_legal_when_raised
from mplogic.synthesis.options import Options
from mplogic.synthesis.unit_operations import list_sources
from mplogic.verification.sequential.retiming_check import is_buffer


def is_legal_named_unit(unit: Unit, options: Options) -> bool:
    """Return whether `unit` satisfies the model and the per-unit limits of `options`."""
    terms = tuple((index, int(s.weight)) for index, s in enumerate(unit.synapses) if not s.inhibits)
    vetoes = tuple(index for index, s in enumerate(unit.synapses) if s.inhibits)
    return is_legal_when_raised(IndexedUnit(terms, int(unit.threshold), vetoes), options)


def find_fanout_violations(units: Iterable[Unit], max_fanout: int | None) -> list[str]:
    """Return the signals that more than `max_fanout` synapses of `units` read. None means no limit."""
    reader_counts = Counter([synapse.source for unit in units for synapse in unit.synapses]) if max_fanout else {}
    return [name for name, reader_count in reader_counts.items() if reader_count > (max_fanout or 0)]


def insert_relay_trees(
    units: Iterable[Unit], signals: Collection[str], max_fanout: int, new_names: Iterator[str]
) -> list[Unit]:
    """Return `units` and a relay tree after each of `signals`. The readers with the longest delays are the deepest."""
    by_name = {unit.name: unit for unit in units}
    synapses_by_unit = {name: list(unit.synapses) for name, unit in by_name.items()}
    readers = defaultdict(list)
    for name, synapses in synapses_by_unit.items():
        for index, synapse in enumerate(synapses):
            readers[synapse.source].append((synapse.delay, name, index))
    relays = []
    for signal in signals:
        tree = build_relay_tree(len(readers[signal]), max_fanout)
        assignments = list(zip(tree.reader_parents, sorted(readers[signal], key=lambda read: read[0]), strict=True))
        # A relay absorbs one step of its readers' delay if each keeps at least one, and then it adds no depth.
        min_delays = dict.fromkeys(range(len(tree.relay_parents) + 1), 1 << 62)
        for node, (delay, _, _) in assignments:
            min_delays[node] = min(min_delays[node], delay)
        for node, parent in reversed(list(enumerate(tree.relay_parents, 1))):
            min_delays[parent] = min(min_delays[parent], min_delays[node])
        names, node_delays, start = [signal], [0], by_name[signal].start if signal in by_name else 0
        for node, parent in enumerate(tree.relay_parents, 1):
            names.append(next(new_names))
            node_delays.append(node_delays[parent] + (min_delays[node] - node_delays[parent] > 1))
            relays.append(
                Unit(names[node], 1, [Synapse(names[parent], delay=node_delays[node] - node_delays[parent])], start)
            )
        for node, (delay, name, index) in assignments:
            synapses_by_unit[name][index] = synapses_by_unit[name][index]._replace(
                source=names[node], delay=delay - node_delays[node]
            )
    return [*(replace(unit, synapses=tuple(synapses_by_unit[name])) for name, unit in by_name.items()), *relays]


def fit_sequential_net_to_cells(net: Net, options: Options) -> Net:
    """Return `net` with its relays and guards as cells of `options.cells`, or `net` itself if all units are cells.

    Unused pins read constants. A unit that matches no cell with its timer reads the complementary timer instead.
    """
    library = options.cells
    if library is None or all(library.match(unit, options.model) for unit in net.units):
        return net
    used_names = {*net.inputs, *net.outputs, *(unit.name for unit in net.units)}
    new_names = generate_unused_names("c", used_names)
    complements, step = _complement_timers(net, new_names), int(options.timing == "stepped")
    constants: list[Unit] = []
    constant_pins: dict[int, list[Synapse]] = defaultdict(list)

    def connect_constant(signal: int) -> Synapse:
        if not constant_pins[signal]:
            value = get_constant_value(signal)
            constants.append(Unit(next(new_names), 1 - value, start=value * step))
            constant_pins[signal] = [Synapse(constants[-1].name, delay=step)] * (
                options.max_fanout or 2 * len(net.units)
            )
        return constant_pins[signal].pop()

    def fit_unit(unit: Unit) -> Unit:
        if library.match(unit, options.model) and is_legal_named_unit(unit, options):
            return unit
        weights, threshold, _ = UnitInequality.from_unit(
            unit, lambda source, delay: Synapse(source, delay=delay)
        ).eliminate_vetoes()
        timers = [synapse for synapse in weights if synapse.source in complements]
        for flipped in [], timers[-1:]:
            pins = [s._replace(source=complements[s.source].name) if s in flipped else s for s in weights]
            pin_weights = [-weight if s in flipped else weight for s, weight in weights.items()]
            bound = threshold - sum(weights[synapse] for synapse in flipped)
            candidate = create_unit(dict(enumerate(pin_weights)), bound, options.model)
            if fitted := candidate and tie_pins(candidate, options):
                reads = {x: connect_constant(x) if x < 0 else pins[x] for x in list_sources(fitted)}
                synapses = [reads[x]._replace(weight=weight) for x, weight in fitted.terms]
                synapses += [reads[x]._replace(inhibits=True) for x in fitted.vetoes]
                return Unit(unit.name, fitted.threshold, synapses, unit.start)
        return unit

    timers = [*(unit for unit in net.units if unit.name in complements), *complements.values()]
    units = [fit_unit(unit) for unit in net.units if unit.name not in complements]
    live_names = {*net.outputs.values(), *(synapse.source for unit in units for synapse in unit.synapses)}
    for timer in reversed(timers):
        if timer.name in live_names:
            live_names.update(synapse.source for synapse in timer.synapses)
    timers = [fit_unit(timer) for timer in timers if timer.name in live_names]
    return replace(net, units=(*constants, *timers, *units))


def _complement_timers(net: Net, new_names: Iterator[str]) -> dict[str, Unit]:
    """Return a complementary unit for each timer: a unit that starts at 1 and is 0 after a fixed number of steps."""
    complements: dict[str, Unit] = {}
    for unit in net.units:  # each timer comes after the timer that it reads
        source = unit.synapses[0].source if is_buffer(unit) else None
        if unit.start and (source in complements or not unit.synapses and unit.threshold > 0):
            reads = [s._replace(source=complements[s.source].name) for s in unit.synapses]
            complements[unit.name] = Unit(next(new_names), len(reads), reads)
    return complements
