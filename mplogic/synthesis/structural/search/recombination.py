"""Improving a network with the regions in which an equivalent network, the *donor*, is cheaper.

Nodes of the two with equal signatures are *matched*. Each matched node takes its equation from either network, and any
other node is needed while a selected equation reads it. The cheapest choice is a minimum cut, solved here as a linear
program. The donor is not trusted: the solver proves each equation that is taken from it.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.highs.program import create_program
from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor
from mplogic.synthesis.structural.network import network, transactions
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.windows.patterns import create_patterns, wrap_patterns
from mplogic.synthesis.structural.windows.signatures import create_samples, update_all_signatures
from mplogic.verification.certificate.polynomials import Equation, extract_equations

_EXTRA_PATTERN_WORDS = 48
_CONFLICT_LIMIT = 1_000
_IMPORT_COST = 1e-4
"""A small cost for each imported node, so that a region is imported only if it is strictly cheaper."""


class _Choice(NamedTuple):
    """The variables of the cut. A variable is 1 if its node is taken from the donor, or removed from the base."""

    costs: np.ndarray
    implications: Integers
    """Pairs of variables, of which the first is at most the second."""
    donor_variables: Integers
    """The variable of each node of the donor. A matched node shares it with its match."""


def recombine_networks(base: Rewriter, donor: Rewriter) -> Rewriter:
    """Return a copy of `base` with the cheaper regions of `donor`, or `base`. Both must be mapped and compacted."""
    original, base, donor = base, base.fork_copy(0), donor.fork_copy(0)
    matches = _match_nodes(base, donor)
    regions = _find_cheaper_regions(_create_choice(base, donor, matches))
    if not regions:
        return original
    with base.track_pass("recombining"):
        editor = NetworkEditor(base)
        equations = extract_equations(network.get_steps(donor.net), donor.net.definition[: donor.net.used.nodes])
        for region in regions:
            if not base.deadline.overdue:
                _try_import_region(editor, {node: equations[node] for node in region}, matches)
        base.verify_and_compact()
    return base


def _match_nodes(base: Rewriter, donor: Rewriter) -> dict[int, int]:
    """Return the literal of `base` for each node of `donor` that is an input, a port or has a unique match."""
    constraints = base.net.constraints
    extra_patterns = create_patterns(constraints.input_count, _EXTRA_PATTERN_WORDS, seed=1)
    patterns = wrap_patterns(np.hstack([extra_patterns.value, base.patterns.value, donor.patterns.value]))
    has_free_complements = not (constraints.has_vetoes or constraints.costs.weight)
    literals = [defaultdict[bytes, list[int]](list), defaultdict[bytes, list[int]](list)]
    output_drivers = []
    for rewriter, by_signature in zip((base, donor), literals, strict=True):
        samples, steps = create_samples(rewriter.net, patterns), rewriter.net.steps
        rewriter.run_kernel(update_all_signatures, samples)
        output_drivers.append(set(steps.source[: steps.start[constraints.ports_end]].tolist()))
        for node in range(constraints.ports_end, rewriter.net.used.nodes):
            flip = int(samples.signature[node, 0] & has_free_complements)
            by_signature[(samples.signature[node] ^ -flip).tobytes()].append(2 * node + flip)
    matches = {node: 2 * node for node in range(constraints.ports_end)}
    for signature, (literal, *duplicates) in literals[1].items():
        if not duplicates and len(candidates := literals[0].get(signature, [])) == 1:
            match = candidates[0] ^ literal & 1
            if not (match & 1 and (match >> 1 in output_drivers[0] or literal >> 1 in output_drivers[1])):
                matches[literal >> 1] = match
    return matches


def _create_choice(base: Rewriter, donor: Rewriter, matches: dict[int, int]) -> _Choice:
    """Return the choice between the equations of `base` and `donor`. A node of `base` is its own variable."""
    base_count, donor_count = base.net.used.nodes, donor.net.used.nodes
    donor_variables = base_count + np.arange(donor_count)
    donor_variables[list(matches)] = np.array(list(matches.values())) >> 1
    is_matched = np.zeros(base_count + donor_count, bool)
    is_matched[donor_variables[list(matches)]] = True
    costs, implications = np.zeros(len(is_matched)), []
    for rewriter, variables, sign in (base, np.arange(base_count), -1), (donor, donor_variables, 1):
        steps = network.get_steps(rewriter.net)
        node_costs = 1 - steps.linear if rewriter.counts_units else rewriter.net.node_cost[: len(variables)]
        costs[variables] += sign * node_costs + _IMPORT_COST
        edges = variables[np.column_stack([np.repeat(steps.subject, np.diff(steps.start)), steps.source])]
        implications.append(edges[~is_matched[edges[:, 1]], ::sign])
    costs[: base.net.constraints.input_count] = 1
    return _Choice(costs, np.concatenate(implications), donor_variables)


def _find_cheaper_regions(choice: _Choice) -> list[list[int]]:
    """Return the donor's nodes in each connected part of the cheapest choice, in ascending order."""
    program, variable_count, row_count = create_program(), len(choice.costs), len(choice.implications)
    program.add_columns(choice.costs, np.zeros(variable_count), np.ones(variable_count))
    program.add_rows(
        np.full(row_count, -np.inf),
        np.zeros(row_count),
        2 * np.arange(row_count),
        choice.implications.ravel(),
        np.tile([1.0, -1.0], row_count),
    )
    program.solve()
    if (values := program.get_values()) is None or not (is_selected := values > 0.5).any():
        return []
    edges, labels = choice.implications[is_selected[choice.implications].all(axis=1)], np.arange(variable_count)
    while (labels[edges[:, 0]] != labels[edges[:, 1]]).any():  # importing networkx would take longer than this
        np.minimum.at(labels, edges, labels[edges[:, ::-1]])
        labels = labels[labels]
    regions = defaultdict[int, list[int]](list)
    for node in np.flatnonzero(is_selected[choice.donor_variables]).tolist():
        regions[labels[choice.donor_variables[node]]].append(node)
    return list(regions.values())


def _try_import_region(editor: NetworkEditor, equations: dict[int, Equation], matches: dict[int, int]) -> None:
    """Adopt the donor's `equations`, unless one is unproved, or they form a cycle, break a limit or gain nothing."""
    rewriter, constraints = editor.rewriter, editor.constraints
    savepoint, old_cost, new_literals = transactions.create_savepoint(editor.net), rewriter.cost_key, dict[int, int]()
    for node in sorted(equations, key=lambda node: node < constraints.ports_end):
        sources, weights, threshold, is_linear = equations[node]
        literals = [matches[x] if x in matches else new_literals[x] for x in sources]
        inequality = list(zip(literals, weights, strict=True)), threshold
        if node not in matches:
            new_literals[node] = editor.create_node(inequality)
        if (node in matches or is_linear) and not editor.try_redefine(
            matches[node] if node in matches else new_literals[node], inequality, _CONFLICT_LIMIT, is_linear
        ):
            break
    else:
        rewriter.run_kernel(network.sort_topologically)
        is_acyclic = network.is_sorted(editor.net)
        if is_acyclic and rewriter.run_kernel(transactions.recompute_liveness) and rewriter.cost_key < old_cost:
            return
    editor.roll_back(savepoint)
    rewriter.run_kernel(transactions.recompute_liveness)
