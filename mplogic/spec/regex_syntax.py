"""Parse regular expressions over bits or letters: the regular subset of Python's syntax, with spaces ignored."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from mplogic.base import limits
from mplogic.base.errors import InputError, Location
from mplogic.base.messages import format_list, format_option
from mplogic.spec.text.operator_spellings import normalize_characters

EPSILON_SIGNS = "εϵɛєλΛ"
EMPTY_SET_SIGNS = "∅Øø⌀Φφϕ"

_TOKEN = re.compile(r"\(\?:|\[\^?[\w\s-]*\]|\{[0-9,\s]*\}|\S")
_BOUNDS = re.compile(r"\{([0-9]{0,18})(,?)([0-9]{0,18})\}")
_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_OPERATORS = {
    **dict.fromkeys(EPSILON_SIGNS, "ε"),
    **dict.fromkeys(EMPTY_SET_SIGNS, "∅"),
    **dict.fromkeys("Σ∑", "."),
    **dict.fromkeys("∪⋃∨", "|"),
}
"""The canonical token for each textbook sign."""
_SIGN_NAME = re.compile(r"(?i)(?<![^\W\d])(?:epsilon|eps|lambda|sigma)(?![^\W\d])|(?<=\s)(?:or|union)(?=\s)")
_MAX_RANGE_LENGTH = 100
_OTHER_SYMBOL = " "
"""Represents all other letters in a pattern that has only one."""


class Symbols(NamedTuple):
    """Matches one symbol in `allowed`.

    On every node, `optional` is whether it matches the empty string, and `size` is its size with repeats expanded.
    """

    allowed: str
    optional: bool = False
    size: int = 1


class Concatenation(NamedTuple):
    items: tuple[Node, ...]
    optional: bool
    size: int


class Alternation(NamedTuple):
    branches: tuple[Node, ...]
    optional: bool
    size: int


class Repeat(NamedTuple):
    """Matches `body` one or more times, or also zero times if `optional`."""

    body: Node
    optional: bool
    size: int


Node = Symbols | Concatenation | Alternation | Repeat


class _Token(NamedTuple):
    text: str
    offset: int
    symbols: str
    """The symbol itself, or the members of a character class. Empty for an operator."""


class Pattern(NamedTuple):
    branches: list[tuple[bool, Node]]
    """The top-level alternatives, each as (whether ^ anchors it to the first step, its node)."""
    notes: tuple[str, ...]
    alphabet: str
    """The symbols. With one input, they are what 0 and 1 represent; otherwise each symbol has its own input."""
    inputs: tuple[str, ...]


def parse_pattern(pattern: str, inputs: Sequence[str] | None = None) -> Pattern:
    """Parse `pattern`. `inputs` names the one input of a pattern over 0 and 1, or is the alphabet of one over letters.

    >>> parse_pattern("^(0|1)").branches
    [(True, Symbols(allowed='01', optional=False, size=1))]
    """
    if not isinstance(pattern, str) or not pattern.strip():
        raise InputError(
            f"pattern must be text over 0 and 1 or over letters, such as 10*1 or (a|b)*abb, got {pattern!r}"
        )
    limits.check_limit(len(pattern), 10 * limits.REGEX_SIZE, "characters in a regular expression")
    tokens = _tokenize_pattern(pattern, inputs or ())
    used_symbols = sorted({symbol for token in tokens for symbol in token.symbols})
    _check_spelled_operators(pattern, tokens, used_symbols, inputs or ())
    notes = _check_infix_plus(pattern, tokens)
    if set(used_symbols) <= {"0", "1"} and len(inputs or "x") == 1:
        alphabet, names = "01", tuple(inputs or "x")
    else:
        names = tuple(inputs or used_symbols)
        if set(used_symbols) - set(names) or any(len(name) != 1 for name in names):
            raise InputError(
                f"{format_option('inputs')} names the one input of a pattern over 0 and 1, or else lists every letter "
                f"of the "
                f"alphabet; this pattern has the {format_list('symbol', used_symbols, 20)}"
            )
        alphabet = "".join(names) if names[1:] else _OTHER_SYMBOL + names[0]
        if names[1:]:
            notes.append(f"each letter has an input, and exactly one is on at each step: {', '.join(names)}")
    return Pattern(_Parser(pattern, tokens, alphabet).parse_branches(), tuple(notes), alphabet, names)


def _tokenize_pattern(pattern: str, inputs: Collection[str]) -> list[_Token]:
    """Split `pattern` into tokens. A textbook sign such as Σ is an operator, unless `inputs` lists it as a letter."""
    operators = {sign: operator for sign, operator in _OPERATORS.items() if sign not in inputs or not sign.isalpha()}
    tokens = []
    for match in _TOKEN.finditer(normalize_characters(pattern)):
        text = re.sub(r"(?<!\d)\s|\s(?![\s\d])", "", match[0])  # {1 2} must not become {12}
        symbols = _expand_symbols(text)
        is_valid = all(x not in operators and not unicodedata.decomposition(x).startswith("<su") for x in symbols)
        tokens.append(_Token(operators.get(text, text), match.start(), symbols if is_valid else ""))
    return tokens


def _find_infix_tokens(tokens: Sequence[_Token], texts: Collection[str]) -> list[int]:
    """Return the indices of the `tokens` whose text is in `texts` and that have an operand on each side."""
    return [
        index
        for index in range(1, len(tokens) - 1)
        if tokens[index].text in texts
        and tokens[index - 1].text not in ("(", "(?:", "|", "^")
        and tokens[index + 1].text[0] not in ")|$*+?{"
    ]


def _replace_tokens(pattern: str, tokens: Sequence[_Token], indices: Sequence[int], replacement: str) -> str:
    """Return `pattern` with `replacement` substituted for each of the one-character `tokens` at `indices`."""
    offsets = {tokens[index].offset for index in indices}
    return "".join(replacement if offset in offsets else character for offset, character in enumerate(pattern))


def _check_spelled_operators(
    pattern: str, tokens: Sequence[_Token], symbols: Sequence[str], inputs: Collection[str]
) -> None:
    """Reject letters that may spell an operator, such as U or `eps`, unless `inputs` lists them."""
    alphabet = format_option("inputs", ",".join(symbols))
    for match in _SIGN_NAME.finditer(pattern):
        if not set(match[0]) <= set(inputs):
            raise InputError(
                f"{match[0]!r} is ambiguous: for the operator, write its sign (ε, Σ or |); "
                f"for a sequence of letters, give {alphabet}",
                Location(column=match.start() + 1, excerpt=pattern),
            )
    candidates = _find_infix_tokens(tokens, {"U", "u"} - set(inputs))
    is_only_one_of_case = {"U": sum(map(str.isupper, symbols)) == 1, "u": sum(map(str.islower, symbols)) == 1}
    for letter, offset, _ in (tokens[index] for index in candidates):
        if is_only_one_of_case[letter] or pattern[offset - 1].isspace() and pattern[offset + 1].isspace():
            union = _replace_tokens(pattern, tokens, candidates, "|")
            raise InputError(
                f"{letter} is ambiguous: for a union, write {union}; for the letter {letter}, give {alphabet}",
                Location(column=offset + 1, excerpt=pattern),
            )


def _check_infix_plus(pattern: str, tokens: Sequence[_Token]) -> list[str]:
    """Reject a + that is written like a textbook's union. Return the notes for any other + between operands."""
    candidates = _find_infix_tokens(tokens, {"+"})
    if not candidates or any(token.text in ("|", "(?:") for token in tokens):
        return []
    depths = list(accumulate((token.text == "(") - (token.text == ")") for token in tokens))
    for index in candidates:
        before, plus, after = tokens[index - 1 : index + 2]
        has_union_operand = before.text in ("*", "ε", "∅") or after.text in ("ε", "∅")
        if depths[index] > 0 or has_union_operand or pattern[plus.offset - 1].isspace():
            union, repeat = (_replace_tokens(pattern, tokens, candidates, text) for text in ("|", "{1,}"))
            repeat = "{1,} after a symbol or group" if has_union_operand else repeat
            raise InputError(
                f"+ is ambiguous: for a union, write {union}; for one or more, write {repeat}",
                Location(column=plus.offset + 1, excerpt=pattern),
            )
    return ["+ was read as one or more, as in Python; write a choice with |"]


