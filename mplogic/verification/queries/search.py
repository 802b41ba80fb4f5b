"""Solve a graph with one output. This module orders the engines and sets their budgets."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from mplogic.base import progress
from mplogic.base.messages import format_count
from mplogic.graph.bits import ONES, Words, count_words, create_input_words, unpack_bits
from mplogic.graph.graph import FALSE, Graph
from mplogic.graph.subgraphs import extract_cone, remove_dangling
from mplogic.simulation.bit_parallel import get_program, iterate_table_blocks, run_program
from mplogic.verification.enumeration import MAX_INPUTS
from mplogic.verification.miter import BUDGETS, StopCondition, decide_miter
from mplogic.verification.queries.ball import Ball
from mplogic.verification.queries.collector import Collector, Goal
from mplogic.verification.sat import Solver

# Work is counted in instructions times words of 64 rows.
_CHEAP_WORK = 3 * 10**9  # up to this, enumeration precedes every other engine
_WORK_PER_FLIP = 6_000  # of generating a word of a ball's rows, for each input that they flip
_WORK_PER_INPUT = 4
_MAX_SOLVER_EDGES = 10_000  # in a larger graph, SAT and BDDs are tried only if enumeration exceeds the budget
_SHORT_SAT_CONFLICTS, _SMALL_DIAGRAM_NODES = 1_000, 250_000  # the budgets of the first attempts
_CONFLICTS_PER_SOLUTION = 10  # the charge for each solution of the SAT solver, which may need no conflict


class Outcome(NamedTuple):
    is_complete: bool
    method: str
    solution_count: int
    rows: np.ndarray


def solve_graph(graph: Graph, ball: Ball | None, goal: Goal, effort: str, should_stop: StopCondition) -> Outcome:
    """Find, list or count the rows within `ball` (None: all rows) on which the one output of `graph` is true."""
    progress.report_progress("solving")
    input_count, default_row = graph.input_count, list(ball.center) if ball else None
    if ball and ball.radius >= input_count and goal != "one":
        ball = default_row = None
    if ball:
        graph = remove_dangling(ball.simplify_graph(graph))
        if graph.outputs[0] == FALSE:
            return Outcome(True, "by bounds on the sums", 0, np.zeros((0, input_count), np.uint8))
    support = list(range(input_count))
    if goal == "one" or not ball:
        graph, support = extract_cone(graph, graph.outputs.tolist(), input_count) or (graph, support)
        ball = ball and Ball([ball.center[index] for index in support], min(ball.radius, len(support)))
    collector = Collector(goal, input_count, support, default_row or ([0] * input_count if goal == "one" else None))
    search = _Search(graph, ball, collector, effort, should_stop)
    method = search.run_engines()
    exhausted_limit = "time" if should_stop() else "the budget"
    return Outcome(bool(method), method or f"when {exhausted_limit} ran out", collector.count, collector.get_rows())


class _Search:
    """The engines for the rows of `graph` within `ball`.

    Each reports to `collector`, and returns a phrase that names its method, or None if it did not finish.
    """

    def __init__(
        self, graph: Graph, ball: Ball | None, collector: Collector, effort: str, should_stop: StopCondition
    ) -> None:
        self._graph, self._ball, self._collector = graph, ball, collector
        self._effort, self._budget, self._should_stop = effort, BUDGETS[effort], should_stop

    @cached_property
    def _constrained_graph(self) -> Graph:
        return self._ball.add_constraint(self._graph) if self._ball else self._graph

    def run_engines(self) -> str | None:
        """Run the engines in the order of their expected cost, until one finishes."""
        ball, is_one = self._ball, self._collector.goal == "one"
        work, enumerate_rows = self._estimate_work(None), self._enumerate_table
        if ball and (ball_work := self._estimate_work(ball)) <= max(work, _CHEAP_WORK):
            work, enumerate_rows = ball_work, partial(self._enumerate_ball, ball)
        is_affordable = work <= self._budget.simulation
        if work <= _CHEAP_WORK or (is_affordable and len(self._graph.fanin) > _MAX_SOLVER_EDGES):
            return enumerate_rows()
        if ball and is_one:  # the nearest rows are few, and a solver may not find a solution among them
            inner_ball = ball._replace(radius=0)
            while self._estimate_work(larger := ball._replace(radius=inner_ball.radius + 1)) <= _CHEAP_WORK:
                inner_ball = larger
            if self._enumerate_ball(inner_ball) and self._collector.count:
                return "by enumeration"
        engines: list[Callable[[], str | None]] = [partial(self._enumerate_by_sat, _SHORT_SAT_CONFLICTS)]
        if not is_one:
            engines += [partial(self._build_diagram, _SMALL_DIAGRAM_NODES)]
        engines += [self._decide_existence]
        if is_affordable:
            engines += [enumerate_rows]
        elif not is_one:
            engines += [partial(self._build_diagram, self._budget.bdd_nodes)]
            engines += [partial(self._enumerate_by_sat, self._budget.conflicts)]
        for engine in engines:
            if self._should_stop():
                break
            self._collector.clear_solutions()
            if method := engine():
                return method
        return None

    def _estimate_work(self, ball: Ball | None) -> float:
        """Return the work of enumerating the rows of `ball`, or if it is None, all rows."""
        graph = self._graph
        instruction_count = 1 + 2 * len(graph.fanin) + _WORK_PER_INPUT * graph.input_count
        if ball:
            return count_words(ball.count_rows()) * (instruction_count + _WORK_PER_FLIP * ball.radius)
        return count_words(1 << graph.input_count) * instruction_count if graph.input_count <= MAX_INPUTS else np.inf

    def _enumerate_table(self) -> str | None:
        input_count = self._graph.input_count
        blocks = (
            (
                values,
                min(64 * values.shape[1], 1 << input_count),
                partial(create_input_words, input_count, first, values.shape[1]),
            )
            for first, (values,) in iterate_table_blocks(get_program(self._constrained_graph))
        )
        return self._collect_blocks(blocks, 1 << input_count)

    def _enumerate_ball(self, ball: Ball) -> str | None:
        program, total = get_program(self._graph), ball.count_rows()
        blocks = (
            (run_program(program, words, count_words(total)), row_count, words.view)
            for words, row_count in ball.iterate_blocks()
        )
        return self._collect_blocks(blocks, total)

    def _collect_blocks(self, blocks: Iterator[tuple[Words, int, Callable[[], Words]]], total: int) -> str | None:
        """Report the solutions among `total` rows. A block is its output, row count, and a getter of its inputs."""
        visited_count = 0
        for values, row_count, get_inputs in blocks:
            values[0, -1] &= ONES >> np.uint64(-row_count % 64)
            self._collector.add_solutions(
                int(np.bitwise_count(values).sum()), partial(_select_rows, values, get_inputs)
            )
            if self._collector.is_satisfied:
                return "by enumeration"
            if (visited_count := visited_count + row_count) < total and self._should_stop():
                return None
            progress.report_progress(f"enumerating {total:,} rows", visited_count / total)
        return f"by enumeration of {format_count(total, 'row')}"

    def _decide_existence(self) -> str | None:
        """Run the verifier, which finishes the query if there is no solution or one suffices."""
        if self._collector.has_seen_solution:
            return None
        result = decide_miter(self._constrained_graph, self._effort, self._should_stop)
        if result.row is not None:
            self._collector.add_solutions(1, partial(np.array, [result.row], np.uint8))
        if result.status == "proved" or self._collector.is_satisfied:
            return result.method.replace("gate for gate", "by simplification")
        return None

    def _build_diagram(self, max_nodes: int) -> str | None:
        from mplogic.verification.queries.diagram import collect_from_diagram

        is_complete = collect_from_diagram(self._constrained_graph, self._collector, max_nodes, self._should_stop)
        return "by decision diagrams" if is_complete else None

    def _enumerate_by_sat(self, max_conflicts: int) -> str | None:
        """Find the solutions one at a time, excluding each by a clause."""
        with Solver() as solver:
            inputs = solver.add_variables(self._graph.input_count)
            solver.add_clause(solver.add_graph(self._constrained_graph, inputs))
            for conflict_limit in range(max_conflicts, 0, -_CONFLICTS_PER_SOLUTION):
                is_satisfiable = solver.solve((), conflict_limit - solver.conflict_count, self._should_stop)
                if not is_satisfiable:
                    return None if is_satisfiable is None else "by SAT"
                row = solver.get_values(inputs)
                self._collector.add_solutions(1, partial(np.array, [row], np.uint8))
                if self._collector.is_satisfied:
                    return "by SAT"
                solver.add_clause([-x if bit else x for x, bit in zip(inputs, row, strict=True)])
                if self._should_stop():
                    break
        return None


def _select_rows(values: Words, get_inputs: Callable[[], Words]) -> np.ndarray:
    """Return, as (rows, inputs) bits, the rows of a block in which its output `values` is true."""
    columns = np.flatnonzero(values[0])
    is_solution = unpack_bits(values[:, columns], 64 * len(columns))[0].view(bool)
    return unpack_bits(get_inputs()[:, columns], 64 * len(columns)).T[is_solution]
