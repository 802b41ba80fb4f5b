"""Input scaling for training. The learned net stores the same scaling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mplogic.base.option_validation import check_choice
from mplogic.learning.history import MAX_TABLE_SAMPLES
from mplogic.learning.samples import Samples, generate_chunks
from mplogic.net.coding import Scaling

_MAX_REPORTED_INPUTS = 6


class Scaler(NamedTuple):
    """Maps each input `x` to `(x - offset) / scale`."""

    offsets: np.ndarray
    scales: np.ndarray

    def scale_rows(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.offsets) / self.scales

    def to_scalings(self, names: Sequence[str]) -> dict[str, Scaling]:
        """Return the `Scaling` of each input in `names`, omitting those that are unchanged."""
        scalings = map(Scaling, self.offsets.tolist(), self.scales.tolist())
        return {name: scaling for name, scaling in zip(names, scalings, strict=True) if scaling != Scaling()}

    def format_description(self, names: Sequence[str]) -> str | None:
        """Return a sentence that describes the scaling of the inputs `names`, or None if there is none.

        >>> print(make_bipolar_scaler(0, 1, 2).format_description(["a", "b"]))
        The inputs were recoded: training read 0 as -1, that is each input x as 2*x - 1.
        """
        scalings = self.to_scalings(names)
        if not scalings:
            return None
        if set(scalings.values()) == {Scaling(0.5, 0.5)} and len(scalings) == len(names):
            return "The inputs were recoded: training read 0 as -1, that is each input x as 2*x - 1."
        descriptions = [
            f"{name} as ({name} {'+' if offset < 0 else '-'} {abs(offset):.6g}) / {scale:.6g}"
            for name, (offset, scale) in scalings.items()
        ]
        suffix = ", and so on" * (len(descriptions) > _MAX_REPORTED_INPUTS)
        return f"The inputs were recoded: training read {', '.join(descriptions[:_MAX_REPORTED_INPUTS])}{suffix}."


def make_identity_scaler(input_count: int) -> Scaler:
    return Scaler(np.zeros(input_count), np.ones(input_count))


def fit_standard_scaler(rows: np.ndarray) -> Scaler:
    """Return the scaler that gives each column of `rows` mean 0 and variance 1. A constant column is only shifted."""
    mean, mean_square = np.zeros((2, rows.shape[1]))
    for chunk in generate_chunks(rows):
        shifted = rows[chunk] - rows[0]  # Exactly 0 for a constant column.
        mean += np.ones(len(shifted)) @ shifted / len(rows)
        mean_square += np.einsum("ij,ij->j", shifted, shifted) / len(rows)
    deviation = np.sqrt(np.maximum(mean_square - mean**2, 0))
    return Scaler(rows[0] + mean, np.where(deviation > 0, deviation, 1))


def choose_scaler(samples: Samples, scale: bool | str, has_initial_values: bool, bias: bool = True) -> Scaler:
    """Return the standard scaler if `scale` is true, else the identity.

    "auto" standardises real inputs, unless `has_initial_values` is true or the problem is small enough to calculate by
    hand. Without a `bias` the inputs are not centred, since an offset would act as one.
    """
    check_choice(scale, "scale", ("auto", True, False))
    if scale == "auto":
        spans = np.ptp(samples.rows[:MAX_TABLE_SAMPLES], axis=0)
        is_small_problem = (
            len(samples.rows) <= MAX_TABLE_SAMPLES
            and abs(samples.rows).max() <= 10
            and spans[spans > 0].min(initial=1) >= 0.1
        )
        scale = not (has_initial_values or is_small_problem or samples.domain != "real")
    scaler = fit_standard_scaler(samples.rows) if scale else make_identity_scaler(len(samples.inputs))
    return scaler if bias else scaler._replace(offsets=np.zeros(len(samples.inputs)))


def make_bipolar_scaler(low: float, high: float, input_count: int) -> Scaler:
    """Return the scaler that maps `low` to -1 and `high` to 1."""
    return Scaler(np.full(input_count, (low + high) / 2), np.full(input_count, (high - low) / 2))
