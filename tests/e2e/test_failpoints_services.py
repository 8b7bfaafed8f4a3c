"""Capture and the control services are stopped at each of their writes, under a table without a key."""

import contextlib
import os
import signal

import pytest
from confluent_kafka import TopicPartition

from seaway.bus.admin import Admin
from seaway.bus.clients import new_consumer
from seaway.bus.topics import Topic
from seaway.failpoints import Mode, Point
from seaway.model.public import EventType, JobState
from seaway.runtime.layout import Layout
from seaway.runtime.supervisor import State
from seaway.storage.archive import Archive, present_life
from seaway.storage.manifests import checkpoint_numbers, last_good
from seaway.storage.stores import open_store
from tests.support.failpoints import breaking
from tests.support.marks import ALL_MARKS, MARKS, assert_marks_in, assert_marks_in_lake, mark, marking, recover
from tests.support.tables import BINS
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow
OPENING = (Point.SLOT_PUBLICATION, Point.SLOT_CREATE, Point.CACHE_CREATE, Point.CACHE_START, Point.SLOT_PUBLISH)
READING = (Point.CACHE_APPEND, Point.CACHE_MARK, Point.SOURCE_CONFIRM)
CLOSING = (Point.SLOT_DROP, Point.CACHE_DELETE)
CONTROL = (Point.CONTROL_COMMIT, Point.CONTROL_SEND)
TIDYING = (Point.MANIFEST_WRITE, Point.MANIFEST_PRUNE, Point.CACHE_TRIM)


def await_calm(lab, *services):
    """The local cluster waits ever longer before it restarts a service that keeps dying."""
    wait_for(lambda: all(State.read(Layout(lab.settings.home)).failures[name] < 2 for name in services))


def first_offset(lab, topic):
    with contextlib.closing(new_consumer(lab.settings, {})) as consumer:
        return consumer.get_watermark_offsets(TopicPartition(topic, 0), 30)[0]


def assert_nothing_left(lab, cache):
    assert lab.source.traces() == []
    assert Admin(lab.settings).topic_id(cache) is None


@breaking((*OPENING, Point.SLOT_TRIGGER, *READING, Point.SLOT_UNPUBLISH, *CLOSING))
def test_a_capture_loses_and_leaves_nothing(lab, failpoints, points, mode):
    lab.source.run(MARKS, BINS)
    await_calm(lab, "capture")
    failpoints.arm_all(OPENING, mode)
    failpoints.arm(Point.SLOT_TRIGGER, mode, "on")
    with marking(lab):
        lab.submit(tables=["marks"])
        failpoints.await_fired(*OPENING, Point.SLOT_TRIGGER)
        recover(lab)
        lab.submit("other", tables=["bins"])
        recover(lab, "other")
        await_calm(lab, "capture")
        for point in READING:
            failpoints.arm(point, mode, "data" * (point is Point.SOURCE_CONFIRM))
            failpoints.await_fired(point)
        failpoints.arm(Point.SLOT_UNPUBLISH, mode)
        lab.client.delete("other")
        failpoints.await_fired(Point.SLOT_UNPUBLISH)
        wait_for(lambda: len(lab.client.jobs()) == 1)
    assert_marks_in(lab, lab.target)
    assert lab.source.rows("SELECT tablename FROM pg_publication_tables") == [("marks",)]

    cache = lab.cache().name
    failpoints.arm_all(CLOSING, mode)
    lab.client.delete(lab.name)
    failpoints.await_fired(*CLOSING)
    wait_for(lambda: not lab.client.jobs())
    assert_nothing_left(lab, cache)


