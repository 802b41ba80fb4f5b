"""Choose the counters, or *blocks*, that reduce a bit heap to one literal per column with the fewest units.

Each bit of a weighted sum takes one unit, highest first: it is 1 if the sum minus the higher bits reaches its weight
(Kautz, 1961). The bits above the columns that a block empties return to the heap.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from mplogic.synthesis.structural.network.cost_model import MAX_WEIGHT_SUM, Constraints

type _Columns = tuple[tuple[int, int, bool], ...]
"""Per column: the number of signals, 1 if it also has the constant 1, and whether its result bit has a fanout."""

_MAX_BLOCK_SUM = MAX_WEIGHT_SUM // 8
_MAX_LOOKAHEAD_SIGNALS = 100
"""With at most this many signals left, each candidate block is judged by the greedy completion of the plan."""


class Block(NamedTuple):
    """A counter that sums the first `literal_count` literals from `first_column` upward into `bit_count` bits."""

    first_column: int
    literal_count: int
    bit_count: int
    unit_count: int


class _Limits(NamedTuple):
    fanin: int
    weight: int
    weight_sum: int

    @staticmethod
    def from_constraints(constraints: Constraints) -> _Limits:
        return _Limits(constraints.max_fanin, constraints.max_weight, constraints.max_active_weight)

    def is_within(self, fanin: int, max_sum: int, unit_count: int) -> bool:
        """Return whether the top `unit_count` bits of a sum of `fanin` signals, up to `max_sum`, are legal units."""
        top_weight = 1 << max_sum.bit_length() - 1 if unit_count > 1 else 0
        feedback_sum = 2 * top_weight - (top_weight >> max(unit_count - 2, 0))
        return (
            top_weight <= self.weight
            and fanin + max(unit_count - 1, 0) <= self.fanin
            and max_sum + feedback_sum <= self.weight_sum
        )


def is_counter_allowed(constraints: Constraints, input_count: int) -> bool:
    """Return whether `constraints` allow a block with all bits of the count of `input_count` signals."""
    return _Limits.from_constraints(constraints).is_within(input_count, input_count, input_count.bit_length())


def plan_blocks(
    heap: Sequence[Sequence[tuple[tuple[int, ...], int]]], is_needed: list[bool], constraints: Constraints
) -> list[Block] | None:
    """Return blocks for a `heaps.Heap`, or None if `constraints` allow none.

    `is_needed` says, per column, whether the result bit has a fanout. A block takes the constant of a column last.
    """
    signal_counts = [sum(bool(product) for product, _ in column) for column in heap]
    columns = tuple(
        [(n, len(column) - n, needed) for n, column, needed in zip(signal_counts, heap, is_needed, strict=True)]
    )
    blocks, limits, first_column = list[Block](), _Limits.from_constraints(constraints), 0
    while True:
        remaining = _drop_finished_columns(columns)
        first_column, columns = first_column + len(columns) - len(remaining), remaining
        if not columns:
            return blocks
        if not (candidates := _list_blocks(columns, limits)):
            return None
        if sum(column[0] for column in columns) <= _MAX_LOOKAHEAD_SIGNALS:
            candidates.sort(key=lambda x: x.unit_count + _count_greedy_units(_apply_block(columns, x), limits))
        blocks.append(candidates[0]._replace(first_column=first_column))
        columns = _apply_block(columns, candidates[0])


def _drop_finished_columns(columns: _Columns) -> _Columns:
    """Return `columns` from the first one that has more than one literal."""
    return columns[next((index for index, column in enumerate(columns) if column[0] + column[1] > 1), len(columns)) :]


@lru_cache(1 << 14)
def _count_greedy_units(columns: _Columns, limits: _Limits) -> float:
    """Return the units of the plan that always takes the best-scoring block, or infinity if it gets stuck."""
    if not (columns := _drop_finished_columns(columns)):
        return 0
    if not (candidates := _list_blocks(columns, limits)):
        return float("inf")
    return candidates[0].unit_count + _count_greedy_units(_apply_block(columns, candidates[0]), limits)


def _apply_block(columns: _Columns, block: Block) -> _Columns:
    """Return `columns` after `block`, which starts at the first of them."""
    changed, remaining_count = [], block.literal_count
    for signal_count, constant, is_needed in columns[: block.bit_count]:
        changed.append(
            (max(signal_count - remaining_count, 0) + 1, constant * (remaining_count <= signal_count), is_needed)
        )
        remaining_count = max(remaining_count - signal_count - constant, 0)
    return (*changed, *columns[block.bit_count :])


def _list_blocks(columns: _Columns, limits: _Limits) -> list[Block]:
    """Return legal blocks from the first column, by the literals that they remove per unit that is not a result bit."""
    scored: dict[tuple[int, int], tuple[float, int, Block]] = {}
    literal_count = fanin = max_sum = 0
    for column, (signal_count, constant, _) in enumerate(columns):
        weight = 1 << column
        for index in range(signal_count + constant):
            fanin, literal_count, max_sum = fanin + (index < signal_count), literal_count + 1, max_sum + weight
            if (index < signal_count and weight > limits.weight) or fanin > limits.fanin or max_sum > _MAX_BLOCK_SUM:
                weight = _MAX_BLOCK_SUM
                break
            emptied_count, bit_count = column + (index == signal_count + constant - 1), max_sum.bit_length()
            needed_bits = [is_needed for _, _, is_needed in columns[:emptied_count]]
            unit_count = bit_count - (needed_bits.index(True) if True in needed_bits else emptied_count)
            if (
                literal_count > 1
                and (literal_count > bit_count or emptied_count)
                and limits.is_within(fanin, max_sum, unit_count)
            ):
                score = (literal_count - bit_count + 0.01) / (max(unit_count - sum(needed_bits), 0) + 0.01)
                scored[bit_count, emptied_count] = score, literal_count, Block(0, literal_count, bit_count, unit_count)
        if weight >= _MAX_BLOCK_SUM:
            break
    return [block for _, _, block in sorted(scored.values(), reverse=True)]
