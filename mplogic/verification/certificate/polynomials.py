"""Polynomials over the nodes' values, with coefficients modulo a power of two.

Replacing each node of a sum by the polynomial of its equation, in reverse topological order, is *backward rewriting*
(Ciesielski, Yu, Brown, Liu and Rossi, 2015). Every substitution preserves the polynomial's value for every input.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.verification.certificate.steps import Steps

MAX_LEAVES = 8
_MAX_CONE_VISITS = 1000
Monomial = frozenset[int]
Terms = dict[Monomial, int]
ONE: Monomial = frozenset()


class Equation(NamedTuple):
    """`node = [sum(weight * source) >= threshold]`. If it is `linear`, that is `sum - threshold + 1`."""

    sources: list[int]
    weights: list[int]
    threshold: int
    linear: bool = False


EquationsByNode = Sequence[Equation | None] | Mapping[int, Equation | None]
"""The equation of each node, or None for an input."""


def extract_equations(steps: Steps, step_indices: Sequence[int] | Integers) -> list[Equation]:
    """Return the steps at `step_indices` as `Equation` objects."""
    indices = np.asarray(step_indices, np.int64)
    source, weight = steps.source.tolist(), steps.weight.tolist()
    spans = list(map(slice, steps.start[indices].tolist(), steps.start[indices + 1].tolist()))
    sums = map(source.__getitem__, spans), map(weight.__getitem__, spans)
    return list(map(Equation, *sums, steps.threshold[indices].tolist(), (steps.linear[indices] != 0).tolist()))


class Polynomial:
    """A multilinear polynomial modulo `2**bits`.

    The variable of a node in `flipped` stands for its complement, which often needs far fewer terms.

    >>> nand = [Equation([], [], 0)] * 2 + [Equation([0, 1], [-1, -1], -1)]
    >>> p = Polynomial(bits=4)
    >>> p.add_terms({frozenset([2]): 1})
    >>> p.add_terms(p.compute_substitution_delta(2, p.expand_table(2, [0, 1], compute_cone_table(nand, 2, [0, 1]))))
    >>> {tuple(monomial): coefficient for monomial, coefficient in p.terms.items()}
    {(): 1, (0, 1): 15}
    """

    def __init__(self, bits: int) -> None:
        self.mask = (1 << bits) - 1
        self.terms: Terms = {}
        self.monomials_by_node: dict[int, set[Monomial]] = defaultdict(set)
        """Per node: the monomials that have it."""
        self.flipped: set[int] = set()

    def add_terms(self, addend: Terms) -> None:
        terms, monomials_by_node, mask = self.terms, self.monomials_by_node, self.mask
        for monomial, coefficient in addend.items():
            old = terms.get(monomial, 0)
            if new := old + coefficient & mask:
                terms[monomial] = new
                for node in () if old else monomial:
                    monomials_by_node[node].add(monomial)
            elif old:
                del terms[monomial]
                for node in monomial:
                    monomials_by_node[node].discard(monomial)

    def add_number(self, literals: Sequence[int], sign: int) -> None:
        """Add `sign` times the number whose bits are `literals`, least significant first.

        A literal is twice a node, plus one for its complement.
        """
        for position, literal in enumerate(literals):
            weight = sign << position
            negated = (literal & 1) ^ (literal >> 1 in self.flipped)
            self.add_terms({frozenset([literal >> 1]): -weight if negated else weight, ONE: weight * negated})

    def compute_substitution_delta(self, node: int, replacement: Terms) -> Terms:
        """Return the terms whose addition substitutes `replacement` for `node`."""
        delta: Terms = {}
        variable = frozenset([node])
        for monomial in self.monomials_by_node[node]:
            coefficient, cofactor = self.terms[monomial], monomial - variable
            delta[monomial] = delta.get(monomial, 0) - coefficient
            for factor, factor_coefficient in replacement.items():
                product = cofactor | factor
                delta[product] = delta.get(product, 0) + coefficient * factor_coefficient
        return delta

    def compute_flip_delta(self, node: int) -> Terms:
        """Return the terms whose addition substitutes `1 - node` for `node`."""
        return self.compute_substitution_delta(node, {ONE: 1, frozenset([node]): -1})

    def flip_node(self, node: int) -> None:
        """Toggle whether the variable of `node` stands for its complement, preserving the polynomial's value."""
        self.add_terms(self.compute_flip_delta(node))
        self.flipped ^= {node}

    def expand_table(self, node: int, leaves: Sequence[int], table: int) -> Terms:
        """Return the polynomial of `node`, given its truth `table` over `leaves`."""
        flip_mask = sum([1 << position for position, leaf in enumerate(leaves) if leaf in self.flipped])
        coefficients = _compute_coefficients(table, len(leaves), flip_mask, node in self.flipped)
        return {
            frozenset([leaves[position] for position in positions]): coefficient
            for positions, coefficient in coefficients
        }

    def expand_linear_node(self, node: int, equation: Equation) -> Terms:
        """Return the polynomial of `node`, whose `equation` must be linear."""
        sign = -1 if node in self.flipped else 1
        terms = {ONE: sign * (1 - equation.threshold) + (sign < 0)}
        for source, weight in zip(equation.sources, equation.weights, strict=True):
            if source in self.flipped:
                terms[ONE], weight = terms[ONE] + sign * weight, -weight
            variable = frozenset([source])
            terms[variable] = terms.get(variable, 0) + sign * weight
        return terms


