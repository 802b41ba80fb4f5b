"""The SAT encoding of nets with a given number of units. It has no variables for weights.

The variables give the value of each unit on each row, and how it reads each signal. The existence of weights is
enforced by forbidding trades (Elgot's asummability). A trade is a set of rows that reach the threshold and an equally
large set that does not, where the first has in total no more of any excitatory signal and no less of any negative one.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise

from mplogic.synthesis.functional.byte_tables import DONT_CARE, ON, ByteTable
from mplogic.synthesis.functional.partial_net import TableProblem
from mplogic.verification.sat import TRUE, Solver

Rows = tuple[int, ...]


class NetEncoding:
    """A formula for nets of at most `unit_count` units.

    Lists by unit are indexed from the first unit, and lists by signal from the first input.
    """

    def __init__(self, problem: TableProblem, unit_count: int) -> None:
        self.problem = problem
        self.solver = Solver(phase=0, lucky=0, stabilizeonly=1)  # an initial phase of false yields sparse nets first
        self.is_mp_model = problem.options.model == "mp"
        self.first_unit, row_count = problem.columns.shape
        create_variables = self.solver.add_variables
        self.fires = [create_variables(row_count) for _ in range(unit_count)]
        self.reaches = [create_variables(row_count) for _ in range(unit_count)] if self.is_mp_model else self.fires
        """By unit and row, whether the weighted sum reaches the threshold, ignoring vetoes."""
        self.excites = [create_variables(self.first_unit + unit) for unit in range(unit_count)]
        self.inhibits = [create_variables(self.first_unit + unit) for unit in range(unit_count)]
        """By unit and signal, whether the synapse is a veto in the `mp` model, or has a negative weight otherwise."""
        self.reads = [create_variables(self.first_unit + unit) for unit in range(unit_count)]
        self.output_selectors = [create_variables(unit_count) for _ in problem.targets]
        self._surplus_literals: dict[tuple[int, Rows, Rows], int] = {}
        self._conjunctions: dict[tuple[int, int], int] = {}
        for unit in range(unit_count):
            self._encode_unit(unit)
        self._require_outputs()
        self._break_symmetry()
        if problem.max_depth < unit_count:
            self._limit_depth()
        for x in range(self.first_unit + unit_count):
            self._limit_true_count([reads[x] for reads in self.reads if x < len(reads)], problem.options.max_fanout)

    def forbid_trade(self, unit: int, on_rows: Rows, off_rows: Rows) -> None:
        """Forbid `unit` to reach its threshold on `on_rows` but not on `off_rows`, unless a synapse separates them.

        The two tuples have the same length, 1 or 2.
        """
        columns, reaches = self.problem.columns, self.reaches[unit]
        clause = [-reaches[row] for row in on_rows] + [reaches[row] for row in off_rows]
        balances = columns[:, on_rows].sum(axis=1, dtype=int) - columns[:, off_rows].sum(axis=1, dtype=int)
        for x, balance in enumerate(balances.tolist()):
            if balance > 0 or balance < 0 and not self.is_mp_model:
                clause.append((self.excites if balance > 0 else self.inhibits)[unit][x])
        for source_unit in range(unit):
            clause.append(
                self._get_conjunction(
                    self.excites[unit][self.first_unit + source_unit],
                    self._get_surplus_literal(source_unit, on_rows, off_rows),
                )
            )
            if not self.is_mp_model:
                clause.append(
                    self._get_conjunction(
                        self.inhibits[unit][self.first_unit + source_unit],
                        self._get_surplus_literal(source_unit, off_rows, on_rows),
                    )
                )
        self.solver.add_clause(clause)

    def forbid_rows(
        self, unit: int, rows: Sequence[int], signals: ByteTable, reached: ByteTable, is_read: Sequence[bool]
    ) -> None:
        """Exclude an assignment in which no weights on the `signals` marked in `is_read` give `reached` on `rows`.

        The clause requires `unit` to change a value on `rows`, to read another signal, or to have a source that
        changes.
        """
        clause = [-self.reaches[unit][row] if reached[row] else self.reaches[unit][row] for row in rows]
        for x, is_source in enumerate(is_read):
            if not is_source:
                clause.append((self.excites if self.is_mp_model else self.reads)[unit][x])
            elif x >= self.first_unit:
                fires = self.fires[x - self.first_unit]
                clause += [-fires[row] if signals[x, row] else fires[row] for row in rows]
        self.solver.add_clause(clause)

    def forbid_unit(
        self, unit: int, rows: Sequence[int], signals: ByteTable, fires: ByteTable, is_read: Sequence[bool]
    ) -> None:
        """Forbid `unit` to output `fires` on `rows` from exactly the `signals` in `is_read`, with these values."""
        clause = [-reads if is_source else reads for reads, is_source in zip(self.reads[unit], is_read, strict=True)]
        source_values = [
            (self.fires[x - self.first_unit], signals[x]) for x in range(self.first_unit, len(is_read)) if is_read[x]
        ]
        for variables, values in (self.fires[unit], fires), *source_values:
            clause += [-variables[row] if values[row] else variables[row] for row in rows]
        self.solver.add_clause(clause)

    def add_counter(self, literals: Sequence[int], max_count: int) -> list[int]:
        """Return literals 0 to `max_count`, where literal `k` is implied by more than `k` true `literals`."""
        exceeds = [-TRUE] * (max_count + 1)
        for literal in literals:
            previous, exceeds = exceeds, self.solver.add_variables(max_count + 1)
            for previous_lower, previous_equal, current in zip([TRUE, *previous], previous, exceeds, strict=False):
                self.solver.add_clause([-previous_equal, current])
                self.solver.add_clause([-previous_lower, -literal, current])
        return exceeds

    def _limit_true_count(self, literals: Sequence[int], max_count: int | None) -> None:
        """Allow at most `max_count` of `literals` to be true. None means no limit."""
        if max_count is not None and max_count < len(literals):
            self.solver.add_clause([-self.add_counter(literals, max_count)[max_count]])

    def _get_signal_literal(self, signal: int, row: int) -> int:
        if signal >= self.first_unit:
            return self.fires[signal - self.first_unit][row]
        return TRUE if self.problem.columns[signal, row] else -TRUE

    def _encode_unit(self, unit: int) -> None:
        """Add the clauses for the synapse kinds, the fan-in limit and the vetoes of `unit`."""
        add_clause = self.solver.add_clause
        for excites, inhibits, reads in zip(self.excites[unit], self.inhibits[unit], self.reads[unit], strict=True):
            for clause in [-excites, -inhibits], [-excites, reads], [-inhibits, reads], [-reads, excites, inhibits]:
                add_clause(clause)
        max_fanin = self.problem.options.max_fanin
        self._limit_true_count(
            [reads for x, reads in enumerate(self.reads[unit]) for _ in range(self.problem.count_signal_synapses(x))],
            max_fanin,
        )
        if self.is_mp_model:
            for row, (fires, reaches) in enumerate(zip(self.fires[unit], self.reaches[unit], strict=True)):
                vetoes = [(veto, self._get_signal_literal(x, row)) for x, veto in enumerate(self.inhibits[unit])]
                add_clause([-fires, reaches])
                add_clause([fires, -reaches, *(self._get_conjunction(veto, signal) for veto, signal in vetoes)])
                for veto, signal in vetoes:
                    add_clause([-fires, -veto, -signal])

    def _require_outputs(self) -> None:
        """Require each output to select a unit that equals its target on every care row."""
        for selectors, target in zip(self.output_selectors, self.problem.targets.tolist(), strict=True):
            self.solver.add_clause(selectors)
            for selector, fires in zip(selectors, self.fires, strict=True):
                for value, variable in zip(target, fires, strict=True):
                    if value != DONT_CARE:
                        self.solver.add_clause([-selector, variable if value == ON else -variable])

    def _break_symmetry(self) -> None:
        """Exclude redundant orders and polarities of the units, keeping at least one encoding of every net."""
        add_clause = self.solver.add_clause
        add_clause([selectors[-1] for selectors in self.output_selectors])
        if not (self.is_mp_model or self.problem.options.tolerate or self.problem.options.cells):
            # Readers can compensate for a complemented hidden unit, so each one is 0 on the first row.
            for unit, fires in enumerate(self.fires):
                add_clause([-fires[0], *(selectors[unit] for selectors in self.output_selectors)])
        for unit, (fires, next_fires) in enumerate(pairwise(self.fires[:-1])):
            # Adjacent units are ordered lexicographically, unless the second reads the first.
            prefix_equal = -self.reads[unit + 1][self.first_unit + unit]
            for a, b in zip(reversed(fires), reversed(next_fires), strict=True):
                next_prefix_equal = self.solver.add_variable()
                for clause in (
                    [-prefix_equal, -a, b],
                    [-prefix_equal, -a, next_prefix_equal],
                    [-prefix_equal, b, next_prefix_equal],
                ):
                    add_clause(clause)
                prefix_equal = next_prefix_equal

    def _limit_depth(self) -> None:
        exceeds_level = [[TRUE, *self.solver.add_variables(self.problem.max_depth - 1), -TRUE] for _ in self.fires]
        for source_unit, unit in combinations(range(len(self.fires)), 2):
            for source_exceeds, reader_exceeds in zip(
                exceeds_level[source_unit], exceeds_level[unit][1:], strict=False
            ):
                self.solver.add_clause(
                    [-self.reads[unit][self.first_unit + source_unit], -source_exceeds, reader_exceeds]
                )

    def _get_conjunction(self, a: int, b: int) -> int:
        """Return a literal that implies both `a` and `b`."""
        if abs(b) == TRUE:
            return a if b == TRUE else b
        if (a, b) not in self._conjunctions:
            self._conjunctions[a, b] = conjunction = self.solver.add_variable()
            self.solver.add_clause([-conjunction, a])
            self.solver.add_clause([-conjunction, b])
        return self._conjunctions[a, b]

    def _get_surplus_literal(self, unit: int, rows: Rows, other_rows: Rows) -> int:
        """Return a literal that implies that `unit` fires on more of `rows` than of `other_rows`."""
        if (unit, rows, other_rows) not in self._surplus_literals:
            self._surplus_literals[unit, rows, other_rows] = surplus = self.solver.add_variable()
            literals = [self.fires[unit][row] for row in rows] + [-self.fires[unit][row] for row in other_rows]
            # More than half of the literals are true exactly if every half of them contains a true one.
            for half in combinations(literals, len(rows)):
                self.solver.add_clause([-surplus, *half])
        return self._surplus_literals[unit, rows, other_rows]
