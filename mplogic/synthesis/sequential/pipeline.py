"""The sequential pipeline: cut the loops at the registers, compile the logic of one step, reconnect it, and retime."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from mplogic.base import limits
from mplogic.base.deadline import Deadline
from mplogic.base.errors import InternalError, LimitError
from mplogic.net.net import Net
from mplogic.net.unit import Synapse
from mplogic.simulation.delay_lines import DelayCut, cut_at_delays
from mplogic.spec.spec import Source, Spec
from mplogic.synthesis.constraints import compute_net_rank_key, find_violations
from mplogic.synthesis.efforts import MAX_MULTI_STRATEGY_EDGES, REGISTER_MERGING_WORK, STAGES
from mplogic.synthesis.min_threshold import compile_above_min_threshold, raise_thresholds
from mplogic.synthesis.options import Options
from mplogic.synthesis.pipeline import compile_combinational
from mplogic.synthesis.report import Report
from mplogic.synthesis.sequential.instant_timing import apply_instant_timing
from mplogic.synthesis.sequential.legalization import fit_sequential_net_to_cells
from mplogic.synthesis.sequential.retiming_graph import RetimedNet, RetimingGraph, fold_relays
from mplogic.synthesis.sequential.stepped_timing import apply_stepped_timing
from mplogic.synthesis.sequential.unoptimized import compile_unoptimized
from mplogic.verification.certificate.saved_proof import SavedProof
from mplogic.verification.sequential.induction import merge_equivalent_registers
from mplogic.verification.sequential.loops import DelayLine, close_loops, open_loops
from mplogic.verification.sequential.retiming_check import find_bias_units, find_retiming_error
from mplogic.verification.sequential.unrolling import WorkBudget
from mplogic.verification.verdict import Verdict

_MAX_MINSKY_PAIRS = 4_096
"""Up to this many pairs of a state and a symbol, a stepped compile of an automaton also tries Minsky's net."""


class _Strategy(NamedTuple):
    """One method of compiling the logic of one step."""

    compiler: Callable[[Spec, Options], Net]
    options: Options
    inverted_lines: list[int]
    """The indices of the delay lines that store the complement of their signal."""


class _Attempt(NamedTuple):
    """The unverified result of one strategy."""

    closed_net: Net
    """The net with its loops reconnected, before relay folding and retiming."""
    retimed: RetimedNet
    net: Net
    """The retimed net, fitted to the cell library if there is one."""
    step_report: Report | None = None
    """The report for the logic of one step. None for Minsky's net, which is compared directly with the source."""
    step_depth: int = 0
    """The depth of the logic of one step."""
    optimized_step: _OptimizedStep | None = None


class _OptimizedStep(NamedTuple):
    """The logic of one step, from which a search can continue."""

    spec: Spec
    options: Options
    net: Net
    close: Callable[[Net], list[_Attempt]]
    """Returns the attempts that a net for `spec` gives."""


def compile_sequential(spec: Spec, options: Options) -> Net:
    """Return a verified net, with its report, for a `spec` with delays or for stepped timing.

    >>> from mplogic.spec.regex import from_regex
    >>> len(compile_sequential(from_regex("111"), Options()).units)
    1
    """
    if options.construction == "minsky":
        return _verify_attempt(spec, _run_minsky_construction(spec, options, limits.STATE_TABLE_ROWS))
    attempts: list[_Attempt] = []
    with Deadline(options.time_limit).make_current() as deadline, deadline.catch_interrupt():
        for stage in STAGES[options.effort]:
            if attempts and (deadline.expired or options.optimize == "none"):
                break
            if attempts and options.on_improvement:
                options.on_improvement(_select_best_net(spec, attempts, options))
            if stage == "max":
                attempts += _continue_best_strategy(spec, attempts, options, deadline)
                continue
            stage_options = replace(options, effort=stage, initial=None, scheduler=None, on_improvement=None)
            attempts += _run_strategies(_merge_equivalent_registers(spec, stage_options), stage_options, deadline)
            is_automaton = spec.table is not None or spec.pattern is not None
            is_first_stage = stage == STAGES[options.effort][0] and not deadline.expired
            if is_automaton and is_first_stage and options.timing == "stepped" and options.optimize != "none":
                with suppress(LimitError):
                    attempts.append(_run_minsky_construction(spec, options, _MAX_MINSKY_PAIRS))
    return _select_best_net(spec, attempts, options)


