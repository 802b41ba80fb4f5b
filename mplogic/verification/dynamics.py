"""The attractors of a source with feedback under constant inputs: its equilibria and cycles, and their basins."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mplogic.base import limits, progress
from mplogic.base.errors import InputError
from mplogic.base.keywords import keep_annotations_unevaluated
from mplogic.base.messages import format_count, format_list, format_option, is_command_line
from mplogic.base.option_validation import check_choice, check_integer
from mplogic.graph.bits import unpack_bits
from mplogic.graph.graph import Graph
from mplogic.jit import kernels
from mplogic.net.net import Net
from mplogic.simulation.bit_parallel import get_program, iterate_table_blocks
from mplogic.simulation.state_logic import build_state_logic, parse_constant_bits
from mplogic.simulation.stepping import Order
from mplogic.spec.spec import Source, Spec
from mplogic.spec.state_encoding import UNSPECIFIED_STATE, find_next_state
from mplogic.verification import asynchronous
from mplogic.verification.asynchronous import AMBIGUOUS, UNLABELLED, Basins

if TYPE_CHECKING:
    import networkx

MAX_ENUMERATED_BITS = 24
"""Up to this many state bits, all states are enumerated. With more, SAT finds the equilibria."""

_MAX_STORED_STATES = 1024
_MAX_PRINTED_STATES = 16
_STATES_PER_SLICE = 1 << 20


class Attractor(NamedTuple):
    """An equilibrium if its length is 1, else a cycle: under random updates, a set of states that is never left."""

    states: tuple[str, ...]
    """The states in breadth-first order from the smallest. At most 1,024 are stored."""
    length: int
    basin: int | None
    """The number of states that lead only to this attractor, its own included, or None if not enumerated."""
    holds_start: bool = False
    """Whether the start state leads only here."""


@dataclass(frozen=True, eq=False)
class Dynamics:
    """The attractors of a source under constant `inputs`.

    A state is a string with a 0 or 1 for each name in `bits`. A state machine has no bits, and its states have names.
    """

    bits: tuple[str, ...]
    inputs: Mapping[str, float]
    attractors: tuple[Attractor, ...]
    """In descending order of basin size, up to the number that was requested."""
    equilibrium_count: int
    cycle_count: int | None
    """The number of cycles, or None if there were too many states to enumerate."""
    complete: bool = True
    """False if SAT stopped before it had shown that there is no further equilibrium."""
    start: str | None = None
    successors: np.ndarray | None = field(default=None, repr=False)
    """The synchronous successor of each state. A state's index is its binary value, or its position in `names`."""
    names: tuple[str, ...] = ()
    """A state machine's states, followed by the sentinel `UNSPECIFIED_STATE` if one of them has no next state."""
    bipolar: bool = False
    """Whether a 0 in a state stands for a unit's -1."""
    order: Order = "together"
    """Whether all bits are updated "together", or one at a time in a "random" order."""
    ambiguous_count: int = 0
    """The number of states that are in no basin, because their attractor depends on the order of the updates."""

    @property
    def state_count(self) -> int:
        return len(self.names) - (UNSPECIFIED_STATE in self.names[-1:]) if self.names else 1 << len(self.bits)

    @property
    def equilibria(self) -> list[Attractor]:
        return [attractor for attractor in self.attractors if attractor.length == 1]

    @property
    def cycles(self) -> list[Attractor]:
        return [attractor for attractor in self.attractors if attractor.length > 1]

    @property
    @keep_annotations_unevaluated
    def graph(self) -> networkx.DiGraph:
        """A new networkx graph with an edge from each state to each possible next state."""
        import networkx

        return networkx.DiGraph(self.transitions(limits.GRAPHED_STATES))

    def transitions(self, most: int) -> list[tuple[str, str]]:
        """Return each state with each of its successors. Raises `LimitError` if there are more than `most` states."""
        limits.check_limit(self.state_count, min(most, 1 << MAX_ENUMERATED_BITS), "states in the state graph")
        names = self.names or [_format_state(state, len(self.bits)) for state in range(self.state_count)]
        return [(name, names[x]) for state, name in enumerate(names) for x in _list_next_states(self, state)]

    def draw(self, path: str | os.PathLike[str]) -> None:
        """Save a picture of the state graph as `.svg`, `.png`, `.pdf` or `.dot`."""
        from mplogic.diagrams.state_diagrams import draw_states

        draw_states(self, path)

    def __str__(self) -> str:
        return "\n".join(self._format_lines())

    def _format_lines(self) -> Iterator[str]:
        if self.bits:
            yield f"state: {' '.join(self.bits)}" + "  (0 stands for -1)" * self.bipolar
        if self.inputs:
            yield f"held:  {' '.join(f'{name}={value}' for name, value in self.inputs.items())}"
        if self.order == "random":
            yield "order: one bit at a time, at random"
        equilibria_text = f"{self.equilibrium_count:,} {'equilibrium' if self.equilibrium_count == 1 else 'equilibria'}"
        if self.cycle_count is None:
            yield (
                f"{'at least ' * (not self.complete)}{equilibria_text}, by SAT; too many states to find cycles and "
                f"basins"
            )
        else:
            yield (
                f"{equilibria_text} and {format_count(self.cycle_count, 'cycle')} in "
                f"{format_count(self.state_count, 'state')}"
            )
        for states, length, basin, holds_start in self.attractors:
            kind = "equilibrium" if length == 1 else f"cycle of {length:,}"
            basin_text = "" if basin is None else f", basin {basin:,} ({basin / self.state_count:.1%})"
            separator = ", " if self.order == "random" else " -> "
            path = separator.join([*states[:_MAX_PRINTED_STATES], *["..."] * (length > _MAX_PRINTED_STATES)])
            yield f"  {kind}{basin_text}{', from the start' * holds_start}: {path}"
        if (omitted_count := self.equilibrium_count + (self.cycle_count or 0) - len(self.attractors)) > 0:
            yield f"  and {omitted_count:,} more"
        if self.ambiguous_count:
            yield f"  from {format_count(self.ambiguous_count, 'state')}, the attractor depends on the order"
        if self.state_count < len(self.names):
            dead_end_states = [
                state for state, successor in self.transitions(len(self.names))[:-1] if successor == UNSPECIFIED_STATE
            ]
            states_text = format_list("state", dead_end_states, _MAX_PRINTED_STATES)
            yield f"  the table gives no next state for the {states_text}"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from mplogic.diagrams.state_diagrams import build_mime_bundle

        return build_mime_bundle(self)


