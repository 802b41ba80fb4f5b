"""The report that a compile attaches to its net."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from mplogic.base.keywords import keep_annotations_unevaluated
from mplogic.net.costs import Costs, format_cost
from mplogic.synthesis.options import Options
from mplogic.verification.verdict import Verdict

if TYPE_CHECKING:
    from mplogic.spec.spec import Spec
    from mplogic.verification.certificate.saved_proof import SavedProof


class PassReport(NamedTuple):
    """The unit counts before and after one pass, and its duration."""

    name: str
    units_before: int
    units_after: int
    seconds: float


@keep_annotations_unevaluated
@dataclass(frozen=True)
class Report:
    """The verdict, costs and provenance of a compiled net."""

    verdict: Verdict
    """The check of the net against its source: proved or undecided, never different."""
    minimal: bool = False
    """True if it was proved that no net within the model and limits has fewer units."""
    reading: tuple[str, ...] = ()
    """Messages that state how the source text was interpreted."""
    notes: tuple[str, ...] = ()
    costs: Costs | None = None
    """The costs of the net. None until the compile has finished."""
    area: float | None = None
    """The total area of the cells. None unless the net was compiled for a library."""
    options: Options | None = None
    """The options with which the net was compiled."""
    passes: tuple[PassReport, ...] = ()
    """The passes that produced the net, in order."""
    proof_rejections: tuple[str, ...] = ()
    """The proof checker's reason for each rewrite that it rejected. The general verifier then proves the net."""
    derivation: SavedProof | None = field(default=None, repr=False, compare=False)
    """The rewrites and the retiming that prove the net. None if it was compared directly with the source."""
    is_derivation_discarded: bool = False
    """True if the rewrites were checked, but `derivation` is None because they were too many to keep."""
    partial_spec: Spec | None = field(default=None, repr=False, compare=False)
    """The source, if it has don't cares. The interactive page accepts any output on those."""

    def __str__(self) -> str:
        lines = [] if self.costs is None else [self.costs.size + self.size_suffix, self.costs.details]
        return "\n".join([*lines, self.proof_line])

    @property
    def size_suffix(self) -> str:
        """The text that follows the size in the summary: the area and the claim of minimality."""
        area = "" if self.area is None else f", area {format_cost('area', self.area)}"
        return area + "; minimal: no net has fewer units" * bool(self.minimal and self.costs and self.costs.units)

    @property
    def proof_line(self) -> str:
        if self.verdict:
            return f"proved equal to the source {self.verdict.method}"
        return f"not proved: the comparison with the source is {self.verdict}"
