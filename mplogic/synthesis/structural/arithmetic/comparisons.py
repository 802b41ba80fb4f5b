"""Detect comparisons by their function, regardless of the structure of their gates."""

from collections import Counter
from collections.abc import Callable
from itertools import chain, combinations
from random import Random

import numpy as np

from mplogic.graph.bits import pack_bits
from mplogic.synthesis.structural.arithmetic.adders import AdderRegistry
from mplogic.synthesis.structural.arithmetic.budget import AdaptiveBudget
from mplogic.synthesis.structural.arithmetic.comparison_stages import (
    GATE_WORK,
    MIN_STAGES,
    Comparison,
    extract_stages,
    try_rewrite_as_ripple,
)
from mplogic.synthesis.structural.arithmetic.corner_signatures import CornerSignatures
from mplogic.synthesis.structural.arithmetic.editor import FALSE, TRUE, NetworkEditor
from mplogic.synthesis.structural.arithmetic.word_detection import Word
from mplogic.synthesis.structural.passes.gate_recognition import SmallGates

_MAX_LEAVES, _MAX_GATES_PER_LEAF = 1100, 12
_MAX_BOUNDED_WIDTH = 12
_BALANCED_WORDS = slice(1, 3)
"""The signature words whose input patterns are neither mostly 0 nor mostly 1."""
_TOP_STAGE_WORK, _BOUND_WORK = 15, 3_000


def find_comparisons(
    editor: NetworkEditor,
    adders: AdderRegistry,
    gates: SmallGates,
    signatures: CornerSignatures,
    budget: AdaptiveBudget,
) -> list[Comparison]:
    """Rewrite each comparison of two numbers, or of a sum with a constant, as a ripple-carry chain. Return them.

    The two bits of a stage feed a *pair gate*: two gates with the same operands, or a majority. The candidate roots are
    the nodes with many pair gates in their MFFC. The leaves are those of the MFFC or, failing that, the first nodes
    that are operands of pair gates or belong to adders.
    """
    pairs = {node: pair for node, pair, _ in gates.products} | dict(gates.xors)
    operand_pairs = [*pairs.values(), *(pair for _, triple in gates.majorities for pair in combinations(triple, 2))]
    pair_gate_counts = _count_pair_gates(editor, pairs.keys() | {node for node, _ in gates.majorities})
    adder_nodes = adders.nodes
    operands = {x >> 1 for pair in operand_pairs for x in pair if pair_gate_counts[x >> 1] < MIN_STAGES} | adder_nodes
    roots = [
        node for node in reversed(editor.order) if pair_gate_counts[node] >= MIN_STAGES and node not in adder_nodes
    ]
    has_top_stage = _make_top_stage_filter(signatures, operand_pairs, sorted(adder_nodes))
    comparisons, covered, random = [], set[int](), Random(0)
    for root in sorted(roots, key=pair_gate_counts.__getitem__, reverse=True):
        budget.consume_work(_TOP_STAGE_WORK * len(operand_pairs))
        previous_leaves = None
        for boundary in (set(), operands) if budget.has_work and root not in covered and has_top_stage(root) else ():
            mffc_nodes = editor.collect_mffc([root], boundary)
            budget.consume_work(GATE_WORK * len(mffc_nodes))
            leaves = _find_leaves(editor, mffc_nodes, pairs)
            if (
                leaves == previous_leaves
                or not max(MIN_STAGES, len(mffc_nodes) / _MAX_GATES_PER_LEAF) < len(leaves) <= _MAX_LEAVES
            ):
                continue
            stages, previous_leaves = (
                extract_stages(editor, editor.collect_cone([root], leaves), leaves, random, budget),
                leaves,
            )
            stage_count = sum(second >= 0 or first >> 1 in adder_nodes for first, second in stages[:-1])
            word = try_rewrite_as_ripple(editor, adders, 2 * root, stages, leaves) if stage_count >= MIN_STAGES else ()
            budget.consume_work(editor.pop_proof_work())
            if word:
                comparisons.append(Comparison(word, stages))
                covered.update(mffc_nodes)
                budget.credit_savings(stage_count)
                break
    if comparisons:
        editor.update_topology()
    return comparisons


