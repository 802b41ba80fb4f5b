"""Infer the adder tree with which a netlist sums a bit heap, from the signatures of its nodes.

Any adder tree gives the correct sum, but the equivalence proof is easy only if its sums and carries are nodes of the
netlist. An ambiguous choice is resolved only by the next column, so this is a beam search over the columns, lowest
first.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence, Sized
from functools import reduce
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.synthesis.structural.arithmetic.budget import AdaptiveBudget

ONE = -1
"""The signal number of the constant 1."""
_NEIGHBOUR_RADIUS, _MAX_EXHAUSTIVE_HEIGHT = 12, 70
"""In a column of more than `_MAX_EXHAUSTIVE_HEIGHT` signals, each is tried only with this many on either side."""
_BEAM_WIDTH, _MAX_STATES, _PENALTY_MARGIN, _MAX_BRANCHES = 12, 120, 1.2, 3
_MAX_GROUPS, _MAX_ENUMERATED_SIGNALS, _MAX_ELIMINATION_HEIGHT = 3, 5, 44
_MISSING_SUM_PENALTY, _MISSING_CARRY_PENALTY, _HALF_ADDER_PENALTY, _MISSING_HALF_CARRY_PENALTY = 0.4, 1.5, 1.1, 0.6
"""A carry is stronger evidence than a sum, which does not depend on the order in which its signals are added."""
_SKIP_PENALTY, _REPEAT_BONUS = 0.3, 0.6
"""The penalty for skipping a more likely adder, and the bonus for repeating an adder of the previous column."""
_MAX_PENALTY_PER_ADDER, _PENALTY_OFFSET = 1.0, 15
"""The search is aborted once the penalty exceeds `_MAX_PENALTY_PER_ADDER` per adder plus `_PENALTY_OFFSET`."""
_STEP_WORK, _TRIPLE_WORK, _ADDITION_WORK, _ELIMINATION_WORK = 20_000, 100, 3_000, 4


class Addition(NamedTuple):
    """A candidate adder. Signals are numbered in order of creation, starting with those of the heap."""

    penalty: float
    is_in_netlist: bool
    inputs: tuple[int, ...]
    sum_signal: int
    carry_signal: int


class _BeamState(NamedTuple):
    """A partial adder tree."""

    penalty: float
    column: tuple[int, ...]
    """The signals of the current column that remain to be added, sorted by position."""
    carries: tuple[int, ...]
    constant: int
    """The part of the constant that remains to be added, in multiples of the current column's weight."""
    candidates: list[Addition]
    additions: tuple[Addition, ...]
    """The adders chosen in the current column."""
    columns: tuple[tuple[tuple[Addition, ...], int | None], ...]
    """Per finished column: its adders, and its result signal or None."""


