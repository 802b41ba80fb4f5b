"""Integer variables over the bits of a net, and the threshold units that compare them with constants."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.unique_names import generate_unused_names
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

Terms = dict[int, int]
"""Maps bits to nonzero weights. The inputs are the first bits, and each unit is a further one."""


@dataclass(eq=False)
class Variable:
    """An integer from `low` to `high`: the sum of `terms`, or else the maximum of `operands`."""

    low: int
    high: int
    terms: Terms = field(default_factory=dict)
    operands: Sequence[tuple[int, Variable, int]] = ()
    """Each operand is `factor * variable + offset`, with a positive factor."""
    comparisons: dict[tuple[int, bool], int] = field(default_factory=dict)
    """The bits that `NetBuilder.create_comparison` has returned for this variable."""


class Affine(NamedTuple):
    """The number `scale * variable + offset`."""

    scale: Fraction
    variable: Variable
    offset: Fraction


def create_sum(terms: Terms, denominator: int, offset: Fraction) -> Affine:
    """Return `sum(terms) / denominator + offset`, over a variable with coprime weights. `terms` may contain zeros."""
    divisor = math.gcd(*terms.values()) or 1
    terms = {bit: weight // divisor for bit, weight in terms.items() if weight}
    total, magnitude = sum(terms.values()), sum(map(abs, terms.values()))
    variable = Variable((total - magnitude) // 2, (total + magnitude) // 2, terms)
    return Affine(Fraction(divisor, denominator), variable, offset)


def to_common_denominator(numbers: Iterable[Fraction | float]) -> tuple[list[int], int]:
    """Return the numerators of `numbers` over their least common denominator, and that denominator.

    >>> to_common_denominator([0.5, -0.25, 3])
    ([2, -1, 12], 4)
    """
    ratios = [number.as_integer_ratio() for number in numbers]
    common = math.lcm(*{denominator for _, denominator in ratios})
    return [numerator * (common // denominator) for numerator, denominator in ratios], common


class NetBuilder:
    """Collects threshold units over `input_count` inputs."""

    def __init__(self, input_count: int) -> None:
        self.input_count = input_count
        self._units: list[tuple[Terms, int]] = []
        self._synapse_count = 0

    def check_synapses(self, synapse_count: int) -> None:
        """Raise `LimitError` if `synapse_count` more synapses would exceed the limit."""
        total = self._synapse_count + synapse_count
        limits.check_limit(total, limits.IMPORTED_SYNAPSES, "synapses in a trained network")

    def reserve_synapses(self, synapse_count: int) -> None:
        """Check and count the `synapse_count` of a layer, before it is built."""
        self.check_synapses(synapse_count)
        self._synapse_count += synapse_count

    def create_unit(self, terms: Terms, threshold: int) -> int:
        """Return a bit that is 1 where the sum of `terms` reaches `threshold`."""
        if threshold == 1 and list(terms.values()) == [1]:
            return next(iter(terms))
        if sum(map(abs, terms.values())) + abs(threshold) > limits.WEIGHT_SUM:
            raise InputError(
                "its sums cannot be made exact: as integers, the weights of one unit add up to more than "
                f"{limits.WEIGHT_SUM:,}; quantize the weights"
            )
        self._units.append((terms, threshold))
        return self.input_count + len(self._units) - 1

    def create_comparison(self, variable: Variable, bound: int, negate: bool = False) -> int:
        """Return the bit `variable >= bound`, or with `negate` the bit `variable < bound`."""
        if (bound, negate) not in variable.comparisons:
            terms, threshold = variable.terms, bound
            if variable.operands:
                bits = [
                    self.create_comparison(operand, operand_bound)
                    for factor, operand, offset in variable.operands
                    if (operand_bound := -((offset - bound) // factor)) <= operand.high
                ]
                terms, threshold = dict.fromkeys(bits, 1), 1
            if variable.comparisons:  # the layer reserved only one unit for each variable
                self.reserve_synapses(len(terms))
            if negate:
                terms, threshold = {bit: -weight for bit, weight in terms.items()}, 1 - threshold
            variable.comparisons[bound, negate] = self.create_unit(terms, threshold)
        return variable.comparisons[bound, negate]

    def build_net(self, inputs: Sequence[str], outputs: Mapping[str, int]) -> Net:
        """Return the net of the units that the bits `outputs` depend on."""
        used_bits = set(outputs.values())
        for bit, (terms, _) in zip(count(self.input_count + len(self._units) - 1, -1), reversed(self._units)):
            if bit in used_bits:
                used_bits.update(terms)
        input_names = set(inputs)
        names = {bit: name for name, bit in outputs.items() if name not in input_names} | dict(enumerate(inputs))
        hidden_names, units = generate_unused_names("h", {*inputs, *outputs}), []
        for bit, (terms, threshold) in enumerate(self._units, self.input_count):
            if bit in used_bits:
                names[bit] = names.get(bit) or next(hidden_names)
                units.append(Unit(names[bit], threshold, [Synapse(names[x], weight) for x, weight in terms.items()]))
        return Net(inputs, {name: names[bit] for name, bit in outputs.items()}, units)