def _select_best_net(spec: Spec, attempts: list[_Attempt], options: Options) -> Net:
    """Return the verified net of the best of `attempts`."""
    best, *others = sorted(attempts, key=lambda attempt: _compute_attempt_key(spec, attempt, options))
    net = _verify_attempt(spec, best)
    return net if best.step_report or net.report and net.report.verdict else _verify_attempt(spec, others[0])


def _continue_best_strategy(
    spec: Spec, attempts: list[_Attempt], options: Options, deadline: Deadline
) -> list[_Attempt]:
    """Return the best attempt of a search at effort "max" from the best optimized step of `attempts`."""
    compute_key = partial(_compute_attempt_key, spec, options=options)
    best = [min([attempt for attempt in attempts if attempt.optimized_step], key=compute_key)]
    assert best[0].optimized_step
    step_spec, step_options, step_net, close_step = best[0].optimized_step

    def add_step_net(net: Net) -> None:  # a smaller step need not give a smaller net after retiming
        best[0] = min(*best, *close_step(net), key=compute_key)
        if options.on_improvement:
            options.on_improvement(_select_best_net(spec, attempts + best, options))

    step_options = replace(
        step_options,
        effort="max",
        time_limit=deadline.remaining_seconds,
        initial=step_net if step_net.report and step_net.report.verdict else None,
        scheduler=options.scheduler,
        on_improvement=add_step_net,
    )
    add_step_net(compile_above_min_threshold(compile_combinational, step_spec, step_options, allow_bias=True))
    return best


def _run_strategies(spec: Spec, options: Options, deadline: Deadline) -> list[_Attempt]:
    """Return the attempts of the strategies that start before `deadline`. The first strategy always runs."""
    delay_lines = cut_at_delays(spec.logic)
    strategies = list(_generate_strategies(delay_lines, len(spec.outputs), options))
    if len(spec.logic.fanin) > MAX_MULTI_STRATEGY_EDGES[options.effort]:
        # With long delays relays are cheap, so the shallowest logic need not give the smallest net.
        other_goals = [x for x in strategies if x.options.optimize != strategies[0].options.optimize]
        strategies[1:] = other_goals[:1] if (options.max_delay or 1) > 1 else []
    attempts: list[_Attempt] = []
    can_retry = options.optimize != "none"
    while strategies and not (attempts and deadline.expired):
        seconds_left, strategy = deadline.remaining_seconds, strategies.pop(0)
        attempts += _run_strategy(
            spec, delay_lines, strategy, seconds_left and seconds_left / (len(strategies) + 1), options
        )
        if can_retry and not strategies:  # if relays exceeded a limit, retry once with shallower logic for one step
            excess, step_depth = min((_count_excess_levels(spec, x.net, options), x.step_depth) for x in attempts)
            if excess and step_depth > 1:
                strategies = [
                    _Strategy(compile_combinational, replace(options, max_depth=max(step_depth - excess, 1)), [])
                ]
            can_retry = False
    return attempts


def _count_excess_levels(spec: Spec, net: Net, options: Options) -> int:
    """Return the number of levels by which `net`, compiled from `spec`, exceeds the limit on depth or on latency."""
    latency = _compose_timing(spec, net).latency
    bounds = (net.depth, options.max_depth), (latency, options.max_latency)
    return max([0, *(actual - limit for actual, limit in bounds if limit is not None)])


def _compose_timing(spec: Spec, net: Net) -> Net:
    """Return `net` with the latency and period of `spec` included in its own, since `spec` may be a stepped net."""
    if (spec.latency, spec.period) == (0, 1):
        return net
    return replace(net, latency=net.latency + net.period * spec.latency, period=net.period * spec.period)


def _verify_attempt(spec: Spec, attempt: _Attempt) -> Net:
    """Return the net of `attempt` with its report. Raise `InternalError` if its retiming or its function is wrong."""
    net, step_report = attempt.net, attempt.step_report
    if fault := find_retiming_error(attempt.closed_net, attempt.retimed.net, attempt.retimed.roles):
        raise InternalError(f"the retiming of the net is invalid: {fault}")
    if step_report:
        method = f"for one step {step_report.verdict.method}" if spec.has_delays else step_report.verdict.method
        verdict = Verdict(
            step_report.verdict.status, method + ", and for every step by induction" * bool(step_report.verdict)
        )
    else:
        verdict = _verify_stepwise(spec, attempt.closed_net)
    if verdict and net is not attempt.retimed.net and not (cell_verdict := _verify_stepwise(attempt.retimed.net, net)):
        verdict = cell_verdict
    notes = [*spec.notes, *(step_report.notes if step_report else ())]
    if net.period > 1:
        steps = f"{net.period * spec.period} steps"
        notes.append(f"a loop of this net cannot close in fewer than {steps} per input, so hold each input for {steps}")
    if bias_names := sorted(find_bias_units(net, attempt.retimed.roles)):
        notes.append(
            f"unit {bias_names[0]} starts at 1 and excites itself, to drive what must fire while all inputs are 0"
        )
    net = _compose_timing(spec, net)
    report = Report(verdict, not net.units, spec.reading, tuple(notes))
    return net.with_report(
        replace(
            report,
            passes=step_report.passes,
            proof_rejections=step_report.proof_rejections,
            derivation=step_report.derivation,
            is_derivation_discarded=step_report.is_derivation_discarded,
        )
        if step_report
        else report
    )


