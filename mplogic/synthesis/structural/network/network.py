"""The network that the passes rewrite.

A node is a threshold function of other nodes, and never changes its function: a rewrite appends a step with an
equivalent definition. So the list of steps is both the undo log and the derivation that is proved. A *linear* node
equals its weighted sum exactly. It costs no unit, since its fanouts absorb the sum into their own. Outputs are linear
nodes, the *ports*, each of which must reduce to one unit or input.
"""

from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.jit.records import Record, define_record
from mplogic.synthesis.structural.network.cost_model import MAX_WEIGHT_SUM, VETO, Constraints
from mplogic.verification.certificate.steps import Steps, compact_equations, is_topologically_sorted

NO_NODE = -1
DEFINITION_WINDOW = 0
"""The proof window of a step that defines a new node, and so needs no proof."""

MAX_MOVE_STEPS, MAX_MOVE_TERMS = 1000, 16_000
"""The capacity that one move may need."""

WRITABLE, READ_ONLY, INACCESSIBLE = range(3)
"""The values of `Network.access`, for when two cores share a network."""


@define_record
class Usage(Record):
    """The number of array entries in use."""

    nodes: int
    steps: int
    terms: int
    """The count includes the terms of the open step."""
    window_entries: int


@define_record
class NetworkState(Record):
    units: int
    synapses: int
    cost: int
    """Totals over the live nodes, with linear nodes substituted.

    `synapses` and `cost` are valid after `update_costs`.
    """
    live_count: int
    """The number of nodes that the last `sort_topologically` put into `order`."""
    cursor: int
    """The index in `order` of the next node to visit."""
    first_output: int
    """The output at which `sort_topologically` starts."""
    dirty_count: int
    """The number of nodes in `Network.dirty`."""
    depth_limit: int
    """The maximum depth, or 0 for none. Levels are maintained only under a limit."""
    access_violated: int
    """Nonzero if a node that is not `WRITABLE` was rewritten since the last `update_costs`."""
    flat_threshold: int
    """The threshold that the last `flatten_node` computed."""
    random_state: int
    work: int
    """The work done so far, in units of about a nanosecond. Budgets count this, so that results are reproducible."""


class Scratch(NamedTuple):
    """Temporary arrays, indexed by node. The first four are zero between calls."""

    marked: Integers
    terms_visited: Integers
    """The number of the node's terms that a depth-first search has visited."""
    pending_fanouts: Integers
    """The number of the node's fanouts that `flatten_node` has yet to process."""
    coefficient: Integers
    """The node's weight in the sum that is being flattened."""
    stack: Integers
    flat_source: Integers
    flat_weight: Integers
    """`flat_source` and `flat_weight` hold the terms that the last `flatten_node` computed."""


class Network(NamedTuple):
    """The steps, and the current step of each node. A node is *live* while an output depends on it.

    The arrays from `definition` to `is_dirty` are indexed by node.
    """

    constraints: Constraints
    used: Usage
    state: NetworkState
    steps: Steps
    scratch: Scratch
    previous_step: Integers
    """For each step, the step that it replaced, or -1."""
    term_owner: Integers
    next_fanout: Integers
    previous_fanout: Integers
    """For each term of a live node: that node, and the adjacent terms in the fanout list of the term's source."""
    definition: Integers
    """The node's current step."""
    ref_count: Integers
    """The number of live terms that read the node. A port has one reference."""
    first_fanout: Integers
    """The first term of the node's fanout list, or -1."""
    flat_fanin: Integers
    """The node's synapse count, with linear nodes substituted."""
    node_cost: Integers
    """The node's contribution to `state.cost`."""
    level: Integers
    required: Integers
    """The node's required level: the highest that keeps the outputs within the depth limit."""
    access: Integers
    signature_epoch: Integers
    """The epoch of the node's signature, or 0. See `windows/signatures.py`."""
    is_dirty: Integers
    dirty: Integers
    """The nodes whose cost and level `update_costs` must recompute."""
    order: Integers
    """The live nodes other than inputs, in topological order, as of the last `sort_topologically`."""


_ARRAY_FIELDS = Network._fields[Network._fields.index("previous_step") :]


def create_network(steps: Steps, constraints: Constraints) -> Network:
    """Return a network in which step `n` of `steps` defines node `n`. No node is live until `recompute_liveness`."""
    node_count = len(steps.subject)
    used = Usage(nodes=node_count, steps=node_count, terms=len(steps.source), window_entries=len(steps.window_data))
    arrays = dict.fromkeys(_ARRAY_FIELDS, np.zeros(0, np.int64)) | {"definition": np.arange(node_count)}
    return ensure_capacity(Network(constraints, used, NetworkState(), steps, _create_scratch(0), **arrays), 0)


