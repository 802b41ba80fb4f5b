"""Exit with the correct status where Python has no control: during a long native call, and under a memory limit."""

import atexit
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_INTERRUPT_TIMEOUT = 0.5
"""Seconds that Python gets to handle a second Ctrl-C itself, and so to remove a partly written temporary file."""
_OUT_OF_MEMORY_MESSAGES = (
    "failed to map segment",
    "cannot allocate memory",
    "shared object file",
    "can't start new thread",
    "resource temporarily unavailable",
    "returned null without setting",
)
_M_ARENA_MAX = -8


def exit_on_second_interrupt(status: int) -> None:
    """Start a thread that exits the process with `status` at the second Ctrl-C.

    Python runs signal handlers only between bytecodes, but it writes each signal to the wakeup pipe immediately.
    """
    if os.name != "posix" or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return
    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(write_descriptor, False)

    def wait_for_interrupts() -> None:
        for _ in range(2):
            while os.read(read_descriptor, 1) != bytes([signal.SIGINT]):
                pass
        time.sleep(_INTERRUPT_TIMEOUT)
        with suppress(OSError):
            os.write(2, b"\ninterrupted\n")
        os._exit(status)

    with suppress(RuntimeError):
        threading.Thread(target=wait_for_interrupts, daemon=True).start()
        signal.set_wakeup_fd(write_descriptor, warn_on_full_buffer=False)


def install_exit_handlers(failure_status: int, get_status: Callable[[], int]) -> None:
    """Under a memory limit, make every C-level `exit` use `failure_status`, since OpenBLAS may call `exit(1)`.

    Python's own exit bypasses that handler, and uses `get_status()`.
    """
    if sys.platform != "linux" or not has_memory_limit():
        return
    import ctypes

    @atexit.register
    def flush_and_exit() -> None:
        for stream in sys.stdout, sys.stderr:
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(get_status())

    libc = ctypes.CDLL(None)
    libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(failure_status), None)
    with suppress(AttributeError):  # glibc would reserve 64 MB of the limit for each thread
        libc.mallopt(_M_ARENA_MAX, 1)


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether `error` is a `MemoryError`, or a library or thread that failed under a memory limit."""
    message = str(error).lower()
    return isinstance(error, MemoryError) or (
        has_memory_limit() and any(fragment in message for fragment in _OUT_OF_MEMORY_MESSAGES)
    )


def has_memory_limit() -> bool:
    if os.name != "posix":
        return False
    import resource

    return any(
        resource.getrlimit(limit)[0] != resource.RLIM_INFINITY for limit in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
    )
