"""Spiking targets: the size of a stepped 8-bit multiplier under limits on delay, latency and threshold."""

from functools import partial

import mplogic
from benchmarks.harness import Row, time_call
from mplogic.verification.sequential.retiming_check import is_buffer

MULTIPLIER = "module m(input [7:0] a, b, output [15:0] y); assign y = a * b; endmodule"
LIMITS = [
    {},
    {"max_delay": 4},
    {"max_delay": 64},
    {"max_delay": 64, "max_latency": 14},
    {"max_delay": 64, "min_threshold": 1},
]


def run_benchmarks(bench):
    compile_multiplier = partial(
        mplogic.compile, MULTIPLIER, model="threshold", max_fanin=6, max_weight=4, timing="stepped"
    )
    for limits in LIMITS:
        timing = time_call(partial(compile_multiplier, **limits), repeats=1, trace_memory=False)
        net = timing.result
        assert net.report.verdict
        note = f"{len(net.units)} units, {sum(map(is_buffer, net.units))} relays, latency {net.latency}"
        yield Row(f"stepped multiplier, {limits or 'delays of 1'}", timing, note=note)
