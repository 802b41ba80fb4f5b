"""Progress reports from long-running work to an optional listener."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_last_report: ContextVar[tuple[str, float | None]] = ContextVar("latest", default=("working", None))


def report_progress(activity: str, fraction: float | None = None) -> None:
    """Report the current `activity` and, if known, the completed `fraction` of it (0 to 1)."""
    if listener := _listener.get():
        _last_report.set((activity, fraction))
        listener(activity, fraction)


@contextmanager
def report_temporarily(activity: str) -> Iterator[None]:
    """Report `activity` within the context, then repeat the previous report."""
    previous_report = _last_report.get()
    report_progress(activity)
    yield
    report_progress(*previous_report)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener(activity, fraction)` for each progress report within the context.

    Args:
        listener: Receives a description of the activity, and the completed fraction from 0 to 1 or None if unknown.
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
