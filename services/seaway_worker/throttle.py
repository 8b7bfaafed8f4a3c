"""Read limits. The driver keeps each pipeline's account, so that they hold across tasks and can change meanwhile."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection

import pyarrow as pa

from seaway.connectors.protocols import Rows
from seaway.model.plans import ReadLimit
from seaway_worker.engine.desk import DeskAddress, open_desk

_SLICE_S = 0.1
_CREDIT_S = 0.5  # Time in which nothing was read is made up for only this far.


class Throttle:
    def __init__(self, limit: ReadLimit) -> None:
        self.limit = limit
        self._free_at, self._lock = 0.0, threading.Lock()

    @property
    def is_on(self) -> bool:
        return bool(self.limit.rows_per_s or self.limit.bytes_per_s)

    def seconds_for(self, rows: float, size_bytes: float) -> float:
        limit = self.limit
        return max(
            amount / rate if rate else 0 for amount, rate in ((rows, limit.rows_per_s), (size_bytes, limit.bytes_per_s))
        )

    def book(self, rows: int, size_bytes: float) -> float:
        """Returns how long to wait until so much may have been read."""
        with self._lock:
            now = time.monotonic()
            self._free_at = max(self._free_at or now, now - _CREDIT_S) + self.seconds_for(rows, size_bytes)
            return max(self._free_at - now, 0)

    def change(self, limit: ReadLimit) -> None:
        with self._lock:
            self.limit, self._free_at = limit, 0.0


@dataclass(frozen=True)
class Meter:
    """How a task reaches its pipeline's throttle."""

    desk: DeskAddress
    pipeline: str


class Throttles:
    def __init__(self, host: str) -> None:
        self.by_pipeline: dict[str, Throttle] = {}
        self._desk = open_desk(host, self._serve)

    def meter(self, pipeline: str) -> Meter | None:
        return Meter(self._desk, pipeline) if self.by_pipeline[pipeline].is_on else None

    def _serve(self, task: Connection) -> None:
        """The task offers rows of some width, and is told how many it may pass on, and when."""
        while True:
            pipeline, offered, row_bytes = task.recv()
            if (throttle := self.by_pipeline.get(pipeline)) is None:
                return
            row_s = throttle.seconds_for(1, row_bytes)
            rows = min(offered, max(int(_SLICE_S / row_s), 1)) if row_s else offered
            task.send((rows, throttle.book(rows, rows * row_bytes)))


class MeteredRows:
    def __init__(self, rows: Rows, meter: Meter) -> None:
        self._rows, self._meter = rows, meter

    def batches(self) -> Iterator[pa.RecordBatch]:
        with self._meter.desk.connect() as driver:
            for batch in self._rows.batches():
                start, row_bytes = 0, batch.nbytes / max(batch.num_rows, 1)
                while start < batch.num_rows:
                    driver.send((self._meter.pipeline, batch.num_rows - start, row_bytes))
                    rows, wait_s = driver.recv()
                    time.sleep(wait_s)
                    yield batch.slice(start, rows)
                    start += rows
