"""Read textbook state tables from CSV or any other tabular format."""

import re
from collections.abc import Sequence

from mplogic.base.errors import InputError
from mplogic.base.messages import format_list
from mplogic.formats.automata.flip_flop_tables import read_flip_flop_grid
from mplogic.formats.automata.state_cells import BLANKS, OUTPUT_NAME, Column, TargetParser, has_symbols
from mplogic.formats.automata.state_layouts import NEXT_HEADING, find_next_column, read_long_layout, read_wide_layout
from mplogic.formats.automata.table_machines import build_machine
from mplogic.formats.source_file import SourceFile
from mplogic.formats.tables.cells import DIVIDER
from mplogic.formats.tables.grid import Grid, read_grid
from mplogic.spec.spec import Spec
from mplogic.spec.state_encoding import ANY_STATE
from mplogic.spec.table_rows import INVALID_CELL, encode_cell
from mplogic.spec.text.operator_spellings import normalize_characters

_PRESENT_STATE = r"(?:present|current)[ _]?state|现态|現態|当前状态"
_STATE_HEADING = re.compile(
    rf"(?i){_PRESENT_STATE}|(?:states?|q) ?[\\/] ?(?:inputs?|symbols?|σ|∑)|states?|present|current|ps|from|状态|δ"
)
_ACCEPT_HEADING = re.compile(r"(?i)(?:is[ _]?)?(?:accept(?:s|ing|ed)?|final)(?:[ _]?states?)?\??|接受|终态")
_START_HEADING = re.compile(r"(?i)(?:is[ _]?)?(?:start(?:ing)?|initial)(?:[ _]?states?)?\??|初态|初始状态")
_GROUP_HEADING = re.compile(r"(?i)inputs?|outputs?|输入|输出")
_COMMENT_HEADING = re.compile(r"(?i)notes?|comments?|remarks?|description|meaning|备注|说明")
_ASSIGNMENT = re.compile(r"(\w+)\s*=\s*(\w+)")
_ARROW = r"(?:[→⇒⟶➔➜▶►]|-{1,2}>)"
_MARKED_STATE = re.compile(rf"(\*?)\s*({_ARROW}|=>|>)?\s*(\*?)\s*(.*?)\s*(\*?)", re.DOTALL)
_STATE_TABLE_MARKER = re.compile(
    rf'(?im)(?:^|[,;|&\t"，；]| ) *(?:(?:{_STATE_HEADING.pattern[4:]}) *(?:$|[,;|&\t"/，；]| )'
    rf"|\*?{_ARROW} ?\*?[\w{{\[])"
)
_HEAD_LINES = 200
_FLAGS = {
    **dict.fromkeys(["*", "→", "->", "x", "accept", "accepting", "final", "start", "initial"], 1),
    **dict.fromkeys(["", "-", "—", "reject", "rejecting"], 0),
}
"""The values of the cells that a start or accept column may hold in addition to truth values."""


def detect_state_table(file: SourceFile) -> Spec | None:
    """Return the state machine in `file`, or None if it does not hold a state table.

    >>> spec = detect_state_table(SourceFile("t.csv", b"state,0,1\\neven,even/0,odd/1\\nodd,odd/1,even/0\\n"))
    >>> spec.inputs, spec.outputs, spec.table.states
    (('x',), ('y',), ['even', 'odd'])
    """
    is_workbook = file.name.lower().endswith(".xlsx")
    head = "" if is_workbook else "\n".join(file.text[:50_000].splitlines()[:_HEAD_LINES])
    if flip_flop_grid := read_flip_flop_grid(file, head):
        return _StateTableReader(flip_flop_grid).build_spec()
    if not is_workbook and not _STATE_TABLE_MARKER.search(head):
        return None
    detector = _DataRowDetector()
    try:
        grid = read_grid(file, detector.is_data)
    except InputError:
        if detector.is_state_table:
            raise
        return None
    return _StateTableReader(grid).build_spec() if grid.header else None


