"""The only interface to the SAT solver, CaDiCaL 1.9.5 from python-sat.

Literals follow DIMACS: a variable's number, negated if it is complemented.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from mplogic.graph.gates import expand_gates
from mplogic.graph.graph import AND, Graph

TRUE = 1
"""A variable that is true in every solver, so that `-TRUE` is false."""


class Solver:
    """An incremental solver whose budgets count conflicts, so that its results are reproducible.

    Keyword arguments are CaDiCaL options.

    >>> solver = Solver()
    >>> a, b = solver.add_variables(2)
    >>> solver.add_clause([a, b])
    >>> solver.solve([-a]), solver.get_values([a, b]), solver.solve([-a, -b])
    (True, [0, 1], False)
    """

    def __init__(self, **options: int) -> None:
        # The `pysat.solvers` classes would take over SIGINT while they solve, and leave it blocked after a Ctrl-C.
        import pysolvers

        self._library = pysolvers
        self._handle = pysolvers.cadical195_new()
        self._add_clause = pysolvers.cadical195_add_cl
        for name, value in options.items():
            pysolvers.cadical195_set(self._handle, name, value)
        self.variable_count = TRUE
        self.add_clause([TRUE])

    def close(self) -> None:
        """Free the solver's memory without waiting for garbage collection."""
        if handle := vars(self).pop("_handle", None):
            self._library.cadical195_del(handle, None)

    __del__ = close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def conflict_count(self) -> int:
        """The number of conflicts in all calls so far."""
        return self._library.cadical195_acc_stats(self._handle)["conflicts"]

    def add_variable(self) -> int:
        self.variable_count += 1
        return self.variable_count

    def add_variables(self, count: int) -> list[int]:
        return [self.add_variable() for _ in range(count)]

    def add_clause(self, clause: Iterable[int]) -> None:
        """Require at least one literal of `clause` to be true. The literals must be Python ints."""
        self._add_clause(self._handle, clause)

    def add_gate(self, kind: int, a: int, b: int) -> int:
        """Return a new variable that equals the AND or the XOR, according to `kind`, of the literals `a` and `b`."""
        add_clause, handle = self._add_clause, self._handle
        self.variable_count = y = self.variable_count + 1
        if kind == AND:
            add_clause(handle, (-y, a))
            add_clause(handle, (-y, b))
            add_clause(handle, (y, -a, -b))
        else:
            add_clause(handle, (-y, a, b))
            add_clause(handle, (-y, -a, -b))
            add_clause(handle, (y, -a, b))
            add_clause(handle, (y, a, -b))
        return y

    def add_graph(self, graph: Graph, inputs: Sequence[int]) -> list[int]:
        """Encode the combinational `graph` with the literals `inputs` as its inputs, and return its output literals."""
        gates = expand_gates(graph)
        solver_literals = [literal for x in (-TRUE, *inputs) for literal in (x, -x)]
        for kind, (a, b) in zip(
            gates.kind[gates.first_gate :].tolist(), gates.fanin.reshape(-1, 2).tolist(), strict=True
        ):
            y = self.add_gate(kind, solver_literals[a], solver_literals[b])
            solver_literals += y, -y
        return [solver_literals[x] for x in gates.outputs.tolist()]

    def solve(
        self,
        assumptions: Sequence[int] = (),
        conflict_limit: int | None = None,
        should_stop: Callable[[], bool] | None = None,
    ) -> bool | None:
        """Return whether the clauses and `assumptions` are satisfiable, or None if the search ended early.

        It ends early after `conflict_limit` conflicts, or when `should_stop` returns true. The search runs in slices,
        between which Python handles Ctrl-C and `should_stop` is called.
        """
        # A conflict costs more in a large problem.
        slice_conflicts = max(100, min(2_000, 20_000_000 // self.variable_count))
        while conflict_limit is None or conflict_limit > 0:
            self._library.cadical195_cbudget(
                self._handle, slice_conflicts if conflict_limit is None else min(slice_conflicts, conflict_limit)
            )
            if status := self._library.cadical195_solve_lim(self._handle, assumptions, 0):
                return status > 0
            if should_stop and should_stop():
                break
            conflict_limit = conflict_limit and conflict_limit - slice_conflicts
        return None

    def get_values(self, literals: Iterable[int]) -> list[int]:
        """Return the values, 0 or 1, of `literals` directly after `solve` returned True.

        Each call reads the whole model.
        """
        model = self._library.cadical195_model(self._handle)
        return [int((abs(x) <= len(model) and model[abs(x) - 1] > 0) == (x > 0)) for x in literals]

    def get_core(self, assumptions: Sequence[int]) -> list[int]:
        """Return an unsatisfiable subset of `assumptions`, directly after `solve` returned False."""
        return self._library.cadical195_core(self._handle, assumptions) or []
