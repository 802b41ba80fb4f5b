"""The result of an equivalence check."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

_MAX_PRINTED_OUTPUTS = 40


@dataclass(frozen=True)
class Verdict:
    """The result of `verify`: proved, different or undecided. It is true only if proved."""

    status: Literal["proved", "different", "undecided"]
    method: str
    """How the status was reached, as a phrase that follows it, such as "on all 8 rows"."""
    counterexample: Mapping[str, Any] | None = None
    """If different, a value for each input; for logic with delays, a tuple with a value for each step."""
    left: Mapping[str, Any] | None = None
    right: Mapping[str, Any] | None = None
    """Each side's outputs for the counterexample, in the same form and in pairs. None is a don't care."""
    notes: tuple[str, ...] = ()
    """Notes for the user, such as how the ports of the two sides were matched."""

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __str__(self) -> str:
        return "\n".join([f"{self.status} {self.method}", *self.format_difference()])

    def format_difference(self) -> Iterator[str]:
        """Yield lines with the counterexample and each side's outputs.

        Of many outputs, only the differing ones are listed.
        """
        if self.counterexample is None or self.left is None or self.right is None:
            return
        pairs = list(zip(self.left.items(), self.right.items(), strict=True))
        if len(pairs) > _MAX_PRINTED_OUTPUTS:
            pairs = [(left, right) for left, right in pairs if left[1] != right[1]]
        yield f"  input: {format_assignments(self.counterexample.items())}"
        yield f"  left:  {format_assignments(left for left, _ in pairs)}"
        yield f"  right: {format_assignments(right for _, right in pairs)}"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from mplogic.diagrams.notebook import build_mime_bundle

        return build_mime_bundle(self)


def format_assignments(values: Iterable[tuple[str, Any]]) -> str:
    """Format name and value pairs as `--set` accepts them, with one digit for each step."""

    def format_digits(value: Any) -> str:
        return (
            "".join(map(format_digits, value)) if isinstance(value, Sequence) else "-" if value is None else str(value)
        )

    return " ".join(f"{name}={format_digits(value)}" for name, value in values) or "(none)"
