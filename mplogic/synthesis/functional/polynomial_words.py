"""Recover integer polynomials of degree 2, such as sums, products and squares, from a truth table.

Bit `k` of a sum is the parity of the terms in column `k` and of the carry into that column. So once the lower columns
are known, the next output is the one whose XOR with the carry has a Reed-Muller form of degree 2, and that form lists
the terms of its column. The order of the inputs and outputs is irrelevant, and every other bit may be missing.

A monomial is written as a row number, whose ones are its variables.
"""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type _Carries = NDArray[np.int16]
"""Per row of the table: the number that is carried into a column."""

_MIN_OUTPUTS, _MAX_SHORT_WORDS = 3, 3


class _GapEffort(NamedTuple):
    """The limits of the search for a column without an output."""

    beam_width: int
    max_stalled_steps: int
    max_candidates: int
    max_probe_density: float


_QUICK_EFFORT, _THOROUGH_EFFORT = _GapEffort(8, 1, 2, 0.3), _GapEffort(40, 2, 16, 1)
"""The second applies once a word has three columns, which is unlikely by chance."""


class PolynomialWord(NamedTuple):
    coefficients: dict[int, int]
    """The coefficient of each monomial, modulo `2 ** len(outputs)`."""
    outputs: list[int | None]
    """Per bit of the polynomial's value, lowest first: the index of the output that equals it, if any."""


def find_polynomial_words(table: NDArray[np.uint8]) -> list[PolynomialWord]:
    """Return disjoint words of outputs of `table`, which has the shape (outputs, rows).

    >>> products = np.outer(range(8), range(8)).ravel()
    >>> [word.outputs for word in find_polynomial_words(np.uint8([products >> k & 1 for k in (5, 1, 3)]))]
    [[1, None, 2, None, 0]]
    """
    search, words, short_word_count = _ColumnSearch(table), [], 0
    while len(search.remaining_outputs) >= _MIN_OUTPUTS and short_word_count < _MAX_SHORT_WORDS:
        word, carries = PolynomialWord({}, []), np.zeros(table.shape[1], np.int16)
        while step := search.find_next_output(carries, _THOROUGH_EFFORT if len(word.outputs) > 2 else _QUICK_EFFORT):
            output, columns, carries = step
            for monomials in columns:
                for monomial in monomials:
                    word.coefficients[monomial] = word.coefficients.get(monomial, 0) + (1 << len(word.outputs))
                word.outputs.append(None)
            word.outputs[-1] = output
            search.remaining_outputs.remove(output)
        if len(word.outputs) - word.outputs.count(None) >= _MIN_OUTPUTS:
            words.append(word)
        else:
            short_word_count += 1 if word.outputs else _MAX_SHORT_WORDS
    return words


class _ColumnSearch:
    """Guesses columns from the rows with at most four ones, and confirms them on all rows."""

    def __init__(self, table: NDArray[np.uint8]) -> None:
        self.remaining_outputs = [index for index, output in enumerate(table) if output.min() < output.max()]
        self._table, self._rows = table, np.arange(table.shape[1], dtype=np.int32)
        self._sparse_rows = self._rows[np.bitwise_count(self._rows) <= 4]
        self._is_term = np.bitwise_count(self._sparse_rows) <= 2
        self._probe_bits = {row: 1 << index for index, row in enumerate(self._sparse_rows[~self._is_term].tolist())}
        """The monomials of degree 3 and 4, which show the products of two terms of the column below."""

    def find_next_output(self, carries: _Carries, effort: _GapEffort) -> tuple[int, list[list[int]], _Carries] | None:
        """Return the next output of a word, the monomials of the one or two columns that end in it, and their carry."""
        for gap in self._generate_gaps(carries, effort):
            incoming = carries if gap is None else self._add_column(carries, gap) >> 1
            forms = self._compute_reed_muller(
                self._table[self.remaining_outputs][:, self._sparse_rows] ^ incoming[self._sparse_rows]
            )
            for index in sorted(np.flatnonzero(~forms[:, ~self._is_term].any(axis=1)), key=lambda i: forms[i].sum()):
                sums = self._add_column(incoming, terms := self._sparse_rows[forms[index] > 0].tolist())
                if (sums & 1 == self._table[output := self.remaining_outputs[index]]).all():
                    return output, [terms] if gap is None else [gap, terms], sums >> 1
        return None

    def _generate_gaps(self, carries: _Carries, effort: _GapEffort) -> Iterator[list[int] | None]:
        """Yield None for no gap, and then the terms of columns without an output that some output could follow."""
        yield None
        rows, low_carries = self._sparse_rows, carries[self._sparse_rows]
        residuals = self._pack_probes(self._table[self.remaining_outputs][:, rows] ^ low_carries >> 1)
        residuals = [x for x in residuals if 0 < x.bit_count() <= effort.max_probe_density * len(self._probe_bits)]
        terms = rows[self._is_term, None]
        products = dict(
            zip(terms[:, 0].tolist(), self._pack_probes((rows & terms == terms) & low_carries), strict=True)
        )
        for residual in heapq.nsmallest(effort.max_candidates, residuals, key=int.bit_count):
            if gap := self._search_gap(residual, products, effort):
                yield gap

    def _search_gap(self, residual: int, products: dict[int, int], effort: _GapEffort) -> list[int] | None:
        """Run a beam search for the terms of a column whose carry cancels the probes of `residual`.

        Adding the term `x` toggles that carry by `x` times the parity of the column so far. `products` has the probes
        of that product for the incoming carry alone.
        """
        beam, min_size, stalled_steps = {frozenset[int](): residual}, residual.bit_count(), 0
        while min_size and stalled_steps <= effort.max_stalled_steps:
            successors = {}
            for terms, probes in beam.items():
                for x, toggled in products.items():
                    if x not in terms:
                        for other in terms:
                            toggled ^= self._probe_bits.get(x | other, 0)
                        successors[terms | {x}] = probes ^ toggled
            # A single term may have no effect yet, so all first terms are kept.
            width = effort.beam_width if len(beam) > 1 else len(successors)
            beam = dict(heapq.nsmallest(width, successors.items(), key=lambda item: item[1].bit_count()))
            size = min(map(int.bit_count, beam.values()), default=min_size)
            min_size, stalled_steps = min(min_size, size), 0 if size < min_size else stalled_steps + 1
        return None if min_size else sorted(next(iter(beam)))

    def _add_column(self, carries: _Carries, monomials: list[int]) -> _Carries:
        return sum([self._rows & monomial == monomial for monomial in monomials], carries)

    def _compute_reed_muller(self, values: np.ndarray) -> NDArray[np.uint8]:
        """Return the Reed-Muller coefficients of the lowest bits of `values`, which are given on the sparse rows."""
        rows, coefficients = self._sparse_rows, (values & 1).astype(np.uint8).T.copy()
        for bit in range(len(self._rows).bit_length() - 1):
            has_bit = rows >> bit & 1 == 1
            coefficients[has_bit] ^= coefficients[np.searchsorted(rows, rows[has_bit] ^ 1 << bit)]
        return coefficients.T

    def _pack_probes(self, values: np.ndarray) -> list[int]:
        """Return, per row of `values`, the set of probes in its Reed-Muller form."""
        packed = np.packbits(self._compute_reed_muller(values)[:, ~self._is_term], axis=1, bitorder="little")
        return [int.from_bytes(row.tobytes(), "little") for row in packed]
