"""The result of a synthesis method: a net, and any evidence that shortens its final check."""

from typing import TYPE_CHECKING, NamedTuple

from mplogic.synthesis.indexed_net import IndexedNet
from mplogic.synthesis.report import PassReport
from mplogic.verification.verdict import Verdict

if TYPE_CHECKING:
    from mplogic.verification.certificate.checker import Proof


class SynthesisResult(NamedTuple):
    net: IndexedNet
    verdict: Verdict | None = None
    """The verifier's verdict on `net`, or None if it has not been verified yet."""
    proof: Proof | None = None
    proof_nodes: tuple[int, ...] = ()
    """For each unit of `net`, the corresponding node of `proof`."""
    passes: tuple[PassReport, ...] = ()
