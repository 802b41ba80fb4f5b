"""Training data: rows of numbers, and one or more columns of labels or target values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.graph.bits import create_input_words, unpack_bits
from mplogic.spec.spec import Source

_MAX_MAGNITUDE = 1e150
"""The bound on values that keeps their squares from overflowing."""


class EncodedLabels(NamedTuple):
    """A column as its sorted distinct `labels` and, in `codes`, the index of each sample's label."""

    labels: np.ndarray
    codes: np.ndarray


def _encode_labels(column: np.ndarray) -> EncodedLabels:
    labels = np.array(sorted(set(column.tolist())), object) if column.dtype == object else np.unique(column)
    return EncodedLabels(labels, np.searchsorted(labels, column))


@dataclass(frozen=True, eq=False)
class Samples:
    inputs: Sequence[str]
    rows: np.ndarray
    """The input values, as floats of shape (samples, inputs)."""
    outputs: Sequence[str]
    columns: Sequence[np.ndarray]
    """For each output, the label or target value of each sample."""
    format_location: Callable[[int], str] = field(default="row {}".format)
    """Maps a sample index to its location in messages."""
    care_mask: np.ndarray | None = None
    """The mask of shape (outputs, samples) that is false for don't cares, or None if there are none."""

    def __post_init__(self) -> None:
        if not self.rows.size:
            raise InputError(
                f"learning needs at least one input and one sample, got {len(self.inputs)} and {len(self.rows)}"
            )
        numeric_blocks = [(self.inputs, self.rows)]
        numeric_blocks += [
            ([n], c[:, None]) for n, c in zip(self.outputs, self.columns, strict=True) if c.dtype.kind == "f"
        ]
        for names, values in numeric_blocks:
            if not float(np.einsum("ij,ij->", values, values, dtype=float)) < _MAX_MAGNITUDE**2:
                row, column = divmod(int(abs(values).argmax()), len(names))  # argmax treats NaN as the maximum.
                value = values[row, column]
                problem = "is missing (NaN)" if np.isnan(value) else f"is {value}, which is too large"
                raise InputError(f"{self.format_location(row)}: the value of {names[column]!r} {problem}")

    @cached_property
    def domain(self) -> str:
        """The `Net.domain` of the input values."""
        for name, low in ("binary", 0), ("bipolar", -1):
            if all(((part == low) | (part == 1)).all() for part in (self.rows[:16], self.rows)):
                return name
        return "real"

    @cached_property
    def classes(self) -> list[EncodedLabels]:
        """The encoded labels of each column. Raises `InputError` if all samples have the same labels."""
        encoded = [_encode_labels(column) for column in self.columns]
        if all(len(labels) == 1 for labels, _ in encoded):
            label, last_location = (
                ", ".join(str(labels[0]) for labels, _ in encoded),
                self.format_location(len(self.rows) - 1),
            )
            raise InputError(
                f"there is only one class: from {self.format_location(0)} to {last_location}, every label is {label}"
            )
        for index, (labels, _) in enumerate(encoded):
            if len(labels) == 1 and labels[0] in (0, 1):  # A constant bit still gets an output.
                encoded[index] = EncodedLabels(np.array([0, 1], labels.dtype), self.columns[index].astype(int))
        return encoded

    @cached_property
    def first_equal(self) -> np.ndarray:
        """For each sample, the index of the first sample with the same inputs."""
        hashes = np.empty(len(self.rows), np.uint64)
        factors = np.random.default_rng(0).integers(1 << 64, size=len(self.inputs), dtype=np.uint64)
        for chunk in generate_chunks(self.rows):
            words = (self.rows[chunk] + 0.0).view(np.uint64)  # Adding 0 normalizes -0.
            hashes[chunk] = (
                words ^ words >> np.uint64(32)
            ) @ factors  # Integer-valued floats differ only in their high bits.
        if np.diff(np.sort(hashes)).all():
            return np.arange(len(hashes))
        row_bytes = np.ascontiguousarray(self.rows + 0.0).view(f"V{8 * len(self.inputs)}").ravel()
        _, first, group = np.unique(row_bytes, return_index=True, return_inverse=True)
        return first[group]

    def get_care_indices(self, output: int) -> np.ndarray:
        """Return the indices of the samples that are not don't cares for the output with the index `output`."""
        return np.arange(len(self.rows)) if self.care_mask is None else np.flatnonzero(self.care_mask[output])

    def find_contradiction(self) -> str | None:
        """Return a message that names two samples with equal inputs and different labels, or None."""
        for index, (labels, codes) in enumerate(self.classes):
            differs = codes != codes[self.first_equal]
            if self.care_mask is not None:
                differs &= self.care_mask[index] & self.care_mask[index, self.first_equal]
            if differs.any():
                second = int(differs.argmax())
                first = int(self.first_equal[second])
                suffix = f" ({differs.sum():,} samples contradict an earlier one)" * int(differs.sum() > 1)
                return (
                    f"{self.format_location(first)} and {self.format_location(second)} have equal inputs but "
                    f"different labels, "
                    f"{labels[codes[first]]} and {labels[codes[second]]}, so no net gets both right{suffix}"
                )
        return None

    def describe_sample(self, row: int) -> str:
        """Return the location of sample `row`, and its inputs if they are few and not part of the location."""
        location = self.format_location(row)
        if "=" in location or len(self.inputs) > 8:
            return location
        return f"{location} ({', '.join(f'{value:.10g}' for value in self.rows[row])})"


def generate_chunks(rows: np.ndarray) -> Iterator[slice]:
    """Yield slices of `rows` that fit the CPU cache, so that several passes over each cost little more than one."""
    size = max(16_000 // rows.shape[1], 16)
    return (slice(first, first + size) for first in range(0, len(rows), size))


def make_truth_table_samples(source: Source) -> Samples:
    """Return the rows of the truth table of the Boolean `source` as samples.

    >>> import mplogic
    >>> make_truth_table_samples(mplogic.read("a & b")).columns[0].tolist()
    [0, 0, 0, 1]
    """
    from mplogic.simulation.evaluate import compute_truth_table

    limits.check_limit(len(source.inputs), limits.LEARNED_TABLE_INPUTS, "inputs for learning from a truth table")
    table, row_count = compute_truth_table(source), 1 << len(source.inputs)
    bits = unpack_bits(create_input_words(len(table.inputs)), row_count).T
    care_mask = None if table.dont_care is None else unpack_bits(table.dont_care, row_count) == 0

    def format_location(row: int) -> str:
        return " ".join(f"{name}={bit}" for name, bit in zip(table.inputs, bits[row], strict=True))

    rows = np.ascontiguousarray(bits, float)
    return Samples(
        table.inputs, rows, table.outputs, list(unpack_bits(table.packed, row_count)), format_location, care_mask
    )