def _verify_stepwise(source: Source, net: Net) -> Verdict:
    """Compare `net` with `source` step by step, ignoring latency and period. Raise `InternalError` if they differ."""
    from mplogic.verification.equivalence import verify_equivalence

    verdict = verify_equivalence(replace(source, latency=0, period=1), replace(net, latency=0, period=1), effort="high")
    if verdict.status == "different":
        raise InternalError(f"the compiled net differs from its source:\n{verdict}")
    return Verdict(verdict.status, verdict.method)


def _run_minsky_construction(spec: Spec, options: Options, max_rows: int) -> _Attempt:
    """Return the attempt for Minsky's net. Raise `LimitError` if the state table has more than `max_rows` rows.

    The net keeps every pair if `options.construction` requests it, and is minimized otherwise.
    """
    from mplogic.simulation.automata import build_automaton
    from mplogic.synthesis.sequential.minsky import build_minsky_net

    automaton, is_requested = build_automaton(spec, max_rows), options.construction == "minsky"
    limits.check_limit(len(automaton.transitions), max_rows, "rows in the state table")
    net = build_minsky_net(automaton, options, minimize=not is_requested)
    units = {unit.name: unit for unit in net.units}
    outputs = {name: Synapse(source) for name, source in net.outputs.items()}
    graph = RetimingGraph(net.inputs, units, outputs, frozenset(units)) if is_requested else fold_relays(net)
    graph = replace(graph, preferred_names={name: name for name in units})
    retimed = (
        apply_stepped_timing(graph, options)
        if options.timing == "stepped"
        else apply_instant_timing(graph, False, options.max_fanout)
    )
    return _create_attempt(net, retimed, options)


def _create_attempt(closed_net: Net, retimed: RetimedNet, options: Options) -> _Attempt:
    """Return the attempt for `retimed`, fitted to the minimum threshold or the cell library of `options`."""
    retimed = retimed._replace(net=raise_thresholds(retimed.net, options))
    return _Attempt(closed_net, retimed, fit_sequential_net_to_cells(retimed.net, options))


def _merge_equivalent_registers(spec: Spec, options: Options) -> Spec:
    """Return `spec` without the registers that are proved constant or equal to another within the effort."""
    work_limit = REGISTER_MERGING_WORK[options.effort]
    if options.optimize == "none" or spec.dont_care or not spec.has_delays or 30 * spec.logic.node_count > work_limit:
        return spec
    merge_deadline = Deadline(options.time_limit and options.time_limit / 4)
    return replace(
        spec, logic=merge_equivalent_registers(spec.logic, WorkBudget(work_limit, lambda: merge_deadline.expired))
    )


def _run_strategy(
    spec: Spec, delay_lines: DelayCut, strategy: _Strategy, time_limit: float | None, options: Options
) -> list[_Attempt]:
    """Compile one step of `spec` with `strategy`, reconnect `delay_lines`, and return an attempt per retiming."""
    step = open_loops(spec, delay_lines, strategy.inverted_lines)
    step_options = replace(strategy.options, timing="instant", max_delay=None, time_limit=time_limit)
    step_net = compile_above_min_threshold(strategy.compiler, step.spec, step_options, allow_bias=True)
    names = {} if spec.dont_care else _name_line_entries(spec, delay_lines, strategy.inverted_lines)
    close_step = partial(_close_step, lines=step.lines, names=names, options=options)
    is_optimized = strategy.compiler is not compile_unoptimized
    optimized_step = _OptimizedStep(step.spec, step_options, step_net, close_step) if is_optimized else None
    return [attempt._replace(optimized_step=optimized_step) for attempt in close_step(step_net)]


