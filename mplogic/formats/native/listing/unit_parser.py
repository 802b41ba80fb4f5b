"""Parse one unit of a listing in any supported notation, and diagnose invalid rules."""

import math
import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from fractions import Fraction
from itertools import pairwise
from typing import NoReturn

from mplogic.base import limits
from mplogic.formats.native.listing.cases import parse_cases
from mplogic.formats.native.listing.syntax import FUNCTIONS, NAMED_FUNCTIONS
from mplogic.formats.native.listing.tokenizer import Tokens, get_keyword, is_name
from mplogic.net.transfer import TRANSFERS
from mplogic.net.unit import Synapse, Unit
from mplogic.spec.text.arithmetic import parse_comparison
from mplogic.spec.text.document import Document, Token, iterate_token_lists, split_tokens
from mplogic.spec.text.operator_spellings import RELATIONS
from mplogic.spec.text.tree import Node

_VETO_KEYWORDS = (
    ("unless",),
    ("inhibited", "by"),
    ("vetoed", "by"),
    ("and", "not"),
    ("but", "not"),
    ("unless", ":"),
    ("except",),
)
_CONDITIONS = frozenset({"when", "whenever", "if", "iff", "if and only if"})
_ACTIVE_PHRASES = frozenset({"fires", "is on", "is active", "is 1", "= 1", "== 1", ">= 1"})
_SETTING_KEYS = {"threshold": "threshold", "gain": "gain", "starts": "start"}
_ARITHMETIC_KINDS = RELATIONS | {"word", "name", "number", "group", "time", "plus", "minus", "times", "slash"}
EXAMPLE = "'y fires when a + 2*b >= 2, unless c'"


@dataclass
class ParsedUnit:
    """The parts of a unit that have been parsed so far."""

    name: Token
    time_offset: int = 0
    """The offset of the step that the rule defines: 1 for `y(t+1)`, and 0 for `y(t)`."""
    transfer: str = "step"
    terms: list[tuple[Token, Fraction, int]] = field(default_factory=list)
    """The source, weight and delay of each term."""
    bias: Fraction = Fraction(0)
    """The constant term of the sum."""
    vetoes: list[tuple[Token, int]] = field(default_factory=list)
    """The source and delay of each inhibitor."""
    settings: dict[str, Fraction] = field(default_factory=dict)
    """The threshold, gain and start value, if they were given."""
    gain_factor: int = 1
    tie_breaker: Token | None = None
    """The token that makes the rule differ from `transfer` where the sum equals the threshold: `>` in a step unit, and
    `>=` or `hardlims` in a sign unit.
    """
    default_threshold: int | None = None
    """The threshold to use if none is given, or None if one is required."""

    @property
    def sources(self) -> list[Token]:
        return [term[0] for term in self.terms] + [veto[0] for veto in self.vetoes]

    @property
    def is_sum(self) -> bool:
        """Whether this is only a weighted sum, without a threshold."""
        return self.default_threshold is None and "threshold" not in self.settings

    @property
    def threshold(self) -> Fraction:
        """The threshold as it was written, minus the bias."""
        return self.settings.get("threshold", self.default_threshold or 0) - self.bias

    def to_unit(self, input_denominator: int = 1) -> Unit:
        """Return the unit. Every input must be a multiple of 1 / `input_denominator`."""
        threshold = self.threshold
        if self.tie_breaker:  # every sum is a multiple of `resolution`
            resolution = Fraction(1, input_denominator * math.lcm(*(weight.denominator for _, weight, _ in self.terms)))
            threshold += 0 if threshold % resolution else resolution if self.transfer == "step" else -resolution / 2
        synapses = [
            Synapse(source.text, to_builtin_number(weight), False, delay) for source, weight, delay in self.terms
        ]
        synapses += [Synapse(source.text, 1, True, delay) for source, delay in self.vetoes]
        start, gain = self.settings.get("start", 0), self.settings.get("gain", 1) * self.gain_factor
        return Unit(
            self.name.text,
            to_builtin_number(threshold),
            synapses,
            to_builtin_number(start),
            self.transfer,
            to_builtin_number(gain),
        )


def to_builtin_number(value: Fraction | int) -> float:
    """Return `value` as an int if it is an integer within the digit limit, or else as a float (inf on overflow)."""
    is_integer = value.denominator == 1 and abs(value.numerator) < 10**limits.NUMBER_DIGITS
    try:
        return value.numerator if is_integer else float(value)
    except OverflowError:
        return math.inf


