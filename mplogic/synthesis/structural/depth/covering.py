"""Area-flow covering: choose one option per slot to minimize the unit count at a given depth.

A slot is a signal that may be needed. Each of its options has a cost and a delay, and reads earlier slots.
"""

from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.synthesis.structural.windows.simplex import Reals

_INFINITE_LEVEL = 1 << 30
_ROUND_COUNT = 4
_LEVEL_TIE_BREAK = 0.01
Option = tuple[float, int, list[int]]
"""The cost in units, the delay in levels, and the fanin slots."""


class Covering(NamedTuple):
    """A covering problem in compressed sparse form, and its current solution."""

    first_option: Integers
    """The index of the first option of each slot, followed by the option count."""
    first_fanin: Integers
    """The index in `fanins` of the first fanin of each option, followed by the length of `fanins`."""
    fanins: Integers
    cost: Reals
    delay: Integers
    outputs: Integers
    estimated_fanout: Reals
    """The estimated fanout of each slot. The fields below are also indexed by slot."""
    area_flow: Reals
    choice: Integers
    refs: Integers
    level: Integers
    required_level: Integers


def create_covering(options: list[list[Option]], fanouts: list[int], outputs: list[int]) -> Covering:
    """Return an unsolved covering, given the `options` and estimated `fanouts` of each slot, and the output slots."""
    all_options = [option for slot_options in options for option in slot_options]
    choice, refs, level, required = np.zeros((4, len(options)), np.int64)
    return Covering(
        np.cumsum([0, *map(len, options)]),
        np.cumsum([0, *[len(option[2]) for option in all_options]]),
        np.array([slot for option in all_options for slot in option[2]], np.int64),
        np.array([option[0] for option in all_options], float),
        np.array([option[1] for option in all_options], np.int64),
        np.array(outputs, np.int64), np.array(fanouts, float), np.zeros(len(options)), choice, refs, level, required,
    )  # fmt: skip


def minimize_depth(cover: Covering) -> int:
    """Choose the earliest option of every slot, and return the resulting depth."""
    depth = 0
    for slot in range(len(cover.choice)):
        cover.required_level[slot] = -1
        _choose_option(cover, slot)
    for slot in cover.outputs:
        depth = max(depth, cover.level[slot])
    return depth


def recover_area(cover: Covering, depth: int) -> float:
    """Reduce the cost within `depth`, which the current choices must meet. Return the resulting cost in units."""
    for _ in range(_ROUND_COUNT):
        _update_required_levels(cover, depth)
        for slot in range(len(cover.choice)):
            cover.estimated_fanout[slot] = max(1.0, (cover.estimated_fanout[slot] + 2 * cover.refs[slot]) / 3)
            _choose_option(cover, slot)
    return _update_required_levels(cover, depth)


def _choose_option(cover: Covering, slot: int) -> None:
    """Choose the option of least area flow that meets the required level of `slot`, or else the earliest option."""
    min_score, min_violation = 1e300, _INFINITE_LEVEL
    for option in range(cover.first_option[slot], cover.first_option[slot + 1]):
        level, flow = 0, cover.cost[option]
        for index in range(cover.first_fanin[option], cover.first_fanin[option + 1]):
            level, flow = max(level, cover.level[cover.fanins[index]]), flow + cover.area_flow[cover.fanins[index]]
        level += cover.delay[option]
        violation = max(level - cover.required_level[slot], 0)
        flow = min(flow, 1e200)
        if violation < min_violation or (violation == min_violation and flow + _LEVEL_TIE_BREAK * level < min_score):
            min_score, min_violation = flow + _LEVEL_TIE_BREAK * level, violation
            cover.choice[slot], cover.level[slot] = option, level
            cover.area_flow[slot] = flow / cover.estimated_fanout[slot]


def _update_required_levels(cover: Covering, depth: int) -> float:
    """Recompute `refs` and `required_level` for outputs required at `depth`. Return the cost of the used slots."""
    for slot in range(len(cover.choice)):
        cover.refs[slot], cover.required_level[slot] = 0, _INFINITE_LEVEL
    for slot in cover.outputs:
        cover.refs[slot], cover.required_level[slot] = cover.refs[slot] + 1, depth
    total_cost = 0.0
    for slot in range(len(cover.choice) - 1, -1, -1):
        option = cover.choice[slot]
        if cover.refs[slot]:
            total_cost += cover.cost[option]
            for index in range(cover.first_fanin[option], cover.first_fanin[option + 1]):
                fanin = cover.fanins[index]
                cover.refs[fanin] += 1
                cover.required_level[fanin] = min(
                    cover.required_level[fanin], cover.required_level[slot] - cover.delay[option]
                )
    return total_cost
