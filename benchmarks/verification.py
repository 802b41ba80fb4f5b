"""Proving saved nets equivalent to their sources without a saved proof, against ABC. Both are whole processes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.harness import BenchmarkContext, Row, Timing, build_abc_command, build_mplogic_command, time_process
from benchmarks.simulation import write_multiplier
from mplogic import api

TIMEOUT_SECONDS = 60
"""The time limit of either tool for one net."""
_PEER = "ABC `&cec`"


def run_benchmarks(bench: BenchmarkContext) -> Iterator[Row]:
    for width in 8, 16, 32:
        yield _benchmark_verify(write_multiplier(width))
    rows = []
    for path in bench.circuits:
        if path.suffix == ".aig" and not api.read(path).has_delays:
            rows.append(_benchmark_verify(path))
            yield rows[-1]
    timings = [row.timing for row in rows if row.timing]
    peer_timings = [row.peer_timing for row in rows if row.peer_timing]
    if timings and peer_timings:
        note = (
            f"of {len(rows)}, we decide {sum(map(_is_decided, timings))} and ABC {sum(map(_is_decided, peer_timings))}"
        )
        yield Row("verify all those circuits", _sum_timings(timings), _PEER, _sum_timings(peer_timings), note)


def _benchmark_verify(source: Path) -> Row:
    net = api.compile(source, model="threshold", max_fanin=256)
    for name in "net.json", "net.aig":
        net.save(name)
    timing = time_process(
        build_mplogic_command("verify", "net.json", source, "--time-limit", str(TIMEOUT_SECONDS)),
        repeats=2,
        statuses=(0, 3),
    )
    # Not every ABC engine respects ABC's time limit, so the shell enforces one.
    limited_command = [
        "sh",
        "-c",
        f'ulimit -t {TIMEOUT_SECONDS}; "$@" || true',
        "sh",
        *build_abc_command(f'&cec "{source}" net.aig'),
    ]
    peer_timing = (
        time_process(limited_command, repeats=1) if time_process(build_abc_command("quit"), repeats=1) else None
    )
    assert timing is not None
    note = str(timing.result).strip() + "; ABC is undecided" * bool(peer_timing and not _is_decided(peer_timing))
    return Row(f"verify {source.stem}, {net.synapse_count:,} synapses", timing, _PEER, peer_timing, note)


def _is_decided(timing: Timing) -> bool:
    return str(timing.result).startswith("proved") or "are equivalent" in str(timing.result)


def _sum_timings(timings: Sequence[Timing]) -> Timing:
    seconds, cpu_seconds, peak_bytes, _ = zip(*timings, strict=True)
    return Timing(sum(seconds), sum(cpu_seconds), max(peak_bytes))
