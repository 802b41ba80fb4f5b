"""Resubstitution of two-input gates, before they are mapped.

A gate and a part of its MFFC are rebuilt from the rest of the window, as a chain of ANDs and ORs over literals and
products of two literals (Lee, Riener and De Micheli, 2021). Ties are broken at random, so the graph keeps changing. A
literal here is twice a row of the window, plus one for its complement.
"""

from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.jit.kernels import count_ones
from mplogic.jit.records import Record, define_record
from mplogic.synthesis.structural.network.network import (
    INACCESSIBLE,
    NO_NODE,
    Network,
    count_terms,
    draw_integer,
    get_terms,
    has_capacity,
)
from mplogic.synthesis.structural.network.transactions import advance_cursor, create_savepoint, roll_back, update_costs
from mplogic.synthesis.structural.windows.signatures import begin_visit
from mplogic.synthesis.structural.windows.simplex import OFF, ON
from mplogic.synthesis.structural.windows.threshold_fit import (
    create_fitted_node,
    is_unchanged,
    prove_since,
    replace_root,
)
from mplogic.synthesis.structural.windows.window import FIRST_DIVISOR, MAX_ROWS, add_divisor, get_row
from mplogic.synthesis.structural.windows.workspace import Workspace, ensure_care_set, open_window, set_target

_MAX_CHAIN_LENGTH = 8
"""The maximum number of links in a chain."""
_MAX_SEARCHED_FANOUTS = 64
"""The number of fanouts that are searched for a gate before a new one is created."""


@define_record
class _ChainCounts(Record):
    rows: int
    binate: int


class Chain(NamedTuple):
    """A decision list. `links[i] = side, a, b` means: where `a & b` holds, the value is 1 for side ON and 0 for OFF."""

    links: Integers
    rows: Integers
    priority: Integers
    """The divisors in the order in which they are tried, and their priorities."""
    unate: Integers
    """For each side, the literals that intersect only that side, among the rows that are still uncovered."""
    covered: Integers
    binate: Integers
    """The literals that intersect both sides."""
    unate_count: Integers
    """The number of unate literals of each side."""
    counts: _ChainCounts


def create_chain() -> Chain:
    rows, priority, binate = np.zeros((3, 2 * MAX_ROWS + 16), np.int64)
    unate, covered = np.zeros((2, 2, 2 * MAX_ROWS + 16), np.int64)
    return Chain(
        np.zeros((_MAX_CHAIN_LENGTH + 2, 3), np.int64),
        rows,
        priority,
        unate,
        covered,
        binate,
        np.zeros(2, np.int64),
        _ChainCounts(),
    )


def run_resubstitution(net: Network, workspace: Workspace, chain: Chain, work_limit: int) -> None:
    """Visit the gates cyclically until `net.state.work` reaches `work_limit` or capacity runs out."""
    while net.state.work < work_limit and has_capacity(net):
        node = advance_cursor(net)
        if node >= 0 and count_terms(net, node) <= 2:
            _resubstitute_gate(net, workspace, chain, node)


def _resubstitute_gate(net: Network, workspace: Workspace, chain: Chain, root: int) -> None:
    """Try to replace the gate `root` by a chain over other nodes. Roll back if it is infeasible or not proved."""
    begin_visit(net, workspace.samples, root)
    if not open_window(net, workspace, root, NO_NODE):
        return
    ensure_care_set(net, workspace, root)
    max_gates = 1 + _exclude_mffc(net, workspace, root, 1 + draw_integer(net, workspace.params.max_replaced_gates))
    for row in range(FIRST_DIVISOR, workspace.window.state.end if workspace.params.masking_input >= 0 else 0):
        for term in get_terms(net, workspace.window.node[row]):
            workspace.excluded[row] |= net.steps.source[term] == workspace.params.masking_input
    _list_divisors(net, workspace, chain)
    set_target(workspace, use_dont_cares=True)
    length = _find_chain(net, workspace, chain, max_gates)
    if length >= 0:
        savepoint = create_savepoint(net)
        _build_chain(net, workspace, chain, root, length)
        if is_unchanged(net, workspace, root, exact=False):
            roll_back(net, savepoint)
            return
        set_target(workspace, use_dont_cares=True)
        replace_root(net, workspace, root, exact=False)
        is_infeasible = (net.state.depth_limit or net.state.access_violated) and not update_costs(net)
        if is_infeasible or not prove_since(net, workspace, savepoint):
            roll_back(net, savepoint)


