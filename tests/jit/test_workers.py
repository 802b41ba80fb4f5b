"""Subprocess tests: precompilation in workers, and a numba with incompatible internals."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

PREAMBLE = """
import numpy as np, sys
from mplogic.jit import kernels, workers
from mplogic.verification.equivalence_classes import hash_to_slot
print("started", flush=True)
"""


@pytest.fixture
def start_job(tmp_path):
    def start_process(code, cwd=None, **environment):
        (tmp_path / "job.py").write_text(code)
        environment = os.environ | {"MPLOGIC_CACHE_DIR": str(tmp_path / "cache"), "MPLOGIC_KERNELS": ""} | environment
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([sys.executable, tmp_path / "job.py"], env=environment, text=True, cwd=cwd, **pipes)

    return start_process


def test_a_call_uses_the_precompiled_code_and_the_script_runs_once(start_job):
    code = """
kernels.precompile_async(hash_to_slot, np.uint64(0), 0, 0)
print(kernels.is_cached(hash_to_slot, np.uint64(0), 0, 0))
arguments = np.uint64(7), 9, 1 << 20
compiled, interpreted = kernels.get_compiled(hash_to_slot), kernels.select_kernel(hash_to_slot, False)
print(compiled(*arguments) == interpreted(*arguments))
print("numba" in sys.modules, len(workers.pool._processes))
"""
    assert start_job(PREAMBLE + code).communicate() == ("started\nFalse\nTrue\nFalse 1\n", "")
    assert start_job(PREAMBLE + code).communicate() == ("started\nTrue\nTrue\nFalse 0\n", "")


CALL_KERNEL = """
arguments = np.uint64(7), 9, 1 << 20
compiled, interpreted = kernels.get_compiled(hash_to_slot), kernels.select_kernel(hash_to_slot, False)
print(compiled(*arguments) == interpreted(*arguments), "numba" in sys.modules)
"""


def test_a_worker_imports_nothing_from_the_working_directory(start_job, tmp_path):
    directory = tmp_path / "submissions"
    directory.mkdir()
    for module in "linecache", "yaml":  # imported by `python -c` and by numba
        (directory / f"{module}.py").write_text("open('imported', 'w').close()")
    code = PREAMBLE + "sys.path.insert(0, '')" + CALL_KERNEL
    assert start_job(code, cwd=directory).communicate() == ("started\nTrue False\n", "")
    assert not (directory / "imported").exists()


def test_a_worker_ignores_the_environment_variables_of_numba(start_job):
    process = start_job(PREAMBLE + CALL_KERNEL, NUMBA_DISABLE_JIT="1", NUMBA_OPT="invalid")
    assert process.communicate() == ("started\nTrue False\n", "")


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_worker_does_not_outlive_a_job_that_is_killed(start_job):
    process = start_job(
        PREAMBLE + "import time\nkernels.precompile_async(hash_to_slot, np.uint64(0), 0, 0)\n"
        "while not workers.pool._processes: time.sleep(0.01)\n"
        "print(*[worker.pid for worker in workers.pool._processes], flush=True); time.sleep(100)"
    )
    process.stdout.readline()
    status = Path(f"/proc/{int(process.stdout.readline())}/stat")
    process.send_signal(signal.SIGKILL)
    process.communicate()
    for _ in range(600):
        try:
            if status.read_text().split()[2] == "Z":
                return
        except OSError:
            return
        time.sleep(0.05)
    pytest.fail("the worker is still running")


PROOF = """
import mplogic
from mplogic.graph.gates import GateBuilder
from mplogic.verification.miter import BUDGETS, _decide_by_sweeping
gates = GateBuilder(30)
miter = gates.build_graph([gates.create_threshold(gates.inputs, range(30), 430)])
print(_decide_by_sweeping(miter, BUDGETS["fast"], lambda: False))
"""
LARGE_COMPILE = """
import random, mplogic
random.seed(1)
names, text = [f"x{i}" for i in range(20)], ""
for gate in range(150):
    a, b = random.sample(names[-40:], 2)
    names.append(f"g{gate}")
    text += f"g{gate} = {a} {random.choice('&|^')} ~{b}\\n"
net = mplogic.compile(text, effort="fast")
print(net.units, net.report.verdict)
"""


@pytest.mark.parametrize("code", [PROOF, pytest.param(LARGE_COMPILE, marks=pytest.mark.slow)], ids=["proof", "compile"])
def test_results_are_the_same_with_incompatible_numba_internals(start_job, tmp_path, code):
    (tmp_path / "changed").mkdir()
    (tmp_path / "changed" / "sitecustomize.py").write_text("import numba; del numba.core.untyped_passes.FixupArgs")
    path = os.pathsep.join([str(tmp_path / "changed"), os.environ.get("PYTHONPATH", "")])
    fallback_output, stderr = start_job(code, PYTHONPATH=path).communicate()
    assert "cannot cache its machine code" in stderr and not (tmp_path / "cache").exists()
    assert fallback_output and fallback_output == start_job(code).communicate()[0]
