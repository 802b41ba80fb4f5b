"""Prepare the Pyodide process, and start the engine."""

import gc
import json
import os
from collections.abc import Callable

from mplogic.cli.startup import defer_sympy_import

_WARM_UP_REQUEST = {"kind": "compile", "source": "s = a ^ b; c = a & b", "options": {}}


def start_engine() -> Callable[..., str]:
    """Return `handle_request`, after one request has imported the common modules. An import cannot be cancelled."""
    os.environ.update(MPLOGIC_KERNELS="python", OPENBLAS_NUM_THREADS="1")  # there is no numba, and only one thread
    defer_sympy_import()
    gc.disable()  # imports create many objects and no garbage
    from playground.engine.requests import handle_request

    handle_request(json.dumps(_WARM_UP_REQUEST))
    gc.freeze()
    gc.enable()
    return handle_request