def _exclude_mffc(net: Network, workspace: Workspace, root: int, max_count: int) -> int:
    """Exclude up to `max_count` gates of the MFFC of `root` as divisors, from the top down, and return their count."""
    window, count = workspace.window, 0
    for row in range(FIRST_DIVISOR, window.state.end):
        workspace.remaining_refs[row] = net.ref_count[window.node[row]]
    node = root
    while count < max_count:
        for term in get_terms(net, node):
            workspace.remaining_refs[window.row[net.steps.source[term]]] -= 1
        selected = candidate_count = 0
        for row in range(FIRST_DIVISOR + window.state.leaf_count, window.state.end):
            if (
                workspace.remaining_refs[row] == 0
                and not workspace.excluded[row]
                and count_terms(net, window.node[row]) <= 2
            ):
                candidate_count += 1
                selected = row if draw_integer(net, candidate_count) == 0 else selected
        if not selected:
            break
        workspace.excluded[selected], node, count = 1, window.node[selected], count + 1
    return count


def _list_divisors(net: Network, workspace: Workspace, chain: Chain) -> None:
    """Fill `chain.rows` with the divisors by descending fan-out, with noise, and those in the root's MFFC last.

    Preferring popular divisors drains the others of their fanouts, until they can be removed. It also lengthens
    paths, so it is not done under a depth limit.
    """
    count, fanout_priority = 0, 0 if net.state.depth_limit else workspace.params.fanout_priority
    for row in range(FIRST_DIVISOR, workspace.window.state.end):
        if not workspace.excluded[row]:
            priority = fanout_priority * min(workspace.remaining_refs[row], 30) + draw_integer(net, 96)
            priority, index = priority - 4096 * (workspace.mffc_units[row] >= 0), count
            while index and chain.priority[index - 1] < priority:
                chain.priority[index], chain.rows[index] = chain.priority[index - 1], chain.rows[index - 1]
                index -= 1
            chain.priority[index], chain.rows[index], count = priority, row, count + 1
    chain.counts.rows = count


def _find_chain(net: Network, workspace: Workspace, chain: Chain, max_gates: int) -> int:
    """Find a chain of at most `max_gates` gates for the target, and return its length or -1."""
    table, word_count = workspace.window.table, workspace.window.state.word_count
    for length in range(_MAX_CHAIN_LENGTH):
        on = off = 0
        for word in range(word_count):
            on, off = on + count_ones(table[ON, word]), off + count_ones(table[OFF, word])
        if on == 0 or off == 0:
            chain.links[0, 0] = ON if on == 0 else OFF
            return 0 if length == 0 else -1
        _classify_literals(net, workspace, chain)
        if _find_last_link(workspace, chain, length, on, off, max_gates > 0):
            return length + 1
        best = _select_best_literal(net, workspace, chain, length, on, off) if max_gates >= 2 else 0.0
        if max_gates >= 3 and best < 0.4:
            best = _select_best_product(net, workspace, chain, length, on, off, best)
        if best == 0:
            return -1
        side, a, b = chain.links[length, 0], chain.links[length, 1], chain.links[length, 2]
        max_gates -= 1 + (a != b)
        for word in range(word_count):
            table[side, word] &= ~(_get_literal_word(table, a, word) & _get_literal_word(table, b, word))
    return -1


