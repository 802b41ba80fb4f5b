"""Minimizing the weights of a net without changing the function of any unit, except for its polarity."""

from functools import lru_cache

from mplogic.synthesis.constraints import compute_rank_key, is_legal_unit
from mplogic.synthesis.functional.byte_tables import create_input_columns, evaluate_unit
from mplogic.synthesis.functional.single_unit import find_single_unit
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options
from mplogic.synthesis.unit_operations import complement_unit, remap_sources

_MAX_TERMS = 12
"""Units with more terms come from folded tables, and already have minimal weights for the sums that they read."""
_MAX_POLARITY_SEARCH_UNITS = 60


def minimize_weights(net: IndexedNet, options: Options) -> IndexedNet:
    """Return `net` with minimal weights for each unit. Hidden units are complemented if that improves the goal.

    >>> minimize_weights(IndexedNet(2, (IndexedUnit(((0, 5), (1, 3)), 7),), (2,)), Options()).units
    (IndexedUnit(terms=((0, 1), (1, 1)), threshold=2, vetoes=()),)
    """
    net = net._replace(units=tuple([_minimize_unit_weights(unit, options) for unit in net.units]))
    chooses_polarity = options.optimize == "weights" or options.tolerate or options.cells
    if chooses_polarity and options.model == "threshold" and len(net.units) <= _MAX_POLARITY_SEARCH_UNITS:
        hidden_signals = sorted(set(range(net.input_count, net.input_count + len(net.units))) - set(net.outputs))
        while (
            better := min(
                [net, *(_complement_hidden_unit(net, x) for x in hidden_signals)],
                key=lambda d: compute_rank_key(d, options),
            )
        ) != net:
            net = better
    return net


def _minimize_unit_weights(unit: IndexedUnit, options: Options) -> IndexedUnit:
    """Return a unit with the same function as `unit`, and smaller weights if any are found within `options`."""
    weights = tuple([weight for _, weight in unit.terms])
    if len(weights) > _MAX_TERMS or set(weights) <= {1, -1}:
        return unit
    minimal_unit = _find_minimal_unit(weights, unit.threshold)
    if minimal_unit is None or sum([abs(weight) for _, weight in minimal_unit.terms]) >= sum(map(abs, weights)):
        return unit
    remapped = remap_sources(minimal_unit, [x for x, _ in unit.terms])._replace(vetoes=unit.vetoes)
    return remapped if is_legal_unit(remapped, options) else unit


@lru_cache(1 << 10)
def _find_minimal_unit(weights: tuple[int, ...], threshold: int) -> IndexedUnit | None:
    """Return the unit of minimum total weight that is equivalent to `weights` and `threshold`, or None."""
    column = evaluate_unit(
        IndexedUnit(tuple(enumerate(weights)), threshold), create_input_columns(len(weights)), 1 << len(weights)
    )
    return find_single_unit(column, Options("threshold", max_weight=max(map(abs, weights))))


def _complement_hidden_unit(net: IndexedNet, hidden_signal: int) -> IndexedNet:
    """Return an equivalent net in which `hidden_signal` is complemented, and its readers compensate."""
    units = list(net.units)
    units[hidden_signal - net.input_count] = complement_unit(units[hidden_signal - net.input_count])
    for index, (terms, threshold, _) in enumerate(units):
        if weight := dict(terms).get(hidden_signal):
            units[index] = IndexedUnit(
                tuple([(x, -w if x == hidden_signal else w) for x, w in terms]), threshold - weight
            )
    return net._replace(units=tuple(units))
