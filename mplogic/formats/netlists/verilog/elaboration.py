"""Elaborate Verilog expressions into gates.

A value is a list of signals, least significant first, with leading zeros omitted. Sums are kept symbolic for as long as
possible, so a comparison of sums becomes one threshold gate.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from mplogic.base import limits
from mplogic.formats.netlists.netlist import GATES, Netlist, Operator
from mplogic.formats.netlists.verilog.expressions import Expression, Recursion, get_literal_bits, run_trampoline
from mplogic.graph.builder import GraphBuilder

Bits = list[Hashable]
WeightedSum = dict[Hashable, int]
"""A sum maps each signal to its weight. The constant term is the weight of `Elaborator.one`."""

_GATE_KINDS = {"&": "and", "|": "or", "^": "xor", "~^": "xnor", "^~": "xnor", "~&": "nand", "~|": "nor", "!": "nor"}
_COMPLEMENTS = {"nand": "and", "nor": "or", "xnor": "xor"}
_COMPARISONS = {">=": (1, 0), ">": (1, 1), "<=": (-1, 0), "<": (-1, 1)}
"""Each comparison is `sign * (left - right) >= margin`, stored as (sign, margin)."""


@dataclass
class ExpansionBudget:
    """The number of wires that a file's modules may expand to. A short expression can describe billions."""

    limit: int
    consumed: int = 0


