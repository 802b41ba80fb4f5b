"""The two layouts of a state table, and the role that each heading gives its column.

A long table has a row for each transition: `state, x, next, y`. A wide one has a row for each state and a column for
each input symbol, whose cells are the next state or `next/output`.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mplogic.base.errors import InputError
from mplogic.base.messages import format_option
from mplogic.formats.automata.state_cells import (
    BLANKS,
    INPUT_NAME,
    OUTPUT_NAME,
    Column,
    TargetParser,
    has_symbols,
    join_bits,
)
from mplogic.formats.tables.grid import Grid

NEXT_HEADING = re.compile(r"(?i)(?:next(?:[ _-]?states?)?|new[ _]state|ns|to)(?![^\W_])|次态|次態|下一状态")
_ROLE_WORD = r"(?i)^{0}[\s:]+|\s+{0}$|\s*\((?:{0}|{1})\)$"
_INPUT_ROLE = re.compile(_ROLE_WORD.format("(?:inputs?|输入)", "in"))
_OUTPUT_ROLE = re.compile(_ROLE_WORD.format("(?:outputs?|输出)", "out"))
_INPUT_AFFIX = re.compile(r"(?i)(?:inputs?|in)[ _].+|.+[ _](?:input|in)")
_OUTPUT_AFFIX = re.compile(r"(?i)(?:outputs?|out)[ _].+|.+[ _](?:output|out)")
_OUTPUT_WORD = re.compile(r"(?i)^(?:(?:outputs?|out)(?![^\W_])|输出)|\s\(?output\)?$")
_NEXT_WORD = re.compile(rf"(?i)^(?:{NEXT_HEADING.pattern[4:]}|δ\s*\((?:\w+\s*,)?)|\snext(?: state)?$")
_CONJUNCTION = r"(?:\b(?:for|on|when|if|with)\s+)"
_ASSIGNMENT = re.compile(rf"(?i){_CONJUNCTION}?(?:\binputs?\s+(?=\w))?(\w+)\s*=\s*['\"]?([\w-]+)['\"]?")
_INPUT_SYMBOL = re.compile(
    rf"(?i){_CONJUNCTION}?(?:(?<![^\W_])(?:inputs?|symbol)(?:[\s:_(]+|(?=\d))|输入\s*|\bin[ _]?(?=\d+$))(\S.*)"
    rf"|{_CONJUNCTION}(\d+|\S)$"
)
_NAME_AND_SYMBOL = re.compile(r"(?:(.*?)[\s(:]+)??([^\s(:]+)")


class TransitionRows(NamedTuple):
    """A table with one row per transition, stored as columns."""

    states: Sequence[str]
    inputs: list[Column]
    targets: Sequence[tuple[str, ...]]
    outputs: list[Column]
    lines: Sequence[int]


def find_next_column(columns: Sequence[Column]) -> Column | None:
    """Return the single column of next states if the layout is long, and otherwise None."""
    candidates = [column for column in columns if NEXT_HEADING.match(column.title)]
    if len(candidates) != 1 or any(_ASSIGNMENT.search(column.title) for column in columns):
        return None
    return candidates[0] if NEXT_HEADING.fullmatch(re.split("[/,]", candidates[0].title)[0].strip()) else None


def read_long_layout(
    grid: Grid, states: Sequence[str], columns: Sequence[Column], parser: TargetParser
) -> TransitionRows:
    """Return the transitions of a long table from each row's present state, `states`, and the other `columns`.

    Inputs precede the next state and outputs follow it, unless their headings or the options say otherwise.
    """
    next_column = find_next_column(columns)
    assert next_column
    if "" in next_column.cells and not parser.is_acceptor:
        line = grid.lines[next_column.cells.index("")]
        raise grid.make_error("the next state is missing; write - for a don't care", line)
    targets = list(map(parser.parse_cell, next_column.cells))
    options, next_index = grid.file.options, columns.index(next_column)
    inputs, outputs, ambiguous_columns = list[Column](), list[Column](), list[Column]()
    for index, column in enumerate(columns):
        if column is next_column:
            continue
        title, is_input = column.title, index < next_index
        column = column._replace(title=_OUTPUT_ROLE.sub("", _INPUT_ROLE.sub("", title)))
        if column.title in (*(options.inputs or ()), *(options.outputs or ())):
            is_input = column.title in (options.inputs or ())
        elif _INPUT_ROLE.search(f"{title} " if title.isalpha() else title):
            is_input = True
        elif _OUTPUT_ROLE.search(f"{title} " if title.isalpha() else title):
            is_input = False
        elif any(
            pattern.fullmatch(title)
            for pattern in ((OUTPUT_NAME, _OUTPUT_AFFIX) if is_input else (INPUT_NAME, _INPUT_AFFIX))
        ):
            ambiguous_columns.append(column)
        (inputs if is_input else outputs).append(column)
    if any(target.output for target in targets):
        name = [*re.split("[/,]", next_column.title, maxsplit=1), "y"][1].strip()
        outputs.append(Column(name, [join_bits(target.output) for target in targets]))
    has_outputs = any(column not in ambiguous_columns for column in outputs)
    for column in ambiguous_columns:  # its name contradicts its position
        keys = list(zip(states, *(other.cells for other in inputs if other is not column), strict=True))
        is_needed = len(set(keys)) < len(set(zip(keys, column.cells, strict=True)))
        if column in outputs and is_needed:
            inputs.append(outputs.pop(outputs.index(column)))
        elif column in inputs and not is_needed:
            if has_outputs:
                raise _make_ambiguity_error(grid, column.title, "an input", "an output")
            outputs.append(inputs.pop(inputs.index(column)))
    return TransitionRows(states, inputs, [target.states for target in targets], outputs, grid.lines)


def _make_ambiguity_error(grid: Grid, title: str, first_role: str, second_role: str) -> InputError:
    suggestion = f"rename it 'input {title}' or 'output {title}'"
    return grid.make_error(f"the column {title!r} may be {first_role} or {second_role}; {suggestion}", grid.header_line)


class _Heading(NamedTuple):
    """A heading of a wide table, such as `output z1 (x=0)`."""

    column: Column
    is_next: bool
    is_output: bool
    assignments: dict[str, str]
    """The stated value of each input. An input without a name has the key ""."""
    text: str
    """The remaining text, which is a signal's name or a symbol."""


