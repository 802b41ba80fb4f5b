"""Read the rows of a Markdown table, a LaTeX tabular or a workbook, each with its line number."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from mplogic.base import limits
from mplogic.base.errors import InputError, MplogicError
from mplogic.base.messages import format_list
from mplogic.formats.source_file import SourceFile
from mplogic.spec.cell_escaping import unescape_cell

Row = tuple[int, list[str]]

_MARKDOWN_RULE = re.compile(r"\|?(?:\s*+:?-++:?\s*+\|)++(?:\s*+:?-++:?)?")
_LATEX_BEGIN = re.compile(r"\\begin\{(?:tabular|array)\}(?:\[\w\])?\s*\{((?:[^{}]|\{[^{}]*\})*+)\}")
_LATEX_RULES = re.compile(r"\\(?:hline|toprule|midrule|bottomrule|cline\{[^{}]*\})|^\[\d[^\[\]]*\]")
_LATEX_END = re.compile(r"\\end\{(?:tabular|array)\}")
_MULTICOLUMN = re.compile(r"\\multicolumn\s*\{(\d{1,3})\}\s*\{(?:[^{}]|\{[^{}]*\})*+\}\s*(.*)", re.DOTALL)


class NumericCell(str):
    """The `repr` of a workbook cell whose type is a number. Its point is a decimal point in every locale."""

    __slots__ = ()


def read_markdown_rows(file: SourceFile) -> list[Row]:
    """Return the rows around a `|---|---|` line, or an empty list if the file has no such line."""
    lines = [line.strip() for line in file.lines]
    rule_indices = [i for i in range(1, len(lines)) if "-" in lines[i] and _MARKDOWN_RULE.fullmatch(lines[i])]
    if not rule_indices:
        return []
    rule_index = rule_indices[0]
    header_index = next((index for index in reversed(range(rule_index)) if lines[index]), 0)
    bar_pattern = re.compile(r"(?<!\\)\|")
    if len(bar_pattern.split(lines[header_index].strip("|"))) < len(lines[rule_index].strip("|").split("|")) - 1 or (
        not file.name.lower().endswith(".md") and lines[rule_index].count("|") == 1
    ):
        return []
    end = next((i for i in range(rule_index, len(lines)) if lines[i] and "|" not in lines[i]), len(lines))
    for other_rule in rule_indices[1:]:
        if (
            other_rule >= end or "--" in lines[other_rule] or ":" in lines[other_rule]
        ):  # `| - | - |` is a row of don't cares
            raise file.make_error("this is a second table; a file must hold exactly one", other_rule + 1)
    bar_count = lines[header_index].count("|")
    for index in range(end, len(lines)):
        is_adjacent_row = index == end and lines[index - 1] and re.fullmatch(r"[-+.,;\d\s]*\d", lines[index])
        if is_adjacent_row or (lines[index].count("|") == bar_count > 0 and not re.search(r"[`$=]", lines[index])):
            message = f"this line has no |, so the table ends here, but line {index + 1} looks like a row"
            raise file.make_error(f"{message}; give each row its bars, and keep other text outside the table", end + 1)
    while (
        header_index
        and lines[header_index - 1].count("|") == bar_count > 0
        and not _MARKDOWN_RULE.fullmatch(lines[header_index - 1])
    ):
        header_index -= 1
    return [
        (
            index + 1,
            [_strip_markup(cell.strip(), "markdown") for cell in bar_pattern.split(lines[index].removeprefix("|"))],
        )
        for index in range(header_index, end)
        if index != rule_index
    ]


def _strip_markup(cell: str, format: str) -> str:
    """Return `cell` without the markup of `format`. A single character is literal."""
    return cell if len(cell) < 2 else unescape_cell(cell, format)


def read_latex_rows(file: SourceFile, notes: list[str]) -> Iterator[Row]:
    """Yield the rows of the file's one tabular, and list skipped captions in `notes`.

    A `|` that is unique in the column specification, as in `cc|c` or `|c|c||c|`, becomes a cell of its own.
    """
    text = "\n".join(re.sub(r"(?<!\\)%.*", "", line) for line in file.lines)
    begins = list(_LATEX_BEGIN.finditer(text))
    if len(begins) != 1:
        raise file.make_error(r"the file must hold one \begin{tabular}{...}")
    columns = re.sub(r"[@!<>]?\{[^{}]*\}|\s", "", begins[0][1]).strip("|")
    bar = "||" if "||" in columns else "|"
    divider = len(columns.partition(bar)[0].replace("|", "")) if columns.count(bar) == 1 else None
    line = text.count("\n", 0, begins[0].end()) + 1
    for row in re.split(r"\\\\|\\tabularnewline", _LATEX_END.split(text[begins[0].end() :])[0]):
        content = _LATEX_RULES.sub("", row)
        row_line = line + content[: len(content) - len(content.lstrip())].count("\n")
        line += row.count("\n")
        parts = [part.strip() for part in re.split(r"(?<!\\)&", content)]
        cells = [cell for part in parts for cell in _expand_multicolumn(part)]
        if len(parts) == 1 < len(cells) and re.search(r"[^\W\d]{2}", cells[0]):
            notes.append(f"line {row_line} spans the table and is skipped as a caption")
            continue
        if divider is not None and any(cells):
            cells.insert(divider, "|")
        yield row_line, cells


def _expand_multicolumn(cell: str) -> list[str]:
    """Return the text of a LaTeX cell, and an empty cell for each further column that it spans."""
    if span := _MULTICOLUMN.search(cell):
        return [unescape_cell(span[2], "latex"), *[""] * (int(span[1]) - 1)]
    return [_strip_markup(cell, "latex")]


def read_workbook_rows(file: SourceFile, notes: list[str]) -> Iterator[Row]:
    """Return the rows of the one visible sheet that holds a table, and list the other sheets in `notes`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            sheets = _read_sheets(file)
    except MplogicError:
        raise
    except Exception as error:  # openpyxl propagates whatever its zip and XML readers raise
        raise InputError(f"this is not an .xlsx workbook that can be read ({error})", file.get_location()) from None
    tables = {name: rows for name, rows in sheets.items() if sum(_is_table_row(cells) for _, cells in rows) > 1}
    if not tables:
        tables = {name: rows for name, rows in sheets.items() if any(_is_table_row(cells) for _, cells in rows)}
    if len(tables) > 1:
        raise file.make_error(f"the sheets {', '.join(tables)} each hold a table; keep one, or save it as CSV")
    title, rows = next(iter((tables or sheets).items()), ("", []))
    if skipped := [name for name in sheets if name != title]:
        notes.append(f"only the sheet {title} is read, not the {format_list('sheet', skipped)}")
    width = max([len(cells) for _, cells in rows], default=0)
    limits.check_limit(width * len(rows), limits.WORKBOOK_CELLS, "cells in a workbook", file.get_location())
    return ((line, cells + [""] * (width - len(cells))) for line, cells in rows)


