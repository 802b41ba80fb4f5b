"""Format tables as text: any rows of cells with `format_grid`, and packed truth tables with `format_table_lines`."""

import json
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mplogic.base.messages import get_display_width
from mplogic.base.option_validation import check_choice
from mplogic.graph.bits import Words, create_input_words, unpack_bits
from mplogic.spec.cell_escaping import escape_cell

FORMATS = ("text", "csv", "markdown", "latex", "json")
Block = tuple[int, Words, Words | None]
"""The index of the block's first word, and the corresponding slices of a table's values and don't cares."""

_BLOCK_BYTES = 1 << 19
_DELIMITERS = {"csv": ("", ",", ""), "markdown": ("| ", " | ", " |"), "latex": ("", " & ", r" \\")}
"""The prefix, cell separator and suffix of a row, by format."""


class Grid(NamedTuple):
    """A table of text cells, before it is given a format. Its fields are arguments of `format_grid`."""

    header: Sequence[str]
    rows: Iterable[Sequence[str]]
    column_spec: str


class _Layout(NamedTuple):
    header: list[str]
    row_template: str
    """A row with ? in place of each value, preceded by ~ if the value may have a sign."""
    footer: list[str]


def format_grid(header: Sequence[str], rows: Iterable[Sequence[str]], format: str, column_spec: str) -> Iterator[str]:
    """Yield the lines of a `csv`, `markdown` or `latex` table. `column_spec` is a LaTeX one, such as `cc|l`.

    >>> list(format_grid(["a", "y"], [["0", "1"]], "markdown", "c|l"))
    ['| a | y |', '|:-:|:--|', '| 0 | 1 |']
    """
    _check_format(format, _DELIMITERS)
    header_lines, footer_lines = _format_frame([escape_cell(cell, format) for cell in header], format, column_spec)
    yield from header_lines
    for row in rows:
        yield _join_cells([escape_cell(cell, format) for cell in row], format)
    yield from footer_lines


def pad_to_width(text: str, width: int) -> str:
    """Return `text` padded with spaces to `width` terminal columns."""
    return text + " " * (width - get_display_width(text))


def format_table_lines(
    inputs: Sequence[str],
    outputs: Sequence[str],
    blocks: Iterable[Block],
    format: str,
    bipolar_columns: Container[int] = (),
) -> Iterator[str]:
    """Yield the table in `format`, as strings of one or more lines without the final newline.

    The columns whose indices are in `bipolar_columns` show -1 for 0. All rows have equal length, so a block of
    rows is filled in as an array.
    """
    _check_format(format, FORMATS)
    layout = _create_layout(inputs, outputs, format, bipolar_columns)
    yield from layout.header
    for text, is_last in _format_row_blocks(layout.row_template + "\n", len(inputs), blocks):
        text = text.replace("-", "null").removesuffix("," * is_last) if format == "json" else text
        yield text.replace("~0", "-1").replace("~", " " * (format in ("text", "markdown"))) if bipolar_columns else text
    yield from layout.footer


def _check_format(format: str, supported: Collection[str]) -> None:
    """Raise if `format` is not `supported`. An unknown one is shown all `FORMATS`, as callers handle the others."""
    check_choice(format, "format", supported if format in FORMATS else FORMATS)


def _join_cells(escaped_cells: Sequence[str], format: str) -> str:
    prefix, separator, suffix = _DELIMITERS[format]
    return prefix + separator.join(escaped_cells) + suffix


def _format_frame(escaped_names: Sequence[str], format: str, column_spec: str) -> tuple[list[str], list[str]]:
    """Return the lines above and below the rows of a table with the column headings `escaped_names`."""
    heading = _join_cells(escaped_names, format)
    if format == "latex":
        return [rf"\begin{{tabular}}{{{column_spec}}}", heading, r"\hline"], [r"\end{tabular}"]
    if format == "markdown":
        rule = "|" + "".join(":--|" if column == "l" else ":-:|" for column in column_spec.replace("|", ""))
        return [heading, rule], []
    return [heading], []


def _create_layout(
    inputs: Sequence[str], outputs: Sequence[str], format: str, bipolar_columns: Container[int]
) -> _Layout:
    """Return the header, row template and footer of a table in `format`. `bipolar_columns` leave room for a sign."""
    names = [escape_cell(name, format) for name in (*inputs, *outputs)]
    placeholders = ["~?" if column in bipolar_columns else "?" for column in range(len(names))]
    if format in ("csv", "latex"):
        header_lines, footer_lines = _format_frame(names, format, f"{'c' * len(inputs)}|{'c' * len(outputs)}")
        return _Layout(header_lines, _join_cells(placeholders, format), footer_lines)
    if format == "json":
        header = f'{{"inputs": {json.dumps(list(inputs))}, "outputs": {json.dumps(list(outputs))}, "rows": ['
        return _Layout([header], f"[{', '.join(placeholders)}],", ["]}"])
    names = [
        " " * (len(placeholder) - get_display_width(name)) + name
        for name, placeholder in zip(names, placeholders, strict=True)
    ]
    widths = [get_display_width(name) for name in names]
    placeholders = [
        placeholder.rjust((width + 1) // 2).ljust(width)
        for placeholder, width in zip(placeholders, widths, strict=True)
    ]
    if format == "markdown":
        rule = "|" + "".join(f":{'-' * width}:|" for width in widths)
        return _Layout([_join_cells(names, format), rule], _join_cells(placeholders, format), [])
    input_count = len(inputs)
    header, row = (
        " ".join([*cells[:input_count], "|", *cells[input_count:]]).rstrip() for cells in (names, placeholders)
    )
    rule = "-" * (sum(widths[:input_count]) + input_count) + "+" + "-" * (sum(widths[input_count:]) + len(outputs))
    return _Layout([header, rule], row, [])


def _format_row_blocks(row_template: str, input_count: int, blocks: Iterable[Block]) -> Iterator[tuple[str, bool]]:
    """Yield the text of each chunk of rows, and whether it is the last chunk."""
    template = np.frombuffer(row_template.encode(), np.uint8)
    cell_offsets = np.flatnonzero(template == ord("?"))
    words_per_chunk = max(1, _BLOCK_BYTES // (64 * len(template)))
    text = np.tile(template, (min(64 * words_per_chunk, 1 << input_count), 1))
    for first_word, values, dont_care in blocks:
        for offset in range(0, values.shape[1], words_per_chunk):
            chunk = values[:, offset : offset + words_per_chunk]
            row_count = min(64 * chunk.shape[1], 1 << input_count)
            cells = unpack_bits(
                np.vstack([create_input_words(input_count, first_word + offset, chunk.shape[1]), chunk]), row_count
            ) + ord("0")
            if dont_care is not None:
                cells[input_count:] -= unpack_bits(
                    dont_care[:, offset : offset + words_per_chunk], row_count
                ) * np.uint8(ord("0") - ord("-"))
            text[:row_count, cell_offsets] = cells.T
            yield (
                str(text[:row_count].reshape(-1)[:-1].data, "ascii"),
                64 * (first_word + offset) + row_count == 1 << input_count,
            )
