"""Count and list the solutions of a graph from its binary decision diagram."""

from collections.abc import Callable

import numpy as np

from mplogic.graph.gates import GateBuilder
from mplogic.graph.graph import FALSE, TRUE, Graph
from mplogic.verification import bdd
from mplogic.verification.queries.collector import Collector

_MAX_THRESHOLD_NODES = 200_000


class _DiagramGates(GateBuilder):
    """Expands a threshold gate along its own BDD, since the BDDs of an adder tree's inner signals can be far larger."""

    def _get_max_bdd_nodes(self, adder_count: int) -> int:
        return max(_MAX_THRESHOLD_NODES - len(self._gate_literals), 0) + super()._get_max_bdd_nodes(adder_count)


def collect_from_diagram(graph: Graph, collector: Collector, max_nodes: int, should_stop: Callable[[], bool]) -> bool:
    """Report every solution of `graph` to `collector`. Return False if its BDD needs more than about `max_nodes`."""
    builder = _DiagramGates(graph.input_count)
    gates = builder.build_graph(builder.add_graph(graph, builder.inputs))
    nodes, (root,), inputs = bdd.build_diagrams(gates, max_nodes, should_stop)
    if root is None:
        return False
    # The inputs that simplification removed are variables above the root.
    columns = [node - 1 for node in inputs]
    columns += sorted(set(range(gates.input_count)) - set(columns))
    collector.add_solutions(_count_paths(nodes, root, len(columns)), lambda: _list_paths(nodes, root, columns))
    return True


def _count_paths(nodes: np.ndarray, root: int, variable_count: int) -> int:
    """Return the number of assignments to `variable_count` variables under which the edge `root` is true."""
    is_reachable, frontier = np.zeros(len(nodes), bool), np.array([root >> 1])
    while len(frontier):
        is_reachable[frontier] = True
        frontier = np.unique(nodes[frontier, 1:] >> 1)
        frontier = frontier[~is_reachable[frontier]]
    total, counts = 1 << variable_count, {0: 0}

    def get_count(edge: int) -> int:
        return total - counts[edge >> 1] if edge & 1 else counts[edge >> 1]

    indices = np.flatnonzero(is_reachable)[1:]  # children precede their parents
    for node, (low, high) in zip(indices.tolist(), nodes[indices, 1:].tolist(), strict=True):
        counts[node] = (get_count(low) + get_count(high)) >> 1
    return get_count(root)


def _list_paths(nodes: np.ndarray, root: int, columns: list[int]) -> np.ndarray:
    """Return the rows under which `root` is true. Variable `v` is the input `columns[v - 1]`."""
    edges, choices = np.array([root]), []
    for variable in range(len(columns), 0, -1):
        is_tested = (nodes[edges >> 1, 0] == variable)[:, None]
        children = np.where(is_tested, nodes[edges >> 1, 1:] ^ edges[:, None] & 1, edges[:, None]).reshape(-1)
        choices.append(np.flatnonzero(children != FALSE).astype(np.int32))
        edges = children[choices[-1]]
    rows, paths = np.empty((len(edges), len(columns)), np.uint8), np.flatnonzero(edges == TRUE)
    for column, choice in zip(columns, reversed(choices), strict=True):
        rows[:, column], paths = choice[paths] & 1, choice[paths] >> 1
    return rows
