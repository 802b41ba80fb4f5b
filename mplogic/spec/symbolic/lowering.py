"""Lower sympy expressions to the logic graph, one gate per operator. Parsed text takes this path too."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

from sympy.core import Add, Expr, Mul, S, Symbol
from sympy.logic import boolalg

from mplogic.base import limits
from mplogic.base.errors import InputError, Location
from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import FALSE, Graph
from mplogic.spec.symbolic.operators import Delay, DontCare

_GateFactory = Callable[[GraphBuilder, list[int]], int]
_Term = tuple[Fraction, list[Any]]
"""A weight and the truth values whose product it multiplies. A constant has no factors."""


class ErrorLocator:
    """Maps errors to source locations. sympy expressions have none; the text reader overrides these methods."""

    def locate_definition(self, name: str) -> Location | None:
        """Return the location of the definition of `name`, or None if it is unknown."""
        return None

    def create_loop_error(self, message: str, names: Sequence[str]) -> InputError:
        """Return the error for the combinational loop `names`, in which each reads the next, cyclically."""
        return InputError(f"{message}; use Delay, or another name for the output")


def lower_definitions(
    definitions: Mapping[str, Any], inputs: Sequence[str], outputs: Sequence[str], locator: ErrorLocator | None = None
) -> tuple[Graph, Graph | None, tuple[str, ...]]:
    """Return the logic graph of `outputs`, their don't-care graph or None, and the register names (`Spec.registers`).

    Each symbol in `definitions` is one of `inputs` or refers to another definition. `locator` adds locations to errors.

    >>> from sympy.abc import a, b
    >>> lower_definitions({"y": a & ~b}, ["a", "b"], ["y"])[0].fanin.tolist()
    [2, 5]
    """
    dont_care_conditions = {name: root.args[1] for name, root in definitions.items() if isinstance(root, DontCare)}
    definitions = {name: root.args[0] if name in dont_care_conditions else root for name, root in definitions.items()}
    locator = locator or ErrorLocator()
    lowering = _Lowering(definitions, inputs, locator)
    literals = {name: lowering.lower_expression(root, name) for name, root in definitions.items()}
    logic = lowering.build_graph([literals[name] for name in outputs])
    registers = lowering.get_register_names()
    if not dont_care_conditions:
        return logic, None, registers
    lowering = _Lowering(definitions, inputs, locator, extra_input_count=logic.delay_count)
    dont_care = lowering.build_graph(
        [
            lowering.lower_expression(dont_care_conditions[name], name) if name in dont_care_conditions else FALSE
            for name in outputs
        ]
    )
    if dont_care.delay_count:
        raise InputError("don't-care conditions may depend only on current inputs, not on past values")
    return logic, dont_care, registers


class _Lowering:
    """Lowers expressions iteratively and memoizes them by `id`, since they may be deep and may share subexpressions."""

    def __init__(
        self, definitions: Mapping[str, Any], inputs: Sequence[str], locator: ErrorLocator, extra_input_count: int = 0
    ) -> None:
        self._builder = GraphBuilder()
        self._definitions, self._locator = definitions, locator
        self._inputs = {name: self._builder.create_input() for name in inputs}
        for _ in range(extra_input_count):
            self._builder.create_input()
        self._literals: dict[int, int] = {}
        self._visited: list[Any] = []
        """Keeps each id from being given to another object."""
        self._registers: dict[tuple[str | int, int], int] = {}
        self._undriven: list[tuple[int, Any, str]] = []

    def build_graph(self, outputs: list[int]) -> Graph:
        """Connect the inputs of all registers, and return the graph with the literals `outputs`."""
        for register, signal, definition_name in self._undriven:  # the list grows during iteration
            self._builder.connect_delay(register, self.lower_expression(signal, definition_name))
        return self._builder.build_graph(outputs)

    def get_register_names(self) -> tuple[str, ...]:
        """Return the name of each register, as in `Spec.registers`.

        A definition that is a delayed expression names the first register of that delay line. Any other definition `q`
        names the register of its previous value, `q(t-1)`.
        """
        name_by_signal: dict[str | int, str] = {}
        for name, root in self._definitions.items():
            signal = root
            while isinstance(signal, Delay):
                signal = signal.args[0]
            is_register = signal is not root and not isinstance(signal, Symbol)
            name_by_signal |= {id(signal): name} if is_register else {name: f"{name}(t-1)"}
        names = {
            register: name_by_signal.get(key, "")
            for (key, _), register in self._registers.items()
            if key not in self._inputs
        }
        return tuple(names.get(register, "") for register in self._builder.delays)

    def lower_expression(self, root: Any, definition_name: str) -> int:
        """Return the literal of `root`, which is part of the definition of `definition_name`."""
        literals, inputs = self._literals, self._inputs
        # The definitions that enclose the current node, outermost first.
        open_definitions = (
            {definition_name: None}
            if root is self._definitions[definition_name] and definition_name not in inputs
            else {}
        )
        pending: list[tuple[Any, Sequence[Any] | None]] = [(root, None)]
        while pending:
            node, operands = pending.pop()
            if id(node) in literals:
                continue
            if isinstance(node, Symbol):
                if node.name in inputs:
                    literal = inputs[node.name]
                elif operands:
                    literal = literals[id(operands[0])]
                    open_definitions.popitem()
                elif node.name in open_definitions:
                    raise self._create_loop_error([*open_definitions][[*open_definitions].index(node.name) :])
                else:
                    open_definitions[node.name], definition = None, self._definitions[node.name]
                    pending += [(node, [definition]), (definition, None)]
                    continue
            elif operands is None:
                operands = _get_operands(node)
                pending.append((node, operands))
                pending += [(operand, None) for operand in reversed(operands) if id(operand) not in literals]
                continue
            else:
                try:
                    literal = self._lower_node(node, [literals[id(operand)] for operand in operands], definition_name)
                except InputError as error:
                    raise type(error)(
                        error.message,
                        self._locator.locate_definition(next(reversed(open_definitions), definition_name)),
                    ) from None
            literals[id(node)] = literal
            self._visited.append(node)
        return literals[id(root)]

    def _create_loop_error(self, names: list[str]) -> InputError:
        path = " -> ".join([*names[:10], *["..."] * (len(names) > 10), names[0]])
        return self._locator.create_loop_error(f"the loop {path} has no delay", names)

    def _lower_node(self, node: Any, operands: list[int], definition_name: str) -> int:
        """Return the literal of `node`, whose operands are already lowered to the literals `operands`."""
        builder = self._builder
        if create_gate := _get_gate_factory(node.__class__):
            return create_gate(builder, operands)
        if isinstance(node, Delay):
            return self._lower_delay(node, operands, definition_name)
        if node.is_Relational and _is_logical(node):
            return _create_equivalence(builder, operands) ^ (node.rel_op == "!=")
        if node.is_Relational:
            return self._lower_relation(node, operands)
        if isinstance(node, boolalg.BooleanAtom) or node is S.Zero or node is S.One:
            return int(bool(node))
        if isinstance(node, DontCare):
            raise InputError("don't cares must apply to a whole output, not to a subexpression")
        suggestion = "; write | for OR and & for AND" if isinstance(node, Add | Mul) else ""
        raise InputError(f"{_format_node(node)} is not Boolean logic{suggestion}")

    def _lower_relation(self, relation: Any, operands: list[int]) -> int:
        """Return the literal of an arithmetic `relation`, whose terms' factors have the literals `operands`."""
        literals, terms, bound = iter(operands), [], Fraction(0)
        for weight, factors in _collect_terms(relation):
            product = [next(literals) for _ in factors]
            if product:
                terms.append((product[0] if len(product) == 1 else self._builder.create_and(product), weight))
            else:
                bound -= weight
        return _create_comparison(self._builder, terms, relation.rel_op, bound)

    def _lower_delay(self, delay: Any, operands: list[int], definition_name: str) -> int:
        """Return the literal of `delay`.

        Each signal has one delay line. Its first register is connected last, so that the signal may depend on it.
        """
        signal, steps, start = delay.args[0], int(delay.args[1]), int(delay.args[2])
        if operands:
            return self._builder.create_delay_line(operands[0], steps, start)
        key = signal.name if isinstance(signal, Symbol) else id(signal), start
        if key not in self._registers:
            self._registers[key] = self._builder.create_delay(start)
            self._undriven.append((self._registers[key], signal, definition_name))
        return self._builder.create_delay_line(self._registers[key], steps - 1, start)


