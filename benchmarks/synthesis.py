"""Units, depth and time of whole `compile` processes, proof included, and how time and memory scale with size.

The peer is the mapping script of threABC's published flow, run in ABC. Only its time is meaningful: the mapping that
this build of ABC produces is not a valid threshold net.
"""

import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

import mplogic as library
from benchmarks.harness import BenchmarkContext, Row, Timing, build_abc_command, build_mplogic_command, time_process
from mplogic.graph.builder import GraphBuilder

_PEER_SCRIPT = "strash; fraig; &get; &synch2; &if -n -K 8; dsd_filter -t; &get; &synch2; &if -k -K 8"
_CONFIGURATIONS = {
    "units": "--model threshold --max-fanin 256",
    "depth": "--model threshold --max-fanin 256 --optimize depth",
    "fan-in 6": "--model threshold --max-fanin 6",
    "mp": "--model mp --max-fanin 256",
    "tolerance 5%": "--model threshold --max-fanin 256 --tolerate 5",
    "synapses": "--model threshold --max-fanin 256 --optimize synapses",
    "weights": "--model threshold --max-fanin 256 --optimize weights",
    "majority": "--model threshold --cells majority",
}


def run_benchmarks(bench: BenchmarkContext) -> Iterator[Row]:
    circuits = list(bench.circuits) or [write_random_circuit(bench, 1_000)]
    for flags in _CONFIGURATIONS.values():
        _time_compile(circuits[0], flags, "fast")  # fills the JIT cache
    for configuration, flags in _CONFIGURATIONS.items():
        for circuit in circuits:
            timing, note = _time_compile(circuit, flags, bench.effort)
            peer_timing = _time_peer(circuit) if configuration == "units" else None
            yield Row(
                f"{circuit.name}, {configuration}", timing, "threABC's script" if peer_timing else "", peer_timing, note
            )
    for gates in () if bench.circuits else (10_000, 100_000):
        timing, note = _time_compile(write_random_circuit(bench, gates), _CONFIGURATIONS["units"], "fast")
        yield Row(f"{gates:,} random gates, fast", timing, note=note)


def _time_compile(circuit: Path, flags: str, effort: str) -> tuple[Timing | None, str]:
    """Return the timing of `mplogic compile` on `circuit`, and a summary of the net's costs."""
    timing = time_process(
        build_mplogic_command("compile", circuit, "-o", "net.json", "--effort", effort, *flags.split()), repeats=1
    )
    net = library.load("net.json")
    return timing, f"{net.costs.size}, {net.costs.details}"


def _time_peer(circuit: Path) -> Timing | None:
    """Time the peer on a copy of `circuit`. It writes files next to its input, and aborts late on some circuits."""
    copy = shutil.copy(circuit, "given" + circuit.suffix)
    return time_process(build_abc_command(f"read {copy}; {_PEER_SCRIPT}"), repeats=1, statuses=(0, -signal.SIGABRT))


def write_random_circuit(bench: BenchmarkContext, gate_count: int) -> Path:
    """Write an AIGER file of ANDs, XORs and multiplexers over recent signals. Every sink is an output."""
    builder = GraphBuilder()
    signals = [builder.create_input() for _ in range(40)]
    sinks: dict[int, None] = {}
    for kind, *distances in bench.random.integers(0, [10, 80, 80, 80], (gate_count, 4)).tolist():
        if kind < 2:
            signals.append(builder.create_input())
        a, b, c = (signals[-1 - distance // 2] ^ distance % 2 for distance in distances)
        fanins = [a, b, c] if kind >= 8 else [a, b]
        signals.append(
            builder.create_ite(a, b, c)
            if kind >= 8
            else builder.create_xor(fanins)
            if kind >= 6
            else builder.create_and(fanins)
        )
        for literal in fanins:
            sinks.pop(literal >> 1, None)
        sinks[signals[-1] >> 1] = None
    graph = builder.build_graph(2 * node for node in sinks)
    names = tuple(f"x{i}" for i in range(graph.input_count)), tuple(f"y{i}" for i in range(len(graph.outputs)))
    path = bench.directory / f"random{gate_count}.aig"
    library.compile(library.Spec(*names, graph), optimize="none").save(path)
    return path
