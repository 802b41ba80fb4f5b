"""Synthesis of outputs that are threshold functions of the inputs, and so need one unit each."""

from math import gcd

import numpy as np

from mplogic.graph.graph import AND, OR, THRESHOLD
from mplogic.spec.spec import Spec
from mplogic.synthesis.constraints import is_legal_unit
from mplogic.synthesis.functional.byte_tables import DONT_CARE, ByteTable, count_inputs, create_input_columns
from mplogic.synthesis.functional.reduced_spec import compute_output_supports, tabulate_outputs
from mplogic.synthesis.functional.weight_solver import WeightSolver
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options
from mplogic.synthesis.unit_operations import count_synapses

_MINIMIZATION_ATTEMPTS, _LEGALIZATION_ATTEMPTS = 100, 5_000
"""The number of linear programs for choosing the support under don't cares, if the fan-in is legal and if it is not."""
_MAX_TABLE_ENTRIES = 1 << 22


def find_single_unit(target: ByteTable, options: Options) -> IndexedUnit | None:
    """Return the unit for `target` with the fewest synapses and then the least total weight, or None if none is found.

    >>> find_single_unit(np.array([0, 0, 0, 0, 0, 1, 1, 1], np.uint8), Options())
    IndexedUnit(terms=((0, 2), (1, 1), (2, 1)), threshold=3, vetoes=())
    """
    columns = create_input_columns(count_inputs(target))
    max_fanin, has_dont_cares = options.max_fanin or len(columns), bool((target == DONT_CARE).any())
    unit = WeightSolver(columns, target, options, max_branching_signals=len(columns)).find_unit(sparse=has_dont_cares)
    if unit is not None and has_dont_cares:
        attempt_count = _MINIMIZATION_ATTEMPTS if count_synapses(unit) <= max_fanin else _LEGALIZATION_ATTEMPTS
        unit = (
            _minimize_support(columns, target, options, min(max_fanin, count_synapses(unit) - 1), attempt_count) or unit
        )
    return unit if unit is not None and count_synapses(unit) <= max_fanin else None


def _minimize_support(
    columns: ByteTable, target: ByteTable, options: Options, max_fanin: int, attempt_count: int
) -> IndexedUnit | None:
    """Return a unit for `target` that reads as few `columns` as possible, and at most `max_fanin`, or None.

    Branch and bound excludes or keeps each input in turn, and solves at most `attempt_count` feasibility problems.
    """
    columns, target = columns[:, target != DONT_CARE], target[target != DONT_CARE]
    best, pending = None, [(0, np.ones(len(columns), bool))]
    attempt_count = min(attempt_count, attempt_count * 20_000 // max(1, columns.size))
    while pending and attempt_count > 0:
        decided_count, allowed_mask = pending.pop()
        if allowed_mask[:decided_count].sum() > max_fanin:
            continue
        if decided_count == len(columns):
            if unit := WeightSolver(
                columns * allowed_mask[:, None], target, options, max_branching_signals=len(columns)
            ).find_unit(sparse=True):
                best, max_fanin = unit, count_synapses(unit) - 1
            continue
        pending.append((decided_count + 1, allowed_mask))
        reduced_mask = allowed_mask & (np.arange(len(columns)) != decided_count)
        attempt_count -= 1
        if WeightSolver(columns * reduced_mask[:, None], target, options).may_be_feasible():
            pending.append((decided_count + 1, reduced_mask))
    return best


def find_single_layer_net(spec: Spec, options: Options) -> IndexedNet | None:
    """Return a net in which each output of `spec` is an input or one unit, or None.

    It tabulates each output separately.
    """
    input_count, cones = len(spec.inputs), compute_output_supports(spec)
    if cones is None:
        return _convert_single_gate(spec, options)
    if (
        sum([input_count << len(cone) for cone in cones]) > _MAX_TABLE_ENTRIES * 64
        or len(cones) * spec.logic.node_count > 1 << 16
    ):
        return None
    units: dict[IndexedUnit, int] = {}
    output_signals = []
    for output, cone in enumerate(cones):
        reduced = tabulate_outputs(spec, sorted(cone), [output])
        if reduced is None:
            return None
        if len(reduced.targets):
            unit = find_single_unit(reduced.targets[0], options)
            if unit is None:
                return None
            [unit] = reduced.expand_net(IndexedNet(len(reduced.support), (unit,), (len(reduced.support),))).units
            output_signals.append(units.setdefault(unit, input_count + len(units)))
        else:
            output_signals.append(reduced.output_sources[0])
    return IndexedNet(input_count, tuple(units), tuple(output_signals))


def _convert_single_gate(spec: Spec, options: Options) -> IndexedNet | None:
    """Return a one-unit net with reduced weights if `spec` is one legal AND, OR or inequality of its inputs."""
    graph = spec.logic
    if len(graph.outputs) != 1 or graph.kind[node := graph.outputs[0] >> 1] not in (AND, OR, THRESHOLD):
        return None
    span = slice(graph.start[node], graph.start[node + 1])
    weights, threshold = dict.fromkeys(range(graph.input_count), 0), int(graph.threshold[node])
    threshold = {AND: int(span.stop - span.start), OR: 1}.get(int(graph.kind[node]), threshold)
    for literal, weight in zip(graph.fanin[span].tolist(), graph.weight[span].tolist(), strict=True):
        if literal // 2 - 1 not in weights:
            return None
        weights[literal // 2 - 1] += -weight if literal & 1 else weight
        threshold -= weight * (literal & 1)
    if graph.outputs[0] & 1:
        weights, threshold = {x: -weight for x, weight in weights.items()}, 1 - threshold
    # Complementing the inputs that have negative weights makes every weight positive.
    positive_threshold = threshold - sum([weight for weight in weights.values() if weight < 0])
    slack = sum(map(abs, weights.values())) - positive_threshold
    if positive_threshold <= 0 or slack < 0:
        return None
    vetoes = tuple([x for x, weight in weights.items() if -weight > slack and options.model == "mp"])
    positive_threshold += sum([weights.pop(x) for x in vetoes])
    magnitudes = {
        x: min(abs(weight), positive_threshold) for x, weight in weights.items() if weight and positive_threshold > 0
    }
    divisor = gcd(*magnitudes.values()) or 1
    terms = tuple([(x, magnitude // divisor * (1 if weights[x] > 0 else -1)) for x, magnitude in magnitudes.items()])
    unit = IndexedUnit(
        terms, -(-max(positive_threshold, 0) // divisor) + sum([weight for _, weight in terms if weight < 0]), vetoes
    )
    return IndexedNet(graph.input_count, (unit,), (graph.input_count,)) if is_legal_unit(unit, options) else None
