"""Read truth tables from CSV, TSV, Markdown, LaTeX, workbooks, and the exports of Logisim and Digital."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.formats.automata.boolean_networks import detect_network
from mplogic.formats.automata.state_tables import detect_state_table
from mplogic.formats.native import logic
from mplogic.formats.native.listing import is_listing
from mplogic.formats.source_file import SourceFile
from mplogic.formats.tables.cells import DIVIDER
from mplogic.formats.tables.column_types import ROW_NUMBER_NAME
from mplogic.formats.tables.delimited import TRAILING_COMMENT
from mplogic.formats.tables.grid import Grid, read_grid
from mplogic.spec.spec import Source
from mplogic.spec.table import TruthTable
from mplogic.spec.table_rows import (
    DONT_CARE,
    INVALID_CELL,
    CellCodes,
    Rows,
    encode_cell,
    find_distinct_levels,
    to_columns,
)
from mplogic.spec.text.document import truncate_middle

_BULK_BYTES = 1 << 16
_HEAD_LINES = 100
_BYTE_CODES = np.array(
    [encode_cell(chr(byte)) if chr(byte) in "01-xXTF" else INVALID_CELL for byte in range(256)], np.uint8
)
_BIPOLAR = {"-1": "0", "1": "1", "+1": "1"}
_LETTER_PAIRS = ("TF", "HL", "YN", "WF", "VF", "JN")
_BUS = re.compile(r"(.+)\[(\d{1,6})(?:\.\.|:)(\d{1,6})\]")
_INDEX_NAME = re.compile(rf"{ROW_NUMBER_NAME.pattern}|(?i:minterm|dec|decimal)")
_ROW_NUMBER = re.compile(r"[mM#]?_?(?:0|[1-9]\d*)(?:[.,]\d*)?(?:[eE]\+\d+)?")
_COMMENT_HEADING = re.compile(r"(?i)notes?|comments?|remarks?|description|meaning|备注|说明")
_OUTPUTS_TITLE = re.compile(r"(?i)o|out|outputs?|输出")


def read_table_file(file: SourceFile) -> Source:
    """Return the truth table in `file` as a compact graph.

    A file that holds a Boolean network, expressions, a listing or a state table is passed to that reader.

    >>> read_table_file(SourceFile("t.csv", b"a,b,,y\\n1,x,,1\\n0,1,,1\\n0,0,,0\\n")).inputs
    ('a', 'b')
    """
    if network := detect_network(file):
        return network
    is_text = file.name.lower().endswith(".txt")
    if is_text and (_has_expressions(file) or is_listing(file.text)):
        return logic.read_logic_file(file)
    try:
        return _read_table(file)
    except InputError:
        if is_text and (net := logic.read_possible_listing(file.text, file.name)):
            return net
        raise


def _read_table(file: SourceFile) -> Source:
    if automaton := detect_state_table(file):
        return automaton
    rows, notes = _read_in_bulk(file) or _read_rows(file)
    columns = to_columns(rows, file.options.inputs, file.options.outputs, file.options.missing)
    if columns.is_split_inferred and len(columns.outputs) > 1:
        notes.append(f"the outputs were taken to be {truncate_middle(', '.join(columns.outputs))}")
    if columns.has_merged_rows:
        notes.append(f"where rows overlap, an output is {1 - int(file.options.missing or 0)} if any of them says so")
    spec = TruthTable.from_codes(columns.inputs, columns.outputs, columns.values).to_spec()
    return replace(spec, named=rows.names is not None, notes=tuple(notes))


def _has_expressions(file: SourceFile) -> bool:
    """Return whether `file` holds expressions. No table is one line long, or has a definition on every line."""
    lines = (line for line in map(str.strip, file.lines) if line and not line.startswith(("#", "//")))
    first_lines = list(islice(lines, 2))
    if len(first_lines) == 1:
        return bool(re.search(r"[&+=^'~∧∨¬⊕]", first_lines[0]))
    return logic.has_only_definitions(chain(first_lines, lines))


def _read_rows(file: SourceFile) -> tuple[Rows, list[str]]:
    """Return the rows of the truth table in `file`, and the reader's notes."""
    grid = read_grid(file, _DataRowDetector().is_data)
    if grid.header and not {"0", "1"}.isdisjoint(grid.header):
        raise grid.make_error("this row is neither all names nor all values", grid.header_line)
    _convert_bipolar_columns(grid)
    _transpose_if_horizontal(grid)
    _drop_comment_rows(grid)
    if any(map(TRAILING_COMMENT.search, {cells[-1] for cells in grid.rows})):
        grid.rows = [[*cells[:-1], TRAILING_COMMENT.split(cells[-1], 1)[0].rstrip()] for cells in grid.rows]
    if (roles := grid.roles) and roles != sorted(roles, reverse=True):
        order = sorted(range(len(roles)), key=lambda column: not roles[column])
        grid.header, *grid.rows = [[cells[column] for column in order] for cells in (grid.header or [], *grid.rows)]
        grid.group_header = ["in" if roles[column] else "out" for column in order]
    return _ColumnParser(grid).parse_rows()


