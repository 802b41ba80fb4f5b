"""Share one adder among words that are never observed together, as in `s ? a - b : a + b`.

A *guard* of a word is a literal that must be true for the word to affect any output. Words with opposite guards are
merged: multiplexers select the entries of one bit heap, whose sum equals each word wherever its guards hold.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import reduce
from itertools import combinations, zip_longest
from typing import NamedTuple

from mplogic.synthesis.structural.arithmetic import heaps
from mplogic.synthesis.structural.arithmetic.backward_rewriting import WordPolynomial
from mplogic.synthesis.structural.arithmetic.editor import FALSE, TRUE, NetworkEditor
from mplogic.synthesis.structural.arithmetic.guards import GuardFinder, try_substitute_unobserved
from mplogic.synthesis.structural.arithmetic.styles import Style, estimate_heap_cost
from mplogic.synthesis.structural.arithmetic.word_detection import Word
from mplogic.synthesis.structural.network import transactions
from mplogic.verification.certificate.identities import CONE, Identity, Move
from mplogic.verification.certificate.polynomials import MAX_LEAVES, ONE, Polynomial

type _Entry = tuple[heaps.Product, int]

_MIN_WIDTH, _MIN_GUARDED_FRACTION, _MAX_OFFSET = 4, 0.7, 2
_MAX_GROUP = 8
"""A group of up to this many words is also tried without each one of them."""
_OUTPUT_MUX_COST = 1.5
"""The units saved per result bit of each merged word but one, since the results need no multiplexer any more."""


class _GuardedWord(NamedTuple):
    bits: Word
    extracted: WordPolynomial
    guards: frozenset[int]
    guarded_nodes: frozenset[int]
    """The nodes of the live bits that all of `guards` mask."""


class _Selection(NamedTuple):
    """A word of a merged heap, which equals the sum of that heap where all literals of `condition` hold."""

    word: _GuardedWord
    is_complemented: bool
    condition: tuple[int, ...]


def share_operators(
    editor: NetworkEditor, words: Iterable[Word], extract: Callable[[Word], WordPolynomial | None], style: Style
) -> bool:
    """Merge those of `words` that have opposite guards, where that is cheaper. Return whether any were merged."""
    remaining, changed = _find_guarded_words(editor, words, extract), False
    while (select := _choose_select(remaining)) is not None:
        group = [word for word in remaining if not word.guards.isdisjoint([select, select ^ 1])]
        # One word whose polynomial is unlike the others can make the whole group too costly.
        subgroups = [group, *(map(list, combinations(group, len(group) - 1)) if 2 < len(group) <= _MAX_GROUP else ())]
        alignments = (_align_words(subgroup, extract) for subgroup in subgroups if _choose_select(subgroup) is not None)
        for aligned, expands_products in ((x, expands) for x in alignments for expands in (True, False)):
            savepoint, merger = transactions.create_savepoint(editor.net), _HeapMerger(editor, expands_products)
            heap = merger.merge_words(aligned, ())
            if merger.is_cheaper(heap, style) and merger.try_replace_words(heap):
                changed = True
                break
            editor.roll_back(savepoint)
        merged_top_bits = {selection.word.bits[-1] for selection in merger.selections}
        remaining = [word for word in remaining if word.bits[-1] not in merged_top_bits]
        if changed:  # The polynomials of the other words may refer to replaced nodes.
            cone = set(editor.collect_cone([x >> 1 for word in remaining for x in word.bits]))
            remaining *= cone.isdisjoint(merger.new_nodes)
    return changed


def _find_guarded_words(
    editor: NetworkEditor, words: Iterable[Word], extract: Callable[[Word], WordPolynomial | None]
) -> list[_GuardedWord]:
    """Return the widest distinct `words` that have a polynomial, and a guard whose complement guards another word."""
    candidates, covered = [], set[int]()
    for word in sorted(dict.fromkeys(words), key=len, reverse=True):
        nodes = {literal >> 1 for literal in word}
        if len(word) >= _MIN_WIDTH and 2 * len(nodes & covered) < len(nodes):
            covered |= nodes
            finder = GuardFinder(editor, nodes)
            guards_by_node = {node: guards for node in nodes if (guards := finder.find_guards(node)) is not None}
            counts = Counter([guard for guards in guards_by_node.values() for guard in guards])
            guards = frozenset(x for x, count in counts.items() if count >= _MIN_GUARDED_FRACTION * len(guards_by_node))
            candidates.append((word, guards, frozenset(x for x in guards_by_node if guards <= guards_by_node[x])))
    all_guards = {guard for _, guards, _ in candidates for guard in guards}
    return [
        _GuardedWord(word, extracted, guards, nodes)
        for word, guards, nodes in candidates
        if nodes and any(guard ^ 1 in all_guards for guard in guards) and (extracted := extract(word))
    ]


def _align_words(words: list[_GuardedWord], extract: Callable[[Word], WordPolynomial | None]) -> list[_GuardedWord]:
    """Return `words` without the low bits that keep their common operands from having the same weights."""
    columns: dict[int, int] = {}
    offsets = []
    for word in words:
        heap = heaps.make_heap(word.extracted.polynomial)
        entries = [(x >> 1, index) for index, column in enumerate(heap) for product, _ in column for x in product]
        votes = Counter([columns[node] - index for node, index in entries if node in columns])
        offset = max([0, *range(-_MAX_OFFSET, _MAX_OFFSET + 1)], key=votes.__getitem__)
        columns = {node: index + offset for node, index in entries} | columns
        offsets.append(offset)
    aligned = []
    for word, offset in zip(words, offsets, strict=True):
        bits = word.bits[max(offsets) - offset :]
        nodes = word.guarded_nodes.intersection([x >> 1 for x in bits])
        extracted = extract(bits) if nodes and bits != word.bits else None
        aligned.append(_GuardedWord(bits, extracted, word.guards, nodes) if extracted else word)
    return aligned


def _choose_select(words: list[_GuardedWord]) -> int | None:
    """Return the literal that guards the most `words` with its complement, or None if no two guards are opposite."""
    counts = Counter([guard for word in words for guard in sorted(word.guards) if guard ^ 1 not in word.guards])
    selects = [guard for guard in counts if guard ^ 1 in counts]
    return max(selects, key=lambda x: (counts[x] + counts[x ^ 1], min(counts[x], counts[x ^ 1])), default=None)


class _HeapMerger:
    """Builds one bit heap for a group of words, with the multiplexers that select its entries.

    If `expands_products`, an entry that is an AND gate is a product, so that a multiplier selects its operands.
    """

    def __init__(self, editor: NetworkEditor, expands_products: bool) -> None:
        self._expands_products = expands_products
        self.selections: list[_Selection] = []
        self.new_nodes: list[int] = []
        self._editor = editor
        self._heaps: list[heaps.Heap] = []
        self._moves: list[Move] = []
        self._muxes: dict[tuple[int, int, int], int] = {}
        self._mux_cost = 0
        self._phase: int | None = None
        """The phase in which the sum of the heap is observed, once there is a word."""

    def merge_words(self, words: list[_GuardedWord], condition: tuple[int, ...]) -> heaps.Heap:
        """Return a heap for those of `words` that a tree of selects separates. All are guarded by `condition`."""
        if len(condition) == MAX_LEAVES or (select := _choose_select(words)) is None:
            return self._add_word(words[0], condition)
        on, off = (self.merge_words([w for w in words if x in w.guards], (*condition, x)) for x in (select, select ^ 1))
        return (
            [self._merge_columns(select, a, b) for a, b in zip(on, off, strict=False)] + on[len(off) :] + off[len(on) :]
        )

    def is_cheaper(self, heap: heaps.Heap, style: Style) -> bool:
        """Return whether `heap` and its multiplexers cost less than the separate words, and read none of them."""
        constraints, words = self._editor.constraints, [selection.word for selection in self.selections]
        bit_counts = [len(word.guarded_nodes) for word in words]
        old_cost = _OUTPUT_MUX_COST * (sum(bit_counts) - max(bit_counts))
        for word, word_heap in zip(words, self._heaps, strict=True):
            old_cost += estimate_heap_cost(
                word_heap, [x >> 1 in word.guarded_nodes for x in word.bits], constraints, style
            )
        fanins = [x >> 1 for column in heap for product, _ in column for x in product]
        cone = set(self._editor.collect_cone([*fanins, *(x >> 1 for s in self.selections for x in s.condition)]))
        is_acyclic = all(cone.isdisjoint(word.guarded_nodes) for word in words)
        return (
            is_acyclic and estimate_heap_cost(heap, [True] * len(heap), constraints, style) + self._mux_cost < old_cost
        )

    def try_replace_words(self, heap: heaps.Heap) -> bool:
        """Replace the words with the sum of `heap`. If this returns False, the caller must roll back.

        Each word is first ANDed with its condition, which no output observes. Algebra proves that equal to the shared
        sum ANDed with the condition, and then the AND is removed again.
        """
        editor, identities, shared_bits = self._editor, [], dict[int, int]()
        circuit, masked_bits = heaps.build_adder_tree(editor, heap), dict[int, int]()
        for word, is_complemented, condition in self.selections:
            enable, old_bits = reduce(editor.create_and, condition), [x ^ is_complemented for x in word.bits]
            bits = [*old_bits, *circuit.bits[: len(old_bits)]]
            masked = [editor.create_and(enable, bit) for bit in bits]
            moves = [Move(CONE, x >> 1, [enable >> 1, bit >> 1]) for x, bit in zip(masked, bits, strict=True)]
            moves += circuit.moves[::-1] + word.extracted.moves
            moves += [Move(CONE, enable >> 1, [x >> 1 for x in condition])] * (len(condition) > 1) + self._moves[::-1]
            identities.append(Identity(masked[: len(old_bits)], masked[len(old_bits) :], [], moves))
            masked_bits |= {
                x >> 1: y ^ x & 1 for x, y in zip(old_bits, masked, strict=False) if x >> 1 in word.guarded_nodes
            }
            shared_bits |= {x >> 1: bit for x, bit in zip(masked[len(old_bits) :], circuit.bits, strict=False)}
        word_nodes = {x >> 1 for selection in self.selections for x in selection.word.bits}
        if not try_substitute_unobserved(editor, masked_bits, word_nodes):
            return False
        editor.apply_identities(identities)
        try_substitute_unobserved(editor, {x: bit for x, bit in shared_bits.items() if editor.refs[x]}, ())
        editor.update_topology()
        self.new_nodes = [bit >> 1 for bit in circuit.bits]
        return True

    def _add_word(self, word: _GuardedWord, condition: tuple[int, ...]) -> heaps.Heap:
        """Select `word` under `condition`. Return its heap or that of its complement, whichever is more like others."""
        polynomial, complement = word.extracted.polynomial, Polynomial(len(word.bits))
        complement.flipped = polynomial.flipped
        complement.add_terms({monomial: -coefficient for monomial, coefficient in polynomial.terms.items()})
        complement.add_terms({ONE: -1})
        known = {(index, entry) for heap in self._heaps for index, column in enumerate(heap) for entry in column}
        options = [[list(map(self._normalize_entry, x)) for x in heaps.make_heap(y)] for y in (polynomial, complement)]
        phase = self._find_observed_phase(word)

        def score_option(is_complemented: bool) -> tuple[float, int]:
            entries = [(index, entry) for index, column in enumerate(options[is_complemented]) for entry in column]
            # If the phases differed where the words meet, each result bit would need an XOR.
            same_phase_bonus = 0.9 * len(word.guarded_nodes) * (phase ^ is_complemented == self._phase)
            negation_count = sum(negated + sum(x & 1 for x in product) for _, (product, negated) in entries)
            return len(known.intersection(entries)) + same_phase_bonus, -negation_count

        is_complemented = max((False, True), key=score_option)
        self._phase = phase ^ is_complemented if self._phase is None else self._phase
        self._heaps.append(options[is_complemented])
        self.selections.append(_Selection(word, is_complemented, condition))
        return options[is_complemented]

    def _find_observed_phase(self, word: _GuardedWord) -> int:
        """Return 1 if the path from the lowest guarded bit of `word` to the end of its fanout-free region inverts."""
        editor, bits = self._editor, {x >> 1 for x in word.bits}
        node, phase = divmod(next(x for x in word.bits if x >> 1 in word.guarded_nodes), 2)
        while node not in editor.output_nodes and len(fanouts := set(editor.list_fanouts(node)) - bits) == 1:
            sources, weights, _, _ = editor.equations[fanout := fanouts.pop()]
            node, phase = fanout, phase ^ (weights[sources.index(node)] < 0)
        return phase

    def _normalize_entry(self, entry: _Entry) -> _Entry:
        """Return `entry` as a plain literal or, if that is an AND gate, as a product, whose factors can be selected."""
        if len(entry[0]) != 1:
            return entry
        literal = entry[0][0] ^ entry[1]
        for negated in (0, 1) * self._expands_products:
            if (factors := self._editor.get_conjuncts(literal ^ negated)) and self._editor.refs[literal >> 1] <= 2:
                self._moves.insert(0, Move(CONE, literal >> 1, [x >> 1 for x in factors]))
                return tuple(sorted(factors)), negated
        return (literal,), 0

    def _merge_columns(self, select: int, on: list[_Entry], off: list[_Entry]) -> list[_Entry]:
        """Return a column that equals `on` where `select` holds, and `off` elsewhere. Similar entries are paired."""
        column, on, off = [], list(on), list(off)
        for get_key in (lambda entry: entry), (lambda entry: [x >> 1 for x in entry[0]]):
            for entry in list(on):
                if partner := next((other for other in off if get_key(other) == get_key(entry)), None):
                    column.append(self._merge_entries(select, entry, partner))
                    on.remove(entry)
                    off.remove(partner)
        pairs = zip_longest(*(sorted(side, key=lambda entry: (-len(entry[0]), entry)) for side in (on, off)))
        return column + [self._merge_entries(select, a or ((), 1), b or ((), 1)) for a, b in pairs]

    def _merge_entries(self, select: int, on: _Entry, off: _Entry) -> _Entry:
        if len(on[0]) == len(off[0]) and on[1] == off[1]:
            return tuple([self._create_mux(select, a, b) for a, b in zip(on[0], off[0], strict=True)]), on[1]
        literals = []
        for product, negated in on, off:
            literals.append(reduce(self._editor.create_and, product, TRUE) ^ negated)
            self._moves += [Move(CONE, literals[-1] >> 1, [x >> 1 for x in product])] * (len(product) > 1)
            self._mux_cost += len(product) > 1
        return (self._create_mux(select, *literals),), 0

    def _create_mux(self, select: int, on: int, off: int) -> int:
        if on != off and (select, on, off) not in self._muxes:
            editor, leaves = self._editor, sorted({x >> 1 for x in (select, on, off) if x not in (FALSE, TRUE)})
            mux = editor.create_or(editor.create_and(select, on), editor.create_and(select ^ 1, off))
            self._muxes[select, on, off] = mux
            self._moves += [Move(CONE, mux >> 1, leaves)] * (mux >> 1 not in leaves and mux >= 0)
            self._mux_cost += max(len(leaves) - 1, 0)
        return self._muxes.get((select, on, off), on)
