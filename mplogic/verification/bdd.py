"""Binary decision diagrams, for miters that are too hard for SAT and simulation: wide parities, counts and sums.

An edge is twice a node, plus one for its complement. Node 0 is false, and no low edge is complemented.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mplogic.base import progress
from mplogic.graph.graph import AND, FALSE, TRUE, XOR, Graph, Integers
from mplogic.jit import kernels
from mplogic.verification.equivalence_classes import hash_to_slot

_STEPS_PER_NODE = 8
_STEPS_PER_SLICE = 500_000
_NODE_COUNT, _GATE_INDEX, _STACK_SIZE, _RESULT = range(4)  # indices into `_BddStore.counters`
_UNKNOWN = -1


class _BddStore(NamedTuple):
    nodes: np.ndarray
    """Each row is a variable, a low edge and a high edge.

    Variables are numbered from 1, with the highest at the root.
    """
    unique_table: np.ndarray
    computed_table: np.ndarray
    """Each row is two operands, in descending order for an XOR, and their result."""
    stack: Integers
    """The pending operations. Each row is two operands and the result for their low cofactors."""
    counters: Integers
    edge: Integers
    """The BDD of each node of the graph."""


class Diagrams(NamedTuple):
    """The BDDs of the outputs of a graph."""

    nodes: np.ndarray
    """As in `_BddStore`."""
    roots: list[int | None]
    """The edge of each output, or None if it was not built."""
    inputs: list[int]
    """The input node of each variable."""


def build_diagrams(
    gates: Graph, max_nodes: int, should_stop: Callable[[], bool], inputs: list[int] | None = None, use_jit: bool = True
) -> Diagrams:
    """Build the outputs of `gates`, which has only two-input gates, as far as about `max_nodes` BDD nodes allow.

    `inputs` lists the input nodes from the bottom variable to the top. The default is depth-first order.
    """
    default_inputs, order = _order_depth_first(gates)
    inputs = default_inputs if inputs is None else inputs
    capacity = 1 << (max_nodes + len(inputs)).bit_length()
    nodes, unique_table, computed_table = (
        np.zeros((capacity, 3), np.int32),
        np.zeros(2 * capacity, np.int32),
        np.zeros((capacity // 2, 3), np.int32),
    )
    stack, counters = np.zeros((len(inputs) + 2, 3), np.int64), np.array([len(inputs) + 1, 0, 0, _UNKNOWN])
    store = _BddStore(nodes, unique_table, computed_table, stack, counters, np.full(gates.node_count, _UNKNOWN))
    store.edge[[0, *inputs]] = 2 * np.arange(len(inputs) + 1)
    nodes[1 : len(inputs) + 1, 0], nodes[1 : len(inputs) + 1, 2] = range(1, len(inputs) + 1), TRUE
    for _ in range(1 + _STEPS_PER_NODE * capacity // _STEPS_PER_SLICE):
        progress.report_progress("building decision diagrams", counters[_GATE_INDEX] / max(len(order), 1))
        if not kernels.select_kernel(_build_slice, use_jit, if_cached=True)(store, gates, order) or should_stop():
            break
    roots = [None if (edge := int(store.edge[x >> 1])) == _UNKNOWN else edge ^ x & 1 for x in gates.outputs.tolist()]
    return Diagrams(nodes, roots, inputs)


def decide_outputs(gates: Graph, max_nodes: int, should_stop: Callable[[], bool]) -> tuple[list[int], list[int] | None]:
    """Return the outputs of `gates` that are proved false, and an input row that makes one true, or None.

    `gates` has only two-input gates. Outputs that need more than about `max_nodes` BDD nodes stay undecided.
    """
    nodes, roots, inputs = build_diagrams(gates, max_nodes, should_stop)
    edges = {x: edge for x, edge in zip(gates.outputs.tolist(), roots, strict=True) if edge is not None}
    if edge := max(edges.values(), default=FALSE):
        row = [0] * gates.input_count
        while edge != TRUE:
            variable, low, high = nodes[edge >> 1].tolist()
            row[inputs[variable - 1] - 1] = int(low ^ edge & 1 == FALSE)
            edge = low ^ edge & 1 or high ^ edge & 1
        return [], row
    return list(edges), None


def _order_depth_first(gates: Graph) -> tuple[list[int], Integers]:
    """Return the inputs and gates of the outputs' cones, deeper fan-in first, to keep related inputs adjacent."""
    first_gate, fanin_pairs = gates.first_gate, (gates.fanin >> 1).reshape(-1, 2).tolist()
    level = [0] * first_gate
    for a, b in fanin_pairs:
        level.append(1 + max(level[a], level[b]))
    pending = sorted((gates.outputs >> 1).tolist(), key=level.__getitem__, reverse=True)
    visited, inputs, order = {0}, [], []
    while pending:
        if (node := pending.pop()) < 0:
            order.append(~node)
        elif node not in visited:
            visited.add(node)
            if node < first_gate:
                inputs.append(node)
            else:
                pending += ~node, *sorted(fanin_pairs[node - first_gate], key=level.__getitem__)
    return inputs, np.array(order, np.int64)


