"""The operators of a quantized network, on exact symbolic values."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.formats.trained.piecewise import ONE, ZERO, Piece, Value, align_pieces, to_fraction
from mplogic.formats.trained.variables import Affine, NetBuilder, Terms, Variable, create_sum, to_common_denominator

POSITIVE, NON_NEGATIVE, SIGN = (0, 0, 1), (0, 1, 1), (-1, 0, 1)
"""Levels for `Arithmetic.compare_with_zero`."""
_ROOT_BITS = 256
"""An irrational square root is computed to this many significant bits."""


class Arithmetic:
    """Computes with `Value`s, and adds a unit to `builder` where a step function enters a sum.

    `inputs` are the values of the input bits, in which `domain` "bipolar" replaces 0 by -1.
    """

    def __init__(self, input_count: int, domain: str) -> None:
        self.builder = NetBuilder(input_count)
        scale, offset = (2, -ONE) if domain == "bipolar" else (1, ZERO)
        self.inputs = [Value.from_affine(create_sum({bit: scale}, 1, offset)) for bit in range(input_count)]
        self.precision = 53
        """The significant bits of the floating-point type in which a runtime would compute the current layer."""
        self.near_tie_count = 0
        """The number of comparisons so far that rounding to `precision` could decide differently."""

    def to_affine(self, value: Value) -> Affine:
        """Return `value` as an affine function of a sum of bits. Raise `InputError` if it is not quantized."""
        variable = value.variable
        if len(value.pieces) == 1 and not variable.operands:
            return Affine(value.pieces[0].slope, variable, value.pieces[0].intercept)
        if (steps := value.tabulate_values(limits.ACTIVATION_LEVELS)) is None:
            raise InputError(f"its input has more than {limits.ACTIVATION_LEVELS} levels, so it is not quantized")
        bits, jumps, offset = [], [], steps.pieces[0].intercept
        for previous, piece in pairwise(steps.pieces):
            jump = piece.intercept - previous.intercept
            bits.append(self.builder.create_comparison(variable, piece.start, negate=jump < 0))
            jumps.append(abs(jump))
            offset += min(jump, ZERO)
        weights, denominator = to_common_denominator(jumps)
        terms: Terms = {}
        for bit, weight in zip(bits, weights, strict=True):
            terms[bit] = terms.get(bit, 0) + weight
        return create_sum(terms, denominator, offset)

    def compute_weighted_sums(
        self, values: Sequence[Value], windows: Sequence[Sequence[int]], kernels: Sequence[Sequence[Fraction | float]]
    ) -> list[list[Value]]:
        """Return, for each of `kernels` and each of `windows`, the sum of the weights times the indexed `values`."""
        affines = [self.to_affine(value) for value in values]
        scales, scale_denominator = to_common_denominator(affine.scale for affine in affines)
        offsets, offset_denominator = to_common_denominator(affine.offset for affine in affines)
        operands = [
            [(bit, scale * weight) for bit, weight in affine.variable.terms.items()]
            for scale, affine in zip(scales, affines, strict=True)
        ]
        self.builder.reserve_synapses(len(kernels) * sum(len(operands[i]) for window in windows for i in window))
        sums: list[list[Value]] = []
        for kernel in kernels:
            weights, denominator = to_common_denominator(kernel)
            sums.append([])
            for window in windows:
                terms: Terms = {}
                constant = 0
                for index, weight in zip(window, weights, strict=True):
                    constant += weight * offsets[index]
                    for bit, factor in operands[index]:
                        terms[bit] = terms.get(bit, 0) + weight * factor
                offset = Fraction(constant, denominator * offset_denominator)
                sums[-1].append(Value.from_affine(create_sum(terms, denominator * scale_denominator, offset)))
        return sums

    def add_values(self, left: Value, right: Value) -> Value:
        if aligned := align_pieces(left, right):
            pieces = (Piece(x, a.slope + b.slope, a.intercept + b.intercept) for x, (a, b) in aligned[1])
            return Value.from_pieces(aligned[0], pieces)
        return self.compute_weighted_sums([left, right], [[0, 1]], [[1, 1]])[0][0]

    def subtract_values(self, left: Value, right: Value) -> Value:
        return self.add_values(left, right.apply_affine(-ONE))

    def multiply_values(self, left: Value, right: Value) -> Value:
        aligned = align_pieces(left, right)
        if not aligned or any(a.slope and b.slope for _, (a, b) in aligned[1]):
            raise InputError("it multiplies two values that both depend on the input")
        pieces = (
            Piece(x, a.slope * b.intercept + b.slope * a.intercept, a.intercept * b.intercept)
            for x, (a, b) in aligned[1]
        )
        return Value.from_pieces(aligned[0], pieces)

    def divide_values(self, left: Value, right: Value) -> Value:
        if not right.is_constant or not right.pieces[0].intercept:
            raise InputError("its divisor must be a nonzero constant")
        return left.apply_affine(1 / right.pieces[0].intercept)

    def select_value(self, condition: Value, then: Value, otherwise: Value) -> Value:
        """Return `then` where `condition` is 1, and `otherwise` where it is 0."""
        return self.add_values(self.multiply_values(condition, self.subtract_values(then, otherwise)), otherwise)

    def compare_with_zero(self, value: Value, levels: tuple[int, int, int]) -> Value:
        """Return the three `levels` where `value` is negative, zero and positive."""
        self.near_tie_count += any(self._is_near_tie(piece, end) for piece, end in value.iterate_spans())
        return value.compute_sign(levels)

    def _is_near_tie(self, piece: Piece, end: int) -> bool:
        """Return whether `piece`, which ends at `end`, is inexact in floating point and has a value close to zero."""
        if not piece.slope or not piece.start <= (nearest := round(root := -piece.intercept / piece.slope)) <= end:
            return False
        (slope, intercept), denominator = to_common_denominator(piece[1:])
        magnitude = abs(slope * (end - piece.start)) + abs(slope * piece.start + intercept)
        resolution = (slope | intercept) & -(slope | intercept)  # the lowest set bit
        if denominator.bit_count() == 1 and magnitude <= resolution << self.precision:
            return False
        return abs(root - nearest) * (2 << self.precision) <= end - piece.start

    def compute_maximum(self, values: Sequence[Value]) -> Value:
        """Return the maximum of `values`."""
        if len(values) == 2 and align_pieces(*values):
            return self.select_value(self.subtract_values(*values).compute_sign(POSITIVE), *values)
        affines = [self.to_affine(value) for value in values]
        base = affines[0].offset
        numerators, denominator = to_common_denominator(x for a in affines for x in (abs(a.scale), a.offset - base))
        step = math.gcd(*numerators) or 1
        operands = [
            (factor // step or 1, _negate_sum(affine.variable) if affine.scale < 0 else affine.variable, offset // step)
            for affine, factor, offset in zip(affines, numerators[::2], numerators[1::2], strict=True)
        ]
        low = max(factor * variable.low + offset for factor, variable, offset in operands)
        high = max(factor * variable.high + offset for factor, variable, offset in operands)
        return Value.from_affine(Affine(Fraction(step, denominator), Variable(low, high, operands=operands), base))

    def create_bit(self, value: Value) -> int:
        """Return the bit that is 1 where `value` is positive."""
        scale, variable, offset = self.to_affine(value.compute_sign(POSITIVE))
        return self.builder.create_unit(variable.terms, math.floor(-offset / scale) + 1 if scale else int(offset <= 0))


def compute_normalization(
    scales: Iterable[float], shifts: Iterable[float], means: Iterable[float], variances: Iterable[float], epsilon: float
) -> list[tuple[Fraction, Fraction]]:
    """Return, for each channel, the factor and offset of `scale * (x - mean) / sqrt(variance + epsilon) + shift`.

    >>> compute_normalization([3], [1], [2], [3.75], 0.25)
    [(Fraction(3, 2), Fraction(-2, 1))]
    """
    coefficients = []
    for scale, shift, mean, variance in zip(scales, shifts, means, variances, strict=True):
        if (radicand := to_fraction(variance) + to_fraction(epsilon)) <= 0:
            raise InputError(f"variance + epsilon must be positive, got {float(radicand):g}")
        numerator, denominator = radicand.as_integer_ratio()
        root = Fraction(math.isqrt(numerator * denominator << 2 * _ROOT_BITS), denominator << _ROOT_BITS)
        factor = to_fraction(scale) / root
        coefficients.append((factor, to_fraction(shift) - factor * to_fraction(mean)))
    return coefficients


def _negate_sum(variable: Variable) -> Variable:
    return Variable(-variable.high, -variable.low, {bit: -weight for bit, weight in variable.terms.items()})
