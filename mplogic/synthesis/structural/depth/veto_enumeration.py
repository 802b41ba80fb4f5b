"""Form enumeration for the `mp` model, which has no negative weights and complements a source only by a veto.

A sum is then an OR of mutually exclusive terms, so each phase of a gate has its own forms. A cube can read a node in
either phase, but a core needs each literal in its exact phase.
"""

from collections.abc import Iterator

from mplogic.synthesis.structural.depth import algebra
from mplogic.synthesis.structural.depth.algebra import Sum
from mplogic.synthesis.structural.depth.enumeration import FormEnumerator
from mplogic.synthesis.structural.depth.forms import Form, make_form
from mplogic.synthesis.structural.depth.gate_view import GateView
from mplogic.synthesis.structural.network.cost_model import Constraints


class VetoFormEnumerator(FormEnumerator):
    def __init__(self, gates: GateView, constraints: Constraints, max_leaves: int) -> None:
        self._literal_levels = [0] * (2 * len(gates.sources))
        """Per literal: the minimum level at which a core can read it."""
        super().__init__(gates, constraints, max_leaves)

    def can_be_sum(self, form: Form) -> bool:
        return not form.constant_count and form.unit_count + form.literal_count > 1 and super().can_be_sum(form)

    def _add_leaf(self, node: int, level: int) -> None:
        super()._add_leaf(node, level)
        for literal in (2 * node, 2 * node + 1):
            levels = [self._get_level(form) for form in self.forms.get(literal, ())]
            self._literal_levels[literal] = min([level + 1, *levels]) if levels else literal & 1

    def _get_costed_forms(self, literal: int) -> list[Form]:
        return self.forms[literal] + self.forms[literal ^ 1]

    def _get_level(self, form: Form) -> int:
        if not form.has_core:
            return form.cut.level
        return max(
            [form.cut.level, *[self._literal_levels[x] + 1 for _, core in form.terms if core for x, _ in core[0]]]
        )

    def _enumerate_forms(self, literal: int, original: Form, max_units: int) -> tuple[list[Form], list[Form]]:
        """Return the selected forms of `literal` and those of its complement, each within `max_units` units."""
        node, gates = literal >> 1, self._gates
        forms, complement_forms = list[Form](), list[Form]()
        if max_units and node in gates.ands:
            first, second = gates.ands[node]
            forms += self._generate_ands(first, second, max_units)
            complement_forms += [_complement_form(form) for form in forms if form.is_term and self.is_feasible(form)]
            complement_forms += self._generate_ors(first ^ 1, second ^ 1, max_units)
        for phase, phase_forms in (literal, forms), (literal ^ 1, complement_forms):
            if max_units and node in gates.majorities:
                phase_forms += self._generate_majorities(phase)
            if max_units and node in gates.xors:
                first, second = gates.xors[node]
                phase_forms += self._generate_xors(first ^ phase & 1, second, max_units)
        return self._select_forms(forms, original, max_units), self._select_forms(
            complement_forms, _complement_form(original), max_units
        )

    def _generate_ors(self, first: int, second: int, max_units: int) -> Iterator[Form]:
        """Yield forms of the OR of the literals `first` and `second`: `a + b` if they are exclusive, and `a + a'b`."""
        for a in self._get_operand_forms(first):
            for b in self._get_operand_forms(second):
                shared_nodes = a.cut.leaves & b.cut.leaves
                is_small = len(a.terms) + len(b.terms) <= max_units
                if (
                    shared_nodes
                    and is_small
                    and not (a.has_core and b.has_core)
                    and not algebra.multiply_sums(a.terms, b.terms, shared_nodes)
                ):
                    yield make_form(algebra.combine_sums((1, a.terms), (1, b.terms)), self._merge_cuts([a, b]))
        for split_literal, other_literal in (first, second), (second, first):
            for on, off in self._get_phase_pairs(split_literal):
                for b in self._get_operand_forms(other_literal):
                    if len(on.terms) + len(off.terms) * len(b.terms) <= max_units and not (off.has_core and b.has_core):
                        terms = algebra.combine_sums((1, on.terms), (1, _multiply_forms(off, b)))
                        yield make_form(terms, self._merge_cuts([on, off, b]))

    def _generate_xors(self, first: int, second: int, max_units: int) -> Iterator[Form]:
        """Yield forms `ab' + a'b` of the XOR of the literals `first` and `second`."""
        for on, off in self._get_phase_pairs(first):
            for high, low in self._get_phase_pairs(second ^ 1):
                is_small = len(on.terms) * len(high.terms) + len(off.terms) * len(low.terms) <= max_units
                if is_small and not (on.has_core and high.has_core or off.has_core and low.has_core):
                    terms = algebra.combine_sums((1, _multiply_forms(on, high)), (1, _multiply_forms(off, low)))
                    yield make_form(terms, self._merge_cuts([on, off, high, low]))

    def _get_phase_pairs(self, literal: int) -> list[tuple[Form, Form]]:
        """Return (form of `literal`, form of its complement) pairs: the trivial and the earliest coreless."""
        pairs = [(self._leaf_forms[literal], self._leaf_forms[literal ^ 1])]
        on, off = (
            [form for form in self._get_operand_forms(x)[1:] if not form.has_core] for x in (literal, literal ^ 1)
        )
        if on and off:
            pairs.append((min(on, key=_rank_by_level), min(off, key=_rank_by_level)))
        return pairs


def _rank_by_level(form: Form) -> tuple[int, int]:
    """Return a sort key that prefers the lower level, then fewer terms."""
    return form.cut.level, len(form.terms)


def _complement_form(form: Form) -> Form:
    """Return the complement of `form`, which has at most one term."""
    return make_form(algebra.complement_term(*form.terms) if form.terms else {algebra.ONE: 1}, form.cut)


def _multiply_forms(a: Form, b: Form) -> Sum:
    return algebra.multiply_sums(a.terms, b.terms, a.cut.leaves & b.cut.leaves)
