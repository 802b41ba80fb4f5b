"""The entry point of the structural passes: preparing the gates of a source, and searching from them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import NamedTuple

from mplogic.base.deadline import Deadline
from mplogic.graph.graph import Graph, Integers
from mplogic.synthesis.constraints import compute_rank_key, is_legal_net
from mplogic.synthesis.efforts import ARITHMETIC_WORK, FINALIST_COUNTS, LOOP_BUDGETS, Budget, PartLimits
from mplogic.synthesis.functional.byte_tables import ByteTable
from mplogic.synthesis.functional.polynomial_words import PolynomialWord
from mplogic.synthesis.indexed_net import IndexedNet
from mplogic.synthesis.initial_graphs import InitialGraph
from mplogic.synthesis.options import Effort, Goal, Options
from mplogic.synthesis.result import SynthesisResult
from mplogic.synthesis.structural.arithmetic.editor import NetworkEditor
from mplogic.synthesis.structural.arithmetic.flow import Style, rebuild_arithmetic, split_wide_units
from mplogic.synthesis.structural.arithmetic.heaps import make_heap
from mplogic.synthesis.structural.arithmetic.styles import build_heap
from mplogic.synthesis.structural.budgets import compute_budget, has_small_units, run_until_converged, scale_max_work
from mplogic.synthesis.structural.dont_care_masks import add_masks, remove_masks
from mplogic.synthesis.structural.multiplexers.flow import rebuild_multiplexers
from mplogic.synthesis.structural.network import network
from mplogic.synthesis.structural.network.conversion import (
    create_initial_proof,
    extract_indexed_net,
    to_graph,
    to_steps,
)
from mplogic.synthesis.structural.network.cost_model import MAX_WEIGHT_SUM, create_constraints
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.parts import replace_parts
from mplogic.synthesis.structural.passes.drivers import GATE_PARAMS, resubstitute_gates
from mplogic.synthesis.structural.precompilation import precompile_kernels
from mplogic.synthesis.structural.search.flows import (
    FLOWS,
    MIN_PARTITIONED_GATES,
    MIN_PARTITIONED_UNITS,
    SOURCE_FLOW,
    TRAINING_FLOW,
    WALK_FLOW,
    Flow,
    FlowSettings,
    finish_network,
    run_flow,
)
from mplogic.synthesis.structural.search.loop import Lanes, Search
from mplogic.synthesis.structural.windows.patterns import create_patterns
from mplogic.verification.certificate.checker import Proof
from mplogic.verification.certificate.polynomials import Polynomial

_PATTERN_WORDS, _MAX_SOURCES = 16, 4
_MAX_TABULATED_INPUTS = 16
"""With more inputs, even a source of few gates is searched for inequalities, since its truth table is not."""
_MAX_TRIAL_NODES = 400
"""Up to this size, a fast run often beats one with more work by chance, so it is made too."""
_SEARCH_TIME_FRACTION = 0.97
"""The fraction of the remaining time that the loop may take. The rest is for `finish_network`."""
_CHECKPOINT_TIME_RATIO = 15
"""After a checkpoint, this multiple of its duration passes before the next one."""


class OptimizationJob(NamedTuple):
    options: Options
    output_care: Integers
    """See `Window.output_care`."""
    use_jit: bool
    deadline: Deadline
    proof_errors: list[str]
    with_proof: bool = False
    """Whether to record a proof that the result equals what it started from."""
    solve_part: Callable[[Goal, Graph], IndexedNet | None] | None = None
    """A `parts.PartSolver` that takes the goal first. None if parts are not searched."""
    part_limits: PartLimits = PartLimits(0)
    targets: ByteTable | None = None
    """See `FlowSettings.targets`."""


def create_search(job: OptimizationJob) -> Search:
    """Return a search for the goal and the limits of `job`, without a network."""
    return Search(_create_settings(job, 0), job.options.seed)


def optimize_quickly(initial: InitialGraph, job: OptimizationJob) -> SynthesisResult:
    """Return the net that `initial` gets at fast effort."""
    job = job._replace(options=replace(job.options, effort="fast"))
    search = create_search(job)
    _add_source(search, initial, job)
    return finish_search(search, job)


def add_best_graphs(
    search: Search, initial_graphs: Sequence[InitialGraph], job: OptimizationJob, incumbent: IndexedNet | None
) -> list[SynthesisResult]:
    """Add to `search` the `initial_graphs` that do best in a trial at fast effort. Return the best trial, if any ran.

    None is added if that trial is far worse than `incumbent`, a net from another method. A single graph gets a trial
    if it is small, since its result may beat that of more work by chance.
    """
    is_small = job.options.effort == "normal" and initial_graphs[0].graph.node_count <= _MAX_TRIAL_NODES
    if len(initial_graphs) == 1 and not (job.use_jit and (incumbent or is_small)):
        _add_source(search, initial_graphs[0], job)
        return []
    trials = sorted(
        [(optimize_quickly(initial, job), initial) for initial in initial_graphs],
        key=lambda trial: compute_rank_key(trial[0].net, job.options),
    )
    best = trials[0][0]
    if not (
        incumbent
        and is_legal_net(incumbent, job.options)
        and compute_rank_key(best.net, job.options)[1] > 2 * compute_rank_key(incumbent, job.options)[1]
    ):
        for _, initial in trials[: FINALIST_COUNTS[job.options.effort][len(best.net.units) >= MIN_PARTITIONED_UNITS]]:
            _add_source(search, initial, job)
    return [best]


def add_net(search: Search, start: SynthesisResult, job: OptimizationJob) -> None:
    """Add the net of `start`, which must satisfy the model and the limits, to `search`.

    It is omitted if its sums are too large, or if it is far worse than the best network. If `start` has a verdict,
    the proof begins at that net.
    """
    net = start.net
    if any(abs(unit.threshold) + sum(abs(weight) for _, weight in unit.terms) >= MAX_WEIGHT_SUM for unit in net.units):
        return
    proof = Proof.from_equations(to_steps(net), net.input_count, len(net.outputs))
    rewriter = _create_rewriter(proof, job._replace(with_proof=job.with_proof and bool(start.verdict)))
    rewriter.set_depth_limit(net.depth if job.options.optimize == "depth" else job.options.max_depth or 0)
    if not search.best or search.compute_cost(rewriter) <= 2 * search.compute_cost(search.best):
        search.add_candidate(run_flow(WALK_FLOW, rewriter, _create_settings(job, len(net.units))))


def run_search(
    search: Search,
    job: OptimizationJob,
    stage: Effort,
    lanes: Lanes,
    save_checkpoint: Callable[[SynthesisResult], None] | None,
) -> None:
    """Run the loop of `search` for `stage`, and pass better nets to `save_checkpoint` as often as that is cheap.

    At normal effort, only training gains enough for its time, unless the units must be small.
    """
    next_checkpoint_time = 0.0

    def handle_gain() -> None:
        nonlocal next_checkpoint_time
        if save_checkpoint and (start_time := perf_counter()) >= next_checkpoint_time:
            save_checkpoint(finish_search(search, job))
            next_checkpoint_time = start_time + _CHECKPOINT_TIME_RATIO * (perf_counter() - start_time)

    assert search.best
    search.settings, seconds = _create_settings(job, 0)._replace(targets=job.targets), job.deadline.remaining_seconds
    deadline = Deadline(seconds and _SEARCH_TIME_FRACTION * seconds)
    flows: Sequence[Flow] = FLOWS
    if stage == "normal" and not has_small_units(job.options):
        has_parts = any(entry.name == "parts" for entry in search.best.passes)  # those have been trained already
        flows = () if has_parts else (TRAINING_FLOW,)
    search.run_flows(
        flows, scale_max_work(LOOP_BUDGETS[stage], 3 * search.best.unit_count), lanes, deadline, handle_gain
    )


def finish_search(search: Search, job: OptimizationJob) -> SynthesisResult:
    """Return the net of the best network of `search`, which may be resumed."""
    assert search.best
    rewriter = replace(search.best.fork_copy(0), deadline=job.deadline, uses_two_cores=True)
    rewriter = finish_network(rewriter, _create_settings(job, 0))
    indexed_net, nodes = extract_indexed_net(rewriter)
    return SynthesisResult(indexed_net, None, rewriter.proof, tuple(nodes), rewriter.passes)


def simplify_with_dont_cares(initial: InitialGraph, dont_care: Graph, job: OptimizationJob) -> InitialGraph:
    """Return a graph with fewer gates that may differ from `initial` where the outputs of `dont_care` are true."""
    graph = add_masks(initial.graph, dont_care)
    gates = _create_gate_rewriter(InitialGraph(graph), job._replace(options=Options("threshold"), with_proof=False))
    gates.min_partitioned_size = MIN_PARTITIONED_GATES
    budget = compute_budget(job.options, job.use_jit, graph.node_count)
    params = GATE_PARAMS._replace(masking_input=graph.input_count - 1, sampled_percent=70)
    return InitialGraph(
        remove_masks(run_until_converged(gates, partial(resubstitute_gates, params=params), budget).net)
    )


def build_word_graph(graph: Graph, words: list[PolynomialWord], job: OptimizationJob) -> InitialGraph:
    """Return `graph` with the outputs of `words` built from their polynomials. The result is not proved."""
    editor = NetworkEditor(_create_gate_rewriter(InitialGraph(graph), job._replace(with_proof=False)))
    outputs, input_count = list(editor.outputs), graph.input_count
    for coefficients, word_outputs in words:
        polynomial = Polynomial(len(word_outputs))
        for monomial, coefficient in coefficients.items():
            nodes = [node for node in range(input_count) if monomial >> input_count - 1 - node & 1]
            polynomial.add_terms({frozenset(nodes): coefficient})
        for node in [*range(input_count)] * 2:
            term_count = len(polynomial.terms)
            polynomial.flip_node(node)
            if len(polynomial.terms) >= term_count:
                polynomial.flip_node(node)
        is_needed = [output is not None for output in word_outputs]
        circuit = build_heap(editor, make_heap(polynomial), is_needed, _choose_style(job.options))
        for output, bit in zip(word_outputs, circuit.bits, strict=True):
            if output is not None:
                outputs[output] = bit
    return InitialGraph(to_graph(editor.equations, outputs, range(0, 2 * input_count, 2)), splits_by_counting=True)


def _create_settings(job: OptimizationJob, node_count: int) -> FlowSettings:
    options = job.options
    return FlowSettings(options.optimize, options.max_depth, compute_budget(options, job.use_jit, node_count))


def _create_rewriter(proof: Proof, job: OptimizationJob) -> Rewriter:
    """Return a compacted rewriter for the equations of `proof`, and start compiling the kernels that it will need."""
    constraints = create_constraints(proof.input_count, proof.output_count, job.options)
    patterns = create_patterns(constraints.input_count, _PATTERN_WORDS)
    rewriter = Rewriter(
        network.create_network(proof.equations, constraints), proof if job.with_proof else None, patterns, *job[1:5]
    )
    rewriter.net.state.random_state = network.hash_seed(job.options.seed)
    precompile_kernels(rewriter, include_mapping=job.options.optimize != "depth")
    rewriter.verify_and_compact()
    return rewriter


def _create_gate_rewriter(initial: InitialGraph, job: OptimizationJob) -> Rewriter:
    constraints = create_constraints(initial.graph.input_count, len(initial.graph.outputs), job.options)
    return _create_rewriter(create_initial_proof(initial, constraints), job)


def _add_source(search: Search, initial: InitialGraph, job: OptimizationJob) -> None:
    """Prepare the gates of `initial`, run the first flow on them, and add both to `search`."""
    settings, gates = _create_settings(job, initial.graph.node_count), _create_gate_rewriter(initial, job)
    prepared: dict[Style, Rewriter] = {}

    def prepare_gates(style: Style) -> Rewriter:
        if style not in prepared:
            prepared[style] = _prepare_gates(gates, job, settings.budget, initial.expands_inequalities, style)
        return prepared[style].fork_copy(0)

    settings = settings._replace(get_shallow_gates=partial(prepare_gates, Style.SHALLOW))
    search.add_candidate(run_flow(SOURCE_FLOW, prepare_gates(_choose_style(job.options)), settings))
    search.sources = [*prepared.values(), *search.sources][:_MAX_SOURCES]


def _choose_style(options: Options) -> Style:
    """Return the style of sums that suits the goal and the limits of `options`, other than a limit on depth."""
    if options.optimize == "depth":
        return Style.SHALLOW
    return Style.BLOCKS if options.optimize == "units" and not (options.cells or options.tolerate) else Style.ADDERS


def _prepare_gates(
    gates: Rewriter, job: OptimizationJob, budget: Budget, is_decomposed: bool, style: Style
) -> Rewriter:
    """Return a copy of `gates` with its parts replaced, its arithmetic rebuilt in `style`, and no oversized node.

    If `is_decomposed`, the gates come from inequalities and are highly redundant, so they are also resubstituted.
    """
    passes: list[tuple[str, Callable[[Rewriter], Rewriter]]] = []
    arithmetic_work = ARITHMETIC_WORK[job.options.effort if job.use_jit else "fast"]
    if job.use_jit or gates.net.constraints.input_count > _MAX_TABULATED_INPUTS:
        passes.append(("arithmetic", partial(rebuild_arithmetic, style=style, max_work=arithmetic_work)))
    if job.use_jit and job.options.effort != "fast" and style is not Style.SHALLOW:
        passes.append(("multiplexers", rebuild_multiplexers))
    if job.solve_part and job.use_jit and job.part_limits.max_searches:
        solve_part = partial(job.solve_part, "depth" if style is Style.SHALLOW else job.options.optimize)
        # Other parts may be pieces of sums, so only large ones that dominate the source go before the arithmetic.
        dominant = job.part_limits._replace(min_gate_fraction=0.3, min_part_gates=150)
        first, last = (partial(replace_parts, solve_part=solve_part, limits=x) for x in (dominant, job.part_limits))
        passes = [("parts", first), *passes, ("parts", last)]
    gates = gates.fork_copy(0)
    for name, run_pass in passes:
        if not gates.deadline.expired:
            start_time, previous = perf_counter(), gates
            if (gates := run_pass(gates)) is not previous or name == "arithmetic":
                gates.record_pass(name, previous.unit_count, start_time)
    split_wide_units(gates, style)
    return run_until_converged(gates, resubstitute_gates, budget) if is_decomposed and job.use_jit else gates