def _convert_bipolar_columns(grid: Grid) -> None:
    """Rewrite each column of only -1 and 1 as bits, if the first rows contain a -1 and no column is a bus."""
    if any("-1" in cells for cells in grid.rows[:_HEAD_LINES]) and not any(map(_BUS.fullmatch, grid.header or ())):
        for column_index, column in enumerate(list(zip(*grid.rows, strict=True))):
            if set(column) <= _BIPOLAR.keys():
                for cells in grid.rows:
                    cells[column_index] = _BIPOLAR[cells[column_index]]


def _read_in_bulk(file: SourceFile) -> tuple[Rows, list[str]] | None:
    """Return what `_read_rows` does for a long table whose rows all have one layout, or None for any other file.

    All but the first lines are read as one array, which is much faster.
    """
    if len(file.data) < _BULK_BYTES or file.name.lower().endswith(".xlsx"):
        return None
    *first_lines, remaining_text = file.text.split("\n", _HEAD_LINES)
    template = np.frombuffer(first_lines[-1].encode() + b"\n", np.uint8) if first_lines else None
    remaining_bytes = np.frombuffer(remaining_text.encode(), np.uint8)
    if template is None or not remaining_text or len(remaining_bytes) % len(template):
        return None
    lines = remaining_bytes.reshape(-1, len(template))
    is_value = _BYTE_CODES[template] != INVALID_CELL
    codes = _BYTE_CODES[lines[:, is_value]]
    if not is_value.any() or (codes == INVALID_CELL).any() or (lines[:, ~is_value] != template[~is_value]).any():
        return None
    try:
        first_rows, notes = _read_rows(
            SourceFile(file.name, "\n".join(first_lines).encode(), file.options._replace(encoding=None))
        )
    except InputError:
        return None
    if first_rows.row_numbers[-1] != len(first_lines) or not np.array_equal(
        first_rows.codes[-1], _BYTE_CODES[template[is_value]]
    ):
        return None
    line_numbers = np.concatenate([first_rows.row_numbers, len(first_lines) + 1 + np.arange(len(codes))])
    return replace(
        first_rows, codes=np.vstack([first_rows.codes, codes]), row_numbers=line_numbers, locate=file.get_location
    ), notes


class _DataRowDetector:
    """Detects the first row of values. It needs context, since names such as `x, y, f` are also truth values."""

    def __init__(self) -> None:
        self._previous_cells: Sequence[str] = ()

    def is_data(self, row: Sequence[str]) -> bool:
        """Return whether `row` holds values. Call it on consecutive rows from the top."""
        cells = [cell for cell in row if not DIVIDER.fullmatch(cell)]
        previous_cells, self._previous_cells = self._previous_cells, cells
        if any(map(_BUS.fullmatch, previous_cells)):  # its values may be hex, such as FF
            return True
        values = [
            cell
            for cell in cells
            if encode_cell(cell) != INVALID_CELL or re.fullmatch(r"(?![xX][01]$)[01xX-]+|\d+", cell)
        ]
        if all(len(cell) == 1 and cell.isalpha() for cell in values) and len(set(cells)) == len(cells):
            letters = set("".join(cells).upper())
            follows_header = len(previous_cells) == len(cells) and any(
                letters <= set(pair + "X") for pair in _LETTER_PAIRS
            )
            return follows_header or set(cells) == {"T", "F"}
        return 2 * len(values) > len(cells) or sum(cell in ("0", "1") for cell in values) > 1


def _transpose_if_horizontal(grid: Grid) -> None:
    """Transpose `grid` if each row holds a name and then the bits of one signal."""
    if grid.header or not 1 < len(grid.rows) < len(grid.rows[0]):
        return
    names, *rows = map(list, zip(*grid.rows, strict=True))
    is_named = len(set(names)) == len(names) and all(name[:1].isalpha() for name in names)
    if is_named and set(grid.rows[0][1:]) == {"0", "1"}:
        grid.header, grid.header_line, grid.rows, grid.lines = names, grid.lines[0], rows, grid.lines[-1:] * len(rows)


