"""Transitive fanin cones, and their extraction as graphs."""

from collections.abc import Iterable, Sequence

import numpy as np

from mplogic.graph.graph import SOURCE, Graph, Integers, map_literals


def find_transitive_fanin(graph: Graph, literals: Iterable[int], max_inputs: int | None = None) -> Integers:
    """Return the nodes that `literals` depend on, also through delays, in ascending order.

    The time is proportional to their number. The search stops early once it has found more than `max_inputs` inputs.
    """
    start, fanin, delayed = graph.start.data, graph.fanin.data, graph.delayed.data
    first_delay, first_gate = 1 + graph.input_count, graph.first_gate
    remaining_inputs = graph.input_count if max_inputs is None else max_inputs
    pending, visited = list(literals), {0}
    while pending and remaining_inputs >= 0:
        if (node := pending.pop() >> 1) not in visited:
            visited.add(node)
            if node >= first_gate:
                pending += fanin[start[node] : start[node + 1]]
            elif node >= first_delay:
                pending.append(delayed[node - first_delay])
            else:
                remaining_inputs -= 1
    return np.sort(np.fromiter(visited, np.int64, len(visited)))[1:]


def extract_subgraph(graph: Graph, nodes: Integers, inputs: Integers, input_count: int) -> Graph:
    """Return `graph` with only the delays and gates in `nodes`, over `input_count` new inputs.

    Args:
        nodes: Ascending node indices that include every node that they or the outputs read.
        inputs: For each old input, the literal over the new inputs that replaces it.
    """
    retained, sources = nodes[nodes > graph.input_count], np.zeros(1 + input_count, np.int64)
    delays = retained[retained < graph.first_gate] - 1 - graph.input_count
    literal_map = np.zeros(graph.node_count, np.int64)
    literal_map[1 : 1 + graph.input_count] = inputs
    literal_map[retained] = 2 * (len(sources) + np.arange(len(retained)))
    edges, sizes = _get_fanin_edges(graph, retained)
    return Graph(
        input_count=input_count,
        kind=np.concatenate([np.full(len(sources), SOURCE, np.uint8), graph.kind[retained]]),
        start=np.concatenate([[0], sources, np.cumsum(sizes)]),
        fanin=map_literals(graph.fanin[edges], literal_map),
        weight=graph.weight[edges],
        threshold=np.concatenate([sources, graph.threshold[retained]]),
        outputs=map_literals(graph.outputs, literal_map),
        delayed=map_literals(graph.delayed[delays], literal_map),
        initial=graph.initial[delays],
    )


def remove_dangling(graph: Graph) -> Graph:
    """Return `graph` without the gates and delays that no output depends on."""
    input_literals = 2 * np.arange(1, 1 + graph.input_count)
    return extract_subgraph(
        graph, find_transitive_fanin(graph, graph.outputs.tolist()), input_literals, graph.input_count
    )


def substitute_inputs(graph: Graph, literals: Integers, input_count: int) -> Graph:
    """Return `graph` over `input_count` new inputs, with its input `i` replaced by `literals[i]`."""
    return extract_subgraph(graph, np.arange(graph.node_count), literals, input_count)


def extract_cone(graph: Graph, literals: Sequence[int], max_inputs: int) -> tuple[Graph, list[int]] | None:
    """Return the cone of `literals` as a graph with those outputs, and the indices of the inputs that it retains.

    Return None if the cone has more than `max_inputs` inputs.
    """
    nodes = find_transitive_fanin(graph, literals, max_inputs)
    support = nodes[nodes <= graph.input_count] - 1
    if len(support) > max_inputs:
        return None
    inputs = np.zeros(graph.input_count, np.int64)
    inputs[support] = 2 * np.arange(1, 1 + len(support))
    return extract_subgraph(
        graph._replace(outputs=np.array(literals, np.int64)), nodes, inputs, len(support)
    ), support.tolist()


def count_fanouts(graph: Graph) -> list[int]:
    """Return, for each node, its references from the outputs and from the gates and delays that those depend on."""
    nodes = find_transitive_fanin(graph, graph.outputs.tolist())
    delays = nodes[(nodes > graph.input_count) & (nodes < graph.first_gate)] - 1 - graph.input_count
    fanin_literals = np.concatenate(
        [graph.outputs, graph.fanin[_get_fanin_edges(graph, nodes)[0]], graph.delayed[delays]]
    )
    return np.bincount(fanin_literals >> 1, minlength=graph.node_count).tolist()


def _get_fanin_edges(graph: Graph, nodes: Integers) -> tuple[Integers, Integers]:
    """Return the indices into `graph.fanin` of all fanins of `nodes`, and each node's fanin count."""
    sizes = graph.start[nodes + 1] - graph.start[nodes]
    return np.repeat(graph.start[nodes + 1] - np.cumsum(sizes), sizes) + np.arange(sizes.sum()), sizes
