"""Prove a step that has no window, by conflict-driven clause learning on the equations themselves.

An equation is loaded only once its node is assigned, and the search ends as soon as every assignment is *justified*,
that is, implied by the values of the node's sources. The cost of a query therefore does not depend on the size of the
network. Synthesis makes about ten thousand queries per second from inside kernels, which is why no library is used.
No state carries over between steps, so replaying a step repeats its proof exactly.

A literal is twice a variable, plus one for its complement.
"""

from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.jit.records import Record, define_record
from mplogic.verification.certificate.steps import Steps

HOLDS, FAILS, UNDECIDED = range(3)
MAX_CONFLICTS = 20_000
UNSET = 2
"""The value of an unassigned variable."""
_MAX_VARIABLES, _MAX_TERMS, _MAX_CLAUSE_CELLS = 1 << 15, 1 << 17, 1 << 20
_RECENT_CAPACITY = 64
"""The number of variables from recent conflicts that are remembered. Decisions prefer them."""
_DECISION = -1
_NONE = -1


@define_record
class SolverState(Record):
    stamp: int
    variable_count: int
    term_count: int
    cell_count: int
    assigned: int
    propagated: int
    justified: int
    """The length of the trail, of its propagated prefix, and of its justified prefix."""
    level: int
    bump_count: int
    remaining_conflicts: int
    work: int


class Solver(NamedTuple):
    """The state and the arrays of the solver."""

    state: SolverState
    stamp: Integers
    variable: Integers
    """Per node: its variable, if its stamp is the solver's."""
    node: Integers
    """Per variable, like all fields up to `seen`: its node, or -1 for a side of the claim."""
    step: Integers
    """The variable's equation, or -1 for an input."""
    threshold: Integers
    """The variable's threshold. Once its equation is loaded, it refers to literals with positive weights."""
    term_start: Integers
    term_end: Integers
    """The range of the variable's terms. `term_start` is -1 until its equation is loaded."""
    first_use: Integers
    """The head of the linked list of terms that read the variable."""
    value: Integers
    phase: Integers
    """The variable's most recent value."""
    level: Integers
    trail_index: Integers
    """The variable's index in `trail`."""
    reason: Integers
    """The variable whose equation implied this one, -2 minus the offset of a clause, or -1 for a decision."""
    seen: Integers
    trail: Integers
    level_start: Integers
    level_justified: Integers
    causes: Integers
    """The variables that the last call of `_collect_causes` found."""
    watch: Integers
    """Per literal: the head of the list of the clauses that watch it."""
    literal: Integers
    weight: Integers
    owner: Integers
    next_use: Integers
    """Per term: its literal, its weight, its equation's variable, and the next term that reads the same variable."""
    cells: Integers
    """Learned clauses: the length, the next clause in each of two watch lists, and the literals, watched ones first."""
    recent: Integers


def create_solver(node_count: int) -> Solver:
    """Return a solver for `node_count` nodes.

    Only the stamps need initializing: all else is written before it is read.
    """
    per_node, per_variable = np.zeros((2, node_count), np.int64), np.empty((16, _MAX_VARIABLES), np.int64)
    watch, cells, recent = (
        np.empty(size, np.int64) for size in (2 * _MAX_VARIABLES, _MAX_CLAUSE_CELLS, _RECENT_CAPACITY)
    )
    arrays = [*per_node, *per_variable, watch, *np.empty((4, _MAX_TERMS), np.int64), cells, recent]
    return Solver(SolverState(), *arrays)


def decide_claim(
    steps: Steps,
    definition: Integers,
    input_count: int,
    solver: Solver,
    old_step: int,
    new_step: int,
    conflict_limit: int,
) -> int:
    """Decide whether `old_step` and `new_step` agree for every input, and whether `new_step` is linear if it claims so.

    `definition` has the current step of each node. Return HOLDS, FAILS, or UNDECIDED after `conflict_limit` conflicts.
    After FAILS, the variables of the inputs hold a counterexample.
    """
    state = solver.state
    state.stamp += 1
    state.variable_count = state.term_count = state.cell_count = state.assigned = state.propagated = state.justified = 0
    state.level = state.bump_count = 0
    state.remaining_conflicts = conflict_limit
    threshold = steps.threshold[new_step]
    old_literal, new_literal = (
        2 * _add_variable(solver, old_step, steps.threshold[old_step]),
        2 * _add_variable(solver, new_step, threshold),
    )
    above_threshold, near_threshold = (
        2 * _add_variable(solver, new_step, threshold + 1),
        2 * _add_variable(solver, new_step, threshold - 1),
    )
    queries = (
        (old_literal, new_literal + 1),
        (old_literal + 1, new_literal),
        (above_threshold, above_threshold),
        (near_threshold + 1, near_threshold + 1),
    )
    for query_index in range(4 if steps.linear[new_step] else 2):
        first, second = queries[query_index]
        result = _refute_assumptions(steps, definition, input_count, solver, first, second)
        if result != HOLDS:
            return result
        _backtrack_to_level(solver, 0)
    return HOLDS


