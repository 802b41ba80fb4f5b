"""Equivalence checking."""

import os
from typing import TYPE_CHECKING, Any, Unpack

from mplogic.base.deadline import Deadline
from mplogic.base.keywords import READING_OPTIONS, accept_keywords

if TYPE_CHECKING:
    from mplogic.net.net import Net
    from mplogic.sources import ReadKeywords
    from mplogic.synthesis.options import Effort
    from mplogic.verification.verdict import Verdict


@accept_keywords(READING_OPTIONS)
def verify(
    left: Any,
    right: Any,
    *,
    proof: str | os.PathLike[str] | Net | None = None,
    effort: Effort = "normal",
    time_limit: float | None = None,
    **reading: Unpack[ReadKeywords],
) -> Verdict:
    """Compare two sources. The verdict is true only if they were proved equal.

    Args:
        left: Any source that `read` accepts.
        right: The source to compare it with.
        proof: The `.proof` file that was saved with the net `left`, or the compiled net itself. It is checked, never
            trusted. If it does not apply, the verdict is not "proved" and gives the reason.
        effort: The proof budget: "fast", "normal" or "high".
        time_limit: Seconds after which the verdict is "undecided".
        **reading: The keywords of `read`.

    >>> bool(verify("~(a & b)", "~a | ~b"))
    True
    >>> dict(verify("a | b", "a ^ b").counterexample)
    {'a': 1, 'b': 1}
    """
    from mplogic import sources
    from mplogic.verification import equivalence

    deadline = Deadline(time_limit)
    left, right, outputs = sources.read_pair(left, right, **reading)
    sides = left, right
    if proof is None:
        return equivalence.verify_equivalence(*sides, outputs=outputs, effort=effort, time_limit=deadline)
    from mplogic.formats.native.proof import load_proof
    from mplogic.verification.proof_replay import compute_proof_limit, verify_by_proof

    loaded_proof = load_proof(proof, compute_proof_limit(sides))
    return verify_by_proof(*sides, loaded_proof, outputs, effort, deadline)
