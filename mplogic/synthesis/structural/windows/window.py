"""Windows: a root node, a cut below it, and the truth tables over that cut of the root's divisors."""

from typing import NamedTuple

import numpy as np

from mplogic.graph.bit_sliced import add_masked, broadcast_lanes, compare_lanes
from mplogic.graph.bits import create_input_words
from mplogic.graph.graph import Integers
from mplogic.jit.records import Record, define_record
from mplogic.synthesis.structural.network.network import (
    INACCESSIBLE,
    Network,
    add_window_node,
    begin_proof_window,
    count_terms,
    draw_integer,
    get_terms,
    get_threshold,
    is_linear,
    is_port,
)
from mplogic.synthesis.structural.passes.cuts import evaluate_two_input
from mplogic.verification.certificate.steps import MAX_TABLE_LEAVES

ROOT, CARE, FIRST_DIVISOR = range(2, 5)
"""The table rows after ON and OFF: the root's function, its care set, and the first divisor."""
MAX_ROWS = 200
MAX_FANIN = 24
"""Nodes with more terms are never expanded."""
_MAX_CARE_FANOUTS = 8


@define_record
class WindowState(Record):
    leaf_count: int
    end: int
    """The divisors are in `range(FIRST_DIVISOR, end)`: the leaves, then other nodes in topological order."""
    word_count: int
    """The number of words in each truth table."""
    stamp: int
    required: int
    """The highest level that the node being built may have."""
    is_sampled: int
    """1 if the tables are signatures, so that a rewrite found in them must still be proved."""
    is_global: int
    """1 if the leaves are the network's inputs."""


class Window(NamedTuple):
    state: WindowState
    table: Integers
    node: Integers
    """The network node in each row."""
    variables: Integers
    stamp: Integers
    row: Integers
    """The row of each network node whose stamp is current, or 0 if it has none yet."""
    term_row: Integers
    term_weight: Integers
    """The terms of the node that is being evaluated."""
    output_care: Integers
    """The care set of each output, over all inputs with the first as the lowest bit. Empty without don't cares."""


def create_window(node_capacity: int, output_care: Integers) -> Window:
    variables = np.ascontiguousarray(create_input_words(MAX_TABLE_LEAVES)[::-1]).view(np.int64)
    table = np.zeros(
        (MAX_ROWS + 20, variables.shape[1] + 8), np.int64
    )  # the padding keeps rows on different cache sets
    stamp, row = np.zeros((2, node_capacity), np.int64)
    node, term_row, term_weight = np.zeros((3, len(table)), np.int64)
    return Window(WindowState(), table, node, variables, stamp, row, term_row, term_weight, output_care)


def get_row(window: Window, node: int) -> int:
    """Return the row of `node`, or 0 if it has none."""
    return window.row[node] if window.stamp[node] == window.state.stamp else 0


def compute_tables(
    net: Network, window: Window, root: int, required_node: int, target_leaves: int, max_leaves: int
) -> bool:
    """Add the cone of `root`, with truth tables over all inputs if they are few, or else over a `find_cut` cut.

    Return False if the cut has more than `max_leaves` leaves.
    """
    if (net.constraints.input_count <= max_leaves or len(window.output_care) > 0) and _use_inputs_as_leaves(
        net, window, root
    ):
        return True
    count = find_cut(net, window, root, required_node, target_leaves, max_leaves)
    if count > max_leaves:
        return False
    _initialize_leaves(window, count)
    window.state.is_global = 0
    add_cone(net, window, root)
    return True


def add_divisor(net: Network, window: Window, node: int) -> int:
    """Give `node`, whose sources all have rows, a new row with its truth table, and return the row."""
    row = window.state.end
    compute_table(net, window, node, row)
    window.stamp[node], window.row[node], window.node[row] = window.state.stamp, row, node
    window.state.end += 1
    return row


