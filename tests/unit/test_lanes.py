"""What the driver decides about lanes without reading a frame."""

import random

import pytest

from seaway.cache.frames import StoredFrame, assemble, to_records
from seaway.model.frames import Barrier, Frame, FrameKind, LogPosition, TableChange
from seaway.model.public import LaneKind
from seaway_worker.lanes.choice import LaneChoice
from seaway_worker.lanes.skimming import History, summarise
from seaway_worker.lanes.windows import Windows
from seaway_worker.streams.standing import Step


def chain(chance, count, log_id="log"):
    frames, position = [], None
    for sequence in range(count):
        is_open = sequence and chance.random() < 0.3
        after = position.but(open_transaction="x", ordinal=sequence) if is_open else LogPosition(boundary=str(sequence))
        barrier = None
        if not is_open and chance.random() < 0.2:
            named = [TableChange(pipeline="p", table_id="t", generation=1, cause="c")] * (chance.random() < 0.1)
            barrier = Barrier(number=sequence, flushes={"p": sequence}, changes=named, catalog=str(sequence))
        tables = {} if barrier else {"mine" if chance.random() < 0.05 else "other": b""}
        fields = {"kind": FrameKind.DATA, "topic_id": "t", "log_id": log_id, "server_id": "s", "sequence": sequence}
        frame = Frame(**fields, previous=position, position=after, schemas=tables, barrier=barrier)
        frames.append(StoredFrame(frame, 2 * sequence))
        position = after
    return frames


def concerns(stored):
    return "mine" in stored.frame.schemas or bool(stored.frame.barrier and stored.frame.barrier.changes)


@pytest.mark.parametrize("seed", range(20))
def test_skimming_passes_only_frames_that_were_seen_and_hold_nothing_for_the_pipeline(seed):
    chance, history = random.Random(seed), History()
    frames, seen, place, skimmed = chain(chance, 300), set(), 0, 0
    while batch := frames[place : place + chance.randint(1, 6)]:
        history.add(summarise(batch))
        seen.update(stored.frame.sequence for stored in batch)
        place = max(place + len(batch) + chance.choice([0] * 8 + [1, -2]), 0)  # A gap, or another task's repeat.
        start = chance.choice([s for s in frames[max(place - 30, 0) : place + 1] if s.frame.at_boundary])
        history.skim(step := Step(start.cursor()), "p", {"mine"})
        passed = frames[start.frame.sequence + 1 : step.cursor.sequence + 1]
        assert step.cursor == frames[step.cursor.sequence].cursor()
        assert seen >= {stored.frame.sequence for stored in passed}
        assert not any(map(concerns, passed))
        assert step.flushed == max((s.frame.sequence for s in passed if s.frame.barrier), default=0)
        skimmed += len(passed)
    assert skimmed > 50


def test_skimming_does_not_cross_into_another_log():
    history, start = History(), chain(random.Random(1), 1)[0].cursor()
    history.add(summarise([s for s in chain(random.Random(1), 3, "another")[1:] if not concerns(s)]))
    history.skim(step := Step(start), "p", set())
    assert step.cursor == start


def test_a_broken_chain_has_no_summary():
    frames = chain(random.Random(1), 4)
    assert summarise(frames[:1] + frames[2:]) is None


def work(choice, share, start_s, seconds):
    for tenth in range(10 * start_s, 10 * (start_s + seconds)):
        choice.learn(share / 10, True, tenth / 10)


def test_a_busy_pipeline_gets_a_free_lane_if_it_has_neighbours_and_gives_it_back():
    choice = LaneChoice()
    work(choice, 0.1, 0, 30)
    assert choice.decide(30, True, True) is LaneKind.SHARED
    work(choice, 0.7, 30, 5)
    assert choice.decide(35, False, True) is choice.decide(35, True, False) is LaneKind.SHARED
    assert choice.decide(35, True, True) is LaneKind.OWN
    work(choice, 0.1, 35, 30)
    assert choice.decide(65, True, False) is LaneKind.OWN
    assert choice.decide(75, True, False) is LaneKind.SHARED


def test_an_evicted_pipeline_rejoins_only_after_a_quick_write():
    choice = LaneChoice()
    choice.evict(0)
    choice.learn(0.01, False, 10)
    assert choice.decide(10, True, False) is LaneKind.EVICTED
    choice.learn(4, True, 20)
    assert choice.decide(20, True, False) is LaneKind.EVICTED
    choice.learn(0.1, True, 30)
    assert choice.decide(30, True, False) is LaneKind.SHARED


@pytest.mark.parametrize("seed", range(20))
def test_a_window_holds_the_latest_whole_frames_with_none_missing_between(seed, monkeypatch):
    monkeypatch.setattr("seaway.cache.frames.FRAGMENT_BYTES", 100)
    chance, windows, place, longest = random.Random(seed), Windows(kept_bytes=50_000), 0, 0
    frames = [stored.frame for stored in chain(chance, 200)]
    fragments = (to_records(frame, chance.randbytes(chance.choice([10, 10, 10, 10, 300]))) for frame in frames)
    records = list(enumerate(record for each in fragments for record in each))
    whole = list(assemble(records))
    while portion := records[place : place + chance.randint(1, 8)]:
        offer, end = windows.add("t", portion), portion[-1][0]
        ended = [stored for stored in whole if place <= stored.offset <= end]
        assert offer.last_boundary == max((stored.offset for stored in ended if stored.frame.at_boundary), default=None)
        if kept := windows.between("t", -1, end):
            first = kept[0].frame.sequence
            assert kept == whole[first : first + len(kept)] and len(kept) <= 12
            assert not ended or kept[-1] == ended[-1]
            assert windows.between("t", kept[0].offset, kept[-1].offset - 1) == kept[1:-1]
        place, longest = place + len(portion) + chance.choice([0] * 12 + [3, -1]), max(longest, len(kept))
    assert longest > 5
