"""Merge nodes without a SAT solver: by structural hashing, and by truth tables over a small common cut."""

from typing import NamedTuple

import numpy as np

from mplogic.graph.bits import ONES, VARIABLE_MASKS
from mplogic.graph.graph import AND, FALSE, TRUE, Integers
from mplogic.verification.equivalence_classes import EquivalenceClasses, evaluate_gate, hash_to_slot

_MAX_TABLE_LEAVES = 12
_MAX_LEAVES = 24
_MAX_GATES = 150
_FROM_NODE, _FROM_OTHER, _FROM_BOTH = 1, 2, 3


class Window(NamedTuple):
    leaves: Integers
    gates: Integers
    """The window's gates in ascending, and therefore topological, order."""
    reached_from: np.ndarray
    """Per node: a bit mask of the compared nodes from which it was reached. It is all 0 between proofs."""


def create_window(node_count: int) -> Window:
    return Window(np.zeros(_MAX_LEAVES + 2, np.int64), np.zeros(_MAX_GATES, np.int64), np.zeros(node_count, np.uint8))


def merge_nodes(classes: EquivalenceClasses, window: Window, first_node: int, end_node: int) -> int:
    """Kernel: merge the nodes in `range(first_node, end_node)`. Return the first that needs SAT, or `end_node`."""
    merged_literal, left, right, phase = classes.merged_literal, classes.left, classes.right, classes.phase
    for node in range(first_node, end_node):
        if merged_literal[node] != 2 * node:
            merged_literal[node] = merged_literal[merged_literal[node] >> 1] ^ merged_literal[node] & 1
            continue
        a, b = merged_literal[left[node] >> 1] ^ left[node] & 1, merged_literal[right[node] >> 1] ^ right[node] & 1
        left[node], right[node] = min(a, b), max(a, b)
        classes.level[node] = 1 + max(classes.level[a >> 1], classes.level[b >> 1])
        equivalent_node = _find_structural_match(classes, node)
        if equivalent_node == node and classes.representative[node] != node:
            equivalent_node = classes.representative[node]
            if not _prove_in_window(classes, window, node, equivalent_node):
                return node
        merged_literal[node] = 2 * equivalent_node + (phase[node] != phase[equivalent_node])
    return end_node


def _find_structural_match(classes: EquivalenceClasses, node: int) -> int:
    """Return the earliest node, possibly `node` itself, that structurally equals `node` or its complement."""
    kind, left, right, table = classes.kind, classes.left, classes.right, classes.table
    a, b = left[node], right[node]
    if a >> 1 == b >> 1:
        return a >> 1 if kind[node] == AND and a == b else 0
    if a <= TRUE:
        return 0 if kind[node] == AND and a == FALSE else b >> 1
    ignored_bits = 0 if kind[node] == AND else 1
    slot = hash_to_slot(np.uint64(a | ignored_bits), b | ignored_bits, len(table))
    while table[slot] >= 0:
        other = table[slot]
        if kind[other] == kind[node] and (left[other] ^ a) | (right[other] ^ b) <= ignored_bits:
            return classes.merged_literal[other] >> 1
        slot = slot + 1 & len(table) - 1
    table[slot] = node
    return node


def _prove_in_window(classes: EquivalenceClasses, window: Window, node: int, other: int) -> bool:
    """Return whether `node` and `other` have matching truth tables over some common cut.

    Two expansion orders are tried.
    """
    leaves, gates, reached_from = window
    for prefer_narrow in range(1, -1, -1):
        leaves[0], leaves[1], reached_from[node], reached_from[other] = node, other, _FROM_NODE, _FROM_OTHER
        leaf_count, gate_count, proved = 2 if other else 1, 0, False
        while True:
            index = _select_leaf(classes, window, leaf_count, prefer_narrow)
            done = index < 0 or gate_count == _MAX_GATES or leaf_count > _MAX_LEAVES
            # A deeper cut proves all that a shallower one does, so tables are compared only before the cut widens.
            if (
                gate_count
                and leaf_count <= _MAX_TABLE_LEAVES
                and (done or _count_new_fanins(classes, reached_from, leaves[index]) == 2)
            ):
                proved = _are_tables_equal(classes, leaves[:leaf_count], gates[:gate_count], node, other)
            if done or proved:
                break
            gate = leaves[index]
            leaf_count -= 1
            leaves[index] = leaves[leaf_count]
            for child in classes.left[gate] >> 1, classes.right[gate] >> 1:
                if not reached_from[child]:
                    leaves[leaf_count] = child
                    leaf_count += 1
                reached_from[child] |= reached_from[gate]
            index = gate_count
            while index and gates[index - 1] > gate:
                gates[index] = gates[index - 1]
                index -= 1
            gates[index] = gate
            gate_count += 1
        reached_from[0] = 0
        for index in range(leaf_count):
            reached_from[leaves[index]] = 0
        for index in range(gate_count):
            reached_from[gates[index]] = 0
        if proved:
            return True
    return False


def _count_new_fanins(classes: EquivalenceClasses, reached_from: np.ndarray, gate: int) -> int:
    return int(reached_from[classes.left[gate] >> 1] == 0) + int(reached_from[classes.right[gate] >> 1] == 0)


def _select_leaf(classes: EquivalenceClasses, window: Window, leaf_count: int, prefer_narrow: int) -> int:
    """Return the index of the leaf to expand, or -1 if all are inputs.

    That is the leaf with the highest level. `prefer_narrow` first favors leaves that add no width, or that only one
    side reads.
    """
    best_index, best_rank = -1, -1
    for index in range(leaf_count):
        leaf = window.leaves[index]
        if leaf >= classes.first_gate:
            rank = classes.level[leaf]
            if prefer_narrow:
                rank += (
                    2 * (2 - _count_new_fanins(classes, window.reached_from, leaf))
                    + (window.reached_from[leaf] != _FROM_BOTH)
                ) << 40
            if rank > best_rank:
                best_index, best_rank = index, rank
    return best_index


def _are_tables_equal(classes: EquivalenceClasses, leaves: Integers, gates: Integers, node: int, other: int) -> bool:
    """Return whether `node` and `other` are equal, up to their phases, for all values of `leaves`."""
    value, phase_difference = classes.value, classes.phase[node] ^ classes.phase[other]
    word_count = 1 << max(len(leaves) - 6, 0)
    for iteration in range(word_count):
        word = iteration * 43 + 21 & word_count - 1  # a permutation of the words that tends to find a difference early
        for index in range(len(leaves)):
            value[leaves[index]] = VARIABLE_MASKS[index] if index < 6 else ONES * np.uint64(word >> index - 6 & 1)
        for gate in gates:
            value[gate] = evaluate_gate(classes.kind[gate], value, classes.left[gate], classes.right[gate])
        if value[node] ^ value[other] != phase_difference:
            return False
    return True
