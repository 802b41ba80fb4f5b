"""The training pass: how many units each attempt removes, and how long it runs."""

import math

import numpy as np

from mplogic.base.deadline import Deadline
from mplogic.synthesis.functional.blas_threads import limit_blas_threads
from mplogic.synthesis.functional.byte_tables import ByteTable
from mplogic.synthesis.structural.network.conversion import extract_indexed_net, to_steps
from mplogic.synthesis.structural.network.rewriter import Rewriter
from mplogic.synthesis.structural.training.trainer import ROUND_STEPS, Trainer
from mplogic.synthesis.trainability import MANY_HIDDEN_UNITS
from mplogic.verification.certificate.checker import Proof

_MAX_WEIGHT = 255
_MIN_ROUNDS, _TYPICAL_ROUNDS = 80, 450
"""A schedule shorter than the first rarely succeeds, however few units it removes."""
_MAX_REMOVED_FRACTION = 0.35
_MAX_NEAR_ERRORS = 10
"""An attempt that came within this many wrong rows gets another schedule."""
_WORK_PER_STEP, _WORK_PER_SYNAPSE, _WORK_PER_ROW = 7_000, 30, 3


def estimate_attempt_work(input_count: int, unit_count: int) -> float:
    """Return the work of one typical attempt on a net of this size."""
    return _TYPICAL_ROUNDS * _estimate_round_work(input_count, unit_count)


@limit_blas_threads()
def train_units(rewriter: Rewriter, targets: ByteTable, work: float) -> None:
    """Replace the network of `rewriter`, which has no proof, by a smaller one for `targets` if `work` finds one."""
    assert not rewriter.proof
    net, rng = extract_indexed_net(rewriter)[0], np.random.default_rng(abs(rewriter.net.state.random_state))
    is_layered, max_weight = rewriter.net.state.depth_limit > 0, min(rewriter.net.constraints.max_weight, _MAX_WEIGHT)
    is_trained = any(entry.name == "training" and entry.units_after < entry.units_before for entry in rewriter.passes)
    removed_count = int((len(net.units) / 8) ** rng.random() if is_trained else len(net.units) * rng.uniform(0.1, 0.25))
    trainer = best = None
    has_run = any(entry.name == "training" for entry in rewriter.passes)
    retry_work = 0 if has_run or len(net.units) - len(net.outputs) < MANY_HIDDEN_UNITS else work
    with rewriter.track_pass("training"):
        while hidden_count := len(net.units) - len({x for x in net.outputs if x >= net.input_count}):
            removed_count = max(min(removed_count, int(_MAX_REMOVED_FRACTION * hidden_count)), 1)
            round_work = _estimate_round_work(net.input_count, len(net.units) - removed_count)
            if not best and work < _MIN_ROUNDS * round_work:  # the first gain is large, so it gets a second chance
                work, retry_work = retry_work, 0
            if (max_rounds := int(work / round_work)) < _MIN_ROUNDS or rewriter.deadline.expired:
                break
            trainer = trainer or Trainer(net, targets, removed_count, is_layered, max_weight, rng)
            round_count = min(max(_TYPICAL_ROUNDS, max_rounds // (1 + removed_count)), max_rounds)
            used_rounds, error_count = _run_schedule(trainer, round_count, rewriter.deadline)
            work -= used_rounds * round_work
            if not error_count:
                net, best, trainer = trainer.extract_net(), trainer, None
            elif error_count <= _MAX_NEAR_ERRORS:
                trainer.soften_units()
            else:
                removed_count, trainer = removed_count // 3, None
        if best:
            if not rewriter.deadline.expired:
                best.coarsen_weights()
            net = best.extract_net()
            rewriter.reset_network(Proof.from_equations(to_steps(net), net.input_count, len(net.outputs)).equations)
            rewriter.verify_and_compact()


def _estimate_round_work(input_count: int, unit_count: int) -> float:
    synapse_count = unit_count * (input_count + unit_count / 2)
    return ROUND_STEPS * (_WORK_PER_STEP + _WORK_PER_SYNAPSE * synapse_count) + _WORK_PER_ROW * 2**input_count


def _run_schedule(trainer: Trainer, round_count: int, deadline: Deadline) -> tuple[int, float]:
    """Run up to `round_count` rounds, until one has no error. Return their number, and their fewest errors."""
    used_rounds, error_count = 0, math.inf
    while used_rounds < round_count and error_count and not deadline.expired:
        error_count = min(error_count, trainer.run_round(used_rounds / round_count))
        used_rounds += 1
    return used_rounds, error_count