class _DataRowDetector:
    """Detects the first data row, which follows the heading of the states and any row of symbols under it."""

    def __init__(self) -> None:
        self._rows_after_header: int | None = None
        self._state_index: int | None = None
        self.is_state_table = False

    def is_data(self, cells: Sequence[str]) -> bool:
        """Return whether `cells` are a data row. Call it on consecutive rows from the top."""
        if any(map(_has_start_arrow, cells)):
            self.is_state_table |= self._rows_after_header is not None
            return True
        state_index = next((index for index, cell in enumerate(cells) if _STATE_HEADING.fullmatch(cell)), None)
        if self._state_index is None and state_index is not None or self._rows_after_header is None and not cells[0]:
            self._rows_after_header, self._state_index = 0, state_index
            self.is_state_table = state_index is not None and any(map(NEXT_HEADING.match, cells))
            return False
        if self._rows_after_header is None:
            return False
        self._rows_after_header += 1
        has_no_state = self._state_index is not None and not any(cells[self._state_index : self._state_index + 1])
        return not ((has_no_state or any(map(_ASSIGNMENT.fullmatch, cells))) and self._rows_after_header == 1)


def _has_start_arrow(cell: str) -> bool:
    return bool(re.fullmatch(rf"\*?\s*{_ARROW}\s*\*?\s*(?:\w+|\{{.*\}}|\[.*\])\*?", normalize_characters(cell)))


