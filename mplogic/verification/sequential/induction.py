"""Signal correspondence (van Eijk): find candidate equivalences by simulation, and prove them by induction.

The candidates are proved together: if all of them hold in the first `depth` steps, and after any `depth` steps in which
all held, then they always hold. Each counterexample removes some candidates, until the remaining set is inductive.
"""

from collections.abc import Callable

import numpy as np

from mplogic.base import progress
from mplogic.graph.bits import ONES, Words, pack_bits
from mplogic.graph.gates import expand_gates
from mplogic.graph.graph import Graph
from mplogic.graph.subgraphs import remove_dangling
from mplogic.simulation.bit_parallel import simulate_graph
from mplogic.verification.sat import Solver
from mplogic.verification.sequential.product import finish_with_registers
from mplogic.verification.sequential.unrolling import Unrolling, WorkBudget

_WORD_COUNT = 8
_INITIAL_STALL_STEPS, _MAX_STALL_STEPS = 32, 4
"""Simulation continues until this many consecutive steps have split no class."""
_MAX_BATCH_SIZE = 16
_MAX_CONFLICTS = 5_000
_HASH_MULTIPLIER = np.uint64(0x9E37_79B9_7F4A_7C15)


def merge_equivalent_signals(
    machine: Graph, depth: int, budget: WorkBudget, require_false_output: bool = False
) -> Graph:
    """Return `machine` with the signals merged that induction over `depth` steps proves equivalent.

    Return it unchanged if `budget` is exhausted or, with `require_false_output`, as soon as its first output is no
    longer a candidate for constant false.
    """
    candidates = _Candidates(machine, budget)
    output = int(machine.outputs[0])

    def is_promising() -> bool:
        return not require_false_output or candidates.find_representatives()[output >> 1] == output & 1

    if not _refine_until_inductive(candidates, depth, budget, is_promising):
        return machine
    unrolling = Unrolling(machine, 1, from_start=False)
    outputs, _ = unrolling.add_frame(candidates.find_representatives())
    return remove_dangling(finish_with_registers(unrolling.gates, outputs, unrolling.state, machine.initial))


def merge_equivalent_registers(graph: Graph, budget: WorkBudget) -> Graph:
    """Return `graph` reading one representative for all registers that are proved equal, complementary or constant."""
    registers = np.arange(1 + graph.input_count, graph.first_gate)
    candidates = _Candidates(expand_gates(graph), budget)

    def is_promising() -> bool:
        return bool((np.array(candidates.find_representatives())[registers] != 2 * registers).any())

    if not _refine_until_inductive(candidates, 1, budget, is_promising):
        return graph
    literals = np.concatenate(
        [candidates.find_representatives()[: graph.first_gate], 2 * np.arange(graph.first_gate, graph.node_count)]
    )
    fanin, outputs, delayed = (literals[x >> 1] ^ (x & 1) for x in (graph.fanin, graph.outputs, graph.delayed))
    return graph._replace(fanin=fanin, outputs=outputs, delayed=delayed)


def _refine_until_inductive(
    candidates: _Candidates, depth: int, budget: WorkBudget, is_promising: Callable[[], bool]
) -> bool:
    """Remove candidates until the others are proved.

    Return False if `budget` runs out or `is_promising` returns false.
    """
    for from_start in True, False:
        while True:
            if not (budget.consume_work(0) and is_promising()):
                return False
            if _check_candidates(candidates, depth, from_start, budget):
                break
    return True


