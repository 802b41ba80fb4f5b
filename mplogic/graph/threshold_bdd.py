"""The binary decision diagram of one inequality with positive weights in descending order."""

import bisect
import math
from functools import lru_cache
from itertools import accumulate

_Node = tuple[int, int, int]  # term index, low child, high child
_Interval = tuple[float, float, int]  # minimum and maximum residual threshold, and the node for that interval


@lru_cache(maxsize=4096)
def build_threshold_bdd(weights: tuple[int, ...], threshold: int, max_nodes: int) -> tuple[_Node, ...] | None:
    """Return the reduced BDD of `sum(weight * term) >= threshold`, root last, or None if it exceeds `max_nodes`.

    Nodes 0 and 1 are false and true; the inequality must not be constant. Each level stores the intervals of the
    residual threshold that give one function (Abío et al., "A new look at BDDs for pseudo-Boolean constraints").

    >>> build_threshold_bdd((1, 1), 2, max_nodes=10)
    ((1, 0, 1), (0, 0, 2))
    """
    suffix_sums = list(accumulate(reversed(weights), initial=0))[::-1]
    if threshold < 1 << 14 and _count_unreduced_nodes(weights, threshold, suffix_sums) > 2 * max_nodes:
        return None
    intervals: list[list[_Interval]] = [[(-math.inf, 0, 1), (total + 1, math.inf, 0)] for total in suffix_sums]

    def find_interval(level: int, residual: int) -> _Interval | None:
        nearest = intervals[level][bisect.bisect_right(intervals[level], (residual, math.inf, math.inf)) - 1]
        return nearest if residual <= nearest[1] else None

    nodes: list[_Node] = []
    pending = [(0, threshold)]
    while pending:
        level, residual = pending[-1]
        weight = weights[level]
        if not (off := find_interval(level + 1, residual)):
            pending.append((level + 1, residual))
        elif not (on := find_interval(level + 1, residual - weight)):
            pending.append((level + 1, residual - weight))
        elif (max_nodes := max_nodes - 1) < 0:
            return None
        else:
            if off[2] != on[2]:
                nodes.append((level, off[2], on[2]))
            node = off[2] if off[2] == on[2] else len(nodes) + 1
            bisect.insort(intervals[level], (max(off[0], on[0] + weight), min(off[1], on[1] + weight), node))
            pending.pop()
    return tuple(nodes)


def _count_unreduced_nodes(weights: tuple[int, ...], threshold: int, suffix_sums: list[int]) -> int:
    """Return the size of the unreduced BDD, as a fast test for one that is too large."""
    # Bit n of `residuals` is set if some assignment of the terms so far leaves a residual threshold of n.
    residuals, count = 1 << threshold, 0
    for weight, suffix_sum in zip(weights, suffix_sums[1:], strict=True):
        count += residuals.bit_count()
        residuals = (residuals | residuals >> weight) & (2 << min(suffix_sum, threshold)) - 2
    return count
