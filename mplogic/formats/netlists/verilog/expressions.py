"""Parse Verilog expressions into trees that are annotated with bit widths (IEEE 1364-2005, clause 5)."""

import re
from collections.abc import Generator, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from mplogic.base import limits
from mplogic.formats.netlists.verilog.tokens import TokenStream, is_identifier
from mplogic.net.interface import list_bit_indices

type Recursion[Result] = Generator[Any, Any, Result]
"""This generator yields each recursive call and is sent its result. See `run_trampoline`."""
BitRange = tuple[int, int] | None
"""A range is the left and right index of a vector, or None for a scalar."""


_PRECEDENCE_LEVELS = ["||", "&&", "|", "^ ~^ ^~", "&", "== != === !==", "< <= > >=", "<< >> <<< >>>", "+ -", "*"]
_PRECEDENCE = {
    operator: level for level, operators in enumerate(_PRECEDENCE_LEVELS, 1) for operator in operators.split()
}
_ASSOCIATIVE_OPERATORS = ("||", "&&", "|", "^", "&", "+")
_BOOLEAN_OPERATORS = ("||", "&&", "==", "!=", "===", "!==", "<", "<=", ">", ">=")
_UNARY_OPERATORS = ("~", "!", "-", "+", "&", "|", "^", "~&", "~|", "~^", "^~")
_NUMBER = re.compile(r"([0-9]{0,18})'([bodh])(\S+)")
_BITS_PER_DIGIT = {"b": 1, "o": 3, "h": 4}


class Bit(NamedTuple):
    vector: str
    bit_index: int

    def __str__(self) -> str:
        return f"{self.vector}[{self.bit_index}]"


class Expression(NamedTuple):
    """An expression tree node. `operator` is a Verilog operator, prefixed with "u" if unary, or one of the following.

    "wires" has signals as its operands, and "number" has "0", "1" and "x", both least significant first.
    "join" is a concatenation: its operands are the repeat count, then the parts, least significant first.
    Only unsized decimal numbers, and expressions that consist only of them, are signed.
    """

    operator: str
    operands: Sequence[Any]
    width: int
    signed: bool = False


def run_trampoline[Result](generator: Recursion[Result]) -> Result:
    """Return the result of `generator`, running its recursive calls on an explicit stack so that depth is unlimited."""
    stack, result = [generator], None
    while True:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as stop:
            stack.pop()
            if not stack:
                return stop.value
            result = stop.value


def get_literal_bits(number: Expression) -> str:
    """Return the bits of the literal `number`, least significant first. A leading x is extended to the full width."""
    bits = str(number.operands)
    return bits.ljust(number.width, "x") if bits[-1] == "x" else bits


def list_signals(name: str, bit_range: BitRange) -> list[Hashable]:
    """Return the signals of the scalar or vector `name`, least significant first."""
    return [name] if bit_range is None else [Bit(name, index) for index in list_bit_indices(*bit_range)]


class _Vector(Sequence[Hashable]):
    """The signals of a vector, created on demand."""

    def __init__(self, name: str, bit_indices: range) -> None:
        self._name, self._indices = name, bit_indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, key: Any) -> Any:
        selected = self._indices[key]
        return (
            [Bit(self._name, index) for index in selected] if isinstance(selected, range) else Bit(self._name, selected)
        )


