"""Convert real weights to integer weights that compute exactly the same function on two-valued inputs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from mplogic.base.errors import InputError
from mplogic.net.coding import Scaling
from mplogic.net.transfer import ROUNDING_TOLERANCE, VETO_LEVEL
from mplogic.net.unit import Synapse, Unit

if TYPE_CHECKING:
    from mplogic.net.net import Net

_Levels = tuple[Fraction, Fraction]
"""The values of a signal for false and for true."""
_Term = tuple[tuple[str, int], Fraction, Fraction]
"""A (source, delay) pair, and its contribution to a sum when false and when true."""
_MAX_ENUMERATED_INPUTS = 16


def to_decimal_fraction(number: Any) -> Fraction:
    """Return the exact value of the shortest decimal form of `number`, which keeps the integer weights small.

    >>> to_decimal_fraction(0.1)
    Fraction(1, 10)
    """
    return Fraction(int(number)) if isinstance(number, int | np.integer) else Fraction(repr(float(number)))


def make_integer_units(net: Net) -> list[Unit]:
    """Return, for each unit of `net`, an equivalent step unit over bits. Raise `InputError` if `net` is not Boolean."""
    _check_two_valued(net)
    levels = {}
    for name in net.inputs:
        offset, scale = map(to_decimal_fraction, net.scaling.get(name, Scaling()))
        levels[name] = ((-1 if net.domain == "bipolar" else 0) - offset) / scale, (1 - offset) / scale
    levels |= {unit.name: (Fraction(-1 if unit.transfer == "sign" else 0), Fraction(1)) for unit in net.units}
    initial_values = dict.fromkeys(net.inputs, 0.0) | {unit.name: unit.start for unit in net.units}
    for unit in net.units:
        for source, _, inhibits, delay in unit.synapses:
            if delay and initial_values[source] not in levels[source][: 1 if source in net.scaling else 2]:
                raise _make_not_logic_error(
                    f"{source!r} is {initial_values[source]:g} before step 0, which is neither of its two values"
                )
            if inhibits and not levels[source][0] < VETO_LEVEL <= levels[source][1]:
                raise _make_not_logic_error(f"the scaled input {source!r} vetoes either always or never")
    return [_make_integer_unit(unit, net, levels) for unit in net.units]


def reduce_weights(weights: Sequence[int], threshold: int) -> tuple[list[int], int]:
    """Return weights and a threshold, usually much smaller, for the same Boolean function.

    A unit with few inputs is scaled down and rounded at increasing resolution until its truth table is preserved.

    >>> reduce_weights([5013, 4877, -9921], 7502)
    ([1, 1, -1], 2)
    """
    divisor = math.gcd(*weights) or 1
    weights, threshold = [weight // divisor for weight in weights], -(-threshold // divisor)
    max_weight = max(map(abs, weights), default=0)
    if len(weights) > _MAX_ENUMERATED_INPUTS:
        return weights, threshold
    fires = _enumerate_sums(weights, object) >= threshold
    if fires.all() or not fires.any():
        return [0] * len(weights), int(not fires[0])
    for attempt in count(1):
        scale = max(attempt, int(1.1**attempt))
        if scale >= min(max_weight, 1 << 56):
            break
        rounded = [(2 * weight * scale + max_weight) // (2 * max_weight) for weight in weights]
        # Even a tiny weight can break a tie, so one that rounds to 0 is also tried as 1 or -1.
        sign_preserving = [
            rounded_weight or (weight > 0) - (weight < 0)
            for rounded_weight, weight in zip(rounded, weights, strict=True)
        ]
        for candidate in rounded, sign_preserving:
            sums = _enumerate_sums(candidate, np.int64)
            if sums[fires].min() > sums[~fires].max():
                return candidate, int(sums[fires].min())
    return weights, threshold


def _enumerate_sums(weights: Sequence[int], dtype: type) -> np.ndarray:
    """Return the weighted sum for each row of the truth table."""
    sums: np.ndarray = np.zeros(1, dtype)
    for weight in weights:
        sums = np.concatenate([sums, sums + weight])
    return sums


def _make_integer_unit(unit: Unit, net: Net, levels: dict[str, _Levels]) -> Unit:
    """Return a step unit with integer weights that is equivalent to `unit`. `levels` has each signal's two values."""
    terms: list[_Term] = []
    for source, weight, inhibits, delay in unit.synapses:
        if not inhibits:
            # On two values, the square of an input is an affine function of the input.
            powers = [(source, 1)] if source in levels else [(name, 2) for name in net.inputs]
            exact_weight = to_decimal_fraction(weight)
            terms += [
                ((name, delay), exact_weight * levels[name][0] ** p, exact_weight * levels[name][1] ** p)
                for name, p in powers
            ]
    threshold = to_decimal_fraction(unit.threshold)
    numbers = [threshold, *(number for _, low, high in terms for number in (low, high))]
    if (
        math.lcm(*(number.denominator for number in numbers)) * sum(map(abs, numbers)) * Fraction(ROUNDING_TOLERANCE)
        >= 1
    ):
        # A sum can be within `ROUNDING_TOLERANCE` of the threshold, where the evaluator treats the two as equal.
        slack = Fraction(-ROUNDING_TOLERANCE if unit.transfer == "sign" else ROUNDING_TOLERANCE)
        terms = [(key, low + slack * abs(low), high + slack * abs(high)) for key, low, high in terms]
        threshold -= slack * abs(threshold)
    weights: dict[tuple[str, int], Fraction] = defaultdict(Fraction)
    for key, low, high in terms:
        weights[key] += high - low
        threshold -= low
    denominator = math.lcm(*(weight.denominator for weight in weights.values()))
    threshold *= denominator
    integer_threshold = math.floor(threshold) + 1 if unit.transfer == "sign" else math.ceil(threshold)
    integer_weights, integer_threshold = reduce_weights(
        [int(weight * denominator) for weight in weights.values()], integer_threshold
    )
    synapses = [Synapse(name, w, False, delay) for (name, delay), w in zip(weights, integer_weights, strict=True) if w]
    return Unit(
        unit.name, integer_threshold, synapses + [s for s in unit.synapses if s.inhibits], start=int(unit.start == 1)
    )


def _check_two_valued(net: Net) -> None:
    """Raise an error unless every input and unit of `net` takes only two values."""
    for unit in net.units:
        if unit.transfer not in ("step", "sign"):
            raise _make_not_logic_error(
                f"unit {unit.name!r} is {unit.transfer}, and only step and sign units are Boolean"
            )
    if net.domain == "real":
        raise _make_not_logic_error("its inputs are real numbers, not bits")
    if net.lifting:
        name = net.lifting.name
        if net.lifting.radius is not None:
            raise _make_not_logic_error("its inputs are lifted to a sphere, whose height is a square root")
        is_misused = any(s.source == name and (s.inhibits or s.delay) for unit in net.units for s in unit.synapses)
        if is_misused or name in net.outputs.values():
            raise _make_not_logic_error(
                f"the lifted signal {name!r} is not a bit, but is delayed, vetoes or is an output"
            )


def _make_not_logic_error(reason: str) -> InputError:
    return InputError(f"the net is not logic: {reason}; evaluate it on rows of numbers, as `mplogic predict` does")
