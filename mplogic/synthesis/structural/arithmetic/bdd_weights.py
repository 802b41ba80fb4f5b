"""Find the weights of a threshold function from its binary decision diagram, by cutting planes.

Variables of equal influence get equal weights, so the linear program has one unknown per distinct influence. Shortest
paths through the diagram give the lightest true row and the heaviest false row, which are the next constraints.
"""

import numpy as np

from mplogic.graph.graph import FALSE, TRUE
from mplogic.synthesis.functional.weight_solver import WeightSolver
from mplogic.synthesis.options import Options
from mplogic.verification.bdd import Diagrams

type _Branches = dict[int, tuple[int, int, int]]
"""Per edge, children first: the index of its top variable, and its low and high cofactors."""

_MAX_ROUNDS_PER_CLASS = 8
_MAX_BRANCHING_CLASSES, _MAX_BRANCHING_WEIGHT, _MAX_BRANCHING_INFLUENCE_RATIO = 64, 255, 4096
"""Branch and bound takes seconds per round on larger weights, so those are rounded instead."""
_MAX_SOLVER_WORK = 3e5
"""The counted work of all linear programs for one function, in approximate microseconds."""


def find_weights(diagrams: Diagrams, variable_count: int, max_weight: int) -> tuple[list[int], int] | None:
    """Return the weights and the threshold of the first root of `diagrams`.

    Return None if it is constant, or if no weights of at most `max_weight` are found.
    """
    root = diagrams.roots[0]
    if root is None or root <= TRUE:
        return None
    branches = _collect_branches(diagrams, root)
    influences = _compute_influences(branches, variable_count)
    signs = np.sign(influences).astype(np.int64)
    branches = {edge: (x, high, low) if signs[x] < 0 else (x, low, high) for edge, (x, low, high) in branches.items()}
    magnitudes, classes = np.unique([float(f"{abs(x):.9g}") for x in influences], return_inverse=True)
    class_sizes, class_weights = np.bincount(classes) * (magnitudes > 0), (magnitudes > 0).astype(np.int64)
    rows, targets, options, work = [], [], Options("mp", max_weight=max_weight), 0.0
    may_branch = magnitudes[-1] <= _MAX_BRANCHING_INFLUENCE_RATIO * magnitudes[magnitudes > 0].min(initial=1)
    for _ in range(_MAX_ROUNDS_PER_CLASS * (len(magnitudes) + 1)):
        weights = class_weights[classes]
        on_variables, off_variables = (_find_shortest_path(branches, weights.tolist(), end) for end in (TRUE, FALSE))
        threshold = int(weights[on_variables].sum())
        if threshold > weights.sum() - weights[off_variables].sum():
            return (signs * weights).tolist(), threshold - int(weights[signs < 0].sum())
        rows.append(np.bincount(classes[on_variables], minlength=len(magnitudes)))
        rows.append(class_sizes - np.bincount(classes[off_variables], minlength=len(magnitudes)))
        targets += [1, 0]
        # The unknowns are the increments from each class to the next, which keeps the weights in order.
        counts: np.ndarray = np.cumsum(np.array(rows)[:, ::-1], axis=1)[:, ::-1].T
        max_branching = _MAX_BRANCHING_CLASSES * int(may_branch and class_weights[-1] <= _MAX_BRANCHING_WEIGHT)
        solver = WeightSolver(
            counts, np.array(targets, np.uint8), options, allow_vetoes=False, max_branching_signals=max_branching
        )
        unit = solver.find_unit()
        if unit is None or (work := work + solver.consumed_work) > _MAX_SOLVER_WORK:
            return None
        increments = np.zeros(len(magnitudes), np.int64)
        increments[[index for index, _ in unit.terms]] = [weight for _, weight in unit.terms]
        if (class_weights := np.cumsum(increments) * (magnitudes > 0))[-1] > max_weight:
            return None
    return None


def _collect_branches(diagrams: Diagrams, root: int) -> _Branches:
    """Return the branches of the non-constant edges that are reachable from `root`, which comes last."""
    branches: _Branches = {}
    stack = [root]
    while stack:
        if (edge := stack.pop()) > TRUE and edge not in branches:
            variable, low, high = diagrams.nodes[edge >> 1].tolist()
            branches[edge] = variable - 1, low ^ edge & 1, high ^ edge & 1
            stack += branches[edge][1:]
    return dict(sorted(branches.items(), key=lambda item: item[1][0]))


def _compute_influences(branches: _Branches, variable_count: int) -> list[float]:
    """Return, per variable, the change in the probability of the root when that variable is set from 0 to 1."""
    probability = {FALSE: 0.0, TRUE: 1.0}
    for edge, (_, low, high) in branches.items():
        probability[edge] = (probability[low] + probability[high]) / 2
    influences, reach = [0.0] * variable_count, dict.fromkeys(probability, 0.0) | {next(reversed(branches)): 1.0}
    for edge, (variable, low, high) in reversed(branches.items()):
        influences[variable] += reach[edge] * (probability[high] - probability[low])
        reach[low] += reach[edge] / 2
        reach[high] += reach[edge] / 2
    return influences


def _find_shortest_path(branches: _Branches, weights: list[int], terminal: int) -> list[int]:
    """Return the set of variables of least weight that lead from the root to `terminal` by having its value."""
    distance = {terminal: 0, terminal ^ 1: 2 * sum(weights) + 1}
    for edge, (variable, *children) in branches.items():
        distance[edge] = min(distance[children[terminal]] + weights[variable], distance[children[terminal ^ 1]])
    variables, edge = [], next(reversed(branches))
    while edge > TRUE:
        variable, *children = branches[edge]
        if distance[edge] == distance[children[terminal ^ 1]]:
            edge = children[terminal ^ 1]
        else:
            variables.append(variable)
            edge = children[terminal]
    return variables
