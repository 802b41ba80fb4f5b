"""The subset construction: from an acceptor that may be nondeterministic or partial to a complete deterministic one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mplogic.base import limits
from mplogic.base.errors import Location
from mplogic.base.unique_names import make_name_unique
from mplogic.spec.state_encoding import ANY_STATE, StateTable, Transition, encode_one_hot


class Move(NamedTuple):
    """A `Transition` with any number of next states."""

    inputs: str
    state: str
    targets: tuple[str, ...]
    outputs: str


@dataclass(frozen=True)
class Acceptor:
    """A finite acceptor, which may be nondeterministic or partial."""

    states: Sequence[str]
    starts: Sequence[str]
    accepting: frozenset[str]
    moves: Sequence[Move]
    """There is at least one move. Moves that apply simultaneously must agree on their outputs."""
    epsilon_moves: Mapping[str, Sequence[str]]
    letters: bool
    """Whether exactly one input is on at each step."""

    @property
    def is_deterministic(self) -> bool:
        return len(self.starts) == 1 and not self.epsilon_moves and all(len(move.targets) < 2 for move in self.moves)


def determinize_acceptor(acceptor: Acceptor, location: Location | None = None) -> StateTable:
    """Return a table over sets of states, with an extra output that is on when the next set has an accepting state.

    The empty set, `∅`, is the dead state. A deterministic acceptor also keeps its unreachable states. `location` is
    reported if a limit is exceeded.

    >>> moves = [Move("1", "p", ("p", "q"), "")]
    >>> determinize_acceptor(Acceptor("pq", "p", frozenset("q"), moves, {}, False)).states
    ['p', '∅', '{p,q}']
    """
    return _SubsetBuilder(acceptor, location).build_table()


class _SubsetBuilder:
    def __init__(self, acceptor: Acceptor, location: Location | None) -> None:
        self._acceptor, self._location = acceptor, location
        self._state_index = {state: index for index, state in enumerate(acceptor.states)}
        self._names: dict[frozenset[str], str] = {}
        self._subsets: list[frozenset[str]] = []
        self._used_names = set(acceptor.states)
        self._visit_count = 0

    def build_table(self) -> StateTable:
        """Return the deterministic state table, whose states are sets of the acceptor's states."""
        acceptor = self._acceptor
        moves_by_state = defaultdict(list)
        for move in acceptor.moves:
            moves_by_state[move.state].append(move)
        start = self._add_subset(self._compute_closure(acceptor.starts))
        for state in acceptor.states if acceptor.is_deterministic else ():
            self._add_subset(frozenset([state]))
        no_outputs = "-" * len(acceptor.moves[0].outputs)
        max_rows = max(limits.STATE_TABLE_ROWS, 2 * len(acceptor.moves))
        transitions: list[Transition] = []
        for subset in self._subsets:
            moves = [move for state in (*subset, ANY_STATE) for move in moves_by_state[state]] if subset else []
            for inputs, active in self._partition_inputs(moves):
                targets = self._compute_closure([target for move in active for target in move.targets])
                outputs = "".join(map(max, zip(no_outputs, *{move.outputs for move in active}, strict=True)))
                outputs += "0" if acceptor.accepting.isdisjoint(targets) else "1"
                transitions.append(Transition(inputs, self._names[subset], self._add_subset(targets), outputs))
                limits.check_limit(len(transitions), max_rows, "or more rows in the determinized table", self._location)
        accepting = frozenset(name for subset, name in self._names.items() if subset & acceptor.accepting)
        return StateTable(start, tuple(transitions), acceptor.letters, accepting)

    def _add_subset(self, subset: frozenset[str]) -> str:
        """Register `subset` as a state if it is new, and return its name."""
        if subset not in self._names:
            name = ",".join(sorted(subset, key=self._state_index.__getitem__))
            if len(subset) != 1:
                name = make_name_unique(f"{{{name}}}" if subset else "∅", self._used_names, suffix="'")
                self._used_names.add(name)
            self._names[subset] = name
            self._subsets.append(subset)
        return self._names[subset]

    def _count_visits(self, count: int) -> None:
        self._visit_count += count
        limits.check_limit(
            self._visit_count, limits.SUBSET_VISITS, "or more visits in the subset construction", self._location
        )

    def _compute_closure(self, states: Iterable[str]) -> frozenset[str]:
        """Return the ε-closure of `states`."""
        closure, pending = set(), list(states)
        self._count_visits(len(pending))
        while pending:
            if (state := pending.pop()) not in closure:
                closure.add(state)
                if targets := self._acceptor.epsilon_moves.get(state):
                    self._count_visits(len(targets))
                    pending += targets
        return frozenset(closure)

    def _partition_inputs(self, moves: list[Move]) -> Iterator[tuple[str, list[Move]]]:
        """Yield disjoint cubes that cover the input space, each with the `moves` that apply throughout it."""
        width = len(self._acceptor.moves[0].inputs)
        if self._acceptor.letters:
            self._count_visits(len(moves))
            moves_by_letter = defaultdict(list)
            for move in moves:
                moves_by_letter[move.inputs.find("1")].append(move)
            for letter in range(width):
                yield encode_one_hot(letter, width), moves_by_letter[letter] + moves_by_letter[-1]
            return
        pending = [("-" * width, moves)]
        while pending:
            cube, active = pending.pop()
            self._count_visits(len(active))
            splits = (bit for move in active for bit, symbol in enumerate(move.inputs) if symbol != "-" == cube[bit])
            if (bit := next(splits, None)) is None:
                yield cube, active
                continue
            for value in "10":
                matching = [move for move in active if move.inputs[bit] in (value, "-")]
                pending.append((cube[:bit] + value + cube[bit + 1 :], matching))
