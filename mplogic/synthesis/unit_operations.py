"""Elementary operations on an `IndexedUnit`."""

from collections.abc import Mapping, Sequence

from mplogic.synthesis.indexed_net import IndexedUnit


def remap_sources(unit: IndexedUnit, signal_map: Sequence[int] | Mapping[int, int]) -> IndexedUnit:
    """Return `unit` with each source `x` replaced by `signal_map[x]`, and its synapses sorted."""
    terms = sorted([(signal_map[x], weight) for x, weight in unit.terms])
    return IndexedUnit(tuple(terms), unit.threshold, tuple(sorted([signal_map[x] for x in unit.vetoes])))


def complement_unit(unit: IndexedUnit) -> IndexedUnit:
    """Return the unit that computes the complement of `unit`, which must have no vetoes."""
    return IndexedUnit(tuple([(x, -weight) for x, weight in unit.terms]), 1 - unit.threshold)


def count_synapses(unit: IndexedUnit) -> int:
    return len(unit.terms) + len(unit.vetoes)


def list_sources(unit: IndexedUnit) -> list[int]:
    return [*(x for x, _ in unit.terms), *unit.vetoes]
