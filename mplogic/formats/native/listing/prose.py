"""Separate the statements of a listing from its prose: titles, labels, sentences and worked rows.

Every skipped line is named in a note. One that may define or change a unit is an error.
"""

import re
from bisect import bisect
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from itertools import pairwise

from mplogic.base.messages import format_list
from mplogic.formats.native.listing import syntax
from mplogic.net.net import Net
from mplogic.spec.text.document import Document
from mplogic.spec.text.titles import check_titles

Annotation = tuple[int, str]
"""The offset and text of a skipped sentence or worked row."""

_MARKUP = re.compile(r"\s*(?:'''\w*\s*$|\\(?:begin|end)\{|\\[\[\]]\s*$|[$)\]}]+;?\s*$)")
_SETTING = re.compile(rf"(?i)\s*(?:{'|'.join(syntax.SETTING_KEYWORDS)})\b")
_STATEMENT = re.compile(
    rf"(?i).*(?:\bfires\b|=|{syntax.INEQUALITY})|\s*\S+ +is \S+\s*$|\s*(?:{syntax.THRESHOLD_NAME} *:?|(?:w\d+|x0|b"
    r"|bias):) *-?[\d.,/]+\s*$"
)
_CANONICAL_LINE = re.compile(
    r" *(?:\w+(?:\(t\))? +fires when (?:[-+*\w ()]|\.\d)++>= -?\d+(?:, unless [-\w()]+)?"
    r"|(?:(?:classes|scaling|lifting) of \S+:|clocked by) .*)"
)
"""Matches the most common units of a saved net, and the settings that resemble prose."""
_CONTINUATION = re.compile(
    r"(?i)\s*(?:[-+*&(]+ *[\w(~!]|-?\d+,? +(?:otherwise|else)|(?:unless|except|else|otherwise|return|gain|starts at|"
    r"(?:with )?threshold"
    r"|inhibited by|vetoed by|(?:and|but) not)\b)"
)
_DEFINITION = rf"(?!always |never )({syntax.NAME})(?: ?[(\[][^()\[\]]*+[)\]])? *(?::?=(?!=)| fires\b)"
_LEADING_DEFINITION = re.compile(rf"(?i)[\W\d]*+(?:(?:{'|'.join(syntax.UNIT_PREFIXES)}):? +){{0,2}}{_DEFINITION}")
_LABEL = re.compile(
    rf"(?i)(?P<label>(?! *(?:{'|'.join(syntax.UNIT_PREFIXES)}|else|otherwise) *:)(?:"
    rf"(?!\bfires\b)[^=<>≥≤:;]){{1,200}}+:\**+)? *+"
    r"(?:[-*·] +)?(?:(?:the|so|pick|then|thus|hence|therefore|finally|let|set|use|take|choose|i|we|and|where|with"
    r"|weights?|bias"
    r"|threshold|net input|weighted sum|activation(?: function)?|(?:hidden|output)(?= (?:unit|neuron|node) \w+ ?(?:="
    r"|fires))),? +)*"
    rf"(?=(?:(?:{'|'.join(syntax.UNIT_PREFIXES)}) +)?{_DEFINITION}|if .*\w *= *-?\d)"
)
"""Matches the words before a definition, as in `Hidden layer: h = ...` and `So y = ...`."""
_SENTENCE_END = re.compile(r"(?<=[\w)]{2}| [\w)])(?<!^ \d)(?<!^\d\d)(?<!  \d)\. +(?=[^\W\d])")
_TRAILING_LABEL = re.compile(
    rf"(?i)(?<=[\w)]) +\((?!unless|threshold|inhibited|vetoed)(?:{syntax.GATE_NAME}|[a-z]\w*(?:,? [a-z]\w*)+|"
    r"(?<=fires \()[a-z]+)\)\W*$"
)
_WORKED_ROW = re.compile(
    r"(?i)(?:[a-z ]+:)?(?!\s*[-+*<>≥≤]=? *[\d.]+\s*$)(?:[\W\d]|\b(?:ok|y|so|gives|output|fires|no|yes)\b)*+$(?<!:)"
    r"|\s*\(-?[01](?:, *-?[01])+\) *(?:->|[→:])"
    r"|(?>.*?\w *= *-?[01]\b).*?\w *= *-?[01]\b *\)? *(?:->|=>|[→⇒:]|,? *(?:gives|so|then)\b)"
)
_TABLE_HEADER = re.compile(r"[\w\s|,+*-]+")
_LOGIC = re.compile(r"(?i)[&|^~¬∧∨⊕]|\b(?:and|or|not|xor|xnor|nand|nor)\b")
_CALL = re.compile(rf"(?i)= *(?:{'|'.join(syntax.FUNCTIONS)}|f) ?\(")
_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """the this that these it its we my our you to for so because since both only which as in are was were has have
        be been can will does do did all every each exactly one two no from gives means works than here there""",
    )
)
_KEYWORDS = frozenset({"fires", "always", "never", "when", "if", "unless", "else", "or", "and", "is", "by", "of"})
_UNIT_FRAGMENT = re.compile(
    r"(?i)^\W*(?:\S+ +){1,3}(?:when|whenever|iff?|unless)\b|\bthreshold[ :]*-?\d|^\W*\w+ +(?:always|never)\b"
    r"|^(?:[-+]|\w+ *:).*\w *[+*] *\w|^(?:domain|latency|period|scaling|lifting|clocked) .*:$"
)
"""Matches an incomplete unit in a line that is not a statement."""
_SETTING_FRAGMENT = re.compile(r"(?i)(\w+):? +(?:\d+|bipolar|binary|real|(?:of|by) .+)")
_CORRECTION = re.compile(
    r"(?i)\b(?:actually|instead|correction|oops|ignore|disregard|should (?:be|have)|i meant?|change|replace|swap|invert"
    r"|negate|then (?:negated|inverted))\b"
)
_NUMBER_WORDS = ("zero", "one", "two", "three", "four")
_GATE_NAMES = frozenset(re.findall(r"\w+", syntax.GATE_NAME))
_STRICT_COMPARISON = re.compile(
    r"(?i)strictly|only (?:for|if|when) [\w ]{0,20}positive|(?:greater than|exceeds)(?! or)"
)
_PARAMETER = re.compile(
    r"(?i)\b(weight|bias|threshold|θ)(?:e?s)?\b(?: +(?:of|for|from|on|to) +(?:the +)?[^\W\d]\w*)*"
    r"(?: +(?:is|are|of|to|at|all|both|must|be))*[ :=(]*(-?\d+(?:\.\d+)?|(?:zero|one|two|three|four)\b)"
)
_INHIBITION = re.compile(r"(?i)\b(?:inhibit|veto|unless\b|suppress)")
_COMPARED_SUM = re.compile(r"((?:[-+] *)?[\w.*]{1,40}(?: *[-+*] *[\w.]{1,40}){0,40}+) *([<>≥≤]=?) *(-?[\w.]*\w)")
_MAX_PROSE_LENGTH = 2_000


