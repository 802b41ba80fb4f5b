"""Extract a grid of cells from delimited text, Markdown, LaTeX or a workbook, skipping titles and footers."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

from mplogic.base.errors import InputError, Location
from mplogic.base.messages import format_list
from mplogic.formats.source_file import SourceFile
from mplogic.formats.tables import markup
from mplogic.formats.tables.cells import DIVIDER, MISSING_MARKERS, has_number
from mplogic.formats.tables.delimited import detect_separator, is_content, split_lines
from mplogic.formats.tables.markup import Row
from mplogic.spec.cell_escaping import unescape_cell
from mplogic.spec.names import generate_output_names
from mplogic.spec.table_rows import INVALID_CELL, encode_cell

_MEASUREMENT_UNIT = re.compile(r"[(\[](?![-+.,\d]*\d[)\]]).*[)\]]|-?")
_ROLE = re.compile(r"(?i)(i|in|inputs?|features?|输入)|o|out|outputs?|labels?|targets?|输出")
_PROSE = re.compile(r"[^\W\d]{2}[ :：，]+\w")
_SAMPLE_SIZE = 200


@dataclass
class Grid:
    """Rows of stripped cells, all of one length. Empty columns are removed at both edges and kept in between."""

    file: SourceFile
    header: list[str] | None
    rows: list[list[str]]
    lines: list[int]
    """Each row's line number in the file, or its row number in the workbook."""
    header_line: int | None
    group_header: list[str]
    """The row above the header, which may group the columns. It is empty if there is none."""
    separator: str
    """The cell separator. It is empty for a workbook, and a space for any run of spaces."""
    hash_lines: set[int] = field(default_factory=set)
    """The lines that begin with `#` and have a row's cells: data such as `#12`, or rows that were commented out."""
    notes: list[str] = field(default_factory=list)
    dash_line: int | None = None
    """The line of a skipped row of only dashes under the header: absent units, or missing values."""

    @property
    def roles(self) -> list[bool] | None:
        """Whether each column is an input, or None unless a row next to the header gives the role of every column."""
        return _parse_roles(self.group_header) if self.header and len(self.group_header) == len(self.header) else None

    def drop_hash_rows(self) -> None:
        """Remove the rows in `hash_lines`, and note them as comments."""
        retained = [row for row, line in enumerate(self.lines) if line not in self.hash_lines]
        self.rows, self.lines = [self.rows[row] for row in retained], [self.lines[row] for row in retained]
        self.note_comments(sorted(self.hash_lines))
        self.hash_lines = set()

    def note_comments(self, lines: list[int]) -> None:
        """Add a note that the `lines` were read as comments."""
        if lines:
            self.notes.append(f"# makes a comment of {format_list('line', [str(line) for line in lines])}")

    def note_skipped(self, rows: list[Row], role: str) -> None:
        """Add a note that `rows` were skipped as `role`, such as "a title"."""
        if rows:
            self.notes.append(f"skipped {format_list('line', [str(line) for line, _ in rows])} as {role}")

    def get_location(self, line: int | None) -> Location:
        return self.file.get_location(line) if self.separator else Location(self.file.name, line)

    def make_error(self, message: str, line: int | None = None) -> InputError:
        """Return an error located at `line`, or at the whole file if `line` is None."""
        return InputError(message, self.get_location(line))


