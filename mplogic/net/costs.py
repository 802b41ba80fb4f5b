"""The cost metrics of a net."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mplogic.base.messages import format_count

if TYPE_CHECKING:
    from mplogic.net.net import Net

HEADINGS = {
    "units": "units",
    "synapses": "synapses",
    "depth": "depth",
    "weights": "weight sum",
    "max_weight": "largest weight",
    "max_fanin": "fan-in",
    "max_fanout": "fan-out",
    "tolerance": "tolerance",
    "area": "area",
    "latency": "latency",
    "period": "period",
}
"""The table heading of each cost by which nets can be compared."""
_MAX_SUBSET_SUMS = 1 << 20


class Costs(NamedTuple):
    """The cost metrics of a net. A veto counts as a synapse of weight 1.

    >>> from mplogic import Net, Unit
    >>> print(Net(["a", "b"], {"y": "y"}, [Unit("y", 2, ["a", "b"])]).costs)
    1 unit, 2 synapses, depth 1
    weight sum 4, largest weight 1, fan-in 2, fan-out 1, tolerance 25%
    """

    units: int
    synapses: int
    depth: int
    weights: float
    """The sum of the absolute weights and thresholds."""
    max_weight: float
    max_fanin: int
    max_fanout: int
    """The maximum number of synapses that leave one unit or input."""
    tolerance: float | None
    """The minimum over all units, in percent; see `compute_tolerance`. It is None in the "real" model."""

    def __str__(self) -> str:
        return f"{self.size}\n{self.details}"

    def to_dict(self) -> dict[str, Any]:
        """Return the costs under their keys in `HEADINGS` and in `--json` output."""
        return {
            "units": self.units,
            "synapses": self.synapses,
            "depth": self.depth,
            "weights": self.weights,
            "max_weight": self.max_weight,
            "max_fanin": self.max_fanin,
            "max_fanout": self.max_fanout,
            "tolerance": self.tolerance,
        }

    @property
    def size(self) -> str:
        """The unit count, synapse count and depth, as text."""
        return f"{format_count(self.units, 'unit')}, {format_count(self.synapses, 'synapse')}, depth {self.depth}"

    @property
    def details(self) -> str:
        """The costs that `size` omits, as text."""
        items = [(name, value) for name, value in [*self.to_dict().items()][3:] if value is not None]
        return ", ".join(f"{HEADINGS[name]} {format_cost(name, value)}" for name, value in items)


def compute_costs(net: Net) -> Costs:
    magnitudes = [[abs(synapse.weight) for synapse in unit.synapses] for unit in net.units]
    weight_sums = list(map(sum, magnitudes))
    fanouts = Counter([synapse.source for unit in net.units for synapse in unit.synapses])
    return Costs(
        units=len(net.units),
        synapses=sum(map(len, magnitudes)),
        depth=net.depth,
        weights=sum(weight_sums) + sum([abs(unit.threshold) for unit in net.units]),
        max_weight=max(map(max, filter(None, magnitudes)), default=0),
        max_fanin=max(map(len, magnitudes), default=0),
        max_fanout=max(fanouts.values(), default=0),
        tolerance=None if net.model == "real" else _compute_min_tolerance(net, weight_sums),
    )


def compute_tolerance(weights: Iterable[int], threshold: int) -> float:
    """Return the percentage, up to 100, by which every weight of a unit may deviate without changing any output.

    The decision boundary is `threshold - 0.5`. On a pattern whose active weights sum to `gain - loss`, the sum can move
    by that percentage of `gain + loss`, and must not cross the boundary. `weights` must exclude vetoes, which have no
    weight. For a unit with over a million distinct sums the result is a lower bound.

    >>> compute_tolerance([1, 1], 2), compute_tolerance([1, 1], 1), compute_tolerance([2, -1], 2)
    (25.0, 50.0, 16.666666666666668)
    """
    return _compute_cached_tolerance(tuple(sorted(map(int, weights))), int(threshold))


def format_cost(name: str, value: float) -> str:
    """Format `value` as the cost `name`. A tolerance is rounded down to two digits, so that it is a reachable limit.

    >>> format_cost("tolerance", 16.67), format_cost("tolerance", 0.0379)
    ('16%', '0.037%')
    >>> format_cost("weights", 1200.0), format_cost("area", 4.25)
    ('1,200', '4.25')
    """
    if name != "tolerance":
        return f"{value:,.7g}" if value % 1 else f"{int(value):,}"
    decimal_count = max(0, 1 - math.floor(math.log10(value or 1)))
    return f"{math.floor(value * 10**decimal_count + 1e-9) / 10**decimal_count:g}%"


def _compute_min_tolerance(net: Net, weight_sums: list[float]) -> float:
    """Return the minimum tolerance of the units of `net`, given the sum of each unit's absolute weights.

    Every margin is at least 0.5, so units whose weight sum is too small to lower the minimum are skipped.
    """
    min_tolerance = 100.0
    for index in sorted(range(len(weight_sums)), key=weight_sums.__getitem__, reverse=True):
        if weight_sums[index] * min_tolerance <= 50:
            break
        unit = net.units[index]
        min_tolerance = min(
            min_tolerance,
            compute_tolerance([int(s.weight) for s in unit.synapses if not s.inhibits], int(unit.threshold)),
        )
    return min_tolerance


@lru_cache(1 << 14)
def _compute_cached_tolerance(weights: tuple[int, ...], threshold: int) -> float:
    gains, losses = (
        _compute_subset_sums([w for w in weights if w > 0]),
        _compute_subset_sums([-w for w in weights if w < 0]),
    )
    if gains is None or losses is None:
        return 50 / sum(map(abs, weights))
    # For each loss, the worst cases are the gains on either side of the boundary.
    above = np.searchsorted(gains, losses + threshold)
    nearest = gains[np.clip([above - 1, above], 0, len(gains) - 1)]
    margins, active = np.abs(nearest - losses - threshold + 0.5), nearest + losses
    return float((100 * margins[active > 0] / active[active > 0]).min(initial=100))


def _compute_subset_sums(weights: list[int]) -> np.ndarray | None:
    """Return the distinct subset sums of `weights` in ascending order, or None if they exceed `_MAX_SUBSET_SUMS`."""
    summands = []  # k equal weights have the same subset sums as 1, 2, 4, ... times that weight.
    for weight, count in Counter(weights).items():
        doublings = count.bit_length() - 1
        summands += [weight << step for step in range(doublings)] + [weight * (count + 1 - (1 << doublings))]
    if (total := sum(summands)) < _MAX_SUBSET_SUMS:
        sum_bitset = 1
        for summand in summands:
            sum_bitset |= sum_bitset << summand
        data = np.frombuffer(sum_bitset.to_bytes(total // 8 + 1, "little"), np.uint8)
        return np.flatnonzero(np.unpackbits(data, bitorder="little"))
    sums = np.zeros(1, np.int64)
    for summand in summands:
        if len(sums := np.union1d(sums, sums + summand)) > _MAX_SUBSET_SUMS:
            return None
    return sums
