"""A unit with integer weights as an inequality, with parallel synapses merged."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from mplogic.net.unit import Unit


class UnitInequality[Signal: Hashable](NamedTuple):
    """A unit that reads each signal once. It fires if its weighted sum reaches `threshold` and no veto is active."""

    weights: dict[Signal, int]
    threshold: int
    vetoes: list[Signal]

    @staticmethod
    def from_unit[Other: Hashable](unit: Unit, get_signal: Callable[[str, int], Other]) -> UnitInequality[Other]:
        """Return the inequality of `unit`. `get_signal` maps a source name and a delay to a signal."""
        weights: dict[Other, int] = {}
        vetoes: dict[Other, None] = {}
        for source, weight, inhibits, delay in unit.synapses:
            name = get_signal(source, delay)
            if inhibits:
                vetoes[name] = None
            else:
                weights[name] = weights.get(name, 0) + int(weight)
        return UnitInequality(
            {name: w for name, w in weights.items() if w and name not in vetoes}, int(unit.threshold), [*vetoes]
        )

    @property
    def min_sum(self) -> int:
        return sum([weight for weight in self.weights.values() if weight < 0])

    @property
    def max_sum(self) -> int:
        return sum([weight for weight in self.weights.values() if weight > 0])

    def eliminate_vetoes(self) -> UnitInequality[Signal]:
        """Return an equivalent inequality in which each veto is the negative weight of least sufficient magnitude.

        >>> UnitInequality({"a": 1, "b": 1}, 1, ["c"]).eliminate_vetoes().weights
        {'a': 1, 'b': 1, 'c': -2}
        """
        veto_weight = min(self.threshold - self.max_sum - 1, -1)
        return UnitInequality(self.weights | dict.fromkeys(self.vetoes, veto_weight), self.threshold, [])