def _expand_symbols(token: str) -> str:
    """Return the symbols that `token` names: itself, or the members of its character class. Empty for an operator."""
    if token[0] != "[":
        return token if token.isalnum() else ""

    def expand_range(span: re.Match[str]) -> str:
        limits.check_limit(ord(span[2]) - ord(span[1]), _MAX_RANGE_LENGTH, "letters in a range")
        return "".join(map(chr, range(ord(span[1]), ord(span[2]) + 1))) or "-"

    members = re.sub(r"(\w)-(\w)", expand_range, "".join(token[1:-1].removeprefix("^").split()))
    return members if members.isalnum() else ""


class _Parser:
    def __init__(self, pattern: str, tokens: Sequence[_Token], alphabet: str) -> None:
        self._pattern, self._alphabet = pattern, alphabet
        self._tokens = [_Token("", len(pattern), ""), *reversed(tokens)]

    @property
    def _lookahead(self) -> str:
        return self._tokens[-1].text

    def _accept_token(self, *texts: str) -> bool:
        """Consume the next token if its text is one of `texts`, and return whether it was."""
        return self._lookahead in texts and bool(self._tokens.pop())

    def _get_location(self) -> Location:
        """Return the location of the next token."""
        return Location(column=self._tokens[-1].offset + 1, excerpt=self._pattern)

    def _check_size(self, size: int) -> int:
        """Return `size`, or raise `LimitError` if it exceeds `limits.REGEX_SIZE`."""
        limits.check_limit(
            size, limits.REGEX_SIZE, "symbols in the pattern once its repeats are written out", self._get_location()
        )
        return size

    def parse_branches(self) -> list[tuple[bool, Node]]:
        """Parse the entire pattern, and return the value of `Pattern.branches`."""
        branches: list[tuple[bool, Node]] = []
        offsets = []
        while not branches or self._accept_token("|"):
            offsets.append(self._tokens[-1].offset)
            branches.append((self._accept_token("^"), self._parse_concatenation(0)))
            self._accept_token("$")
        if self._lookahead:
            raise InputError(
                "this ) closes no group" if self._lookahead == ")" else "nothing can follow $", self._get_location()
            )
        self._check_size(sum(node.size for _, node in branches))
        self._check_anchors(branches, offsets)
        return branches

    def _check_anchors(self, branches: Sequence[tuple[bool, Node]], offsets: Sequence[int]) -> None:
        """Reject an unanchored alternative that matches the empty string, since it would match at every step."""
        unanchored = {offset: node for (anchored, node), offset in zip(branches, offsets, strict=True) if not anchored}
        for offset, node in unanchored.items():
            if node.optional:
                pieces = pairwise([0, *unanchored, len(self._pattern)])
                anchored_pattern = "^".join(self._pattern[start:end] for start, end in pieces)
                raise InputError(
                    "the pattern matches the empty string, so it is ambiguous: matched against the end of the input, "
                    f"it is always on (write ^.* for that); to match the whole input, write {anchored_pattern}",
                    Location(column=offset + 1, excerpt=self._pattern),
                )

    def _parse_concatenation(self, depth: int) -> Node:
        items = []
        while self._lookahead not in ("", "|", ")", "$"):
            items.append(self._parse_quantifier(self._parse_atom(depth)))
        return self._create_concatenation(items)

    def _create_concatenation(self, items: list[Node]) -> Node:
        if len(items) == 1:
            return items[0]
        size = self._check_size(1 + sum(item.size for item in items))
        return Concatenation(tuple(items), all(item.optional for item in items), size)

    def _parse_atom(self, depth: int) -> Node:
        """Parse a symbol, a character class or a group. `depth` is the number of enclosing groups."""
        location = self._get_location()
        token, _, members = self._tokens.pop()
        if token in ("(", "(?:"):
            limits.check_limit(depth + 1, limits.REGEX_NESTING, "groups within groups", location)
            return self._parse_group(depth + 1, location)
        if members:
            return Symbols("".join(x for x in self._alphabet if (x in members) != token.startswith("[^")))
        if token in (".", "∅"):
            return Symbols(self._alphabet if token == "." else "")
        if token == "ε":
            return self._create_concatenation([])
        if token in _QUANTIFIERS or token[0] == "{":
            raise InputError(f"{token} has nothing to repeat", location)
        if token == "^":
            raise InputError("^ can only begin the pattern, or one of its outermost alternatives", location)
        raise InputError(
            f"{token!r} is not allowed in a pattern: use 0 1 or letters, . [ab] | * + ? {{m,n}} ( ) ^ and $", location
        )

    def _parse_group(self, depth: int, opening: Location) -> Node:
        """Parse the remainder of a group whose opening parenthesis, at `opening`, has been consumed."""
        branches = [self._parse_concatenation(depth)]
        while self._accept_token("|"):
            branches.append(self._parse_concatenation(depth))
        if self._lookahead == "$":
            raise InputError("$ can only end the pattern, or one of its outermost alternatives", self._get_location())
        if not self._accept_token(")"):
            raise InputError("this group is never closed", opening)
        if len(branches) == 1:
            return branches[0]
        symbol_sets = [branch.allowed for branch in branches if isinstance(branch, Symbols)]
        if len(symbol_sets) == len(branches):
            return Symbols("".join(x for x in self._alphabet if x in "".join(symbol_sets)))
        size = self._check_size(1 + sum(branch.size for branch in branches))
        return Alternation(tuple(branches), any(branch.optional for branch in branches), size)

    def _parse_quantifier(self, body: Node) -> Node:
        """Return `body` with the quantifier that follows it, if any, applied."""
        if self._lookahead not in _QUANTIFIERS and self._lookahead[:1] != "{":
            return body
        min_count, max_count = _QUANTIFIERS.get(self._lookahead) or self._parse_bounds()
        self._check_size((body.size + 1) * (min_count if max_count is None else max_count))
        self._tokens.pop()
        self._accept_token("?")  # a lazy quantifier matches at the same steps
        if self._lookahead in _QUANTIFIERS or self._lookahead[:1] == "{":
            raise InputError("a repeat cannot be repeated without parentheses around it", self._get_location())
        if max_count is None:
            return self._create_concatenation(
                [*[body] * (min_count - 1), Repeat(body, body.optional or not min_count, body.size + 1)]
            )
        return self._create_concatenation(
            [body] * min_count + [Alternation((body,), True, body.size + 1)] * (max_count - min_count)
        )

    def _parse_bounds(self) -> tuple[int, int | None]:
        """Return the minimum and maximum count of the next token, `{m,n}`. A maximum of None is unbounded."""
        match = _BOUNDS.fullmatch(self._lookahead)
        if not match or not (match[1] or match[2]) or (match[3] and not match[2]):
            raise InputError("a counted repeat is {n}, {m,n}, {m,} or {,n}", self._get_location())
        min_count = int(match[1] or 0)
        max_count = int(match[3]) if match[3] else None if match[2] else min_count
        if max_count is not None and max_count < min_count:
            raise InputError(f"the repeat asks for at least {min_count} but at most {max_count}", self._get_location())
        return min_count, max_count
