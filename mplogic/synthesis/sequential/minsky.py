"""Minsky's net for a finite automaton (1967): one unit for each pair of a state and an input symbol.

The unit of a pair fires when the automaton is in that state and reads that symbol, so exactly one fires at each step.
It reads, with a delay of 1, the units whose transitions lead to its state. An output is the OR of the pairs that assert
it. Every loop has one unit per delay, so the net has period 1 even with stepped timing.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import count

from mplogic.base import limits
from mplogic.base.unique_names import make_name_unique
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.automata import Automaton
from mplogic.spec.state_encoding import ANY_STATE, Transition, find_reachable_states, minimize_states
from mplogic.synthesis.options import Options


def build_minsky_net(automaton: Automaton, options: Options, minimize: bool) -> Net:
    """Return Minsky's net for `automaton`, with instant timing.

    If `minimize` is true, equivalent states are merged, and so are pairs with the same symbol, successor and outputs.

    >>> import mplogic
    >>> [unit.name for unit in build_minsky_net(mplogic.automaton("regex:^1*"), Options(), False).units]
    ['q0_0', 'q0_1', 'q1_0', 'q1_1', 'y']
    """
    table = automaton.table
    reachable_states = find_reachable_states(table.transitions, table.start)
    if minimize:
        table = table._replace(transitions=tuple(minimize_states(table.transitions, reachable_states)))
        reachable_states = find_reachable_states(table.transitions, table.start)
    by_state = table.group_rows_by_state()
    pairs: dict[tuple[str, ...], list[Transition]] = defaultdict(list)
    for state in reachable_states:
        for row in _make_disjoint(by_state[state]):
            pairs[(row.inputs, row.next, row.outputs) if minimize else row].append(row)
            limits.check_limit(len(pairs), limits.STATE_TABLE_ROWS, "or more pairs of a state and a symbol")
    used_names = {*automaton.inputs, *automaton.outputs}

    def reserve_name(name: str) -> str:
        name = make_name_unique(name, used_names)
        used_names.add(name)
        return name

    merged_names = (f"h{n}" for n in count(1))
    rows_by_unit = {
        reserve_name(
            next(merged_names) if rows[1:] else _format_pair_name(rows[0].state, automaton.format_input(rows[0]))
        ): rows
        for rows in pairs.values()
    }
    predecessors = defaultdict(list)
    for name, (row, *_) in rows_by_unit.items():
        predecessors[row.next].append(name)
    # The start state is encoded by a start value of 1 on a pair that leads to it. With stepped timing, that pair must
    # accept the inputs before step 0, which are all 0.
    start_candidates = (
        x for x in predecessors[table.start] if options.timing == "instant" or "1" not in rows_by_unit[x][0].inputs
    )
    start_unit = next(start_candidates, None)
    units = [] if start_unit else [Unit(reserve_name("start"), 1, start=1)]
    predecessors[table.start] += [unit.name for unit in units]
    for name, rows in rows_by_unit.items():
        synapses = [Synapse(source, delay=1) for row in rows for source in predecessors[row.state]]
        input_values = list(zip(automaton.inputs, rows[0].inputs, strict=True))
        synapses += [Synapse(x) for x, character in input_values if character == "1"]
        for x in [x for x, character in input_values if character == "0" and not table.letters]:
            synapses.append(Synapse(x, inhibits=True) if options.model == "mp" else Synapse(x, -1))
        units.append(Unit(name, 1 + rows[0].inputs.count("1"), synapses, int(name == start_unit)))
    output_units = {name: name + "_" * (name in automaton.inputs) for name in automaton.outputs}
    for index, name in enumerate(output_units.values()):
        units.append(Unit(name, 1, [pair for pair, rows in rows_by_unit.items() if rows[0].outputs[index] == "1"]))
    return Net(automaton.inputs, output_units, units)


def _format_pair_name(state: str, symbol: str) -> str:
    stem = "s" * (not state[0].isalpha()) + state.replace(ANY_STATE, "")
    return f"{stem}_{symbol.replace('-', 'x')}" if symbol else stem


def _make_disjoint(rows: Sequence[Transition]) -> Iterator[Transition]:
    """Yield the transitions `rows` of one state, split until their input cubes are disjoint. Equal cubes are merged.

    >>> [row.inputs for row in _make_disjoint([Transition("1-", "a", "a", "0"), Transition("-1", "a", "a", "0")])]
    ['01', '1-']
    """
    pending = [list(rows)]
    while pending:
        rows = pending.pop()
        columns = ["".join(column) for column in zip(*(row.inputs for row in rows), strict=True)]
        differing = [index for index, column in enumerate(columns) if len(set(column)) > 1]
        if not differing or not _has_overlap(rows):
            yield from rows if differing else [reduce(_merge_rows, rows)] if rows else []
            continue
        # A row is redundant if another contains its cube and specifies everything that it does.
        if len(retained := _remove_subsumed_rows(rows)) < len(rows):
            pending.append(retained)
            continue
        index = min(differing, key=lambda index: columns[index].count("-"))
        for bit in "10":
            cases = [row for row in rows if row.inputs[index] in ("-", bit)]
            pending.append([row._replace(inputs=row.inputs[:index] + bit + row.inputs[index + 1 :]) for row in cases])


def _has_overlap(rows: Sequence[Transition]) -> bool:
    """Return whether the input cubes of any two `rows` intersect."""
    if not any("-" in row.inputs for row in rows):
        return len({row.inputs for row in rows}) < len(rows)
    masks = [(_compute_mask(row.inputs, "1"), _compute_mask(row.inputs, "0")) for row in rows]
    return any(not (on & off2 or off & on2) for index, (on, off) in enumerate(masks) for on2, off2 in masks[:index])


def _remove_subsumed_rows(rows: Sequence[Transition]) -> list[Transition]:
    """Return `rows` without those whose cube, next state and outputs are implied by another row."""
    retained: list[Transition] = []
    for row in sorted(rows, key=lambda row: -row.inputs.count("-")):
        containing = (
            r
            for r in retained
            if all(character in ("-", actual) for character, actual in zip(r.inputs, row.inputs, strict=True))
        )
        if not any(_merge_rows(other, row) == other for other in containing):
            retained.append(row)
    return retained


def _compute_mask(cube: str, character: str) -> int:
    """Return a bit mask of the positions at which `cube` has `character`."""
    return sum(1 << index for index, actual in enumerate(cube) if actual == character)


def _merge_rows(row: Transition, other: Transition) -> Transition:
    """Return `row` with its unspecified next state and outputs taken from `other`, which must be consistent with it."""
    outputs = "".join(map(max, row.outputs, other.outputs))  # "-" sorts before the digits
    return row._replace(next=other.next if row.next == ANY_STATE else row.next, outputs=outputs)
