"""Moves one pipeline along its source's cache, by whole source transactions. Runs inside Spark tasks."""

import contextlib
import itertools
import time
from collections.abc import Generator, Iterator

from seaway.cache.frames import StoredFrame, chained
from seaway.model.frames import Barrier, Frame
from seaway.planner.binding import Binding
from seaway_worker.streams.applier import Applier
from seaway_worker.streams.standing import Standing, Step, weight_of

Frames = Generator[StoredFrame, None, None]

_CHUNK_BYTES = 4 << 20  # Decoded at once, while the chunk before is written.


class _CommitNotCached(Exception):
    """The cache ends inside the transaction that is being applied."""


def advance(standing: Standing, binding: Binding, frames: Frames, patience_s: float, alone: bool) -> Step:
    """Only a pipeline that is `alone` in its task takes on a transaction larger than a stretch."""
    with contextlib.closing(frames):
        return _advance(standing, binding, frames, patience_s, alone)


def _advance(standing: Standing, binding: Binding, frames: Frames, patience_s: float, alone: bool) -> Step:
    started, detour = time.monotonic(), standing.detour
    wanted = itertools.takewhile(lambda stored: not detour or stored.offset <= detour.until, frames)
    remaining = chained(standing.cursor, wanted)
    stretch, is_full = _take(remaining, standing.stretch_bytes)
    whole = max((place for place, stored in enumerate(stretch, 1) if stored.frame.at_boundary), default=0)
    if whole:
        frames.close()  # Or their reader would go on asking the broker for more.
        chosen: Iterator[StoredFrame] = iter(stretch[:whole])
    elif is_full and alone:
        chosen = itertools.chain(stretch, _through_commit(remaining))
    else:
        return Step(standing.cursor, behind=is_full)
    try:
        with contextlib.ExitStack() as transaction:
            step = _over(Applier(standing, binding, patience_s, transaction), chosen)
    except _CommitNotCached:
        return Step(standing.cursor)
    step.behind, step.taken_s = is_full, time.monotonic() - started
    return step


def _take(frames: Iterator[StoredFrame], limit_bytes: int) -> tuple[list[StoredFrame], bool]:
    taken, size = [], 0
    for stored in frames:
        taken.append(stored)
        size += weight_of(stored.frame)
        if size >= limit_bytes:
            return taken, True
    return taken, False


def _through_commit(frames: Iterator[StoredFrame]) -> Iterator[StoredFrame]:
    for stored in frames:
        yield stored
        if stored.frame.at_boundary:
            return
    raise _CommitNotCached


def _over(applier: Applier, frames: Iterator[StoredFrame]) -> Step:
    barriers: list[Barrier] = []
    chunk, last = _chunk(frames)
    while chunk:
        following, end = _chunk(frames)
        applier.apply(chunk, following)
        barriers += [frame.barrier for frame in chunk if frame.barrier]
        chunk, last = following, end or last
    assert last
    return applier.finish(last.cursor(), barriers)


def _chunk(frames: Iterator[StoredFrame]) -> tuple[list[Frame], StoredFrame | None]:
    """With the last of them."""
    taken = _take(frames, _CHUNK_BYTES)[0]
    return [stored.frame for stored in taken], taken[-1] if taken else None
