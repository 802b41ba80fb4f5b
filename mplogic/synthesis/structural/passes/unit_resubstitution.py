"""Resubstitution of units by linear programming, as a stochastic local search.

A move rebuilds a node from other signals of its window. It is accepted if it saves a unit, and also if it adds no unit
and few synapses: such moves change the sharing and the don't cares, which enables later savings. Each move returns
whether it was accepted. A rejected move leaves the network and the window unchanged.
"""

from mplogic.graph.bit_sliced import add_masked, broadcast_lanes, compare_lanes
from mplogic.synthesis.structural.network.cost_model import COST_STEP
from mplogic.synthesis.structural.network.levels import recompute_levels
from mplogic.synthesis.structural.network.network import (
    NO_NODE,
    Network,
    count_terms,
    draw_bernoulli,
    draw_bit,
    draw_integer,
    get_terms,
    has_capacity,
    is_linear,
    is_output_driver,
    is_port,
    sort_topologically,
)
from mplogic.synthesis.structural.network.transactions import (
    Savepoint,
    add_reference,
    advance_cursor,
    create_savepoint,
    remove_reference,
    roll_back,
    update_costs,
)
from mplogic.synthesis.structural.passes.collapse import collapse_node
from mplogic.synthesis.structural.passes.phases import complement_node, invert_source
from mplogic.synthesis.structural.windows.signatures import begin_visit
from mplogic.synthesis.structural.windows.simplex import OFF, ON, compute_sum_extremes
from mplogic.synthesis.structural.windows.threshold_fit import (
    create_fitted_node,
    fit_target,
    is_unchanged,
    prove_since,
    replace_root,
)
from mplogic.synthesis.structural.windows.window import FIRST_DIVISOR, ROOT, add_divisor
from mplogic.synthesis.structural.windows.workspace import (
    SYNAPSE_COST,
    Workspace,
    clear_exclusions,
    ensure_care_set,
    exclude_divisor,
    open_window,
    set_target,
)

_NO_ROW = 0
_LEVEL_BONUS_SYNAPSES = 2
"""The number of synapses that may be added to lower a critical node by one level."""


def run_resubstitution(net: Network, workspace: Workspace, work_limit: int) -> None:
    """Visit the live nodes cyclically until `net.state.work` reaches `work_limit` or capacity runs out."""
    while net.state.work < work_limit and has_capacity(net):
        if workspace.params.reduce_level_percent and net.state.cursor >= net.state.live_count:
            sort_topologically(net)
            net.state.depth_limit = min(net.state.depth_limit, max(recompute_levels(net), 1))
        node = advance_cursor(net)
        if node >= 0:
            begin_visit(net, workspace.samples, node)
            _try_moves(net, workspace, node)


def _try_moves(net: Network, workspace: Workspace, root: int) -> bool:
    """Try the moves on `root` that save a unit, then the neutral ones, until one is accepted.

    Return whether one was.
    """
    params, is_hidden = workspace.params, not is_output_driver(net, root)
    if is_hidden and _eliminate_node(net, workspace, root):
        return True
    if not net.constraints.has_vetoes and draw_bernoulli(net, params.phase_percent):
        _try_phase_changes(net, workspace, root, is_hidden)
        if not net.ref_count[root]:
            return True
    if not _open_window_with_fallback(net, workspace, root, _pick_exclusive_source(net, root)):
        return False
    if is_hidden and _refit_root(net, workspace, root, exact=True, excluded_row=_NO_ROW):
        return True
    ensure_care_set(net, workspace, root)
    mffc_row = _pick_mffc_row(net, workspace, skipped_row=_NO_ROW)
    if mffc_row and _refit_root(net, workspace, root, exact=False, excluded_row=mffc_row):
        return True
    is_critical = net.state.depth_limit > 0 and net.level[root] >= net.required[root]
    if is_critical and draw_bernoulli(net, params.reduce_level_percent) and _reduce_level(net, workspace, root):
        return True
    if mffc_row and draw_bernoulli(net, params.replace_percent) and _replace_hidden_unit(net, workspace, root):
        return True
    if (
        count_terms(net, root) > 2
        and draw_bernoulli(net, params.extract_percent)
        and _extract_hidden_unit(net, workspace, root)
    ):
        return True
    if is_hidden and draw_bernoulli(net, params.split_percent) and _split_root(net, workspace, root):
        return True
    if (
        is_hidden
        and net.constraints.has_vetoes
        and net.ref_count[root] <= workspace.params.max_refit_fanouts
        and draw_bernoulli(net, params.complement_percent)
    ):
        return _complement_root(net, workspace, root)
    if count_terms(net, root) == 0 or not draw_bernoulli(net, params.refit_percent):
        return False
    source = net.steps.source[get_terms(net, root).start + draw_integer(net, count_terms(net, root))]
    excluded_row = workspace.window.row[source] if draw_bernoulli(net, params.exclude_percent) else _NO_ROW
    return _refit_root(net, workspace, root, exact=False, excluded_row=excluded_row)


