"""Decompose a comparison into stages, as the final carry of a sum.

The top stage is a pair of bits that determines the result whenever they agree, or a single bit if the other operand is
a constant. Cofactoring that stage to propagate its carry exposes the next one.
"""

from collections.abc import Callable, Collection
from itertools import pairwise
from random import Random
from typing import NamedTuple

from mplogic.synthesis.structural.arithmetic.adders import AdderRegistry
from mplogic.synthesis.structural.arithmetic.budget import AdaptiveBudget
from mplogic.synthesis.structural.arithmetic.editor import FALSE, TRUE, Inequality, NetworkEditor
from mplogic.synthesis.structural.arithmetic.word_detection import Word
from mplogic.verification.certificate.polynomials import evaluate_equation

Stage = tuple[int, int]
"""Two literals, of which the second may be a constant. The carry out is their majority with the carry in."""
MIN_STAGES = 4
GATE_WORK = 1_500
_PATTERN_COUNT = 256
_ALL_ONES = (1 << _PATTERN_COUNT) - 1
_MAX_UNUSED_LEAVES, _MAX_CANDIDATES = 2, 4
_CONFLICTS_PER_STAGE, _CONFLICT_LIMIT = 60, 10_000


class Comparison(NamedTuple):
    word: Word
    """The bits of the sum. Only the top one is live."""
    stages: list[Stage]
    """The stages, highest first. The last entry is the carry in, repeated."""


