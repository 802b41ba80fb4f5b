"""The steps of a derivation, and the premise that they start from."""

from typing import NamedTuple

import numpy as np

from mplogic.graph.gates import expand_gates
from mplogic.graph.graph import AND, OR, SOURCE, XOR, Graph, Integers

MAX_TABLE_LEAVES = 14
"""A window with more leaves than this is checked by its partial sums rather than by its truth table."""
NO_WINDOW = -1
"""The window of a step that the solver must prove."""


class Steps(NamedTuple):
    """Step `s` states `subject = [sum(weight * source) >= threshold]` over the terms `start[s]:start[s + 1]`.

    The first step about a node defines it. A later step claims an equivalent equation, for every input.
    Nodes are numbered from 0: the inputs, a port for each output, and then all other nodes.
    """

    subject: Integers
    start: Integers
    threshold: Integers
    linear: Integers
    """1 if the sum is always the threshold or one less, so that the node equals `sum - threshold + 1`."""
    window: Integers
    """The offset of the step's window in `window_data`, or `NO_WINDOW`."""
    source: Integers
    weight: Integers
    window_data: Integers
    """The concatenated windows. Each is a leaf count, a node count, and then those nodes, leaves first."""


def build_premise_equations(graph: Graph, is_atomic: np.ndarray) -> Steps:
    """Return one defining step for each node of `graph`, which has no delays, in node order.

    Inputs get empty steps. A node marked in `is_atomic` stays one equation unless it is an XOR. All other gates are
    decomposed into two-input ANDs.
    """
    input_count, output_count = graph.input_count, len(graph.outputs)
    is_atomic = is_atomic & (graph.kind != XOR) & (graph.kind != SOURCE)
    atomic_sizes = np.diff(graph.start)[is_atomic]
    is_atomic_term = np.repeat(is_atomic, np.diff(graph.start))
    gates = expand_gates(_cut_at_atomic_nodes(graph, is_atomic, is_atomic_term), allow_xor=False)
    and_count = gates.node_count - gates.first_gate
    # The ports are followed by the atomic nodes, the ANDs and the constant false.
    node = np.concatenate([[output_count + gates.node_count - 1], np.arange(gates.node_count - 1)])
    node[1 + input_count :] += output_count
    literal = np.concatenate([gates.outputs, gates.fanin])
    weight = np.concatenate(
        [np.ones(output_count, np.int64), graph.weight[is_atomic_term], np.ones(2 * and_count, np.int64)]
    )
    sizes = np.concatenate([[0] * input_count, [1] * output_count, atomic_sizes, np.full(and_count, 2), [0]]).astype(
        np.int64
    )
    atomic_thresholds = np.select(
        [graph.kind[is_atomic] == AND, graph.kind[is_atomic] == OR], [atomic_sizes, 1], graph.threshold[is_atomic]
    )
    threshold = np.concatenate([[0] * input_count, [1] * output_count, atomic_thresholds, np.full(and_count, 2), [1]])
    threshold = threshold.astype(np.int64)
    subject = np.arange(len(sizes))
    np.subtract.at(threshold, np.repeat(subject, sizes), weight * (literal & 1))
    start, is_port = (
        np.concatenate([[0], np.cumsum(sizes)]),
        (input_count <= subject) & (subject < input_count + output_count),
    )
    return create_equations(start, node[literal >> 1], weight * (1 - 2 * (literal & 1)), threshold, is_port)


def compact_equations(steps: Steps, definition: Integers, fixed_count: int, retained_nodes: Integers) -> Steps | None:
    """Return the equations of the first `fixed_count` nodes and of `retained_nodes`, renumbered in that order.

    `definition` has the step of each node. Return None if one of these nodes has no step, or reads an omitted node.
    """
    nodes = np.concatenate([np.arange(fixed_count), retained_nodes])
    new_index = np.full(len(definition), -1)
    new_index[nodes] = np.arange(len(nodes))
    step = definition[nodes]
    sizes = steps.start[step + 1] - steps.start[step]
    if (step < 0).any():
        return None
    start = np.concatenate([[0], np.cumsum(sizes)])
    terms = np.arange(start[-1]) + np.repeat(steps.start[step] - start[:-1], sizes)
    source = new_index[steps.source[terms]]
    if (source < 0).any():
        return None
    return create_equations(start, source, steps.weight[terms], steps.threshold[step], steps.linear[step])


def is_topologically_sorted(equations: Steps, first_node: int) -> bool:
    """Return whether every node from `first_node` on reads only nodes with lower indices."""
    reader = np.repeat(equations.subject, np.diff(equations.start))
    return bool((equations.source < reader)[equations.start[first_node] :].all())


def splice_equations(first: Steps, second: Steps, from_second: np.ndarray) -> Steps:
    """Merge two sets of equations that share their first `len(from_second)` nodes.

    A shared node takes its equation from `second` where `from_second` is true. The other nodes of `first` keep their
    indices, and those of `second` follow.
    """
    shared_count, first_count = len(from_second), len(first.subject)
    concatenated = create_equations(
        np.concatenate([first.start, first.start[-1] + second.start[1:]]),
        np.concatenate([first.source, second.source + (first_count - shared_count) * (second.source >= shared_count)]),
        np.concatenate([first.weight, second.weight]),
        np.concatenate([first.threshold, second.threshold]),
        np.concatenate([first.linear, second.linear]),
    )
    definition = np.concatenate([first.subject, first_count + second.subject[shared_count:]])
    definition[:shared_count] += first_count * from_second
    result = compact_equations(concatenated, definition, len(definition), definition[:0])
    assert result is not None
    return result


def create_equations(
    start: Integers, source: Integers, weight: Integers, threshold: Integers, linear: np.ndarray
) -> Steps:
    """Return steps that define the nodes from 0 on, one step for each node."""
    subject, empty_window = np.arange(len(threshold)), np.zeros(2, np.int64)
    return Steps(
        subject, start, threshold, linear.astype(np.int64), np.zeros_like(subject), source, weight, empty_window
    )


def _cut_at_atomic_nodes(graph: Graph, is_atomic: np.ndarray, is_atomic_term: np.ndarray) -> Graph:
    """Return `graph` with its atomic nodes as additional inputs, and their fan-ins as additional outputs."""
    if not is_atomic.any():
        return graph
    is_source = is_atomic | (graph.kind == SOURCE)
    order = np.argsort(~is_source, kind="stable")
    new_index = np.argsort(order)

    def renumber_literals(literals: Integers) -> Integers:
        return 2 * new_index[literals >> 1] + (literals & 1)

    return graph._replace(
        input_count=graph.input_count + int(is_atomic.sum()),
        kind=np.where(is_source, SOURCE, graph.kind)[order].astype(np.uint8),
        start=np.concatenate([[0], np.cumsum((np.diff(graph.start) * ~is_atomic)[order])]),
        fanin=renumber_literals(graph.fanin[~is_atomic_term]),
        weight=graph.weight[~is_atomic_term],
        threshold=(graph.threshold * ~is_atomic)[order],
        outputs=renumber_literals(np.concatenate([graph.outputs, graph.fanin[is_atomic_term]])),
    )