def _get_operands(node: Any) -> Sequence[Any]:
    """Return the subexpressions that must be lowered before `node`."""
    if _get_gate_factory(node.__class__):
        return node.args
    if node.is_Relational:
        return node.args if _is_logical(node) else [factor for _, factors in _collect_terms(node) for factor in factors]
    return node.args[:1] if isinstance(node, Delay) and isinstance(node.args[0], Delay) else ()


def _is_logical(relation: Any) -> bool:
    """Return whether `relation` is `Eq` or `Ne` between truth values rather than numbers."""
    return relation.rel_op in ("==", "!=") and all(isinstance(side, boolalg.Boolean) for side in relation.args)


def _collect_terms(relation: Any) -> list[_Term]:
    """Return the terms of the left side of `relation` minus its right side."""
    terms: list[_Term] = []
    pending = [(relation.args[1], Fraction(-1)), (relation.args[0], Fraction(1))]
    while pending:
        term, weight = pending.pop()
        if not isinstance(term, Expr):
            raise InputError(f"{_format_node(term)} cannot be compared with a number")
        factors = []
        for factor in Mul.make_args(term):
            if factor.is_Rational or factor.is_Float and factor.is_finite:
                weight *= Fraction(str(factor)) if factor.is_Float else Fraction(factor.p, factor.q)
            else:
                factors.append(factor)
        if len(factors) == 1 and factors[0].is_Add:
            pending += [(part, weight) for part in reversed(factors[0].args)]
        else:
            terms.append((weight, [_extract_condition(factor) for factor in factors]))
    return terms