def _refute_assumptions(
    steps: Steps, definition: Integers, input_count: int, solver: Solver, first_literal: int, second_literal: int
) -> int:
    """Return HOLDS if the two literals cannot both be true, FAILS if they can, and UNDECIDED if a limit is reached."""
    state = solver.state
    while True:
        conflict = _NONE
        while conflict == _NONE and state.propagated < state.assigned:
            variable = solver.trail[state.propagated]
            is_new = solver.term_start[variable] < 0 <= solver.step[variable]
            if is_new and not _load_equation(steps, definition, input_count, solver, variable):
                return UNDECIDED
            conflict = _propagate_assignment(solver, variable)
            state.propagated += 1
        if conflict != _NONE:
            state.remaining_conflicts -= 1
            if state.remaining_conflicts < 0 or state.cell_count + state.assigned + 4 > _MAX_CLAUSE_CELLS:
                return UNDECIDED
            if not _learn_clause(solver, conflict):
                return HOLDS
            continue
        literal = first_literal if _get_literal_value(solver, first_literal) != 1 else second_literal
        # All other decisions come after both assumptions, so none can have caused this.
        if _get_literal_value(solver, literal) == 0:
            return HOLDS
        if _get_literal_value(solver, literal) == 1:
            literal = _choose_decision(solver)
            if literal == _NONE:
                return FAILS
        solver.level_start[state.level], solver.level_justified[state.level] = state.assigned, state.justified
        state.level += 1
        _assign_literal(solver, literal, _DECISION)


def _add_variable(solver: Solver, step: int, threshold: int) -> int:
    variable = solver.state.variable_count
    solver.state.variable_count += 1
    solver.step[variable], solver.threshold[variable], solver.value[variable] = step, threshold, UNSET
    solver.node[variable] = solver.term_start[variable] = solver.term_end[variable] = solver.first_use[variable] = _NONE
    solver.watch[2 * variable] = solver.watch[2 * variable + 1] = _NONE
    solver.seen[variable] = solver.phase[variable] = 0
    return variable


def _load_equation(steps: Steps, definition: Integers, input_count: int, solver: Solver, variable: int) -> bool:
    """Load the equation of `variable`. Return False if the solver's capacity is exceeded."""
    state, step = solver.state, solver.step[variable]
    term_count = steps.start[step + 1] - steps.start[step]
    if state.term_count + term_count > _MAX_TERMS or state.variable_count + term_count >= _MAX_VARIABLES:
        return False
    solver.term_start[variable], solver.term_end[variable] = state.term_count, state.term_count + term_count
    for term in range(steps.start[step], steps.start[step + 1]):
        node, weight, position = steps.source[term], steps.weight[term], state.term_count
        if solver.stamp[node] != state.stamp:
            node_step = definition[node] if node >= input_count else _NONE
            solver.stamp[node] = state.stamp
            solver.variable[node] = _add_variable(solver, node_step, steps.threshold[definition[node]])
            solver.node[solver.variable[node]] = node
        source = solver.variable[node]
        solver.literal[position], solver.weight[position] = 2 * source + int(weight < 0), abs(weight)
        solver.owner[position], solver.next_use[position], solver.first_use[source] = (
            variable,
            solver.first_use[source],
            position,
        )
        solver.threshold[variable] -= min(weight, 0)
        state.term_count += 1
    state.work += 15 * term_count
    return True


def _get_literal_value(solver: Solver, literal: int) -> int:
    """Return 0, 1, or a larger number if `literal` is unassigned."""
    return solver.value[literal >> 1] ^ literal & 1


