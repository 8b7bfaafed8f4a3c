"""Each pipeline's last checkpoint, and how far that is behind the end of its cache. Only metrics read this."""

import itertools
import time
from dataclasses import dataclass, replace

from seaway.cache.reader import CacheReader
from seaway.model.progress import Cursor, Manifest
from seaway_checkpoint.state import Measured

_MOST_PLACES = 32  # Measured in one cache at a time, the furthest behind first.
_MOST_FRAMES = 2000  # Passed in one search for a commit time. The next goes on from there.


@dataclass(frozen=True)
class _Backlog:
    topic_id: str
    cursor_offset: int
    searched_to: int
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
        known = {b.cursor_offset: b for b in list(self._backlogs.values()) if b.topic_id == measured.topic_id}
        found = {
            offset: _backlog(cache, measured, known.get(offset, _Backlog(measured.topic_id, offset, offset)))
            for offset in sorted({*offsets.values()})[:_MOST_PLACES]
        }
        for pipeline, offset in offsets.items():
            if offset in found:
                self._backlogs[pipeline] = found[offset]
            else:
                self._backlogs.pop(pipeline, None)

    def gauges(self) -> dict[str, dict[str, float]]:
        return {
            pipeline: {"checkpoint": place.checkpoint, "checkpoint_ms": place.time_ms}
            | ({"unread_bytes": backlog.size_bytes, "unread_since_ms": backlog.since_ms} if backlog else {})
            for pipeline, place in list(self._places.items())
            for backlog in [self._backlogs.get(pipeline)]
        }


def _backlog(cache: CacheReader, measured: Measured, known: _Backlog) -> _Backlog:
    first, last = measured.marks[0], measured.marks[-1]
    if not known.since_ms and known.searched_to < last.offset:
        for stored in itertools.islice(cache.after(max(known.searched_to, first.offset - 1)), _MOST_FRAMES):
            known = replace(known, searched_to=stored.offset, since_ms=stored.frame.commit_time_ms or 0)
            if known.since_ms:
                break
    if not known.since_ms or known.cursor_offset >= last.offset:
        return known  # Only heartbeats and barriers follow.
    return replace(known, size_bytes=last.written_bytes - cache.mark_at(known.cursor_offset).written_bytes)
