"""Levels: the number of units on the longest path to a node, and the maximum that the depth limit allows."""

from mplogic.synthesis.structural.network.network import Network, get_terms, is_linear, is_port


def compute_level(net: Network, node: int) -> int:
    """Return the level of `node`, given the stored levels of its sources."""
    level = 0
    for term in get_terms(net, node):
        level = max(level, net.level[net.steps.source[term]] + 1 - is_linear(net, node))
    return level


def recompute_levels(net: Network) -> int:
    """Recompute the level and required level of every node in `net.order`, and return the depth."""
    depth = 0
    for node in net.order[: net.state.live_count]:
        net.level[node], net.required[node] = compute_level(net, node), net.state.depth_limit
        depth = max(depth, net.level[node])
    for node in net.order[: net.state.live_count][::-1]:
        for term in get_terms(net, node):
            source = net.steps.source[term]
            net.required[source] = min(net.required[source], net.required[node] - 1 + is_linear(net, node))
    return depth


def update_levels(net: Network) -> bool:
    """Propagate level changes from the dirty nodes, and clear them.

    Return False if an output exceeds the depth limit.
    """
    head, count, capacity, exceeds_limit = 0, net.state.dirty_count, len(net.dirty), False
    while count:
        node = net.dirty[head]
        head, count, net.is_dirty[node] = (head + 1) % capacity, count - 1, 0
        level = compute_level(net, node) if net.ref_count[node] else net.level[node]
        net.state.work += 30
        if level != net.level[node]:
            exceeds_limit |= is_port(net, node) and level > net.state.depth_limit
            net.level[node], term = level, net.first_fanout[node]
            while term >= 0:
                if not net.is_dirty[net.term_owner[term]]:
                    net.is_dirty[net.term_owner[term]], net.dirty[(head + count) % capacity] = 1, net.term_owner[term]
                    count += 1
                term = net.next_fanout[term]
    net.state.dirty_count = 0
    return not exceeds_limit
