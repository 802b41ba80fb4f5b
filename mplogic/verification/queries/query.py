"""Answer a query: combine a source with a condition, solve the result and confirm the solution."""

import numpy as np

from mplogic.base.errors import InputError, InternalError
from mplogic.base.messages import format_list
from mplogic.graph.assembly import GraphComposer
from mplogic.graph.graph import AND, Graph
from mplogic.graph.subgraphs import find_transitive_fanin, remove_dangling
from mplogic.spec.spec import Spec
from mplogic.verification.miter import StopCondition
from mplogic.verification.queries.ball import Ball, evaluate_outputs
from mplogic.verification.queries.collector import Goal
from mplogic.verification.queries.search import solve_graph
from mplogic.verification.queries.solutions import Solutions, Status


def answer_query(
    spec: Spec, condition: Spec | None, ball: Ball | None, goal: Goal, effort: str, should_stop: StopCondition
) -> Solutions:
    """Return the inputs of `spec` within `ball` that make `condition` true, or if that is None, the only output.

    The inputs of `condition` are named after the inputs and outputs of `spec`.
    """
    graph, notes = _build_query_graph(spec, condition)
    is_complete, method, count, rows = solve_graph(graph, ball, goal, effort, should_stop)
    outputs = flipped = None
    if len(rows):
        row = rows[0].tolist()
        changed = [name for name, a, b in zip(spec.inputs, row, ball.center if ball else row, strict=True) if a != b]
        if evaluate_outputs(graph, row) != [1] or (ball and len(changed) > ball.radius):
            raise InternalError("evaluation does not confirm a solution")
        if goal == "one":
            outputs = dict(zip(spec.outputs, evaluate_outputs(spec.logic, row), strict=True))
            flipped = tuple(changed) if ball else None
    status: Status = "undecided" if not is_complete else "found" if count else "none"
    is_counted = is_complete and (goal != "one" or not count)
    return Solutions(status, method, spec.inputs, rows, count if is_counted else None, outputs, flipped, notes)


def _build_query_graph(spec: Spec, condition: Spec | None) -> tuple[Graph, tuple[str, ...]]:
    """Return the graph over the inputs of `spec` that is true at the solutions, and notes for the user."""
    composer, inputs = GraphComposer(len(spec.inputs)), 2 * np.arange(1, 1 + len(spec.inputs))
    result = outputs = composer.add_graph(spec.logic, inputs)
    read_names, notes = list(spec.outputs), []
    if condition is not None:
        input_literals = dict(zip(spec.inputs, inputs.tolist(), strict=True))
        literals = input_literals | dict(zip(spec.outputs, outputs.tolist(), strict=True))
        if unknown := [name for name in condition.inputs if name not in literals]:
            raise InputError(f"the condition reads the {format_list('signal', unknown)}, which the source lacks")
        nodes = find_transitive_fanin(condition.logic, condition.logic.outputs.tolist())
        read_names = [condition.inputs[node - 1] for node in nodes[nodes <= len(condition.inputs)].tolist()]
        if ambiguous := [name for name in read_names if input_literals.get(name, literals[name]) != literals[name]]:
            raise InputError(f"the condition reads {ambiguous[0]}, which names both an input and an output")
        result = composer.add_graph(condition.logic, np.array([literals[name] for name in condition.inputs], np.int64))
    elif len(spec.outputs) != 1:
        raise InputError(
            f"the source has the {format_list('output', spec.outputs)}; give a condition over its inputs and outputs"
        )
    if spec.dont_care is not None and (read_outputs := set(read_names) & set(spec.outputs)):
        notes.append("an input is not a solution if an output that the condition reads is a don't care there")
        for name, dont_care in zip(spec.outputs, composer.add_graph(spec.dont_care, inputs), strict=True):
            if name in read_outputs:
                result = composer.create_gates(AND, result, np.array([dont_care ^ 1]))
    return remove_dangling(composer.build_graph(result)), tuple(notes)
