"""Applying and rolling back steps, with incremental updates of liveness and cost."""

from typing import NamedTuple

from mplogic.synthesis.structural.network.cost_model import INFEASIBLE, compute_unit_cost
from mplogic.synthesis.structural.network.levels import compute_level, recompute_levels, update_levels
from mplogic.synthesis.structural.network.network import (
    WRITABLE,
    Network,
    get_terms,
    get_threshold,
    is_linear,
    is_port,
    sort_topologically,
    write_step,
)

VIOLATION_COST = 1 << 24
"""The cost of a node that violates the constraints, so that any move that removes it is accepted."""


class Savepoint(NamedTuple):
    nodes: int
    steps: int
    window_entries: int
    units: int
    cost: int


def recompute_liveness(net: Network) -> bool:
    """Recompute liveness and costs from the definitions. Return whether the live nodes satisfy the constraints."""
    for node in range(net.used.nodes):
        net.ref_count[node] = 0
        net.node_cost[node] = 0
        net.first_fanout[node] = -1
        net.flat_fanin[node] = node < net.constraints.input_count
    net.state.units = net.state.synapses = net.state.cost = 0
    for port in range(net.constraints.input_count, net.constraints.ports_end):
        add_reference(net, port)
    sort_topologically(net)
    meets_depth_limit = not net.state.depth_limit or recompute_levels(net) <= net.state.depth_limit
    return update_costs(net) and meets_depth_limit


def advance_cursor(net: Network) -> int:
    """Return the next live, writable node in cyclic order, or -1 if this position has none."""
    if net.state.cursor >= net.state.live_count:
        net.state.cursor = 0
        net.state.work += 50 * sort_topologically(net) + 50
        if net.state.depth_limit:
            recompute_levels(net)
        return -1
    node = net.order[net.state.cursor]
    net.state.cursor += 1
    return node if net.ref_count[node] and not is_port(net, node) and net.access[node] == WRITABLE else -1


def define_node(net: Network, node: int, threshold: int, window: int, linear: bool = False) -> None:
    """Close the open step as the definition of `node`, and apply it. Costs are stale until `update_costs`.

    `window` is the offset of its proof window. `linear` claims that the node equals `sum - threshold + 1`, so that it
    needs no unit. The step's validity and acyclicity are not tested here, but in `Rewriter.verify_and_compact`.
    """
    net.state.access_violated |= net.access[node]
    _set_definition(net, node, write_step(net, node, threshold, window, linear))
    if not net.ref_count[node]:
        net.level[node] = compute_level(net, node)


def create_savepoint(net: Network) -> Savepoint:
    return Savepoint(net.used.nodes, net.used.steps, net.used.window_entries, net.state.units, net.state.cost)


def roll_back(net: Network, savepoint: Savepoint) -> None:
    """Undo and discard all steps since `savepoint`."""
    for step in range(net.used.steps - 1, savepoint.steps - 1, -1):
        _set_definition(net, net.steps.subject[step], net.previous_step[step])
    update_costs(net)
    discard_steps(net, savepoint)


def discard_steps(net: Network, savepoint: Savepoint) -> None:
    """Discard the steps since `savepoint`, none of which may be in effect."""
    net.used.nodes, net.used.steps, net.used.window_entries = savepoint.nodes, savepoint.steps, savepoint.window_entries
    net.used.terms = net.steps.start[savepoint.steps]


def add_reference(net: Network, node: int) -> None:
    """Add a reference to `node`, which keeps it live without a fanout."""
    net.ref_count[node] += 1
    if net.ref_count[node] == 1:
        _attach_step(net, net.definition[node])


def remove_reference(net: Network, node: int) -> None:
    net.ref_count[node] -= 1
    if net.ref_count[node] == 0:
        _detach_step(net, net.definition[node])


def update_costs(net: Network) -> bool:
    """Update the costs and levels of the dirty nodes. Return whether all of them satisfy the constraints."""
    is_feasible, index = not net.state.access_violated, 0
    net.state.access_violated = 0
    while index < net.state.dirty_count:
        node = net.dirty[index]
        index += 1
        if net.ref_count[node] == 0:
            continue
        fanin = flatten_node(net, node)
        if is_linear(net, node):
            _mark_fanouts_dirty(net, node)
        else:
            net.state.synapses += fanin - net.flat_fanin[node]
        cost = compute_flat_cost(net, node, fanin)
        is_feasible, cost = is_feasible and cost != INFEASIBLE, cost if cost != INFEASIBLE else VIOLATION_COST
        net.state.cost += cost - net.node_cost[node]
        net.flat_fanin[node], net.node_cost[node] = fanin, cost
    if net.state.depth_limit:
        return update_levels(net) and is_feasible
    for index in range(net.state.dirty_count):
        net.is_dirty[net.dirty[index]] = 0
    net.state.dirty_count = 0
    return is_feasible


