"""Order the slots of each column by barycentre sweeps and adjacent swaps, with restarts."""

import random
from bisect import bisect_right, insort
from collections import defaultdict

from mplogic.diagrams.schematic.layout.model import Plan, Slot

Order = tuple[tuple[Slot, ...], ...]
_WORK_BUDGET = 6_000
"""The budget for links times restarts. Work is counted, not timed, so that the layout is deterministic."""
_BELOW_OFFSET = 1 << 30


class _Adjacency(defaultdict[tuple[Slot, int], list[Slot]]):
    """Maps a slot and an adjacent channel to the slots that it is wired to in that channel."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(list)
        self._last_channel = len(plan.columns) - 2
        for hyperedge in plan.hyperedges:
            for sink in hyperedge.sinks:
                self[hyperedge.root.slot, hyperedge.channel].append(sink.slot)
                self[sink.slot, hyperedge.channel].append(hyperedge.root.slot)

    def get_crossing_cost(self, channel: int) -> int:
        """Return the cost of a crossing in `channel`: highest before the outputs, whose labels it obscures."""
        return 1_000 if channel == self._last_channel else 1


def find_candidate_orders(plan: Plan) -> list[Order]:
    """Return distinct orders with few crossings, best first. Inputs and outputs keep their order."""
    adjacency = _Adjacency(plan)
    size = 1 + sum(len(hyperedge.sinks) for hyperedge in plan.hyperedges)
    rng = random.Random(0)
    crossing_counts: dict[Order, int] = {}
    for restart in range(max(2, min(size // 2, _WORK_BUDGET // size))):
        for column in plan.columns[1:-1] if restart > 1 else []:
            _set_column_order(column, rng.sample(column, len(column)))
        for sweep in range(restart % 4 if restart > 1 else 5):
            _sort_by_barycentre(plan, adjacency, rightwards=(sweep + restart // 4) % 2 == 0)
        for swap_pass in range(6):
            for column in plan.columns[1:-1][:: -1 if swap_pass % 2 else 1]:
                _swap_neighbours(column, adjacency, on_ties=restart > 0 and swap_pass in (1, 2))
        crossing_counts[tuple(map(tuple, plan.columns))] = _count_crossings(plan, adjacency)
    return sorted(crossing_counts, key=crossing_counts.__getitem__)


def apply_order(plan: Plan, order: Order) -> None:
    """Put the slots in `order`, and assign each synapse a lane so that the lanes of a unit do not cross."""
    for column, slots in zip(plan.columns, order, strict=True):
        _set_column_order(column, list(slots))
    source_slots = {sink: hyperedge.root.slot for hyperedge in plan.hyperedges for sink in hyperedge.sinks}
    for slot in (slot for column in plan.columns for slot in column):
        lane_count = len(slot.lanes)
        offsets = [row for row in range(-(lane_count // 2), lane_count // 2 + 1) if row or lane_count % 2]
        lanes = sorted(slot.lanes, key=lambda lane: _get_cyclic_position(slot, source_slots[lane]))
        for lane, offset in zip(lanes, offsets, strict=True):
            lane.offset, lane.stretch = offset, 0


def _set_column_order(column: list[Slot], slots: list[Slot]) -> None:
    column[:] = slots
    for rank, slot in enumerate(column):
        slot.rank = rank


def _sort_by_barycentre(plan: Plan, adjacency: _Adjacency, rightwards: bool) -> None:
    """Sort each inner column by the mean rank of its slots' neighbours in the previous column of the sweep."""
    inner = range(1, len(plan.columns) - 1)
    for index in inner if rightwards else reversed(inner):
        column, fixed = plan.columns[index], index - 1 if rightwards else index + 1
        barycentres = {}
        for slot in column:
            ranks = [other.rank for other in adjacency[slot, min(index, fixed)] if other.column == fixed]
            if ranks:
                barycentres[slot] = sum(ranks) / len(ranks)
        # A slot with no neighbour on that side keeps its rank.
        sorted_slots = iter(sorted(barycentres, key=barycentres.__getitem__))
        _set_column_order(column, [next(sorted_slots) if slot in barycentres else slot for slot in column])


def _swap_neighbours(column: list[Slot], adjacency: _Adjacency, on_ties: bool) -> None:
    """Move each slot up while that reduces crossings or, with `on_ties`, leaves their number unchanged."""
    for first in range(1, len(column)):
        for rank in range(first, 0, -1):
            upper, lower = column[rank - 1], column[rank]
            current, swapped = _count_pair_crossings(upper, lower, adjacency)
            if swapped < current or (on_ties and swapped == current > 0 and rank == first):
                column[rank - 1], column[rank] = lower, upper
                lower.rank, upper.rank = rank - 1, rank
            else:
                break


def _count_pair_crossings(upper: Slot, lower: Slot, adjacency: _Adjacency) -> tuple[int, int]:
    """Return the weighted crossings between the links of two adjacent slots, in the current order and when swapped."""
    current = swapped = 0
    for channel in upper.column - 1, upper.column:
        weight = adjacency.get_crossing_cost(channel)
        others = [_get_cyclic_position(lower, other) for other in adjacency[lower, channel] if other is not upper]
        for partner in adjacency[upper, channel]:
            if partner is not lower:
                cyclic_position = _get_cyclic_position(upper, partner)
                for other in others:
                    current += weight * (cyclic_position > other)
                    swapped += weight * (cyclic_position < other)
    return current, swapped


def _get_cyclic_position(slot: Slot, other: Slot) -> int:
    """Return the position of `other` around the channel from `slot`: up, down the opposite column, and up."""
    if other.column != slot.column:
        return other.rank
    return -1 - other.rank if other.rank < slot.rank else _BELOW_OFFSET - other.rank


def _count_crossings(plan: Plan, adjacency: _Adjacency) -> int:
    """Return the weighted crossings. A link within one column counts as crossing each wired slot that it passes."""
    count = 0
    for index, column in enumerate(plan.columns):
        seen_ranks: list[int] = []
        for slot in column:
            ranks = [other.rank for other in adjacency[slot, index] if other.column != index]
            count += adjacency.get_crossing_cost(index) * sum(
                len(seen_ranks) - bisect_right(seen_ranks, rank) for rank in ranks
            )
            for rank in ranks:
                insort(seen_ranks, rank)
            for channel in index - 1, index:
                for other in adjacency[slot, channel]:
                    if other.column == index:
                        count += sum(
                            bool(adjacency[between, channel]) for between in column[slot.rank + 1 : other.rank]
                        )
    return count
