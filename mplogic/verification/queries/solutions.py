"""The result of `solve`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

import numpy as np

from mplogic.base.errors import InputError
from mplogic.verification.verdict import format_assignments

Status = Literal["found", "none", "undecided"]


@dataclass(frozen=True, eq=False)
class Solutions:
    """The inputs that meet a condition. It is true only if the status is "found", and iterates over `rows` as dicts."""

    status: Status
    """"none" is proved. "undecided" means that the search, the list or the count is incomplete."""
    method: str
    """How the status was reached, as a phrase that follows it, such as "by SAT"."""
    inputs: tuple[str, ...]
    rows: np.ndarray = field(repr=False)
    """The solutions as (rows, inputs) bits: one, or with `all=True` each in ascending order, and none for a count."""
    count: int | None = None
    """The exact number of solutions, if it was asked for or there are none."""
    outputs: Mapping[str, int] | None = None
    """The source's outputs at the solution, if one solution was asked for."""
    flipped: tuple[str, ...] | None = None
    """The inputs in which that solution differs from `near`, if it was given."""
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.status == "found"

    def __iter__(self) -> Iterator[dict[str, int]]:
        return (dict(zip(self.inputs, row.tolist(), strict=True)) for row in self.rows)

    def __int__(self) -> int:
        if self.count is None:
            raise InputError(f"there is no count: {self if self.status == 'undecided' else 'pass count=True'}")
        return self.count

    @property
    def assignment(self) -> dict[str, int] | None:
        """The first of `rows`, by input name, or None if there is none."""
        return next(iter(self), None)

    def __str__(self) -> str:
        if self.status != "found":
            return f"{'none: proved' if self.status == 'none' else 'undecided'} {self.method}"
        if self.count is not None:  # `Decimal` has no limit on the number of digits
            return f"found {Decimal(self.count):,f} solution{'s' * (self.count != 1)} {self.method}"
        lines = [f"found {self.method}"]
        if self.flipped is not None:
            lines.append(f"  flipped: {' '.join(self.flipped) or '(none)'}")
        for label, values in ("inputs: ", self.assignment), ("outputs:", self.outputs):
            lines.append(f"  {label} {format_assignments((values or {}).items())}")
        return "\n".join(lines)
