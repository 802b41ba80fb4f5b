"""Multi-level observability don't cares, from signatures.

The *region* of a root is a part of its transitive fanout. Its inner nodes may change with the root, since only the
region reads them; its boundary nodes must not change. The root's care set is the patterns on which flipping it flips a
boundary node.
"""

from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.jit.records import Record, define_record
from mplogic.synthesis.structural.network.network import (
    DEFINITION_WINDOW,
    Network,
    add_term,
    count_terms,
    create_node,
    get_terms,
    get_threshold,
    is_linear,
)
from mplogic.synthesis.structural.network.transactions import define_node
from mplogic.synthesis.structural.windows.signatures import SCRATCH_ROWS, Samples, compute_signature, update_signature
from mplogic.verification.certificate.steps import NO_WINDOW

_OUTSIDE, _BOUNDARY, _INNER = range(3)
_MAX_FANIN = 24
"""Nodes with more terms stay outside the region, which also bounds the capacity that a substitution needs."""
MAX_REGION_NODES = 200


@define_record
class RegionState(Record):
    size: int


class Region(NamedTuple):
    state: RegionState
    nodes: Integers
    """The root, and then the others in topological order."""
    queue: Integers
    """The same nodes in breadth-first order."""
    role: Integers
    pending_sources: Integers
    """For each network node: its role in the region, and how many of its inner sources are not yet in `nodes`."""


def create_region(node_capacity: int) -> Region:
    nodes, queue = np.zeros((2, SCRATCH_ROWS), np.int64)
    role, pending_sources = np.zeros((2, node_capacity), np.int64)
    return Region(RegionState(), nodes, queue, role, pending_sources)


def compute_care_set(net: Network, samples: Samples, region: Region, root: int, max_nodes: int, care: Integers) -> None:
    """Grow a region of up to `max_nodes` nodes, and write to `care` the patterns on which `root` is observable."""
    _grow_region(net, region, root, min(max_nodes, MAX_REGION_NODES))
    table, words, scratch_row = samples.signature, len(samples.compatible), len(samples.alias)
    update_signature(net, samples, root)
    for word in range(words):
        table[scratch_row, word], care[word] = ~table[root, word], -int(region.role[root] == _BOUNDARY)
    samples.alias[root] = scratch_row
    for index in range(1, region.state.size):
        node = region.nodes[index]
        for term in get_terms(net, node):  # they may be newer than the node's signature
            update_signature(net, samples, net.steps.source[term])
        update_signature(net, samples, node)
        compute_signature(net, samples, node, scratch_row + index, use_aliases=True)
        if region.role[node] == _INNER:
            samples.alias[node] = scratch_row + index
        else:
            for word in range(words):
                care[word] |= table[scratch_row + index, word] ^ table[node, word]
    _clear_aliases(samples, region)


def substitute_root(net: Network, samples: Samples, region: Region, replacement: int) -> None:
    """Make the fanouts of the region's root read `replacement`, which differs from the root only on don't cares.

    A node never changes its function, so each inner node that would change is copied. The others get steps over the
    copies, which the solver must prove.
    """
    scratch_row = len(samples.alias)
    samples.alias[region.nodes[0]] = replacement
    update_signature(net, samples, replacement)
    for node in region.nodes[1 : region.state.size]:
        is_affected = False
        for term in get_terms(net, node):
            is_affected = is_affected or samples.alias[net.steps.source[term]] != 0
        if not is_affected:
            continue
        compute_signature(net, samples, node, scratch_row, use_aliases=True)
        is_changed = region.role[node] == _INNER and has_different_signature(samples, scratch_row, node)
        for term in get_terms(net, node):
            source = net.steps.source[term]
            add_term(net, samples.alias[source] if samples.alias[source] else source, net.steps.weight[term])
        if is_changed:
            samples.alias[node] = copy = create_node(net)
            define_node(net, copy, get_threshold(net, node), DEFINITION_WINDOW)
            update_signature(net, samples, copy)
        else:
            define_node(net, node, get_threshold(net, node), NO_WINDOW)
    _clear_aliases(samples, region)


def has_different_signature(samples: Samples, first_row: int, second_row: int) -> bool:
    """Whether two rows of signatures do."""
    difference = 0
    for word in range(len(samples.compatible)):
        difference |= samples.signature[first_row, word] ^ samples.signature[second_row, word]
    return difference != 0


def _clear_aliases(samples: Samples, region: Region) -> None:
    for node in region.nodes[: region.state.size]:
        samples.alias[node] = 0


def _grow_region(net: Network, region: Region, root: int, max_nodes: int) -> None:
    """Collect up to `max_nodes` nodes of the transitive fanout of `root`, assign their roles and sort them."""
    for node in region.nodes[: region.state.size]:
        region.role[node] = _OUTSIDE
    region.queue[0], region.role[root], size, head = root, _BOUNDARY, 1, 0
    while head < size:
        node, head = region.queue[head], head + 1
        if size + net.ref_count[node] <= max_nodes and _can_rewrite_fanouts(net, node):
            region.role[node], term = _INNER, net.first_fanout[node]
            while term >= 0:
                fanout, term = net.term_owner[term], net.next_fanout[term]
                region.pending_sources[fanout] += 1
                if region.role[fanout] == _OUTSIDE:
                    region.queue[size], region.role[fanout], size = fanout, _BOUNDARY, size + 1
    region.nodes[0], region.state.size, head = root, 1, 0
    while head < region.state.size:
        node, head = region.nodes[head], head + 1
        term = net.first_fanout[node] if region.role[node] == _INNER else -1
        while term >= 0:
            fanout, term = net.term_owner[term], net.next_fanout[term]
            region.pending_sources[fanout] -= 1
            if region.pending_sources[fanout] == 0:
                region.nodes[region.state.size] = fanout
                region.state.size += 1
    net.state.work += 40 * size


def _can_rewrite_fanouts(net: Network, node: int) -> bool:
    """Return whether all fanouts of `node` can be rewritten. Ports and other linear nodes cannot."""
    term = net.first_fanout[node]
    while term >= 0:
        fanout = net.term_owner[term]
        if is_linear(net, fanout) or net.access[fanout] or count_terms(net, fanout) > _MAX_FANIN:
            return False
        term = net.next_fanout[term]
    return True
