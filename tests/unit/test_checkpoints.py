import random

import pytest

from seaway.model.messages import Acknowledgement, BarrierRequest, Completion, PinGrant, PinRelease, PinRequest, Trigger
from seaway.model.progress import Cursor, StagedFile
from seaway_checkpoint.checkpoints import Checkpoints
from seaway_checkpoint.state import RemoveManifests, StoreManifest, Trim
from tests.unit.driver import Driver, sent

GRACE_S, HISTORY_S = 60, 86_400


def pin(pipeline="p", epoch=1, topic_id="t"):
    return PinRequest(job_id="j", pipeline=pipeline, epoch=epoch, serial=0, topic_id=topic_id, interval_s=1)


def ack(serial, offset=0, pipeline="p", epoch=1, topic_id="t"):
    cursor = Cursor(topic_id=topic_id, log_id="l", offset=offset, sequence=offset, position="0/0")
    files = (StagedFile(staged=f"{epoch}-{serial}", published="out"),)
    sender = {"job_id": "j", "pipeline": pipeline, "epoch": epoch, "serial": serial}
    return Acknowledgement(**sender, cursor=cursor, oldest_cursor=cursor, files=files)


def service(*messages):
    driver = Driver(Checkpoints(GRACE_S, HISTORY_S))
    for message in messages:
        driver.handle("s", message)
    return driver


def trims(driver, seconds):
    return [effect for _ in range(seconds) for effect in driver.tick(after_s=1).effects]


@pytest.mark.parametrize("late", [pin(epoch=1), ack(9, epoch=1)], ids=["pin", "acknowledgement"])
def test_an_old_epoch_is_refused_even_after_a_restart(late):
    driver = service(pin(epoch=1), ack(1), pin(epoch=2))
    driver.restart()
    decision = driver.handle("s", late)
    assert (decision.changes, decision.sends, decision.effects) == ({}, [], [])


def test_a_repeated_acknowledgement_completes_once_and_is_answered_again():
    driver = service(pin())
    first = driver.handle("s", ack(1))
    driver.restart()
    again = driver.handle("s", ack(1))
    assert (len(first.effects), again.effects, again.changes) == (1, [], {})
    completion = Completion(pipeline="p", epoch=1, serial=1, checkpoint=1)
    assert sent(first, Completion) == sent(again, Completion) == [completion]


def test_a_new_owner_is_granted_the_last_manifest_and_numbers_go_on():
    driver = service(pin(), ack(1, 10), ack(3, 30), ack(2, 20))
    [grant] = sent(driver.handle("s", pin(epoch=2)), PinGrant)
    assert (grant.manifest.checkpoint, grant.manifest.state.cursor) == (2, ack(3, 30).cursor)
    assert grant.manifest.files == ack(3, 30).files
    assert [done.checkpoint for done in sent(driver.handle("s", ack(1, 40, epoch=2)), Completion)] == [3]


def test_a_released_pin_stays_released():
    driver = service(pin(), ack(1))
    assert driver.handle("s", PinRelease(pipeline="p")).effects == [RemoveManifests("j", "p")]
    for late in (pin(epoch=5), ack(2), PinRelease(pipeline="p")):
        decision = driver.handle("s", late)
        assert (decision.changes, decision.sends, decision.effects) == ({}, [], [])
    driver.tick(after_s=HISTORY_S - 1)
    driver.restart()
    assert driver.handle("s", pin(epoch=5)).sends == []
    driver.tick(after_s=601)
    driver.restart()
    assert list(driver.states) == ["agenda"]


def test_an_acknowledgement_from_before_the_last_grant_completes_nothing():
    driver = service(pin(), ack(1), pin().but(serial=3))
    decision = driver.handle("s", ack(2))
    assert (decision.changes, decision.sends, decision.effects) == ({}, [], [])


def test_a_restart_asks_again_for_every_file_removal_and_trim():
    driver = service(pin("p"), pin("gone"), ack(1, 500, "p"), ack(1, 500, "gone"), PinRelease(pipeline="gone"))
    assert trims(driver, 2 * GRACE_S) == [Trim("s", "t", 500)]
    store, *others = driver.restart().effects
    assert (store.head.pipeline, store.head.files) == ("p", ack(1).files)
    assert set(others) == {RemoveManifests("j", "gone"), Trim("s", "t", 500)}


class Watched(dict):
    looks = 0

    def __getitem__(self, key):
        self.looks += 1
        return super().__getitem__(key)

    def items(self):
        self.looks += len(self)
        return super().items()


def test_finished_jobs_and_idle_streams_cost_no_stored_write_and_hardly_a_look():
    driver = service()
    for n in range(10_000):
        decision = driver.handle(f"job{n}", PinRelease(pipeline=f"job{n}-1"))
        assert not (decision.durable or decision.sends or decision.effects)
    for n in range(500):
        driver.handle("s", pin(f"p{n}").but(interval_s=10))
        assert driver.handle("s", ack(1, 7, f"p{n}").but(awaited=False)).sends == []
    assert trims(driver, 2 * GRACE_S) == [Trim("s", "t", 7)]
    driver.states = Watched(driver.states)
    ten_minutes = [driver.tick(after_s=0.25) for _ in range(2400)]
    assert not any(decision.durable or decision.effects for decision in ten_minutes)
    assert sum(len(decision.sends) for decision in ten_minutes) == 10
    assert driver.states.looks < 60 * 500 + 11_000  # The pins once in an interval, and one sweep.


