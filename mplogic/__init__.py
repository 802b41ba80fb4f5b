"""Compile Boolean logic to small, proved nets of McCulloch-Pitts threshold units.

>>> import mplogic
>>> net = mplogic.compile("s = a ^ b; c = a & b")
>>> net(a=1, b=0)
{'s': 1, 'c': 0}
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from mplogic.api import (
        automaton,
        compile,
        damage,
        draw,
        draw_difference,
        dynamics,
        explain,
        explore,
        karnaugh,
        learn,
        load,
        plot,
        predict,
        read,
        run,
        simulate,
        solve,
        to_sympy,
        truth_table,
        verify,
        why_not_one_unit,
    )
    from mplogic.base.errors import (
        InputError,
        InternalError,
        LimitError,
        MissingDependencyError,
        MplogicError,
        OutputError,
    )
    from mplogic.batching.runner import batch
    from mplogic.diagrams.plots.learning_plots import plot_boundary, plot_errors
    from mplogic.grading.gradebook import Gradebook, StudentGrade
    from mplogic.grading.results import Grade, Grades
    from mplogic.grading.submissions import grade
    from mplogic.learning.estimators import (
        Adaline,
        AdalineClassifier,
        Backprop,
        BackpropRegressor,
        Cover,
        CoverMemory,
        Hebb,
        HebbMemory,
        Perceptron,
    )
    from mplogic.learning.training import Training
    from mplogic.net.cells import Cell, Library
    from mplogic.net.coding import Lifting, Readout, Scaling
    from mplogic.net.composition import Circuit
    from mplogic.net.net import Net
    from mplogic.net.unit import Synapse, Unit
    from mplogic.simulation.automata import Automaton
    from mplogic.simulation.fault_injection import Damage
    from mplogic.simulation.runs import Run
    from mplogic.spec.expressions import parse, read_expressions
    from mplogic.spec.regex import from_regex
    from mplogic.spec.spec import Spec
    from mplogic.spec.symbolic.operators import Delay, DontCare
    from mplogic.spec.table import TruthTable
    from mplogic.synthesis.pareto import Tradeoffs
    from mplogic.verification.dynamics import Dynamics
    from mplogic.verification.queries.solutions import Solutions
    from mplogic.verification.verdict import Verdict

_EXPORTS = {
    "api": (
        "automaton compile damage draw draw_difference dynamics explain explore karnaugh learn load predict read run"
        " simulate solve to_sympy plot truth_table verify why_not_one_unit"
    ),
    "base.errors": "InputError InternalError LimitError MissingDependencyError MplogicError OutputError",
    "batching.runner": "batch",
    "learning.training": "Training",
    "grading.gradebook": "Gradebook StudentGrade",
    "grading.results": "Grade Grades",
    "grading.submissions": "grade",
    "net.cells": "Cell Library",
    "net.coding": "Lifting Readout Scaling",
    "net.composition": "Circuit",
    "net.net": "Net",
    "net.unit": "Synapse Unit",
    "simulation.automata": "Automaton",
    "simulation.fault_injection": "Damage",
    "simulation.runs": "Run",
    "spec.expressions": "parse read_expressions",
    "spec.regex": "from_regex",
    "spec.spec": "Spec",
    "spec.symbolic.operators": "Delay DontCare",
    "spec.table": "TruthTable",
    "synthesis.pareto": "Tradeoffs",
    "verification.dynamics": "Dynamics",
    "verification.queries.solutions": "Solutions",
    "verification.verdict": "Verdict",
}
"""The public names of each module, which is imported when one of them is first used."""
_OPTIONAL_EXPORTS = {
    "diagrams.plots.learning_plots": "plot_boundary plot_errors",
    "learning.estimators": (
        "Adaline AdalineClassifier Backprop BackpropRegressor Cover CoverMemory Hebb HebbMemory Perceptron"
    ),
}
"""The names that need the `learn` extra, which `import *` and `dir` therefore omit."""
__all__ = " ".join(_EXPORTS.values()).split()


def __getattr__(name: str) -> Any:
    if name == "progress":
        return importlib.import_module("mplogic.base.progress")
    for module, names in (_EXPORTS | _OPTIONAL_EXPORTS).items():
        if name in names.split():
            return globals().setdefault(name, getattr(importlib.import_module(f"mplogic.{module}"), name))
    raise AttributeError(f"module 'mplogic' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
