"""Comparisons with a number, such as `2a + b - c >= 2`, in which + and - are exact arithmetic."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

from mplogic.spec.text.document import Document, Token, split_tokens
from mplogic.spec.text.operator_spellings import BINARY, RELATIONS
from mplogic.spec.text.tree import Comparison, Node, Sum

Items = Sequence[Token]
FactorParser = Callable[[Items, int], tuple[Node, int]]
"""Parses the Boolean operand at an index, and returns its node and the index after it."""

_SIGNS = frozenset({"plus", "minus"})
_LOGICAL = BINARY - _SIGNS - {"times"}
_MAX_FRACTION_BITS = 1200
"""Maximum bit length of a numerator or denominator. Any floating-point weight fits, and long products stay cheap."""


def has_numeric_comparison(items: Items) -> bool:
    """Return whether `items` contain an inequality with a number, or `==` or `!=` with only a number on one side."""
    parts, operators = split_tokens(items, _LOGICAL)
    for index, operator in enumerate(operators):
        sides = parts[index : index + 2]
        if operator.kind in ("==", "!="):
            if any(side and all(t.kind in ("number", "minus", "slash") for t in side) for side in sides):
                return True
        elif operator.kind in RELATIONS and any(token.kind == "number" for side in sides for token in side):
            return True
    return False


def iterate_logical_tokens(items: Items) -> Iterator[Token]:
    """Yield every token in `items` and their nested groups, except + and * used as arithmetic."""
    pending = [(items, False)]
    while pending:
        items, within_sum = pending.pop()
        for part in split_tokens(items, {","})[0]:
            is_arithmetic = (
                within_sum or any(token.kind in RELATIONS for token in part) and has_numeric_comparison(part)
            )
            pending.extend((token.items, is_arithmetic) for token in part if token.kind == "group")
            yield from (token for token in part if not (is_arithmetic and token.kind in ("plus", "times")))


def parse_comparison(document: Document, items: Items, parse_factor: FactorParser) -> Node:
    """Return the "compare" node for `items`, a chain of sums separated by relations."""
    sides, relations = split_tokens(items, RELATIONS)
    if len(relations) > 1 and not any(
        {r.kind for r in relations} <= direction for direction in ({"<", "<="}, {">", ">="})
    ):
        raise document.create_error(
            "a chain of comparisons must have one direction, as in 1 <= a + b <= 2", relations[1].start
        )
    reader = _SumParser(document, parse_factor)
    sums = [reader.parse_sum(side, items[0]) for side in sides]
    return Node("compare", reader.operands, Comparison(sums, [relation.kind for relation in relations]))


def _is_sum(token: Token) -> bool:
    """Return whether `token` is a parenthesized arithmetic expression."""
    kinds = {item.kind for item in token.items}
    return token.kind == "group" and kinds.isdisjoint(_LOGICAL | {","}) and not kinds.isdisjoint(_SIGNS | {"number"})


class _SumParser:
    """Parses the sides of one comparison, and collects their Boolean `operands`."""

    def __init__(self, document: Document, parse_factor: FactorParser) -> None:
        self.operands: list[Node] = []
        self._document, self._parse_factor = document, parse_factor

    def parse_sum(self, items: Items, context_token: Token) -> Sum:
        """Parse `items` as a weighted sum. An empty sum is reported at `context_token`."""
        weights: dict[int, Fraction] = {}
        constant = Fraction(0)
        pending = self._split_terms(items, Fraction(1), context_token)
        while pending:
            term, scale = pending.pop()
            weight, factors, nested_sum = self._parse_term(term, scale)
            if nested_sum:
                pending += self._split_terms(nested_sum.items, weight, nested_sum)
            elif factors:
                weights[len(self.operands)] = weight
                self.operands.append(factors[0] if len(factors) == 1 else Node("and", factors))
            else:
                constant = self._check_magnitude(constant + weight, term[0])
        return Sum(weights, constant)

    def _split_terms(self, items: Items, scale: Fraction, context_token: Token) -> list[tuple[Items, Fraction]]:
        """Return the terms of the sum `items`, each with `scale` times its sign, in reverse order."""
        parts, signs = split_tokens(items, _SIGNS)
        if not parts[-1]:
            raise self._document.create_error("a term is missing in this sum", (signs or [context_token])[-1].start)
        terms, sign = [], scale
        for part, previous in zip(parts, [None, *signs], strict=True):
            sign = -sign if previous and previous.kind == "minus" else sign
            if part:
                terms.append((part, sign))
                sign = scale
        return terms[::-1]

    def _parse_term(self, items: Items, weight: Fraction) -> tuple[Fraction, list[Node], Token | None]:
        """Return `weight` times the term's coefficient, its Boolean factors, and its parenthesized sum or None.

        A term has either factors or a parenthesized sum.
        """
        factors: list[Node] = []
        nested_sum, index = None, 0
        if items[0].kind in ("times", "slash") or items[-1].kind in ("times", "slash"):
            raise self._document.create_error(
                "a factor is missing in this term; write a weight as in -2*a", items[-1].start
            )
        while index < len(items):
            token, previous = items[index], items[index - 1].kind if index else "times"
            if previous == "slash" and (token.kind != "number" or not Fraction(token.text)):
                raise self._document.create_error("a divisor must be a nonzero number", token.start)
            if token.kind in ("times", "slash") and previous not in ("times", "slash"):
                index += 1
            elif token.kind == "number" and previous in ("times", "slash"):
                weight = self._check_magnitude(
                    weight * Fraction(token.text) ** (-1 if previous == "slash" else 1), token
                )
                index += 1
            elif token.kind == "number" or (factors and previous != "times" and items[index - 1].end < token.start):
                raise self._document.create_error("+, - or * is missing before this", token.start)
            elif _is_sum(token) and (number := self._parse_number(token)) is not None:
                weight, index = self._check_magnitude(weight * number, token), index + 1
            elif _is_sum(token) and not nested_sum:
                nested_sum, index = token, index + 1
            else:
                factor, end = self._parse_factor(items, index)
                self._check_no_sum(items[index:end])
                factors.append(factor)
                index = end
        if nested_sum and factors:
            raise self._document.create_error(
                "a sum can be multiplied only by a number; for OR write |", nested_sum.start
            )
        return weight, factors, nested_sum

    def _parse_number(self, group: Token) -> Fraction | None:
        """Return the value of a `group` such as `(-2)` or `(1/2)`, or None if it is not a number."""
        try:
            is_simple = len(group.items) <= 4 and [token.kind for token in group.items].count("number") <= 2
            return Fraction(self._document.normalized[group.start + 1 : group.end - 1]) if is_simple else None
        except ValueError, ZeroDivisionError:
            return None

    def _check_no_sum(self, items: Items) -> None:
        """Reject `~(a + b)` and `((a + b))`, in which + would silently change from addition to OR."""
        for token in items:
            inner = token
            while inner.kind == "group" and len(inner.items) == 1:
                inner = inner.items[0]
            if inner.kind == "group" and _is_sum(inner):
                raise self._document.create_error("within a comparison + adds; for OR write |", inner.start)

    def _check_magnitude(self, number: Fraction, token: Token) -> Fraction:
        """Return `number`, or raise an error at `token` if it exceeds `_MAX_FRACTION_BITS`."""
        if max(abs(number.numerator), number.denominator).bit_length() > _MAX_FRACTION_BITS:
            raise self._document.create_error(
                "this number is too large or has too many digits for a weight", token.start
            )
        return number
