import signal
import time

import pytest

from mplogic.base import deadline
from mplogic.base.deadline import Deadline
from mplogic.jit.threads import map_in_parallel


@pytest.fixture
def advance_clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(deadline, "clock", type(deadline.clock)())
    return lambda seconds: now.__setitem__(0, now[0] + seconds)


def test_a_child_expires_with_its_parent_and_proofs_get_an_equal_grace_period(advance_clock):
    with Deadline(10).make_current():
        advance_clock(4)
        short, long = Deadline(1), Deadline(100)
    assert long.remaining_seconds == 6
    advance_clock(2)
    assert short.expired and not long.expired
    advance_clock(13)
    assert long.expired and not short.overdue
    advance_clock(2)
    assert long.overdue and short.overdue and not deadline.get_current_deadline().expired


def test_paused_time_does_not_count_against_the_deadline(advance_clock):
    limit = Deadline(2)
    with deadline.clock.pause_time():
        advance_clock(10)
        with deadline.clock.pause_time():
            advance_clock(10)
        assert not limit.expired
    advance_clock(1)
    assert limit.remaining_seconds == 1


def test_one_ctrl_c_ends_every_search_of_a_job_and_a_second_quits():
    with Deadline().make_current():
        with Deadline().catch_interrupt():
            signal.raise_signal(signal.SIGINT)
        later = Deadline()
        assert later.expired and not later.overdue
        with pytest.raises(KeyboardInterrupt), later.catch_interrupt():
            signal.raise_signal(signal.SIGINT)


def test_a_background_thread_inherits_the_deadline():
    with Deadline().make_current() as job:
        assert map_in_parallel(lambda _: deadline.get_current_deadline(), 0, 1) == (job, job)