class ExpressionParser:
    """Parses expressions from `tokens`. A name that is not in `ranges` is an implicit scalar wire."""

    def __init__(self, tokens: TokenStream, ranges: Mapping[str, BitRange]) -> None:
        self._tokens = tokens
        self._ranges = ranges

    def parse_expression(self) -> Expression:
        if self._tokens.peek_token(1) in (",", ")", ";") and is_identifier(self._tokens.peek_token()):
            return self._parse_signal_reference()
        return run_trampoline(self._parse_binary(0))

    def parse_target(self) -> Expression:
        """Parse the left side of an assignment, which ends before `=` or `<=`."""
        return (
            run_trampoline(self._parse_operand())
            if self._tokens.peek_token() == "{"
            else self._parse_signal_reference()
        )

    def _parse_binary(self, outer_precedence: int) -> Recursion[Expression]:
        """Parse an operand and the following operators above `outer_precedence`, which is 0 for all operators."""
        tokens = self._tokens
        left = self._parse_signal_reference() if is_identifier(tokens.peek_token()) else (yield self._parse_operand())
        while (precedence := _PRECEDENCE.get(tokens.peek_token(), 0)) > outer_precedence:
            operator, operands = tokens.consume_token(), [left]
            while operator:
                right = yield self._parse_binary(precedence)
                operands.append(right._replace(operator="u-", operands=[right]) if operator == "-" else right)
                kind = "+" if operator == "-" else operator
                operator = (
                    tokens.accept_token(kind, "-" if kind == "+" else kind) if kind in _ASSOCIATIVE_OPERATORS else ""
                )
            left = self._create_operation(kind, operands)
        if not outer_precedence and tokens.accept_token("?"):
            if_true = yield self._parse_binary(0)
            tokens.expect_token(":")
            if_false = yield self._parse_binary(0)
            return self._create_operation("?", [if_true, if_false])._replace(operands=[left, if_true, if_false])
        return left

    def _create_operation(self, operator: str, operands: list[Expression]) -> Expression:
        """Return the node for `operator` over `operands`, with its width and signedness."""
        sizing_operands = operands[:1] if operator in ("<<", ">>", "<<<", ">>>") else operands
        signed = all(operand.signed for operand in sizing_operands)
        if signed and operator in ("<", "<=", ">", ">=", ">>>"):
            raise self._tokens.make_unsupported_error(f"{operator} on signed numbers")
        if operator in _BOOLEAN_OPERATORS:
            return Expression(operator, operands, 1)
        return Expression(operator, operands, max([operand.width for operand in sizing_operands]), signed)

    def _parse_operand(self) -> Recursion[Expression]:
        """Parse a unary operation, a parenthesized expression, a concatenation or a number."""
        tokens = self._tokens
        if operator := tokens.accept_token(*_UNARY_OPERATORS):
            inner = (
                self._parse_signal_reference() if is_identifier(tokens.peek_token()) else (yield self._parse_operand())
            )
            if operator in ("~", "-"):
                return Expression("u" + operator, [inner], inner.width, inner.signed)
            return inner if operator == "+" else Expression("u" + operator, [inner], 1)
        if tokens.accept_token("("):
            inner = yield self._parse_binary(0)
            tokens.expect_token(")")
            return inner
        if tokens.accept_token("{"):
            return (yield self._parse_concatenation())
        return self._parse_number()

    def _parse_concatenation(self) -> Recursion[Expression]:
        """Parse a concatenation or replication after its opening brace."""
        tokens, repeat_count = self._tokens, 1
        parts: list[Expression] = []
        if is_replication := tokens.peek_token(1) == "{" and tokens.peek_token().isdigit():
            repeat_count = tokens.parse_index()
            tokens.consume_token()
        while not parts or tokens.accept_token(","):
            parts.append((yield self._parse_binary(0)))
            if parts[-1].signed:
                raise tokens.file.make_error("a number within { } needs a width, as in 1'b0", tokens.line)
        for _ in range(1 + is_replication):
            tokens.expect_token("}")
        return Expression(
            "join",
            [repeat_count, *reversed(parts)],
            self._validate_width(repeat_count * sum(part.width for part in parts)),
        )

    def _parse_signal_reference(self) -> Expression:
        """Parse an identifier with an optional bit select or part select."""
        tokens, line = self._tokens, self._tokens.line
        name = tokens.parse_identifier()
        bit_range = self._ranges.get(name)
        if tokens.accept_token("["):
            left = tokens.parse_index()
            right = tokens.parse_index() if tokens.accept_token(":") else left
            tokens.expect_token("]")
            if bit_range is None:
                raise tokens.file.make_error(f"{name!r} is not declared as a vector, so it takes no index", line)
            if (
                left not in list_bit_indices(*bit_range)
                or right not in list_bit_indices(*bit_range)
                or (left - right) * (bit_range[0] - bit_range[1]) < 0
            ):
                raise tokens.file.make_error(
                    f"{name!r} is declared as [{bit_range[0]}:{bit_range[1]}], which lacks these bits", line
                )
            bit_range = left, right
        wires = [name] if bit_range is None else _Vector(name, list_bit_indices(*bit_range))
        return Expression("wires", wires, len(wires))

    def _parse_number(self) -> Expression:
        """Consume an integer literal, and return it with its bits least significant first."""
        text = re.sub(r"[\s_]", "", self._tokens.peek_token().lower())
        is_bare_decimal = text.isascii() and text.isdigit()
        size, base, digit_text = (
            match.groups() if (match := _NUMBER.fullmatch(text)) else ("", "d", text * is_bare_decimal)
        )
        if base == "d" and re.fullmatch("[0-9]{1,4000}", digit_text):
            bits = f"{int(digit_text):b}"
        elif base != "d" and not digit_text.strip("0123456789abcdef"[: 1 << _BITS_PER_DIGIT[base]] + "xz?"):
            bits_per_digit = _BITS_PER_DIGIT[base]
            bits = "".join(
                "x" * bits_per_digit if digit in "xz?" else f"{int(digit, 16):0{bits_per_digit}b}"
                for digit in digit_text
            )
        else:
            raise self._tokens.make_syntax_error("a name, a number or a bracket")
        width = self._validate_width(int(size) if size else max(32, len(bits) + is_bare_decimal))
        self._tokens.consume_token()
        return Expression("number", bits[::-1][:width], width, is_bare_decimal)

    def _validate_width(self, width: int) -> int:
        if not width:
            raise self._tokens.make_unsupported_error("a value that has no bits")
        limits.check_limit(
            width, limits.VECTOR_BITS, "bits in one value", self._tokens.file.get_location(self._tokens.line)
        )
        return width
