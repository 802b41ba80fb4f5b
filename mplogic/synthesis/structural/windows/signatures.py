"""Simulation signatures: each node's values on a few thousand input patterns.

They reveal what no local window does, such as that two distant signals are mutually exclusive. A rewrite that they
suggest is checked by the solver, and each counterexample becomes a pattern (Lee, Riener, Mishchenko, Brayton and De
Micheli, "A simulation-guided paradigm for logic synthesis and verification", 2022).
"""

from typing import NamedTuple

import numpy as np

from mplogic.graph.bit_sliced import add_masked, broadcast_lanes, compare_lanes
from mplogic.graph.graph import Integers
from mplogic.jit.kernels import count_trailing_zeros
from mplogic.jit.records import Record, define_record
from mplogic.synthesis.structural.network.network import Network, draw_bernoulli, draw_integer, get_terms
from mplogic.synthesis.structural.passes.cuts import evaluate_two_input
from mplogic.synthesis.structural.windows.patterns import Patterns, adapt_conflict_limit
from mplogic.verification.certificate.solver import FAILS, HOLDS, UNDECIDED, UNSET, Solver, create_solver, decide_claim
from mplogic.verification.certificate.steps import NO_WINDOW

SCRATCH_ROWS = 512
_VARIANT_COUNT, _MUTATION_PERCENT = 4, 4
"""A counterexample also seeds this many patterns, in which this share of its inputs keep their value."""
_RESIMULATION_RATIO = 12
"""Resimulation takes about one part in this many of the work."""


@define_record
class SamplesState(Record):
    epoch: int
    """Incremented whenever new patterns invalidate the signatures."""
    new_counterexamples: int
    """The number of counterexamples added in this epoch."""
    next_refresh_work: int
    """The value of the work counter from which the next epoch may start."""
    visited_node: int


class Samples(NamedTuple):
    state: SamplesState
    patterns: Patterns
    signature: Integers
    """One row per node, valid if its `Network.signature_epoch` is current, followed by scratch rows."""
    alias: Integers
    """For each node, the row that replaces its own during a trial substitution, or 0."""
    compatible: Integers
    """For each word, the patterns that are compatible with the current counterexample."""
    undecided_count: Integers
    """For each node, the number of steps that the solver left undecided during visits to it."""
    solver: Solver


def create_samples(net: Network, patterns: Patterns) -> Samples:
    node_count, words = len(net.definition), patterns.value.shape[1]
    net.signature_epoch[:] = 0
    signature = np.zeros((node_count + SCRATCH_ROWS, words), np.int64)
    (alias, undecided_count), compatible = np.zeros((2, node_count), np.int64), np.zeros(words, np.int64)
    solver = create_solver(node_count)
    return Samples(SamplesState(epoch=1), patterns, signature, alias, compatible, undecided_count, solver)


def begin_visit(net: Network, samples: Samples, node: int) -> None:
    """Record a visit to `node`. Invalidate all signatures if there are new counterexamples and enough work passed."""
    state = samples.state
    state.visited_node = node
    if state.new_counterexamples and net.state.work >= state.next_refresh_work:
        state.epoch, state.new_counterexamples = state.epoch + 1, 0
        state.next_refresh_work = net.state.work + _RESIMULATION_RATIO * net.state.live_count * (
            20 + len(samples.compatible)
        )


def update_signature(net: Network, samples: Samples, root: int) -> None:
    """Update the signature of `root`, and any outdated ones in its cone."""
    stack, epoch = net.scratch.stack, samples.state.epoch
    stack[0], height = root, int(net.signature_epoch[root] != epoch)
    while height:
        node, missing = stack[height - 1], -1
        for term in get_terms(net, node):
            if net.signature_epoch[net.steps.source[term]] != epoch:
                missing = net.steps.source[term]
        if missing >= 0:
            stack[height], height = missing, height + 1
            continue
        if node < net.constraints.input_count:
            for word in range(len(samples.compatible)):
                samples.signature[node, word] = samples.patterns.value[node, word]
        else:
            compute_signature(net, samples, node, node, use_aliases=False)
        net.signature_epoch[node], height = epoch, height - 1


def update_all_signatures(net: Network, samples: Samples) -> None:
    for node in net.order[: net.state.live_count]:
        update_signature(net, samples, node)


