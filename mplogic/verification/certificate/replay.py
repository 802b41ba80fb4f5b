"""Prove each step of a derivation within its window.

A window's leaves are treated as free variables, and its other nodes are computed from them by equations that are
already proved. A claim that holds for all values of the leaves holds for every input, so the window need not be
trusted.
"""

from typing import NamedTuple

import numpy as np

from mplogic.graph.bit_sliced import add_masked, broadcast_lanes, compare_lanes
from mplogic.graph.bits import create_input_words
from mplogic.graph.graph import Integers
from mplogic.jit.records import Record, define_record
from mplogic.verification.certificate.partial_sums import PartialSums, create_partial_sums, prove_by_partial_sums
from mplogic.verification.certificate.solver import HOLDS, MAX_CONFLICTS, Solver, create_solver, decide_claim
from mplogic.verification.certificate.steps import MAX_TABLE_LEAVES, NO_WINDOW, Steps

WORK_PER_SLICE = 100_000_000
"""The work between two checks of the deadline."""
_MAX_WINDOW_NODES = 2048
"""The maximum node count of a window. It excludes the leaves if the window is too wide for a truth table."""
_LANE_LIMIT = 1 << 30
"""The difference of two sums below this bound fits in a lane."""


@define_record
class ReplayState(Record):
    window: int
    """The offset of the window whose nodes are in `order`, or -1."""
    node_count: int
    stamp: int
    work: int
    """The work done, in units of about one nanosecond."""


class ReplayContext(NamedTuple):
    """The state and the scratch arrays of `replay_steps`."""

    definition: Integers
    """Per node: its latest proved step, or -1."""
    stamp: Integers
    slot: Integers
    """Per node: its index in `order`, if its stamp is that of the open window."""
    weight_difference: Integers
    """Per node: its weight in the old step minus that in the new step. It is zero between steps."""
    order: Integers
    stack: Integers
    table: Integers
    variables: Integers
    state: ReplayState
    sums: PartialSums
    solver: Solver
    conflict_limit: int
    """The solver's conflict limit for one step."""


def create_replay_context(node_count: int, equation_count: int, conflict_limit: int = MAX_CONFLICTS) -> ReplayContext:
    """Return the context that follows a premise of `equation_count` steps, with capacity for `node_count` nodes."""
    definition = np.full(node_count, -1)
    definition[:equation_count] = np.arange(equation_count)
    variables = np.ascontiguousarray(create_input_words(MAX_TABLE_LEAVES)[::-1]).view(np.int64)
    stamp, slot, weight_difference = np.zeros((3, node_count), np.int64)
    order, stack = np.zeros((2, node_count + _MAX_WINDOW_NODES), np.int64)
    table = np.empty((_MAX_WINDOW_NODES, variables.shape[1] + 8), np.int64)
    return ReplayContext(
        definition,
        stamp,
        slot,
        weight_difference,
        order,
        stack,
        table,
        variables,
        ReplayState(window=-1),
        create_partial_sums(),
        create_solver(node_count),
        conflict_limit,
    )


def replay_steps(steps: Steps, context: ReplayContext, input_count: int, first_step: int, end_step: int) -> int:
    """Kernel: prove the steps in `range(first_step, end_step)`. Return the first one that fails, or `end_step`.

    Once the work reaches `WORK_PER_SLICE`, return the next step instead. A failure resets the work to 0.
    """
    for step in range(first_step, end_step):
        if context.state.work >= WORK_PER_SLICE:
            return step
        if not _check_step(steps, context, input_count, step):
            context.state.work = 0
            return step
        context.definition[steps.subject[step]] = step
    return end_step


def _check_step(steps: Steps, context: ReplayContext, input_count: int, step: int) -> bool:
    """Return whether `step` is a valid definition of a new node, or a provable claim about a defined one."""
    node = steps.subject[step]
    for term in range(steps.start[step], steps.start[step + 1]):
        if context.definition[steps.source[term]] < 0:
            return False
    if context.definition[node] < 0:
        return not steps.linear[step]
    context.solver.state.work = context.sums.state.work = 0
    holds = node >= input_count and _prove_claim(steps, context, input_count, context.definition[node], step)
    context.state.work += 2_000 + context.solver.state.work + context.sums.state.work
    return holds


