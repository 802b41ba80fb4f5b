"""Units that are described, and not written as formulas: `h: x1 excitatory, x2 inhibitory, θ = 1`, or a table.

Each description becomes the statement of its formula. Text that does not fit completely is left to the other readers.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from mplogic.formats.native.listing import syntax
from mplogic.spec.text.document import Document, Token

Synapses = list[tuple[str, str]]
"""The source of each synapse, and its weight as a number or a name, or `_VETO`."""
_Match = tuple[int, int, list[list[Token]]]
"""The start and end offsets of a description, and its statements."""

_VETO = "veto"
_NUMBER = r"[-+]?(?:\d+(?:[./]\d+|,\d\d?(?![\d,]))?|\.\d+)"
_SIGNAL = r"[^\W\d]\w{0,2}|[^\W\d]\w*\d|out|output"
_EXCITATORY = r"exc(?:it(?:e[sd]?|atory|ation))?"
_INHIBITORY = r"inh(?:ib(?:it(?:s|ed|ory|ors?|ion)?)?)?"
_THRESHOLD = rf"{syntax.THRESHOLD_NAME}(?: (?:is|of))?[ :=]*"
_UNIT_WORD = r"(?:neuron|unit|node|cell)"
_HEAD = re.compile(
    rf"(?i)[\s*'{{-]*(?:the )?(?:(?:\w+ )?{_UNIT_WORD} |(?P<role>output |hidden )|name: )?'?(?P<name>{_SIGNAL})'?\**"
    rf"(?: {_UNIT_WORD})?(?: \([\w ]*\))?(?: *[:=,\n]| (?:is|has|gets|receives|takes)\b)"
)
_ITEM = re.compile(
    rf"(?i)(?P<t>{_THRESHOLD}(?P<threshold>{_NUMBER}))|(?:weight(?: of)? |w ?= ?|(?:->|→) *)?(?P<r>{_NUMBER})"
    rf"|(?P<e>{_EXCITATORY})\b|(?P<i>{_INHIBITORY})\b|(?P<s>[,;]|and\b)|[\s:()\[\]{{}}']|- |\+(?=[^\W\d])"
    r"|(?:a(?= threshold| weight)|an(?= inhibitory| excitatory)|with|has|is|are|the|also|by|from|inputs?|weights"
    r"|absolute)\b"
    rf"|(?P<w>{_SIGNAL})\b|(?P<x>(?s:.))"
)
"""The letters are the codes of `_parse_description`: a threshold, a role, a separator, a word or anything else."""
_PREFIX_ROLES = re.compile(r"(?:w(?:s?w)*s?)?(?:rw(?:s?w)*s?)*")
_POSTFIX_ROLES = re.compile(r"(?:w(?:sw)*rs?)+")
_DESCRIPTION_END = re.compile(r"\n|\.(?=\s|\Z)|,? (?=because|since|so )|\Z")
_MAX_DESCRIPTION_LINES = 4
_MAX_DESCRIPTION_LENGTH = 500
_WEIGHT_LIST = re.compile(
    r"(?im)^[ *-]*(?:the )?(?:w|weights)(?: are)?[ :=]*"
    rf"(?:[(\[](?P<bracketed>[-+\d., ]+)[)\]]|(?P<list>{_NUMBER}(?:(?: +|, +|; +| and |, and ){_NUMBER})+)"
    r"|(?P<packed>-?[\d.]+(?:,-?[\d.]+){2,}))"
    rf"(?:[ ,;]*(?:and |with )?(?:the |a )?{_THRESHOLD}(?P<threshold>{_NUMBER}))?(?![\w*/])[,;.]?"
)
_COLUMN_ROLES = {
    "name": rf"{_UNIT_WORD}s?|name|",
    "source": "inputs?",
    "weight": "weights?",
    "threshold": rf"{syntax.THRESHOLD_NAME}(?: \(?{syntax.THRESHOLD_NAME}\)?)?",
    "1": rf"{_EXCITATORY}(?: inputs?| by)?",
    _VETO: rf"{_INHIBITORY}(?: inputs?| by)?",
}
_EMPTY_CELLS = ("", "-", "none")


def extract_descriptions(document: Document) -> list[list[Token]]:
    """Return the statements that the descriptions in `document.normalized` stand for, and replace those by spaces."""
    statements = []
    for find_matches in _find_tables, _find_weight_lists, _find_sentences:
        text = document.normalized
        pieces, offset = [], 0
        for start, end, match_statements in find_matches(syntax.hide_comments(text)):
            pieces += [text[offset:start], re.sub(".", " ", text[start:end])]
            statements += match_statements
            offset = end
        document.normalized = "".join([*pieces, text[offset:]])
    return statements


def build_statement(name: str, synapses: Synapses, threshold: str | None, offset: int) -> list[Token]:
    """Return the tokens of the unit `name`, all at `offset`. If `threshold` is None, the unit is only a sum."""
    terms = [word for source, weight in synapses if weight != _VETO for word in ("+", weight, "*", source)]
    vetoes = [word for source, weight in synapses if weight == _VETO for word in ("unless", source)]
    return make_tokens([name, "=", *(terms or ["0"]), *([">=", threshold] if threshold else []), *vetoes], offset)


def make_tokens(words: Sequence[str], offset: int) -> list[Token]:
    kinds = {"+": "plus", "*": "times", "=": "=", ">=": ">="}
    return [
        Token(
            kinds.get(word, "number" if re.fullmatch(_NUMBER, word) else "word"), word.replace(",", "."), offset, offset
        )
        for word in words
    ]


def _find_sentences(text: str) -> Iterator[_Match]:
    """Yield each description that starts a line or a sentence. It may continue on the next lines."""
    if not re.search(rf"(?i)\b{_THRESHOLD}{_NUMBER}", text):
        return
    offset = 0
    for boundary in re.finditer(r"(?m)^ *+|(?<=\w\.) +", text):
        if (start := boundary.end()) < offset or not (head := _HEAD.match(text, start, start + 100)):
            continue
        match = None
        ends = _DESCRIPTION_END.finditer(text, head.end())
        for _, end in zip(range(_MAX_DESCRIPTION_LINES), ends, strict=False):
            body = text[head.end() : min(end.start(), start + _MAX_DESCRIPTION_LENGTH + 1)]
            if end.start() - start > _MAX_DESCRIPTION_LENGTH:
                break
            if description := _parse_description(body):
                statement = build_statement(head["name"], *description, head.start("name"))
                match = start, end.start() + (end[0] in (".", ", ")), [statement]
            if end[0] != "\n" or match and _HEAD.match(text, end.end(), end.end() + 100):
                break
        if match:
            offset = match[1]
            yield match


def _parse_description(text: str) -> tuple[Synapses, str] | None:
    """Return the synapses and the threshold in `text`, or None. Roles either all precede or all follow their names."""
    items = [item for item in _ITEM.finditer(text.replace("\n", ",")) if item.lastgroup]
    thresholds = [item["threshold"] for item in items if item["t"]]
    items = [item for item in items if not item["t"]]
    codes = re.sub("s+", "s", "".join(str(item.lastgroup) for item in items).replace("e", "r").replace("i", "r")).strip(
        "s"
    )
    is_postfix = bool(_POSTFIX_ROLES.fullmatch(codes))
    if len(thresholds) != 1 or not codes or "x" in codes or not (is_postfix or _PREFIX_ROLES.fullmatch(codes)):
        return None
    if not is_postfix and any(item["r"] for item in items) or "ww" in codes and "r" not in codes:
        return None  # 2 a is a formula, and words without roles or commas are prose
    synapses, weight = [], "1"
    for item in reversed(items) if is_postfix else items:
        if item["w"]:
            synapses.append((item["w"], weight))
        elif not item["s"]:
            weight = item["r"] or ("1" if item["e"] else _VETO)
    return synapses[::-1] if is_postfix else synapses, thresholds[0]


def _find_weight_lists(text: str) -> Iterator[_Match]:
    """Yield each list such as `weights 1, -1, 2`, as the definitions of w1, w2 and so on."""
    for match in _WEIGHT_LIST.finditer(text):
        weights = re.findall(_NUMBER, match["list"] or (match["bracketed"] or match["packed"]).replace(",", " "))
        values = {f"w{index}": weight for index, weight in enumerate(weights, 1)}
        values |= {"θ": match["threshold"]} if match["threshold"] else {}
        yield *match.span(), [make_tokens([name, "=", value], match.start()) for name, value in values.items()]


def _find_tables(text: str) -> Iterator[_Match]:
    """Yield each table of units or weights, whose cells are separated by bars or tabs."""
    if "|" not in text and "\t" not in text:
        return
    for has_cells, group in groupby(re.finditer(r"(?m)^.*", text), lambda line: bool(re.search(r"\||\t", line[0]))):
        lines = list(group)
        rows = [(line.start(), _split_cells(line[0])) for line in lines if has_cells and re.search(r"\w", line[0])]
        if len(rows) > 1 and (statements := _parse_table(rows[0][1], rows[1:])):
            yield lines[0].start(), lines[-1].end(), statements


def _split_cells(line: str) -> list[str]:
    cells = line.strip().removeprefix("|").removesuffix("|").split("|") if "|" in line else line.split("\t")
    return [cell.strip(" *'\t") for cell in cells]


def _parse_table(header: list[str], rows: list[tuple[int, list[str]]]) -> list[list[Token]] | None:
    """Return the statements of a table with `header` and `rows`, each with its offset, or None for any other table."""
    if any(len(cells) != len(header) for _, cells in rows):
        return None
    roles = [
        next((role for role, pattern in _COLUMN_ROLES.items() if re.fullmatch(f"(?i){pattern}", title)), "")
        for title in header
    ]
    offset, cells = rows[0]
    if roles == ["source", "weight"]:
        is_valid = all(re.fullmatch(_SIGNAL, source) and re.fullmatch(_NUMBER, weight) for _, (source, weight) in rows)
        return [build_statement("y", [(row[0], row[1]) for _, row in rows], None, offset)] if is_valid else None
    if len(rows) == 1 and header[0] == "w1" and all(re.fullmatch(_NUMBER, cell) for cell in cells):
        return [make_tokens([name, "=", cell], offset) for name, cell in zip(header, cells, strict=True)]
    if roles[0] != "name" or roles.count("threshold") != 1:
        return None
    statements = []
    for offset, cells in rows:
        synapses, threshold = Synapses(), cells[roles.index("threshold")]
        for title, role, cell in zip(header[1:], roles[1:], cells[1:], strict=True):
            if role == "threshold" or cell.lower() in _EMPTY_CELLS:
                continue
            if role in ("1", _VETO, "source"):
                synapses += [(name, _VETO if role == _VETO else "1") for name in re.split(r" *, *| and | +", cell)]
            elif not role and re.fullmatch(f"(?i){_NUMBER}|{_INHIBITORY}", cell):
                synapses.append((title, _VETO if cell.isalpha() else cell))
            else:
                return None
        names = [cells[0], *(source for source, _ in synapses)]
        if not re.fullmatch(_NUMBER, threshold) or not all(map(str.isidentifier, names)):
            return None
        statements.append(build_statement(cells[0], synapses, threshold, offset))
    return statements
