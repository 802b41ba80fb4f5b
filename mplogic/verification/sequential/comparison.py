"""Decide whether two sources with delays agree at every step. This module orders the methods and sets their budgets."""

from collections.abc import Callable, Iterable

import numpy as np

from mplogic.base.messages import format_count
from mplogic.graph.graph import FALSE, Graph
from mplogic.simulation.stepping import simulate_bit_steps
from mplogic.spec.spec import Source
from mplogic.verification.port_matching import PortMatching
from mplogic.verification.sequential.forward_retiming import retime_forward
from mplogic.verification.sequential.induction import merge_equivalent_signals
from mplogic.verification.sequential.product import MachineSide, build_product, build_side
from mplogic.verification.sequential.search import (
    SearchResult,
    search_by_bmc,
    search_random_runs,
    search_reachable_states,
)
from mplogic.verification.sequential.unrolling import WorkBudget
from mplogic.verification.verdict import Verdict

_WORK_BUDGETS = {"fast": 400_000, "normal": 4_000_000, "high": 40_000_000}
"""The budget of each search, in gates built. Above `_BUDGET_SCALING_NODES` nodes, it grows in proportion."""
_BUDGET_SCALING_NODES = 10_000
_MAX_RETIMING_STEPS = 16
"""The number of steps, in addition to its latency, by which a side is retimed forward."""
_MAX_STEPS = 1 << 16
_DONT_CARE = 2


def compare_sequential(
    left: Source, right: Source, matching: PortMatching, effort: str, should_stop: Callable[[], bool]
) -> Verdict:
    """Prove that two sources agree from their start states on, or find a shortest counterexample.

    For a net with a latency or a period, each input is held for that period and the outputs are read after that
    latency.

    >>> from mplogic.spec.regex import from_regex
    >>> from mplogic.verification.equivalence import verify_equivalence
    >>> bool(verify_equivalence(from_regex("1(01)*0"), from_regex("10")))
    True
    >>> dict(verify_equivalence(from_regex("10+1"), from_regex("10{1,3}1")).counterexample)
    {'x': (1, 0, 0, 0, 0, 1)}
    """
    sides = (
        build_side(left, matching.left_inputs, matching.left_outputs),
        build_side(right, matching.right_inputs, matching.right_outputs),
    )
    work = _WORK_BUDGETS[effort] * max(
        1, sum(machine_side.graph.node_count for machine_side in sides) / _BUDGET_SCALING_NODES
    )
    outcome = _run_methods(sides, len(matching.inputs), lambda fraction: WorkBudget(fraction * work, should_stop))
    notes = (*matching.notes, *_describe_timing(left, right))
    if isinstance(outcome, str):
        return Verdict("proved", outcome, notes=notes)
    if outcome.inputs is not None:
        return _build_difference_verdict((left, right), sides, matching, outcome, notes)
    checked_steps = max(0, outcome.safe_steps - max(machine_side.latency for machine_side in sides))
    return Verdict(
        "undecided",
        f"after no difference in the first {format_count(checked_steps, 'step')}, and no induction",
        notes=notes,
    )


def _run_methods(
    sides: tuple[MachineSide, MachineSide], input_count: int, create_budget: Callable[[float], WorkBudget]
) -> str | SearchResult:
    """Return the name of the method that proved equivalence, or else the search result. Cheap methods run first.

    `create_budget` returns the given fraction of the work budget.
    """
    machine = build_product(*sides, input_count)
    if machine.outputs[0] == FALSE:
        return "by induction"
    result = search_reachable_states(machine, create_budget(0.01))
    if not _is_conclusive(result):
        result = result._replace(
            inputs=search_random_runs(machine, _choose_random_step_count(machine, create_budget(0.05))).inputs
        )
    if not _is_conclusive(result):
        for depth, reduced_machine in _iterate_inductions(machine, sides, input_count, create_budget):
            if reduced_machine.outputs[0] == FALSE:
                return "by induction" + f" over {depth} steps" * (depth > 1)
            machine = min(machine, reduced_machine, key=lambda graph: graph.node_count)
            if depth == 1 and _is_conclusive(
                result := _merge_results(result, search_reachable_states(machine, create_budget(0.5)))
            ):
                break
    if result.state_count is not None:
        return f"for every input in the {format_count(result.state_count, 'state')} that can be reached"
    max_steps = _MAX_STEPS if result.inputs is None else len(result.inputs) - 1
    return _merge_results(result, search_by_bmc(machine, result.safe_steps, max_steps, create_budget(1)))


