"""What every answer key does: pair a net's ports with its own, compare the two, and check the requirements."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_count, format_option
from mplogic.base.option_validation import check_integer
from mplogic.formats.native.listing.reader import Listing
from mplogic.grading.pairing import Pairing, pair_ports
from mplogic.grading.permutations import SearchLimitError, generate_pairings
from mplogic.grading.results import Grade
from mplogic.net.net import Net

Findings = dict[str, Any]
"""These are keyword arguments of `Grade`."""


@dataclass(frozen=True)
class Requirements:
    """The conditions that a right net must also meet. `mplogic.grade` documents them."""

    model: str | None = None
    max_units: int | None = None
    max_weight: float | None = None
    max_latency: int | None = None

    def __post_init__(self) -> None:
        if self.model not in (None, "mp", "threshold"):
            raise InputError(f"{format_option('model')} must be mp or threshold, got {self.model!r}")
        if self.max_units is not None:
            check_integer(self.max_units, "max_units", 0, limits.NODES)
        if self.max_latency is not None:
            check_integer(self.max_latency, "max_latency", 0, limits.GRADED_DELAY)
        weight = self.max_weight
        if weight is not None and (type(weight) not in (int, float) or not 0 < weight < math.inf):
            raise InputError(f"{format_option('max_weight')} must be a positive number, got {weight!r}")

    def find_violations(self, net: Net) -> Iterator[tuple[str | None, str]]:
        """Yield the unit's name, if there is one, and a message for each violation of the model or a limit on size.

        Decimals violate neither model, since scaling a unit's weights and threshold makes them integers.
        """
        if self.max_units is not None and len(net.units) > self.max_units:
            yield None, f"the net has {format_count(len(net.units), 'unit')}, but the limit is {self.max_units}"
        for unit in net.units:
            for source, weight, inhibits, _ in unit.synapses:
                description = f"{unit.name} gives {source} the weight {weight:g}"
                if self.model == "mp" and weight < 0:
                    yield unit.name, f"{description}, but the mp model has no negative weights"
                if self.model == "threshold" and inhibits:
                    yield unit.name, f"{source} vetoes {unit.name}, but the threshold model has no vetoes"
                if self.max_weight is not None and abs(weight) > self.max_weight and not inhibits:
                    yield unit.name, f"{description}, but the limit on its magnitude is {self.max_weight:g}"
            if self.model == "mp" and unit.transfer != "step":
                yield unit.name, f"{unit.name} is a {unit.transfer} unit, but the mp model has only step units"


class AnswerKey(ABC):
    """The reference that submissions are graded against."""

    input_denominator = 1
    """Every input of the key is a multiple of the reciprocal of this."""

    def __init__(self, source: Any, inputs: Sequence[str], outputs: Sequence[str], requirements: Requirements) -> None:
        if not outputs:
            raise InputError("the key has no outputs")
        self.source, self.inputs, self.outputs, self.requirements = source, tuple(inputs), tuple(outputs), requirements

    def grade_listing(self, file: str, listing: Listing) -> Grade:
        """Return the grade of `listing`, which was read from `file`. Raise if its ports cannot be paired."""
        net = listing.net
        delays = (synapse.delay for unit in net.units for synapse in unit.synapses)
        limits.check_limit(max(net.latency, net.period, *delays), limits.GRADED_DELAY, "steps of delay in a graded net")
        pairing, findings = self._compare_listing(listing)
        violations = [
            f"{message} (line {location.line})"
            if name and (location := listing.locate_name(name)) and location.line
            else message
            for name, message in self.requirements.find_violations(net)
        ]
        if findings["verdict"] == "wrong" and listing.has_prose and set(net.outputs) - set(pairing.net.outputs):
            note = "wrong as written, but the skipped text may connect a unit that nothing reads"
            findings |= {"verdict": "undecided", "notes": [note, *findings.get("notes", ())]}
        findings["verdict"] = "wrong" if violations else findings["verdict"]
        if findings.get("fewest") is not None and findings["verdict"] == "right":
            findings["fewest"] = min(findings["fewest"], len(net.units))
        findings["notes"] = (*violations, *findings.get("notes", ()), *listing.notes, *pairing.format_notes())
        locations = {name: listing.locate_name(name) for name in pairing.net.outputs} if findings.get("rows") else {}
        lines = {name: location.line for name, location in locations.items() if location and location.line}
        return Grade(file, units=len(net.units), net=pairing.net, output_lines=lines, **findings)

    @abstractmethod
    def _compare_listing(self, listing: Listing) -> tuple[Pairing, Findings]:
        """Return the best pairing of the net in `listing`, and the findings for it."""

    @abstractmethod
    def _compare_net(self, net: Net) -> Findings:
        """Return the findings for `net`, whose ports are in the key's order."""

    def _pair_ports(self, listing: Listing) -> Pairing:
        return pair_ports(listing, self.inputs, self.outputs)

    def _compare_pairings(self, pairing: Pairing) -> tuple[Pairing, Findings]:
        """Return the first pairing under which the net is right, or else `pairing`, with its findings."""
        findings = self._compare_net(pairing.net)
        if findings["verdict"] != "wrong" or max(len(pairing.free_inputs), len(pairing.free_outputs)) < 2:
            return pairing, findings
        try:
            for candidate in self._generate_candidates(pairing):
                candidate_findings = self._compare_net(candidate.net)
                if candidate_findings["verdict"] != "wrong":
                    return candidate, candidate_findings
        except SearchLimitError:
            note = "wrong as paired, with too many other pairings to try; name the inputs and outputs as the key does"
            findings |= {"verdict": "undecided", "notes": [*findings.get("notes", ()), note]}
        return pairing, findings

    def _generate_candidates(self, pairing: Pairing) -> Iterator[Pairing]:
        """Yield the other pairings that may be right."""
        input_count, output_count = len(pairing.key_inputs), len(pairing.key_outputs)
        for orders in generate_pairings(input_count, pairing.free_inputs, output_count, pairing.free_outputs):
            yield pairing.reorder_ports(*orders)
