"""Trees of relays (buffer units) that keep fan-out within its limit. A cell library may have to emulate them."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from mplogic.synthesis.cell_fitting import get_constant_value, tie_inverter, tie_pins
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options
from mplogic.synthesis.unit_operations import list_sources, remap_sources

_RELAY = IndexedUnit(((0, 1),), 1)


class RelayTree(NamedTuple):
    """A tree in which node 0 is the buffered signal and node `i + 1` is relay `i`.

    Each entry is the node that is read.
    """

    relay_parents: list[int]
    reader_parents: list[int]
    """The node that each reader reads, in ascending order of distance from the signal."""


def build_relay_tree(reader_count: int, max_fanout: int) -> RelayTree:
    """Return the tree with the fewest relays and levels that feeds `reader_count` readers within `max_fanout`.

    >>> build_relay_tree(4, 3)
    RelayTree(relay_parents=[0], reader_parents=[0, 0, 1, 1])
    """
    free_slots, relay_parents = deque([0] * max_fanout), list[int]()
    while len(free_slots) < reader_count:
        relay_parents.append(free_slots.popleft())
        free_slots += [len(relay_parents)] * max_fanout
    return RelayTree(relay_parents, list(free_slots)[:reader_count])


def limit_fanout(net: IndexedNet, options: Options) -> IndexedNet:
    """Return `net` with a relay tree after each signal whose fan-out exceeds `options.max_fanout`.

    The readers with the longest path to an output are nearest to the signal. If no cell is a buffer, a relay is two
    inverters.
    """
    if (max_fanout := options.max_fanout) is None:
        return net
    buffer, inverter = tie_pins(_RELAY, options), tie_inverter(options)
    relay_units = [inverter, inverter] if inverter and not buffer else [buffer or _RELAY]
    readers: dict[int, list[int]] = defaultdict(list)
    height = [0] * (net.input_count + len(net.units))  # the longest path from each signal, its relays included
    for signal in reversed(range(len(height))):
        readers[signal].sort(key=lambda reader: -height[reader])
        tree = build_relay_tree(len(readers[signal]), max_fanout)
        levels = [0]
        for parent in tree.relay_parents:
            levels.append(levels[parent] + len(relay_units))
        reader_heights = [
            levels[node] + height[reader] + 1 for node, reader in zip(tree.reader_parents, readers[signal], strict=True)
        ]
        height[signal] = max(reader_heights, default=0)
        for source in list_sources(net.units[signal - net.input_count]) if signal >= net.input_count else ():
            readers[source].append(signal)
    units: list[IndexedUnit] = []

    def add_unit(unit: IndexedUnit) -> int:
        units.append(unit)
        return net.input_count + len(units) - 1

    def generate_constants(value: int) -> Iterator[int]:
        for _ in count():
            yield from [add_unit(IndexedUnit((), 1 - value))] * max_fanout

    def add_relay(source: int) -> int:
        for relay_unit in relay_units:
            source = add_unit(
                remap_sources(
                    relay_unit, {x: next(constant_sources[x]) if x < 0 else source for x in list_sources(relay_unit)}
                )
            )
        return source

    constant_sources = {x: generate_constants(get_constant_value(x)) for x in list_sources(relay_units[0]) if x < 0}
    new_signals, source_maps = [], defaultdict[int, dict[int, int]](dict)
    for signal, old_unit in enumerate([*[None] * net.input_count, *net.units]):
        new_signals.append(signal if old_unit is None else add_unit(remap_sources(old_unit, source_maps[signal])))
        nodes, tree = [new_signals[-1]], build_relay_tree(len(readers[signal]), max_fanout)
        for parent in tree.relay_parents:
            nodes.append(add_relay(nodes[parent]))
        for reader, node in zip(readers[signal], tree.reader_parents, strict=True):
            source_maps[reader][signal] = nodes[node]
    return IndexedNet(net.input_count, tuple(units), tuple(new_signals[signal] for signal in net.outputs))
