"""Extract the polynomial of a word by backward rewriting; see `mplogic.verification.certificate.polynomials`.

The substitution order decides whether the polynomial stays small. Among the nodes whose fanouts have all been
substituted, the one that grows it least is next, and each node takes the phase that needs the fewest terms (after
Konrad and Scholl, 2024).
"""

import heapq
from collections import Counter
from functools import cache
from typing import NamedTuple

from mplogic.synthesis.structural.arithmetic.budget import AdaptiveBudget
from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor
from mplogic.synthesis.structural.arithmetic.word_detection import Word
from mplogic.verification.certificate.identities import CONE, FLIP, SUM, Move, apply_move
from mplogic.verification.certificate.polynomials import Polynomial, Terms, compute_cone_table

_CANCELLED = -1
"""A placeholder move kind for a node that occurs in no term, such as a carry after its sum has been substituted."""
_MAX_CONE_LEAVES, _MAX_CONE_NODES = 6, 200
_MAX_DEGREE, _DEGREE_PENALTY = 6, 1000
_DEPTH_WEIGHT, _MAX_EAGER_TERMS = 3, 40
_GATE_COST, _TERM_COST = 0.4, 0.12
"""Estimated cost, in units, of a two-input gate and of a term in a bit heap."""
_TERM_WORK = 1_500
_BASE_WORK_LIMIT, _WORK_PER_NODE = 5_000, 150
"""Rewriting is aborted once its work exceeds `_BASE_WORK_LIMIT` plus `_WORK_PER_NODE` for each removed node."""


class WordPolynomial(NamedTuple):
    """The result of rewriting a word backward."""

    polynomial: Polynomial
    """The value of the word as a polynomial in the remaining nodes."""
    moves: list[Move]
    freed_units: float
    """The estimated number of units that only the word needs."""
    removed_nodes: list[int]
    """The nodes that were substituted."""


class _Checkpoint(NamedTuple):
    """A prefix of the rewriting, and the estimated `gain` in units of replacing it with a bit heap."""

    gain: float
    freed_units: float
    move_count: int
    removed_count: int