def _prove_claim(steps: Steps, context: ReplayContext, input_count: int, old_step: int, new_step: int) -> bool:
    """Return whether `new_step` is proved equivalent to `old_step`, by the method that its window selects."""
    window = steps.window[new_step]
    if window == NO_WINDOW:
        return (
            decide_claim(
                steps, context.definition, input_count, context.solver, old_step, new_step, context.conflict_limit
            )
            == HOLDS
        )
    leaf_count = steps.window_data[window]
    if (
        leaf_count > MAX_TABLE_LEAVES
        and not steps.linear[new_step]
        and _is_same_inequality(steps, context, input_count, old_step, new_step)
    ):
        return True
    if (window != context.state.window or leaf_count > MAX_TABLE_LEAVES) and not _open_window(
        steps, context, input_count, window
    ):
        return False
    # Terms that both steps share may stay outside the window; the others must be computed in it.
    is_computable = True
    for step, sign in ((old_step, 1), (new_step, -1)):
        for term in range(steps.start[step], steps.start[step + 1]):
            context.weight_difference[steps.source[term]] += sign * steps.weight[term]
    for step in (old_step, new_step):
        for term in range(steps.start[step], steps.start[step + 1]):
            node = steps.source[term]
            if context.weight_difference[node] != 0 or leaf_count > MAX_TABLE_LEAVES:
                is_computable = is_computable and _include_cone(steps, context, input_count, node, leaf_count)
            context.weight_difference[node] = 0
    if not is_computable:
        return False
    if leaf_count <= MAX_TABLE_LEAVES:
        return _prove_by_truth_table(steps, context, old_step, new_step, 1 << max(leaf_count - 6, 0))
    node_count = context.state.node_count
    for slot in range(leaf_count, node_count):
        context.stack[slot - leaf_count] = context.definition[context.order[slot]]
    context.stack[node_count - leaf_count], context.stack[node_count - leaf_count + 1] = old_step, new_step
    return prove_by_partial_sums(
        steps, context.sums, context.slot, context.stack, leaf_count, node_count - leaf_count + 2
    )


def _is_same_inequality(steps: Steps, context: ReplayContext, input_count: int, old_step: int, new_step: int) -> bool:
    """Return whether two steps differ only in the placement of complements. The test is fast at any fan-in."""
    # An input has no equation.
    if (
        min(_resolve_step_complement(steps, context, old_step), _resolve_step_complement(steps, context, new_step))
        < input_count
    ):
        return False
    is_same = _accumulate_margin(steps, context, old_step, 1) + _accumulate_margin(steps, context, new_step, -1) == 0
    for step in (old_step, new_step):
        step = _resolve_step_complement(steps, context, step)
        for term in range(steps.start[step], steps.start[step + 1]):
            node = _resolve_node_complement(steps, context, steps.source[term])
            is_same, context.weight_difference[node] = is_same and context.weight_difference[node] == 0, 0
    return is_same


def _accumulate_margin(steps: Steps, context: ReplayContext, step: int, sign: int) -> int:
    """Write `step` as `sum + constant >= 0`, and return `sign * constant`.

    Its weights, times `sign`, are added to `context.weight_difference`.
    """
    flip, step = 1 - 2 * _is_complement(steps, step), _resolve_step_complement(steps, context, step)
    constant = -steps.threshold[step]
    for term in range(steps.start[step], steps.start[step + 1]):
        source, weight = steps.source[term], steps.weight[term]
        if _is_complement(steps, context.definition[source]):
            constant, weight = constant + weight, -weight
        context.weight_difference[_resolve_node_complement(steps, context, source)] += sign * flip * weight
    return sign * (constant if flip > 0 else -1 - constant)


def _is_complement(steps: Steps, step: int) -> bool:
    return (
        steps.start[step + 1] == steps.start[step] + 1 and steps.weight[steps.start[step]] < steps.threshold[step] <= 0
    )


def _resolve_node_complement(steps: Steps, context: ReplayContext, node: int) -> int:
    """Return the source of `node` if it is an inverter, and otherwise `node`."""
    return (
        steps.source[steps.start[context.definition[node]]] if _is_complement(steps, context.definition[node]) else node
    )


def _resolve_step_complement(steps: Steps, context: ReplayContext, step: int) -> int:
    """Return the step of the inverted node if `step` is an inverter, and otherwise `step`."""
    return context.definition[steps.source[steps.start[step]]] if _is_complement(steps, step) else step


def _open_window(steps: Steps, context: ReplayContext, input_count: int, window: int) -> bool:
    """Load the window at offset `window` of `steps.window_data`. Return False if it is invalid or too large."""
    leaf_count, node_count = steps.window_data[window], steps.window_data[window + 1]
    if not 0 <= leaf_count <= node_count < len(context.order) - 2:
        return False
    context.state.window, context.state.node_count = window, leaf_count
    context.state.stamp += 1
    for slot in range(node_count):
        node = steps.window_data[window + 2 + slot]
        if slot < leaf_count:
            context.stamp[node], context.slot[node], context.order[slot] = context.state.stamp, slot, node
            for word in range(1 << max(leaf_count - 6, 0) if leaf_count <= MAX_TABLE_LEAVES else 0):
                context.table[slot, word] = context.variables[slot, word]
        elif not _include_cone(steps, context, input_count, node, leaf_count):
            return False
    return True


