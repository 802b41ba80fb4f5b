"""Read an answer key from any source, or from a file of samples."""

import warnings
from typing import Any

from mplogic import api, sources
from mplogic.base.errors import InputError, LimitError
from mplogic.base.messages import format_count
from mplogic.grading.answer_key import AnswerKey, Requirements
from mplogic.grading.logic_key import LogicKey


def read_key(key: Any, requirements: Requirements, reading: sources.ReadKeywords) -> AnswerKey:
    """Return the answer key for `key`. A table that is not a complete truth table is a list of samples."""
    try:
        source = api.read(key, **reading)
    except InputError as error:
        from mplogic.grading.sample_key import SampleKey
        from mplogic.sources.data import is_table, read_samples

        if key == "-" or not is_table(key, **reading):
            raise
        try:
            samples = read_samples(key, None, True, **reading)
        except LimitError:
            raise
        except InputError as sample_error:
            raise InputError(
                f"the key is neither samples ({sample_error.message}) nor a truth table: {error.message}",
                sample_error.place or error.place,
            ) from None
        note = f"the key is not a complete truth table, so it was read as {format_count(len(samples.rows), 'sample')}"
        warnings.warn(note, stacklevel=4)
        return SampleKey(samples, requirements)
    return LogicKey(source, requirements)
