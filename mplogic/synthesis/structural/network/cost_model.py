"""The cost model of all structural passes: the cost of a unit for the goal, and whether the constraints allow it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mplogic.base.limits import CELL_INPUTS
from mplogic.graph.bit_sliced import add_masked, broadcast_lanes, compare_lanes
from mplogic.graph.bits import VARIABLE_MASKS
from mplogic.graph.graph import Integers
from mplogic.jit import kernels
from mplogic.jit.kernels import count_ones
from mplogic.synthesis.cell_fitting import build_search_library
from mplogic.synthesis.options import Options
from mplogic.verification.equivalence_classes import hash_to_slot

VETO = -(1 << 20)
"""The weight that stands for an inhibitory synapse in the `mp` model."""
MAX_WEIGHT_SUM = 1 << 19
"""A node's other weights sum to less than this, so a veto always dominates and sums fit their lanes."""
MAX_SPLIT_WEIGHT_SUM = MAX_WEIGHT_SUM // 4 - 1
"""The largest sum of absolute weights of a node that exceeds the limits, and is split by counting."""

COST_STEP = 16
"""The cost of the smallest change that affects the goal. Uphill moves are accepted in steps of this size."""
INFEASIBLE = -1
"""Returned instead of a cost for a unit that violates the constraints."""

_VARIABLE_TABLES = VARIABLE_MASKS.view(np.int64)
_REFERENCE_AREA = 1 << 10


class CostCoefficients(NamedTuple):
    unit: int
    synapse: int
    weight: int
    """The coefficient of the sum of the absolute weights and the absolute threshold."""


_COSTS_BY_GOAL = {
    "units": CostCoefficients(60 * COST_STEP, COST_STEP, 0),
    "depth": CostCoefficients(24 * COST_STEP, COST_STEP, 0),
    "synapses": CostCoefficients(0, COST_STEP, 0),
    "weights": CostCoefficients(0, 0, COST_STEP),
}


class Constraints(NamedTuple):
    """The constraints and costs of a network, and its node layout: the inputs, then the ports up to `ports_end`."""

    input_count: int
    ports_end: int
    has_vetoes: bool
    """True in the `mp` model, whose only negative weight is `VETO`."""
    max_fanin: int
    max_weight: int
    max_active_weight: int
    """The maximum absolute weight that may be active while a unit's sum is adjacent to its threshold.

    All of it may deviate at once, and must not shift the sum by one half.
    """
    costs: CostCoefficients
    cell_keys: Integers
    """The sorted `compute_function_key` of each library cell. It is empty if there is no library."""
    cell_areas: Integers
    """The area of each of those cells, scaled so that the smallest two-input cell has `_REFERENCE_AREA`."""
    is_mapped: bool = True
    """False while the nodes are two-input gates rather than units, to which the constraints do not yet apply."""