def _accept_or_roll_back(
    net: Network, workspace: Workspace, savepoint: Savepoint, succeeded: bool, bonus: int = 0
) -> bool:
    """Accept the steps since `savepoint` and return True, or roll them back and return False.

    They are accepted if the move `succeeded`, satisfies the constraints, is proved, and its cost increase minus `bonus`
    passes the random uphill test.
    """
    if succeeded and update_costs(net):
        cost = net.state.cost - savepoint.cost - bonus
        while cost > 0 and draw_bernoulli(net, workspace.params.uphill_percent):
            cost -= COST_STEP
        if cost <= 0 and prove_since(net, workspace, savepoint):
            return True
    roll_back(net, savepoint)
    return False


def _eliminate_node(net: Network, workspace: Workspace, node: int) -> bool:
    """Eliminate `node` by collapsing it into its fanouts, or else by refitting each of them.

    Return whether that succeeded.
    """
    params, savepoint, fanout_count = workspace.params, create_savepoint(net), net.ref_count[node]
    if fanout_count <= params.max_collapse_fanouts and _accept_or_roll_back(
        net, workspace, savepoint, collapse_node(net, node, workspace.params.max_collapse_fanin)
    ):
        return True
    return (
        1 < fanout_count <= workspace.params.max_refit_fanouts
        and draw_bernoulli(net, params.eliminate_percent)
        and _accept_or_roll_back(net, workspace, savepoint, _refit_fanouts(net, workspace, node))
    )


def _try_phase_changes(net: Network, workspace: Workspace, root: int, is_hidden: bool) -> None:
    """Try to invert sources of `root` and, if it `is_hidden` (drives no output), to complement it."""
    for _ in range(2 * (net.constraints.costs.weight > net.constraints.costs.unit)):
        savepoint = create_savepoint(net)
        _accept_or_roll_back(net, workspace, savepoint, invert_source(net, root))
    if is_hidden:
        savepoint = create_savepoint(net)
        _accept_or_roll_back(net, workspace, savepoint, complement_node(net, root))


def _refit_root(net: Network, workspace: Workspace, root: int, exact: bool, excluded_row: int) -> bool:
    """Refit `root` as an `exact` sum or as a unit, without the divisor in `excluded_row` unless that is `_NO_ROW`.

    Return whether the rewrite was accepted.
    """
    clear_exclusions(workspace)
    if excluded_row:
        exclude_divisor(net, workspace, excluded_row)
    set_target(workspace, use_dont_cares=not exact)
    if not fit_target(net, workspace, exact) or is_unchanged(net, workspace, root, exact):
        return False
    savepoint = create_savepoint(net)
    replace_root(net, workspace, root, exact)
    return _accept_or_roll_back(net, workspace, savepoint, succeeded=True)


