import numpy as np
import pytest

from mplogic.highs.program import Status, create_program


@pytest.fixture
def program():
    """Minimize x + y, subject to 2x + 2y >= 3 and x - y = 0. The optimum is 0.75 each, or 1 each in integers."""
    program = create_program(presolve="off")
    program.add_columns(np.ones(2), np.zeros(2), np.full(2, np.inf))
    program.add_rows(
        np.array([3, 0]), np.array([np.inf, 0]), np.array([0, 2]), np.array([0, 1, 0, 1]), np.array([2, 2, 1, -1])
    )
    return program


def test_the_optimum_and_its_duals(program):
    program.solve(should_stop=lambda: False)
    assert program.get_status() == Status.OPTIMAL
    assert (program.get_values().tolist(), program.get_row_duals().tolist()) == ([0.75, 0.75], [0.5, 0])
    program.require_integers()
    program.solve()
    assert program.get_values().tolist() == pytest.approx([1, 1])


def test_an_infeasible_program_has_a_ray_and_no_values(program):
    program.set_bounds(0, 0, 0.5)
    program.solve()
    assert (program.get_status(), program.get_values()) == (Status.INFEASIBLE, None)
    assert program.get_dual_ray().all()
