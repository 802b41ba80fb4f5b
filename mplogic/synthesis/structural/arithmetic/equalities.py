"""Rewrite equality tests of two numbers to use one unit for several pairs of bits.

Let `d` be the difference of two numbers of `k` bits, and `u = [d >= 1]`. Then `d - 2**k * u` is 0 if they are equal,
and negative otherwise. So one unit can add many such terms, and fires only if all are 0.
"""

from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor, make_conjunction
from mplogic.synthesis.structural.passes.gate_recognition import SmallGates
from mplogic.verification.certificate.steps import MAX_TABLE_LEAVES

_MIN_PAIRS = 3
_MAX_FANIN = 256
Pair = tuple[int, int]
Terms = list[tuple[int, int]]


class _Conjunct(NamedTuple):
    """An operand of a conjunction.

    If `pairs` is not empty, `literal` is true iff the literals of each pair are equal.
    """

    literal: int
    pairs: tuple[Pair, ...] = ()

    @property
    def fanin(self) -> int:
        return 2 * len(self.pairs) + 1


def rewrite_equalities(editor: NetworkEditor, gates: SmallGates) -> bool:
    """Rewrite the conjunctions that test at least `_MIN_PAIRS` pairs for equality.

    Return whether the network changed.
    """
    max_fanin, changed = min(editor.constraints.max_fanin, _MAX_FANIN), False
    max_pairs = min(editor.constraints.max_weight.bit_length() - 1, (max_fanin - 2) // 2, MAX_TABLE_LEAVES // 2)
    # If a pair feeds a third gate, its XOR is a linear function of that gate, and costs no unit.
    gate_counts = Counter(_to_node_set(pair) for node, pair, _ in gates.products if editor.refs[node])
    for root, conjuncts in (
        list(_find_conjunctions(editor, _find_candidate_nodes(editor, gates))) if max_pairs >= _MIN_PAIRS else ()
    ):
        equalities = {
            pair: members
            for pair, members in _find_equal_pairs(editor, conjuncts).items()
            if gate_counts[_to_node_set(pair)] <= 2
        }
        if len(equalities) >= _MIN_PAIRS:
            pairs, group_count = list(equalities), -(-len(equalities) // max_pairs)
            parts = [_Conjunct(x) for x in sorted(set(conjuncts).difference(*equalities.values()))]
            for group_index in range(group_count):
                members = tuple(
                    pairs[group_index * len(pairs) // group_count : (group_index + 1) * len(pairs) // group_count]
                )
                parts.append(
                    _Conjunct(
                        editor.create_node(make_conjunction([x for pair in members for x in equalities[pair]])), members
                    )
                )
            changed |= _rebuild_conjunction(editor, root, [x >> 1 for x in conjuncts], deque(parts), max_fanin)
    return changed


def _to_node_set(literals: tuple[int, ...]) -> frozenset[int]:
    return frozenset([x >> 1 for x in literals])


def _find_candidate_nodes(editor: NetworkEditor, gates: SmallGates) -> list[int]:
    """Return in topological order the nodes of each fanout-free region with `2 * _MIN_PAIRS` or more products."""
    region_root = editor.get_single_fanouts()
    while (region_root != (parent := region_root[region_root])).any():
        region_root = parent
    gate_counts = np.bincount(region_root[[node for node, _, _ in gates.products]], minlength=len(region_root))
    order = np.array(editor.order, np.int64)
    return order[gate_counts[region_root[order]] >= 2 * _MIN_PAIRS].tolist()


def _find_conjunctions(editor: NetworkEditor, nodes: list[int]) -> Iterator[tuple[int, list[int]]]:
    """Yield the root literal and the leaf literals of each fanout-free AND tree that is rooted in `nodes`."""
    inner_nodes = set()
    for node in reversed(nodes):
        sources = editor.equations[node].sources
        if node in inner_nodes or len(sources) != 2 or editor.refs[sources[0]] > 1 < editor.refs[sources[1]]:
            continue
        root = 2 * node + (not editor.get_conjuncts(2 * node))
        leaves, pending = [], list(editor.get_conjuncts(root) or ())
        while pending:
            if operands := _get_exclusive_conjuncts(editor, literal := pending.pop()):
                inner_nodes.add(literal >> 1)
                pending += operands
            else:
                leaves.append(literal)
        if len({x >> 1 for x in leaves}) == len(leaves) >= _MIN_PAIRS:
            yield root, leaves


def _get_exclusive_conjuncts(editor: NetworkEditor, literal: int) -> Pair | None:
    """Return the two operands of `literal` if it is an AND with a single fanout, else None."""
    return editor.get_conjuncts(literal) if editor.refs[literal >> 1] == 1 else None


def _find_equal_pairs(editor: NetworkEditor, conjuncts: list[int]) -> dict[Pair, list[int]]:
    """Map each pair of literals that `conjuncts` require to be equal to the conjuncts that do so.

    No node is in two pairs.
    """
    clauses = {frozenset(pair): x for x in conjuncts if (pair := _get_exclusive_conjuncts(editor, x ^ 1))}
    equalities, seen = {}, {x >> 1 for x in conjuncts}
    for (a, b), conjunct in clauses.items():
        first, second = _get_exclusive_conjuncts(editor, a ^ 1), _get_exclusive_conjuncts(editor, b ^ 1)
        if first and second and {x ^ 1 for x in first} == set(second):
            pair, literals = first, [conjunct]
        elif (partner := clauses.get(frozenset([a ^ 1, b ^ 1]))) is not None:
            pair, literals = (a, b ^ 1), [conjunct, partner]
        else:
            continue
        if len(nodes := {x >> 1 for x in pair} - seen) == 2:
            equalities[pair] = literals
            seen |= nodes
    return equalities


def _rebuild_conjunction(
    editor: NetworkEditor, root: int, leaves: list[int], parts: deque[_Conjunct], max_fanin: int
) -> bool:
    """Redefine `root` as the AND of `parts`, in as few units as `max_fanin` allows.

    Return False if a window over `leaves` does not prove it.
    """
    groups = []
    while True:
        group = [parts.popleft()]
        while parts and sum(part.fanin for part in group) + parts[0].fanin <= max_fanin:
            group.append(parts.popleft())
        literals = [part.literal for part in group]
        groups.append((editor.create_node(make_conjunction(literals)) if parts else root, group))
        if not parts:
            break
        parts.append(_Conjunct(groups[-1][0]))
    if not editor.try_redefine(root, make_conjunction(literals), leaves):
        return False
    for literal, group in groups:
        _inline_differences(editor, literal, group)
    return True


def _inline_differences(editor: NetworkEditor, literal: int, group: list[_Conjunct]) -> None:
    """Redefine `literal`, the AND of `group`, to read the difference `d - 2**k * u` in place of each equality test.

    A window covers one test at a time, and must show that no other term can compensate for it. So each test is first
    replaced by the bits of `2**k * u - d`, all of which the unit requires to be 0.
    """
    terms = [[(part.literal ^ 1, -1)] for part in group]
    steps: list[list[tuple[int, Terms]]] = [[], []]
    for index, (_, pairs) in enumerate(group):
        if pairs:
            difference = [term for bit, (a, b) in enumerate(pairs) for term in ((a, 1 << bit), (b, -1 << bit))]
            difference.append((editor.create_node((difference, 1)), -1 << len(pairs)))
            bits: Terms = []
            for bit in reversed(range(len(pairs))):
                bits.append(
                    (editor.create_node(([*((x, -weight) for x, weight in difference), *bits], 1 << bit)), -1 << bit)
                )
            steps[0].append((index, bits))
            steps[1].append((index, difference))
    for index, new_terms in steps[0] + steps[1]:
        terms[index] = new_terms
        leaves = [x >> 1 for pair in group[index].pairs for x in pair]
        editor.redefine_node(literal, ([term for part_terms in terms for term in part_terms], 0), leaves)
