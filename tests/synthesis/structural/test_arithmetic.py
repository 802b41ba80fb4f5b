"""Sums, products and comparisons in several architectures, checked against Python's integer arithmetic."""

import operator
from collections import deque

import numpy as np
import pytest

import mplogic
from mplogic.graph.builder import GraphBuilder
from mplogic.simulation.evaluate import evaluate_rows
from mplogic.spec.spec import Spec
from mplogic.synthesis.structural.arithmetic import heaps, word_rebuilder
from mplogic.synthesis.structural.arithmetic.word_detection import FiniteDifferenceSearch


class Circuit:
    """Builds arithmetic from two-input gates. A number is a list of literals, the least significant bit first."""

    def __init__(self, *widths):
        self.builder, self.widths = GraphBuilder(), widths
        self.numbers = [[self.builder.create_input() for _ in range(width)] for width in widths]

    def create_and(self, a, b):
        return self.builder.create_and([a, b])

    def create_or(self, a, b):
        return self.builder.create_or([a, b])

    def create_xor(self, a, b):
        return self.create_or(self.create_and(a, b ^ 1), self.create_and(a ^ 1, b))

    def create_mux(self, select, on, off):
        return self.create_or(self.create_and(select, on), self.create_and(select ^ 1, off))

    def create_full_adder(self, a, b, c=0):
        half = self.create_xor(a, b)
        return self.create_xor(half, c), self.create_or(self.create_and(a, b), self.create_and(half, c))

    def add_ripple_carry(self, a, b, carry=0):
        bits = []
        for x, y in zip(a, b, strict=True):
            total, carry = self.create_full_adder(x, y, carry)
            bits.append(total)
        return [*bits, carry]

    def add_parallel_prefix(self, a, b, carry=0):
        """Return the sum bits of a Kogge-Stone adder."""
        halves = list(map(self.create_xor, a, b))
        generates, propagates, span = [carry, *map(self.create_and, a, b)], [0, *halves], 1
        while span < len(generates):
            generates[span:] = map(
                self.create_or, generates[span:], list(map(self.create_and, propagates[span:], generates))
            )
            propagates[span:] = list(map(self.create_and, propagates[span:], propagates))
            span *= 2
        return [*map(self.create_xor, halves, generates), generates[-1]]

    def add_carry_select(self, a, b, carry=0):
        """Return the sum bits of a carry-select adder, in which most carries do not exist as signals."""
        bits = []
        for first in range(0, len(a), 4):
            off, on = (
                self.add_ripple_carry(a[first : first + 4], b[first : first + 4], assumed_carry)
                for assumed_carry in (0, 1)
            )
            *sum_bits, carry = [self.create_mux(carry, x, y) for x, y in zip(on, off, strict=True)]
            bits += sum_bits
        return [*bits, carry]

    def sum_terms(self, terms, width, last_adder):
        """Return the sum of the (literal, column) pairs `terms`, from a full-adder tree and then `last_adder`."""
        columns = [deque(x for x, position in terms if position == column) for column in range(width + 1)]
        for position, column in enumerate(columns[:width]):
            while len(column) > 2:
                total, carry = self.create_full_adder(column.popleft(), column.popleft(), column.popleft())
                column.append(total)
                columns[position + 1].append(carry)
        rows = [[[*column, 0, 0][row] for column in columns[:width]] for row in (0, 1)]
        return getattr(self, last_adder)(*rows)[:width]

    def create_partial_products(self, a, b):
        return [(self.create_and(x, y), i + j) for i, x in enumerate(a) for j, y in enumerate(b)]

    def create_booth_terms(self, a, b, width):
        """Return the terms of a radix-4 Booth product. Each row is -2 to 2 times `a`."""
        terms, digits, a = [], [0, *b, 0, 0], [*a, *[0] * width]
        for row in range(0, len(b) + 1, 2):
            low, middle, sign = digits[row : row + 3]
            once = self.create_xor(low, middle)
            twice = self.create_and(once ^ 1, self.create_xor(middle, sign))
            for position in range(width - row):
                bit = self.create_or(
                    self.create_and(once, a[position]), self.create_and(twice, a[position - 1] if position else 0)
                )
                terms.append((self.create_xor(bit, sign), row + position))
            terms.append((sign, row))
        return terms

    def compare_numbers(self, a, b):
        """Return the literals for `a > b` and `a == b`, built as a tree."""
        if len(a) == 1:
            return self.create_and(a[0], b[0] ^ 1), self.create_xor(a[0], b[0]) ^ 1
        half = len(a) // 2
        (low, same_low), (high, same_high) = (
            self.compare_numbers(a[:half], b[:half]),
            self.compare_numbers(a[half:], b[half:]),
        )
        return self.create_or(high, self.create_and(same_high, low)), self.create_and(same_high, same_low)

    def to_spec(self, outputs):
        names = tuple(f"x{i}" for i in range(sum(self.widths))), tuple(f"y{i}" for i in range(len(outputs)))
        return Spec(*names, self.builder.build_graph(outputs))

    def compile_outputs(self, outputs, function, **options):
        return compile_and_check(self.to_spec(outputs), self.widths, function, **options)


