"""Building a `Graph` node by node."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from mplogic.base import limits
from mplogic.graph.graph import AND, FALSE, OR, SOURCE, THRESHOLD, XOR, Graph

_Node = tuple[int, tuple[int, ...], tuple[int, ...], int]  # kind, fanins, weights (of a THRESHOLD), threshold


class GraphBuilder:
    """Creates gates exactly as requested: identical gates are shared, and nothing is simplified.

    Every `create_` method returns a literal, and `literal ^ 1` is its complement. Inputs and delays may be created at
    any time, and keep their order.

    >>> builder = GraphBuilder()
    >>> a, b = builder.create_input(), builder.create_input()
    >>> builder.build_graph([builder.create_and([a, b ^ 1])]).fanin.tolist()
    [2, 5]
    """

    def __init__(self) -> None:
        self._nodes: list[_Node] = [(SOURCE, (), (), 0)]
        self._gate_literals: dict[_Node, int] = {}
        self._inputs: list[int] = []
        self._initial: dict[int, int] = {}
        self._driver: dict[int, int] = {}
        self._delay_lines: dict[tuple[int, int], list[int]] = {}

    def create_input(self) -> int:
        self._inputs.append(self._add_node((SOURCE, (), (), 0)))
        return self._inputs[-1]

    def create_delay(self, initial: int = 0) -> int:
        """Create a register with the value `initial` at step 0, and return its literal.

        `connect_delay` sets its input later, which allows feedback.
        """
        literal = self._add_node((SOURCE, (), (), 0))
        self._initial[literal] = initial
        self._driver[literal] = FALSE
        return literal

    @property
    def delays(self) -> list[int]:
        """The literals of the registers, in their order in the built graph."""
        return list(self._initial)

    def connect_delay(self, delay: int, literal: int) -> None:
        """Make `literal` the next value of the register `delay`."""
        self._driver[delay] = literal

    def create_delay_line(self, literal: int, steps: int, initial: int = 0) -> int:
        """Return `literal` delayed by `steps`, with the value `initial` before the start. Registers are shared."""
        delay_line = self._delay_lines.setdefault((literal, initial), [literal])
        while len(delay_line) <= steps:
            delay_line.append(self.create_delay(initial))
            self.connect_delay(delay_line[-1], delay_line[-2])
        return delay_line[steps]

    def create_and(self, literals: Iterable[int]) -> int:
        return self._create_gate((AND, tuple(literals), (), 0))

    def create_or(self, literals: Iterable[int]) -> int:
        return self._create_gate((OR, tuple(literals), (), 0))

    def create_xor(self, literals: Iterable[int]) -> int:
        return self._create_gate((XOR, tuple(literals), (), 0))

    def create_ite(self, condition: int, then: int, otherwise: int) -> int:
        return self.create_or([self.create_and([condition, then]), self.create_and([condition ^ 1, otherwise])])

    def create_threshold(self, literals: Iterable[int], weights: Iterable[int], threshold: int) -> int:
        """Create the gate `sum(weight * literal) >= threshold`. Return its literal."""
        weights = tuple(weights)
        limits.check_limit(
            sum(map(abs, weights)) + abs(threshold), limits.WEIGHT_SUM, "as the sum of one unit's weights"
        )
        return self._create_gate((THRESHOLD, tuple(literals), weights, threshold))

    def add_graph(self, graph: Graph, inputs: Sequence[int]) -> list[int]:
        """Copy `graph` and its delays over the literals `inputs`, and return the literals of its outputs."""
        delays = [self.create_delay(initial) for initial in graph.initial.tolist()]
        literal_map = [FALSE, *inputs, *delays]
        start, fanin, weight = graph.start.tolist(), graph.fanin.tolist(), graph.weight.tolist()
        gates = zip(graph.kind[len(literal_map) :].tolist(), graph.threshold[len(literal_map) :].tolist(), strict=True)
        for node, (kind, threshold) in enumerate(gates, len(literal_map)):
            span = slice(start[node], start[node + 1])
            literals = tuple([literal_map[x >> 1] ^ (x & 1) for x in fanin[span]])
            literal_map.append(
                self._create_gate((kind, literals, tuple(weight[span]) if kind == THRESHOLD else (), threshold))
            )
        for delay, x in zip(delays, graph.delayed.tolist(), strict=True):
            self.connect_delay(delay, literal_map[x >> 1] ^ (x & 1))
        return [literal_map[x >> 1] ^ (x & 1) for x in graph.outputs.tolist()]

    def build_graph(self, outputs: Iterable[int]) -> Graph:
        """Return the graph with the literals `outputs`.

        Nodes are renumbered, so the builder's literals are invalid in it.
        """
        old_indices = np.array([FALSE, *self._inputs, *self._initial, *self._gate_literals.values()], np.int64) >> 1
        new_indices = np.empty_like(old_indices)
        new_indices[old_indices] = np.arange(len(old_indices))

        def renumber_literals(literals: Iterable[int]) -> np.ndarray:
            array = np.fromiter(literals, np.int64)
            return 2 * new_indices[array >> 1] + (array & 1)

        nodes = [self._nodes[node] for node in old_indices.tolist()]
        sizes = np.array([len(node[1]) for node in nodes], np.int64)
        kind = np.array([node[0] for node in nodes], np.uint8)
        weight = np.ones(sizes.sum(), np.int64)
        weight[np.repeat(kind == THRESHOLD, sizes)] = np.fromiter(chain.from_iterable(n[2] for n in nodes), np.int64)
        return Graph(
            input_count=len(self._inputs),
            kind=kind,
            start=np.concatenate([np.zeros(1, np.int64), np.cumsum(sizes)]),
            fanin=renumber_literals(chain.from_iterable(node[1] for node in nodes)),
            weight=weight,
            threshold=np.array([node[3] for node in nodes], np.int64),
            outputs=renumber_literals(outputs),
            delayed=renumber_literals(self._driver.values()),
            initial=np.array(list(self._initial.values()), np.uint8),
        )

    def _create_gate(self, node: _Node) -> int:
        """Return the literal of the gate `node`, adding it unless an identical gate exists."""
        literal = self._gate_literals.get(node)
        if literal is None:
            literal = self._gate_literals[node] = self._add_node(node)
        return literal

    def _add_node(self, node: _Node) -> int:
        if len(self._nodes) > limits.NODES:
            limits.check_limit(len(self._nodes), limits.NODES, "gates, inputs and registers")
        self._nodes.append(node)
        return 2 * len(self._nodes) - 2
