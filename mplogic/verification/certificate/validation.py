"""Validate the structure of a derivation. The kernels check neither indices nor overflow, so this runs first."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from mplogic.base import limits
from mplogic.verification.certificate.identities import Identity
from mplogic.verification.certificate.segments import InvalidProofError, Premise
from mplogic.verification.certificate.steps import NO_WINDOW, Steps, create_equations

_MAX_SUM = 1 << 60
"""A kernel adds only a few sums of this magnitude, so it cannot overflow."""


def require_condition(condition: object, message: str) -> None:
    """Raise `InvalidProofError` with `message` unless `condition` is true."""
    if not condition:
        raise InvalidProofError(message)


def are_in_range(values: np.ndarray, start: int, stop: int) -> bool:
    """Return whether all `values` lie in `range(start, stop)`."""
    return not len(values) or (start <= int(values.min()) and int(values.max()) < stop)


def unpack_premise(premise: Premise, input_count: int, output_count: int) -> Steps:
    """Return the equations of `premise`, which may be cyclic.

    Raises `InvalidProofError` unless every equation reads existing nodes and every port is a single literal.
    """
    size, threshold, source, weight = (numbers.astype(np.int64) for numbers in premise[:4])
    node_count, input_zeros = input_count + len(size), np.zeros(input_count, np.int64)
    node = np.arange(node_count)
    result = create_equations(
        np.cumsum(np.concatenate([[0], input_zeros, size])),
        source,
        weight,
        np.concatenate([input_zeros, threshold]),
        (input_count <= node) & (node < input_count + output_count),
    )
    require_condition(
        len(size) == len(threshold) and _has_valid_offsets(result), "the lists of its premise have inconsistent lengths"
    )
    require_condition(are_in_range(source, 0, node_count), "its premise reads a node that does not exist")
    ports = zip(size[:output_count].tolist(), weight.tolist(), threshold.tolist(), strict=False)
    valid_port_count = sum(port in ((1, 1, 1), (1, -1, 0)) for port in ports)
    require_condition(valid_port_count == output_count, "an output of its premise is not a node or its complement")
    return result


def validate_steps(steps: Steps, first_step: int) -> int:
    """Return one more than the highest node index in `steps`.

    Raises `InvalidProofError` unless the steps from `first_step` on are safe to replay.
    """
    subject, start, threshold, linear, window, source, weight, window_data = steps
    have_equal_lengths = len(subject) == len(threshold) == len(linear) == len(window) == len(start) - 1
    require_condition(have_equal_lengths and _has_valid_offsets(steps), "its lists have inconsistent lengths")
    require_condition(are_in_range(linear, 0, 2), "a step is marked linear by a number other than 0 or 1")
    node_limit = len(subject) + len(window_data)
    require_condition(
        all(are_in_range(nodes, 0, node_limit) for nodes in (subject, source, window_data)),
        "it names a node that does not exist",
    )
    max_weight = _MAX_SUM // 2 // int(np.diff(start).max(initial=1) or 1)
    are_bounded = are_in_range(weight, -max_weight, max_weight) and are_in_range(
        threshold, -_MAX_SUM // 2, _MAX_SUM // 2
    )
    require_condition(are_bounded, "a weight or threshold is too large")
    offsets = window[first_step:][window[first_step:] != NO_WINDOW]
    are_windows_valid = (
        are_in_range(offsets, 0, len(window_data) - 1)
        and (
            (window_data[offsets] <= window_data[offsets + 1])
            & (offsets + 2 + window_data[offsets + 1] <= len(window_data))
        ).all()
    )
    require_condition(are_windows_valid, "a window extends beyond the window data")
    return 1 + int(max(nodes.max(initial=0) for nodes in (subject, source, window_data)))


def validate_identities(identities: Sequence[Identity], node_count: int) -> None:
    """Raise `InvalidProofError` unless every identity has sides of one allowed width and nodes in `range(node_count)`.

    A negative node would be a separate variable in a polynomial, but would index another node in a list.
    """
    for identity in identities:
        require_condition(
            len(identity.old) == len(identity.new), "an identity has more bits on one side than on the other"
        )
        require_condition(len(identity.old) <= limits.VECTOR_BITS, "an identity has too many bits")
        nodes = [
            *(literal >> 1 for literal in (*identity.old, *identity.new)),
            *chain.from_iterable(identity.blocks),
            *(move.node for move in identity.moves),
            *chain.from_iterable(move.leaves for move in identity.moves),
        ]
        nodes_exist = min(nodes, default=0) >= 0 and max(nodes, default=0) < node_count
        require_condition(nodes_exist, "an identity names a node that does not exist")


def _has_valid_offsets(steps: Steps) -> bool:
    term_count = len(steps.source)
    is_monotonic = are_in_range(steps.start, 0, term_count + 1) and are_in_range(
        np.diff(steps.start), 0, term_count + 1
    )
    return is_monotonic and steps.start[-1] == term_count == len(steps.weight)
