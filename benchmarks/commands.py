"""The cost of small jobs: whole processes against the imports that any such tool needs, and warm calls."""

import os
import tempfile
from collections.abc import Iterator
from unittest.mock import patch

import numpy as np
import sympy

import mplogic as api
from benchmarks.harness import (
    BenchmarkContext,
    Row,
    Timing,
    build_mplogic_command,
    build_python_command,
    time_call,
    time_process,
)

_IMPORTS = "import sympy, networkx, numpy"


def run_benchmarks(bench: BenchmarkContext) -> Iterator[Row]:
    yield Row(
        "`mplogic --help`",
        time_process(build_mplogic_command("--help")),
        "`import numpy`",
        time_process(build_python_command("import numpy")),
    )

    texts = list(dict.fromkeys(_generate_sum_of_products(bench.random) for _ in range(100)))
    import_timing = time_process(build_python_command(_IMPORTS))
    jobs = {
        "compile, prove and draw (SVG)": ["compile", texts[0], "-o", "net.json", "-o", "net.svg"],
        "compile, prove and draw (PNG)": ["compile", texts[0], "-o", "net.png"],
        "compile a full adder": ["compile", "s = a ^ b ^ c; carry = maj(a, b, c)"],
        "table": ["table", texts[0]],
        "verify": ["verify", "net.json", texts[0]],
    }
    # The cache directory is empty, as after installation.
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, MPLOGIC_CACHE_DIR=cache):
        for label, arguments in jobs.items():
            yield Row(
                f"{label}, whole process",
                time_process(build_mplogic_command(*arguments)),
                f"`{_IMPORTS}`",
                import_timing,
            )
        if os.listdir(cache):
            raise RuntimeError("a small job waited for numba")

    half = len(texts) // 2
    for form, sources in ("text", texts[:half]), ("sympy", [sympy.sympify(text) for text in texts[half:]]):
        timing, peer_timing = _time_per_source(api.compile, sources), _time_per_source(sympy.simplify_logic, sources)
        yield Row(
            f"compile 4 inputs from {form}, warm", timing, "`sympy.simplify_logic`", peer_timing, "mean of about 50"
        )


def _generate_sum_of_products(random: np.random.Generator) -> str:
    """Return a random sum of four products of three literals, over four inputs."""
    products = [[random.choice(["", "~"]) + name for name in "abcd" if name != omitted] for omitted in "abcd"]
    return " | ".join(" & ".join(product) for product in products)


def _time_per_source(function, sources) -> Timing:
    """Return the mean timing of `function` over `sources`. The first is a warm-up; each runs once, to defeat caches."""
    function(sources[0])
    sources = sources[1:]
    total = time_call(lambda: [function(source) for source in sources], repeats=1, trace_memory=False)
    return Timing(total.seconds / len(sources), total.cpu_seconds / len(sources), 0)
