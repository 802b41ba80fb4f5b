"""Search for an input sequence that sets a machine's output: by random simulation, by reachability, and by SAT."""

from typing import NamedTuple

import numpy as np

from mplogic.base import progress
from mplogic.graph.bits import pack_bits, unpack_bits
from mplogic.graph.graph import Graph
from mplogic.jit.kernels import count_trailing_zeros
from mplogic.simulation.bit_parallel import simulate_graph
from mplogic.simulation.clocked import ClockedSimulator
from mplogic.verification.sat import Solver
from mplogic.verification.sequential.induction import generate_biased_words
from mplogic.verification.sequential.unrolling import Unrolling, WorkBudget

_MAX_INPUTS = 20
_BATCH_BITS = 1 << 24


class SearchResult(NamedTuple):
    safe_steps: int = 0
    """The number of initial steps in which the output is proved false."""
    inputs: np.ndarray | None = None
    """A (steps, inputs) sequence that makes the output true in its last step, if one was found."""
    state_count: int | None = None
    """The number of reachable states, if the output is false in all of them."""


def search_random_runs(machine: Graph, step_count: int) -> SearchResult:
    word_count = max(1, min(8, (1 << 22) // (step_count * (machine.input_count + 1))))
    inputs = generate_biased_words(np.random.default_rng(1), (step_count, machine.input_count, word_count))
    outputs = ClockedSimulator(machine).run_steps(inputs)[:, 0]
    for step, word in np.argwhere(outputs)[:1].tolist():
        run = np.uint64(count_trailing_zeros(outputs[step, word]))
        return SearchResult(inputs=(inputs[: step + 1, :, word] >> run & np.uint64(1)).astype(np.uint8))
    return SearchResult()


def search_reachable_states(machine: Graph, budget: WorkBudget) -> SearchResult:
    """Search breadth first, applying every input in every state, so that the first sequence found is a shortest one."""
    input_count, register_count = machine.input_count, machine.delay_count
    if input_count > _MAX_INPUTS:
        return SearchResult()
    logic = machine.to_combinational()
    row_cost = (
        20 + input_count + register_count * (1 if register_count <= 64 else 5)
    ) / 1000 + machine.node_count / 200_000
    input_rows = (np.arange(1 << input_count) >> np.arange(input_count)[:, None] & 1).astype(np.uint8)
    states = [_pack_state_keys(machine.initial[:, None])[0].tobytes()]
    predecessors = {states[0]: (-1, 0)}  # the index of the previous state, and the input row
    expanded_count, steps, level_end = 0, 0, 1
    while expanded_count < len(states):
        batch = states[
            expanded_count : min(
                level_end, expanded_count + max(1, _BATCH_BITS // (input_count + register_count + 1) >> input_count)
            )
        ]
        row_count = len(batch) << input_count
        if not budget.consume_work(100 + machine.node_count / 20 + row_count * row_cost + 2 * len(batch)):
            return SearchResult(steps)
        progress.report_progress("enumerating reachable states")
        bits = np.unpackbits(
            np.frombuffer(b"".join(batch), np.uint8).reshape(len(batch), -1), axis=1, count=register_count
        )
        logic_inputs = np.concatenate([np.tile(input_rows, len(batch)), bits.T.repeat(1 << input_count, axis=1)])
        results = unpack_bits(simulate_graph(logic, pack_bits(logic_inputs)), row_count)
        if results[0].any():
            state, input_row = divmod(int(results[0].argmax()), 1 << input_count)
            path, state = [input_row], expanded_count + state
            while state:
                state, input_row = predecessors[states[state]]
                path.append(input_row)
            return SearchResult(steps, input_rows[:, path[::-1]].T)
        keys, first_rows = np.unique(_pack_state_keys(results[1:]), return_index=True)
        for key, row in zip(keys, first_rows.tolist(), strict=True):
            if (key := key.tobytes()) not in predecessors:
                predecessors[key] = expanded_count + (row >> input_count), row & ((1 << input_count) - 1)
                states.append(key)
        budget.consume_work(len(keys) / 4)
        expanded_count += len(batch)
        if expanded_count == level_end:
            steps, level_end = steps + 1, len(states)
    return SearchResult(steps, state_count=len(states))


def _pack_state_keys(bits: np.ndarray) -> np.ndarray:
    """Convert (registers, rows) `bits` to one sortable value for each row, whose bytes are the packed bits."""
    byte_count = 2 if len(bits) <= 16 else (len(bits) + 63) // 64 * 8
    packed = np.zeros((bits.shape[1], byte_count), np.uint8)
    packed[:, : (len(bits) + 7) // 8] = np.packbits(bits, axis=0).T
    return packed.view(f"u{byte_count}" if byte_count <= 8 else f"V{byte_count}")[:, 0]


def search_by_bmc(machine: Graph, safe_steps: int, max_steps: int, budget: WorkBudget) -> SearchResult:
    """Find a shortest sequence by bounded model checking of the steps from `safe_steps` to `max_steps`."""
    while safe_steps < max_steps:
        step_count = min(2 * safe_steps + 2, max_steps)
        if not budget.consume_work(step_count * (2 * machine.node_count + 10)):
            break
        unrolling = Unrolling(machine, step_count, from_start=True)
        outputs = [unrolling.add_frame()[0][0] for _ in range(step_count)]
        with Solver() as solver:
            variables, literals = unrolling.load_cones(solver, outputs)
            for literal in literals[safe_steps:]:
                progress.report_progress(f"checking step {safe_steps}")
                is_satisfiable = budget.solve_literal(solver, literal)
                if is_satisfiable:
                    _, inputs = unrolling.split_values(np.array(solver.get_values(variables), np.uint8), step_count)
                    return SearchResult(safe_steps, inputs[: safe_steps + 1])
                if is_satisfiable is None:
                    return SearchResult(safe_steps)
                solver.add_clause([-literal])
                safe_steps += 1
    return SearchResult(safe_steps)
