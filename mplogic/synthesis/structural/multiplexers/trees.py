"""One decision diagram over the controls for many multiplexers, and its gates.

A *selection* is a tuple of the literal that is selected under each assignment of the last few controls of an order. Its
first half is for the value 0 of the first of those controls.
"""

from collections import Counter, defaultdict
from functools import reduce
from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.synthesis.structural.arithmetic.editor import FALSE, TRUE, NetworkEditor

type Selection = tuple[int, ...]
type _Cube = tuple[int, ...]


class Diagram(NamedTuple):
    roots: list[Selection]
    branches: dict[Selection, dict[Selection, list[_Cube]]]
    """For each root and each shared selection: what it selects, with the cubes of control literals that select it."""

    @property
    def gate_count(self) -> int:
        """The number of two-input gates, without sharing among the cubes."""
        cubes = {cube for branches in self.branches.values() for cubes in branches.values() for cube in cubes}
        data_gates = sum([2 * len(branches.keys() - {(FALSE,)}) - 1 for branches in self.branches.values()])
        return data_gates + sum([len(cube) - 1 for cube in cubes])


def plan_diagram(cofactors: Integers, controls: list[int]) -> Diagram:
    """Return the diagram of the multiplexers whose rows are `cofactors`.

    A selection with one parent is flattened into that parent, which takes fewer gates and units than a tree.
    """
    order = _order_controls(cofactors, len(controls))
    table = cofactors.reshape(-1, *[2] * len(controls)).transpose(0, *[len(controls) - index for index in order])
    roots = [_reduce_selection(tuple(row)) for row in table.reshape(len(cofactors), -1).tolist()]
    parent_count, pending = Counter(dict.fromkeys(roots, 2)), list(dict.fromkeys(roots))
    for selection in pending:
        for child in _split_selection(selection) if len(selection) > 1 else ():
            pending += [child] * (child not in parent_count)
            parent_count[child] += 1

    def list_branches(root: Selection) -> dict[Selection, list[_Cube]]:
        branches, paths = defaultdict[Selection, list[_Cube]](list), [(root, tuple[int, ...]())]
        for selection, cube in paths:
            if len(selection) == 1 or (cube and parent_count[selection] > 1):
                branches[selection].append(cube)
            else:
                literal = 2 * controls[order[1 - len(selection).bit_length()]]
                paths += zip(_split_selection(selection), ((*cube, literal ^ 1), (*cube, literal)), strict=True)
        return branches

    shared = sorted([x for x in pending if len(x) > 1 and parent_count[x] > 1], key=len)
    return Diagram(roots, {selection: list_branches(selection) for selection in shared})


def build_diagram(editor: NetworkEditor, diagram: Diagram) -> list[int]:
    """Create the gates of `diagram`, and return the literal of each root."""
    literals: dict[Selection, int] = {}
    for selection, branches in diagram.branches.items():
        literals[selection] = FALSE
        for branch, cubes in branches.items():
            condition = reduce(editor.create_or, [reduce(editor.create_and, cube, TRUE) for cube in cubes])
            product = editor.create_and(condition, literals.get(branch, branch[0]))
            literals[selection] = editor.create_or(literals[selection], product)
    return [literals[root] for root in diagram.roots]


def _order_controls(cofactors: Integers, control_count: int) -> list[int]:
    """Return the control indices from the top of the diagram down, each giving the fewest selections below it."""
    table, remaining, order = cofactors.reshape(-1, *[2] * control_count), list(range(control_count))[::-1], []
    while remaining:
        splits = [table.swapaxes(1, axis + 1).reshape(2 * len(table), -1) for axis in range(len(remaining))]
        distinct_rows = [list({row.tobytes(): row for row in split}.values()) for split in splits]
        axis = min(range(len(remaining)), key=lambda axis: len(distinct_rows[axis]))
        remaining[0], remaining[axis] = remaining[axis], remaining[0]
        order.append(remaining.pop(0))
        table = np.reshape(distinct_rows[axis], (-1, *[2] * len(remaining)))
    return order


def _split_selection(selection: Selection) -> tuple[Selection, Selection]:
    middle = len(selection) // 2
    return _reduce_selection(selection[:middle]), _reduce_selection(selection[middle:])


def _reduce_selection(selection: Selection) -> Selection:
    """Return `selection` without the leading controls that it does not depend on."""
    while (middle := len(selection) // 2) and selection[:middle] == selection[middle:]:
        selection = selection[:middle]
    return selection
