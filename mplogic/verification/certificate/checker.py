"""The proof checker: the premise is the source, every step holds, and the final equations are the net."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mplogic.base import deadline
from mplogic.graph.graph import Graph, Integers
from mplogic.jit import kernels
from mplogic.jit.threads import map_in_parallel
from mplogic.net.net import Net
from mplogic.verification.certificate.identities import Identity, prove_identities, substitute_identities
from mplogic.verification.certificate.linear_forms import LinearForms, number_signals
from mplogic.verification.certificate.partial_sums import MAX_CELLS, create_partial_sums
from mplogic.verification.certificate.replay import WORK_PER_SLICE, create_replay_context, replay_steps
from mplogic.verification.certificate.saved_proof import SavedProof
from mplogic.verification.certificate.segments import (
    IdentitySegment,
    InvalidProofError,
    Premise,
    RestatementSegment,
    RewriteSegment,
    Segment,
    SpliceSegment,
    append_claims,
    count_steps,
    narrow_integers,
    pack_claims,
    pack_premise,
)
from mplogic.verification.certificate.steps import (
    Steps,
    build_premise_equations,
    compact_equations,
    is_topologically_sorted,
    splice_equations,
)
from mplogic.verification.certificate.validation import (
    are_in_range,
    require_condition,
    unpack_premise,
    validate_identities,
    validate_steps,
)
from mplogic.verification.verdict import Verdict

MAX_RETAINED_REWRITES = 8_000_000
"""A rewrite takes about 30 bytes."""


class Proof(NamedTuple):
    """The proved state of a derivation: one equation for each node. The ports are the nodes of the source's outputs.

    A node denotes one function of the inputs, which its first equation defines. Every later equation is true of those
    functions, so equations may be used in any order. Cyclic equations can be true without computing anything, which is
    why the final equations must be the units of a net.
    """

    equations: Steps
    input_count: int
    output_count: int
    premise: Premise | None
    """None once the segments have been discarded."""
    segments: tuple[Segment, ...] = ()
    """The segments that led from the premise to `equations`."""
    rewrite_count: int = 0

    @staticmethod
    def from_graph(source: Graph, is_atomic: np.ndarray) -> Proof:
        """Return a proof without segments whose premise is `source`. See `build_premise_equations` for `is_atomic`."""
        equations, input_count = build_premise_equations(source, is_atomic), source.input_count
        return Proof(
            equations, input_count, len(source.outputs), pack_premise(equations, input_count, np.flatnonzero(is_atomic))
        )

    @staticmethod
    def from_equations(equations: Steps, input_count: int, output_count: int) -> Proof:
        """Return a proof without segments whose premise is `equations`, of which only the ports are linear."""
        return Proof(equations, input_count, output_count, pack_premise(equations, input_count, np.zeros(0, np.int64)))

    def prepend_segments(self, earlier: Proof) -> Proof:
        """Return this proof, which continues `earlier` without its segments, with those segments.

        Beyond `MAX_RETAINED_REWRITES` all segments are discarded, to bound memory. They have been checked.
        """
        if self.premise is None or self.rewrite_count > MAX_RETAINED_REWRITES:
            return self._replace(premise=None, segments=())
        return self._replace(segments=(*earlier.segments, *self.segments))

    def apply_steps(self, steps: Steps, retained_nodes: Integers, use_jit: bool) -> Proof:
        """Return the proof extended by `steps`, which start with the current equations.

        Only the inputs, the ports and `retained_nodes` remain, renumbered in that order. Raises `InvalidProofError` if
        a step fails, or if a retained node reads a port or a later node, as it would in a cycle.
        """
        return self._apply_rewrite(steps, retained_nodes, use_jit)

    def apply_splice(self, first: Steps, second: Steps, from_second: np.ndarray) -> Proof:
        """Return the proof extended by two lists of steps that both start with the current equations.

        See `splice_equations` for `from_second`.
        """
        return self._apply_splice(first, second, from_second, use_jit=True)

    def apply_identities(self, steps: Steps, identities: Sequence[Identity], use_jit: bool) -> Proof:
        """Return the proof extended by `steps` and then by `identities`, whose new bits replace their old bits."""
        return self._apply_identities(steps, identities, use_jit)

    def apply_segment(self, segment: Segment, use_jit: bool) -> Proof:
        """Return the proof extended by an untrusted `segment`, or raise `InvalidProofError` with the reason."""
        if isinstance(segment, SpliceSegment):
            first, second = (append_claims(self.equations, claims) for claims in (segment.first, segment.second))
            return self._apply_splice(first, second, segment.from_second, use_jit)
        if isinstance(segment, RestatementSegment):
            return self._apply_restatement(segment)
        steps = append_claims(self.equations, segment.steps)
        if isinstance(segment, RewriteSegment):
            return self._apply_rewrite(steps, segment.retained_nodes.astype(np.int64), use_jit)
        return self._apply_identities(steps, segment.identities, use_jit)

    def check_net(self, net: Net, nodes: Sequence[int], vetoes: bool) -> Verdict:
        """Return a proved verdict if the units of `net` are the equations of `nodes`, and otherwise an undecided one.

        If `vetoes` is true, negative weights stand for inhibitory synapses.
        """
        input_count, output_count = self.input_count, self.output_count
        has_same_interface = (len(net.inputs), len(net.outputs), net.latency, net.period) == (
            input_count,
            output_count,
            0,
            1,
        )
        if has_same_interface and not net.has_delays and net.model != "real":
            inequalities, output_signals, _ = number_signals(net)
            forms = LinearForms(self.equations, input_count, vetoes)
            if forms.matches_net(nodes, range(input_count), inequalities, enumerate(output_signals)):
                return Verdict("proved", f"by checking each of the {self.rewrite_count:,} rewrites that led to it")
        return Verdict("undecided", "because the rewrites do not end in the net")

    def to_saved_proof(self, net: Net, nodes: Sequence[int], vetoes: bool) -> SavedProof | None:
        """Return the data that reproduces the verdict of `check_net` for these arguments, unless it was discarded."""
        if self.premise is None:
            return None
        trivial_proof = SavedProof.from_net(net)
        final_segment = RestatementSegment(narrow_integers(np.array(nodes, np.int64)), vetoes, trivial_proof.premise)
        return trivial_proof._replace(premise=self.premise, segments=[*self.segments, final_segment])

    @property
    def _ports_end(self) -> int:
        return self.input_count + self.output_count

    def _apply_rewrite(self, steps: Steps, retained_nodes: Integers, use_jit: bool) -> Proof:
        equations = self._compute_equations(steps, retained_nodes, use_jit)
        require_condition(
            is_topologically_sorted(equations, self._ports_end), "a retained node reads itself or a later node"
        )
        reads_port = (self.input_count <= equations.source) & (equations.source < self._ports_end)
        require_condition(not reads_port.any(), "a retained node reads a port")
        return self._append_segment(
            RewriteSegment(pack_claims(steps, len(self.equations.subject)), narrow_integers(retained_nodes)), equations
        )

    def _apply_splice(self, first: Steps, second: Steps, from_second: np.ndarray, use_jit: bool) -> Proof:
        """Check the step lists `first` and `second`, and return the proof that takes each equation by `from_second`."""
        equation_count = len(self.equations.subject)
        require_condition(
            len(from_second) == equation_count and are_in_range(from_second, 0, 2),
            "from_second does not select one equation for each node",
        )
        first_equations, second_equations = map_in_parallel(
            lambda steps: self._compute_equations(steps, None, use_jit), first, second
        )
        segment = SpliceSegment(
            pack_claims(first, equation_count), pack_claims(second, equation_count), narrow_integers(from_second)
        )
        return self._append_segment(
            segment, splice_equations(first_equations, second_equations, from_second.astype(bool))
        )

    def _apply_identities(self, steps: Steps, identities: Sequence[Identity], use_jit: bool) -> Proof:
        equations = self._compute_equations(steps, None, use_jit)
        validate_identities(identities, len(equations.subject))
        require_condition(prove_identities(equations, self.input_count, identities), "an identity could not be proved")
        segment = IdentitySegment(pack_claims(steps, len(self.equations.subject)), list(identities))
        return self._append_segment(segment, substitute_identities(equations, identities))

    def _apply_restatement(self, segment: RestatementSegment) -> Proof:
        input_count, output_count = self.input_count, self.output_count
        equations = unpack_premise(segment.equations, input_count, output_count)
        old_forms = LinearForms(self.equations, input_count, segment.vetoes, deadline.get_current_deadline())
        new_forms = LinearForms(equations, input_count, vetoes=False, deadline=deadline.get_current_deadline())
        require_condition(
            old_forms.matches_forms(segment.units.tolist(), new_forms, output_count),
            "its new equations are not equivalent to the old ones",
        )
        return self._append_segment(segment, equations)

    def _append_segment(self, segment: Segment, equations: Steps) -> Proof:
        rewrite_count = (
            self.rewrite_count
            + count_steps(segment)
            + (len(segment.identities) if type(segment) is IdentitySegment else 0)
        )
        return self._replace(equations=equations, segments=(*self.segments, segment), rewrite_count=rewrite_count)

    def _compute_equations(self, steps: Steps, retained_nodes: Integers | None, use_jit: bool) -> Steps:
        """Prove `steps` and return the resulting equations. If `retained_nodes` is None, every node keeps its index."""
        current, node_count = self.equations, validate_steps(steps, len(self.equations.subject))
        has_prefix = all(np.array_equal(old, new[: len(old)]) for old, new in zip(current[:-1], steps, strict=False))
        require_condition(has_prefix, "its steps do not start with the current equations")
        retained_nodes = (
            np.arange(self._ports_end, steps.subject.max(initial=-1) + 1) if retained_nodes is None else retained_nodes
        )
        # An input's step is empty, so a retained copy of it would be a constant.
        are_distinct = (
            are_in_range(retained_nodes, self._ports_end, node_count)
            and np.bincount(retained_nodes).max(initial=0) <= 1
        )
        require_condition(are_distinct, "it retains a node twice, or one that is an input, a port or unknown")
        definition = _prove_steps(steps, node_count, self.input_count, len(current.subject), use_jit)
        if (equations := compact_equations(steps, definition, self._ports_end, retained_nodes)) is None:
            raise InvalidProofError("it retains a node without its equation, or without a node that it reads")
        return equations


def _prove_steps(steps: Steps, node_count: int, input_count: int, first_step: int, use_jit: bool) -> Integers:
    """Prove the steps from index `first_step` on, and return the index of each node's last step.

    Raises `InvalidProofError` if a step fails or the deadline passes.
    """
    context, next_step, step_count = create_replay_context(node_count, first_step), first_step, len(steps.subject)
    while next_step < step_count:
        require_condition(
            not deadline.get_current_deadline().overdue or next_step == first_step, "the time limit was reached"
        )
        context.state.work = 0
        next_step = kernels.select_kernel(replay_steps, use_jit, if_cached=True)(
            steps, context, input_count, next_step, step_count
        )
        if len(context.sums.states) < context.sums.state.requested_cells <= MAX_CELLS:
            context = context._replace(sums=create_partial_sums(min(4 * context.sums.state.requested_cells, MAX_CELLS)))
        elif next_step < step_count and context.state.work < WORK_PER_SLICE:
            raise InvalidProofError(
                f"step {next_step - first_step + 1:,}, about node {steps.subject[next_step]}, could not be proved"
            )
    return context.definition
