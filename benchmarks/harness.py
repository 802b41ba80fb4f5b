"""The benchmark harness: the context that an area receives, the timers, and the rows that it yields.

An area is a module with this function:

    def run_benchmarks(bench):
        rows = bench.random.integers(0, 2, (1000, 8))
        yield Row("evaluate 1,000 rows", time_call(lambda: net.evaluate(rows)), "numpy", time_call(lambda: ...))
        yield Row("--help", time_process(build_mplogic_command("--help")))
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

_REPEAT_TIMEOUT = 1.0
"""No further repeat starts after this many seconds."""
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
figures = time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss
print(os.waitstatus_to_exitcode(status), *figures, file=open(sys.argv[1], "w"))
"""
"""A child's peak memory starts at its parent's, so commands are started from a small process."""


@dataclass(frozen=True)
class BenchmarkContext:
    seed: int
    directory: Path
    """An empty directory for the area's files, which is also the working directory."""
    circuits: Sequence[Path]
    """The files in the directory that `--circuits` names, if any."""
    random: np.random.Generator
    """A generator seeded with `seed`."""
    effort: str
    """The effort that the synthesis area uses."""


class Timing(NamedTuple):
    """The fastest of several repeats."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """The resident memory of a process, or what Python and numpy allocated during a call."""
    result: object = None
    """What the call returned, or the text that the process printed."""


class Row(NamedTuple):
    label: str
    timing: Timing | None
    peer: str = ""
    peer_timing: Timing | None = None
    note: str = ""
    """Anything else that was measured, such as units or accuracy."""


def time_call(function: Callable[[], object], repeats: int = 20, trace_memory: bool = True) -> Timing:
    """Time `function` in this process. With `trace_memory`, run it once more to measure its peak memory."""

    def time_once() -> Timing:
        wall, cpu = time.perf_counter(), time.process_time()
        result = function()
        return Timing(time.perf_counter() - wall, time.process_time() - cpu, 0, result)

    best = _find_fastest(time_once, repeats)
    if not trace_memory:
        return best
    tracemalloc.start()
    try:
        function()
        return best._replace(peak_bytes=tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()


def time_process(command: Sequence[str | Path], repeats: int = 10, statuses: Collection[int] = (0,)) -> Timing | None:
    """Time the process `command`, which must exit with one of `statuses`. Return None if it is not installed."""
    if not shutil.which(command[0]):
        return None

    def time_once() -> Timing:
        with tempfile.NamedTemporaryFile("r") as record:
            launch = [sys.executable, "-S", "-c", _LAUNCHER, record.name, *command]
            completed = subprocess.run(launch, capture_output=True, encoding="utf-8", errors="replace", check=True)
            status, wall, cpu, peak = map(float, record.read().split())
        if status not in statuses:
            raise RuntimeError(f"{' '.join(map(str, command))} ended with status {status:.0f}:\n{completed.stderr}")
        return Timing(wall, cpu, int(peak) * (1 if sys.platform == "darwin" else 1024), completed.stdout)

    return _find_fastest(time_once, repeats)


def build_mplogic_command(*arguments: str | Path) -> list[str]:
    return [sys.executable, "-m", "mplogic", *map(os.fspath, arguments)]


def build_python_command(code: str) -> list[str]:
    return [sys.executable, "-c", code]


def build_abc_command(script: str) -> list[str]:
    return ["berkeley-abc", "-q", script]


def _find_fastest(time_once: Callable[[], Timing], repeats: int) -> Timing:
    """Return the fastest of up to `repeats` runs. The first may fill caches, so two run unless `repeats` is 1."""
    best = time_once()
    end = time.perf_counter() + _REPEAT_TIMEOUT
    for _ in range(repeats - 1):
        best = min(best, time_once(), key=lambda timing: timing.seconds)
        if time.perf_counter() > end:
            break
    return best