def create_constraints(input_count: int, output_count: int, options: Options) -> Constraints:
    """Return the model, limits and costs of `options` in the numeric form that kernels read."""
    has_vetoes, costs = options.model == "mp", _COSTS_BY_GOAL[options.optimize]
    if options.max_fanout:  # charge synapses for the relays that they will need
        costs = costs._replace(synapse=costs.synapse + sum(costs) // (2 * options.max_fanout**2))
    fanin, weight = (
        min(int(limit or MAX_WEIGHT_SUM), MAX_WEIGHT_SUM) for limit in (options.max_fanin, options.max_weight)
    )
    max_active_weight = int(min(50 / options.tolerate, MAX_WEIGHT_SUM)) if options.tolerate else MAX_WEIGHT_SUM
    areas: dict[int, float] = {}
    if options.cells:
        compute_key = kernels.select_kernel(compute_function_key, use_jit=False)
        cells = build_search_library(options).cells
        gate_area = min([cell.area for cell in cells if len(cell.weights) == 2 and cell.area], default=1)
        for cell in sorted(cells, key=lambda cell: -cell.area):
            key = compute_key(np.array(cell.weights, np.int64), len(cell.weights), cell.threshold, has_vetoes)
            areas[key] = min(cell.area / gate_area, _REFERENCE_AREA) * _REFERENCE_AREA
        fanin = min(fanin, max(2, *(len(cell.weights) for cell in cells)))
    cell_keys, cell_areas = np.array(sorted(areas.items()), np.int64).reshape(-1, 2).T.copy()
    return Constraints(
        input_count,
        input_count + output_count,
        has_vetoes,
        fanin,
        weight,
        max_active_weight,
        costs,
        cell_keys,
        cell_areas,
    )


def compute_unit_cost(constraints: Constraints, weights: Integers, count: int, threshold: int, linear: bool) -> int:
    """Return the cost of the unit with `weights[:count]` and `threshold`, or `INFEASIBLE`. A `linear` node costs 0."""
    positive_sum = negative_sum = veto_count = 0
    for index in range(count):
        weight = weights[index]
        if constraints.has_vetoes and weight <= -MAX_WEIGHT_SUM:
            veto_count += 1
        elif abs(weight) > constraints.max_weight or (constraints.has_vetoes and weight < 0):
            return INFEASIBLE
        else:
            positive_sum, negative_sum = positive_sum + max(weight, 0), negative_sum + max(-weight, 0)
    total = (
        positive_sum + negative_sum + abs(threshold)
    )  # a veto on a sum with a constant makes this too large, since it is not a valid veto
    if count > constraints.max_fanin or total >= MAX_WEIGHT_SUM:
        return INFEASIBLE
    if linear:
        return 0
    if (
        max(
            _compute_max_active_weight(positive_sum, negative_sum, threshold - 1),
            _compute_max_active_weight(positive_sum, negative_sum, threshold),
        )
        > constraints.max_active_weight
    ):
        return INFEASIBLE
    area = (
        _find_cell_area(constraints, weights, count, threshold)
        if len(constraints.cell_keys) and count
        else _REFERENCE_AREA
    )
    if area < 0:
        return INFEASIBLE
    costs = constraints.costs
    return costs.unit * area // _REFERENCE_AREA + costs.synapse * count + costs.weight * (total + veto_count)


def _compute_max_active_weight(positive_sum: int, negative_sum: int, total: int) -> int:
    """Return the maximum absolute weight that can be active while the sum is `total`."""
    return min(2 * positive_sum - total, 2 * negative_sum + total)


def _find_cell_area(constraints: Constraints, weights: Integers, count: int, threshold: int) -> int:
    """Return the area of the library cell with this unit's function, or `INFEASIBLE`."""
    key = compute_function_key(weights, count, threshold, constraints.has_vetoes)
    low = 0
    high = len(constraints.cell_keys) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if constraints.cell_keys[middle] < key else (low, middle)
    return constraints.cell_areas[low] if constraints.cell_keys[low] == key else INFEASIBLE


def compute_function_key(weights: Integers, count: int, threshold: int, signed: bool) -> int:
    """Return a hash of a unit's Chow parameters, which determine its function.

    The hash is invariant under permutation of the inputs and, unless `signed`, under their negation.
    """
    key, words = 0, 1 << max(count - 6, 0)
    for index in range(count + 1):
        chow_parameter = (
            0  # on-set rows with this input on, minus those with it off; for the last index, the on-set size
        )
        for word in range(words):
            sums = broadcast_lanes(0)
            for other in range(count):
                sums = add_masked(sums, _get_variable_word(other, word), weights[other])
            on_set = compare_lanes(sums, threshold)
            variable_table = _get_variable_word(index, word) if index < count else -1
            chow_parameter += count_ones(on_set & variable_table) - count_ones(on_set & ~variable_table)
        normalized = (chow_parameter if signed else abs(chow_parameter)) * ((1 << CELL_INPUTS) // words)
        if normalized:
            key += hash_to_slot(np.uint64(np.int64(2 * normalized + (index == count))), 0, 1 << 32)
        elif index < count:  # the input is redundant, which no pin of a cell is
            key += 1
    return key


def _get_variable_word(variable: int, word: int) -> int:
    """Return word number `word` of the truth table of `variable`."""
    return _VARIABLE_TABLES[variable] if variable < 6 else -(word >> variable - 6 & 1)


def is_unit_allowed(constraints: Constraints, weights: Sequence[int], threshold: int, any_phase: bool = False) -> bool:
    """Return whether a unit satisfies `constraints`, with input inverters where the model needs them. Not a kernel.

    With `any_phase` it must do so for every choice of complemented inputs.
    """
    total = sum(map(abs, weights))
    if any_phase and total > constraints.max_active_weight:
        return False
    if constraints.has_vetoes:
        weights, threshold = [abs(w) for w in weights], threshold - sum([w for w in weights if w < 0])
    if not len(constraints.cell_keys) and total <= constraints.max_active_weight:  # fast path
        return len(weights) <= constraints.max_fanin and max(map(abs, weights)) <= constraints.max_weight
    compute_cost = kernels.select_kernel(compute_unit_cost, use_jit=False)
    return compute_cost(constraints, np.array(weights, np.int64), len(weights), threshold, linear=False) != INFEASIBLE
