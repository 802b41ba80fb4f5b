"""Build the state machine from the transition rows of a state table, and determinize it if it is an acceptor."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from mplogic.base.messages import format_list, format_option
from mplogic.formats.automata.kiss2 import build_machine_spec, check_consistency
from mplogic.formats.automata.state_cells import check_spelling, expand_column
from mplogic.formats.automata.state_layouts import TransitionRows
from mplogic.formats.names import assign_port_names
from mplogic.formats.tables.grid import Grid
from mplogic.spec.regex_syntax import EPSILON_SIGNS
from mplogic.spec.spec import Spec
from mplogic.spec.state_encoding import ANY_STATE, StateTable, Transition
from mplogic.spec.subset_construction import Acceptor, Move, determinize_acceptor

_EPSILON = re.compile(rf"(?i)(?:(?-i:[{EPSILON_SIGNS}∈\u0395])|\\?(?:eps|(?:var)?epsilon|lambda))(?:\*|[ -]\w+)?")


def build_machine(grid: Grid, rows: TransitionRows, starts: Sequence[str], accepting: frozenset[str]) -> Spec:
    """Return the spec with the transitions `rows`. It is an acceptor if there are `accepting` states."""
    states = [state for state in dict.fromkeys(rows.states) if state != ANY_STATE]
    _check_targets(grid, rows, bool(accepting))
    rows, epsilon_moves = _extract_epsilon_moves(grid, rows, bool(accepting))
    inputs = [signal for column in rows.inputs for signal in expand_column(grid, column, rows.lines, True)]
    outputs = [signal for column in rows.outputs for signal in expand_column(grid, column, rows.lines, False)]
    if not outputs and not accepting:
        suggestion = (
            f"add a column of outputs, mark the accepting states with *, or name one with {format_option('outputs')}"
        )
        raise grid.make_error(f"the machine has no output: {suggestion}", grid.header_line)
    is_one_hot = len(rows.inputs) == 1 and len(inputs) > 1 and inputs[0].is_literal
    input_names = assign_port_names([signal.title for signal in inputs], "inputs", grid.notes)
    accept_names = [name for name in ("y", "z", "match") if name not in input_names][: bool(accepting)]
    output_names = assign_port_names([*(signal.title for signal in outputs), *accept_names], "outputs", grid.notes)
    moves = [
        Move("".join([x.cells[row] for x in inputs]), state, targets, "".join([y.cells[row] for y in outputs]))
        for row, (state, targets) in enumerate(zip(rows.states, rows.targets, strict=True))
    ]
    if accepting:
        moves = _merge_targets(moves)
    # With each set of targets as one name, rows that overlap through a don't care must agree on the set.
    transitions = [Transition(x, state, "\0".join(targets) or ANY_STATE, y) for x, state, targets, y in moves]
    table = StateTable(starts[0], tuple(transitions), is_one_hot)
    check_consistency(table, output_names[: len(outputs)], rows.lines, grid.make_error)
    if accepting:
        table = _determinize_table(grid, Acceptor(states, starts, accepting, moves, epsilon_moves, is_one_hot))
    elif incomplete_states := _find_incomplete_states(table, len(inputs)):
        state_list = format_list("state", incomplete_states)
        grid.notes.append(
            f"some inputs have no next state in the {state_list}; after such an input all outputs are don't cares"
        )
    spec = build_machine_spec(table, input_names, output_names)
    return replace(spec, notes=(*grid.notes, *spec.notes))


def _check_targets(grid: Grid, rows: TransitionRows, is_acceptor: bool) -> None:
    """Raise if a next state is misspelled or has no row, or if a non-acceptor has several in one cell."""
    uses = [(state, line) for targets, line in zip(rows.targets, rows.lines, strict=True) for state in targets]
    check_spelling(grid, [*rows.states, *(state for state, _ in uses)], [*rows.lines, *(line for _, line in uses)])
    known_states = dict.fromkeys(rows.states)
    for state, line in uses:
        if state not in known_states:
            message = (
                f"the next state {state!r} has no row; the table has the {format_list('state', list(known_states))}"
            )
            raise grid.make_error(message, line)
    for targets, line in zip(rows.targets, rows.lines, strict=True):
        if len(targets) > 1 and not is_acceptor:
            raise grid.make_error(
                f"for the several next states {', '.join(targets)}, mark the accepting states with *; "
                f"for a next state and an output, write {'/'.join(targets)}",
                line,
            )


def _extract_epsilon_moves(
    grid: Grid, rows: TransitionRows, is_acceptor: bool
) -> tuple[TransitionRows, dict[str, list[str]]]:
    """Return the rows that read an input, and the ε moves by state.

    An acceptor's row with neither only declares its state.
    """
    declared, retained_rows = grid.file.options.inputs or (), []
    epsilon_moves = defaultdict(list)
    for row, (state, targets) in enumerate(zip(rows.states, rows.targets, strict=True)):
        symbols = {column.cells[row] for column in rows.inputs}
        if symbols and all(_EPSILON.fullmatch(symbol) and symbol not in declared for symbol in symbols):
            if not is_acceptor or state == ANY_STATE:
                raise grid.make_error(
                    f"for moves on the empty string, name their states and mark the accepting ones with *; "
                    f"for the letter {min(symbols)}, list the alphabet in {format_option('inputs')}",
                    rows.lines[row],
                )
            for target in targets:
                epsilon_moves[state].append(target)
        elif targets or symbols != {""} or any(column.cells[row] for column in rows.outputs):
            retained_rows.append(row)
    if not retained_rows:
        raise grid.make_error("no transition reads an input symbol", grid.header_line)
    inputs, outputs = (
        [column._replace(cells=[column.cells[row] for row in retained_rows]) for column in columns]
        for columns in (rows.inputs, rows.outputs)
    )
    states, lines = [rows.states[row] for row in retained_rows], [rows.lines[row] for row in retained_rows]
    alphabet = {cell.casefold() for column in inputs for cell in column.cells}
    if is_acceptor and "e" in alphabet and alphabet <= set("abce") and not epsilon_moves and not declared:
        message = (
            f"for moves on the empty string, write ε for e; for the letter e, list it in {format_option('inputs')}"
        )
        raise grid.make_error(message, grid.header_line)
    return TransitionRows(states, inputs, [rows.targets[row] for row in retained_rows], outputs, lines), epsilon_moves


def _determinize_table(grid: Grid, acceptor: Acceptor) -> StateTable:
    """Return `acceptor` as a complete deterministic table, and note what changed."""
    if not acceptor.is_deterministic and acceptor.moves[0].outputs:
        message = "a nondeterministic table has accepting states only; remove its other outputs"
        raise grid.make_error(message, grid.header_line)
    table = determinize_acceptor(acceptor, grid.get_location(None))
    if not acceptor.is_deterministic:
        grid.notes.append(f"the table is nondeterministic; determinized, it has {len(table.states):,} states")
    elif len(table.states) > len(acceptor.states):
        grid.notes.append(f"a missing transition leads to the dead state {table.states[-1]}, which always rejects")
    return table


def _merge_targets(moves: Sequence[Move]) -> list[Move]:
    """Give each move the targets of all moves that have its state and inputs."""
    targets = defaultdict[tuple[str, str], set[str]](set)
    for move in moves:
        targets[move.state, move.inputs].update(move.targets)
    merged = {key: tuple(sorted(states)) for key, states in targets.items()}
    return [move._replace(targets=merged[move.state, move.inputs]) for move in moves]


def _find_incomplete_states(table: StateTable, input_count: int) -> list[str]:
    """Return the states whose rows are too few to cover every input."""
    symbol_count = input_count if table.letters else 1 << input_count
    return [
        state
        for state, rows in table.group_rows_by_state().items()
        if sum(1 << row.inputs.count("-") for row in rows if row.next != ANY_STATE) < symbol_count
    ]
