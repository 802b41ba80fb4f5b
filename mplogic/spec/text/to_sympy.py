"""Translate syntax trees to sympy expressions, operator by operator. Text is never passed to `eval`."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import groupby, pairwise
from typing import Any

from sympy.core import Add, Eq, Ge, Gt, Integer, Le, Lt, Mul, Ne, Rational, S, Symbol
from sympy.logic.boolalg import ITE, And, Equivalent, Implies, Not, Or, Xor

from mplogic.base import limits
from mplogic.base.errors import InputError, Location
from mplogic.spec.symbolic.lowering import ErrorLocator
from mplogic.spec.symbolic.operators import Delay, DontCare, create_unevaluated
from mplogic.spec.text.document import Document, Token
from mplogic.spec.text.statements import Definition
from mplogic.spec.text.tree import Comparison, Node, Reference, Sum, TermList, format_timed_name, list_postorder

_OPERATORS = {"not": Not, "and": And, "or": Or, "xor": Xor, "implies": Implies, "iff": Equivalent, "ite": ITE}
_OPERATORS["dontcare"] = DontCare
_RELATIONS = {">=": Ge, ">": Gt, "<=": Le, "<": Lt, "==": Eq, "!=": Ne, "atleast": Ge, "atmost": Le, "exactly": Eq}


class SympyTranslator(ErrorLocator):
    """Translates `trees` to `definitions`: sympy expressions with symbols for definitions and `Delay` for time."""

    def __init__(
        self, document: Document, trees: Mapping[Definition, Node], start_values: Mapping[tuple[str, int], Token]
    ) -> None:
        self._document = document
        self._definition_by_name = {definition.name: definition for definition in trees}
        self._nodes = {definition.name: list_postorder(tree) for definition, tree in trees.items()}
        self._unused_start_values = dict(start_values)
        self._start_steps: dict[str, list[int]] = defaultdict(list)
        for name, step in start_values:
            self._start_steps[name].append(step)
        self._delay_lines: dict[str, list[Any]] = {}
        """For each name: its symbol, then its value one step ago, two steps ago, ..."""
        self._register_count = 0
        self.definitions = {name: self._translate_definition(name) for name in self._definition_by_name}
        for (name, step), token in self._unused_start_values.items():
            raise document.create_error(f"nothing uses the start value {name}({step})", token.start)

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the definitions that depend only on past values."""
        latest = {
            name: max([r.steps for r in self._get_references(name)], default=0) for name in self._definition_by_name
        }
        return tuple(name for name, step in latest.items() if step < 0) if self._register_count else ()

    def locate_definition(self, name: str) -> Location:
        return self._document.get_location(self._definition_by_name[name].offset)

    def create_loop_error(self, message: str, names: Sequence[str]) -> InputError:
        closing = max((r for r in self._get_references(names[-1]) if r.name == names[0]), key=lambda r: r.steps)
        return self._document.create_error(
            f"{message}; for the value one step ago write {names[0]}(t-1)", closing.offset
        )

    def _get_references(self, name: str) -> list[Reference]:
        """Return the signal references in the definition of `name`."""
        return [node.value for node in self._nodes[name] if node.operator == "name"]

    def _translate_definition(self, name: str) -> Any:
        """Return the expression for the definition of `name`, including its delay and start values."""
        definition, current_step = self._definition_by_name[name], self._find_evaluation_step(name)
        value = self._translate_body(name, current_step)
        lag = definition.lead - current_step
        if lag:  # `q(t+1) = ...` puts a register after the logic
            self._count_registers(lag, lag, definition.offset)
            # A double NOT creates no gate but is a distinct signal, so `p(t+1) = a` and `q(t+1) = a` get a register
            # each.
            value = create_unevaluated(Not, create_unevaluated(Not, value))
            value = _create_delay_line(value, [self._consume_start_value(name, step) for step in reversed(range(lag))])
        for step in self._start_steps.get(name, ()):
            if step >= lag:
                value = self._override_step(value, name, step)
        return value

    def _find_evaluation_step(self, name: str) -> int:
        """Return the step, relative to `t`, of the right side of `name`. Reject a future reference."""
        lead, references = self._definition_by_name[name].lead, self._get_references(name)
        for other, steps, offset in references:
            if steps > lead:
                problem = f"{format_timed_name(name, lead)} cannot depend on {format_timed_name(other, steps)}"
                raise self._document.create_error(f"{problem}, which is in its future", offset)
        return max([0, *(reference.steps for reference in references)])

    def _consume_start_value(self, name: str, step: int) -> int:
        """Return the start value of `name` at `step` (default 0), and mark it as used."""
        start = self._unused_start_values.pop((name, step), None)
        return int(start is not None and start.kind == "true")

    def _override_step(self, value: Any, name: str, step: int) -> Any:
        """Return `value` overridden at `step` by the start value of `name`, as for `q(0) = 1` beside `q(t) = ...`."""
        self._count_registers(step + 1, step + 1, self._unused_start_values[name, step].start)
        is_after = _create_delay_line(S.true, [0] * (step + 1))
        is_other_step = (
            create_unevaluated(Or, create_unevaluated(Not, _create_delay_line(S.true, [0] * step)), is_after)
            if step
            else is_after
        )
        if self._consume_start_value(name, step):
            return create_unevaluated(Or, value, create_unevaluated(Not, is_other_step))
        return create_unevaluated(And, value, is_other_step)

    def _count_registers(self, steps: int, added_count: int, offset: int) -> None:
        """Count `added_count` registers of a delay of `steps`. Beyond a limit, raise `LimitError` at `offset`."""
        self._register_count += added_count
        if steps > limits.DELAY or self._register_count > limits.TEXT_REGISTERS:
            limits.check_limit(steps, limits.DELAY, "steps of delay", self._document.get_location(offset))
            limits.check_limit(
                self._register_count,
                limits.TEXT_REGISTERS,
                "steps of delay in all",
                self._document.get_location(offset),
            )

    def _get_delayed_signal(self, name: str, delay: int, offset: int) -> Any:
        """Return the expression for `name` delayed by `delay` steps. `offset` locates limit errors."""
        delay_line = self._delay_lines.get(name) or self._delay_lines.setdefault(name, [Symbol(name)])
        if delay >= len(delay_line):
            self._count_registers(delay, delay + 1 - len(delay_line), offset)
        while delay >= len(delay_line):
            start = self._consume_start_value(name, -len(delay_line))
            if len(delay_line) > 1 and delay_line[-1].args[2] == start:
                signal, steps = delay_line[-1].args[0], int(delay_line[-1].args[1]) + 1
            else:
                signal, steps = delay_line[-1], 1
            delay_line.append(create_unevaluated(Delay, signal, Integer(steps), Integer(start)))
        return delay_line[delay]

    def _translate_body(self, name: str, current_step: int) -> Any:
        """Return the expression for the right side of `name`, with time offsets relative to `current_step`."""
        stack: list[Any] = []
        for node in self._nodes[name]:
            if node.operator == "name":
                stack.append(
                    self._get_delayed_signal(node.value.name, current_step - node.value.steps, node.value.offset)
                )
            elif node.operator != "group":
                first = len(stack) - len(node.operands)
                if node.operator == "delay":
                    self._count_registers(node.value[0], node.value[0], self._definition_by_name[name].offset)
                stack[first:] = [_apply_operator(node, stack[first:])]
        return stack[0]