def compute_cone_table(equations: EquationsByNode, root: int, leaves: Sequence[int]) -> int | None:
    """Return the truth table of `root` over `leaves`, the first of which is the least significant bit of a row index.

    Return None if `leaves` are not a cut of `root`, or if the cut or the cone is too large.
    """
    if len(leaves) > MAX_LEAVES:
        return None
    all_rows_mask = (1 << (1 << len(leaves))) - 1
    tables = {
        leaf: all_rows_mask // ((1 << (1 << position)) + 1) << (1 << position) for position, leaf in enumerate(leaves)
    }
    stack = [root]
    for _ in range(_MAX_CONE_VISITS):
        if (equation := equations[stack[-1]]) is None:
            break
        missing = next((source for source in equation.sources if source not in tables), None)
        if missing is not None:
            stack.append(missing)
            continue
        tables[stack.pop()] = rows = evaluate_equation(equation, tables, all_rows_mask)
        if not stack:
            return rows
    return None


def evaluate_equation(equation: Equation, tables: dict[int, int], all_rows_mask: int) -> int:
    """Return the truth table of `equation` as a bit mask, given the `tables` of its sources."""
    sums = {0: all_rows_mask}
    for source, weight in zip(equation.sources, equation.weights, strict=True):
        source_rows, previous_sums, sums = tables[source], sums, {}
        for total, rows in previous_sums.items():
            if rows & ~source_rows:
                sums[total] = sums.get(total, 0) | rows & ~source_rows
            if rows & source_rows:
                sums[total + weight] = sums.get(total + weight, 0) | rows & source_rows
    return sum([rows for total, rows in sums.items() if total >= equation.threshold])


@lru_cache(1 << 14)
def _compute_coefficients(
    table: int, variable_count: int, flip_mask: int, negated: bool
) -> list[tuple[list[int], int]]:
    """Return the variables and the coefficient of each term of `table`'s polynomial, by Möbius inversion.

    The variables in `flip_mask` are complemented, and so is the function if `negated` is true.
    """
    values = [(table >> (row ^ flip_mask) & 1) ^ negated for row in range(1 << variable_count)]
    for position in range(variable_count):
        for row in range(1 << variable_count):
            if row >> position & 1:
                values[row] -= values[row ^ 1 << position]
    return [
        ([position for position in range(variable_count) if row >> position & 1], value)
        for row, value in enumerate(values)
        if value
    ]
