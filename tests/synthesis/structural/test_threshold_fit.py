import itertools

import numpy as np
import pytest

from mplogic.graph.bits import create_input_words
from mplogic.jit import kernels
from mplogic.synthesis.structural.windows.simplex import add_variable, create_problem, solve_separation


def compute_margins(truth, input_count, exact=False, use_jit=False):
    """Return the weighted sum minus the threshold on each row of the table `truth`, or None if it is not separable."""
    mask = (1 << (1 << input_count)) - 1
    table = np.array([[truth], [~truth & mask], *create_input_words(input_count)], np.uint64).view(np.int64)
    problem = create_problem()
    for variable in range(input_count):
        add_variable(problem, 2 + variable, 1 + variable / 7, 1 + variable / 5)
    if kernels.select_kernel(solve_separation, use_jit)(problem, table, 1, exact):
        return (
            np.array(list(itertools.product([0, 1], repeat=input_count))) @ problem.weight[:input_count]
            - problem.state.threshold
        )
    assert problem.state.variable_count == input_count
    return None


@pytest.mark.parametrize(
    ("input_count", "expected_count", "use_jit"), [(2, 14, False), (3, 104, False), (4, 1882, True)]
)
def test_it_finds_exactly_the_threshold_functions(input_count, expected_count, use_jit):
    """The counts are OEIS A000609."""
    margins = {truth: compute_margins(truth, input_count, use_jit=use_jit) for truth in range(1 << (1 << input_count))}
    separable = {truth: margin for truth, margin in margins.items() if margin is not None}
    assert len(separable) == expected_count
    assert all(
        truth == sum(1 << int(row) for row in np.flatnonzero(margin >= 0)) for truth, margin in separable.items()
    )


def test_the_only_exact_sums_of_free_inputs_are_literals_and_constants():
    assert sum(compute_margins(truth, 3, exact=True) is not None for truth in range(256)) == 2 * 3 + 2
