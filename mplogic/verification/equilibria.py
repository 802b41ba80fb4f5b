"""Find the fixed points of a transition function by SAT."""

from mplogic.base import progress
from mplogic.graph.graph import Graph
from mplogic.verification.sat import Solver

_MAX_CONFLICTS = 200_000


def find_equilibria(transition: Graph, max_count: int) -> tuple[list[str], bool]:
    """Return up to `max_count` fixed points of `transition` as bit strings, and whether the list is proved complete.

    >>> from mplogic.graph.gates import GateBuilder
    >>> gates = GateBuilder(2)
    >>> find_equilibria(gates.build_graph([gates.inputs[1] ^ 1, gates.create_and(*gates.inputs)]), 10)
    (['10'], True)
    """
    states: list[str] = []
    with Solver() as solver:
        state = solver.add_variables(transition.input_count)
        for current_bit, next_bit in zip(state, solver.add_graph(transition, state), strict=True):
            solver.add_clause([-current_bit, next_bit])
            solver.add_clause([current_bit, -next_bit])
        while (is_satisfiable := solver.solve((), _MAX_CONFLICTS - solver.conflict_count)) and len(states) < max_count:
            values = solver.get_values(state)
            states.append("".join(map(str, values)))
            solver.add_clause([-bit if value else bit for bit, value in zip(state, values, strict=True)])
            progress.report_progress(f"{len(states):,} equilibria found")
    return states, is_satisfiable is False