def compute_table(net: Network, window: Window, node: int, row: int) -> None:
    """Compute the truth table of `node` into `row`, from the tables of its sources."""
    count, threshold = 0, get_threshold(net, node)
    for term in get_terms(net, node):
        window.term_row[count], window.term_weight[count] = window.row[net.steps.source[term]], net.steps.weight[term]
        count += 1
    table, words = window.table, window.state.word_count
    if count == 2:
        a, b, u, v = window.term_row[0], window.term_row[1], window.term_weight[0], window.term_weight[1]
        for word in range(words):
            table[row, word] = evaluate_two_input(table[a, word], table[b, word], u, v, threshold)
        net.state.work += 50 + words
        return
    for word in range(words):
        sums = broadcast_lanes(0)
        for i in range(count):
            sums = add_masked(sums, table[window.term_row[i], word], window.term_weight[i])
        table[row, word] = compare_lanes(sums, threshold)
    net.state.work += 60 + words * (3 + count)


def write_proof_window(net: Network, window: Window) -> int:
    """Write a proof window with the leaves of `window`, and return its offset. The checker finds the inner nodes."""
    offset = begin_proof_window(net, window.state.leaf_count)
    for row in range(FIRST_DIVISOR, FIRST_DIVISOR + window.state.leaf_count):
        add_window_node(net, offset, window.node[row])
    return offset


def add_sources_to_proof_window(net: Network, window: Window, offset: int, node: int) -> None:
    """Add the sources of `node` that are inner nodes of `window` to the most recent proof window, at `offset`."""
    for term in get_terms(net, node):
        if get_row(window, net.steps.source[term]) >= FIRST_DIVISOR + window.state.leaf_count:
            add_window_node(net, offset, net.steps.source[term])


def compute_care_set(net: Network, window: Window, root: int) -> None:
    """Fill the CARE row with the assignments in which changing `root` could change one of its fanouts."""
    words, table = window.state.word_count, window.table
    is_all_care = net.ref_count[root] > _MAX_CARE_FANOUTS
    for word in range(words):
        table[CARE, word] = -1 if is_all_care else 0
    term = -1 if is_all_care else net.first_fanout[root]
    while term >= 0:
        fanout, root_weight = net.term_owner[term], net.steps.weight[term]
        if is_port(net, fanout) and window.state.is_global and len(window.output_care):
            for word in range(words):
                table[CARE, word] |= window.output_care[fanout - net.constraints.input_count, word]
        elif is_linear(net, fanout) or net.access[fanout] or count_terms(net, fanout) > 4 * MAX_FANIN:
            for word in range(words):
                table[CARE, word] = -1
            return
        else:
            count, low, high = 0, min(root_weight, 0), max(root_weight, 0)
            for other in get_terms(net, fanout):
                row, weight = get_row(window, net.steps.source[other]), net.steps.weight[other]
                if row:
                    window.term_row[count], window.term_weight[count] = row, weight
                    count += 1
                elif other != term:
                    low, high = low + min(weight, 0), high + max(weight, 0)
            for word in range(words):
                sums = broadcast_lanes(-get_threshold(net, fanout))
                for i in range(count):
                    sums = add_masked(sums, table[window.term_row[i], word], window.term_weight[i])
                table[CARE, word] |= compare_lanes(sums, -high) & ~compare_lanes(sums, -low)
            net.state.work += 60 + words * (4 + count)
        term = net.next_fanout[term]


def _use_inputs_as_leaves(net: Network, window: Window, root: int) -> bool:
    """Make the network's inputs the leaves and add the cone of `root`. Return whether the whole cone fits."""
    window.state.stamp += 1
    for node in range(net.constraints.input_count):
        window.node[FIRST_DIVISOR + node] = node
    _initialize_leaves(window, net.constraints.input_count)
    window.state.is_global = 1
    return add_cone(net, window, root)


def find_cut(net: Network, window: Window, root: int, required_node: int, target_leaves: int, max_leaves: int) -> int:
    """Grow a reconvergence-driven cut below `root` and `required_node` (unless `NO_NODE`), and return its leaf count.

    It has about `target_leaves` leaves, and more than `max_leaves` only if expanding those two nodes gives that many.
    """
    window.state.stamp += 1
    window.node[FIRST_DIVISOR] = root
    count = _expand_leaf(net, window, 0, 1)
    for index in range(count):
        if window.node[FIRST_DIVISOR + index] == required_node:
            count = _expand_leaf(net, window, index, count)
            break
    return _grow_cut(net, window, count, min(max(target_leaves, count + 1), max_leaves))


