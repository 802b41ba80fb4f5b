"""Instant timing: a synapse may have any delay, 0 included.

An output must be a unit, so an output that is a register would need a relay. Where the start values allow it, the unit
that feeds the register is retimed with a positive lag instead, and becomes the output.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from mplogic.net.unit import Synapse, Unit
from mplogic.synthesis.sequential.legalization import find_fanout_violations, insert_relay_trees
from mplogic.synthesis.sequential.retiming_graph import RetimedNet, RetimingGraph
from mplogic.synthesis.sequential.start_values import StartValueProblem

_Edges = Mapping[str, list[tuple[str, int]]]


def apply_instant_timing(graph: RetimingGraph, retime: bool, max_fanout: int | None) -> RetimedNet:
    """Return the net for `graph`, with a relay for each delayed output, and relay trees for `max_fanout`.

    If `retime` is true, units are retimed to avoid output relays wherever start values can be found.
    """
    fixed_units = [] if retime else list(graph.units)
    while True:
        lags = _compute_lags(graph, fixed_units)
        start_values = StartValueProblem(graph, lags).find_start_values()
        if not start_values.unsatisfied_units:
            break
        fixed_units += start_values.unsatisfied_units

    def retime_synapse(synapse: Synapse, lag: int) -> Synapse:
        return synapse._replace(delay=synapse.delay + lag - lags[synapse.source])

    units = []
    for name, unit in graph.units.items():
        start = start_values.assignment.get(
            (name, -1 - lags[name]), unit.start if graph.max_delays[name] > lags[name] else 0
        )
        units.append(replace(unit, synapses=tuple(retime_synapse(s, lags[name]) for s in unit.synapses), start=start))
    taps = {name: retime_synapse(synapse, 0) for name, synapse in graph.outputs.items()}
    new_names = graph.generate_relay_names()
    relays = dict(zip(dict.fromkeys(tap for tap in taps.values() if tap.delay), new_names, strict=False))
    units += [Unit(name, 1, [tap]) for tap, name in relays.items()]
    if max_fanout:
        units = insert_relay_trees(units, find_fanout_violations(units, max_fanout), max_fanout, new_names)
    if any(lags.values()):  # a retimed unit no longer computes the variable that its preferred name denotes
        graph = replace(
            graph,
            preferred_names={
                name: preferred_name for name, preferred_name in graph.preferred_names.items() if not lags.get(name)
            },
        )
    return graph.build_net(units, {name: relays.get(tap, tap.source) for name, tap in taps.items()}, lags, 0, 1)


def _compute_lags(graph: RetimingGraph, fixed_units: Iterable[str]) -> dict[str, int]:
    """Return the smallest lags that remove the delay from every output where that is possible.

    `fixed_units` keep lag 0.
    """
    lags = dict.fromkeys(graph.max_delays, 0)
    delayed = [(tap.source, tap.delay) for tap in graph.outputs.values() if tap.delay and tap.source in graph.units]
    if not delayed:
        return lags
    sources, readers = defaultdict(list), defaultdict(list)
    for name, unit in graph.units.items():
        for synapse in unit.synapses:
            sources[name].append((synapse.source, synapse.delay))
            readers[synapse.source].append((name, synapse.delay))
    bounds = [(tap.source, tap.delay) for tap in graph.outputs.values()] + [(name, 0) for name in fixed_units]
    max_lags = _compute_shortest_distances(sources, bounds)
    leads = _compute_shortest_distances(readers, [(name, -delay) for name, delay in delayed if max_lags[name] == delay])
    return lags | {name: -lead for name, lead in leads.items() if lead < 0}


def _compute_shortest_distances(edges: _Edges, origins: Iterable[tuple[str, int]]) -> dict[str, int]:
    """Return the distance of each node reachable from the (node, initial distance) pairs `origins` (Dijkstra)."""
    heap = sorted((distance, name) for name, distance in origins)
    distances: dict[str, int] = {}
    while heap:
        distance, name = heapq.heappop(heap)
        if name not in distances:
            distances[name] = distance
            for neighbor, length in edges[name]:
                heapq.heappush(heap, (distance + length, neighbor))
    return distances
