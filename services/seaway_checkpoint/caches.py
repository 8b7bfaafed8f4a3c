"""Asks each source's capture for barriers, and trims its cache behind the slowest reader."""

from collections.abc import Mapping

from seaway.bus.topics import Topic
from seaway.control.machine import Decision
from seaway.model.messages import Trigger
from seaway_checkpoint.state import Cache, Passed, Pin, State, Trim, cache_key, found

_GRACE_STEPS = 30
_QUIET_INTERVALS = 6
_REST_PER_FLUSH_S, _LONGEST_REST_S = 0.02, 2


def tend(
    decision: Decision[State], states: Mapping[str, State], source_id: str, pins: list[Pin], now: float, grace_s: float
) -> float:
    """Returns when to look at this source again."""
    cache = found(states, cache_key(source_id), Cache())
    if cache.flushes:
        decision.remember(cache_key(source_id), flush(decision, source_id, cache, now, {}))
        return now
    interval_s = min(pin.interval_s for pin in pins)
    if now < cache.triggered_at + interval_s:
        return cache.triggered_at + interval_s
    if now >= cache.triggered_at + _gap_s(cache, pins, interval_s):
        cache = _trigger(decision, source_id, cache, now, {})
    trimmed = _trim(decision, source_id, cache, pins, now, grace_s)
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
    """Barriers that no reader answers grow rarer, unless one may have rows that wait for the next."""
    if any(pin.awaits_barriers for pin in pins):
        return interval_s
    return min(cache.triggered_at - max(pin.heard_at for pin in pins), _QUIET_INTERVALS * interval_s)


def _trim(
    decision: Decision[State], source_id: str, cache: Cache, pins: list[Pin], now: float, grace_s: float
) -> Cache:
    topic_id = pins[0].topic_id
    if topic_id is None or any(pin.topic_id != topic_id for pin in pins):
        return cache  # The topic was replaced, and offsets in different topics cannot be compared.
    if cache.topic_id != topic_id:
        cache = cache.but(topic_id=topic_id, trimmed=0, passed=())
    lowest, passed = min(pin.offset for pin in pins), cache.passed
    last = passed[-1] if passed else Passed(offset=cache.trimmed, time=float("-inf"))
    if lowest > last.offset and now - last.time >= grace_s / _GRACE_STEPS:
        passed = (*passed, Passed(offset=lowest, time=now))
    expired = [mark.offset for mark in passed if now - mark.time >= grace_s]
    keep_from = min(max(expired, default=0), lowest)
    if keep_from > cache.trimmed:
        decision.effects.append(Trim(source_id, topic_id, keep_from))
        cache = cache.but(trimmed=keep_from)
    return cache.but(passed=passed[len(expired) :])