def _parse_heading(column: Column) -> _Heading:
    text, next_count = _NEXT_WORD.subn("", column.title, count=1)
    text, output_count = _OUTPUT_WORD.subn("", _trim_heading(text), count=1)
    assignments = dict(_ASSIGNMENT.findall(text))
    text = _trim_heading(_ASSIGNMENT.sub("", text))
    if not assignments and (match := _INPUT_SYMBOL.search(text)):
        assignments, text = {"": _trim_heading(match[1] or match[2])}, _trim_heading(text[: match.start()])
    return _Heading(column, next_count > 0, output_count > 0 and not next_count, assignments, text)


def _trim_heading(text: str) -> str:
    """Return `text` without surrounding punctuation and quotes. A single character is kept."""
    text = text.strip()
    return re.sub(r"""^[\s_/,:("]*|[\s_,:()"]*$""", "", re.sub(r"^'(.+)'$", r"\1", text)) if text[1:] else text


def read_wide_layout(
    grid: Grid, states: Sequence[str], columns: Sequence[Column], parser: TargetParser
) -> TransitionRows:
    """Return the transitions of a wide table from each row's present state, `states`, and the other `columns`.

    A column is the next state for one symbol, a Mealy output for one symbol, or a Moore output.
    """
    next_headings, output_headings = _classify_headings(grid, list(map(_parse_heading, columns)), parser)
    names = list(dict.fromkeys(name for heading in next_headings for name in heading.assignments if name)) or ["x"]

    def get_symbol(heading: _Heading) -> tuple[str, ...]:
        values = {name or names[0]: value for name, value in heading.assignments.items()} or {names[0]: heading.text}
        if values.keys() != set(names) or "" in values.values():
            message = f"the heading {heading.column.title!r} must give one value to each input: {', '.join(names)}"
            raise grid.make_error(message, grid.header_line)
        return tuple(values[name] for name in names)

    targets = {}
    for heading in next_headings:
        *other_values, values = get_symbol(heading)
        for value in re.split(r"(?<=.)\s*,\s*(?=.)", values):
            if (symbol := (*other_values, value)) in targets:
                raise grid.make_error("each column of next states needs its own input symbol", grid.header_line)
            targets[symbol] = list(map(parser.parse_cell, heading.column.cells))
    outputs: list[tuple[str, dict[tuple[str, ...], Sequence[str]]]] = []
    if any(target.output for column in targets.values() for target in column):
        outputs.append(
            ("y", {symbol: [join_bits(target.output) for target in column] for symbol, column in targets.items()})
        )
    groups = defaultdict(list)
    for heading in output_headings:
        if heading.assignments:
            groups[heading.text].append((get_symbol(heading), heading))
        elif (match := _NAME_AND_SYMBOL.fullmatch(heading.text)) and (match[2],) in targets:
            groups[match[1] or ""].append(((match[2],), heading))
        else:
            groups[heading.column.title].append(((), heading))
    for name, group in groups.items():
        cells = {symbol: heading.column.cells for symbol, heading in group}
        titles = ", ".join(repr(heading.column.title) for _, heading in group)
        has_assignments = any(heading.assignments for _, heading in group)
        if not has_assignments and cells.keys() != targets.keys():
            for _, heading in group:
                title = heading.text if heading.text[:1].isalpha() else heading.column.title
                outputs.append((title, dict.fromkeys(targets, heading.column.cells)))
        elif len(cells) < len(group) or cells.keys() != targets.keys():
            raise grid.make_error(
                f"an output needs one column for each column of next states: {titles}", grid.header_line
            )
        elif (
            not has_assignments and "_" in titles and not any("_" in heading.column.title for heading in next_headings)
        ):
            suggestion = "rename them as in 'output x=0', or else as in 'z0'"
            message = f"{titles} may be one output for each input symbol, or several outputs of the state; {suggestion}"
            raise grid.make_error(message, grid.header_line)
        else:
            outputs.append((name or "y", cells))
    pairs = [(row, symbol) for row in range(len(states)) for symbol in targets]
    return TransitionRows(
        [states[row] for row, _ in pairs],
        [Column(name, [symbol[index] for _, symbol in pairs], True) for index, name in enumerate(names)],
        [targets[symbol][row].states for row, symbol in pairs],
        [Column(name, [cells[symbol][row] for row, symbol in pairs]) for name, cells in outputs],
        [grid.lines[row] for row, _ in pairs],
    )


