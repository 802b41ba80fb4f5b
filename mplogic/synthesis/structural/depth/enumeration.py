"""Enumerate a few good forms for each gate from those of its fanins, as a mapper does with priority cuts."""

from collections.abc import Iterator

from mplogic.synthesis.structural.depth import algebra
from mplogic.synthesis.structural.depth.forms import Cut, Form, make_complements, make_form, multiply_disjoint_forms
from mplogic.synthesis.structural.depth.gate_view import GateView
from mplogic.synthesis.structural.network.cost_model import Constraints
from mplogic.verification.certificate.steps import MAX_TABLE_LEAVES

_MAX_PATHS, _MAX_TABLE_PATHS, _MAX_PARITY_WIDTH, _MAX_WEIGHT = 100, 400, 9, 1000
"""Limits that keep the proof of a form fast."""
_MAX_SUM_WIDTH, _MAX_SUM_COEFFICIENT, _MIN_FANIN_FOR_SUMS = 64, 8, 12
"""Limits on sums, whose fanouts inherit all their synapses and multiply their coefficients."""


class FormEnumerator:
    """The forms of a network's nodes. It starts with the inputs; gates must be added in topological order."""

    def __init__(self, gates: GateView, constraints: Constraints, max_leaves: int) -> None:
        self.forms: dict[int, list[Form]] = {}
        """The forms of each literal. One is the original gate, which may fail `is_feasible`."""
        self._gates, self._constraints, self._max_weight = gates, constraints, min(constraints.max_weight, _MAX_WEIGHT)
        self._max_leaves = max_leaves
        self._max_sum_width = (
            min(_MAX_SUM_WIDTH, constraints.max_fanin // 4) if constraints.max_fanin >= _MIN_FANIN_FOR_SUMS else 0
        )
        self._max_sum_coefficient = min(_MAX_SUM_COEFFICIENT, max(1, constraints.max_weight // 4))
        self._carries = {frozenset([x >> 1 for x in triple]): triple for triple in gates.majorities.values()}
        self._leaf_forms: dict[int, Form] = {}
        node_count = len(gates.sources)
        self._area_flow, self._width, self._coefficient = [0.0] * node_count, [1] * node_count, [1] * node_count
        for node in range(constraints.input_count):
            self._add_leaf(node, 0)

    def add_node(self, node: int, max_units: int) -> None:
        """Enumerate the forms of `node` with up to `max_units` units. With 0, only the original gate is kept."""
        literal, terms = self._gates.definitions[node]
        original = make_form(
            terms, self._merge_cuts([self._leaf_forms[2 * source] for source in self._gates.sources[node]])
        )
        phase_forms = self._enumerate_forms(literal, original, min(max_units, max(1, self._max_sum_width)))
        self.forms[literal], self.forms[literal ^ 1] = phase_forms
        usable = [form for form in self._get_costed_forms(literal) if form.is_term or self.can_be_sum(form)] or [
            original
        ]
        for form in usable:
            if not form.is_term:
                width, coefficient = self._measure_sum(form)
                self._width[node] = max(self._width[node], width)
                self._coefficient[node] = max(self._coefficient[node], coefficient)
        self._area_flow[node] = min(map(_compute_area_flow, usable)) / self._gates.fanouts[node]
        self._add_leaf(node, min(map(self._get_level, usable)))

    def is_feasible(self, form: Form) -> bool:
        """Return whether the units of `form` meet the constraints even if its leaves are sums."""
        cut = form.cut
        return (
            len(cut.leaves) <= self._max_leaves
            and cut.path_count <= (_MAX_PATHS if len(cut.leaves) > MAX_TABLE_LEAVES else _MAX_TABLE_PATHS)
            and cut.width <= self._constraints.max_fanin
            and form.max_weight * cut.max_coefficient <= self._max_weight
        )

    def can_be_sum(self, form: Form) -> bool:
        """Return whether `form` is more than a single unit, and small enough for its fanouts to inline."""
        if form.unit_count == 1 and not form.literal_count:
            return False
        width, coefficient = self._measure_sum(form)
        return width <= self._max_sum_width and coefficient <= self._max_sum_coefficient

    def _enumerate_forms(self, literal: int, original: Form, max_units: int) -> tuple[list[Form], list[Form]]:
        """Return the forms of `literal`, whose gate is the form `original`, and those of its complement."""
        node, gates, candidates = literal >> 1, self._gates, list[Form]()
        if max_units and node in gates.ands:
            first, second = gates.ands[node]
            candidates += self._generate_ands(first, second, max_units)
        if max_units and node in gates.majorities:
            candidates += self._generate_majorities(literal)
        if max_units and node in gates.xors:
            first, second = gates.xors[node]
            candidates += self._generate_xors(first ^ literal & 1, second, max_units)
        retained = self._select_forms(candidates, original, max_units)
        return retained, [other for form in retained for other in make_complements(form)]

    def _get_costed_forms(self, literal: int) -> list[Form]:
        """Return the forms that determine the level and area flow of the node of `literal`.

        Both phases cost the same.
        """
        return self.forms[literal]

    def _get_level(self, form: Form) -> int:
        return form.cut.level

    def _select_forms(self, candidates: list[Form], original: Form, max_units: int) -> list[Form]:
        """Return `original`, the cheapest and earliest `candidates`, and the earliest of each extensible kind."""
        by_area = sorted(
            [original, *[form for form in candidates if form.unit_count <= max_units and self.is_feasible(form)]],
            key=_compute_area_flow,
        )
        level = {form: self._get_level(form) for form in by_area}
        by_level = sorted(by_area, key=level.__getitem__)
        single_terms = [
            form for form in by_area if form.unit_count + form.literal_count + form.constant_count == 1
        ] or by_area
        coreless = [form for form in by_level if not form.has_core] or by_area
        selected = [
            by_area[0],
            single_terms[0],
            by_level[0],
            min(coreless, key=lambda form: (level[form], form.unit_count + form.literal_count)),
            min(single_terms, key=lambda form: (level[form], form.max_weight)),
            min(by_level, key=lambda form: form.unit_count > 3),
            min(by_level, key=lambda form: not form.parity_literals),
            original,
        ]
        return list(dict.fromkeys(selected))

    def _measure_sum(self, form: Form) -> tuple[int, int]:
        """Return upper bounds on the term count and largest coefficient of `form` with its literals inlined."""
        width, max_coefficient = form.unit_count, 1
        for (cube, core), coefficient in form.terms.items():
            if core or len(cube) > 1:
                max_coefficient = max(max_coefficient, abs(coefficient))
            elif cube:
                width += self._width[min(cube) >> 1]
                max_coefficient = max(max_coefficient, abs(coefficient) * self._coefficient[min(cube) >> 1])
        return width, max_coefficient

    def _add_leaf(self, node: int, level: int) -> None:
        """Register the trivial forms that read either literal of `node`, which is ready at `level`."""
        cut = Cut(frozenset([node]), 1, level + 1, self._area_flow[node], self._width[node], self._coefficient[node])
        for literal in (2 * node, 2 * node + 1):
            cube = frozenset([literal])
            self._leaf_forms[literal] = Form(cut, 0, 1, 0, False, 1, {(cube, None): 1}, cube)

    def _get_operand_forms(self, literal: int) -> list[Form]:
        """Return the forms with which a fanout can read `literal`, starting with its trivial form."""
        return [self._leaf_forms[literal], *[form for form in self.forms.get(literal, ()) if form.cut.leaves]]

    def _merge_cuts(self, forms: list[Form]) -> Cut:
        """Return the cut whose leaves are the union of the leaves of `forms`."""
        leaves: set[int] = set()
        path_count, level, max_coefficient = 0, 1, 1
        for form in forms:
            cut = form.cut
            leaves |= cut.leaves
            path_count, level, max_coefficient = (
                path_count + cut.path_count,
                max(level, cut.level),
                max(max_coefficient, cut.max_coefficient),
            )
        flow, width = sum(map(self._area_flow.__getitem__, leaves)), sum(map(self._width.__getitem__, leaves))
        return Cut(frozenset(leaves), path_count, level, flow, width, max_coefficient)

    def _generate_ands(self, first: int, second: int, max_units: int) -> Iterator[Form]:
        """Yield forms of the AND of the literals `first` and `second`."""
        left_forms, right_forms = self._get_operand_forms(first), self._get_operand_forms(second)
        for a in left_forms:
            for b in right_forms[a is left_forms[0] :]:
                if a.has_core and b.has_core:
                    continue
                if a.cut.leaves.isdisjoint(b.cut.leaves):
                    if form := multiply_disjoint_forms(a, b, max_units):
                        yield form
                elif len(a.terms) * len(b.terms) <= 2 * max_units + 4:  # Some of the terms will cancel.
                    yield make_form(
                        algebra.multiply_sums(a.terms, b.terms, a.cut.leaves & b.cut.leaves), self._merge_cuts([a, b])
                    )

    def _generate_majorities(self, literal: int) -> Iterator[Form]:
        """Yield single-term forms of `literal`, whose node is a majority."""
        operands = [operand ^ literal & 1 for operand in self._gates.majorities[literal >> 1]]
        for rotation in range(3):
            inner, first, second = operands[rotation:] + operands[:rotation]
            for inner_form in self._get_operand_forms(inner)[rotation > 0 :]:
                if inner_form.is_term:
                    cut = self._merge_cuts([inner_form, self._leaf_forms[first], self._leaf_forms[second]])
                    yield make_form(algebra.make_majority(next(iter(inner_form.terms)), first, second), cut)

    def _generate_xors(self, first: int, second: int, max_units: int) -> Iterator[Form]:
        """Yield forms of the XOR of the literals `first` and `second`."""
        for a in self._get_operand_forms(first):
            for b in self._get_operand_forms(second):
                if a.parity_literals and b.parity_literals and a.cut.leaves.isdisjoint(b.cut.leaves):
                    if len(a.parity_literals) + len(b.parity_literals) <= _MAX_PARITY_WIDTH:
                        yield self._make_parity_form(a.parity_literals | b.parity_literals, self._merge_cuts([a, b]))
                elif not (a.has_core and b.has_core) and (len(a.terms) + 1) * (len(b.terms) + 1) <= max_units + 4:
                    product = algebra.multiply_sums(a.terms, b.terms, a.cut.leaves & b.cut.leaves)
                    yield make_form(
                        algebra.combine_sums((1, a.terms), (1, b.terms), (-2, product)), self._merge_cuts([a, b])
                    )

    def _make_parity_form(self, parity_literals: frozenset[int], cut: Cut) -> Form:
        """Return the form of the XOR of `parity_literals` over `cut`.

        The sum of a full adder counts the same literals as its carry, so that the two share a unit.
        """
        literals = self._carries.get(cut.leaves) or sorted(parity_literals)
        terms = algebra.make_parity(list(literals))
        inverted = (sum(parity_literals) ^ sum(literals)) & 1
        return make_form(
            algebra.complement_sum(terms) if inverted else terms, cut, parity_literals, int(cut.leaves in self._carries)
        )


def _compute_area_flow(form: Form) -> float:
    return form.unit_count - 0.9 * form.shared_units + form.cut.area_flow + 0.001 * len(form.cut.leaves)
