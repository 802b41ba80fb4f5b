"""Collapsing a unit into its fanouts algebraically, at any fan-in (after Lee and Jiang, 2016).

A fanout `[w * unit + other >= t]` of `unit = [sum >= a]` is the single unit `[k * sum + l * other >= T]` if the unit is
decisive at only one value of `other`, if it is an AND that is necessary for the fanout to fire, or if it is an OR that
is sufficient.
"""

from mplogic.synthesis.structural.network.cost_model import VETO
from mplogic.synthesis.structural.network.network import (
    Network,
    accumulate_term,
    add_term,
    add_window_node,
    begin_proof_window,
    count_terms,
    get_terms,
    get_threshold,
    has_capacity,
    is_port,
    is_veto,
    sort_topologically,
)
from mplogic.synthesis.structural.network.transactions import create_savepoint, define_node, roll_back, update_costs

_MAX_FANIN = 1000


def collapse_all(net: Network) -> bool:
    """Collapse each single-fanout unit where that lowers the cost. Return True if capacity ran out before the end."""
    for node in net.order[: sort_topologically(net)]:
        if not has_capacity(net):
            return True
        if net.ref_count[node] == 1 and not is_port(net, node):
            savepoint = create_savepoint(net)
            if not (collapse_node(net, node, _MAX_FANIN) and update_costs(net) and net.state.cost < savepoint.cost):
                roll_back(net, savepoint)
    return False


def collapse_node(net: Network, node: int, max_fanin: int) -> bool:
    """Collapse `node` into all its fanouts, within `max_fanin`. On failure return False; the caller must roll back."""
    term = net.first_fanout[node]
    while term >= 0:
        fanout = net.term_owner[term]
        if is_port(net, fanout) or count_terms(net, fanout) + count_terms(net, node) > min(max_fanin, _MAX_FANIN) + 1:
            return False
        if _compute_collapse_factors(net, node, term)[0] == 0:
            return False
        term = net.next_fanout[term]
    while net.first_fanout[node] >= 0:
        if not (has_capacity(net) and collapse_term(net, net.first_fanout[node])):
            return False
    return True


def _compute_sum_range(net: Network, node: int, skipped_term: int) -> tuple[int, int, int]:
    """Return the minimum and maximum sum of `node` without its vetoes and `skipped_term`, and its veto count."""
    low = high = veto_count = 0
    for term in get_terms(net, node):
        weight = net.steps.weight[term]
        if is_veto(net, weight):
            veto_count += 1
        elif term != skipped_term:
            low, high = low + min(weight, 0), high + max(weight, 0)
    net.state.work += 10 + 4 * count_terms(net, node)
    return low, high, veto_count


def _compute_collapse_factors(net: Network, node: int, term: int) -> tuple[int, int, int]:
    """Return `k`, `l` and `T` (see the module docstring) for collapsing `node` at `term`. `k` is 0 if none exist."""
    fanout, weight = net.term_owner[term], net.steps.weight[term]
    node_threshold, threshold = get_threshold(net, node), get_threshold(net, fanout)
    low, high, vetoes = _compute_sum_range(net, node, -1)
    other_low, other_high, _ = _compute_sum_range(net, fanout, term)
    sign = 1
    if is_veto(net, weight):
        if vetoes == 0 and node_threshold == 1:
            return VETO, 1, threshold
        if high != 0 or node_threshold > 0 or other_high < threshold:
            return 0, 0, 0
        # The node is a NOR, so the fanout needs the OR of the node's vetoes.
        weight = other_high - threshold + 1
        sign, node_threshold, high, vetoes, threshold = -1, 1, vetoes, 0, threshold + weight
    elif weight < 0:
        sign, node_threshold, low, high = -1, 1 - node_threshold, -high, -low
        threshold, weight = threshold - weight, -weight
    fires_without, fails_with = other_high >= threshold, other_low < threshold - weight
    first, last = max(threshold - weight, other_low), min(threshold - 1, other_high)
    if first > last or not low < node_threshold <= high or (vetoes and fires_without):
        return 0, 0, 0
    if first == last:
        scale = max(1, (node_threshold - low) * fires_without, (high - node_threshold + 1) * fails_with)
        return sign, scale, node_threshold + scale * first
    if (fires_without and node_threshold > low + 1) or (fails_with and node_threshold < high):
        return 0, 0, 0
    return sign * (last - first + 1), 1, (last - first + 1) * node_threshold + first


def collapse_term(net: Network, collapsed_term: int) -> bool:
    """Collapse the source of `collapsed_term` into the node that owns the term. Return whether that was possible."""
    fanout, steps, node = net.term_owner[collapsed_term], net.steps, net.steps.source[collapsed_term]
    if node < net.constraints.input_count or count_terms(net, fanout) + count_terms(net, node) > _MAX_FANIN:
        return False
    factor, scale, threshold = _compute_collapse_factors(net, node, collapsed_term)
    if factor == 0 or max(abs(factor) * (factor != VETO), scale) > net.constraints.max_weight:
        return False
    window = begin_proof_window(net, 0)
    for term in get_terms(net, fanout):
        if term != collapsed_term:
            add_term(net, steps.source[term], VETO if is_veto(net, steps.weight[term]) else scale * steps.weight[term])
            add_window_node(net, window, steps.source[term])
            net.scratch.marked[steps.source[term]] = 1
    for term in get_terms(net, node):
        source, weight = steps.source[term], steps.weight[term]
        if is_veto(net, weight):
            weight = VETO if factor > 0 else -factor
        else:
            weight = VETO if factor == VETO else factor * weight
        if net.scratch.marked[source]:
            accumulate_term(net, source, weight)
        else:
            add_term(net, source, weight)
            add_window_node(net, window, source)
    for term in get_terms(net, fanout):
        net.scratch.marked[steps.source[term]] = 0
    steps.window_data[window] = steps.window_data[window + 1]
    define_node(net, fanout, threshold, window)
    return True
