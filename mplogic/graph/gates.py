"""Expanding any graph into two-input AND and XOR gates, for the verifier, the writers and synthesis."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np

from mplogic.graph.and_builder import AndBuilder
from mplogic.graph.graph import AND, FALSE, OR, THRESHOLD, TRUE, XOR, Graph, create_two_input_graph
from mplogic.graph.shared_sums import LinearForm, SharedSums
from mplogic.graph.threshold_bdd import build_threshold_bdd

Terms = list[tuple[int, int]]
"""(weight, literal) pairs with positive weights."""


def expand_gates(graph: Graph, allow_xor: bool = True) -> Graph:
    """Return an equivalent graph, with the same delays, of two-input ANDs and, if `allow_xor`, XORs.

    No gate reads a constant or the same node twice, and no two gates are identical.
    """
    if (normalized := _normalize_aig(graph)) is not None:
        return normalized
    gates = GateBuilder(graph.input_count + graph.delay_count, allow_xor)
    literals = gates.add_graph(graph.to_combinational(), gates.inputs)
    expanded, output_count = gates.build_graph(literals), len(graph.outputs)
    return expanded._replace(
        input_count=graph.input_count,
        outputs=expanded.outputs[:output_count],
        delayed=expanded.outputs[output_count:],
        initial=graph.initial,
    )


def _normalize_aig(graph: Graph) -> Graph | None:
    """Return `graph` with each gate's fanins sorted if it is a structurally hashed and-inverter graph, else None."""
    first = graph.first_gate
    if (graph.kind[first:] != AND).any() or (np.diff(graph.start[first:]) != 2).any():
        return None
    low, high = np.minimum(graph.fanin[::2], graph.fanin[1::2]), np.maximum(graph.fanin[::2], graph.fanin[1::2])
    keys = np.sort(high << 32 | low)
    if (low <= TRUE).any() or (low >> 1 == high >> 1).any() or (keys[1:] == keys[:-1]).any():
        return None
    return graph._replace(fanin=np.stack([low, high], axis=1).reshape(-1))