def analyze_dynamics(
    source: Source, inputs: Mapping[str, Any] | None = None, *, most: int = 100, order: Order = "together"
) -> Dynamics:
    """Return the `most` attractors with the largest basins.

    `inputs` has the constant value of each input, which defaults to 0. The state consists of a spec's variables, a
    net's units, or the named state of a machine. With `order="random"`, one bit of the state is updated at a time.

    >>> from mplogic.net.unit import Synapse, Unit
    >>> swap = Net([], {}, [Unit("a", 1, [Synapse("b", delay=1)]), Unit("b", 1, [Synapse("a", delay=1)])])
    >>> [attractor.states for attractor in analyze_dynamics(swap).attractors]
    [('01', '10'), ('00',), ('11',)]
    >>> [attractor.states for attractor in analyze_dynamics(swap, order="random").attractors]
    [('00',), ('11',)]
    """
    check_integer(most, "most", 1)
    check_choice(order, "order", ("together", "random"))
    if isinstance(source, Spec) and (source.table or source.pattern):
        if order == "random":
            raise InputError(
                f"{format_option('order', order)} updates one bit at a time, but the state of a machine has no bits; "
                f"analyze a net of it, as with {format_option('construction', 'minsky')}"
            )
        return _analyze_state_machine(source, inputs or {}, most)
    logic = build_state_logic(source, inputs or {}, order)
    bipolar = isinstance(source, Net) and any(unit.name in source.bipolar for unit in source.units)
    if len(logic.bits) <= MAX_ENUMERATED_BITS:
        result = Dynamics(
            logic.bits, logic.input_values, (), 0, 0, True, logic.start, _compute_successors(logic.graph), (), bipolar
        )
        return _find_attractors(replace(result, order=order), most)
    from mplogic.verification.equilibria import find_equilibria

    states, complete = find_equilibria(logic.graph, most)
    fixed_points = tuple(Attractor((state,), 1, None, state == logic.start) for state in sorted(states))
    return Dynamics(
        logic.bits,
        logic.input_values,
        fixed_points,
        len(fixed_points),
        None,
        complete,
        logic.start,
        bipolar=bipolar,
        order=order,
    )


