"""Asks each source's capture for barriers, and trims its cache behind the slowest reader."""

from collections.abc import Mapping

from seaway.bus.topics import Topic
from seaway.control.machine import Decision
from seaway.model.messages import Trigger
from seaway_checkpoint.limits import Limits, enforce
from seaway_checkpoint.state import (
    Alarm,
    Cache,
    Fill,
    GraceShortened,
    Measure,
    Measured,
    Passed,
    Pin,
    State,
    Trim,
    cache_key,
    fill_key,
    found,
)

_GRACE_STEPS = 30
_QUIET_INTERVALS = 6
_REST_PER_FLUSH_S, _LONGEST_REST_S = 0.02, 2


def tend(
    decision: Decision[State], states: Mapping[str, State], source_id: str, pins: list[Pin], now: float, limits: Limits
) -> float:
    """Returns when to look at this source again."""
    fill = found(states, fill_key(source_id), Fill())
    due_at = _tend_barriers(decision, states, source_id, fill, pins, now, limits.grace_s)
    if not limits.max_bytes:
        return due_at
    if now >= fill.asked_at + limits.measure_every_s:
        decision.remember(fill_key(source_id), fill := fill.but(asked_at=now))
        decision.effects.append(Measure(source_id))
    return min(due_at, fill.asked_at + limits.measure_every_s)


def take_measurement(
    decision: Decision[State],
    states: Mapping[str, State],
    source_id: str,
    pins: Mapping[str, Pin],
    measured: Measured,
    now: float,
    limits: Limits,
) -> None:
    if readers := {pipeline: pin for pipeline, pin in pins.items() if pin.topic_id == measured.topic_id}:
        fill, left = enforce(decision, found(states, fill_key(source_id), Fill()), readers, measured, limits, now)
        decision.remember(fill_key(source_id), fill)
        cache = found(states, cache_key(source_id), Cache())
        if (trimmed := _trim(decision, source_id, cache, fill, left, now, limits.grace_s)) != cache:
            decision.store(cache_key(source_id), trimmed)


def _tend_barriers(
    decision: Decision[State],
    states: Mapping[str, State],
    source_id: str,
    fill: Fill,
    pins: list[Pin],
    now: float,
    grace_s: float,
) -> float:
    cache = found(states, cache_key(source_id), Cache())
    if cache.flushes:
        decision.remember(cache_key(source_id), flush(decision, source_id, cache, now, {}))
        return now
    interval_s = min(pin.interval_s for pin in pins)
    if now < cache.triggered_at + interval_s:
        return cache.triggered_at + interval_s
    if now >= cache.triggered_at + _gap_s(cache, pins, interval_s):
        cache = _trigger(decision, source_id, cache, now, {})
    trimmed = _trim(decision, source_id, cache, fill, pins, now, grace_s)
    (decision.remember if trimmed == cache else decision.store)(cache_key(source_id), trimmed)
    return now + interval_s


def flush(decision: Decision[State], source_id: str, cache: Cache, now: float, flushes: dict[str, int]) -> Cache:
    """Every reader goes through every barrier, so the flushes of many share one."""
    flushes = cache.flushes | flushes
    if now < cache.flushes_from:
        return cache.but(flushes=flushes)
    rest_s = min(_REST_PER_FLUSH_S * len(flushes), _LONGEST_REST_S)
    return _trigger(decision, source_id, cache, now, flushes).but(flushes={}, flushes_from=now + rest_s)


def _trigger(decision: Decision[State], source_id: str, cache: Cache, now: float, flushes: dict[str, int]) -> Cache:
    # Taken from the clock, so that numbers keep rising across restarts without being stored each time.
    barrier = max(cache.barrier + 1, int(now * 1000))
    decision.send(Topic.CHECKPOINTS, source_id, Trigger(source_id=source_id, barrier=barrier, flushes=flushes))
    return cache.but(barrier=barrier, triggered_at=cache.triggered_at if flushes else now)


def _gap_s(cache: Cache, pins: list[Pin], interval_s: float) -> float:
    """Barriers that no reader answers grow rarer, unless one may have rows that wait for the next, or a warning."""
    if any(pin.awaits_barriers or pin.alarm not in (Alarm.NONE, Alarm.CUT_OFF) for pin in pins):
        return interval_s
    return min(cache.triggered_at - max(pin.heard_at for pin in pins), _QUIET_INTERVALS * interval_s)


def _trim(
    decision: Decision[State], source_id: str, cache: Cache, fill: Fill, pins: list[Pin], now: float, grace_s: float
) -> Cache:
    topic_ids = {pin.topic_id for pin in pins}
    # If the topic was replaced, offsets cannot be compared, and only a measurement tells which ones count.
    topic_id = pins[0].topic_id if len(topic_ids) == 1 else fill.topic_id
    if topic_id is None or topic_id not in topic_ids:
        return cache
    if cache.topic_id != topic_id:
        cache = cache.but(topic_id=topic_id, trimmed=0, passed=())
    fill = fill if fill.topic_id == topic_id else Fill()
    places = (place for pin in pins if pin.topic_id == topic_id and (place := pin.place) is not None)
    lowest, passed = min(places, default=fill.last), cache.passed
    last = passed[-1] if passed else Passed(offset=cache.trimmed, time=float("-inf"))
    if lowest > last.offset and now - last.time >= grace_s / _GRACE_STEPS:
        passed = (*passed, Passed(offset=lowest, time=now))
    expired = [mark.offset for mark in passed if now - mark.time >= grace_s]
    keep_from = min(max([fill.fits_from, *expired]), lowest)
    if keep_from > cache.trimmed:
        decision.effects.append(Trim(source_id, topic_id, keep_from))
        if keep_from > max(expired, default=0):
            decision.effects.append(GraceShortened(source_id))
        cache = cache.but(trimmed=keep_from)
    return cache.but(passed=passed[len(expired) :])