class GateBuilder(AndBuilder):
    """Builds a graph of two-input gates, with constant folding and structural hashing.

    >>> gates = GateBuilder(2)
    >>> a, b = gates.inputs
    >>> gates.create_threshold([a, b], [3, 2], 4) == gates.create_and(b, a)
    True
    """

    def __init__(self, input_count: int, allow_xor: bool = True) -> None:
        self.inputs = list(range(2, 2 * input_count + 2, 2))
        self._allow_xor = allow_xor
        self._first_gate_literal = 2 * input_count + 2
        self._gate_literals: dict[tuple[int, ...], int] = {}
        self._shared_sums = SharedSums(self._create_low_bits)
        self._inequalities: dict[tuple[frozenset, int], int] = {}
        """A repeat must give the same gates, though the residues known by then might narrow it otherwise."""

    def create_and(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a <= TRUE or a ^ b <= 1:
            return b if a in (TRUE, b) else FALSE
        return self._gate_literals.setdefault((AND, a, b), self._first_gate_literal + 2 * len(self._gate_literals))

    def create_xor(self, a: int, b: int) -> int:
        flip = (a ^ b) & 1
        a, b = (a & ~1, b & ~1) if a < b else (b & ~1, a & ~1)
        if a in (FALSE, b):
            return (a ^ b) ^ flip
        if not self._allow_xor:
            return self.create_and(self.create_and(a, b) ^ 1, self.create_or(a, b)) ^ flip
        return (
            self._gate_literals.setdefault((XOR, a, b), self._first_gate_literal + 2 * len(self._gate_literals)) ^ flip
        )

    def create_majority(self, a: int, b: int, c: int) -> int:
        """Create the carry of a full adder, which shares `a ^ b` with the sum. Return the output literal."""
        return self.create_or(self.create_and(a, b), self.create_and(self.create_xor(a, b), c))

    def create_threshold(self, literals: Sequence[int], weights: Sequence[int], threshold: int) -> int:
        """Create gates for `sum(weight * literal) >= threshold`, and return the literal of the result."""
        form, constant = to_linear_form(literals, weights)
        if (key := (frozenset(form.items()), threshold - constant)) in self._inequalities:
            return self._inequalities[key]
        divisor = math.gcd(*form.values()) or 1
        original = form if divisor == 1 else {x: weight // divisor for x, weight in form.items()}
        reduced, offset = self._shared_sums.reduce_form(original) if len(original) > 2 else (original, 0)
        threshold = -((constant - threshold) // divisor) - offset
        literal = self._inequalities[key] = self._create_comparison(reduced, threshold)
        self._shared_sums.record_unit(literal, original, reduced, offset, threshold)
        return literal

    def _create_comparison(self, form: LinearForm, threshold: int) -> int:
        """Create gates for `form >= threshold`: from a BDD if that is small, else from adders.

        Return the output literal.
        """
        terms, threshold = _normalize_inequality(form, threshold)
        total = sum(weight for weight, _ in terms)
        if not 0 < threshold <= total:
            return int(threshold <= 0)
        literals = [x for _, x in terms]
        if terms[-1][0] > total - threshold:
            return _build_balanced_tree(self.create_and, TRUE, literals)
        if terms[-1][0] == threshold:
            return _build_balanced_tree(self.create_or, FALSE, literals)
        if total == 3 == len(terms):
            return self.create_majority(*literals)
        weights = tuple([weight for weight, _ in terms])
        diagram = build_threshold_bdd(weights, threshold, self._get_max_bdd_nodes(sum(map(int.bit_count, weights))))
        if diagram is None:
            result = TRUE
            for bit_position, bit in enumerate(self._create_sum(terms, total.bit_length())):
                result = self.create_and(bit, result) if threshold >> bit_position & 1 else self.create_or(bit, result)
            return result
        node_literals = [FALSE, TRUE]
        for level, off, on in diagram:
            node_literals.append(
                self.create_or(node_literals[off], self.create_and(literals[level], node_literals[on]))
            )
        return node_literals[-1]

    def _create_low_bits(self, form: LinearForm, constant: int, bit_count: int) -> list[int]:
        """Create the lowest `bit_count` bits of `form + constant`, least significant first."""
        terms, minimum = to_positive_terms(form)
        return self._create_sum([((constant + minimum) % (1 << bit_count), TRUE), *terms], bit_count)

    def _create_sum(self, terms: Terms, bit_count: int) -> list[int]:
        """Create the lowest `bit_count` bits of the sum of `terms`, least significant first, by column compression."""
        columns: list[deque[int]] = [deque() for _ in range(bit_count)]
        for weight, x in terms:
            for bit_position in range(min(weight.bit_length(), bit_count)):
                if weight >> bit_position & 1:
                    columns[bit_position].append(x)
        for bit_position, column in enumerate(columns):
            while len(column) > 1:
                a, b, c = column.popleft(), column.popleft(), column.popleft() if column else FALSE
                column.append(self.create_xor(self.create_xor(a, b), c))
                if bit_position + 1 < bit_count:
                    columns[bit_position + 1].append(self.create_majority(a, b, c))
        return [column[0] if column else FALSE for column in columns]

    def add_graph(self, graph: Graph, inputs: Sequence[int]) -> list[int]:
        """Add the combinational `graph` over the literals `inputs`, and return the literals of its outputs."""
        literal_map = [FALSE, *inputs]
        start, fanin, weight = graph.start.tolist(), graph.fanin.tolist(), graph.weight.tolist()
        operators = {AND: (self.create_and, TRUE), OR: (self.create_or, FALSE), XOR: (self.create_xor, FALSE)}
        for node, kind in enumerate(graph.kind[len(literal_map) :].tolist(), len(literal_map)):
            first, last = start[node], start[node + 1]
            if last - first == 2 and kind != THRESHOLD:
                a, b = fanin[first], fanin[first + 1]
                literal_map.append(operators[kind][0](literal_map[a >> 1] ^ (a & 1), literal_map[b >> 1] ^ (b & 1)))
                continue
            literals = [literal_map[x >> 1] ^ (x & 1) for x in fanin[first:last]]
            if kind == THRESHOLD:
                literal_map.append(self.create_threshold(literals, weight[first:last], int(graph.threshold[node])))
            else:
                literal_map.append(_build_balanced_tree(*operators[kind], literals))
        return [literal_map[x >> 1] ^ (x & 1) for x in graph.outputs.tolist()]

    def build_graph(self, outputs: Sequence[int]) -> Graph:
        """Return the graph with the literals `outputs`. Nodes keep their indices, so unused gates remain."""
        table = np.fromiter(chain.from_iterable(self._gate_literals), np.int64, 3 * len(self._gate_literals)).reshape(
            -1, 3
        )
        return create_two_input_graph(len(self.inputs), table[:, 0].astype(np.uint8), table[:, 1:], np.array(outputs))

    def _get_max_bdd_nodes(self, adder_count: int) -> int:
        """Return the size of the largest BDD that is preferred to `adder_count` full adders.

        Solvers handle BDDs far better.
        """
        return 200 + 6 * adder_count


def to_linear_form(literals: Iterable[int], weights: Iterable[int]) -> tuple[LinearForm, int]:
    """Return `sum(weight * literal)` as a nonzero weight per uncomplemented literal, and a constant.

    >>> to_linear_form([2, 5, 2], [1, 3, 1])
    ({2: 2, 4: -3}, 3)
    """
    form: LinearForm = {}
    constant = 0
    for literal, weight in zip(literals, weights, strict=True):
        if literal & 1:
            literal, weight, constant = literal ^ 1, -weight, constant + weight
        form[literal] = form.get(literal, 0) + weight
    return {x: weight for x, weight in form.items() if weight and x != FALSE}, constant


def to_positive_terms(form: LinearForm) -> tuple[Terms, int]:
    """Return `form` as positive terms, by descending weight and then ascending literal, and a constant: its minimum."""
    order = sorted(form.items(), key=lambda term: (-abs(term[1]), term[0]))
    return [(abs(weight), x ^ (weight < 0)) for x, weight in order], sum(w for w in form.values() if w < 0)


def _normalize_inequality(form: LinearForm, threshold: int) -> tuple[Terms, int]:
    """Return `form >= threshold` with positive weights, saturated at the threshold and divided by their GCD."""
    terms, minimum = to_positive_terms(form)
    threshold -= minimum
    if threshold <= 0 or not terms:
        return terms, threshold
    weights = [min(weight, threshold) for weight, _ in terms]
    divisor = math.gcd(*weights)
    return [(weight // divisor, x) for weight, (_, x) in zip(weights, terms, strict=True)], -(-threshold // divisor)


def _build_balanced_tree(operator: Callable[[int, int], int], identity: int, literals: list[int]) -> int:
    """Combine `literals` with `operator` in a balanced tree. Sorting them first lets similar gates share subtrees.

    Return the output literal.
    """
    queue = deque(sorted(literals) or [identity])
    while len(queue) > 1:
        queue.append(operator(queue.popleft(), queue.popleft()))
    return queue[0]
