"""Build a logic graph from named signals that are defined in any order.

The text readers add their signals to a `Netlist`, which detects undriven signals, multiple drivers and combinational
loops.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mplogic.base.errors import InputError
from mplogic.formats.names import assign_port_names
from mplogic.formats.source_file import SourceFile
from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import Graph
from mplogic.net.unit import Clock
from mplogic.spec.spec import Spec

Operator = Callable[[GraphBuilder, list[int]], int]
"""An operator builds a gate from its fanin literals and returns the output literal."""


def build_buffer(_: GraphBuilder, literals: list[int]) -> int:
    return literals[0]


def build_and(builder: GraphBuilder, literals: list[int]) -> int:
    return literals[0] if len(literals) == 1 else builder.create_and(literals) if literals else 1


def build_or(builder: GraphBuilder, literals: list[int]) -> int:
    return literals[0] if len(literals) == 1 else builder.create_or(literals) if literals else 0


def build_xor(builder: GraphBuilder, literals: list[int]) -> int:
    return literals[0] if len(literals) == 1 else builder.create_xor(literals) if literals else 0


def build_mux(builder: GraphBuilder, literals: list[int]) -> int:
    """Return a multiplexer's output. `literals` holds 2**k data inputs, then k select bits, least significant first."""
    data_count = 1 << (len(literals).bit_length() - 1)
    data_literals = literals[:data_count]
    for select_bit in literals[data_count:]:
        data_literals = [
            _build_mux2(builder, select_bit, low, high)
            for low, high in zip(data_literals[::2], data_literals[1::2], strict=True)
        ]
    return data_literals[0]


def _build_mux2(builder: GraphBuilder, select_bit: int, low: int, high: int) -> int:
    """Return the literal for `high if select_bit else low`, folding constants."""
    if low == high or select_bit < 2:
        return high if select_bit & 1 else low
    if low < 2 and high < 2:
        return select_bit ^ low
    if high < 2:
        select_bit, low, high = select_bit ^ 1, high, low
    return builder.create_and([select_bit, high ^ low]) ^ low if low < 2 else builder.create_ite(select_bit, high, low)


def invert_operator(operator: Operator) -> Operator:
    return lambda builder, literals: operator(builder, literals) ^ 1


GATES: dict[str, Operator] = {
    "and": build_and,
    "nand": invert_operator(build_and),
    "or": build_or,
    "nor": invert_operator(build_or),
    "xor": build_xor,
    "xnor": invert_operator(build_xor),
    "buf": build_buffer,
    "not": invert_operator(build_buffer),
}


class Register(NamedTuple):
    """A register whose output `signal` is `source` delayed by one step.

    `initial` is None if the start value is unknown. `clock` is None if the file names no clock.
    """

    signal: Hashable
    source: Hashable
    initial: int | None
    clock: Hashable | None
    line: int


class _AnonymousSignal:
    """A signal that the file does not name, such as a subexpression."""

    __slots__ = ()

    def __str__(self) -> str:
        return ""


