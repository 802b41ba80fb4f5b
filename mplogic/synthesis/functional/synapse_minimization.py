"""Reducing the synapses and weights of a net without adding units."""

import numpy as np

from mplogic.synthesis.functional.byte_tables import DONT_CARE, ByteTable, evaluate_unit
from mplogic.synthesis.functional.partial_net import TableProblem
from mplogic.synthesis.functional.weight_solver import WeightSolver
from mplogic.synthesis.functional.work_budget import WorkBudget
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.unit_operations import list_sources, remap_sources

_MAX_CANDIDATE_SOURCES = 24


def minimize_synapses(net: IndexedNet, problem: TableProblem, budget: WorkBudget) -> IndexedNet:
    """Return `net` with each unit solved again, in reverse order, on only the rows where it is observable."""
    units, input_count = list(net.units), net.input_count
    signals = _simulate_units(problem.columns, units)
    for x in reversed(range(input_count, len(signals))):
        if budget.is_exhausted:
            break
        flipped = _simulate_units(np.vstack([signals[:x], 1 - signals[x]]), units[x + 1 - input_count :])
        care_mask = (flipped[list(net.outputs)] + problem.targets == 1).any(axis=0)
        # In a large net a unit may not gain sources, which needs far fewer linear programs.
        readable = (
            np.ones(x, bool)
            if x <= _MAX_CANDIDATE_SOURCES
            else np.isin(np.arange(x), list_sources(units[x - input_count]))
        )
        if problem.max_depth < len(units):
            levels = _compute_levels(input_count, units)
            readable &= np.array(levels[:x]) < levels[x]
        if max_fanout := problem.options.max_fanout:
            other_sources = [
                source for index, unit in enumerate(units, input_count) if index != x for source in list_sources(unit)
            ]
            readable &= np.bincount(np.array(other_sources, np.int64), minlength=x)[:x] < max_fanout
        target = np.where(care_mask, signals[x], np.uint8(DONT_CARE))
        solver = WeightSolver(signals[:x] * readable[:, None], target, problem.options, problem.scales)
        unit = solver.find_unit(sparse=True)
        budget.remaining -= solver.consumed_work + flipped.size / 200
        if (
            unit is not None
            and problem.is_legal(unit)
            and _compute_unit_cost(unit, problem) < _compute_unit_cost(units[x - input_count], problem)
        ):
            units[x - input_count] = unit
            signals = _simulate_units(signals[:x], units[x - input_count :])
    return remove_dead_units(net._replace(units=tuple(units)))


def remove_dead_units(net: IndexedNet) -> IndexedNet:
    """Return `net` without the units that no output depends on."""
    input_count, live = net.input_count, set(net.outputs)
    for x in reversed(range(input_count, input_count + len(net.units))):
        if x in live:
            live.update(list_sources(net.units[x - input_count]))
    signal_map = {x: number for number, x in enumerate(sorted(live.union(range(input_count))))}
    units = [remap_sources(unit, signal_map) for x, unit in enumerate(net.units, input_count) if x in live]
    return IndexedNet(input_count, tuple(units), tuple([signal_map[x] for x in net.outputs]))


def _simulate_units(signals: ByteTable, units: list[IndexedUnit]) -> ByteTable:
    """Return `signals` followed by the column of each of `units`."""
    columns = list(signals)
    for unit in units:
        columns.append(evaluate_unit(unit, columns, signals.shape[1]))
    return np.array(columns)


def _compute_levels(input_count: int, units: list[IndexedUnit]) -> list[int]:
    levels = [0] * input_count
    for unit in units:
        levels.append(1 + max([levels[x] for x in list_sources(unit)], default=0))
    return levels


def _compute_unit_cost(unit: IndexedUnit, problem: TableProblem) -> tuple[int, int]:
    """Return the synapse count and the total absolute weight of `unit`."""
    return problem.count_unit_synapses(unit), sum([abs(weight) for _, weight in unit.terms])
