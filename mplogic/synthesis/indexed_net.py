"""The intermediate form of a net during synthesis, in which signals have indices instead of names."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mplogic.base.unique_names import generate_unused_names
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit


class IndexedUnit(NamedTuple):
    """A threshold unit whose sources are signal indices. The inputs come first, from 0, and then the units."""

    terms: tuple[tuple[int, int], ...]
    """The (signal, weight) pair of each weighted synapse."""
    threshold: int
    vetoes: tuple[int, ...] = ()


class IndexedNet(NamedTuple):
    """A combinational net: its units in topological order, and the signal index of each output."""

    input_count: int
    units: tuple[IndexedUnit, ...]
    outputs: tuple[int, ...]

    @property
    def size(self) -> tuple[int, int, int]:
        """The unit count, synapse count and total absolute weight, in which a veto counts 1."""
        weights = [abs(weight) for unit in self.units for _, weight in unit.terms]
        vetoes = sum(len(unit.vetoes) for unit in self.units)
        return len(self.units), len(weights) + vetoes, sum(weights) + vetoes

    @property
    def depth(self) -> int:
        levels = [0] * self.input_count
        for terms, _, vetoes in self.units:
            levels.append(max([levels[x] + 1 for x in (*(x for x, _ in terms), *vetoes)], default=0))
        return max([levels[signal] for signal in self.outputs], default=0)

    def to_net(self, inputs: Sequence[str], outputs: Iterable[str]) -> Net:
        """Return the `Net` with these input and output names.

        A unit is named after the first output that it drives. Hidden units are named h1, h2, ...
        """
        output_signals = dict(zip(outputs, self.outputs, strict=True))
        input_names = set(inputs)
        signal_names = {signal: name for name, signal in reversed(output_signals.items()) if name not in input_names}
        new_names = generate_unused_names("h", {*input_names, *output_signals})
        names, units = list(inputs), []
        for terms, threshold, vetoes in self.units:
            synapses = [Synapse(names[x], weight) for x, weight in terms] + [Synapse(names[x], 1, True) for x in vetoes]
            names.append(signal_names.get(len(names)) or next(new_names))
            units.append(Unit(names[-1], threshold, synapses))
        return Net(inputs, {name: names[signal] for name, signal in output_signals.items()}, units)