class Netlist:
    """A netlist under construction. A signal is any hashable key, and messages format it with `str`.

    Each `line` is the line number of a definition in `file`, for error messages.

    >>> netlist = Netlist(SourceFile("example", b""))
    >>> netlist.add_output("y", line=1)
    >>> netlist.add_gate("y", GATES["not"], ["a"], line=1)
    >>> netlist.add_input("a", line=1)
    >>> netlist.build_spec().logic.outputs.tolist()
    [3]
    """

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.inputs: dict[Hashable, int] = {}
        self.outputs: list[tuple[Hashable, int]] = []
        self.registers: dict[Hashable, Register] = {}
        self.gates: dict[Hashable, tuple[Sequence[Hashable], int, Operator]] = {}
        self.extra_clocks: list[tuple[Hashable, int]] = []
        """These are clock signals besides those of the registers, each with its line number."""
        self.clock: Clock | None = None
        """`build_graph` sets this to the input that clocks the registers, if there is one."""

    def add_input(self, signal: Hashable, line: int) -> None:
        self._check_undriven(signal, line)
        self.inputs[signal] = line

    def add_output(self, signal: Hashable, line: int) -> None:
        self.outputs.append((signal, line))

    def add_register(self, register: Register) -> None:
        self._check_undriven(register.signal, register.line)
        self.registers[register.signal] = register

    def add_gate(self, signal: Hashable, operator: Operator, sources: Sequence[Hashable], line: int) -> None:
        self._check_undriven(signal, line)
        self.gates[signal] = (tuple(sources), line, operator)

    def add_anonymous_gate(self, operator: Operator, sources: Sequence[Hashable], line: int) -> Hashable:
        """Add a gate that drives a new anonymous signal, and return that signal."""
        signal = _AnonymousSignal()
        self.gates[signal] = (sources, line, operator)
        return signal

    def build_graph(self, used_only: bool = False) -> Graph:
        """Return the logic graph, and set `clock`.

        An undriven signal or loop that no output or register depends on is not an error. With `used_only`, all gates
        that no output or register depends on are omitted.
        """
        builder, registers = GraphBuilder(), self.registers.values()
        literals = {signal: builder.create_input() for signal in self.inputs}
        literals |= {register.signal: builder.create_delay(register.initial or 0) for register in registers}
        roots = (
            self.outputs
            + self.extra_clocks
            + [(s, r.line) for r in registers for s in (r.source, r.clock) if s is not None]
        )
        for signal, line in roots:
            if signal not in literals and signal not in self.gates:
                raise make_undriven_error(self.file, signal, line, [*literals, *self.gates])
        gates = self.gates
        order = None
        with suppress(InputError):
            order = None if used_only else list(sort_topologically(self.file, gates, literals))
        for signal in order or sort_topologically(self.file, gates, literals, [signal for signal, _ in roots]):
            sources, _, operator = gates[signal]
            literals[signal] = operator(builder, [literals[source] for source in sources])
        for register in registers:
            builder.connect_delay(literals[register.signal], literals[register.source])
        self.clock = self._find_clock(literals)
        return builder.build_graph([literals[signal] for signal, _ in self.outputs])

    def build_spec(self, used_only: bool = False) -> Spec:
        """Return a spec whose ports are named after their signals. See `build_graph` for `used_only`."""
        if not self.outputs:
            raise self.file.make_error("the file has no outputs")
        notes = [UNKNOWN_START_NOTE] if any(register.initial is None for register in self.registers.values()) else []
        inputs = assign_port_names([str(signal) for signal in self.inputs], "inputs", notes)
        outputs = assign_port_names([str(signal) for signal, _ in self.outputs], "outputs", notes)
        logic, registers = self.build_graph(used_only), tuple(map(str, self.registers))
        return Spec(inputs, outputs, logic, notes=tuple(notes), clock=self.clock, registers=registers)

    def _check_undriven(self, signal: Hashable, line: int) -> None:
        if signal in self.inputs:
            raise make_multiple_driver_error(self.file, signal, self.inputs[signal], line, is_input=True)
        if signal in self.gates or signal in self.registers:
            first_line = self.gates[signal][1] if signal in self.gates else self.registers[signal].line
            raise make_multiple_driver_error(self.file, signal, first_line, line, is_input=False)

    def _find_clock(self, literals: Mapping[Hashable, int]) -> Clock | None:
        """Return the input that clocks the registers, or None. All registers must use the same clock edge."""
        edges = {literals[r.clock]: r.line for r in self.registers.values() if r.clock is not None}
        edges |= {literals[signal]: line for signal, line in self.extra_clocks}
        for edge, line in edges.items():
            if not 1 <= edge >> 1 <= len(self.inputs):
                raise self.file.make_error("gated and derived clocks are not supported: a clock must be an input", line)
            if len(edges) > 1:
                raise self.file.make_error(
                    "several clocks or clock edges are not supported: all registers share one", line
                )
        return next((Clock(str([*self.inputs][(edge >> 1) - 1]), bool(edge & 1)) for edge in edges), None)


UNKNOWN_START_NOTE = "registers whose start value is unknown start at 0"


def sort_topologically[Signal: Hashable](
    file: SourceFile, gates: Mapping[Signal, Any], sources: Iterable[Signal], roots: Iterable[Signal] | None = None
) -> Iterator[Signal]:
    """Yield signals of `gates`, each after its fanins. Raise `InputError` for an undriven signal or a loop.

    Args:
        gates: For each gate's signal, a tuple that starts with its fanin signals and its line number.
        sources: The signals that are driven by something other than a gate.
        roots: The signals whose transitive fanin is yielded, or None for all gates.
    """
    visited = set(sources)
    for root in gates if roots is None else roots:
        if root in visited:
            continue
        if visited.issuperset(gates[root][0]):
            visited.add(root)
            yield root
            continue
        path = {root: iter(gates[root][0])}
        stack = [root]
        while stack:
            for source in path[stack[-1]]:
                if source not in visited:
                    if source not in gates:
                        raise make_undriven_error(file, source, gates[stack[-1]][1], [*visited, *gates])
                    if source in path:
                        raise _make_loop_error(file, stack[stack.index(source) :], gates[source][1])
                    path[source] = iter(gates[source][0])
                    stack.append(source)
                    break
            else:
                del path[stack[-1]]
                visited.add(stack[-1])
                yield stack.pop()


def make_undriven_error(file: SourceFile, signal: Hashable, line: int, known_signals: Iterable[Hashable]) -> Exception:
    """Return the error for an undriven `signal`, mentioning any case variant of it in `known_signals`."""
    case_variants = [
        other for other in known_signals if str(other).lower() == str(signal).lower() and str(other) != str(signal)
    ]
    suggestion = f"; letter case matters, so {str(case_variants[0])!r} is another signal" if case_variants else ""
    return file.make_error(
        f"nothing drives {str(signal)!r}: it is neither an input nor the result of a gate{suggestion}", line
    )


def make_multiple_driver_error(
    file: SourceFile, signal: Hashable, first_line: int, line: int, is_input: bool
) -> Exception:
    """Return the error for driving `signal` on `line`, after `first_line` defined it (as an input if `is_input`)."""
    problem = "is already an input, declared" if is_input else "is driven twice: here and"
    return file.make_error(f"{str(signal)!r} {problem} on line {file.get_location(first_line).line}", line)


def _make_loop_error(file: SourceFile, cycle: Sequence[Hashable], line: int) -> Exception:
    """Return the error for a combinational loop, in which each signal of `cycle` reads the next."""
    names = [name for name in map(str, [cycle[0], *cycle[:0:-1]]) if name]
    formatted = " -> ".join([*names[:10], *["..."] * (len(names) > 10), *names[:1]])
    return file.make_error(f"the loop {formatted} contains no register", line)