def parse_number(document: Document, tokens: Tokens, previous_token: Token) -> Fraction:
    """Return the number in `tokens`, which may have a sign or be a fraction. Errors name `previous_token`."""
    kinds = [token.kind for token in tokens]
    if kinds[kinds[:1] in (["minus"], ["plus"]) :] in (["number"], ["number", "slash", "number"]):
        try:
            return Fraction("".join(token.text for token in tokens))
        except ValueError, ZeroDivisionError:
            pass
    raise document.create_error(
        f"expected one number after {previous_token.text}", (tokens[0] if tokens else previous_token).start
    )


def get_time_offset(token: Token) -> int | None:
    """Return the offset of a time token, such as -1 for `(t-1)`, or None for any other token."""
    return token.steps if token.kind == "time" else None


def match_clause_keyword(tokens: Tokens, index: int = 0) -> int:
    """Return how many `tokens` from `index` open a clause such as `unless h` or `gain 2`, or 0 if none do."""
    token, words = tokens[index], tuple(map(get_keyword, tokens[index : index + 2]))
    if token.kind == "group":
        return int(bool(token.items) and get_keyword(token.items[0]) in ("threshold", "unless"))
    if token.kind == "and" and index + 1 < len(tokens) and tokens[index + 1].kind == "not":
        return 2
    if words[0] in ("t", "θ", "theta") and words[1:] == ("=",) and index > 0:
        return 1
    return max(
        len(opening) if words[: len(opening)] == opening else 0 for opening in (*_VETO_KEYWORDS, *zip(_SETTING_KEYS))
    )


