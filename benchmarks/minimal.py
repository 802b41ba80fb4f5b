"""Minimal nets for small functions, against sympy's minimal sums of products."""

from collections.abc import Iterator

import sympy

from benchmarks.harness import BenchmarkContext, Row, time_call
from mplogic import api
from mplogic.net.net import Net
from mplogic.synthesis.options import Effort, Model

_MODELS: tuple[Model, ...] = ("mp", "threshold")
_JOBS: list[tuple[int, int, Effort]] = [(4, 100, "normal"), (5, 10, "normal"), (5, 3, "high"), (6, 3, "normal")]
"""Each job is an input count, a function count and an effort."""


def run_benchmarks(bench: BenchmarkContext) -> Iterator[Row]:
    for inputs, count, effort in _JOBS:
        names = sympy.symbols(f"x:{inputs}")
        tables = bench.random.integers(2, size=(count, 1 << inputs))
        functions = [sympy.SOPform(names, table.nonzero()[0].tolist()) for table in tables]
        for model in _MODELS:
            yield _benchmark_functions(f"{count} random functions of {inputs} inputs", functions, model, effort)


def _benchmark_functions(label: str, functions: list[sympy.Basic], model: Model, effort: Effort) -> Row:
    nets: list[Net] = []

    def compile_all() -> None:
        nets[:] = [api.compile(function, model=model, effort=effort) for function in functions]

    timing = time_call(compile_all, repeats=2, trace_memory=False)
    peer_timing = time_call(
        lambda: [sympy.simplify_logic(function) for function in functions], repeats=2, trace_memory=False
    )
    minimal_count = sum(bool(net.report and net.report.minimal) for net in nets)
    note = f"{sum(len(net.units) for net in nets) / len(nets):.2f} units on average, {minimal_count} shown minimal"
    return Row(f"{label}, {model}, {effort}", timing, "sympy `simplify_logic`", peer_timing, note)
