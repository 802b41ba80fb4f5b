"""Simulating compiled nets: truth tables against aigverse, and packed rows against ABC."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from aigverse.algorithms import simulate
from aigverse.networks import Aig

from benchmarks.harness import BenchmarkContext, Row, build_abc_command, time_call, time_process
from mplogic import api
from mplogic.graph.gates import GateBuilder
from mplogic.net.net import Net
from mplogic.simulation.program import compile_program
from mplogic.spec.spec import Spec

WORD_COUNT = 16_384
_MIN_GATES = 2_000  # below this, the variance of ABC's start-up time exceeds its simulation time


def run_benchmarks(bench: BenchmarkContext) -> Iterator[Row]:
    yield from _benchmark_tables(bench.random)
    nets = {}
    for path in [*map(write_multiplier, (16, 48)), *bench.circuits]:
        source = api.read(path)
        if path.suffix == ".aig" and not source.has_delays and source.logic.node_count >= _MIN_GATES:
            nets[path] = api.compile(source, model="threshold", max_fanin=256)
            yield _benchmark_packed_rows(bench.random, path, nets[path])
    for path, net in list(nets.items())[:2]:
        yield Row(
            f"prepare {path.stem}",
            time_call(partial(compile_program, net.logic)),
            note=f"{net.synapse_count:,} synapses",
        )
        rows = bench.random.integers(0, 2, (1_000_000, len(net.inputs)), np.uint8)
        yield Row(f"1,000,000 unpacked rows through {path.stem}", time_call(partial(net.evaluate, rows)))
        yield Row(f"one row through {path.stem}", time_call(partial(net, *rows[0].tolist())))
        values = dict(zip(net.inputs, rows[0].tolist(), strict=True))
        yield Row(f"one row through {path.stem}'s networkx graph", time_call(partial(api.simulate, net, values)))


def write_multiplier(width: int) -> Path:
    """Write a `width`-bit array multiplier as an AIGER file in the working directory, and return its path."""
    gates = GateBuilder(2 * width)
    total = [0] * (2 * width)
    for shift, x in enumerate(gates.inputs[:width]):
        carry = 0
        for bit_position, y in enumerate([*gates.inputs[width:], 0], shift):
            bits = total[bit_position], gates.create_and(x, y), carry
            total[bit_position] = gates.create_xor(gates.create_xor(*bits[:2]), carry)
            carry = gates.create_majority(*bits)
    inputs = tuple(f"{factor}{bit_position}" for factor in "ab" for bit_position in range(width))
    spec = Spec(inputs, tuple(f"p{bit_position}" for bit_position in range(2 * width)), gates.build_graph(total))
    api.compile(spec, optimize="none").save(path := Path(f"multiplier{width}.aig"))
    return path


def _benchmark_tables(random: np.random.Generator) -> Iterator[Row]:
    for count in 20, 24:
        terms = [[(i, random.integers(2)) for i in random.choice(count, 5, replace=False)] for _ in range(40)]
        text = " | ".join(" & ".join(f"{'~' * flip}x{i}" for i, flip in term) for term in terms)
        net = api.compile(text, inputs=[f"x{i}" for i in range(count)])
        aig = Aig()
        inputs = [aig.create_pi() for _ in range(count)]
        products = [aig.create_nary_and([~inputs[i] if flip else inputs[i] for i, flip in term]) for term in terms]
        aig.create_po(aig.create_nary_or(products))
        timing = time_call(net.truth_table)
        with _suppress_stdout():
            peer_timing = time_call(partial(simulate, aig), trace_memory=False)
        assert np.bitwise_count(timing.result.packed).sum() == peer_timing.result[0].count_ones()
        yield Row(f"truth table of 40 terms over {count} inputs", timing, "`aigverse.algorithms.simulate`", peer_timing)


@contextmanager
def _suppress_stdout() -> Iterator[None]:
    """Discard C-level standard output, where aigverse warns of wide tables and the benchmark prints its rows."""
    saved_stdout = os.dup(1)
    with open(os.devnull, "w") as null_device:
        os.dup2(null_device.fileno(), 1)
        try:
            yield
        finally:
            ctypes.CDLL(None).fflush(None)
            os.dup2(saved_stdout, 1)
            os.close(saved_stdout)


def _benchmark_packed_rows(random: np.random.Generator, path: Path, net: Net) -> Row:
    words = random.integers(0, 1 << 64, (len(net.inputs), WORD_COUNT), np.uint64)
    script = f"sim -m -F 1 -W {WORD_COUNT}"
    peer_timing = time_process(build_abc_command(f'read "{path}"; {script}'))
    read_timing = time_process(build_abc_command(f'read "{path}"'))
    if peer_timing and read_timing:
        peer_timing = peer_timing._replace(seconds=peer_timing.seconds - read_timing.seconds)
    timing = time_call(partial(net.evaluate_packed, words))
    return Row(
        f"2^20 packed rows through {path.stem}", timing, f"ABC `{script}`", peer_timing, "less ABC's start and reading"
    )
