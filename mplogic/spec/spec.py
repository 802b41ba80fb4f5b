"""`Spec`: the required behaviour of a net."""

from dataclasses import dataclass, field

from mplogic.base.errors import InputError
from mplogic.graph.graph import Graph
from mplogic.net.interface import Interface
from mplogic.net.net import Net
from mplogic.net.unit import Clock
from mplogic.net.validation import check_names
from mplogic.spec.state_encoding import StateTable


@dataclass(frozen=True, eq=False)
class Spec:
    """Named inputs and outputs over a logic graph that has as many of each, in the same order."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    logic: Graph = field(repr=False)
    dont_care: Graph | None = field(default=None, repr=False)
    """For each output, the condition under which it is a don't care.

    This is a combinational graph over the inputs, followed by the delays of `logic`.
    """
    named: bool = True
    """False if the source had no names and these are generated, so that signals are matched by position."""
    reading: tuple[str, ...] = ()
    """The text as it was parsed: one fully parenthesized line for each definition."""
    notes: tuple[str, ...] = ()
    """Notes for the user on how the source was interpreted."""
    clock: Clock | None = None
    registers: tuple[str, ...] = ()
    """The user's name for each delay of `logic`, or "" for an unnamed one. Empty if all are unnamed.

    The register of the state variable `q` is "q". One that holds the previous value of the signal `q` is "q(t-1)".
    """
    variables: tuple[str, ...] = ()
    """The outputs that depend only on past values. They are part of the state even if nothing reads them."""
    table: StateTable | None = field(default=None, repr=False)
    """The original state table, if the source is a state machine."""
    pattern: str | None = None
    """The regular expression, if the source is one."""
    latency: int = 0
    period: int = 1
    """`latency` and `period` are those of `Net`, if this is the logic of a stepped net."""
    module: Interface | None = field(default=None, repr=False)
    """The header of the top module, if the source is Verilog."""

    def __post_init__(self) -> None:
        check_names(self.inputs, "inputs")
        check_names(self.outputs, "outputs")
        if not isinstance(self.logic, Graph):
            raise InputError(
                f"logic must be a Graph, got {type(self.logic).__name__}; mplogic.read makes a Spec from any source"
            )
        if (self.logic.input_count, len(self.logic.outputs)) != (len(self.inputs), len(self.outputs)):
            raise InputError(
                f"inputs and outputs must have one name for each of the {self.logic.input_count} inputs and "
                f"{len(self.logic.outputs)} outputs of logic, got {len(self.inputs)} and {len(self.outputs)}"
            )

    @property
    def has_delays(self) -> bool:
        return self.logic.delay_count > 0

    @property
    def reads_letters(self) -> bool:
        """Whether exactly one input is on at each step."""
        return self.table.letters if self.table else bool(self.pattern and self.inputs[1:])

    @property
    def is_timed(self) -> bool:
        return self.has_delays or (self.latency, self.period) != (0, 1)


Source = Spec | Net
"""Both have `inputs`, `outputs` (iterate for the names), `logic`, `has_delays`, `latency` and `period`."""


def to_spec(source: Source) -> Spec:
    """Return `source` if it is a spec, or else the spec of the net's logic."""
    if isinstance(source, Spec):
        return source
    units = source.to_integers().ordered_units if source.has_delays else ()
    delayed_sources = dict.fromkeys(synapse.source for unit in units for synapse in unit.synapses if synapse.delay)
    # `Net.logic` creates one register for each delayed source, in this order, and then those that extend the delay
    # lines.
    inputs = set(source.inputs)
    registers = ("" if name in inputs else f"{name}(t-1)" for name in delayed_sources)
    return Spec(
        source.inputs,
        tuple(source.outputs),
        source.logic,
        registers=(*registers, *[""] * (source.logic.delay_count - len(delayed_sources))),
        clock=source.clock,
        latency=source.latency,
        period=source.period,
        module=source.module,
    )
