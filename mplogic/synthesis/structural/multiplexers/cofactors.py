"""The nodes that only select among other signals once a few *controls* have values.

A node's cofactors are the literal that it equals under each assignment of the controls. Bit `i` of an assignment is the
value of control `i`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mplogic.graph.graph import Integers
from mplogic.synthesis.structural.arithmetic.editor import FALSE, TRUE
from mplogic.synthesis.structural.network.network import Network, count_terms, get_terms, get_threshold
from mplogic.synthesis.structural.network.rewriter import Rewriter


class Region(NamedTuple):
    """The gates whose cofactors are all constants or literals of nodes outside the region."""

    row: Integers
    """For each node, its row of `cofactors`, or -1 if it is outside the region."""
    cofactors: Integers


def find_region(rewriter: Rewriter, controls: Sequence[int]) -> Region:
    """Return the region of the nodes `controls` among the live gates of `rewriter`."""
    node_count, assignments = rewriter.net.used.nodes, np.arange(1 << len(controls))
    region = Region(np.full(node_count, -1), np.empty((node_count, len(assignments)), np.int64))
    for index, control in enumerate(controls):
        region.row[control], region.cofactors[index] = index, FALSE + (assignments >> index & 1)
    row_count = rewriter.run_kernel(_compute_cofactors, region, len(controls))
    return region._replace(cofactors=region.cofactors[:row_count])


def _compute_cofactors(net: Network, region: Region, row_count: int) -> int:
    """Extend `region`, which has `row_count` rows for the controls, and return its final row count."""
    for node in net.order[: net.state.live_count]:
        if region.row[node] < 0 and count_terms(net, node) == 2 and _compute_gate_row(net, region, node, row_count):
            region.row[node] = row_count
            row_count += 1
    return row_count


def _compute_gate_row(net: Network, region: Region, node: int, row: int) -> bool:
    """Write the cofactors of the two-input `node` to `row`. Return whether it belongs to the region."""
    term, steps = get_terms(net, node).start, net.steps
    if abs(steps.weight[term] * steps.weight[term + 1]) != 1:
        return False
    first_flip, second_flip = int(steps.weight[term] < 0), int(steps.weight[term + 1] < 0)
    is_or = 2 - get_threshold(net, node) - first_flip - second_flip
    if not 0 <= is_or <= 1 or max(region.row[steps.source[term]], region.row[steps.source[term + 1]]) < 0:
        return False
    for assignment in range(region.cofactors.shape[1]):
        a = _get_cofactor(region, steps.source[term], assignment) ^ first_flip ^ is_or
        b = _get_cofactor(region, steps.source[term + 1], assignment) ^ second_flip ^ is_or
        if min(a, b) == FALSE or a == b ^ 1:
            region.cofactors[row, assignment] = FALSE ^ is_or
        elif min(a, b) == TRUE or a == b:
            region.cofactors[row, assignment] = max(a, b) ^ is_or
        else:
            return False
    return True


def _get_cofactor(region: Region, node: int, assignment: int) -> int:
    return region.cofactors[region.row[node], assignment] if region.row[node] >= 0 else 2 * node
