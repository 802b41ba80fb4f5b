"""The Verilog tokenizer and token stream."""

import re
from functools import cached_property

from mplogic.base.errors import InputError
from mplogic.formats.netlists.verilog import keywords
from mplogic.formats.source_file import SourceFile

TOKEN = re.compile(
    r"""[^\W\d][\w$]*+ | [;,=\n](?!=)
    | //[^\n]*+ | /\*.*?(?:\*/|\Z)
    | \(\*(?!(?:\s|/\*.*?\*/)*+\)) (?:"(?:[^"\\\n]|\\.)*+" | /\*.*?(?:\*/|\Z) | //[^\n]*+ | [^*] | \*(?!\)))*+ (?:\*\))?
    | `timescale[ \t]++[0-9]++[ \t]*+[munpf]?s[ \t]*+/[ \t]*+[0-9]++[ \t]*+[munpf]?s\b | `default_nettype[ \t]++\w++
    | `file_push[ ][^\n]*+\n | `file_pop\n
    | (?:[0-9][0-9_]*+[ \t]*+)?'[sS]?[bodhBODH][ \t]*+[\w?]++ | [0-9][0-9_]*+(?:\.[0-9]++)?
    | \\\S++ | [`$]\w++ | "(?:[^"\\\n]|\\.)*+"?
    | [=!]==? | <<<? | >>>? | [<>]= | && | \|\| | ~[&|^] | \^~ | \*\* | \+\+ | -- | \S | \n""",
    re.VERBOSE | re.DOTALL,
)
INCLUDE_MARKERS = ("`file_push ", "`file_pop\n")
"""The Yosys preprocessor puts these around the text of each file, the main file included."""
_NO_EFFECT_DIRECTIVE = re.compile(r"`(?:timescale\s.*|default_nettype\s.*|celldefine|endcelldefine|resetall)")
_TRANSLATE_PRAGMA = re.compile(r"/[/*]\s*(?:synopsys|synthesis)\s*translate_(off|on)\b")
_INIT_ATTRIBUTE = re.compile(r"\binit\s*=")
END = ""


class NotStructuralError(InputError):
    """The text is outside the subset of gates, assignments and simple registers. Yosys may still accept it."""


def _is_trivia(lexeme: str) -> bool:
    """Return whether `lexeme` is a comment, a complete attribute, or a directive that does not affect the logic."""
    if lexeme[0] == "`":
        return lexeme.startswith(INCLUDE_MARKERS) or bool(_NO_EFFECT_DIRECTIVE.fullmatch(lexeme))
    return lexeme.startswith(("//", "/*")) or (lexeme.startswith("(*") and lexeme.endswith("*)"))


class TokenStream:
    """A cursor over the tokens of `file`, or of its `preprocessed` text, without trivia.

    `lexemes` and `lines` hold each token's text and line number, and `position` is the index of the next token.
    """

    def __init__(self, file: SourceFile, preprocessed: str | None = None) -> None:
        self.file = file
        self.text = "\n".join(file.lines) if preprocessed is None else preprocessed
        self.position = 0
        self.lexemes: list[str] = []
        self.lines: list[int] = []
        self.included_indices: set[int] = set()
        """These tokens come from an included file. Their line number is that of the include directive."""
        self.init_attribute_line: int | None = None
        """This is the line of an `init` attribute, which sets the start values of Yosys's flip-flops, or None."""
        line, include_depth, line_count = 1, 0, len(file.lines)
        for lexeme in TOKEN.findall(self.text):
            if lexeme == "\n":
                line += include_depth < 2 and line < line_count
            elif lexeme[0] in "/(`" and _is_trivia(lexeme):
                if lexeme.startswith("/*") and not lexeme.endswith("*/", 2):
                    raise file.make_error("this comment is never closed: '*/' is missing", line)
                if pragma := _TRANSLATE_PRAGMA.match(lexeme):
                    self.lexemes.append(f"`translate_{pragma[1]}")
                    self.lines.append(line)
                elif lexeme[0] == "(" and _INIT_ATTRIBUTE.search(lexeme):
                    self.init_attribute_line = line
                if lexeme.startswith(INCLUDE_MARKERS):
                    include_depth += 1 if lexeme.startswith("`file_push") else -1
                elif include_depth < 2:
                    line = min(line + lexeme.count("\n"), line_count)
            else:
                if include_depth > 1:
                    self.included_indices.add(len(self.lexemes))
                self.lexemes.append(lexeme)
                self.lines.append(line)
        self.lexemes += [END] * 3  # Padding, so that lookahead needs no bounds check.
        self.lines += (self.lines[-1:] or [1]) * 3

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        """The start and end offsets of each token in `text`."""
        matches = (match for match in TOKEN.finditer(self.text) if match[0] != "\n")
        return [match.span() for match in matches if not _is_trivia(match[0]) or _TRANSLATE_PRAGMA.match(match[0])]

    @property
    def line(self) -> int:
        return self.lines[self.position]

    def peek_token(self, offset: int = 0) -> str:
        return self.lexemes[self.position + offset]

    def consume_token(self) -> str:
        """Consume and return the next token, or return `END` at the end of the file."""
        lexeme = self.lexemes[self.position]
        self.position += lexeme != END
        return lexeme

    def accept_token(self, *expected: str) -> str:
        """Consume and return the next token if it is in `expected`. Otherwise return ""."""
        lexeme = self.lexemes[self.position]
        if lexeme not in expected:
            return ""
        self.position += 1
        return lexeme

    def expect_token(self, expected: str) -> None:
        if not self.accept_token(expected):
            raise self.make_syntax_error(repr(expected))

    def parse_identifier(self) -> str:
        """Consume an identifier, and return it without the backslash of an escaped identifier."""
        lexeme = self.lexemes[self.position]
        if not is_identifier(lexeme):
            raise self.make_syntax_error("a name")
        self.position += 1
        return lexeme.removeprefix("\\")

    def parse_index(self) -> int:
        if not re.fullmatch("[0-9]{1,18}", self.peek_token()):
            raise self.make_syntax_error("a plain number as an index")
        return int(self.consume_token())

    def skip_past(self, *terminators: str) -> str:
        """Consume tokens through the first of `terminators`, and return it. Raise if the module ends first."""
        while (lexeme := self.consume_token()) not in terminators:
            if lexeme == END or lexeme == "endmodule":
                self.position -= lexeme != END
                raise self.make_syntax_error(repr(terminators[0]))
        return lexeme

    def skip_delay(self) -> None:
        """Skip an optional delay such as `#2`, which affects only simulation timing."""
        if self.accept_token("#") and self.consume_token() == "(":
            self.skip_past(")")

    def make_syntax_error(self, expected: str) -> NotStructuralError:
        actual = repr(self.peek_token()) if self.peek_token() else "the end of the file"
        return NotStructuralError(f"expected {expected}, but found {actual}", self.file.get_location(self.line))

    def make_unsupported_error(self, construct: str, line: int | None = None) -> NotStructuralError:
        return NotStructuralError(
            f"{construct} is beyond gate-level Verilog", self.file.get_location(line or self.line)
        )


def is_identifier(lexeme: str) -> bool:
    first = lexeme[:1]
    return (first.isalpha() or first == "_" or (first == "\\" and lexeme != "\\")) and lexeme not in keywords.VERILOG
