"""A gate network as Python lists, with the XORs and majorities that its two-input gates form."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from mplogic.synthesis.structural.depth import algebra
from mplogic.synthesis.structural.depth.algebra import Sum
from mplogic.synthesis.structural.network import network
from mplogic.synthesis.structural.network.network import Network
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.passes.gate_recognition import find_small_gates
from mplogic.verification.certificate.steps import MAX_TABLE_LEAVES

_GATES_PER_PATH = 4
"""Allows for an XOR or a majority consisting of several gates."""
Inequality = tuple[tuple[tuple[int, int], ...], int]
"""The (node, weight) pairs and the threshold of a unit."""


class GateView(NamedTuple):
    """A snapshot of a gate network whose nodes are numbered in topological order."""

    nodes: range
    """The nodes other than inputs and ports."""
    output_literals: list[int]
    """The literal of each output."""
    fanouts: list[int]
    sources: list[list[int]]
    definitions: dict[int, tuple[int, Sum]]
    """Per node: a literal, and its definition as one term. For a two-input OR it is the complement, which is a cube."""
    ands: dict[int, tuple[int, ...]]
    """The two literals of each definition that is a two-input cube."""
    xors: dict[int, tuple[int, ...]]
    majorities: dict[int, tuple[int, ...]]
    """The operand literals of each node that is a majority; `xors` has the same for XORs."""


def make_gate_view(rewriter: Rewriter) -> GateView:
    """Return a view of the network of `rewriter`, which must be freshly compacted and have no linear nodes."""
    net, constraints = rewriter.net, rewriter.net.constraints
    node_count, steps = net.used.nodes, network.get_steps(net)
    start, source, weight = steps.start.tolist(), steps.source.tolist(), steps.weight.tolist()
    sources = [source[start[node] : start[node + 1]] for node in range(node_count)]
    output_literals = [
        2 * source[start[port]] + (weight[start[port]] < 0)
        for port in range(constraints.input_count, constraints.ports_end)
    ]
    gates = GateView(
        range(constraints.ports_end, node_count),
        output_literals,
        net.ref_count[:node_count].tolist(),
        sources,
        {},
        {},
        {},
        {},
    )
    for node, threshold in enumerate(steps.threshold[constraints.ports_end :].tolist(), constraints.ports_end):
        weights = [(2 * source[term], weight[term]) for term in range(start[node], start[node + 1])]
        literal, terms = 2 * node, algebra.make_threshold_sum(weights, threshold)
        if len(weights) == 2 and any(core for _, core in terms):
            literal, terms = literal + 1, algebra.complement_term(*terms)
        gates.definitions[node] = literal, terms
        for cube, _ in terms:
            if len(cube) == len(weights) == 2:
                gates.ands[node] = tuple(sorted(cube))
    matches = find_small_gates(rewriter)
    gates.xors.update(matches.xors)
    gates.majorities.update(matches.majorities)
    return gates


def write_definition(
    net: Network, node: int, inequality: Inequality, leaves: Sequence[int] = (), linear: bool = False
) -> None:
    """Append a step that defines `node` as `inequality`. It takes effect when the network is next compacted.

    Unless the node is new, a window over `leaves` must prove the step.
    """
    window = network.begin_proof_window(net, len(leaves))
    for leaf in leaves:
        network.add_window_node(net, window, leaf)
    for source, weight in inequality[0]:
        network.add_term(net, source, weight)
    net.definition[node] = network.write_step(net, node, inequality[1], window, linear)


def create_node(net: Network, inequality: Inequality) -> int:
    """Create a node that computes `inequality`, and return its number."""
    node = int(network.create_node(net))
    write_definition(net, node, inequality)
    return node


def find_window_leaves(gates: GateView, root: int, cut: Collection[int], path_count: int) -> list[int]:
    """Return the leaves of a proof window for `root` over `cut`, which `path_count` paths lead to.

    A leaf that such a path may pass through is omitted.
    """
    leaves = {leaf for leaf in cut if not _is_dominated(gates, leaf, cut, _GATES_PER_PATH * path_count)}
    if len(leaves) <= MAX_TABLE_LEAVES:
        return sorted(leaves)
    # A wide window is proved leaf by leaf, and depth-first order leaves few gates partly evaluated.
    order, seen, stack = [], set(), [root]
    while stack:
        node = stack.pop()
        if node in leaves and node not in seen:
            order.append(node)
        elif node not in seen:
            stack += sorted(gates.sources[node], key=lambda source: (source not in leaves, source))
        seen.add(node)
    return order + sorted(leaves - seen)


def _is_dominated(gates: GateView, root: int, cut: Collection[int], max_gates: int) -> bool:
    """Return whether every path from the inputs to `root` passes another node of `cut`, within `max_gates` gates."""
    stack, seen, min_node = [root], set(cut), max(min(cut), gates.nodes.start - 1)
    while stack:
        node = stack.pop()
        if node <= min_node or len(seen) > len(cut) + max_gates:
            return False
        unvisited = sorted(set(gates.sources[node]) - seen, reverse=True)
        seen.update(unvisited)
        stack += unvisited
    return True
