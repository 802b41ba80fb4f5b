"""Conversion of graphs and indexed nets to networks, and of networks back to indexed nets."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mplogic.graph.bit_sliced import add_masked, broadcast_lanes, compare_lanes
from mplogic.graph.bits import create_input_words
from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import AND, OR, THRESHOLD, Graph, Integers
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.initial_graphs import InitialGraph
from mplogic.synthesis.structural.network.cost_model import (
    INFEASIBLE,
    MAX_SPLIT_WEIGHT_SUM,
    MAX_WEIGHT_SUM,
    VETO,
    Constraints,
    compute_unit_cost,
    is_unit_allowed,
)
from mplogic.synthesis.structural.network.network import Network, is_linear, is_port, is_veto, sort_topologically
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.network.transactions import flatten_node
from mplogic.synthesis.structural.windows.simplex import (
    OFF,
    ON,
    Problem,
    add_variable,
    create_problem,
    solve_separation,
)
from mplogic.verification.certificate.checker import Proof
from mplogic.verification.certificate.polynomials import Equation
from mplogic.verification.certificate.steps import Steps, create_equations
from mplogic.verification.certificate.structural_hashing import MAX_COMPARED_SOURCES

MAX_SPLIT_FANIN = 1000
"""A wider AND or OR is not decomposed, since collapsing could not reassemble it."""


def create_initial_proof(initial: InitialGraph, constraints: Constraints) -> Proof:
    """Return a proof whose equations are the graph of `initial`, decomposed into two-input gates.

    Inequalities and wide gates stay atomic if they satisfy `constraints` and read no signal twice.
    """
    graph, sizes = initial.graph, np.diff(initial.graph.start)
    is_atomic = (graph.kind == THRESHOLD) & (not initial.expands_inequalities)
    is_atomic |= np.isin(graph.kind, [AND, OR]) & (sizes > (2 if initial.keeps_wide_gates else MAX_SPLIT_FANIN))
    is_split = is_atomic & (graph.kind == THRESHOLD) & initial.splits_by_counting
    is_atomic &= (sizes > 2) & (is_split | (sizes <= constraints.max_fanin))
    for node in np.flatnonzero(is_atomic).tolist():
        weights = graph.weight[graph.start[node] : graph.start[node + 1]]
        threshold = {AND: len(weights), OR: 1}.get(graph.kind[node], graph.threshold[node])
        is_sum_in_range = np.abs(weights).sum() + abs(threshold) < MAX_WEIGHT_SUM // 2
        is_atomic[node] = is_sum_in_range and weights.all()
        if not (is_split[node] and np.abs(weights).sum() <= MAX_SPLIT_WEIGHT_SUM):
            is_atomic[node] &= is_unit_allowed(constraints, weights.tolist(), int(threshold), any_phase=True)
    while True:
        proof = Proof.from_graph(graph, is_atomic)
        first = proof.equations.start[constraints.ports_end : constraints.ports_end + is_atomic.sum() + 1].tolist()
        has_duplicates = [len(set(proof.equations.source[a:b].tolist())) < b - a for a, b in pairwise(first)]
        if not any(has_duplicates):
            return proof
        is_atomic[np.flatnonzero(is_atomic)[has_duplicates]] = False


def to_graph(equations: Sequence[Equation], outputs: Sequence[int], leaves: Sequence[int]) -> Graph:
    """Return the graph that computes the literals `outputs` of a network from the literals `leaves`, which cut it."""
    builder = GraphBuilder()
    literals, stack = {leaf >> 1: builder.create_input() ^ leaf & 1 for leaf in leaves}, [x >> 1 for x in outputs]
    while stack:
        if (node := stack.pop()) in literals:
            continue
        sources, weights, threshold, _ = equations[node]
        if missing := [source for source in sources if source not in literals]:
            stack += [node, *missing]
            continue
        fanins = [literals[source] ^ (weight < 0) for source, weight in zip(sources, weights, strict=True)]
        threshold, weights = threshold - sum([min(weight, 0) for weight in weights]), list(map(abs, weights))
        if 0 < threshold <= min(weights, default=0):
            literals[node] = builder.create_or(fanins)
        elif sum(weights) - min(weights, default=0) < threshold <= sum(weights):
            literals[node] = builder.create_and(fanins)
        else:
            literals[node] = builder.create_threshold(fanins, weights, threshold)
    return builder.build_graph([literals[x >> 1] ^ x & 1 for x in outputs])


def to_steps(indexed_net: IndexedNet) -> Steps:
    """Return one step for each input, port and unit of `indexed_net`."""
    input_count, port_count = indexed_net.input_count, len(indexed_net.outputs)
    units = (
        [IndexedUnit((), 0)] * input_count
        + [IndexedUnit(((signal, 1),), 1) for signal in indexed_net.outputs]
        + list(indexed_net.units)
    )
    terms = [[*unit.terms, *((signal, VETO) for signal in unit.vetoes)] for unit in units]
    signal, weight = np.array([term for unit_terms in terms for term in unit_terms], np.int64).reshape(-1, 2).T.copy()
    threshold = np.array([unit.threshold for unit in units], np.int64)
    port_flags = np.repeat([0, 1, 0], [input_count, port_count, len(indexed_net.units)])
    return create_equations(
        np.cumsum([0, *map(len, terms)]), signal + port_count * (signal >= input_count), weight, threshold, port_flags
    )


def extract_indexed_net(rewriter: Rewriter) -> tuple[IndexedNet, list[int]]:
    """Return the network's units, with linear nodes substituted, and the network node of each unit."""
    constraints, state = rewriter.net.constraints, rewriter.net.state
    records = np.zeros(2 * state.synapses + 5 * (state.units + constraints.ports_end), np.int64)
    numbers = records[: rewriter.run_kernel(_flatten_all, create_problem(), _create_table(), records)].tolist()
    forms, offset = {}, 0
    while offset < len(numbers):
        node, threshold, count = numbers[offset : offset + 3]
        forms[node] = (
            threshold,
            numbers[offset + 3 : offset + 3 + count],
            numbers[offset + 3 + count : offset + 3 + 2 * count],
        )
        offset += 3 + 2 * count
    output_nodes = [forms.pop(port)[1][0] for port in range(constraints.input_count, constraints.ports_end)]
    used = set(output_nodes)  # a unit is dropped if its weights cancel in every sum
    for node in reversed(forms):
        if node in used:
            used.update(forms[node][1])
    nodes = [node for node in forms if node in used]
    signal = {node: index for index, node in enumerate([*range(constraints.input_count), *nodes])}
    units = []
    for threshold, sources, weights in map(forms.__getitem__, nodes):
        terms = sorted(zip([signal[source] for source in sources], weights, strict=True))
        vetoes = tuple([source for source, weight in terms if weight < 0]) if constraints.has_vetoes else ()
        units.append(
            IndexedUnit(tuple([term for term in terms if term[1] > 0] if vetoes else terms), threshold, vetoes)
        )
    return IndexedNet(constraints.input_count, tuple(units), tuple(signal[node] for node in output_nodes)), nodes


