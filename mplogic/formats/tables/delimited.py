"""Split delimited text into cells, and detect its separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterator

from mplogic.formats.source_file import SourceFile
from mplogic.formats.tables.cells import DIVIDER
from mplogic.formats.tables.markup import Row

_SEPARATORS = "\t;,，；|"
_DECIMAL_COMMA = re.compile(r"[-+−]?\d[\d.]*+,\d++(?:[eE][-+]?\d+)?")
_HORIZONTAL_RULE = re.compile(r"(?=.*(?:[~=_─═━]{3}|-{3}|-\+|\+-))[-~=_+|:\s\u2500-\u257f]+")
_HASH_CELL = re.compile(r"#(?:[A-Z/0]{3,5}[!?]|N/A)?[,;\t]")
"""Matches a leading `#` that is not a comment: a column headed `#`, or a spreadsheet error such as `#DIV/0!`."""
TRAILING_COMMENT = re.compile(r"\s(?:#|//|;(?=.*[^\W\d]{2}))")
_WORD = re.compile(r"[|│┃║]+|[^\s|│┃║]+")


def is_content(line: str) -> bool:
    """Return whether `line` is neither blank, a comment, a code fence nor a horizontal rule."""
    line = line.lstrip(" ")
    if line[:1] == "#":
        return bool(_HASH_CELL.match(line))
    return (
        line[:1].isalnum() or bool(line.strip()) and not line.startswith("```") and not _HORIZONTAL_RULE.fullmatch(line)
    )


def detect_separator(lines: list[str]) -> str:
    """Return the separator that splits the most `lines` into the same number of cells, or a space if none does."""

    def count_agreeing_lines(separator: str) -> int:
        counts = Counter(re.sub('"[^"]*"', "", line).count(separator) for line in lines)
        return max([line_count for count, line_count in counts.items() if count], default=0)

    best = max(_SEPARATORS, key=count_agreeing_lines)
    if 2 * count_agreeing_lines(best) < len(lines) and not (lines and best in lines[-1]):
        return " "
    if best == "," and (
        alternative := next((candidate for candidate in "\t; " if _has_decimal_commas(lines, candidate)), None)
    ):
        return alternative
    # In `a b | y` the bar only divides the inputs from the outputs.
    is_space_separated = best == "|" and any(len(cell.split()) > 1 for cell in lines[-1].split("|")) if lines else True
    return " " if is_space_separated else best


def _has_decimal_commas(lines: list[str], separator: str) -> bool:
    """Return whether `separator` splits `lines` into columns where every comma is a decimal mark: `1,5 small`."""
    rows = [[cell.strip() for cell in line.split(separator.strip(" ") or None)] for line in lines]
    numeric_rows = [
        index for index, cells in enumerate(rows) if len(cells) > 1 and any(map(_DECIMAL_COMMA.fullmatch, cells))
    ]
    if not numeric_rows:
        return False
    first, width = numeric_rows[0], len(rows[numeric_rows[0]])
    if first and lines[first - 1].count(",") == lines[first].count(",") and len(rows[first - 1]) != width:
        return False  # the header is comma-separated
    table = [cells for cells in rows[max(first - 1, 0) :] if len(cells) == width]
    return 2 * len(table) > len(rows) - first and all(
        _DECIMAL_COMMA.fullmatch(cell) or ("," not in cell and not (cell and DIVIDER.fullmatch(cell)))
        for cells in table
        for cell in cells
    )


def split_lines(file: SourceFile, lines: list[tuple[int, str]], separator: str) -> Iterator[Row]:
    """Yield the cells of the numbered `lines`. A quoted cell may span lines."""
    if separator == " ":
        width = 0
        for number, line in lines:
            cells = _WORD.findall(TRAILING_COMMENT.split(line.strip(), 1)[0])
            if len(cells) < width and len(all_cells := _WORD.findall(line)) == width:  # a label such as #red
                cells = all_cells
            width = len(cells)
            yield number, cells
        return
    if separator != "|" and lines and all(re.search(r"[01TF] *\| *[01TF]", line) for _, line in lines[-2:]):  # a,b | y
        lines = [(number, line.replace("|", f"{separator}|{separator}")) for number, line in lines]
    # The space replaces a line break within a quoted cell, and is stripped elsewhere.
    reader = csv.reader((line + " " for _, line in lines), delimiter=separator, skipinitialspace=True)
    first = 0
    try:
        for cells in reader:
            if reader.line_num > first + 1 and sum(line.count('"') for _, line in lines[first : reader.line_num]) % 2:
                raise csv.Error("a quoted cell runs to the end of the file")
            yield lines[first][0], list(map(str.strip, cells))
            first = reader.line_num
    except csv.Error as error:
        raise file.make_error(f"cannot split this row ({error}); is a quote left open?", lines[first][0]) from None