def _create_scratch(node_count: int) -> Scratch:
    return Scratch(*np.zeros((len(Scratch._fields), node_count), np.int64))


def ensure_capacity(net: Network, extra_steps: int) -> Network:
    """Return `net`, with larger arrays if necessary, with capacity for `extra_steps` more steps of typical size."""
    extra_steps += 2 * MAX_MOVE_STEPS

    def grow_array(array: Integers, used: int, extra: int) -> Integers:
        if len(array) >= used + extra:
            return array
        larger = np.zeros(2 * used + 2 * extra, np.int64)
        larger[: used + 1][: len(array)] = array[: used + 1]
        return larger

    nodes, steps, terms, window_entries = net.used.nodes, net.used.steps, net.used.terms, net.used.window_entries
    sizes = dict.fromkeys(["subject", "start", "threshold", "linear", "window", "previous_step"], (steps, extra_steps))
    sizes |= dict.fromkeys(
        ["source", "weight", "term_owner", "next_fanout", "previous_fanout"], (terms, 8 * extra_steps + 16_384)
    )
    sizes["window_data"] = window_entries, 12 * extra_steps + 16_384
    new_steps = Steps(*(grow_array(array, *sizes[name]) for name, array in net.steps._asdict().items()))
    arrays = {name: grow_array(getattr(net, name), *sizes.get(name, (nodes, extra_steps))) for name in _ARRAY_FIELDS}
    node_capacity = len(arrays["definition"])
    scratch = net.scratch if len(net.scratch.stack) == node_capacity else _create_scratch(node_capacity)
    return Network(net.constraints, net.used, net.state, new_steps, scratch, **arrays)


def copy_network(net: Network) -> Network:
    steps, arrays = Steps(*map(np.copy, net.steps)), [getattr(net, name).copy() for name in _ARRAY_FIELDS]
    return Network(
        net.constraints, net.used.copy(), net.state.copy(), steps, _create_scratch(len(net.definition)), *arrays
    )


def has_capacity(net: Network) -> bool:
    """Return whether the arrays are large enough for any one more move."""
    has_step_capacity = net.used.nodes + MAX_MOVE_STEPS < len(net.definition) and net.used.steps + MAX_MOVE_STEPS < len(
        net.previous_step
    )
    return (
        has_step_capacity
        and net.used.terms + MAX_MOVE_TERMS < len(net.term_owner)
        and net.used.window_entries + MAX_MOVE_TERMS < len(net.steps.window_data)
    )


def get_steps(net: Network) -> Steps:
    """Return views of the steps written so far, without the unused capacity."""
    steps, terms, window_entries = net.used.steps, net.used.terms, net.used.window_entries
    ends = steps, steps + 1, steps, steps, steps, terms, terms, window_entries
    return Steps(*(array[:end] for array, end in zip(net.steps, ends, strict=True)))


def get_equations(net: Network) -> Steps:
    """Return the current equation of every node."""
    equations = compact_equations(get_steps(net), net.definition, net.used.nodes, net.order[:0])
    assert equations is not None
    return equations


def draw_integer(net: Network, bound: int) -> int:
    """Return a random integer in `range(bound)`, from a linear congruential generator.

    Its arithmetic is unsigned, since signed overflow is undefined in a kernel.
    """
    state = np.uint64(np.int64(net.state.random_state)) * np.uint64(6364136223846793005) + np.uint64(
        1442695040888963407
    )
    net.state.random_state = int(np.int64(state))
    return int(np.int64(state >> np.uint64(33))) * bound >> 31


def hash_seed(seed: int, stream: int = 0) -> int:
    """Return a random state for `Options.seed`, different for each `stream`. It fits a signed 64-bit integer."""
    return (seed + (stream << 32)) * 0x9E37_79B9_7F4A_7C15 % (1 << 63)


def draw_bernoulli(net: Network, percent: int) -> bool:
    """Return True with a probability of `percent` percent."""
    return draw_integer(net, 100) < percent


def draw_bit(net: Network) -> bool:
    return draw_bernoulli(net, 50)


def get_terms(net: Network, node: int) -> range:
    """Return the indices into `net.steps.source` and `net.steps.weight` of the terms of `node`."""
    step = net.definition[node]
    return range(net.steps.start[step], net.steps.start[step + 1])


def count_terms(net: Network, node: int) -> int:
    step = net.definition[node]
    return net.steps.start[step + 1] - net.steps.start[step]


def get_threshold(net: Network, node: int) -> int:
    return net.steps.threshold[net.definition[node]]


def is_linear(net: Network, node: int) -> bool:
    return net.steps.linear[net.definition[node]] != 0


