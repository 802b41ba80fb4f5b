"""The state of the mapper, and the matching, loading and costing of candidate units."""

from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.synthesis.structural.network.cost_model import INFEASIBLE, VETO, compute_unit_cost
from mplogic.synthesis.structural.network.network import (
    Network,
    get_terms,
    get_threshold,
)
from mplogic.synthesis.structural.passes.cuts import (
    LEAF_TABLES,
    MAX_LEAVES,
    Cuts,
    create_cuts,
)
from mplogic.synthesis.structural.windows.simplex import (
    OFF,
    ON,
    Problem,
    Reals,
    add_variable,
    create_problem,
    solve_separation,
)
from mplogic.verification.equivalence_classes import hash_to_slot

INVERTER, ORIGINAL = -1, 0
"""The choices other than a cut index, which starts at 1: an inverter, or the node's own definition."""
_MATCH_CACHE_SIZE = 1 << 15
_TRUTH, _STATE, _THRESHOLD, _WEIGHTS = range(4)
_UNKNOWN, _IS_UNIT, _IS_NOT_UNIT = range(3)
MAX_MFFC_SIZE = 48
INFEASIBLE_COST = 1 << 40
"""The cost of a unit that violates the constraints. It is selected only if there is no alternative."""


class Cover(NamedTuple):
    """The state of the mapper. The arrays from `choice` to `fanins` are indexed by literal."""

    cuts: Cuts
    problem: Problem
    table: Integers
    match_cache: Integers
    """A cache of cut functions with their thresholds and weights."""
    choice: Integers
    """The selected cut index, `ORIGINAL` or `INVERTER`."""
    ref_count: Integers
    estimated_refs: Reals
    flow: Reals
    cost: Integers
    """The cost of the selected unit."""
    is_output: Integers
    """1 if the literal drives an output."""
    level: Integers
    required: Integers
    mapped_node: Integers
    """The node that implements the literal."""
    fanins: Integers
    """The literals that the selected unit reads, terminated by -1. It is empty for a wide node, which is unchanged."""
    phase: Integers
    """For each node, the phase in which the `threshold` model implements it."""
    leaf: Integers
    weight: Integers
    literal: Integers
    """`leaf`, `weight` and `literal` describe each term of the loaded candidate."""
    unit_weight: Integers
    """The weight of each term in the unit that reads `literal` rather than `leaf`."""
    visited: Integers


def create_cover(net: Network, cuts_per_node: int) -> Cover:
    """Allocate the arrays for mapping `net`, with room for `cuts_per_node` cuts at each node."""
    node_count = net.used.nodes
    table = np.concatenate([[0, 0], LEAF_TABLES]).reshape(-1, 1)
    choice, ref_count, cost, is_output, level, required, mapped_node = np.zeros((7, 2 * node_count), np.int64)
    max_fanin = max(int(np.diff(net.steps.start).max()), MAX_LEAVES)
    leaf, weight, literal, unit_weight = np.zeros((4, max_fanin + 1), np.int64)
    return Cover(
        cuts=create_cuts(node_count, cuts_per_node),
        problem=create_problem(),
        table=table,
        match_cache=np.zeros((_MATCH_CACHE_SIZE, _WEIGHTS + MAX_LEAVES), np.int64),
        choice=choice,
        ref_count=ref_count,
        estimated_refs=np.repeat(np.maximum(net.ref_count[:node_count], 1.0), 2),
        flow=np.zeros(2 * node_count),
        cost=cost,
        is_output=is_output,
        level=level,
        required=required,
        mapped_node=mapped_node,
        fanins=np.full((2 * node_count, MAX_LEAVES + 1), -1),
        phase=np.zeros(node_count, np.int64),
        leaf=leaf,
        weight=weight,
        literal=literal,
        unit_weight=unit_weight,
        visited=np.zeros(2 * MAX_MFFC_SIZE + 32, np.int64),
    )


def match_function(net: Network, cover: Cover, truth: int) -> int:
    """Return the row of `match_cache` for the table `truth` if it is one unit within the weight limit, else -1."""
    cache, problem = cover.match_cache, cover.problem
    row = hash_to_slot(np.uint64(np.int64(truth ^ truth >> 29)), 0, _MATCH_CACHE_SIZE)
    if cache[row, _STATE] == _UNKNOWN or cache[row, _TRUTH] != truth:
        for leaf in range(MAX_LEAVES):
            off, on = truth & ~LEAF_TABLES[leaf], truth >> (1 << leaf) & ~LEAF_TABLES[leaf]
            if off & ~on and on & ~off:
                return -1
        cover.table[ON, 0], cover.table[OFF, 0], problem.state.variable_count = truth, ~truth, 0
        for leaf in range(MAX_LEAVES):
            add_variable(problem, 2 + leaf, 1 + leaf / 97, 1 + leaf / 89)
        is_unit = solve_separation(problem, cover.table, word_count=1, exact=False)
        for leaf in range(MAX_LEAVES):
            cache[row, _WEIGHTS + leaf] = problem.weight[leaf]
            is_unit = is_unit and abs(problem.weight[leaf]) <= net.constraints.max_weight
        cache[row, _TRUTH], cache[row, _THRESHOLD] = truth, problem.state.threshold
        cache[row, _STATE] = _IS_UNIT if is_unit else _IS_NOT_UNIT
    return row if cache[row, _STATE] == _IS_UNIT else -1


def load_candidate(net: Network, cover: Cover, literal: int, choice: int) -> tuple[int, int]:
    """Load the terms of `choice` for `literal`. Return their count (-1 if it is not a unit) and the threshold."""
    node, sign, count = literal >> 1, 1 - 2 * (literal & 1), 0
    if choice == ORIGINAL:
        threshold = get_threshold(net, node)
        for term in get_terms(net, node):
            cover.leaf[count], cover.weight[count] = net.steps.source[term], sign * net.steps.weight[term]
            count += 1
    else:
        row = match_function(net, cover, cover.cuts.truth[node, choice])
        if row < 0:
            return -1, 0
        threshold = cover.match_cache[row, _THRESHOLD]
        for index in range(cover.cuts.size[node, choice]):
            cover.leaf[count] = cover.cuts.leaves[node, choice, index]
            cover.weight[count] = sign * cover.match_cache[row, _WEIGHTS + index]
            count += cover.weight[count] != 0
    return count, threshold if sign > 0 else 1 - threshold


def apply_phases(net: Network, cover: Cover, count: int, threshold: int) -> int:
    """Compute `unit_weight` for the `count` loaded terms in their selected phases. Return the adjusted threshold."""
    for i in range(count):
        weight = cover.weight[i]
        if cover.literal[i] & 1:
            weight, threshold = -weight, threshold - weight
        cover.unit_weight[i] = VETO if net.constraints.has_vetoes and weight < 0 else weight
    return threshold


def compute_candidate_level(cover: Cover, count: int) -> int:
    level = 0
    for i in range(count):
        level = max(level, cover.level[cover.literal[i]] + 1)
    return level


def compute_candidate_cost(net: Network, cover: Cover, count: int, threshold: int) -> int:
    cost = compute_unit_cost(
        net.constraints, cover.unit_weight, count, apply_phases(net, cover, count, threshold), linear=False
    )
    return cost if cost != INFEASIBLE else INFEASIBLE_COST


def compute_inverter_cost(net: Network, cover: Cover) -> int:
    cover.unit_weight[0] = VETO if net.constraints.has_vetoes else -1
    cost = compute_unit_cost(net.constraints, cover.unit_weight, 1, 0, linear=False)
    return cost if cost != INFEASIBLE else INFEASIBLE_COST
