"""Reading expressions and tables, and writing tables, against sympy and the csv module."""

import csv
import io
from collections.abc import Iterator
from functools import partial

import numpy as np
import sympy
from sympy.logic.boolalg import truth_table as sympy_truth_table

from benchmarks.harness import BenchmarkContext, Row, build_python_command, time_call, time_process
from mplogic.formats.source_file import SourceFile
from mplogic.formats.tables import truth_table_reader
from mplogic.formats.tables.truth_table_writer import format_truth_table
from mplogic.spec.expressions import read_expressions
from mplogic.spec.spec import Spec
from mplogic.spec.table import TruthTable


def run_benchmarks(bench: BenchmarkContext) -> Iterator[Row]:
    yield from _benchmark_expressions(bench)
    yield from _benchmark_tables(bench)


def _benchmark_expressions(bench: BenchmarkContext) -> Iterator[Row]:
    small = _generate_sum_of_products(bench.random, inputs=4, terms=3)
    command = build_python_command(
        f"from mplogic.spec.expressions import read_expressions; read_expressions({small!r})"
    )
    peer_command = build_python_command(f"import sympy; sympy.sympify({small!r})")
    yield Row(
        "read a small expression, whole process", time_process(command), "`sympy.sympify`", time_process(peer_command)
    )

    for terms in 3, 200:
        text = _generate_sum_of_products(bench.random, inputs=12, terms=terms)
        yield Row(
            f"read {terms} products",
            time_call(partial(read_expressions, text)),
            "`sympy.sympify`",
            time_call(partial(_sympify_uncached, text), trace_memory=False),
        )

    wide = " | ".join(f"x{i}" for i in range(10_000))
    yield Row("read an OR of 10,000 names", time_call(lambda: read_expressions(wide)))
    steps = [f"_d{i + 1} = _d{i} & x{i} | ~_d{i} & b" for i in range(10_000)]
    chain = "\n".join(["_d0 = a", *steps, "y = _d10000"])
    yield Row("read 10,000 definitions that share subterms", time_call(lambda: read_expressions(chain)))

    text = _generate_sum_of_products(bench.random, inputs=10, terms=12)
    expression = sympy.sympify(text)
    yield Row(
        "text to the CSV table of 10 inputs",
        time_call(lambda: "\n".join(format_truth_table(read_expressions(text), "csv"))),
        "sympy's `truth_table`",
        time_call(
            lambda: list(sympy_truth_table(expression, list(expression.free_symbols))), repeats=1, trace_memory=False
        ),
    )


def _benchmark_tables(bench: BenchmarkContext) -> Iterator[Row]:
    row = np.arange(1 << 20)
    total = (row >> 10) + (row & 1023)
    adder = TruthTable.from_values({f"s{bit}": total >> bit & 1 for bit in range(11)})
    noise = TruthTable.from_values(bench.random.integers(0, 2, 1 << 18))
    for name, table in ("a 20-input adder", adder), ("18 random inputs", noise):
        timing = time_call(table.to_spec, trace_memory=False)
        assert isinstance(timing.result, Spec)
        graph = timing.result.logic
        yield Row(f"table of {name} to a graph", timing, note=f"{graph.node_count - graph.first_gate:,} gates")

    rows = noise.rows.tolist()
    yield Row(
        "write 262,144 rows as CSV",
        time_call(lambda: sum(map(len, format_truth_table(noise, "csv")))),
        "`csv.writer`",
        time_call(lambda: csv.writer(io.StringIO()).writerows(rows), trace_memory=False),
    )
    data = adder.to_text("csv").encode()
    yield Row(
        "read the adder's 1,048,576 rows of CSV to a graph",
        time_call(lambda: truth_table_reader.read_table_file(SourceFile("adder.csv", data)), trace_memory=False),
        "`numpy.loadtxt`, the rows only",
        time_call(lambda: np.loadtxt(io.BytesIO(data), np.uint8, delimiter=",", skiprows=1), trace_memory=False),
    )


def _sympify_uncached(text: str) -> object:
    sympy.core.cache.clear_cache()
    return sympy.sympify(text)


def _generate_sum_of_products(random: np.random.Generator, inputs: int, terms: int) -> str:
    def generate_product() -> str:
        return " & ".join("~" * int(random.integers(2)) + f"x{i}" for i in random.choice(inputs, 3, replace=False))

    return " | ".join(generate_product() for _ in range(terms))
