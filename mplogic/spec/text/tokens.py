"""The lexer of expressions."""

import re
import unicodedata
from collections.abc import Collection, Iterator

from mplogic.base import limits
from mplogic.base.messages import format_option
from mplogic.spec.text.document import Document, Token, truncate_middle
from mplogic.spec.text.operator_spellings import KINDS, LATEX_SPACING, PHRASES, find_greek_letter

MACRON, OVERLINE = "\u0304", "\u0305"
BARS = {MACRON: MACRON, OVERLINE: OVERLINE, "\u033f": 2 * MACRON}
"""The combining marks that negate a letter. The last is a double bar."""

_SYMBOLS = sorted((s for s in KINDS if not re.fullmatch(r"\\?[^\W\d]+", s)), key=len, reverse=True)
_UPRIGHT = r"\\(?:text|math)[a-z]*\s*\{[^\Wⁿ]+\}"
_STAGE_SUBSCRIPT = r"_\{[ij][-+]\d\}"
"""Matches the index of an adjacent stage, as in the carry `C_{i+1}`. It stays in the name unchanged."""
_SUBSCRIPT = rf"_\{{\s*(?:{_UPRIGHT}|[^\Wⁿ]+(?:,[^\Wⁿ]+)*)\s*\}}|_{_UPRIGHT}|{_STAGE_SUBSCRIPT}"
_LAYOUT_ENVIRONMENTS = (
    r"(?:(?:fl)?align(?:ed)?(?:at)?|array|tabular|eqnarray|equation|gather(?:ed)?|multline|split|(?:display)?math)"
)
"""The LaTeX environments that only lay formulas out. Others, such as `cases`, change their meaning."""
_INPUT_LIST = r"[A-Za-z]\d?(?:, ?[A-Za-z]\d?)++"
_FRACTIONS = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞⅟↉"
"""These are word characters to `re`, but never part of a name."""
_TOKEN = re.compile(
    "|".join(
        f"(?P<{name}>{pattern})"
        for name, pattern in {
            # a VHDL comment, or a Markdown code fence, whose backticks were normalized to primes
            "line_comment": r"(?<![^\n;])[^\S\n]*+(?:--+(?=\s)[^\n]*|'''\w*+[^\S\n]*+(?=\n|\Z))",
            # an exercise's number or instruction, or the delay of a Verilog assign
            "label": r"(?<![^\n]) *+(?:\d\d?[.)]|\(?[a-z]\)|\(\d\d?\)) *+(?=[^\W\d]\w*+ ?(?:\([\w, ]*+\))? *=[^=>])"
            r"|(?<![^\n])(?:(?:[Ss]implify|[Mm]inimi[sz]e|Let):? +|化简:? *)(?=[A-Za-z(~!¬$\\])"
            r"|(?<=assign )#(?:\d+|\([\d, ]*\))",
            "space": r",(?= *then\b)|[^\S\n]+|\\[^\S\n]*\n|\\[,;:! ()\[\]]|\\(?:label|tag)\{[^{}]*\}"
            rf"|\\begin\{{(?:array|tabular|alignat\*?|alignedat)\}}\{{[lcr|\d "
            rf"]*\}}|\\(?:begin|end)\{{{_LAYOUT_ENVIRONMENTS}\*?\}}",
            "newline": r"\n|\\\\(?:\s*&)?",
            "comment": r"(?:#|//|%)[^\n]*|/\*(?s:.*?)(?:\*/|\Z)",
            "terms": r"(?:[Σ∑Π∏π]|\\(?:sum|Sigma|prod|Pi)|(?i:sum|sigma|prod(?:uct)?|pi)(?!\[))"
            rf"\s*+(?:_?\{{?(?:{_INPUT_LIST}|dc|[mMdDφΦ])\}}?)?"
            r"(?=\s*+(?:\\left)?\\?[(\[{]\s*+(?:[\d)]|[mMd]_?\{?[\d₀-₉]))",
            "phrase": rf"(?i:{'|'.join(PHRASES)})\b",
            "time": r"_\{\s*[tnk]\s*[-+]\s*\d+\s*\}|\^\{\s*[tn]\s*[-+]\s*\d+\s*\}|ⁿ⁺¹|\^?⁺|\^\{\+\}|\^\+",
            "word": rf"(?:[^\W\dⁿ{_FRACTIONS}]|\\_)"
            rf"(?:(?!_\{{|_\\text|_\\math)[^\Wⁿ{_FRACTIONS}]|[\u0300-\u036f\u0900-\u0e4e]|\\_|\[\d+\])*+"
            f"(?:{_SUBSCRIPT})?",
            "symbol": r"\^~(?=\s)|&\s*=(?!=)|" + "|".join(map(re.escape, _SYMBOLS)).replace(r"|\.|", r"|\.(?!\d)|"),
            "number": r"[0-9]+(?:\.[0-9]+)?|(?<![\w)\]}'\u0304\u0305.])\.[0-9]+",
            "overbar": rf"\\(?:bar|overline)\s*\{{\s*[A-Za-z]\s*\}}(?:_\d+|_[A-Za-z]|{_SUBSCRIPT})",
            "styled": r"\\(?:text[a-z]{0,2}|math[a-z]{2,3}|operatorname|mbox)\s*\{\s*(?:[^\Wⁿ]|\\_)+\s*\}(?:_\d+)?",
            "command": rf"\\[A-Za-z]+(?:_\d+|{_SUBSCRIPT})?",
            "other": r"(?s:.)",
        }.items()
    )
)
_CHINESE_OPERATOR = re.compile(
    "(" + "|".join(sorted((s for s in KINDS if s >= "一" and s not in "真假"), key=len, reverse=True)) + ")"
)
_BETWEEN_LETTERS = re.compile(r"(?<![A-Za-z])[A-Za-z]\d{0,9}([一-鿿]{1,4})[A-Za-z](?![A-Za-z])")
_LETTER_AND_NUMBER = re.compile(r"[A-Za-z][0-9]*")
_LETTER_AS_OPERATOR = re.compile(r"[A-Z](?:v[A-Z])+|[p-t](?:[vV][p-t])+|[P-T](?:V[P-T])+|[A-Za-z]Λ[A-Za-zΛ]*|Λ[A-Za-z]")
"""Matches words in which the letter v or Λ may be a substitute for ∨ or ∧."""
_SUGGESTIONS = {
    "$": "write ^ for XOR",
    '"': "leave the quotes out; a name is letters, digits and _",
    OVERLINE: "a bar goes over one letter; for a longer one write (A + B)'",
    MACRON: "a bar goes over one letter; for a longer one write (A + B)'",
    "¯": "write A' or ~A for NOT",
    "‾": "write A' or ~A for NOT",
    "∀": "quantifiers are not Boolean logic",
    "∃": "quantifiers are not Boolean logic",
    "…": "write every term out",
    **dict.fromkeys(_FRACTIONS, "write a fraction as a decimal number, such as 0.5"),
}


