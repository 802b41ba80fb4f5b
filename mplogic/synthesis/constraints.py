"""Checks of units and nets against the model and limits of `Options`, and the ranking of nets by its goal."""

import math
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from mplogic.base.errors import InputError, InternalError
from mplogic.base.messages import format_count, format_option
from mplogic.net.cells import Cell
from mplogic.net.costs import compute_tolerance, format_cost
from mplogic.net.inequality import UnitInequality
from mplogic.net.net import Net
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options


class Violation(NamedTuple):
    """A limit that a net does not meet."""

    option: str
    """The name of the field of `Options`."""
    limit: object
    actual: str
    """A description of the net's value, such as "depth 3"."""

    def __str__(self) -> str:
        return f"{format_option(self.option, self.limit)} was not met: the best net found has {self.actual}"


def find_violations(net: Net, options: Options) -> list[Violation]:
    """Return the limits of `options` that `net` violates.

    >>> from mplogic import Unit
    >>> net = Net(["a", "b"], {"y": "y"}, [Unit("h", 2, ["a", "b"]), Unit("y", 1, "h")])
    >>> print(*find_violations(net, Options(max_depth=1)))
    max_depth=1 was not met: the best net found has depth 2
    """
    costs, violations = net.costs, []
    for name, label, actual in (
        ("max_fanin", "fan-in", costs.max_fanin),
        ("max_weight", "a weight of", costs.max_weight),
        ("max_depth", "depth", costs.depth),
        ("max_fanout", "fan-out", costs.max_fanout),
        ("max_latency", "latency", net.latency),
    ):
        if (limit := getattr(options, name)) is not None and actual > limit:
            violations.append(Violation(name, limit, f"{label} {actual}"))
    if (
        options.max_delay
        and (delay := max((s.delay for u in net.units for s in u.synapses), default=0)) > options.max_delay
    ):
        violations.append(Violation("max_delay", options.max_delay, f"a delay of {delay}"))
    if (
        options.min_threshold
        and net.units
        and (threshold := min(u.threshold for u in net.units)) < options.min_threshold
    ):
        violations.append(Violation("min_threshold", options.min_threshold, f"a threshold of {threshold}"))
    if options.tolerate and costs.tolerance is not None and costs.tolerance < options.tolerate:
        violations.append(
            Violation("tolerate", options.tolerate, f"tolerance {format_cost('tolerance', costs.tolerance)}")
        )
    if options.cells and (unmatched_count := sum(not options.cells.match(unit, options.model) for unit in net.units)):
        violations.append(
            Violation("cells", options.cells.name, f"{format_count(unmatched_count, 'unit')} that no cell implements")
        )
    return violations


def finalize_net(net: Net, options: Options) -> Net:
    """Return the compiled `net` with its options, costs and area in its report.

    Raise `InputError` if it violates a limit of `options`, and `InternalError` if it violates the model.
    """
    assert net.report
    has_illegal_vetoes = options.model != "mp" and any(
        synapse.inhibits for unit in net.units for synapse in unit.synapses
    )
    if has_illegal_vetoes or net.model not in ("mp", options.model):
        raise InternalError(f"the compiled net is not of the {options.model} model")
    if violations := find_violations(net, options):
        reasons = _explain_library(options) if violations[-1].option == "cells" else []
        raise InputError("\n".join([*map(str, violations), *reasons]))
    options = replace(options, on_improvement=None)
    return net.with_report(replace(net.report, options=options, costs=net.costs, area=_compute_area(net, options)))


def is_legal_unit(unit: IndexedUnit, options: Options) -> bool:
    """Return whether `unit` satisfies the model and the per-unit limits: weight, fan-in, tolerance and cells."""
    weights = [weight for _, weight in unit.terms]
    min_weight = 1 if options.model == "mp" else -options.max_weight
    return (
        all(min_weight <= weight <= options.max_weight for weight in weights)
        and (options.model == "mp" or not unit.vetoes)
        and (options.max_fanin is None or len(weights) + len(unit.vetoes) <= options.max_fanin)
        and (not options.tolerate or compute_tolerance(weights, unit.threshold) >= options.tolerate)
        and get_unit_area(unit, options) is not None
    )


