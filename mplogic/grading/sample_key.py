"""An answer key that is a table of samples. A net is right if it classifies every sample correctly."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mplogic.base.errors import InputError
from mplogic.formats.native.listing.reader import Listing
from mplogic.grading.answer_key import AnswerKey, Findings, Requirements
from mplogic.grading.pairing import Pairing, pair_ports
from mplogic.grading.results import WrongRow
from mplogic.learning.samples import Samples
from mplogic.net.net import Net
from mplogic.net.transfer import TRANSFERS
from mplogic.simulation.predict import predict_columns

_MAX_DENOMINATOR = 10**6


class SampleKey(AnswerKey):
    """A column with two labels is one output. A column with more has an output for each label."""

    def __init__(self, samples: Samples, requirements: Requirements) -> None:
        self._samples = samples
        self._expected: dict[str, np.ndarray] = {}
        self._text_labels: dict[str, list[str]] = {}
        """The two labels of each output whose labels do not say which of them is 1."""
        care_rows = []
        for index, (name, (labels, codes)) in enumerate(zip(samples.outputs, samples.classes, strict=True)):
            if len(labels) > 2 and labels.dtype.kind == "f" and (labels % 1).any():
                raise InputError(f"the key's column {name!r} must hold classes, got {len(labels):,} different numbers")
            if len(labels) > 2:
                self._expected |= {str(label): codes == code for code, label in enumerate(labels.tolist())}
            else:
                self._expected[name] = codes == 1 if len(labels) == 2 else np.full(len(codes), labels[0] == 1)
                if len(labels) == 2 and not {*labels.tolist()} <= {-1, 0, 1}:
                    self._text_labels[name] = list(map(str, labels.tolist()))
            care = np.ones(len(codes), bool) if samples.care_mask is None else samples.care_mask[index]
            care_rows += [care] * (len(labels) if len(labels) > 2 else 1)
        self._care_mask = np.array(care_rows)
        super().__init__(samples, samples.inputs, list(self._expected), requirements)
        self._check_consistency()
        denominators = (Fraction(repr(value)).denominator for value in np.unique(samples.rows).tolist())
        self.input_denominator = min(math.lcm(*denominators), _MAX_DENOMINATOR)

    def _check_consistency(self) -> None:
        """Raise if two samples have equal inputs and different labels."""
        _, first_indices, groups = np.unique(self._samples.rows, axis=0, return_index=True, return_inverse=True)
        expected, firsts = np.array(list(self._expected.values())), first_indices[groups]
        conflicts = (expected != expected[:, firsts]) & self._care_mask & self._care_mask[:, firsts]
        for index in np.flatnonzero(conflicts.any(axis=0)).tolist():
            locations = " and ".join(map(self._samples.format_location, [firsts[index], index]))
            raise InputError(f"{locations} of the key have equal inputs but different labels")

    def _compare_listing(self, listing: Listing) -> tuple[Pairing, Findings]:
        net = listing.net
        if net.has_delays:
            raise InputError("the key is a table of samples, so the net must have no delays")
        if len(net.readouts) == len(self._samples.outputs):  # the net names its classes, as a learned one does
            pairing = pair_ports(listing, self.inputs, list(net.outputs))
        else:
            pairing = self._pair_ports(listing._replace(net=replace(net, readouts=())))
        return self._compare_pairings(replace(pairing, net=replace(pairing.net, domain="real")))

    def _compare_net(self, net: Net) -> Findings:
        columns, notes = predict_columns(net, self._samples.rows, seed=0), []
        if net.readouts:
            names, actual, expected = (
                self._samples.outputs,
                np.array(columns, object),
                np.array(self._samples.columns, object),
            )
            mismatches = actual != expected
        else:
            names, expected = self.outputs, np.array(list(self._expected.values()), int)
            vetoed_values = {unit.name: TRANSFERS[unit.transfer].vetoed_value for unit in net.units}
            midpoints = [(1 + vetoed_values.get(source, 0)) / 2 for source in net.outputs.values()]
            actual = (np.array(columns) >= np.array(midpoints)[:, None]).astype(int)
            for index, (name, net_name) in enumerate(zip(names, net.outputs, strict=True)):
                if labels := self._text_labels.get(name):
                    folded_labels, agreement = (
                        [label.casefold() for label in labels],
                        (actual == expected)[index].mean(),
                    )
                    is_named = net_name.casefold() in folded_labels
                    on_code = folded_labels.index(net_name.casefold()) if is_named else int(agreement >= 0.5)
                    expected[index] = expected[index] == on_code
                    notes.append(f"{net_name} = 1 was taken as {labels[on_code]}")
            mismatches = (actual != expected) & self._care_mask
        rows = []
        for row in np.flatnonzero(mismatches.any(axis=0)).tolist():
            values = (value if value % 1 else int(value) for value in self._samples.rows[row].tolist())
            actual_outputs, expected_outputs = (
                {
                    name: value
                    for name, value, is_wrong in zip(names, table[:, row].tolist(), mismatches[:, row], strict=True)
                    if is_wrong
                }
                for table in (actual, expected)
            )
            rows.append(WrongRow(dict(zip(self.inputs, values, strict=True)), actual_outputs, expected_outputs))
        return {"verdict": "wrong" if rows else "right", "wrong_rows": len(rows), "rows": tuple(rows), "notes": notes}
