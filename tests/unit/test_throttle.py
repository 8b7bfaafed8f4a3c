"""The account behind read limits, and the size of a stream's steps."""

import pytest

from seaway.model.plans import ReadLimit
from seaway_worker import throttle as module
from seaway_worker.streams.pace import Pace
from seaway_worker.streams.standing import Step
from seaway_worker.throttle import Throttle


class Clock:
    now = 100.0

    def monotonic(self):
        return self.now


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(module, "time", clock := Clock())
    return clock


@pytest.mark.parametrize(
    ("limit", "seconds"), [(ReadLimit(rows_per_s=100), 10), (ReadLimit(rows_per_s=100, bytes_per_s=1000), 50)]
)
def test_the_stricter_limit_sets_the_time_however_long_the_work_between_takes(clock, limit, seconds):
    throttle = Throttle(limit)
    for _ in range(100):
        clock.now += throttle.book(10, 500) + 0.05
    assert clock.now - 100 == pytest.approx(seconds, rel=0.01)


def test_a_pause_earns_no_burst_and_a_new_limit_cancels_the_debt(clock):
    throttle = Throttle(ReadLimit(rows_per_s=10))
    throttle.book(1, 0)
    clock.now += 3600
    assert throttle.book(100, 0) == pytest.approx(9.5)
    throttle.change(ReadLimit(rows_per_s=100))
    assert throttle.book(100, 0) == pytest.approx(1)


def test_steps_shrink_for_a_slow_sink_and_grow_again():
    pace = Pace(Throttle(ReadLimit()))
    longest = pace.stretch_bytes
    for bytes_per_s, expected in ((100_000, 800_000), (10**9, longest)):
        for _ in range(10):
            size = pace.stretch_bytes
            pace.learn(Step(None, behind=True, read_rows=size // 100, read_bytes=size), size / bytes_per_s)
        assert pace.stretch_bytes == pytest.approx(expected, rel=0.01)