def _flatten_all(net: Network, problem: Problem, table: Integers, records: Integers) -> int:
    """Write to `records` the node, threshold, fan-in, sources and weights of each port and unit. Return the length."""
    end = 0
    for node in net.order[: sort_topologically(net)]:
        if is_port(net, node) or not is_linear(net, node):
            count = flatten_node(net, node)
            if 1 < count <= MAX_COMPARED_SOURCES:
                _minimize_weights(net, problem, table, count)
            records[end], records[end + 1], records[end + 2] = node, net.state.flat_threshold, count
            for i in range(count):
                records[end + 3 + i] = net.scratch.flat_source[i]
                records[end + 3 + count + i] = net.scratch.flat_weight[i]
            end += 3 + 2 * count
    return end


def _create_table() -> Integers:
    """Return a truth table with the rows ON and OFF, followed by one row per variable."""
    variables = create_input_words(MAX_COMPARED_SOURCES)[::-1].view(np.int64)
    return np.concatenate([variables[:2], variables])


def _minimize_weights(net: Network, problem: Problem, table: Integers, count: int) -> None:
    """Minimize the `count` weights of the most recently flattened unit, if the result satisfies the constraints."""
    weights, threshold, words, total = net.scratch.flat_weight, net.state.flat_threshold, 1 << max(count - 6, 0), 0
    problem.state.variable_count = 0
    for i in range(count):
        if not is_veto(net, weights[i]):
            total += abs(weights[i])
            add_variable(problem, 2 + i, 1 + i / 997, 1 + i / 991)
    if total == problem.state.variable_count:
        return
    for word in range(words):
        sums = broadcast_lanes(0)
        for j in range(problem.state.variable_count):
            sums = add_masked(sums, table[problem.signal[j], word], weights[problem.signal[j] - 2])
        table[ON, word] = compare_lanes(sums, threshold)
        table[OFF, word] = ~table[ON, word]
    if (
        not solve_separation(problem, table, words, exact=False)
        or problem.state.active_count < problem.state.variable_count
    ):
        return
    new_weights = problem.active_weight
    for i in range(count):
        new_weights[i] = weights[i]
    for j in range(problem.state.variable_count):
        new_weights[problem.signal[j] - 2], total = problem.weight[j], total - abs(problem.weight[j])
    if (
        total > 0
        and compute_unit_cost(net.constraints, new_weights, count, problem.state.threshold, linear=False) != INFEASIBLE
    ):
        net.state.flat_threshold = problem.state.threshold
        for i in range(count):
            weights[i] = new_weights[i]