class Elaborator:
    """Adds the gates for expressions to `netlist`, and charges them to `budget`."""

    def __init__(self, netlist: Netlist, budget: ExpansionBudget) -> None:
        self.line = 1
        """This is the line number of the statement that is being elaborated."""
        self.zero = netlist.add_anonymous_gate(GATES["or"], [], 1)
        self.one = netlist.add_anonymous_gate(GATES["and"], [], 1)
        self._netlist = netlist
        self._budget = budget

    def elaborate_expression(self, node: Expression, width: int) -> Bits:
        """Return the value of `node` as exactly `width` bits, truncated or extended as in an assignment."""
        self.consume_budget(width)
        bits = (
            node.operands[:width]
            if node.operator == "wires"
            else run_trampoline(self._compute_bits(node, max(width, node.width)))
        )
        return [*bits[:width], *[self.zero] * (width - len(bits))]

    def consume_budget(self, wire_count: int) -> None:
        """Charge `wire_count` wires to the budget, and raise `LimitError` if it is exceeded."""
        budget = self._budget
        budget.consumed += wire_count
        if budget.consumed > budget.limit:
            location = self._netlist.file.get_location(self.line)
            limits.check_limit(
                budget.consumed, budget.limit, "wires once vectors and arithmetic are expanded", location
            )

    def _compute_bits(self, node: Expression, width: int) -> Recursion[Bits]:
        """Return the value of `node` in a context of `width` bits, which is at least `node.width`."""
        operator, operands = node.operator, node.operands
        if operator == "wires":
            self.consume_budget(len(operands))
            return list(operands[:])
        if operator == "number":
            self.consume_budget(len(literal_bits := get_literal_bits(node)))
            constants = {
                "0": self.zero,
                "1": self.one,
                "x": self._create_unknown_bit() if "x" in literal_bits else None,
            }
            return [constants[bit] for bit in literal_bits]
        if operator in ("+", "*", "u-"):
            return self._build_adder((yield self._compute_sum(node, width)), width)
        if operator in _COMPARISONS:
            return [(yield self._build_comparison(node))]
        values = []
        for operand, operand_width in zip(
            operands[operator == "join" :], _compute_operand_widths(node, width), strict=True
        ):
            values.append((yield self._compute_bits(operand, operand_width)))
        return self._apply_operator(node, values, width)

    def _apply_operator(self, node: Expression, values: list[Bits], width: int) -> Bits:
        """Return the result of the non-arithmetic operator of `node`, given the `values` of its operands."""
        operator = node.operator
        if operator in ("&", "|", "^"):
            return [self._build_gate(_GATE_KINDS[operator], column) for column in self._zip_bits(values)]
        if operator in ("u~", "~^", "^~"):
            return [
                self._build_gate("xnor", column)
                for column in self._zip_bits([self._zero_extend(value, width) for value in values])
            ]
        if operator[0] == "u":
            return [self._build_gate(_GATE_KINDS[operator[1:]], self._zero_extend(values[0], node.operands[0].width))]
        if operator in ("&&", "||"):
            return [self._build_gate(_GATE_KINDS[operator[0]], [self._build_gate("or", value) for value in values])]
        if operator == "?":
            return self._build_mux(self._build_gate("or", values[0]), values[1], values[2])
        if operator == "join":
            self.consume_budget(node.width)
            parts = zip(values, node.operands[1:], strict=True)
            return [bit for value, part in parts for bit in self._zero_extend(value, part.width)] * node.operands[0]
        if operator[0] in "=!":
            return [
                self._build_gate(
                    "nor" if operator[0] == "=" else "or",
                    [self._build_gate("xor", column) for column in self._zip_bits(values)],
                )
            ]
        return self._build_shifter(values[0], values[1], width, is_left_shift=operator[0] == "<")

    def _build_shifter(self, bits: Bits, amount: Bits, width: int, is_left_shift: bool) -> Bits:
        """Return `bits` shifted by the variable `amount`, using a barrel shifter."""
        for bit_position, bit in enumerate(amount):
            distance = min(1 << bit_position, width)
            shifted = ([self.zero] * distance + bits)[:width] if is_left_shift else bits[distance:]
            bits = self._build_mux(bit, shifted, bits)
        return bits

    def _build_mux(self, condition: Hashable, if_true: Bits, if_false: Bits) -> Bits:
        self.consume_budget(len(if_true) + len(if_false))
        if condition in (self.zero, self.one):
            return if_true if condition is self.one else if_false
        negated_condition = self._build_gate("nor", [condition])
        return [
            self._build_gate(
                "or", [self._build_gate("and", [condition, a]), self._build_gate("and", [negated_condition, b])]
            )
            for a, b in self._zip_bits([if_true, if_false])
        ]

    def _compute_sum(self, node: Expression, width: int) -> Recursion[WeightedSum]:
        """Return a weighted sum that equals the value of `node` modulo `2 ** width`."""
        if node.operator not in ("+", "*", "u-"):
            return self._convert_bits_to_sum((yield self._compute_bits(node, width)))
        sums = []
        for operand in node.operands:
            sums.append((yield self._compute_sum(operand, width)))
        if node.operator != "*":
            return self._collect_terms(
                (x, -w if node.operator == "u-" else w) for part in sums for x, w in part.items()
            )
        self.consume_budget(len(sums[0]) * len(sums[1]) * (1 + width // 256))
        products = ((a, b, u * v) for a, u in sums[0].items() for b, v in sums[1].items())
        return self._collect_terms(
            (self._build_gate("and", [a, b]), w % (1 << width)) for a, b, w in products if w % (1 << width)
        )

    def _build_comparison(self, node: Expression) -> Recursion[Hashable]:
        """Return the signal for the comparison `node`: a threshold gate, or an adder if its weights are too large."""
        width, sides = max(operand.width for operand in node.operands), []
        for operand in node.operands:
            side = yield self._compute_sum(operand, width)
            can_overflow = min(side.values(), default=0) < 0 or sum(side.values()) >> width
            sides.append(self._convert_bits_to_sum(self._build_adder(side, width)) if can_overflow else side)
        sign, margin = _COMPARISONS[node.operator]
        terms = [(x, factor * w) for side, factor in zip(sides, (sign, -sign), strict=True) for x, w in side.items()]
        difference = self._collect_terms([*terms, (self.one, -margin)])
        if sum(map(abs, difference.values())) > limits.WEIGHT_SUM:
            return self._build_adder(self._collect_terms([*difference.items(), (self.one, 1 << width)]), width + 1)[
                width
            ]
        threshold = -difference.pop(self.one, 0)
        weights = list(difference.values())
        return self._add_gate(
            lambda builder, literals: builder.create_threshold(literals, weights, threshold), list(difference)
        )

    def _build_adder(self, terms: WeightedSum, width: int) -> Bits:
        """Return the low `width` bits of the sum `terms`, by compressing each column with full adders."""
        columns: dict[int, deque[Hashable]] = defaultdict(deque)
        constant = sum(weight for signal, weight in terms.items() if signal is self.one or weight < 0)
        for signal, weight in (terms | {self.one: constant % (1 << width)}).items():
            bit, remaining_weight = self._build_gate("nor", [signal]) if weight < 0 else signal, abs(weight)
            self.consume_budget(remaining_weight.bit_count() * (1 + width // 256))
            while remaining_weight:
                columns[(remaining_weight & -remaining_weight).bit_length() - 1].append(bit)
                remaining_weight &= remaining_weight - 1
        self.consume_budget(width)
        for bit_position in range(width):
            column = columns[bit_position]
            while len(column) > 1:
                addends = [column.popleft() for _ in range(min(len(column), 3))]
                column.append(self._build_gate("xor", addends))
                columns[bit_position + 1].append(self._add_gate(_build_carry, addends))
        return [columns[bit_position][0] if columns[bit_position] else self.zero for bit_position in range(width)]

    def _convert_bits_to_sum(self, bits: Bits) -> WeightedSum:
        self.consume_budget(len(bits) ** 2 // 2048)  # The weights themselves are big integers.
        return self._collect_terms((bit, 1 << bit_position) for bit_position, bit in enumerate(bits))

    def _collect_terms(self, terms: Iterable[tuple[Hashable, int]]) -> WeightedSum:
        """Return `terms` with the weights of equal signals added, and zero terms removed."""
        total: WeightedSum = defaultdict(int)
        for signal, weight in terms:
            total[signal] += weight
        self.consume_budget(len(total))
        return {signal: weight for signal, weight in total.items() if weight and signal is not self.zero}

    def _build_gate(self, kind: str, sources: Sequence[Hashable]) -> Hashable:
        """Return the signal for the gate `kind` over `sources`. Fold constants, as an unsized number has 32 bits."""
        zero, one = self.zero, self.one
        is_complemented, kind = kind in _COMPLEMENTS, _COMPLEMENTS.get(kind, kind)
        variable_sources = [source for source in sources if source is not zero and source is not one]
        if kind == "xor":
            is_complemented ^= sources.count(one) % 2 == 1
        elif (one if kind == "or" else zero) in sources:
            return one if (kind == "or") != is_complemented else zero
        if not variable_sources:
            return one if (kind == "and") != is_complemented else zero
        if len(variable_sources) == 1 and not is_complemented:
            return variable_sources[0]
        return self._add_gate(
            GATES[{"and": "nand", "or": "nor", "xor": "xnor"}[kind] if is_complemented else kind], variable_sources
        )

    def _add_gate(self, operator: Operator, sources: Sequence[Hashable]) -> Hashable:
        self.consume_budget(1 + len(sources))
        return self._netlist.add_anonymous_gate(operator, sources, self.line)

    def _create_unknown_bit(self) -> Hashable:
        """Return a signal for an x or z bit. It raises `InputError` only if an output depends on it."""
        file, line = self._netlist.file, self.line

        def raise_error(builder: GraphBuilder, literals: list[int]) -> int:
            raise file.make_error("the values x and z are not supported: every signal is 0 or 1", line)

        return self._add_gate(raise_error, [])

    def _zip_bits(self, values: list[Bits]) -> Iterable[tuple[Hashable, ...]]:
        """Return one tuple per bit position of `values`, which are zero-extended to equal length."""
        self.consume_budget(len(values) * max(map(len, values)))
        return zip_longest(*values, fillvalue=self.zero)

    def _zero_extend(self, bits: Bits, width: int) -> Bits:
        self.consume_budget(width - len(bits))
        return bits + [self.zero] * (width - len(bits))


def _compute_operand_widths(node: Expression, width: int) -> list[int]:
    """Return the width at which each operand of `node` is evaluated: the context's `width`, or self-determined."""
    operator, operands = node.operator, node.operands[node.operator == "join" :]
    self_widths = [operand.width for operand in operands]
    if operator in ("&", "|", "^", "~^", "^~", "u~"):
        return [width] * len(self_widths)
    if operator == "?":
        return [self_widths[0], width, width]
    if operator[0] in "=!":
        return [max(self_widths)] * 2
    return [width, self_widths[1]] if operator[0] in "<>" else self_widths


def _build_carry(builder: GraphBuilder, literals: list[int]) -> int:
    """Return the carry of a half or full adder over two or three `literals`."""
    return builder.create_and(literals) if len(literals) == 2 else builder.create_threshold(literals, [1, 1, 1], 2)
