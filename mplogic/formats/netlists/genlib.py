"""Parse genlib, the cell library format of SIS and ABC.

The grammar follows ABC's reader (`mioRead.c` and `mioParse.c`). Line breaks are whitespace, and an identifier in a
formula is always one pin, so `CD` is not a product.
"""

import operator
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mplogic.formats.netlists.formulas import BINARY_OPERATORS, FormulaText
from mplogic.formats.source_file import SourceFile

_GATE_START = re.compile(r"(?m)^[ \t]*+(?:GATE|LATCH)\s++\S++\s++[-+.0-9]\S*+\s++[^\s=]++\s*+=")
_GATE_FIELDS = re.compile(r"\s++(\S++)\s++(\S++)\s++([^\s=;]++)\s*+=([^;=]*+);")
_WORD = re.compile(r"\S++")
_PIN_NAME = re.compile(r"[\w$][\w$.\[\]<>]*+")
_FORMULA_TOKEN = re.compile(rf"(?P<name>{_PIN_NAME.pattern})|\S")
_TIMING = r"(?:\s++[-+]?(?:[0-9]++[.,]?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?(?!\S))*+"
_PIN_FIELDS = re.compile(rf"\s++(\S++)(?:\s++(?:INV|NONINV|UNKNOWN)(?!\S))?{_TIMING}")
_LATCH_FIELDS = {"SEQ": re.compile(r"(?:\s++\S++){3}"), "CONTROL": _PIN_FIELDS, "CONSTRAINT": _PIN_FIELDS}
_CONSTANTS = {"0": False, "1": True, "CONST0": False, "CONST1": True}
_GATE_FUNCTIONS = {"or": operator.or_, "xor": operator.xor, "and": operator.and_}
_OPERATOR_WORDS = ("and", "or", "not", "xor", "nand", "nor", "xnor")


class Gate(NamedTuple):
    """A `GATE` or `LATCH` statement."""

    name: str
    area: str
    output: str
    postfix: list[str]
    """The formula in postfix order."""
    declared_pins: list[str]
    """The names in its `PIN` statements, where `*` stands for all pins."""
    is_latch: bool
    line: int

    @property
    def formula_pins(self) -> tuple[str, ...]:
        """The pin names in the formula, in order of first use."""
        return tuple(dict.fromkeys(word for word in self.postfix if _PIN_NAME.match(word) and word not in _CONSTANTS))

    @property
    def pins(self) -> tuple[str, ...]:
        """The inputs, in the order of the `PIN` statements if those name them."""
        if not self.declared_pins or "*" in self.declared_pins:
            return self.formula_pins
        return tuple(dict.fromkeys(self.declared_pins))


def is_genlib(file: SourceFile) -> bool:
    """Return whether a line of `file` starts a `GATE` or `LATCH` statement, whatever the file's extension."""
    return bool(_GATE_START.search(FormulaText(file).text))


def parse_gates(file: SourceFile) -> list[Gate]:
    """Return the gates and latches of `file`. Timing is parsed, but not returned.

    >>> (gate,) = parse_gates(SourceFile("or.genlib", b"GATE or2 1 Y=A+CD; PIN * NONINV 1 999 1 0 1 0"))
    >>> gate.pins, compute_truth_table(gate).tolist()
    (('A', 'CD'), [0, 1, 1, 1])
    """
    return _Parser(file).parse_gates()


def compute_truth_table(gate: Gate) -> np.ndarray:
    """Return the gate's output for each row of `gate.pins`, the first of which is the most significant bit."""
    rows = np.arange(1 << len(gate.pins))
    columns = {pin: (rows >> bit & 1).astype(bool) for bit, pin in enumerate(reversed(gate.pins))}
    columns |= {word: np.full(len(rows), value) for word, value in _CONSTANTS.items()}
    stack: list[np.ndarray] = []
    for word in gate.postfix:
        if word in BINARY_OPERATORS:
            stack.append(_GATE_FUNCTIONS[BINARY_OPERATORS[word][1]](stack.pop(), stack.pop()))
        else:
            stack.append(~stack.pop() if word == "!" else columns[word])
    return stack[0].view(np.uint8)


class _Parser:
    def __init__(self, file: SourceFile) -> None:
        self._source = FormulaText(file)
        self._text = self._source.text
        self._offset = 0

    def parse_gates(self) -> list[Gate]:
        """Return every `GATE` and `LATCH` of the text, with its declared pins."""
        gates: list[Gate] = []
        while word := _WORD.search(self._text, self._offset):
            keyword, self._offset = word[0], word.end()
            if keyword in ("GATE", "LATCH"):
                fields = self._parse_fields(_GATE_FIELDS, word, f"a name, an area and a formula: {keyword} inv 1 Y=!A;")
                name, area, output = fields[1].strip('"'), fields[2], fields[3]
                postfix = [*self._source.parse_formula(self._iterate_tokens(*fields.span(4)), fields.end(4), "pin")]
                line = self._source.find_line(word.start())
                gates.append(Gate(name, area, output, postfix, [], keyword == "LATCH", line))
            elif keyword == "PIN" and gates:
                gates[-1].declared_pins.append(self._parse_fields(_PIN_FIELDS, word, "a pin name or *")[1])
            elif keyword in _LATCH_FIELDS and gates and gates[-1].is_latch:
                self._parse_fields(_LATCH_FIELDS[keyword], word, f"the fields of {keyword}")
            elif keyword != ".end":
                expected = "GATE, LATCH or PIN" if gates else "GATE or LATCH"
                raise self._source.make_error(
                    f"expected {expected}, but found {keyword!r}; a comment starts with #", word.start()
                )
        return gates

    def _parse_fields(self, pattern: re.Pattern[str], keyword: re.Match[str], expected: str) -> re.Match[str]:
        """Consume and return the match of `pattern` after `keyword`. `expected` describes it in the error message."""
        if not (fields := pattern.match(self._text, self._offset)):
            raise self._source.make_error(f"after {keyword[0]}, expected {expected}", keyword.start())
        self._offset = fields.end()
        return fields

    def _iterate_tokens(self, start: int, stop: int) -> Iterator[re.Match[str]]:
        """Yield the tokens of the formula `text[start:stop]`. Reject function calls and operators that are words."""
        for token in _FORMULA_TOKEN.finditer(self._text, start, stop):
            is_call = len(token[0]) > 1 and self._text[token.end()] == "("
            if is_call or token[0].lower() in _OPERATOR_WORDS:
                raise self._source.make_error(f"{token[0]!r} is not a genlib operator; use ! * + or ^", token.start())
            yield token
