"""The schedule for stepped timing: retiming as a linear program (Leiserson and Saxe).

A unit with lag `r` outputs its value for step `k` of the source at step `period * k + r`. Longest paths determine the
period and the latency. Every constraint of the program bounds a difference of two lags, so its solution is integral.
"""

import bisect
import math
import time
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mplogic.base import deadline, progress
from mplogic.highs.program import Status, create_program
from mplogic.synthesis.sequential.retiming_graph import RetimingGraph

_GRACE_SECONDS = 2.0
"""The time that the linear program gets even after the deadline, since it saves many relays."""
_REWEIGHTING_ROUNDS = 3


class Schedule(NamedTuple):
    period: int
    latency: int
    lags: Mapping[str, int]


class _DifferenceConstraints(NamedTuple):
    """The constraints `lag[later[i]] - lag[earlier[i]] >= gap[i]`."""

    earlier: np.ndarray
    later: np.ndarray
    gap: np.ndarray


def compute_schedule(graph: RetimingGraph, max_delay: int) -> Schedule:
    """Return the schedule that minimizes, in this order, the period, the latency, the relay count and the lags.

    A synapse may take up to `max_delay` steps. Above 1 the relay count is not linear, and is minimized heuristically.
    """
    progress.report_progress("balancing the paths")
    indices = {name: index for index, name in enumerate(graph.max_delays)}
    sink = len(indices)  # a virtual node that reads the outputs, so its lag is the latency
    edges = [(indices[s.source], sink, s.delay, 0) for s in graph.outputs.values()]
    edges += [(indices[s.source], indices[name], s.delay, 1) for name, u in graph.units.items() for s in u.synapses]
    source, reader, delay, transit_time = np.unique(np.array(edges, np.int64).reshape(-1, 4), axis=0).T

    def build_constraints(period: int) -> _DifferenceConstraints:
        return _DifferenceConstraints(source, reader, transit_time - period * delay)

    def is_feasible(period: int) -> bool:
        return _compute_earliest_lags(build_constraints(period), np.zeros(sink + 1)) is not None

    feasible_period = next(1 << power for power in range(64) if is_feasible(1 << power))
    period = bisect.bisect_left(range(feasible_period), True, feasible_period // 2 + 1, key=is_feasible)
    fixed = np.array([*(indices[name] for name in graph.inputs), sink])
    initial_lags = np.full(sink + 1, -math.inf)
    initial_lags[fixed] = 0
    min_lags = _compute_earliest_lags(build_constraints(period), initial_lags)
    assert min_lags is not None
    initial_lags[fixed] = -min_lags[fixed]
    negated_max_lags = _compute_earliest_lags(
        _DifferenceConstraints(reader, source, build_constraints(period).gap), initial_lags
    )
    assert negated_max_lags is not None
    if not np.isfinite(negated_max_lags).all():  # a dead unit would otherwise have no finite lower bound
        min_lags = _compute_earliest_lags(
            build_constraints(period), np.where(np.isfinite(negated_max_lags), min_lags, np.maximum(min_lags, 0))
        )
        assert min_lags is not None
    lags = _minimize_relays(build_constraints(period), transit_time, max_delay, min_lags, -negated_max_lags)
    if lags is None:  # on a timeout, use the as-late-as-possible schedule, which is feasible too
        latest = _compute_earliest_lags(
            build_constraints(period), np.where(np.isfinite(negated_max_lags), -negated_max_lags, min_lags)
        )
        assert latest is not None
        lags = latest.astype(int).tolist()
    return Schedule(period, int(min_lags[sink]), dict(zip(indices, lags, strict=False)))


def _compute_earliest_lags(constraints: _DifferenceConstraints, initial_lags: np.ndarray) -> np.ndarray | None:
    """Return the smallest lags from `initial_lags` up that satisfy `constraints`, or None (Bellman-Ford)."""
    lags, predecessors = initial_lags.copy(), np.full(len(initial_lags) + 1, len(initial_lags))
    for sweep in range(1, 1 << 62):
        required_lags = lags[constraints.earlier] + constraints.gap
        violated = np.flatnonzero(required_lags > lags[constraints.later])
        if not len(violated):
            break
        np.maximum.at(lags, constraints.later[violated], required_lags[violated])
        tight = violated[required_lags[violated] == lags[constraints.later[violated]]]
        predecessors[constraints.later[tight]] = constraints.earlier[tight]
        if sweep % 16 == 0:  # a cycle of predecessors is a positive cycle, so the lags would never converge
            ancestors = predecessors
            for _ in range(len(initial_lags).bit_length()):
                ancestors = ancestors[ancestors]
            if (ancestors != len(initial_lags)).any():
                return None
    return lags


def _minimize_relays(
    constraints: _DifferenceConstraints,
    transit_times: np.ndarray,
    max_delay: int,
    min_lags: np.ndarray,
    max_lags: np.ndarray,
) -> list[int] | None:
    """Return lags within the bounds that satisfy `constraints` with the fewest relays, or None on a timeout.

    `transit_times` is 1 for the constraint of a synapse, and 0 for that of an output, which cannot add a delay.
    The linear program has a second variable for each signal: the lag that its chain of relays must reach. A chain needs
    one relay per `max_delay` steps, rounded up. Reweighting approximates that by making short chains more expensive.
    """
    signal_count, (source, reader, gap) = len(min_lags), constraints
    signals, is_not_self_loop = np.arange(signal_count), source != reader
    rows = _DifferenceConstraints(
        np.concatenate([source[is_not_self_loop], reader, signals]),
        np.concatenate([reader[is_not_self_loop], source + signal_count, signals + signal_count]),
        np.concatenate([gap[is_not_self_loop], -gap - transit_times * (max_delay - 1), np.zeros(signal_count)]),
    )
    bounds = np.tile(min_lags, 2), np.concatenate([max_lags, np.full(signal_count, math.inf)])
    step_costs, solutions = np.ones(signal_count), list[tuple[int, list[int]]]()
    for _ in range(_REWEIGHTING_ROUNDS if max_delay > 1 else 1):
        # One relay costs more than one step of lag on every unit. Small lags leave fewer start values to justify.
        chain_costs = step_costs * (signal_count + 1)
        if (lags := _solve_linear_program(np.concatenate([1 - chain_costs, chain_costs]), *bounds, rows)) is None:
            break
        lengths = np.subtract(lags[signal_count:], lags[:signal_count])
        solutions.append((int(np.ceil(lengths / max_delay).sum()), lags[:signal_count]))
        max_length = min(max_delay, lengths.max())
        step_costs = np.ceil((max_length + 1) / (np.minimum(lengths, max_length) + 1))
        if not max_length or deadline.get_current_deadline().expired:
            break
    return min(solutions, key=lambda solution: solution[0])[1] if solutions else None


def _solve_linear_program(
    costs: np.ndarray, lower_bounds: np.ndarray, upper_bounds: np.ndarray, constraints: _DifferenceConstraints
) -> list[int] | None:
    """Return the values within the bounds and `constraints` that minimize `costs @ values`, or None on a timeout."""
    program, row_count = create_program(solver="simplex"), len(constraints.gap)
    program.add_columns(costs, lower_bounds, upper_bounds)
    program.add_rows(
        constraints.gap,
        np.full(row_count, math.inf),
        np.arange(0, 2 * row_count, 2),
        np.column_stack([constraints.later, constraints.earlier]).ravel(),
        np.tile([1.0, -1.0], row_count),
    )
    grace_end = time.monotonic() + _GRACE_SECONDS
    program.solve(lambda: time.monotonic() >= grace_end and deadline.get_current_deadline().expired)
    if program.get_status() == Status.TIME_LIMIT:
        return None
    values = program.get_values()
    assert program.get_status() == Status.OPTIMAL and values is not None, program.get_status()
    return [round(value) for value in values.tolist()]
