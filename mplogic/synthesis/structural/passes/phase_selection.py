"""Selecting the phase in which a candidate unit of the mapper reads each of its leaves."""

from mplogic.jit.kernels import count_trailing_zeros
from mplogic.synthesis.structural.network.network import (
    Network,
)
from mplogic.synthesis.structural.passes.cover import INFEASIBLE_COST, Cover, apply_phases, compute_candidate_cost
from mplogic.synthesis.structural.passes.cuts import (
    MAX_LEAVES,
)


def select_phases(net: Network, cover: Cover, count: int, threshold: int, exact: bool) -> None:
    """Select the phase in which to read each of the `count` loaded leaves, by exact area if `exact` and else by flow.

    A term that is necessary for the unit to fire may become a veto.
    """
    slack = -threshold
    for i in range(count):
        slack += max(cover.weight[i], 0)
    for i in range(count):
        literal = 2 * cover.leaf[i] + (
            int(cover.weight[i] < 0) if net.constraints.has_vetoes else cover.phase[cover.leaf[i]]
        )
        if net.constraints.has_vetoes and abs(cover.weight[i]) > slack and count > MAX_LEAVES:
            literal &= ~1
        elif net.constraints.has_vetoes and abs(cover.weight[i]) > slack:
            cost, complement_cost = cover.flow[literal], cover.flow[literal ^ 1]
            if exact:
                cost = 0 if cover.ref_count[literal] else cost + INFEASIBLE_COST
                complement_cost = 0 if cover.ref_count[literal ^ 1] else complement_cost + INFEASIBLE_COST
            if net.state.depth_limit and cover.level[literal] != cover.level[literal ^ 1]:
                cost, complement_cost = cover.level[literal], cover.level[literal ^ 1]
            literal ^= int(complement_cost < cost)
        cover.literal[i] = literal
    if net.constraints.has_vetoes and len(net.constraints.cell_keys) and count <= MAX_LEAVES:
        _match_cell_phases(net, cover, count, threshold, slack)
    elif not net.constraints.has_vetoes and net.constraints.costs.weight and count <= MAX_LEAVES:
        _reduce_threshold(net, cover, count, threshold, exact)


def _reduce_threshold(net: Network, cover: Cover, count: int, threshold: int, exact: bool) -> None:
    """Read a leaf through an inverter where the lower threshold saves more than the inverter costs."""
    threshold = apply_phases(net, cover, count, threshold)
    for i in range(count):
        complement, new_threshold = cover.literal[i] ^ 1, threshold - cover.unit_weight[i]
        cost = (
            cover.cost[complement] * (cover.ref_count[complement] == 0)
            if exact
            else cover.flow[complement] - cover.flow[complement ^ 1]
        )
        if cost < net.constraints.costs.weight * (abs(threshold) - abs(new_threshold)):
            cover.literal[i], threshold = complement, new_threshold


def _match_cell_phases(net: Network, cover: Cover, count: int, threshold: int, slack: int) -> None:
    """Enumerate the leaf phases in Gray-code order until the unit is a library cell, which fixes the veto pins."""
    for gray_index in range(1, (1 << count) + 1):
        if compute_candidate_cost(net, cover, count, threshold) < INFEASIBLE_COST:
            return
        i = min(count_trailing_zeros(gray_index), count - 1)
        if i >= 0 and abs(cover.weight[i]) > slack:
            cover.literal[i] ^= 1
