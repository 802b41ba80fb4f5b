"""Units and synapses."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from mplogic.base.errors import InputError


class Synapse(NamedTuple):
    """A connection into a unit.

    Args:
        source: The name of the input or unit that it reads.
        weight: The factor on the source's value. An inhibitory synapse takes none.
        inhibits: Whether the synapse vetoes its unit while the source is on.
        delay: The number of time steps by which the value is delayed.
    """

    source: str
    weight: float = 1
    inhibits: bool = False
    delay: int = 0


class Clock(NamedTuple):
    """The clock input of a source netlist. The net does not read it, but an exported netlist does."""

    name: str
    falling: bool = False


@dataclass(frozen=True, slots=True, init=False, eq=False)
class Unit:
    """A neuron that fires when its weighted sum reaches `threshold` and no inhibitory source is on.

    Args:
        name: The unit's name, unique among the inputs and units of its net.
        threshold: The value that the weighted sum must reach.
        synapses: `Synapse` objects, source names (weight 1) or (name, weight) pairs, or a mapping of names to weights.
        start: The unit's output before step 0.
        transfer: The function that is applied to `gain * (sum - threshold)`; see `mplogic.net.transfer`.
        gain: A positive factor on the excitation.

    >>> Unit("both", 2, ["a", "b"]).synapses[0]
    Synapse(source='a', weight=1, inhibits=False, delay=0)
    >>> Unit("y", 2, {"a": 2, "b": -1}).synapses[1].weight
    -1
    """

    name: str
    threshold: float
    synapses: tuple[Synapse, ...]
    start: float
    transfer: str
    gain: float

    def __init__(
        self,
        name: str,
        threshold: float,
        synapses: Iterable[Synapse | str | tuple[str, float]] | Mapping[str, float] = (),
        start: float = 0,
        transfer: str = "step",
        gain: float = 1,
    ) -> None:
        if isinstance(synapses, str | Synapse):
            synapses = [synapses]
        elif hasattr(synapses, "items"):
            synapses = synapses.items()
        elif not hasattr(synapses, "__iter__"):
            raise InputError(
                f"unit {name!r}: synapses must be a list or a mapping of weights, got {reprlib.repr(synapses)}"
            )
        set_field = object.__setattr__
        set_field(self, "name", name)
        set_field(self, "threshold", threshold)
        set_field(
            self, "synapses", tuple([item if type(item) is Synapse else _coerce_synapse(item) for item in synapses])
        )
        set_field(self, "start", start)
        set_field(self, "transfer", transfer)
        set_field(self, "gain", gain)

    def __eq__(self, other: object) -> bool:
        return self._get_key() == other._get_key() if isinstance(other, Unit) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._get_key())

    def _get_key(self) -> tuple[object, ...]:
        """Return the equality key.

        It ignores the position of vetoes among the synapses, which a listing does not record.
        """
        synapses = tuple(sorted(self.synapses, key=lambda synapse: bool(synapse.inhibits)))
        return self.name, self.threshold, synapses, self.start, self.transfer, self.gain


def _coerce_synapse(value: Any) -> Any:
    """Convert a name or a (name, weight) pair to a `Synapse`. Other values are left for net validation to reject."""
    if isinstance(value, str):
        return Synapse(value)
    return Synapse(*value) if isinstance(value, tuple | list) and len(value) == 2 else value
