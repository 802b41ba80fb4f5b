"""Choose the construction of a word's bit heap, and decide whether it is cheaper than the existing gates."""

from enum import Enum

from mplogic.synthesis.structural.arithmetic import heaps
from mplogic.synthesis.structural.arithmetic.backward_rewriting import WordPolynomial
from mplogic.synthesis.structural.arithmetic.block_planning import plan_blocks
from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor
from mplogic.synthesis.structural.arithmetic.word_detection import Word
from mplogic.synthesis.structural.network.cost_model import Constraints, is_unit_allowed

_MIN_GAIN, _MIN_INTERNAL_GAIN = 1.5, 8
"""Minimum estimated saving in units. It is higher for internal words, where wide units hinder later passes."""
_MAX_INTERNAL_WEIGHT = 63
"""Weight limit in a comparison of internal signals. It leaves headroom for those signals to become linear nodes."""
_INTERNAL_BIT_COST = 0.1
"""Cost in units of an adder's sum if its fanouts can inline it, which outputs and vetoes cannot."""


class Style(Enum):
    """The construction of a bit heap. Each value names what it aims for."""

    BLOCKS = "the fewest units"
    ADDERS = "small units"
    SHALLOW = "few levels"


def try_build_heap(
    editor: NetworkEditor, word: Word, extracted: WordPolynomial, style: Style
) -> heaps.HeapCircuit | None:
    """Build the polynomial `extracted` of `word` in `style`. Return None if the existing gates are better."""
    heap, constraints = heaps.make_heap(extracted.polynomial), editor.constraints
    if constraints.has_vetoes and sum(bool(product) for column in heap for product, _ in column) < 1.5 * len(word):
        return None  # An incrementer: its half adders need no inverters, whereas each bit of a block needs one.
    fanouts = _count_external_fanouts(editor, word, extracted)
    is_needed = [fanouts[literal >> 1] > 0 for literal in word]
    bit_cost = sum(
        [
            1 if constraints.has_vetoes or x >> 1 in editor.output_nodes else _INTERNAL_BIT_COST
            for x in word
            if fanouts[x >> 1] > 0
        ]
    )
    old_cost = extracted.freed_units + bit_cost - heaps.count_products(heap)
    wide_nodes = [node for node in extracted.removed_nodes if len(editor.equations[node].sources) > 4]
    for node in wide_nodes:  # A wide unit that cannot stay is equivalent to many adders.
        if style is not Style.BLOCKS or is_oversized(editor, node):
            old_cost += (len(editor.equations[node].sources) - 4) / 2
    min_gain = _MIN_INTERNAL_GAIN if editor.output_nodes.isdisjoint(fanouts) else _MIN_GAIN
    adder_tree_cost = heaps.count_adders(heap) + bit_cost
    if style is Style.SHALLOW and old_cost > 0.5 * adder_tree_cost and max(map(len, heap)) > 3:
        max_sum = heaps.compute_max_sum(heap)
        fanin, max_weight = (
            sum(map(len, heap)) + max_sum // 2,
            max(1 << bit_position for bit_position, column in enumerate(heap) if column),
        )
        if (
            fanin <= constraints.max_fanin
            and max(max_weight, 2) <= constraints.max_weight
            and max_sum <= 4 * adder_tree_cost
        ):
            return heaps.build_two_level(editor, heap)
        return heaps.build_adder_tree(editor, heap)
    internal_count = sum(
        len(product) == 1 and product[0] >> 1 >= constraints.input_count for column in heap for product, _ in column
    )
    if sum(is_needed) == 1 and 2 * internal_count > sum(map(len, heap)):
        constraints = constraints._replace(max_weight=min(constraints.max_weight, _MAX_INTERNAL_WEIGHT))
    blocks = plan_blocks(heap, is_needed, constraints) if style is Style.BLOCKS else None
    if blocks is not None and sum(block.unit_count for block in blocks) < min(old_cost - min_gain, adder_tree_cost):
        return heaps.build_blocks(editor, heap, blocks)
    return heaps.build_adder_tree(editor, heap) if adder_tree_cost < 0.9 * old_cost - min_gain else None


def is_oversized(editor: NetworkEditor, node: int) -> bool:
    """Return whether `node` has more than two fanins, and the constraints do not allow it as a unit."""
    sources, weights, threshold, _ = editor.equations[node]
    return len(sources) > 2 and not is_unit_allowed(editor.constraints, weights, threshold, any_phase=True)


def estimate_adder_cost(heap: heaps.Heap, constraints: Constraints) -> float:
    """Return the units of an adder tree for `heap`. At a small fan-in many of its sums cannot stay linear."""
    return heaps.count_adders(heap) * min(1 + 4 / constraints.max_fanin, 1.6)


def estimate_heap_cost(heap: heaps.Heap, is_needed: list[bool], constraints: Constraints, style: Style) -> float:
    """Return the units of `heap` in `style`, products included. `is_needed` is as for `plan_blocks`."""
    blocks = plan_blocks(heap, is_needed, constraints) if style is Style.BLOCKS else None
    cost = min(heaps.count_adders(heap), sum(block.unit_count for block in blocks) if blocks else float("inf"))
    return cost + heaps.count_products(heap)


def build_heap(editor: NetworkEditor, heap: heaps.Heap, is_needed: list[bool], style: Style) -> heaps.HeapCircuit:
    """Build `heap` from blocks if `style` allows them and they are cheaper, or else as an adder tree."""
    blocks = plan_blocks(heap, is_needed, editor.constraints) if style is Style.BLOCKS else None
    if blocks and sum(block.unit_count for block in blocks) <= estimate_adder_cost(heap, editor.constraints) + sum(
        is_needed
    ):
        return heaps.build_blocks(editor, heap, blocks)
    return heaps.build_adder_tree(editor, heap)


def _count_external_fanouts(editor: NetworkEditor, word: Word, extracted: WordPolynomial) -> dict[int, int]:
    """Return, per bit node of `word`, the number of its fanouts that are not in `extracted.removed_nodes`."""
    fanouts = {literal >> 1: editor.refs[literal >> 1] for literal in word}
    for node in extracted.removed_nodes:
        for source in editor.equations[node].sources if editor.refs[node] else ():
            if source in fanouts:
                fanouts[source] -= 1
    return fanouts
