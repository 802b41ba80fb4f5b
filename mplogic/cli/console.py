"""Console output and exit statuses. Results go to standard output; notes and progress go to standard error."""

import io
import os
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

from mplogic.base.errors import OutputError

EXIT_SUCCESS, EXIT_DIFFERENT, EXIT_BAD_INPUT, EXIT_UNDECIDED, EXIT_INTERNAL_ERROR, EXIT_INTERRUPTED = (
    0,
    1,
    2,
    3,
    70,
    130,
)
EXIT_STATUS_BY_VERDICT = {"proved": EXIT_SUCCESS, "different": EXIT_DIFFERENT, "undecided": EXIT_UNDECIDED}

_CONTROL_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\t\n"}
"""Escapes for control characters, so that names from a file cannot inject terminal sequences."""
_terminal_lock = threading.Lock()
_progress_width = 0


def configure_streams() -> None:
    """Use UTF-8 for files and pipes. A terminal keeps its encoding, and escapes unsupported characters."""
    for name in "stdout", "stderr":
        stream = getattr(sys, name)
        if stream is None:  # it was closed
            setattr(sys, name, open(os.devnull, "w", errors="ignore"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            keep_encoding = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=stream.encoding if keep_encoding else "utf-8", errors="backslashreplace")


def print_result(lines: str | Iterable[str]) -> None:
    """Print `lines` to standard output: one string, or an iterable of lines without newlines, which is streamed."""
    is_terminal = sys.stdout.isatty()
    try:
        for line in [lines] if isinstance(lines, str) else lines:
            if is_terminal:
                with _terminal_lock:
                    _replace_progress("")
                    print(line.translate(_CONTROL_ESCAPES))
            else:
                sys.stdout.write(line + "\n")
        sys.stdout.flush()
    except OSError as error:
        # Otherwise, flushing the remaining buffer would fail again when Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise OutputError(f"cannot write to standard output: {error.strerror}") from None


def print_json(result: Any) -> None:
    """Print `result` as one line of JSON. It may contain numpy values and any mapping type."""
    import json

    print_result(
        json.dumps(result, ensure_ascii=False, default=lambda x: x.tolist() if hasattr(x, "tolist") else dict(x))
    )


def print_note(text: str) -> None:
    """Print `text`, which is not part of the result, to standard error."""
    with _terminal_lock, suppress(OSError):
        _replace_progress("")
        print(text.translate(_CONTROL_ESCAPES), file=sys.stderr, flush=True)


class ProgressLine:
    """Shows the latest progress after a delay: in place on a terminal, at growing intervals in a log."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._latest: tuple[str, float | None] | None = None
        self._finished = threading.Event()

    def update_progress(self, activity: str, fraction: float | None) -> None:
        """Record the current `activity` and its completed `fraction`, which is None if unknown."""
        is_first, self._latest = self._latest is None, (activity, fraction)
        if is_first:
            with suppress(RuntimeError):  # if no thread can be started, work continues without progress output
                threading.Thread(target=self._refresh_until_finished, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with _terminal_lock:
            self._finished.set()
            _replace_progress("")

    def _refresh_until_finished(self) -> None:
        """Print the latest progress report to standard error at intervals, until the job finishes."""
        is_terminal = sys.stderr.isatty()
        interval = 1.0 if is_terminal else 3.0
        while not self._finished.wait(interval) and self._latest:
            activity, fraction = self._latest
            percentage = "" if fraction is None else f" {fraction:.0%}"
            text = f"[{time.monotonic() - self._started:.0f} s] {activity}{percentage}".translate(_CONTROL_ESCAPES)
            with _terminal_lock, suppress(OSError):
                if self._finished.is_set():
                    return
                if is_terminal:
                    _replace_progress(text[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1])
                else:
                    print(text, file=sys.stderr, flush=True)
            interval = 0.2 if is_terminal else min(2 * interval, 30)


def _replace_progress(text: str) -> None:
    """Overwrite the terminal's progress line with `text`. An empty `text` clears it."""
    global _progress_width
    if text or _progress_width:
        print(f"\r{' ' * _progress_width}\r{text}", end="", file=sys.stderr, flush=True)
        _progress_width = len(text)
