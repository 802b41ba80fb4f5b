"""Forms. A form computes a node in one level, as an integer sum of units over a cut of any width."""

from dataclasses import dataclass

from mplogic.synthesis.structural.depth import algebra
from mplogic.synthesis.structural.depth.algebra import ONE, Sum

EMPTY_SET: frozenset[int] = frozenset()


@dataclass(slots=True, eq=False)
class Cut:
    """The leaves that a form reads, and estimates that each assume the best implementation of every leaf."""

    leaves: frozenset[int]
    path_count: int
    """The number of paths from the node to its leaves."""
    level: int
    area_flow: float
    """The units in the cones of the leaves, each divided by its fanout."""
    width: int
    """The number of synapses if the leaves are inlined as sums."""
    max_coefficient: int
    """The largest coefficient in those sums."""


@dataclass(slots=True, eq=False)
class Form:
    """A sum of terms over `cut`, with its statistics."""

    cut: Cut
    unit_count: int
    literal_count: int
    constant_count: int
    """The three counts partition the terms into units, single literals and the constant."""
    has_core: bool
    max_weight: int
    """The largest weight in any term."""
    _terms: Sum | tuple[Sum, Sum]
    """The sum, or two factors that are multiplied lazily, since most forms are discarded first."""
    parity_literals: frozenset[int] = EMPTY_SET
    """The literals whose XOR the form computes; empty if it is not known to be an XOR."""
    shared_units: int = 0
    """The number of its units that another node also uses."""

    @property
    def terms(self) -> Sum:
        if isinstance(self._terms, tuple):
            self._terms = algebra.multiply_sums(*self._terms, EMPTY_SET)
        return self._terms

    @property
    def is_term(self) -> bool:
        """Whether the form is a single term with coefficient 1, which one unit can compute."""
        return self.unit_count + self.literal_count + self.constant_count == 1 and 1 in self.terms.values()


def make_form(terms: Sum, cut: Cut, parity_literals: frozenset[int] = EMPTY_SET, shared_units: int = 0) -> Form:
    """Return the form of `terms` over `cut`, with its term counts and largest weight computed."""
    unit_count, max_weight, has_core, constant_count = 0, 1, False, int(ONE in terms)
    for cube, core in terms:
        if core:
            max_weight, has_core = max(max_weight, algebra.compute_max_weight(core)), True
        unit_count += len(cube) > 1 or core is not None
    return Form(
        cut,
        unit_count,
        len(terms) - unit_count - constant_count,
        constant_count,
        has_core,
        max_weight,
        terms,
        parity_literals,
        shared_units,
    )


def multiply_disjoint_forms(a: Form, b: Form, max_units: int) -> Form | None:
    """Return the product of two forms with disjoint leaves, or None if it has more than `max_units` units.

    At most one of them may have cores.
    """
    constant_count, literal_count = (
        a.constant_count * b.constant_count,
        a.constant_count * b.literal_count + a.literal_count * b.constant_count,
    )
    unit_count = (
        (a.unit_count + a.literal_count + a.constant_count) * (b.unit_count + b.literal_count + b.constant_count)
        - constant_count
        - literal_count
    )
    if unit_count > max_units:
        return None
    p, q = a.cut, b.cut
    level, max_coefficient = max(p.level, q.level), max(p.max_coefficient, q.max_coefficient)
    cut = Cut(
        p.leaves | q.leaves,
        p.path_count + q.path_count,
        level,
        p.area_flow + q.area_flow,
        p.width + q.width,
        max_coefficient,
    )
    return Form(
        cut,
        unit_count,
        literal_count,
        constant_count,
        a.has_core or b.has_core,
        max(a.max_weight, b.max_weight),
        (a.terms, b.terms),
    )


def make_complements(form: Form) -> list[Form]:
    """Return forms of the complement of `form`.

    The complement of a term is a term with a core. `1 - sum` adds no core, so it can be multiplied with more forms.
    """
    forms = [make_form(algebra.complement_term(*form.terms), form.cut)] if form.is_term else []
    if not (forms and form.has_core):
        parity_literals = form.parity_literals and form.parity_literals ^ {
            min(form.parity_literals),
            min(form.parity_literals) ^ 1,
        }
        forms.append(make_form(algebra.complement_sum(form.terms), form.cut, parity_literals, form.shared_units))
    return forms
