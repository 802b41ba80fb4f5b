"""Verify a net against its source by replaying a saved proof.

The chain has three links: the source is the proof's premise, each rewrite holds, and the final equations are the net.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple, cast

import numpy as np

from mplogic.base import limits, progress
from mplogic.base.deadline import Deadline
from mplogic.base.errors import LimitError
from mplogic.base.option_validation import check_choice
from mplogic.graph.graph import Graph
from mplogic.net.net import Net
from mplogic.spec.spec import Source, Spec
from mplogic.verification.certificate.checker import Proof
from mplogic.verification.certificate.linear_forms import LinearForms, number_signals
from mplogic.verification.certificate.saved_proof import SavedProof
from mplogic.verification.certificate.segments import InvalidProofError, count_steps
from mplogic.verification.certificate.validation import are_in_range, require_condition, unpack_premise
from mplogic.verification.equivalence import BUDGETS, compare_sources, confirm_counterexample, is_sequential
from mplogic.verification.port_matching import PortMatching, match_ports
from mplogic.verification.verdict import Verdict

_MAX_INTERPRETED_STEPS = 20
"""Longer proofs use the JIT, because interpreting one step with a wide window can take longer than compiling."""


class _Side(NamedTuple):
    """A source, with its input and output indices from the `PortMatching`."""

    source: Source
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


def verify_by_proof(
    left: Source, right: Source, saved_proof: SavedProof, outputs: Iterable[str] | None, effort: str, deadline: Deadline
) -> Verdict:
    """Compare `left` and `right` through `saved_proof`. The verdict is proved only if that proof applies.

    Otherwise the verdict gives the reason, after a short search for a counterexample. `outputs` names the outputs to
    compare, or is None for all.
    """
    check_choice(effort, "effort", BUDGETS)
    matching = match_ports(left, right, outputs)
    chain = _ProofChain(left, right, matching, saved_proof, deadline)
    try:
        with deadline.make_current():
            return replace(chain.check_links(effort), notes=matching.notes)
    except (InvalidProofError, LimitError) as error:
        error_message = f"the proof does not apply: {error}"
    verdict = None
    if chain.counterexample is not None and not (is_sequential(left) or is_sequential(right) or saved_proof.delays):
        verdict = confirm_counterexample(
            left, right, matching, [chain.counterexample[name] for name in matching.inputs]
        )
    if verdict is None and deadline.expired:
        return Verdict("undecided", "when time ran out", notes=matching.notes)
    if verdict is None:
        verdict = compare_sources(left, right, matching, "fast", lambda: deadline.expired)
    if verdict.status == "different":
        return replace(verdict, notes=(*verdict.notes, error_message))
    equality_notes = ("the two sources are equal, as a comparison without the proof shows",) * bool(verdict)
    return Verdict("undecided", f"because {error_message}", notes=(*matching.notes, *equality_notes))


def compute_proof_limit(sources: Iterable[Source]) -> int:
    """Return how many registers, or decompressed bytes beyond what its file's size allows, a proof may have.

    The proof of a large, regular net compresses very well, so the limit grows with the size of `sources`.
    """
    size = 0
    for source in sources:
        size += sum(map(len, [*source.inputs, *source.outputs]))
        if isinstance(source, Net):
            size += sum(len(unit.name) + sum(1 + synapse.delay for synapse in unit.synapses) for unit in source.units)
        else:
            size += source.logic.node_count + len(source.logic.fanin)
    return limits.PROOF_BASE_BYTES + limits.PROOF_EXPANSION * size


class _ProofChain:
    """Checks the links of one proof. Its ports are matched once, so that every link refers to the same signals.

    Any matching is sound: a wrong one only makes a link fail.
    """

    def __init__(
        self, left: Source, right: Source, matching: PortMatching, saved_proof: SavedProof, deadline: Deadline
    ) -> None:
        self._saved_proof, self._deadline, self._input_names = saved_proof, deadline, matching.inputs
        self._net = _Side(left, matching.left_inputs, matching.left_outputs)
        self._source = _Side(right, matching.right_inputs, matching.right_outputs)
        self._input_indices: tuple[int, ...] = ()
        """For each input of the proof, its index in `_input_names`."""
        self._output_indices: tuple[int, ...] = ()
        """For each pair of outputs to compare, the index of the proof's output."""
        self.counterexample: Mapping[str, int] | None = None
        """An input on which a link failed."""

    def check_links(self, effort: str) -> Verdict:
        """Return the verdict.

        Raises `InvalidProofError` if a link is false, or `LimitError` if the proof is too large.
        """
        saved_proof, initial_proof = self._saved_proof, _create_initial_proof(self._saved_proof)
        if saved_proof.delays:
            register_limit = min(compute_proof_limit([self._net.source, self._source.source]), limits.NODES)
            limits.check_limit(sum(steps for steps, _ in saved_proof.delays), register_limit, "registers")
        is_source_premise = self._assign_sides(initial_proof)
        premise = None
        if saved_proof.segments and not is_source_premise:  # cyclic equations could imply anything
            forms = LinearForms(
                initial_proof.equations, initial_proof.input_count, vetoes=False, deadline=self._deadline
            )
            premise = forms.build_graph(forms.sort_nodes(), initial_proof.output_count, saved_proof.delays)
        final_proof = self._replay_segments(initial_proof)
        forms, units = (
            LinearForms(final_proof.equations, final_proof.input_count, saved_proof.vetoes, self._deadline),
            saved_proof.units.tolist(),
        )
        matches = self._matches_net(forms, units)
        if matches and not saved_proof.segments:
            return self._compare_directly(effort)
        get_final_graph, links = (
            cache(lambda: forms.build_graph(units, final_proof.output_count, saved_proof.delays)),
            {},
        )
        if not (matches or self._matches_retimed_net(forms)):
            links["the net equals its end"] = self._check_net_link(get_final_graph(), effort)
        if not is_source_premise:
            links["the source equals its start"] = self._check_link(
                self._source, premise or get_final_graph(), effort, "starts from"
            )
        for claim, verdict in links.items():
            if not verdict:
                return Verdict("undecided", f"{verdict.method}: the proof holds, and applies if {claim}")
        rewrites_text = {0: "", 1: "the one rewrite in "}.get(
            final_proof.rewrite_count, f"each of the {final_proof.rewrite_count:,} rewrites in "
        )
        method = f"by checking {rewrites_text}the proof"
        return Verdict("proved", "; ".join([method, *(f"{claim} {link.method}" for claim, link in links.items())]))

    def _assign_sides(self, initial_proof: Proof) -> bool:
        """Decide which side is the net, and match the proof's ports.

        Return whether the premise is exactly the source.
        """
        is_premise = _matches_premise(self._source.source, self._saved_proof, initial_proof)
        only_second_is_net = isinstance(self._source.source, Net) and not isinstance(self._net.source, Net)
        if not is_premise and (
            (is_premise := _matches_premise(self._net.source, self._saved_proof, initial_proof)) or only_second_is_net
        ):
            self._net, self._source = self._source, self._net
        sides, saved_proof = (self._source, self._net), self._saved_proof
        candidate_maps = [dict(zip(side.source.inputs, side.inputs, strict=True)) for side in sides]
        candidate_maps.append(dict(zip(saved_proof.inputs, self._net.inputs, strict=False)))
        index_by_name = next(
            (candidate for candidate in candidate_maps if candidate.keys() >= set(saved_proof.inputs)),
            candidate_maps[0],
        )
        first_unused_index = len(self._input_names)
        self._input_indices = tuple(
            index_by_name.get(name, first_unused_index + index) for index, name in enumerate(saved_proof.inputs)
        )
        self._input_names += tuple(
            f" {index}" for index in range(max(self._input_indices, default=0) + 1 - first_unused_index)
        )
        self._output_indices = _match_outputs(saved_proof.outputs, sides)
        return is_premise and (self._input_indices, self._output_indices) == (self._source.inputs, self._source.outputs)

    def _replay_segments(self, proof: Proof) -> Proof:
        segments = self._saved_proof.segments
        use_jit = sum(map(count_steps, segments)) > _MAX_INTERPRETED_STEPS
        for index, segment in enumerate(segments):
            progress.report_progress("checking the proof", index / len(segments))
            try:
                require_condition(not self._deadline.expired, "the time limit was reached")
                proof = proof.apply_segment(segment, use_jit)._replace(segments=())
            except InvalidProofError as error:
                raise InvalidProofError(f"in segment {index + 1}, {error}") from None
        return proof

    def _matches_net(self, forms: LinearForms, units: list[int]) -> bool:
        """Return whether the net consists of exactly the equations of `units`."""
        net, saved_proof = self._net.source, self._saved_proof
        if not isinstance(net, Net) or (saved_proof.segments and _get_timing(net) != _get_timing(self._source.source)):
            return False
        inequalities, output_signals, delays = number_signals(net.to_integers())
        if delays != saved_proof.delays:
            return False
        node_by_input, named_input_count = (
            {input_index: index for index, input_index in enumerate(self._input_indices)},
            len(saved_proof.inputs),
        )
        inputs = [
            node_by_input.get(input_index, named_input_count + len(delays) + input_index)
            for input_index in self._net.inputs
        ]
        outputs = [
            (proof_output, output_signals[index])
            for proof_output, index in zip(self._output_indices, self._net.outputs, strict=True)
        ]
        entries = enumerate(output_signals[len(net.outputs) :], len(saved_proof.outputs))
        return forms.matches_net(
            units,
            [*inputs, *range(named_input_count, named_input_count + len(delays))],
            inequalities,
            [*outputs, *entries],
        )

    def _matches_retimed_net(self, forms: LinearForms) -> bool:
        """Return whether the net is the retiming of the final equations that the proof describes."""
        net, saved_proof = self._net, self._saved_proof
        has_same_ports = (self._input_indices, self._output_indices, len(saved_proof.outputs)) == (
            *net[1:],
            len(net.source.outputs),
        )
        is_supported = (
            isinstance(net.source, Net) and net.source.model != "real" and _get_timing(self._source.source) == (0, 1)
        )
        if not (saved_proof.copies and has_same_ports and is_supported):
            return False
        from mplogic.verification.certificate.retiming_link import is_retimed

        return is_retimed(forms, saved_proof, cast(Net, net.source))

    def _compare_directly(self, effort: str) -> Verdict:
        """Compare the net with the source by the general methods, for a proof without rewrites."""
        verdict = self._compare_sides(self._source, self._net, effort, "the net in the proof differs from the source")
        return Verdict(verdict.status, verdict.method + "; the proof is of this net, and holds no rewrites")

    def _check_net_link(self, final_graph: Graph, effort: str) -> Verdict:
        """Compare the net with `final_graph` by the general methods, after their units failed to match.

        That can prove only a netlist, which has no units, or a net with delays, whose relays may have become cells.
        """
        net = self._net.source
        requires_exact_match = isinstance(net, Net) and not (is_sequential(net) or self._saved_proof.delays)
        verdict = self._check_link(self._net, final_graph, "fast" if requires_exact_match else effort, "ends in")
        require_condition(not requires_exact_match, "it ends in another net")
        return verdict

    def _check_link(self, side: _Side, graph: Graph, effort: str, relation: str) -> Verdict:
        """Compare `side` with `graph`, the proof's premise or final logic. `relation` is the verb of the error message.

        `graph` has the source's latency and period, unless the proof only records the net.
        """
        timing_side = self._source if self._saved_proof.segments or self._saved_proof.copies else self._net
        inputs, outputs = (
            tuple(f"x{index}" for index in range(len(indices)))
            for indices in (self._input_indices, self._output_indices)
        )
        latency, period = _get_timing(timing_side.source)
        logic = graph._replace(outputs=graph.outputs[list(self._output_indices)])
        proof_side = _Side(
            Spec(inputs, outputs, logic, latency=latency, period=period), self._input_indices, (*range(len(outputs)),)
        )
        return self._compare_sides(
            side, proof_side, effort, f"it {relation} another {'net' if side is self._net else 'source'}"
        )

    def _compare_sides(self, left: _Side, right: _Side, effort: str, error_message: str) -> Verdict:
        """Return a proved or undecided verdict.

        If the sides differ, store the counterexample and raise `error_message`.
        """
        matching = PortMatching(self._input_names, left.inputs, right.inputs, left.outputs, right.outputs, ())
        verdict = compare_sources(left.source, right.source, matching, effort, lambda: self._deadline.expired)
        self.counterexample = verdict.counterexample
        require_condition(verdict.status != "different", error_message)
        return verdict


