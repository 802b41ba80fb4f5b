"""Truth tables with one byte per entry, as the searches use them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mplogic.graph.bits import create_input_words, unpack_bits
from mplogic.graph.graph import Graph
from mplogic.simulation.bit_parallel import simulate_graph
from mplogic.synthesis.indexed_net import IndexedUnit

ByteTable = NDArray[np.uint8]
"""An array of shape (signals or outputs, rows), or a single column of shape (rows,)."""
OFF, ON, DONT_CARE = 0, 1, 2
"""The values of an entry in a target table. Two entries conflict exactly if their sum is 1."""


def create_input_columns(input_count: int) -> ByteTable:
    return unpack_bits(create_input_words(input_count), 1 << input_count)


def compute_table(graph: Graph) -> ByteTable:
    """Return the truth table of a `graph` without delays."""
    return unpack_bits(simulate_graph(graph, create_input_words(graph.input_count)), 1 << graph.input_count)


def count_inputs(table: ByteTable) -> int:
    """Return the number of inputs of the truth table `table`."""
    return table.shape[-1].bit_length() - 1


def evaluate_unit(unit: IndexedUnit, signals: ByteTable | Sequence[ByteTable], row_count: int) -> ByteTable:
    """Return the column of `unit`, given the columns `signals` of its sources."""
    total = np.zeros(row_count, np.int64)
    for x, weight in unit.terms:
        total += np.int64(weight) * signals[x]
    fires = total >= unit.threshold
    for x in unit.vetoes:
        fires &= signals[x] == 0
    return fires.view(np.uint8)


def find_matching_signal(signals: ByteTable, target: ByteTable) -> int | None:
    """Return the index of the first of `signals` that equals `target` on every care row, or None."""
    sample = slice(None, None, len(target) // 256 | 1)
    candidates = np.flatnonzero((signals[:, sample] + target[sample] != 1).all(axis=1)).tolist()
    return next((x for x in candidates if (signals[x] + target != 1).all()), None)


def are_tables_equal(a: ByteTable, b: ByteTable) -> bool:
    """Return whether `a` equals `b`. Large arrays usually differ, so a sample is compared first."""
    if a.size > 4_096:
        sample = tuple([slice(None, None, length // 16 | 1) for length in a.shape])
        if (a[sample] != b[sample]).any():
            return False
    return not (a != b).any()


def sample_evenly(rows: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """Return up to `count` evenly distributed `rows`.

    The stride is irrational so that no input is constant in the sample.
    """
    if len(rows) <= count:
        return rows
    return rows[sorted(set((np.arange(count) * 0.6180339887 % 1 * len(rows)).astype(np.int64).tolist()))]


def remove_unused_inputs(table: ByteTable) -> tuple[ByteTable, list[int]]:
    """Return `table` without the inputs that it does not depend on, and the indices of the remaining inputs."""
    support: list[int] = []
    for x in range(count_inputs(table)):
        halves = table.reshape(len(table), 1 << len(support), 2, table.shape[1] >> len(support) + 1)
        if not are_tables_equal(halves[:, :, 0], halves[:, :, 1]):
            support.append(x)
        else:
            table = halves[:, :, 0].reshape(len(table), table.shape[1] // 2)
    return table, support
