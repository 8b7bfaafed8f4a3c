"""Measures caches, by reading a few of their records."""

import contextlib
import time

from seaway.bus.admin import Admin
from seaway.bus.topics import cache_topic
from seaway.cache.marks import Mark, bytes_after, refined
from seaway.cache.reader import CacheReader
from seaway.errors import SeawayError, Transient
from seaway.settings import Settings
from seaway_checkpoint.places import Places
from seaway_checkpoint.state import Measured

_STEPS_PER_CAP = 32
_FORGET_AFTER_S = 90  # By then its source has gone, or another instance has it.


class Meter:
    def __init__(self, settings: Settings, admin: Admin, places: Places) -> None:
        self._settings, self._admin, self._places = settings, admin, places
        self._last: dict[str, tuple[float, Measured]] = {}  # By source. Replaced whole, for the metrics' thread.

    def measure(self, source_id: str) -> Measured | None:
        """None for a cache that is gone or empty."""
        topic = cache_topic(self._settings, source_id).name
        if not (topic_id := self._admin.topic_id(topic)):
            return None
        recent = self._recent()
        known = recent[source_id][1] if source_id in recent else None
        try:
            marks = self._marks(source_id, topic_id, known.marks if known and known.topic_id == topic_id else ())
        except Transient:
            if self._admin.topic_id(topic) == topic_id:
                raise
            return None
        if not marks or self._admin.topic_id(topic) != topic_id:
            return None
        measured = Measured(topic_id, marks)
        self._last = recent | {source_id: (time.monotonic(), measured)}
        return measured

    def sizes(self) -> dict[str, int]:
        return {source: bytes_after(measured.marks, 0) for source, (_, measured) in self._recent().items()}

    def _marks(self, source_id: str, topic_id: str, known: tuple[Mark, ...]) -> tuple[Mark, ...]:
        cap = self._settings.cache_max_bytes
        with CacheReader(self._settings, source_id) as cache:
            if not (last := cache.last_mark()):
                return ()
            marks = refined(known, cache.mark_at(0), last, cap // _STEPS_PER_CAP, cap, cache.mark_at)
            with contextlib.suppress(SeawayError):  # A metric must not keep the cap from holding.
                self._places.measure(cache, Measured(topic_id, marks))
            return marks

    def _recent(self) -> dict[str, tuple[float, Measured]]:
        return {source: last for source, last in self._last.items() if time.monotonic() - last[0] < _FORGET_AFTER_S}