def blank_prose(document: Document, described_names: Collection[str]) -> list[Annotation]:
    """Blank the prose in `document.normalized`. Record the titles in `document`, and return the annotations.

    `described_names` are the units that are already removed from the text.
    """
    text = document.normalized
    segments = list(_split_segments(syntax.hide_comments(text)))
    definitions = ((_LEADING_DEFINITION.search(segment[:100]), segment) for _, segment in segments)
    unit_names = {*described_names, *(match[1] for match, segment in definitions if match and _has_rule(segment))}
    characters, annotations = list(text), list[Annotation]()

    def blank_range(start: int, end: int, skipped: list[Annotation] | None) -> None:
        content = text[start:end]
        if skipped is not None and re.search(r"\w", content):
            skipped.append((end - len(content.lstrip()), content.strip()))
        characters[start:end] = " " * (end - start)

    previous = ""
    for (start, segment), (_, next_text) in pairwise([*segments, (0, "")]):
        end = start + len(segment)
        if _MARKUP.match(segment):
            continue
        if len(segment) > _MAX_PROSE_LENGTH or _CANONICAL_LINE.fullmatch(segment):
            previous = segment[-100:]
            continue
        label = _LABEL.match(segment) if not _WORKED_ROW.match(segment) else None
        body = segment[label.end() :] if label else segment
        if re.search(r"(?:[-+*=<>≥≤(\[]|unless|\bor) *$|^ *(?i:inputs?|outputs?) *: *$", previous):
            pass  # the statement continues
        elif _is_annotation(body, next_text, unit_names, bool(previous)):
            blank_range(start, end, annotations)
            continue
        elif _is_title(segment, next_text, bool(previous)):
            blank_range(start, end, document.titles)
            continue
        if label:
            blank_range(start, start + len(label["label"] or ""), annotations)
            blank_range(start, start + label.end(), None)
        if _has_rule(body) and (trailing_label := _TRAILING_LABEL.search(segment[-200:])):
            blank_range(end - len(trailing_label[0]), end, annotations)
        if segment.endswith(".") and text[end : end + 1] == " ":
            characters[end - 1] = ";"
        previous = segment[-100:]
    document.normalized = "".join(characters)
    return annotations


