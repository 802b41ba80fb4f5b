"""Running two tasks in parallel. Kernels release the GIL, so each thread can use a core."""

import contextvars
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Future


_max_cores = contextvars.ContextVar[int | None]("max_cores", default=None)


def count_cores() -> int:
    """Return the number of cores that this process may use, within the limit of `limit_cores`."""
    available = os.process_cpu_count() or 1
    return min(available, _max_cores.get() or available)


@contextmanager
def limit_cores(max_cores: int | None) -> Iterator[None]:
    """Use at most `max_cores` cores in this context. None keeps the current limit.

    >>> with limit_cores(1):
    ...     count_cores()
    1
    """
    with _max_cores.set(max_cores or _max_cores.get()):
        yield


def run_in_background[Result](task: Callable[[], Result], use_thread: bool = True) -> Future[Result]:
    """Start `task` in a daemon thread with the caller's deadline and progress listener. Ctrl-C does not wait for it.

    Without `use_thread`, or if no thread can be started, `task` runs synchronously.
    """
    from concurrent.futures import Future

    future: Future[Result] = Future()

    def run_task() -> None:
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)

    if use_thread:
        with suppress(RuntimeError):
            threading.Thread(target=contextvars.copy_context().run, args=[run_task], daemon=True).start()
            return future
    future.set_result(task())
    return future


def map_in_parallel[Item, Result](
    function: Callable[[Item], Result], first: Item, second: Item
) -> tuple[Result, Result]:
    """Return `function(first)` and `function(second)`, the latter in a background thread if a core is free.

    >>> map_in_parallel(abs, -1, -2)
    (1, 2)
    """
    if _max_cores.get() == 1:
        return function(first), function(second)
    future = run_in_background(lambda: function(second))
    return function(first), future.result()
