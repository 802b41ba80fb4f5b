"""The search loop. It runs the flows that have been paying, and merges the better regions of each result.

Flows run in *lanes*, each on one core. If their results are merged in the order in which they were started, the
best network does not depend on timing.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from mplogic.base import progress
from mplogic.base.deadline import Deadline
from mplogic.jit.threads import count_cores, run_in_background
from mplogic.synthesis.efforts import DEPTH_EXPONENT, Budget
from mplogic.synthesis.structural.budgets import ConvergenceTest
from mplogic.synthesis.structural.network.network import hash_seed
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.network.transactions import recompute_liveness
from mplogic.synthesis.structural.search.flows import FLOWS, Flow, FlowSettings, map_network, run_flow, run_remote_flow
from mplogic.synthesis.structural.search.recombination import recombine_networks

_FLOW_WORK_FRACTION, _MAX_FLOW_WORK = 1 / 8, 5e10
"""A flow gets this fraction of a lane's work so far, so that a long search has long flows."""
_OVERHEAD_PER_UNIT, _OVERHEAD_PER_FLOW = 1e5, 1e7
"""The work of a flow besides its resubstitution: reopening, mapping and recombination."""
_DISCOUNT, _EXPLORATION = 0.9, 0.5
"""Each result discounts the earlier ones. Every flow is credited with `_EXPLORATION` times the mean gain of a run:
half of that equally, and half by its share of all gains so far."""


class Lanes(NamedTuple):
    lane_count: int = 2
    is_ordered: bool = True
    """If false, results are merged as they arrive, so that no lane waits for another."""
    executor: Executor | None = None
    """The cluster that runs the flows. None means threads of this process."""


class _Task(NamedTuple):
    flow: Flow
    origin: Rewriter
    work: float
    result: Future[Rewriter]