def flatten_node(net: Network, root: int) -> int:
    """Substitute all linear nodes into `root`, writing `flat_source` and `flat_weight`. Return the term count."""
    net.scratch.stack[0], height = root, 1
    while height:
        height -= 1
        for term in get_terms(net, net.scratch.stack[height]):
            source = net.steps.source[term]
            net.scratch.pending_fanouts[source] += 1
            if net.scratch.pending_fanouts[source] == 1 and is_linear(net, source):
                net.scratch.stack[height] = source
                height += 1
    count, threshold = 0, 1
    net.scratch.stack[0], net.scratch.coefficient[root], height = root, 1, 1
    while height:
        height -= 1
        node = net.scratch.stack[height]
        factor, net.scratch.coefficient[node] = net.scratch.coefficient[node], 0
        threshold += factor * (get_threshold(net, node) - 1)
        for term in get_terms(net, node):
            source = net.steps.source[term]
            net.scratch.coefficient[source] += factor * net.steps.weight[term]
            net.scratch.pending_fanouts[source] -= 1
            if net.scratch.pending_fanouts[source] == 0 and is_linear(net, source):
                net.scratch.stack[height] = source
                height += 1
            elif net.scratch.pending_fanouts[source] == 0 and net.scratch.coefficient[source] != 0:
                net.scratch.flat_source[count] = source
                net.scratch.flat_weight[count] = net.scratch.coefficient[source]
                net.scratch.coefficient[source] = 0
                count += 1
    net.state.flat_threshold = threshold
    net.state.work += 20 + 10 * count
    return count


def compute_flat_cost(net: Network, node: int, fanin: int) -> int:
    """Return the cost of `node`, which was just flattened to `fanin` terms, or `INFEASIBLE`."""
    weights, threshold = net.scratch.flat_weight, net.state.flat_threshold
    if not net.constraints.is_mapped:
        return 0 if is_linear(net, node) else net.constraints.costs.unit
    if is_port(net, node):
        return 0 if fanin == 1 and weights[0] == 1 and threshold == 1 else INFEASIBLE
    return compute_unit_cost(net.constraints, weights, fanin, threshold, is_linear(net, node))


def _set_definition(net: Network, node: int, step: int) -> None:
    old_step, net.definition[node] = net.definition[node], step
    if net.ref_count[node]:
        _attach_step(net, step)
        _detach_step(net, old_step)
        if net.steps.linear[old_step]:
            _mark_fanouts_dirty(net, node)


def _attach_step(net: Network, first_step: int) -> None:
    """Link the terms of `first_step` into their sources' fanout lists, and recurse into nodes that become live."""
    net.scratch.stack[0], height = first_step, 1
    while height:
        height -= 1
        step = net.scratch.stack[height]
        node = net.steps.subject[step]
        net.state.units += 1 - net.steps.linear[step]
        _mark_dirty(net, node)
        for term in range(net.steps.start[step], net.steps.start[step + 1]):
            source = net.steps.source[term]
            successor = net.first_fanout[source]
            net.term_owner[term], net.next_fanout[term], net.previous_fanout[term] = node, successor, -1
            if successor >= 0:
                net.previous_fanout[successor] = term
            net.first_fanout[source] = term
            net.ref_count[source] += 1
            if net.ref_count[source] == 1 and source >= net.constraints.input_count:
                net.scratch.stack[height] = net.definition[source]
                height += 1


def _detach_step(net: Network, first_step: int) -> None:
    """Unlink the terms of `first_step` from their sources' fanout lists, and recurse into nodes that become dead."""
    net.scratch.stack[0], height = first_step, 1
    while height:
        height -= 1
        step = net.scratch.stack[height]
        node = net.steps.subject[step]
        if not net.steps.linear[step]:
            net.state.units -= 1
            net.state.synapses -= net.flat_fanin[node]
        net.state.cost -= net.node_cost[node]
        net.flat_fanin[node] = net.node_cost[node] = 0
        for term in range(net.steps.start[step], net.steps.start[step + 1]):
            source, successor, predecessor = net.steps.source[term], net.next_fanout[term], net.previous_fanout[term]
            if successor >= 0:
                net.previous_fanout[successor] = predecessor
            if predecessor >= 0:
                net.next_fanout[predecessor] = successor
            else:
                net.first_fanout[source] = successor
            net.ref_count[source] -= 1
            if net.ref_count[source] == 0 and source >= net.constraints.input_count:
                net.scratch.stack[height] = net.definition[source]
                height += 1


def _mark_dirty(net: Network, node: int) -> None:
    if not net.is_dirty[node]:
        net.is_dirty[node], net.dirty[net.state.dirty_count] = 1, node
        net.state.dirty_count += 1


def _mark_fanouts_dirty(net: Network, node: int) -> None:
    term = net.first_fanout[node]
    while term >= 0:
        _mark_dirty(net, net.term_owner[term])
        term = net.next_fanout[term]