def create_unit(weights: dict[int, int], threshold: int, model: str) -> IndexedUnit | None:
    """Return the unit for `sum(weight * signal) >= threshold`, or None if `model` has none.

    In the "mp" model a negative weight must become a veto, so it must keep the unit off by itself.
    """
    vetoes = [signal for signal, weight in weights.items() if weight < 0 and model == "mp"]
    terms = tuple([term for term in weights.items() if term[0] not in vetoes])
    max_sum = sum([weight for _, weight in terms])
    return (
        None if any(max_sum + weights[x] >= threshold for x in vetoes) else IndexedUnit(terms, threshold, tuple(vetoes))
    )


def is_usable_cell(cell: Cell, options: Options) -> bool:
    """Return whether `cell` is a unit of `options.model` within the limits on fan-in and weight."""
    unit = create_unit(dict(enumerate(cell.weights)), cell.threshold, options.model)
    return unit is not None and is_legal_unit(unit, replace(options, cells=None, tolerate=None))


def _explain_library(options: Options) -> list[str]:
    """Return the likely reasons why `options.cells` cannot build a net."""
    assert options.cells
    usable = [cell for cell in options.cells if is_usable_cell(cell, options)]
    weights = [weight for cell in usable for weight in cell.weights]
    reasons = []
    for cell in [cell for cell in options.cells if cell not in usable]:
        if create_unit(dict(enumerate(cell.weights)), cell.threshold, options.model):
            reasons.append(f"cell {cell.name!r} exceeds {format_option('max_fanin')} or {format_option('max_weight')}")
        else:
            reasons.append(
                f"cell {cell.name!r} has a negated input that is no veto: use {format_option('model', 'threshold')}"
            )
    if options.model == "mp" and weights and min(weights) > 0:
        reasons.append("no usable cell has a negated input")
    if options.model == "mp" and weights and max(weights) < 0 and options.timing == "stepped":
        reasons.append("every usable cell inverts, so none can delay a signal by one step")
    return reasons


def is_legal_net(net: IndexedNet, options: Options) -> bool:
    """Return whether `net` satisfies the model and every limit of `options`."""
    return (
        all(is_legal_unit(unit, options) for unit in net.units)
        and (options.max_depth is None or net.depth <= options.max_depth)
        and (options.max_fanout is None or _compute_max_fanout(net) <= options.max_fanout)
    )


def get_unit_area(unit: IndexedUnit, options: Options) -> float | None:
    """Return the area of the smallest cell that implements `unit`, or None if none does. Without a library it is 1."""
    if options.cells is None:
        return 1
    match = options.cells.match_inequality(
        UnitInequality(dict(unit.terms), unit.threshold, list(unit.vetoes)), options.model
    )
    return match and match.cell.area


def compute_rank_key(net: IndexedNet, options: Options) -> tuple[float, ...]:
    """Return a sort key that puts better nets first: the violation, the cost of the goal, and then the other costs.

    The violation is the number of levels above `options.max_depth`, or infinity if another limit is violated.
    """
    units, synapses, weights = net.size
    weights += sum([abs(unit.threshold) for unit in net.units])
    size = sum([get_unit_area(unit, options) or 0 for unit in net.units]) if options.cells else units
    goal_cost = {"depth": net.depth, "synapses": synapses, "weights": weights}.get(options.optimize, size)
    depth = net.depth
    excess_depth = max(depth - (options.max_depth or depth), 0)
    violation = excess_depth if is_legal_net(net, replace(options, max_depth=None)) else math.inf
    return violation, goal_cost, size, units, synapses, weights, depth


def compute_net_rank_key(net: Net, options: Options) -> tuple[float, ...]:
    """Return a sort key for nets that may have delays, best first: the cost of the goal, the size and the speed."""
    costs, area = net.costs, _compute_area(net, options)
    size = costs.units if area is None else area
    speed = net.latency, costs.depth
    goal = {"depth": speed, "synapses": (costs.synapses,), "weights": (costs.weights,)}.get(options.optimize, ())
    return *goal, size, *speed, costs.synapses


def _compute_area(net: Net, options: Options) -> float | None:
    """Return the total area of the cells that match the units of `net`, or None if `options` has no library."""
    if not options.cells:
        return None
    return sum([match.cell.area for unit in net.units if (match := options.cells.match(unit, options.model))])


def _compute_max_fanout(net: IndexedNet) -> int:
    reader_counts = Counter([x for unit in net.units for x in (*(x for x, _ in unit.terms), *unit.vetoes)])
    return max(reader_counts.values(), default=0)