def _apply_operator(node: Node, operands: list[Any]) -> Any:
    """Return the sympy expression for the operator of `node` over the translated `operands`."""
    match node.operator:
        case "constant":
            return S.true if node.value else S.false
        case "delay":
            return create_unevaluated(Delay, operands[0], *map(Integer, node.value))
        case "terms":
            return _translate_term_list(node.value, operands)
        case "compare":
            return _translate_comparison(node.value, operands)
        case "maj":
            return create_unevaluated(
                Ge, create_unevaluated(Add, *map(_to_indicator, operands)), Integer(math.ceil(len(operands) / 2))
            )
        case "atleast" | "atmost" | "exactly":
            return create_unevaluated(
                _RELATIONS[node.operator], create_unevaluated(Add, *map(_to_indicator, operands)), Integer(node.value)
            )
    return create_unevaluated(_OPERATORS[node.operator], *operands)


def _create_delay_line(signal: Any, start_values: Iterable[int]) -> Any:
    """Return `signal` delayed through one register for each of `start_values`."""
    for start, run in groupby(start_values):
        signal = create_unevaluated(Delay, signal, Integer(len([*run])), Integer(start))
    return signal


def _translate_term_list(term_list: TermList, inputs: list[Any]) -> Any:
    """Return the sum of minterms or product of maxterms `term_list` over the symbols `inputs`, with its don't cares."""
    literal_bits = [((create_unevaluated(Not, x), x), len(inputs) - 1 - index) for index, x in enumerate(inputs)]

    def build_terms(rows: list[int], maxterms: bool) -> Any:
        inner, outer, empty = (Or, And, S.true) if maxterms else (And, Or, S.false)
        terms_by_row = [
            create_unevaluated(inner, *[x[(row >> bit_position & 1) ^ maxterms] for x, bit_position in literal_bits])
            for row in rows
        ]
        return create_unevaluated(outer, *terms_by_row) if terms_by_row else empty

    value = build_terms(term_list.rows, term_list.maxterms)
    return (
        create_unevaluated(DontCare, value, build_terms(term_list.dont_care, False)) if term_list.dont_care else value
    )


def _translate_comparison(comparison: Comparison, operands: list[Any]) -> Any:
    """Return `comparison` as a sympy relation, or an `And` for a chain. Its sums index the translated `operands`."""

    def build_sum(side: Sum) -> Any:
        terms = [
            create_unevaluated(Mul, _to_rational(weight), _to_indicator(operands[index]))
            for index, weight in side.weights.items()
        ]
        return create_unevaluated(Add, *terms, _to_rational(side.constant))

    conditions = []
    for (left, right), relation in zip(pairwise(comparison.sides), comparison.relations, strict=True):
        if not left.weights:  # `2 <= a + b` is `a + b >= 2`
            left, right, relation = right, left, relation.translate(str.maketrans("<>", "><"))
        conditions.append(create_unevaluated(_RELATIONS[relation], build_sum(left), build_sum(right)))
    return conditions[0] if len(conditions) == 1 else create_unevaluated(And, *conditions)


def _to_rational(value: Fraction) -> Any:
    return Rational(value.numerator, value.denominator)


def _to_indicator(condition: Any) -> Any:
    """Return `condition` as the number 0 or 1. In a relation, a symbol already is such a number."""
    if isinstance(condition, Symbol):
        return condition
    from sympy import Piecewise, Tuple

    return create_unevaluated(
        Piecewise, create_unevaluated(Tuple, S.One, condition), create_unevaluated(Tuple, S.Zero, S.true)
    )
