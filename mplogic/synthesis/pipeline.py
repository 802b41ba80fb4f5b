"""The combinational pipeline: run functional and structural synthesis, select the best net, and verify it."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import TYPE_CHECKING

import numpy as np

from mplogic.base.deadline import Deadline
from mplogic.graph.bits import create_input_words
from mplogic.graph.graph import Graph, Integers
from mplogic.jit.threads import count_cores
from mplogic.net.net import Net
from mplogic.spec.spec import Spec
from mplogic.synthesis.buffers import limit_fanout
from mplogic.synthesis.cell_fitting import fit_to_cells
from mplogic.synthesis.constraints import compute_rank_key, is_legal_net
from mplogic.synthesis.constructions import build_decoder_net, build_gate_net
from mplogic.synthesis.efforts import LOOP_BUDGETS, PART_LIMITS, STAGES, PartLimits
from mplogic.synthesis.final_check import build_verified_net
from mplogic.synthesis.functional.byte_tables import DONT_CARE, ByteTable, compute_table
from mplogic.synthesis.functional.candidates import find_candidates, is_optimal_for_goal, search_smaller_net
from mplogic.synthesis.indexed_net import IndexedNet
from mplogic.synthesis.initial_graphs import (
    InitialGraph,
    count_two_input_gates,
    find_table_words,
    has_oversized_inequalities,
    is_proved_equivalent,
    select_initial_graphs,
)
from mplogic.synthesis.initial_net import convert_initial_net
from mplogic.synthesis.options import Effort, Goal, Options
from mplogic.synthesis.result import SynthesisResult
from mplogic.synthesis.trainability import allows_training
from mplogic.verification.certificate.steps import MAX_TABLE_LEAVES

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from mplogic.synthesis.structural.optimizer import OptimizationJob
    from mplogic.synthesis.structural.search.loop import Search

_MAX_INTERPRETED_EDGES, _MAX_INTERPRETED_INPUTS = 80, 6
"""Up to this many edges, or inputs, the passes run as interpreted Python, which is faster than loading the kernels."""
_MAX_DEPTH_ATTEMPTS = 3
_MAX_FUNCTIONAL_RATIO = 1.1
"""Functional synthesis is not repeated if its last net cost more than this multiple of the best net."""
_MAX_SMALL_PART_ENTRIES, _MIN_PART_UNITS_PER_SIGNAL = 128, (2.5, 1.5)
"""A part with a larger table takes seconds to search, so it needs this many units per input and output: the second
figure at high effort or up to twice that size, else the first."""
_MAX_PART_COST_RATIO = 0.85
"""The net of a part is used if it costs at most this fraction of what a fast run of the passes makes of its gates."""
_MAX_EXHAUSTIVE_INPUTS = 16
"""Up to this many inputs, exhaustive simulation is faster than proving every rewrite."""


def compile_combinational(spec: Spec, options: Options) -> Net:
    """Return a verified net, with its report, for a `spec` without delays."""
    if options.optimize == "none":
        net = (
            build_decoder_net(spec, options)
            if options.construction == "decoder"
            else build_gate_net(spec.logic, options)
        )
        return build_verified_net(spec, SynthesisResult(net), options, False)
    with ExitStack() as stack:
        compilation = _Compilation(spec, options, Deadline(options.time_limit), convert_initial_net(options))
        if options.scheduler is not None:
            from mplogic.base.executors import open_executor

            compilation.cluster = stack.enter_context(open_executor(options.jobs, options.scheduler))
        stack.enter_context(compilation.deadline.catch_interrupt())
        stages = chain(STAGES[options.effort], repeat(options.effort) if options.effort == "max" else ())
        for index, stage in enumerate(stages):
            if index and (compilation.deadline.expired or (stage == "max" and compilation.is_optimal)):
                break
            compilation.run_stage(stage, options.seed + (index << 16) * (stage == "max"))
    return compilation.build_net()


@dataclass
class _Compilation:
    """The state that the stages of a compile share."""

    spec: Spec
    options: Options
    deadline: Deadline
    best: SynthesisResult | None = None
    is_minimal: bool = False
    cluster: tuple[Executor, int] | None = None
    """The executor for the stage "max", and its number of workers."""
    proof_rejections: list[str] = field(default_factory=list)
    searches: dict[int | None, Search] = field(default_factory=dict)
    """The structural search for each depth limit that has been tried."""
    functional_cost: float = 0
    """The cost of the last net from functional synthesis, or 0."""
    published_rank: tuple[float, ...] | None = None

    @property
    def is_optimal(self) -> bool:
        return self.is_minimal and bool(self.best and is_optimal_for_goal(self.best.net, self.options))

    def run_stage(self, stage: Effort, seed: int) -> None:
        """Run every method with the budgets of `stage`, and update `best` and `is_minimal`."""
        effort, previous = "high" if stage == "max" else stage, self.best
        options = replace(self.options, effort=effort, seed=seed, scheduler=None, on_improvement=None)
        best = self.find_best_net(options, stage, PART_LIMITS[options.effort])
        if stage != "max" or not previous or len(best.net.units) != len(previous.net.units):
            smallest = search_smaller_net(self.spec, best.net, options, self.deadline)
            self.add_result(best if smallest.net is best.net else SynthesisResult(smallest.net))
            self.is_minimal = self.is_minimal or smallest.is_minimal

    def add_result(self, result: SynthesisResult) -> SynthesisResult:
        """Keep `result` unless `best` is better, pass a proved gain to `options.on_improvement`, and return `best`."""
        if self.best and self.best is not result:
            result = min(result, self.best, key=lambda entry: compute_rank_key(entry.net, self.options))
            self.is_minimal = self.is_minimal and len(result.net.units) == len(self.best.net.units)
        self.best = result
        if self.options.on_improvement:
            rank = compute_rank_key(result.net, self.options)
            if not rank[0] and rank != self.published_rank and (net := self.build_net()).report and net.report.verdict:
                self.published_rank = rank
                self.options.on_improvement(net)
        return result

    def build_net(self) -> Net:
        assert self.best
        return build_verified_net(self.spec, self.best, self.options, self.is_minimal, self.proof_rejections)

    def find_best_net(self, options: Options, stage: Effort, part_limits: PartLimits) -> SynthesisResult:
        """Run functional and structural synthesis with `options` and the loop budget of `stage`, and return `best`."""
        best_cost = compute_rank_key(self.best.net, options)[1] if self.best and self.functional_cost else math.inf
        is_outclassed = _MAX_FUNCTIONAL_RATIO * best_cost < self.functional_cost
        spec, candidates = self.spec, [] if is_outclassed else find_candidates(self.spec, options, self.deadline)
        if candidates and self.options.effort in ("high", "max"):
            self.functional_cost = min([compute_rank_key(candidate.net, options)[1] for candidate in candidates])
        results = [SynthesisResult(candidate.net, candidate.verdict) for candidate in candidates]
        # Interpreted passes would overrun the time limit, since their mapping cannot end early.
        is_out_of_time = len(spec.inputs) <= _MAX_INTERPRETED_INPUTS and self.deadline.expired
        if not any(
            (candidate.is_minimal and is_optimal_for_goal(candidate.net, options))
            or (is_out_of_time and is_legal_net(candidate.net, options))
            for candidate in candidates
        ):
            results += self._run_structural_synthesis(results, options, stage, part_limits)
        # The unoptimized net may be as small and easier to read, or have a unit whose fan-in or weights exceed what
        # the passes handle.
        if spec.logic.node_count - spec.logic.first_gate <= min(len(result.net.units) for result in results):
            results.insert(0, SynthesisResult(build_gate_net(spec.logic, options)))
        best = min(results, key=lambda entry: compute_rank_key(entry.net, options)) if results[1:] else results[0]
        return self.add_result(best)

    def _run_structural_synthesis(
        self, functional_results: list[SynthesisResult], options: Options, stage: Effort, part_limits: PartLimits
    ) -> list[SynthesisResult]:
        """Return the results of a search from the source's graphs, the best functional result and the initial net."""
        from mplogic.synthesis.structural import optimizer

        def rank_result(result: SynthesisResult) -> tuple[float, ...]:
            return compute_rank_key(result.net, options)

        spec, results = self.spec, []
        has_few_gates = _estimate_edge_count(spec.logic) <= _MAX_INTERPRETED_EDGES
        has_few_gates &= len(spec.inputs) <= _MAX_EXHAUSTIVE_INPUTS or not has_oversized_inequalities(
            spec.logic, options
        )
        has_few_inputs = len(spec.inputs) <= _MAX_INTERPRETED_INPUTS
        job = optimizer.OptimizationJob(
            options,
            _compute_output_care(spec),
            options.effort == "high" or not (has_few_gates or (has_few_inputs and functional_results)),
            self.deadline,
            self.proof_rejections,
            len(spec.inputs) > _MAX_EXHAUSTIVE_INPUTS,
            _create_part_solver(options, self.deadline),
            part_limits,
            _compute_training_targets(spec, options),
        )
        functional = min(functional_results, key=rank_result, default=None)
        starts = [x for x in (functional, None if any(x.best for x in self.searches.values()) else self.best) if x]
        needs_graphs = job.use_jit or has_few_gates or not (functional and is_legal_net(functional.net, options))
        graphs = _list_initial_graphs(spec, job) if needs_graphs else []
        for _ in range(_MAX_DEPTH_ATTEMPTS):
            max_depth = job.options.max_depth
            search = self.searches.setdefault(max_depth, optimizer.create_search(job))
            optimized = optimizer.add_best_graphs(search, graphs, job, functional and functional.net) if graphs else []
            for start in starts if max_depth == options.max_depth else ():
                optimizer.add_net(search, start, job)
            if search.best and job.use_jit and stage in LOOP_BUDGETS:
                self._run_search(search, job, stage)
            optimized += [optimizer.finish_search(search, job)] if search.best else []
            if not optimized:
                break
            best = min(optimized, key=lambda result: compute_rank_key(result.net, job.options))
            results.append(_apply_cells_and_fanout_limit(best, options))
            # Relays add levels, so retry with a depth limit that is lower by the excess.
            excess_depth, depth = results[-1].net.depth - (options.max_depth or math.inf), best.net.depth
            if excess_depth <= 0 or depth > (max_depth or 0) or depth == 1 or self.deadline.expired or not graphs:
                break
            job = job._replace(options=replace(options, max_depth=max(depth - int(excess_depth), 1)))
        return results

    def _run_search(self, search: Search, job: OptimizationJob, stage: Effort) -> None:
        """Run the loop of `search`: in two lanes, whose result is reproducible, or at "max" in one for each worker."""
        from mplogic.synthesis.structural import optimizer
        from mplogic.synthesis.structural.search.loop import Lanes

        def save_checkpoint(result: SynthesisResult) -> None:
            self.add_result(_apply_cells_and_fanout_limit(result, self.options))

        executor, worker_count = self.cluster or (None, count_cores())
        lanes = Lanes(max(worker_count, 1), False, executor) if stage == "max" else Lanes()
        optimizer.run_search(search, job, stage, lanes, save_checkpoint if self.options.on_improvement else None)