class AdderTreeSearch:
    """Beam search for the adder tree of a bit heap that best matches a netlist."""

    def __init__(self, netlist_signatures: Collection[int], all_ones: int, budget: AdaptiveBudget) -> None:
        """`netlist_signatures` has the signature of each netlist literal, and `all_ones` that of true."""
        self.signatures: list[int] = []
        """The signature of each signal."""
        self._position: list[float] = []
        self._factor_masks: list[Sequence[int]] = []
        self._netlist_signatures, self._all_ones, self._budget = netlist_signatures, all_ones, budget
        self._node_hashes = self._hash_linearly(x for x in netlist_signatures if x & 1)
        self._short_signatures, self._netlist_short_signatures = (
            list[int](),
            set(map(_shorten_signature, netlist_signatures)),
        )
        self._sum_signals: dict[int, int] = {}
        self._candidate_cache: dict[tuple[int, ...], list[Addition]] = {}
        self._additions: dict[tuple[int, ...], Addition] = {}

    def add_signal(self, signature: int, position: float, factor_masks: Sequence[int]) -> int:
        """Register a signal, and return its number.

        Signals that feed one adder should have similar values of `position`. For a partial product, `factor_masks` has
        a one-hot mask for each of its two factors.
        """
        self._factor_masks.append(factor_masks)
        self.signatures.append(signature)
        self._position.append(position)
        self._short_signatures.append(_shorten_signature(signature))
        return len(self.signatures) - 1

    def find_tree(self, heap: list[list[int]], constant: int) -> _BeamState | None:
        """Return the best final state that sums `heap`, a list of signals per column, and `constant`.

        Return None if the budget runs out or the penalty grows too large.
        """
        beam, adder_count = [_BeamState(0, (), (), 2 * constant, [], (), ())], 0
        for column_index, signals in enumerate(heap):
            by_height = defaultdict(list)
            self._sum_signals, self._additions, self._candidate_cache = {}, {}, {}
            shared_carries = set.intersection(*[set(state.carries) for state in beam])
            common_signals = tuple(sorted([*signals, *shared_carries], key=self._position.__getitem__))
            candidates = self._find_candidates(common_signals)
            for state in beam:
                start_state = _BeamState(
                    state.penalty, common_signals, (), state.constant >> 1, candidates, (), state.columns
                )
                for carry in state.carries:
                    start_state = start_state if carry in shared_carries else self._insert_signal(start_state, carry)
                by_height[len(start_state.column)].append(start_state)
            for height in range(max(by_height), 1, -1):
                for state in _prune_beam(by_height.pop(height, [])):
                    for successor in self._generate_successors(state, is_top_column=column_index == len(heap) - 1):
                        by_height[len(successor.column)].append(successor)
                if not self._budget.has_work:
                    return None
            beam = _prune_beam([self._finish_column(state) for state in by_height[0] + by_height[1]])
            adder_count += len(beam[0].additions)
            if beam[0].penalty > _MAX_PENALTY_PER_ADDER * adder_count + _PENALTY_OFFSET:
                return None
        return beam[0]

    def _finish_column(self, state: _BeamState) -> _BeamState:
        """Add any remaining constant bit to the current column of `state`, and append that column to `columns`."""
        if state.constant & 1:
            state = self._apply_addition(state, self._get_addition((*state.column, ONE)), [], 0)
        return state._replace(columns=(*state.columns, (state.additions, state.column[0] if state.column else None)))

    def _generate_successors(self, state: _BeamState, is_top_column: bool) -> Iterator[_BeamState]:
        """Yield the states that apply or skip the most likely adder.

        Full adders come first, since they contain half adders.
        """
        candidates = sorted(
            state.candidates or self._find_candidates(state.column),
            key=lambda alternative: (_is_half_adder(alternative.inputs), alternative.penalty),
        )
        for rank, addition in enumerate(
            candidates[: _MAX_BRANCHES if candidates and candidates[0].penalty and not is_top_column else 1]
        ):
            yield self._apply_addition(state, addition, candidates[rank + 1 :], rank * _SKIP_PENALTY)
        for addition in self._generate_repeated(state) if not candidates or candidates[0].penalty else ():
            yield self._apply_addition(state, addition, candidates, -min(_REPEAT_BONUS, addition.penalty))
        if not candidates or (_is_half_adder(candidates[0].inputs) and len(state.column) > 2):
            yield from self._generate_unmatched(state, candidates)
        elif candidates[0].penalty:
            for alternative in candidates[_MAX_BRANCHES:]:
                if set(alternative.inputs) - {ONE} < set(candidates[0].inputs):
                    yield self._apply_addition(state, alternative, candidates[1:], 0)

    def _generate_unmatched(self, state: _BeamState, candidates: list[Addition]) -> Iterator[_BeamState]:
        """Yield successors for adders with no matching node, by enumerating the adder trees of small groups."""
        groups = self._find_parity_groups(state.column)
        remainders = [
            remainder
            for group in groups
            for remainder in self._remove_last_pairs(group) or [group]
            if len(remainder) <= _MAX_ENUMERATED_SIGNALS
        ]
        for remainder in dict.fromkeys(remainders):
            yield from self._enumerate_trees(state._replace(candidates=candidates), remainder)
        if not (candidates or remainders):
            yield self._apply_addition(state, self._get_addition(groups[0][:3]), [], 0)

    def _remove_last_pairs(self, group: tuple[int, ...]) -> list[tuple[int, ...]]:
        """Return `group` without each pair that appears to be added last, as that adder's carry is a node."""
        parity, remainders = reduce(int.__xor__, [self.signatures[x] for x in group]), []
        for pair in combinations(group, 2) if 4 <= len(group) <= _MAX_ENUMERATED_SIGNALS + 2 else ():
            a, b = self.signatures[pair[0]], self.signatures[pair[1]]
            if (a & b | (a ^ b) & ~parity) in self._netlist_signatures:
                remainders.append(tuple([x for x in group if x not in pair]))
        return remainders

    def _enumerate_trees(self, state: _BeamState, group: tuple[int, ...]) -> Iterator[_BeamState]:
        """Yield `state` after each adder tree that reduces `group` to one signal with at most one half adder."""
        if len(group) == 1:
            yield state
        for inputs in chain(combinations(group, 3), combinations(group, 2) if len(group) % 2 == 0 else ()):
            successor = self._apply_addition(state, self._get_addition(inputs), state.candidates, 0)
            yield from self._enumerate_trees(
                successor, (*[x for x in group if x not in inputs], successor.additions[-1].sum_signal)
            )

    def _generate_repeated(self, state: _BeamState) -> Iterator[Addition]:
        """Yield the next adder that repeats one of the previous column, in an array ordered by either factor."""
        for factor in (0, 1) if state.columns else ():
            signal_by_mask = {self._factor_masks[signal][factor]: signal for signal in state.column}
            for addition in state.columns[-1][0]:
                inputs = {signal_by_mask.get(self._factor_masks[x][factor], ONE) for x in addition.inputs}
                if ONE not in inputs and len(inputs) == len(addition.inputs):
                    yield self._get_addition(tuple(inputs))
                    break

    def _find_parity_groups(self, column: tuple[int, ...]) -> list[tuple[int, ...]]:
        """Return the smallest groups of 4 or more signals whose parity is a node, by Gaussian elimination."""
        if not 4 < len(column) <= _MAX_ELIMINATION_HEIGHT:
            return [column]
        residuals = np.concatenate(
            [self._hash_linearly([self.signatures[signal] for signal in column]), self._node_hashes]
        )
        subset_masks = np.zeros_like(residuals)
        subset_masks[: len(column)] = 1 << np.arange(len(column))
        for index in range(len(column)):
            has_pivot = residuals & (residuals[index] & -residuals[index]) != 0
            residuals, subset_masks = (
                residuals ^ residuals[index] * has_pivot,
                subset_masks ^ subset_masks[index] * has_pivot,
            )
        self._budget.consume_work(_ELIMINATION_WORK * len(column) * len(residuals))
        subsets = sorted({subset for subset in subset_masks[residuals == 0].tolist() if subset.bit_count() > 3})
        smallest = sorted(subsets, key=int.bit_count)[:_MAX_GROUPS] or [-1]
        return [
            tuple([signal for index, signal in enumerate(column) if subset_mask >> index & 1])
            for subset_mask in smallest
        ]

    def _hash_linearly(self, signatures: Iterable[int]) -> Integers:
        """Return a one-word hash of each signature that is linear over XOR, and 0 for constant true."""
        words = np.frombuffer(
            b"".join([x.to_bytes(self._all_ones.bit_length() // 8, "little") for x in signatures]), "<u8"
        )
        rotations = np.arange(1, 1 + self._all_ones.bit_length() // 64, dtype=np.uint64)
        rows = words.reshape(-1, len(rotations))
        return (np.bitwise_xor.reduce(rows << rotations | rows >> 64 - rotations, axis=1) >> 1).astype(np.int64)

    def _apply_addition(
        self, state: _BeamState, addition: Addition, candidates: list[Addition], penalty: float
    ) -> _BeamState:
        """Return `state` after `addition`, with `penalty` added and only those `candidates` that remain applicable."""
        consumed = set(addition.inputs) - {ONE}
        column = tuple([signal for signal in state.column if signal not in consumed])
        if addition.sum_signal in column:
            duplicate = self.add_signal(
                self.signatures[addition.sum_signal], self._position[addition.sum_signal], (0, 0)
            )
            addition = addition._replace(sum_signal=duplicate)
        successor = _BeamState(
            state.penalty + addition.penalty + penalty,
            column,
            (*state.carries, addition.carry_signal) if self.signatures[addition.carry_signal] else state.carries,
            state.constant - (ONE in addition.inputs),
            [candidate for candidate in candidates if consumed.isdisjoint(candidate.inputs)],
            (*state.additions, addition),
            state.columns,
        )
        self._budget.consume_work(_STEP_WORK)
        return self._insert_signal(successor, addition.sum_signal)

    def _insert_signal(self, state: _BeamState, signal: int) -> _BeamState:
        """Return `state` with `signal` inserted into its column, and with the candidate adders that read it."""
        column, radius = state.column, _get_search_radius(state.column)
        index = bisect(column, self._position[signal], key=self._position.__getitem__)
        candidates = state.candidates + self._find_candidates_with(
            signal, column[max(index - radius, 0) : index + radius]
        )
        return state._replace(column=(*column[:index], signal, *column[index:]), candidates=candidates)

    def _find_candidates(self, column: tuple[int, ...]) -> list[Addition]:
        """Return the adders over the signals of `column` whose sum or carry is a node."""
        radius = _get_search_radius(column)
        return [
            addition
            for index, x in enumerate(column)
            for addition in self._find_candidates_with(x, column[index + 1 : index + 1 + 2 * radius])
        ]

    def _find_candidates_with(self, signal: int, others: Collection[int]) -> list[Addition]:
        """Return the adders of `signal` and one or two of `others` whose sum or carry is a node."""
        if (key := (signal, *others)) in self._candidate_cache:
            return self._candidate_cache[key]
        netlist_signatures, signature, input_sets = (
            self._netlist_short_signatures,
            self._short_signatures[signal],
            list[tuple[int, ...]](),
        )
        earlier: list[tuple[int, int]] = []
        for other in others:
            other_signature = self._short_signatures[other]
            half_sum, half_carry = signature ^ other_signature, signature & other_signature
            if half_sum in netlist_signatures or half_carry in netlist_signatures:
                input_sets.append((signal, other))
            if half_carry and half_carry | half_sum in netlist_signatures:
                input_sets.append((signal, other, ONE))
            input_sets += [
                (signal, other, x)
                for x, third in earlier
                if half_sum ^ third in netlist_signatures or half_carry | half_sum & third in netlist_signatures
            ]
            earlier.append((other, other_signature))
        self._budget.consume_work(_TRIPLE_WORK * len(others) ** 2 // 2 + _ADDITION_WORK * (len(input_sets) + 2))
        return self._candidate_cache.setdefault(
            key, [addition for addition in map(self._get_addition, input_sets) if addition.is_in_netlist]
        )

    def _get_addition(self, inputs: tuple[int, ...]) -> Addition:
        """Return the adder of the signals `inputs`, registering its outputs on first use."""
        if (inputs := tuple(sorted(inputs))) not in self._additions:
            a, b, c = [self._all_ones if x == ONE else self.signatures[x] for x in inputs] + [0] * (3 - len(inputs))
            sum_signature, carry_signature = a ^ b ^ c, a & b | (a | b) & c
            is_missing = [
                bool(x) and (x not in self._netlist_signatures or x in (a, b, c))
                for x in (sum_signature, carry_signature)
            ]
            penalty = _MISSING_SUM_PENALTY * is_missing[0] + (
                _HALF_ADDER_PENALTY + _MISSING_HALF_CARRY_PENALTY * is_missing[1]
                if _is_half_adder(inputs)
                else _MISSING_CARRY_PENALTY * is_missing[1]
            )
            position = max([self._position[x] for x in inputs if x != ONE], default=0)
            factor_masks = [self._factor_masks[x] for x in inputs if x != ONE]
            combined_masks = [
                reduce(int.__xor__, [masks[factor] for masks in factor_masks if masks[factor] > 0], 0)
                for factor in (0, 1)
            ]
            if sum_signature not in self._sum_signals or sum_signature in (a, b, c):
                self._sum_signals[sum_signature] = self.add_signal(sum_signature, position, combined_masks)
            outputs = (
                self._sum_signals[sum_signature],
                self.add_signal(carry_signature, position, [~x for x in combined_masks]),
            )
            self._additions[inputs] = Addition(penalty, not all(is_missing), inputs, *outputs)
        return self._additions[inputs]


def _get_search_radius(column: Sized) -> int:
    """Return how many neighbours on either side a signal of `column` is tried with."""
    return _NEIGHBOUR_RADIUS if len(column) > _MAX_EXHAUSTIVE_HEIGHT else _MAX_EXHAUSTIVE_HEIGHT


def _shorten_signature(signature: int) -> int:
    """Return 60 bits of `signature`, as a fast filter."""
    return signature >> 96 & (1 << 60) - 1


def _is_half_adder(inputs: tuple[int, ...]) -> bool:
    return len(inputs) < 3 or ONE in inputs


def _prune_beam(states: list[_BeamState]) -> list[_BeamState]:
    """Return the most promising distinct `states`.

    States that differ only in their carries count once towards `_BEAM_WIDTH`, since their successors are cached.
    """
    distinct: dict[tuple, _BeamState] = {}
    for state in sorted(states, key=_estimate_penalty):
        distinct.setdefault((state.column, frozenset(state.carries)), state)
    best = list(distinct.values())[:_MAX_STATES]
    columns = list(dict.fromkeys([state.column for state in best]))[:_BEAM_WIDTH]
    return [
        state
        for state in best
        if state.column in columns and _estimate_penalty(state) <= _estimate_penalty(best[0]) + _PENALTY_MARGIN
    ]


def _estimate_penalty(state: _BeamState) -> float:
    """Return the expected penalty of `state` after its next adder."""
    if len(state.column) < 3:
        return state.penalty
    penalties = [addition.penalty for addition in state.candidates if not _is_half_adder(addition.inputs)]
    return state.penalty + min(penalties, default=_MISSING_CARRY_PENALTY + _MISSING_SUM_PENALTY)
