"""Rewrite a state table that has a column for each flip-flop, as in `A, B, x, A+, B+, z`, with one state column."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.messages import format_option
from mplogic.formats.source_file import SourceFile
from mplogic.formats.tables.grid import Grid, read_grid
from mplogic.spec.table_rows import DONT_CARE, INVALID_CELL, encode_cell
from mplogic.spec.text.operator_spellings import normalize_characters

_NEXT_SUFFIX = r"\^?\{?[+⁺*']\}?|ⁿ⁺¹|[ _^]?[({\[][tnk] ?\+ ?1[)}\]]|[ _]\(?(?:next|new)\)?"
_NEXT_HEADING = re.compile(rf"(?i)(?:next|new)[ _](?P<prefixed>\w+)|(?P<suffixed>\w+?)(?:{_NEXT_SUFFIX})")
_PRESENT_HEADING = re.compile(r"(?i)(?:(?:present|current)[ _])?(\w+?)(?:ⁿ|\^[tn]|[ _^]?[({\[][tnk][)}\]])?")
_NEXT_GROUP = re.compile(r"(?i)next|ns\b|次态|次態")
_ROLE_GROUP = re.compile(r"(?i)(?:in|out)puts?|输入|输出")
_ASSIGNMENT = re.compile(r"\(?\b(\w+ *= *[01]+)\)?")
_MARKER = re.compile(rf"(?i)\w(?:{_NEXT_SUFFIX})|next|次态|次態|\bns\b")


def read_flip_flop_grid(file: SourceFile, head: str) -> Grid | None:
    """Return the table in `file` with its flip-flops merged into state columns, or None if it has no such columns.

    `head` is the start of the file's text, or "" for a workbook.
    """
    if head and not _MARKER.search(normalize_characters(head)):
        return None
    try:
        grid = read_grid(file, lambda cells: sum(cell in ("0", "1") for cell in cells) > 1)
    except InputError:
        return None
    headings = [normalize_characters(heading).strip("$") for heading in grid.header or ()]
    groups = (grid.group_header + [""] * len(headings))[: len(headings)]
    for index in range(1, len(groups)):
        groups[index] = groups[index] or groups[index - 1]
    present, next_columns = _find_flip_flops(headings, groups)
    state_indices = {*present.values(), *(index for indices in next_columns.values() for index in indices.values())}
    selected_names = {*(file.options.inputs or ()), *(file.options.outputs or ())}
    if not present or not selected_names.isdisjoint(headings[index] for index in state_indices):
        return None
    columns = {index: [encode_cell(row[index] or "-") for row in grid.rows] for index in state_indices}
    if any(INVALID_CELL in columns[index] for index in present.values()) or any(
        headings[index].endswith("'") and columns[index] == [1 - bit for bit in columns[present[name]]]
        for name, index in next_columns.get("", {}).items()
    ):
        return None  # the states have names, or A' is NOT A
    for condition, indices in next_columns.items():
        if missing := present.keys() - indices.keys():
            raise grid.make_error(f"{min(missing)} has no column of next values for {condition}", grid.header_line)
    other_indices = [index for index in range(len(headings)) if index not in state_indices]
    first_next = min(min(indices.values()) for indices in next_columns.values())
    before = [index for index in other_indices if index < first_next]
    after = [index for index in other_indices if index > first_next]
    has_outputs = any(headings[index] for index in after) or any(
        re.match("(?i)out", f"{groups[index]}{headings[index]}") for index in before
    )

    def get_title(index: int) -> str:
        is_role = _ROLE_GROUP.match(groups[index]) or _ASSIGNMENT.search(groups[index])
        return f"{groups[index]} {headings[index]}".strip() if is_role else headings[index]

    header = ["present state", *map(get_title, before), *(f"next state {key}".strip() for key in next_columns)]
    header += [*map(get_title, after), *(f"output {name}" for name in present if not has_outputs)]
    rows, lines = list[list[str]](), list[int]()
    for row, (cells, line) in enumerate(zip(grid.rows, grid.lines, strict=True)):
        targets = [
            _format_state(grid, [columns[indices[name]][row] for name in present], line)
            for indices in next_columns.values()
        ]
        choices = ["01" if (bit := columns[index][row]) == DONT_CARE else str(bit) for index in present.values()]
        row_count = len(rows) + 2 ** choices.count("01")
        limits.check_limit(row_count, limits.STATE_TABLE_ROWS, "rows of a state table", grid.get_location(line))
        for bits in product(*choices):
            rows.append(["".join(bits), *(cells[i] for i in before), *targets, *(cells[i] for i in after)])
            rows[-1] += () if has_outputs else bits
            lines.append(line)
    suggestion = f"for a truth table, name its inputs in {format_option('inputs')}"
    grid.notes.append(f"the state is {' '.join(present)}, which starts at {rows[0][0]}; {suggestion}")
    return replace(grid, header=header, rows=rows, lines=lines, group_header=[])


def _find_flip_flops(
    headings: Sequence[str], groups: Sequence[str]
) -> tuple[dict[str, int], dict[str, dict[str, int]]]:
    """Return the column index of each flip-flop, and those of the next values by condition: "x=0" or ""."""
    candidates, next_columns = dict[str, int](), defaultdict[str, dict[str, int]](dict)
    for index, (heading, group) in enumerate(zip(headings, groups, strict=True)):
        condition = " ".join(_ASSIGNMENT.findall(f"{group} {heading}"))
        heading = _ASSIGNMENT.sub("", heading).strip()
        next_match, present_match = _NEXT_HEADING.fullmatch(heading), _PRESENT_HEADING.fullmatch(heading)
        name = next_match["prefixed"] or next_match["suffixed"] if next_match else present_match and present_match[1]
        if name in candidates and (next_match or _NEXT_GROUP.match(group)) and name not in next_columns[condition]:
            next_columns[condition][name] = index
        elif present_match and present_match[1].lower() != "state":
            candidates.setdefault(present_match[1], index)
    names = {name for indices in next_columns.values() for name in indices}
    return {name: index for name, index in candidates.items() if name in names}, next_columns


def _format_state(grid: Grid, codes: Sequence[int], line: int) -> str:
    """Return the next state whose bits have the cell `codes`, or "-" if all are don't cares."""
    if set(codes) == {DONT_CARE}:
        return "-"
    if not set(codes) <= {0, 1}:
        raise grid.make_error("the next value of each flip-flop must be 0 or 1, or else all must be don't cares", line)
    return "".join(map(str, codes))
