"""Find small cuts under many gates, by maximum flow.

The gates nearest to a seed are the source, the inputs are the sinks, and every other node has capacity 1. A minimum
cut is then the narrowest set of signals that determines the seed. Its *closure* is every gate that it determines.
"""

from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.jit.records import Record, define_record
from mplogic.synthesis.structural.network.network import Network, get_terms, is_output_driver, is_port

MAX_CUT_SIZE, MAX_OUTPUTS = 12, 40
MIN_GATES_PER_SIGNAL = 3
"""A closure is dense if it has this many gates per leaf and output."""
_SMALLEST_SOURCE, _SOURCE_GROWTH, _LARGEST_SOURCE = 7, 3, 63
_MAX_LEVELS, _MAX_CLOSURE_EDGES = 60, 40_000
_NO_FLOW = -1


@define_record
class CutSearchState(Record):
    stamp: int
    source_stamp: int
    source_size: int
    flow_stamp: int
    sink_level: int
    """Nodes at or below this level are sinks."""
    visited_count: int
    cut_count: int


class CutSearch(NamedTuple):
    """Scratch arrays and results. A *vertex* is twice a node for its entry, plus 1 for its exit towards the inputs."""

    state: CutSearchState
    source_nodes: Integers
    frontier: Integers
    in_source: Integers
    in_frontier: Integers
    in_closure: Integers
    has_flow: Integers
    """Per node, as are the previous three: the stamp at which this became true."""
    flow_origin: Integers
    """Per node with flow: the fanout that it comes from, or `_NO_FLOW`."""
    is_covered: Integers
    visited: Integers
    parent: Integers
    stack: Integers
    visited_vertices: Integers
    cuts: Integers
    """Each row is the size of a dense closure, the size of its cut, and the leaves of that cut."""


def create_cut_search(node_count: int) -> CutSearch:
    node_arrays, vertex_arrays = np.zeros((8, node_count), np.int64), np.zeros((4, 2 * node_count), np.int64)
    cuts = np.zeros((node_count + 1, 2 + MAX_CUT_SIZE), np.int64)
    return CutSearch(CutSearchState(), *node_arrays, *vertex_arrays, cuts)  # type: ignore[call-arg]


def find_dense_cuts(net: Network, search: CutSearch) -> int:
    """Write cuts with dense closures to `search.cuts`, and return their number. The levels must be up to date."""
    for seed in net.order[: net.state.live_count][::-1]:
        is_root = net.ref_count[seed] > 1 or is_output_driver(net, seed)
        if is_root and not is_port(net, seed) and not search.is_covered[seed] and net.level[seed] > 2:
            _search_from_seed(net, search, seed)
    return search.state.cut_count


def _search_from_seed(net: Network, search: CutSearch, seed: int) -> None:
    """Grow the source from `seed`, highest level first, and look for a cut at several sizes of it."""
    state, frontier = search.state, search.frontier
    state.stamp += 1
    state.source_stamp, state.source_size, state.sink_level = state.stamp, 0, max(net.level[seed] - _MAX_LEVELS, 0)
    frontier[0], frontier_size, checkpoint = seed, 1, _SMALLEST_SOURCE
    while frontier_size and state.source_size < _LARGEST_SOURCE:
        highest = 0
        for index in range(frontier_size):
            if net.level[frontier[index]] > net.level[frontier[highest]]:
                highest = index
        node, frontier_size = frontier[highest], frontier_size - 1
        if net.level[node] <= state.sink_level:
            return
        frontier[highest], search.source_nodes[state.source_size] = frontier[frontier_size], node
        search.in_source[node] = state.source_stamp
        state.source_size += 1
        for term in get_terms(net, node):
            if search.in_frontier[net.steps.source[term]] != state.source_stamp:
                frontier[frontier_size] = net.steps.source[term]
                search.in_frontier[frontier[frontier_size]] = state.source_stamp
                frontier_size += 1
        if state.source_size == checkpoint:
            checkpoint *= _SOURCE_GROWTH
            _record_min_cut(net, search, min(frontier_size, MAX_CUT_SIZE, state.source_size - 1))


