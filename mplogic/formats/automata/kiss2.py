"""Read KISS2: a state machine as a table of `inputs state next outputs`."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from mplogic.base import limits
from mplogic.formats.names import assign_port_names
from mplogic.formats.netlists.cubes import find_conflicting_cubes
from mplogic.formats.source_file import SourceFile
from mplogic.spec.spec import Spec
from mplogic.spec.state_encoding import (
    ANY_STATE,
    StateTable,
    Transition,
    assign_state_codes,
    build_machine_logic,
    find_reachable_states,
    minimize_states,
)

_COUNT_KEYWORDS = {".i": "inputs", ".o": "outputs", ".p": "rows", ".s": "states"}
_IGNORED_KEYWORDS = (".model", ".name", ".start_kiss", ".code", ".latch_order")
"""These keywords name the machine or encode its states, and so do not affect its behaviour."""
_STATEMENT = re.compile(r"(?i)(?:[01x2-]+|[iopsr]|ilb|ob)\s.*|[01-]+|\S+ \S+ \S+ [01-]+|\W*\.[a-z]+\s.*")
"""Matches a row or a keyword line, even a mistyped one."""
_END_KEYWORDS = (".e", ".end", ".end_kiss")
_ErrorFactory = Callable[[str, int], Exception]
_DONT_CARE_SYNONYMS = str.maketrans("xX2", "---")


class _Row(NamedTuple):
    transition: Transition
    line: int


@dataclass
class _Table:
    counts: dict[str, int] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)
    reset: tuple[str, int] | None = None
    rows: list[_Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_kiss2(file: SourceFile) -> Spec:
    """Return the spec of the machine in `file`.

    The outputs belong to the step of the transition. After an unspecified transition, all outputs are don't cares.

    >>> spec = read_kiss2(SourceFile("toggle.kiss2", b".i 1\\n.o 1\\n0 a a 0\\n1 a b 0\\n0 b b 1\\n1 b a 1\\n"))
    >>> spec.inputs, spec.outputs
    (('x0',), ('y0',))
    """
    table = _parse_table(file)
    transitions = [row.transition for row in table.rows]
    # In any other letter case, ANY is an ordinary state name if the machine can enter that state.
    entered_states = {row.next for row in transitions} | set(table.reset[:1] if table.reset else ())
    wildcard_states = {row.state for row in transitions if row.state.upper() == "ANY"} - entered_states
    transitions = [row._replace(state=ANY_STATE) if row.state in wildcard_states else row for row in transitions]
    states = dict.fromkeys(name for row in transitions for name in (row.state, row.next) if name != ANY_STATE)
    if table.reset and table.reset[0] not in states:
        raise file.make_error(f"the start state {table.reset[0]!r} is in no row", table.reset[1])
    start = table.reset[0] if table.reset else next(iter(states), ANY_STATE)
    notes = table.notes + [
        f"{keyword} says {table.counts[keyword]:,} {_COUNT_KEYWORDS[keyword]}, but the file has {actual_count:,}"
        for keyword, actual_count in ((".p", len(transitions)), (".s", len(states)))
        if table.counts.get(keyword, actual_count) != actual_count
    ]
    inputs = assign_port_names(table.labels.get(".ilb") or [None] * table.counts[".i"], "inputs", notes)
    outputs = assign_port_names(table.labels.get(".ob") or [None] * table.counts[".o"], "outputs", notes)
    lines = [row.line for row in table.rows]
    state_table = StateTable(start, tuple(transitions))
    check_consistency(state_table, outputs, lines, file.make_error)
    spec = build_machine_spec(state_table, inputs, outputs)
    return replace(spec, named=".ilb" in table.labels, notes=(*notes, *spec.notes))


def build_machine_spec(table: StateTable, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Spec:
    """Return the spec of the deterministic `table`, with unreachable states removed and equivalent states merged."""
    reachable_states, notes = find_reachable_states(table.transitions, table.start), []
    if unreachable_count := len(table.states) - len(reachable_states):
        notes.append(f"{unreachable_count:,} of the states cannot be reached from {table.start!r}, the start")
    transitions = minimize_states(table.transitions, reachable_states)
    logic, dont_care = build_machine_logic(transitions, assign_state_codes(transitions, table.start))
    return Spec(inputs, outputs, logic, dont_care, notes=tuple(notes), table=table)


def _parse_table(file: SourceFile) -> _Table:
    """Parse the keyword lines and transitions of `file`, and check them against the declared counts."""
    table, has_ended = _Table(), False
    for line_number, line in enumerate(file.lines, 1):
        fields = line.partition("#")[0].split()
        if not fields:
            continue
        if fields[0].lower() in _END_KEYWORDS:
            has_ended = True
        elif has_ended and fields[0].lower() not in _IGNORED_KEYWORDS:
            raise file.make_error("the machine has already ended; a file must hold exactly one", line_number)
        elif fields[0][0] == ".":
            _parse_keyword_line(file, table, fields, line_number)
        elif table.counts:
            table.rows.append(_Row(_parse_transition(file, table, fields, line_number), line_number))
        elif _STATEMENT.fullmatch(" ".join(fields)):
            message = "a row comes before .i and .o, the numbers of inputs and outputs, or a keyword is mistyped"
            raise file.make_error(f"{message}; if this line is a title, begin it with #", line_number)
        else:
            table.notes.append(f"line {line_number} was read as a title")
    if not table.rows:
        raise file.make_error("a KISS2 file has .i, .o and then rows of `inputs state next outputs`; there are no rows")
    if not has_ended and len(table.rows) < table.counts.get(".p", 0):
        counts = f".p says {table.counts['.p']:,} rows, but it ends after {len(table.rows):,}"
        raise file.make_error(f"the file seems truncated: {counts}; if it is complete, correct .p", table.rows[-1].line)
    for keyword, count in (".ilb", table.counts[".i"]), (".ob", table.counts[".o"]):
        if keyword in table.labels and len(table.labels[keyword]) != count:
            raise file.make_error(f"{keyword} gives {len(table.labels[keyword])} names where {count} are needed")
    return table


def _parse_keyword_line(file: SourceFile, table: _Table, fields: list[str], line_number: int) -> None:
    """Store in `table` the directive, such as `.i 2`, whose line was split into `fields`."""
    keyword, values = fields[0].lower(), fields[1:]
    keyword = {".inputs": ".ilb", ".outputs": ".ob"}.get(keyword, keyword)
    if keyword in table.counts or keyword in table.labels or (keyword == ".r" and table.reset):
        raise file.make_error(f"{fields[0]} is given twice", line_number)
    if keyword in _COUNT_KEYWORDS:
        if len(values) != 1 or not re.fullmatch("[0-9]{1,30}", values[0]):
            raise file.make_error(f"{keyword} takes the number of {_COUNT_KEYWORDS[keyword]}", line_number)
        table.counts[keyword] = int(values[0])
        max_count = limits.MACHINE_PORTS if keyword in (".i", ".o") else limits.NODES
        limits.check_limit(table.counts[keyword], max_count, _COUNT_KEYWORDS[keyword], file.get_location(line_number))
    elif keyword == ".r":
        if len(values) != 1:
            raise file.make_error(".r takes the name of the start state", line_number)
        table.reset = values[0], line_number
    elif keyword in (".ilb", ".ob"):
        table.labels[keyword] = values
    elif keyword == ".type":
        if values != ["fr"]:
            raise file.make_error(
                "only .type fr is supported: an output that no row gives is a don't care", line_number
            )
    elif keyword not in _IGNORED_KEYWORDS:
        raise file.make_error(f"{fields[0]} is not a keyword of the KISS2 format", line_number)


def _parse_transition(file: SourceFile, table: _Table, fields: list[str], line_number: int) -> Transition:
    """Return the transition whose row was split into `fields`, checked against the port counts in `table`."""
    if ".i" not in table.counts or not table.counts.get(".o"):
        raise file.make_error(
            "a row comes before .i and .o, the numbers of inputs and outputs (at least one)", line_number
        )
    fields = fields if table.counts[".i"] else ["", *fields]
    if len(fields) != 4:
        raise file.make_error("a row is `inputs state next outputs`, with spaces only between those four", line_number)
    inputs, outputs = fields[0].translate(_DONT_CARE_SYNONYMS), fields[3].translate(_DONT_CARE_SYNONYMS)
    for cube, keyword in (inputs, ".i"), (outputs, ".o"):
        if len(cube) != table.counts[keyword] or cube.strip("01-"):
            raise file.make_error(
                f"the {_COUNT_KEYWORDS[keyword]} of a row must be {table.counts[keyword]} of 0, 1 and -, got {cube!r}",
                line_number,
            )
    state, next_state = (ANY_STATE if name in ("*", "-", "ANY") else name for name in fields[1:3])
    return Transition(inputs, state, next_state, outputs)


def check_consistency(
    table: StateTable, outputs: tuple[str, ...], lines: Sequence[int], make_error: _ErrorFactory
) -> None:
    """Raise if two transitions of `table` can apply at once and disagree on an output or the next state.

    `outputs` are the output names, `lines` has each transition's line number, and `make_error(message, line)` creates
    the exception. States are encoded in binary and compared as extra columns of a cube.
    """
    rows, states = table.transitions, [state for state in table.states if state != ANY_STATE]
    width = len(states).bit_length()
    state_bits = defaultdict(lambda: "-" * width, {state: f"{index:0{width}b}" for index, state in enumerate(states)})

    def to_byte_matrix(texts: list[str]) -> np.ndarray:
        return np.frombuffer("".join(texts).encode(), np.uint8).reshape(len(texts), len(texts[0]))

    cubes = to_byte_matrix([state_bits[row.state] + row.inputs for row in rows])
    results = to_byte_matrix([row.outputs + state_bits[row.next] for row in rows])
    if conflict := find_conflicting_cubes(cubes, results == ord("1"), results == ord("0")):
        first, second = sorted(lines[index] for index in conflict[:2])
        subject = f"the output {outputs[conflict[2]]!r}" if conflict[2] < len(outputs) else "the next state"
        raise make_error(
            f"this row and the one on line {first} can apply at once, but disagree about {subject}", second
        )
