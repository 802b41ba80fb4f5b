"""Initial graphs for the structural passes, whose result can depend strongly on the structure that they start from."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mplogic.graph.gates import expand_gates
from mplogic.graph.graph import OR, THRESHOLD, Graph
from mplogic.graph.subgraphs import extract_cone
from mplogic.spec.spec import Spec
from mplogic.synthesis.constraints import is_legal_unit
from mplogic.synthesis.factoring import factor_graph
from mplogic.synthesis.functional.byte_tables import compute_table
from mplogic.synthesis.functional.polynomial_words import PolynomialWord, find_polynomial_words
from mplogic.synthesis.indexed_net import IndexedUnit
from mplogic.synthesis.options import Options

_MAX_TABLE_ENTRIES = 1 << 23
"""The maximum size of a truth table that is converted to a decision diagram."""
_MAX_FACTORED_EDGES = 300_000
"""The maximum edge count of a graph that is factored."""
_MAX_EXPANDED_WEIGHT_BITS = 30_000
_MIN_WORD_INPUTS, _MAX_WORD_TABLE_ENTRIES = 7, 1 << 25
_MAX_SIZE_RATIO = 1.6
"""A graph is discarded if its gate count exceeds that of the smallest by more than this factor."""


class InitialGraph(NamedTuple):
    """A graph for the structural passes, and how its nodes are converted to units."""

    graph: Graph
    keeps_wide_gates: bool = False
    """Whether each AND and OR starts as one unit, rather than split into gates of two inputs."""
    expands_inequalities: bool = False
    """Whether each inequality starts as gates of two inputs, rather than as one unit."""
    splits_by_counting: bool = False
    """Whether an inequality that exceeds the limits starts as one node too, to be split into counters."""


def select_initial_graphs(spec: Spec, options: Options) -> list[InitialGraph]:
    """Return the smallest few proved graphs among that of `spec`, its factored form and its decision diagram."""
    original_graph = spec.logic
    variants = [InitialGraph(original_graph, keeps_wide_gates=True)] if _has_wide_or_gates(original_graph) else []
    if _should_expand_inequalities(original_graph, options):
        variants.append(InitialGraph(original_graph, expands_inequalities=True))
    if has_oversized_inequalities(original_graph, options):
        variants.append(InitialGraph(original_graph, splits_by_counting=True))
        if _count_weight_bits(original_graph) > _MAX_EXPANDED_WEIGHT_BITS:
            return variants[-1:]
    alternatives = [] if (original_graph.kind == THRESHOLD).any() else list(_generate_alternative_graphs(spec))
    if not alternatives:
        return [InitialGraph(original_graph), *variants]
    sized_graphs = [(count_two_input_gates(graph), graph) for graph in (original_graph, *alternatives)]
    min_size = min(size for size, _ in sized_graphs)
    small_graphs = [graph for size, graph in sized_graphs if size <= _MAX_SIZE_RATIO * min_size]
    proved = [graph for graph in small_graphs if graph is original_graph or is_proved_equivalent(graph, spec)]
    return [*map(InitialGraph, proved or [original_graph]), *variants]


def find_table_words(spec: Spec, options: Options) -> list[PolynomialWord]:
    """Return the words of `spec` that its truth table shows to be polynomials, if that table is small enough.

    At fast effort, only a two-level source is tabulated, since the passes find the sums in other gates.
    """
    input_count = len(spec.inputs)
    if options.effort == "fast" and not _has_wide_or_gates(spec.logic):
        return []
    if (
        input_count < _MIN_WORD_INPUTS
        or len(spec.outputs) < 3
        or len(spec.outputs) << input_count > _MAX_WORD_TABLE_ENTRIES
    ):
        return []
    return find_polynomial_words(compute_table(spec.logic))


def is_proved_equivalent(graph: Graph, spec: Spec) -> bool:
    """Return whether the verifier proves that `graph` equals `spec` on its care set."""
    from mplogic.verification.equivalence import verify_equivalence

    return bool(verify_equivalence(spec, replace(spec, logic=graph, dont_care=None)))


def _should_expand_inequalities(graph: Graph, options: Options) -> bool:
    """Return whether to also try `graph` with its inequalities expanded into gates.

    Gates can be restructured, but a large fan-in with large weights expands into too many of them.
    """
    fanin_counts = np.diff(graph.start)[graph.kind == THRESHOLD]
    if not len(fanin_counts) or (options.optimize == "units" and not options.max_depth and options.effort != "high"):
        return False
    return _count_weight_bits(graph) <= _MAX_EXPANDED_WEIGHT_BITS


def _count_weight_bits(graph: Graph) -> float:
    """Return the bits of all weights of `graph`, which is roughly the number of adders that they expand into."""
    return float(np.log2(np.abs(graph.weight) + 1).sum())


def has_oversized_inequalities(graph: Graph, options: Options) -> bool:
    """Return whether an inequality of `graph` with more than three terms exceeds the limits on one unit."""
    for node in np.flatnonzero((graph.kind == THRESHOLD) & (np.diff(graph.start) > 3)).tolist():
        weights = graph.weight[graph.start[node] : graph.start[node + 1]].tolist()
        unit = IndexedUnit(tuple(enumerate(weights)), int(graph.threshold[node]))
        if sum(map(abs, weights)) * (options.tolerate or 0) > 50 or not is_legal_unit(
            unit, replace(options, model="threshold")
        ):
            return True
    return False


def _has_wide_or_gates(graph: Graph) -> bool:
    """Return whether an OR gate of `graph` has more than two inputs."""
    return bool((np.diff(graph.start)[graph.kind == OR] > 2).any())


def _generate_alternative_graphs(spec: Spec) -> Iterator[Graph]:
    """Yield the factored form and the decision diagram of `spec`, each only if it is small enough to build."""
    graph = spec.logic
    if len(graph.fanin) <= _MAX_FACTORED_EDGES and _has_wide_or_gates(graph):
        yield factor_graph(graph)
    if len(spec.outputs) << len(spec.inputs) <= _MAX_TABLE_ENTRIES and len(spec.inputs) <= 18:
        from mplogic.simulation.evaluate import compute_truth_table

        yield compute_truth_table(spec).to_spec().logic


def count_two_input_gates(graph: Graph) -> int:
    """Return the number of two-input AND gates that the outputs of `graph` need."""
    gates = expand_gates(graph, allow_xor=False)
    output_cone = extract_cone(gates, gates.outputs.tolist(), gates.input_count)
    assert output_cone is not None
    return output_cone[0].node_count - output_cone[0].first_gate