def _list_initial_graphs(spec: Spec, job: OptimizationJob) -> list[InitialGraph]:
    """Return the graphs, all proved equal to `spec`, that the structural passes may start from."""
    from mplogic.synthesis.structural import optimizer

    if not job.use_jit:
        return [InitialGraph(spec.logic)]
    graphs = select_initial_graphs(spec, job.options)
    if words := find_table_words(spec, job.options):
        word_graph = optimizer.build_word_graph(spec.logic, words, job)
        graphs += [word_graph] if is_proved_equivalent(word_graph.graph, spec) else []
    if spec.dont_care and not len(job.output_care):
        smallest = min(graphs, key=lambda entry: count_two_input_gates(entry.graph))
        relaxed = optimizer.simplify_with_dont_cares(smallest, spec.dont_care, job)
        graphs += [relaxed] if is_proved_equivalent(relaxed.graph, spec) else []
    return graphs


def _create_part_solver(options: Options, deadline: Deadline) -> Callable[[Goal, Graph], IndexedNet | None]:
    """Return an `OptimizationJob.solve_part` that searches each function once."""
    nets: dict[tuple[Goal, int, bytes], IndexedNet | None] = {}

    def solve_part(goal: Goal, graph: Graph) -> IndexedNet | None:
        if (key := (goal, graph.input_count, compute_table(graph).tobytes())) not in nets:
            nets[key] = _search_part(graph, replace(options, optimize=goal, max_depth=None, max_fanout=None), deadline)
        return nets[key]

    return solve_part