def _is_table_row(cells: list[str]) -> bool:
    """Return whether a row has several cells or one number, as opposed to a title."""
    return sum(map(bool, cells)) > 1 or bool(re.fullmatch(r"[-+]?\d[\d.,eE+-]*", "".join(cells)))


def _read_sheets(file: SourceFile) -> dict[str, list[Row]]:
    """Return the non-empty rows of each visible sheet, keyed by its title."""
    import zipfile

    import openpyxl

    unpacked_size = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(file.data)).infolist())
    limits.check_limit(unpacked_size, limits.FILE_BYTES, "bytes in the unpacked workbook", file.get_location())
    sheets: dict[str, list[Row]] = {}
    cell_count = 0
    cached_workbook = None
    for sheet in openpyxl.load_workbook(io.BytesIO(file.data), read_only=True).worksheets:
        sheet.reset_dimensions()  # some programs state a wrong size
        cached_rows = None
        for line, row in enumerate(sheet.iter_rows() if sheet.sheet_state == "visible" else (), 1):
            cell_count += len(row) + 1
            limits.check_limit(cell_count, limits.WORKBOOK_CELLS, "cells in a workbook", file.get_location())
            if cached_rows is None and any(cell.data_type == "f" for cell in row):
                # openpyxl gives either formulas or their cached values, so a sheet with formulas is read twice.
                cached_workbook = cached_workbook or openpyxl.load_workbook(
                    io.BytesIO(file.data), read_only=True, data_only=True
                )
                cached_workbook[sheet.title].reset_dimensions()
                cached_rows = cached_workbook[sheet.title].iter_rows(min_row=line)
            cells = list(map(_format_cell, row, row if cached_rows is None else next(cached_rows)))
            if any(cells):
                sheets.setdefault(sheet.title, []).append((line, cells))
    return sheets


def _format_cell(cell: Any, cached_cell: Any) -> str:
    """Return the value as text. A formula without a cached value stays a formula, so it is not taken for empty."""
    value = cached_cell.value
    if value is None:
        is_uncomputed = cell.data_type == "f" and cached_cell.data_type == "n"
        return str(getattr(cell.value, "text", cell.value)) if is_uncomputed else ""
    return NumericCell(value) if type(value) in (int, float) else str(value).strip()
