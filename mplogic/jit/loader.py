"""Loading object code as a function that Python can call. The call releases the GIL."""

import ctypes
import threading
from functools import cache
from typing import Any

_Entry = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
"""numba's calling convention: the result address, the exception address, and then the arguments."""
_lock = threading.Lock()
_loaded_functions: dict[str, Any] = {}


def get_symbol_name(key: str) -> str:
    """Return the entry point's name for the cache key `key`. It is unique, since all kernels share one engine."""
    return "mplogic_" + key.replace("-", "_")


def load_function(code: bytes, symbol: str) -> Any:
    """Load the object code `code`, once per process, and return its function `symbol`."""
    import llvmlite.binding as llvm

    with _lock:
        if symbol not in _loaded_functions:
            engine = _get_engine()
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _loaded_functions[symbol] = _Entry(engine.get_function_address(symbol)), code  # LLVM does not copy the code
        return _loaded_functions[symbol][0]


def create_target_machine() -> Any:
    """Return an LLVM target machine for the host processor."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(
        llvm.get_host_cpu_name(), _get_cpu_features(), 2, relocation, "jitdefault", jit=True
    )


def describe_processor() -> str:
    """Return a text that differs between any two processors that cannot run the same machine code."""
    try:
        with open("/proc/cpuinfo", encoding="ascii", errors="replace") as lines:  # much faster than loading LLVM
            return next(line for line in lines if line.startswith(("flags", "Features")))
    except OSError, StopIteration:
        import llvmlite.binding as llvm

        return f"{llvm.get_process_triple()} {llvm.get_host_cpu_name()} {_get_cpu_features()}"


@cache
def _get_engine() -> Any:
    import llvmlite.binding as llvm

    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), create_target_machine())


def _get_cpu_features() -> str:
    import llvmlite.binding as llvm

    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot list them on every system
        return ""
