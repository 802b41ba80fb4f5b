"""Limiting numpy's BLAS to one thread.

The searches multiply thousands of small matrices. Threads do not speed those up, and on a loaded machine their
synchronization makes a search many times slower. They would also change the rounding, and so the net.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_lock, _limit_stack, _active_count = threading.Lock(), ExitStack(), 0


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is process-wide, so it lasts until the last concurrent context exits."""
    global _active_count
    with _lock:
        if not _active_count and os.environ.get("OPENBLAS_NUM_THREADS") != "1":  # the command line sets this variable
            _limit_stack.enter_context(_get_threadpool_controller().limit(limits=1, user_api="blas"))
        _active_count += 1
    try:
        yield
    finally:
        with _lock:
            _active_count -= 1
            if not _active_count:
                _limit_stack.close()


@cache
def _get_threadpool_controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