def read_grid(
    file: SourceFile,
    is_data: Callable[[Sequence[str]], bool] = has_number,
    keep_hash_rows: bool = False,
    separator: str = "",
) -> Grid:
    """Return the single table in `file`.

    Args:
        file: The file to read.
        is_data: Tells a data row from a heading. The table starts at the first mostly filled row that it accepts, or at
            the incomplete rows above that.
        keep_hash_rows: Keep the rows that begin with `#`, for the caller to resolve. Otherwise they are comments,
            unless all rows begin with it.
        separator: The cell separator, or "" to detect it.

    >>> grid = read_grid(SourceFile("t.csv", b"Fruit\\n\\nsize; kind\\n1,5; apple\\n"))
    >>> grid.header, grid.rows, grid.lines
    (['size', 'kind'], [['1,5', 'apple']], [4])
    """
    grid = Grid(file, None, [], [], None, [], separator)
    rows = [(line, cells) for line, cells in _read_rows(grid, keep_hash_rows) if any(cells)]
    separator = grid.separator
    if not rows:
        raise grid.make_error("the file holds no table")
    typical_cell_count = Counter(sum(map(bool, cells)) for _, cells in reversed(_sample_rows(rows))).most_common(1)[0][
        0
    ]

    def is_filled(cells: list[str]) -> bool:
        return 3 * sum(map(bool, cells)) >= 2 * typical_cell_count

    starts = (
        index
        for index, (line, cells) in enumerate(rows)
        if is_filled(cells) and (line in grid.hash_lines or is_data(cells) and not _is_metadata_row(rows, index))
    )
    start = next(starts, None)
    if start is None:  # all cells are text, so the first full row is the header
        start = next(index for index, (_, cells) in enumerate(rows) if is_filled(cells)) + 1
    if start == len(rows):
        raise grid.make_error("the table has a header but no rows", rows[-1][0])
    if start + 1 < len(rows) and set(rows[start][1]) <= {
        "-",
        "",
        "|",
    }:  # a horizontal rule, or an empty row of measurement units
        grid.note_skipped([rows.pop(start)], "a rule")
    if typical_cell_count > 1:
        _drop_footer(grid, rows, start)
    start = _include_incomplete_rows(rows, start, is_filled)
    grid.lines, grid.rows = [line for line, _ in rows[start:]], [cells for _, cells in rows[start:]]
    _find_header(grid, rows[:start] or _find_commented_header(grid))
    if separator == " " and grid.header and len(grid.header) != len(grid.rows[0]):
        _align_header(grid, grid.header)
    _make_rectangular(grid)
    return grid


