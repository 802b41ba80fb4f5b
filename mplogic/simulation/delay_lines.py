"""Cut a graph at its delays. A chain of registers without intermediate readers is one delay line, of any length."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mplogic.graph.graph import Graph, Integers
from mplogic.graph.subgraphs import count_fanouts, substitute_inputs


class DelayCut(NamedTuple):
    """The logic of one step, and the delay lines that close it."""

    logic: Graph
    """The combinational logic. The lines' ends follow its inputs, and the lines' entries follow its outputs."""
    steps: Integers
    """Per line: its length."""
    initial: NDArray[np.uint8]
    """Per line: its output until the first value has passed through."""
    ends: Integers
    """Per line: the index of its last register in the original graph."""


def cut_at_delays(graph: Graph) -> DelayCut:
    """Split `graph` into the logic of one step and its delay lines. Registers that no output depends on are omitted.

    >>> from mplogic.graph.builder import GraphBuilder
    >>> builder = GraphBuilder()
    >>> cut_at_delays(builder.build_graph([builder.create_delay_line(builder.create_input(), 500)])).steps.tolist()
    [500]
    """
    first_register, delayed, initial = 1 + graph.input_count, graph.delayed.tolist(), graph.initial.tolist()
    readers = count_fanouts(graph)
    registers = [register for register in range(graph.delay_count) if readers[first_register + register]]
    interior = {
        predecessor
        for register in registers
        if 0 <= (predecessor := (delayed[register] >> 1) - first_register) < graph.delay_count
        and readers[first_register + predecessor] == 1
        and not delayed[register] & 1
        and initial[predecessor] == initial[register]
    }
    ends = np.array([register for register in registers if register not in interior], np.int64)
    entries, lengths = [], []
    for register in ends.tolist():
        length = 1
        while (predecessor := (delayed[register] >> 1) - first_register) in interior:
            register, length = predecessor, length + 1
        entries.append(delayed[register])
        lengths.append(length)
    literals = np.zeros(graph.first_gate - 1, np.int64)
    retained_sources = np.concatenate([np.arange(graph.input_count), graph.input_count + ends])
    literals[retained_sources] = 2 * np.arange(len(retained_sources)) + 2
    open_graph = graph.to_combinational()._replace(outputs=np.concatenate([graph.outputs, np.array(entries, np.int64)]))
    return DelayCut(
        substitute_inputs(open_graph, literals, len(retained_sources)),
        np.array(lengths, np.int64),
        graph.initial[ends],
        ends,
    )
