"""Technology mapping: covering the network with cuts that are single units, by area flow and then by exact area.

Both phases of every node are mapped, because in the `mp` model a complement is free only as a veto. Under a depth limit
the first round selects the cuts of lowest level, and later rounds respect the required levels. A literal is twice a
node, plus one for its complement. `cover.py` has the state, and `phase_selection.py` selects the phases of leaves.
"""

from mplogic.synthesis.structural.network.cost_model import VETO
from mplogic.synthesis.structural.network.network import (
    DEFINITION_WINDOW,
    Network,
    add_term,
    count_terms,
    create_node,
    define_without_update,
    get_terms,
    is_port,
    write_leaf_window,
    write_step,
)
from mplogic.synthesis.structural.passes.cover import (
    INFEASIBLE_COST,
    INVERTER,
    MAX_MFFC_SIZE,
    ORIGINAL,
    Cover,
    apply_phases,
    compute_candidate_cost,
    compute_candidate_level,
    compute_inverter_cost,
    load_candidate,
    match_function,
)
from mplogic.synthesis.structural.passes.cuts import (
    MAX_LEAVES,
    get_scratch_index,
    insert_cut,
    merge_cuts,
    write_cut_window,
)
from mplogic.synthesis.structural.passes.phase_selection import select_phases

ROUND_COUNT, _FLOW_ROUNDS = 5, 3
_REFERENCE, _DEREFERENCE, _MEASURE = range(3)
"""The actions of `_update_references`. `_MEASURE` computes what referencing would cost, and changes nothing."""
_LEVEL_PENALTY, _UNCONSTRAINED_LEVEL = 1 << 28, 1 << 30
"""The cost of each level beyond the required one, and the required level of an unused literal."""


def run_mapping_round(net: Network, cover: Cover, round_index: int, first: int, last: int) -> None:
    """Select a unit for each node of `net.order[first:last]`.

    Round 0 also enumerates the cuts, and the last round writes the steps.
    """
    if round_index == 0 and first == 0:
        for port in range(net.constraints.input_count, net.constraints.ports_end):
            output_literal = _get_output_literal(net, port)
            cover.phase[output_literal >> 1] = (
                output_literal & 1 if output_literal >> 1 >= net.constraints.input_count else 0
            )
            cover.is_output[output_literal] = 1
        for node in range(net.constraints.input_count):
            _select_inverter(net, cover, 2 * node + 1)
    for node in net.order[first:last]:
        if not is_port(net, node):
            if round_index == 0 and count_terms(net, node) == 2:
                _enumerate_cuts(net, cover, node)
            _map_node(net, cover, node, round_index >= _FLOW_ROUNDS)
    if last == net.state.live_count:
        _recompute_references(net, cover)
        if round_index == ROUND_COUNT - 1:
            _apply_cover(net, cover)


def _get_output_literal(net: Network, port: int) -> int:
    term = get_terms(net, port).start
    return 2 * net.steps.source[term] + int(net.steps.weight[term] < 0)


def _enumerate_cuts(net: Network, cover: Cover, node: int) -> None:
    """Compute the priority cuts of the two-input `node`, ranked by area flow and, under a depth limit, by level."""
    cuts, term, costs = cover.cuts, get_terms(net, node).start, net.constraints.costs
    gate_cost = costs.unit + 2 * costs.synapse + 3 * costs.weight
    for first in range(cuts.cut_count[net.steps.source[term]]):
        for second in range(cuts.cut_count[net.steps.source[term + 1]]):
            if merge_cuts(net, cuts, node, first, second, min(MAX_LEAVES, net.constraints.max_fanin)):
                scratch, rank, level = get_scratch_index(cuts), 0.0, 0
                for index in range(cuts.size[node, scratch]):
                    leaf = cuts.leaves[node, scratch, index]
                    rank += 0.02 * gate_cost + min(cover.flow[2 * leaf], cover.flow[2 * leaf + 1])
                    level = max(level, min(cover.level[2 * leaf], cover.level[2 * leaf + 1]))
                rank += gate_cost * level * (net.state.depth_limit > 0)
                if cuts.cut_count[node] < scratch or rank < cuts.rank[node, scratch - 1]:
                    insert_cut(
                        cuts,
                        node,
                        rank + 1.5 * gate_cost * (match_function(net, cover, cuts.truth[node, scratch]) < 0),
                    )