class RuleParser:
    """Fills a `ParsedUnit` from the tokens after the unit's name."""

    def __init__(self, document: Document, parsed_unit: ParsedUnit) -> None:
        self._document, self._unit = document, parsed_unit

    def parse_definition(self, tokens: Tokens) -> None:
        """Parse the rule and its clauses from `tokens`, which start at `=`, `:`, `fires`, `always` or `never`."""
        opening, name = tokens[0], self._unit.name.text
        words = tuple(map(get_keyword, tokens[:3]))
        keyword_count = 1 + (words[:2] in (("always", "fires"), ("never", "fires")))
        if words[0] == "fires" and _CONDITIONS.intersection(words[1:2]):
            keyword_count = 2
        elif words[0] == "fires" and len(tokens) > 2 and tokens[2].kind not in {*RELATIONS, "plus", "times", "time"}:
            self._check_keyword_spelling(tokens[1], ["when", "unless"])
        cases = parse_cases(self._document, self._unit.name, tokens)
        body, clauses = self._split_clauses(cases.condition if cases else tokens[keyword_count:])
        if words[0] in ("always", "never") and (keyword_count == 1 or body):
            self._raise_error(f"write {name} {words[0]} fires, or {name} fires when ...", opening)
        if body:
            self._parse_rule(body, bool(cases and cases.is_bipolar))
        elif words[0] in ("always", "never") or (keyword_count == 1 and words[0] == "fires" and clauses):
            self._unit.default_threshold = int(words[0] == "never")
        else:
            self._raise_error(f"the rule of {name} is missing; write it as in {EXAMPLE}", tokens[keyword_count - 1])
        self.parse_clauses(clauses)
        if words[0] in ("always", "never") and (self._unit.threshold > 0) != (words[0] == "never"):
            self._raise_error(f"with this threshold it is not true that {name} {words[0]} fires", opening)

    def parse_clauses(self, tokens: Tokens) -> None:
        """Parse the clauses that may follow a rule: vetoes, a threshold, a gain and a start value."""
        for token in tokens:
            if token.kind == "group" and any(
                match_clause_keyword([inner]) for inner in token.items if inner.kind == "group"
            ):
                self._raise_error("one pair of brackets is enough here", token)
        index = 0
        while index < len(tokens):
            keyword_count = match_clause_keyword(tokens, index) or 1
            end = next(
                (i for i in range(index + keyword_count, len(tokens)) if match_clause_keyword(tokens, i)), len(tokens)
            )
            opening, arguments = tokens[index], _strip_connectives(tokens[index + keyword_count : end])
            if opening.kind == "group":
                self.parse_clauses([*opening.items, *arguments])
            elif keyword_count == 1 and (get_keyword(opening),) not in _VETO_KEYWORDS:
                arguments = (
                    arguments[1:]
                    if arguments and get_keyword(arguments[0]) in ("=", ":", "at", "of", "is")
                    else arguments
                )
                self.set_parameter(
                    _SETTING_KEYS.get(get_keyword(opening), "threshold"),
                    parse_number(self._document, arguments, opening),
                    opening,
                )
            else:
                self._parse_vetoes(
                    arguments,
                    tokens[index + keyword_count - 1],
                    allows_list=tokens[index + keyword_count - 1].kind != "not",
                )
            index = end

    def set_parameter(self, key: str, value: Fraction, token: Token) -> None:
        """Set the threshold, gain or start value named by `key`. Raise an error at `token` if it is already set."""
        if key in self._unit.settings:
            self._raise_error(f"{self._unit.name.text} has its {key} already", token)
        self._unit.settings[key] = value

    def _raise_error(self, message: str, token: Token) -> NoReturn:
        raise self._document.create_error(message, token.start)

    def _check_keyword_spelling(self, token: Token, keywords: list[str]) -> None:
        """Raise if `token`, which stands where a keyword may, is a misspelling of one of `keywords`."""
        if (word := get_keyword(token)) not in keywords and (matches := get_close_matches(word, keywords, 1, 0.75)):
            self._raise_error(f"{token.text} is not a keyword; did you mean {matches[0]!r}?", token)

    def _split_clauses(self, tokens: Tokens) -> tuple[Tokens, Tokens]:
        """Return the tokens of the rule itself, and those of the clauses after it."""
        while len(tokens) == 1 and tokens[0].kind == "group" and not match_clause_keyword(tokens):
            tokens = tokens[0].items
        rule_start = 0  # `~h & (a >= 1)` is `(a >= 1) & ~h`
        while (
            rule_start < len(tokens)
            and tokens[rule_start].kind == "not"
            and (and_index := _find_next_and(tokens, rule_start))
        ):
            rule_start = and_index + 1
        if 0 < rule_start < len(tokens) and tokens[rule_start].kind != "not":
            tokens = [*tokens[rule_start:], tokens[rule_start - 1], *tokens[: rule_start - 1]]
        candidates = (index for index, token in enumerate(tokens) if token.kind in ("word", "and", "group"))
        clause_start = next((index for index in candidates if match_clause_keyword(tokens, index)), len(tokens))
        return _strip_connectives(tokens[:clause_start]), tokens[clause_start:]

    def _parse_rule(self, tokens: Tokens, is_bipolar: bool) -> None:
        """Parse a comparison, a sum or a transfer function call. With `is_bipolar`, a comparison gives 1 or -1."""
        parsed_unit = self._unit
        for before, token, _ in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if token.kind == "word" and before.kind in ("number", "group", ",") and before.end < token.start:
                self._check_keyword_spelling(token, ["unless", "threshold", "otherwise"])
        if (
            len(tokens) == 2
            and get_keyword(tokens[0]) == "int"
            and any(token.kind in RELATIONS for token in tokens[1].items)
        ):
            tokens = tokens[1:]
        while len(tokens) == 1 and tokens[0].kind == "group" and tokens[0].items:
            tokens = tokens[0].items
        is_call = len(tokens) == 2 and is_name(tokens[0]) and tokens[1].kind == "group"
        if is_call and get_keyword(tokens[0]) in FUNCTIONS:
            parsed_unit.transfer, parsed_unit.gain_factor, fires_at_zero = FUNCTIONS[get_keyword(tokens[0])]
            parsed_unit.default_threshold, parsed_unit.tie_breaker = 0, tokens[0] if fires_at_zero else None
            if not (tokens := tokens[1].items):
                self._raise_error("the sum is missing between the brackets", parsed_unit.name)
        self._check_arithmetic(tokens)
        relations = [token for token in tokens if token.kind in RELATIONS]
        if relations and parsed_unit.transfer != "step":
            self._raise_error(
                f"write the sum minus the threshold, as in {parsed_unit.transfer}(a + b - 1.5)", relations[0]
            )
        if len(relations) > 1:
            self._raise_error("a unit has one threshold, so a range needs two units", relations[1])
        if relations and relations[0].kind in ("==", "!="):
            self._raise_error("a unit can only test whether its sum reaches a threshold: write >=", relations[0])
        right_side = tokens[tokens.index(relations[0]) + 1 :] if relations else ()
        if len(right_side) == 1 and re.fullmatch(r"(?:θ|theta)\w*|threshold", get_keyword(right_side[0])):
            self._raise_error(
                f"{right_side[0].text} has no value; add a line: {right_side[0].text} = ...", right_side[0]
            )
        for coefficient, name in pairwise(right_side[:3]):
            if (
                coefficient.kind == "number"
                and coefficient.end < name.start
                and (is_name(name) or name.kind == "group")
            ):
                self._raise_error(f"put # before a comment, or * if {coefficient.text} is the weight of this", name)
        node = parse_comparison(self._document, tokens, self._parse_signal)
        sides, threshold = node.value.sides, Fraction(0)
        is_lower_bound = not relations or relations[0].kind[0] == ">"
        for side, is_positive in zip(sides, [is_lower_bound, not is_lower_bound], strict=False):
            threshold += -side.constant if is_positive else side.constant
            for position, weight in side.weights.items():
                if (operand := node.operands[position]).operator != "name":
                    message = "a unit cannot multiply its inputs; write a weight as in 2*a, or add a line such as w = 2"
                    self._raise_error(message, operand.operands[0].value[0])
                parsed_unit.terms.append((operand.value[0], weight if is_positive else -weight, operand.value[1]))
        if not relations:
            parsed_unit.bias = -threshold
            if is_bipolar:
                self._raise_error("compare the sum with a threshold, as in a + b >= 2", tokens[-1])
            return
        parsed_unit.settings["threshold"], parsed_unit.transfer = threshold, "sign" if is_bipolar else "step"
        if (relations[0].kind in (">", "<")) != is_bipolar:
            parsed_unit.tie_breaker = relations[0]

    def _check_arithmetic(self, tokens: Tokens) -> None:
        """Raise a specific error for the first of `tokens` that cannot appear in a weighted sum or its comparison."""
        for group in iterate_token_lists(tokens):
            for token in group:
                if token.kind in _ARITHMETIC_KINDS and (group is tokens or token.kind not in RELATIONS):
                    continue
                if token.kind == "=" and group[-1].kind != "number":
                    self._raise_error(f"write the unit as a weighted sum and a threshold, as in {EXAMPLE}", token)
                if token.text in ("=>", "="):
                    self._raise_error("write >= before the threshold", token)
                if token.kind == ",":
                    self._raise_error(f"join a unit's inputs with +, and name its inhibitors as in {EXAMPLE}", token)
                if token.kind in RELATIONS:
                    self._raise_error(f"each comparison is a unit with a line of its own, as in {EXAMPLE}", token)
                if token.kind in ("not", "prime", "bar") and not RELATIONS.isdisjoint(other.kind for other in tokens):
                    self._raise_error(
                        "a synapse cannot negate: write unless a for an inhibitor, or -a for weight -1", token
                    )
                self._raise_error(f"{token.text} is logic, and a net is made of units, such as {EXAMPLE}", token)

    def _parse_signal(self, tokens: Tokens, index: int) -> tuple[Node, int]:
        """Return a node for the name at `index` with its delay, and the index after it."""
        token = tokens[index]
        if token.kind == "group" and len(token.items) in (1, 2) and is_name(token.items[0]):
            node, end = self._parse_signal(token.items, 0)
            if end == len(token.items):
                return node, index + 1
        if not is_name(token):
            self._raise_error("expected the name of an input or a unit", token)
        has_time = index + 1 < len(tokens) and tokens[index + 1].kind in ("group", "time")
        time_offset = get_time_offset(tokens[index + 1]) if has_time else 0
        if time_offset is None and get_keyword(token) in NAMED_FUNCTIONS:
            self._raise_error(f"each {token.text}(...) is a unit, so give this one a line and a name of its own", token)
        if time_offset is None:
            suggestion = f"the functions are {', '.join(TRANSFERS)}, and a delay is written as in {token.text}(t-1)"
            self._raise_error(f"{token.text} is not a function: {suggestion}", token)
        if time_offset > self._unit.time_offset:
            self._raise_error(f"this reads the future; write {self._unit.name.text}(t) from {token.text}(t-1)", token)
        return Node("name", (), (token, self._unit.time_offset - time_offset)), index + 1 + has_time

    def _parse_vetoes(self, tokens: Tokens, opening: Token, allows_list: bool) -> None:
        """Add the inhibitors in `tokens`, which follow the keyword `opening`.

        With `allows_list`, `or` and commas separate them.
        """
        if len(tokens) == 1 and tokens[0].kind == "group":
            tokens, allows_list = tokens[0].items, True
        for part in split_tokens(tokens, {"or", ","} if allows_list else set())[0]:
            if not part:
                self._raise_error(f"the name of an inhibitor is missing after {opening.text}", opening)
            node, end = self._parse_signal(part, 0)
            if (remaining := part[end:]) and " ".join(map(get_keyword, remaining)) not in _ACTIVE_PHRASES:
                suggestion = "any one inhibitor vetoes, so list them as in unless a or b; other conditions need a unit"
                suggestion = (
                    "put 'or' between inhibitors, and # before a comment" if is_name(remaining[0]) else suggestion
                )
                self._raise_error(suggestion, remaining[0])
            self._unit.vetoes.append(node.value)


def _strip_connectives(tokens: Tokens) -> Tokens:
    """Return `tokens` without the trailing comma or `with` that precedes the next clause."""
    while len(tokens) > 1 and get_keyword(tokens[-1]) in (",", "with") or len(tokens) == 1 and tokens[0].kind == ",":
        tokens = tokens[:-1]
    return tokens


def _find_next_and(tokens: Tokens, start: int) -> int | None:
    """Return the index of the `&` that ends `~h` or `~h(t-1)` at `start`, or None."""
    return next((index for index in range(start + 2, min(start + 4, len(tokens))) if tokens[index].kind == "and"), None)
