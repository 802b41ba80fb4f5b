"""Compilation in worker processes, one per core, since numba compiles only one function at a time.

A worker is a new interpreter that imports only mplogic. It exits when its standard input closes, which the operating
system guarantees however the job ends, or after an idle timeout.
"""

import atexit
import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from mplogic.jit.threads import count_cores

_MAX_WORKERS = 4
_IDLE_TIMEOUT_SECONDS = 15
_WORKER_SCRIPT = "import sys; sys.path[:] = sys.argv[1:]; from mplogic.jit.workers import run_worker; run_worker()"

BuildFuture = Future[bytes | None]
"""The result is object code, or None if no worker could compile it. The caller then retries, and so gets the error."""


class _WorkerPool:
    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._queue: deque[tuple[BuildFuture, bytes]] = deque()
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._worker_count = self._idle_count = 0

    def submit_task(self, task: Any) -> BuildFuture:
        """Queue a call of `task.build_code()` in a worker."""
        build: BuildFuture = Future()
        try:
            # In a frozen or embedded program, `sys.executable` is that program.
            if getattr(sys, "frozen", False) or not os.path.basename(sys.executable).lower().startswith("python"):
                raise RuntimeError("there is no interpreter to start")
            pickled = pickle.dumps(task)
            with self._condition:
                if len(self._queue) >= self._idle_count and self._worker_count < min(count_cores(), _MAX_WORKERS):
                    threading.Thread(target=self._feed_worker, daemon=True).start()
                    self._worker_count, self._idle_count = self._worker_count + 1, self._idle_count + 1
                self._queue.append((build, pickled))
                self._condition.notify()
        except (
            RuntimeError,
            pickle.PicklingError,
            AttributeError,
        ):  # no thread is available, or the kernel cannot be pickled
            build.set_result(None)
        return build

    def prioritize_build(self, build: BuildFuture) -> None:
        """Move `build` to the head of the queue."""
        with self._condition:
            self._queue = deque(sorted(self._queue, key=lambda entry: entry[0] is not build))

    def shut_down(self) -> None:
        """Drop the queued builds and kill all workers."""
        with self._condition:
            self._queue.clear()
            for process in self._processes:
                process.kill()
                process.wait()

    def _feed_worker(self) -> None:
        """Send queued tasks to one worker process until the idle timeout. This runs in its own thread."""
        process = None
        while True:
            with self._condition:
                if not self._condition.wait_for(lambda: self._queue, _IDLE_TIMEOUT_SECONDS):
                    self._worker_count, self._idle_count = self._worker_count - 1, self._idle_count - 1
                    return self._kill_process(process)
                (build, task), self._idle_count = self._queue.popleft(), self._idle_count - 1
            try:
                process = process or self._start_process()
                assert process.stdin and process.stdout
                pickle.dump(task, process.stdin)
                process.stdin.flush()
                code = pickle.load(process.stdout)
            except Exception:  # the worker could not start, or was killed
                self._kill_process(process)
                process = code = None
            with self._condition:
                self._idle_count += 1
            build.set_result(code)

    def _start_process(self) -> subprocess.Popen[bytes]:
        with self._condition:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _WORKER_SCRIPT, *_get_import_path()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=_get_environment(),
                start_new_session=True,  # so that Ctrl-C reaches only the parent
            )
            self._processes.add(process)
        return process

    def _kill_process(self, process: subprocess.Popen[bytes] | None) -> None:
        if process:
            with self._condition, suppress(OSError), process:
                self._processes.discard(process)
                process.kill()


def _get_import_path() -> list[str]:
    """Return `sys.path` without the working directory, unless mplogic itself was imported from there."""
    excluded = {Path().resolve()} - {Path(__file__).resolve().parents[2]}
    return [str(entry) for entry in sys.path if Path(entry).resolve() not in excluded]


def _get_environment() -> dict[str, str]:
    """Return the environment without numba's settings, which change the object code but are not in its cache key."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    return inherited | {"OPENBLAS_NUM_THREADS": "1"}


pool = _WorkerPool()
atexit.register(pool.shut_down)
if hasattr(os, "register_at_fork"):  # a forked child has none of the threads
    os.register_at_fork(after_in_child=pool.__init__)  # type: ignore[misc]


def run_worker() -> None:
    """Read pickled tasks from standard input, and write each one's object code, or None, to standard output."""
    gc.set_threshold(1_000_000, 20, 20)  # numba makes many objects and frees few
    tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    responses = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # keep library output out of the response stream

    def read_tasks() -> None:
        try:
            while True:
                tasks.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=read_tasks, daemon=True).start()
    while True:
        try:
            code = pickle.loads(tasks.get()).build_code()
        except Exception:
            code = None
        pickle.dump(code, responses)
        responses.flush()
