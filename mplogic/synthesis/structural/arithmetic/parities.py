"""Rewrite XOR trees. The parity of `n` signals is the lowest bit of their count, which takes `log2(n)` units."""

from collections import Counter
from typing import NamedTuple

from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor
from mplogic.synthesis.structural.passes.gate_recognition import GateMatches

_MAX_LEAVES = 255
_MAX_PROOF_CELLS = 1 << 18


class XorTree(NamedTuple):
    leaves: list[int]
    flip: int
    """1 if the root is the complement of the parity of `leaves`, else 0."""
    stack_depth: int
    """The number of partial parities that are live at once in a scan of `leaves`.

    Each doubles the work of the proof.
    """


def find_xor_trees(editor: NetworkEditor, xors: GateMatches, excluded_nodes: set[int]) -> dict[int, XorTree]:
    """Return, by root, the fanout-free trees of `xors` that have over two leaves and no gate in `excluded_nodes`."""
    constraints, operands_by_node = editor.constraints, dict(xors)
    max_leaves = min(_MAX_LEAVES, (1 << constraints.max_weight.bit_length()) - 1)
    while max_leaves + max_leaves.bit_length() - 1 > constraints.max_fanin:
        max_leaves -= 1
    use_counts = Counter(literal >> 1 for operands in operands_by_node.values() for literal in operands)
    trees: dict[int, XorTree] = {}
    for node in sorted(operands_by_node.keys() - excluded_nodes, key=editor.position.__getitem__):
        operands = [literal >> 1 for literal in operands_by_node[node]]
        subtrees = [XorTree([operand], 0, 0) for operand in operands]
        for index, operand in enumerate(operands):
            if operand in trees and use_counts[operand] == 1 and editor.refs[operand] == 2:
                leaves, _, stack_depth = _merge_trees(trees[operand], subtrees[1 - index], 0)
                if (
                    len(set(leaves)) == len(leaves) <= max_leaves
                    and len(leaves) ** 2 << stack_depth <= _MAX_PROOF_CELLS
                ):
                    subtrees[index] = trees.pop(operand)
        trees[node] = _merge_trees(subtrees[0], subtrees[1], sum(operands_by_node[node]) & 1)
    return {node: tree for node, tree in trees.items() if len(tree.leaves) > 2}


def redefine_parity(editor: NetworkEditor, root: int, tree: XorTree) -> None:
    """Redefine `root` as the lowest bit of the count of `tree.leaves`."""
    terms = [(2 * leaf, 1) for leaf in tree.leaves]
    for bit_position in range(len(tree.leaves).bit_length() - 1, 0, -1):
        terms.append((editor.create_node((terms, 1 << bit_position)), -1 << bit_position))
    editor.redefine_node(2 * root + tree.flip, (terms, 1), tree.leaves)


def _merge_trees(left: XorTree, right: XorTree, flip: int) -> XorTree:
    """Return the XOR of two trees, complemented if `flip` is 1.

    The deeper tree comes first, to minimize `stack_depth`.
    """
    first, second = (left, right) if left.stack_depth >= right.stack_depth else (right, left)
    return XorTree(
        first.leaves + second.leaves, flip ^ left.flip ^ right.flip, max(first.stack_depth, second.stack_depth + 1)
    )
