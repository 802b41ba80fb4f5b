"""Build a sum from a *bit heap*: literals in columns, where column `i` has weight `2**i`.

Each construction also returns the moves with which the proof checker rewrites the new bits back to the heap.
"""

import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mplogic.synthesis.structural.arithmetic.adders import create_adder
from mplogic.synthesis.structural.arithmetic.block_planning import Block
from mplogic.synthesis.structural.arithmetic.editor import FALSE, TRUE, NetworkEditor, make_conjunction
from mplogic.verification.certificate.identities import CONE, SUM, Move
from mplogic.verification.certificate.polynomials import Polynomial

Product = tuple[int, ...]
"""The literals of an AND. The empty product is true."""
Heap = list[list[tuple[Product, int]]]
"""Per column: (product, 1 if it is complemented) pairs."""


class HeapCircuit(NamedTuple):
    """The nodes built for a heap, and the data that prove their sum."""

    bits: list[int]
    """The result literal of each column."""
    blocks: list[list[int]]
    moves: list[Move]
    """The moves in order of construction. The checker applies them in reverse."""


DigitEncoder = Callable[[int, int], Iterator[tuple[int, int]]]
"""Maps (number, width) to the (bit position, 1 if negative) of each non-zero digit, modulo `2 ** width`."""


def encode_non_adjacent(number: int, width: int) -> Iterator[tuple[int, int]]:
    """Yield the digits of `number` in non-adjacent form, which has the fewest; see `DigitEncoder`."""
    while number and (bit_position := (number & -number).bit_length() - 1) < width:
        negated = number >> bit_position + 1 & 1 if bit_position < width - 1 else 0
        yield bit_position, negated
        number += (2 * negated - 1) << bit_position


def encode_twos_complement(number: int, width: int) -> Iterator[tuple[int, int]]:
    """Yield the digits of `number` in two's complement; see `DigitEncoder`."""
    return ((bit_position, 0) for bit_position in range(width) if number >> bit_position & 1)


def encode_sign_magnitude(number: int, width: int) -> Iterator[tuple[int, int]]:
    """Yield the digits of `number` in sign-magnitude form; see `DigitEncoder`."""
    negated = int(2 * number > 1 << width)
    return (
        (bit_position, negated) for bit_position, _ in encode_twos_complement(-number if negated else number, width)
    )


def make_heap(polynomial: Polynomial, encode_digits: DigitEncoder = encode_non_adjacent) -> Heap:
    """Return the bit heap of `polynomial`. `encode_digits` splits each coefficient, and `-x` becomes `~x - 1`."""
    width, constant = polynomial.mask.bit_length(), 0
    heap: Heap = [[] for _ in range(width)]
    products = [
        (tuple(sorted([2 * x + (x in polynomial.flipped) for x in term])), c) for term, c in polynomial.terms.items()
    ]
    for product, coefficient in sorted(products):
        constant += coefficient * (not product)
        for column, negated in encode_digits(coefficient, width) if product else ():
            heap[column].append((product, negated))
            constant -= negated << column
    if constant >> width - 1 & 1 and heap[-1]:  # In the top column, adding 1 is complementing.
        heap[-1][0], constant = (heap[-1][0][0], heap[-1][0][1] ^ 1), constant ^ 1 << width - 1
    for column in range(width):
        heap[column] += [((), 0)] * (constant >> column & 1)
    return heap


def count_products(heap: Heap) -> int:
    """Return the number of distinct products of two or more literals in `heap`."""
    return len({product for column in heap for product, _ in column if len(product) > 1})


def count_adders(heap: Heap) -> int:
    """Return the number of half and full adders that reduce `heap` to one literal per column."""
    count = carries = 0
    for column in heap:
        carries = (len(column) + carries) // 2
        count += carries
    return count


