"""A lane's task: it tells the driver of new frames, and takes the steps that the driver hands it."""

import contextlib
import itertools
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum, auto
from multiprocessing.connection import Connection

from seaway.process import crash
from seaway.settings import Settings
from seaway_worker.engine.bindings import bound
from seaway_worker.engine.desk import DeskAddress
from seaway_worker.lanes.windows import Watch, Windows
from seaway_worker.streams.advance import Frames, advance
from seaway_worker.streams.standing import Standing, Step
from seaway_worker.tasks import as_result, cached_frames

STEPS_AT_ONCE = 3  # So that one decodes while another waits for its target.
SIGN_OF_LIFE_S = 4
_PATIENCE_S = 5  # A slower pipeline would hold up the others; it goes on in a task of its own.
_WAIT_S = 1
_threads = ThreadPoolExecutor(STEPS_AT_ONCE, "step")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trip:
    """One pipeline's step, up to the frame at an offset."""

    ticket: int
    topic: str
    until: int
    standing: Standing


class Signal(Enum):
    MORE_NEWS = auto()
    END = auto()


def serve_lane(settings: Settings, desk: DeskAddress, shift: int, starts: dict[str, int]) -> None:
    with desk.connect() as driver:
        driver.send(shift)
        _LaneTask(settings, driver).serve(starts)


class _LaneTask:
    def __init__(self, settings: Settings, driver: Connection) -> None:
        self._settings, self._driver, self._windows = settings, driver, Windows()
        self._sending, self._may_tell = threading.Lock(), threading.Semaphore(0)
        self._has_ended = False

    def serve(self, starts: dict[str, int]) -> None:
        watch = Watch(self._settings, starts, self._windows)
        threading.Thread(target=self._tell_news, args=(watch,), name="watch", daemon=True).start()
        try:
            while (order := self._driver.recv()) is not Signal.END:
                if order is Signal.MORE_NEWS:
                    self._may_tell.release()
                else:
                    _threads.submit(self._answer, order)
        finally:
            with self._sending:
                self._has_ended = True
            self._may_tell.release()

    def _tell_news(self, watch: Watch) -> None:
        told_at = time.monotonic()
        try:
            with contextlib.closing(watch):
                while not self._has_ended:
                    news = watch.wait(_WAIT_S)
                    if news.offers or news.unreadable or time.monotonic() - told_at > SIGN_OF_LIFE_S:
                        self._send(news)
                        self._may_tell.acquire()
                        told_at = time.monotonic()
        except Exception:  # The driver misses its signs of life, and starts another task.
            _log.exception("A lane stopped reading its caches.")

    def _answer(self, trip: Trip) -> None:
        try:
            self._send((trip.ticket, as_result(self._advance, trip)))
        except BaseException:  # Unanswered, the driver would wait for ever.
            crash()

    def _send(self, message: object) -> None:
        with self._sending:
            if not self._has_ended:
                self._driver.send(message)

    def _advance(self, trip: Trip) -> Step:
        binding = bound(trip.standing.plan, trip.standing.epoch, self._settings)
        return advance(trip.standing, binding, self._frames(trip), _PATIENCE_S, alone=False)

    def _frames(self, trip: Trip) -> Frames:
        """Those in the window, preceded by any that only the cache has."""
        cursor = trip.standing.cursor
        frames = self._windows.between(trip.topic, cursor.offset, trip.until)
        if not frames or frames[0].frame.sequence != cursor.sequence + 1:
            end = frames[0].offset if frames else trip.until + 1
            with contextlib.closing(cached_frames(self._settings, trip.standing)) as cached:
                yield from itertools.takewhile(lambda stored: stored.offset < end, cached)
        yield from frames
