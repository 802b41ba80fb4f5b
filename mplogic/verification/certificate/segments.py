"""The segments of a derivation, in the compact form in which they are stored and saved."""

from typing import NamedTuple

import numpy as np

from mplogic.verification.certificate.identities import Identity
from mplogic.verification.certificate.steps import Steps

CompactIntegers = np.ndarray
"""An integer array of the narrowest signed dtype that holds its values."""


class InvalidProofError(Exception):
    """A derivation is malformed, or one of its steps could not be proved."""


class Claims(NamedTuple):
    """`Steps` without the preceding equations, and with each step's term count, `size`, instead of its start offset."""

    subject: CompactIntegers
    size: CompactIntegers
    threshold: CompactIntegers
    linear: CompactIntegers
    window: CompactIntegers
    source: CompactIntegers
    weight: CompactIntegers
    window_data: CompactIntegers


class Premise(NamedTuple):
    """The initial equations of a derivation: one for each node except the inputs, in node order."""

    size: CompactIntegers
    threshold: CompactIntegers
    source: CompactIntegers
    weight: CompactIntegers
    atomic_nodes: CompactIntegers
    """The source's nodes that `build_premise_equations` did not decompose. They serve only to recognize that source."""


class RewriteSegment(NamedTuple):
    """Steps, after which only the inputs, the ports and `retained_nodes` remain."""

    steps: Claims
    retained_nodes: CompactIntegers


class SpliceSegment(NamedTuple):
    """Two independent lists of steps that follow the same equations. See `splice_equations`."""

    first: Claims
    second: Claims
    from_second: CompactIntegers


class IdentitySegment(NamedTuple):
    """Steps, followed by identities whose new bits replace their old bits."""

    steps: Claims
    identities: list[Identity]


class RestatementSegment(NamedTuple):
    """New equations, whose outputs structural hashing shows to equal those of the nodes `units`.

    See `LinearForms` for `vetoes`.
    """

    units: CompactIntegers
    vetoes: bool
    equations: Premise


Segment = RewriteSegment | SpliceSegment | IdentitySegment | RestatementSegment


def count_steps(segment: Segment) -> int:
    return sum(len(field.subject) for field in segment if isinstance(field, Claims))


def narrow_integers(values: np.ndarray) -> CompactIntegers:
    """Return a copy of `values` in the narrowest signed dtype that holds them.

    >>> narrow_integers(np.array([-128, 127])).itemsize, narrow_integers(np.array([128])).itemsize
    (1, 2)
    """
    max_magnitude = max(int(values.max(initial=0)), ~int(values.min(initial=0)))
    return values.astype(np.min_scalar_type(~max_magnitude))


def pack_premise(equations: Steps, input_count: int, atomic_nodes: np.ndarray) -> Premise:
    """Return `equations` in compact form, without the empty equations of the inputs."""
    sizes, thresholds = np.diff(equations.start[input_count:]), equations.threshold[input_count:]
    return Premise(*map(narrow_integers, (sizes, thresholds, equations.source, equations.weight, atomic_nodes)))


def pack_claims(steps: Steps, first_step: int) -> Claims:
    """Return the steps from index `first_step` on, in compact form."""
    subject, start, threshold, linear, window, source, weight, window_data = steps
    step_fields = (
        subject[first_step:],
        np.diff(start[first_step:]),
        threshold[first_step:],
        linear[first_step:],
        window[first_step:],
    )
    return Claims(
        *map(narrow_integers, (*step_fields, source[start[first_step] :], weight[start[first_step] :], window_data))
    )


def append_claims(equations: Steps, claims: Claims) -> Steps:
    """Return `equations` followed by `claims`, without validating either."""
    end_offsets = equations.start[-1] + np.cumsum(claims.size, dtype=np.int64)
    fields = map(np.concatenate, zip(equations[:-1], claims._replace(size=end_offsets)[:-1], strict=True))
    return Steps(*fields, claims.window_data.astype(np.int64))  # type: ignore[call-arg]