class BackwardRewriter:
    """Rewrites one word backward through its MFFC, the nodes that nothing else reads."""

    def __init__(self, editor: NetworkEditor, word: Word, replaced_nodes: set[int], level_order: bool = False) -> None:
        """Start from the bits of `word`. Nodes in `replaced_nodes` are never substituted.

        If `level_order` is true, the substitution order favours nodes near the outputs, which keeps the cut more level.
        """
        self._depth = editor.depths if level_order else []
        self._work = 0
        """The number of terms processed."""
        self._editor, self._word, self._replaced_nodes = editor, word, replaced_nodes
        self._bit_nodes = {literal >> 1 for literal in word}
        self._remaining_refs = self._count_initial_refs()
        """Per node: its unsubstituted fanouts. Those of a bit count only if the word depends on them."""
        self._polynomial = Polynomial(len(word))
        self._moves: list[Move] = []
        self._removed_nodes: list[int] = []
        self._ready: dict[int, tuple[Move, list[int], int | None]] = {}
        """Per substitutable node: its move, the nodes that the move removes, and its truth table."""
        self._queue: list[tuple[int, int, int]] = []
        self._growth: dict[int, int] = {}
        self._term_count_at_growth: dict[int, int] = {}
        self._term_count_at_phase: dict[int, int] = {}
        """Per node: how many terms contained it when its complement was last evaluated."""
        self._heap_cost = 0.0
        self._summands: set[int] = set()
        """The nodes that an adder reads. Each is certain to cost a unit."""
        self._freed_units, self._remaining_bit_count = 0.0, len(self._bit_nodes)
        self._best_checkpoint: _Checkpoint | None = None
        self._polynomial.add_number(word, 1)
        for node in sorted(self._bit_nodes):
            self._enqueue_node(node)

    @property
    def has_exploded(self) -> bool:
        """Whether `extract_polynomial` reached its work limit with substitutable nodes remaining."""
        return bool(self._ready)

    def extract_polynomial(self, budget: AdaptiveBudget, work_factor: float = 1) -> WordPolynomial | None:
        """Rewrite the word, and return its polynomial at the cut where a bit heap would save the most units.

        Return None if some bit is never substituted, the degree exceeds `_MAX_DEGREE` or the deadline passes. After an
        explosion the call may be repeated with a `work_factor` above 1, which scales the per-node work limit but uses
        only the work that `budget` has earned.
        """
        initial_work = self._work
        max_work = initial_work + (budget.remaining_work if work_factor == 1 else budget.available_work) / _TERM_WORK
        while self._queue and self._work < min(
            max_work, _BASE_WORK_LIMIT + work_factor * _WORK_PER_NODE * len(self._removed_nodes)
        ):
            if self._editor.rewriter.deadline.expired:
                return None
            growth, _, node = heapq.heappop(self._queue)
            if self._growth.get(node) == growth:
                self._freed_units += sum(map(self._estimate_units, self._substitute_node(node)))
                self._remaining_bit_count -= node in self._bit_nodes
                self._update_checkpoint()
        if not self.has_exploded:
            self._substitute_shared_gates()
            self._update_checkpoint()
        budget.consume_work(_TERM_WORK * (self._work - initial_work))
        if (checkpoint := self._best_checkpoint) is None:
            return None
        moves, polynomial = self._moves[: checkpoint.move_count], self._polynomial
        if len(moves) < len(self._moves):
            polynomial = Polynomial(len(self._word))
            polynomial.add_number(self._word, 1)
            for move in moves:
                apply_move(polynomial, self._editor.equations, move)
        if max(map(len, polynomial.terms), default=0) > _MAX_DEGREE:
            return None
        return WordPolynomial(
            polynomial, moves, checkpoint.freed_units, self._removed_nodes[: checkpoint.removed_count]
        )

    def _update_checkpoint(self) -> None:
        """Record the current cut if every bit has been substituted and its gain is the best so far."""
        if not self._remaining_bit_count and (
            not self._best_checkpoint or self._freed_units - self._heap_cost >= self._best_checkpoint.gain
        ):
            self._best_checkpoint = _Checkpoint(
                self._freed_units - self._heap_cost, self._freed_units, len(self._moves), len(self._removed_nodes)
            )

    def _substitute_shared_gates(self) -> None:
        """Substitute gates outside the MFFC where that cancels terms."""
        equations = self._editor.equations
        for node in sorted(self._polynomial.monomials_by_node, key=self._editor.position.__getitem__, reverse=True):
            monomials, sources = self._polynomial.monomials_by_node[node], equations[node].sources
            if len(monomials) > 1 and 0 < len(sources) <= 3 and node not in self._replaced_nodes:
                move = Move(CONE, node, sources)
                change = self._compute_change(move, compute_cone_table(equations, node, sources))
                if self._compute_growth(change) < 0:
                    self._apply_change(change)
                    self._moves.append(move)

    def _count_initial_refs(self) -> dict[int, int]:
        """Return the initial `_remaining_refs`.

        Dead bits, such as the differences in a comparison, count as fanouts.
        """
        equations, refs, position = self._editor.equations, self._editor.refs, self._editor.position
        min_position = min([position[node] for node in self._bit_nodes if refs[node]], default=0)
        remaining_refs = dict.fromkeys(self._bit_nodes, 0)
        seen, pending = set(self._bit_nodes), list(self._bit_nodes)
        while pending:
            node = pending.pop()
            for source in equations[node].sources:
                if source in self._bit_nodes or not refs[node]:
                    remaining_refs[source] = remaining_refs.get(source, refs[source]) + 1
                if source not in seen and (position[source] > min_position or not refs[source]):
                    seen.add(source)
                    pending.append(source)
        return remaining_refs

    def _estimate_units(self, node: int) -> float:
        """Return the estimated cost of `node`, in units."""
        equation = self._editor.equations[node]
        if equation.linear or len(equation.sources) < 2:
            return 0
        return _GATE_COST if len(equation.sources) == 2 and node not in self._summands else 1

    def _enqueue_node(self, node: int) -> None:
        """Queue `node` if all its fanouts have been substituted, or update its priority."""
        if node not in self._ready:
            if (
                self._remaining_refs[node]
                or node < self._editor.constraints.input_count
                or node in self._replaced_nodes
            ):
                return
            if not (substitution := self._plan_substitution(node)):
                return
            self._ready[node] = substitution
        elif not self._needs_reevaluation(node, self._term_count_at_growth):
            return
        self._term_count_at_growth[node] = len(self._polynomial.monomials_by_node[node])
        move, _, table = self._ready[node]
        growth = self._compute_growth(self._compute_change(move, table))
        growth += _DEPTH_WEIGHT * self._depth[node] if growth > 0 and self._depth else 0
        if self._growth.get(node) != growth:
            self._growth[node] = growth
            heapq.heappush(self._queue, (growth, -self._editor.position[node], node))

    def _needs_reevaluation(self, node: int, previous_term_counts: dict[int, int]) -> bool:
        """Return whether `node` occurs in few terms, or in far more or fewer than `previous_term_counts` records."""
        term_count = len(self._polynomial.monomials_by_node[node])
        return (
            term_count <= _MAX_EAGER_TERMS
            or not 0.75 * term_count < previous_term_counts.get(node, 0) < 1.33 * term_count
        )

    def _plan_substitution(self, root: int) -> tuple[Move, list[int], int | None] | None:
        """Return the move for `root`, the nodes that it removes, and its truth table (None if linear).

        The move absorbs nodes that only `root` reads, up to `_MAX_CONE_LEAVES` leaves. Return None if no truth table
        can be computed.
        """
        equations, refs = self._editor.equations, self._editor.refs
        if equations[root].linear:
            return Move(SUM, root, ()), [root], None
        if len(equations[root].sources) > 2 and not self._polynomial.monomials_by_node[root]:
            return Move(_CANCELLED, root), [root], 0
        leaf_refs, cone = Counter(equations[root].sources), [root]
        leaves, cone_size = list(leaf_refs), 1
        while len(cone) < _MAX_CONE_NODES and len(equations[root].sources) == 2:
            absorbable = [
                x
                for x, count in leaf_refs.items()
                if count == refs[x] == self._remaining_refs.get(x, count) and len(equations[x].sources) == 2
                if x >= self._editor.constraints.ports_end
                and x not in self._bit_nodes
                and x not in self._replaced_nodes
            ]
            if not absorbable:
                break
            cone.append(node := max(absorbable, key=self._editor.position.__getitem__))
            del leaf_refs[node]
            leaf_refs.update(equations[node].sources)
            if len(leaf_refs) <= _MAX_CONE_LEAVES:
                leaves, cone_size = list(leaf_refs), len(cone)
        table = compute_cone_table(equations, root, leaves)
        self._work += 4 * len(cone)
        return None if table is None else (Move(CONE, root, leaves), cone[:cone_size], table)

    def _compute_change(self, move: Move, table: int | None) -> Terms:
        """Return the terms that `move` adds to the polynomial. `table` is None for a linear node."""
        node = move.node
        if table is None:
            replacement = self._polynomial.expand_linear_node(node, self._editor.equations[node])
        else:
            replacement = self._polynomial.expand_table(node, move.leaves, table)
        return self._polynomial.compute_substitution_delta(node, replacement)

    def _compute_growth(self, change: Terms) -> int:
        """Return how much `change` would grow the polynomial. A term counts as the square of its degree."""
        terms, mask, growth = self._polynomial.terms, self._polynomial.mask, 0
        for monomial, coefficient in change.items():
            if (old := terms.get(monomial)) is None:
                growth += len(monomial) ** 2 * (coefficient & mask != 0)
            elif not old + coefficient & mask:
                growth -= len(monomial) ** 2
        self._work += len(change) + 2
        return growth

    def _apply_change(self, change: Terms) -> None:
        """Add `change` to the polynomial, and update `_heap_cost`."""
        terms = self._polynomial.terms
        old_cost = sum([_estimate_term_cost(len(monomial)) for monomial in change if monomial in terms])
        self._polynomial.add_terms(change)
        self._heap_cost += (
            sum([_estimate_term_cost(len(monomial)) for monomial in change if monomial in terms]) - old_cost
        )

    def _substitute_node(self, node: int) -> list[int]:
        """Substitute `node`, choose the phases of its fanins and queue them. Return the removed nodes."""
        (move, cone, table), _ = self._ready.pop(node), self._growth.pop(node)
        self._apply_change(change := self._compute_change(move, table))
        self._moves += [move] * (move.kind != _CANCELLED)
        self._removed_nodes += cone
        sources = [x for inner in cone for x in self._editor.equations[inner].sources if x not in cone]
        if move.kind == SUM or (len(sources) == 1 and node in self._summands):
            self._summands.update(sources)
        for source in sources:
            self._remaining_refs[source] = self._remaining_refs.get(source, self._editor.refs[source]) - 1
        for source in [x for x in dict.fromkeys(sources) if self._needs_reevaluation(x, self._term_count_at_phase)]:
            self._term_count_at_phase[source] = len(self._polynomial.monomials_by_node[source])
            if self._compute_growth(flip_change := self._polynomial.compute_flip_delta(source)) < 0:
                self._apply_change(flip_change)
                self._polynomial.flipped ^= {source}
                self._moves.append(Move(FLIP, source))
        for other in sorted({x for monomial in change for x in monomial if x in self._ready}.union(sources)):
            self._enqueue_node(other)
        return cone


@cache
def _estimate_term_cost(degree: int) -> float:
    """Return the cost in units of a bit heap term of `degree` literals.

    Each AND gate but the last may merge into a unit.
    """
    return _TERM_COST + (degree > 1) + _GATE_COST * max(degree - 2, 0) + _DEGREE_PENALTY * (degree > _MAX_DEGREE)
