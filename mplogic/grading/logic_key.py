"""An answer key that is a logic function, with or without delays."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from mplogic import api
from mplogic.base import limits
from mplogic.base.messages import format_count, format_option
from mplogic.formats.native.listing.reader import Listing
from mplogic.grading.answer_key import AnswerKey, Findings, Requirements
from mplogic.grading.pairing import Pairing, rename_signals
from mplogic.grading.permutations import find_table_pairing
from mplogic.grading.results import WrongRow
from mplogic.graph.bits import unpack_bits
from mplogic.learning.rule_base import NameAllocator
from mplogic.net.net import Net
from mplogic.net.validation import NetError
from mplogic.simulation.evaluate import compute_truth_table
from mplogic.spec.spec import Source, Spec
from mplogic.verification.verdict import Verdict

_DEFAULT_MAX_LATENCY = 16
"""The default `max_latency` for a key that states no delays. Latencies up to this are always tried."""


class LogicKey(AnswerKey):
    """Compares nets by truth table or by proof. It caches the results that the submissions share."""

    def __init__(self, source: Source, requirements: Requirements) -> None:
        super().__init__(source, source.inputs, list(source.outputs), requirements)
        self._is_sequential = source.logic.delay_count > 0
        # A state table or a regular expression has registers, but says nothing about the delay of a net.
        is_automaton = isinstance(source, Spec) and (source.table is not None or source.pattern is not None)
        default_latency = 0 if self._is_sequential and not is_automaton else _DEFAULT_MAX_LATENCY
        self.max_latency = default_latency if requirements.max_latency is None else requirements.max_latency
        self._min_units_cache: dict[tuple[str, str], int] = {}

    @cached_property
    def table(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The expected bits and the care mask, of shape (outputs, rows). None if the key is sequential or too wide."""
        if self._is_sequential or len(self.inputs) > limits.GRADED_INPUTS:
            return None
        table, row_count = compute_truth_table(self.source), 1 << len(self.inputs)
        bits = unpack_bits(table.packed, row_count)
        return bits, np.ones_like(bits) if table.dont_care is None else 1 - unpack_bits(table.dont_care, row_count)

    def _compare_listing(self, listing: Listing) -> tuple[Pairing, Findings]:
        pairing = self._pair_ports(listing._replace(net=replace(listing.net, readouts=())))
        net = pairing.net
        if analog_unit := next((unit for unit in net.units if unit.transfer not in ("step", "sign")), None):
            note = (
                f"{analog_unit.name} is a {analog_unit.transfer} unit, and only step and sign units are true or false"
            )
            return pairing, {"verdict": "wrong", "notes": [note]}
        net = replace(net, domain="binary") if net.domain == "real" else net
        pairing, findings = self._compare_pairings(replace(pairing, net=net))
        may_be_bipolar = (
            net.domain == "binary" and not net.has_delays and any(unit.transfer == "sign" for unit in net.units)
        )
        if findings["verdict"] != "right" and may_be_bipolar:
            bipolar_pairing, bipolar_findings = self._compare_pairings(
                replace(pairing, net=replace(net, domain="bipolar"))
            )
            if bipolar_findings["verdict"] == "right":
                pairing, findings = bipolar_pairing, bipolar_findings | {"notes": ["the inputs were taken as -1 and 1"]}
        return pairing, findings | {"fewest": self._compute_min_units(pairing.net, findings.get("late", 0) > 0)}

    def _compute_min_units(self, net: Net, is_late: bool) -> int:
        """Return the fewest units that `compile` finds in the model that `net` follows.

        Stepped timing is used if the net `is_late` and every synapse has a delay.
        """
        models = [model for model in ("mp", "threshold") if not any(Requirements(model).find_violations(net))][:1]
        models = [self.requirements.model] if self.requirements.model else models
        is_stepped = net.has_delays and all(synapse.delay for unit in net.units for synapse in unit.synapses)
        timing: Any = "stepped" if is_stepped and is_late else "instant"
        for model in (models := models or ["mp", "threshold"]):
            if (model, timing) not in self._min_units_cache:
                self._min_units_cache[model, timing] = len(api.compile(self.source, model=model, timing=timing).units)  # type: ignore[arg-type]
        return min(self._min_units_cache[model, timing] for model in models)

    def _generate_candidates(self, pairing: Pairing) -> Iterator[Pairing]:
        """Yield the other pairings that may be right. Truth tables, where both sides have one, leave at most one."""
        free_inputs, free_outputs = pairing.free_inputs, pairing.free_outputs
        if self.table and (combinational_net := _remove_delays(pairing.net)) is not None:
            actual = unpack_bits(compute_truth_table(combinational_net).packed, 1 << len(self.inputs))
            if orders := find_table_pairing(actual, *self.table, free_inputs, free_outputs):
                yield pairing.reorder_ports(*orders)
        else:
            yield from super()._generate_candidates(pairing)

    def _compare_net(self, net: Net) -> Findings:
        if self._is_sequential or (combinational_net := _remove_delays(net)) is None:
            return self._compare_sequentially(net)
        findings = (
            self._compare_tables(combinational_net)
            if self.table
            else _convert_verdict(self._verify_with_timing(combinational_net, 0, 1), is_sequential=False)
        )
        if not net.has_delays:
            return findings
        if findings["verdict"] != "right":
            return findings | {"notes": ["each row was held until the net had settled"]}
        return findings | self._compare_sequentially(net)

    def _compare_tables(self, net: Net) -> Findings:
        """Compare the truth table of the combinational `net` with the key's, and list every wrong row."""
        assert self.table
        expected, care_mask = self.table
        mismatch_mask = (unpack_bits(compute_truth_table(net).packed, expected.shape[1]) ^ expected) & care_mask
        rows, last_index = [], len(self.inputs) - 1
        for row in np.flatnonzero(mismatch_mask.any(axis=0)).tolist():
            inputs = {name: row >> last_index - index & 1 for index, name in enumerate(self.inputs)}
            expected_outputs = {
                self.outputs[index]: int(expected[index, row]) for index in np.flatnonzero(mismatch_mask[:, row])
            }
            rows.append(WrongRow(inputs, {name: 1 - bit for name, bit in expected_outputs.items()}, expected_outputs))
        return {"verdict": "wrong" if rows else "right", "wrong_rows": len(rows), "rows": tuple(rows)}

    def _compare_sequentially(self, net: Net) -> Findings:
        """Compare `net` with the key at every step.

        The net may respond up to `max_latency` steps late, and may need each input to be held until then.
        """
        key_latency, key_period = self.source.latency, self.source.period
        latencies = range(min(compute_total_delay(net), key_latency + max(self.max_latency, _DEFAULT_MAX_LATENCY)) + 1)
        held_timings = () if self._is_sequential else ((lag, lag + 1) for lag in latencies[1:])
        first_verdict: Verdict | None = None
        late_notes: list[str] = []
        for latency, period in dict.fromkeys(
            chain([(net.latency, net.period)], ((latency, 1) for latency in latencies), held_timings)
        ):
            verdict = self._verify_with_timing(net, latency, period)
            if verdict:
                lag = max(latency - key_latency, 0)
                hold_notes = [f"each input must be held for {period} steps"] * (period > 1)
                required_latency = max(lag, period - key_period)
                if required_latency <= self.max_latency:
                    notes = [f"right, but {format_count(lag, 'step')} late"] * (lag > 0)
                    return {"verdict": "right", "late": lag, "notes": notes + hold_notes}
                problems = [f"the output is {format_count(lag, 'step')} late"] * (lag > 0) + hold_notes
                required_option = format_option("max_latency", required_latency)
                late_notes = late_notes or [f"{' and '.join(problems)}, which needs {required_option}"]
            first_verdict = verdict if first_verdict is None or verdict.status == "undecided" else first_verdict
        assert first_verdict is not None
        findings = {"verdict": "wrong"} if first_verdict else _convert_verdict(first_verdict, is_sequential=True)
        return findings | {"wrong_rows": None, "notes": [*late_notes, *findings.get("notes", ())]}

    def _verify_with_timing(self, net: Net, latency: int, period: int) -> Verdict:
        """Verify `net` against the key, under the key's port names and with this `latency` and `period`."""
        names = NameAllocator(self.inputs)
        new_names = dict(zip(net.inputs, self.inputs, strict=True)) | {
            unit.name: names.allocate_name(unit.name) for unit in net.units
        }
        outputs = dict(zip(self.outputs, net.outputs.values(), strict=True))
        renamed_net = rename_signals(net.to_integers(), new_names, self.inputs, outputs)
        return api.verify(replace(renamed_net, latency=latency, period=period), self.source)


