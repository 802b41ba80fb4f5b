"""Decide whether any output of a miter can be true. This module orders the methods and sets their budgets."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from mplogic.base import progress
from mplogic.base.messages import format_count
from mplogic.graph.gates import expand_gates
from mplogic.graph.graph import FALSE, Graph
from mplogic.verification import bdd, enumeration
from mplogic.verification.sat import Solver
from mplogic.verification.sweeping import Sweeper

StopCondition = Callable[[], bool]
MethodResult = tuple[list[int], list[int] | None]
"""The outputs that a method proved false, and a row that makes an output true, or None."""


class Budget(NamedTuple):
    """Work limits. They never count time, so that a verdict is reproducible on any machine."""

    conflicts: int
    simulation: int
    """The limit on simulation, in instructions times words of 64 rows."""
    bdd_nodes: int

    def scale_to_conflicts(self, conflicts: int) -> Budget:
        """Return the part of this budget to spend after the solver has wasted `conflicts` conflicts.

        BDDs get about as much time as those conflicts took. Simulation gets twenty times that, if it is certain to
        finish.
        """
        return Budget(conflicts, min(self.simulation, 4_000_000 * conflicts), min(self.bdd_nodes, 100 * conflicts))


BUDGETS = {
    "fast": Budget(30_000, 2 * 10**10, 1_000_000),
    "normal": Budget(400_000, 10**12, 8_000_000),
    "high": Budget(10_000_000, 3 * 10**13, 60_000_000),
}
_TRIVIAL_SIMULATION_WORK = 10**8  # below this, simulation is faster than any other method
_CHEAP_SIMULATION_WORK = 5 * 10**9
_MAX_DIRECT_GATES, _MAX_DIRECT_CONFLICTS = 2_000, 2_000  # limits of the one SAT call before kernels are loaded


class MiterResult(NamedTuple):
    status: Literal["proved", "different", "undecided"]
    """The status is "proved" if no output can be true, and "different" if one can."""
    method: str
    row: list[int] | None = None
    """A value for each input that makes an output true."""


def decide_miter(miter: Graph, effort: str = "normal", should_stop: StopCondition = lambda: False) -> MiterResult:
    """Decide whether any output of the combinational graph `miter` can be true.

    The result is undecided if the budget of `effort` is exhausted or `should_stop` returns true.

    >>> from mplogic.graph.gates import GateBuilder
    >>> gates = GateBuilder(50)
    >>> decide_miter(gates.build_graph([gates.create_threshold(gates.inputs, [1] * 50, 50)])).row == [1] * 50
    True
    """
    progress.report_progress("proving")
    full_program = enumeration.build_cone_program(miter, miter.outputs.tolist())
    if full_program and full_program.work <= _TRIVIAL_SIMULATION_WORK:
        return _decide_by_enumeration(full_program, miter.input_count, should_stop)
    gates = expand_gates(miter)
    if (gates.outputs == FALSE).all():
        return MiterResult("proved", "gate for gate")
    if gates.node_count - gates.first_gate <= _MAX_DIRECT_GATES and (result := _decide_by_sat(gates, should_stop)):
        return result
    if full_program and full_program.work <= _CHEAP_SIMULATION_WORK:
        return _decide_by_enumeration(full_program, miter.input_count, should_stop)
    return _decide_by_sweeping(gates, BUDGETS[effort], should_stop)


def _decide_by_enumeration(
    cone_program: enumeration.ConeProgram, input_count: int, should_stop: StopCondition
) -> MiterResult:
    outcome = enumeration.search_all_rows(cone_program, input_count, should_stop)
    if isinstance(outcome, list):
        return MiterResult("different", "by simulation", outcome)
    if not outcome:
        return MiterResult("undecided", "when time ran out")
    row_count_text = f"{1 << input_count:,}" if input_count <= 20 else f"2^{input_count}"
    return MiterResult("proved", f"on all {row_count_text} rows" if input_count else "on its one row")


def _decide_by_sat(gates: Graph, should_stop: StopCondition) -> MiterResult | None:
    """Return the result of one short SAT call on the whole miter, or None if it is inconclusive."""
    with Solver() as solver:
        inputs = solver.add_variables(gates.input_count)
        solver.add_clause(solver.add_graph(gates, inputs))
        is_satisfiable = solver.solve((), _MAX_DIRECT_CONFLICTS, should_stop)
        if is_satisfiable is None:
            return None
        return (
            MiterResult("different", "by SAT", solver.get_values(inputs))
            if is_satisfiable
            else MiterResult("proved", "by SAT")
        )


def _decide_by_sweeping(gates: Graph, budget: Budget, should_stop: StopCondition) -> MiterResult:
    """Run SAT sweeping. Whenever its wasted conflicts have quadrupled, run the other methods with a matching budget."""
    sweeper, methods = Sweeper(gates, budget.conflicts + 10 * gates.node_count, should_stop), {"SAT sweeping": None}
    while True:
        sweeper.run_pass(max(4 * sweeper.wasted_conflicts, gates.node_count // 2, 1))
        if sweeper.row is not None:
            return MiterResult("different", "by SAT sweeping", sweeper.row)
        is_last_round = sweeper.is_exhausted
        round_budget = budget if is_last_round else budget.scale_to_conflicts(sweeper.wasted_conflicts)
        for method, run_method in _FALLBACK_METHODS.items():
            if len((reduced_graph := sweeper.build_reduced_graph()).outputs) and not should_stop():
                proved, row = run_method(reduced_graph, round_budget, should_stop)
                if row is not None:
                    return MiterResult("different", f"by {method}", row)
                if proved:
                    sweeper.mark_outputs_false(proved)
                    methods[method] = None
        if not (open_count := len(sweeper.build_reduced_graph().outputs)):
            return MiterResult("proved", "by " + " and ".join(", ".join(methods).rsplit(", ", 1)))
        if should_stop() or is_last_round:
            exhausted_limit = "time" if should_stop() else "the budget"
            return MiterResult(
                "undecided",
                f"when {exhausted_limit} ran out, with {format_count(open_count, 'output')} open and no difference "
                f"found",
            )


def _try_bdds(gates: Graph, budget: Budget, should_stop: StopCondition) -> MethodResult:
    return bdd.decide_outputs(gates, budget.bdd_nodes, should_stop)


def _try_random_rows(gates: Graph, budget: Budget, should_stop: StopCondition) -> MethodResult:
    return [], enumeration.search_random_rows(gates, budget.simulation // 400, should_stop)


def _try_enumeration(gates: Graph, budget: Budget, should_stop: StopCondition) -> MethodResult:
    """Simulate all outputs exhaustively if `budget` allows it, and otherwise the cheapest ones with a part of it."""
    full_program = enumeration.build_cone_program(gates, gates.outputs.tolist())
    is_affordable = full_program and full_program.work <= budget.simulation
    proved: list[int] = []
    for cone_program in (
        [full_program]
        if full_program and is_affordable
        else enumeration.iterate_affordable_cones(gates, budget.simulation // 20, should_stop)
    ):
        if isinstance(outcome := enumeration.search_all_rows(cone_program, gates.input_count, should_stop), list):
            return [], outcome
        proved += cone_program.outputs if outcome else ()
    return proved, None


_FALLBACK_METHODS = {
    "random rows": _try_random_rows,
    "decision diagrams": _try_bdds,
    "trying every row": _try_enumeration,
}
