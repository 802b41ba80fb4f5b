"""Names in a listing that are not signals: numbers such as `w1 = 1`, and functions such as `f(s) = step(s - 2)`."""

import re
from bisect import bisect
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from mplogic.base import limits
from mplogic.base.messages import format_list
from mplogic.formats.native.listing import syntax
from mplogic.formats.native.listing.descriptions import build_statement
from mplogic.formats.native.listing.tokenizer import Tokens, get_keyword, is_name
from mplogic.spec.text.arithmetic import parse_comparison
from mplogic.spec.text.document import Document, Token, iterate_token_lists, split_tokens
from mplogic.spec.text.operator_spellings import RELATIONS
from mplogic.spec.text.subscripts import normalize_subscript
from mplogic.spec.text.tree import Node

_MAX_FUNCTION_LENGTH = 200
"""The maximum characters in the body of a function, which is copied for each call."""
_OPERATOR_KINDS = frozenset({"plus", "minus", "times", "slash"})
_NUMERIC_KINDS = _OPERATOR_KINDS | {"number", "group"}
_PARAMETER_NAME = re.compile(r"(?i)(?P<weight>[wv]|weights?)\w{0,4}|(?:θ|t|b|bias|threshold)\w{0,3}")


@dataclass
class Definition[Value]:
    name: Token
    value: Value
    is_used: bool = False


class Scope[Value]:
    """Definitions by name. A name may be defined again for each unit, either always before its use or always after."""

    def __init__(self) -> None:
        self._definitions: dict[str, list[Definition[Value]]] = {}
        self._follows_use: dict[str, bool] = {}

    def __contains__(self, name: str) -> bool:
        return bool(self) and _normalize_name(name) in self._definitions

    def __bool__(self) -> bool:
        return bool(self._definitions)

    def __iter__(self) -> Iterator[Definition[Value]]:
        return (definition for definitions in self._definitions.values() for definition in definitions)

    def add_definition(self, name: Token, value: Value) -> None:
        """Define `name`. Call this in the order of the text."""
        self._definitions.setdefault(_normalize_name(name.text), []).append(Definition(name, value))

    def resolve_name(self, name: str, offset: int) -> Value:
        """Return the value of `name` where it is used at `offset`. The first call for a name must be its first use."""
        definitions = self._definitions[key := _normalize_name(name)]
        index = bisect(definitions, offset, key=lambda definition: definition.name.start)
        index -= not self._follows_use.setdefault(key, index == 0)
        definition = definitions[max(0, min(index, len(definitions) - 1))]
        definition.is_used = True
        return definition.value

    def check_redefinitions(self, document: Document) -> None:
        """Raise if a name is in use, but one of its definitions is not."""
        for definition in self:
            if not definition.is_used and _normalize_name(definition.name.text) in self._follows_use:
                message = f"{definition.name.text} is defined twice, and no unit uses this definition"
                raise document.create_error(message, definition.name.start)


def _normalize_name(name: str) -> str:
    return re.sub("^(?:[Tt]heta|[Θϑ])", "θ", normalize_subscript(name))