def compute_total_delay(net: Net) -> int:
    """Return the sum of each unit's longest delay, an upper bound on the delay of any path in an acyclic net."""
    return sum(max([synapse.delay for synapse in unit.synapses], default=0) for unit in net.units)


def _remove_delays(net: Net) -> Net | None:
    """Return a combinational net for the steady state of `net` under constant inputs, or None if it has a loop."""
    if not net.has_delays:
        return net
    units = [replace(unit, synapses=[synapse._replace(delay=0) for synapse in unit.synapses]) for unit in net.units]  # type: ignore[arg-type]
    try:
        return replace(net, units=tuple(units), latency=0, period=1)
    except NetError:
        return None


def _convert_verdict(verdict: Verdict, is_sequential: bool) -> Findings:
    """Return the findings for a `verdict` that compares the net, on the left, with the key."""
    if verdict.counterexample is None or verdict.left is None or verdict.right is None:
        return {"verdict": "right", "wrong_rows": 0} if verdict else {"verdict": "undecided", "notes": [str(verdict)]}
    sides = zip(verdict.right, verdict.left.values(), verdict.right.values(), strict=True)
    final_values = [(name, np.atleast_1d(actual)[-1], np.atleast_1d(expected)[-1]) for name, actual, expected in sides]
    expected = {name: int(bit) for name, actual, bit in final_values if {actual, bit} == {0, 1}}
    inputs = {
        name: "".join(map(str, np.atleast_1d(bits))) if is_sequential else bits
        for name, bits in verdict.counterexample.items()
    }
    note = (
        f"wrong {verdict.method.partition(',')[0]}"
        if is_sequential
        else "there are too many rows to list all the wrong ones"
    )
    row = WrongRow(inputs, {name: 1 - bit for name, bit in expected.items()}, expected)
    return {"verdict": "wrong", "notes": [note], "rows": (row,)}