class _StateTableReader:
    """Assigns a role to each column of a grid, and builds the state machine."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        headings = grid.header or []
        group_headings = (grid.group_header + [""] * len(headings))[: len(headings)]
        is_title = bool(headings[0]) and not any(group_headings[1:])
        is_grouped = not is_title and any(
            _STATE_HEADING.fullmatch(heading) or NEXT_HEADING.match(heading) or _GROUP_HEADING.fullmatch(heading)
            for heading in group_headings
        )
        group, self._columns = "", list[Column]()
        for group_heading, name, cells in zip(group_headings, headings, zip(*grid.rows, strict=True), strict=True):
            group = group_heading or group
            title = f"{group} {name}".strip() if is_grouped and not _is_flag_or_state(name) else name
            if not all(DIVIDER.fullmatch(cell) and cell for cell in cells) and (name or group_heading or any(cells)):
                self._columns.append(Column(normalize_characters(title), tuple(map(normalize_characters, cells))))
        self._merge_marks()

    def _merge_marks(self) -> None:
        """Move the arrows and stars of an untitled first column onto the states beside them."""
        if len(self._columns) > 1 and not self._columns[0].title:
            marks, states = self._columns[:2]
            if all((match := _MARKED_STATE.fullmatch(cell)) and not match[4] for cell in marks.cells):
                cells = [mark + state for mark, state in zip(marks.cells, states.cells, strict=True)]
                self._columns[:2] = [states._replace(cells=cells)]

    def build_spec(self) -> Spec | None:
        """Return the spec of the state table, or None if the grid is not one."""
        marked_columns = (
            column for column in self._columns[:1] if any(map(_has_start_arrow, column.cells)) or not column.title
        )
        state_column = next(
            (column for column in self._columns if _STATE_HEADING.fullmatch(column.title)), None
        ) or next(marked_columns, None)
        if state_column is None or self._is_truth_table(state_column):
            return None
        self._columns.remove(state_column)
        states, starts, accepting = self._parse_states(state_column.cells)
        self._drop_comment_columns(states)
        is_long = find_next_column(self._columns) is not None
        if not is_long and not self._has_wide_layout(states, state_column):
            return None
        self._fill_merged_cells(state_column)
        accepting |= self._extract_accept_columns(states)
        starts = self._extract_start_columns(states, starts, bool(accepting))
        if len(starts) > 1 and not accepting:
            raise self._grid.make_error("a second state is marked as the start", list(starts.values())[1])
        if accepting and not is_long and len(set(states)) < len(states):
            row = next(row for row, state in enumerate(states) if state in states[:row])
            message = f"the state {states[row]!r} has a second row; list all its next states in one cell"
            raise self._grid.make_error(message, self._grid.lines[row])
        read_layout = read_long_layout if is_long else read_wide_layout
        rows = read_layout(self._grid, states, self._columns, TargetParser(states, bool(accepting)))
        first_state = next((state for state in states if state != ANY_STATE), ANY_STATE)
        return build_machine(self._grid, rows, list(starts) or [first_state], frozenset(accepting))

    def _is_truth_table(self, state_column: Column) -> bool:
        """Return whether `state_column` is an ordinary input: it holds bits, and is not headed `present state`."""
        options = self._grid.file.options
        if state_column.title in (*(options.inputs or ()), *(options.outputs or ())):
            return True
        if INVALID_CELL in map(encode_cell, set(state_column.cells)) or re.fullmatch(
            f"(?i){_PRESENT_STATE}", state_column.title
        ):
            return False
        if self._has_bit_headings():
            return False
        # States may be named on and off, or H and L. They then differ in spelling from the bits in the other columns.
        other_cells = {
            cell
            for column in self._columns
            if column is not state_column and not NEXT_HEADING.match(column.title)
            for cell in column.cells
        }
        has_next = any(NEXT_HEADING.match(column.title) for column in self._columns) or any(
            "/" in cell for cell in other_cells
        )
        return not (has_next and other_cells.isdisjoint(set(state_column.cells) - BLANKS))

    def _has_bit_headings(self) -> bool:
        return {"0", "1"} <= {column.title for column in self._columns}

    def _has_wide_layout(self, states: Sequence[str], state_column: Column) -> bool:
        """Return whether the table has a next-state column for each symbol. `states` are the rows' present states."""
        parser = TargetParser(states, False)
        target_states = {
            state for column in self._columns for cell in column.cells for state in parser.parse_cell(cell).states
        }
        is_certain = any(map(_has_start_arrow, state_column.cells)) or any(
            NEXT_HEADING.match(column.title) for column in self._columns
        )
        return (
            is_certain
            or bool(state_column.title)
            and self._has_bit_headings()
            or bool(target_states & set(states) - {"0", "1"})
        )

    def _parse_states(self, cells: Sequence[str]) -> tuple[list[str], dict[str, int], set[str]]:
        """Return each row's state, the start states with their line numbers, and the accepting states.

        An empty cell repeats the state above it.
        """
        states: list[str] = []
        starts, accepting = dict[str, int](), set()
        for cell, line in zip(cells, self._grid.lines, strict=True):
            marks = _MARKED_STATE.fullmatch(cell)
            assert marks
            if cell.count("*") > 1:
                raise self._grid.make_error("one * marks an accepting state; remove the others", line)
            if not (marks[4] or states or cell == ANY_STATE):
                raise self._grid.make_error("the state of this row is missing", line)
            states.append(ANY_STATE if cell in ("*", "-", "ANY") else marks[4] or states[-1])
            if states[-1] != ANY_STATE and (marks[1] or marks[3] or marks[5]):
                accepting.add(states[-1])
            if marks[2]:
                starts.setdefault(states[-1], line)
        return states, starts, accepting

    def _drop_comment_columns(self, states: Sequence[str]) -> None:
        """Remove the columns with a heading such as `note`, unless they hold only bits or only states."""
        for column in [column for column in self._columns if _COMMENT_HEADING.fullmatch(column.title)]:
            is_signal = not has_symbols(column.cells) or TargetParser(states, False).has_only_states(column)
            if "" in column.cells or not is_signal:
                self._columns.remove(column)
                self._grid.notes.append(f"the column {column.title!r} was read as comments")

    def _fill_merged_cells(self, state_column: Column) -> None:
        """Fill down each column that is empty in exactly the rows whose state is empty: it has one value per state."""
        empty_rows = [not cell for cell in state_column.cells]
        for index, column in enumerate(self._columns):
            if (
                any(empty_rows)
                and [not cell for cell in column.cells] == empty_rows
                and not NEXT_HEADING.match(column.title)
            ):
                cells = list[str]()
                for cell in column.cells:
                    cells.append(cell or cells[-1])
                self._columns[index] = column._replace(cells=cells)

    def _find_flagged_states(self, column: Column, states: Sequence[str]) -> dict[str, int] | None:
        """Return the states that `column` marks, with their line numbers, or None for a signal or next states.

        A column that varies within a state is a signal.
        """
        options = self._grid.file.options
        if column.title in (*(options.inputs or ()), *(options.outputs or ())):
            return None
        if set() < set(column.cells) - BLANKS <= set(states) - {"0", "1"} and len(set(column.cells) & BLANKS) == 0:
            return None  # the next states for an input symbol of that name
        flags, lines = dict[str, int](), dict[str, int]()
        has_marks_only = len(set(column.cells) - {"", "-"}) == 1
        for state, cell, line in zip(states, column.cells, self._grid.lines, strict=True):
            flag = _FLAGS.get(
                cell.casefold(), 1 if cell == state and has_marks_only and cell != "0" else encode_cell(cell)
            )
            if flag > 1 or cell.casefold() == "x" and not has_marks_only:
                if _ACCEPT_HEADING.fullmatch(column.title) or column.title.casefold() != "start":
                    raise self._grid.make_error(f"{column.title!r} must be 0 or 1, got {cell!r}", line)
                return None
            if cell and flags.setdefault(state, flag) != flag:
                return None
            if flag:
                lines.setdefault(state, line)
        return lines

    def _extract_accept_columns(self, states: Sequence[str]) -> set[str]:
        """Remove the columns that mark accepting states, and return those states."""
        accepting = set[str]()
        for column in [column for column in self._columns if _ACCEPT_HEADING.fullmatch(column.title)]:
            if flagged := self._find_flagged_states(column, states):
                self._columns.remove(column)
                accepting.update(flagged)
        return accepting

    def _extract_start_columns(
        self, states: Sequence[str], starts: dict[str, int], is_acceptor: bool
    ) -> dict[str, int]:
        """Remove the columns that mark start states, and return those states with their line numbers.

        `starts` are the states that an arrow marks. A column of bits that is headed just `start` may also be a signal.
        """
        for column in [column for column in self._columns if _START_HEADING.fullmatch(column.title)]:
            flagged = self._find_flagged_states(column, states)
            if not flagged:
                continue
            if column.title.casefold() == "start" and not is_acceptor and set(column.cells) <= {"0", "1", "-"}:
                if len(flagged) > 1 or starts.keys() - flagged.keys():
                    continue
                if self._can_be_signal(column):
                    raise self._grid.make_error(
                        f"the column {column.title!r} may mark the start state or be a signal; rename it 'start "
                        f"state', 'input start' or 'output start'",
                        self._grid.header_line,
                    )
            if starts and starts.keys() != flagged.keys():
                message = (
                    f"{column.title!r} marks the {format_list('state', list(flagged))}, but the arrow marks another"
                )
                raise self._grid.make_error(message, next(iter(flagged.values())))
            self._columns.remove(column)
            starts = flagged
        return starts

    def _can_be_signal(self, column: Column) -> bool:
        """Return whether `column` is among a long table's inputs, or beside descriptively named bit columns."""
        columns = self._columns
        if next_column := find_next_column(columns):
            if columns.index(column) < (next_index := columns.index(next_column)):
                return True
            columns = columns[next_index + 1 :]
        titles = [other.title for other in columns if other is not column and not has_symbols(other.cells)]
        return any(title.isidentifier() and title[1:] and not OUTPUT_NAME.fullmatch(title) for title in titles)


def _is_flag_or_state(name: str) -> bool:
    """Return whether the heading `name` is that of the state, accept or start column, and so takes no group prefix."""
    return (
        any(pattern.fullmatch(name) for pattern in (_STATE_HEADING, _ACCEPT_HEADING, _START_HEADING))
        and name.casefold() != "start"
    )
