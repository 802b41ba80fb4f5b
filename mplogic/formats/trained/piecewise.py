"""Piecewise linear functions of an integer variable, in exact arithmetic.

Every value inside a network is such a function of a weighted sum of bits. Element-wise operators change only the
function, so any chain of them that ends in a step function folds into thresholds on that sum.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from mplogic.base.errors import InputError
from mplogic.formats.trained.variables import Affine, Variable

ZERO, ONE = Fraction(0), Fraction(1)
_NO_VARIABLE = Variable(0, 0)


class Piece(NamedTuple):
    """The function `slope * variable + intercept`, from `start` to the start of the next piece."""

    start: int
    slope: Fraction
    intercept: Fraction


@dataclass(frozen=True, slots=True)
class Value:
    """A function of `variable`. The first piece starts at `variable.low`, and adjacent pieces differ."""

    variable: Variable
    pieces: tuple[Piece, ...]

    @staticmethod
    def from_pieces(variable: Variable, pieces: Iterable[Piece]) -> Value:
        """Return the function with `pieces`, whose starts ascend. A constant function loses its variable."""
        merged: list[Piece] = []
        for piece, end in Value(variable, tuple(pieces)).iterate_spans():
            if piece.start == end:
                piece = Piece(end, ZERO, piece.slope * end + piece.intercept)
            if not merged or merged[-1][1:] != piece[1:]:
                merged.append(piece)
        if len(merged) == 1 and not merged[0].slope:
            return Value.from_number(merged[0].intercept)
        return Value(variable, tuple(merged))

    @staticmethod
    def from_affine(affine: Affine) -> Value:
        return Value.from_pieces(affine.variable, [Piece(affine.variable.low, affine.scale, affine.offset)])

    @staticmethod
    def from_number(number: Fraction | float) -> Value:
        return Value(_NO_VARIABLE, (Piece(0, ZERO, to_fraction(number)),))

    @property
    def is_constant(self) -> bool:
        return self.variable is _NO_VARIABLE

    @property
    def is_step_function(self) -> bool:
        return not any(piece.slope for piece in self.pieces)

    def iterate_spans(self) -> Iterator[tuple[Piece, int]]:
        """Yield each piece with the last value of the variable to which it applies."""
        ends = [piece.start - 1 for piece in self.pieces[1:]]
        return zip(self.pieces, [*ends, self.variable.high], strict=True)

    def apply_affine(self, factor: Fraction, offset: Fraction = ZERO) -> Value:
        """Return `factor * self + offset`."""
        pieces = (Piece(start, factor * slope, factor * intercept + offset) for start, slope, intercept in self.pieces)
        return Value.from_pieces(self.variable, pieces)

    def compute_sign(self, levels: tuple[int, int, int]) -> Value:
        """Return the function that equals the three `levels` where this one is negative, zero and positive."""
        pieces = []
        for (start, slope, intercept), end in self.iterate_spans():
            bounds = (math.ceil(root := -intercept / slope), math.floor(root) + 1) if slope else ()
            for x in sorted({start, *(bound for bound in bounds if start < bound <= end)}):
                y = slope * x + intercept
                pieces.append(Piece(x, ZERO, Fraction(levels[(y >= 0) + (y > 0)])))
        return Value.from_pieces(self.variable, pieces)

    def tabulate_values(self, max_count: int) -> Value | None:
        """Return this function as a step function, or None if that takes more than `max_count` steps."""
        spans = [(piece, end if piece.slope else piece.start) for piece, end in self.iterate_spans()]
        if sum(end - piece.start + 1 for piece, end in spans) > max_count:
            return None
        pieces = (Piece(x, ZERO, p.slope * x + p.intercept) for p, end in spans for x in range(p.start, end + 1))
        return Value.from_pieces(self.variable, pieces)

    def round_to_even(self, max_levels: int) -> Value:
        """Return this function rounded to the nearest integer, with ties to even, which takes up to `max_levels`."""
        pieces = []
        for (start, slope, intercept), end in self.iterate_spans():
            first, last = sorted(round(slope * x + intercept) for x in (start, end))
            if last - first >= max_levels:
                raise InputError(f"it rounds to {last - first + 1:,} levels, and at most {max_levels:,} are supported")
            roots = [(level + Fraction(1, 2) - intercept) / slope for level in range(first, last)]
            bounds = {start, *map(math.ceil, roots), *(math.floor(root) + 1 for root in roots)}
            pieces += [Piece(x, ZERO, Fraction(round(slope * x + intercept))) for x in sorted(bounds) if x <= end]
        return Value.from_pieces(self.variable, pieces)


def to_fraction(number: Fraction | float) -> Fraction:
    """Return the exact value of `number`. Raise `InputError` if it is not finite."""
    if isinstance(number, float) and not math.isfinite(number):
        raise InputError(f"a parameter is {number}, and must be finite")
    return Fraction(number)


def align_pieces(*values: Value) -> tuple[Variable, list[tuple[int, list[Piece]]]] | None:
    """Return the variable of `values`, and each start of a piece with the piece of every value there.

    Return None if they depend on different variables.
    """
    varying = [value for value in values if not value.is_constant] or values[:1]
    if any(value.variable is not varying[0].variable for value in varying):
        return None

    def find_piece(value: Value, x: int) -> Piece:
        return value.pieces[max(bisect_right(value.pieces, x, key=lambda piece: piece.start) - 1, 0)]

    starts = sorted({piece.start for value in varying for piece in value.pieces})
    return varying[0].variable, [(x, [find_piece(value, x) for value in values]) for x in starts]