def _record_min_cut(net: Network, search: CutSearch, max_size: int) -> None:
    """Record the minimum cut nearest to the source, if it has at most `max_size` leaves and a dense closure."""
    state, size = search.state, 0
    state.stamp += 1
    state.flow_stamp = state.stamp
    while size <= max_size and _augment_flow(net, search):
        size += 1
    if size > max_size or state.visited_count < 4 * size or state.cut_count == len(search.cuts):
        return
    size = 0
    for vertex in search.visited_vertices[: state.visited_count]:
        if vertex & 1 == 0 and search.visited[vertex + 1] != state.stamp:
            search.cuts[state.cut_count, 2 + size] = search.stack[size] = vertex >> 1
            size += 1
    gate_count = _collect_dense_closure(net, search, size)
    search.cuts[state.cut_count, 0], search.cuts[state.cut_count, 1] = gate_count, size
    state.cut_count += gate_count > 0
    for node in search.stack[size : size + gate_count]:
        search.is_covered[node] = 1


def _augment_flow(net: Network, search: CutSearch) -> bool:
    """Send one more unit of flow along a path in the residual graph. If there is none, `visited` is the source side."""
    state = search.state
    state.stamp += 1
    state.visited_count = height = 0
    for node in search.source_nodes[: state.source_size]:
        height = _push_vertex(search, 2 * node + 1, -1, height)
    while height:
        height -= 1
        vertex = search.stack[height]
        node = vertex >> 1
        origin = search.flow_origin[node] if search.has_flow[node] == state.flow_stamp else _NO_FLOW
        if vertex & 1 == 0:
            height = _push_vertex(search, vertex + 1 if origin == _NO_FLOW else 2 * origin + 1, vertex, height)
        elif net.level[node] > state.sink_level:
            if origin != _NO_FLOW:
                height = _push_vertex(search, vertex - 1, vertex, height)
            for term in get_terms(net, node):
                if search.in_source[net.steps.source[term]] != state.source_stamp:
                    height = _push_vertex(search, 2 * net.steps.source[term], vertex, height)
        else:
            while search.parent[vertex] >= 0:
                node, previous = vertex >> 1, search.parent[vertex] >> 1
                if vertex & 1 == 0:
                    search.has_flow[node] = state.flow_stamp
                    search.flow_origin[node] = _NO_FLOW if previous == node else previous
                vertex = search.parent[vertex]
            return True
    return False


def _push_vertex(search: CutSearch, vertex: int, parent: int, height: int) -> int:
    """Push `vertex` unless it was visited, and return the new height of the stack."""
    if search.visited[vertex] == search.state.stamp:
        return height
    search.visited[vertex], search.parent[vertex], search.stack[height] = search.state.stamp, parent, vertex
    search.visited_vertices[search.state.visited_count] = vertex
    search.state.visited_count += 1
    return height + 1


def _collect_dense_closure(net: Network, search: CutSearch, leaf_count: int) -> int:
    """Append the closure of the `leaf_count` nodes on the stack to it. Return its size if it is dense, or else 0."""
    stamp, nodes, size, index, edge_count = search.state.stamp, search.stack, leaf_count, 0, 0
    for leaf in nodes[:leaf_count]:
        search.in_closure[leaf] = stamp
    while index < size:
        term, index = net.first_fanout[nodes[index]], index + 1
        while term >= 0:
            fanout, term, edge_count = net.term_owner[term], net.next_fanout[term], edge_count + 1
            is_determined = search.in_closure[fanout] != stamp and not is_port(net, fanout)
            for other in get_terms(net, fanout):
                is_determined = is_determined and search.in_closure[net.steps.source[other]] == stamp
            if is_determined:
                search.in_closure[fanout], nodes[size], size = stamp, fanout, size + 1
        if edge_count > _MAX_CLOSURE_EDGES:
            return 0
    output_count = 0
    for node in nodes[leaf_count:size]:
        term = net.first_fanout[node]
        while term >= 0 and search.in_closure[net.term_owner[term]] == stamp:
            term = net.next_fanout[term]
        output_count += term >= 0
    is_dense = size - leaf_count >= MIN_GATES_PER_SIGNAL * (leaf_count + output_count) and output_count <= MAX_OUTPUTS
    return (size - leaf_count) * is_dense
