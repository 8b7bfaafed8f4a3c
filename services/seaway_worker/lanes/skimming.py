"""Moves a pipeline past frames that have nothing for it, on the driver, so that a quiet one costs no task."""

from collections import deque
from collections.abc import Sequence, Set
from dataclasses import dataclass

from seaway.cache.frames import StoredFrame, follows
from seaway.model.frames import Barrier, Frame
from seaway.model.progress import Cursor
from seaway_worker.streams.standing import Step, weight_of

_KEPT = 256


@dataclass(frozen=True)
class Summary:
    """Of an unbroken chain of frames."""

    first: Frame
    last: Frame
    end: Cursor | None  # Its last boundary.
    tables: frozenset[str]
    barriers: tuple[tuple[int, Barrier], ...]  # With the sequence of each one's frame.
    weight_bytes: int


def summarise(chain: Sequence[StoredFrame]) -> Summary | None:
    frames = [stored.frame for stored in chain]
    if not frames or not all(map(follows, frames, frames[1:])):
        return None
    end = next((stored.cursor() for stored in reversed(chain) if stored.frame.at_boundary), None)
    first, last = (frame.but(payload=b"", schemas={}, barrier=None) for frame in (frames[0], frames[-1]))
    tables = frozenset(table for frame in frames for table in frame.schemas)
    barriers = tuple((frame.sequence, frame.barrier) for frame in frames if frame.barrier)
    return Summary(first, last, end, tables, barriers, sum(map(weight_of, frames)))


class History:
    """The latest summaries of one cache, with no frame missing between them."""

    def __init__(self) -> None:
        self._summaries: deque[Summary] = deque(maxlen=_KEPT)

    def add(self, summary: Summary) -> None:
        """A new task begins with a frame that the last one has brought."""
        last = self._summaries[-1].last if self._summaries else None
        if last and last.log_id == summary.first.log_id and summary.first.sequence <= last.sequence:
            if summary.last.sequence <= last.sequence:
                return
        elif last and not follows(last, summary.first):
            self._summaries.clear()
        self._summaries.append(summary)

    def skim(self, step: Step, pipeline: str, tables: Set[str]) -> None:
        """Takes the step as far as is certain without reading a frame."""
        start = step.cursor
        ahead: deque[Summary] = deque()
        for summary in reversed(self._summaries):
            if summary.last.sequence <= start.sequence:
                break
            ahead.appendleft(summary)
        if not ahead or not _takes_up(ahead[0].first, start):
            return
        for summary in ahead:
            barriers = [barrier for sequence, barrier in summary.barriers if sequence > step.cursor.sequence]
            is_named = any(change.pipeline == pipeline for barrier in barriers for change in barrier.changes)
            if is_named or not summary.tables.isdisjoint(tables):
                return
            step.passed_bytes += summary.weight_bytes
            if summary.end and summary.end.sequence > step.cursor.sequence:
                step.cursor = summary.end
                for barrier in barriers:
                    step.pass_barrier(barrier, pipeline)


def _takes_up(frame: Frame, cursor: Cursor) -> bool:
    """Whether a chain that begins with the frame leaves no gap after the cursor."""
    if (frame.topic_id, frame.log_id) != (cursor.topic_id, cursor.log_id):
        return False
    if frame.sequence == cursor.sequence + 1:
        return bool(frame.previous and frame.previous.boundary == cursor.position)
    return frame.sequence <= cursor.sequence
