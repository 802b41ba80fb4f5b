"""Assign each input and unit to a column."""

from graphlib import TopologicalSorter

from mplogic.net.net import Net


def assign_columns(net: Net) -> dict[str, int]:
    """Return each signal's column: 0 for an input, and for a unit one right of its non-feedback sources."""
    predecessors = {unit.name: [s.source for s in unit.synapses if not s.delay] for unit in net.units}
    if net.has_delays:
        for source, target in _find_forward_delayed_edges(net):
            predecessors[target].append(source)
    columns = dict.fromkeys(net.input_signals, 0)
    for name in TopologicalSorter(predecessors).static_order():
        if name in predecessors:
            columns[name] = 1 + max([columns[source] for source in predecessors[name]], default=0)
    return columns


def _find_forward_delayed_edges(net: Net) -> list[tuple[str, str]]:
    """Return the (source, target) of delayed synapses that can point right. A cycle is broken far from the inputs."""
    import networkx

    synapses = [(s.source, unit.name, s.delay) for unit in net.units for s in unit.synapses]
    full_graph = networkx.DiGraph([(source, target) for source, target, _ in synapses])
    forward_graph = networkx.DiGraph([(source, target) for source, target, delay in synapses if not delay])
    forward_graph.add_nodes_from(full_graph)
    used_inputs = [name for name in net.input_signals if name in full_graph]
    distance = {
        name: steps for steps, layer in enumerate(networkx.bfs_layers(full_graph, used_inputs)) for name in layer
    }
    forward_edges = []
    delayed = dict.fromkeys((source, target) for source, target, delay in synapses if delay)
    for source, target in sorted(delayed, key=lambda pair: distance.get(pair[0], len(full_graph))):
        # Peers that read each other, as in a winner-takes-all layer, share a column.
        are_peers = (target, source) in delayed and distance.get(source) == distance.get(target)
        if not are_peers and not networkx.has_path(forward_graph, target, source):
            forward_graph.add_edge(source, target)
            forward_edges.append((source, target))
    return forward_edges
