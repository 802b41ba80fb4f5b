"""Recovering the short sums that wide units share.

A net uses no unit for the sum bit of an adder: its fanouts absorb `a + b + c - 2 * carry` into their own sums, and such
sums may nest. A *residue*, an earlier unit's sum minus a multiple of that unit, has few values. Its bits replace all of
its terms exactly, so that a unit of fifty synapses reduces to a majority of three again.
"""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

LinearForm = dict[int, int]
"""Maps uncomplemented literals to nonzero weights."""
SumBuilder = Callable[[LinearForm, int, int], list[int]]
"""Given a form, a constant and a bit count, creates that many low bits of their sum."""


class _UnitSum(NamedTuple):
    original: LinearForm
    """The unit's sum, with coprime weights."""
    reduced: LinearForm
    offset: int
    """`original` equals `reduced + offset`."""
    threshold: int
    """The unit is true when `reduced >= threshold`."""


class SharedSums:
    """Records the sum of each unit, and uses those sums to reduce the sums of later units."""

    def __init__(self, create_sum: SumBuilder) -> None:
        self._create_sum = create_sum
        self._units: dict[int, _UnitSum] = {}

    def record_unit(self, literal: int, original: LinearForm, reduced: LinearForm, offset: int, threshold: int) -> None:
        """Record that `literal` is true when `reduced >= threshold`, where `original` equals `reduced + offset`."""
        if literal & 1:
            original = _scale_form(original, -1)
            reduced = _scale_form(reduced, -1)
            offset = -offset
            threshold = 1 - threshold
        if literal > 1 and len(original) > 1:
            self._units[literal & ~1] = _UnitSum(original, reduced, offset, threshold)

    def reduce_form(self, form: LinearForm) -> tuple[LinearForm, int]:
        """Return a form with no more terms than `form`, and a constant, whose sum is `form`.

        Outer residues go first.
        """
        constant, comparison_budget = 0, 8 * len(form)  # in a dense net, comparing with every source would be cubic
        for literal in sorted(form.keys() & self._units.keys(), reverse=True):
            subform = self._units[literal].original
            if (
                comparison_budget > 0
                and literal in form
                and (next(iter(subform)) in form or next(reversed(subform)) in form)
            ):
                comparison_budget -= len(subform)
                if multiple := _find_multiple(form, subform):
                    form, offset = self._substitute_residue(form, literal, multiple)
                    constant += offset
        return form, constant

    def _substitute_residue(self, form: LinearForm, literal: int, multiple: int) -> tuple[LinearForm, int]:
        """Replace `multiple` times the sum of the unit `literal`, and that unit, by the bits of their residue.

        Return the new form and a constant, or `form` and 0 if this would save fewer than two terms.
        """
        unit = self._units[literal]
        remainder = _add_forms(form, _scale_form(unit.original, -multiple))
        unit_weight = remainder.pop(literal, 0)
        low, high = sum(min(w, 0) for w in unit.reduced.values()), sum(max(w, 0) for w in unit.reduced.values())
        step = math.gcd(*unit.reduced.values())
        min_true_sum = -(-unit.threshold // step) * step
        extremes = (
            multiple * low,
            multiple * (min_true_sum - step),
            multiple * min_true_sum + unit_weight,
            multiple * high + unit_weight,
        )
        step = math.gcd(multiple * step, unit_weight)
        bit_count = ((max(extremes) - min(extremes)) // step).bit_length()
        if len(remainder) + bit_count + 2 > len(form):
            return form, 0
        residue = _add_forms(_scale_form(unit.reduced, multiple), {literal: unit_weight})
        bits = self._create_sum({x: weight // step for x, weight in residue.items()}, -min(extremes) // step, bit_count)
        constant = multiple * unit.offset + min(extremes)
        for bit_position, bit in enumerate(bits):
            weight = step << bit_position
            constant += weight * (bit & 1)
            remainder = _add_forms(remainder, {bit & ~1: -weight if bit & 1 else weight}) if bit > 1 else remainder
        return remainder, constant


def _find_multiple(form: LinearForm, subform: LinearForm) -> int:
    """Return the factor with which more than half of the terms of `subform` occur in `form`, or 0."""
    votes = Counter(form[x] // weight for x, weight in subform.items() if x in form and not form[x] % weight)
    multiple, count = max(votes.items(), key=lambda vote: vote[1], default=(0, 0))
    return multiple if 2 * count > len(subform) else 0


def _scale_form(form: LinearForm, factor: int) -> LinearForm:
    return {x: factor * weight for x, weight in form.items()}


def _add_forms(form: LinearForm, other: LinearForm) -> LinearForm:
    total = form.copy()
    for x, weight in other.items():
        if weight := weight + total.pop(x, 0):
            total[x] = weight
    return total