@dataclass
class Search:
    """The state of the loop, which one effort passes on to the next."""

    settings: FlowSettings
    seed: int
    sources: list[Rewriter] = field(default_factory=list)
    """The gates that a flow may start from."""
    best: Rewriter | None = None
    _latest: Rewriter | None = None
    _flow_count: int = 0
    _lane_work: float = 0
    _gains: dict[Flow, float] = field(default_factory=lambda: dict.fromkeys(FLOWS, 0.0))
    _total_gains: dict[Flow, float] = field(default_factory=lambda: dict.fromkeys(FLOWS, 0.0))
    _runs: dict[Flow, float] = field(default_factory=lambda: dict.fromkeys(FLOWS, 0.0))

    def add_candidate(self, candidate: Rewriter) -> None:
        """Merge the mapped network `candidate` into `best`."""
        candidate.run_kernel(recompute_liveness)  # its last pass may have used other cost coefficients
        if self.best is None:
            self.best = candidate
            return
        # A tie goes to the candidate, so that the search moves across plateaus.
        base, donor = sorted([candidate, self.best], key=self._compute_rank)
        self.best = recombine_networks(base, donor) if base.use_jit else base

    def run_flows(
        self, flows: Sequence[Flow], budget: Budget, lanes: Lanes, deadline: Deadline, on_gain: Callable[[], None]
    ) -> None:
        """Improve `best` by `flows` within `budget`, which is for each lane, and call `on_gain` after each gain."""
        assert self.best
        tasks, started_count, started_work = list[_Task](), 0, 0.0
        convergence = ConvergenceTest(budget, self.best.unit_count, self.compute_cost(self.best))
        while True:
            while len(tasks) < lanes.lane_count and not (convergence.is_met or deadline.expired):
                if not (self.best.unit_count and (flow := self._select_flow(flows))):
                    break
                work = min(self._lane_work * _FLOW_WORK_FRACTION, _MAX_FLOW_WORK)
                work = max(work, budget.flow_work_per_sqrt_node * math.sqrt(self.best.unit_count))
                needed_work = max(work, flow.compute_min_work(self.best, self.settings) or 0)
                # The first lane pays for a whole round of flows, so that a small budget leaves no lane idle. In the
                # first round, a flow may exceed the budget to get the work that it needs.
                if started_count % lanes.lane_count == 0:
                    if started_work + self._add_overhead(needed_work if started_count else work) > budget.max_work:
                        break
                    started_work += self._add_overhead(needed_work)
                started_count += 1
                tasks.append(self._start_flow(flow, needed_work, lanes, deadline))
            if not tasks:
                return
            progress.report_progress(f"searching from {self.best.unit_count:,} units")
            awaited = [task.result for task in tasks[: 1 if lanes.is_ordered else None]]
            finished, old_rank = wait(awaited, return_when=FIRST_COMPLETED).done, self._compute_rank(self.best)
            task = tasks.pop(min(map(awaited.index, finished)))
            self._merge_result(task)
            self._lane_work += (work := self._add_overhead(task.work) / lanes.lane_count)
            convergence.record_cost(work, self.compute_cost(self.best))
            if self._compute_rank(self.best) < old_rank:
                on_gain()

    def _add_overhead(self, work: float) -> float:
        assert self.best
        return work + _OVERHEAD_PER_FLOW + _OVERHEAD_PER_UNIT * self.best.unit_count

    def _get_origin(self, flow: Flow) -> Rewriter | None:
        source = self.sources[self._flow_count % len(self.sources)] if self.sources else None
        return {"best": self.best, "latest": self._latest, "source": source}[flow.origin]

    def _select_flow(self, flows: Sequence[Flow]) -> Flow | None:
        """Return the applicable one of `flows` with the highest estimated gain per run, if any."""
        assert self.best
        prior = _EXPLORATION * sum(self._gains.values()) / max(sum(self._runs.values()), 1) + 1e-9
        mean_gain = sum(self._total_gains.values()) / len(FLOWS) + 1e-9
        scores = {
            flow: (self._gains[flow] + prior * (1 + self._total_gains[flow] / mean_gain) / 2) / (self._runs[flow] + 0.1)
            for flow in flows
            if self._get_origin(flow) and flow.compute_min_work(self.best, self.settings) is not None
        }
        return max(scores, key=scores.__getitem__, default=None)

    def _start_flow(self, flow: Flow, work: float, lanes: Lanes, deadline: Deadline) -> _Task:
        origin = self._get_origin(flow)
        assert self.best and origin
        self._runs[flow] += 1
        self._flow_count += 1
        # The flow gets no earlier segment of the proof, since a cluster would have to receive and return them all.
        proof = origin.proof and origin.proof._replace(segments=())
        rewriter = replace(origin.fork_copy(0), proof=proof, deadline=deadline, use_jit=True, uses_two_cores=False)
        rewriter.net.state.random_state = hash_seed(self.seed, self._flow_count)
        budget = Budget(work / math.sqrt(self.best.unit_count), 0, params=self.settings.budget.params)
        settings = self.settings._replace(budget=budget._replace(max_sqrt_nodes=self.best.unit_count))
        if lanes.executor:
            result = lanes.executor.submit(run_remote_flow, flow, rewriter, settings, deadline.remaining_seconds)
        else:
            result = run_in_background(partial(run_flow, flow, rewriter, settings), count_cores() > 1)
        return _Task(flow, origin, work, result)

    def _merge_result(self, task: _Task) -> None:
        """Wait for `task`, merge its network into `best`, and credit its flow with the gain."""
        assert self.best
        result, old_cost = task.result.result(), self.compute_cost(self.best)
        if task.origin.proof and not result.proof:  # the checker rejected a step, or ran out of time
            return
        proof = result.proof and task.origin.proof and result.proof.prepend_segments(task.origin.proof)
        result = replace(result, proof=proof, deadline=self.best.deadline, proof_errors=self.best.proof_errors)
        self.add_candidate(result)
        if map_network in task.flow.passes and not self._compute_rank(result)[0]:
            self._latest = result
        for flow in FLOWS:
            self._gains[flow] *= _DISCOUNT
            self._runs[flow] *= _DISCOUNT
        self._gains[task.flow] += (gain := max(1 - self.compute_cost(self.best) / max(old_cost, 1), 0))
        self._total_gains[task.flow] += gain

    def _compute_rank(self, rewriter: Rewriter) -> tuple[bool, int, int, int]:
        """Return a sort key: whether a unit is illegal, the excess depth, the depth if it is the goal, the size."""
        depth, size = rewriter.depth, rewriter.cost_key[not rewriter.counts_units]
        excess_depth = max(depth - (self.settings.max_depth or depth), 0)
        return not rewriter.has_legal_units, excess_depth, depth * (self.settings.goal == "depth"), size

    def compute_cost(self, rewriter: Rewriter) -> float:
        """Return the rank as one number, whose relative change measures a gain."""
        _, excess_depth, depth, size = self._compute_rank(rewriter)
        return size * (1 + excess_depth) * max(depth, 1) ** DEPTH_EXPONENT
