"""Jobs on their way from a topic to the storage and back, through restarts and damage."""

import random

import pytest

from seaway.bus import codec
from seaway.bus.topics import Topic
from seaway.errors import NeedsOperator
from seaway.model.public import Event, EventType
from seaway.storage import checksums
from seaway.storage.archive import Archive
from seaway_coordinator.archiver import Backlog

STATE = Topic.COORDINATOR_STATE


class Shelf(dict):
    """A store that costs no fsync."""

    write, read = dict.__setitem__, dict.get

    def children(self, folder):
        return list({path[len(folder) + 1 :].partition("/")[0] for path in self if path.startswith(f"{folder}/")})

    def remove(self, folder):
        for path in [path for path in self if path.startswith(f"{folder}/")]:
            del self[path]


class Writer:
    def __init__(self, archive, log, topic=STATE):
        self.archive, self.log, self.backlog, self.read = archive, log, Backlog(topic), 0

    def save(self):
        for offset in range(self.read, len(self.log)):
            self.backlog.add(offset, *self.log[offset])
        self.read, self.backlog.has_reached_end = len(self.log), True
        if self.backlog.is_worth_writing:
            segment = self.backlog.segment("cluster")
            self.archive.write("life", self.backlog.topic, 0, self.backlog.base or segment.end, segment)
            self.backlog.written(segment)


def history(seed):
    """Two writers that take no notice of each other, and start over now and then."""
    rng, store, log = random.Random(seed), Shelf(), []
    archive = Archive(store, "seaway")
    writers = [Writer(archive, log), Writer(archive, log)]
    for step in range(40):
        log += [
            (rng.choice("abcdef"), rng.choice([None, b"%d" % step, b"%d" % step])) for _ in range(rng.randint(1, 2))
        ]
        place = rng.randrange(2)
        if rng.random() < 0.1:
            writers[place] = Writer(archive, log)
        writers[place].save()
    return rng, store, archive, {key: [value] for key, value in dict(log).items() if value}


def test_the_storage_has_what_the_topic_has_whoever_wrote_it():
    for seed in range(100):
        _, store, archive, live = history(seed)
        found = archive.read("life", STATE)
        assert (found.values, found.doubtful, found.damaged) == (live, set(), []), seed
        assert len(store.children("_jobs/seaway/life/coordinator.state/0")) <= 3


def test_after_damage_every_job_is_either_current_or_marked_as_doubtful():
    doubted = 0
    for seed in range(200):
        rng, store, archive, live = history(seed)
        for path in rng.sample(sorted(store), min(len(store), rng.randint(1, 3))):
            store[path] = rng.choice([store[path][: rng.randrange(len(store[path]))], b"\0" + store[path][1:]])
        found = archive.read("life", STATE)
        assert all(live.get(key) == value for key, value in found.values.items() if key not in found.doubtful), seed
        assert found.damaged or found.values == live, seed
        doubted += bool(found.doubtful)
    assert 0 < doubted < 200


def test_history_leaves_out_printed_rows_and_what_has_expired():
    def event(kind, text=""):
        return codec.encode(Event(type=kind, time_ms=0, message=text))

    old, new, json_reply = event(EventType.NOTE, "old"), event(EventType.NOTE, "new"), b'{"type": "accepted"}'
    archive, log = Archive(Shelf(), "seaway"), [("a", old), ("b", old), ("b", event(EventType.OUTPUT))]
    writer = Writer(archive, log, Topic.EVENTS)
    writer.save()
    log += [("a", event(EventType.EXPIRED)), ("a", new), ("b", json_reply)]
    writer.save()
    assert archive.read("life", Topic.EVENTS).values == {"a": [new], "b": [old, json_reply]}


def test_ten_thousand_jobs_that_change_between_two_rounds_cost_one_write():
    store = Shelf()
    log = [(f"job{number}", b"%d" % step) for step in range(3) for number in range(10_000)]
    Writer(archive := Archive(store, "seaway"), log).save()
    assert len(store) == 1
    assert archive.read("life", STATE).values == {f"job{number}": [b"2"] for number in range(10_000)}


def test_a_newer_format_is_not_taken_for_damage(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checksums, "_FORMAT", b"2")
        stored = checksums.with_checksum(b"later")
    with pytest.raises(NeedsOperator, match="newer format"):
        checksums.verified(stored)
