"""Vectorized composition of graphs."""

import numpy as np

from mplogic.graph.graph import SOURCE, Graph, Integers, create_two_input_graph, map_literals


class GraphComposer:
    """Builds a combinational graph from other graphs, by array operations rather than node by node.

    >>> from mplogic.graph.graph import AND
    >>> assembly = GraphComposer(3)
    >>> assembly.build_graph(assembly.create_gates(AND, np.array([2, 2]), np.array([4, 7]))).fanin.tolist()
    [2, 4, 2, 7]
    """

    def __init__(self, input_count: int) -> None:
        self._input_count = input_count
        self._node_count = 1 + input_count
        self._subgraphs: list[Graph] = []

    def add_graph(self, graph: Graph, inputs: Integers) -> Integers:
        """Add `graph` with the literals `inputs` as its inputs, and return the literals of its outputs."""
        gate_count = graph.node_count - graph.first_gate
        literal_map = np.concatenate([[0], inputs, 2 * (self._node_count + np.arange(gate_count))]).astype(np.int64)
        self._subgraphs.append(graph._replace(fanin=map_literals(graph.fanin, literal_map)))
        self._node_count += gate_count
        return map_literals(graph.outputs, literal_map)

    def create_gates(self, kind: int, left: Integers, right: Integers) -> Integers:
        """Create a gate of `kind` for each pair `left[i]`, `right[i]`, and return the gates' literals."""
        count = len(left)
        literals = 2 * np.arange(1, 3 * count + 1)
        layer = create_two_input_graph(
            2 * count, np.full(count, kind, np.uint8), literals[: 2 * count], literals[2 * count :]
        )
        return self.add_graph(layer, np.stack([left, right], axis=1).reshape(-1))

    def build_graph(self, outputs: Integers) -> Graph:
        """Return the composed graph, with the literals `outputs` as its outputs."""
        subgraphs, sources = self._subgraphs, np.zeros(1 + self._input_count, np.int64)
        sizes = np.concatenate(
            [[0], sources, *(np.diff(subgraph.start[subgraph.first_gate :]) for subgraph in subgraphs)]
        )
        return Graph(
            input_count=self._input_count,
            kind=np.concatenate(
                [sources + SOURCE, *(subgraph.kind[subgraph.first_gate :] for subgraph in subgraphs)]
            ).astype(np.uint8),
            start=np.cumsum(sizes),
            fanin=np.concatenate([sources[:0], *(subgraph.fanin for subgraph in subgraphs)]),
            weight=np.concatenate([sources[:0], *(subgraph.weight for subgraph in subgraphs)]),
            threshold=np.concatenate([sources, *(subgraph.threshold[subgraph.first_gate :] for subgraph in subgraphs)]),
            outputs=np.ascontiguousarray(outputs, np.int64),
            delayed=np.zeros(0, np.int64),
            initial=np.zeros(0, np.uint8),
        )