def _classify_headings(
    grid: Grid, headings: Sequence[_Heading], parser: TargetParser
) -> tuple[list[_Heading], list[_Heading]]:
    """Return the headings of the next-state columns, and those of the output columns."""
    next_headings, output_headings, options = list[_Heading](), list[_Heading](), grid.file.options
    for heading in headings:
        column, text = heading.column, heading.text
        name = match[1] if (match := _NAME_AND_SYMBOL.fullmatch(text)) and match[1] else text
        has_only_states, values = parser.has_only_states(column), set(column.cells) - BLANKS
        has_bits = bool(values) and not has_symbols(column.cells)
        if heading.is_next or text in (options.inputs or ()):
            is_next = True
        elif heading.is_output or text in (options.outputs or ()):
            is_next = False
        elif heading.assignments:
            is_duplicate = any(other.assignments == heading.assignments for other in next_headings)
            is_next = not text or has_only_states and not is_duplicate and not OUTPUT_NAME.fullmatch(text)
        elif not has_only_states:  # an output, or next states of which one has no row
            is_next = not has_bits or text.isdigit() or any(map(str.isalpha, values & parser.states))
        elif has_bits and not "".join(values).strip("01") and text[:1].isalpha():  # states named 0 and 1, or bits
            is_next = not OUTPUT_NAME.fullmatch(name)
            symbols = [other.text for other in next_headings]
            if symbols and (max(map(len, symbols)) == 1 < len(text) if is_next else "x" in symbols):
                raise _make_ambiguity_error(grid, text, "the next state for that symbol", "an output")
        else:
            is_next = bool(values) or not OUTPUT_NAME.fullmatch(name) or len(text) == 1
        (next_headings if is_next else output_headings).append(heading)
    if not next_headings:
        message = f"a column of next states is missing; name it 'next', or list its symbol in {format_option('inputs')}"
        raise grid.make_error(message, grid.header_line)
    matches = [re.fullmatch(r"(\w+)[\s(:]+([01]+)", heading.text) for heading in next_headings]
    if all(matches):  # `x 0` and `x 1`
        matches_by_index = {index: match for index, match in enumerate(matches) if match}
        next_headings = [next_headings[i]._replace(assignments={m[1]: m[2]}) for i, m in matches_by_index.items()]
    return next_headings, output_headings
