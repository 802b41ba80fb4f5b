"""The attractors under asynchronous updates, in which any one bit of the state may take its next value.

The state graph then has an edge for each bit that would change, and an attractor is a strongly connected component
that no edge leaves.
"""

from typing import NamedTuple

import numpy as np

from mplogic.base import progress
from mplogic.jit import kernels

UNLABELLED, AMBIGUOUS = -1, -3
"""The values of `Basins.attractor` for a state that is not yet labelled, and one that can reach several attractors."""
_STEPS_PER_SLICE = 1 << 24


class Basins(NamedTuple):
    """Arrays with one entry for each state. An attractor is represented by its smallest state."""

    attractor: np.ndarray
    """The attractor that the state leads to."""
    lengths: np.ndarray
    sizes: np.ndarray


class _Search(NamedTuple):
    """The state of Tarjan's algorithm. All arrays but `cursor` have one entry for each state."""

    preorder: np.ndarray
    """The number of states visited up to and including this one, or 0."""
    low_link: np.ndarray
    pending_bits: np.ndarray
    """The mask of the edges that are not yet followed."""
    parent: np.ndarray
    stack: np.ndarray
    cursor: np.ndarray
    """The current state or -1, the next root, the number of visited states and the size of `stack`."""


def list_next_states(successors: np.ndarray, state: int) -> list[int]:
    """Return the states that one update can lead to from `state`, or itself if it is an equilibrium.

    `successors` has the synchronous successor of each state.

    >>> list_next_states(np.array([3, 1, 2, 0]), 0)
    [1, 2]
    """
    changed_bits = state ^ int(successors[state])
    return [state ^ 1 << bit for bit in range(changed_bits.bit_length()) if changed_bits >> bit & 1] or [state]


def label_basins(successors: np.ndarray, basins: Basins) -> None:
    """Fill in `basins`. A state is in a basin only if it can reach no other attractor."""
    state_count = len(successors)
    preorder, low_link, parent, stack = np.zeros((4, state_count), np.int32)
    pending_bits = successors ^ np.arange(state_count, dtype=np.int32)
    search = _Search(preorder, low_link, pending_bits, parent, stack, np.array([-1, 0, 0, 0]))
    kernel = kernels.select_kernel(_search_components, use_jit=state_count > 1 << 15, if_cached=state_count > 1 << 10)
    while not kernel(successors, basins, search, _STEPS_PER_SLICE):
        progress.report_progress("computing basins", search.cursor[2] / state_count)


def _search_components(successors: np.ndarray, basins: Basins, search: _Search, step_count: int) -> int:
    """Kernel: continue the depth-first search for `step_count` steps. Return 1 if every state is labelled, else 0."""
    cursor = search.cursor
    for _ in range(step_count):
        state = int(cursor[0])
        if state < 0:
            if cursor[1] == len(successors):
                return 1
            if search.preorder[cursor[1]] == 0:
                _visit_state(search, int(cursor[1]))
            cursor[1] += 1
        elif search.pending_bits[state]:
            pending_bits = int(search.pending_bits[state])
            search.pending_bits[state] = pending_bits & (pending_bits - 1)
            neighbour = state ^ (pending_bits & -pending_bits)
            if search.preorder[neighbour] == 0:
                _visit_state(search, neighbour)
            elif basins.attractor[neighbour] == UNLABELLED:
                search.low_link[state] = min(search.low_link[state], search.preorder[neighbour])
        else:
            cursor[0] = parent = int(search.parent[state])
            if search.low_link[state] == search.preorder[state]:
                _label_component(successors, basins, search, state)
            else:
                search.low_link[parent] = min(search.low_link[parent], search.low_link[state])
    return 0


def _visit_state(search: _Search, state: int) -> None:
    cursor = search.cursor
    search.parent[state] = cursor[0]
    search.stack[cursor[3]] = cursor[0] = state
    cursor[2] += 1
    cursor[3] += 1
    search.preorder[state] = search.low_link[state] = cursor[2]


def _label_component(successors: np.ndarray, basins: Basins, search: _Search, root: int) -> None:
    """Pop the component of `root` from the stack, and label it with the attractor that its outgoing edges lead to."""
    first = end = int(search.cursor[3])
    attractor, min_state, state = UNLABELLED, root, -1
    while state != root:
        first -= 1
        state = int(search.stack[first])
        min_state, changed_bits = min(min_state, state), state ^ int(successors[state])
        while changed_bits and attractor != AMBIGUOUS:
            label = int(basins.attractor[state ^ (changed_bits & -changed_bits)])
            changed_bits &= changed_bits - 1
            if label != UNLABELLED and label != attractor:
                attractor = label if attractor == UNLABELLED else AMBIGUOUS
    if attractor == UNLABELLED:
        attractor = min_state
        basins.lengths[attractor] = end - first
    if attractor != AMBIGUOUS:
        basins.sizes[attractor] += end - first
    for index in range(first, end):
        basins.attractor[search.stack[index]] = attractor
    search.cursor[3] = first