def _close_step(step_net: Net, lines: tuple[DelayLine, ...], names: dict[int, str], options: Options) -> list[_Attempt]:
    """Reconnect the delay `lines` of `step_net`, and return an attempt per retiming. See `_name_line_entries`."""
    net = close_loops(step_net, lines)
    graph = replace(
        fold_relays(net), preferred_names={step_net.outputs[lines[index].entry]: name for index, name in names.items()}
    )
    if options.timing == "stepped":
        retimed_nets = [apply_stepped_timing(graph, options)]
    else:  # retiming saves relays, but may add depth
        retimed_nets = [apply_instant_timing(graph, options.optimize not in ("none", "depth"), options.max_fanout)]
        if options.max_depth and retimed_nets[0].net.depth > options.max_depth:
            retimed_nets.append(apply_instant_timing(graph, False, options.max_fanout))
    assert step_net.report
    proof = step_net.report.derivation or SavedProof.from_net(step_net)
    reports = [replace(step_net.report, derivation=proof.add_retiming(net, retimed.roles)) for retimed in retimed_nets]
    return [
        _create_attempt(net, x, options)._replace(step_report=report, step_depth=step_net.depth)
        for x, report in zip(retimed_nets, reports, strict=True)
    ]


def _name_line_entries(spec: Spec, delay_lines: DelayCut, inverted_lines: list[int]) -> dict[int, str]:
    """Return a name for the signal that enters each uninverted delay line that starts at a variable of `spec`."""
    names, register_inputs, first_register = {}, (spec.logic.delayed >> 1).tolist(), 1 + spec.logic.input_count
    for line, (register, steps) in enumerate(zip(delay_lines.ends.tolist(), delay_lines.steps.tolist(), strict=True)):
        for _ in range(steps - 1):
            register = register_inputs[register] - first_register
        if spec.registers and (name := spec.registers[register]):
            names[line] = name.removesuffix("(t-1)") if name.endswith("(t-1)") else f"{name}_next"
    for line in inverted_lines:
        names.pop(line, None)
    return names


def _compute_attempt_key(spec: Spec, attempt: _Attempt, options: Options) -> tuple[float, ...]:
    """Return a sort key, best first: violations and a missing proof, then timing, the goal and size."""
    net = attempt.net
    violations = find_violations(_compose_timing(spec, net), options)
    is_unproved = bool(attempt.step_report and not attempt.step_report.verdict)
    defects = len(violations), _count_excess_levels(spec, net, options), is_unproved
    # Among stepped nets, preserving the timing of the source has priority over the number of relays.
    return *defects, net.period, net.latency > 0, *compute_net_rank_key(net, options)


def _generate_strategies(delay_lines: DelayCut, output_count: int, options: Options) -> Iterator[_Strategy]:
    """Yield the combinations of goal and inverted delay lines to try, the most promising first."""
    inverted_lines = _select_lines_to_invert(delay_lines, output_count) if options.optimize != "none" else []
    # Reading a complement is free only in the model with negative weights.
    inversion_sets = (
        [[]] if not inverted_lines else [inverted_lines, []] if options.model == "threshold" else [[], inverted_lines]
    )
    if (
        options.timing == "stepped"
    ):  # the net has depth 1 for any logic, and without delays its latency is the logic's depth
        options = replace(options, max_depth=None if len(delay_lines.steps) else options.max_latency or None)
    if options.timing == "stepped" and options.optimize not in ("none", "depth"):  # every level of depth costs relays
        yield from (
            _Strategy(compile_combinational, replace(options, optimize="depth"), inversion_set)
            for inversion_set in inversion_sets
        )
    yield from (_Strategy(compile_combinational, options, inversion_set) for inversion_set in inversion_sets)
    if options.optimize != "none":
        yield _Strategy(compile_unoptimized, options, [])


def _select_lines_to_invert(delay_lines: DelayCut, output_count: int) -> list[int]:
    """Return the indices of the delay lines whose inversion saves an inverter at their entry or end."""
    logic = delay_lines.logic
    output_literals, entries = set(logic.outputs[:output_count].tolist()), logic.outputs[output_count:].tolist()
    first_end = logic.first_gate - len(entries)
    available_literals = output_literals | set(range(2, 2 * logic.first_gate, 2))
    inverted_lines = []
    for line, entry in enumerate(entries):
        end = 2 * (first_end + line)
        if end not in output_literals and (
            end ^ 1 in output_literals or (entry ^ 1 in available_literals and entry not in available_literals)
        ):
            inverted_lines.append(line)
            entry ^= 1
        available_literals.add(entry)
    return inverted_lines
