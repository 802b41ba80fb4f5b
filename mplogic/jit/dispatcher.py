"""Dispatch of kernel calls to machine code, which is loaded or compiled for each argument layout."""

import hashlib
import threading
import warnings
from array import array
from collections.abc import Callable
from functools import cached_property, partial
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from mplogic.base import deadline, progress
from mplogic.base.errors import InternalError
from mplogic.jit import cache, frames, kernels, loader
from mplogic.jit.fingerprint import inspect_kernel
from mplogic.jit.threads import run_in_background

if TYPE_CHECKING:
    from mplogic.jit.workers import BuildFuture

_Entry = Callable[[list[int], tuple[Any, ...]], Any]
"""Runs the kernel, given the words of its frame and its arguments."""
_numba_lock = threading.Lock()


class _BuildRequest(NamedTuple):
    """Everything that is needed to compile a kernel, in this process or another."""

    kernel: Any
    layout: frames.Layout
    checked: bool
    key: str

    def build_code(self) -> bytes:
        """Compile the kernel, write the object code to the cache, and return it."""
        from mplogic.jit import compiler

        code = compiler.compile_kernel(self.kernel, self.layout, self.checked, loader.get_symbol_name(self.key))
        cache.save_code(self.key, code)
        return code


class _BuildTask(NamedTuple):
    """A build request as it is sent to a worker process."""

    request: _BuildRequest

    def build_code(self) -> bytes | None:
        """Return the object code, or None if the kernel that the worker imported differs from the requested one."""
        kernel, layout, checked, _ = self.request
        return self.request.build_code() if Dispatcher(kernel, checked).create_request(layout) == self.request else None


class Dispatcher:
    """A callable that runs a kernel as machine code, with positional arguments. It is thread-safe."""

    def __init__(self, kernel: FunctionType, checked: bool = False) -> None:
        self._kernel, self._checked = kernel, checked
        self._entries: dict[frames.Layout, _Entry | None] = {}
        """None for a layout that the store was found not to have."""
        self._builds: dict[frames.Layout, BuildFuture] = {}
        self._lock = threading.Lock()

    def __call__(self, *arguments: Any) -> Any:
        words = [0] * frames.HEADER_WORDS
        layout = frames.flatten_arguments(arguments, words)
        entry = self._entries.get(layout) or self._load_cached(layout) or self._build_entry(layout, arguments)
        return entry(words, arguments)

    def is_ready(self, *arguments: Any) -> bool:
        """Return whether a call with `arguments` would start without waiting for compilation."""
        layout = frames.flatten_arguments(arguments, [])
        needs_lookup = layout not in self._entries or (layout in self._builds and self._builds[layout].done())
        try:
            return bool(self._entries.get(layout) or (needs_lookup and self._load_cached(layout)))
        except OSError, MemoryError:  # LLVM may not fit under a memory limit, and a small job can run without it
            self._entries[layout] = None
            return False

    def precompile_async(self, *arguments: Any) -> None:
        """Start compiling for arguments of these types in a worker, unless the code is cached or being compiled."""
        layout = frames.flatten_arguments(arguments, [])
        if (
            not self._entries.get(layout)
            and layout not in self._builds
            and not cache.has_entry(self.create_request(layout).key)
        ):
            self._submit_build(layout)

    def create_request(self, layout: frames.Layout) -> _BuildRequest:
        description = f"{self._fingerprint} {self._checked} {frames.describe_layout(layout)}"
        return _BuildRequest(
            self._kernel, layout, self._checked, cache.compute_key(self._kernel.__name__.strip("<>"), description)
        )

    @cached_property
    def _fingerprint(self) -> str:
        return hashlib.sha256(inspect_kernel(self._kernel)[1].encode()).hexdigest()

    def _load_cached(self, layout: frames.Layout) -> _Entry | None:
        """Load and return the entry for `layout` from the disk cache, or return None on a miss."""
        key = self.create_request(layout).key
        if code := cache.load_code(key):
            self._entries[layout] = self._load_entry(code, key)
        return self._entries.setdefault(layout, None)

    def _submit_build(self, layout: frames.Layout) -> BuildFuture | None:
        """Return the worker's build for `layout`, submitting it if necessary, or None for a kernel outside mplogic."""
        from mplogic.jit.workers import pool

        with self._lock:
            if layout not in self._builds and self._kernel.__module__.startswith("mplogic."):
                self._builds[layout] = pool.submit_task(_BuildTask(self.create_request(layout)))
        return self._builds.get(layout)

    def _build_entry(self, layout: frames.Layout, arguments: tuple[Any, ...]) -> _Entry:
        """Compile for `layout` in a worker, or else in this process, with the deadline clock paused."""
        from mplogic.jit.workers import pool

        with progress.report_temporarily("compiling to machine code, which happens once"), deadline.clock.pause_time():
            if build := self._submit_build(layout):
                pool.prioritize_build(build)
                if code := build.result():
                    self._entries[layout] = entry = self._load_entry(code, self.create_request(layout).key)
                    return entry
            # LLVM cannot be interrupted, so it runs in another thread while this one waits for it or for Ctrl-C.
            return run_in_background(partial(self._build_in_process, layout, arguments)).result()

    def _build_in_process(self, layout: frames.Layout, arguments: tuple[Any, ...]) -> _Entry:
        """Return the entry point for `layout`, compiled in this process, through numba's public interface if needed."""
        with _numba_lock:
            import numba

            if numba.config.DISABLE_JIT:
                interpreted = kernels.select_kernel(self._kernel, use_jit=False)
                self._entries[layout] = lambda _, arguments: interpreted(*arguments)
            if not (entry := self._entries.get(layout)):
                request = self.create_request(layout)
                try:
                    entry = self._load_entry(request.build_code(), request.key)
                except InternalError, MemoryError:
                    raise
                except Exception as error:
                    entry = self._build_fallback(arguments, error)
                self._entries[layout] = entry
            return entry

    def _build_fallback(self, arguments: tuple[Any, ...], cause: Exception) -> _Entry:
        """Compile through numba's public interface after the error `cause`.

        An error in the kernel itself is raised here.
        """
        from mplogic.jit import numba_fallback

        function = numba_fallback.compile_kernel(self._kernel, arguments)
        warnings.warn(
            f"mplogic cannot cache its machine code with this version of numba ({type(cause).__name__}), so large "
            f"jobs are slow to start; upgrade mplogic or downgrade numba",
            stacklevel=1,
        )
        return lambda _, arguments: function(*arguments)

    def _load_entry(self, code: bytes, key: str) -> _Entry:
        """Load the machine `code` that was compiled for the cache key `key`, and return its entry point."""
        function, name = loader.load_function(code, loader.get_symbol_name(key)), self._kernel.__name__

        def call_kernel(words: list[int], _: Any) -> Any:
            frame = array("Q", words)
            address = frame.buffer_info()[0]
            function(address + 8 * frames.UNUSED, address + 8 * frames.EXCEPTION, address)
            return frames.read_result(frame, name)

        return call_kernel