def build_blocks(editor: NetworkEditor, heap: Heap, blocks: list[Block]) -> HeapCircuit:
    """Build `heap` from the `blocks` that `block_planning.plan_blocks` chose."""
    columns, result = _create_products(editor, heap)
    for first_column, literal_count, bit_count, _ in blocks:
        terms: list[tuple[int, int]] = []
        for column in range(first_column, len(columns)):
            columns[column].sort(key=lambda literal: literal < 0)
            literals = columns[column][: literal_count - len(terms)]
            terms += [(literal, 1 << column - first_column) for literal in literals]
            del columns[column][: len(literals)]
        nodes = []
        for bit_position in reversed(range(bit_count)):
            bit = editor.create_node((terms, 1 << bit_position))
            terms.append((bit, -1 << bit_position))
            nodes.append(bit >> 1)
            if first_column + bit_position < len(columns):
                columns[first_column + bit_position].append(bit)
        result.blocks.append(nodes)
        result.moves.append(Move(SUM, nodes[-1]))
    return _append_result_bits(editor, columns, result)


def compute_max_sum(heap: Heap) -> int:
    return sum(len(column) << bit_position for bit_position, column in enumerate(heap))


def build_two_level(editor: NetworkEditor, heap: Heap) -> HeapCircuit:
    """Build `heap` in two levels: a unit `sum >= value` for each even value, then each bit from those units."""
    columns, result = _create_products(editor, heap)
    terms = [(literal, 1 << bit_position) for bit_position, column in enumerate(columns) for literal in column]
    threshold_units = {value: editor.create_node((terms, value)) for value in range(2, compute_max_sum(heap) + 1, 2)}
    bits = [editor.create_node(([*terms, *((unit, -2) for unit in threshold_units.values())], 1))]
    for bit_position in range(1, len(columns)):
        changes = [
            (unit, (value >> bit_position & 1) - (value - 1 >> bit_position & 1))
            for value, unit in threshold_units.items()
        ]
        bits.append(editor.create_node((changes, 1)))
    result.blocks.append([literal >> 1 for literal in (*threshold_units.values(), *bits)])
    result.moves.extend([Move(SUM, bit >> 1) for bit in bits])
    return result._replace(bits=bits)


def build_adder_tree(editor: NetworkEditor, heap: Heap) -> HeapCircuit:
    """Build `heap` as a tree of adders, each of which takes the earliest literals of its column."""
    literals, result = _create_products(editor, heap)
    columns = [
        [
            (max([editor.levels[x >> 1] // 3 for x in product], default=-1), literal)
            for (product, _), literal in zip(*column, strict=True)
        ]
        for column in zip(heap, literals, strict=True)
    ]
    for bit_position, column in enumerate(columns):
        heapq.heapify(column)
        while len(column) > 1:
            operands = [heapq.heappop(column) for _ in range(2 + len(column) % 2)]
            sum_literal, carry = create_adder(editor, [literal for _, literal in operands])
            result.moves.append(Move(SUM, sum_literal >> 1))
            heapq.heappush(column, (operands[-1][0] + 1, sum_literal))
            if bit_position + 1 < len(columns):
                columns[bit_position + 1].append((operands[-1][0] + 1, carry))
    return _append_result_bits(editor, [[literal for _, literal in column] for column in columns], result)


def _create_products(editor: NetworkEditor, heap: Heap) -> tuple[list[list[int]], HeapCircuit]:
    """Create the AND of each product. Return the literals per column, constants first, and the partial result."""
    result, product_literals = HeapCircuit([], [], []), dict[Product, int]({(): TRUE})
    columns = []
    for column in heap:
        column.sort(key=lambda entry: bool(entry[0]))
        for product, _ in column:
            if product not in product_literals:
                literal = product[0]
                for other in product[1:]:
                    literal = editor.create_and(literal, other)
                product_literals[product] = literal
                if len(product) > 1:
                    result.moves.append(Move(CONE, literal >> 1, [x >> 1 for x in product]))
        columns.append([product_literals[product] ^ negated for product, negated in column])
    return columns, result


def _append_result_bits(editor: NetworkEditor, columns: list[list[int]], result: HeapCircuit) -> HeapCircuit:
    """Append the literal of each column to `result.bits`, buffering constants and pre-existing nodes.

    Return `result`.
    """
    for column in columns:
        literal = column[0] if column else FALSE
        if literal < 2 * len(editor.position):
            result.bits.append(editor.create_node(make_conjunction([literal])))
            result.moves.append(Move(CONE, result.bits[-1] >> 1, [literal >> 1] * (literal >= 0)))
        else:
            result.bits.append(literal)
    return result
