"""Bit-parallel simulation of a logic graph with delays, with 64 runs per word. Each step executes one program."""

from typing import NamedTuple

import numpy as np

from mplogic.base import progress
from mplogic.graph.bits import ONES, Words
from mplogic.graph.graph import Graph, Integers
from mplogic.jit import kernels
from mplogic.simulation.bit_parallel import allocate_slots, execute_instructions, get_program, run_program
from mplogic.simulation.delay_lines import cut_at_delays
from mplogic.simulation.program import Program

# Work is counted in program instructions times steps.
_STEP_OVERHEAD = 50
_MIN_COMPILE_WORK = 2_000_000
_MIN_CACHE_LOAD_WORK = 50_000
_WORK_PER_SLICE = 20_000_000
_MAX_BLOCK_WORDS = 32
"""The number of words that run through all steps together, which keeps their values in the CPU cache."""


class _DelayLines(NamedTuple):
    """Each delay line is a ring buffer of rows in `values`, so the cost of a step is independent of its length."""

    offset: Integers
    length: Integers
    values: Words


class _Buffers(NamedTuple):
    slots: Words
    step_inputs: Words
    step_outputs: Words


class ClockedSimulator:
    """A graph with delays, prepared for repeated runs.

    >>> from mplogic.graph.builder import GraphBuilder
    >>> builder = GraphBuilder()
    >>> simulator = ClockedSimulator(builder.build_graph([builder.create_delay_line(builder.create_input(), 2)]))
    >>> simulator.run_steps(np.array([5, 6, 7, 8], np.uint64).reshape(4, 1, 1)).ravel().tolist()
    [0, 0, 5, 6]
    """

    def __init__(self, graph: Graph) -> None:
        self._cut = cut_at_delays(graph)
        self._program = get_program(self._cut.logic)
        self._output_count = len(graph.outputs)

    def run_steps(self, inputs: Words) -> Words:
        """Map (steps, inputs, words) `inputs` to (steps, outputs, words), beginning in the start state."""
        step_count, _, word_count = inputs.shape
        if not self._cut.steps.size:  # without delays, the steps are independent rows
            rows = run_program(
                self._program, inputs.transpose(1, 0, 2).reshape(inputs.shape[1], step_count * word_count)
            )
            return rows.reshape(self._output_count, step_count, word_count).transpose(1, 0, 2)
        lengths = np.minimum(self._cut.steps, max(step_count, 1))  # a longer line delivers only its initial value
        work = step_count * (len(self._program.instructions) + _STEP_OVERHEAD) * -(-word_count // _MAX_BLOCK_WORDS)
        outputs = np.empty((step_count, self._output_count, word_count), np.uint64)
        for first_word in range(0, word_count, _MAX_BLOCK_WORDS):
            block = slice(first_word, min(first_word + _MAX_BLOCK_WORDS, word_count))
            line_values = np.repeat(self._cut.initial * ONES, lengths)[:, None].repeat(block.stop - first_word, axis=1)
            self._run_block(
                _DelayLines(np.cumsum(lengths) - lengths, lengths, line_values),
                inputs[..., block],
                outputs[..., block],
                work,
            )
        return outputs

    def _run_block(self, lines: _DelayLines, inputs: Words, outputs: Words, work: int) -> None:
        """Fill `outputs` for one block of words. `work`, the cost of the whole run, decides whether to use the JIT."""
        program, (step_count, _, word_count) = self._program, inputs.shape
        step_inputs, step_outputs = (
            np.empty((count, word_count), np.uint64) for count in (program.input_count, program.output_count)
        )
        shared_arguments = (
            program.instructions,
            _Buffers(allocate_slots(program, word_count), step_inputs, step_outputs),
            lines,
        )
        slice_steps = max(1, _WORK_PER_SLICE // (len(program.instructions) + 1) // (1 + word_count // 8))
        for first_step in range(0, step_count, slice_steps):
            progress.report_progress("running", first_step / step_count)
            input_slice = np.ascontiguousarray(inputs[first_step : first_step + slice_steps])
            output_slice = np.empty((len(input_slice), *outputs.shape[1:]), np.uint64)
            arguments = *shared_arguments, input_slice, output_slice, first_step
            if work > _MIN_COMPILE_WORK or (
                work > _MIN_CACHE_LOAD_WORK and kernels.is_cached(_run_steps_kernel, *arguments)
            ):
                kernels.get_compiled(_run_steps_kernel)(*arguments)
            else:
                _run_steps_interpreted(program, lines, input_slice, output_slice, first_step)
            outputs[first_step : first_step + slice_steps] = output_slice


def simulate_zero_inputs(graph: Graph, step_count: int) -> np.ndarray:
    """Return the (outputs, steps) bits of `graph` when every input is constantly 0."""
    words = ClockedSimulator(graph).run_steps(np.zeros((step_count, graph.input_count, 1), np.uint64))
    return (words[:, :, 0].T & np.uint64(1)).astype(np.uint8)


def _run_steps_interpreted(
    program: Program, lines: _DelayLines, inputs: Words, outputs: Words, first_step: int
) -> None:
    """Do the same as `_run_steps_kernel` without the JIT."""
    for step, step_inputs in enumerate(inputs):
        rows = lines.offset + (first_step + step) % lines.length
        step_outputs = run_program(program, np.concatenate([step_inputs, lines.values[rows]]))
        outputs[step], lines.values[rows] = step_outputs[: outputs.shape[1]], step_outputs[outputs.shape[1] :]


def _run_steps_kernel(
    instructions: np.ndarray, buffers: _Buffers, lines: _DelayLines, inputs: Words, outputs: Words, first_step: int
) -> None:
    """Kernel: simulate one step for each row of `inputs`, beginning at `first_step`."""
    slots, step_inputs, step_outputs = buffers
    step_count, input_count, word_count = inputs.shape
    output_count = outputs.shape[1]
    for step in range(step_count):
        for signal in range(input_count):
            for word in range(word_count):
                step_inputs[signal, word] = inputs[step, signal, word]
        for line in range(len(lines.offset)):
            row = _get_ring_row(lines, line, first_step + step)
            for word in range(word_count):
                step_inputs[input_count + line, word] = lines.values[row, word]
        execute_instructions(instructions, slots, step_inputs, step_outputs, 0, word_count, word_count)
        for signal in range(output_count):
            for word in range(word_count):
                outputs[step, signal, word] = step_outputs[signal, word]
        for line in range(len(lines.offset)):
            row = _get_ring_row(lines, line, first_step + step)
            for word in range(word_count):
                lines.values[row, word] = step_outputs[output_count + line, word]


def _get_ring_row(lines: _DelayLines, line: int, step: int) -> int:
    length = lines.length[line]
    return lines.offset[line] + (step % length if length > 1 else 0)