def _grow_cut(net: Network, window: Window, leaf_count: int, max_leaves: int) -> int:
    """Greedily expand the leaves that enlarge the cut least, within `max_leaves`, and return the new leaf count."""
    for _ in range(32):
        best, best_score = -1, 1 << 30
        for index in range(leaf_count):
            node = window.node[FIRST_DIVISOR + index]
            if node < net.constraints.input_count or count_terms(net, node) > MAX_FANIN:
                continue
            growth = -1
            for term in get_terms(net, node):
                growth += window.stamp[net.steps.source[term]] != window.state.stamp
            if leaf_count + growth <= (max_leaves if leaf_count <= max_leaves else leaf_count - 1):
                score = 4 * growth + draw_integer(net, 8) - 6 * (net.ref_count[node] == 1) - 8 * (growth <= 0)
                if score < best_score:
                    best, best_score = index, score
        net.state.work += 30 * leaf_count
        if best < 0:
            break
        leaf_count = _expand_leaf(net, window, best, leaf_count)
    return leaf_count


def _expand_leaf(net: Network, window: Window, index: int, leaf_count: int) -> int:
    """Replace leaf number `index` by its sources, and return the new leaf count."""
    node, leaf_count = window.node[FIRST_DIVISOR + index], leaf_count - 1
    window.node[FIRST_DIVISOR + index] = window.node[FIRST_DIVISOR + leaf_count]
    for term in get_terms(net, node):
        source = net.steps.source[term]
        if window.stamp[source] != window.state.stamp:
            window.stamp[source] = window.state.stamp
            window.row[source] = 0
            window.node[FIRST_DIVISOR + leaf_count] = source
            leaf_count += 1
    return leaf_count


def assign_leaf_rows(window: Window, leaf_count: int) -> None:
    """Make the first `leaf_count` nodes of `window` its leaves, and assign their rows."""
    window.state.leaf_count, window.state.end = leaf_count, FIRST_DIVISOR + leaf_count
    for row in range(FIRST_DIVISOR, FIRST_DIVISOR + leaf_count):
        window.stamp[window.node[row]], window.row[window.node[row]] = window.state.stamp, row


def _initialize_leaves(window: Window, leaf_count: int) -> None:
    """Assign rows to the first `leaf_count` nodes, and give each the truth table of one variable."""
    assign_leaf_rows(window, leaf_count)
    window.state.word_count = 1 << max(leaf_count - 6, 0)
    for leaf in range(leaf_count):
        for word in range(window.state.word_count):
            window.table[FIRST_DIVISOR + leaf, word] = window.variables[leaf, word]


def add_cone(net: Network, window: Window, root: int) -> bool:
    """Add the nodes between the leaves and `root` as divisors. Return False if they do not fit."""
    net.scratch.stack[0], height = root, 1
    while height:
        missing = _find_missing_source(net, window, net.scratch.stack[height - 1])
        if missing < 0:
            height -= 1
            if height:
                add_divisor(net, window, net.scratch.stack[height])
        elif window.state.end + height >= MAX_ROWS or count_terms(net, missing) > MAX_FANIN:
            return False
        else:
            net.scratch.stack[height] = missing
            height += 1
    return True


def _find_missing_source(net: Network, window: Window, node: int) -> int:
    """Return a source of `node` that has no row, or -1."""
    for term in get_terms(net, node):
        if not get_row(window, net.steps.source[term]):
            return net.steps.source[term]
    return -1


def add_side_divisors(net: Network, window: Window, root: int, end: int, max_fanouts: int) -> None:
    """Add nodes outside the cone whose sources all have rows, up to row `end`, visiting `max_fanouts` per divisor.

    None of them can depend on `root`, which has no row.
    """
    initial_count = window.state.end - FIRST_DIVISOR
    offset, index = draw_integer(net, initial_count), 0
    while FIRST_DIVISOR + index < window.state.end:
        term = net.first_fanout[
            window.node[FIRST_DIVISOR + ((index + offset) % initial_count if index < initial_count else index)]
        ]
        index += 1
        for _ in range(max_fanouts):
            if term < 0 or window.state.end >= end:
                break
            node, term = net.term_owner[term], net.next_fanout[term]
            net.state.work += 20
            is_candidate = (
                node != root
                and not get_row(window, node)
                and not is_port(net, node)
                and net.access[node] != INACCESSIBLE
            )
            if is_candidate and count_terms(net, node) <= MAX_FANIN and _find_missing_source(net, window, node) < 0:
                add_divisor(net, window, node)
