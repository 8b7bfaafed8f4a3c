"""Warns of readers that hold a cache back, and gives up those that keep it above its cap."""

from collections.abc import Mapping
from dataclasses import dataclass

from seaway.bus.topics import Topic
from seaway.cache.marks import bytes_after
from seaway.control.machine import Decision
from seaway.model.base import Problem
from seaway.model.messages import CacheReport
from seaway_checkpoint.state import Alarm, Fill, Measured, Pin, State, Warn, pin_key

_SHARES = {Alarm.OVER: 1.0, Alarm.NEAR: 0.8, Alarm.HALF: 0.5}
_CALM_BELOW = 0.8  # Of an alarm's share, so that a reader which hovers there is not warned of again and again.
_MEASURE_EVERY_BYTES, _FASTEST_BYTES_PER_S = 1 / 20, 50 << 20  # The first is a share of the cap.
_SHORTEST_REST_S, _LONGEST_REST_S = 2, 30
_FIX = "Let the job catch up (resume it, or mend its target), delete it, or raise the setting cache_max_bytes."


@dataclass(frozen=True)
class Limits:
    grace_s: float
    max_bytes: int = 0  # Zero for no cap.
    patience_s: float = 0

    @property
    def measure_every_s(self) -> float:
        rest_s = self.max_bytes * _MEASURE_EVERY_BYTES / _FASTEST_BYTES_PER_S
        return min(max(rest_s, _SHORTEST_REST_S), _LONGEST_REST_S)


def enforce(
    decision: Decision[State], fill: Fill, pins: Mapping[str, Pin], measured: Measured, limits: Limits, now: float
) -> tuple[Fill, list[Pin]]:
    """`pins` are those in the measured topic, by pipeline. Returns them as they are left."""
    marks = measured.marks
    fits_from = next(m.offset for m in marks if marks[-1].written_bytes - m.written_bytes <= limits.max_bytes)
    # A reader tells how far it is only at a barrier.
    patience_s = limits.patience_s + 2 * min(pin.interval_s for pin in pins.values())
    over_since, left = {}, []
    for pipeline, before in pins.items():
        pin, unread_bytes = before, 0 if before.place is None else bytes_after(marks, before.place)
        if unread_bytes > limits.max_bytes:
            if now - (since := fill.over_since.get(pipeline, now)) >= patience_s:
                pin = pin.but(lost_before=fits_from)
            else:
                over_since[pipeline] = since
        pin = pin.but(alarm=_alarm(pin, unread_bytes / limits.max_bytes))
        if pin.alarm is not before.alarm:
            warning = _warning(pipeline, pin, unread_bytes, limits.max_bytes, patience_s)
            pin = _report(decision, pipeline, pin, warning, now)
        if pin != before:
            decision.store(pin_key(pipeline), pin)
        left.append(pin)
    fill = fill.but(topic_id=measured.topic_id, fits_from=fits_from, last=marks[-1].offset, over_since=over_since)
    return fill, left


def _alarm(pin: Pin, share: float) -> Alarm:
    if pin.is_cut_off:
        return Alarm.CUT_OFF
    alarm = next((alarm for alarm, least in _SHARES.items() if share > least), Alarm.NONE)
    stays = pin.alarm in (Alarm.HALF, Alarm.NEAR) and share > _CALM_BELOW * _SHARES[pin.alarm]
    return pin.alarm if stays and _SHARES.get(alarm, 0) < _SHARES[pin.alarm] else alarm


def _warning(pipeline: str, pin: Pin, unread_bytes: int, max_bytes: int, patience_s: float) -> Problem | None:
    reader = f"The job {pin.job_name or pin.job_id!r} (pipeline {pipeline})"
    cache, cap = f"the cache of the source {pin.source_id}", f"cap of {_size(max_bytes)}"
    match pin.alarm:
        case Alarm.NONE:
            return None
        case Alarm.CUT_OFF:
            cause = f"{reader} kept {cache} above its {cap}, and has lost its place. It is marked for a re-sync."
            return Problem(cause=cause, fix="Resume the job, or mend its target. Its tables are then copied again.")
        case Alarm.OVER:
            cause = f"{reader} holds back {cache} above its {cap}, and loses its place in {patience_s:.0f} s."
            return Problem(cause=cause, fix=_FIX)
    share = f"{_size(unread_bytes)} of {cache}, over {_SHARES[pin.alarm]:.0%} of its {cap}"
    return Problem(cause=f"{reader} holds back {share}. Above the cap it must be copied again.", fix=_FIX)


def _report(decision: Decision[State], pipeline: str, pin: Pin, warning: Problem | None, now: float) -> Pin:
    number = max(pin.reported + 1, int(now * 1000))
    if pin.job_name:
        decision.send(
            Topic.COORDINATOR_INBOX, pin.job_name, CacheReport(pipeline=pipeline, number=number, warning=warning)
        )
    if warning:
        decision.effects.append(Warn(str(warning)))
    return pin.but(reported=number)


def _size(count: int) -> str:
    return f"{count / 2**30:,.1f} GiB" if count >= 2**30 else f"{count / 2**20:,.0f} MiB"