def test_barriers_come_at_their_interval_again_once_a_reader_answers_and_always_for_a_staged_sink():
    def barriers(seconds):
        return sum(len(sent(driver.tick(after_s=1), Trigger)) for _ in range(seconds))

    driver = service(pin(), ack(1).but(awaited=False))
    barriers(20)
    assert barriers(60) == 10
    driver.handle("s", ack(2).but(awaited=False))
    assert barriers(2) == 2
    driver.handle("s", pin("staged"))
    driver.handle("s", ack(1, pipeline="staged"))
    assert barriers(60) == 60


def test_a_pipeline_that_has_acknowledged_nothing_holds_the_whole_cache_until_it_leaves():
    driver = service(pin("fast"), pin("new"), ack(1, 500, "fast"))
    assert trims(driver, 3 * GRACE_S) == []
    driver.handle("s", PinRelease(pipeline="new"))
    assert trims(driver, GRACE_S) == []
    assert trims(driver, GRACE_S) == [Trim("s", "t", 500)]


def test_offsets_in_a_replaced_topic_never_trim_the_new_one():
    driver = service(pin("p"), pin("q"), ack(1, 500, "p"), ack(1, 500, "q"))
    assert trims(driver, GRACE_S - 5) == []
    driver.handle("s", pin("p", epoch=2, topic_id="new"))
    driver.handle("s", ack(1, 7, "p", epoch=2, topic_id="new"))
    assert trims(driver, 2 * GRACE_S) == []
    driver.handle("s", pin("q", epoch=2, topic_id="new"))
    assert trims(driver, 2 * GRACE_S) == []
    driver.handle("s", ack(1, 9, "q", epoch=2, topic_id="new"))
    assert trims(driver, 2 * GRACE_S) == [Trim("s", "new", 7)]


def test_barriers_keep_rising_across_a_restart_and_a_flush_does_not_wait_for_the_interval():
    driver = service(pin())
    triggers = sent(driver.tick(), Trigger)
    assert driver.tick(after_s=0.25).sends == []
    for flush in (7, 8):
        triggers += sent(driver.handle("s", BarrierRequest(pipeline="p", flush=flush)), Trigger)
    triggers += sent(driver.tick(after_s=0.25), Trigger)
    driver.restart()
    triggers += sent(driver.tick(after_s=1), Trigger)
    assert [trigger.flushes for trigger in triggers] == [{}, {"p": 7}, {"p": 8}, {}]
    assert [trigger.barrier for trigger in triggers] == sorted({trigger.barrier for trigger in triggers})


def test_flushes_that_come_together_share_barriers():
    driver, flushes = service(pin()), {f"p{number}": number for number in range(1, 500)}
    decisions = [driver.handle("s", BarrierRequest(pipeline=name, flush=flush)) for name, flush in flushes.items()]
    first, second = (trigger for each in (*decisions, driver.tick(after_s=0.25)) for trigger in sent(each, Trigger))
    assert first.flushes | second.flushes == flushes


def test_a_batch_pipeline_gets_no_barriers():
    assert service(pin(topic_id=None)).tick(after_s=100).sends == []


@pytest.mark.parametrize("seed", range(25))
def test_trimming_never_passes_where_any_reader_was_within_the_grace_window(seed):
    rng, driver = random.Random(seed), service(pin("p0"))
    offsets, epochs, checkpoints = {"p0": 0}, {"p0": 1}, {}
    end, trimmed, history, places = 0, 0, [pin("p0")], []

    def tell(message):
        history.append(message)
        for effect in driver.handle("s", message).effects:
            if isinstance(effect, StoreManifest):
                manifest = effect.head
                assert manifest.checkpoint == checkpoints.get(manifest.pipeline, 0) + 1
                checkpoints[manifest.pipeline] = manifest.checkpoint

    for serial in range(1, 300):
        chance, pipeline = rng.random(), rng.choice(list(offsets))
        end += rng.randrange(20)
        if chance < 0.02:
            offsets[f"p{serial}"], epochs[f"p{serial}"] = end, 1
            tell(pin(f"p{serial}"))
        elif chance < 0.04 and len(offsets) > 1:
            del offsets[pipeline]
            tell(PinRelease(pipeline=pipeline))
        elif chance < 0.1:
            epochs[pipeline] += 1
            tell(pin(pipeline, epochs[pipeline]))
        elif chance < 0.13:
            driver.restart()
        elif chance < 0.35:
            tell(rng.choice(history))
        else:
            offsets[pipeline] = rng.randint(offsets[pipeline], end)
            tell(ack(serial, offsets[pipeline], pipeline, epochs[pipeline]))
        effects = driver.tick(after_s=rng.choice([0.25, 1, 5])).effects
        places.append((driver.now, min(offsets.values())))
        for trim in effects:
            assert trimmed < trim.keep_from <= min(low for time, low in places if driver.now - time <= GRACE_S)
            trimmed = trim.keep_from

    for pipeline in offsets:
        tell(ack(300, end + 1, pipeline, epochs[pipeline]))
    assert trims(driver, GRACE_S + 5)[-1] == Trim("s", "t", end + 1)
