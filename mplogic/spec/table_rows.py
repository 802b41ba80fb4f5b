"""Convert unordered rows, with don't cares in inputs or outputs, to the columns of a truth table."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError, LimitError, Location
from mplogic.base.messages import format_option
from mplogic.base.option_validation import check_choice
from mplogic.spec.names import generate_output_names

DONT_CARE, INVALID_CELL = 2, 3
"""The codes of cells, beside 0 and 1."""
_SPELLINGS = {
    0: "f false no n off l low ⊥ 假 否 低 低电平 关 灭 滅 错 偽 falsch nein faux non falso ✗ ✘",
    1: "t true yes y on h high ⊤ 真 是 高 高电平 开 亮 对 w wahr ja v vrai oui verdadero sí ✓ ✔",
    DONT_CARE: "- x d dc ? * × φ ø – — − dont-care",
}
_CODES = {spelling: code for code, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_LEVEL_WORDS = {"l", "low", "低", "低电平", "h", "high", "高", "高电平"}
_MISSING_ROW_CODES = {"0": 0, "1": 1, "dont-care": DONT_CARE}
_OUTPUT_NAME = re.compile(r"(?i)(?:[yf]|out|output|result|sum|carry|输出)_?\d*")


def encode_cell(cell: Any) -> int:
    """Return the code of `cell`: 0, 1, `DONT_CARE` or `INVALID_CELL`.

    >>> [encode_cell(cell) for cell in ("TRUE", "0.0", "x", None, "01")]
    [1, 0, 2, 2, 3]
    """
    if not isinstance(cell, str):
        is_valid = cell is None or (np.ndim(cell) == 0 and cell in (True, False))
        return INVALID_CELL if not is_valid else DONT_CARE if cell is None else int(bool(cell))
    text = unicodedata.normalize("NFKC", cell).strip().lower()
    number = re.fullmatch(r"([01])(?:[.,]0*)?(?:e[-+]?0+)?", text)
    return int(number[1]) if number else _CODES.get(text, INVALID_CELL)


def find_distinct_levels(cells: Iterable[str]) -> tuple[str, str] | None:
    """Return a level and another word with the same truth value, which suggest a column of more than two values.

    >>> find_distinct_levels(["off", "low", "high"]), find_distinct_levels(["low", "L", "0", "high"])
    (('low', 'off'), None)
    """
    words = sorted({cell.casefold() for cell in set(cells) if cell.isalpha()})
    pairs = ((level, word) for level in words if level in _LEVEL_WORDS for word in words if word not in _LEVEL_WORDS)
    return next(((level, word) for level, word in pairs if encode_cell(level) == encode_cell(word)), None)


class CellCodes(dict[Any, int]):
    """A cache of `encode_cell`, keyed by cell."""

    def __missing__(self, cell: Any) -> int:
        self[cell] = code = encode_cell(cell)
        return code


@dataclass
class Rows:
    """A table's rows in source order. `names` is None if the columns are unnamed."""

    codes: np.ndarray
    names: Sequence[str] | None
    row_numbers: np.ndarray
    """The number of each row in messages: its line number in a file, or else its index."""
    divider: int | None = None
    """The number of columns before the dividing line, if there is one."""
    locate: Callable[[int | None], Location] | None = None
    """Maps a line number to its location, if the rows come from a file."""

    def get_location(self, row: int | None = None) -> Location | None:
        """Return the location of `row`, or of the file if `row` is None. Return None if there is no file."""
        return self.locate and self.locate(None if row is None else int(self.row_numbers[row]))

    def format_label(self, row: int) -> str:
        """Return "line N" or "row N" for the row with index `row`."""
        return f"{'line' if self.locate else 'row'} {self.row_numbers[row]}"


