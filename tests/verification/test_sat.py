import itertools
import signal
import subprocess
import sys
from random import Random

import pytest

from mplogic.verification.sat import Solver
from tests.random_logic import create_random_graph, evaluate_graph_row, list_all_rows


def create_pigeonhole_solver(hole_count):
    """Return a solver with the pigeonhole problem, which resolution cannot refute quickly."""
    solver = Solver()
    pigeon_variables = [solver.add_variables(hole_count) for _ in range(hole_count + 1)]
    for pigeon in pigeon_variables:
        solver.add_clause(pigeon)
    for first, second in itertools.combinations(pigeon_variables, 2):
        for a, b in zip(first, second, strict=True):
            solver.add_clause([-a, -b])
    return solver


def test_the_clauses_of_a_graph_fix_its_outputs():
    for seed in range(15):
        graph, solver = create_random_graph(Random(seed), 3, 10), Solver()
        inputs = solver.add_variables(3)
        outputs = solver.add_graph(graph, inputs)
        for row in list_all_rows(3):
            assumed = [x if bit else -x for x, bit in zip(inputs, row, strict=True)]
            expected = evaluate_graph_row(graph, row)
            assert solver.solve(assumed) and solver.get_values(outputs) == expected
            assert solver.solve([*assumed, -outputs[0] if expected[0] else outputs[0]]) is False


def test_a_search_ends_at_its_conflict_limit_or_stop_condition():
    solver = create_pigeonhole_solver(13)
    assert solver.solve(conflict_limit=3_000) is None
    assert 3_000 <= solver.conflict_count < 3_100
    assert solver.solve(should_stop=lambda: True) is None
    assert create_pigeonhole_solver(4).solve(conflict_limit=3_000) is False


def test_the_core_contains_the_conflicting_assumptions():
    solver = Solver()
    a, b, c = solver.add_variables(3)
    solver.add_clause([-a, -c])
    assert solver.solve([a, b, c]) is False
    assert sorted(solver.get_core([a, b, c])) == [a, c]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_interrupts_a_search_each_time():
    code = f"""import runpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
solver = runpy.run_path({__file__!r})["create_pigeonhole_solver"](15)
for _ in range(2):
    try:
        solver.solve(should_stop=lambda: print("searching", flush=True))
    except KeyboardInterrupt:
        print("interrupted", flush=True)"""
    root = __file__.removesuffix("tests/verification/test_sat.py")
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, cwd=root) as child:
        for _ in range(2):
            assert child.stdout.readline() == "searching\n"
            child.send_signal(signal.SIGINT)
            assert "interrupted\n" in child.stdout
    assert child.returncode == 0
