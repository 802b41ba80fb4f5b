"""The minimal DFA of a regular expression: Glushkov's construction, subset construction, then minimization."""

from collections.abc import Iterator, Sequence

from mplogic.base import limits
from mplogic.spec.regex_syntax import Alternation, Concatenation, Node, Repeat, Symbols, parse_pattern
from mplogic.spec.state_encoding import StateTable, Transition, encode_one_hot, find_reachable_states, minimize_states


def build_regex_table(pattern: str, inputs: Sequence[str], max_rows: int) -> StateTable:
    """Return the minimal DFA of `pattern`, with states q0, q1, ... A state accepts if the input so far ends in a match.

    Raise `LimitError` if the table exceeds `max_rows` rows.

    >>> table = build_regex_table("(a|b)*abb", "ab", 100)
    >>> table.states, set(table.accepting)
    (['q0', 'q1', 'q2', 'q3'], {'q3'})
    """
    parsed = parse_pattern(pattern, inputs)
    limits.check_limit(
        sum(node.size for _, node in parsed.branches), limits.AUTOMATON_PATTERN, "symbols in the pattern"
    )
    positions = _Positions(parsed.alphabet)
    # A set of positions is a bit mask. Bit 0 is the position before the first symbol, and bit 1 is the position before
    # any symbol.
    final_positions = 0
    for anchored, node in parsed.branches:
        first, last = positions.add_node(node)
        positions.follow[not anchored] |= first
        final_positions |= last | node.optional << (not anchored)
    width = (len(parsed.alphabet) - 1).bit_length()
    subsets, subset_index, rows = [0b11], {0b11: 0}, []
    for state_index, subset in enumerate(subsets):
        limits.check_limit(len(subsets) * len(parsed.alphabet), max_rows, "or more rows in the state table")
        successors = 0
        for position in _iterate_set_bits(subset):
            successors |= positions.follow[position]
        for index, symbol in enumerate(parsed.alphabet):
            next_state = successors & positions.by_symbol[symbol] | 0b10
            if subset_index.setdefault(next_state, len(subsets)) == len(subsets):
                subsets.append(next_state)
            # The outputs record whether the source and the target accept, so that minimization never merges an
            # accepting state with a rejecting one.
            accepts = f"{bool(subset & final_positions):d}{bool(next_state & final_positions):d}"
            rows.append(Transition(f"{index:0{width}b}", str(state_index), str(subset_index[next_state]), accepts))
    rows = minimize_states(rows, [str(state_index) for state_index in range(len(subsets))])
    state_names = {state: f"q{state_index}" for state_index, state in enumerate(find_reachable_states(rows, "0"))}
    has_letter_inputs = len(inputs) > 1
    transitions = tuple(
        Transition(
            encode_one_hot(int(x, 2), len(inputs)) if has_letter_inputs else x,
            state_names[state],
            state_names[next_state],
            accepts[1],
        )
        for x, state, next_state, accepts in rows
    )
    return StateTable(
        "q0", transitions, has_letter_inputs, frozenset(state_names[row.state] for row in rows if row.outputs[0] == "1")
    )


class _Positions:
    """The occurrences of symbols in a pattern, and the follow set of each, as bit masks."""

    def __init__(self, alphabet: str) -> None:
        self.follow = [0, 0]
        self.by_symbol = dict.fromkeys(alphabet, 0)

    def add_node(self, node: Node) -> tuple[int, int]:
        """Add the positions of `node`, and return the masks of those at which a match can begin and can end."""
        first = last = 0
        match node:
            case Symbols(allowed):
                first = last = 1 << len(self.follow)
                self.follow.append(0)
                for symbol in allowed:
                    self.by_symbol[symbol] |= first
            case Alternation(branches):
                for child_first, child_last in map(self.add_node, branches):
                    first, last = first | child_first, last | child_last
            case Repeat(body):
                first, last = self.add_node(body)
                self._add_follow(last, first)
            case Concatenation(items):
                optional = True
                for item in items:
                    child_first, child_last = self.add_node(item)
                    self._add_follow(last, child_first)
                    first, last = first | child_first * optional, child_last | last * item.optional
                    optional &= item.optional
        return first, last

    def _add_follow(self, sources: int, targets: int) -> None:
        """Add the positions in the mask `targets` to the follow set of each position in the mask `sources`."""
        for position in _iterate_set_bits(sources):
            self.follow[position] |= targets


def _iterate_set_bits(mask: int) -> Iterator[int]:
    """Yield the indices of the set bits of `mask`, highest first."""
    while mask:
        yield (position := mask.bit_length() - 1)
        mask ^= 1 << position
