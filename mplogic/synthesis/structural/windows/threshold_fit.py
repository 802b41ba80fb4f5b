"""Expressing a window's target as one threshold function, or one exact sum, of its divisors."""

from mplogic.graph.graph import Integers
from mplogic.synthesis.structural.network.cost_model import VETO
from mplogic.synthesis.structural.network.network import (
    DEFINITION_WINDOW,
    MAX_MOVE_STEPS,
    MAX_MOVE_TERMS,
    Network,
    accumulate_term,
    add_term,
    count_terms,
    create_node,
    draw_integer,
    get_terms,
    get_threshold,
    is_linear,
    is_port,
    is_veto,
    write_leaf_window,
)
from mplogic.synthesis.structural.network.transactions import Savepoint, create_savepoint, define_node, discard_steps
from mplogic.synthesis.structural.windows.observability import has_different_signature, substitute_root
from mplogic.synthesis.structural.windows.signatures import prove_steps, update_signature
from mplogic.synthesis.structural.windows.simplex import FORBIDDEN_COST, OFF, ON, add_variable, solve_separation
from mplogic.synthesis.structural.windows.window import (
    FIRST_DIVISOR,
    Window,
    add_sources_to_proof_window,
    write_proof_window,
)
from mplogic.synthesis.structural.windows.workspace import Workspace
from mplogic.verification.certificate.steps import NO_WINDOW

_MAX_VARIABLES = 48
"""The maximum number of divisors in one fit."""


def fit_target(net: Network, workspace: Workspace, exact: bool) -> bool:
    """Solve for the target over the divisors that are not excluded, and return whether a fit was found.

    The fit is left in `workspace.problem`. With `exact` the target must equal the sum, and so needs no unit.
    """
    window, problem = workspace.window, workspace.problem
    if exact and not _is_in_parity_span(net, workspace):
        return False
    problem.state.variable_count = problem.state.work = 0
    problem.state.threshold_cost = net.constraints.costs.weight * (200 + workspace.params.cost_noise) // 200
    free_slots, remaining, has_depth_limit = _MAX_VARIABLES, window.state.end - FIRST_DIVISOR, net.state.depth_limit > 0
    for row in range(FIRST_DIVISOR, window.state.end):
        remaining -= 1
        if (
            workspace.excluded[row]
            or free_slots == 0
            or (has_depth_limit and net.level[window.node[row]] - exact >= window.state.required)
        ):
            continue
        if (
            remaining >= free_slots
            and remaining > 1
            and row >= FIRST_DIVISOR + window.state.leaf_count
            and draw_integer(net, remaining) >= free_slots
        ):
            continue
        cost = (1 + workspace.cost[row]) * (1 + workspace.params.cost_noise * draw_integer(net, 1 << 16) / (100 << 16))
        negative_cost = cost
        if net.constraints.has_vetoes:
            negative_cost = 0.4 * cost if not exact and _is_disjoint_from_on_set(window, row) else FORBIDDEN_COST
        add_variable(problem, row, cost, negative_cost)
        free_slots -= 1
    is_feasible = solve_separation(problem, window.table, window.state.word_count, exact)
    net.state.work += problem.state.work + 20 * problem.state.variable_count
    for j in range(problem.state.variable_count if is_feasible else 0):
        if problem.weight[j] < 0 and problem.negative_cost[j] == FORBIDDEN_COST:  # only rounding errors cause this
            return False
        if net.constraints.has_vetoes and problem.weight[j] < 0:
            problem.weight[j] = VETO
        elif abs(problem.weight[j]) > net.constraints.max_weight:
            return False
    return is_feasible


def is_unchanged(net: Network, workspace: Workspace, root: int, exact: bool) -> bool:
    """Return whether the latest fit equals the current definition of `root`."""
    problem, count, match_count = workspace.problem, 0, 0
    if problem.state.threshold != get_threshold(net, root) or exact != is_linear(net, root):
        return False
    for j in range(problem.state.variable_count):
        count += problem.weight[j] != 0
        for term in get_terms(net, root) if problem.weight[j] != 0 else range(0):
            is_source = net.steps.source[term] == workspace.window.node[problem.signal[j]]
            match_count += is_source and net.steps.weight[term] == problem.weight[j]
    return 1 < match_count == count == count_terms(net, root)


def create_fitted_node(net: Network, workspace: Workspace) -> int:
    """Create and return an unreferenced node for the latest fit."""
    node = create_node(net)
    net.required[node] = workspace.window.state.required
    _write_fit(net, workspace)
    define_node(net, node, workspace.problem.state.threshold, DEFINITION_WINDOW)
    return node


def replace_root(net: Network, workspace: Workspace, root: int, exact: bool) -> None:
    """Replace `root` by the latest fit, which may differ from it on don't cares. `exact` makes it a linear node."""
    window, problem = workspace.window, workspace.problem
    if window.state.is_sampled:
        root = _replace_sampled_root(net, workspace, root, exact)
    count = last_nonzero = 0
    for j in range(problem.state.variable_count):
        if problem.weight[j] != 0:
            count, last_nonzero = count + 1, j
    threshold, weight = problem.state.threshold, problem.weight[last_nonzero] if count else 0
    off, on = int(threshold <= 0), int(weight >= threshold)
    source = window.node[problem.signal[last_nonzero]]
    is_bypassed = (
        count <= 1 and (off <= on or not net.constraints.has_vetoes) and _can_bypass(net, root, source, on - off)
    )
    if window.state.is_sampled:
        if is_bypassed:
            _redirect_fanouts(
                net,
                workspace,
                root,
                source,
                on - off,
                off,
                write_leaf_window(net, source) if count else DEFINITION_WINDOW,
            )
        return
    proof_window = write_proof_window(net, window)
    add_sources_to_proof_window(net, window, proof_window, root)
    if is_bypassed:
        _redirect_fanouts(net, workspace, root, source, on - off, off, proof_window)
    elif _is_completely_specified(window):
        _write_fit(net, workspace)
        define_node(net, root, threshold, proof_window, linear=exact)
    else:
        _redirect_fanouts(
            net, workspace, root, create_fitted_node(net, workspace), factor=1, constant=0, proof_window=proof_window
        )


