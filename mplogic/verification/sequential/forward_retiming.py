"""Forward retiming: move every register as far towards the outputs as possible.

Two machines that differ only in the positions of their registers then have matching signals at the same step.
"""

import numpy as np

from mplogic.graph.builder import GraphBuilder
from mplogic.graph.gates import expand_gates
from mplogic.graph.graph import AND, FALSE, Graph
from mplogic.simulation.clocked import simulate_zero_inputs


def retime_forward(graph: Graph, max_lead: int, latency: int = 0) -> Graph:
    """Return an equivalent graph of two-input gates, each computed as early as possible, up to `max_lead` steps.

    The outputs before step `latency` are don't cares. They are 0 where possible, as on a side that is merely delayed.
    """
    graph = expand_gates(graph)
    first_register, first_gate = 1 + graph.input_count, graph.first_gate
    fanins = [*[[]] * first_register, *graph.delayed.reshape(-1, 1).tolist(), *graph.fanin.reshape(-1, 2).tolist()]
    leads = _compute_leads(graph, fanins, max_lead)
    initial_values = simulate_zero_inputs(graph._replace(outputs=2 * np.arange(graph.node_count)), max_lead)
    builder = GraphBuilder()
    new_literals = dict(enumerate([FALSE, *(builder.create_input() for _ in range(graph.input_count))]))
    registers: dict[tuple[int, int], int] = {}

    def read_literal(literal: int, lead: int) -> int:
        """Return the new literal for the value that `literal` has `lead` steps from now."""
        node = literal >> 1
        for age in range(1, leads[node] - lead + 1 if node else 0):
            if (node, age) not in registers:
                registers[node, age] = builder.create_delay(int(initial_values[node, leads[node] - age]))
        return (registers[node, leads[node] - lead] if node and leads[node] > lead else new_literals[node]) ^ (
            literal & 1
        )

    for node in sorted(range(first_register, graph.node_count), key=leads.__getitem__):
        if node < first_gate:
            new_literals[node] = read_literal(fanins[node][0], leads[node] - 1)
        else:
            create_gate = builder.create_and if graph.kind[node] == AND else builder.create_xor
            new_literals[node] = create_gate([read_literal(literal, leads[node]) for literal in fanins[node]])
    outputs = []
    for literal in graph.outputs.tolist():
        skipped_steps = min(latency, leads[literal >> 1])
        outputs.append(builder.create_delay_line(read_literal(literal, skipped_steps), skipped_steps))
    for (node, age), register in registers.items():
        builder.connect_delay(register, registers[node, age - 1] if age > 1 else new_literals[node])
    return builder.build_graph(outputs)


def _compute_leads(graph: Graph, fanins: list[list[int]], max_lead: int) -> list[int]:
    """Return for each node the minimum number of registers on a path from an input, capped at `max_lead`."""
    readers: list[list[int]] = [[] for _ in fanins]
    for node, literals in enumerate(fanins):
        for literal in literals:
            readers[literal >> 1].append(node)
    leads, first_gate = [max_lead] * len(fanins), graph.first_gate
    frontier = list(range(1, 1 + graph.input_count))
    for lead in range(max_lead):
        next_frontier = []
        for node in frontier:
            if leads[node] > lead:
                leads[node] = lead
                frontier += [reader for reader in readers[node] if reader >= first_gate]
                next_frontier += [reader for reader in readers[node] if reader < first_gate]
        frontier = next_frontier
    return leads
