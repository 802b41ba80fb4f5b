"""State tables: minimization, state encoding in the minimum number of registers, and conversion to logic."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import FALSE, Graph

ANY_STATE = "*"
"""As a present state, this matches every state. As a next state, it is a don't care."""
UNSPECIFIED_STATE = "?"
"""The state of a machine after a step for which its table specifies no next state."""

_MAX_CANDIDATE_CODES = 256
_MINIMIZATION_BUDGET = 1 << 25
"""Maximum number of cells of the expanded table that state minimization may visit."""


class Transition(NamedTuple):
    """One row of a state table. `inputs` and `outputs` are strings of 0, 1 and - (don't care)."""

    inputs: str
    state: str
    next: str
    outputs: str


class StateTable(NamedTuple):
    """A Mealy machine with the user's state names."""

    start: str
    transitions: tuple[Transition, ...]
    letters: bool = False
    """Whether each input is a letter of an alphabet, so that exactly one is on at each step."""
    accepting: frozenset[str] = frozenset()
    """The accepting states, if the machine is an acceptor."""

    @property
    def states(self) -> list[str]:
        """The start state, then the other states in row order."""
        named = [self.start, *(row.state for row in self.transitions), *(row.next for row in self.transitions)]
        return [state for state in dict.fromkeys(named) if state != ANY_STATE] or [ANY_STATE]

    def group_rows_by_state(self) -> dict[str, list[Transition]]:
        """Return the transitions that apply in each state, with `ANY_STATE` rows copied to every state."""
        rows: dict[str, list[Transition]] = {state: [] for state in self.states}
        for row in self.transitions:
            for state in rows if row.state == ANY_STATE else [row.state]:
                rows[state].append(row._replace(state=state))
        return rows

    def trace_states(self, inputs: np.ndarray) -> list[str]:
        """Return the state at the start of each step, for `inputs` of shape (steps, inputs) with values 0 and 1."""
        rows, state, visited = self.group_rows_by_state(), self.start, []
        cache: dict[tuple[str, bytes], str] = {}
        for bits in map(bytes, inputs.astype(np.uint8) + ord("0")):
            visited.append(state)
            if (state, bits) not in cache:
                cache[state, bits] = find_next_state(rows.get(state, ()), bits.decode()) or UNSPECIFIED_STATE
            state = cache[state, bits]
        return visited

    def select_ports(
        self, original_inputs: Sequence[str], inputs: Sequence[str], outputs: Sequence[int]
    ) -> StateTable | None:
        """Return the table over `inputs` instead of `original_inputs`, with only the output columns `outputs`.

        Return None if a transition depends on an input that `inputs` omits.
        """
        column_by_name = {name: column for column, name in enumerate(original_inputs)}
        columns = [column_by_name.pop(name, -1) for name in inputs]
        if any(row.inputs[column] != "-" for column in column_by_name.values() for row in self.transitions):
            return None
        rows = [
            Transition(
                "".join([f"{x}-"[column] for column in columns]),
                state,
                next_state,
                "".join([y[column] for column in outputs]),
            )
            for x, state, next_state, y in self.transitions
        ]
        return self._replace(transitions=tuple(rows), letters=self.letters and -1 not in columns)


def find_next_state(rows: Iterable[Transition], inputs: str) -> str | None:
    """Return the next state that one state's `rows` specify for the bit string `inputs`, or None if none does.

    >>> find_next_state([Transition("0-", "a", "a", "0"), Transition("1-", "a", "b", "0")], "10")
    'b'
    """
    for row in rows:
        if row.next != ANY_STATE and all(symbol in ("-", bit) for symbol, bit in zip(row.inputs, inputs, strict=True)):
            return row.next
    return None


def encode_one_hot(index: int, width: int) -> str:
    """Return a string of `width` bits in which only bit `index` is 1."""
    return "0" * index + "1" + "0" * (width - index - 1)


def find_reachable_states(transitions: Sequence[Transition], start: str) -> list[str]:
    """Return the states that are reachable from `start`, in breadth-first order."""
    successors: dict[str, dict[str, None]] = defaultdict(dict)
    for row in transitions:
        if row.next != ANY_STATE:
            successors[row.state][row.next] = None
    reached = list(dict.fromkeys([start, *successors[ANY_STATE]]))
    visited = set(reached)
    for state in reached:
        reached += [next_state for next_state in successors[state] if next_state not in visited]
        visited.update(successors[state])
    return reached


