"""The working state of a move: a window on its root, the cost of each divisor, and the target function."""

from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.synthesis.structural.network.network import (
    Network,
    count_terms,
    draw_bernoulli,
    draw_integer,
    get_terms,
    is_linear,
)
from mplogic.synthesis.structural.params import Params
from mplogic.synthesis.structural.windows import observability
from mplogic.synthesis.structural.windows import window as windows
from mplogic.synthesis.structural.windows.divisors import DivisorSearch, add_distant_leaves, create_divisor_search
from mplogic.synthesis.structural.windows.observability import Region, create_region
from mplogic.synthesis.structural.windows.patterns import Patterns
from mplogic.synthesis.structural.windows.signatures import Samples, create_samples, update_signature
from mplogic.synthesis.structural.windows.simplex import OFF, ON, Problem, create_problem
from mplogic.synthesis.structural.windows.window import (
    CARE,
    FIRST_DIVISOR,
    MAX_FANIN,
    MAX_ROWS,
    ROOT,
    Window,
    create_window,
)

SYNAPSE_COST = 16
"""The cost per synapse of reading a divisor in a fit. `Params` has the other costs."""


class Workspace(NamedTuple):
    """The working state of a move. The arrays are indexed by window row."""

    window: Window
    problem: Problem
    samples: Samples
    region: Region
    divisor_search: DivisorSearch
    mffc_units: Integers
    """For a divisor in the root's MFFC, the number of units that it keeps alive. For any other, -1."""
    excluded: Integers
    cost: Integers
    """The cost of reading the divisor."""
    remaining_refs: Integers
    """The divisor's reference count, without the references from the root and its MFFC."""
    basis: Integers
    """Scratch space for a basis of the divisors over GF(2)."""
    params: Params


def create_workspace(net: Network, patterns: Patterns, output_care: Integers, params: Params) -> Workspace:
    node_count = len(net.definition)
    mffc_units, excluded, cost, remaining_refs, basis = np.zeros((5, MAX_ROWS + 20), np.int64)
    parts = (
        create_window(node_count, output_care),
        create_problem(),
        create_samples(net, patterns),
        create_region(node_count),
    )
    return Workspace(
        *parts, create_divisor_search(node_count), mffc_units, excluded, cost, remaining_refs, basis, params
    )


def open_window(net: Network, workspace: Workspace, root: int, required_node: int) -> bool:
    """Open a window on `root` that expands `required_node` (unless `NO_NODE`).

    Return False if it needs too many leaves.

    Its tables cover all assignments of the leaves or, with probability `sampled_percent`, the sampled patterns. That
    probability falls for a node whose steps the solver has left undecided.
    """
    window, params = workspace.window, workspace.params
    if count_terms(net, root) > MAX_FANIN or (required_node >= 0 and count_terms(net, required_node) > MAX_FANIN):
        return False
    target_leaves = min(params.min_leaves + draw_integer(net, params.extra_leaves + 1), params.max_leaves)
    window.state.required = net.required[root]
    backoff = min(3 * workspace.samples.undecided_count[workspace.samples.state.visited_node], 8)
    sampled_percent = params.sampled_percent >> backoff
    window.state.is_sampled = int(len(window.output_care) == 0 and draw_bernoulli(net, sampled_percent))
    if window.state.is_sampled:
        _fill_sampled_window(
            net, workspace, root, windows.find_cut(net, window, root, required_node, target_leaves, 2 * MAX_FANIN)
        )
    elif not windows.compute_tables(
        net,
        window,
        root,
        required_node,
        target_leaves,
        params.max_leaves if net.constraints.is_mapped else target_leaves,
    ):
        return False
    windows.compute_table(net, window, root, ROOT)
    windows.add_side_divisors(
        net, window, root, min(window.state.end + params.max_side_divisors, MAX_ROWS), params.max_fanouts_visited
    )
    _compute_divisor_costs(net, workspace, root)
    return True