def _search_part(graph: Graph, options: Options, deadline: Deadline) -> IndexedNet | None:
    """Return the net that `graph` would get as a source, or None if a fast run of the passes does about as well."""
    from mplogic.synthesis.structural import optimizer

    names = tuple([f"x{index}" for index in range(graph.input_count + len(graph.outputs))])
    spec = Spec(names[: graph.input_count], names[graph.input_count :], graph)
    job = optimizer.OptimizationJob(options, _compute_output_care(spec), True, deadline, [])
    baseline = optimizer.optimize_quickly(InitialGraph(graph), job).net
    entry_count = len(graph.outputs) << graph.input_count
    is_affordable = options.effort == "high" or entry_count <= 2 * _MAX_SMALL_PART_ENTRIES
    if entry_count <= _MAX_SMALL_PART_ENTRIES:
        nets = [candidate.net for candidate in find_candidates(spec, options, deadline)]
    elif len(baseline.units) >= _MIN_PART_UNITS_PER_SIGNAL[is_affordable] * len(names):
        # Training gains more from the time than a long functional search does.
        effort = "normal" if allows_training(options, graph.input_count, len(graph.outputs)) else options.effort
        compilation = _Compilation(spec, options, deadline)
        nets = [compilation.find_best_net(replace(options, effort=effort), options.effort, PartLimits(0)).net]
    else:
        return None
    max_key = 0, _MAX_PART_COST_RATIO * compute_rank_key(baseline, options)[1]
    return next((net for net in nets if compute_rank_key(net, options)[:2] <= max_key), None)


