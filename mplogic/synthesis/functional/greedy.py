"""Greedy synthesis: add the hidden unit that most reduces the loss of an output, until every output is one more unit.

Large neighborhood search then repeatedly removes units and completes the net again, accepting results that are no
larger.
"""

from collections.abc import Iterable

import numpy as np

from mplogic.synthesis.functional.byte_tables import ByteTable
from mplogic.synthesis.functional.hidden_unit_search import MAX_HIDDEN_WEIGHT, SEPARATED_LOSS, OutputRegression
from mplogic.synthesis.functional.partial_net import UNLIMITED, PartialNet, TableProblem
from mplogic.synthesis.functional.work_budget import WorkBudget
from mplogic.synthesis.indexed_net import IndexedUnit

_MAX_FAILURES = 2
_UPHILL_PROBABILITY, _INVERTER_PROBABILITY = 0.1, 0.3


def complete_net(
    net: PartialNet, max_units: int, rng: np.random.Generator, previous_net: PartialNet | None = None
) -> PartialNet | None:
    """Add units to `net` until it has every output. Return None if that exceeds `max_units` or the work budget.

    The output with the smallest loss is built first, unless `net` is a part of `previous_net`, whose order is then
    kept.
    """
    net.add_separable_outputs()
    target, failure_count, total_forecast, target_forecast = (
        -1,
        0,
        _ConvergenceForecast(net.budget),
        _ConvergenceForecast(net.budget),
    )
    while net.missing_outputs:
        if (
            net.budget.is_exhausted
            or failure_count > _MAX_FAILURES
            or len(net.units) + len(net.missing_outputs) >= max_units
        ):
            return None
        if not net.get_readable_mask(layers_after=1).any():  # no hidden unit fits within the depth limit
            return None
        if target not in net.missing_outputs:
            target, target_forecast = net.missing_outputs[0], _ConvergenceForecast(net.budget)
            if previous_net is None and len(net.missing_outputs) > 1:
                losses = np.array([_fit_output(net, output, rng).loss for output in net.missing_outputs])
                target = net.missing_outputs[np.argmin(losses * rng.uniform(1, 1.5, len(losses)))]
                if total_forecast.is_too_slow(losses.sum()):
                    return None
        regression = _fit_output(net, target, rng)
        if target_forecast.is_too_slow(regression.loss, output_count=len(net.missing_outputs)):
            return None
        if regression.loss < SEPARATED_LOSS and (net.problem.options.max_fanin or UNLIMITED) < len(net.signals):
            failure_count += 1  # a unit exists but exceeds the fan-in limit, which the regression does not model
        seed_units = net.units if previous_net is None or rng.random() < 0.5 else net.project_units(previous_net)
        if not net.add_unit(regression.find_best_hidden_unit(net.get_readable_mask(layers_after=1), seed_units)):
            failure_count += 1
        elif target not in net.missing_outputs or net.add_column(net.problem.targets[target]):
            net.add_separable_outputs()
    return net.remove_dead_units()


def run_neighborhood_search(net: PartialNet, lower_bound: int, rng: np.random.Generator) -> PartialNet:
    """Return the smallest net that large neighborhood search finds from `net` within its budget.

    Stop at `lower_bound` units.
    """
    best = net
    while len(best.units) > lower_bound and net.list_hidden_signals() and not net.budget.is_exhausted:
        repaired = complete_net(_remove_random_units(net, rng), len(net.units) + 1, rng, net)
        slack = rng.random() < _UPHILL_PROBABILITY and len(net.units) == len(best.units)
        if repaired is not None and len(repaired.units) <= len(net.units) + slack:
            net = repaired
            best = min(best, net, key=lambda net: net.to_indexed_net().size)
    return best


def create_seeded_net(problem: TableProblem, columns: Iterable[ByteTable], budget: WorkBudget) -> PartialNet:
    """Return a partial net with a unit for each of `columns` that one unit can compute.

    `columns` may need negative weights, for which inverters are added in the `mp` model.
    """
    net, inverted_count = PartialNet(problem, budget), 0

    def invert_signals() -> int:
        for x in range(inverted_count, len(net.signals)):
            net.add_unit(_create_inverter(x))
        return len(net.signals)

    for column in columns:
        if budget.is_exhausted:
            break
        if not net.add_column(column) and problem.options.model == "mp":
            inverted_count = invert_signals()
            if not net.add_column(column):
                net.add_column(1 - column)
    net.add_separable_outputs()
    if net.missing_outputs and problem.options.model == "mp":
        invert_signals()
    return net


def prune_hidden_units(net: PartialNet) -> PartialNet:
    """Return `net` without each hidden unit whose readers can be rebuilt from the other signals."""
    for column in net.signals[net.list_hidden_signals()[::-1]]:
        x = net.find_signal(column)
        if x is not None and not net.budget.is_exhausted:
            reduced = net.copy_without([x])
            reduced.resynthesize_pending_units()
            reduced.add_separable_outputs()
            if not reduced.missing_outputs and len(reduced.units) < len(net.units):
                net = reduced.remove_dead_units()
    return net


def is_significant_work(consumed: float, budget: WorkBudget) -> bool:
    """Return whether `consumed` is a large enough part of `budget` to extrapolate from."""
    return consumed > budget.remaining / 9


class _ConvergenceForecast:
    """Extrapolates whether a loss will reach zero before the budget is exhausted."""

    def __init__(self, budget: WorkBudget) -> None:
        self._budget, self._initial_work, self._first_loss = budget, budget.remaining, 0.0

    def is_too_slow(self, loss: float, output_count: int = 1) -> bool:
        """Return whether `loss` is falling too slowly to finish `output_count` similar outputs."""
        self._first_loss = self._first_loss or loss
        consumed, remaining = self._initial_work - self._budget.remaining, self._budget.remaining
        remaining_loss, removed_loss = loss + (output_count - 1) * self._first_loss / 2, self._first_loss - loss
        return is_significant_work(consumed, self._budget) and remaining_loss * consumed > removed_loss * remaining


def _remove_random_units(net: PartialNet, rng: np.random.Generator) -> PartialNet:
    """Return a copy of `net` without a few random units, usually hidden ones."""
    choices = net.list_hidden_signals() if rng.random() < 0.8 else list(range(net.first_unit, len(net.signals)))
    removed = rng.choice(choices, min(len(choices), rng.geometric(0.6)), replace=False).tolist()
    reduced = net.copy_without(removed)
    # An inverter is useful only to several readers together, so the search for one output would never select it.
    adds_inverter = net.problem.options.model == "mp" and rng.random() < _INVERTER_PROBABILITY
    if adds_inverter and not reduced.add_column(1 - net.signals[removed[0]]):
        reduced.add_unit(_create_inverter(int(rng.integers(len(reduced.signals)))))
    if rng.random() < 0.5:
        reduced.resynthesize_pending_units()
    return reduced


def _create_inverter(signal: int) -> IndexedUnit:
    return IndexedUnit((), 0, (signal,))


def _fit_output(net: PartialNet, output: int, rng: np.random.Generator) -> OutputRegression:
    """Return the regression of target number `output` on the readable signals of `net`."""
    problem = net.problem
    max_weights = np.full(len(net.signals), float(min(problem.options.max_weight, MAX_HIDDEN_WEIGHT)))
    max_weights[: len(problem.scales)] //= problem.scales
    signals = net.signals * net.get_readable_mask()[:, None]
    return OutputRegression(signals, problem.targets[output], max_weights, problem.options, rng, net.budget)
