"""Search for an input row that makes an output true, by exhaustive or random simulation."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mplogic.base import progress
from mplogic.graph.bits import Words, count_words
from mplogic.graph.graph import Graph
from mplogic.graph.subgraphs import extract_cone
from mplogic.jit import kernels
from mplogic.simulation.bit_parallel import get_program, iterate_table_blocks, run_program
from mplogic.simulation.program import Program

MAX_INPUTS = 40


class ConeProgram(NamedTuple):
    """Some outputs of a graph, as a program over only the inputs that they depend on."""

    outputs: Sequence[int]
    inputs: list[int]
    program: Program

    @property
    def work(self) -> int:
        """The cost of exhaustive simulation, in instructions times words."""
        return len(self.program.instructions) * count_words(1 << len(self.inputs))


def build_cone_program(graph: Graph, outputs: Sequence[int], max_inputs: int = MAX_INPUTS) -> ConeProgram | None:
    """Return the program for the literals `outputs`, or None if they depend on more than `max_inputs` inputs."""
    extracted = extract_cone(graph, outputs, max_inputs)
    return extracted and ConeProgram(outputs, extracted[1], get_program(extracted[0]))


def iterate_affordable_cones(graph: Graph, work_budget: int, should_stop: Callable[[], bool]) -> Iterator[ConeProgram]:
    """Yield programs for outputs of `graph` whose total work is within `work_budget`.

    Outputs share a program if the support of one contains the supports of the others.
    """
    supports = {}
    for output in graph.outputs.tolist():
        if should_stop():
            return
        extracted = extract_cone(graph, [output], MAX_INPUTS)
        if extracted and extracted[0].node_count * count_words(1 << len(extracted[1])) <= 2 * work_budget:
            supports[output] = frozenset(extracted[1])
    groups: dict[frozenset[int], list[int]] = {}
    for output, inputs in sorted(supports.items(), key=lambda item: -len(item[1])):
        groups.setdefault(next((superset for superset in groups if inputs <= superset), inputs), []).append(output)
    for outputs in reversed(groups.values()):
        if (cone_program := build_cone_program(graph, outputs)) and cone_program.work <= work_budget:
            work_budget -= cone_program.work
            yield cone_program


def search_all_rows(cone_program: ConeProgram, input_count: int, should_stop: Callable[[], bool]) -> list[int] | bool:
    """Return the first row of `input_count` values that makes an output true.

    Return True if there is no such row, and False if `should_stop` ended the search.
    """
    support_size = len(cone_program.inputs)
    for first_word, (outputs,) in iterate_table_blocks(cone_program.program):
        if (row_offset := _find_first_true_row(outputs)) is not None:
            row = [0] * input_count
            for bit, position in enumerate(reversed(cone_program.inputs)):
                row[position] = 64 * first_word + row_offset >> bit & 1
            return row
        if first_word + outputs.shape[1] < count_words(1 << support_size):
            progress.report_progress(f"trying all 2^{support_size} rows", first_word / count_words(1 << support_size))
            if should_stop():
                return False
    return True


def search_random_rows(graph: Graph, work_budget: int, should_stop: Callable[[], bool]) -> list[int] | None:
    """Return a random row that makes an output true, or None if none is found within `work_budget`."""
    program, generator = get_program(graph), np.random.default_rng(work_budget)
    # Generating a random word costs about 20 instructions.
    word_cost = len(program.instructions) + 20 * graph.input_count
    batch_words = max(64, min(4096, (1 << 23) // (graph.input_count + len(graph.outputs))))
    for _ in range(work_budget // (word_cost * batch_words)):
        inputs = generator.integers(0, 1 << 64, (graph.input_count, batch_words), np.uint64)
        if (row_index := _find_first_true_row(run_program(program, inputs))) is not None:
            return (inputs[:, row_index // 64] >> np.uint64(row_index % 64) & np.uint64(1)).tolist()
        if should_stop():
            break
    return None


def _find_first_true_row(outputs: Words) -> int | None:
    """Return the index of the first row on which any of the packed `outputs` is 1, or None."""
    words = np.bitwise_or.reduce(outputs)
    if not words.any():
        return None
    word = int(np.flatnonzero(words)[0])
    return 64 * word + kernels.count_trailing_zeros(words[word])
