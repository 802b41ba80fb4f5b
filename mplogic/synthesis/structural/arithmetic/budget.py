"""The work limit of a search for arithmetic. One unit of work takes about a nanosecond."""

from mplogic.base.deadline import Deadline

_INITIAL_FRACTION, _INITIAL_WORK_PER_GATE = 1 / 2000, 1_500
_WORK_PER_SAVED_UNIT = 1e6


class AdaptiveBudget:
    """A work budget that starts at a small fraction of `max_work`, and grows with the units that the search saves."""

    def __init__(self, max_work: float, gate_count: int, deadline: Deadline) -> None:
        self.remaining_work = max_work
        """The unspent part of `max_work`, which bounds the work regardless of the savings."""
        self._earned_work, self._deadline = _INITIAL_FRACTION * max_work + _INITIAL_WORK_PER_GATE * gate_count, deadline

    @property
    def available_work(self) -> float:
        """The work that may be spent without further savings."""
        return min(self._earned_work, self.remaining_work)

    @property
    def has_work(self) -> bool:
        """Whether work is available and the deadline has not passed."""
        return self.available_work > 0 and not self._deadline.expired

    def consume_work(self, work: float) -> None:
        self.remaining_work -= work
        self._earned_work -= work

    def credit_savings(self, saved_units: float) -> None:
        self._earned_work += _WORK_PER_SAVED_UNIT * saved_units