def _reduce_level(net: Network, workspace: Workspace, root: int) -> bool:
    """Refit `root` one level lower, at a cost of at most a few synapses. Return whether the rewrite was accepted."""
    clear_exclusions(workspace)
    set_target(workspace, use_dont_cares=True)
    required, workspace.window.state.required = workspace.window.state.required, net.level[root] - 1
    is_feasible = fit_target(net, workspace, exact=False)
    workspace.window.state.required = required
    if not is_feasible:
        return False
    savepoint = create_savepoint(net)
    replace_root(net, workspace, root, exact=False)
    costs = net.constraints.costs
    return _accept_or_roll_back(
        net, workspace, savepoint, succeeded=True, bonus=min(_LEVEL_BONUS_SYNAPSES * costs.synapse, costs.unit // 8)
    )


def _complement_root(net: Network, workspace: Workspace, root: int) -> bool:
    """Replace `root` by a unit for its complement. This invalidates the window.

    Return whether the rewrite was accepted.
    """
    clear_exclusions(workspace)
    set_target(workspace, use_dont_cares=True, complement=True)
    if not fit_target(net, workspace, exact=False):
        return False
    savepoint = create_savepoint(net)
    complement = create_fitted_node(net, workspace)
    add_reference(net, complement)
    succeeded = _refit_fanouts(net, workspace, root)
    remove_reference(net, complement)
    return _accept_or_roll_back(net, workspace, savepoint, succeeded)


def _refit_fanouts(net: Network, workspace: Workspace, node: int) -> bool:
    """Refit each fanout of `node` without it. On failure return False; the caller must roll back."""
    for _ in range(2 * workspace.params.max_refit_fanouts):
        term = net.first_fanout[node]
        if term < 0:
            return True
        for _ in range(draw_integer(net, net.ref_count[node])):
            term = net.next_fanout[term]
        fanout = net.term_owner[term]
        if (
            not has_capacity(net)
            or is_port(net, fanout)
            or net.access[fanout]
            or not _open_window_with_fallback(net, workspace, fanout, node)
        ):
            return False
        exclude_divisor(net, workspace, workspace.window.row[node])
        set_target(workspace, use_dont_cares=False)
        exact = is_linear(net, fanout) and fit_target(net, workspace, exact=True)
        if not exact:
            ensure_care_set(net, workspace, fanout)
            set_target(workspace, use_dont_cares=True)
            if not fit_target(net, workspace, exact=False):
                return False
        replace_root(net, workspace, fanout, exact)
    return False


def _replace_hidden_unit(net: Network, workspace: Workspace, root: int) -> bool:
    """Replace one or two units in the MFFC of `root` by a new hidden unit. Return whether the rewrite was accepted."""
    source = _pick_exclusive_source(net, root)
    if source < 0:
        return False
    clear_exclusions(workspace)
    exclude_divisor(net, workspace, workspace.window.row[source])
    second = _pick_mffc_row(net, workspace, workspace.window.row[source])
    if second and draw_bernoulli(net, workspace.params.replace_two_percent):
        exclude_divisor(net, workspace, second)
    return _refit_with_hidden_unit(net, workspace, root, workspace.params.keep_term_percent)


def _extract_hidden_unit(net: Network, workspace: Workspace, root: int) -> bool:
    """Move some terms of `root` to a new hidden unit, which may lower its weights or be shared later.

    Return whether the rewrite was accepted.
    """
    clear_exclusions(workspace)
    return _refit_with_hidden_unit(net, workspace, root, keep_percent=50)


def _refit_with_hidden_unit(net: Network, workspace: Workspace, root: int, keep_percent: int) -> bool:
    """Keep each term of `root` with probability `keep_percent`, and fit a hidden unit to the rows left undecided.

    Return whether the rewrite was accepted.
    """
    window, problem, table, count = workspace.window, workspace.problem, workspace.window.table, 0
    for term in get_terms(net, root):
        row = window.row[net.steps.source[term]]
        if not workspace.excluded[row] and draw_bernoulli(net, keep_percent):
            problem.active_signal[count], problem.active_weight[count] = row, net.steps.weight[term]
            count += 1
    row = FIRST_DIVISOR + draw_integer(net, window.state.end - FIRST_DIVISOR)
    if not workspace.excluded[row] and draw_bernoulli(net, workspace.params.new_term_percent):
        problem.active_signal[count] = row
        problem.active_weight[count] = 1 if net.constraints.has_vetoes or draw_bit(net) else -1
        count += 1
    set_target(workspace, use_dont_cares=True)
    min_on, max_off = compute_sum_extremes(problem, table, window.state.word_count, count)
    as_veto = net.constraints.has_vetoes and draw_bit(net)
    for word in range(window.state.word_count):
        sums = broadcast_lanes(0)
        for i in range(count):
            sums = add_masked(sums, table[problem.active_signal[i], word], problem.active_weight[i])
        undecided_on = table[ON, word] & ~compare_lanes(sums, max_off + 1)
        undecided_off = table[OFF, word] & compare_lanes(sums, min_on)
        table[ON, word], table[OFF, word] = (
            (undecided_off, table[ON, word]) if as_veto else (undecided_on, undecided_off)
        )
    return _add_hidden_unit_and_refit(net, workspace, root, exact=False)


def _split_root(net: Network, workspace: Workspace, root: int) -> bool:
    """Express `root` as an exact sum of a divisor and a new hidden unit, which replaces a unit.

    Return whether the rewrite was accepted.
    """
    window, table = workspace.window, workspace.window.table
    selected = candidate_count = 0
    for row in range(FIRST_DIVISOR, window.state.end):
        both = neither = only_root = only_row = 0
        for word in range(window.state.word_count):
            a, b = table[ROOT, word], table[row, word]
            both, neither, only_root, only_row = both | a & b, neither | ~a & ~b, only_root | a & ~b, only_row | ~a & b
        if only_row == 0 or (not net.constraints.has_vetoes and (both == 0 or neither == 0 or only_root == 0)):
            candidate_count += 1
            selected = row if draw_integer(net, candidate_count) == 0 else selected
    clear_exclusions(workspace)
    mffc_row = _pick_mffc_row(net, workspace, selected)
    if mffc_row and (is_linear(net, root) or draw_bit(net)):
        exclude_divisor(net, workspace, mffc_row)
    if not selected or workspace.excluded[selected]:
        return False
    for word in range(window.state.word_count):
        table[ON, word] = table[ROOT, word] ^ table[selected, word]
        table[OFF, word] = ~table[ON, word]
    return _add_hidden_unit_and_refit(net, workspace, root, exact=True)


def _add_hidden_unit_and_refit(net: Network, workspace: Workspace, root: int, exact: bool) -> bool:
    """Create a hidden unit for the current target, then refit `root` with it as an additional divisor.

    Return whether the rewrite was accepted.
    """
    window, savepoint = workspace.window, create_savepoint(net)
    window.state.required -= 1 - exact
    hidden_unit = create_fitted_node(net, workspace) if fit_target(net, workspace, exact=False) else -1
    window.state.required += 1 - exact
    if hidden_unit < 0:
        return False
    row = add_divisor(net, window, hidden_unit)
    workspace.cost[row], workspace.excluded[row] = SYNAPSE_COST, 0
    set_target(workspace, use_dont_cares=not exact)
    succeeded = fit_target(net, workspace, exact)
    if succeeded:
        replace_root(net, workspace, root, exact)
    window.state.end -= 1
    window.row[hidden_unit] = 0
    return _accept_or_roll_back(net, workspace, savepoint, succeeded)


def _open_window_with_fallback(net: Network, workspace: Workspace, root: int, required_node: int) -> bool:
    """Open a window on `root` that expands `required_node`, or else any window. Return whether one was opened."""
    return open_window(net, workspace, root, required_node) or (
        required_node >= 0 and open_window(net, workspace, root, NO_NODE)
    )


def _pick_exclusive_source(net: Network, root: int) -> int:
    """Return a random source of `root` that has no other fanout, or -1."""
    selected, candidate_count = -1, 0
    for term in get_terms(net, root):
        source = net.steps.source[term]
        if net.ref_count[source] == 1 and source >= net.constraints.input_count:
            candidate_count += 1
            selected = source if draw_integer(net, candidate_count) == 0 else selected
    return selected


def _pick_mffc_row(net: Network, workspace: Workspace, skipped_row: int) -> int:
    """Return the row of a random non-leaf divisor in the root's MFFC other than `skipped_row`, or `_NO_ROW`."""
    selected = candidate_count = 0
    for row in range(FIRST_DIVISOR + workspace.window.state.leaf_count, workspace.window.state.end):
        if workspace.mffc_units[row] >= 0 and row != skipped_row:
            candidate_count += 1
            selected = row if draw_integer(net, candidate_count) == 0 else selected
    return selected