def _iterate_inductions(
    machine: Graph,
    sides: tuple[MachineSide, MachineSide],
    input_count: int,
    create_budget: Callable[[float], WorkBudget],
) -> Iterable[tuple[int, Graph]]:
    """Yield increasingly strong attempts to merge the sides, as an induction depth and an equivalent machine."""
    if not any(machine_side.latency for machine_side in sides):
        yield 1, merge_equivalent_signals(machine, 1, create_budget(1), require_false_output=True)
    retimed_sides = [
        machine_side._replace(
            graph=retime_forward(machine_side.graph, _MAX_RETIMING_STEPS + machine_side.latency, machine_side.latency)
        )
        for machine_side in sides
    ]
    machine = build_product(retimed_sides[0], retimed_sides[1], input_count)
    for depth in 1, 2, 4:
        machine = merge_equivalent_signals(machine, depth, create_budget(1 / depth))
        yield depth, machine


def _is_conclusive(result: SearchResult) -> bool:
    return result.inputs is not None or result.state_count is not None


def _merge_results(earlier: SearchResult, later: SearchResult) -> SearchResult:
    inputs = earlier.inputs if later.inputs is None else later.inputs
    return SearchResult(max(earlier.safe_steps, later.safe_steps), inputs, later.state_count)


def _choose_random_step_count(machine: Graph, budget: WorkBudget) -> int:
    affordable_steps = 8 * budget.remaining_work // (machine.node_count - machine.first_gate + 20)
    return int(min(max(affordable_steps, 16), 64 + 2 * machine.delay_count))


def _build_difference_verdict(
    sources: tuple[Source, Source],
    sides: tuple[MachineSide, MachineSide],
    matching: PortMatching,
    result: SearchResult,
    notes: tuple[str, ...],
) -> Verdict:
    """Return the "different" verdict for the input sequence in `result`, with each side's simulated outputs."""
    assert result.inputs is not None
    latency = max(machine_side.latency for machine_side in sides)
    last_step = len(result.inputs) - 1 - latency

    def simulate_sides(inputs: np.ndarray) -> list[np.ndarray]:
        """Return each side's outputs as (steps, outputs), with the latencies removed."""
        padded = np.pad(inputs, ((0, latency), (0, 0)))[:, :, None]
        side_outputs = [
            simulate_bit_steps(s.graph, padded[:, list(s.inputs)])[s.latency :][: len(inputs), :-1, 0] for s in sides
        ]
        return [
            np.where(dont_cares, _DONT_CARE, bits)
            for bits, dont_cares in (np.hsplit(stacked, 2) for stacked in side_outputs)
        ]

    inputs = result.inputs[: last_step + 1]
    values = simulate_sides(inputs)
    if not (values[0][last_step] + values[1][last_step] == 1).any():  # a net responds earlier than its declared latency
        inputs = result.inputs
        values = simulate_sides(inputs)
    left, right = (list(source.outputs) for source in sources)
    minimality_text = (
        "the earliest possible" if result.safe_steps == len(result.inputs) - 1 else "perhaps not the earliest"
    )
    return Verdict(
        "different",
        f"at step {last_step}, {minimality_text}",
        _build_named_columns(matching.inputs, inputs),
        _build_named_columns([left[index] for index in matching.left_outputs], values[0]),
        _build_named_columns([right[index] for index in matching.right_outputs], values[1]),
        notes=notes,
    )


def _build_named_columns(names: Iterable[str], values: np.ndarray) -> dict[str, tuple[int | None, ...]]:
    """Map each of `names` to its column of `values`, with None for a don't care."""
    columns = (tuple(None if bit == _DONT_CARE else bit for bit in column) for column in values.T.tolist())
    return dict(zip(names, columns, strict=True))


def _describe_timing(left: Source, right: Source) -> Iterable[str]:
    for ordinal, net in ("first", left), ("second", right):
        if net.latency:
            yield (
                f"the {ordinal} source's outputs were read {format_count(net.latency, 'step')} late, which is its "
                f"latency"
            )
        if net.period > 1:
            yield (
                f"each input was held for {format_count(net.period, 'step')} of the {ordinal} source, which is its "
                f"period"
            )