def _build_slice(store: _BddStore, gates: Graph, order: Integers) -> bool:
    """Kernel: continue building the gates in `order` for one slice.

    Return False once all are built or `store` is full.
    """
    stack, counters, edge = store.stack, store.counters, store.edge
    for _ in range(_STEPS_PER_SLICE):
        if counters[_GATE_INDEX] == len(order) or counters[_NODE_COUNT] == len(store.nodes):
            return False
        gate, stack_size, result = order[counters[_GATE_INDEX]], counters[_STACK_SIZE], counters[_RESULT]
        kind = gates.kind[gate]
        if stack_size == 0 and result != _UNKNOWN:
            edge[gate], counters[_RESULT] = result, _UNKNOWN
            counters[_GATE_INDEX] += 1
        elif stack_size == 0:
            a, b = gates.fanin[gates.start[gate]], gates.fanin[gates.start[gate] + 1]
            _begin_operation(store, kind, edge[a >> 1] ^ a & 1, edge[b >> 1] ^ b & 1)
        else:
            f, g, low = stack[stack_size - 1, 0], stack[stack_size - 1, 1], stack[stack_size - 1, 2]
            variable = max(store.nodes[f >> 1, 0], store.nodes[g >> 1, 0])
            if low == _UNKNOWN:
                side, stack[stack_size - 1, 2] = 1 if result == _UNKNOWN else 2, result
                _begin_operation(
                    store, kind, _get_cofactor(store, f, variable, side), _get_cofactor(store, g, variable, side)
                )
            else:
                counters[_STACK_SIZE], counters[_RESULT] = (
                    stack_size - 1,
                    _find_or_add_node(store, variable, low, result),
                )
                slot = hash_to_slot(np.uint64(f), g, len(store.computed_table))
                store.computed_table[slot, 0], store.computed_table[slot, 1], store.computed_table[slot, 2] = (
                    f,
                    g,
                    counters[_RESULT],
                )
    return True


def _begin_operation(store: _BddStore, kind: int, f: int, g: int) -> None:
    """Set the result of the operation `kind` on `f` and `g` if it is trivial or cached, and otherwise push it."""
    counters, computed_table = store.counters, store.computed_table
    f, g = min(f, g), max(f, g)
    if f <= TRUE or f ^ g <= 1:
        counters[_RESULT] = f ^ g if kind == XOR else FALSE if f == FALSE or f ^ g == 1 else g
        return
    if kind != AND:
        f, g = g, f
    slot = hash_to_slot(np.uint64(f), g, len(computed_table))
    if computed_table[slot, 0] == f and computed_table[slot, 1] == g:
        counters[_RESULT] = computed_table[slot, 2]
        return
    stack_size = counters[_STACK_SIZE]
    store.stack[stack_size, 0], store.stack[stack_size, 1], store.stack[stack_size, 2] = f, g, _UNKNOWN
    counters[_STACK_SIZE], counters[_RESULT] = stack_size + 1, _UNKNOWN


def _get_cofactor(store: _BddStore, edge: int, variable: int, side: int) -> int:
    """Return the low (`side` 1) or high (`side` 2) cofactor of `edge` with respect to the top `variable`."""
    return store.nodes[edge >> 1, side] ^ edge & 1 if store.nodes[edge >> 1, 0] == variable else edge


def _find_or_add_node(store: _BddStore, variable: int, low: int, high: int) -> int:
    """Return the canonical edge for `high if variable else low`."""
    nodes, unique_table, flip = store.nodes, store.unique_table, low & 1
    if low == high:
        return low
    low, high = low ^ flip, high ^ flip
    if low == FALSE and high == TRUE:
        return 2 * variable + flip
    slot = hash_to_slot(np.uint64(low << 32 | high), variable, len(unique_table))
    while unique_table[slot]:
        node = unique_table[slot]
        if nodes[node, 0] == variable and nodes[node, 1] == low and nodes[node, 2] == high:
            return 2 * node + flip
        slot = slot + 1 & len(unique_table) - 1
    node = store.counters[_NODE_COUNT]
    unique_table[slot] = node
    nodes[node, 0], nodes[node, 1], nodes[node, 2] = variable, low, high
    store.counters[_NODE_COUNT] += 1
    return 2 * node + flip
