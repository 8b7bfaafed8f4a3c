"""A lane's task: it hands one cache's frames in a micro-batch to every pipeline that is waiting for them."""

import itertools
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import pyarrow as pa

from seaway.cache.frames import StoredFrame, assemble, read_record
from seaway.errors import NeedsOperator
from seaway.process import crash
from seaway.settings import Settings
from seaway_worker.engine.bindings import bound
from seaway_worker.engine.desk import DeskAddress
from seaway_worker.engine.principal import Principal
from seaway_worker.lanes.skimming import Summary, summarise
from seaway_worker.streams.advance import advance
from seaway_worker.streams.standing import Standing, Step
from seaway_worker.tasks import as_result, cache_of

_PATIENCE_S = 5  # A slower pipeline would hold up the others; it goes on in a task of its own.
_PORTION_BYTES = 6 << 20  # Compressed.
STEPS_AT_ONCE = 3
_threads = ThreadPoolExecutor(STEPS_AT_ONCE, "step")

Record = tuple[int, bytes | None]


@dataclass(frozen=True)
class Offer:
    """What a micro-batch holds of one cache. Places are offsets of frames."""

    topic: str
    last_boundary: int | None
    last_barrier: int | None
    summary: Summary | None


@dataclass(frozen=True)
class Briefing:
    """What a query's tasks need to know."""

    settings: Settings
    principal: Principal
    desk: DeskAddress
    query: int


def serve_batch(briefing: Briefing, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    briefing.principal.adopt()
    rows = (row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns), strict=True))
    for topic, records in _portions(rows):
        offer, frames = _survey(topic, records)
        with briefing.desk.connect() as driver:
            driver.send((briefing.query, offer))
            _take_along(briefing.settings, driver, offer, frames)
    return iter(())


def _take_along(settings: Settings, driver: Connection, offer: Offer, frames: list[StoredFrame]) -> None:
    """The driver sends a few pipelines at a time, so that one decodes while another waits for its target."""
    sending = threading.Lock()

    def step(number: int, standing: Standing) -> None:
        until = offer.last_barrier if standing.waits_for_barriers else offer.last_boundary
        try:
            outcome = as_result(_advance, settings, standing, frames, until)
            with sending:
                driver.send((number, outcome))
        except BaseException:  # Unanswered, the driver would wait for ever.
            crash()

    while work := driver.recv():
        _threads.submit(step, *work)


def _portions(rows: Iterable[tuple[Any, ...]]) -> Iterator[tuple[str, list[Record]]]:
    """A batch of small frames is offered whole, so that the further a lane is behind, the fewer steps it needs."""
    for topic, found in itertools.groupby(rows, key=lambda row: row[0]):
        records: list[Record] = []
        size = 0
        for _, offset, value in found:
            records.append((offset, value))
            if (size := size + len(value or b"")) >= _PORTION_BYTES:
                yield topic, records
                records, size = [], 0
        if records:
            yield topic, records


def _survey(topic: str, records: list[Record]) -> tuple[Offer, list[StoredFrame]]:
    try:
        frames = list(assemble(records))
        ends = frames
        if not frames or frames[0].frame.fragments > 1 or frames[0].offset != records[0][0]:
            # The batch may begin with the end of a frame.
            heads = (StoredFrame(read_record(value), offset) for offset, value in records)
            ends = [stored for stored in heads if stored.frame.fragment == stored.frame.fragments - 1]
    except NeedsOperator:  # Each pipeline meets the same error in the cache, and reports it as its own.
        return Offer(topic, records[-1][0], records[-1][0], None), []
    boundaries = [stored.offset for stored in ends if stored.frame.at_boundary]
    barriers = [stored.offset for stored in ends if stored.frame.barrier]
    return Offer(topic, max(boundaries, default=None), max(barriers, default=None), summarise(ends)), frames


def _advance(settings: Settings, standing: Standing, batch: list[StoredFrame], until: int) -> Step:
    binding = bound(standing.plan, standing.epoch, settings)
    return advance(standing, binding, _frames(settings, standing, batch, until), _PATIENCE_S, alone=False)


def _frames(settings: Settings, standing: Standing, batch: list[StoredFrame], until: int) -> Iterator[StoredFrame]:
    """The batch's frames after the cursor, preceded by any that only the cache has."""
    cursor = standing.cursor
    frames = [stored for stored in batch if cursor.offset < stored.offset <= until]
    if not frames or frames[0].frame.sequence != cursor.sequence + 1:
        end = frames[0].offset if frames else until + 1
        with cache_of(settings, standing.plan, cursor.topic_id) as cache:
            yield from itertools.takewhile(lambda stored: stored.offset < end, cache.after(cursor.offset))
    yield from frames
