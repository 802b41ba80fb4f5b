"""The public functions, grouped by task. Each imports its dependencies when it is called, to keep start-up fast."""

from mplogic.api.compilation import compile, explore
from mplogic.api.diagrams import draw, draw_difference, plot
from mplogic.api.learning import learn, predict
from mplogic.api.reading import load, read, to_sympy, truth_table
from mplogic.api.reports import explain, karnaugh, why_not_one_unit
from mplogic.api.simulation import automaton, damage, dynamics, run, simulate
from mplogic.api.solving import solve
from mplogic.api.verification import verify

__all__ = [
    "automaton",
    "compile",
    "damage",
    "draw",
    "draw_difference",
    "dynamics",
    "explain",
    "explore",
    "karnaugh",
    "learn",
    "load",
    "plot",
    "predict",
    "read",
    "run",
    "simulate",
    "solve",
    "to_sympy",
    "truth_table",
    "verify",
    "why_not_one_unit",
]
