"""The entry point of the worker: it maps a JSON request to a JSON response."""

import json
import warnings
from collections.abc import Callable
from typing import Any

from mplogic.base import messages, progress
from mplogic.base.errors import LimitError, MissingDependencyError, MplogicError
from playground.engine import comparison, compilation, files
from playground.engine.cancellation import CancelledError, RecordingDeadline, allow_cancellation
from playground.engine.inputs import FieldError, format_command

_HANDLERS: dict[str, Callable[..., dict[str, Any]]] = {
    "compile": compilation.compile_source,
    "compare": comparison.compare_answer,
    "import": files.import_file,
    "export": files.export_net,
}


@messages.use_flag_names()
def handle_request(request_json: str, report_status: Callable[[str, str], None] = lambda *_: None) -> str:
    """Return the response to a request, whose `kind` selects a handler and whose other keys are its arguments.

    A request may also have a `time_limit`, and `CANCELLATION_SIGNAL` cancels it. A response has the handler's
    result or an `error`, and the `command` that does the same on the command line. `reachedTimeLimit` and
    `wasCancelled` say whether it ended early.

    Args:
        request_json: The request.
        report_status: Receives "command" and that command, then "activity" and each progress report.
    """
    request = json.loads(request_json)
    deadline = RecordingDeadline(request.pop("time_limit", None))
    kind = request.pop("kind")
    command = format_command(**request) if kind in ("compile", "compare") else {}
    report_status("command", json.dumps(command))
    with (
        warnings.catch_warnings(record=True, action="always") as caught_warnings,
        progress.listening(lambda activity, _: report_status("activity", activity)),
        deadline.make_current(),
    ):
        try:
            with allow_cancellation():
                response = _HANDLERS[kind](**request)
        except CancelledError:
            response = {"error": {"message": "Stopped."}, "wasCancelled": True}
        except FieldError as error:
            response = {"error": _describe_error(error.cause) | {"field": error.field}}
        except MplogicError as error:
            response = {"error": _describe_error(error)}
    notes = [str(warning.message) for warning in caught_warnings if issubclass(warning.category, UserWarning)]
    response["notes"] = list(dict.fromkeys([*response.get("notes", ()), *notes]))
    return json.dumps(response | {"command": command, "reachedTimeLimit": deadline.has_stopped_search})


def _describe_error(error: MplogicError) -> dict[str, Any]:
    return {
        "message": error.message,
        "line": error.place and (error.place.line or (error.place.column and 1)),  # a text of one line has no number
        "column": error.place and error.place.column,
        "isTooLarge": isinstance(error, LimitError),
        "needsInstallation": isinstance(error, LimitError | MissingDependencyError),
    }