def find_constant_comparisons(
    editor: NetworkEditor,
    adders: AdderRegistry,
    words: list[Word],
    signatures: CornerSignatures,
    budget: AdaptiveBudget,
) -> dict[Word, Word]:
    """Rewrite the nodes whose signatures show that they compare one of the short `words` with a constant.

    Return a mapping from each such word to the word of its comparison.
    """
    comparison_words, covered = {}, set[int]()
    for word in sorted(words, key=len, reverse=True):
        bits = {literal >> 1 for literal in word}
        if len(word) > _MAX_BOUNDED_WIDTH or not covered.isdisjoint(bits) or not budget.has_work:
            continue
        if max(bits) >= len(signatures.table):
            continue
        value, last_position = signatures.compute_values(word), max(editor.position[node] for node in bits)
        distinct_values = np.unique(value)
        bounds = distinct_values[1:][
            (np.diff(distinct_values) == 1) & (distinct_values[1:] % 4 != 0)
        ]  # A bound that is a multiple of 4 is part of another comparison.
        for index, literals in signatures.find_matches(pack_bits(value >= bounds[:, None])):
            stages = [(x, FALSE if bounds[index] >> bit_position & 1 else TRUE) for bit_position, x in enumerate(word)]
            roots = [x for x in literals if editor.position[x >> 1] > last_position and x >> 1 not in covered]
            if roots and (
                comparison_word := try_rewrite_as_ripple(editor, adders, roots[0], [*stages[::-1], (TRUE, TRUE)], ())
            ):
                comparison_words[word] = comparison_word
                covered |= bits | {roots[0] >> 1}
                break
        budget.consume_work(editor.pop_proof_work() + _BOUND_WORK * (len(bounds) + 50))
    if comparison_words:
        editor.update_topology()
    return comparison_words


def _make_top_stage_filter(
    signatures: CornerSignatures, pairs: list[tuple[int, ...]], single_nodes: list[int]
) -> Callable[[int], bool]:
    """Return a fast, signature-based test of whether a root can have a top comparison stage.

    A root passes if one of `pairs` determines it whenever its two literals agree, or one of `single_nodes` does by
    itself.
    """
    table = signatures.table[:, _BALANCED_WORDS]
    nodes = np.array(pairs, np.int64).reshape(-1, 2) >> 1
    first, second = (table[side].T for side in np.divmod(np.unique(nodes @ [len(table), 1]), len(table)))
    value, care_mask = np.tile(first, 2), np.concatenate([first ^ second, ~first ^ second], axis=1)
    is_varied = (value & care_mask).any(axis=0) & (~value & care_mask).any(axis=0)
    single_rows = np.concatenate([table[single_nodes], ~table[single_nodes]])
    single_rows = single_rows[single_rows.all(axis=1)].T
    value, care_mask = np.hstack([value[:, is_varied], single_rows]), np.hstack([care_mask[:, is_varied], single_rows])

    def has_top_stage(root: int) -> bool:
        mismatch_mask = (value ^ table[root, :, None]) & care_mask
        is_constant = not (table[root].any() and (~table[root]).any())
        return not (is_constant or (mismatch_mask.any(axis=0) & (mismatch_mask != care_mask).any(axis=0)).all())

    return has_top_stage


def _count_pair_gates(editor: NetworkEditor, pair_gates: set[int]) -> list[int]:
    """Return, per node, how many gates of its MFFC are in `pair_gates` or read one.

    MFFCs nest as post-dominators do.
    """
    counts = [0] * len(editor.position)
    for node, dominator in zip(editor.order, editor.find_post_dominators(), strict=True):
        counts[node] += node in pair_gates or not pair_gates.isdisjoint(editor.equations[node].sources)
        if dominator >= 0:
            counts[dominator] += counts[node]
    return counts


def _find_leaves(editor: NetworkEditor, cone: list[int], pairs: dict[int, tuple[int, ...]]) -> frozenset[int]:
    """Return the leaves of `cone`.

    A leaf in `pairs` is replaced by its operands if one of them is also read another way.
    """
    fanins = {source for node in cone for source in editor.equations[node].sources}.difference(cone)
    operands = {leaf: [x >> 1 for x in pairs[leaf]] for leaf in fanins if leaf in pairs}
    use_counts = Counter(chain(fanins, *operands.values()))
    expanded = {leaf: pair for leaf, pair in operands.items() if use_counts[pair[0]] > 1 or use_counts[pair[1]] > 1}
    return frozenset(fanins.union(*expanded.values()).difference(expanded))
