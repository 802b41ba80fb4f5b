"""Argmax as logic: one unit compares each pair of scores, and one for each class is the AND of its comparisons."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations, count

import numpy as np

from mplogic.formats.trained.arithmetic import NON_NEGATIVE, Arithmetic
from mplogic.formats.trained.piecewise import ONE, ZERO, Value
from mplogic.formats.trained.variables import Affine, to_common_denominator

_MAX_SIMPLE_RATIO = 16
"""Two scales whose ratio has a numerator and denominator up to this value are used as they are."""
_MAX_FITTED_RANGE = 1 << 14
"""The largest range of a sum for which smaller scales are searched. Each of its values is checked."""


def create_argmax(arithmetic: Arithmetic, scores: Sequence[Value], select_last: bool = False) -> list[int]:
    """Return one bit for each of `scores`, which is 1 if it is the first maximum, or with `select_last` the last."""
    if select_last:
        return create_argmax(arithmetic, scores[::-1])[::-1]
    affines = [arithmetic.to_affine(score) for score in scores]
    arithmetic.builder.check_synapses((len(scores) - 1) * sum(1 + len(a.variable.terms) for a in affines))
    terms: list[Counter[int]] = [Counter() for _ in scores]
    for first, second in combinations(range(len(scores)), 2):
        difference = arithmetic.subtract_values(
            *map(Value.from_affine, _reduce_scales(affines[first], affines[second]))
        )
        bit = arithmetic.create_bit(arithmetic.compare_with_zero(difference, NON_NEGATIVE))
        terms[first][bit] += 1
        terms[second][bit] -= 1
    return [
        arithmetic.builder.create_unit({bit: weight for bit, weight in row.items() if weight}, len(scores) - 1 - index)
        for index, row in enumerate(terms)
    ]


def _reduce_scales(left: Affine, right: Affine) -> tuple[Affine, Affine]:
    """Return two scores with small integer scales, for which `left >= right` is the same function of the variables.

    After batch normalization the ratio of two scales is irrational. The variables have finitely many values, so some
    rational approximation separates them identically. Each candidate is checked at every point next to the boundary.
    """
    if not (left.scale and right.scale):
        return left, right
    ratio = abs(left.scale / right.scale)
    (left_low, left_high), (right_low, right_high) = _get_signed_range(left), _get_signed_range(right)
    range_size = max(left_high - left_low, right_high - right_low)
    if max(ratio.as_integer_ratio()) <= _MAX_SIMPLE_RATIO or range_size > _MAX_FITTED_RANGE:
        return left, right
    # With u and v for the variables times the signs of their scales, the comparison is true where v <= boundary[u].
    (a, b, c), _ = to_common_denominator([abs(left.scale), abs(right.scale), left.offset - right.offset])
    u = np.arange(left_low, left_high + 1).astype(object)
    boundary = np.clip((a * u + c) // b, right_low - 1, right_high)
    has_true, has_false = boundary >= right_low, boundary < right_high
    if not (has_true.any() and has_false.any()):
        return Affine(ZERO, left.variable, ONE if has_true.any() else -ONE), Affine(ZERO, right.variable, ZERO)
    for exponent in count():
        p, q = (ratio.limit_denominator(1 << exponent) or Fraction(1, 1 << exponent)).as_integer_ratio()
        margins = p * u - q * boundary
        if (threshold := margins[has_true].min()) > margins[has_false].max() - q:
            break
    return (
        Affine(Fraction(p if left.scale > 0 else -p), left.variable, Fraction(-threshold)),
        Affine(Fraction(q if right.scale > 0 else -q), right.variable, ZERO),
    )


def _get_signed_range(score: Affine) -> tuple[int, int]:
    """Return the bounds of the variable of `score` times the sign of its scale."""
    return (score.variable.low, score.variable.high) if score.scale > 0 else (-score.variable.high, -score.variable.low)