def compute_signature(net: Network, samples: Samples, node: int, row: int, use_aliases: bool) -> None:
    """Compute the signature of `node` into `row`, from its sources or, with `use_aliases`, their aliases."""
    steps, table, step = net.steps, samples.signature, net.definition[node]
    first = steps.start[step]
    last = steps.start[step + 1]
    threshold = steps.threshold[step]
    words = len(samples.compatible)
    if last - first == 2:
        a = _resolve_row(samples, steps.source[first], use_aliases)
        b = _resolve_row(samples, steps.source[first + 1], use_aliases)
        u, v = steps.weight[first], steps.weight[first + 1]
        for word in range(words):
            table[row, word] = evaluate_two_input(table[a, word], table[b, word], u, v, threshold)
        net.state.work += 20 + words // 2
        return
    for word in range(words):
        sums = broadcast_lanes(0)
        for term in range(first, last):
            sums = add_masked(
                sums, table[_resolve_row(samples, steps.source[term], use_aliases), word], steps.weight[term]
            )
        table[row, word] = compare_lanes(sums, threshold)
    net.state.work += 20 + words * (3 + last - first)


def _resolve_row(samples: Samples, node: int, use_aliases: bool) -> int:
    return samples.alias[node] if use_aliases and samples.alias[node] else node


def prove_steps(net: Network, samples: Samples, first_step: int) -> bool:
    """Return whether the steps from `first_step` on that have no window hold, using the same queries as the checker."""
    steps, solver, history, initial_work = net.steps, samples.solver, samples.patterns.history, net.state.work
    answer = HOLDS
    if samples.patterns.is_exhaustive:
        return True
    for step in range(net.used.steps - 1, first_step - 1, -1):
        net.definition[steps.subject[step]] = net.previous_step[step]
    for step in range(first_step, net.used.steps):
        if answer == HOLDS and steps.window[step] == NO_WINDOW:
            solver.state.work = 200
            answer = decide_claim(
                steps,
                net.definition,
                net.constraints.input_count,
                solver,
                net.previous_step[step],
                step,
                history.conflict_limit,
            )
            net.state.work += solver.state.work
            adapt_conflict_limit(history, solver.state.remaining_conflicts)
        net.definition[steps.subject[step]] = step
    if answer == FAILS:
        _add_counterexample(net, samples)
        for _ in range(_VARIANT_COUNT):
            _add_variant(net, samples)
    history.wasted_work += (net.state.work - initial_work) * (answer != HOLDS)
    samples.undecided_count[samples.state.visited_node] += answer == UNDECIDED
    return answer == HOLDS


def _add_counterexample(net: Network, samples: Samples) -> None:
    """Merge the solver's counterexample into a compatible pattern, or else overwrite a random one."""
    solver, patterns, compatible, words = samples.solver, samples.patterns, samples.compatible, len(samples.compatible)
    for word in range(words):
        compatible[word] = -1
    for variable in range(solver.state.variable_count):
        node = solver.node[variable]
        if solver.step[variable] < 0 and solver.value[variable] != UNSET:
            for word in range(words):
                compatible[word] &= ~(
                    patterns.pinned[node, word] & (patterns.value[node, word] ^ -solver.value[variable])
                )
    word, attempt = draw_integer(net, words), 0
    while attempt < words and not compatible[word]:
        word, attempt = (word + 1) % words, attempt + 1
    bit_position = draw_integer(net, 64)
    if compatible[word] >> bit_position:
        bit_position += count_trailing_zeros(compatible[word] >> bit_position)
    elif compatible[word]:
        bit_position = count_trailing_zeros(compatible[word])
    bit = np.int64(1) << bit_position
    for node in range(0 if compatible[word] else net.constraints.input_count):
        patterns.pinned[node, word] &= ~bit
    for variable in range(solver.state.variable_count):
        node = solver.node[variable]
        if solver.step[variable] < 0 and solver.value[variable] != UNSET:
            patterns.value[node, word] = patterns.value[node, word] & ~bit | -solver.value[variable] & bit
            patterns.pinned[node, word] |= bit
    samples.state.new_counterexamples += 1
    net.state.work += 10 * solver.state.variable_count


def _add_variant(net: Network, samples: Samples) -> None:
    """Copy most of the solver's counterexample into the unpinned bits of a random pattern.

    It satisfies a rare condition, under which other false steps usually fail too.
    """
    solver, patterns = samples.solver, samples.patterns
    word, bit = draw_integer(net, len(samples.compatible)), np.int64(1) << draw_integer(net, 64)
    for variable in range(solver.state.variable_count):
        node = solver.node[variable]
        is_assigned_input = solver.step[variable] < 0 and solver.value[variable] != UNSET
        if is_assigned_input and not (patterns.pinned[node, word] & bit or draw_bernoulli(net, _MUTATION_PERCENT)):
            patterns.value[node, word] = patterns.value[node, word] & ~bit | -solver.value[variable] & bit
    net.state.work += 4 * solver.state.variable_count
