"""Specs with too many inputs to tabulate: a net is inferred from selected rows, and then verified."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

import numpy as np

from mplogic.base.deadline import Deadline
from mplogic.simulation.evaluate import evaluate_rows
from mplogic.spec.spec import Spec
from mplogic.synthesis.constraints import is_legal_net
from mplogic.synthesis.functional.byte_tables import ByteTable
from mplogic.synthesis.functional.reduced_spec import ReducedSpec
from mplogic.synthesis.indexed_net import IndexedNet
from mplogic.synthesis.options import Options
from mplogic.verification.verdict import Verdict

_SAMPLE_COUNT = 128
_MAX_PRIORITY_ENTRIES, _MAX_PRIORITY_INPUTS = 1 << 25, 400
_MAX_SYMMETRIC_OUTPUTS, _MAX_SYMMETRIC_INPUTS = 16, 128
"""Verifying a larger symmetric function takes too long."""


def infer_verified_net(spec: Spec, options: Options, deadline: Deadline) -> tuple[IndexedNet, Verdict] | None:
    """Return a net and its proof if the outputs of `spec` are all decision lists or all symmetric, else None."""
    for indexed_net in _generate_hypotheses(spec, options, deadline) if spec.dont_care is None else ():
        from mplogic.verification.equivalence import verify_equivalence

        if not is_legal_net(indexed_net, options):
            continue
        net = indexed_net.to_net(spec.inputs, spec.outputs)
        if not deadline.expired and (verdict := verify_equivalence(spec, net, effort="fast", time_limit=deadline)):
            return indexed_net, verdict
    return None


def _generate_hypotheses(spec: Spec, options: Options, deadline: Deadline) -> Iterator[IndexedNet]:
    """Yield unverified nets for `spec`, if random samples suggest that it is symmetric or priority logic."""
    input_count, output_count = len(spec.inputs), len(spec.outputs)
    may_try_priority = (
        input_count <= _MAX_PRIORITY_INPUTS and output_count * input_count * input_count <= _MAX_PRIORITY_ENTRIES
    )
    may_try_symmetric = input_count <= _MAX_SYMMETRIC_INPUTS and output_count <= _MAX_SYMMETRIC_OUTPUTS
    if not (may_try_priority or may_try_symmetric):
        return
    support = np.flatnonzero(np.bincount(spec.logic.fanin >> 1, minlength=input_count + 1)[1 : input_count + 1])
    samples = (
        np.frombuffer(Random(0).randbytes(_SAMPLE_COUNT * input_count), np.uint8).reshape(_SAMPLE_COUNT, input_count)
        & 1
    )
    rotated = samples.copy()
    rotated[:, support] = samples[:, np.roll(support, 1)]
    values, after_rotation = np.split(evaluate_rows(spec, np.vstack([samples, rotated])), 2)
    if (
        may_try_symmetric
        and (values == after_rotation).all()
        and (indexed_net := _build_symmetric_net(spec, support, options, deadline))
    ):
        yield indexed_net
    for inactive_value in (0, 1) if options.model == "threshold" else (0,):
        if may_try_priority and _has_controlling_inputs(samples != inactive_value, values):
            from mplogic.synthesis.functional.decision_lists import build_decision_list_net

            if indexed_net := build_decision_list_net(spec, inactive_value, options):
                too_deep = indexed_net.depth > (options.max_depth or indexed_net.depth)
                yield (
                    too_deep
                    and build_decision_list_net(spec, inactive_value, replace(options, optimize="depth"))
                    or indexed_net
                )


def _has_controlling_inputs(active: np.ndarray, values: ByteTable) -> bool:
    """Return whether each output in `values` is constant on the samples where some one input is `active`."""
    ones = values.T.astype(np.float32) @ active.astype(np.float32)
    return bool(((ones == 0) | (ones == active.sum(axis=0))).any(axis=1).all())


def _build_symmetric_net(spec: Spec, support: np.ndarray, options: Options, deadline: Deadline) -> IndexedNet | None:
    """Return an unverified net that assumes the outputs are symmetric in the inputs `support`, or None."""
    from mplogic.synthesis.functional.heuristic_search import list_depth_limits, search_symmetric_function

    input_count = len(support)
    if not 2 <= input_count <= (options.max_fanin or input_count):
        return None
    rows = np.zeros((2, input_count + 1, len(spec.inputs)), np.uint8)
    for steps, order in zip(rows, (support, support[::-1]), strict=True):
        steps[:, order] = np.tri(input_count + 1, input_count, -1, np.uint8)
    targets, reversed_targets = (evaluate_rows(spec, steps).T.astype(np.uint8) for steps in rows)
    if (targets != reversed_targets).any():
        return None
    nets = (search_symmetric_function(targets, options, limit, deadline) for limit in list_depth_limits(options))
    indexed_net = next(
        (indexed_net for indexed_net in nets if indexed_net and is_legal_net(indexed_net, options)), None
    )
    output_sources = tuple(range(len(spec.inputs), len(spec.inputs) + len(targets)))
    return indexed_net and ReducedSpec(targets, len(spec.inputs), tuple(support.tolist()), output_sources).expand_net(
        indexed_net
    )
