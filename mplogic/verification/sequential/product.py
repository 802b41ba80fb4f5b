"""The product machine of two sources, whose only output is true when they differ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mplogic.base import limits
from mplogic.graph.builder import GraphBuilder
from mplogic.graph.gates import GateBuilder, expand_gates
from mplogic.graph.graph import FALSE, TRUE, Graph
from mplogic.graph.subgraphs import remove_dangling
from mplogic.spec.spec import Source, to_spec
from mplogic.verification.sequential.loops import find_trap_register


class MachineSide(NamedTuple):
    """One source of a comparison, normalized to a period of 1."""

    graph: Graph
    """Its outputs are the compared outputs, their don't-care conditions, and the trap flag."""
    inputs: Sequence[int]
    """The index of each of its inputs among the inputs of both sides."""
    latency: int


def build_side(source: Source, inputs: Sequence[int], outputs: Sequence[int]) -> MachineSide:
    """Return the side for the output indices `outputs` of `source`.

    A period is unrolled into one step with held inputs.
    """
    spec = to_spec(source)
    latency, period = source.latency, source.period
    logic, output_count = spec.logic, len(spec.outputs)
    limits.check_limit(period * logic.node_count, limits.NODES, "gates in one period of the net")
    trap_register = None if spec.dont_care is None else find_trap_register(logic, spec.dont_care)
    gates = GateBuilder(logic.first_gate - 1)
    input_literals, state = gates.inputs[: logic.input_count], gates.inputs[logic.input_count :]
    dont_cares = [FALSE] * output_count if spec.dont_care is None else gates.add_graph(spec.dont_care, gates.inputs)
    for step in range(period):
        values = gates.add_graph(logic.to_combinational(), input_literals + state)
        state = values[output_count:]
        if step == latency % period:
            output_literals = [values[index] for index in outputs]
    output_literals += [
        *(dont_cares[index] for index in outputs),
        FALSE if trap_register is None else state[trap_register],
    ]
    return MachineSide(
        remove_dangling(finish_with_registers(gates, output_literals, state, logic.initial)), inputs, latency // period
    )


def build_product(left: MachineSide, right: MachineSide, input_count: int) -> Graph:
    """Return the product machine, in two-input gates.

    A difference at step `k` appears at `k` plus the greater latency.
    """
    builder, latency = GraphBuilder(), max(left.latency, right.latency)
    inputs = [builder.create_input() for _ in range(input_count)]
    left_outputs, right_outputs = (
        [
            x if x == FALSE else builder.create_delay_line(x, latency - machine_side.latency)
            for x in builder.add_graph(machine_side.graph, [inputs[index] for index in machine_side.inputs])
        ]
        for machine_side in (left, right)
    )
    output_count = len(left_outputs) // 2
    differences = [
        builder.create_and(
            [
                builder.create_xor([left_outputs[index], right_outputs[index]]),
                left_outputs[output_count + index] ^ 1,
                right_outputs[output_count + index] ^ 1,
            ]
        )
        for index in range(output_count)
    ]
    any_difference = builder.create_and([builder.create_or(differences), builder.create_delay_line(TRUE, latency)])
    return _reset_on_trap(
        expand_gates(builder.build_graph([any_difference, builder.create_or([left_outputs[-1], right_outputs[-1]])]))
    )


def finish_with_registers(
    gates: GateBuilder, outputs: Sequence[int], next_state: Sequence[int], initial: np.ndarray
) -> Graph:
    """Return the graph in which the last inputs of `gates` are registers, with `next_state` and `initial` values."""
    return gates.build_graph(outputs)._replace(
        input_count=len(gates.inputs) - len(next_state), delayed=np.array(next_state, np.int64), initial=initial
    )


def _reset_on_trap(graph: Graph) -> Graph:
    """Return `graph` with its second output, the trap flag, turned into a reset to the start state.

    That hides no difference, and keeps the states of the two sides synchronized, which induction needs.
    """
    gates = GateBuilder(graph.first_gate - 1)
    difference, is_trapped, *next_state = gates.add_graph(graph.to_combinational(), _deduplicate_registers(graph))
    reset_state = [
        gates.create_and(x ^ bit, is_trapped ^ 1) ^ bit
        for x, bit in zip(next_state, graph.initial.tolist(), strict=True)
    ]
    return remove_dangling(finish_with_registers(gates, [difference], reset_state, graph.initial))


def _deduplicate_registers(graph: Graph) -> list[int]:
    """Return the literals of the inputs and registers.

    Registers with the same next and initial value share a literal.
    """
    literals = list(range(2 * graph.node_count))
    first_literals: dict[tuple[int, int], int] = {}
    for register, (next_literal, initial) in enumerate(
        zip(graph.delayed.tolist(), graph.initial.tolist(), strict=True)
    ):
        register_literal = 2 * (1 + graph.input_count + register)
        literals[register_literal] = first_literals.setdefault((literals[next_literal], initial), register_literal)
        literals[register_literal + 1] = literals[register_literal] + 1
    return literals[2 : 2 * graph.first_gate : 2]