@breaking((*CONTROL, *TIDYING, Point.MANIFEST_REMOVE, Point.ARCHIVE_WRITE))
def test_control_services_decide_once_and_files_get_every_row_once(lab, failpoints, points, mode, tmp_path):
    def strike(point, *words):
        failpoints.arm(point, mode, *words)
        failpoints.await_fired(point)

    lab.source.run(MARKS)
    store, admin = open_store(lab.settings), Admin(lab.settings)
    await_calm(lab, "coordinator", "checkpoint")
    with marking(lab):
        failpoints.arm(Point.CONTROL_COMMIT, mode, Topic.COORDINATOR_STATE, lab.name)
        failpoints.arm(Point.CONTROL_SEND, mode, Topic.COMMANDS, lab.name)
        job_id = lab.submit(target=tmp_path).job_id
        failpoints.await_fired(*CONTROL)
        recover(lab)
        (pipeline,) = wait_for(lambda: store.children(job_id))
        strike(Point.CONTROL_COMMIT, Topic.CHECKPOINT_STATE, pipeline)
        strike(Point.CONTROL_SEND, Topic.CHECKPOINT_INBOX, pipeline)
        trimmed = first_offset(lab, cache := lab.cache().name)
        for point in TIDYING:
            strike(point)
        failpoints.arm(Point.CONTROL_COMMIT, mode, Topic.SCHEDULER_STATE, job_id)
        lab.pause()
        failpoints.await_fired(Point.CONTROL_COMMIT)
        # Not together: the first would end the process that has just taken the second.
        failpoints.arm(Point.ARCHIVE_WRITE, mode, Topic.COORDINATOR_STATE)
        lab.client.resume(lab.name)
        failpoints.await_fired(Point.ARCHIVE_WRITE)
    assert_marks_in_lake(lab, tmp_path)
    assert {event.job_id for event in lab.client.events(lab.name) if event.job_id} == {job_id}
    assert not [event for event in lab.client.events(lab.name) if event.type is EventType.REJECTED]
    wait_for(lambda: first_offset(lab, cache) > trimmed)
    wait_for(lambda: len(checkpoint_numbers(store, job_id, pipeline)) == lab.settings.checkpoint_max_retained)
    wait_for(lambda: last_good(store, job_id, pipeline)[1] == [])
    archive, life = Archive(store, lab.settings.cluster), present_life(lab.settings, admin)
    wait_for(lambda: lab.name in archive.read(life, Topic.COORDINATOR_STATE).values)

    failpoints.arm(Point.MANIFEST_REMOVE, mode, pipeline)
    lab.client.delete(lab.name)
    failpoints.await_fired(Point.MANIFEST_REMOVE)
    wait_for(lambda: job_id not in store.children(""))


@breaking((Point.CACHE_APPEND,), modes=[Mode.HOLD])
def test_a_capture_that_wakes_in_its_commit_is_refused(lab, failpoints, points, mode):
    lab.source.run(MARKS)
    lab.start()
    with lab.second("capture"):
        failpoints.arm(Point.CACHE_APPEND, mode)
        mark(lab)
        assert failpoints.await_fired(Point.CACHE_APPEND)["pid"] == lab.pid("capture")
        with lab.frozen("capture"):
            mark(lab)
            assert_marks_in(lab, lab.target)
        assert failpoints.release(Point.CACHE_APPEND).startswith("refused")
        mark(lab)
        assert_marks_in(lab, lab.target)
    lab.kill("capture")  # Its return does not wait for the second to time out.


def test_a_job_stays_cancelled_when_two_coordinators_die_over_it(lab, failpoints):
    lab.source.run(MARKS)
    lab.start()
    cache = lab.cache().name
    await_calm(lab, "coordinator")
    with lab.second("coordinator"), marking(lab):
        # The first has stored the cancellation, and told nobody.
        failpoints.arm(Point.CONTROL_COMMIT, Mode.AFTER, Topic.COORDINATOR_STATE, lab.name)
        failpoints.arm(Point.POSTGRES_RELEASE, Mode.HOLD, lab.name)
        lab.client.cancel(lab.name)
        first = failpoints.await_fired(Point.CONTROL_COMMIT)
        # Its successor has had the worker stop, and is about to store that.
        failpoints.await_fired(Point.POSTGRES_RELEASE)
        failpoints.arm(Point.CONTROL_COMMIT, Mode.HOLD, Topic.COORDINATOR_STATE, lab.name)
        failpoints.release(Point.POSTGRES_RELEASE)
        second = failpoints.await_fired(Point.CONTROL_COMMIT)
        os.kill(second["pid"], signal.SIGKILL)
        assert first["pid"] != second["pid"]
        stopped_at = lab.target.rows(ALL_MARKS)
        lab.until(lambda status: status.state is JobState.CANCELED)
    lab.kill("coordinator")
    wait_for(lambda: not any(member.owns for member in lab.client.members() if member.service in ("worker", "capture")))
    assert lab.client.wait(lab.name, 120).state is JobState.CANCELED
    states = [event.state for event in lab.client.events(lab.name) if event.type is EventType.STATE]
    assert set(states[states.index(JobState.CANCELING) :]) == {JobState.CANCELING, JobState.CANCELED}
    assert lab.target.rows(ALL_MARKS) == stopped_at == lab.source.rows(ALL_MARKS)[: len(stopped_at)]
    assert_nothing_left(lab, cache)
