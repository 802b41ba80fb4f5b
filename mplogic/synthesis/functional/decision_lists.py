"""Priority logic of any width: outputs that the first active input in some order determines (decision lists).

The lists are inferred from the rows with one or two active inputs, so the caller must verify the net.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mplogic.simulation.evaluate import evaluate_rows
from mplogic.spec.spec import Spec
from mplogic.synthesis.constraints import is_legal_unit
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options
from mplogic.synthesis.unit_operations import complement_unit


class DecisionRule(NamedTuple):
    """An entry of a decision list.

    If `signal` is the first active one, the output differs from its default if `triggers`.

    A rule that does not trigger is called a blocker.
    """

    signal: int
    triggers: bool


def build_decision_list_net(spec: Spec, inactive_value: int, options: Options) -> IndexedNet | None:
    """Return a net that is correct if every output of `spec` is a decision list, or None if a unit would be illegal.

    An input is active when it differs from `inactive_value`.
    """
    input_count = len(spec.inputs)
    first, second = np.triu_indices(input_count)
    rows = np.full((len(first) + 1, input_count), inactive_value, np.uint8)
    rows[np.arange(len(first)), first] = rows[np.arange(len(first)), second] = 1 - inactive_value
    builder, output_signals = _DecisionListBuilder(input_count, inactive_value, options), []
    for values in evaluate_rows(spec, rows).T:
        triggered = np.empty((input_count, input_count), bool)
        triggered[first, second] = triggered[second, first] = values[:-1] != values[-1]
        output_signals.append(builder.add_output(_infer_rules(triggered), int(values[-1])))
    is_legal = all(is_legal_unit(unit, options) for unit in builder.units)
    return IndexedNet(input_count, tuple(builder.units), tuple(output_signals)) if is_legal else None


def _infer_rules(triggered: NDArray[np.bool_]) -> list[DecisionRule]:
    """Return the decision list, where `triggered[i, j]` is whether inputs `i` and `j` together trigger the output."""
    triggers = triggered.diagonal()
    trigger_inputs, blocker_inputs = np.flatnonzero(triggers), np.flatnonzero(~triggers)
    blocked = ~triggered[np.ix_(blocker_inputs, trigger_inputs)]
    # A trigger comes after the inputs that block it, and a blocker after the triggers that it does not block.
    priorities = np.zeros(len(triggers), np.int64)
    priorities[trigger_inputs] = 2 * blocked.sum(axis=0)
    priorities[blocker_inputs] = (
        np.where(blocked, priorities[trigger_inputs], 2 * len(triggers)).min(axis=1, initial=2 * len(triggers)) - 1
    )
    order = np.argsort(priorities, kind="stable")[: len(trigger_inputs) + int(blocked.any(axis=1).sum())]
    return [DecisionRule(x, bool(triggers[x])) for x in order.tolist()]


class _DecisionListBuilder:
    def __init__(self, input_count: int, inactive_value: int, options: Options) -> None:
        self.units: dict[IndexedUnit, int] = {}
        self._input_count, self._inactive_value, self._options = input_count, inactive_value, options

    def add_output(self, rules: list[DecisionRule], default_value: int) -> int:
        """Return the signal for the decision list `rules`, which is `default_value` if no rule triggers."""
        if len(rules) == 1 and default_value == self._inactive_value:
            return rules[0].signal
        unit = self._build_two_levels(rules) if self._options.optimize == "depth" else None
        unit = unit or self._build_chain(rules)
        if default_value:
            unit = (
                complement_unit(unit)
                if self._options.model == "threshold"
                else IndexedUnit((), 0, (self._add_unit(unit),))
            )
        return self._add_unit(unit)

    def _build_chain(self, rules: list[DecisionRule]) -> IndexedUnit:
        """Return the last unit of a chain in which each unit replaces as many final `rules` as it can."""
        while (rule_count := self._count_absorbable_rules(rules)) < len(rules):
            rules = [*rules[:-rule_count], DecisionRule(self._add_unit(self._create_unit(rules[-rule_count:])), True)]
        return self._create_unit(rules)

    def _build_two_levels(self, rules: list[DecisionRule]) -> IndexedUnit | None:
        """Return an OR of units that each cover a range of `rules` and all earlier blockers, or None if illegal."""
        parts: list[IndexedUnit] = []
        while rules:
            for rule_count in range(self._count_absorbable_rules(rules), 0, -1):
                part = self._create_unit(
                    [*(rule for rule in rules[:-rule_count] if not rule.triggers), *rules[-rule_count:]]
                )
                if is_legal_unit(part, self._options):
                    break
            else:
                return None
            parts.append(part)
            rules = rules[:-rule_count]
            while rules and not rules[-1].triggers:
                rules = rules[:-1]
        if not 1 < len(parts) <= (self._options.max_fanin or len(parts)):
            return None
        return IndexedUnit(tuple([(self._add_unit(part), 1) for part in reversed(parts)]), 1)

    def _count_absorbable_rules(self, rules: list[DecisionRule]) -> int:
        """Return how many of the last `rules` one unit can implement."""
        options, rule_count, blocked = self._options, 0, False
        for rule, weight in _assign_weights(rules):
            is_illegal = blocked and rule.triggers if options.model == "mp" else abs(weight) > options.max_weight
            if is_illegal or rule_count == options.max_fanin:
                break
            rule_count, blocked = rule_count + 1, blocked or not rule.triggers
        return rule_count

    def _create_unit(self, rules: list[DecisionRule]) -> IndexedUnit:
        if self._options.model == "mp":
            vetoes = sorted([rule.signal for rule in rules if not rule.triggers])
            return IndexedUnit(tuple(sorted([(rule.signal, 1) for rule in rules if rule.triggers])), 1, tuple(vetoes))
        terms, threshold = [], 1
        for (x, _), weight in _assign_weights(rules):
            active_low = self._inactive_value and x < self._input_count
            terms.append((x, -weight if active_low else weight))
            threshold -= weight * active_low
        return IndexedUnit(tuple(sorted(terms)), threshold)

    def _add_unit(self, unit: IndexedUnit) -> int:
        return self.units.setdefault(unit, self._input_count + len(self.units))


def _assign_weights(rules: list[DecisionRule]) -> Iterator[tuple[DecisionRule, int]]:
    """Yield `rules` in reverse, each with the smallest weight that overrides all later rules at a threshold of 1."""
    positive_sum = negative_sum = 0
    for rule in reversed(rules):
        yield rule, negative_sum + 1 if rule.triggers else -positive_sum
        positive_sum, negative_sum = (
            (positive_sum + negative_sum + 1, negative_sum)
            if rule.triggers
            else (positive_sum, negative_sum + positive_sum)
        )