def _create_initial_proof(saved_proof: SavedProof) -> Proof:
    are_delays_valid = all(0 < steps <= limits.DELAY and initial in (0, 1) for steps, initial in saved_proof.delays)
    require_condition(are_delays_valid, "one of its delays has an invalid length or start value")
    require_condition(len(set(saved_proof.inputs)) == len(saved_proof.inputs), "two of its inputs have the same name")
    input_count, output_count = (
        len(names) + len(saved_proof.delays) for names in (saved_proof.inputs, saved_proof.outputs)
    )
    return Proof(
        unpack_premise(saved_proof.premise, input_count, output_count), input_count, output_count, saved_proof.premise
    )


def _matches_premise(source: Source, saved_proof: SavedProof, initial_proof: Proof) -> bool:
    """Return whether the gates of `source` give exactly the equations of `initial_proof`."""
    counts = len(source.inputs), len(source.outputs)
    if (
        not saved_proof.segments
        or saved_proof.delays
        or is_sequential(source)
        or counts != (initial_proof.input_count, initial_proof.output_count)
    ):
        return False
    graph, atomic_nodes = source.logic, saved_proof.premise.atomic_nodes
    if not are_in_range(atomic_nodes, 0, graph.node_count):
        return False
    source_proof = Proof.from_graph(graph, np.isin(np.arange(graph.node_count), atomic_nodes))
    return all(map(np.array_equal, source_proof.equations, initial_proof.equations))


def _match_outputs(names: Sequence[str], sides: Sequence[_Side]) -> tuple[int, ...]:
    """Return the index in `names` of each compared output, matched by either side's names, or else by position."""
    index_by_name = {name: index for index, name in enumerate(names)}
    for source, _, outputs in sides:
        side_names = list(source.outputs)
        if all(side_names[index] in index_by_name for index in outputs):
            return tuple(index_by_name[side_names[index]] for index in outputs)
    source, _, outputs = sides[-1]
    require_condition(len(names) == len(source.outputs), "its outputs match those of neither source")
    return outputs


def _get_timing(source: Source) -> tuple[int, int]:
    """Return the latency and the period of `source`."""
    return source.latency, source.period
