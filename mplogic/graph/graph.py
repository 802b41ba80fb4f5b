"""The logic graph, as flat arrays.

A literal is twice a node's index, plus one if it is complemented. Node 0 is the constant false. It is followed by the
inputs, the delays, and the gates in topological order.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FALSE, TRUE = 0, 1

SOURCE = 0
"""The kind of the constant, the inputs and the delays: nodes that read nothing within a step."""
AND, OR, XOR = 1, 2, 3
"""Gates over any number of literals. With none, AND is true and the others are false."""
THRESHOLD = 4
"""A gate that is true when the weights of its true literals sum to at least its threshold."""

Integers = NDArray[np.int64]


class Graph(NamedTuple):
    """Gates over inputs and one-step delays. Every array is contiguous and is never modified."""

    input_count: int
    kind: NDArray[np.uint8]
    start: Integers
    """Node `n` reads the literals `fanin[start[n]:start[n + 1]]`."""
    fanin: Integers
    weight: Integers
    """The weight of each entry of `fanin`, of either sign. It is 1 unless the gate is a THRESHOLD."""
    threshold: Integers
    """The threshold of each node. It is 0 unless the node is a THRESHOLD."""
    outputs: Integers
    delayed: Integers
    """For each delay, the literal whose value it holds one step later."""
    initial: NDArray[np.uint8]
    """For each delay, its value at step 0."""

    @property
    def node_count(self) -> int:
        return len(self.kind)

    @property
    def delay_count(self) -> int:
        return len(self.delayed)

    @property
    def first_gate(self) -> int:
        return 1 + self.input_count + self.delay_count

    def to_combinational(self) -> Graph:
        """Return the logic of one step: the delays become extra inputs, and their next values extra outputs."""
        return self._replace(
            input_count=self.input_count + self.delay_count,
            outputs=np.concatenate([self.outputs, self.delayed]),
            delayed=self.delayed[:0].copy(),
            initial=self.initial[:0].copy(),
        )


def map_literals(literals: Integers, literal_map: Integers) -> Integers:
    """Translate `literals` to another graph, in which node `n` is the literal `literal_map[n]`."""
    return literal_map[literals >> 1] ^ literals & 1


def create_two_input_graph(input_count: int, kind: NDArray[np.uint8], fanin: Integers, outputs: Integers) -> Graph:
    """Return a combinational graph whose gate `g` has the kind `kind[g]` and reads the two literals `fanin[g]`."""
    source_count, gate_count = 1 + input_count, len(kind)
    return Graph(
        input_count=input_count,
        kind=np.concatenate([np.full(source_count, SOURCE, np.uint8), kind]),
        start=np.concatenate([np.zeros(source_count, np.int64), np.arange(0, 2 * gate_count + 1, 2)]),
        fanin=np.ascontiguousarray(fanin, np.int64).reshape(-1),
        weight=np.ones(2 * gate_count, np.int64),
        threshold=np.zeros(source_count + gate_count, np.int64),
        outputs=np.ascontiguousarray(outputs, np.int64),
        delayed=np.zeros(0, np.int64),
        initial=np.zeros(0, np.uint8),
    )
