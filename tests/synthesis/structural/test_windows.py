"""Windows, cells, and the patterns and solver limits that adapt to a network."""

import numpy as np

import mplogic
from mplogic.base.deadline import Deadline
from mplogic.formats.netlists.cell_library import load_library
from mplogic.jit.kernels import select_kernel
from mplogic.synthesis.initial_graphs import InitialGraph
from mplogic.synthesis.options import Options
from mplogic.synthesis.structural import optimizer
from mplogic.synthesis.structural.network.cost_model import create_constraints, is_unit_allowed
from mplogic.synthesis.structural.params import Params
from mplogic.synthesis.structural.passes import gate_resubstitution
from mplogic.synthesis.structural.windows import window as windows
from mplogic.synthesis.structural.windows.patterns import adapt_conflict_limit, adapt_patterns, create_patterns
from mplogic.synthesis.structural.windows.workspace import create_workspace


def test_a_product_is_not_taken_from_a_leaf_of_the_window():
    job = optimizer.OptimizationJob(Options("threshold"), np.zeros((0, 1), np.int64), False, Deadline(), [])
    rewriter = optimizer._create_gate_rewriter(InitialGraph(mplogic.read("p = a & b; q = a | c").logic), job)
    net, workspace = rewriter.net, create_workspace(rewriter.net, rewriter.patterns, job.output_care, Params())
    product, root = net.steps.source[net.steps.start[3:5]]
    window, first = workspace.window, windows.FIRST_DIVISOR
    window.state.stamp, window.node[first : first + 3] = 1, [0, 1, product]
    windows._initialize_leaves(window, 3)
    literal = select_kernel(gate_resubstitution._create_product, False)(net, workspace, root, 2 * first, 2 * first + 2)
    assert window.table[literal >> 1, 0] ^ -(literal & 1) == window.table[first, 0] & window.table[first + 1, 0]


def test_a_unit_with_a_redundant_input_is_no_cell():
    constraints = create_constraints(3, 1, Options("threshold", cells=load_library("majority", None)))
    assert is_unit_allowed(constraints, [2, 2], 2) and is_unit_allowed(constraints, [2, 1, 2], 3)
    assert not is_unit_allowed(constraints, [2, 1, 2], 2)


def test_patterns_double_while_the_solver_wastes_work_and_keep_their_counterexamples():
    patterns, word_counts = create_patterns(40, 16), []
    patterns.pinned[7, 3], original_value = 1, patterns.value.copy()
    for wasted_work, node_count in (1e6, 1_000), (5e8, 1_000_000), *[(5e8, 1_000)] * 4:
        patterns.history.wasted_work = int(wasted_work)
        patterns = adapt_patterns(patterns, 10**9, node_count)
        word_counts.append(patterns.value.shape[1])
    assert word_counts == [16, 16, 32, 64, 128, 128]
    assert (patterns.value[:, :16] == original_value).all() and patterns.pinned.sum() == patterns.pinned[7, 3] == 1


def test_the_conflict_limit_follows_the_long_queries_within_its_bounds():
    history, limits = create_patterns(40, 16).history, []
    for remaining_conflicts in 399, -1, 0:
        for _ in range(100):
            adapt_conflict_limit(history, remaining_conflicts)
        limits.append(history.conflict_limit)
    assert limits == [400, 100, 1_000]