def _sample_rows(rows: list[Row]) -> list[Row]:
    """Return at most `_SAMPLE_SIZE` evenly spaced rows."""
    return rows[:: len(rows) // _SAMPLE_SIZE + 1]


def _is_metadata_row(rows: list[Row], index: int) -> bool:
    """Return whether row `index` is metadata such as `Version,2`: a key and a value, with a header further down."""
    cells = [cell for cell in rows[index][1] if cell]
    later_rows = ([cell for cell in row if cell] for _, row in rows[index + 1 : index + 10])
    is_key_value = len(cells) == 2 and len(cells[0]) > 1 and not has_number(cells[:1]) and has_number(cells)
    return is_key_value and any(
        len(row) > 1 and not has_number(row) and len(set(row)) == len(row) for row in later_rows
    )


def _include_incomplete_rows(rows: list[Row], start: int, is_filled: Callable[[list[str]], bool]) -> int:
    """Return the index of the first data row, which is less than `start` if rows above it have missing values."""
    body = [cells for _, cells in rows[start : start + _SAMPLE_SIZE]]
    columns = zip_longest(*body, fillvalue="")
    used_columns = [index for index, column in enumerate(columns) if not all(map(DIVIDER.fullmatch, column))]

    def find_values(cells: list[str]) -> list[bool]:
        """Return, for each non-empty cell, whether it is a value rather than a name."""
        other_rows = [row for row in body if row != cells]  # a repeated header is not evidence
        return [
            cell.casefold() in MISSING_MARKERS
            or (has_number([cell.strip("()[]")]) and (not is_filled(cells) or not has_number([cell])))
            # x, y and f are truth values, but also common names.
            or (
                (len(cell) > 1 or encode_cell(cell) == INVALID_CELL)
                and any(row[index : index + 1] == [cell] for row in other_rows)
            )
            for index, cell in enumerate(cells)
            if not DIVIDER.fullmatch(cell)
        ]

    def get_names(cells: list[str]) -> list[str]:
        """Return the cells above the used columns, except an empty first one, as above row numbers."""
        names = [cells[index] if index < len(cells) else "" for index in used_columns]
        return names[1:] if names[2:] and not names[0] else names

    first = start
    for index in reversed(range(start)):
        cells = rows[index][1]
        if index and (_is_unit_row(cells) or _parse_roles(cells)):
            return index + 1
        names = get_names(cells)
        if is_filled(cells) and all(names) and (not index or not any(find_values(cells))):
            is_header = len(set(names)) == len(names) and sum(map(bool, cells)) <= len(body[0])
            if is_header and not all(find_values(cells)):
                return index + 1
            break
    while first:  # there is no complete header, so only the values distinguish a row from a title
        cells = rows[first - 1][1]
        is_subheader = (
            first > 1 and not cells[0] and min(sum(map(bool, row)) for row in (cells, rows[first - 2][1])) > 1
        )
        values = find_values(cells)
        if is_subheader or not values or not (all(values) if is_filled(cells) else any(values)):
            break
        first -= 1
    return first


def _is_unit_row(cells: list[str]) -> bool:
    """Return whether a row gives measurement units, as in `(cm),-`, or numbers the columns, as in `(1),(2)`."""
    texts = [cell for cell in cells if not DIVIDER.fullmatch(cell)]
    is_numbering = len(texts) > 1 and all(cell == f"({number})" for number, cell in enumerate(texts, 1))
    return is_numbering or all(map(_MEASUREMENT_UNIT.fullmatch, texts))


def _drop_footer(grid: Grid, rows: list[Row], start: int) -> None:
    """Remove trailing `rows` that hold prose in the first column only and follow an empty row.

    `start` is the index of the first data row.
    """
    column = min(next(index for index, cell in enumerate(cells) if cell) for _, cells in rows[: start + 1])
    footer_start = len(rows)
    while footer_start > start + 1:
        cells = rows[footer_start - 1][1]
        if sum(map(bool, cells)) > 1 or not _PROSE.search("".join(cells[: column + 1])):
            break
        footer_start -= 1
    if footer_start < len(rows) and rows[footer_start][0] > rows[footer_start - 1][0] + 1:
        grid.note_skipped(rows[footer_start:], "a footer")
        del rows[footer_start:]


def _find_commented_header(grid: Grid) -> list[Row]:
    """Return the `# a,b,y` that `numpy.savetxt` writes above its rows as a list of one row, or an empty list."""
    line = grid.lines[0] - 1
    text = grid.file.lines[line - 1] if grid.separator and line else ""
    names = [name.strip() for name in text[1:].split(grid.separator.strip() or None)]
    is_header = text[:1] == "#" and len(set(names)) == len(grid.rows[0]) > 1 and all(map(str.isidentifier, names))
    return [(line, names)] if is_header else []


def _read_rows(grid: Grid, keep_hash_rows: bool) -> Iterator[Row]:
    """Return the rows of `grid.file`, and set `grid.separator`. See `read_grid` for `keep_hash_rows`."""
    file = grid.file
    if file.name.lower().endswith(".xlsx"):
        grid.separator = ""
        return markup.read_workbook_rows(file, grid.notes)
    if r"\begin{tabular}" in file.text or r"\begin{array}" in file.text:
        grid.separator = "&"
        return markup.read_latex_rows(file, grid.notes)
    if "|" in file.text and (markdown := markup.read_markdown_rows(file)):
        grid.separator = "|"
        return iter(markdown)
    lines = [(number, line) for number, line in enumerate(file.lines, 1) if is_content(line)]
    if lines and (declaration := re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0][1], re.IGNORECASE)):
        grid.separator, lines = declaration[1], lines[1:]
    elif not grid.separator:
        grid.separator = detect_separator([line for _, line in lines[:: -(len(lines) // _SAMPLE_SIZE + 1)][::-1]])
    if "#" in file.text and lines:
        lines = sorted(lines + _find_hash_rows(grid, lines, keep_hash_rows))
    return split_lines(file, lines, grid.separator)


def _find_hash_rows(grid: Grid, content: list[tuple[int, str]], keep_hash_rows: bool) -> list[tuple[int, str]]:
    """Return the lines such as `#12,1.5,pear` that may be rows, and note the other comments that look like rows.

    `content` holds the numbered lines that are not comments.
    """

    def split_line(number: int, line: str) -> list[str]:
        return next(split_lines(grid.file, [(number, line)], grid.separator))[1]

    width = Counter(len(split_line(*entry)) for entry in content[-_SAMPLE_SIZE:][::-1]).most_common(1)[0][0]
    full_lines = list(islice((entry for entry in content if len(split_line(*entry)) == width), 2))
    first_line, has_header = full_lines[0][0], not has_number(split_line(*full_lines[0]))
    has_only_hash_rows = has_header and len(full_lines) == 1
    rows, comments = [], []
    for number, line in enumerate(grid.file.lines, 1):
        if (text := line.lstrip(" "))[:1] != "#" or is_content(line) or (number < first_line and has_header):
            continue
        cells = split_line(number, text[1:])
        has_row_width = len(cells) == width or (len(cells) > 1 and text.count('"') % 2 and f'{grid.separator}"' in text)
        may_be_row = (keep_hash_rows and text[1:2].strip(" \t#")) or (has_only_hash_rows and text[1:2] != "#")
        if may_be_row and has_row_width and (number > first_line or has_number(cells)):
            rows.append((number, line))
        elif (has_number(cells) or text[1:2].strip(" \t#")) and (
            has_row_width or (len(cells) > 1 and grid.separator != " ")
        ):
            comments += [number] * (number > first_line or has_number(cells))
    grid.hash_lines = {number for number, _ in rows}
    grid.note_comments(comments)
    return rows


def _find_header(grid: Grid, rows: list[Row]) -> None:
    """Set the header of `grid` from the `rows` above its data, and note the others as skipped.

    The header is the last row that names at least half the columns, unless it gives their measurement units.
    """
    width = sum(map(bool, grid.rows[0]))

    def get_names(cells: list[str]) -> set[str]:
        return set(cells) - {""}

    while len(rows) > 1 and _is_unit_row(rows[-1][1]):
        line, cells = rows.pop()
        grid.note_skipped([(line, cells)], "units of measurement")
        if set(cells) <= {"-", "", "|"} and grid.separator != " ":
            grid.dash_line = line
    if (
        len(rows) > 1
        and _parse_roles(rows[-1][1])
        and len(get_names(rows[-2][1])) == width
        and not has_number(rows[-2][1])
    ):
        (first, header), (_, roles) = rows[-2:]
        grid.header_line, grid.header, grid.group_header = first, [unescape_cell(cell, "csv") for cell in header], roles
        _skip_titles(grid, rows[:-2])
        return
    if not rows or sum(map(bool, rows[-1][1])) < min(2, width):
        _skip_titles(grid, rows)
        return
    grid.header_line, cells = rows[-1]
    grid.header = [unescape_cell(cell, "csv") for cell in cells]
    if len(rows) > 1 and rows[-2][0] == grid.header_line - 1:
        grid.group_header = rows[-2][1]
        if len(get_names(grid.group_header)) == width > 2 and grid.separator != " ":
            raise grid.make_error("this row and the one above both look like the header; remove one", grid.header_line)
    # Group headings, such as `in,,out`, are used and not skipped.
    is_grouped = (
        len(grid.group_header) == len(cells) > 2
        and len(get_names(grid.group_header)) > 1
        and not has_number(grid.group_header)
    )
    _skip_titles(grid, rows[:-2] if is_grouped else rows[:-1])


def _skip_titles(grid: Grid, rows: list[Row]) -> None:
    """Note the `rows` above the header as a title.

    Raise if the last adjoins the header and has numbers where the data does.
    """
    if rows and grid.header_line == rows[-1][0] + 1:
        line, cells = rows[-1]
        if has_number(cells) and [has_number([cell]) for cell in cells] == [
            has_number([cell]) for cell in grid.rows[0]
        ]:
            message = f"this line may be a title above the header on line {grid.header_line}, or a row of data"
            raise grid.make_error(
                f"{message}; put an empty line after a title, or correct line {grid.header_line}", line
            )
    grid.note_skipped(rows, "a title")


def _parse_roles(cells: list[str]) -> list[bool] | None:
    """Return whether each column is an input for a row such as `in, in, out`, or None for any other row.

    An empty cell takes the role on its left.
    """
    roles: list[bool] = []
    for cell in cells:
        if not (role := _ROLE.fullmatch(cell)) and not DIVIDER.fullmatch(cell):
            return None
        roles.append(bool(role[1]) if role else not roles or roles[-1])
    return roles if set(roles) == {True, False} and sum(map(bool, cells)) > 1 else None


def _align_header(grid: Grid, header: list[str]) -> None:
    """Split a space-separated `header` again so that it has as many cells as the rows, if any split does."""
    assert grid.header_line
    line, row = grid.file.lines[grid.header_line - 1], grid.rows[0]
    divider_indices = [index for index, cell in enumerate(row) if DIVIDER.fullmatch(cell)]
    candidates = [[cell for cell in re.split(r"\s{2,}|\s*([|│┃║]+)\s*", line.strip()) if cell]]  # Input A   Input B
    if len(divider_indices) == 1 and header[divider_indices[0] : divider_indices[0] + 1] == [
        row[divider_indices[0]]
    ]:  # p q | p -> q
        candidates.append([*header[: divider_indices[0] + 1], " ".join(header[divider_indices[0] + 1 :])])
    elif divider_indices == [len(header)]:  # only the inputs have names
        candidates.insert(
            0, [*header, row[divider_indices[0]], *generate_output_names(len(row) - len(header) - 1, header)]
        )
    elif len(divider_indices) == 1:  # only the rows have a divider
        candidates.insert(0, [*header[: divider_indices[0]], row[divider_indices[0]], *header[divider_indices[0] :]])
    if line[:1].isspace() and len(grid.rows) > 2 and all(cells[0] == str(i) for i, cells in enumerate(grid.rows)):
        candidates.append(["", *header])  # as pandas prints
    grid.header = next((cells for cells in candidates if len(cells) == len(row)), header)
    if len(grid.header) == len("".join(row)) and all(not "".join(cells).strip("01xX-|") for cells in grid.rows):
        grid.rows = [list("".join(cells)) for cells in grid.rows]  # bits without spaces


def _make_rectangular(grid: Grid) -> None:
    """Give every row the header's length, and drop the empty columns at both edges."""
    by_cell_count = sorted(grid.rows[:_SAMPLE_SIZE], key=lambda cells: sum(map(bool, cells)))
    reference_row = grid.header or by_cell_count[len(by_cell_count) // 2]  # the first row may be incomplete
    used_columns = [index for cells in (reference_row, grid.rows[0]) for index, cell in enumerate(cells) if cell]
    width = max(used_columns) + 1
    if grid.header and len(reference_row) < width:
        message = f"this row has {width} cells, but the header above it has {len(reference_row)}"
        raise grid.make_error(message, grid.lines[0])
    for line, cells in zip(grid.lines, grid.rows, strict=True):
        if len(cells) != width:
            if len(cells) < width or any(cells[width:]):
                raise grid.make_error(f"this row has {len(cells)} cells, but the table has {width} columns", line)
            del cells[width:]
    first_column = min(used_columns)
    if first_column and any(any(cells[:first_column]) for cells in grid.rows):
        first_column = min(next(index for index, cell in enumerate(cells) if cell) for cells in grid.rows)
    if first_column:
        grid.rows = [cells[first_column:] for cells in grid.rows]
    grid.header, grid.group_header = (
        grid.header and grid.header[first_column:width],
        grid.group_header[first_column:width],
    )
