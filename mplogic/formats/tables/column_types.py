"""Detect the type of a column of samples, in a file or a data frame: row numbers, remarks, or truth values as words."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Sequence

from mplogic.base.messages import format_option
from mplogic.formats.tables.cells import MISSING_MARKERS
from mplogic.spec.table_rows import encode_cell, find_distinct_levels

ROW_NUMBER_NAME = re.compile(
    r"(?i:#|№|n[°º]|(?:(?:s|sr|sl|serial|row|sample|record|item|lfd)\W{0,2}_?)?(?:no|nr|#)\.?|rows?"
    r"|row[ _]?(?:num|number|names?)|index|idx|(?:.*[ _.-])?id|unnamed: 0"
    r"|.*[序编編学學行][号號]|.*番号|.*번호|序|行)|.*[a-z]I[dD]"
)
"""Matches the headings of columns that only identify the rows."""
_COUNTER_NAME = re.compile(
    r"(?i)(?:sample|case|record|obs|observation|example|instance|item|entry|line|pattern|subject|serial|seq"
    r"|num|number|nummer|n[uú]m[eé]ro|номер|stt)\.?|样本|样例|顺序|次序"
)
"""Matches headings that may also name a quantity. Such a column numbers the rows only if its values are consecutive."""
_COMMENT_NAME = re.compile(
    r"(?i)(?:.*[ _])?(?:remarks?|notes?|comments?|annotations?|bemerkung(?:en)?|anmerkung(?:en)?|kommentare?"
    r"|remarques?|commentaires?|comentarios?|observaciones|примечани[ея]|комментари[йи])[.:]?"
    r"|[备備][注註考]|说明|注释|비고"
)
_WORD = re.compile(r"[^\W\d_]+")
_MIN_PROSE_WORDS = 3
_MIN_IDENTIFIER_ROWS = 5
"""From this many rows on, a column of text in which no value repeats holds identifiers rather than categories."""


def is_row_number_column(
    name: str | None, cells: Sequence[str], column_index: int, is_text: Callable[[], object]
) -> bool:
    """Return whether the column with heading `name` and values `cells` only identifies the rows.

    `name` is None in a table without a header. `is_text` is called on demand, and returns whether no cell is a number.

    >>> [is_row_number_column(name, ["7", "3"], 0, lambda: False) for name in ("id", "sample", "weight")]
    [True, False, False]
    """
    if name is not None and (ROW_NUMBER_NAME.fullmatch(name) or not (name or column_index)):
        if column_index and not is_text():
            return is_consecutive(cells)
        return len(set(cells)) == len(cells) and not any(re.search(r"[.,]\d*[1-9]", cell) for cell in cells)
    return bool(_COUNTER_NAME.fullmatch(name or "") or cells[0][:1] == cells[-1][:1] == "#") and is_consecutive(cells)


def is_comment_column(name: str, cells: Sequence[str]) -> bool:
    """Return whether the column `name` holds remarks: it is named so and has text, or it has mostly distinct sentences.

    >>> [is_comment_column(name, cells) for name, cells in [("notes", ["ok", ""]), ("Note", ["1"]), ("kind", ["ok"])]]
    [True, False, False]
    """
    if _COMMENT_NAME.fullmatch(name):
        return not any(cells) or any(_WORD.search(cell) for cell in cells)
    if not any(" " in cell or not cell for cell in cells[:_MIN_IDENTIFIER_ROWS]):
        return False
    texts = list(filter(None, cells))
    sentences = {text for text in texts if len(_WORD.findall(text)) >= _MIN_PROSE_WORDS and " " in text}
    return 2 * len(sentences) > len(texts)


def has_identifiers(cells: Sequence[str]) -> bool:
    """Return whether the text `cells` name the rows, so that as categories they would not generalize."""
    return len(set(cells)) == len(cells) >= _MIN_IDENTIFIER_ROWS


def is_missing(cell: str, column_values: Container[str] = ()) -> bool:
    """Return whether `cell` marks a missing value. A `-` does not if `+` is among the `column_values`."""
    return cell.casefold() in MISSING_MARKERS and not (cell == "-" and "+" in column_values)


def find_missing_values(cells: Iterable[str]) -> set[str]:
    """Return those of the `cells` of one column that mark a missing value."""
    values = set(cells)
    return {cell for cell in values if is_missing(cell, values)}


def get_label_key(cell: str) -> str:
    """Return a key that is equal for labels that differ only in case, width or a full stop. Short ones keep those."""
    return normalize_cell(cell).casefold().rstrip(".\0") if len(cell) > 2 else cell


def is_consecutive(cells: Sequence[str]) -> bool:
    """Return whether `cells` are the consecutive integers from 0 or from 1, each with an optional leading `#`."""
    return any(
        all(normalize_cell(cell).lstrip("# ") == str(number) for number, cell in enumerate(cells, start))
        for start in (0, 1)
    )


def format_row_number_note(column_description: str) -> str:
    return f"{column_description} was read as row numbers, not as an input; see {format_option('inputs')}"


def format_identifier_note(column: str) -> str:
    return f"the column {column} differs in every row, so it is left out; {format_option('categories')} can include it"


def format_comment_note(column: str) -> str:
    options = f"{format_option('outputs')} or {format_option('inputs')}"
    return f"the column {column} was read as remarks and is left out; {options} can include it"


def convert_truth_words(cells: tuple[str, ...]) -> tuple[str, ...]:
    """Return `cells` as "0" and "1" if all are truth words such as `yes` and `no`, and otherwise unchanged.

    A column with two letters for one value, such as W and Y, does not hold truth values.
    """
    if encode_cell(cells[0]) > 1:
        return cells
    codes = {cell: encode_cell(cell) for cell in set(cells)}
    if max(codes.values()) > 1 or all(cell[:1].isdigit() for cell in codes):
        return cells
    letters = {(code, cell.casefold()) for cell, code in codes.items() if re.fullmatch("[A-Za-z]", cell)}
    if len(letters) > len(dict(letters)) or find_distinct_levels(codes):
        return cells
    return tuple([str(codes[cell]) for cell in cells])


def normalize_cell(cell: str) -> str:
    """Return `cell` in NFKC form with an ASCII minus sign, or unchanged if it has a superscript or a fraction."""
    if cell.isascii() or any(
        unicodedata.category(character) == "No" for character in cell
    ):  # NFKC would turn 10³ into 103
        return cell
    return unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