def _analyze_state_machine(spec: Spec, inputs: Mapping[str, Any], max_attractors: int) -> Dynamics:
    """Return up to `max_attractors` attractors over the named states of `spec`, with `inputs` held constant."""
    from mplogic.simulation.automata import build_automaton

    input_values, table = parse_constant_bits(spec.inputs, inputs), build_automaton(spec).table
    if table.letters and sum(input_values.values()) != 1:
        example = f"--set {spec.inputs[0]}=1" if is_command_line() else repr({spec.inputs[0]: 1})
        raise InputError(f"exactly one of the {format_list('letter', spec.inputs)} must be 1, as with {example}")
    bits = "".join(map(str, input_values.values()))
    next_states = {
        state: find_next_state(rows, bits) or UNSPECIFIED_STATE for state, rows in table.group_rows_by_state().items()
    }
    next_states |= {UNSPECIFIED_STATE: UNSPECIFIED_STATE} if UNSPECIFIED_STATE in next_states.values() else {}
    state_index = {state: index for index, state in enumerate(next_states)}
    successors = np.array([state_index[state] for state in next_states.values()], np.int32)
    return _find_attractors(
        Dynamics((), input_values, (), 0, 0, True, table.start, successors, tuple(state_index)), max_attractors
    )


def _list_next_states(dynamics: Dynamics, state: int) -> list[int]:
    """Return the indices of the states that may follow the one with the index `state`."""
    assert dynamics.successors is not None
    if dynamics.order == "random":
        return asynchronous.list_next_states(dynamics.successors, state)
    return [int(dynamics.successors[state])]


def _find_attractors(dynamics: Dynamics, max_attractors: int) -> Dynamics:
    """Return a copy of `dynamics` with the attractors and their counts computed from its `successors`."""
    successors, names, bit_count = dynamics.successors, dynamics.names, len(dynamics.bits)
    assert successors is not None
    state_count = len(successors)
    basins = Basins(
        np.full(state_count, UNLABELLED, np.int32), np.zeros(state_count, np.int32), np.zeros(state_count, np.int32)
    )
    (asynchronous.label_basins if dynamics.order == "random" else _label_basins)(successors, basins)
    representatives = np.flatnonzero(basins.lengths[: dynamics.state_count])
    start_attractor = (
        None
        if dynamics.start is None
        else basins.attractor[names.index(dynamics.start) if names else int(dynamics.start, 2)]
    )

    def build_attractor(state: int) -> Attractor:
        length, states = int(basins.lengths[state]), [state]
        for member in states:
            unseen = [x for x in _list_next_states(dynamics, member) if x not in states]
            states += unseen[: _MAX_STORED_STATES - len(states)]
        state_names = tuple(names[s] if names else _format_state(s, bit_count) for s in states)
        return Attractor(state_names, length, int(basins.sizes[state]), bool(state == start_attractor))

    largest = representatives[np.argsort(-basins.sizes[representatives], kind="stable")[:max_attractors]].tolist()
    equilibrium_count = int(np.count_nonzero(basins.lengths[representatives] == 1))
    return replace(
        dynamics,
        attractors=tuple(map(build_attractor, largest)),
        equilibrium_count=equilibrium_count,
        cycle_count=len(representatives) - equilibrium_count,
        ambiguous_count=int(np.count_nonzero(basins.attractor == AMBIGUOUS)),
    )


def _compute_successors(graph: Graph) -> np.ndarray:
    """Return the successor of every state under the transition function `graph`."""
    successors = np.zeros(1 << graph.input_count, np.int32)
    for first_word, (words,) in iterate_table_blocks(get_program(graph)):
        progress.report_progress("computing successor states", 64 * first_word / len(successors))
        block = successors[64 * first_word : 64 * (first_word + words.shape[1])]
        for bits in unpack_bits(words, len(block)):
            block <<= 1
            block |= bits
    return successors


def _label_basins(successors: np.ndarray, basins: Basins) -> None:
    """Fill in `basins` under synchronous updates."""
    state_count = len(successors)
    kernel = kernels.select_kernel(_label_paths, use_jit=state_count > 1 << 18, if_cached=state_count > 1 << 13)
    for first in range(0, state_count, _STATES_PER_SLICE):
        progress.report_progress("computing basins", first / state_count)
        kernel(successors, basins, first, min(first + _STATES_PER_SLICE, state_count))


_ON_PATH = -2


def _label_paths(successors: np.ndarray, basins: Basins, first_state: int, end_state: int) -> None:
    """Kernel: follow each state in the range to its attractor, and label the states on the path with it."""
    attractors = basins.attractor
    for origin in range(first_state, end_state):
        state = origin
        while attractors[state] == UNLABELLED:
            attractors[state] = _ON_PATH
            state = successors[state]
        attractor = attractors[state]
        if attractor == _ON_PATH:
            attractor, length, cycle_state = state, 1, successors[state]
            while cycle_state != state:
                attractor, length, cycle_state = min(attractor, cycle_state), length + 1, successors[cycle_state]
            basins.lengths[attractor] = length
        state = origin
        while attractors[state] == _ON_PATH:
            attractors[state] = attractor
            basins.sizes[attractor] += 1
            state = successors[state]


def _format_state(state: int, bit_count: int) -> str:
    return f"{state:0{bit_count}b}"