def _drop_comment_rows(grid: Grid) -> None:
    """Remove the rows that hold nothing but a comment."""
    signal_columns = [column for column, name in enumerate(grid.header or ()) if not _COMMENT_HEADING.fullmatch(name)]
    if 0 < len(signal_columns) < len(grid.rows[0]):
        retained = [
            row for row, cells in enumerate(grid.rows) if not row or any(cells[column] for column in signal_columns)
        ]
        grid.rows, grid.lines = [grid.rows[row] for row in retained], [grid.lines[row] for row in retained]


class _ColumnParser:
    """Classifies the columns of a grid as signals, buses, a divider, row numbers and comments."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._header = grid.header or [""] * len(grid.rows[0])
        coded = bytes(map(CellCodes().__getitem__, chain.from_iterable(grid.rows)))
        self._codes = np.frombuffer(coded, np.uint8).reshape(len(grid.rows), -1)
        self._names: list[str] = []
        self._signals: list[np.ndarray] = []
        self._dividers: set[int] = set()
        self._notes = grid.notes

    def parse_rows(self) -> tuple[Rows, list[str]]:
        """Return the rows of the signal columns, and the reader's notes."""
        grid, column = self._grid, 0
        while column < len(self._header):
            if (
                column < len(grid.group_header)
                and _OUTPUTS_TITLE.fullmatch(grid.group_header[column])
                and not self._dividers
            ):
                self._dividers.add(len(self._names))
            column += self._parse_column(column)
        if not self._signals:
            raise grid.make_error("no column holds 0 and 1, so this is not a truth table", grid.header_line)
        for name, count in Counter(self._names).most_common(1) if grid.header else ():
            if count > 1:
                raise grid.make_error(f"two columns are named {truncate_middle(name)}", grid.header_line)
        dividers = self._dividers - {0, len(self._names)}
        divider = dividers.pop() if len(dividers) == 1 else None
        names = self._names if grid.header else None
        return Rows(np.stack(self._signals).T, names, np.array(grid.lines), divider, grid.get_location), self._notes

    def _get_cells(self, column: int) -> list[str]:
        return [cells[column] for cells in self._grid.rows]

    def _parse_column(self, column: int) -> int:
        """Parse the column at index `column` with any others of the same bus, and return how many were consumed."""
        name, codes = self._header[column], self._codes[:, column]
        if bus := _BUS.fullmatch(name):
            return self._parse_bus(column, bus[1], int(bus[2]), int(bus[3]))
        if self._is_index(column):
            return 1
        if not (codes == INVALID_CELL).any():
            if self._grid.header and not name:
                raise self._grid.make_error(f"column {column + 1} has values but no name", self._grid.header_line)
            if levels := find_distinct_levels(cells := self._get_cells(column)):
                line = self._grid.lines[[cell.casefold() for cell in cells].index(levels[0])]
                message = (
                    f"in column {truncate_middle(name) or column + 1}, {levels[0]!r} and {levels[1]!r} may be one value"
                )
                raise self._grid.make_error(f"{message} or two; write 0 and 1, with a column for each bit", line)
            self._add_signal(name, codes)
            return 1
        cells = self._get_cells(column)
        if all(DIVIDER.fullmatch(cell) for cell in {name, *cells}):
            self._dividers.add(len(self._names))
        elif (bit_names := self._split_bit_names(name, cells[0])) and all(
            len(cell) == len(bit_names) and not cell.strip("01xX-") for cell in cells
        ):
            self._parse_packed_column(column, bit_names)
        elif self._is_comment_column(name, codes, cells):
            self._notes.append(f"the column {truncate_middle(name) or column + 1} was left out")
        else:
            raise self._make_cell_error(column)
        return 1

    def _split_bit_names(self, title: str, cell: str) -> list[str]:
        """Return a name for each bit of `cell` from a `title` such as `AB`, `x1x2` or `A B`, or an empty list."""
        if not self._grid.header:
            return [""] * len(cell) if len(self._header) <= 3 else []
        letters = re.findall(r"[^\W\d_]\d*", title)
        names = letters if "".join(letters) == title else re.split(r"[\s,]+", title)
        return names if len(names) == len(cell) > 1 else []

    def _add_signal(self, name: str, codes: np.ndarray) -> None:
        self._names.append(name)
        self._signals.append(codes)

    def _make_cell_error(self, column: int) -> Exception:
        """Return the error for the first cell in `column` that is not a truth value."""
        row = int((self._codes[:, column] == INVALID_CELL).argmax())
        cell = self._grid.rows[row][column]
        problem = f"column {truncate_middle(self._header[column]) or column + 1} " + (
            f"holds {truncate_middle(cell)!r}" if cell else "is empty"
        )
        return self._grid.make_error(
            f"{problem}; a value must be 0, 1, T, F, true or false, or x or - for a don't care", self._grid.lines[row]
        )

    def _is_index(self, column: int) -> bool:
        """Return whether `column` numbers the rows."""
        has_index_name = bool(self._grid.header and _INDEX_NAME.fullmatch(self._header[column]))
        if not (self._codes[:, column] == INVALID_CELL).any():  # with two rows, only the heading can decide
            return has_index_name and len(self._codes) <= 2 and column in (0, len(self._header) - 1)
        if column and not has_index_name:
            return False
        cells = [unicodedata.normalize("NFKC", cell) for cell in self._get_cells(column)]
        if len(set(cells)) < len(cells) or not all(map(_ROW_NUMBER.fullmatch, cells)):
            return False
        if not has_index_name and set("".join(cells)) - {"0", "1"}:
            self._notes.append(f"the column {truncate_middle(self._header[0]) or 1} was taken to number the rows")
            return True
        return has_index_name

    def _is_comment_column(self, name: str, codes: np.ndarray, cells: list[str]) -> bool:
        """Return whether the column with heading `name` holds comments. `codes` are the cell codes of its `cells`."""
        options = self._grid.file.options
        if name in (*(options.inputs or ()), *(options.outputs or ())):
            return False
        if _COMMENT_HEADING.fullmatch(name) or (options.inputs and options.outputs and self._grid.header):
            return True
        # Two unknown words may be the two values of a signal.
        return (
            bool((codes == INVALID_CELL).all())
            and len(set(cells)) > 2
            and not any(cell[:1].isdigit() for cell in cells)
        )

    def _parse_bus(self, column: int, name: str, first_bit: int, last_bit: int) -> int:
        """Add the signals of the bus `name[first_bit..last_bit]` at `column`, and return its column count."""
        limits.check_limit(
            abs(first_bit - last_bit) + 1,
            limits.BUS_BITS,
            "bits in one column",
            self._grid.get_location(self._grid.header_line),
        )
        step = 1 if first_bit <= last_bit else -1
        names = [f"{name}[{bit}]" for bit in range(first_bit, last_bit + step, step)]
        bit_columns = range(column, column + len(names))
        next_headings = self._header[column + 1 : bit_columns.stop]
        if (
            len(next_headings) < len(names) - 1
            or any(next_headings)
            or not all(self._grid.rows[0][column : bit_columns.stop])
        ):
            self._parse_packed_column(column, names)
            return 1
        for bit, column_index in zip(names, bit_columns, strict=True):  # Logisim's CSV gives each bit a column
            if (self._codes[:, column_index] == INVALID_CELL).any():
                raise self._make_cell_error(column_index)
            self._add_signal(bit, self._codes[:, column_index])
        return len(names)

    def _parse_packed_column(self, column: int, names: list[str]) -> None:
        """Add a signal for each of `names` from one `column` whose cells hold all their bits."""
        cells = self._get_cells(column)
        bits = {cell: _parse_bus_value(cell, len(names)) for cell in set(cells)}
        for cell, line in zip(cells, self._grid.lines, strict=True):
            if not bits[cell]:
                expected = f"{len(names)} bits or {(len(names) + 3) // 4} hex digits"
                raise self._grid.make_error(
                    f"{self._header[column]} takes {expected}, not {truncate_middle(cell)!r}", line
                )
        codes = np.frombuffer(b"".join([bits[cell] for cell in cells]), np.uint8).reshape(len(cells), -1)
        for name, bit_codes in zip(names, codes.T, strict=True):
            self._add_signal(name, bit_codes)


def _parse_bus_value(cell: str, width: int) -> bytes:
    """Return the `width` cell codes of a bus value in binary or hex, or empty bytes if `cell` is neither."""
    digits = cell.lower().replace("x", "-")
    if digits == "-":
        return bytes([DONT_CARE] * width)
    if len(digits) != width and len(digits) == (width + 3) // 4 and re.fullmatch("[-0-9a-f]+", digits):
        digits = "".join("----" if digit == "-" else f"{int(digit, 16):04b}" for digit in digits)
        digits = "" if "1" in digits[:-width] else digits[-width:]
    return bytes(map("01-".index, digits)) if len(digits) == width and not digits.strip("01-") else b""
