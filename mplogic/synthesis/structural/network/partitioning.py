"""Rewriting the two halves of a large network in parallel.

Nodes never change their function, so each core can rewrite its own half of a copy, and the halves remain compatible.
The earlier half may not read the later one, which prevents cycles. The boundary moves with each time slice.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mplogic.jit.threads import map_in_parallel
from mplogic.synthesis.structural.network import network
from mplogic.synthesis.structural.network.network import INACCESSIBLE, READ_ONLY
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.verification.certificate.checker import Proof
from mplogic.verification.certificate.steps import splice_equations

_MAX_TIME_SLICE = 400_000_000


def run_partitioned(
    rewriter: Rewriter, work: float, work_per_node: float, run_pass: Callable[[Rewriter, float], None]
) -> None:
    """Call `run_pass(half, work)` on each half, for `work` in all. The network must have no unproved steps.

    A time slice is long enough to visit every node at `work_per_node`.
    """
    time_slice = max(min(work / 3, _MAX_TIME_SLICE), work_per_node * rewriter.net.state.live_count)
    slice_count = max(1, round(work / time_slice))
    for _ in range(slice_count):
        _run_time_slice(rewriter, lambda half: run_pass(half, work / slice_count))
        if rewriter.deadline.expired:
            return


def _run_time_slice(rewriter: Rewriter, run_pass: Callable[[Rewriter], None]) -> None:
    """Partition the network, call `run_pass` on both halves in parallel, and join the results into `rewriter`."""
    net = rewriter.net
    node_count, live_count = net.used.nodes, net.state.live_count
    is_later = np.zeros(node_count, bool)
    is_later[net.order[live_count // 2 : live_count]] = True
    earlier, later = rewriter.fork_copy(1), rewriter.fork_copy(2)
    earlier.net.access[:node_count], later.net.access[:node_count] = INACCESSIBLE * is_later, READ_ONLY * ~is_later
    earlier.net.state.cursor, later.net.state.cursor = 0, live_count // 2
    map_in_parallel(run_pass, earlier, later)
    output_count = net.constraints.ports_end - net.constraints.input_count
    rewriter.patterns = (earlier, later)[net.state.first_output % 2].patterns
    net.state.random_state = earlier.net.state.random_state
    net.state.first_output += output_count * 3 // 8 + 1
    # Each half satisfies the constraints against the other's old state. If the union does not, the later half's
    # rewrites are dropped.
    for from_later in is_later, np.zeros(node_count, bool):
        joined = replace(rewriter)
        steps = network.get_steps(earlier.net), network.get_steps(later.net)
        joined.extend_proof(partial(Proof.apply_splice, first=steps[0], second=steps[1], from_second=from_later))
        joined.reset_network(
            joined.proof.equations
            if joined.proof
            else splice_equations(network.get_equations(earlier.net), network.get_equations(later.net), from_later)
        )
        if joined.verify_and_compact():
            break
    rewriter.net, rewriter.proof = joined.net, joined.proof
