"""Finding divisors far from the root, by their signatures."""

from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.jit.kernels import count_ones
from mplogic.jit.records import Record, define_record
from mplogic.synthesis.structural.network.network import INACCESSIBLE, Network, get_terms, is_port
from mplogic.synthesis.structural.params import Params
from mplogic.synthesis.structural.windows.signatures import Samples, update_signature
from mplogic.synthesis.structural.windows.window import CARE, FIRST_DIVISOR, Window

_MAX_FANOUTS_VISITED = 24
_MIN_COVERAGE_RATIO = 8
"""A divisor must imply the root's value on more than one in this many of its on-set or off-set patterns."""


@define_record
class DivisorSearchState(Record):
    stamp: int


class DivisorSearch(NamedTuple):
    state: DivisorSearchState
    visit_stamp: Integers
    """Equals `state.stamp` for a queued node, and its negation for a queued node that depends on the root."""
    queue: Integers


def create_divisor_search(node_capacity: int) -> DivisorSearch:
    reached, queue = np.zeros((2, node_capacity), np.int64)
    return DivisorSearch(DivisorSearchState(), reached, queue)


def add_distant_leaves(
    net: Network, window: Window, samples: Samples, search: DivisorSearch, params: Params, root: int, leaf_count: int
) -> int:
    """Add leaves that imply the value of `root` on its care set to the window's `leaf_count`, and return the total.

    The search is breadth-first from `root`, and selects no node that depends on it.
    """
    is_fanout_marked = _mark_fanout(net, search, root, params.max_marked_fanout)
    stamp, queue, max_leaves = search.state.stamp, search.queue, leaf_count + params.max_distant_leaves
    ones = zeros = 0
    for word in range(window.state.word_count):
        ones += count_ones(window.table[CARE, word] & samples.signature[root, word])
        zeros += count_ones(window.table[CARE, word] & ~samples.signature[root, word])
    queue[0], size, head, examined = root, 1, 0, 0
    while head < size and examined < params.max_examined_nodes and leaf_count < max_leaves:
        node, head = queue[head], head + 1
        if search.visit_stamp[node] == stamp and window.stamp[node] != window.state.stamp:
            examined += 1
            update_signature(net, samples, node)
            if examined <= params.near_leaves or _is_useful_divisor(window, samples, root, node, ones, zeros):
                window.stamp[node] = window.state.stamp
                window.node[FIRST_DIVISOR + leaf_count] = node
                leaf_count = leaf_count + 1
        if size - head > params.max_examined_nodes:
            continue
        for term in get_terms(net, node):
            size = _enqueue_node(net, search, net.steps.source[term], size)
        term = net.first_fanout[node] if is_fanout_marked else -1
        for _ in range(_MAX_FANOUTS_VISITED):
            if term < 0:
                break
            size, term = _enqueue_node(net, search, net.term_owner[term], size), net.next_fanout[term]
    net.state.work += 10 * size + 15 * examined
    return leaf_count


def _enqueue_node(net: Network, search: DivisorSearch, node: int, size: int) -> int:
    """Append `node` to the queue of `size` nodes unless it is visited or hidden, and return the new size.

    A node in the root's transitive fanout is only traversed, and so gets a negative stamp.
    """
    stamp, visit_stamp = search.state.stamp, search.visit_stamp[node]
    if abs(visit_stamp) == stamp or net.access[node] == INACCESSIBLE or is_port(net, node):
        return size
    search.visit_stamp[node], search.queue[size] = -stamp if visit_stamp == stamp - 1 else stamp, node
    return size + 1


def _mark_fanout(net: Network, search: DivisorSearch, root: int, max_nodes: int) -> bool:
    """Stamp the transitive fanout of `root`, and advance the stamp. Return False if it exceeds `max_nodes`."""
    search.state.stamp += 1
    stamp, queue = search.state.stamp, search.queue
    queue[0], size, head = root, 1, 0
    while head < size <= max_nodes:
        term, head = net.first_fanout[queue[head]], head + 1
        while term >= 0:
            fanout, term = net.term_owner[term], net.next_fanout[term]
            if search.visit_stamp[fanout] != stamp and net.access[fanout] != INACCESSIBLE:
                search.visit_stamp[fanout], queue[size], size = stamp, fanout, size + 1
    net.state.work += 12 * size
    search.state.stamp += 1
    search.visit_stamp[root] = -search.state.stamp
    return head == size


def _is_useful_divisor(window: Window, samples: Samples, root: int, node: int, ones: int, zeros: int) -> bool:
    """Return whether a value of `node` implies that of `root` on enough of its `ones` or `zeros` care patterns."""
    table, care = samples.signature, window.table[CARE]
    both = only_node = only_root = neither = 0
    for word in range(window.state.word_count):
        a, b = table[node, word], table[root, word]
        both, only_node = both + count_ones(a & b & care[word]), only_node + count_ones(a & ~b & care[word])
        only_root, neither = only_root | ~a & b & care[word], neither | ~a & ~b & care[word]
        if both and only_node and only_root and neither:
            return False
    implied_ones = max(both * (only_node == 0), (ones - both) * (neither == 0))
    implied_zeros = max(only_node * (both == 0), (zeros - only_node) * (only_root == 0))
    return _MIN_COVERAGE_RATIO * implied_ones > ones or _MIN_COVERAGE_RATIO * implied_zeros > zeros
