"""Unroll a machine of two-input gates for the SAT solver, and account for the work of the sequential searches."""

from collections.abc import Callable, Sequence

import numpy as np

from mplogic.graph.gates import GateBuilder
from mplogic.graph.graph import AND, FALSE, Graph
from mplogic.graph.subgraphs import remove_dangling
from mplogic.verification.sat import Solver

_CONFLICT_COST = 10
"""The cost of one conflict in a small problem, in gates built."""


class WorkBudget:
    """The remaining work and a stop condition. Work is counted in gates built, so that results are reproducible."""

    def __init__(self, work: float, should_stop: Callable[[], bool] | None = None) -> None:
        self.remaining_work = work
        self.should_stop = should_stop or (lambda: False)

    def consume_work(self, work: float) -> bool:
        """Deduct `work`, and return whether the search may continue."""
        self.remaining_work -= work
        return self.remaining_work >= 0 and not self.should_stop()

    def solve_literal(self, solver: Solver, literal: int, conflict_limit: int | None = None) -> bool | None:
        """Return whether `literal` can be true, or None if that exceeds `conflict_limit` or the remaining work."""
        conflict_cost = _CONFLICT_COST + solver.variable_count // 2_000
        initial_conflicts, affordable_conflicts = solver.conflict_count, int(self.remaining_work // conflict_cost)
        is_satisfiable = solver.solve(
            [literal], min(conflict_limit or affordable_conflicts, affordable_conflicts), self.should_stop
        )
        self.consume_work(
            conflict_cost * (1 + solver.conflict_count - initial_conflicts)
            + bool(is_satisfiable) * solver.variable_count // 20
        )
        return is_satisfiable


class Unrolling:
    """Time frames of `machine`: copies of one step's logic, each of which reads the previous copy's next state.

    The inputs of `gates` are the inputs of each frame, followed by the initial state, which is unused if `from_start`
    is true.
    """

    def __init__(self, machine: Graph, step_count: int, from_start: bool) -> None:
        self.machine = machine
        self.gates = GateBuilder(machine.delay_count + step_count * machine.input_count)
        self.state: list[int] = self.gates.inputs[step_count * machine.input_count :]
        if from_start:
            self.state = machine.initial.tolist()
        self._next_input = 0
        self._gate_fanins = list(
            zip(machine.kind[machine.first_gate :].tolist(), *machine.fanin.reshape(-1, 2).T.tolist(), strict=True)
        )

    def add_frame(self, representatives: Sequence[int] | None = None) -> tuple[list[int], dict[int, int]]:
        """Append a frame.

        Return its outputs, and the XOR of each node with its representative unless they are identical.
        `representatives` has a literal for each node: its own, or an earlier one that its readers use instead.
        """
        machine, gates = self.machine, self.gates
        sources = [FALSE, *gates.inputs[self._next_input : self._next_input + machine.input_count], *self.state]
        self._next_input += machine.input_count
        frame_literals: list[int] = []
        differences = {}
        for node in range(machine.node_count):
            if node < len(sources):
                node_literal = sources[node]
            else:
                kind, a, b = self._gate_fanins[node - len(sources)]
                node_literal = (
                    gates.create_and(frame_literals[a], frame_literals[b])
                    if kind == AND
                    else gates.create_xor(frame_literals[a], frame_literals[b])
                )
            if (
                representatives
                and representatives[node] != 2 * node
                and frame_literals[representatives[node]] != node_literal
            ):
                differences[node], node_literal = (
                    gates.create_xor(node_literal, frame_literals[representatives[node]]),
                    frame_literals[representatives[node]],
                )
            frame_literals += node_literal, node_literal ^ 1
        self.state = [frame_literals[literal] for literal in machine.delayed.tolist()]
        return [frame_literals[literal] for literal in machine.outputs.tolist()], differences

    def load_cones(self, solver: Solver, literals: Sequence[int]) -> tuple[list[int], list[int]]:
        """Encode the cones of `literals` in `solver`.

        Return the solver's literals for the inputs and for `literals`.
        """
        variables = solver.add_variables(len(self.gates.inputs))
        return variables, solver.add_graph(remove_dangling(self.gates.build_graph(literals)), variables)

    def split_values(self, values: np.ndarray, step_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Split `values`, one for each input of `gates`, into the state and a (steps, inputs) array."""
        input_value_count = step_count * self.machine.input_count
        return values[input_value_count:], values[:input_value_count].reshape(
            step_count, self.machine.input_count, *values.shape[1:]
        )
