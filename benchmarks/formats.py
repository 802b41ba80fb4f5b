"""Reading and writing netlists: against ABC, and at two sizes to show how the cost scales."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import (
    BenchmarkContext,
    Row,
    Timing,
    build_abc_command,
    build_python_command,
    time_call,
    time_process,
)
from mplogic.formats.registry import read_file, save_net
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

GATE_COUNT = 200_000
_INPUT_COUNT = 256
_WRITE_EXTENSIONS = (".aig", ".aag", ".blif", ".v", ".cells.v", ".th", ".cnf", ".opb", ".graphml", ".onnx")
_ABC_EXTENSIONS = (".aig", ".blif", ".bench", ".v", ".pla")


def run_benchmarks(bench: BenchmarkContext) -> Iterator[Row]:
    for size in GATE_COUNT // 10, GATE_COUNT:
        _write_sources(bench.random, size)
    for extension in ".aig", ".aag", ".blif", ".bench", ".v", ".th", ".pla":
        small, large = (Path(f"source{size}{extension}") for size in (GATE_COUNT // 10, GATE_COUNT))
        timing = _time_without_result(partial(read_file, large))
        peer_timing = (
            time_process(build_abc_command(f"read {large}; strash"), repeats=3)
            if extension in _ABC_EXTENSIONS
            else None
        )
        label = (
            f"read {extension}, {GATE_COUNT // 10:,} cubes"
            if extension == ".pla"
            else f"read {extension}, {GATE_COUNT:,} gates"
        )
        yield Row(
            label,
            timing,
            "ABC read; strash" * bool(peer_timing),
            peer_timing,
            _format_scaling(_time_without_result(partial(read_file, small)), timing),
        )
    for path in [Path(f"source{GATE_COUNT}.aig"), Path(f"source{GATE_COUNT}.blif"), *_find_largest_aiger(bench)]:
        process_timing = time_process(
            build_python_command(f"from mplogic.formats.registry import read_file; read_file({str(path)!r})")
        )
        yield Row(
            f"read {path.name}, whole process",
            process_timing,
            "ABC read; strash",
            time_process(build_abc_command(f'read "{path}"; strash')),
        )
    yield from _benchmark_writers(bench.random)


def _benchmark_writers(random: np.random.Generator) -> Iterator[Row]:
    nets = [_generate_net(random, units, 4) for units in (GATE_COUNT // 100, GATE_COUNT // 10)]
    for extension in _WRITE_EXTENSIONS:
        small, large = (_time_without_result(partial(save_net, net, f"net{extension}")) for net in nets)
        yield Row(f"write {extension}, {GATE_COUNT // 10:,} units", large, note=_format_scaling(small, large))
    wide = [_generate_single_unit_net(random, width) for width in (500, 5_000)]
    for extension in *_WRITE_EXTENSIONS, ".npz":
        small, large = (_time_without_result(partial(save_net, net, f"wide{extension}")) for net in wide)
        yield Row(f"write {extension}, one unit of 5,000 inputs", large, note=_format_scaling(small, large))


def _time_without_result(function: Callable[[], object]) -> Timing:
    return time_call(function, repeats=3)._replace(result=None)


def _format_scaling(small: Timing, large: Timing) -> str:
    time_ratio, memory_ratio = large.cpu_seconds / small.cpu_seconds, large.peak_bytes / small.peak_bytes
    return f"10 times the size: {time_ratio:.1f} times the CPU time, {memory_ratio:.1f} times the memory"


def _find_largest_aiger(bench: BenchmarkContext) -> list[Path]:
    """Return a list of the largest AIGER file in `bench.circuits`, which is empty if there is none."""
    return sorted((path for path in bench.circuits if path.suffix == ".aig"), key=lambda path: path.stat().st_size)[-1:]


def _generate_fanins(random: np.random.Generator, gate_count: int, fanin: int) -> list[list[int]]:
    """Return each gate's distinct, recent sources. They include the signal `_INPUT_COUNT` back, so none is unused."""
    steps = random.integers(1, _INPUT_COUNT // fanin, (gate_count, fanin))
    steps[:, 0] = 0
    return (np.arange(gate_count)[:, None] + steps.cumsum(axis=1)).tolist()


def _generate_net(random: np.random.Generator, unit_count: int, fanin: int) -> Net:
    """Return a random net. With `fanin` 2, every unit is an AND of two literals."""
    names = [f"n{index}" for index in range(_INPUT_COUNT + unit_count)]
    weights = (random.integers(1, fanin, (unit_count, fanin)) * random.choice([-1, 1], (unit_count, fanin))).tolist()
    units = [
        Unit(
            name,
            sum(w for w in row if w > 0) - fanin + 2,
            [Synapse(names[s], w) for s, w in zip(sources, row, strict=True)],
        )
        for name, sources, row in zip(
            names[_INPUT_COUNT:], _generate_fanins(random, unit_count, fanin), weights, strict=True
        )
    ]
    return Net(names[:_INPUT_COUNT], {name: name for name in names[-_INPUT_COUNT:]}, units)


def _generate_single_unit_net(random: np.random.Generator, width: int) -> Net:
    synapses = [Synapse(f"x{index}", weight) for index, weight in enumerate(random.integers(1, 256, width).tolist())]
    return Net([synapse.source for synapse in synapses], {"y": "y"}, [Unit("y", 64 * width, synapses)])


def _write_sources(random: np.random.Generator, size: int) -> None:
    net = _generate_net(random, size, 2)
    for extension in ".aig", ".aag", ".blif", ".th":
        save_net(net, f"source{size}{extension}")
    ports = [f"INPUT({name})" for name in net.inputs] + [f"OUTPUT({name})" for name in net.outputs]
    gates = [
        f"{unit.name} = {'NAND' if unit.threshold else 'NOR'}({', '.join(s.source for s in unit.synapses)})"
        for unit in net.units
    ]
    Path(f"source{size}.bench").write_text("\n".join([*ports, *gates, ""]))
    Path(f"source{size}.v").write_text("\n".join(_format_verilog(net)))
    planes = random.choice(list("01--"), (size // 10, 24)), random.choice(list("0001"), (size // 10, 8))
    cubes = [f"{''.join(inputs)} {''.join(outputs)}" for inputs, outputs in zip(*planes, strict=True)]
    Path(f"source{size}.pla").write_text("\n".join([".i 24", ".o 8", *cubes, ".e\n"]))


def _format_verilog(net: Net) -> Iterator[str]:
    """Yield `net` as Verilog in the style of synthesis tools. ABC cannot read the sums that `save_net` writes."""
    yield f"module source({', '.join([*net.inputs, *net.outputs])});"
    yield f"input {', '.join(net.inputs)};\noutput {', '.join(net.outputs)};"
    yield f"wire {', '.join(unit.name for unit in net.units if unit.name not in net.outputs)};"
    for unit in net.units:
        yield f"assign {unit.name} = {' & '.join('~' * (s.weight < 0) + s.source for s in unit.synapses)};"
    yield "endmodule\n"
