"""A network under optimization: running kernels on it in time slices, verifying its steps, and portfolio runs."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

from mplogic.base.deadline import Deadline
from mplogic.base.errors import InternalError
from mplogic.graph.graph import Integers
from mplogic.jit import kernels
from mplogic.jit.threads import map_in_parallel
from mplogic.synthesis.report import PassReport
from mplogic.synthesis.structural.network import network, transactions
from mplogic.synthesis.structural.network.levels import recompute_levels
from mplogic.synthesis.structural.network.network import Network
from mplogic.synthesis.structural.params import Params
from mplogic.synthesis.structural.windows.patterns import Patterns, adapt_patterns
from mplogic.synthesis.structural.windows.workspace import create_workspace
from mplogic.verification.certificate.checker import Proof
from mplogic.verification.certificate.identities import Identity, substitute_identities
from mplogic.verification.certificate.segments import InvalidProofError
from mplogic.verification.certificate.steps import Steps, compact_equations

_DEADLINE_CHECK_INTERVAL = 100_000_000
"""The work between two checks of the deadline. A unit of work is about a nanosecond."""
_SEGMENT_STEPS = 150_000
"""After this many steps, they are verified and discarded."""


@dataclass
class Rewriter:
    """A network with the proof of its rewrites so far, and the state that persists between passes."""

    net: Network
    proof: Proof | None
    """The proof that the network equals the source. None if the net is verified otherwise, or after a rejected step."""
    patterns: Patterns
    output_care: Integers
    use_jit: bool
    """Whether the job is large enough to justify compiling the kernels."""
    deadline: Deadline
    proof_errors: list[str]
    """The checker's reason for each rejected step. All rewriters of a compile share the list."""
    min_partitioned_size: float = math.inf
    """From this many units, passes partition the network between two cores."""
    uses_two_cores: bool = True
    """Whether passes partition the network or run a portfolio. Neither is done in a lane of the search loop."""
    passes: tuple[PassReport, ...] = ()

    @property
    def unit_count(self) -> int:
        return self.net.state.units

    @property
    def cost_key(self) -> tuple[int, int]:
        """A sort key; lower is better. If the goal is units, no number of synapses outweighs one unit."""
        return self.unit_count * self.counts_units, self.net.state.cost

    @property
    def counts_units(self) -> bool:
        """Whether the goal is the number of units, rather than their area, synapses or weights."""
        constraints = self.net.constraints
        return constraints.costs.unit > constraints.costs.synapse and len(set(constraints.cell_areas.tolist())) < 2

    @property
    def has_legal_units(self) -> bool:
        """Whether every unit satisfies the model and the limits."""
        return bool(self.net.node_cost[: self.net.used.nodes].max(initial=0) < transactions.VIOLATION_COST)

    @property
    def is_partitioned(self) -> bool:
        """Whether passes partition the network.

        Never under a depth limit, since both halves would use the same slack.
        """
        is_large = self.unit_count >= self.min_partitioned_size
        return self.use_jit and self.uses_two_cores and is_large and not self.net.state.depth_limit

    @property
    def depth(self) -> int:
        """The depth of the network, which must have just been compacted."""
        return self.run_kernel(recompute_levels)

    def set_depth_limit(self, limit: int) -> None:
        """Prevent passes from making the compacted network deeper than `limit`. 0 removes the limit."""
        self.net.state.depth_limit, self.net.state.cursor = limit, self.net.state.live_count
        if limit:
            self.run_kernel(recompute_levels)

    def record_pass(self, name: str, units_before: int, start_time: float) -> None:
        """Report the pass `name`, which began at the `perf_counter` value `start_time`.

        Consecutive runs of it are merged.
        """
        earlier_passes, seconds = self.passes, perf_counter() - start_time
        if earlier_passes and earlier_passes[-1].name == name:
            units_before, seconds = earlier_passes[-1].units_before, earlier_passes[-1].seconds + seconds
            earlier_passes = earlier_passes[:-1]
        self.passes = (*earlier_passes, PassReport(name, units_before, self.unit_count, seconds))

    @contextmanager
    def track_pass(self, name: str) -> Iterator[None]:
        """Report the work within the context as the pass `name`."""
        units_before, start_time = self.unit_count, perf_counter()
        yield
        self.record_pass(name, units_before, start_time)

    def run_kernel[Result](self, kernel: Callable[..., Result], *arguments: Any) -> Result:
        """Return `kernel(net, *arguments)`."""
        return self.select_kernel(kernel)(self.net, *arguments)

    def select_kernel[Result](self, kernel: Callable[..., Result]) -> Callable[..., Result]:
        """Return `kernel`, compiled if `use_jit` or if its machine code is cached."""
        return kernels.select_kernel(kernel, self.use_jit, if_cached=True)

    def run_budgeted(self, work: float, kernel: Callable[..., None], params: Params, *scratch: Any) -> None:
        """Call `kernel(net, workspace, *scratch, work_limit)` until `work` is consumed or the deadline expires.

        The kernel must return once `net.state.work` reaches `work_limit` or capacity runs out.
        """
        workspace = None
        while True:
            self.net = network.ensure_capacity(self.net, 4_000 if self.use_jit else 0)
            if workspace is None or len(workspace.window.row) < len(self.net.definition):
                workspace = create_workspace(self.net, self.patterns, self.output_care, params)
            work_before = self.net.state.work
            self.run_kernel(
                kernel,
                workspace,
                *scratch,
                work_before + int(min(work, _DEADLINE_CHECK_INTERVAL)) * (not self.deadline.expired),
            )
            work -= (spent_work := self.net.state.work - work_before)
            if (patterns := adapt_patterns(self.patterns, spent_work, self.net.state.live_count)) is not self.patterns:
                self.patterns, workspace = patterns, None
            if work < 1 or self.deadline.expired or not self.unit_count:
                return
            if self.net.used.steps > _SEGMENT_STEPS + 2 * self.net.state.live_count and not self.net.access.any():
                self.verify_and_compact()
                workspace = None

    def verify_and_compact(self) -> bool:
        """Verify the steps so far, and rebuild the network from its live nodes, which are renumbered.

        Return whether those satisfy the constraints, not whether the proof holds: a rejected step sets `proof` to None.
        """
        net = self.net
        live = net.order[: self.run_kernel(network.sort_topologically)]
        steps, retained = network.get_steps(net), live[live >= net.constraints.ports_end]
        self.extend_proof(lambda proof: proof.apply_steps(steps, retained, self.use_jit))
        self.reset_network(
            self.proof.equations
            if self.proof
            else compact_equations(steps, net.definition, net.constraints.ports_end, retained)
        )
        return self.run_kernel(transactions.recompute_liveness)

    def apply_identities(self, identities: list[Identity]) -> None:
        """Verify the steps so far and then `identities`, and replace their old bits by the new ones."""
        net = self.net
        self.extend_proof(lambda proof: proof.apply_identities(network.get_steps(net), identities, self.use_jit))
        self.reset_network(
            self.proof.equations if self.proof else substitute_identities(network.get_equations(net), identities)
        )
        self.run_kernel(transactions.recompute_liveness)

    def extend_proof(self, extend: Callable[[Proof], Proof]) -> None:
        """Replace `proof` by `extend(proof)`, or by None if the checker rejects it.

        In checked mode that is an error.
        """
        try:
            self.proof = self.proof and extend(self.proof)
        except InvalidProofError as error:
            if kernels.is_checked_mode() and not self.deadline.overdue:
                raise InternalError(f"the checker refused a rewrite: {error}") from error
            self.proof = None
            self.proof_errors.append(str(error))

    def reset_network(self, equations: Steps | None) -> None:
        """Replace the network by one with `equations`, in which no node is live yet."""
        assert equations is not None
        old = self.net
        self.net = network.create_network(equations, old.constraints)
        for name in "random_state", "cursor", "depth_limit", "first_output":
            setattr(self.net.state, name, getattr(old.state, name))

    def fork_copy(self, seed_offset: int) -> Rewriter:
        """Return a copy whose random state is perturbed by `seed_offset`."""
        copy = replace(self, net=network.copy_network(self.net), patterns=self.patterns.copy())
        copy.net.state.random_state ^= seed_offset * 0x9E37_79B9
        return copy


def run_portfolio(
    rewriter: Rewriter, run_pass: Callable[[Rewriter], None], rank: Callable[[Rewriter], Any] = lambda s: s.cost_key
) -> Rewriter:
    """Call `run_pass` on `rewriter` and a differently seeded copy in parallel, and return the one of lower `rank`.

    If `rewriter` is partitioned, interpreted or limited to one core, no copy is made.
    """
    if rewriter.is_partitioned or not (rewriter.use_jit and rewriter.uses_two_cores):
        run_pass(rewriter)
        return rewriter
    competitor = rewriter.fork_copy(1)
    map_in_parallel(run_pass, rewriter, competitor)
    return min(rewriter, competitor, key=rank)