def _split_segments(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of each non-blank line. A line with a statement is split into its sentences."""
    for line in re.finditer(r"(?m)^.*\S", text):
        has_sentences = ". " in line[0] and _STATEMENT.match(line[0])
        ends = [match.start() + 1 for match in _SENTENCE_END.finditer(line[0])] if has_sentences else []
        for start, end in pairwise([0, *ends, len(line[0])]):
            yield line.start() + start, line[0][start:end]


def _has_rule(text: str) -> bool:
    return bool(re.search(syntax.INEQUALITY, text) or _CALL.search(text))


def _is_annotation(text: str, next_text: str, unit_names: Collection[str], follows_statement: bool) -> bool:
    """Return whether `text` is a sentence, a worked row, or the formula that one of `unit_names` implements."""
    definition = _LEADING_DEFINITION.match(text)
    if _WORKED_ROW.match(text) and not (definition and re.match(r"[^=]*(?:=[^=]*)?$", text.replace(">=", ""))):
        return len(re.findall(r"\d+(?:[./]\d+|,\d+$)?", text)) > 1 and not re.fullmatch(r"\s*[\d./-]{8,}", text)
    if (definition or re.match(r"(?i)\s*(?:if|def|return) .*[=<>≥≤] *-?\w+\W*(?:else.*)?$", text)) and _has_rule(text):
        return False
    if definition and "=" in definition[0] and _LOGIC.search(text):
        return definition[1] in unit_names or definition[1].lower() in _GATE_NAMES
    if _TABLE_HEADER.fullmatch(text) and re.fullmatch(r"[-\s|:+=]{5,}|[\s|,]*(?:-?\d[\s|,]+){2,}.*", next_text + " "):
        return not _SETTING.match(text) and not definition and len(text.split()) > 1 + text.istitle()
    phrases = re.findall(
        r"\b(?=(\w+) +(\w+))", _SETTING.sub("", text.lower(), 1) if _SETTING.match(text) else text.lower()
    )
    is_sentence = any(_KEYWORDS.isdisjoint(pair) and not _FUNCTION_WORDS.isdisjoint(pair) for pair in phrases)
    return is_sentence and (
        follows_statement or len(phrases) > 4 or text.endswith(".") or not _is_title(text, "", False)
    )


def _is_title(text: str, next_text: str, follows_statement: bool) -> bool:
    """Return whether `text`, which is no annotation, is not part of a statement either."""
    if re.fullmatch(r"[\W_]+", text):
        return True
    if re.fullmatch(r" *\w{1,2}:", text):  # a rule on the next line belongs to this name
        return bool(_LEADING_DEFINITION.match(next_text))
    is_heading = re.fullmatch(r"(?! *(?i:inputs?|outputs?|输入|输出) *:)[\w ()]{3,60}:", text)
    if _STATEMENT.match(text) or text.startswith("def ") or (_SETTING.match(text) and not is_heading):
        return False
    return not (follows_statement and _CONTINUATION.match(text)) and not _is_statement_fragment(text.strip())


def _is_statement_fragment(line: str) -> bool:
    """Return whether `line` looks like a unit or a setting with a typo, which the parser must read or reject."""
    second_word = re.match(r"\W*\S+ +(f\w+)", line.lower())
    setting = _SETTING_FRAGMENT.fullmatch(line)
    return bool(
        _UNIT_FRAGMENT.search(line)
        or (second_word and second_word[1] != "first" and get_close_matches(second_word[1], ["fires"], 1, 0.8))
        or (
            setting
            and get_close_matches(setting[1].lower(), syntax.SETTING_KEYWORDS, 1, 0.8)
            and setting[1].lower() != "class"
        )
    )


def check_prose(
    document: Document, annotations: list[Annotation], net: Net, values: Collection[tuple[str, float]]
) -> None:
    """Raise if a title or one of `annotations` states something that `net` lacks, and otherwise note them.

    `values` has ("weight", value) and ("threshold", absolute value) for each that the listing uses.
    """
    if not annotations and not document.titles:
        return
    checker = _ProseChecker(document, net, values)
    check_titles(document, set(net.inputs), checker.units)
    for offset, text in [*document.titles, *annotations]:
        for conflict in checker.find_conflicts(text, offset):
            suggestion = f"{document.statement_suggestion}, or put # before a comment"
            raise document.create_error(f"this text may {conflict}: {suggestion}", offset)
    line_starts = [match.start() for match in re.finditer("(?m)^", document.normalized)]
    if lines := list(dict.fromkeys(str(bisect(line_starts, offset)) for offset, _ in annotations)):
        document.notes["prose"] = f"skipped prose on {format_list('line', lines)}"


class _ProseChecker:
    """Compares what skipped text says with the net that was read."""

    def __init__(self, document: Document, net: Net, values: Collection[tuple[str, float]]) -> None:
        self.units = {*net.outputs, *(unit.name for unit in net.units)}
        self._signals, self._values = {*self.units, *net.inputs} - {"a", "A", "I"}, values
        synapses = [(unit.name, synapse) for unit in net.units for synapse in unit.synapses]
        inhibitions = [(synapse.source, name) for name, synapse in synapses if synapse.inhibits or synapse.weight < 0]
        self._inhibitors, self._inhibited = {source for source, _ in inhibitions}, {name for _, name in inhibitions}
        self._unread_units = self.units - {synapse.source for _, synapse in synapses}
        self._statements = _normalize_formula(document.normalized)
        self._first_offset = len(document.normalized) - len(document.normalized.lstrip())

    def find_conflicts(self, text: str, offset: int) -> Iterator[str]:
        """Yield a verb phrase for each change that `text`, which is at `offset`, may make to the net."""
        words = set(re.findall(r"\w+", text))
        signals = words & self._signals
        definition = _LEADING_DEFINITION.match(text) or re.match(r"(\w+) (?:is|turns) (?:on|1) (?:when|if)", text)
        name = definition[1] if definition and not _WORKED_ROW.match(text) else "it"
        if name not in self.units and name.lower() not in _FUNCTION_WORDS | syntax.UNIT_PREFIXES | _GATE_NAMES:
            yield f"define {name}"
        condition = re.search(r"\b(?:fires|output|is on|is 1|but)\b.*?\b(?:when|if|unless)\b(.*)", text)
        if condition and (unread := self._unread_units.intersection(re.findall(r"\w+", condition[1]))):
            yield f"define a unit that reads {min(unread)}"
        subjects = signals.intersection(re.findall(r"(\w+) (?:inhibits|vetoes|blocks)", text))
        is_unconfirmed = _INHIBITION.search(text) and words.isdisjoint(self._inhibitors | self._inhibited)
        if (subjects - self._inhibitors or signals and is_unconfirmed) and words.isdisjoint(["no", "not", "without"]):
            yield "add an inhibitor"
        for kind, number in _PARAMETER.findall(text.lower()):
            value = _NUMBER_WORDS.index(number) if number in _NUMBER_WORDS else float(number)
            if (("weight", value) if kind == "weight" else ("threshold", abs(value))) not in self._values:
                yield f"set a {kind} to {number}"
        for match in _COMPARED_SUM.finditer(text):
            has_signal = not signals.isdisjoint(re.findall(r"[^\W\d]\w*", match[1]))
            if has_signal and match[2][0] in ">≥" and _normalize_formula(match[0]) not in self._statements:
                yield "define a unit"
        if _STRICT_COMPARISON.search(text) and ">" not in self._statements:
            yield "change >= to >"
        is_about_net = signals or re.search(r"(?i)weight|threshold|bias|output|above|last|θ", text)
        if _CORRECTION.search(text) and is_about_net and offset > self._first_offset:
            yield "correct the net"
        if re.match(r"(?i)(?:first|1st) (?:try|attempt) *:", text):
            yield "withdraw the net"


def _normalize_formula(text: str) -> str:
    return re.sub(r"[\s*]", "", text).replace("≥", ">=")
