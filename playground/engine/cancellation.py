"""The two ways in which a request ends early: a signal cancels it, or its search reaches the time limit."""

import signal
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from mplogic.base.deadline import Deadline

CANCELLATION_SIGNAL = signal.SIGTERM
"""The worker repeats it until the request ends. SIGINT would only end the search, which then completes its net."""
_IMPORT_FILENAME = "<frozen importlib._bootstrap>"


class CancelledError(BaseException):
    """The request was cancelled. Like `KeyboardInterrupt`, it passes the handlers of ordinary errors."""


@contextmanager
def allow_cancellation() -> Iterator[None]:
    """Within the context, raise `CancelledError` on `CANCELLATION_SIGNAL`, except during an import."""

    def handle_signal(_: int, frame: FrameType | None) -> None:
        if not any(caller.f_code.co_filename == _IMPORT_FILENAME for caller, _ in traceback.walk_stack(frame)):
            signal.signal(CANCELLATION_SIGNAL, previous_handler)
            raise CancelledError

    previous_handler = signal.getsignal(CANCELLATION_SIGNAL)
    signal.signal(CANCELLATION_SIGNAL, handle_signal)
    try:
        yield
    finally:
        signal.signal(CANCELLATION_SIGNAL, previous_handler)


class RecordingDeadline(Deadline):
    """A deadline that records whether a search found it expired."""

    has_stopped_search = False

    @property
    def expired(self) -> bool:
        self.has_stopped_search = super().expired
        return self.has_stopped_search