def _get_literal_word(table: Integers, literal: int, word: int) -> int:
    return table[literal >> 1, word] ^ -(literal & 1)


def _classify_literals(net: Network, workspace: Workspace, chain: Chain) -> None:
    """Classify the divisors' literals as unate or binate, and count the rows that each unate one covers."""
    table, word_count, counts = workspace.window.table, workspace.window.state.word_count, chain.counts
    chain.unate_count[ON] = chain.unate_count[OFF] = counts.binate = 0
    for index in range(counts.rows):
        row = chain.rows[index]
        on = off = not_on = not_off = 0
        for word in range(word_count):
            on, not_on = on | table[row, word] & table[ON, word], not_on | ~table[row, word] & table[ON, word]
            off, not_off = off | table[row, word] & table[OFF, word], not_off | ~table[row, word] & table[OFF, word]
        for literal, meets_on, meets_off in ((2 * row, on, off), (2 * row + 1, not_on, not_off)):
            if meets_on and meets_off:
                chain.binate[counts.binate] = literal
                counts.binate += 1
            elif meets_on or meets_off:
                side, covered = ON if meets_on else OFF, 0
                for word in range(word_count):
                    covered += count_ones(_get_literal_word(table, literal, word) & table[side, word])
                chain.unate[side, chain.unate_count[side]] = literal
                chain.covered[side, chain.unate_count[side]] = covered
                chain.unate_count[side] += 1
    net.state.work += counts.rows * (20 + word_count)


def _find_last_link(workspace: Workspace, chain: Chain, length: int, on: int, off: int, can_use_gate: bool) -> bool:
    """Set link `length` to one literal, or else two, that cover a whole side. Return whether such a link exists.

    `on` and `off` are the numbers of uncovered rows on each side.
    """
    table, word_count = workspace.window.table, workspace.window.state.word_count
    for side in (ON, OFF):
        for i in range(chain.unate_count[side]):
            if chain.covered[side, i] == (on if side == ON else off):
                _set_link(chain, length, side, chain.unate[side, i], chain.unate[side, i])
                return True
    for side in range(2 * can_use_gate):
        for i in range(chain.unate_count[side]):
            for j in range(i):
                if chain.covered[side, i] + chain.covered[side, j] >= (on if side == ON else off):
                    a, b = chain.unate[side, i] ^ 1, chain.unate[side, j] ^ 1
                    if _is_product_disjoint(table, word_count, side, a, b):
                        _set_link(chain, length, 1 - side, a, b)
                        return True
    return False


def _set_link(chain: Chain, index: int, side: int, a: int, b: int) -> None:
    chain.links[index, 0], chain.links[index, 1], chain.links[index, 2] = side, a, b


def _is_product_disjoint(table: Integers, word_count: int, side: int, a: int, b: int) -> bool:
    """Return whether `a & b` is false in every row of `side`."""
    word = 0
    for _ in range(word_count):
        if table[side, word] & _get_literal_word(table, a, word) & _get_literal_word(table, b, word):
            return False
        word = (word + 11) & (word_count - 1)
    return True


def _draw_score_factor(net: Network, workspace: Workspace, literal: int) -> float:
    """Return a random factor for the score of `literal`, which is lower if it is in the root's MFFC."""
    return (1 + draw_integer(net, 40) / 100) * (0.7 if workspace.mffc_units[literal >> 1] >= 0 else 1.0)


def _select_best_literal(net: Network, workspace: Workspace, chain: Chain, length: int, on: int, off: int) -> float:
    """Set link `length` to the literal that covers the largest fraction of its side, with noise. Return its score."""
    best = 0.0
    for side in (ON, OFF):
        for i in range(chain.unate_count[side]):
            coverage = (
                chain.covered[side, i]
                / (on if side == ON else off)
                * _draw_score_factor(net, workspace, chain.unate[side, i])
            )
            if coverage > best:
                best = coverage
                _set_link(chain, length, side, chain.unate[side, i], chain.unate[side, i])
    return best