def ensure_care_set(net: Network, workspace: Workspace, root: int) -> None:
    """Compute the care set of `root`, unless the window is sampled and so has it already."""
    if not workspace.window.state.is_sampled:
        windows.compute_care_set(net, workspace.window, root)


def _fill_sampled_window(net: Network, workspace: Workspace, root: int, leaf_count: int) -> None:
    """Add distant divisors to the cut of `leaf_count` leaves, and fill in the signatures and the care set."""
    window, samples, params = workspace.window, workspace.samples, workspace.params
    window.state.word_count, window.state.is_global = len(samples.compatible), 0
    max_nodes = 1 + net.ref_count[root] + draw_integer(net, params.max_region_nodes)
    observability.compute_care_set(net, samples, workspace.region, root, max_nodes, window.table[CARE])
    windows.assign_leaf_rows(
        window, add_distant_leaves(net, window, samples, workspace.divisor_search, params, root, leaf_count)
    )
    for row in range(FIRST_DIVISOR, window.state.end):
        update_signature(net, samples, window.node[row])
        for word in range(window.state.word_count):
            window.table[row, word] = samples.signature[window.node[row], word]
    net.state.work += (window.state.end + params.max_examined_nodes) * max(window.state.word_count - 16, 0)
    windows.add_cone(net, window, root)


def _compute_divisor_costs(net: Network, workspace: Workspace, root: int) -> None:
    """Find the divisors in the MFFC of `root`, and compute the cost of reading each divisor."""
    window, first_inner_row = workspace.window, FIRST_DIVISOR + workspace.window.state.leaf_count
    for row in range(FIRST_DIVISOR, window.state.end):
        workspace.remaining_refs[row] = net.ref_count[window.node[row]]
    for term in get_terms(net, root):
        workspace.remaining_refs[window.row[net.steps.source[term]]] -= 1
    for row in range(window.state.end - 1, first_inner_row - 1, -1):
        if workspace.remaining_refs[row] == 0:
            for term in get_terms(net, window.node[row]):
                workspace.remaining_refs[window.row[net.steps.source[term]]] -= 1
    for row in range(FIRST_DIVISOR, window.state.end):
        node = window.node[row]
        mffc_units = -1
        if workspace.remaining_refs[row] == 0 and node >= net.constraints.input_count:
            mffc_units = int(not is_linear(net, node))
            if row >= first_inner_row:
                for term in get_terms(net, node):
                    mffc_units += max(workspace.mffc_units[window.row[net.steps.source[term]]], 0)
        workspace.mffc_units[row] = min(mffc_units, 8)
        workspace.cost[row] = SYNAPSE_COST * (net.flat_fanin[node] if is_linear(net, node) else 1)
        workspace.cost[row] += workspace.params.mffc_cost * max(mffc_units, 0)
        if mffc_units < 0 and node >= net.constraints.input_count:
            workspace.cost[row] += workspace.params.sharing_cost // max(net.ref_count[node], 1)
    clear_exclusions(workspace)


def clear_exclusions(workspace: Workspace) -> None:
    for row in range(FIRST_DIVISOR, workspace.window.state.end):
        workspace.excluded[row] = 0


def exclude_divisor(net: Network, workspace: Workspace, row: int) -> None:
    """Exclude the divisor in `row`, and those that depend on it, from subsequent fits."""
    window = workspace.window
    workspace.excluded[row] = 1
    for later_row in range(max(row + 1, FIRST_DIVISOR + window.state.leaf_count), window.state.end):
        for term in get_terms(net, window.node[later_row]):
            workspace.excluded[later_row] |= workspace.excluded[window.row[net.steps.source[term]]]


def set_target(workspace: Workspace, use_dont_cares: bool, complement: bool = False) -> None:
    """Set the ON and OFF rows from the root or its `complement`, restricted to the care set if `use_dont_cares`."""
    table = workspace.window.table
    for word in range(workspace.window.state.word_count):
        target, care = table[ROOT, word] ^ -int(complement), table[CARE, word] if use_dont_cares else -1
        table[ON, word], table[OFF, word] = target & care, ~target & care
