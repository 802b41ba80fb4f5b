"""Proved lower bounds on the unit count of a net."""

from itertools import combinations, islice

import numpy as np

from mplogic.simulation.bit_parallel import simulate_graph
from mplogic.spec.spec import Spec
from mplogic.synthesis.functional.byte_tables import DONT_CARE, ByteTable, count_inputs, create_input_columns
from mplogic.synthesis.functional.four_inputs.lookup import get_minimal_net
from mplogic.synthesis.functional.four_inputs.symmetry import INPUT_COUNT, ROW_COUNT
from mplogic.synthesis.functional.weight_solver import WeightSolver
from mplogic.synthesis.options import Options

_MAX_COFACTORS = 64
_MAX_LOOKUP_UNITS = {"mp": 4, "threshold": 3}
_MAX_ORDERING_ENTRIES = 1 << 20
_MAX_COMPARED_OUTPUTS = 256


def compute_lower_bound(targets: ByteTable, options: Options, upper_bound: int) -> int:
    """Return a lower bound on the unit count for `targets`, of which none may equal an input.

    The more expensive bounds are skipped once the result reaches `upper_bound`.

    >>> half_adder = np.array([[0, 1, 1, 0], [0, 0, 0, 1]], np.uint8)
    >>> compute_lower_bound(half_adder, Options(), 9), compute_lower_bound(half_adder[:1], Options(), 9)
    (2, 2)
    """
    distinct = _select_incompatible_outputs(targets)
    lower_bound = max(
        [len(distinct), *(_compute_fanin_bound(output, options) for output in targets if options.max_fanin)]
    )
    if lower_bound < min(upper_bound, _MAX_LOOKUP_UNITS[options.model]):
        lower_bound = max(lower_bound, *(_compute_cofactor_bound(output, options) for output in distinct))
    if (
        lower_bound == len(distinct) < upper_bound
        and distinct.size <= _MAX_ORDERING_ENTRIES
        and _needs_hidden_unit(distinct, options)
    ):
        lower_bound += 1
    return lower_bound


def count_distinct_outputs(spec: Spec) -> int:
    """Return the number of outputs that random simulation distinguishes from each other and from every input.

    This is a lower bound on the unit count for any number of inputs. It is 0 if `spec` has don't cares.
    """
    if spec.dont_care is not None:
        return 0
    rng = np.random.default_rng(0)
    words = rng.integers(1 << 64, size=(3, len(spec.inputs), 2), dtype=np.uint64)
    # Wide gates are constant on uniform samples, so add samples that are biased towards 0 and towards 1.
    samples = np.hstack([words[0], np.bitwise_and.reduce(words), np.bitwise_or.reduce(words)])
    return len({row.tobytes() for row in simulate_graph(spec.logic, samples)} - {row.tobytes() for row in samples})


def _select_incompatible_outputs(targets: ByteTable) -> ByteTable:
    """Return a subset of the distinct `targets` in which every two differ on a common care row."""
    if targets.max(initial=0) < DONT_CARE:
        return targets
    selected: list[int] = []
    for output in np.argsort((targets == DONT_CARE).sum(axis=1), kind="stable")[:_MAX_COMPARED_OUTPUTS].tolist():
        if (targets[selected] + targets[output] == 1).any(axis=1).all():
            selected.append(output)
    return targets[selected]


def _compute_fanin_bound(target: ByteTable, options: Options) -> int:
    """Return the number of units needed to combine the essential inputs of `target` within `options.max_fanin`."""
    assert options.max_fanin
    halves = (target.reshape(1 << x, 2, -1) for x in range(count_inputs(target)))
    essential_count = sum([bool((half[:, 0] + half[:, 1] == 1).any()) for half in halves])
    return -(-(essential_count - 1) // (options.max_fanin - 1))


def _compute_cofactor_bound(target: ByteTable, options: Options) -> int:
    """Return the largest minimal unit count among some four-input cofactors of `target`.

    Fixing inputs never adds a unit.
    """
    input_count = count_inputs(target)
    if input_count <= INPUT_COUNT:
        return len(get_minimal_net(target, options.model).units)
    cube, cofactors = target.reshape([2] * input_count), set[bytes]()
    for free_inputs in islice(
        combinations(range(input_count), INPUT_COUNT), _MAX_COFACTORS if input_count <= 12 else 2
    ):
        cofactors.update(
            map(bytes, np.moveaxis(cube, free_inputs, range(-INPUT_COUNT, 0)).reshape(-1, ROW_COUNT)[:_MAX_COFACTORS])
        )
    # Cofactors with many changes between adjacent rows are the most likely to need many units.
    tables = np.frombuffer(b"".join(sorted(cofactors)), np.uint8).reshape(-1, ROW_COUNT)
    changes = sum((tables + tables[:, np.arange(ROW_COUNT) ^ 1 << x] == 1).sum(axis=1) for x in range(INPUT_COUNT))
    hardest = tables[np.argsort(-changes, kind="stable")[:_MAX_COFACTORS]]
    return max([len(get_minimal_net(table, options.model).units) for table in hardest])


def _needs_hidden_unit(targets: ByteTable, options: Options) -> bool:
    """Return whether no order of `targets` makes each of them one unit over the inputs and the preceding targets."""
    signals, remaining, failure_count = create_input_columns(count_inputs(targets)), list(targets), 0
    care_mask = np.ones(targets.shape[1], bool)
    while failure_count < len(remaining):
        output = remaining.pop(0)
        if WeightSolver(signals[:, care_mask], output[care_mask], options).may_be_feasible():
            # This output has an unknown value on its don't cares, so those rows cannot constrain later outputs.
            signals, care_mask, failure_count = np.vstack([signals, output]), care_mask & (output != DONT_CARE), 0
        else:
            remaining.append(output)
            failure_count += 1
    return bool(remaining)
