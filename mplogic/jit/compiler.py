"""Compilation of a kernel to object code that needs neither numba nor Python.

numba optimizes and compiles each function together with all its callees, so the leaves of a deep call tree are compiled
many times. Here numba only emits LLVM IR, and LLVM optimizes once, at the end.

This module, `entry.py` and `lowering.py` use numba's private interfaces. If they fail, `numba_fallback.py` is used.
"""

import re
from types import CodeType, FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.targetconfig import ConfigStack
from numba.extending import register_jitable

from mplogic.base.errors import InternalError
from mplogic.jit.entry import create_entry_function
from mplogic.jit.fingerprint import inspect_kernel
from mplogic.jit.frames import Layout
from mplogic.jit.loader import create_target_machine
from mplogic.jit.lowering import LeanLower


class _IrLibrary(JITCodeLibrary):
    """Replaces numba's code library for one function: it stores the LLVM IR without compiling it."""

    def __init__(self, codegen: Any) -> None:
        super().__init__(codegen, "kernel")
        self.ir_texts: list[str] = []
        self.callees: list[Any] = []

    def add_ir_module(self, module: Any) -> None:
        self.ir_texts.append(str(module))

    def add_linking_library(self, library: Any) -> None:
        self.callees.append(library)

    def finalize(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, *_: Any) -> None:
        """Do nothing. numba calls this on `codegen` to locate a function's Python objects, and kernels have none."""


@register_pass(mutates_CFG=True, analysis_only=False)
class _LeanLowering(typed_passes.NativeLowering):
    _name = "mplogic_lowering"
    lowering_class = LeanLower


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.InlineClosureLikes,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.AnnotateTypes,
    _LeanLowering,
    typed_passes.NoPythonBackend,
)
"""The numba passes that kernels need."""


class _IrCompiler(Compiler):
    """A numba compiler that runs only `_PASSES` and emits into an `_IrLibrary`."""

    def __init__(
        self, typing: Any, target: Any, library: Any, arguments: Any, result: Any, flags: Any, local_types: Any
    ) -> None:
        if caller := ConfigStack.top_or_none():
            flags.boundscheck = caller.boundscheck
        super().__init__(typing, target, library, arguments, result, flags, local_types)
        self.state.library = _IrLibrary(self.state.targetctx.codegen())

    def define_pipelines(self) -> list[Any]:
        pipeline = PassManager("kernel")
        has_closures = any(isinstance(constant, CodeType) for constant in self.state.func_id.code.co_consts)
        for compiler_pass in _PASSES:
            if has_closures or compiler_pass is not untyped_passes.InlineClosureLikes:
                pipeline.add_pass(compiler_pass)
        pipeline.finalize()
        return [pipeline]


_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
    "pipeline_class": _IrCompiler,
}
_registered_functions: set[FunctionType] = set()


def compile_kernel(kernel: FunctionType, layout: Layout, checked: bool, symbol: str) -> bytes:
    """Return the object code of `kernel` for arguments of `layout`, with its entry point named `symbol`.

    If `checked`, the code tests indices, overflows, shifts and divisions at run time.
    """
    with global_compiler_lock:
        for function in set(inspect_kernel(kernel)[0]) - _registered_functions:
            if "register" in vars(function):
                vars(function)["register"]()
            else:
                register_jitable(**_OPTIONS, **vars(function).get("options", {}))(function)
            _registered_functions.add(function)
        signature = (numba.types.CPointer(numba.int64),)
        entry = numba.njit(signature, boundscheck=checked, **_OPTIONS)(create_entry_function(kernel, layout))
        (compiled,) = entry.overloads.values()
        module = _link_module(compiled.library)
        module.get_function(compiled.fndesc.mangled_name).name = symbol
        if any(variable.name.startswith("numba.dynamic.globals") for variable in module.global_variables):
            raise InternalError(f"the kernel {kernel.__name__} reads too large a global; pass it as an argument")
        machine = create_target_machine()
        _optimize_module(module, symbol, machine)
        _check_self_contained(module, kernel)
        return bytes(machine.emit_object(module))


def _link_module(entry: _IrLibrary) -> Any:
    """Return one LLVM module that contains `entry` and all its transitive callees."""
    libraries: list[Any] = [entry]
    for library in libraries:
        libraries += [callee for callee in dict.fromkeys(getattr(library, "callees", [])) if callee not in libraries]
    module, *others = [llvm.parse_assembly(text) for library in libraries for text in getattr(library, "ir_texts", [])]
    # numba's own functions come last, because they are linked only if something already calls them.
    others += [library._get_module_for_linking() for library in libraries if not isinstance(library, _IrLibrary)]
    for other in others:
        module.link_in(other, preserve=True)
    return module


def _optimize_module(module: Any, entry: str, machine: Any) -> None:
    """Optimize at -O1 with loop vectorization, exporting only `entry`. -O3 takes twice as long, for 3% faster code."""
    for symbol in *module.functions, *module.global_variables:
        if not symbol.is_declaration and symbol.name != entry:
            symbol.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=1)
    tuning.loop_vectorization, tuning.loop_unrolling, tuning.loop_interleaving = True, False, False
    tuning.inlining_threshold = 100
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)


def _check_self_contained(module: Any, kernel: FunctionType) -> None:
    """Raise `InternalError` if `module` needs numba's runtime. Unlike the C library, that is not in every process."""
    for symbol in *module.functions, *module.global_variables:
        if symbol.is_declaration and re.match(r"_?(numba|NRT|Py|ZN)", symbol.name):
            raise InternalError(f"the kernel {kernel.__name__} needs numba's runtime ({symbol.name})")
