"""Drawing: a whole command for each format, and the layout against Graphviz's on the same net."""

import warnings
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import (
    BenchmarkContext,
    Row,
    build_mplogic_command,
    build_python_command,
    time_call,
    time_process,
)
from mplogic.diagrams.drawing import DrawingWarning, draw_net, render_net
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit


def run_benchmarks(bench: BenchmarkContext) -> Iterator[Row]:
    imports = "import sympy, networkx, numpy"
    baseline = time_process(build_python_command(imports))
    for extension in "svg", "png", "pdf", "html", "tikz":
        command = build_mplogic_command("draw", "AB' + C", "-o", f"small.{extension}")
        yield Row(f"compile, prove and draw AB' + C as {extension}", time_process(command), imports, baseline)
    without_dot = ["env", "PATH=", *build_mplogic_command("draw", "AB' + C", "-o", "small.png")]
    yield Row("the same as png, with no system Graphviz", time_process(without_dot), imports, baseline)
    for unit_count in 10, 50, 200:
        net = _generate_net(bench, unit_count)
        draw_net(net, "net.dot")
        layout_timing = time_call(partial(render_net, net, ".svg"))
        yield Row(
            f"lay out {unit_count} units as svg",
            layout_timing,
            "dot -Tsvg",
            time_process(["dot", "-Tsvg", "net.dot"], repeats=2),
        )
    for unit_count in 300, 3_000:
        timing = time_call(
            partial(render_net, _generate_net(bench, unit_count), ".svg", layout="graphviz"),
            repeats=1,
            trace_memory=False,
        )
        yield Row(f"let Graphviz lay out {unit_count:,} units as svg", timing)
    large_net = _generate_net(bench, 100_000)
    with warnings.catch_warnings(action="ignore", category=DrawingWarning):
        timing = time_call(partial(render_net, large_net, ".svg"))
    yield Row("summarise 100,000 units by layer", timing)


def _generate_net(bench: BenchmarkContext, unit_count: int) -> Net:
    """Return a random net in which each unit has three synapses from any earlier signals."""
    inputs = [f"x{index}" for index in range(4 + unit_count // 10)]
    names, units = list(inputs), []
    for index in range(unit_count):
        first, second, veto = (names[position] for position in bench.random.integers(0, len(names), 3))
        units.append(Unit(f"h{index}", 2, [first, Synapse(second, 2), Synapse(veto, inhibits=True)]))
        names.append(units[-1].name)
    return Net(inputs, {f"y{index}": name for index, name in enumerate(names[-1 - unit_count // 5 :])}, units)
