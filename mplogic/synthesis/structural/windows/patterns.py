"""The input patterns of simulation signatures, and the solver's limit. Both adapt to the network, across passes."""

from typing import NamedTuple

import numpy as np

from mplogic.graph.bits import create_input_words
from mplogic.graph.graph import Integers
from mplogic.jit.records import Record, define_record

_MAX_EXHAUSTIVE_INPUTS = 12
_MIN_CONFLICT_LIMIT, _INITIAL_CONFLICT_LIMIT, _MAX_CONFLICT_LIMIT = 100, 400, 1_000
_MAX_WASTED_FRACTION, _MAX_WASTED_WORK_PER_WORD = 0.1, 5e5
"""The patterns double if unproved steps take more than both limits of a time slice."""
_MAX_WORDS, _MAX_SIGNATURE_WORDS = 128, 1 << 21
"""The maximum number of words for one node, which must fit a window's table, and for all nodes."""


@define_record
class SolverHistory(Record):
    conflict_limit: int
    """The solver's limit for one step."""
    wasted_work: int
    """The solver's work on steps that it did not prove, since the last `adapt_patterns`."""


class Patterns(NamedTuple):
    value: Integers
    """The patterns, indexed by input and word."""
    pinned: Integers
    """The bits that a counterexample needs. Many share a pattern, since each needs few of the inputs."""
    is_exhaustive: bool
    """Whether the patterns are all input rows, so that signatures are truth tables and need no solver."""
    history: SolverHistory

    def copy(self) -> Patterns:
        return Patterns(self.value.copy(), self.pinned.copy(), self.is_exhaustive, self.history.copy())


def wrap_patterns(value: Integers, is_exhaustive: bool = False) -> Patterns:
    """Return the patterns `value`, with no counterexample."""
    return Patterns(value, np.zeros_like(value), is_exhaustive, SolverHistory(conflict_limit=_INITIAL_CONFLICT_LIMIT))


def create_patterns(input_count: int, word_count: int, seed: int = 0) -> Patterns:
    """Return all rows if `input_count` is small, else `word_count` random words, some biased towards 0 or 1."""
    if input_count <= _MAX_EXHAUSTIVE_INPUTS:
        return wrap_patterns(np.ascontiguousarray(create_input_words(input_count)).view(np.int64), is_exhaustive=True)
    random = np.random.default_rng(seed).integers(-1 << 63, 1 << 63, (3, input_count, word_count))
    value = random[0]
    value[:, 1::8] &= (random[1] & random[2])[:, 1::8]
    value[:, 2::8] |= (random[1] | random[2])[:, 2::8]
    return wrap_patterns(value)


def adapt_patterns(patterns: Patterns, work: int, node_count: int) -> Patterns:
    """Return `patterns`, or twice as many if they suggested too many false steps during the last `work`."""
    input_count, word_count = patterns.value.shape
    wasted_work, patterns.history.wasted_work = patterns.history.wasted_work, 0
    is_wasteful = wasted_work > max(_MAX_WASTED_FRACTION * work, _MAX_WASTED_WORK_PER_WORD * word_count)
    if not is_wasteful or 2 * word_count > _MAX_WORDS or 2 * word_count * node_count > _MAX_SIGNATURE_WORDS:
        return patterns
    added = create_patterns(input_count, word_count, seed=word_count)
    return patterns._replace(
        value=np.hstack([patterns.value, added.value]), pinned=np.hstack([patterns.pinned, added.pinned])
    )


def adapt_conflict_limit(history: SolverHistory, remaining_conflicts: int) -> None:
    """Lower the limit after a query that exceeded it, and raise it twice as fast after one that needed half of it."""
    limit = history.conflict_limit
    if remaining_conflicts < 0:
        history.conflict_limit = max(limit - limit // 32, _MIN_CONFLICT_LIMIT)
    elif 2 * remaining_conflicts < limit:
        history.conflict_limit = min(limit + limit // 16, _MAX_CONFLICT_LIMIT)
