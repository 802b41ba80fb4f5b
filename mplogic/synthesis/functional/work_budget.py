"""The budget of a search. Work is counted instead of timed, so that a source gives the same net on every run."""

from collections.abc import Iterator
from contextlib import contextmanager

from mplogic.base.deadline import Deadline

WORK_PER_SECOND = 1e6
"""The work that takes about one second."""


class WorkBudget:
    """The remaining work, in approximate microseconds, and the deadline that can end it early."""

    def __init__(self, amount: float, deadline: Deadline) -> None:
        self.remaining = amount
        self._reserved = 0.0
        self.deadline = deadline

    @property
    def is_exhausted(self) -> bool:
        return self.remaining <= self._reserved or self.deadline.expired

    @contextmanager
    def limit_to(self, amount: float) -> Iterator[None]:
        """Treat the budget as exhausted, within this context, once `amount` more work has been consumed."""
        previous_reserve, self._reserved = self._reserved, max(self._reserved, self.remaining - amount)
        yield
        self._reserved = previous_reserve
