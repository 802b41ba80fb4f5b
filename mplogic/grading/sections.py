"""Find the questions of an assignment in a student's headings and file names."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

_QUESTION_WORD = r"q(?:uestion|n|u)?|frage|问题|第"
_OTHER_WORD = r"problem|prob|p|exercise|ex|task|part|answer|ans|a|solution|no|nr|aufgabe|ejercicio|exercice|pregunta|题"
_NUMBER = r"\d{1,3}(?:\.\d{1,2}(?!\d)|\.?[a-h](?![a-z])| ?\([a-h]\))?"
_DECORATION = r"[ \t#*_=/%>\[\ufeff-]*+(?:\\(?:sub)*section\*?\{)?"
_NOT_A_SIGNAL = r"(?!\w|\s*(?:\([tnk][^()]*\))?\s*(?:=(?!=)|[+*·<>≥≤|]|fires\b|is\b|and\b(?-i: [a-z])))"
_STATEMENT = re.compile(
    r"(?i)[<>≥≤]|\bfires\b|(?:threshold|weights?|θ)\D{0,20}\d|=(?!.*(?:[&|^⊕]|\b(?:x?or|and not)\b))"
)
"""Matches the text after a heading if it is part of the answer, and not the question's title."""
_NUMERALS = dict(zip("一二三四五六七八九", "123456789", strict=True))
_SPELLED_NUMBERS = {
    word: str(number)
    for words in (
        "i ii iii iv v vi vii viii ix x",
        "one two three four five six seven eight nine ten",
        "first second third fourth fifth sixth seventh eighth ninth tenth",
    )
    for number, word in enumerate(words.split(), 1)
}


class Section(NamedTuple):
    question: str | None
    """The question's name in the assignment, or None if the heading has another number or there is no heading."""
    line: int
    """The 1-based line on which the section starts."""
    text: str
    """The section's lines, including its heading."""
    body: str
    """The text without the heading, preceded by empty lines so that its line numbers are those of the file."""


class QuestionFinder:
    """Matches headings such as `Q1:`, `Question 1` and `1)`, and file names such as `q1.txt`, to question names."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {normalize_question(name): name for name in names}
        words = "|".join(re.escape(name) for name in self._names.values() if not name[0].isdigit()) or "(?!)"
        spelled = "|".join(_SPELLED_NUMBERS)
        self._worded_heading = re.compile(
            rf"(?i){_DECORATION}(?:(?:answer|solution) (?:to|for) )?"
            rf"(?:(?:(?P<question>{_QUESTION_WORD})|(?![ap]\d+ *:? *-?\d*\w* *[-+*])(?:{_OTHER_WORD}))\.?[ _]?#?"
            rf"(?P<label>{_NUMBER}|{words}|(?<= )(?:{spelled}))题?{_NOT_A_SIGNAL}"
            rf"|(?P<name>{words}|(?:{spelled})(?= (?:question|problem|exercise|task)))(?: (?:question|problem"
            r"|exercise|task))?(?= *[:*.]| *$))[ \t:.)\]}}*_=–—、-]*"
        )
        self._numbered_heading = re.compile(
            rf"(?i){_DECORATION}\(?(?P<label>{_NUMBER}|(?-i:[IVX]+)(?=[.)]))(?:[.):、](?!\d)|(?<=\))|\W*$)[ \t.)*]*"
        )
        self._file_label = re.compile(
            rf"(?i)(?<![^\W_])(?:(?:{_QUESTION_WORD}|{_OTHER_WORD})[ _-]?(?P<label>{_NUMBER}|{words})题?"
            rf"|(?P<name>{words}|^{_NUMBER}$))(?![^\W_])"
        )

    def match_file_name(self, stem: str) -> tuple[str | None, str]:
        """Return the one question that the file or directory name `stem` names, or None, and the rest of `stem`."""
        matches = [match for match in self._file_label.finditer(stem) if self._get_question(match)]
        if len(set(map(self._get_question, matches))) != 1:
            return None, stem
        return self._get_question(matches[-1]), (stem[: matches[-1].start()] + stem[matches[-1].end() :]).strip(" _-")

    def split_sections(self, text: str, file_question: str | None) -> list[Section]:
        """Return the sections of `text`. That before the first heading belongs to `file_question`.

        Bare numbers are headings only if no others are, since they may also number the units of one answer.
        """
        lines = re.split(r"\r\n|[\r\n]", text)
        searched_lines = ["".join(_normalize_character(character) for character in line[:80]) for line in lines]
        worded, numbered = (
            {index: match for index, line in enumerate(searched_lines) if (match := pattern.match(line))}
            for pattern in (self._worded_heading, self._numbered_heading)
        )
        worded_count, numbered_count = (
            len(set(map(self._get_question, matches.values())) - {None}) for matches in (worded, numbered)
        )
        has_question_word = any(match["question"] for match in worded.values())
        uses_numbers = (
            not file_question and not has_question_word and worded_count < 2 and numbered_count > worded_count
        )
        headings = numbered if uses_numbers and len(self._names) > 1 else worded
        if file_question:  # "Exercise 3" is then the title of the sheet
            headings = {i: match for i, match in headings.items() if match["question"] or worded_count > 1}
        starts = sorted({0, *headings})
        sections = []
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
            heading, section_text = headings.get(start), "\n".join(lines[start:end]).rstrip()
            first_line, newline, other_lines = section_text.partition("\n")
            length = heading.end() if heading else 0
            if heading and other_lines and not _STATEMENT.search(first_line[length:]):
                length = len(first_line)  # the rest of the line is the question's title
            body = "\n" * start + " " * length + first_line[length:] + newline + other_lines
            sections.append(
                Section(self._get_question(heading) if heading else file_question, start + 1, section_text, body)
            )
        return sections

    def _get_question(self, match: re.Match[str]) -> str | None:
        label = normalize_question(match["label"] or match["name"])
        return self._names.get(label) or self._names.get(_SPELLED_NUMBERS.get(label, ""))


def normalize_question(name: str) -> str:
    """Return the key under which spellings of a question's name are equal.

    >>> [normalize_question(name) for name in ("Q01", "1(a)", "1.2", "XOR")]
    ['1', '1a', '1.2', 'xor']
    """
    return re.sub(r"^q(?=\d)0*(?=\d)|^0+(?=\d)|[ ()]|\.(?!\d)", "", name.casefold())


def _normalize_character(character: str) -> str:
    normalized = unicodedata.normalize("NFKC", character)
    return _NUMERALS.get(character) or (normalized if len(normalized) == 1 else character)
