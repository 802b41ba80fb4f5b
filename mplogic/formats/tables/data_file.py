"""Read tables of samples: one row per sample, with inputs in some columns and labels or numbers in the others."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from mplogic.base.messages import format_count, format_list, format_option, format_suggestion
from mplogic.formats.source_file import SourceFile
from mplogic.formats.tables.categories import (
    encode_categories,
    format_category_note,
    group_inputs,
    has_categories,
    list_categories,
    name_inputs,
)
from mplogic.formats.tables.column_types import (
    convert_truth_words,
    find_missing_values,
    format_comment_note,
    format_identifier_note,
    format_row_number_note,
    get_label_key,
    has_identifiers,
    is_comment_column,
    is_consecutive,
    is_row_number_column,
)
from mplogic.formats.tables.decimal_numbers import detect_decimal_mark, parse_column
from mplogic.formats.tables.sample_grid import LABEL_HEADING, read_sample_grid
from mplogic.formats.tables.summary_rows import find_total_rows
from mplogic.learning.samples import Samples
from mplogic.net.net import Net

EXTENSIONS = (".csv", ".tsv", ".txt", ".xlsx", ".data", ".dat")


class DataFile:
    """A table whose columns are found by name and read as numbers or labels. `notes` lists the reader's assumptions.

    >>> DataFile(SourceFile("t.csv", b"size;kind\\n1,5;apple\\n2;pear\\n")).read_samples().rows.tolist()
    [[1.5], [2.0]]
    """

    def __init__(self, file: SourceFile, keep_all_rows: bool = False) -> None:
        """With `keep_all_rows`, raise instead of skipping a line that may be a row, so predictions stay aligned."""
        self._file, self._keep_all_rows, self._options = file, keep_all_rows, file.options
        self.notes: list[str] = []

    def _load_grid(
        self, expected_names: Sequence[str], allows_one_column: bool, expected_categories: Sequence[str] = ()
    ) -> None:
        """Read the file into columns, without its rows of totals. See `read_sample_grid` for the parameters."""
        self._grid = read_sample_grid(
            self._file, expected_names, allows_one_column, expected_categories, self._keep_all_rows
        )
        self.notes = self._grid.notes
        self._split_columns()
        if total_rows := find_total_rows(self._grid, self._cells, self._parse_numbers):
            self._drop_rows(total_rows, "totals")
            self._split_columns()

    def _split_columns(self) -> None:
        """Transpose the grid's rows into named columns, and drop the empty ones."""
        grid = self._grid
        header = grid.header or [""] * len(grid.rows[0])
        columns = zip(header, zip(*grid.rows, strict=True), strict=True)
        non_empty_columns = [(name, cells) for name, cells in columns if name.strip("|") or "".join(cells).strip("|")]
        self._header, self._cells = [name for name, _ in non_empty_columns], [cells for _, cells in non_empty_columns]
        default_names = [*(f"x{index + 1}" for index in range(len(non_empty_columns) - 1)), "y"]
        self._names = [name or default_name for name, default_name in zip(self._header, default_names, strict=True)]

    def read_samples(
        self, labelled: bool = True, categories: Sequence[str] = (), skip_missing: bool = False
    ) -> Samples:
        """Return the samples. Unless the options name the columns, the last holds the labels and the others the inputs.

        If `labelled` is false, no column holds labels by default. `categories` names columns that hold categories
        whatever their cells look like. With `skip_missing`, a row with a missing value is skipped and not an error.
        """
        self._load_grid([*(self._options.inputs or ()), *(self._options.outputs or ()), *categories], not labelled)
        declared = [self._get_column_index(name) for name in categories]
        inputs, outputs = self._choose_columns(labelled, declared)
        self._drop_hash_rows(inputs)
        # In a truth table, a dash is a don't care.
        is_truth_table = all({"0", "1"}.issuperset(self._cells[index]) for index in inputs)
        partial_outputs = [
            index
            for index in outputs
            if is_truth_table and {"0", "1", "-", "x", "X"} >= set(self._cells[index]) > {"0", "1"}
        ]
        if skip_missing:
            self._drop_incomplete_rows([index for index in [*inputs, *outputs] if index not in partial_outputs])
        values = [self._find_categories(index, index in declared, outputs) for index in inputs]
        rows, lines = self._parse_rows(inputs, values), self._grid.lines
        care = np.ones((len(outputs), len(rows)), bool)
        for index in partial_outputs:
            care[outputs.index(index)] = np.isin(self._cells[index], ["0", "1"])
            self._cells[index] = tuple(cell if cell == "1" else "0" for cell in self._cells[index])
        return Samples(
            inputs=name_inputs([self._names[index] for index in inputs], values),
            rows=rows,
            outputs=[self._names[index] for index in outputs],
            columns=[self._parse_labels(index) for index in outputs],
            format_location=lambda row: f"line {lines[row]}",
            care_mask=None if care.all() else care,
        )

    def _choose_columns(self, labelled: bool, category_columns: list[int]) -> tuple[list[int], list[int]]:
        """Return the indices of the input columns, which include `category_columns`, and of the output columns."""
        if duplicates := [name for name, count in Counter(self._names).items() if count > 1]:
            raise self._grid.make_error(f"two columns are named {duplicates[0]!r}", self._grid.header_line)
        inputs = [self._get_column_index(name) for name in self._options.inputs or ()]
        outputs = [self._get_column_index(name) for name in self._options.outputs or ()]
        if overlap := {*inputs, *category_columns} & set(outputs):
            raise self._grid.make_error(f"{self._names[min(overlap)]!r} cannot be both an input and an output")
        candidates = [index for index in range(len(self._names)) if index not in (*inputs, *outputs)]
        if labelled and not outputs or not inputs:
            candidates = self._exclude_comment_columns(
                candidates, category_columns, (not inputs) + (labelled and not outputs)
            )
        if labelled and not outputs:
            roles = zip(self._grid.header or (), self._grid.roles or (), strict=False)
            declared_outputs = [
                self._get_column_index(name) for name, is_input in roles if not is_input and name.strip("|")
            ]
            remaining = [index for index in candidates if index not in category_columns]
            if (
                remaining[2:]
                and self._is_row_number_column(remaining[-1])
                and np.isnan(self._parse_numbers(remaining[-2])).all()
            ):
                remaining.pop()
            outputs = [index for index in declared_outputs if index in remaining] or remaining[-1:]
        if not inputs:
            inputs = self._exclude_row_numbers(
                [index for index in candidates if index not in outputs], category_columns
            )
            inputs = self._exclude_identifiers(inputs, category_columns)
        if unused := [self._names[index] for index in category_columns if index not in inputs]:
            raise self._grid.make_error(f"{format_option('categories')} names {unused[0]!r}, which is not an input")
        if not inputs or labelled and not outputs:
            raise self._grid.make_error(
                "the table needs at least one column of inputs and one column of labels", self._grid.lines[0]
            )
        return inputs, outputs

    def _exclude_comment_columns(self, columns: list[int], protected: list[int], min_count: int) -> list[int]:
        """Return `columns` without the unprotected ones that hold remarks, unless fewer than `min_count` remain."""
        comment_columns = [
            index
            for index in columns
            if index not in protected and is_comment_column(self._header[index], self._cells[index])
        ]
        if len(columns) - len(comment_columns) < min_count:
            return columns
        self.notes += [format_comment_note(self._header[index] or str(index + 1)) for index in comment_columns]
        return [index for index in columns if index not in comment_columns]

    def _exclude_identifiers(self, columns: list[int], protected: list[int]) -> list[int]:
        """Return `columns` without the unprotected ones whose text differs in every row, unless none would remain."""
        identifiers = [
            index
            for index in columns
            if index not in protected and has_categories(self._cells[index]) and has_identifiers(self._cells[index])
        ]
        if identifiers == columns:
            return columns
        self.notes += [format_identifier_note(self._header[index] or str(index + 1)) for index in identifiers]
        return [index for index in columns if index not in identifiers]

    def _find_categories(self, index: int, is_declared: bool, outputs: list[int]) -> list[str] | None:
        """Return the categories of input column `index`, or None if it holds numbers or truth values."""
        name = self._names[index]
        if not is_declared and not has_categories(self._cells[index]):
            return None
        is_explicit = is_declared or self._options.inputs or self._options.outputs or not outputs
        if not is_explicit and LABEL_HEADING.fullmatch(name) and not LABEL_HEADING.fullmatch(self._names[outputs[0]]):
            raise self._grid.make_error(
                f"the column {name!r} may be the label or an input; name the label with {format_option('outputs')}",
                self._grid.header_line,
            )
        categories = list_categories(name, self._cells[index])
        self.notes.append(format_category_note(name, categories))
        return categories

    def _drop_incomplete_rows(self, columns: list[int]) -> None:
        """Drop the rows that have a missing value in one of `columns`. Raise if none remains."""
        grid, incomplete = self._grid, set[int]()
        for cells in (self._cells[index] for index in columns):
            if markers := find_missing_values(cells):
                incomplete.update(row for row, cell in enumerate(cells) if cell in markers)
        if len(incomplete) == len(grid.rows):
            raise grid.make_error("every row has a missing value", grid.lines[0])
        self._drop_rows(incomplete, "incomplete")

    def _drop_rows(self, rows: set[int], role: str) -> None:
        """Drop the rows with the indices `rows`, and note that they were skipped as `role`."""
        grid = self._grid
        grid.note_skipped([(grid.lines[row], grid.rows[row]) for row in sorted(rows)], role)
        is_retained = [row not in rows for row in range(len(grid.rows))]
        grid.rows, grid.lines = list(compress(grid.rows, is_retained)), list(compress(grid.lines, is_retained))
        self._cells = [tuple(compress(cells, is_retained)) for cells in self._cells]

    def read_input_rows(self, net: Net) -> np.ndarray:
        """Return the inputs of `net`, with shape (rows, inputs).

        Columns are matched by name if the header has all the names, or by position if the file or the net has no names.
        """
        groups = group_inputs(net.inputs)
        categories = [category for values in groups.values() for category in values or ()]
        self._load_grid(self._options.inputs or list(groups), len(groups) == 1, categories)
        if categories and all(self._find_column(name) is not None for name in net.inputs):  # already one-hot
            groups = dict.fromkeys(net.inputs)
        columns = self._match_columns(list(groups), len(net.readouts) or len(net.outputs))
        self._drop_hash_rows(columns)
        return self._parse_rows(columns, list(groups.values()))

    def _match_columns(self, names: list[str], label_count: int) -> list[int]:
        """Return the index of the column for each of `names`. The table may end in `label_count` further columns."""
        if self._options.inputs:
            indices = [self._get_column_index(name) for name in self._options.inputs]
            if len(indices) != len(names):
                raise self._grid.make_error(
                    f"{format_option('inputs')} names {format_count(len(indices), 'column')}, but the net has "
                    f"{format_list('input', names)}"
                )
            return indices
        matches = [self._find_column(name) if self._grid.header else None for name in names]
        if None not in matches:
            return [index for index in matches if index is not None]
        has_default_names = all(name == f"x{number}" for number, name in enumerate(names, 1)) or names == ["x"]
        if self._grid.header and not (has_default_names and set(matches) == {None}):
            name = names[matches.index(None)]
            suggestion_text = (
                format_suggestion(name, self._names)
                or f"; name the net's columns, in order, with {format_option('inputs')}"
            )
            raise self._grid.make_error(
                f"no column is named {name!r}, an input of the net{suggestion_text}", self._grid.header_line
            )
        if (header := self._grid.header) and (
            (len(self._grid.group_header) == len(header) and all(self._grid.group_header) and not self._grid.roles)
            or all(re.match(r"[-+.$€£]?\d", cell) for cell in header)
        ):
            message = "this row names no input of the net, so it may be the header or a mistyped sample"
            raise self._grid.make_error(
                f"{message}; correct it, or use {format_option('inputs')}", self._grid.header_line
            )
        columns = self._exclude_row_numbers(list(range(len(self._names))))
        if len(columns) - len(names) not in (0, label_count):
            message = (
                f"the table has {format_count(len(columns), 'column')}, but the net has {format_list('input', names)}"
            )
            raise self._grid.make_error(message, self._grid.lines[0])
        return columns[: len(names)]

    def _find_column(self, name: str) -> int | None:
        """Return the index of the column `name`, ignoring case if there is no exact match, or None if there is none."""
        exact, folded = self._indices_by_name
        indices = exact.get(name) or folded.get(name.casefold(), [])
        if len(indices) > 1:
            raise self._grid.make_error(f"two columns are named {name!r}", self._grid.header_line)
        return indices[0] if indices else None

    @cached_property
    def _indices_by_name(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        """The column indices, keyed by exact name and by case-folded name."""
        exact: dict[str, list[int]] = {}
        folded: dict[str, list[int]] = {}
        for index, name in enumerate(self._names):
            exact.setdefault(name, []).append(index)
            folded.setdefault(name.casefold(), []).append(index)
        return exact, folded

    def _get_column_index(self, name: str) -> int:
        """Return the index of the column `name`. Raise `InputError` if there is none."""
        if (index := self._find_column(name)) is None:
            suggestion_text = (
                format_suggestion(name, self._names) or f"; the table has {format_list('column', self._names)}"
            )
            raise self._grid.make_error(f"no column is named {name!r}{suggestion_text}", self._grid.header_line)
        return index

    def _exclude_row_numbers(self, columns: list[int], protected: Sequence[int] = ()) -> list[int]:
        """Return `columns` without the unprotected ones that number the rows, whose order a net would learn."""
        retained = [i for i in columns if i in protected or not self._is_row_number_column(i)] or columns[-1:]
        for index in columns:
            name = f"the column {self._header[index] or index + 1}"
            if index not in retained:
                self.notes.append(format_row_number_note(name))
            elif (
                index == retained[0]
                and retained[1:]
                and len(self._grid.lines) > 4
                and is_consecutive(self._cells[index])
            ):
                self.notes.append(
                    f"{name} holds consecutive integers and is an input; {format_option('inputs')} can exclude it"
                )
        return retained

    def _is_row_number_column(self, index: int) -> bool:
        name = self._header[index] if self._grid.header else None
        return is_row_number_column(name, self._cells[index], index, lambda: np.isnan(self._parse_numbers(index)).all())

    def _parse_rows(self, columns: list[int], categories: Sequence[Sequence[str] | None]) -> np.ndarray:
        """Return the `columns` as floats, with shape (rows, inputs). `categories` is as for `name_inputs`."""
        blocks = [self._parse_inputs(index, values) for index, values in zip(columns, categories, strict=True)]
        return np.column_stack([np.empty((len(self._grid.lines), 0)), *blocks])

    def _parse_inputs(self, index: int, categories: Sequence[str] | None) -> np.ndarray:
        """Return column `index` as one-hot rows of its `categories` or, if that is None, as finite numbers."""
        name, cells, grid = self._names[index], self._cells[index], self._grid
        if categories is not None:
            self._check_complete(index)
            return encode_categories(name, cells, categories, lambda text, row: grid.make_error(text, grid.lines[row]))
        self._cells[index] = convert_truth_words(cells)
        numbers = self._parse_numbers(index)
        if np.isfinite(numbers).all():
            return numbers
        self._check_complete(index)
        row = int(np.isfinite(numbers).argmin())
        message = f"the value of {name!r} is {cells[row][:50]!r}, which is not a finite number"
        if not self._keep_all_rows:
            message += (
                f"; if that column holds categories, name it with {format_option('categories')}, or leave it out with "
                f"{format_option('inputs')}"
            )
        raise grid.make_error(message, grid.lines[row])

    def _check_complete(self, index: int) -> None:
        """Raise `InputError` at the first missing value of column `index`, if there is one."""
        cells = self._cells[index]
        if markers := find_missing_values(cells):
            option = format_option("skip_missing")
            suggestion_text = "" if self._keep_all_rows else f"; to learn without such rows, pass {option}"
            raise self._grid.make_error(
                f"the value of {self._names[index]!r} is missing{suggestion_text}",
                self._grid.lines[min(map(cells.index, markers))],
            )

    def _drop_hash_rows(self, inputs: list[int]) -> None:
        """Drop the rows that begin with `#` as comments, if the first column is among the `inputs`.

        Raise if half or more do, since `#` is then probably part of a cell.
        """
        grid = self._grid
        if 0 not in inputs or not 0 < len(grid.hash_lines) < len(grid.lines):
            return
        if self._keep_all_rows or 2 * len(grid.hash_lines) >= len(grid.lines):
            line = min(grid.hash_lines)
            cell = grid.rows[grid.lines.index(line)][0]
            suggestion_text = "remove the # from a number, or put a space after it to make the row a comment"
            suggestion_text += f"; if that column is no input, leave it out with {format_option('inputs')}"
            raise grid.make_error(f"the value of {self._names[0]!r} is {cell[:50]!r}; {suggestion_text}", line)
        grid.drop_hash_rows()
        self._split_columns()

    def _parse_numbers(self, index: int) -> np.ndarray:
        return parse_column(self._cells[index], self._decimal_mark)

    @cached_property
    def _decimal_mark(self) -> str:
        return detect_decimal_mark(self._grid, self._cells)

    def _parse_labels(self, index: int) -> np.ndarray:
        """Return column `index` as an array of integers, floats or strings. Raise for a missing or stray value."""
        cells, name, lines = self._cells[index], self._names[index], self._grid.lines
        counts = Counter(cells)
        for line, cell in zip(lines, cells, strict=True) if self._grid.hash_lines and not index else ():
            if line in self._grid.hash_lines and cell[1:] in counts:
                suggestion_text = "quote it if it is a label, or put a space after the # if the row is a comment"
                raise self._grid.make_error(
                    f"{cell!r} differs only by # from the label {cell[1:]!r}; {suggestion_text}", line
                )
        self._check_complete(index)
        numbers = self._parse_numbers(index)
        words = [cells[row] for row in np.flatnonzero(~np.isfinite(numbers))]
        if words and 4 * len(words) <= len(cells) and len(set(words)) == len(words):
            message = f"the value of {name!r} is {words[0][:50]!r}, but the column holds numbers"
            raise self._grid.make_error(message, lines[cells.index(words[0])])
        if words or any(re.fullmatch(r"0\d+", cell, re.IGNORECASE) for cell in counts):
            return self._merge_label_spellings(cells, counts)
        return numbers.astype(int) if (numbers % 1 == 0).all() and abs(numbers).max() < 2**53 else numbers

    def _merge_label_spellings(self, cells: Sequence[str], counts: Counter[str]) -> np.ndarray:
        """Return `cells` as labels. Those that differ only in case, width or a full stop get the commonest spelling."""
        canonical: dict[str, str] = {}
        spellings = {}
        for cell, _ in counts.most_common():
            spellings[cell] = canonical.setdefault(get_label_key(cell), cell)
            if spellings[cell] != cell:
                self.notes.append(f"the label {cell!r} is taken as {spellings[cell]!r}")
        return np.array([spellings[cell] for cell in cells], object)
