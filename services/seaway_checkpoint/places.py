"""Each pipeline's last checkpoint, and how far that is behind the end of its cache. Only metrics read this."""

import itertools
import time
from dataclasses import dataclass, replace

from seaway.cache.reader import CacheReader
from seaway.model.progress import Cursor, Manifest
from seaway_checkpoint.state import Measured

_MOST_PLACES = 32  # Measured in one cache at a time, the furthest behind first.
_MOST_FRAMES = 2000  # Passed in search of a commit time.


@dataclass(frozen=True)
class _Backlog:
    size_bytes: int = 0
    since_ms: int = 0  # When its oldest change was committed.


@dataclass(frozen=True)
class _Place:
    checkpoint: int
    time_ms: int  # Zero if it was completed before this process took over.
    cursor: Cursor | None


class Places:
    def __init__(self) -> None:
        self._places: dict[str, _Place] = {}
        self._backlogs: dict[str, _Backlog] = {}

    def completed(self, head: Manifest, is_new: bool) -> None:
        place = _Place(head.checkpoint, 0, head.state.cursor)
        self._places[head.pipeline] = replace(place, time_ms=time.time_ns() // 1_000_000) if is_new else place

    def forget(self, pipeline: str) -> None:
        self._places.pop(pipeline, None)
        self._backlogs.pop(pipeline, None)

    def measure(self, cache: CacheReader, measured: Measured) -> None:
        cursors = {pipeline: place.cursor for pipeline, place in list(self._places.items())}
        offsets = {name: c.offset for name, c in cursors.items() if c and c.topic_id == measured.topic_id}
        found = {offset: _backlog(cache, measured, offset) for offset in sorted({*offsets.values()})[:_MOST_PLACES]}
        for pipeline, offset in offsets.items():
            self._backlogs[pipeline] = found.get(offset, _Backlog())

    def gauges(self) -> dict[str, dict[str, float]]:
        return {
            pipeline: {"checkpoint": place.checkpoint, "checkpoint_ms": place.time_ms}
            | ({"unread_bytes": backlog.size_bytes, "unread_since_ms": backlog.since_ms} if backlog else {})
            for pipeline, place in list(self._places.items())
            for backlog in [self._backlogs.get(pipeline)]
        }


def _backlog(cache: CacheReader, measured: Measured, offset: int) -> _Backlog:
    first, last = measured.marks[0], measured.marks[-1]
    if offset >= last.offset:
        return _Backlog()
    frames = itertools.islice(cache.after(max(offset, first.offset - 1)), _MOST_FRAMES)
    if not (since_ms := next(filter(None, (stored.frame.commit_time_ms for stored in frames)), 0)):
        return _Backlog()  # Only heartbeats and barriers follow.
    return _Backlog(last.written_bytes - cache.mark_at(offset).written_bytes, since_ms)
