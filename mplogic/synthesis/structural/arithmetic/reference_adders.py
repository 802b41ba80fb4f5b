"""Restore an adder tree in a sum whose gates are too heavily restructured for backward rewriting.

The polynomial of the word is interpolated from a few input patterns. A *reference* circuit sums that heap as the
netlist appears to, and the nodes of the netlist are merged into it in topological order by SAT sweeping.
"""

from collections import defaultdict
from functools import reduce
from itertools import combinations

import numpy as np

from mplogic.graph.bits import pack_bits, unpack_bits
from mplogic.synthesis.structural.arithmetic import heaps
from mplogic.synthesis.structural.arithmetic.adder_tree_search import ONE, AdderTreeSearch, Addition
from mplogic.synthesis.structural.arithmetic.adders import AdderRegistry
from mplogic.synthesis.structural.arithmetic.budget import AdaptiveBudget
from mplogic.synthesis.structural.arithmetic.corner_signatures import CornerSignatures, simulate_network
from mplogic.synthesis.structural.arithmetic.editor import FALSE, TRUE, NetworkEditor, make_conjunction
from mplogic.synthesis.structural.arithmetic.word_detection import Word
from mplogic.synthesis.structural.network import transactions
from mplogic.verification.certificate.polynomials import Polynomial
from mplogic.verification.certificate.steps import MAX_TABLE_LEAVES

_MAX_PROBES, _MAX_BYTES = 20_000, 1 << 27
_INNER_CONFLICT_LIMIT, _BIT_CONFLICT_LIMIT, _MAX_MERGE_CANDIDATES, _MAX_FAILURES = 3_000, 8_000, 6, 2
_ACCEPTED_PENALTY_PER_ADDER, _MAX_GROWTH = 0.5, 1.2
_NODE_WORK = 10_000


def try_restore_adder_tree(
    editor: NetworkEditor, adders: AdderRegistry, word: Word, degree: int, budget: AdaptiveBudget
) -> bool:
    """Redefine `word`, a polynomial of `degree` in the inputs, as the result of an adder tree.

    Return False, with the network unchanged, if that cannot be proved or grows the network too much.
    """
    cone = sorted(
        editor.collect_cone([literal >> 1 for literal in word]), key=lambda node: (editor.position[node], node)
    )
    inputs = [node for node in cone if node < editor.constraints.input_count]
    budget.consume_work(_NODE_WORK * len(editor.order))
    if (polynomial := _interpolate_polynomial(editor, word, inputs, degree)) is None:
        return False
    sweep, savepoint, gate_count = (
        _ReferenceSweep(editor, adders, cone, budget),
        transactions.create_savepoint(editor.net),
        _estimate_gate_count(editor),
    )
    if (
        sweep.merge_word(word, polynomial)
        and editor.update_topology()
        and _estimate_gate_count(editor) <= _MAX_GROWTH * gate_count
    ):
        return True
    editor.roll_back(savepoint)
    adders.discard_from(savepoint.nodes)
    editor.update_topology()
    return False


def _estimate_gate_count(editor: NetworkEditor) -> int:
    """Return the approximate size of the live network in two-input gates."""
    return sum([(0, 0, 1, 4, 3)[min(len(editor.equations[node].sources), 4)] for node in editor.order])