def _assign_literal(solver: Solver, literal: int, reason: int) -> None:
    state, variable = solver.state, literal >> 1
    solver.value[variable], solver.reason[variable] = 1 - (literal & 1), reason
    solver.level[variable], solver.trail_index[variable], solver.trail[state.assigned] = (
        state.level,
        state.assigned,
        variable,
    )
    state.assigned += 1


def _backtrack_to_level(solver: Solver, level: int) -> None:
    state = solver.state
    if level < state.level:
        for position in range(solver.level_start[level], state.assigned):
            variable = solver.trail[position]
            solver.phase[variable], solver.value[variable] = solver.value[variable], UNSET
        state.assigned = state.propagated = solver.level_start[level]
        state.justified, state.level = solver.level_justified[level], level


def _propagate_assignment(solver: Solver, variable: int) -> int:
    """Propagate the value of `variable`. Return the conflicting equation or clause, encoded as a reason, or -1."""
    if solver.step[variable] >= 0 and not _propagate_equation(solver, variable):
        return variable
    term = solver.first_use[variable]
    while term >= 0:
        if not _propagate_equation(solver, solver.owner[term]):
            return solver.owner[term]
        term = solver.next_use[term]
    return _visit_clauses(solver, 2 * variable + solver.value[variable])


def _compute_bounds(solver: Solver, variable: int) -> tuple[int, int]:
    """Return the lower and upper bound of the variable's sum minus its threshold, under the current assignment."""
    low = high = -solver.threshold[variable]
    for term in range(solver.term_start[variable], solver.term_end[variable]):
        literal_value = _get_literal_value(solver, solver.literal[term])
        low, high = low + solver.weight[term] * (literal_value == 1), high + solver.weight[term] * (literal_value != 0)
    solver.state.work += 6 + 3 * (solver.term_end[variable] - solver.term_start[variable])
    return low, high


def _propagate_equation(solver: Solver, variable: int) -> bool:
    """Assign every literal that the equation of `variable` implies. Return False on a conflict."""
    low, high = _compute_bounds(solver, variable)
    value = solver.value[variable]
    if low >= 0 or high < 0:
        if value == UNSET:
            _assign_literal(solver, 2 * variable + int(high < 0), variable)
        return value != int(high < 0)
    if value != UNSET:
        slack = high if value else -1 - low
        for term in range(solver.term_start[variable], solver.term_end[variable]):
            if solver.weight[term] > slack and solver.value[solver.literal[term] >> 1] == UNSET:
                _assign_literal(solver, solver.literal[term] ^ (1 - value), variable)
    return True


def _visit_clauses(solver: Solver, false_literal: int) -> int:
    """Move the watches off `false_literal`, and propagate unit clauses. Return a conflict's reason, or -1."""
    cells, clause, conflict = solver.cells, solver.watch[false_literal], _NONE
    solver.watch[false_literal] = _NONE
    while clause >= 0:
        side = int(cells[clause + 3] != false_literal)
        next_clause, other_watch, watched = cells[clause + 1 + side], cells[clause + 4 - side], false_literal
        if conflict == _NONE and _get_literal_value(solver, other_watch) != 1:
            for position in range(clause + 5, clause + 3 + cells[clause]):
                if _get_literal_value(solver, cells[position]) != 0:
                    watched, cells[position] = cells[position], false_literal
                    break
            if watched == false_literal and _get_literal_value(solver, other_watch) == 0:
                conflict = -2 - clause
            elif watched == false_literal:
                _assign_literal(solver, other_watch, -2 - clause)
        cells[clause + 3 + side], cells[clause + 1 + side], solver.watch[watched] = (
            watched,
            solver.watch[watched],
            clause,
        )
        clause = next_clause
        solver.state.work += 15
    return conflict


