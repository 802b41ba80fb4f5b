"""Units against time at effort "max", on one core and on two, with the peak memory of each search.

With `--circuits`, this also redraws docs/pictures/search.svg.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import BenchmarkContext, Row, build_python_command, time_process
from benchmarks.synthesis import write_random_circuit

_TIME_LIMIT = 120
_PICTURE_PATH = Path(__file__).resolve().parents[1] / "docs" / "pictures" / "search.svg"
_PROGRAM = """
import sys, time, mplogic
def print_net(net):
    print([time.monotonic() - start_time, len(net.units)])
start_time = time.monotonic()
options = dict(model="threshold", max_fanin=256, effort="max", time_limit=float(sys.argv[2]), jobs=int(sys.argv[3]))
print_net(mplogic.compile(sys.argv[1], on_improvement=print_net, **options))
"""

type _Curve = list[list[float]]
"""The seconds and the unit count of each checkpoint."""


def run_benchmarks(bench: BenchmarkContext) -> Iterator[Row]:
    curves: dict[str, dict[int, _Curve]] = {}
    for circuit in bench.circuits or [write_random_circuit(bench, 1_000)]:
        for jobs in 1, 2:
            timing = time_process([*build_python_command(_PROGRAM), circuit, str(_TIME_LIMIT), str(jobs)], repeats=1)
            assert timing
            curve = curves.setdefault(circuit.stem, {})[jobs] = list(map(json.loads, str(timing.result).splitlines()))
            yield Row(f"{circuit.name}, --jobs {jobs}", timing, note=f"from {curve[0][1]:,} to {curve[-1][1]:,} units")
    if bench.circuits:
        plot_curves(curves, _PICTURE_PATH)


def plot_curves(curves: dict[str, dict[int, _Curve]], path: Path) -> None:
    """Write one panel for each circuit of `curves`, with a line for each number of cores."""
    from matplotlib.figure import Figure

    figure = Figure((4 * len(curves), 3), layout="constrained")
    for axes, (name, by_jobs) in zip(figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True):
        for jobs, curve in by_jobs.items():
            axes.step(*zip(*curve, strict=True), where="post", label="1 core" if jobs == 1 else f"{jobs} cores")
        axes.set(title=name, xscale="log", xlabel="seconds", ylabel="units")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None})