def _include_cone(steps: Steps, context: ReplayContext, input_count: int, root: int, leaf_count: int) -> bool:
    """Add the cone of `root` to the open window. Return False if the leaves are not a cut of it, or it is too large."""
    context.stack[0], stack_size = root, int(context.stamp[root] != context.state.stamp)
    while stack_size:
        node, slot = context.stack[stack_size - 1], context.state.node_count
        step = context.definition[node]
        if (
            node < input_count
            or step < 0
            or max(stack_size, slot - leaf_count) >= _MAX_WINDOW_NODES
            or slot + 2 >= len(context.order)
        ):
            return False
        term = steps.start[step]
        while term < steps.start[step + 1] and context.stamp[steps.source[term]] == context.state.stamp:
            term += 1
        context.state.work += term - steps.start[step]
        if term < steps.start[step + 1]:
            context.stack[stack_size] = steps.source[term]
            stack_size += 1
            continue
        if leaf_count <= MAX_TABLE_LEAVES:
            if slot >= _MAX_WINDOW_NODES or not _fits_lanes(steps, step):
                return False
            context.state.work += 4 * (term - steps.start[step]) << max(leaf_count - 6, 0)
            for word in range(1 << max(leaf_count - 6, 0)):
                sums = broadcast_lanes(0)
                for term in range(steps.start[step], steps.start[step + 1]):
                    sums = add_masked(sums, context.table[context.slot[steps.source[term]], word], steps.weight[term])
                context.table[slot, word] = compare_lanes(sums, steps.threshold[step])
        context.stamp[node], context.slot[node], context.order[slot] = context.state.stamp, slot, node
        context.state.node_count += 1
        stack_size -= 1
    return True


def _fits_lanes(steps: Steps, step: int) -> bool:
    """Return whether the weights and the threshold of `step` are small enough to be summed in lanes."""
    magnitude = abs(steps.threshold[step])
    for term in range(steps.start[step], steps.start[step + 1]):
        magnitude += abs(steps.weight[term])
    return magnitude < _LANE_LIMIT


def _prove_by_truth_table(steps: Steps, context: ReplayContext, old_step: int, new_step: int, word_count: int) -> bool:
    """Return whether two steps agree in every row of the open window.

    They agree if their margins are equal, or if both have the same value whatever the terms outside the window add.
    """
    if not (_fits_lanes(steps, old_step) and _fits_lanes(steps, new_step)):
        return False
    context.state.work += (
        8
        * word_count
        * (steps.start[old_step + 1] - steps.start[old_step] + steps.start[new_step + 1] - steps.start[new_step])
    )
    low = high = 0
    for term in range(steps.start[old_step], steps.start[old_step + 1]):
        if context.stamp[steps.source[term]] != context.state.stamp:
            low, high = low + min(steps.weight[term], 0), high + max(steps.weight[term], 0)
    for word in range(word_count):
        old_margin, new_margin = (
            broadcast_lanes(-steps.threshold[old_step]),
            broadcast_lanes(-steps.threshold[new_step]),
        )
        difference = broadcast_lanes(steps.threshold[old_step] - steps.threshold[new_step])
        for term in range(steps.start[old_step], steps.start[old_step + 1]):
            if context.stamp[steps.source[term]] == context.state.stamp:
                rows = context.table[context.slot[steps.source[term]], word]
                old_margin, difference = (
                    add_masked(old_margin, rows, steps.weight[term]),
                    add_masked(difference, rows, -steps.weight[term]),
                )
        for term in range(steps.start[new_step], steps.start[new_step + 1]):
            if context.stamp[steps.source[term]] == context.state.stamp:
                rows = context.table[context.slot[steps.source[term]], word]
                new_margin, difference = (
                    add_masked(new_margin, rows, steps.weight[term]),
                    add_masked(difference, rows, steps.weight[term]),
                )
        equal_rows = compare_lanes(difference, 0) & ~compare_lanes(difference, 1)
        decided_rows = compare_lanes(old_margin, -low) & compare_lanes(new_margin, -low) | ~(
            compare_lanes(old_margin, -high) | compare_lanes(new_margin, -high)
        )
        if steps.linear[new_step]:
            equal_rows = equal_rows if steps.linear[old_step] else 0
            decided_rows &= compare_lanes(new_margin, -1 - low) & ~compare_lanes(new_margin, 1 - high)
        if ~(equal_rows | decided_rows):
            return False
    return True
