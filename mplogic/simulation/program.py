"""Compile a graph to straight-line code: instructions with up to three operands over a few reusable slots."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mplogic.graph.gates import GateBuilder
from mplogic.graph.graph import AND, TRUE, XOR, Graph

LOAD, STORE, AND2, XOR2, AND3, XOR3, MAJORITY = range(7)
"""The opcodes, for an instruction with the operands `a`, `b` and `c`:

    LOAD  target = inputs[a]    STORE  outputs[target] = a
    AND2  target = a & b        AND3   target = (a & b) & c
    XOR2  target = a ^ b        XOR3   target = a ^ b ^ c
    MAJORITY  target = at least two of a, b and c
"""
NOT_A, NOT_B, NOT_C, NOT_INNER = 1, 2, 4, 8
"""Flags that complement an operand, or the inner AND of AND3. XOR2 and XOR3 take none."""

_MAJORITY_GATE = -1
_Gate = tuple[int, ...]  # a kind and its literals
_Instruction = tuple[int, int, int, int, int, int]


class Program(NamedTuple):
    instructions: NDArray[np.uint32]
    """One row for each instruction: opcode, complement flags, target, a, b, c. Slot 0 is always false."""
    slot_count: int
    input_count: int
    output_count: int


def compile_program(graph: Graph) -> Program:
    """Return the program of the combinational `graph`, without the gates that no output depends on."""
    gates = _ProgramGates(graph.input_count)
    outputs = gates.add_graph(graph, gates.inputs)
    instructions = _select_instructions(gates.list_nodes(), outputs)
    return Program(*_allocate_slots(instructions), graph.input_count, len(outputs))


class _ProgramGates(GateBuilder):
    """A gate builder for the instruction set, in which a majority is a single gate."""

    def create_majority(self, a: int, b: int, c: int) -> int:
        a, b, c = sorted((a, b, c))
        if a <= TRUE:
            return self.create_or(b, c) if a else self.create_and(b, c)
        if a ^ b <= 1 or b ^ c <= 1:
            return b if b in (a, c) else c if a ^ b == 1 else a
        flip = a & 1
        key = _MAJORITY_GATE, a ^ flip, b ^ flip, c ^ flip
        return self._gate_literals.setdefault(key, self._first_gate_literal + 2 * len(self._gate_literals)) ^ flip

    def list_nodes(self) -> list[_Gate]:
        """Return each node as its kind and fan-in literals. The constant and the inputs are empty tuples."""
        return [*[()] * (self._first_gate_literal // 2), *self._gate_literals]

    def _get_max_bdd_nodes(self, adder_count: int) -> int:
        return 2 * adder_count


def _select_instructions(nodes: list[_Gate], outputs: Sequence[int]) -> list[_Instruction]:
    """Return instructions over nodes, in reverse order. A gate whose only reader has the same kind is fused into it."""
    reader_counts = [0] * len(nodes)
    stores: dict[int, list[_Instruction]] = {}
    for position, x in enumerate(outputs):
        reader_counts[x >> 1] += 2
        stores.setdefault(x >> 1, []).append((STORE, x & 1, position, x >> 1, 0, 0))
    for node in range(len(nodes) - 1, 0, -1):
        if reader_counts[node]:
            for x in nodes[node][1:]:
                reader_counts[x >> 1] += 1
    instructions: list[_Instruction] = []
    for node in range(len(nodes) - 1, -1, -1):
        instructions += stores.get(node, ())
        if not reader_counts[node] or not nodes[node]:
            continue
        kind, a, b, c = (*nodes[node], 0)[:4]
        operation, flips = AND2 if kind == AND else XOR2 if kind == XOR else MAJORITY, 0
        for inner, other in ((b, a), (a, b)) if operation != MAJORITY else ():
            if reader_counts[inner >> 1] == 1 and nodes[inner >> 1][:1] == (kind,):
                reader_counts[inner >> 1] = 0
                (_, a, b), c = nodes[inner >> 1], other
                operation, flips = AND3 if kind == AND else XOR3, NOT_INNER * (inner & 1)
                break
        instructions.append((operation, flips | a & 1 | (b & 1) << 1 | (c & 1) << 2, node, a >> 1, b >> 1, c >> 1))
    return instructions


def _allocate_slots(reversed_instructions: list[_Instruction]) -> tuple[NDArray[np.uint32], int]:
    """Return the instructions in execution order over slots instead of nodes, and the slot count.

    A node occupies a slot from its instruction to its last use. Each input is loaded just before its first use.
    """
    computed_nodes = {instruction[2] for instruction in reversed_instructions if instruction[0] != STORE}
    first_use = {
        node: index
        for index, instruction in enumerate(reversed_instructions)
        for node in instruction[3:]
        if node and node not in computed_nodes
    }
    loads: dict[int, list[int]] = {}
    for node, index in first_use.items():
        loads.setdefault(index, []).append(node)
    slot, slot_count = {0: 0}, 1
    free_slots: list[int] = []
    code: list[int] = []
    for index, (operation, flips, target, a, b, c) in enumerate(reversed_instructions):
        for node in a, b, c:  # before the target's slot is freed, because vectorized loops must not overlap
            if node not in slot:
                slot[node], slot_count = (free_slots.pop(), slot_count) if free_slots else (slot_count, slot_count + 1)
        if operation != STORE:
            free_slots.append(target := slot.pop(target))
        code += operation, flips, target, slot[a], slot[b], slot[c]
        for node in loads.get(index, ()):
            free_slots.append(slot.pop(node))
            code += LOAD, 0, free_slots[-1], node - 1, 0, 0
    return np.array(code, np.uint32).reshape(-1, 6)[::-1].copy(), slot_count