def _apply_cells_and_fanout_limit(result: SynthesisResult, options: Options) -> SynthesisResult:
    """Return `result` with what the passes omit: constants on the unused pins of cells, and relay trees."""
    return result._replace(net=limit_fanout(fit_to_cells(result.net, options), options))


def _estimate_edge_count(graph: Graph) -> int:
    """Return the edge count of `graph` plus one per 8 bits of weight, since large weights expand into many gates."""
    return len(graph.fanin) + int(np.log2(np.abs(graph.weight).clip(1)).sum()) // 8


def _compute_training_targets(spec: Spec, options: Options) -> ByteTable | None:
    """Return the truth table of `spec`, or None if it is too long or training cannot meet the model and the limits."""
    if not allows_training(options, len(spec.inputs), len(spec.outputs)):
        return None
    is_dont_care = spec.dont_care is not None and compute_table(spec.dont_care)
    return np.where(is_dont_care, np.uint8(DONT_CARE), compute_table(spec.logic))


def _compute_output_care(spec: Spec) -> Integers:
    """Return the packed care set of each output. It is empty without don't cares, or if the table exceeds a window."""
    if spec.dont_care is None or len(spec.inputs) > MAX_TABLE_LEAVES:
        return np.zeros((0, 1), np.int64)
    from mplogic.simulation.bit_parallel import simulate_graph

    return ~simulate_graph(spec.dont_care, create_input_words(len(spec.inputs))[::-1].copy()).view(np.int64)
