"""One unbroken stretch of reading a log into its cache."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import cast

from seaway.connectors.protocols import Log, LogSource, LogWithBacklog, LogWithHorizon
from seaway.connectors.registry import open_source
from seaway.errors import SeawayError, Transient
from seaway.failpoints import Point, failpoint
from seaway.model.base import Problem
from seaway.model.frames import Barrier, TableChange
from seaway.model.messages import Result, Trigger
from seaway.model.plans import CapturePlan, Connector, Interest, Reader
from seaway.model.tables import TableSchema
from seaway.settings import Settings
from seaway_capture.cache_writer import CacheWriter
from seaway_capture.gauges import CaptureGauges
from seaway_capture.readers import Readers

_HEARTBEAT_INTERVAL_S = 1
_KEEP_ALIVE_INTERVAL_S = 1
_INSPECTION_INTERVAL_S = 5
_RETRY_READERS_AFTER_S = 3
_RETAINED_STEP_BYTES = 1 << 20  # Smaller movements are not worth a report to every job.


class Tail:
    def __init__(
        self,
        settings: Settings,
        source: LogSource,
        log: Log,
        cache: CacheWriter,
        readers: Readers,
        triggers: queue.SimpleQueue[Trigger],
        gauges: CaptureGauges,
    ) -> None:
        self._settings, self._gauges = settings, gauges
        self._source, self._log, self._cache, self._readers, self._triggers = source, log, cache, readers, triggers
        self._horizon = log.horizon if isinstance(log, LogWithHorizon) else source.horizon
        self._pending: list[tuple[str | None, Barrier]] = []  # Each waits for the log to reach a horizon.
        self._announced: set[TableChange] = set()
        self._catalog = ""
        self._sources: dict[Connector, LogSource] = {}
        self._served: CapturePlan | None = None
        self._written_at = self._inspect_at = self._serve_readers_at = 0.0

    def run(self, wanted: Callable[[], bool]) -> None:
        with self._keeping_alive():
            while wanted():
                self._name_sources()
                self._serve_readers()
                self._take_triggers()
                if packets := self._log.poll():
                    self._cache.append(packets)
                    self._acknowledge()
                    self._gauges.cached(packets)
                self._mark_position()

    def _name_sources(self) -> None:
        if (plan := self._readers.plan) is not self._served:
            connectors = dict.fromkeys(r.source for r in plan.readers if r.interest is not Interest.LEAVING)
            known, self._sources = self._sources, {}
            for connector in connectors:
                source = known.get(connector) or open_source(connector, self._settings)
                self._sources[connector] = cast(LogSource, source)
            self._log.serve(list(self._sources.values()))
            self._served = plan

    def _acknowledge(self) -> None:
        """Only after the write: the source may now discard this part of its log."""
        with failpoint(Point.SOURCE_CONFIRM, self._readers.plan.source_id, self._cache.last.kind):
            self._log.acknowledge(self._cache.last.position)
        self._written_at = time.monotonic()

    def _mark_position(self) -> None:
        last = self._cache.last
        position = self._log.idle_position() or last.position
        if position.open_transaction:
            return
        while self._pending:
            horizon, barrier = self._pending[0]
            if horizon and not self._source.has_reached(position.boundary, horizon):
                break
            if barrier.flushes:  # Only now has the log shown every statement that came before them.
                self._catalog = self._log.catalog_version()
            self._cache.mark(position, barrier.but(catalog=self._catalog))
            self._acknowledge()
            self._pending.pop(0)
        if position != self._cache.last.position and time.monotonic() - self._written_at >= _HEARTBEAT_INTERVAL_S:
            self._cache.mark(position)
            self._acknowledge()

    def _take_triggers(self) -> None:
        triggers = [self._triggers.get() for _ in range(self._triggers.qsize())]
        flushes = {pipeline: flush for trigger in triggers for pipeline, flush in trigger.flushes.items()}
        catalog = self._catalog
        changes = self._inspect() if flushes or time.monotonic() >= self._inspect_at else ()
        is_news = catalog != self._catalog or not self._announced.issuperset(changes)
        if flushes or is_news or (triggers and not self._pending):
            number = max((trigger.barrier for trigger in triggers), default=0)
            # What was committed before a flush, or before a change of schema, must come before its barrier.
            horizon = self._horizon() if flushes or changes else None
            self._pending.append((horizon, Barrier(number=number, flushes=flushes, changes=changes)))
            self._announced.update(changes)

    def _inspect(self) -> tuple[TableChange, ...]:
        """Finds what the log does not show: that it has lost a table, or that the catalog has changed."""
        self._inspect_at = time.monotonic() + _INSPECTION_INTERVAL_S
        self._cache.verify_topic()
        catalog, self._catalog = self._catalog, self._log.catalog_version()
        reading = self._readers.having(Interest.READING)
        tables = {(entry.table.id, entry.table.version): entry.table for reader in reading for entry in reader.tables}
        causes = dict(zip(tables, self._log.changed_tables(list(tables.values())), strict=True))
        if any(causes.values()) or (catalog != self._catalog and self._readers.staying()):  # One may now be harmed.
            with contextlib.suppress(Transient):  # The table is locked; the next inspection tries again.
                self._log.keep_only(_tables_of(self._readers.staying()))
        if isinstance(self._log, LogWithBacklog):
            self._gauges.unread_bytes = self._log.unread_bytes()
        retained = self._log.retained_bytes()
        step_bytes = _RETAINED_STEP_BYTES * (1 + len(reading) // 8)
        rounded = retained and round(retained / step_bytes) * step_bytes
        self._readers.tell(reading, Result.WORKING, retained_bytes=rounded)
        return tuple(
            TableChange(pipeline=reader.pipeline, table_id=entry.table.id, generation=entry.generation, cause=cause)
            for reader in reading
            for entry in reader.tables
            if (cause := causes[entry.table.id, entry.table.version])
        )

    def _serve_readers(self) -> None:
        waiting = self._readers.unanswered(Interest.JOINING) + self._readers.unanswered(Interest.LEAVING)
        if not waiting or time.monotonic() < self._serve_readers_at or not self._readers.staying():
            return
        # Publishing a table again must not hide from other readers that it was missing for a while.
        self._name_sources()
        self._inspect_at = 0
        self._take_triggers()
        joining = [reader for reader in waiting if reader.interest is Interest.JOINING]
        if len(waiting) > 1:  # All at once, unless one of them has trouble.
            with contextlib.suppress(SeawayError):
                self._serve(waiting, joining)
                return
        for reader in waiting:
            try:
                self._serve([reader], [reader] if reader.interest is Interest.JOINING else [])
            except Transient as error:
                self._readers.tell([reader], Result.WORKING, Problem.of(error))
                self._serve_readers_at = time.monotonic() + _RETRY_READERS_AFTER_S
            except SeawayError as error:
                result = Result.FAILED if reader.interest is Interest.JOINING else Result.DONE
                self._readers.tell([reader], result, Problem.of(error))

    def _serve(self, readers: list[Reader], joining: list[Reader]) -> None:
        if joining:
            self._log.publish(_tables_of(joining))
        self._log.keep_only(_tables_of(self._readers.staying()))
        self._readers.tell(readers, Result.DONE)

    @contextlib.contextmanager
    def _keeping_alive(self) -> Iterator[None]:
        """Answers the source while this thread waits for Kafka, so that it does not hang up and start over."""
        done = threading.Event()

        def answer() -> None:
            with contextlib.suppress(SeawayError):  # Reading finds the same error.
                while not done.wait(_KEEP_ALIVE_INTERVAL_S):
                    self._log.acknowledge(self._cache.last.position)

        thread = threading.Thread(target=answer, name="keep-alive", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def _tables_of(readers: list[Reader]) -> list[TableSchema]:
    return list({entry.table.id: entry.table for reader in readers for entry in reader.tables}.values())
