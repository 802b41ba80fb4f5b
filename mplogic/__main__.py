"""The entry point of `mplogic` and `python -m mplogic`, tuned for fast start-up and exit.

Exit status 1 means "different", so no failure may use it, although Python and some libraries do by default.
"""

import gc
import os
import sys

_EXIT_OUT_OF_MEMORY, _EXIT_INTERNAL_ERROR, _EXIT_INTERRUPTED = 2, 70, 130


def run_cli() -> None:
    """Run the command in `sys.argv`, and exit the process with its status."""
    # Imports and nets create many objects and few cycles, so collections at the default frequency would free nothing.
    gc.set_threshold(200_000, 20, 20)
    # Only training multiplies matrices, and starting BLAS threads slows the import of numpy.
    if sys.argv[1:2] not in (["learn"], ["predict"]):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = _EXIT_INTERNAL_ERROR
    try:
        from mplogic.cli import process, startup
        from mplogic.cli.main import main

        process.install_exit_handlers(_EXIT_OUT_OF_MEMORY, lambda: status)
        process.exit_on_second_interrupt(_EXIT_INTERRUPTED)
        startup.defer_sympy_import()
        status = main()
    except MemoryError:
        status = _EXIT_OUT_OF_MEMORY
    except Exception:
        sys.excepthook(*sys.exc_info())
    if status == _EXIT_INTERRUPTED:
        os._exit(status)  # without waiting for threads that are still in a solver or in LLVM
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run_cli()
