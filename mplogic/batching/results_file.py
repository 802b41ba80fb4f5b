"""The CSV file of a batch. It is also the record from which a second run resumes."""

import csv
import io
import os
import re
from collections.abc import Mapping
from typing import Any

from mplogic.base import files
from mplogic.base.errors import InputError, Location
from mplogic.net.costs import HEADINGS
from mplogic.spec.cell_escaping import escape_cell

COLUMNS = ("source", "config", "seed", "status", *HEADINGS, "cpu_seconds", "version", "file", "message")
_TEXT_COLUMNS = ("source", "config", "status", "version", "file", "message")
_NUMBER = r"(?:[0-9]{1,30}(?:\.[0-9]*)?(?:[eE][-+]?[0-9]{1,2})?)?"
"""Matches a cost, or the empty cell of a missing one."""

type RowKey = tuple[str, str, int]
"""The source, the configuration and the seed."""


class ResultsFile:
    """The rows of the CSV file at `path`. Rows and columns that the current batch does not produce are retained."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path, self._header = os.fspath(path), list(COLUMNS)
        self._lines: dict[tuple[str, ...], dict[str, str]] = {}
        if os.path.isfile(path):
            self._read_rows()

    def get_row(self, key: RowKey) -> dict[str, Any] | None:
        """Return the row for `key`, with numbers parsed and None for a missing one, or None if there is no row."""
        if (cells := self._lines.get(_format_key(key))) is None:
            return None
        row = {name: cells[name] if name in _TEXT_COLUMNS else _parse_number(cells[name]) for name in COLUMNS}
        return row | {"source": key[0], "config": key[1]}

    def set_row(self, key: RowKey, columns: Mapping[str, Any]) -> None:
        """Replace the row for `key` by `columns`. The file changes at the next `save`."""
        values = {"source": key[0], "config": key[1], "seed": key[2], **columns}
        cells = {name: format_cell(values.get(name)) for name in COLUMNS}
        self._lines.setdefault(_format_key(key), {}).update(cells)

    def save(self, keys: list[RowKey]) -> None:
        """Write the file atomically: first the rows of earlier batches, and then those of `keys` in that order."""
        ranks = {_format_key(key): rank for rank, key in enumerate(keys)}
        text = io.StringIO()
        writer = csv.DictWriter(text, self._header, lineterminator="\n")
        writer.writeheader()
        writer.writerows(self._lines[key] for key in sorted(self._lines, key=lambda key: ranks.get(key, -1)))
        files.write_atomically(self._path, text.getvalue())

    def _read_rows(self) -> None:
        with files.protect_inputs():  # a scope of its own, since this is the one input that may be overwritten
            text = files.decode_text(files.read_bytes(self._path), self._path)
        reader = csv.reader(io.StringIO(text, newline=""), strict=True)

        def make_error(reason: str) -> InputError:
            message = f"cannot resume from this file, since {reason}; correct it, or give the output another name"
            return InputError(message, Location(self._path, reader.line_num))

        try:
            rows = (row for row in reader if any(cell.strip() for cell in row))
            self._header = next(rows, self._header)
            if missing := [name for name in COLUMNS if self._header.count(name) != 1]:
                raise make_error(f"its comma-separated header does not have one column {missing[0]!r}")
            if len(set(self._header)) < len(self._header):
                raise make_error("two of its columns have the same name")
            for row in rows:
                if len(row) != len(self._header):
                    raise make_error(f"this row has {len(row)} cells and the header {len(self._header)}")
                cells = dict(zip(self._header, row, strict=True))
                for name in COLUMNS:
                    if name not in _TEXT_COLUMNS and not re.fullmatch(_NUMBER, cells[name]):
                        raise make_error(f"column {name} holds {cells[name]!r}, which is no number")
                key = _format_key((cells["source"], cells["config"], int(_parse_number(cells["seed"]) or 0)))
                if self._lines.setdefault(key, cells) is not cells:
                    raise make_error("an earlier row has the same source, config and seed")
        except csv.Error as error:
            raise make_error(f"it is not valid CSV ({error})") from None


def format_cell(value: Any) -> str:
    """Return `value` as the content of a cell. Text that a spreadsheet would evaluate gets a leading apostrophe."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    (cells,) = csv.reader([escape_cell(value, "csv")])
    return "".join(cells)


def _format_key(key: RowKey) -> tuple[str, ...]:
    return tuple(map(format_cell, key))


def _parse_number(text: str) -> float | None:
    return int(text) if text.isdecimal() else float(text) if text else None
