"""Recognition of ANDs, XORs and majorities among two-input gates, from their cuts of up to three leaves."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mplogic.synthesis.structural.network.network import Network
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.passes import cuts

_CUTS_PER_NODE = 10
_A, _B, _C = cuts.LEAF_TABLES[:3].tolist()
_FLIPS = [(flips & 1, flips >> 1 & 1, flips >> 2) for flips in range(8)]
_PRODUCTS = {(_A ^ -p) & (_B ^ -q) ^ -r: (p, q, r) for p, q, r in _FLIPS}
_XORS = {_A ^ _B ^ -p: (p, 0) for p in (0, 1)}
_PARITIES = {_A ^ _B ^ _C ^ -p: (p, 0, 0) for p in (0, 1)}
_MAJORITIES = {(_A ^ -p) & (_B ^ -q) | ((_A ^ -p) | (_B ^ -q)) & (_C ^ -r): (p, q, r) for p, q, r in _FLIPS}
"""These map a truth table to the negation flags of its leaves and, for a product, of the node."""
GateMatches = list[tuple[int, tuple[int, ...]]]
"""Nodes, each with its fanin literals in ascending order. A literal is twice a node, plus one for its complement."""


class SmallGates(NamedTuple):
    xors: GateMatches
    parities: GateMatches
    """The three-input XORs."""
    majorities: GateMatches
    products: list[tuple[int, tuple[int, ...], int]]
    """ANDs of two literals that also form a cut of another gate, with 1 if the node is the complement of the AND."""


def find_small_gates(rewriter: Rewriter) -> SmallGates:
    """Return the XORs, majorities and shared products that the live nodes of `rewriter` compute."""
    small_cuts = cuts.create_cuts(rewriter.net.used.nodes, _CUTS_PER_NODE)
    rewriter.run_kernel(cuts.enumerate_small_cuts, small_cuts, rewriter.net.state.live_count)
    is_valid = np.arange(small_cuts.size.shape[1]) < small_cuts.cut_count[:, None]
    pairs, triples = np.nonzero(is_valid & (small_cuts.size == 2)), np.nonzero(is_valid & (small_cuts.size == 3))
    keys = small_cuts.leaves[pairs][:, :2].astype(np.int64) @ [1 << 32, 1]
    _, key_indices, counts = np.unique(keys, return_inverse=True, return_counts=True)
    pairs = pairs[0][counts[key_indices] > 1], pairs[1][counts[key_indices] > 1]

    def match_cuts(cut_indices: tuple[np.ndarray, ...], size: int, flips: Mapping[int, tuple[int, ...]]) -> GateMatches:
        node, cut = (axis[np.isin(small_cuts.truth[cut_indices], list(flips))] for axis in cut_indices)
        negated = np.array([flips[truth] for truth in small_cuts.truth[node, cut].tolist()], np.int64)
        negated = negated.reshape(len(node), len(next(iter(flips.values()))))
        negated[:, :size] += 2 * small_cuts.leaves[node, cut, :size]
        return list(zip(node.tolist(), map(tuple, negated.tolist()), strict=True))

    products = [(node, match[:2], match[2]) for node, match in match_cuts(pairs, 2, _PRODUCTS)]
    majorities = match_cuts(triples, 3, _MAJORITIES) + _find_atomic_majorities(rewriter.net)
    return SmallGates(match_cuts(pairs, 2, _XORS), match_cuts(triples, 3, _PARITIES), majorities, products)


def _find_atomic_majorities(net: Network) -> GateMatches:
    """Return the live nodes that are defined directly as a majority of three."""
    nodes, steps = net.order[: net.state.live_count], net.steps
    nodes = nodes[steps.start[net.definition[nodes] + 1] - steps.start[net.definition[nodes]] == 3]
    terms = steps.start[net.definition[nodes], None] + np.arange(3)
    weights, literals = steps.weight[terms], np.sort(2 * steps.source[terms] + (steps.weight[terms] < 0))
    is_majority = (abs(weights) == 1).all(axis=1) & (
        steps.threshold[net.definition[nodes]] + (weights < 0).sum(axis=1) == 2
    )
    is_majority &= np.diff(literals >> 1).all(axis=1)
    return list(zip(nodes[is_majority].tolist(), map(tuple, literals[is_majority].tolist()), strict=True))