def _replace_sampled_root(net: Network, workspace: Workspace, root: int, exact: bool) -> int:
    """Redefine `root` if the fit has its signature, or else rewrite its fanout. Return the node that holds the fit."""
    savepoint, new_node = create_savepoint(net), create_fitted_node(net, workspace)
    update_signature(net, workspace.samples, new_node)
    if has_different_signature(workspace.samples, new_node, root):
        substitute_root(net, workspace.samples, workspace.region, new_node)
        return new_node
    discard_steps(net, savepoint)
    _write_fit(net, workspace)
    define_node(net, root, workspace.problem.state.threshold, NO_WINDOW, linear=exact)
    return root


def prove_since(net: Network, workspace: Workspace, savepoint: Savepoint) -> bool:
    """Return whether the solver proves all steps from sampled windows since `savepoint`."""
    return prove_steps(net, workspace.samples, savepoint.steps)


def _can_bypass(net: Network, root: int, source: int, factor: int) -> bool:
    """Return whether every fanout of `root` can read `factor * source` instead. A complemented output needs a unit."""
    term, capacity = net.first_fanout[root], MAX_MOVE_TERMS // 2
    while term >= 0:
        fanout = net.term_owner[term]
        capacity -= max(count_terms(net, fanout), MAX_MOVE_TERMS // MAX_MOVE_STEPS)
        if capacity < 0 or (is_port(net, fanout) and factor != 1 and (factor == 0 or net.constraints.is_mapped)):
            return False
        for other in get_terms(net, fanout):
            weight = net.steps.weight[other] + factor * net.steps.weight[term]
            if (
                net.steps.source[other] == source
                and abs(weight) > net.constraints.max_weight
                and not is_veto(net, weight)
            ):
                return False
        term = net.next_fanout[term]
    return True


def _is_completely_specified(window: Window) -> bool:
    """Return whether the target has no don't cares."""
    rows = -1
    for word in range(window.state.word_count):
        rows &= window.table[ON, word] | window.table[OFF, word]
    return rows == -1


def _redirect_fanouts(
    net: Network, workspace: Workspace, old: int, new: int, factor: int, constant: int, proof_window: int
) -> None:
    """Make every fanout of `old` read `factor * new + constant` instead, justified by `proof_window`."""
    term = -1 if workspace.window.state.is_sampled else net.first_fanout[old]
    while term >= 0:
        add_sources_to_proof_window(net, workspace.window, proof_window, net.term_owner[term])
        term = net.next_fanout[term]
    while net.first_fanout[old] >= 0:
        fanout, weight = net.term_owner[net.first_fanout[old]], net.steps.weight[net.first_fanout[old]]
        for term in get_terms(net, fanout):
            if net.steps.source[term] != old:
                add_term(net, net.steps.source[term], net.steps.weight[term])
        accumulate_term(net, new, factor * weight)
        define_node(net, fanout, get_threshold(net, fanout) - constant * weight, proof_window, is_linear(net, fanout))


def _write_fit(net: Network, workspace: Workspace) -> None:
    """Add the nonzero terms of the latest fit to the open step."""
    problem = workspace.problem
    for j in range(problem.state.variable_count):
        if problem.weight[j] != 0:
            add_term(net, workspace.window.node[problem.signal[j]], problem.weight[j])


def _is_disjoint_from_on_set(window: Window, row: int) -> bool:
    """Return whether the divisor in `row` is 0 on the target's whole on-set, so that it can be a veto."""
    word = 0
    while word < window.state.word_count and not window.table[row, word] & window.table[ON, word]:
        word += 1
    return word == window.state.word_count


def _is_in_parity_span(net: Network, workspace: Workspace) -> bool:
    """Return whether the target may be a sum of divisors modulo 2: a fast necessary condition for an exact fit."""
    window, count = workspace.window, 1
    workspace.basis[0] = _hash_row(window, ON) ^ _hash_row(window, OFF)
    for row in range(FIRST_DIVISOR, window.state.end):
        if not workspace.excluded[row]:
            workspace.basis[count] = _reduce_vector(workspace.basis, count, _hash_row(window, row))
            count += workspace.basis[count] != 0
    net.state.work += count * (count + 2 * window.state.word_count)
    return _reduce_vector(workspace.basis, count, _hash_row(window, ON)) == 0


def _hash_row(window: Window, row: int) -> int:
    """Return a 64-bit hash of the table in `row` that is linear over XOR."""
    digest = 0
    for word in range(window.state.word_count):
        digest ^= window.table[row, word]
        digest ^= digest << 13
        digest ^= digest >> 7 & 0x01FF_FFFF_FFFF_FFFF
        digest ^= digest << 17
    return digest


def _reduce_vector(basis: Integers, count: int, vector: int) -> int:
    """Return `vector` reduced over GF(2) by the first `count` vectors of `basis`."""
    for i in range(count):
        if vector & basis[i] & -basis[i]:
            vector ^= basis[i]
    return vector
