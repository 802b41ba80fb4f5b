"""Open the feedback loops of a spec, so that the logic of one step can be compiled and proved, and close them again.

If a net equals the opened spec outside its don't cares, then by induction over the steps the closed net equals the
spec.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import OR, Graph, Integers
from mplogic.graph.subgraphs import count_fanouts, substitute_inputs
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.delay_lines import DelayCut
from mplogic.spec.spec import Spec


class DelayLine(NamedTuple):
    """A delay line from the output `entry` of the opened spec back to its input `end`."""

    entry: str
    end: str
    steps: int
    initial: int


class OpenedSpec(NamedTuple):
    spec: Spec
    lines: tuple[DelayLine, ...]


def open_loops(spec: Spec, cut: DelayCut, inverted: Iterable[int] = ()) -> OpenedSpec:
    """Return the combinational spec of one step. The delay lines whose indices are in `inverted` carry complements."""
    flip = np.zeros(len(cut.steps), np.int64)
    flip[list(inverted)] = 1
    input_count = cut.logic.input_count
    literals = 2 * np.arange(input_count) + 2 + np.concatenate([np.zeros(len(spec.inputs), np.int64), flip])
    logic = substitute_inputs(cut.logic, literals, input_count)
    logic = logic._replace(outputs=logic.outputs ^ np.concatenate([np.zeros(len(spec.outputs), np.int64), flip]))
    prefix = "#" * (1 + max([len(name) - len(name.lstrip("#")) for name in (*spec.inputs, *spec.outputs)], default=0))
    lines = tuple(
        DelayLine(f"{prefix}entry{index}", f"{prefix}end{index}", steps, initial)
        for index, (steps, initial) in enumerate(zip(cut.steps.tolist(), (cut.initial ^ flip).tolist(), strict=True))
    )
    inputs, outputs = (*spec.inputs, *(line.end for line in lines)), (*spec.outputs, *(line.entry for line in lines))
    return OpenedSpec(Spec(inputs, outputs, logic, _build_dont_care(spec, cut, literals)), lines)


def close_loops(core: Net, lines: tuple[DelayLine, ...]) -> Net:
    """Return `core`, a net for the opened spec, with `lines` connected through a buffer at each of their ends."""
    units = [Unit(line.end, 1, [Synapse(f"{line.entry}+", delay=line.steps)]) for line in lines]
    units += core.ordered_units
    units += [Unit(f"{line.entry}+", 1, [core.outputs[line.entry]], line.initial) for line in lines]
    outputs = list(core.outputs.items())[: len(core.outputs) - len(lines)]
    return Net(core.inputs[: len(core.inputs) - len(lines)], dict(outputs), units)


def _build_dont_care(spec: Spec, cut: DelayCut, literals: Integers) -> Graph | None:
    """Return the don't-care conditions of the outputs and of the delay lines' entries, over the input `literals`.

    Return None if `spec` has no don't cares, or if they depend on registers that `cut` removed.
    """
    if spec.dont_care is None:
        return None
    logic, input_count = spec.logic, len(spec.inputs)
    source_literals: list[int | None] = [*literals[:input_count].tolist(), *[None] * logic.delay_count]
    for register, literal in zip(cut.ends.tolist(), literals[input_count:].tolist(), strict=True):
        source_literals[input_count + register] = literal
    graphs = [spec.dont_care]
    trap_register = find_trap_register(logic, spec.dont_care)
    if trap_register is not None and source_literals[input_count + trap_register] is None:
        # While it is 1 every output is a don't care, so only the value 0 matters.
        source_literals[input_count + trap_register] = 0
        graphs.append(logic.to_combinational()._replace(outputs=logic.delayed[[trap_register]]))
    for graph in graphs:
        if any(
            reader_count and x is None
            for reader_count, x in zip(count_fanouts(graph)[1:], source_literals, strict=False)
        ):
            return None
    builder = GraphBuilder()
    for _ in literals:
        builder.create_input()
    output_dont_cares, *trap_next = (builder.add_graph(graph, [x or 0 for x in source_literals]) for graph in graphs)
    return builder.build_graph(output_dont_cares + (trap_next[0] if trap_next else [0]) * len(cut.steps))


def find_trap_register(logic: Graph, dont_care: Graph) -> int | None:
    """Return a register that stays 1 once set and then makes every output a don't care, or None.

    Such a register marks that a state machine has left its table.
    """

    def get_disjuncts(graph: Graph, literal: int) -> set[int]:
        node = literal >> 1
        is_or = graph.kind[node] == OR and not literal & 1
        return set(graph.fanin[graph.start[node] : graph.start[node + 1]].tolist()) if is_or else {literal}

    disjunct_sets = [get_disjuncts(dont_care, literal) for literal in dont_care.outputs.tolist()]
    for literal in sorted(set.intersection(*disjunct_sets) if disjunct_sets else ()):
        register = (literal >> 1) - 1 - logic.input_count
        is_register = 0 <= register < logic.delay_count and not literal & 1
        if is_register and literal in get_disjuncts(logic, int(logic.delayed[register])):
            return register
    return None
