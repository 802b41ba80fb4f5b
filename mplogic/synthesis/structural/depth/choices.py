"""Translate the forms of a network into the slots and options of a covering problem."""

from typing import NamedTuple

from mplogic.synthesis.structural.depth.covering import Option
from mplogic.synthesis.structural.depth.enumeration import FormEnumerator
from mplogic.synthesis.structural.depth.forms import Form
from mplogic.synthesis.structural.depth.gate_view import GateView
from mplogic.synthesis.structural.network.cost_model import Constraints

UNIT, SUM, FORCED_UNIT, EXACT, ANY, ANY_FORCED_UNIT = range(6)
"""Slot kinds.

`UNIT` and `SUM` implement a literal by a form that is one unit or a sum. `FORCED_UNIT` is a unit, if necessary a buffer
of a sum, and `EXACT` is either that or a sum. `ANY` and `ANY_FORCED_UNIT` accept either phase of a node.
"""
_SYNAPSE_COST = 0.02
"""The cost of a synapse, in units."""


class Slot(NamedTuple):
    kind: int
    literal: int
    forms: list[Form]
    """For `UNIT` and `SUM`, the form of each option. The options of other kinds forward or buffer their fanin slot."""


class MappingChoices:
    """The slots and options of a network. Slots are created on demand, so they are in topological order."""

    def __init__(self, gates: GateView, enumerator: FormEnumerator, constraints: Constraints) -> None:
        self.slots: list[Slot] = []
        self.options: list[list[Option]] = []
        self.fanouts: list[int] = []
        self._gates, self._enumerator, self._constraints, self._output_literals = (
            gates,
            enumerator,
            constraints,
            set(gates.output_literals),
        )
        self._slot_indices: dict[tuple[int, int], int] = {}
        self._any_slots: dict[int, int] = {}
        for node in range(constraints.input_count):
            self._any_slots[node] = self._slot_indices[ANY, 2 * node] = self._append_slot(
                Slot(UNIT, 2 * node, []), [(0, 0, [])]
            )
        for node in gates.nodes:
            self._any_slots[node] = self._get_slot(ANY, 2 * node)
        self.outputs = [self._get_slot(FORCED_UNIT, literal) for literal in gates.output_literals]

    def get_source_slot(self, form: Form, literal: int, in_cube: bool) -> int:
        """Return the slot from which `form` reads `literal`, which is in a cube if `in_cube` is true, else in a core.

        In the `mp` model only a cube can complement its source, by a veto.
        """
        if self._constraints.has_vetoes and not in_cube:
            return self._get_slot(EXACT if self._enumerator.is_feasible(form) else FORCED_UNIT, literal)
        return (
            self._any_slots[literal >> 1]
            if self._enumerator.is_feasible(form)
            else self._get_slot(ANY_FORCED_UNIT, literal & ~1)
        )

    def _get_slot(self, kind: int, literal: int) -> int:
        """Return the index of the slot of `kind` for `literal`, creating it if necessary, or -1 if it has no option."""
        index = self._slot_indices.get((kind, literal))
        if index is None:
            index = self._slot_indices[kind, literal] = self._create_slot(kind, literal)
        return index

    def _create_slot(self, kind: int, literal: int) -> int:
        """Create the slot that implements `literal` as `kind`, and return its index, or -1 if there is no option."""
        node = literal >> 1
        if kind in (UNIT, SUM):
            if node < self._constraints.input_count:
                return self._any_slots[node] if kind == UNIT and not literal & 1 else -1
            forms = list(
                filter(self._is_unit if kind == UNIT else self._enumerator.can_be_sum, self._enumerator.forms[literal])
            )
            return self._append_slot(Slot(kind, literal, forms), [self._make_option(form, kind) for form in forms])
        if kind == ANY:
            fanins = [
                self._get_slot(fanin_kind, phase) for phase in self._get_phases(node) for fanin_kind in (UNIT, SUM)
            ]
        elif kind == ANY_FORCED_UNIT:
            fanins = [self._get_slot(FORCED_UNIT, phase) for phase in self._get_phases(node)]
        else:
            fanins = [
                self._get_slot(fanin_kind, literal)
                for fanin_kind in ((UNIT,) if kind == FORCED_UNIT else (FORCED_UNIT, SUM))
            ]
        options: list[Option] = [(0, 0, [fanin]) for fanin in fanins if fanin >= 0]
        if kind == FORCED_UNIT:
            options.append((1, 1, [self._any_slots[node]]))
        return self._append_slot(Slot(kind, literal, []), options)

    def _append_slot(self, slot: Slot, options: list[Option]) -> int:
        """Append `slot` and return its index, or return -1 if `options` is empty."""
        if not options:
            return -1
        self.slots.append(slot)
        self.options.append(options)
        self.fanouts.append(self._gates.fanouts[slot.literal >> 1] if slot.kind >= EXACT else 1)
        return len(self.slots) - 1

    def _get_phases(self, node: int) -> list[int]:
        """Return the literals of `node` to implement: both in the `mp` model, else the one that suits the outputs."""
        if self._constraints.has_vetoes:
            return [2 * node, 2 * node + 1]
        return [2 * node + (2 * node + 1 in self._output_literals and node >= self._constraints.input_count)]

    def _is_unit(self, form: Form) -> bool:
        return form.is_term or not form.terms

    def _make_option(self, form: Form, kind: int) -> Option:
        """Return the cost, delay and fanin slots of implementing `form` in a slot of `kind`."""
        fanins: set[int] = set()
        if self._constraints.has_vetoes or not self._enumerator.is_feasible(form):
            for cube, core in form.terms:
                fanins.update([self.get_source_slot(form, literal, True) for literal in cube])
                fanins.update([self.get_source_slot(form, literal, False) for literal, _ in (core[0] if core else ())])
        else:
            fanins = {self._any_slots[leaf] for leaf in form.cut.leaves}
        unit_cost = (
            1
            if kind == UNIT
            else form.unit_count + form.literal_count * self._constraints.has_vetoes - 0.9 * form.shared_units
        )
        return unit_cost + _SYNAPSE_COST * len(fanins) * max(1, form.unit_count) ** 0.5, 1, sorted(fanins)