def _map_node(net: Network, cover: Cover, node: int, exact: bool) -> None:
    """Select units for both phases of `node`, by exact area if `exact`. One may be an inverter on the other."""
    primary, constraints = 2 * node + cover.phase[node], net.constraints
    if exact and count_terms(net, node) <= MAX_LEAVES:
        for literal in (primary, primary ^ 1):
            if (
                cover.ref_count[literal]
                and cover.choice[literal] != INVERTER
                and _update_references(cover, literal, _DEREFERENCE) >= 0
            ):
                _select_cut(net, cover, literal, exact=True)
                _update_references(cover, literal, _REFERENCE)
        for literal in (primary, primary ^ 1):
            if cover.choice[literal] == INVERTER:
                cover.level[literal] = cover.level[literal ^ 1] + 1
        if cover.ref_count[primary] or cover.ref_count[primary ^ 1]:
            return
    elif exact:
        return
    primary_cost, inverter_cost = _select_cut(net, cover, primary, exact), compute_inverter_cost(net, cover)
    needs_both_phases = (
        constraints.costs.weight > 0 or len(constraints.cell_keys) > 0 or cover.is_output[primary ^ 1] > 0
    )
    needs_both_phases = constraints.has_vetoes or (needs_both_phases and not exact)
    complement_cost = (
        _select_cut(net, cover, primary ^ 1, exact) if needs_both_phases or primary_cost >= INFEASIBLE_COST else 1e30
    )
    output_bias = cover.is_output[primary] - cover.is_output[primary ^ 1]
    if complement_cost + inverter_cost * output_bias * (not constraints.has_vetoes) < primary_cost:
        primary, primary_cost, complement_cost = primary ^ 1, complement_cost, primary_cost
        cover.phase[node] ^= int(not constraints.has_vetoes)
    cover.flow[primary] = primary_cost / cover.estimated_refs[primary]
    cover.flow[primary ^ 1] = complement_cost / cover.estimated_refs[primary ^ 1]
    meets_level = not net.state.depth_limit or cover.level[primary] < max(
        cover.required[primary ^ 1], cover.level[primary ^ 1]
    )
    is_inverter_cheaper = complement_cost > primary_cost + inverter_cost or (
        cover.ref_count[primary] > 0 and cover.ref_count[primary ^ 1] > 0
    )
    if complement_cost >= INFEASIBLE_COST or (
        is_inverter_cheaper and meets_level
        if constraints.has_vetoes
        else meets_level or not cover.is_output[primary ^ 1]
    ):
        _select_inverter(net, cover, primary ^ 1)


def _select_inverter(net: Network, cover: Cover, literal: int) -> None:
    """Implement `literal` as an inverter on its complement."""
    cover.choice[literal], cover.fanins[literal, 0], cover.fanins[literal, 1] = INVERTER, literal ^ 1, -1
    cover.cost[literal], cover.level[literal] = compute_inverter_cost(net, cover), cover.level[literal ^ 1] + 1
    cover.flow[literal] = cover.flow[literal ^ 1] + cover.cost[literal] / cover.estimated_refs[literal]


def _select_cut(net: Network, cover: Cover, literal: int, exact: bool) -> float:
    """Select the cheapest choice for `literal`, and return its exact area if `exact`, or else its area flow."""
    best, min_cost = ORIGINAL, 1e30
    for choice in range(cover.cuts.cut_count[literal >> 1]):
        count, threshold = load_candidate(net, cover, literal, choice)
        if count < 0:
            continue
        select_phases(net, cover, count, threshold, exact)
        cost = float(compute_candidate_cost(net, cover, count, threshold))
        if net.state.depth_limit:
            cost += _LEVEL_PENALTY * max(compute_candidate_level(cover, count) - cover.required[literal], 0)
        if exact:
            _store_fanins(cover, literal, count)
            added = _update_references(cover, literal, _MEASURE)
            cost += added if added >= 0 else _LEVEL_PENALTY / 2
        else:
            for i in range(count):
                cost += cover.flow[cover.literal[i]]
        if cost < min_cost:
            best, min_cost = choice, cost
    count, threshold = load_candidate(net, cover, literal, best)
    select_phases(net, cover, count, threshold, exact)
    _store_fanins(cover, literal, count)
    cover.choice[literal], cover.cost[literal] = best, compute_candidate_cost(net, cover, count, threshold)
    cover.level[literal] = compute_candidate_level(cover, count)
    return min_cost - _LEVEL_PENALTY * max(cover.level[literal] - cover.required[literal], 0) * (
        net.state.depth_limit > 0
    )


def _store_fanins(cover: Cover, literal: int, count: int) -> None:
    """Record the `count` loaded literals as the fanins of `literal`."""
    count = count if count <= MAX_LEAVES else 0
    for i in range(count):
        cover.fanins[literal, i] = cover.literal[i]
    cover.fanins[literal, count] = -1


