"""Measuring a cache, and what the checkpoint service makes of the result."""

import itertools
import random
from bisect import bisect_left

import pytest

from seaway.cache.marks import Mark, Tally, bytes_after, refined
from seaway.model.base import Problem
from seaway.model.messages import CacheReport, PinGrant, PinRelease
from seaway.model.public import EventType
from seaway_checkpoint.checkpoints import Checkpoints
from seaway_checkpoint.state import Measure, Measured, Trim, Warn
from tests.unit.driver import Driver, sent
from tests.unit.samples import job
from tests.unit.test_checkpoints import ack, pin
from tests.unit.test_jobs import World

CAP, STEP, PATIENCE_S, GRACE_S = 32_000, 1000, 20, 300


class Log:
    """A cache's records, of which some offsets have none."""

    def __init__(self):
        self.records, self.low, self.looks = [Mark(0, 0)], 0, 0

    def append(self, size, skipped=1):
        last = self.records[-1]
        self.records.append(Mark(last.offset + skipped + 1, last.written_bytes + size))

    def find(self, offset):
        self.looks += 1
        return self.records[bisect_left(self.records, (max(offset, self.low),))]

    def measure(self, known=()):
        return refined(known, self.find(0), self.records[-1], STEP, CAP, self.find)


class Source:
    """The checkpoint service with one cache."""

    def __init__(self, *pipelines, grace_s=GRACE_S):
        self.driver, self.log = Driver(Checkpoints(grace_s, 0, CAP, PATIENCE_S)), Log()
        self.serials, self.warnings, self.logged, self.marks = itertools.count(1), {}, [], ()
        for pipeline in pipelines:
            self.hold(pipeline, 0)

    @property
    def end(self):
        return self.log.records[-1].offset

    @property
    def size(self):
        return bytes_after(self.log.records, self.log.low)

    def hold(self, pipeline, offset=None, topic_id="t"):
        request = pin(pipeline, topic_id=topic_id).but(serial=next(self.serials), offset=offset, job_name=pipeline)
        (grant,) = sent(self.driver.handle("s", request), PinGrant)
        return grant

    def advance(self, pipeline, offset, oldest=None):
        message = ack(next(self.serials), offset, pipeline)
        self.driver.handle(
            "s", message.but(oldest_cursor=message.cursor.but(offset=offset if oldest is None else oldest))
        )

    def write(self, size, *followers):
        for _ in range(size // 100):
            self.log.append(100)
        for pipeline in followers:
            self.advance(pipeline, self.end)

    def wait(self, seconds):
        for _ in range(seconds):
            self.carry_out(self.driver.tick(after_s=1))

    def carry_out(self, decision):
        for report in sent(decision, CacheReport):
            self.warnings.setdefault(report.pipeline, []).append(report.warning and report.warning.cause)
        for effect in decision.effects:
            if isinstance(effect, Measure):
                self.marks = self.log.measure(self.marks)
                self.carry_out(self.driver.handle("s", Measured("t", self.marks)))
            elif isinstance(effect, Trim):
                assert effect.topic_id == "t"
                self.log.low = max(self.log.low, effect.keep_from)
            elif isinstance(effect, Warn):
                self.logged.append(effect.text)


def test_a_new_writer_goes_on_counting_and_records_without_a_key_count_nothing():
    first = Mark.of(7, Tally().key_for(b"x" * 1000))
    second = Mark.of(9, Tally(first).key_for(b"x" * 1000))
    assert 1000 < first.written_bytes < 1200
    assert second.written_bytes == 2 * first.written_bytes
    assert Mark.of(3, None) == Mark(3, 0)


@pytest.mark.parametrize("seed", range(12))
def test_few_marks_tell_what_follows_any_offset_to_within_a_step(seed):
    rng, log, marks = random.Random(seed), Log(), ()
    for _ in range(15):
        for _ in range(rng.choice([0, 1, 5, 200])):
            log.append(rng.choice([5, 5, 100, rng.randrange(3 * STEP)]), rng.choice([0, 1, 1, rng.randrange(40)]))
        log.low = rng.choice([log.low, rng.randint(log.low, log.records[-1].offset)])
        marks = log.measure(marks)
        assert (marks[0], marks[-1], list(marks)) == (log.find(0), log.records[-1], sorted(set(marks)))
        assert sum(bytes_after(marks, mark.offset) <= CAP for mark in marks) <= 2 * CAP // STEP + 2
        for record in log.records[log.records.index(marks[0]) :]:
            true, told = bytes_after(log.records, record.offset), bytes_after(marks, record.offset)
            assert min(true - STEP, CAP) <= told <= true


def test_a_cache_that_grows_slowly_costs_hardly_a_look():
    log = Log()
    for _ in range(1000):
        log.append(30)
    marks, log.looks = log.measure(), 0
    for _ in range(100):
        log.append(30)
        marks = log.measure(marks)
    assert log.looks == 100  # For the first record.


def test_a_laggard_is_named_at_each_stage_once_and_loses_its_place_only_after_the_patience():
    source = Source("fast", "slow")
    for size in (15_000, 3000, 9000, 7000):
        source.write(size, "fast")
        source.wait(PATIENCE_S)
    assert source.log.low == 0
    source.wait(6)
    stages = "over 50%", "over 80%", "loses its place in 22 s", "marked for a re-sync"
    assert list(source.warnings) == ["slow"]
    for warning, line, words in zip(source.warnings["slow"], source.logged, stages, strict=True):
        assert "The job 'slow'" in warning and words in warning and line.startswith(warning)
    assert CAP - STEP <= source.size <= CAP
    source.wait(2 * GRACE_S)
    source.driver.restart()
    assert source.hold("slow").lost_before == source.log.low == source.end
    assert source.hold("slow", source.end).lost_before == 0
    source.wait(2)
    assert source.warnings["slow"][4:] == [None]


def test_a_reader_that_catches_up_in_time_keeps_its_place_and_a_restart_renews_the_patience():
    source = Source("p")
    source.write(3 * CAP)
    source.wait(PATIENCE_S)
    source.carry_out(source.driver.restart())
    source.wait(PATIENCE_S)
    assert source.log.low == 0
    source.advance("p", source.end)
    source.wait(2)
    assert source.size <= CAP
    assert (source.hold("p").lost_before, source.warnings["p"][1:]) == (0, [None])


def test_a_reader_that_hovers_at_a_threshold_is_warned_once():
    source = Source("p")
    source.write(17_000)
    for behind in (170, 150) * 5:
        source.write(2000)
        source.advance("p", source.log.records[-behind].offset)
        source.wait(2)
    assert len(source.warnings["p"]) == 1


def test_the_live_tables_keep_their_place_when_a_copy_beside_them_has_lost_its_own():
    source = Source("p", grace_s=0)
    source.write(2 * CAP)
    source.advance("p", place := source.log.records[-50].offset, oldest=0)
    source.wait(3 * PATIENCE_S)
    assert 0 < source.hold("p").lost_before <= source.log.low == place


def test_a_restored_target_moves_its_pin_back_and_is_told_what_is_gone():
    source = Source("p")
    source.write(1000, "p")
    first = source.end
    source.wait(GRACE_S + 2)
    source.write(1000, "p")
    source.wait(GRACE_S - 10)
    assert (source.hold("p", first + 2).kept_from, source.log.low) == (first, first)
    source.wait(2 * GRACE_S)
    assert source.log.low == first + 2


def test_a_pin_in_a_replaced_topic_does_not_lift_the_cap():
    source = Source()
    source.hold("failed", 5, topic_id="old")
    source.hold("p", 0)
    source.write(2 * CAP, "p")
    source.wait(4)
    assert source.size <= CAP


@pytest.mark.parametrize("seed", range(12))
def test_no_reader_is_passed_untold_or_early_and_the_cap_holds(seed):
    rng = random.Random(seed)
    source = Source("p0", grace_s=rng.choice([0, 30, GRACE_S]))
    places, stalled, within_cap_at = {"p0": 0}, set(), {}
    for number in range(1, 250):
        chance, pipeline = rng.random(), rng.choice(sorted(places))
        source.write(rng.choice([0, 300, 3000, 40_000 * (chance < 0.05)]))
        if chance < 0.03:
            places[f"p{number}"] = source.end
            assert source.hold(f"p{number}", source.end).kept_from <= source.end
        elif chance < 0.04 and len(places) > 1:
            source.driver.handle("s", PinRelease(pipeline=pipeline))
            del places[pipeline]
        elif chance < 0.06:
            source.carry_out(source.driver.restart())
        elif chance < 0.11:
            stalled ^= {pipeline}
        for pipeline in sorted(places.keys() - stalled):
            if places[pipeline] < source.log.low:
                assert source.hold(pipeline).lost_before > places[pipeline]
                places[pipeline] = source.end
                source.hold(pipeline, source.end)
            elif rng.random() < 0.7:
                places[pipeline] = rng.randint(places[pipeline], source.end)
                source.advance(pipeline, places[pipeline])
        low = source.log.low
        source.wait(rng.choice([2, 4]))
        for pipeline, place in places.items():
            if bytes_after(source.log.records, place) <= CAP:
                within_cap_at[pipeline] = source.driver.now
            if low <= place < source.log.low:
                assert source.driver.now - within_cap_at.get(pipeline, 0) >= PATIENCE_S
                assert "loses its place" in source.warnings[pipeline][-2]
                assert "marked for a re-sync" in source.warnings[pipeline][-1]
    source.wait(PATIENCE_S + 8)
    assert source.size <= CAP + STEP


def test_the_coordinator_shows_the_newest_warning_until_the_pipeline_ends(settings):
    world = World(settings)
    world.do("submit", definition=job(streaming=True))
    pipeline = world.plans()[0].id
    world.do("pause")

    def tell(number, cause):
        report = CacheReport(pipeline=pipeline, number=number, warning=cause and Problem(cause=cause))
        events = [send.message for send in world.deliver((world.jobs, "orders", report)).sends]
        world.settle()
        return [event.type for event in events if hasattr(event, "type")], world.status["orders"].warnings

    assert tell(2, "Half.") == ([EventType.PROBLEM], [Problem(cause="Half.")])
    world.jobs.restart()
    assert tell(1, None) == tell(2, "Half.") == ([], [Problem(cause="Half.")])
    assert tell(3, None) == ([EventType.NOTE], [])
    tell(4, "Over.")
    world.do("cancel")
    assert tell(5, "Cut off.") == ([], [])
