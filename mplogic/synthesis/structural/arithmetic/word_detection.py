"""Find candidate words: tuples of literals, lowest bit first, that may be the bits of a sum."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import islice

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.synthesis.structural.arithmetic.adders import Adder
from mplogic.synthesis.structural.arithmetic.corner_signatures import (
    CORNER_COUNT,
    WORDS_PER_CORNER,
    CornerSignatures,
    hash_rows,
)
from mplogic.synthesis.structural.arithmetic.editor import FALSE, NetworkEditor

Word = tuple[int, ...]
MIN_WORD_WIDTH = 3
_MAX_BACKTRACKS, _MAX_BRANCHES = 24, 4
_MAX_SEEDS, _BATCH_SIZE = 60, 1024


def find_ripple_words(editor: NetworkEditor, adders: list[Adder]) -> list[Word]:
    """Return the words along the carry chains of `adders`.

    A sum is a word bit unless exactly one other adder reads it.
    """
    readers, carries = defaultdict[int, list[Adder]](list), {adder.carry >> 1 for adder in adders}
    for adder in adders:
        for literal in adder.inputs:
            readers[literal >> 1] += [adder] * (literal >= 0)

    def get_next_adder(literal: int) -> Adder | None:
        """Return the adder that is the only reader of `literal`, or None.

        The gates of an adder read each input twice, and a carry is also read by its own sum.
        """
        fanout_adders = readers[literal >> 1]
        return (
            fanout_adders[0]
            if len(fanout_adders) == 1 and editor.refs[literal >> 1] <= 2 + (literal >> 1 in carries)
            else None
        )

    words, seen = [], set()
    for first_adder in sorted(
        [adder for adder in adders if adder.carry != FALSE], key=lambda adder: editor.position[adder.carry >> 1]
    ):
        if first_adder.sum_literal >> 1 in seen or get_next_adder(first_adder.sum_literal):
            continue
        word, carry, flip = [first_adder.sum_literal], first_adder.carry, 0
        while carry != FALSE:
            bit, carry = carry ^ flip, FALSE
            while successor := get_next_adder(bit):
                flip = int(bit not in successor.inputs)
                bit, carry = successor.sum_literal ^ flip, successor.carry
            if bit >> 1 in seen:
                break
            word.append(bit)
            seen.add(bit >> 1)
        if len(word) >= MIN_WORD_WIDTH:
            words.append(tuple(word))
    return words


class FiniteDifferenceSearch:
    """Finds words whose value is a low-degree polynomial in the inputs: `degree` 1 for sums and counts, 2 for products.

    Flip `degree + 1` disjoint sets of inputs in every combination, and add the values with alternating signs. For such
    a word this *finite difference* is 0. That determines the parity of each bit's difference from those of the lower
    bits, so each next bit is a hash lookup among all nodes, regardless of structure.
    """

    def __init__(self, signatures: CornerSignatures, degree: int) -> None:
        corner_count = 2 << degree
        self._signatures = signatures.table.reshape(-1, CORNER_COUNT, WORDS_PER_CORNER)[:, :corner_count]
        self._signs = np.array([1 - 2 * (corner.bit_count() & 1) for corner in range(corner_count)], np.int8)
        self._nodes = signatures.nodes
        self._parity_hashes = hash_rows(reduce(np.bitwise_xor, self._signatures.swapaxes(0, 1)))
        self._node_hashes = self._parity_hashes[self._nodes]

    def find_words(self, editor: NetworkEditor) -> list[Word]:
        """Return the candidate words, starting with those that consist of consecutive outputs."""
        outputs = [x if x >> 1 >= editor.constraints.ports_end else -1 for x in editor.outputs]
        words = [*self._find_output_words(outputs), *self._find_output_words(outputs[::-1])]
        seen = {literal >> 1 for word in words for literal in word[1:]}
        for seed in islice(self._filter_seeds(self._nodes[self._node_hashes == 0]), _MAX_SEEDS):
            if seed not in seen and len(word := self._find_longest_word(seed)) >= MIN_WORD_WIDTH:
                words.append(word)
                seen.update([literal >> 1 for literal in word])
        return words

    def _filter_seeds(self, even_nodes: Integers) -> Iterator[int]:
        """Yield the possible lowest bits: the `even_nodes` whose even difference is not always 0."""
        for first in range(0, len(even_nodes), _BATCH_SIZE):
            batch = even_nodes[first : first + _BATCH_SIZE]
            bits = np.unpackbits(self._signatures[batch].view(np.uint8), axis=2).view(np.int8)
            yield from batch[np.einsum("c,ncr->nr", self._signs, bits).any(axis=1)].tolist()

    def _compute_difference(self, literal: int) -> Integers:
        """Return the finite difference of `literal` for each base pattern."""
        bits = np.unpackbits(self._signatures[literal >> 1].view(np.uint8), axis=1)
        return (1 - 2 * (literal & 1)) * (self._signs @ bits).astype(np.int64)

    def _find_output_words(self, outputs: list[int]) -> Iterator[Word]:
        """Yield the words that are consecutive entries of `outputs`, where -1 marks an output that no gate drives.

        The output order distinguishes bits that differ too rarely for their signatures to do so.
        """
        even_nodes = np.array([x >> 1 for x in outputs if x >= 0 and not self._parity_hashes[x >> 1]], np.int64)
        seeds, end = set(self._filter_seeds(even_nodes)), 0
        for first, seed in enumerate(outputs):
            if first >= end and seed >> 1 in seeds:
                word, carries, odd_bit_count = list[int](), np.zeros(64 * WORDS_PER_CORNER, np.int64), 0
                nodes = set[int]()
                for literal in map(outputs.__getitem__, range(first, len(outputs))):
                    if literal < 0 or literal >> 1 in nodes:
                        break
                    if ((total := carries + self._compute_difference(literal)) & 1).any():
                        break
                    word.append(literal)
                    nodes.add(literal >> 1)
                    carries, odd_bit_count = total // 2, odd_bit_count + bool(self._parity_hashes[literal >> 1])
                if odd_bit_count >= MIN_WORD_WIDTH - 1:
                    end = first + len(word)
                    yield tuple(word)
                else:  # A later start would repeat this scan, unless it is near the end.
                    end = first + len(word) - _MAX_BACKTRACKS

    def _find_longest_word(self, seed: int) -> Word:
        """Return the longest word whose lowest bit is the node `seed`, by depth-first search, latest nodes first.

        A word is complete, and ends, where no carry remains.
        """
        best, is_complete, pending, step_count = (
            Word(),
            False,
            [(Word([2 * seed]), self._compute_difference(2 * seed) // 2)],
            0,
        )
        while pending and step_count < _MAX_BACKTRACKS + 3 * len(best):
            (word, carries), step_count = pending.pop(), step_count + 1
            if (len(word), not carries.any()) > (len(best), is_complete):
                best, is_complete = word, not carries.any()
            key = hash_rows(np.packbits(carries & 1).view(np.int64)[None])
            for node in self._nodes[self._node_hashes == key][:_MAX_BRANCHES][::-1].tolist() if key else ():
                if 2 * node not in word and 2 * node + 1 not in word:
                    phases = [
                        ((*word, x), (carries + self._compute_difference(x)) // 2) for x in (2 * node + 1, 2 * node)
                    ]
                    pending += [phase for phase in phases if not phase[1].any()] or phases
        return best
