"""Deadlines, which end a job early at its time limit or on Ctrl-C.

Searches otherwise count their work, so that results are reproducible. A job activates one `Deadline` before it reads
its source, and its callees obtain it with `get_current_deadline()`. A search stops once the deadline has `expired`. The
net that it found must still be proved, so proofs continue until the deadline is `overdue`.

>>> with Deadline(1e-9).make_current():
...     get_current_deadline().expired, get_current_deadline().overdue, Deadline(60).expired
(True, False, True)
"""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from mplogic.base.option_validation import check_time_limit

_MIN_GRACE_SECONDS = 5.0
"""After a job's time limit, its proof gets a grace period of the same length, but at least this many seconds."""


class _PausableClock:
    """A monotonic clock, in seconds, that does not advance while any thread is inside `pause_time`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pause_count = 0
        self._pause_start = self._paused_seconds = 0.0

    @property
    def is_paused(self) -> bool:
        return self._pause_count > 0

    def get_time(self) -> float:
        with self._lock:
            return (self._pause_start if self._pause_count else time.monotonic()) - self._paused_seconds

    @contextmanager
    def pause_time(self) -> Iterator[None]:
        """Stop the clock within the `with` block. Blocks may nest, or overlap on several threads."""
        with self._lock:
            self._pause_start = self._pause_start if self._pause_count else time.monotonic()
            self._pause_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._pause_count -= 1
                self._paused_seconds += 0 if self._pause_count else time.monotonic() - self._pause_start


clock = _PausableClock()
"""The clock of all deadlines. It is paused during JIT compilation, which therefore takes no time from a search."""
_active_deadline: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


class Deadline:
    """Expires after `seconds` (never, if None), or when the user interrupts.

    A deadline that is created while another is active is its child: it expires no later than its parent, and is overdue
    when its parent is.
    """

    def __init__(self, seconds: float | None = None) -> None:
        check_time_limit(seconds)
        self._parent = _active_deadline.get()
        self._expiry_time = math.inf if seconds is None else clock.get_time() + seconds
        self._grace_seconds = max(seconds or 0, _MIN_GRACE_SECONDS)
        self.interrupted = False

    @property
    def expired(self) -> bool:
        """Whether searches must stop."""
        return self.interrupted or clock.get_time() >= self._expiry_time or bool(self._parent and self._parent.expired)

    @property
    def overdue(self) -> bool:
        """Whether proofs must stop too. Ctrl-C does not cause this, since a second Ctrl-C quits."""
        return self._parent.overdue if self._parent else clock.get_time() >= self._expiry_time + self._grace_seconds

    @property
    def remaining_seconds(self) -> float | None:
        """Seconds until expiry, always positive, or None without a time limit."""
        remaining = min(
            self._expiry_time - clock.get_time(), self._parent and self._parent.remaining_seconds or math.inf
        )
        return None if remaining == math.inf else max(remaining, 1e-9)

    @contextmanager
    def make_current(self) -> Iterator[Deadline]:
        """Make this the deadline that `get_current_deadline` returns, within the context."""
        token = _active_deadline.set(self)
        try:
            yield self
        finally:
            _active_deadline.reset(token)

    @contextmanager
    def catch_interrupt(self) -> Iterator[None]:
        """Within the context, let the first Ctrl-C expire the deadline and the second raise `KeyboardInterrupt`.

        The first expires the root deadline, so it also stops the job's later searches.
        """
        default_handler = signal.default_int_handler
        is_main_thread = threading.current_thread() is threading.main_thread()
        if not is_main_thread or signal.getsignal(signal.SIGINT) is not default_handler or self._get_root().interrupted:
            yield
            return

        def handle_interrupt(*_: object) -> None:
            if clock.is_paused:  # JIT compilation cannot stop early, and there may be no net yet
                raise KeyboardInterrupt
            self._get_root().interrupted = True
            signal.signal(signal.SIGINT, default_handler)

        signal.signal(signal.SIGINT, handle_interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, default_handler)

    def _get_root(self) -> Deadline:
        return self._parent._get_root() if self._parent else self


def get_current_deadline() -> Deadline:
    """Return the active deadline, or one that never expires."""
    return _active_deadline.get() or Deadline()
