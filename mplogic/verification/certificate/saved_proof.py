"""A complete derivation with its signal names, as a compile report and a `.proof` file store it."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np

from mplogic.net.net import Net
from mplogic.verification.certificate.linear_forms import Delay, number_signals
from mplogic.verification.certificate.segments import CompactIntegers, Premise, Segment, narrow_integers


class UnitCopy(NamedTuple):
    """The claim that the net's `unit` has the value of `node`, `lag` steps later.

    The output of a delay line is an input node, and the signal that enters it is a port.
    """

    unit: str
    node: int
    lag: int


class SavedProof(NamedTuple):
    """An untrusted proof that the circuit `premise` equals the net formed by `units`."""

    inputs: list[str]
    outputs: list[str]
    delays: list[Delay]
    """Each delay line adds one input and one output after the named ones."""
    premise: Premise
    segments: list[Segment]
    units: CompactIntegers
    """The nodes that are units after the last segment, in topological order."""
    vetoes: bool
    copies: list[UnitCopy]
    """The retiming that turns the units into a net with delays."""

    @staticmethod
    def from_net(net: Net) -> SavedProof:
        """Return a proof without segments whose premise is `net` itself, for a net that was verified directly."""
        inequalities, output_signals, delays = number_signals(net)
        input_count, output_count = len(net.inputs) + len(delays), len(output_signals)
        units = [rule.eliminate_vetoes() for rule in inequalities]
        signals = _to_array(chain(output_signals, *(unit.weights for unit in units)))
        premise = Premise(
            size=_to_array([1] * output_count + [len(unit.weights) for unit in units]),
            threshold=_to_array([1] * output_count + [unit.threshold for unit in units]),
            source=signals + output_count * (signals >= input_count),
            weight=_to_array(chain([1] * output_count, *(unit.weights.values() for unit in units))),
            atomic_nodes=_to_array([]),
        )
        nodes, vetoes = narrow_integers(input_count + output_count + np.arange(len(units))), net.model == "mp"
        return SavedProof(list(net.inputs), list(net.outputs), delays, premise, [], nodes, vetoes, [])

    def add_retiming(self, closed_net: Net, origins: Mapping[str, tuple[str, int]]) -> SavedProof:
        """Return this proof of one time step, extended to all steps.

        `closed_net` is the result of `close_loops`. `origins` maps each unit of the retimed net to its original and its
        lag.
        """
        input_count, output_count, line_count = (
            len(closed_net.inputs),
            len(closed_net.outputs),
            len(self.inputs) - len(closed_net.inputs),
        )
        ends, entries = closed_net.units[:line_count], closed_net.units[len(closed_net.units) - line_count :]
        delays = [Delay(end.synapses[0].delay, int(entry.start)) for end, entry in zip(ends, entries, strict=True)]
        ports_end = len(self.inputs) + len(self.outputs)
        nodes = [
            *range(input_count, input_count + line_count),
            *self.units.tolist(),
            *range(ports_end - line_count, ports_end),
        ]
        node_by_name = dict(zip([unit.name for unit in closed_net.units], nodes, strict=True))
        copies = [
            UnitCopy(name, node_by_name[original], lag)
            for name, (original, lag) in origins.items()
            if original in node_by_name
        ]
        return self._replace(
            inputs=self.inputs[:input_count], outputs=self.outputs[:output_count], delays=delays, copies=copies
        )


def _to_array(values: Iterable[int]) -> np.ndarray:
    return np.fromiter(values, np.int64)