def is_port(net: Network, node: int) -> bool:
    return net.constraints.input_count <= node < net.constraints.ports_end


def is_output_driver(net: Network, node: int) -> bool:
    term = net.first_fanout[node]
    while term >= 0 and not is_port(net, net.term_owner[term]):
        term = net.next_fanout[term]
    return term >= 0


def is_veto(net: Network, weight: int) -> bool:
    return net.constraints.has_vetoes and weight <= -MAX_WEIGHT_SUM


def create_node(net: Network) -> int:
    """Allocate a node without a step. Its first step must have `DEFINITION_WINDOW`, and cannot claim to be linear."""
    node = net.used.nodes
    net.used.nodes += 1
    net.definition[node] = net.first_fanout[node] = -1
    net.required[node], net.signature_epoch[node] = net.state.depth_limit, 0
    return node


def add_term(net: Network, source: int, weight: int) -> None:
    """Append a term to the open step, which must not have `source` yet."""
    net.steps.source[net.used.terms], net.steps.weight[net.used.terms] = source, weight
    net.used.terms += 1


def accumulate_term(net: Network, source: int, weight: int) -> None:
    """Add `weight` to the term for `source` in the open step, creating or removing the term as necessary."""
    steps, last = net.steps, net.used.terms - 1
    for term in range(steps.start[net.used.steps], last + 1):
        if steps.source[term] == source:
            weight += steps.weight[term]
            steps.source[term], steps.weight[term] = steps.source[last], steps.weight[last]
            net.used.terms = last
            break
    if weight != 0:
        add_term(net, source, VETO if is_veto(net, weight) else weight)


def begin_proof_window(net: Network, leaf_count: int) -> int:
    """Begin a proof window, and return its offset. The first `leaf_count` nodes that are added to it are its leaves.

    The old and the new step must agree for all values of the leaves. The checker finds the nodes above them itself.
    """
    window = net.used.window_entries
    net.steps.window_data[window], net.steps.window_data[window + 1] = leaf_count, 0
    net.used.window_entries += 2
    return window


def add_window_node(net: Network, window: int, node: int) -> None:
    """Append `node` to the most recent proof window, whose offset is `window`."""
    net.steps.window_data[net.used.window_entries] = node
    net.steps.window_data[window + 1] += 1
    net.used.window_entries += 1


def write_leaf_window(net: Network, leaf: int) -> int:
    """Write a proof window with the single leaf `leaf`, and return its offset."""
    window = begin_proof_window(net, 1)
    add_window_node(net, window, leaf)
    return window


def write_step(net: Network, node: int, threshold: int, window: int, linear: bool = False) -> int:
    """Close the open step as a definition of `node` with the proof window `window`. Return it, without applying it."""
    steps, step = net.steps, net.used.steps
    steps.subject[step], steps.threshold[step], steps.linear[step], steps.window[step] = node, threshold, linear, window
    steps.start[step + 1], net.previous_step[step] = net.used.terms, net.definition[node]
    net.used.steps += 1
    return step


def define_without_update(net: Network, node: int, threshold: int, window: int) -> None:
    """Close the open step and make it current without updating liveness.

    The pass must end with `recompute_liveness`.
    """
    net.definition[node] = write_step(net, node, threshold, window)


def sort_topologically(net: Network) -> int:
    """Fill `net.order` with the live nodes, output by output from `state.first_output`, and return their count."""
    count, output_count = 0, net.constraints.ports_end - net.constraints.input_count
    for output in range(output_count):
        net.scratch.stack[0], height = net.constraints.input_count + (output + net.state.first_output) % output_count, 1
        while height:
            node = net.scratch.stack[height - 1]
            if net.scratch.terms_visited[node] == count_terms(net, node):
                net.order[count] = node
                count, height = count + 1, height - 1
                continue
            source = net.steps.source[net.steps.start[net.definition[node]] + net.scratch.terms_visited[node]]
            net.scratch.terms_visited[node] += 1
            if source >= net.constraints.input_count and not net.scratch.marked[source]:
                net.scratch.marked[source], net.scratch.stack[height] = 1, source
                height += 1
    for index in range(count):
        net.scratch.terms_visited[net.order[index]] = net.scratch.marked[net.order[index]] = 0
    net.state.live_count = count
    return count


def is_sorted(net: Network) -> bool:
    """Return whether `net.order` is a topological order, which it is after sorting unless the network has a cycle."""
    order = net.order[: net.state.live_count]
    ranked = compact_equations(get_steps(net), net.definition, net.constraints.input_count, order)
    return ranked is not None and is_topologically_sorted(ranked, net.constraints.input_count)
