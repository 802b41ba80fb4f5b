"""Parse the Boolean formulas of SIS and ABC, which genlib and EQN share. An identifier is always one signal."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.formats.source_file import SourceFile

BINARY_OPERATORS = {"+": (1, "or"), "|": (1, "or"), "^": (2, "xor"), "*": (3, "and"), "&": (3, "and")}
"""The precedence and the gate of each operator."""
_NEGATIONS = ("!", "~")


class FormulaText:
    """The `text` of `file` without comments and line-continuation backslashes. Offsets refer to that text."""

    def __init__(self, file: SourceFile) -> None:
        self._file = file
        lines = [re.split("#|//", line, maxsplit=1)[0].rstrip().removesuffix("\\") for line in file.lines]
        self.text = "\n".join(lines)
        self._line_starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def find_line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def make_error(self, message: str, offset: int) -> InputError:
        line = self.find_line(offset)
        return self._file.make_error(message, line, offset - self._line_starts[line - 1] + 1)

    def parse_formula(self, tokens: Iterable[re.Match[str]], stop: int, noun: str) -> Iterator[str]:
        """Yield the formula that ends at the offset `stop` in postfix order. Adjacent operands are a product.

        Each of `tokens` is an operand if it has the group `name`. `noun` is the term for an operand in error messages.
        """
        pending: list[str] = []
        needs_operand = True

        def pop_operators(precedence: int) -> Iterator[str]:
            while pending and pending[-1] != "(":
                if pending[-1] != "!" and BINARY_OPERATORS[pending[-1]][0] < precedence:
                    return
                yield pending.pop()

        for token in tokens:
            word = token[0]
            if not needs_operand and (token["name"] or word in ("(", *_NEGATIONS)):
                yield from pop_operators(BINARY_OPERATORS["*"][0])
                pending.append("*")
                needs_operand = True
            if token["name"]:
                yield word
                needs_operand = False
            elif word in ("(", *_NEGATIONS):
                pending.append("(" if word == "(" else "!")
                if len(pending) > limits.NESTING:
                    location = self._file.get_location(self.find_line(token.start()))
                    limits.check_limit(len(pending), limits.NESTING, "nested operators", location)
            elif word == "'" and not needs_operand:
                yield "!"
            elif word in BINARY_OPERATORS and not needs_operand:
                yield from pop_operators(BINARY_OPERATORS[word][0])
                pending.append(word)
                needs_operand = True
            elif word == ")" and not needs_operand and "(" in pending:
                yield from pop_operators(0)
                pending.pop()
            else:
                expected = f"a {noun} name, '!' or '('" if needs_operand else "an operator or ';'"
                raise self.make_error(f"expected {expected}, but found {word!r}", token.start())
        if needs_operand or "(" in pending:
            expected = f"a {noun} name" if needs_operand else "')'"
            raise self.make_error(f"expected {expected} before ';'", stop)
        yield from pop_operators(0)