def _update_references(cover: Cover, literal: int, action: int) -> int:
    """Reference, dereference or measure the MFFC of `literal`, according to `action`, and return its cost.

    Beyond `MAX_MFFC_SIZE` literals, change nothing and return -1.
    """
    change, is_permanent = -1 if action == _DEREFERENCE else 1, action != _MEASURE
    count = head = cost = 0
    while True:
        index = 0
        while cover.fanins[literal, index] >= 0:
            cover.visited[count] = cover.fanins[literal, index]
            count, index = count + 1, index + 1
        literal = -1
        while head < count and literal < 0:
            fanin = cover.visited[head]
            cover.ref_count[fanin] += change
            head += 1
            if cover.ref_count[fanin] == int(change > 0) and cover.fanins[fanin, 0] >= 0:
                literal, cost = fanin, cost + cover.cost[fanin]
        if literal < 0 or count > (2 * MAX_MFFC_SIZE if is_permanent and change > 0 else MAX_MFFC_SIZE):
            break
    if literal >= 0 or not is_permanent:
        for index in range(head):
            cover.ref_count[cover.visited[index]] -= change
    return cost if literal < 0 else -1


def _recompute_references(net: Network, cover: Cover) -> None:
    """Recompute reference counts and required levels. An unreachable depth limit is replaced by the achieved depth."""
    depth = net.state.depth_limit
    for literal in range(len(cover.ref_count)):
        cover.ref_count[literal], cover.required[literal] = 0, _UNCONSTRAINED_LEVEL
        depth = max(depth, cover.level[literal] * cover.is_output[literal])
    for port in range(net.constraints.input_count, net.constraints.ports_end):
        cover.ref_count[_get_output_literal(net, port)] += 1
        cover.required[_get_output_literal(net, port)] = depth
    for node in net.order[: net.state.live_count][::-1]:
        first = 2 * node + int(cover.choice[2 * node + 1] == INVERTER)
        for literal in (first, first ^ 1):
            if cover.ref_count[literal] and not is_port(net, node):
                for i in range(_load_selected(net, cover, literal)[0]):
                    fanin = cover.literal[i]
                    cover.ref_count[fanin] += 1
                    cover.required[fanin] = min(cover.required[fanin], cover.required[literal] - 1)
    for literal in range(len(cover.ref_count)):
        cover.estimated_refs[literal] = max(1.0, (cover.estimated_refs[literal] + 2 * cover.ref_count[literal]) / 3)
    for node in range(net.constraints.input_count):
        _select_inverter(net, cover, 2 * node + 1)


def _load_selected(net: Network, cover: Cover, literal: int) -> tuple[int, int]:
    """Load the terms of the selected unit of `literal` into `cover`, and return their count and the threshold."""
    if cover.choice[literal] == INVERTER:
        cover.leaf[0], cover.literal[0], cover.weight[0] = literal >> 1, literal ^ 1, 1 - 2 * (literal & 1)
        return 1, 1 - (literal & 1)
    count, threshold = load_candidate(net, cover, literal, cover.choice[literal])
    select_phases(net, cover, count, threshold, exact=False)
    for i in range(count if count <= MAX_LEAVES else 0):
        cover.literal[i] = cover.fanins[literal, i]
    return count, threshold


def _apply_cover(net: Network, cover: Cover) -> None:
    """Write the cover as steps, in reverse topological order, so that each step's cone still matches its cut."""
    for literal in range(len(cover.ref_count)):
        cover.mapped_node[literal] = literal >> 1
        if literal & 1 and cover.ref_count[literal]:
            cover.mapped_node[literal] = create_node(net)
            add_term(net, literal >> 1, VETO if net.constraints.has_vetoes else -1)
            define_without_update(net, cover.mapped_node[literal], 0, DEFINITION_WINDOW)
    for port in range(net.constraints.input_count, net.constraints.ports_end):
        output_literal = _get_output_literal(net, port)
        if output_literal & 1:
            window = write_leaf_window(net, output_literal >> 1)
            add_term(net, cover.mapped_node[output_literal], 1)
            net.definition[port] = write_step(net, port, 1, window, linear=True)
    for node in net.order[: net.state.live_count][::-1]:
        for literal in (2 * node + 1, 2 * node):
            if cover.ref_count[literal] and not (literal & 1 and cover.choice[literal] == INVERTER):
                _write_unit(net, cover, literal)


def _write_unit(net: Network, cover: Cover, literal: int) -> None:
    node, cuts = literal >> 1, cover.cuts
    choice = cover.choice[literal ^ 1 if cover.choice[literal] == INVERTER else literal]
    if choice == ORIGINAL:
        window = write_cut_window(net, net.steps.source[get_terms(net, node).start : get_terms(net, node).stop])
    else:
        window = write_cut_window(net, cuts.leaves[node, choice, : cuts.size[node, choice]])
    count, threshold = _load_selected(net, cover, literal)
    threshold = apply_phases(net, cover, count, threshold)
    for i in range(count):
        add_term(net, cover.mapped_node[cover.literal[i]], cover.unit_weight[i])
    define_without_update(net, cover.mapped_node[literal], threshold, window)
