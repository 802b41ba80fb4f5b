"""Hamming balls: their rows in packed blocks, and the simplification of a graph inside one."""

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mplogic.graph.bits import ONES, Words, count_words
from mplogic.graph.builder import GraphBuilder
from mplogic.graph.gates import to_linear_form
from mplogic.graph.graph import AND, FALSE, OR, TRUE, XOR, Graph

_BLOCK_WORDS = 1 << 23
"""The size of one block of rows, summed over the inputs."""
_MAX_COUNTED_ROWS = 1 << 62


class Ball(NamedTuple):
    """The rows that differ from `center` in at most `radius` inputs."""

    center: Sequence[int]
    radius: int

    def count_rows(self) -> int:
        """Return the number of rows, or a lower bound of at least 2^62."""
        total = 0
        for distance in range(self.radius + 1):
            if (total := total + math.comb(len(self.center), distance)) >= _MAX_COUNTED_ROWS:
                break
        return total

    def iterate_blocks(self) -> Iterator[tuple[Words, int]]:
        """Yield all rows, nearest first, in blocks of (inputs, words), each with its row count.

        A row's index among those at one distance gives its flipped inputs, by the combinatorial number system.

        >>> [(words.tolist(), row_count) for words, row_count in Ball([0, 0], 2).iterate_blocks()]
        [([[0], [0]], 1), ([[1], [2]], 2), ([[1], [1]], 1)]
        """
        input_count = len(self.center)
        center_words = (np.array(self.center, np.uint64) * ONES)[:, None]
        block_rows = 64 * max(min(_BLOCK_WORDS // max(input_count, 1), 1 << 13), 1)
        binomials = [np.ones(input_count, np.int64)]  # entry [k][n] is n choose k
        for distance in range(min(self.radius, input_count) + 1):
            total = math.comb(input_count, distance)
            for first in range(0, total, block_rows):
                offsets = np.arange(min(block_rows, total - first))
                words = np.repeat(center_words, count_words(len(offsets)), axis=1)
                ranks, masks = first + offsets, np.uint64(1) << (offsets & 63).astype(np.uint64)
                for binomial in reversed(binomials[1:]):
                    flipped = np.searchsorted(binomial, ranks, "right") - 1
                    ranks -= binomial[flipped]
                    np.bitwise_xor.at(words.reshape(-1), flipped * words.shape[1] + (offsets >> 6), masks)
                yield words, len(offsets)
            binomials.append(np.cumsum(binomials[-1]) - binomials[-1])

    def add_constraint(self, graph: Graph) -> Graph:
        """Return a graph whose output is that of `graph` inside the ball, and false outside."""
        builder = GraphBuilder()
        inputs = [builder.create_input() for _ in self.center]
        matches = [x ^ bit ^ 1 for x, bit in zip(inputs, self.center, strict=True)]
        is_inside = builder.create_threshold(matches, [1] * len(inputs), len(inputs) - self.radius)
        return builder.build_graph([builder.create_and([is_inside, *builder.add_graph(graph, inputs)])])

    def simplify_graph(self, graph: Graph) -> Graph:
        """Return a graph that equals the combinational `graph` inside the ball, without gates that are constant there.

        A sum is bounded by flipping the `radius` inputs of most effect, and all gates that it reads. With a radius of
        0, every output becomes a constant.
        """
        builder = GraphBuilder()
        inputs = [builder.create_input() for _ in self.center]
        literal_map = [FALSE, *(x if self.radius else bit for x, bit in zip(inputs, self.center, strict=True))]
        center_bits = dict(zip(inputs, self.center, strict=True))
        start, fanin, weight = graph.start.tolist(), graph.fanin.tolist(), graph.weight.tolist()
        for node, kind in enumerate(graph.kind[graph.first_gate :].tolist(), graph.first_gate):
            span = slice(start[node], start[node + 1])
            literals = [literal_map[x >> 1] ^ x & 1 for x in fanin[span]]
            if kind == XOR:
                operands = [x for x in literals if x > TRUE]
                literal_map.append((builder.create_xor(operands) if operands else FALSE) ^ literals.count(TRUE) & 1)
                continue
            form, constant = to_linear_form(literals, weight[span])
            threshold = (len(literals) if kind == AND else 1 if kind == OR else int(graph.threshold[node])) - constant
            center_sum = sum([w for x, w in form.items() if center_bits.get(x)])
            changes = [-w if center_bits[x] else w for x, w in form.items() if x in center_bits]
            gate_weights = [w for x, w in form.items() if x not in center_bits]
            if (
                center_sum + sum([w for w in heapq.nsmallest(self.radius, changes) + gate_weights if w < 0])
                >= threshold
            ):
                literal_map.append(TRUE)
            elif (
                center_sum + sum([w for w in heapq.nlargest(self.radius, changes) + gate_weights if w > 0]) < threshold
            ):
                literal_map.append(FALSE)
            else:
                literal_map.append(builder.create_threshold(form, form.values(), threshold))
        return builder.build_graph([literal_map[x >> 1] ^ x & 1 for x in graph.outputs.tolist()])


def evaluate_outputs(graph: Graph, row: Sequence[int]) -> list[int]:
    """Return the outputs of `graph` on one `row`, without the simulator and its expansion into gates."""
    return Ball(row, 0).simplify_graph(graph).outputs.tolist()
