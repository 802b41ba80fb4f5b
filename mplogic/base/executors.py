"""Two executors with the interface of `concurrent.futures`: local processes, and Dask."""

import logging
import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from mplogic.base.errors import InputError, MissingDependencyError, MplogicError
from mplogic.base.messages import format_option
from mplogic.base.option_validation import check_integer


def check_executor(jobs: int | None, scheduler: str | None) -> None:
    """Raise `InputError` unless `open_executor` accepts `jobs` with `scheduler`."""
    if jobs is not None:
        check_integer(jobs, "jobs", 1)
        if scheduler is not None:
            raise InputError(
                f"{format_option('jobs', jobs)} counts local processes, so it cannot be combined with "
                f"{format_option('scheduler', scheduler)}"
            )


@contextmanager
def open_executor(jobs: int | None, scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    """Yield the Dask cluster at the address `scheduler`, or else `jobs` local processes, and its number of workers.

    None for `jobs` means one for each core. Leaving the context abandons unfinished tasks.
    """
    check_executor(jobs, scheduler)
    if scheduler is None:
        with _IsolatedProcesses(process_count := jobs or os.process_cpu_count() or 1) as executor:
            yield executor, process_count
    else:
        with _connect_to_dask(scheduler) as client:
            yield client.get_executor(pure=False), sum(client.nthreads().values())


class _IsolatedProcesses(ThreadPoolExecutor):
    """Gives each thread a pool of one process. When a process dies, a shared pool would fail all of its tasks."""

    def __init__(self, process_count: int) -> None:
        super().__init__(process_count)
        self._pools: dict[int, ProcessPoolExecutor] = {}
        self._lock, self._is_closed = threading.Lock(), False

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        return super().submit(self._run_in_process, function, *arguments, **keywords)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        super().shutdown(wait=False, cancel_futures=cancel_futures)
        with self._lock:
            self._is_closed = True
            for pool in self._pools.values():
                pool.kill_workers()
        super().shutdown(wait)

    def _run_in_process(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        thread_id = threading.get_ident()
        try:
            with self._lock:
                if self._is_closed:
                    raise BrokenProcessPool
                if thread_id not in self._pools:
                    context = multiprocessing.get_context("spawn")
                    self._pools[thread_id] = ProcessPoolExecutor(1, context, _initialize_process)
                future = self._pools[thread_id].submit(function, *arguments, **keywords)
            return future.result()
        except BrokenProcessPool:
            with self._lock:
                self._pools.pop(thread_id, None)
            raise MplogicError("the worker process ended abruptly; it may have run out of memory") from None


def _initialize_process() -> None:
    """Make this worker exit with its parent, and ignore Ctrl-C, which would record a truncated search as finished."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def _connect_to_dask(address: str) -> Iterator[Any]:
    """Yield a `distributed.Client` for the scheduler at `address`."""
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise MissingDependencyError(
            'to use a Dask cluster, run pip install ".[cluster]" in a clone of mplogic'
        ) from None
    try:
        if not isinstance(address, str) or not address.strip():  # `Client` would start a cluster of its own
            raise ValueError("the address must have the form tcp://HOST:PORT")
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot connect to {format_option('scheduler', address)}: {error}") from None
    with silence_logging_cmgr(logging.CRITICAL), client:  # it logs tracebacks for failures that the rows report
        thread_counts = client.nthreads().values()
        if not thread_counts:
            warnings.warn("the scheduler has no workers yet, so the job waits for one", stacklevel=1)
        elif max(thread_counts) > 1:
            warnings.warn("a worker compiles one net at a time; start workers with --nthreads 1", stacklevel=1)
        yield client