class NamedValues:
    """Removes the definitions of numbers and functions from the statements, and substitutes them into the rules."""

    def __init__(self, document: Document, statements: list[Tokens]) -> None:
        self._document = document
        self.numbers = Scope[Fraction]()
        self._functions = Scope[tuple[str, Tokens]]()
        """The parameter and the body of each function."""
        called_names = {
            tokens[2].text
            for tokens in statements
            if len(tokens) > 3 and tokens[1].kind == "=" and tokens[3].kind == "group"
        }
        self.statements = [
            tokens
            for tokens in statements
            if not self._add_numbers(tokens) and not self._add_function(tokens, called_names)
        ]
        """The statements that are left."""

    def _add_numbers(self, tokens: Tokens) -> bool:
        """Define the names in `w1 = w2 = 1`, and return True, unless `tokens` are another statement."""
        if len(tokens) < 3 or tokens[1].kind not in ("=", ":") or get_keyword(tokens[0]) in syntax.SETTING_KEYWORDS:
            return False
        *names, value = split_tokens(tokens, {"=", ":"})[0]
        if not value or not all(len(name) == 1 and is_name(name[0]) for name in names):
            return False
        for token in (token for items in iterate_token_lists(value) for token in items):
            if token.kind not in _NUMERIC_KINDS and not (is_name(token) and token.text in self.numbers):
                return False
        number = self._evaluate_tokens(self._substitute_numbers(value, 0))
        for [name] in names:
            self.numbers.add_definition(name, number)
        return True

    def _add_function(self, tokens: Tokens, called_names: Collection[str]) -> bool:
        """Define `f(s) = ...` or `def f(s): return ...`, and return True, if f is one of `called_names`."""
        tokens = tokens[get_keyword(tokens[0]) == "def" :]
        if len(tokens) < 4 or tokens[0].text not in called_names or tokens[2].kind not in ("=", ":"):
            return False
        if (
            tokens[1].kind != "group"
            or len(tokens[1].items) != 1
            or tokens[-1].end - tokens[2].end > _MAX_FUNCTION_LENGTH
        ):
            return False
        body = tokens[3 + (get_keyword(tokens[3]) == "return") :]
        self._functions.add_definition(tokens[0], (tokens[1].items[0].text, body))
        return True

    def expand_rule(self, tokens: Tokens) -> Tokens:
        """Return the rule `tokens`, which start at a keyword such as `=`, without named numbers and functions."""
        if len(tokens) > 2 and is_name(tokens[1]) and tokens[2].kind == "group":
            if len(tokens) > 3 and tokens[3].kind == "=":  # y = f(s) = 1 if s >= 2 else 0
                tokens = tokens[3:]
            elif tokens[1].text in self._functions:
                parameter, body = self._functions.resolve_name(tokens[1].text, tokens[1].start)
                if not re.search(r"\w", self._document.quote_tokens(tokens[2])):
                    raise self._document.create_error("the sum is missing between the brackets", tokens[2].start)
                body = self._substitute_argument(body, parameter, tokens[2], 0)
                return [
                    tokens[0],
                    *self._substitute_numbers(body, 0, tokens[1].start),
                    *self._substitute_numbers(tokens[3:], 0),
                ]
        return self._substitute_numbers(tokens, 0)

    def _substitute_argument(self, body: Tokens, parameter: str, argument: Token, depth: int) -> Tokens:
        def substitute_token(token: Token) -> Token:
            if token.kind != "group":
                return argument if is_name(token) and token.text == parameter else token
            self._check_depth(depth, token)
            items = self._substitute_argument(token.items, parameter, argument, depth + 1)
            return Token("group", token.text, token.start, token.end, items)

        return list(map(substitute_token, body))

    def _substitute_numbers(self, tokens: Tokens, depth: int, offset: int | None = None) -> Tokens:
        """Return `tokens` with one number token for each named number, and for each signed factor as in `b * -1`.

        Names are resolved at `offset`, or else where they stand.
        """
        if not self.numbers and not any(
            token.kind == "group" or previous.kind == "times" and token.kind in ("minus", "plus")
            for previous, token in pairwise([*tokens[:1], *tokens])
        ):
            return tokens
        result: list[Token] = []
        for token, next_token in zip(tokens, [*tokens[1:], None], strict=False):
            previous = result[-1].kind if result else ""
            parts = [token]
            if token.kind == "group":
                self._check_depth(depth, token)
                items = self._substitute_numbers(token.items, depth + 1, offset)
                parts = [Token("group", token.text, token.start, token.end, items)]
                is_number = all(item.kind in _OPERATOR_KINDS | {"number"} for item in items)
                if is_number and any(map(is_name, token.items)) and previous not in ("word", "name"):
                    parts = [_make_number(self._evaluate_tokens(items), token)]
            elif is_name(token) and not (next_token and next_token.kind in ("=", "time")):
                is_keyword = get_keyword(token) == "threshold" and previous not in RELATIONS | _OPERATOR_KINDS
                is_call = next_token and next_token.kind == "group" and get_keyword(token) in syntax.FUNCTIONS
                parts = parts if is_keyword or is_call else self._resolve_word(token, offset or token.start)
            if (
                parts[0].kind == "number"
                and previous in ("minus", "plus")
                and result[-2:-1]
                and result[-2].kind == "times"
            ):
                sign = -1 if result.pop().kind == "minus" else 1
                parts[0] = _make_number(sign * Fraction(parts[0].text), parts[0])
            elif parts[0].kind == "number" and is_name(token) and previous == "word" and result[-1].text[-1].isdigit():
                result.append(Token("times", "*", token.start, token.start))  # x1 w1
            result += parts
        return result

    def _resolve_word(self, token: Token, offset: int) -> list[Token]:
        """Return the number that `token` names, a number and a signal for `w1x1` or `x1w1`, or else `token`."""
        if token.text in self.numbers:
            return [_make_number(self.numbers.resolve_name(token.text, offset), token)]
        if match := re.fullmatch(r"(\D+[\d₀-₉]+)([^\W\d_]\w*)", token.text):
            for weight, source in match.groups(), match.groups()[::-1]:
                if weight in self.numbers:
                    number = _make_number(self.numbers.resolve_name(weight, offset), token)
                    signal = Token("word", source, token.start, token.end)
                    return [number, Token("times", "*", token.start, token.start), *self._resolve_word(signal, offset)]
        return [token]

    def _evaluate_tokens(self, tokens: Tokens) -> Fraction:
        def reject_factor(items: Tokens, index: int) -> tuple[Node, int]:
            raise self._document.create_error("expected a number", items[index].start)

        return parse_comparison(self._document, tokens, reject_factor).value.sides[0].constant

    def _check_depth(self, depth: int, token: Token) -> None:
        if depth > limits.LISTING_NESTING:
            location = self._document.get_location(token.start)
            limits.check_limit(depth, limits.LISTING_NESTING, "brackets within brackets", location)

    def find_unused_thresholds(self) -> list[Definition[Fraction]]:
        """Return the definitions such as `θ = 2` that no rule names, in the order of the text."""
        unused = [
            item for item in self.numbers if not item.is_used and re.fullmatch(syntax.THRESHOLD_NAME, item.name.text)
        ]
        return sorted(unused, key=lambda definition: definition.name.start)

    def build_implied_unit(self) -> Tokens:
        """Return the statement of the unit y that w1, w2, ... and a threshold or bias describe, or no tokens."""
        names = {_normalize_name(item.name.text).lower(): item.name for item in self.numbers}
        weights = [names.pop(f"w{index}") for index in range(1, len(names) + 1) if f"w{index}" in names]
        synapses = [(f"x{index}", weight.text) for index, weight in enumerate(weights, 1)]
        if names.keys() == {"w0", "x0"}:
            synapses, threshold = [*synapses, (names["x0"].text, names["w0"].text)], "0"
        elif names.keys() in ({"b"}, {"bias"}):
            synapses, threshold = [*synapses, ("1", names.popitem()[1].text)], "0"
        elif len(names) == 1 and re.fullmatch(syntax.THRESHOLD_NAME, min(names)):
            threshold = names.popitem()[1].text
        else:
            return ()
        self._document.notes["implied"] = "the weights were read as one unit y, with w1 on the input x1 and so on"
        return build_statement("y", synapses, threshold, weights[0].start) if weights else ()

    def check_unused_numbers(self, signals: Collection[str], values: Collection[tuple[str, float]]) -> None:
        """Raise if a number has the name of one of `signals`, or is unused and not among `values`. Note unused ones."""
        self.numbers.check_redefinitions(self._document)
        self._functions.check_redefinitions(self._document)
        for definition in self.numbers:
            name, value = definition.name, definition.value
            if name.text in signals:
                raise self._document.create_error(f"{name.text} is both a signal and a number", name.start)
            parameter = _PARAMETER_NAME.fullmatch(_normalize_name(name.text))
            entry = ("weight", value) if parameter and parameter["weight"] else ("threshold", abs(value))
            if not definition.is_used and not (parameter and (entry[0], float(entry[1])) in values):
                message = f"{name.text} is a number that no unit uses; name it in a rule, as in w1*a + w2*b >= θ"
                raise self._document.create_error(message, name.start)
        if unused := list(dict.fromkeys(item.name.text for item in self.numbers if not item.is_used)):
            self._document.notes["unused"] = f"no rule uses the {format_list('name', unused)}"


def _make_number(value: Fraction, token: Token) -> Token:
    return Token("number", str(value), token.start, token.end)