def compile_and_check(source, widths, function, **options):
    """Return the net for `source`, asserting that its rewrites prove it and that it computes `function`.

    Half of the rows have nearly equal operands.
    """
    net = mplogic.compile(source, **{"model": "threshold", "effort": "fast"} | options)
    assert "rewrites" in net.report.verdict.method
    rng = np.random.default_rng(0)
    operands = [rng.random((400, width)) < np.linspace(0, 1, 400)[:, None] for width in widths]
    if len(widths) > 1 and widths[0] == widths[1]:
        operands[1][::2] = operands[0][::2] ^ (rng.random((200, widths[0])) < 1 / widths[0])
    expected = [
        int(function(*numbers)) % 2 ** len(net.outputs) for numbers in zip(*map(decode_numbers, operands), strict=True)
    ]
    assert decode_numbers(evaluate_rows(net, np.hstack(operands))) == expected
    return net


def decode_numbers(rows):
    return [sum(int(bit) << position for position, bit in enumerate(row)) for row in rows]


def to_signed(number, width):
    return number - (number >> width - 1 << width)


def count_adder_units(width):
    """Return the expected unit count: eight for each block of seven columns."""
    return width + -(-width // 7)


@pytest.mark.parametrize("architecture", ["add_ripple_carry", "add_parallel_prefix", "add_carry_select"])
@pytest.mark.parametrize("width", [13, 40])
def test_an_adder_takes_eight_units_for_seven_bits(architecture, width):
    circuit = Circuit(width, width)
    net = circuit.compile_outputs(getattr(circuit, architecture)(*circuit.numbers), operator.add, effort="normal")
    assert len(net.units) <= count_adder_units(width)


@pytest.mark.parametrize("architecture", ["add_ripple_carry", "add_parallel_prefix"])
def test_a_subtractor_takes_eight_units_for_seven_bits(architecture):
    circuit = Circuit(19, 19)
    a, b = circuit.numbers
    net = circuit.compile_outputs(getattr(circuit, architecture)(a, [x ^ 1 for x in b], 1)[:-1], operator.sub)
    assert len(net.units) <= count_adder_units(19)


@pytest.mark.parametrize("last_adder", ["add_ripple_carry", "add_parallel_prefix", "add_carry_select"])
@pytest.mark.parametrize("widths", [(10, 10), (14, 5)])
def test_a_multiplier_takes_its_products_and_few_units_more(last_adder, widths):
    circuit = Circuit(*widths)
    bits = circuit.sum_terms(circuit.create_partial_products(*circuit.numbers), sum(widths), last_adder)
    net = circuit.compile_outputs(bits, operator.mul, effort="normal")
    assert len(net.units) <= widths[0] * widths[1] + 1.6 * sum(widths)


def test_a_booth_multiplier_takes_its_products_and_few_units_more():
    circuit = Circuit(9, 9)
    bits = circuit.sum_terms(circuit.create_booth_terms(*circuit.numbers, 18), 18, "add_ripple_carry")
    assert len(circuit.compile_outputs(bits, operator.mul, effort="normal").units) <= 81 + 1.6 * 18


def test_a_signed_multiplier_takes_its_products_and_few_units_more():
    circuit = Circuit(9, 9)
    a, b = ([*number, *number[-1:] * 9] for number in circuit.numbers)
    bits = circuit.sum_terms(circuit.create_partial_products(a, b), 18, "add_ripple_carry")
    net = circuit.compile_outputs(bits, lambda a, b: to_signed(a, 9) * to_signed(b, 9), effort="normal")
    assert len(net.units) <= 81 + 1.8 * 18


@pytest.mark.parametrize(
    ("widths", "width", "expression", "function", "max_units"),
    [
        ((9, 9, 17), 19, "a * b + c", lambda a, b, c: a * b + c, 81 + 31),
        ((17,), 34, "a * a", lambda a: a * a, 17 * 8 + 57),
        ((21,), 30, "a * 30'd365 + 30'd12345", lambda a: a * 365 + 12345, 48),
        ((9, 9, 9), 11, "a - b + c", lambda a, b, c: a - b + c, 14),
        ((23, 1), 24, "a + b", operator.add, 28),
        ((10, 10), 10, "{10'd0, a} * b >> 10", lambda a, b: a * b >> 10, 100 + 25),
        ((17, 17), 17, "a < b ? a : b", min, 3 + 2 * 17),
    ],
)
def test_verilog_operators(tmp_path, widths, width, expression, function, max_units):
    ports = "".join(f"input [{size - 1}:0] {name}, " for name, size in zip("abc", widths, strict=False))
    path = tmp_path / "sum.v"
    path.write_text(f"module sum({ports}output [{width - 1}:0] y);\nassign y = {expression};\nendmodule\n")
    spec = mplogic.read(path)
    lowest_first = [f"{name}[{i}]" for name, size in zip("abc", widths, strict=False) for i in range(size)]
    circuit = Circuit(*widths)
    literal = dict(zip(lowest_first, [x for number in circuit.numbers for x in number], strict=True))
    outputs = circuit.builder.add_graph(
        spec.logic, [literal.get(name) or literal[f"{name}[0]"] for name in spec.inputs]
    )
    assert len(circuit.compile_outputs(outputs[::-1], function, effort="normal").units) <= max_units


@pytest.mark.parametrize("script", ["if -K 6 -a; mfs", "dch; if -K 4", "dc2; dc2"])
def test_a_multiplier_is_recognized_after_abc_restructures_it(run_tool, tmp_path, script):
    run_tool("berkeley-abc", "-q", f"gen -m -N 9 plain.blif; read plain.blif; strash; {script}; write_blif mixed.blif")
    assert len(compile_and_check(tmp_path / "mixed.blif", (9, 9), operator.mul, effort="normal").units) <= 81 + 1.6 * 18


def test_a_sum_without_its_carries_is_found_by_a_reference(monkeypatch):
    results, with_reference = [], word_rebuilder.try_restore_adder_tree
    monkeypatch.setattr(
        word_rebuilder, "try_restore_adder_tree", lambda *args: results.append(with_reference(*args)) or results[-1]
    )
    circuit = Circuit(24, 24, 24)
    terms = [(x, position) for number in circuit.numbers for position, x in enumerate(number)]
    net = circuit.compile_outputs(
        circuit.sum_terms(terms, 26, "add_carry_select"), lambda *numbers: sum(numbers), effort="normal"
    )
    assert results == [True]
    assert len(net.units) <= 26 + 2 * 4


@pytest.mark.parametrize("width", [16, 27, 64])
@pytest.mark.parametrize("or_equal", [False, True])
def test_a_comparison_takes_a_unit_for_eight_bits(width, or_equal):
    circuit = Circuit(width, width)
    above, equal = circuit.compare_numbers(*circuit.numbers)
    output, function = (circuit.create_or(above, equal), operator.ge) if or_equal else (above, operator.gt)
    assert len(circuit.compile_outputs([output], function).units) == -(-width // 8)


def test_a_signed_comparison_by_subtraction_takes_a_unit_for_eight_bits():
    circuit = Circuit(24, 24)
    a, b = ([*number, number[-1]] for number in circuit.numbers)
    sign = circuit.add_parallel_prefix(a, [x ^ 1 for x in b], 1)[-2]
    assert len(circuit.compile_outputs([sign], lambda a, b: to_signed(a, 24) < to_signed(b, 24)).units) == 3


def test_a_comparison_takes_two_levels():
    circuit = Circuit(40, 40)
    assert (
        circuit.compile_outputs([circuit.compare_numbers(*circuit.numbers)[0]], operator.gt, optimize="depth").depth
        == 2
    )


@pytest.mark.parametrize(("width", "max_fanin", "max_units"), [(21, None, 4), (32, None, 6), (32, 32, 8)])
def test_an_equality_takes_a_unit_for_seven_bits(width, max_fanin, max_units):
    circuit = Circuit(width, width)
    net = circuit.compile_outputs([circuit.compare_numbers(*circuit.numbers)[1]], operator.eq, max_fanin=max_fanin)
    assert len(net.units) <= max_units


@pytest.mark.parametrize("last_adder", ["add_ripple_carry", "add_parallel_prefix"])
def test_a_bounded_count_is_one_unit(last_adder):
    circuit = Circuit(301)
    count = circuit.sum_terms([(x, 0) for x in circuit.numbers[0]], 9, last_adder)
    above, _ = circuit.compare_numbers(count, [150 >> position & 1 for position in range(9)])
    assert len(circuit.compile_outputs([above], lambda votes: votes.bit_count() > 150, effort="normal").units) == 1


def test_a_difference_too_rare_for_random_rows_is_kept():
    circuit = Circuit(24, 24)
    a, b = circuit.numbers
    bits, key = circuit.add_parallel_prefix(a, b), 0x9D2C5A
    bits[12] = circuit.create_xor(bits[12], circuit.builder.create_and([x ^ ~key >> i & 1 for i, x in enumerate(a)]))
    net = circuit.compile_outputs(bits, operator.add)
    assert decode_numbers(evaluate_rows(net, [[key >> i & 1 for i in range(48)]])) == [key ^ 1 << 12]


@pytest.mark.parametrize(
    "options",
    [
        {"model": "mp"},
        {"max_fanin": 2},
        {"max_fanin": 6},
        {"max_fanin": 24, "max_weight": 7},
        {"max_weight": 1},
        {"optimize": "depth"},
        {"optimize": "synapses"},
    ],
    ids=str,
)
def test_a_rebuilt_sum_satisfies_the_model_and_limits(options):
    circuit = Circuit(6, 6, 11)
    a, b, c = circuit.numbers
    terms = [
        *circuit.create_partial_products(a, b),
        *((x ^ 1, position) for position, x in enumerate(c)),
        (1, 0),
        (1, 3),
    ]
    net = circuit.compile_outputs(
        circuit.sum_terms(terms, 13, "add_parallel_prefix"), lambda a, b, c: a * b + 2047 - c + 9, **options
    )
    assert max(len(unit.synapses) for unit in net.units) <= options.get("max_fanin", 99)
    assert max(abs(synapse.weight) for unit in net.units for synapse in unit.synapses) <= options.get("max_weight", 255)


def test_a_compiled_adder_is_restructured_for_depth():
    circuit = Circuit(30, 30)
    small = circuit.compile_outputs(circuit.add_ripple_carry(*circuit.numbers), operator.add)
    assert compile_and_check(small, (30, 30), operator.add, optimize="depth").depth <= 4 < small.depth


@pytest.mark.parametrize(
    "digits", [heaps.encode_non_adjacent, heaps.encode_twos_complement, heaps.encode_sign_magnitude]
)
def test_digits_add_up_to_their_number(digits):
    for number in range(128):
        assert sum((1 - 2 * negated) << position for position, negated in digits(number, 7)) % 128 == number


def test_the_search_for_words_reads_each_independent_output_a_bounded_number_of_times(monkeypatch):
    calls, compute_difference = [], FiniteDifferenceSearch._compute_difference
    monkeypatch.setattr(
        FiniteDifferenceSearch, "_compute_difference", lambda self, x: calls.append(x) or compute_difference(self, x)
    )
    text = "\n".join(f"s{i} = a{i} ^ b{i} ^ c{i}; k{i} = a{i} & b{i} | c{i} & (a{i} ^ b{i})" for i in range(300))
    assert mplogic.compile(text, effort="fast").report.verdict
    assert 600 < len(calls) < 20 * 600
