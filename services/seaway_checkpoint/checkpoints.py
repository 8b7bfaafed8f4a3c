"""The checkpoint service's machine. Each pipeline completes its own checkpoints, so none waits for another."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from seaway.bus.topics import Topic
from seaway.control.machine import Decision, Machine
from seaway.model.base import Message, Record
from seaway.model.messages import (
    Acknowledgement,
    BarrierRequest,
    Completion,
    PinGrant,
    PinRelease,
    PinRequest,
    Trigger,
)
from seaway.model.progress import Manifest

_FORGET_RELEASED_AFTER_S = 24 * 3600
_GRACE_STEPS = 30


class Pin(Message):
    """Keeps a pipeline's unread part of the cache from being trimmed."""

    source_id: str
    job_id: str = ""
    epoch: int = -1
    topic_id: str | None = None  # None for a batch pipeline.
    offset: int = 0
    interval_s: float = 10
    manifest: Manifest | None = None
    released_at: float | None = None


class Passed(Record):
    """Every reader had passed this offset at this time."""

    offset: int
    time: float


class Cache(Message):
    topic_id: str | None = None
    barrier: int = 0
    triggered_at: float = 0
    trimmed: int = 0
    passed: tuple[Passed, ...] = ()


@dataclass(frozen=True)
class StoreManifest:
    manifest: Manifest


@dataclass(frozen=True)
class RemoveManifests:
    job_id: str
    pipeline: str


@dataclass(frozen=True)
class Trim:
    source_id: str
    topic_id: str
    keep_from: int


State = Pin | Cache


class Checkpoints(Machine[State]):
    inbox = Topic.CHECKPOINT_INBOX
    accepts = (PinRequest, Acknowledgement, PinRelease, BarrierRequest)
    state_topic = Topic.CHECKPOINT_STATE
    state_types = (Pin, Cache)
    tick_s = 0.25

    def __init__(self, grace_s: float) -> None:
        self._grace_s = grace_s

    def handle(
        self,
        states: Mapping[str, State],
        key: str,
        message: PinRequest | Acknowledgement | PinRelease | BarrierRequest,
        now: float,
    ) -> Decision[State]:
        decision: Decision[State] = Decision()
        pin_key = f"pin/{message.pipeline}"
        pin = states.get(pin_key, Pin(source_id=key))
        assert isinstance(pin, Pin)
        if pin.released_at is not None:
            return decision
        match message:
            case PinRequest() if message.epoch >= pin.epoch:
                offset = pin.offset if pin.topic_id == message.topic_id else 0
                fields = message.model_dump(include={"job_id", "epoch", "topic_id", "interval_s"})
                decision.store(pin_key, pin.but(offset=offset, **fields))
                grant = PinGrant(
                    pipeline=message.pipeline, epoch=message.epoch, serial=message.serial, manifest=pin.manifest
                )
                decision.send(Topic.CHECKPOINTS, message.pipeline, grant)
            case Acknowledgement() if message.epoch >= pin.epoch:
                _complete(decision, pin_key, pin, message)
            case PinRelease():
                decision.store(pin_key, Pin(source_id=key, released_at=now))
                decision.send(Topic.CHECKPOINTS, message.pipeline, None)
                if pin.manifest:
                    decision.effects.append(RemoveManifests(pin.job_id, message.pipeline))
            case BarrierRequest():
                cache = _trigger(decision, key, _cache(states, key), now, {message.pipeline: message.flush})
                decision.remember(f"cache/{key}", cache)
        return decision

    def tick(self, states: Mapping[str, State], now: float) -> Decision[State]:
        decision: Decision[State] = Decision()
        readers = defaultdict(list)
        for key, state in states.items():
            if isinstance(state, Pin) and state.released_at is None and state.topic_id:
                readers[state.source_id].append(state)
            elif isinstance(state, Pin) and now - (state.released_at or now) > _FORGET_RELEASED_AFTER_S:
                decision.store(key, None)
        for key, state in states.items():
            if isinstance(state, Cache) and (source_id := key.removeprefix("cache/")) not in readers:
                decision.store(key, None)
                decision.send(Topic.CHECKPOINTS, source_id, None)
        for source_id, pins in readers.items():
            cache = _cache(states, source_id)
            if now - cache.triggered_at >= min(pin.interval_s for pin in pins):
                cache = _trigger(decision, source_id, cache, now, {})
                trimmed = self._trim(decision, source_id, cache, pins, now)
                (decision.remember if trimmed == cache else decision.store)(f"cache/{source_id}", trimmed)
        return decision

    def _trim(self, decision: Decision[State], source_id: str, cache: Cache, pins: list[Pin], now: float) -> Cache:
        topic_id = pins[0].topic_id
        if topic_id is None or any(pin.topic_id != topic_id for pin in pins):
            return cache  # The topic was replaced, and offsets in different topics cannot be compared.
        if cache.topic_id != topic_id:
            cache = cache.but(topic_id=topic_id, trimmed=0, passed=())
        lowest, passed = min(pin.offset for pin in pins), cache.passed
        last = passed[-1] if passed else Passed(offset=cache.trimmed, time=float("-inf"))
        if lowest > last.offset and now - last.time >= self._grace_s / _GRACE_STEPS:
            passed = (*passed, Passed(offset=lowest, time=now))
        expired = [mark.offset for mark in passed if now - mark.time >= self._grace_s]
        keep_from = min(max(expired, default=0), lowest)
        if keep_from > cache.trimmed:
            decision.effects.append(Trim(source_id, topic_id, keep_from))
            cache = cache.but(trimmed=keep_from)
        return cache.but(passed=passed[len(expired) :])


def _cache(states: Mapping[str, State], source_id: str) -> Cache:
    cache = states.get(f"cache/{source_id}", Cache())
    assert isinstance(cache, Cache)
    return cache


def _trigger(decision: Decision[State], source_id: str, cache: Cache, now: float, flushes: dict[str, int]) -> Cache:
    # Taken from the clock, so that numbers keep rising across restarts without being stored each time.
    barrier = max(cache.barrier + 1, int(now * 1000))
    decision.send(Topic.CHECKPOINTS, source_id, Trigger(source_id=source_id, barrier=barrier, flushes=flushes))
    return cache.but(barrier=barrier, triggered_at=cache.triggered_at if flushes else now)


def _complete(decision: Decision[State], pin_key: str, pin: Pin, ack: Acknowledgement) -> None:
    manifest = pin.manifest
    if manifest is None or (ack.epoch, ack.serial) > (manifest.epoch, manifest.serial):
        manifest = Manifest(
            job_id=ack.job_id,
            pipeline=ack.pipeline,
            checkpoint=manifest.checkpoint + 1 if manifest else 1,
            epoch=ack.epoch,
            serial=ack.serial,
            state=ack.state,
            files=ack.files,
        )
        pin = pin.but(job_id=ack.job_id, epoch=ack.epoch, manifest=manifest)
        if cursor := ack.state.oldest_cursor:
            pin = pin.but(topic_id=cursor.topic_id, offset=cursor.offset)
        decision.effects.append(StoreManifest(manifest))
        decision.store(pin_key, pin)
    done = Completion(pipeline=ack.pipeline, epoch=ack.epoch, serial=manifest.serial, checkpoint=manifest.checkpoint)
    decision.send(Topic.CHECKPOINTS, ack.pipeline, done)
