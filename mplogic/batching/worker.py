"""The part of a batch that runs on a worker. It reads and writes no file, so workers need no shared disk."""

import pickle
import threading
import time
import warnings
from collections.abc import Mapping
from concurrent.futures import CancelledError
from contextlib import nullcontext
from typing import Any, NamedTuple

import mplogic
from mplogic.base.errors import MplogicError
from mplogic.base.messages import use_flag_names

_compile_lock = threading.Lock()
"""CPU time and warning filters belong to the process, so the threads of a Dask worker compile one at a time."""


class TaskResult(NamedTuple):
    columns: Mapping[str, Any]
    """The values of the row's columns that the task determines."""
    net_text: str | None = None
    """The content of the net file. None after an error."""


def run_task(pickled_source: bytes, pickled_keywords: bytes, is_command_line: bool) -> TaskResult:
    """Compile a source with the keywords of `compile`.

    `is_command_line` selects whether messages name flags or keywords. An exception becomes an error row.
    """
    from mplogic.formats.native.net_json import write_net_json

    with (
        _compile_lock,
        use_flag_names() if is_command_line else nullcontext(),
        warnings.catch_warnings(record=True) as caught,
    ):
        start_time = time.process_time()
        try:
            net = mplogic.compile(pickle.loads(pickled_source), **pickle.loads(pickled_keywords))
        except Exception as error:
            return create_error_result(error)
        cpu_seconds = round(time.process_time() - start_time, 3)
    assert net.report
    columns = net.costs.to_dict() | {"area": net.report.area, "latency": net.latency, "period": net.period}
    columns |= {"status": net.report.verdict.status, "cpu_seconds": cpu_seconds, "version": mplogic.__version__}
    notes = [*([] if net.report.verdict else [net.report.proof_line]), *net.report.notes]
    notes += [str(warning.message) for warning in caught]
    return TaskResult(columns | {"message": "; ".join(notes)}, write_net_json(net))


def create_error_result(error: BaseException) -> TaskResult:
    """Return the result of a task that failed with `error`. Its message is one line, without the source's excerpt."""
    if isinstance(error, MplogicError):
        location = error.place and error.place._replace(excerpt=None)
        message = str(type(error)(error.message, location) if location else error)
    elif isinstance(error, CancelledError):
        message = "the task was cancelled; the connection to the scheduler may have been lost"
    else:
        message = f"{type(error).__name__}: {error}"
    return TaskResult({"status": "error", "version": mplogic.__version__, "message": "; ".join(message.splitlines())})