class _Candidates:
    """Candidate equivalences. Nodes with equal signatures were equal, or complementary, in every simulated step."""

    def __init__(self, machine: Graph, budget: WorkBudget) -> None:
        self.machine = machine
        self._budget = budget
        self._generator = np.random.default_rng(0)
        self._all_nodes_graph = machine.to_combinational()._replace(outputs=2 * np.arange(machine.node_count))
        self._signatures = np.zeros(machine.node_count, np.uint64)
        self._start_state = (machine.initial * ONES)[:, None].repeat(_WORD_COUNT, axis=1)
        self._phases = self._simulate_step(self._start_state, self._generate_inputs())[0][:, :1] & np.uint64(1)
        self._simulate_until_stalled(
            self._start_state, self._generate_inputs(), np.full(_WORD_COUNT, ONES), _INITIAL_STALL_STEPS
        )

    def find_representatives(self) -> list[int]:
        """Return for each node the literal of the first node in its candidate class."""
        _, first_nodes, classes = np.unique(self._signatures, return_index=True, return_inverse=True)
        phases = self._phases[:, 0].astype(np.int64)
        return (2 * first_nodes[classes] + (phases ^ phases[first_nodes[classes]])).tolist()

    def isolate_nodes(self, nodes: list[int]) -> None:
        """Move each of `nodes` into a class of its own."""
        self._signatures[nodes] = self._generator.integers(0, 1 << 64, len(nodes), np.uint64)

    def simulate_counterexamples(self, state: Words, inputs: Words, from_start: bool) -> None:
        """Refine the classes with counterexamples, and perturbed copies that satisfy the candidates until the end.

        Every continuation of such a run also satisfies all provable candidates, so random simulation continues from
        there.
        """
        representatives, first_register = np.array(self.find_representatives()), 1 + self.machine.input_count
        if from_start:
            state = self._start_state
        else:
            sources = np.concatenate([np.zeros((first_register, _WORD_COUNT), np.uint64), self._perturb_word(state)])
            state = _read_literals(sources, representatives[first_register : len(sources)])
        valid_mask = np.full(_WORD_COUNT, ONES)
        for step_inputs in inputs[:-1]:
            values, state = self._simulate_step(state, self._perturb_word(step_inputs))
            if from_start:
                self._update_signatures(values, valid_mask)
            else:
                valid_mask &= ~np.bitwise_or.reduce(values ^ _read_literals(values, representatives))
        self._simulate_until_stalled(state, self._perturb_word(inputs[-1]), valid_mask, _MAX_STALL_STEPS)

    def _perturb_word(self, word: Words) -> Words:
        """Return `word` unchanged, followed by copies with progressively fewer bits flipped."""
        noise = self._generator.integers(0, 1 << 64, (len(word), _WORD_COUNT + 1), np.uint64)
        flips = np.bitwise_and.accumulate(noise, axis=1)[:, 1:]
        flips[:, 0] = 0
        return word ^ flips

    def _simulate_until_stalled(self, state: Words, inputs: Words, valid_mask: Words, max_stall_steps: int) -> None:
        """Simulate the runs in `valid_mask` at random until `max_stall_steps` steps in a row split no class."""
        stall_steps, class_count = 0, 0
        while stall_steps < max_stall_steps and self._budget.consume_work(100 + self.machine.node_count // 8):
            values, state = self._simulate_step(state, inputs)
            self._update_signatures(values, valid_mask)
            inputs, previous_count, class_count = (
                self._generate_inputs(),
                class_count,
                int(np.count_nonzero(np.diff(np.sort(self._signatures)))),
            )
            stall_steps = 0 if class_count > previous_count else stall_steps + 1

    def _simulate_step(self, state: Words, inputs: Words) -> tuple[Words, Words]:
        """Return the values of all nodes, and the next state."""
        values = simulate_graph(self._all_nodes_graph, np.concatenate([inputs, state]))
        return values, _read_literals(values, self.machine.delayed)

    def _update_signatures(self, values: Words, valid_mask: Words) -> None:
        for column in ((values ^ self._phases * ONES) & valid_mask).T:
            self._signatures = (self._signatures ^ column) * _HASH_MULTIPLIER
            self._signatures ^= self._signatures >> np.uint64(29)

    def _generate_inputs(self) -> Words:
        return generate_biased_words(self._generator, (self.machine.input_count, _WORD_COUNT))


def _read_literals(values: Words, literals: np.ndarray) -> Words:
    return values[literals >> 1] ^ ((literals & 1).astype(np.uint64) * ONES)[:, None]


def generate_biased_words(generator: np.random.Generator, shape: tuple[int, ...]) -> Words:
    """Return random words.

    In some runs an input is mostly 0 or mostly 1, as a reset or enable must be to reach deep states.
    """
    uniform, *others = generator.integers(0, 1 << 64, (4, *shape), np.uint64)
    low_mask, high_mask = np.random.default_rng(0).integers(0, 1 << 64, (2, *shape[-2:]), np.uint64) & ~np.uint64(
        0xFFFF
    )
    mostly_ones = others[0] | others[1] | others[2]
    return uniform & ~(low_mask & mostly_ones) | high_mask & ~low_mask & mostly_ones


def _check_candidates(candidates: _Candidates, depth: int, from_start: bool, budget: WorkBudget) -> bool:
    """Return whether all candidates hold in the base case (`from_start`) or the inductive step.

    Remove those that fail.
    """
    progress.report_progress("proving by induction")
    machine, representatives, step_count = (
        candidates.machine,
        candidates.find_representatives(),
        depth + (not from_start),
    )
    if not budget.consume_work(2 * step_count * machine.node_count):
        return False
    unrolling = Unrolling(machine, step_count, from_start)
    differences = [list(unrolling.add_frame(representatives)[1].items()) for _ in range(step_count)]
    assumed_count = 0 if from_start else sum(map(len, differences[:-1]))
    nodes, literals = (
        [node for frame in differences for node, _ in frame],
        [difference for frame in differences for _, difference in frame],
    )
    if len(nodes) == assumed_count:
        return True
    with Solver() as solver:
        variables, solver_literals = unrolling.load_cones(solver, literals)
        for difference in solver_literals[:assumed_count]:
            solver.add_clause([-difference])
        rows, undecided = _find_counterexamples(solver, variables, solver_literals[assumed_count:], budget)
    if rows:
        state, inputs = unrolling.split_values(
            pack_bits(np.array([rows[index % len(rows)] for index in range(64)], np.uint8).T), step_count
        )
        candidates.simulate_counterexamples(state, inputs, from_start)
    else:
        candidates.isolate_nodes([nodes[assumed_count + index] for index in undecided])
    return not rows and not undecided


def _find_counterexamples(
    solver: Solver, variables: list[int], differences: list[int], budget: WorkBudget
) -> tuple[list[list[int]], list[int]]:
    """Return up to 64 assignments of `variables` that make one of `differences` true, and the undecided indices."""
    rows: list[list[int]] = []
    undecided: list[int] = []
    pending, batch_size = list(reversed(range(len(differences)))), _MAX_BATCH_SIZE
    while pending and len(rows) < 64:
        batch, selector = pending[-batch_size:], solver.add_variable()
        solver.add_clause([-selector, *(differences[index] for index in batch)])
        is_satisfiable = budget.solve_literal(
            solver, selector, _MAX_CONFLICTS if batch_size == 1 else _MAX_CONFLICTS // 10
        )
        if is_satisfiable:
            values = solver.get_values(variables + [differences[index] for index in pending])
            rows.append(values[: len(variables)])
            pending = [index for index, is_true in zip(pending, values[len(variables) :], strict=True) if not is_true]
        elif is_satisfiable is False:
            del pending[-batch_size:]
            batch_size = min(2 * batch_size, _MAX_BATCH_SIZE)
            for index in batch:
                solver.add_clause([-differences[index]])
        elif not budget.consume_work(0):
            return rows, undecided + pending
        elif batch_size > 1:
            batch_size = 1
        else:
            undecided.append(pending.pop())
        solver.add_clause([-selector])
    return rows, undecided
