"""The state of SAT sweeping on a graph of two-input gates: candidate and proved equivalences between nodes."""

from typing import NamedTuple

import numpy as np

from mplogic.graph.bits import ONES, Words
from mplogic.graph.graph import AND, Graph, Integers


class EquivalenceClasses(NamedTuple):
    """All fields except the last three have one entry for each node."""

    kind: np.ndarray
    left: Integers
    right: Integers
    """A gate's fan-in literals. Sweeping redirects them to the nodes that they were merged into."""
    merged_literal: Integers
    """The literal that a node is proved to equal. Until the node is merged, that is its own literal."""
    representative: Integers
    """The first node that no simulated row distinguishes from this node or from its complement."""
    phase: Words
    """All ones if the node is true when every input is false. Values are XORed with it before they are compared."""
    value: Words
    level: Integers
    previous_representative: Integers
    """During refinement, the representative of the class that a node has just left."""
    table: Integers
    """The structural hash table of nodes, with -1 in empty slots."""
    outputs: Integers
    first_gate: int


def create_classes(graph: Graph) -> EquivalenceClasses:
    """Return a single class of all nodes. The first simulated row must be all zeros, to set the phases."""
    node_count, first_gate = graph.node_count, graph.first_gate
    left, right, representative, level, previous_representative = np.zeros((5, node_count), np.int64)
    left[first_gate:], right[first_gate:] = graph.fanin[::2], graph.fanin[1::2]
    phase, value = np.zeros((2, node_count), np.uint64)
    table = np.full(2 << node_count.bit_length(), -1, np.int64)
    merged_literal = 2 * np.arange(node_count)
    return EquivalenceClasses(
        graph.kind,
        left,
        right,
        merged_literal,
        representative,
        phase,
        value,
        level,
        previous_representative,
        table,
        graph.outputs,
        first_gate,
    )


def evaluate_gate(kind: int, value: Words, a: int, b: int) -> np.uint64:
    """Return the AND or XOR of the literals `a` and `b`, given the word of each node in `value`."""
    x = value[a >> 1] ^ ONES * np.uint64(a & 1)
    y = value[b >> 1] ^ ONES * np.uint64(b & 1)
    return x & y if kind == AND else x ^ y


def hash_to_slot(key: np.uint64, salt: int, table_size: int) -> int:
    """Return the slot of `key` and `salt` in a hash table. `table_size` must be a power of two."""
    mixed = (key ^ key >> np.uint64(31) ^ np.uint64(salt) << np.uint64(20)) * np.uint64(0x9E37_79B9_7F4A_7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0x9E37_79B9_7F4A_7C15)
    return int(np.int64(mixed >> np.uint64(32))) & table_size - 1


def refine_classes(classes: EquivalenceClasses, inputs: Words, split_table: Integers) -> int:
    """Kernel: simulate 64 rows, given as one word for each input, and split the classes that they distinguish.

    Return the number of nodes whose representative changed. `split_table` is scratch space of twice the size of
    `classes.table`, whose first half must be all -1.
    """
    kind, left, right, value, phase = classes.kind, classes.left, classes.right, classes.value, classes.phase
    merged_literal, representative, previous_representative, table_size = (
        classes.merged_literal,
        classes.representative,
        classes.previous_representative,
        len(classes.table),
    )
    moved_count, used_count = 0, 0
    for node in range(1, len(kind)):
        value[node] = (
            inputs[node - 1] if node < classes.first_gate else evaluate_gate(kind[node], value, left[node], right[node])
        )
        old_representative, word = representative[node], value[node] ^ phase[node]
        if word == value[old_representative] ^ phase[old_representative] or merged_literal[node] != 2 * node:
            continue
        slot = hash_to_slot(word, old_representative, table_size)
        while split_table[slot] >= 0 and (
            previous_representative[split_table[slot]] != old_representative
            or value[split_table[slot]] ^ phase[split_table[slot]] != word
        ):
            slot = slot + 1 & table_size - 1
        if split_table[slot] < 0:
            split_table[slot], previous_representative[node], split_table[table_size + used_count] = (
                node,
                old_representative,
                slot,
            )
            used_count += 1
        representative[node] = split_table[slot]
        moved_count += 1
    for entry in range(used_count):
        split_table[split_table[table_size + entry]] = -1
    return moved_count
