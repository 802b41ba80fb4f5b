"""Detect half and full adders.

The sum bit of an adder is `a + b + c - 2 * carry`, so an adder costs one unit and one linear node.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mplogic.synthesis.structural.arithmetic.budget import AdaptiveBudget
from mplogic.synthesis.structural.arithmetic.corner_signatures import CornerSignatures
from mplogic.synthesis.structural.arithmetic.editor import FALSE, NetworkEditor, make_conjunction
from mplogic.synthesis.structural.arithmetic.parities import XorTree, redefine_parity
from mplogic.synthesis.structural.network import transactions
from mplogic.synthesis.structural.passes.gate_recognition import SmallGates

_MAX_CARRY_CANDIDATES = 3
"""Maximum number of nodes with the signature of one carry that are passed to the SAT solver."""
_CONFLICT_LIMIT = 600
_INPUT_PHASES = np.array([(0, 0, 0), (0, 1, 0), (0, 0, 1), (0, 1, 1)])


class Adder(NamedTuple):
    """The literals of an adder, with the invariant `sum(inputs) == sum_literal + 2 * carry`."""

    inputs: tuple[int, ...]
    sum_literal: int
    carry: int
    """The carry literal, or `FALSE` if no node computes it."""


def find_full_adders(gates: SmallGates) -> list[Adder]:
    """Return the adders whose sum and carry have the same three leaves. No node belongs to two of them."""
    sums = {tuple([x >> 1 for x in triple]): (node, triple) for node, triple in gates.parities}
    adders, used_nodes = [], set()
    for carry, inputs in gates.majorities:
        sum_node, triple = sums.get(tuple([x >> 1 for x in inputs]), (None, ()))
        if sum_node is not None and sum_node not in used_nodes and carry not in used_nodes:
            used_nodes.update([sum_node, carry])
            adders.append(Adder(inputs, 2 * sum_node + (sum(triple) + sum(inputs) & 1), 2 * carry))
    return adders


def find_half_adders(gates: SmallGates, editor: NetworkEditor) -> list[Adder]:
    """Return a half adder for each live two-input XOR.

    Its carry is the AND of the same two nodes that has the largest fanout, not counting the XOR.
    """
    products = defaultdict(list)
    for node, pair, negated in gates.products:
        if editor.refs[node]:
            products[pair[0] >> 1, pair[1] >> 1].append((node, pair, negated))
    adders = []
    for sum_node, (a, b) in gates.xors:
        equation = editor.equations[sum_node]
        if editor.refs[sum_node] and not equation.linear:
            candidates = [
                (editor.refs[product[0]] - (product[0] in equation.sources), *product)
                for product in products[a >> 1, b >> 1]
            ]
            fanout, carry, pair, negated = max(candidates, default=(0, 0, (a, b), 0))
            adders.append(Adder(pair, 2 * sum_node + (a + b + sum(pair) & 1), 2 * carry + negated if fanout else FALSE))
    return adders


class AdderRegistry:
    """The adders of a network whose sums are linear nodes and whose carries are majorities, hashed by their inputs."""

    def __init__(self, editor: NetworkEditor, known_adders: list[Adder]) -> None:
        self._editor, self._adders = editor, {_compute_key(adder.inputs): adder for adder in known_adders}

    @property
    def live_adders(self) -> list[Adder]:
        """The adders whose carry was live at the last `NetworkEditor.update_topology`. Their sums may be dead."""
        return [adder for adder in self._adders.values() if self._editor.refs[adder.carry >> 1]]

    @property
    def nodes(self) -> set[int]:
        """The sum and carry nodes of `live_adders`."""
        return {x >> 1 for _, sum_literal, carry in self.live_adders for x in (sum_literal, carry)}

    def get_or_create(self, inputs: Sequence[int]) -> tuple[int, int]:
        """Return the sum and carry literals of up to three `inputs`, creating the adder if it does not exist."""
        if (key := _compute_key(inputs)) not in self._adders:
            self._adders[key] = Adder(tuple(inputs), *create_adder(self._editor, inputs))
        stored_inputs, sum_literal, carry = self._adders[key]
        flip = _pad_inputs(stored_inputs) != _pad_inputs(inputs)
        return sum_literal ^ flip, carry ^ flip

    def try_define_carry(
        self, carry: int, inputs: Sequence[int], proof_methods: Iterable[int | Sequence[int]]
    ) -> int | None:
        """Redefine the literal `carry` as the majority of `inputs`, and return the literal of their sum.

        Return None if none of `proof_methods` proves the equivalence; see `NetworkEditor.try_redefine`.
        """
        editor = self._editor
        if _compute_key(inputs) in self._adders:
            sum_literal, existing_carry = self.get_or_create(inputs)
            is_proved = existing_carry >> 1 != carry >> 1 and any(
                editor.try_redefine(carry, make_conjunction([existing_carry]), method) for method in proof_methods
            )
            return sum_literal if is_proved else None
        if not any(editor.try_redefine(carry, ([(x, 1) for x in inputs], 2), method) for method in proof_methods):
            return None
        self._adders[_compute_key(inputs)] = adder = Adder(tuple(inputs), _create_sum(editor, inputs, carry), carry)
        return adder.sum_literal

    def add_missing_sums(self, gates: SmallGates) -> None:
        """Create a dead sum node for each carry that has none, as when the low bits of a product are truncated.

        Such a carry is a majority that reads a sum, or an AND between two adders.
        """
        editor, used_nodes, adder_count = self._editor, self.nodes, len(self._adders)
        sums = {node for node in used_nodes if editor.equations[node].linear} | {node for node, _ in gates.xors}
        for node, inputs in gates.majorities:
            if editor.refs[node] and node not in used_nodes and not sums.isdisjoint([x >> 1 for x in inputs]):
                used_nodes.add(node)
                self.try_define_carry(2 * node, inputs, [[x >> 1 for x in inputs]])
        pending = [literal for adder in self.live_adders for literal in adder.inputs]
        for literal in pending:
            carry = literal ^ (literal < 0 or not editor.get_conjuncts(literal))
            pair = editor.get_conjuncts(carry) if carry >= 0 and carry >> 1 not in used_nodes else None
            if pair and any(x >> 1 in used_nodes and editor.refs[x >> 1] == 1 for x in pair):
                used_nodes.add(carry >> 1)
                self._adders.setdefault(_compute_key(pair), Adder(pair, _create_sum(editor, pair, carry), carry))
                pending += pair
        if len(self._adders) > adder_count:
            editor.update_topology()

    def discard_from(self, first_node: int) -> None:
        """Discard the adders whose sum or carry node is `first_node` or later."""
        self._adders = {
            key: adder for key, adder in self._adders.items() if max(adder.sum_literal, adder.carry) >> 1 < first_node
        }


def _pad_inputs(inputs: Sequence[int]) -> list[int]:
    """Return `inputs` sorted, and padded to three literals with `FALSE`."""
    return sorted([*inputs, *[FALSE] * (3 - len(inputs))])


def _compute_key(inputs: Sequence[int]) -> tuple[int, ...]:
    """Return a hash key that is invariant under complementing all `inputs`, since an adder is self-dual."""
    return tuple(min(_pad_inputs(inputs), sorted([x ^ 1 for x in _pad_inputs(inputs)])))


def create_adder(editor: NetworkEditor, inputs: Sequence[int]) -> tuple[int, int]:
    """Create a linear sum node and a majority over up to three `inputs`, latest last.

    Return the sum and carry literals.
    """
    carry = editor.create_node(([(x, 1) for x in inputs], 2))
    return _create_sum(editor, inputs, carry), carry


def _create_sum(editor: NetworkEditor, inputs: Sequence[int], carry: int) -> int:
    """Create the linear node `sum(inputs) - 2 * carry`, and return its literal."""
    sum_literal = editor.create_node(inequality := ([*((x, 1) for x in inputs), (carry, -2)], 1))
    editor.redefine_node(sum_literal, inequality, sorted({x >> 1 for x in inputs if x >= 0}), linear=True)
    return sum_literal


def redefine_adders(editor: NetworkEditor, adders: list[Adder], trees: dict[int, XorTree]) -> None:
    """Redefine each carry as a majority, each sum as a linear node, and each XOR tree in `trees` as a count.

    Nodes are rewritten in reverse topological order, so that the cone of each step is unchanged since it was matched.
    """
    adder_by_node = {x >> 1: adder for adder in adders for x in (adder.sum_literal, adder.carry)}
    for node in sorted([*adder_by_node, *trees], key=editor.position.__getitem__, reverse=True):
        if node in trees:
            redefine_parity(editor, node, trees[node])
            continue
        inputs, sum_literal, carry = adder_by_node[node]
        terms, leaves = [(x, 1) for x in inputs], [x >> 1 for x in inputs]
        if node == sum_literal >> 1:
            editor.redefine_node(sum_literal, ([*terms, (carry, -2)], 1), leaves, linear=True)
        else:
            editor.redefine_node(carry, (terms, 2), leaves)


def find_restructured_adders(
    editor: NetworkEditor,
    gates: SmallGates,
    known_adders: list[Adder],
    signatures: CornerSignatures,
    budget: AdaptiveBudget,
) -> list[Adder]:
    """Return further adders whose carry has another structure, such as a prefix tree, and redefine it as a majority.

    Signatures propose the carry node, and the SAT solver proves it. The topology is up to date on return.
    """
    used_nodes = {literal >> 1 for adder in known_adders for literal in (adder.sum_literal, adder.carry)}
    unpaired_sums = [
        (sum_literal, *triple) for sum_literal, triple in reversed(gates.parities) if sum_literal not in used_nodes
    ]
    input_triples = (np.array(unpaired_sums, np.int64).reshape(-1, 4)[:, None, 1:] & ~1 | _INPUT_PHASES).reshape(-1, 3)
    candidates = []
    for index, carries in signatures.find_majorities(input_triples):
        (sum_literal, *triple), inputs = (
            unpaired_sums[index // len(_INPUT_PHASES)],
            tuple(input_triples[index].tolist()),
        )
        if {x >> 1 for x in carries}.isdisjoint([x >> 1 for x in inputs]):
            literal = 2 * sum_literal + (sum(triple) + sum(inputs) & 1)
            candidates.append([Adder(inputs, literal, carry) for carry in carries if carry >> 1 != sum_literal])
    savepoint, position = transactions.create_savepoint(editor.net), editor.position
    proved = _prove_adders(editor, candidates, set(used_nodes), budget)
    if (
        not editor.update_topology()
    ):  # An input depends on its carry. Keep only carries that follow their inputs in topological order.
        editor.roll_back(savepoint)
        acyclic = [
            [adder] for adder in proved if all(position[x >> 1] < position[adder.carry >> 1] for x in adder.inputs)
        ]
        proved = _prove_adders(editor, acyclic, used_nodes, budget)
        editor.update_topology()
    return proved


def _prove_adders(
    editor: NetworkEditor, candidates: list[list[Adder]], used_nodes: set[int], budget: AdaptiveBudget
) -> list[Adder]:
    """Prove and return at most one adder from each list in `candidates`, skipping and extending `used_nodes`."""
    proved = []
    for alternatives in candidates:
        available = [
            adder for adder in alternatives if used_nodes.isdisjoint([adder.sum_literal >> 1, adder.carry >> 1])
        ]
        for inputs, sum_literal, carry in available[:_MAX_CARRY_CANDIDATES] if budget.has_work else ():
            terms = [(x, 1) for x in inputs]
            if editor.try_redefine(carry, (terms, 2), _CONFLICT_LIMIT):
                editor.try_redefine(sum_literal, ([*terms, (carry, -2)], 1), _CONFLICT_LIMIT, linear=True)
                used_nodes.update([sum_literal >> 1, carry >> 1])
                proved.append(Adder(inputs, sum_literal, carry))
                budget.credit_savings(1)
                break
        budget.consume_work(editor.pop_proof_work())
    return proved


def decompose_adders(editor: NetworkEditor) -> None:
    """Decompose the three-input majorities and the linear sums into two-input gates."""
    adder_nodes = [
        node for node in editor.order if editor.equations[node].linear or len(editor.equations[node].sources) == 3
    ]
    carries = {node: inputs for node in adder_nodes if (inputs := _get_majority_inputs(editor, node))}
    carries_with_sum = set()
    for node in [node for node in adder_nodes if editor.equations[node].linear and editor.equations[node].sources]:
        sources, weights, threshold, _ = editor.equations[node]
        inputs = carries.get(sources[-1], [])
        if inputs and {x >> 1 for x in inputs} == set(sources[:-1]) and sorted(map(abs, weights)) == [1, 1, 1, 2]:
            carries_with_sum.add(sources[-1])
            sum_literal, _ = editor.create_full_adder(*inputs)
            editor.redefine_node(2 * node + (weights[-1] > 0), editor.get_inequality(sum_literal), sources[:-1])
        elif len(sources) > 4:
            editor.redefine_node(2 * node, editor.get_inequality(2 * node), sources)
        else:
            terms = [(2 * source + (weight < 0), abs(weight)) for source, weight in zip(sources, weights, strict=True)]
            terms.sort(key=lambda term: -term[1])
            sum_literal = editor.create_threshold(terms, threshold - sum(min(weight, 0) for weight in weights))
            editor.redefine_node(
                2 * node,
                make_conjunction([sum_literal]) if sum_literal >> 1 in sources else editor.get_inequality(sum_literal),
                sources,
            )
    for node, inputs in carries.items():
        carry = editor.create_full_adder(*inputs)[1] if node in carries_with_sum else editor.create_majority(*inputs)
        editor.redefine_node(2 * node, editor.get_inequality(carry), [x >> 1 for x in inputs])


def _get_majority_inputs(editor: NetworkEditor, node: int) -> list[int]:
    """Return the three literals whose majority is `node`, or an empty list if it is no majority."""
    sources, weights, threshold, _ = editor.equations[node]
    if len(set(sources)) != 3 or sorted(map(abs, weights)) != [1, 1, 1] or threshold + weights.count(-1) != 2:
        return []
    return [2 * source + (weight < 0) for source, weight in zip(sources, weights, strict=True)]