def _extract_condition(factor: Any) -> Any:
    """Return the condition of `Piecewise((1, condition), (0, True))`, or `factor` itself if it is a symbol."""
    if factor.is_Piecewise and len(factor.args) == 2:
        (one, condition), (zero, otherwise) = (piece.args for piece in factor.args)
        if one is S.One and zero is S.Zero and otherwise is S.true:
            return condition
    if not isinstance(factor, Symbol):
        raise InputError(
            f"a relation must be a weighted sum of symbols with rational weights, got {_format_node(factor)}"
        )
    return factor


def _format_node(node: Any) -> str:
    """Return `node` as text for an error message, abbreviated if it is nested."""
    return str(node) if all(not argument.args for argument in node.args) else f"{type(node).__name__}(...)"


def _create_equivalence(builder: GraphBuilder, literals: list[int]) -> int:
    """Return a literal that is true when all `literals` have the same value."""
    if len(literals) == 2:
        return builder.create_xor(literals) ^ 1
    return builder.create_or([builder.create_and(literals), builder.create_and([literal ^ 1 for literal in literals])])


def _create_comparison(
    builder: GraphBuilder, terms: Iterable[tuple[int, Fraction]], relation: str, bound: Fraction
) -> int:
    """Return the literal of `sum(weight * literal) relation bound` for (literal, weight) `terms`, scaled to integers.

    >>> builder = GraphBuilder()
    >>> terms = [(builder.create_input(), Fraction("0.1")), (builder.create_input(), Fraction("0.7"))]
    >>> graph = builder.build_graph([_create_comparison(builder, terms, ">=", Fraction("0.8"))])
    >>> graph.weight.tolist(), int(graph.threshold[-1])
    ([1, 7], 8)
    """
    terms, scale = list(terms), bound.denominator
    for _, weight in terms:
        scale = math.lcm(scale, weight.denominator)
        limits.check_limit(scale, limits.WEIGHT_SUM, "as the common denominator of one unit's weights")
    weights: dict[int, int] = {}
    for literal, weight in terms:
        weights[literal] = weights.get(literal, 0) + int(weight * scale)
    threshold = int(bound * scale)

    def create_inequality(sign: int, is_strict: bool) -> int:
        return builder.create_threshold(
            weights, [sign * weight for weight in weights.values()], sign * threshold + is_strict
        )

    if relation in ("==", "!="):
        return builder.create_and([create_inequality(1, False), create_inequality(1, True) ^ 1]) ^ (relation == "!=")
    return create_inequality(1 if relation[0] == ">" else -1, relation in "<>")


_GATE_FACTORIES: dict[type, _GateFactory] = {
    boolalg.And: GraphBuilder.create_and,
    boolalg.Or: GraphBuilder.create_or,
    boolalg.Xor: GraphBuilder.create_xor,
    boolalg.Not: lambda builder, xs: xs[0] ^ 1,
    boolalg.Nand: lambda builder, xs: builder.create_and(xs) ^ 1,
    boolalg.Nor: lambda builder, xs: builder.create_or(xs) ^ 1,
    boolalg.Xnor: lambda builder, xs: builder.create_xor(xs) ^ 1,
    boolalg.Implies: lambda builder, xs: builder.create_or([xs[0] ^ 1, xs[1]]),
    boolalg.Equivalent: _create_equivalence,
    boolalg.ITE: lambda builder, xs: builder.create_ite(*xs),
    boolalg.Exclusive: lambda builder, xs: _create_comparison(
        builder, [(x, Fraction(1)) for x in xs], "<=", Fraction(1)
    ),
}


@cache
def _get_gate_factory(operator: type) -> _GateFactory | None:
    """Return the function that builds the sympy class `operator`, or None if that is not a logic gate."""
    return next((_GATE_FACTORIES[base] for base in operator.__mro__ if base in _GATE_FACTORIES), None)
