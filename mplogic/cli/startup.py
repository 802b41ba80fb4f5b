"""Reduce the start-up time of the command-line process."""

import importlib.util
import sys
from typing import Any


def defer_sympy_import() -> None:
    """Let `sympy.core` and `sympy.logic` be imported without the rest of sympy, which takes three times as long.

    sympy's `__init__`, which imports those two first, is deferred until one of its names is accessed. Only the
    command-line process does this: a program that imports mplogic gets the normal sympy.
    """
    spec = None if "sympy" in sys.modules else importlib.util.find_spec("sympy")
    if spec is None or (loader := spec.loader) is None:
        return
    package = sys.modules["sympy"] = importlib.util.module_from_spec(spec)

    def load_and_get_attribute(name: str) -> Any:
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, name)

    vars(package).update(
        __getattr__=load_and_get_attribute, SYMPY_DEBUG=False
    )  # the only name that sympy.core imports from the package
