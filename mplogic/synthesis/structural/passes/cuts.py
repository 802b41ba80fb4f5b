"""Cuts of up to six leaves through the two-input nodes of a network, with their truth tables."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mplogic.graph.bits import VARIABLE_MASKS
from mplogic.graph.graph import Integers
from mplogic.jit.kernels import count_ones
from mplogic.synthesis.structural.network.network import (
    Network,
    add_window_node,
    begin_proof_window,
    count_terms,
    get_terms,
    get_threshold,
)

MAX_LEAVES = 6
LEAF_TABLES = VARIABLE_MASKS.view(np.int64)
"""The truth table of each leaf."""


class Cuts(NamedTuple):
    """Arrays indexed by node and cut.

    Cut 0 is the trivial cut, the others are sorted by rank, and the last is scratch.
    """

    cut_count: Integers
    """The number of cuts of each node."""
    size: NDArray[np.int8]
    leaves: NDArray[np.int32]
    """The leaves of each cut, in ascending order."""
    truth: Integers
    signature: Integers
    """A hash of the leaf set, with one bit per leaf."""
    rank: NDArray[np.float32]


def create_cuts(node_count: int, cuts_per_node: int) -> Cuts:
    """Allocate room for `cuts_per_node` cuts per node, and give each node its trivial cut."""
    shape = node_count, cuts_per_node + 2
    size, leaves = np.zeros(shape, np.int8), np.zeros((*shape, MAX_LEAVES), np.int32)
    truth, signature = np.zeros((2, *shape), np.int64)
    size[:, 0] = 1
    leaves[:, 0, 0] = np.arange(node_count)
    truth[:, 0] = LEAF_TABLES[0]
    signature[:, 0] = 1 << np.arange(node_count) % 63
    return Cuts(np.ones(node_count, np.int64), size, leaves, truth, signature, np.zeros(shape, np.float32))


def get_scratch_index(cuts: Cuts) -> int:
    return cuts.size.shape[1] - 1


def merge_cuts(net: Network, cuts: Cuts, node: int, first: int, second: int, max_leaves: int) -> bool:
    """Merge the cuts `first` and `second` of the two sources of `node` into its scratch cut.

    Return False if the result has more than `max_leaves` leaves or duplicates one of the node's cuts.
    """
    term, scratch = get_terms(net, node).start, get_scratch_index(cuts)
    a, b = net.steps.source[term], net.steps.source[term + 1]
    signature = cuts.signature[a, first] | cuts.signature[b, second]
    if count_ones(signature) > max_leaves:
        return False
    i = j = size = positions_a = positions_b = 0
    while i < cuts.size[a, first] or j < cuts.size[b, second]:
        x = cuts.leaves[a, first, i] if i < cuts.size[a, first] else 1 << 30
        y = cuts.leaves[b, second, j] if j < cuts.size[b, second] else 1 << 30
        if size == max_leaves:
            return False
        cuts.leaves[node, scratch, size] = min(x, y)
        positions_a, positions_b = positions_a | int(x <= y) << size, positions_b | int(y <= x) << size
        i, j, size = i + int(x <= y), j + int(y <= x), size + 1
    cuts.size[node, scratch], cuts.signature[node, scratch] = size, signature
    for cut in range(1, cuts.cut_count[node]):
        if (
            cuts.signature[node, cut] == signature
            and cuts.size[node, cut] == size
            and _has_same_leaves(cuts, node, cut, scratch)
        ):
            return False
    p, q = _expand_table(cuts.truth[a, first], positions_a), _expand_table(cuts.truth[b, second], positions_b)
    cuts.truth[node, scratch] = evaluate_two_input(
        p, q, net.steps.weight[term], net.steps.weight[term + 1], get_threshold(net, node)
    )
    return True


def evaluate_two_input(p: int, q: int, u: int, v: int, threshold: int) -> int:
    """Return the bits in which `u * p + v * q >= threshold`, for the words `p` and `q`."""
    when_q_off = ~p & -int(threshold <= 0) | p & -int(u >= threshold)
    return ~q & when_q_off | q & (~p & -int(v >= threshold) | p & -int(u + v >= threshold))


def insert_cut(cuts: Cuts, node: int, rank: float) -> None:
    """Insert the scratch cut into the sorted cuts of `node`, if its `rank` is low enough."""
    scratch = get_scratch_index(cuts)
    cuts.rank[node, scratch] = rank
    index = cuts.cut_count[node]
    while index > 1 and cuts.rank[node, index - 1] > cuts.rank[node, scratch]:
        if index < scratch:
            _copy_cut(cuts, node, index - 1, index)
        index -= 1
    if index < scratch:
        _copy_cut(cuts, node, scratch, index)
        cuts.cut_count[node] = min(cuts.cut_count[node] + 1, scratch)


def enumerate_small_cuts(net: Network, cuts: Cuts, live_count: int) -> None:
    """Enumerate the cuts of up to three leaves for the first `live_count` nodes of `net.order`."""
    for node in net.order[:live_count]:
        terms = get_terms(net, node)
        if len(terms) == 2:
            for first in range(cuts.cut_count[net.steps.source[terms.start]]):
                for second in range(cuts.cut_count[net.steps.source[terms.start + 1]]):
                    if merge_cuts(net, cuts, node, first, second, 3):
                        insert_cut(cuts, node, float(cuts.size[node, get_scratch_index(cuts)]))


def write_cut_window(net: Network, leaves: np.ndarray) -> int:
    """Write a proof window with `leaves`, and return its offset. Leaves that the others determine are omitted."""
    window = begin_proof_window(net, 0)
    for leaf in leaves:
        net.scratch.marked[leaf] = 1
    for leaf in leaves:
        net.scratch.marked[leaf] = 0
        if len(leaves) > MAX_LEAVES or not _is_determined_by_marked(net, leaf):
            net.scratch.marked[leaf] = 1
            add_window_node(net, window, leaf)
    for leaf in leaves:
        net.scratch.marked[leaf] = 0
    net.steps.window_data[window] = net.steps.window_data[window + 1]
    return window


def _is_determined_by_marked(net: Network, root: int) -> bool:
    """Return whether a bounded search from `root` reaches a node in `get_scratch_index.marked` on every path."""
    net.scratch.stack[0], height = root, 1
    for _ in range(100):
        height -= 1
        if net.scratch.stack[height] < net.constraints.input_count or count_terms(net, net.scratch.stack[height]) > 2:
            return False
        for term in get_terms(net, net.scratch.stack[height]):
            net.scratch.stack[height] = net.steps.source[term]
            height += 1 - net.scratch.marked[net.steps.source[term]]
        if height == 0:
            return True
    return False


def _has_same_leaves(cuts: Cuts, node: int, first: int, second: int) -> bool:
    leaf = 0
    while leaf < cuts.size[node, first] and cuts.leaves[node, first, leaf] == cuts.leaves[node, second, leaf]:
        leaf += 1
    return leaf == cuts.size[node, first]


def _copy_cut(cuts: Cuts, node: int, source: int, target: int) -> None:
    cuts.size[node, target], cuts.truth[node, target] = cuts.size[node, source], cuts.truth[node, source]
    cuts.signature[node, target], cuts.rank[node, target] = cuts.signature[node, source], cuts.rank[node, source]
    for leaf in range(MAX_LEAVES):
        cuts.leaves[node, target, leaf] = cuts.leaves[node, source, leaf]


def _expand_table(truth: int, positions: int) -> int:
    """Return `truth` with its variables moved, in order, to the bits that are set in `positions`."""
    variable = count_ones(positions)
    for position in range(MAX_LEAVES - 1, 0, -1):
        if positions >> position & 1:
            variable -= 1
            if variable == position:
                break
            low, shift = LEAF_TABLES[variable] & ~LEAF_TABLES[position], (1 << position) - (1 << variable)
            swapped = (truth ^ truth >> shift) & low
            truth ^= swapped | swapped << shift
    return truth