def minimize_states(transitions: Sequence[Transition], states: Sequence[str]) -> list[Transition]:
    """Return `transitions` with each class of equivalent `states` merged into its first member (Moore's algorithm).

    A don't care matches only a don't care. A table that is too large to expand is returned unchanged.

    >>> minimize_states([Transition("", "a", "b", "1"), Transition("", "b", "a", "1")], "ab")
    [Transition(inputs='', state='a', next='a', outputs='1')]
    """
    input_count, output_count = len(transitions[0].inputs), len(transitions[0].outputs)
    cell_count = len(states) << input_count
    if max(cell_count, len(transitions) << input_count) * (output_count + 4) > _MINIMIZATION_BUDGET:
        return list(transitions)
    state_index = {state: index for index, state in enumerate(states)}
    shape = (len(states), *[2] * input_count)
    next_states, outputs = np.full(shape, -1, np.int32), np.zeros((*shape, output_count), np.uint8)
    for row in transitions:
        if row.state == ANY_STATE or row.state in state_index:
            cube = (slice(None) if symbol == "-" else int(symbol) for symbol in row.inputs)
            selection = (slice(None) if row.state == ANY_STATE else state_index[row.state], *cube)
            outputs[selection] |= np.array(["-01".index(symbol) for symbol in row.outputs], np.uint8)
            if row.next != ANY_STATE:
                next_states[selection] = state_index[row.next]
    classes = _find_first_equal_rows(outputs)
    for _ in range(_MINIMIZATION_BUDGET // (cell_count + 100 * len(states))):
        previous_classes, successor_classes = classes, np.append(classes, -1)[next_states].reshape(len(states), -1)
        classes = _find_first_equal_rows(np.column_stack([classes, successor_classes]))
        if np.array_equal(previous_classes, classes):
            representatives = {state: states[first] for state, first in zip(states, classes.tolist(), strict=True)} | {
                ANY_STATE: ANY_STATE
            }
            retained_rows = [
                row._replace(next=representatives[row.next])
                for row in transitions
                if representatives.get(row.state) == row.state
            ]
            return retained_rows or list(transitions)
    return list(transitions)


def _find_first_equal_rows(rows: np.ndarray) -> np.ndarray:
    """Return, for each of `rows`, the index of the first row that equals it."""
    first_indices: dict[bytes, int] = {}
    return np.array([first_indices.setdefault(row.tobytes(), index) for index, row in enumerate(rows)], np.int32)


def assign_state_codes(transitions: Sequence[Transition], start: str) -> dict[str, int]:
    """Return a code for each reachable state: 0 for `start`, and a small Hamming distance between neighbours.

    >>> assign_state_codes([Transition("", state, target, "0") for state, target in ("ab", "bc", "cd", "ea")], "a")
    {'a': 0, 'b': 1, 'c': 3, 'd': 2}
    """
    transition_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for _, state, next_state, _ in transitions:
        if next_state != ANY_STATE:
            transition_counts[state][next_state] += 1
            transition_counts[next_state][state] += 1
    reached = find_reachable_states(transitions, start)
    unused = iter(range(1 << (len(reached) - 1).bit_length()))
    candidate_codes: list[int] = []
    codes: dict[str, int] = {}
    for state in reached:
        candidate_codes += [
            code for _, code in zip(range(_MAX_CANDIDATE_CODES - len(candidate_codes)), unused, strict=False)
        ]
        neighbor_codes = np.array(
            [(codes[s], n) for s, n in transition_counts[state].items() if s in codes], np.int64
        ).reshape(-1, 2)
        distances = np.bitwise_count(np.array(candidate_codes)[:, None] ^ neighbor_codes[:, 0]) @ neighbor_codes[:, 1]
        codes[state] = candidate_codes.pop(int(distances.argmin()))
    return codes


def build_machine_logic(transitions: Sequence[Transition], codes: Mapping[str, int]) -> tuple[Graph, Graph]:
    """Return the logic graph and the don't-care graph of a state table whose states are encoded by `codes`.

    An output is a don't care where no row specifies it. Where no row specifies a next state, an extra register latches
    to 1 and makes every output a don't care. No output depends on that register, so it costs no unit.
    """
    builder = GraphBuilder()
    inputs = [builder.create_input() for _ in transitions[0].inputs]
    registers = [builder.create_delay() for _ in range(max(codes.values()).bit_length())]
    in_state = {
        state: [builder.create_and([register ^ 1 ^ (code >> bit & 1) for bit, register in enumerate(registers)])]
        for state, code in codes.items()
    }
    in_state[ANY_STATE] = []
    rows = [row for row in transitions if row.state in in_state]
    row_conditions = [
        builder.create_and(
            in_state[row.state] + [x ^ (m == "0") for x, m in zip(inputs, row.inputs, strict=True) if m != "-"]
        )
        for row in rows
    ]

    def create_row_union(row_mask: Sequence[int]) -> int:
        return (
            builder.create_or(
                dict.fromkeys(x for x, is_selected in zip(row_conditions, row_mask, strict=True) if is_selected)
            )
            if any(row_mask)
            else FALSE
        )

    for bit, register in enumerate(registers):
        builder.connect_delay(
            register, create_row_union([row.next != ANY_STATE and codes[row.next] >> bit & 1 for row in rows])
        )
    columns = range(len(transitions[0].outputs))
    outputs = [create_row_union([row.outputs[column] == "1" for row in rows]) for column in columns]
    left_table = builder.create_delay()
    builder.connect_delay(
        left_table, builder.create_or([left_table, create_row_union([row.next != ANY_STATE for row in rows]) ^ 1])
    )
    dont_care_literals = [
        builder.create_or([left_table, create_row_union([row.outputs[column] != "-" for row in rows]) ^ 1])
        for column in columns
    ]
    dont_care = builder.build_graph(dont_care_literals).to_combinational()
    return builder.build_graph(outputs), dont_care._replace(outputs=dont_care.outputs[: len(dont_care_literals)].copy())
