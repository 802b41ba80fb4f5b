"""Regular expressions as specs (Kleene's theorem): the output is on when the input so far ends in a match.

Each position in the pattern is a signal that is on when the input ends in a match of the pattern up to that position. A
plain sequence of symbols needs no such signal, because delayed inputs hold the same information. Only alternations and
loops therefore need state.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mplogic.graph.builder import GraphBuilder
from mplogic.graph.graph import FALSE, TRUE, Graph
from mplogic.spec.names import parse_names
from mplogic.spec.regex_syntax import Alternation, Concatenation, Node, Repeat, Symbols, parse_pattern
from mplogic.spec.spec import Spec

_MAX_RUN_LENGTH = 64
"""Maximum number of consecutive symbols that one gate checks."""


def from_regex(pattern: str, inputs: Sequence[str] | None = None) -> Spec:
    """Return a spec whose output `y` is on when the input so far ends in a match of `pattern`.

    Args:
        pattern: A regular expression in the syntax of `re`, over 0 and 1 or over letters.
        inputs: For a pattern over 0 and 1, the name of its input (default `x`). For a pattern over letters, the
            alphabet, which has one input per letter and may include letters that the pattern omits.

    >>> from mplogic.simulation.stepping import run_source
    >>> run_source(from_regex("10+1"), "1001101")["y"].tolist()
    [0, 0, 0, 1, 0, 0, 1]
    """
    parsed = parse_pattern(pattern, parse_names(inputs, "inputs"))
    input_names, builder = parsed.inputs, _MatcherBuilder(parsed.alphabet, len(parsed.inputs))
    branch_matches = [
        builder.match_node(row, builder.start if anchored else _ALWAYS) for anchored, row in parsed.branches
    ]
    matched = builder.build_condition(builder.create_union(branch_matches))
    logic, dont_care = builder.build_graphs(matched)
    output = next(name for name in ("y", "z", "match") if name not in input_names)
    return Spec(input_names, (output,), logic, dont_care, notes=parsed.notes, pattern=pattern)


@dataclass(eq=False)
class _Signal:
    """The OR of `conditions`. A loop appends its own end condition after its body has been translated."""

    conditions: list[_Condition] = field(default_factory=list)
    literal: int | None = None


class _Term(NamedTuple):
    signal: _Signal
    delay: int
    initial: int
    """The value of the term when `delay` reaches back before the first symbol."""


class _Condition(NamedTuple):
    """The AND of `terms`."""

    terms: tuple[_Term, ...]
    holds_at_start: bool
    """Whether all terms hold before the first symbol."""


_ALWAYS = _Condition((), True)


class _MatcherBuilder:
    """Translates the nodes of a pattern to conditions, and conditions to gates and registers."""

    def __init__(self, alphabet: str, input_count: int) -> None:
        self.builder, self._alphabet = GraphBuilder(), alphabet
        self._inputs = [self.builder.create_input() for _ in range(input_count)]
        self.start = _Condition((_Term(_Signal(literal=FALSE), 0, 1),), True)
        literals = self._inputs if input_count > 1 else [self._inputs[0] ^ 1, self._inputs[0]]
        self._symbols = {symbol: _Signal(literal=x) for symbol, x in zip(alphabet, literals, strict=True)}
        self._symbols[alphabet] = _Signal(literal=TRUE)
        self._zero_symbol = self._symbols[alphabet[0]] if input_count == 1 else None
        """The symbol that a lone input stands for while it is off."""
        self._registers: dict[tuple[_Signal, int], int] = {}
        self._undriven: list[tuple[int, _Signal]] = []

    def match_node(self, node: Node, entry: _Condition) -> _Condition | None:
        """Return the condition that a match of `node`, begun when `entry` held, has just ended. None means never."""
        return self.create_union([self._match_nonempty(node, entry), entry if node.optional else None])

    def create_union(self, conditions: list[_Condition | None]) -> _Condition | None:
        """Return the OR of `conditions`. None, as an item or as the result, means never."""
        satisfiable = [condition for condition in dict.fromkeys(conditions) if condition]
        if _ALWAYS in satisfiable:
            return _ALWAYS
        return _merge_conditions(satisfiable) if len(satisfiable) > 1 else satisfiable[0] if satisfiable else None

    def _match_nonempty(self, node: Node, entry: _Condition) -> _Condition | None:
        """Like `match_node`, for matches of at least one symbol.

        These read only past values of `entry`, so every loop contains a delay.
        """
        match node:
            case Symbols(allowed):
                return self._append_symbol(entry, allowed) if allowed else None
            case Alternation(branches):
                return self.create_union([self._match_nonempty(branch, entry) for branch in branches])
            case Repeat(body):
                if entry == _ALWAYS:
                    return self._match_nonempty(body, entry)
                loop_entry = _merge_conditions([entry])
                end = self._match_nonempty(body, loop_entry)
                loop_entry.terms[0].signal.conditions += [end] if end else []
                return end
            case Concatenation(items):
                end = None
                skipped: _Condition | None = entry
                for item in items:
                    if not (item_entry := self.create_union([end, skipped])):
                        return None
                    end = self.create_union([self._match_nonempty(item, item_entry), end if item.optional else None])
                    skipped = skipped if item.optional else None
                return end

    def _append_symbol(self, entry: _Condition, allowed: str) -> _Condition:
        """Return the condition that `entry` held one step ago and the current symbol is in `allowed`."""
        if len(entry.terms) >= _MAX_RUN_LENGTH:
            entry = _merge_conditions([entry])
        terms = [term._replace(delay=term.delay + 1) for term in entry.terms]
        # Only the first symbol must be checked to have occurred, since the later ones then have too. Any initial value
        # works for those, and the input's default of 0 costs no unit.
        if allowed not in self._symbols:
            self._symbols[allowed] = _Signal(
                literal=self.builder.create_or([self._symbols[x].literal or 0 for x in allowed])
            )
        if entry.holds_at_start or allowed != self._alphabet:
            signal = self._symbols[allowed]
            terms.append(_Term(signal, 0, int(signal is self._zero_symbol and not entry.holds_at_start)))
        return _Condition(tuple(terms), False)

    def build_condition(self, condition: _Condition | None) -> int:
        """Create the gates and registers of `condition` and its dependencies, and return its literal."""
        result = self._build_signal(_Signal([condition] if condition else []))
        while self._undriven:
            register, signal = self._undriven.pop()
            self.builder.connect_delay(register, self._build_signal(signal))
        return result

    def build_graphs(self, output: int) -> tuple[Graph, Graph | None]:
        """Return the logic graph for the literal `output`, and the don't-care graph (None for a single input).

        After a step in which no letter or several letters are on, the output is a don't care.
        """
        builder, inputs = self.builder, self._inputs
        if self._zero_symbol:
            return builder.build_graph([output]), None
        unit_weights, saw_invalid_step = [1] * len(inputs), builder.create_delay()
        is_dont_care = builder.create_or(
            [
                saw_invalid_step,
                builder.create_threshold(inputs, unit_weights, 1) ^ 1,
                builder.create_threshold(inputs, unit_weights, 2),
            ]
        )
        builder.connect_delay(saw_invalid_step, is_dont_care)
        dont_care = builder.build_graph([is_dont_care]).to_combinational()
        return builder.build_graph([output]), dont_care._replace(outputs=dont_care.outputs[:1].copy())

    def _build_signal(self, root: _Signal) -> int:
        """Return the literal of the current value of `root`, creating gates as needed."""
        pending = [root]
        while pending:
            signal = pending.pop()
            if signal.literal is not None:
                continue
            unbuilt = [t.signal for c in signal.conditions for t in c.terms if not t.delay and t.signal.literal is None]
            if unbuilt:
                pending += [signal, *unbuilt]
            else:
                products = [[self._build_term(term) for term in condition.terms] for condition in signal.conditions]
                sums = [terms[0] if len(terms) == 1 else self.builder.create_and(terms) for terms in products]
                signal.literal = sums[0] if len(sums) == 1 else self.builder.create_or(sums)
        return root.literal or FALSE

    def _build_term(self, term: _Term) -> int:
        """Return the literal of `term`, creating registers as needed."""
        signal, delay, initial = term
        if not delay:
            return signal.literal or FALSE
        if signal is self._zero_symbol and initial:
            return self._build_term(_Term(self._symbols[self._alphabet[1]], delay, 0)) ^ 1
        if (signal, initial) not in self._registers:
            self._registers[signal, initial] = self.builder.create_delay(initial)
            self._undriven.append((self._registers[signal, initial], signal))
        return self.builder.create_delay_line(self._registers[signal, initial], delay - 1, initial)


def _merge_conditions(conditions: list[_Condition]) -> _Condition:
    """Return a condition with a single term: a new signal that is the OR of `conditions`."""
    holds_at_start = any(condition.holds_at_start for condition in conditions)
    return _Condition((_Term(_Signal(conditions), 0, int(holds_at_start)),), holds_at_start)
