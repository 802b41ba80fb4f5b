"""Recover linear maps over GF(2), such as CRCs and parity checks, and rebuild them with shared XORs.

A *row* is an XOR that other logic reads, written as the parity of *columns*: nodes that are not XORs.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cache, partial

import numpy as np

from mplogic.synthesis.structural.arithmetic.block_planning import plan_blocks
from mplogic.synthesis.structural.arithmetic.budget import AdaptiveBudget
from mplogic.synthesis.structural.arithmetic.editor import FALSE, NetworkEditor, make_conjunction
from mplogic.synthesis.structural.arithmetic.parity_sharing import share_parities
from mplogic.synthesis.structural.arithmetic.styles import Style
from mplogic.synthesis.structural.network.cost_model import Constraints, is_unit_allowed
from mplogic.synthesis.structural.passes.gate_recognition import SmallGates
from mplogic.verification.certificate.identities import CONE, Identity, Move
from mplogic.verification.certificate.polynomials import compute_cone_table

type _Operands = dict[int, tuple[int, ...]]
"""The literals whose parity each XOR node is, in topological order."""

_MIN_XORS, _MAX_COST_RATIO = 12, 0.95
_MAX_MATRIX_ENTRIES = 1 << 17
_ENTRY_WORK, _MOVE_WORK = 20_000, 30_000


def rebuild_linear_maps(
    editor: NetworkEditor, gates: SmallGates, adder_nodes: Collection[int], style: Style, budget: AdaptiveBudget
) -> bool:
    """Rebuild each connected set of XORs, other than `adder_nodes`, where that is cheaper. Return whether any was."""
    matches = dict(gates.parities) | dict(gates.xors)
    candidates = {x: matches[x] for x in editor.order if x in matches and x not in adder_nodes}
    identities = []
    for operands in sorted(_split_components(candidates), key=len, reverse=True):
        if len(operands) >= _MIN_XORS and budget.has_work:
            identities += _rebuild_component(editor, operands, style, budget)
    if identities:
        editor.apply_identities(identities)
    return bool(identities)


def _split_components(operands: _Operands) -> list[_Operands]:
    """Partition `operands` into sets of XORs that are connected through each other or through common columns."""
    parent: dict[int, int] = {}

    def find_root(node: int) -> int:
        while (ancestor := parent.get(node, node)) != node:
            parent[node] = node = parent.get(ancestor, ancestor)
        return node

    for node, literals in operands.items():
        for literal in literals:
            parent[find_root(literal >> 1)] = find_root(node)
    components = defaultdict[int, _Operands](dict)
    for node, literals in operands.items():
        components[find_root(node)][node] = literals
    return list(components.values())


def _rebuild_component(
    editor: NetworkEditor, operands: _Operands, style: Style, budget: AdaptiveBudget
) -> list[Identity]:
    """Build new XORs for the rows of `operands` and return their identities, or none if that would not be cheaper."""
    budget.consume_work(_MOVE_WORK * len(operands))
    gates: set[int] = set()
    for node, literals in list(operands.items()):
        if cone := _collect_parity_cone(editor, node, literals):
            gates.update(cone)
        else:
            del operands[node]
    internal_refs = Counter([source for node in gates for source in editor.equations[node].sources])
    rows = [node for node in operands if editor.refs[node] > internal_refs[node]]
    columns = sorted({x >> 1 for literals in operands.values() for x in literals} - operands.keys())
    if not 0 < len(rows) * len(columns) <= _MAX_MATRIX_ENTRIES:
        return []
    # Bit 0 of a vector is its constant term.
    vectors = {column: 2 << index for index, column in enumerate(columns)}
    for node, literals in operands.items():
        vectors[node] = 0
        for literal in literals:
            vectors[node] ^= vectors[literal >> 1] ^ literal & 1
    matrix = np.array([[vectors[row] >> index + 1 & 1 for index in range(len(columns))] for row in rows], bool)
    get_cost = cache(partial(_estimate_parity_cost, editor.constraints, style))
    old_cost = sum(map(get_cost, _list_tree_sizes(operands, rows)))
    budget.consume_work(_ENTRY_WORK * int(matrix.sum()))
    parities = share_parities(matrix, get_cost)
    new_cost = sum(get_cost(len(parity)) for parity in parities)
    if new_cost > _MAX_COST_RATIO * old_cost:
        return []
    budget.credit_savings(old_cost - new_cost)
    signals, all_operands = [2 * column for column in columns], dict(operands)
    for parity in parities:
        signals.append(_create_parity(editor, [signals[x] for x in parity], all_operands))
    identities, rank = [], {node: index for index, node in enumerate(all_operands)}
    for row, literal in zip(rows, signals[-len(rows) :], strict=True):
        moves = _list_moves(all_operands, rank, {row} ^ {literal >> 1})
        identities.append(Identity([2 * row], [literal ^ vectors[row] & 1], [], moves))
    return identities


def _collect_parity_cone(editor: NetworkEditor, node: int, literals: Sequence[int]) -> list[int]:
    """Return the gates between `node` and `literals`, or none unless they compute the parity of `literals` alone.

    A gate that was redefined after the match may read other nodes, or differ for values that `literals` never take.
    """
    leaves, negation_count = [x >> 1 for x in literals], sum(x & 1 for x in literals)
    parity_table = sum((row.bit_count() + negation_count) % 2 << row for row in range(1 << len(leaves)))
    if compute_cone_table(editor.equations, node, leaves) != parity_table:
        return []
    # In `editor.equations` an input is a constant, so a table exists even if `leaves` are not a cut.
    cone = editor.collect_cone([node], leaves)
    return cone if min(cone) >= editor.constraints.input_count else []


def _estimate_parity_cost(constraints: Constraints, style: Style, size: int) -> float:
    """Return the cost of the parity of `size` signals, on a scale that is comparable only within one call."""
    if size < 2:
        return 0
    if len(constraints.cell_keys) and is_unit_allowed(constraints, [1, 1, 1], 2):
        return 3 * (size // 2)
    blocks = plan_blocks([[((0,), 0)] * size], [True], constraints) if style is not Style.ADDERS else None
    return 2 * (size - 1) if blocks is None else sum(block.unit_count for block in blocks)


def _list_tree_sizes(operands: _Operands, rows: Sequence[int]) -> list[int]:
    """Return the leaf count of each fanout-free tree of XORs in `operands`."""
    use_counts = Counter([*rows, *rows, *(x >> 1 for literals in operands.values() for x in literals)])
    sizes: dict[int, int] = {}
    for node, literals in operands.items():
        sizes[node] = sum(sizes.pop(x >> 1, 1) if use_counts[x >> 1] == 1 else 1 for x in literals)
    return list(sizes.values())


def _create_parity(editor: NetworkEditor, literals: list[int], operands: _Operands) -> int:
    """Return the literal of the parity of `literals`, as a tree of three-input XORs. Add those to `operands`."""
    if not literals:
        literal = editor.create_node(make_conjunction([FALSE]))
        operands[literal >> 1] = ()
        return literal
    queue = sorted((editor.levels[literal >> 1], literal) for literal in literals)
    while len(queue) > 1:
        result = heapq.heappop(queue)[1]
        for _ in range(min(len(queue), 2)):
            pair = result, heapq.heappop(queue)[1]
            result = editor.create_xor(*pair)
            operands.setdefault(result >> 1, pair)
        heapq.heappush(queue, (editor.levels[result >> 1], result))
    return queue[0][1]


def _list_moves(operands: _Operands, rank: dict[int, int], nodes: set[int]) -> list[Move]:
    """Return the moves that rewrite the sum of `nodes`, modulo 2, to columns. `rank` is a topological index."""
    moves, pending = [], [(-rank[node], node) for node in nodes if node in rank]
    heapq.heapify(pending)
    while pending:
        if (node := heapq.heappop(pending)[1]) in nodes:
            moves.append(Move(CONE, node, leaves := [x >> 1 for x in operands[node]]))
            nodes ^= {node, *leaves}
            for leaf in leaves:
                if leaf in rank:
                    heapq.heappush(pending, (-rank[leaf], leaf))
    return moves
