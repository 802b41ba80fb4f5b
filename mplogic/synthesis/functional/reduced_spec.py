"""The truth table of a spec, without unused inputs, duplicate outputs and outputs that equal an input."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mplogic.graph.bits import count_words, create_input_words, unpack_bits
from mplogic.graph.graph import Graph
from mplogic.simulation.bit_parallel import simulate_graph
from mplogic.spec.spec import Spec
from mplogic.synthesis.functional.byte_tables import DONT_CARE, ByteTable, find_matching_signal, remove_unused_inputs
from mplogic.synthesis.indexed_net import IndexedNet
from mplogic.synthesis.unit_operations import remap_sources

MAX_TABLE_INPUTS = 20
_ALWAYS_TABULATED_INPUTS = 16
"""Up to this many inputs, a spec is tabulated regardless of its gate count."""
_MAX_TABLE_ENTRIES = 1 << 22
_MAX_SIMULATED_WORDS = 1 << 24
_MAX_TRACED_NODES = 4_000
_cache: WeakKeyDictionary[Spec, ReducedSpec | None] = WeakKeyDictionary()


class ReducedSpec(NamedTuple):
    """The truth table of the distinct outputs of a spec, over the inputs that they depend on."""

    targets: ByteTable
    input_count: int
    """The input count of the original spec."""
    support: tuple[int, ...]
    """The inputs of the spec that index the rows of `targets`, the most significant first."""
    output_sources: tuple[int, ...]
    """For each output of the spec, the input that it equals, or `input_count` plus its index in `targets`."""

    def expand_net(self, net: IndexedNet) -> IndexedNet:
        """Return the net for the original spec that corresponds to `net`, a net for `targets`."""
        signals = [*self.support, *range(self.input_count, self.input_count + len(net.units))]
        output_sources = [
            x if x < self.input_count else signals[net.outputs[x - self.input_count]] for x in self.output_sources
        ]
        return IndexedNet(
            self.input_count, tuple([remap_sources(unit, signals) for unit in net.units]), tuple(output_sources)
        )


def reduce_spec(spec: Spec) -> ReducedSpec | None:
    """Return the reduced form of `spec`, which is cached, or None if it is too large to tabulate."""
    if spec not in _cache:
        outputs = range(len(spec.outputs))
        if len(spec.inputs) <= _ALWAYS_TABULATED_INPUTS:
            _cache[spec] = tabulate_outputs(spec, range(len(spec.inputs)), outputs)
        else:
            supports = compute_output_supports(spec)
            _cache[spec] = None if supports is None else tabulate_outputs(spec, sorted(set().union(*supports)), outputs)
    return _cache[spec]


def compute_output_supports(spec: Spec) -> list[set[int]] | None:
    """Return the structural support of each output, which is empty if the output is an input.

    Return None if `spec` has too many gates, or a gate depends on more than `MAX_TABLE_INPUTS` inputs.
    """
    graphs = [graph for graph in (spec.logic, spec.dont_care) if graph is not None]
    if sum(graph.node_count - graph.first_gate for graph in graphs) > _MAX_TRACED_NODES:
        return None
    supports: list[set[int]] = [set() for _ in spec.outputs]
    for graph in graphs:
        start, fanin = graph.start.tolist(), (graph.fanin >> 1).tolist()
        node_supports = [frozenset[int](), *(frozenset([x]) for x in range(graph.input_count))]
        for node in range(graph.first_gate, graph.node_count):
            node_support = frozenset[int]().union(*[node_supports[x] for x in fanin[start[node] : start[node + 1]]])
            if len(node_support) > MAX_TABLE_INPUTS:
                return None
            node_supports.append(node_support)
        for support, literal, output_literal in zip(
            supports, graph.outputs.tolist(), spec.logic.outputs.tolist(), strict=True
        ):
            if _get_input_index(spec.logic, output_literal) is None:
                support.update(node_supports[literal >> 1])
    return supports


def tabulate_outputs(spec: Spec, inputs: Sequence[int], outputs: Sequence[int]) -> ReducedSpec | None:
    """Return the reduced form of `outputs` over `inputs`, which must cover their support, or None if too large."""
    if len(inputs) > MAX_TABLE_INPUTS or len(outputs) << len(inputs) > _MAX_TABLE_ENTRIES:
        return None
    row_count, input_count = 1 << len(inputs), len(spec.inputs)
    if len(inputs) > _ALWAYS_TABULATED_INPUTS and len(spec.logic.fanin) * count_words(row_count) > _MAX_SIMULATED_WORDS:
        return None
    words = np.zeros((input_count, count_words(row_count)), np.uint64)
    words[list(inputs)] = input_words = create_input_words(len(inputs))
    table = unpack_bits(simulate_graph(spec.logic, words)[list(outputs)], row_count)
    if spec.dont_care is not None:
        table[unpack_bits(simulate_graph(spec.dont_care, words)[list(outputs)], row_count) == 1] = DONT_CARE
    columns = unpack_bits(input_words, row_count)
    distinct: dict[bytes, int] = {}
    output_sources = []
    for output, targets in zip(outputs, table, strict=True):
        equal_input = _get_input_index(spec.logic, int(spec.logic.outputs[output]))
        if equal_input is None and (column := find_matching_signal(columns, targets)) is not None:
            equal_input = inputs[column]
        if equal_input is None and input_count and targets.min() == DONT_CARE:
            equal_input = 0
        output_sources.append(
            input_count + distinct.setdefault(targets.tobytes(), len(distinct)) if equal_input is None else equal_input
        )
    targets, support = remove_unused_inputs(
        np.frombuffer(b"".join(distinct), np.uint8).reshape(len(distinct), row_count)
    )
    return ReducedSpec(targets, input_count, tuple([inputs[x] for x in support]), tuple(output_sources))


def _get_input_index(graph: Graph, literal: int) -> int | None:
    """Return the index of the input that `literal` is, or None if it is a gate, a constant or a complement."""
    return literal // 2 - 1 if literal % 2 == 0 and 0 < literal // 2 <= graph.input_count else None