@dataclass
class Columns:
    """The table in counting order: `values` is (outputs, rows) of 0, 1 and `DONT_CARE`."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    values: np.ndarray
    is_split_inferred: bool
    """Whether the input columns were inferred from the rows alone."""
    has_merged_rows: bool
    """Whether rows overlap with different outputs, as the implicants of several outputs may."""


def to_columns(
    rows: Rows, inputs: Sequence[str] | None, outputs: Sequence[str] | None, missing: str | int | None
) -> Columns:
    """Split `rows` into input and output columns, and return the outputs in counting order.

    `inputs` and `outputs` name the columns, or are None to infer them. Conflicting rows are an error. So are absent
    rows, unless `missing` gives their output: 0, 1 or "dont-care".
    """
    if missing is not None:
        check_choice(str(missing), "missing", _MISSING_ROW_CODES)
    width = rows.codes.shape[1]
    explicit_inputs = _get_explicit_input_columns(rows, inputs, outputs, missing is not None)
    input_columns = _infer_input_columns(rows, missing is not None) if explicit_inputs is None else explicit_inputs
    output_columns = sorted(set(range(width)) - set(input_columns))
    if not output_columns:
        raise InputError("the table has no output column", rows.get_location())
    if rows.names:
        inputs, outputs = [rows.names[c] for c in input_columns], [rows.names[c] for c in output_columns]
    else:
        inputs = (
            inputs if inputs and len(inputs) == len(input_columns) else [f"x{c + 1}" for c in range(len(input_columns))]
        )
        outputs = (
            outputs
            if outputs and len(outputs) == len(output_columns)
            else generate_output_names(len(output_columns), inputs)
        )
    limits.check_limit(
        len(input_columns),
        limits.ROW_INPUTS,
        "inputs in a table of rows (a PLA file may have more)",
        rows.get_location(),
    )
    limits.check_limit(
        len(output_columns) << len(input_columns), limits.ROW_CELLS, "cells in a table of rows", rows.get_location()
    )
    covering_rows, conflict = _find_covering_rows(rows.codes[:, input_columns], rows.codes[:, output_columns])
    suggestion = f"; if other columns are the outputs, name them with {format_option('outputs')}"
    merged = conflict and _merge_implicants(
        rows.codes[:, input_columns], rows.codes[:, output_columns], _MISSING_ROW_CODES.get(str(missing), DONT_CARE)
    )
    if merged is not None:
        return Columns(tuple(inputs), tuple(outputs), merged, explicit_inputs is None, True)
    if conflict:
        row, earlier, later = conflict
        message = (
            f"{rows.format_label(earlier)} and {rows.format_label(later)} give different outputs for "
            f"{_format_assignment(inputs, row)}"
        )
        raise InputError(
            message + suggestion * (explicit_inputs is None or rows.divider is not None), rows.get_location(later)
        )
    absent = np.flatnonzero(covering_rows < 0)
    if len(absent) and missing is None:
        remainder = f" (nor for {len(absent) - 1:,} more)" * (len(absent) > 1)
        message = f"there is no row for {_format_assignment(inputs, int(absent[0]))}{remainder}; add it, or give"
        raise InputError(
            f"{message} {format_option('missing', 0)}, 1 or dont-care{suggestion * (explicit_inputs is None)}",
            rows.get_location(),
        )
    filler = np.full((1, len(output_columns)), _MISSING_ROW_CODES.get(str(missing), 0), np.uint8)
    values = np.vstack([rows.codes[:, output_columns], filler]).T[:, covering_rows]
    return Columns(tuple(inputs), tuple(outputs), values, explicit_inputs is None, False)


def _merge_implicants(inputs: np.ndarray, outputs: np.ndarray, default_code: int) -> np.ndarray | None:
    """Return the output columns, reading each row as an implicant of the outputs that differ from `default_code`.

    This is how a PLA is read. Return None if a row must be taken literally: one that changes no output, or one without
    don't cares that conflicts with another such row.
    """
    is_minterm = (inputs != DONT_CARE).all(axis=1)
    if (
        default_code == DONT_CARE
        or (outputs == default_code).all(axis=1).any()
        or _find_covering_rows(inputs[is_minterm], outputs[is_minterm])[1]
    ):
        return None
    values = np.full((outputs.shape[1], *[2] * inputs.shape[1]), default_code, np.uint8)
    for value in DONT_CARE, 1 - default_code:
        for row, output in np.argwhere(outputs == value).tolist():
            values[output, *(slice(None) if x == DONT_CARE else x for x in inputs[row].tolist())] = value
    return values.reshape(len(values), -1)


def _format_assignment(inputs: Sequence[str], row: int) -> str:
    """Return the input values of row number `row`, as in "a=0 b=1"."""
    return " ".join(
        f"{name}={row >> bit_position & 1}" for bit_position, name in reversed(list(enumerate(reversed(inputs))))
    )


def _get_explicit_input_columns(
    rows: Rows, inputs: Sequence[str] | None, outputs: Sequence[str] | None, allow_missing: bool
) -> list[int] | None:
    """Return the input columns that a divider, `inputs` or `outputs` determines, or None if none does."""
    width = rows.codes.shape[1]
    before_divider = None if rows.divider is None else list(range(rows.divider))
    if not rows.names:
        input_count = len(inputs) if inputs else width - len(outputs) if outputs else None
        return (
            before_divider
            if before_divider is not None or input_count is None
            else list(range(min(input_count, width)))
        )
    named_inputs, named_outputs = (
        [c for c, name in enumerate(rows.names) if name in names] for names in (set(inputs or ()), set(outputs or ()))
    )
    if before_divider is not None and set(before_divider).isdisjoint(named_outputs):
        return before_divider
    if named_inputs:
        return named_inputs
    if not named_outputs:
        return None
    # `--outputs` may merely select among the outputs of a complete table.
    input_count = None if allow_missing else _find_complete_prefix(rows.codes)
    if input_count is not None and input_count <= named_outputs[0] and not _can_be_input(rows, input_count):
        return list(range(input_count))
    return sorted(set(range(width)) - set(named_outputs))


def _infer_input_columns(rows: Rows, allow_missing: bool) -> list[int]:
    """Return the input columns inferred from the rows: the shortest prefix that takes every value exactly once."""
    width, names = rows.codes.shape[1], rows.names or [f"column {c + 1}" for c in range(rows.codes.shape[1])]
    outputs_first = _OUTPUT_NAME.fullmatch(names[0]) and not _OUTPUT_NAME.fullmatch(names[-1])
    input_count = _find_complete_prefix(rows.codes)
    if outputs_first and (right_input_count := _find_complete_prefix(rows.codes[:, ::-1])) is not None:
        if input_count is None:
            return list(range(width - right_input_count, width))
        raise InputError(
            f"{names[0]} or {names[-1]} may be the output; name it with {format_option('outputs')}", rows.get_location()
        )
    if (
        input_count is None and not allow_missing
    ):  # no split gives a complete table, so report the errors of the most likely one
        has_cubes = (rows.codes[:, :-1] == DONT_CARE).any()
        return list(range(width - 1 if has_cubes else min(max(round(np.log2(len(rows.codes))), 1), width - 1)))
    if input_count is None:
        input_count = _find_consistent_prefix(rows.codes)[0]
    while allow_missing and _can_be_input(rows, input_count):
        input_count += 1
    if input_count < width - 1 and (
        not _OUTPUT_NAME.fullmatch(names[input_count]) if allow_missing else _can_be_input(rows, input_count)
    ):
        message = f"{names[input_count]} may be an input or an output; name the outputs with {format_option('outputs')}"
        raise InputError(f"{message}, or leave an empty column before them", rows.get_location())
    return list(range(input_count))


def _can_be_input(rows: Rows, column: int) -> bool:
    """Return whether `column`, apparently the first output, is more likely an input of a table with missing rows."""
    if not 0 < column < rows.codes.shape[1] - 1:
        return False
    if (rows.codes[:, column] == DONT_CARE).all():
        return True
    if not rows.names or not _OUTPUT_NAME.fullmatch(rows.names[-1]):
        return False
    previous_name, name = rows.names[column - 1 : column + 1]
    return previous_name[:-1] == name[:-1] and abs(ord(name[-1]) - ord(previous_name[-1])) == 1


def _find_complete_prefix(codes: np.ndarray) -> int | None:
    """Return the minimum number of leading input columns with no missing or conflicting rows, or None."""
    count, is_complete = _find_consistent_prefix(codes)
    return count if is_complete else None


def _find_consistent_prefix(codes: np.ndarray) -> tuple[int, bool]:
    """Return the minimum number of leading input columns with no conflicting rows, and whether no row is missing.

    If every prefix conflicts, the count is that of all columns but the last.
    """
    sample = codes[:: len(codes) // 1000 + 1], codes[:1000]  # these samples rule out most counts cheaply
    for count in range(1, min(codes.shape[1] - 1, limits.ROW_INPUTS) + 1):
        if len(codes) > 1000 and any(_find_covering_rows(part[:, :count], part[:, count:])[1] for part in sample):
            continue
        covering_rows, conflict = _find_covering_rows(codes[:, :count], codes[:, count:])
        if not conflict:
            return count, bool(covering_rows.min() >= 0)
    return codes.shape[1] - 1, codes.shape[1] == 1


def _find_covering_rows(inputs: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, tuple[int, int, int] | None]:
    """Return, for each minterm, the index of a row that covers it or -1, and the first conflict or None.

    `inputs` and `outputs` are cell codes of shape (rows, columns). A conflict is (minterm, earlier row, later row).
    """
    input_count = inputs.shape[1]
    covering_rows = np.full(1 << input_count, -1, np.int32)
    dont_care_counts = (inputs == DONT_CARE).sum(axis=1)
    if (2.0**dont_care_counts).sum() > limits.ROW_CELLS:
        raise LimitError(f"the overlapping rows expand to more than {limits.ROW_CELLS:,} rows; use a PLA file")
    minterm_rows = np.flatnonzero(dont_care_counts == 0)
    minterms = np.zeros(len(minterm_rows), np.int64)
    for column in inputs[minterm_rows].T:
        minterms = 2 * minterms + column
    covering_rows[minterms[::-1]] = minterm_rows[::-1]
    conflicts = np.flatnonzero((outputs[covering_rows[minterms]] != outputs[minterm_rows]).any(axis=1))
    if len(conflicts):
        minterm = int(minterms[conflicts[0]])
        return covering_rows, (minterm, int(covering_rows[minterm]), int(minterm_rows[conflicts[0]]))
    if len(minterm_rows) == len(inputs):
        return covering_rows, None
    patterns: dict[bytes, int] = {}
    pattern_ids = np.array([patterns.setdefault(row.tobytes(), len(patterns)) for row in outputs], np.int32)
    for row in np.flatnonzero(dont_care_counts).tolist():
        cube = inputs[row].tolist()
        covered = covering_rows.reshape([2] * input_count)[
            tuple(slice(None) if x == DONT_CARE else slice(x, x + 1) for x in cube)
        ]
        conflict_mask = (covered >= 0) & (pattern_ids[covered] != pattern_ids[row])
        if conflict_mask.any():
            coordinates = np.unravel_index(conflict_mask.argmax(), conflict_mask.shape)
            minterm = int(
                "".join(str(int(i) if x == DONT_CARE else x) for x, i in zip(cube, coordinates, strict=True)), 2
            )
            return covering_rows, (minterm, min(int(covered[coordinates]), row), max(int(covered[coordinates]), row))
        covered[...] = row
    return covering_rows, None