def _collect_causes(solver: Solver, reason: int, implied: int) -> int:
    """Store in `solver.causes` the variables through which `reason` forced `implied`, and return their count.

    If `implied` is -1, store the variables that make `reason` a conflict.
    """
    cause_count = 0
    if reason < 0:
        for position in range(1 - reason, 1 - reason + solver.cells[-2 - reason]):
            solver.causes[cause_count] = solver.cells[position] >> 1
            cause_count += solver.causes[cause_count] != implied
        return cause_count
    # Enough true terms make the equation's variable true, and enough false ones make it false.
    polarity = solver.value[reason] ^ int(implied != reason)
    trail_limit = solver.trail_index[implied] if implied >= 0 else solver.state.assigned
    surplus = -solver.threshold[reason] if polarity else solver.threshold[reason] - 1
    for term in range(solver.term_start[reason], solver.term_end[reason]):
        literal, weight = solver.literal[term], solver.weight[term]
        surplus -= weight * (1 - polarity)
        if literal >> 1 == implied and implied != reason:
            surplus += weight * (_get_literal_value(solver, literal) != polarity)
        elif _get_literal_value(solver, literal) == polarity and solver.trail_index[literal >> 1] < trail_limit:
            surplus += weight
    for term in range(solver.term_start[reason], solver.term_end[reason]):
        literal, weight = solver.literal[term], solver.weight[term]
        if _get_literal_value(solver, literal) == polarity and solver.trail_index[literal >> 1] < trail_limit:
            if weight <= surplus and not solver.seen[literal >> 1]:
                surplus -= weight
            else:
                solver.causes[cause_count] = literal >> 1
                cause_count += 1
    solver.causes[cause_count] = reason
    return cause_count + (implied != reason)


def _learn_clause(solver: Solver, conflict: int) -> bool:
    """Learn the clause at the first unique implication point, and backjump. Return False for a conflict at level 0."""
    state, cells, clause = solver.state, solver.cells, solver.state.cell_count
    cause_count, level = _collect_causes(solver, conflict, _NONE), 0
    for i in range(cause_count):
        level = max(level, solver.level[solver.causes[i]])
    if level == 0:
        return False
    size, pending, position = 1, 0, state.assigned
    while True:
        for i in range(cause_count):
            cause = solver.causes[i]
            if not solver.seen[cause] and solver.level[cause]:
                solver.seen[cause], solver.recent[state.bump_count % _RECENT_CAPACITY] = 1, cause
                state.bump_count += 1
                if solver.level[cause] == level:
                    pending += 1
                else:
                    cells[clause + 3 + size] = 2 * cause + solver.value[cause]
                    size += 1
        position -= 1
        while not solver.seen[solver.trail[position]]:
            position -= 1
        variable, pending = solver.trail[position], pending - 1
        solver.seen[variable] = 0
        state.work += 30 + 5 * cause_count
        if pending == 0:
            break
        cause_count = _collect_causes(solver, solver.reason[variable], variable)
    cells[clause], cells[clause + 3], level = size, 2 * variable + solver.value[variable], 0
    for cell in range(clause + 4, clause + 3 + size):
        solver.seen[cells[cell] >> 1] = 0
        if solver.level[cells[cell] >> 1] > level:
            level, cells[cell], cells[clause + 4] = solver.level[cells[cell] >> 1], cells[clause + 4], cells[cell]
    for side in range(2 * (size > 1)):
        cells[clause + 1 + side], solver.watch[cells[clause + 3 + side]] = (
            solver.watch[cells[clause + 3 + side]],
            clause,
        )
    state.cell_count += 3 + size
    _backtrack_to_level(solver, level)
    _assign_literal(solver, cells[clause + 3], -2 - clause)
    return True


def _choose_decision(solver: Solver) -> int:
    """Return a literal from a recent conflict or one that helps to justify a value, or -1 if all are justified."""
    state = solver.state
    for bump in range(state.bump_count - 1, max(state.bump_count - _RECENT_CAPACITY, 0) - 1, -1):
        variable = solver.recent[bump % _RECENT_CAPACITY]
        if solver.value[variable] == UNSET:
            return 2 * variable + 1 - solver.phase[variable]
    while state.justified < state.assigned:
        variable = solver.trail[state.justified]
        low, high = _compute_bounds(solver, variable)
        if solver.step[variable] >= 0 and low < 0 <= high:
            best_term = _NONE
            for term in range(solver.term_start[variable], solver.term_end[variable]):
                is_unassigned = solver.value[solver.literal[term] >> 1] == UNSET
                if is_unassigned and (best_term < 0 or solver.weight[term] > solver.weight[best_term]):
                    best_term = term
            return solver.literal[best_term] ^ (1 - solver.value[variable])
        state.justified += 1
    return _NONE