def _select_best_product(
    net: Network, workspace: Workspace, chain: Chain, length: int, on: int, off: int, best: float
) -> float:
    """Set link `length` to a product of two binate literals if one scores above `best`. Return the best score."""
    table, word_count = workspace.window.table, workspace.window.state.word_count
    count = min(chain.counts.binate, workspace.params.max_paired_literals)
    for i in range(count):
        for j in range(i):
            a, b = chain.binate[i], chain.binate[j]
            for side in (ON, OFF):
                if _is_product_disjoint(table, word_count, 1 - side, a, b):
                    covered = 0
                    for word in range(word_count):
                        covered += count_ones(
                            table[side, word] & _get_literal_word(table, a, word) & _get_literal_word(table, b, word)
                        )
                    coverage = 0.5 * covered / (on if side == ON else off) * _draw_score_factor(net, workspace, a)
                    if coverage > best:
                        best = coverage
                        _set_link(chain, length, side, a, b)
    net.state.work += 5 * count * count
    return best


def _build_chain(net: Network, workspace: Workspace, chain: Chain, root: int, length: int) -> None:
    """Create the gates of the `length` links, from last to first, and store the new `root` as the latest fit."""
    problem = workspace.problem
    problem.state.variable_count, problem.state.threshold = 0, int(chain.links[0, 0] == ON)
    tail = 0
    for link in range(length - 1, -1, -1):
        side, a, b = chain.links[link, 0], chain.links[link, 1], chain.links[link, 2]
        if link < length - 1:
            a, b = _create_product(net, workspace, root, a, b) ^ 1, tail ^ int(side == ON)
            side = 1 - side
        if link > 0:
            tail = _create_product(net, workspace, root, a, b) ^ int(side == OFF)
        else:
            _load_product(workspace, a, b, complement=side == OFF)


def _create_product(net: Network, workspace: Workspace, root: int, a: int, b: int) -> int:
    """Return the literal of `a & b`, creating a gate unless one other than `root` exists."""
    if a == b:
        return a
    window = workspace.window
    first, second = window.node[a >> 1], window.node[b >> 1]
    term = net.first_fanout[first if net.ref_count[first] < net.ref_count[second] else second]
    for _ in range(_MAX_SEARCHED_FANOUTS):
        if term < 0:
            break
        node, term = net.term_owner[term], net.next_fanout[term]
        # The table of a leaf is a free variable, so the window could not prove that it equals the product.
        is_free = not window.state.is_sampled and 0 < get_row(window, node) < FIRST_DIVISOR + window.state.leaf_count
        if node != root and count_terms(net, node) == 2 and net.access[node] != INACCESSIBLE and not is_free:
            start = get_terms(net, node).start
            for phase in range(2 * (net.steps.source[start] + net.steps.source[start + 1] == first + second)):
                _load_product(workspace, a, b, complement=phase == 1)
                if is_unchanged(net, workspace, node, exact=False):
                    return 2 * (get_row(window, node) or add_divisor(net, window, node)) + phase
    _load_product(workspace, a, b, complement=False)
    return 2 * add_divisor(net, workspace.window, create_fitted_node(net, workspace))


def _load_product(workspace: Workspace, a: int, b: int, complement: bool) -> None:
    """Store `a & b`, or its complement, as the latest fit."""
    problem, count, sign = workspace.problem, 1 + (a != b), 1 - 2 * complement
    problem.signal[0], problem.weight[0] = a >> 1, sign * (1 - 2 * (a & 1))
    problem.signal[1], problem.weight[1] = b >> 1, sign * (1 - 2 * (b & 1))
    threshold = 1 - (a & 1) + (a != b) * (1 - (b & 1))
    problem.state.variable_count, problem.state.threshold = count, 1 - threshold if complement else threshold
