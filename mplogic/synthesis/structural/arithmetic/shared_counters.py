"""Choose counters that serve several wide units.

Two neurons with weights of +1 and -1 agree on about half of their inputs and disagree on the rest, so one count of
either half serves both. The search intersects such sets greedily, for as long as more units gain than inputs are lost.
"""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mplogic.base.deadline import Deadline

_MAX_PARTNERS, _MIN_GAIN = 96, 0.5


class CounterModel(NamedTuple):
    """What counters cost, and how far they must reduce the fan-in of a unit."""

    max_inputs: int
    target_fanin: int
    get_cost: Callable[[int], int]
    """Maps the input count of a counter to its units."""


@dataclass(eq=False)
class _TermGroup:
    """The terms of the sum `sum_index` whose weights are `magnitude` or `-magnitude`, as bit masks over the nodes."""

    sum_index: int
    magnitude: int
    positive: int = 0
    negative: int = 0

    def intersect_terms(self, positive: int, negative: int) -> tuple[int, int, int]:
        """Return the largest subset of the signed set (`positive`, `negative`) that occurs here, with its sign."""
        same = self.positive & positive, self.negative & negative
        opposite = self.negative & positive, self.positive & negative
        return (
            (*same, 1)
            if (same[0] | same[1]).bit_count() >= (opposite[0] | opposite[1]).bit_count()
            else (*opposite, -1)
        )


class SharedCounter(NamedTuple):
    literals: list[int]
    weights: dict[int, int]
    """Per index of a sum that contains all of `literals`: their common weight in it."""


class CounterSearch:
    """Finds shared counters one by one for `sums`, which map nodes to weights."""

    def __init__(self, sums: list[dict[int, int]], model: CounterModel, deadline: Deadline) -> None:
        self._model, self._deadline = model, deadline
        self._groups: dict[tuple[int, int], _TermGroup] = {}
        self._excess = [-model.target_fanin] * len(sums)
        self._nodes: list[int] = []
        self._masks: dict[int, int] = {}
        self._private_costs = [0.0]
        for sum_index, terms in enumerate(sums):
            for node, weight in terms.items():
                self.add_term(sum_index, node, weight)

    def add_term(self, sum_index: int, node: int, weight: int) -> None:
        """Add `weight * node` to a sum that does not contain `node`."""
        if node not in self._masks:
            self._masks[node] = 1 << len(self._nodes)
            self._nodes.append(node)
        group = self._groups.setdefault((sum_index, abs(weight)), _TermGroup(sum_index, abs(weight)))
        group.positive |= self._masks[node] * (weight > 0)
        group.negative |= self._masks[node] * (weight < 0)
        self._excess[sum_index] += 1

    def generate_counters(self) -> Iterator[SharedCounter]:
        """Yield counters and remove their inputs from the sums. The caller adds their bits with `add_term`."""
        exhausted: set[_TermGroup] = set()
        while not self._deadline.expired:
            groups = [x for x in self._groups.values() if self._excess[x.sum_index] > 0 and x not in exhausted]
            if not groups:
                return
            seed = max(groups, key=lambda group: (group.positive | group.negative).bit_count())
            if counter := self._extract_counter(seed, groups):
                yield counter
            else:
                exhausted.add(seed)

    def _extract_counter(self, seed: _TermGroup, groups: list[_TermGroup]) -> SharedCounter | None:
        """Remove and return the best counter over terms of `seed` that other `groups` share, or None if none gains."""
        positive, negative, members = seed.positive, seed.negative, [(seed, 1)]

        def count_shared(group: _TermGroup) -> int:
            shared_positive, shared_negative, _ = group.intersect_terms(positive, negative)
            return (shared_positive | shared_negative).bit_count()

        partners = heapq.nlargest(_MAX_PARTNERS, [x for x in groups if x.sum_index != seed.sum_index], key=count_shared)
        best_gain, best = _MIN_GAIN, None
        while partners and count_shared(partner := max(partners, key=count_shared)) >= 3:
            positive, negative, sign = partner.intersect_terms(positive, negative)
            members.append((partner, sign))
            partners = [group for group in partners if group.sum_index != partner.sum_index]
            max_size = min((positive | negative).bit_count(), self._model.max_inputs)
            for size in {max_size, (1 << (max_size + 1).bit_length() - 1) - 1}:
                gain = sum([self._estimate_saving(group.sum_index, size - size.bit_length()) for group, _ in members])
                if (gain := gain - self._model.get_cost(size)) > best_gain:
                    best_gain, best = gain, (positive, negative, size, len(members))
        if best is None:
            return None
        positive, negative, size, member_count = best
        literals, remaining = [], positive | negative
        for _ in range(size):
            mask = remaining & -remaining
            literals.append(2 * self._nodes[mask.bit_length() - 1] + bool(negative & mask))
            remaining ^= mask
        for group, _ in members[:member_count]:
            group.positive &= ~((positive | negative) ^ remaining)
            group.negative &= ~((positive | negative) ^ remaining)
            self._excess[group.sum_index] -= size
        return SharedCounter(
            literals, {group.sum_index: sign * group.magnitude for group, sign in members[:member_count]}
        )

    def _estimate_saving(self, sum_index: int, reduction: int) -> float:
        """Return the units of private counters that a sum saves if it has `reduction` fewer terms."""
        excess, costs, (max_inputs, _, get_cost) = self._excess[sum_index], self._private_costs, self._model
        sizes = {max_inputs, *((1 << bits) - 1 for bits in range(2, max_inputs.bit_length()))}
        while len(costs) <= excess:
            costs.append(min(get_cost(n) + costs[max(len(costs) - n + n.bit_length(), 0)] for n in sizes))
        cost_per_term = min(get_cost(n) / (n - n.bit_length()) for n in sizes)
        return (costs[excess] - costs[max(excess - reduction, 0)] + cost_per_term * min(reduction, excess)) / 2