def tokenize_text(document: Document, start: int, declared_inputs: Collection[str]) -> list[Token]:
    """Return the tokens from offset `start` on, without whitespace and comments."""
    return _Lexer(document, declared_inputs).scan_tokens(start)


def has_bar(word: str) -> bool:
    """Return whether `word` contains a combining overbar, which negates a letter."""
    return not word.isascii() and not BARS.keys().isdisjoint(unicodedata.normalize("NFD", word))


class _Lexer:
    """Matches `_TOKEN`, and passes each match to the method `_scan_<group name>`, which yields the final tokens."""

    def __init__(self, document: Document, declared_inputs: Collection[str]) -> None:
        self._document = document
        self._text = text = document.normalized
        self._tokens: list[Token] = []
        self._declared_inputs = set(declared_inputs)
        self._names = set(declared_inputs)
        if not text.isascii():  # a defined name may contain an operator character
            self._names |= set(re.findall(r"(?<!\w)(\w++)\s*+(?:\([^()]*+\)\s*+)?=(?![=>])", text)) - KINDS.keys()
        # `x_t` and `Q^n` denote the current step only beside `x_{t-1}` and `Q^{n+1}`.
        subscript, superscript = (
            re.search(r"_\{\s*([tnk])\s*[-+]", text),
            re.search(r"\^[{(]\s*([tn])\s*\+\s*1|ⁿ", text),
        )
        self._time_subscript = subscript and f"_{subscript[1]}"
        self._time_superscript = superscript and re.compile(r"ⁿ(?!⁺)|\^(?:[tn](?![\d_a-z])|\{[tn]\}|\([tn]\+1\))")
        self._has_symbols = bool(re.search(r"[&|~!]", re.sub(r"(?:#|//).*", "", text)))
        self._has_sets = document.is_latex or "∩" in text or "∪" in text
        self._has_definitions = "=" in text
        self._is_verilog = bool(re.search(r"(?<![^\n;])[ \t]*+(?:assign|wire|logic) [^\n=;]*+=", text))
        self._has_or = "|" in text or "+" in text

    def scan_tokens(self, offset: int) -> list[Token]:
        """Return the tokens of the text from `offset` to its end."""
        text, tokens = self._text, self._tokens
        while offset < len(text):
            if (
                text[offset] == " " and offset and text[offset - 1] not in "\n;"
            ):  # fast path for the most common token, a space within a statement
                offset += 1
                continue
            if self._time_superscript and (match := self._time_superscript.match(text, offset)):
                tokens.append(Token("time", match[0], offset, match.end(), steps=int("+" in match[0])))
                offset = match.end()
                continue
            match = _TOKEN.match(text, offset)
            assert match, "any character is a token of the kind 'other'"
            if match.lastgroup in ("space", "line_comment", "label"):
                offset = match.end()
                continue
            token = Token(match.lastgroup or "", match[0], offset, match.end())
            tokens.extend(getattr(self, f"_scan_{token.kind}")(token))
            offset = token.end
        return tokens

    @property
    def _starts_statement(self) -> bool:
        return not self._tokens or self._tokens[-1].kind in ("newline", "end")

    def _scan_newline(self, token: Token) -> Iterator[Token]:
        yield token

    def _scan_phrase(self, token: Token) -> Iterator[Token]:
        token.kind = PHRASES.get(token.text.lower(), "iff")  # the default is for İ and ı, which match i
        yield token

    def _scan_terms(self, token: Token) -> Iterator[Token]:
        """Yield the Σ or Π that opens a term list, with "m", "M" or "d" as its text."""
        subscript = re.sub(r"(?i)\\?(?:sum|sigma|product|prod|pi)|[\s_{}Σ∑Π∏π]", "", token.text)
        is_sum = re.match(r"[Σ∑]|\\?[sS]", token.text)
        if "," in subscript:  # Σ_{A,B,C}(1, 3) names its inputs
            token.items, subscript = [Token("name", name, token.start, token.end) for name in subscript.split(",")], ""
        token.text = "d" if subscript not in ("", "m", "M") else "m" if is_sum else "M"
        yield token

    def _scan_comment(self, token: Token) -> Iterator[Token]:
        """Yield nothing, but reject a comment that is unterminated or whose marker may be meant as an operator."""
        text, is_trailing = token.text, not self._starts_statement
        if text.startswith("/*") and not text[2:].endswith("*/"):
            raise self._document.create_error("this comment is never closed; end it with */", token.start)
        if is_trailing and text[0] == "%" and not self._document.is_latex:
            raise self._document.create_error(
                "% is not an operator; write ^ for XOR, or # before a comment", token.start
            )
        # ABEL and CUPL write OR as #, and data sheets end an active-low name with it.
        if is_trailing and not self._has_or and re.fullmatch(r"#(?:[\s#!&(]*+[A-Za-z]\d*\b[\s);]*+)++", text):
            raise self._document.create_error(
                "# starts a comment: write | for OR, or // before this comment", token.start
            )
        if is_trailing and not self._has_definitions and re.fullmatch(r"//\s*[~!¬]?[A-Za-z]\d*\s*", text):
            raise self._document.create_error("// starts a comment: write || for OR", token.start)
        if is_trailing and re.match(r"#\s*[&|^+)]", text) and self._tokens[-1].end == token.start:
            raise self._document.create_error("# starts a comment, and cannot be part of a name", token.start)
        yield from ()

    def _scan_time(self, token: Token) -> Iterator[Token]:
        number = re.search(r"([-+])\s*(\d+)", token.text)
        token.steps = int(number[1] + self._check_digit_count(number[2], token)) if number else 1
        yield token

    def _scan_symbol(self, token: Token) -> Iterator[Token]:
        """Yield the operator `token` with its kind resolved. Reject one that means something else in this notation."""
        if token.text[0] == "&" and token.text[-1] == "=":
            if not self._document.is_latex and "\\\\" not in self._text:
                raise self._document.create_error("a name is defined once, with =", token.start)
            token.text = "="
        if token.text == "~" and self._document.is_latex:
            raise self._document.create_error(
                r"in LaTeX ~ is a space: write \neg for NOT, or leave it out", token.start
            )
        if token.text == "^" and self._has_sets and re.match(r"[cC]\b|c[A-Z]", self._text[token.end : token.end + 2]):
            token.text, token.end = "^{c}", token.end + 1
        if token.text == "^" and self._document.is_latex:
            raise self._document.create_error(
                r"in LaTeX ^ is a superscript: write \oplus for XOR and \overline for NOT", token.start
            )
        if token.text == "^" and self._is_verilog and self._text.startswith("~", token.end):
            token.text, token.end = "^~", token.end + 1
        token.kind = KINDS.get(token.text, "xnor")
        yield token

    def _scan_number(self, token: Token) -> Iterator[Token]:
        self._check_digit_count(token.text, token)
        if re.match(r"(?i)'[bdho][\dxz]", self._text[token.end : token.end + 3]):
            raise self._document.create_error("a signal is one bit, so a constant is 1'b0 or 1'b1", token.start)
        if exponent := re.match(r"[eE][-+]?\d+", self._text[token.end : token.end + 8]):
            message = f"{token.text}{exponent[0]} may be a power of ten or a weight on a name"
            raise self._document.create_error(
                f"{message}: write the number out, or {token.text}*{exponent[0]}", token.start
            )
        yield token

    def _check_digit_count(self, digits: str, token: Token) -> str:
        """Return `digits`, or raise an error at `token` if there are more than `limits.NUMBER_DIGITS`."""
        if len(digits) > limits.NUMBER_DIGITS:
            raise self._document.create_error(f"a number has at most {limits.NUMBER_DIGITS} digits", token.start)
        return digits

    def _scan_word(self, token: Token) -> Iterator[Token]:
        """Yield the tokens that the word `token` stands for: a name, keyword or constant, and any time offset."""
        word = token.text
        if _LETTER_AND_NUMBER.fullmatch(word):
            yield token
            return
        if "\\" in word or "{" in word:
            stem, *index = re.split(f"({_STAGE_SUBSCRIPT})", word)
            word = re.sub(r"\\[a-z]+|[\\{}\s]", "", stem).replace(",", "_") + "".join(index)
        if word[0].isdecimal():  # in \mathbf{1}
            if word not in ("0", "1"):
                raise self._document.create_error("a name starts with a letter", token.start)
            yield Token("number", word, token.start, token.end)
            return
        if word[0] == "_" and self._text[token.start - 1 : token.start] in ("}", ")", "'"):
            raise self._document.create_error(
                r"a subscript goes next to its letter, as in x_1' or \overline{x_1}", token.start
            )
        if word not in self._names and _LETTER_AS_OPERATOR.fullmatch(word):
            suggestion = f"write ∨ for OR and ∧ for AND, or list {truncate_middle(word)} in {format_option('inputs')}"
            raise self._document.create_error(suggestion, token.start)
        if not word.isascii():
            word = unicodedata.normalize("NFC", word)
            if word not in self._names and word not in KINDS and _CHINESE_OPERATOR.search(word):
                if "{" in token.text or "\\" in token.text:
                    raise self._document.create_error("put a space between the operator and this name", token.start)
                yield from self._scan_chinese(token)
                return
            if word not in self._names and (between := _BETWEEN_LETTERS.search(word)):
                suggestion = f"write 与, 或, 非, 异或 or 蕴含, or list the name in {format_option('inputs')}"
                raise self._document.create_error(f"{between[1]} is not an operator; {suggestion}", token.start)
        if self._time_subscript and word.endswith(self._time_subscript) and len(word) > 2:
            yield Token("word", word[:-2], token.start, token.end)
            yield Token("time", word[-2:], token.end, token.end)
            return
        if word == "的非" and not (self._tokens and self._tokens[-1].kind == "close"):
            raise self._document.create_error("put brackets around the operand of 的非", token.start)
        kind = "word" if word in self._declared_inputs else KINDS.get(word.lower(), "word")
        yield Token(kind, word, token.start, token.end)

    def _scan_chinese(self, token: Token) -> Iterator[Token]:
        """Split `token` at its Chinese operators, since Chinese is written without spaces."""
        offset, parts = token.start, list(filter(None, _CHINESE_OPERATOR.split(token.text)))
        within_name = any(part not in KINDS and part not in self._names and part[0] >= "一" for part in parts)
        if within_name and self._has_symbols:
            message = f"{truncate_middle(token.text)} may be one name or {truncate_middle(' '.join(parts))}"
            raise self._document.create_error(
                f"{message}; add the spaces, or list the names in {format_option('inputs')}", offset
            )
        for part, next_part in zip(parts, [*parts[1:], ""], strict=True):
            if part == "非" and next_part >= "一" and next_part not in KINDS and next_part not in self._names:
                note = (
                    f"非{truncate_middle(next_part)} was read as NOT {truncate_middle(next_part)}; if it is one name, "
                    f"list it in "
                )
                note += format_option("inputs")
                self._document.notes.setdefault("非", note)
            if part.isascii() and part.isdigit():
                yield from self._scan_number(Token("number", part, offset, offset + len(part)))
            elif part[0].isalpha() or part[0] == "_":
                yield from self._scan_word(Token("word", part, offset, offset + len(part)))
            else:
                raise self._document.create_error("a name starts with a letter; add a space after the operator", offset)
            offset += len(part)

    def _scan_overbar(self, token: Token) -> Iterator[Token]:
        """Yield a "bar" token and the name, for a LaTeX overbar over a letter with a subscript."""
        yield Token("bar", r"\bar", token.start, token.start)
        yield from self._scan_word(token)

    def _scan_styled(self, token: Token) -> Iterator[Token]:
        """Yield the word inside a LaTeX font command. In a text font it is one name, never a product."""
        for word in self._scan_word(token):
            if word.kind == "word" and token.text.startswith((r"\text", r"\mathit", r"\mbox")):
                word.kind = "name"
            yield word

    def _scan_command(self, token: Token) -> Iterator[Token]:
        """Yield the operator or Greek letter of a LaTeX command, or nothing for a spacing command."""
        command, underscore, subscript = token.text.partition("_")
        if token.text in KINDS:
            yield Token(KINDS[command], command, token.start, token.end)
        elif letter := find_greek_letter(command):
            yield from self._scan_word(Token("word", letter + underscore + subscript, token.start, token.end))
        elif command in (r"\begin", r"\end"):
            raise self._document.create_error(
                "this LaTeX environment is not supported; use align or equation", token.start
            )
        elif not LATEX_SPACING.fullmatch(token.text):
            examples = r"\land, \lor, \neg, \oplus, \to, \iff and \overline"
            raise self._document.create_error(
                f"{truncate_middle(token.text)} is not known; LaTeX operators include {examples}", token.start
            )

    def _scan_other(self, token: Token) -> Iterator[Token]:
        """Yield a dot or skip a math delimiter. Reject any other character."""
        character = token.text
        if character == ".":
            yield Token("dot", ".", token.start, token.end)
        elif character != "$" or not self._is_math_delimiter(token):
            suggestion = _SUGGESTIONS.get(character, self._document.character_suggestion)
            formatted = character if character.isprintable() else f"U+{ord(character):04X}"
            raise self._document.create_error(f"'{formatted}' has no meaning here; {suggestion}", token.start)

    def _is_math_delimiter(self, token: Token) -> bool:
        ends_line = re.compile(r"\$?[^\S\n]*(?:[\n;,.]|\Z)").match(self._text, token.end)
        return self._starts_statement or bool(ends_line)