def _interpolate_polynomial(editor: NetworkEditor, word: Word, inputs: list[int], degree: int) -> Polynomial | None:
    """Return the polynomial of `word`, or of its complement, by Möbius inversion.

    It probes the patterns with up to `degree` ones. Return None if that takes too many patterns or too much memory.
    """
    probe_count = len(inputs) ** degree // degree
    if (
        probe_count > _MAX_PROBES
        or probe_count * (editor.constraints.input_count + len(editor.equations) // 8) > _MAX_BYTES
    ):
        return None
    monomials = [monomial for size in range(degree + 1) for monomial in combinations(inputs, size)]
    rows = np.zeros((editor.constraints.input_count, len(monomials)), bool)
    rows[
        [x for monomial in monomials for x in monomial],
        [row for row, monomial in enumerate(monomials) for _ in monomial],
    ] = True
    table, literals = simulate_network(editor, pack_bits(rows).view(np.int64)), np.array(word)
    bits = unpack_bits((table[literals >> 1] ^ -(literals & 1)[:, None]).view(np.uint64), len(monomials))
    terms: dict[tuple[int, ...], int] = {}
    for monomial, value in zip(monomials, np.packbits(bits.T, axis=1, bitorder="little"), strict=True):
        lower_order_sum = sum(
            [terms[subset] for size in range(len(monomial)) for subset in combinations(monomial, size)]
        )
        terms[monomial] = int.from_bytes(value.tobytes(), "little") - lower_order_sum
    polynomial = Polynomial(len(word))
    if sum([1 - 2 * (c >> len(word) - 1 & 1) for c in terms.values() if c]) < 0:
        terms = {monomial: -c - (not monomial) for monomial, c in terms.items()}
    polynomial.add_terms({frozenset(monomial): c for monomial, c in terms.items()})
    return polynomial


class _ReferenceSweep:
    """Builds a reference adder tree, and merges the nodes of `cone` into it."""

    def __init__(self, editor: NetworkEditor, adders: AdderRegistry, cone: list[int], budget: AdaptiveBudget) -> None:
        self._editor, self._adders, self._budget = editor, adders, budget
        table = CornerSignatures(editor).table
        self._all_ones = (1 << 64 * table.shape[1]) - 1
        self._signatures = {node: int.from_bytes(table[node].tobytes(), "little") for node in cone}
        self._inputs = [node for node in cone if node < editor.constraints.input_count]
        self._first_fanout_position: dict[int, int] = {}
        self._literals_by_signature = defaultdict(list)
        """The literals that have each signature, in reverse topological order."""
        for node in reversed(cone[len(self._inputs) :]):
            self._first_fanout_position.update(dict.fromkeys(editor.equations[node].sources, editor.position[node]))
            for literal in 2 * node, 2 * node + 1:
                self._literals_by_signature[self._get_signature(literal)].append(literal)
        self._merged: dict[int, int] = {}
        """Per node that is merged into the reference: its equivalent literal there."""

    def merge_word(self, word: Word, polynomial: Polynomial) -> bool:
        """Build a reference for `polynomial`, and return whether all bits of `word` are proved equal to it."""
        encodings = [
            heaps.make_heap(polynomial, encode_digits)
            for encode_digits in (heaps.encode_sign_magnitude, heaps.encode_twos_complement)
        ]
        encodings.append(heaps.make_heap(polynomial))
        plans = []
        for index, heap in enumerate(encodings):
            if heap not in encodings[:index]:
                search = AdderTreeSearch(self._literals_by_signature.keys(), self._all_ones, self._budget)
                entries = [[entry for entry in column if entry[0]] for column in heap]
                signals = [[search.add_signal(*self._describe_entry(*entry)) for entry in column] for column in entries]
                constant = sum([(((), 0) in column) << bit_position for bit_position, column in enumerate(heap)])
                if plan := search.find_tree(signals, constant):
                    plans.append((plan, search.signatures, [entry for column in entries for entry in column]))
                    if plan.penalty < _ACCEPTED_PENALTY_PER_ADDER * sum(
                        len(additions) for additions, _ in plan.columns
                    ):
                        break
        if not plans:
            return False
        plan, signatures, flat_entries = min(plans, key=lambda candidate: candidate[0].penalty)
        for bit, (_, result_signal) in zip(word, plan.columns, strict=True):
            if self._get_signature(bit) ^ (0 if result_signal is None else signatures[result_signal]) not in (
                0,
                self._all_ones,
            ):
                return False
        literals = {ONE: TRUE}
        for signal, (product, negated) in enumerate(flat_entries):
            literals[signal] = self._merge_equivalents(
                reduce(self._editor.create_and, product) ^ negated, signatures[signal]
            )
        unplanned_carries: list[int] = []
        for bit, (additions, result_signal) in zip(word, plan.columns, strict=True):
            incoming_carries, unplanned_carries = unplanned_carries, []
            for addition in additions:
                unplanned_carries += self._build_addition(addition, literals, signatures)
            literal, signature = (
                (FALSE, 0) if result_signal is None else (literals[result_signal], signatures[result_signal])
            )
            for other in incoming_carries:
                literal, carry = self._create_adder([literal, other], may_carry=False)
                unplanned_carries += [carry] * (carry != FALSE)
            if not self._try_merge(bit ^ (self._get_signature(bit) != signature), literal, _BIT_CONFLICT_LIMIT):
                return False
        return True

    def _get_signature(self, literal: int) -> int:
        return self._signatures[literal >> 1] ^ self._all_ones * (literal & 1)

    def _describe_entry(self, product: heaps.Product, negated: int) -> tuple[int, int, tuple[int, int]]:
        """Return the arguments of `AdderTreeSearch.add_signal` for an entry of the heap."""
        return (
            reduce(int.__and__, map(self._get_signature, product)) ^ self._all_ones * negated,
            self._first_fanout_position[product[0] >> 1],
            (1 << product[0], 1 << product[-1]),
        )

    def _build_addition(self, addition: Addition, literals: dict[int, int], signatures: list[int]) -> list[int]:
        """Create the adder `addition`, and store its outputs in `literals`, which is keyed by signal.

        Return its carry in a list if the plan omits it as constant 0 but that is not proved, else an empty list.
        """
        sum_literal, carry = self._create_adder(
            [literals[x] for x in addition.inputs], may_carry=bool(signatures[addition.carry_signal])
        )
        literals[addition.carry_signal] = self._merge_equivalents(carry, signatures[addition.carry_signal])
        literals[addition.sum_signal] = self._merge_equivalents(sum_literal, signatures[addition.sum_signal])
        return [carry] * (carry != FALSE and not signatures[addition.carry_signal])

    def _create_adder(self, inputs: list[int], may_carry: bool) -> tuple[int, int]:
        """Return the sum and carry of `inputs`.

        Unless `may_carry` is true, first try to prove that the carry is `FALSE`.
        """
        if TRUE in inputs and len(inputs) <= 2:
            other = min(inputs, key=TRUE.__eq__) if inputs[1:] else FALSE
            return other ^ 1, other
        if not may_carry:
            sum_literal = self._editor.create_node(inequality := ([(x, 1) for x in inputs], 1))
            if self._editor.try_redefine(sum_literal, inequality, _INNER_CONFLICT_LIMIT, linear=True):
                return sum_literal, FALSE
        return self._adders.get_or_create(inputs)

    def _merge_equivalents(self, literal: int, signature: int) -> int:
        """Redefine the nodes with `signature` as `literal` where that is proved. Return one of them, or `literal`."""
        self._merged.setdefault(literal >> 1, literal & ~1)
        equivalents, failure_count = (
            self._literals_by_signature.get(signature, []) if 0 < signature < self._all_ones else [],
            0,
        )
        for equivalent in equivalents[:_MAX_MERGE_CANDIDATES]:
            if failure_count < _MAX_FAILURES and equivalent >> 1 not in self._merged:
                failure_count += not self._try_merge(equivalent, literal, _INNER_CONFLICT_LIMIT)
        merged_literals = [
            equivalent for equivalent in equivalents if self._merged.get(equivalent >> 1) == literal ^ equivalent & 1
        ]
        return (
            literal
            if literal in merged_literals or not merged_literals
            else max(merged_literals, key=lambda x: self._editor.refs[x >> 1])
        )

    def _try_merge(self, candidate: int, literal: int, conflict_limit: int) -> bool:
        """Redefine `candidate` as `literal` if they are proved equal.

        Return whether `candidate` is now in the reference.
        """
        if candidate >> 1 in self._merged:
            return True
        use_truth_table = len(self._inputs) <= MAX_TABLE_LEAVES and conflict_limit == _BIT_CONFLICT_LIMIT
        is_proved = self._budget.has_work and self._editor.try_redefine(
            candidate, make_conjunction([literal]), self._inputs if use_truth_table else conflict_limit
        )
        self._budget.consume_work(self._editor.pop_proof_work())
        if is_proved:
            self._merged[candidate >> 1] = literal ^ candidate & 1
        return is_proved
