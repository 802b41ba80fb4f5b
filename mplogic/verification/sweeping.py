"""SAT sweeping: merge the equivalent nodes of a graph in topological order, so that each proof stays local."""

from collections.abc import Callable, Sequence

import numpy as np

from mplogic.base import progress
from mplogic.base.errors import InternalError
from mplogic.graph.bits import ONES, Words
from mplogic.graph.graph import FALSE, Graph, map_literals
from mplogic.graph.subgraphs import find_transitive_fanin
from mplogic.jit import kernels
from mplogic.verification import sat
from mplogic.verification.equivalence_classes import create_classes, refine_classes
from mplogic.verification.local_merging import create_window, merge_nodes

_NODES_PER_SLICE = 2_000
_CALLS_PER_SOLVER = 100
_INITIAL_CONFLICT_LIMIT = 2_000
"""The conflict limit for one pair in the first pass.

It is high because an undecided pair makes its fan-out hard too.
"""
_SEED = 1943


class Sweeper:
    """Proves every output of a graph of two-input gates false, or finds a row that makes one true."""

    def __init__(self, graph: Graph, conflict_budget: int, should_stop: Callable[[], bool]) -> None:
        self.row: list[int] | None = None
        """A value for each input that makes some output true, once one is found."""
        self.conflict_count = self.wasted_conflicts = 0
        self._graph, self._conflict_budget, self._should_stop = graph, conflict_budget, should_stop
        self._next_node, self._pair_conflict_limit = graph.node_count, 0
        self._classes, self._window = create_classes(graph), create_window(graph.node_count)
        self._split_table = np.full(2 * len(self._classes.table), -1, np.int64)
        self._refine_classes, self._merge_nodes = (
            kernels.get_compiled(refine_classes),
            kernels.get_compiled(merge_nodes),
        )
        self._generator = np.random.default_rng(_SEED)
        self._prover = _ConeSolver(self._classes.kind, self._classes.left, self._classes.right, graph.first_gate)
        self._simulate_rows(np.zeros(graph.input_count, np.uint64))
        self._classes.phase[:], self._classes.representative[:] = self._classes.value, 0
        self._simulate_random_rows()

    def build_reduced_graph(self) -> Graph:
        """Return the graph as merged so far, with only the outputs that are not yet proved false."""
        classes, first_gate = self._classes, self._graph.first_gate
        outputs = classes.outputs
        for _ in range(2):  # the literal that an output was merged into may since have been marked false
            outputs = map_literals(outputs, classes.merged_literal)
        fanin = np.stack([classes.left[first_gate:], classes.right[first_gate:]], axis=1).reshape(-1)
        return self._graph._replace(fanin=fanin, outputs=np.array(sorted(set(outputs.tolist()) - {FALSE}), np.int64))

    def mark_outputs_false(self, outputs: Sequence[int]) -> None:
        """Record that another method has proved these `outputs` of the reduced graph false."""
        for literal in outputs:
            self._classes.merged_literal[literal >> 1] = literal & 1

    def run_pass(self, max_wasted_conflicts: int) -> None:
        """Continue to the end of a pass, or until `wasted_conflicts` reaches `max_wasted_conflicts`."""
        node_count = self._graph.node_count
        if self._next_node == node_count:
            self._begin_pass()
        while (
            self._next_node < node_count
            and self.row is None
            and self.wasted_conflicts < max_wasted_conflicts
            and not self._should_stop()
        ):
            progress.report_progress("proving", self._next_node / node_count)
            end_node = min(self._next_node + _NODES_PER_SLICE, node_count)
            self._next_node = node = self._merge_nodes(self._classes, self._window, self._next_node, end_node)
            if node == end_node:
                continue
            # The last quarter of the budget is reserved for the outputs, which may be easy without the internal pairs.
            conflict_limit = min(
                self._pair_conflict_limit,
                self._conflict_budget * (4 if node in self._output_nodes else 3) // 4 - self.conflict_count,
            )
            if not (node in self._needed_nodes and conflict_limit > 0 and self._decide_pair(node, conflict_limit)):
                self._next_node += 1

    @property
    def is_exhausted(self) -> bool:
        """Whether another pass could prove no more than the last one."""
        return (
            self._next_node == self._graph.node_count
            and max(self.conflict_count, self._pair_conflict_limit) >= self._conflict_budget
        )

    def _begin_pass(self) -> None:
        reduced_graph = self.build_reduced_graph()
        self._needed_nodes = set(find_transitive_fanin(reduced_graph, reduced_graph.outputs.tolist()).tolist())
        self._output_nodes = set((reduced_graph.outputs >> 1).tolist())
        self._next_node, self._pair_conflict_limit = (
            reduced_graph.first_gate,
            10 * self._pair_conflict_limit or _INITIAL_CONFLICT_LIMIT,
        )
        self._classes.table.fill(-1)
        self._prover.reset_solver()  # its clauses predate the merges of the last pass

    def _decide_pair(self, node: int, conflict_limit: int) -> bool:
        """Merge `node` with its representative, or split their class. Return False if the solver could not decide."""
        classes = self._classes
        representative = int(classes.representative[node])
        literal = 2 * representative + int(classes.phase[node] != classes.phase[representative])
        can_differ, used_conflicts = self._prover.can_differ(2 * node, literal, conflict_limit, self._should_stop)
        self.conflict_count += used_conflicts
        if can_differ:
            self._simulate_rows(self._generate_neighbor_rows(*self._prover.get_model()))
            if classes.representative[node] == representative:
                raise InternalError("simulation does not confirm the SAT solver's model")
        elif can_differ is None:
            self.wasted_conflicts += used_conflicts
        else:
            classes.merged_literal[node] = literal
        return can_differ is not None

    def _simulate_rows(self, inputs: Words) -> int:
        """Refine the classes with 64 rows, record any counterexample, and return how many nodes changed class."""
        moved_count = self._refine_classes(self._classes, inputs, self._split_table)
        outputs = self._classes.outputs
        if true_rows := int(
            np.bitwise_or.reduce(self._classes.value[outputs >> 1] ^ ONES * (outputs & 1).astype(np.uint64))
        ):
            self.row = (inputs >> np.uint64(kernels.count_trailing_zeros(true_rows)) & np.uint64(1)).tolist()
        return moved_count

    def _simulate_random_rows(self) -> None:
        """Simulate random rows until they split few classes. Biased inputs reach the ends of long chains of gates."""
        input_count = self._graph.input_count
        for _ in range(100):
            moved_count = 0
            for bias in 1, 1, 2, 3, 4, 6:
                for flips in 0, ONES, ONES * self._generator.integers(0, 2, input_count, np.uint64):
                    sparse_bits = np.bitwise_and.reduce(
                        self._generator.integers(0, 1 << 64, (bias, input_count), np.uint64)
                    )
                    moved_count += self._simulate_rows(sparse_bits ^ flips)
                    if self.row is not None or self._should_stop():
                        return
            if moved_count < 18:  # each row from the solver splits a class, which is now more efficient
                return

    def _generate_neighbor_rows(self, inputs: list[int], values: list[int]) -> Words:
        """Return the solver's row and 63 neighbors that differ from it in one of `inputs`. Other inputs are random."""
        words = self._generator.integers(0, 1 << 64, self._graph.input_count, np.uint64)
        words[inputs] = ONES * np.array(values, np.uint64)
        flipped = self._generator.permutation(inputs)[:63]
        words[flipped] ^= np.uint64(2) << np.arange(len(flipped), dtype=np.uint64)
        return words


