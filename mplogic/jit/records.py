"""Mutable records of integers for kernels, since the fields of a named tuple are immutable."""

import ctypes
from typing import Self


class Record(ctypes.Structure):
    """A subclass decorated with `@define_record` has a 64-bit integer field, initially 0, for each annotated name.

    >>> @define_record
    ... class Counts(Record):
    ...     units: int
    >>> counts = Counts(units=2)
    >>> counts.units += 1
    >>> counts.copy().units
    3
    """

    def copy(self) -> Self:
        return type(self).from_buffer_copy(self)


def define_record[RecordClass: type[Record]](record_class: RecordClass) -> RecordClass:
    """Give `record_class` a 64-bit integer field for each of its annotations."""
    record_class._fields_ = [(name, ctypes.c_int64) for name in record_class.__annotations__]
    return record_class
