"""Simulation signatures of all nodes, with which the arithmetic passes look nodes up by function."""

from collections.abc import Iterator, Sequence

import numpy as np

from mplogic.graph.bits import pack_bits, unpack_bits
from mplogic.graph.graph import Integers
from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor
from mplogic.synthesis.structural.windows.patterns import wrap_patterns
from mplogic.synthesis.structural.windows.signatures import create_samples, update_all_signatures

CORNER_COUNT, WORDS_PER_CORNER = 8, 4
"""Patterns form the corners of a cube, along each of whose three axes one set of inputs is flipped."""
_BATCH_SIZE = 2048


class CornerSignatures:
    """The signatures of a network, indexed by hash up to complement."""

    def __init__(self, editor: NetworkEditor) -> None:
        self.table = simulate_network(editor, _generate_corner_patterns(editor.constraints.input_count))
        """Per node: its signature words, grouped by corner."""
        reverse_order = np.array(editor.order[::-1], np.int64)
        self.nodes = reverse_order[np.argsort(~np.isin(reverse_order, list(editor.output_nodes)), kind="stable")]
        """The live nodes, likeliest results first: the outputs, then the others in reverse topological order."""
        keys, phases = (array[self.nodes] for array in _compute_keys(self.table))
        order = np.argsort(keys, kind="stable")
        self._keys, self._literals = keys[order], (2 * self.nodes + phases)[order]

    def find_matches(self, signatures: np.ndarray) -> Iterator[tuple[int, list[int]]]:
        """Yield the index of each row of `signatures` that some live literals have, and those literals."""
        keys, phases = _compute_keys(signatures.view(np.int64))
        first, last = np.searchsorted(self._keys, keys, "left"), np.searchsorted(self._keys, keys, "right")
        for index in np.flatnonzero(first < last).tolist():
            yield index, (self._literals[first[index] : last[index]] ^ phases[index]).tolist()

    def find_majorities(self, triples: Integers) -> Iterator[tuple[int, list[int]]]:
        """Yield the index of each row of `triples` whose majority matches some literals, and those literals."""
        for first in range(0, len(triples), _BATCH_SIZE):
            a, b, c = map(self.get_signatures, triples[first : first + _BATCH_SIZE].T)
            yield from [(first + index, literals) for index, literals in self.find_matches(a & b | (a | b) & c)]

    def compute_values(self, word: Sequence[int]) -> Integers:
        """Return, per pattern, the integer whose bits are the literals of the short `word`, lowest first."""
        bits = unpack_bits(self.get_signatures(word).view(np.uint64), 64 * self.table.shape[1])
        return (1 << np.arange(len(word))) @ bits

    def get_signatures(self, literals: Sequence[int] | Integers) -> Integers:
        literal_array = np.asarray(literals, np.int64)
        return self.table[literal_array >> 1] ^ -(literal_array & 1)[:, None]


def simulate_network(editor: NetworkEditor, input_words: Integers) -> Integers:
    """Return the signature of each node that was live at the last `update_topology`, given a row of words per input."""
    samples = create_samples(editor.net, wrap_patterns(input_words))
    editor.rewriter.run_kernel(update_all_signatures, samples)
    samples.signature[: len(input_words)] = input_words
    return samples.signature[: len(editor.equations)]


def hash_rows(rows: Integers) -> np.ndarray:
    """Return a 64-bit hash of each row of words. A row of zeros hashes to 0."""
    words = rows.view(np.uint64)
    factors = np.uint64(0x9E37_79B9_7F4A_7C15) ** np.arange(1, rows.shape[1] + 1, dtype=np.uint64)
    return (words ^ words >> np.uint64(29)) @ factors


def _compute_keys(rows: Integers) -> tuple[np.ndarray, Integers]:
    """Return, per row, a hash that is invariant under complement, and the first bit."""
    phase = rows[:, 0] & 1
    return hash_rows(rows ^ -phase[:, None]), phase


def _generate_corner_patterns(input_count: int) -> Integers:
    """Return random patterns, half of them of varying density, under each combination of flips of three input sets."""
    random, pattern_count = np.random.default_rng(1), 64 * WORDS_PER_CORNER
    density = np.where(np.arange(pattern_count) % 2, 128, np.linspace(0, 255, pattern_count))
    base = pack_bits(random.integers(256, size=(input_count, pattern_count), dtype=np.uint8) < density).view(np.int64)
    membership = random.integers(8, size=(input_count, pattern_count), dtype=np.uint8) >> (
        np.arange(pattern_count) % 2
    ).astype(np.uint8)
    flip_masks = [pack_bits(membership == axis).view(np.int64) for axis in range(3)]
    return np.concatenate(
        [base ^ sum(flip_masks[i] for i in range(3) if corner >> i & 1) for corner in range(CORNER_COUNT)], 1
    )