class _ConeSolver:
    """A SAT solver that holds only recently queried cones, because the cost of a query grows with the clause count."""

    def __init__(self, kind: np.ndarray, left: np.ndarray, right: np.ndarray, first_gate: int) -> None:
        self._kind, self._left, self._right, self._first_gate = kind.data, left.data, right.data, first_gate
        self.reset_solver()

    def reset_solver(self) -> None:
        self._solver = sat.Solver(lucky=0)
        self._node_variables = {0: -sat.TRUE}
        self._inputs: list[int] = []
        self._call_count = 0

    def can_differ(
        self, x: int, y: int, conflict_limit: int, should_stop: Callable[[], bool]
    ) -> tuple[bool | None, int]:
        """Return whether the literals `x` and `y` can differ (None if undecided), and the conflict count."""
        if self._call_count > _CALLS_PER_SOLVER and len(self._node_variables) > 500:
            self.reset_solver()
        self._call_count += 1
        solver, a, b = self._solver, self._load_cone(x), self._load_cone(y)
        initial_conflicts = solver.conflict_count
        for assumptions in (a, -b), (-a, b):
            if (is_satisfiable := solver.solve(assumptions, conflict_limit, should_stop)) is not False:
                break
            solver.add_clause([-literal for literal in assumptions])
        return is_satisfiable, solver.conflict_count - initial_conflicts

    def get_model(self) -> tuple[list[int], list[int]]:
        """Return the indices of the loaded inputs, and their values."""
        return [node - 1 for node in self._inputs], self._solver.get_values(
            map(self._node_variables.__getitem__, self._inputs)
        )

    def _load_cone(self, literal: int) -> int:
        """Encode the cone of the graph literal `literal`, and return its solver literal."""
        node_variables, left, right, solver = self._node_variables, self._left, self._right, self._solver
        pending = [literal >> 1]
        while pending:
            node = pending[-1]
            if node in node_variables:
                pending.pop()
            elif node < self._first_gate:
                node_variables[node] = solver.add_variable()
                self._inputs.append(node)
            elif (a := node_variables.get(left[node] >> 1)) is None:
                pending.append(left[node] >> 1)
            elif (b := node_variables.get(right[node] >> 1)) is None:
                pending.append(right[node] >> 1)
            else:
                node_variables[node] = solver.add_gate(
                    self._kind[node], -a if left[node] & 1 else a, -b if right[node] & 1 else b
                )
                pending.pop()
        return -node_variables[literal >> 1] if literal & 1 else node_variables[literal >> 1]