def extract_stages(
    editor: NetworkEditor, cone: list[int], leaves: frozenset[int], random: Random, budget: AdaptiveBudget
) -> list[Stage]:
    """Return the stages of the root of `cone`, as in `Comparison.stages`, or an empty list if it is no comparison.

    `cone` is in topological order, and `random` draws the signatures of `leaves`.
    """
    budget.consume_work(GATE_WORK * len(cone))
    free_leaves, simulate = sorted(leaves), make_simulator(editor, cone, _ALL_ONES)
    signatures = {leaf: random.getrandbits(_PATTERN_COUNT) for leaf in free_leaves}
    stages: list[Stage] = []
    while (root_signature := simulate(signatures)) not in (0, _ALL_ONES):
        literal_signatures = {
            2 * leaf + flip: signatures[leaf] ^ _ALL_ONES * flip for leaf in free_leaves for flip in (0, 1)
        }
        mismatch_masks = {literal: signature ^ root_signature for literal, signature in literal_signatures.items()}
        candidates = sorted(mismatch_masks, key=lambda literal: mismatch_masks[literal].bit_count())[:_MAX_CANDIDATES]
        if candidates and not mismatch_masks[candidates[0]]:
            return stages + _split_carry_in(editor, candidates[0])
        options = [(x, TRUE) for x in mismatch_masks if not mismatch_masks[x] & ~root_signature]
        options += [(x, FALSE) for x in mismatch_masks if not mismatch_masks[x] & root_signature]
        options += [
            (x, y)
            for index, x in enumerate(candidates)
            for y in candidates[:index]
            if not mismatch_masks[x] & mismatch_masks[y]
        ]
        if not options or options[0][1] < 0:
            budget.consume_work(GATE_WORK * (len(cone) // 4 + len(free_leaves)))
        if not options:
            carry = next(
                2 * node + (signatures[node] != root_signature)
                for node in cone
                if signatures[node] ^ root_signature in (0, _ALL_ONES)
            )
            return [*stages, (carry, carry)] if carry >> 1 != cone[-1] else []
        first, second = options[0]
        stages.append((first, second))
        neutral = literal_signatures[second] ^ _ALL_ONES if second >= 0 else _ALL_ONES * (second == FALSE)
        signatures[first >> 1] = neutral ^ _ALL_ONES * (first & 1)
        free_leaves = [leaf for leaf in free_leaves if leaf not in (first >> 1, second >> 1)]
    return (
        [*stages, (TRUE, TRUE) if root_signature else (FALSE, FALSE)] if len(free_leaves) <= _MAX_UNUSED_LEAVES else []
    )


def _split_carry_in(editor: NetworkEditor, carry: int) -> list[Stage]:
    """Return the final stage entries for the carry in. A gate with no other use becomes one more stage."""
    for flip in (0, 1) if editor.refs[carry >> 1] <= 2 else ():
        if pair := editor.get_conjuncts(carry ^ flip):
            return [(pair[0] ^ flip, pair[1] ^ flip), (FALSE ^ flip, FALSE ^ flip)]
    return [(carry, carry)]


def make_simulator(editor: NetworkEditor, cone: list[int], all_ones: int) -> Callable[[dict[int, int]], int]:
    """Return a function that extends the leaf signatures to all of `cone`, and returns that of its root.

    `all_ones` is the signature of the constant true.
    """
    program: list[tuple[int, ...]] = []
    for node in cone:
        negated = not editor.get_conjuncts(2 * node)
        a, b = editor.get_conjuncts(2 * node + negated) or (FALSE, FALSE)
        program.append((node, a >> 1, all_ones * (a & 1), b >> 1, all_ones * (b & 1), all_ones * negated))

    def simulate_cone(signatures: dict[int, int]) -> int:
        for node, a, flip_a, b, flip_b, flip in program:
            if a >= 0:
                signatures[node] = (signatures[a] ^ flip_a) & (signatures[b] ^ flip_b) ^ flip
            else:
                signatures[node] = evaluate_equation(editor.equations[node], signatures, all_ones)
        return signatures[cone[-1]]

    return simulate_cone


def try_rewrite_as_ripple(
    editor: NetworkEditor, adders: AdderRegistry, root: int, stages: list[Stage], leaves: Collection[int]
) -> Word:
    """Redefine the literal `root` as the final carry of `stages`. Return the word of that sum, or `()` if unproved.

    The SAT solver is usually faster, but may fail on the logic behind `leaves`. If there are any, a window is tried
    next.
    """
    word, carry = [], stages[-1][0]
    for a, b in reversed(stages[1:-1]):
        sum_literal, carry = adders.get_or_create((a, b, carry))
        word.append(sum_literal)
    if root >> 1 in [x >> 1 for x in (*word, carry, *stages[0])]:
        return ()
    stage_nodes = dict.fromkeys([x >> 1 for stage in stages[:-1] for x in stage if x >= 0])
    redundant_leaves = {
        x for x in leaves if (sources := editor.equations[x].sources) and stage_nodes.keys() >= set(sources)
    }
    window = list(stage_nodes | dict.fromkeys(sorted(set(leaves) - redundant_leaves)))
    proof_methods: list[int | list[int]] = [_CONFLICTS_PER_STAGE * len(stages), window] if leaves else [_CONFLICT_LIMIT]
    top_sum = adders.try_define_carry(root, (*stages[0], carry), proof_methods)
    return () if top_sum is None else (*word, top_sum, root)


def apply_carry_lookahead(editor: NetworkEditor, adders: AdderRegistry, comparisons: list[Comparison]) -> None:
    """Convert the ripple-carry chain of each comparison to a tree, with two units per group of stages.

    They give the carry out of the group for a carry in of 0 and of 1.
    """
    max_group_size = min(editor.constraints.max_weight.bit_length(), (editor.constraints.max_fanin - 1) // 2)
    for word, (*stages, (carry, _)) in comparisons if max_group_size >= MIN_STAGES else ():
        carries = [carry]
        for stage in reversed(stages[1:]):
            carries.append(adders.get_or_create((*stage, carries[-1]))[1])
        _merge_stages(editor, stages, [word[-1], *reversed(carries)], max_group_size)
    editor.update_topology()


def _merge_stages(editor: NetworkEditor, stages: list[Stage], carries: list[int], max_group_size: int) -> None:
    """Recursively merge groups of up to `max_group_size` stages into one, proving each group separately.

    `carries` has the carry out of each stage, followed by the carry into the lowest.
    """
    group_count = -(-len(stages) // max_group_size)
    bounds, merged_stages = [len(stages) * index // group_count for index in range(group_count + 1)], []
    for first, last in pairwise(bounds):
        group, carry_in = stages[first:last], carries[last]
        window = [x >> 1 for stage in (*group, [carry_in]) for x in stage if x >= 0]
        if group_count > 1:
            group = [
                (
                    editor.create_node(_make_carry_inequality(group, FALSE)),
                    editor.create_node(_make_carry_inequality(group, TRUE)),
                )
            ]
        is_distinct = carries[first] >= 0 and len({*window, carries[first] >> 1}) > len(window)
        if not (is_distinct and editor.try_redefine(carries[first], _make_carry_inequality(group, carry_in), window)):
            return
        merged_stages += group
    if group_count > 1:
        _merge_stages(editor, merged_stages, [carries[bound] for bound in bounds], max_group_size)


def _make_carry_inequality(stages: list[Stage], carry_in: int) -> Inequality:
    """Return the inequality of the carry out of `stages`, which are listed highest first."""
    terms = [(x, 1 << bit_position) for bit_position, stage in enumerate(reversed(stages)) for x in stage]
    return [*terms, (carry_in, 1)], 1 << len(stages)
