"""The capture of one source: it opens the log, survives errors, and cleans up after the last reader."""

import contextlib
import logging
import queue
import threading
import time
from collections.abc import Callable

from seaway.bus.admin import Admin
from seaway.bus.publisher import Publisher
from seaway.connectors.protocols import Log, LogLost, LogSource
from seaway.connectors.registry import open_source
from seaway.errors import SeawayError, Transient
from seaway.model.base import Problem
from seaway.model.messages import Result, Trigger
from seaway.model.plans import CapturePlan, Interest
from seaway.plugins.cache import plugin_cache
from seaway.process import start_vital_thread
from seaway.settings import Settings
from seaway_capture.cache_writer import CacheWriter
from seaway_capture.gauges import CaptureGauges
from seaway_capture.readers import Readers
from seaway_capture.tail import Tail

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.2, 3.0
_FIRST_PATIENCE_S, _LONGEST_PATIENCE_S = 5.0, 600.0
_LONG_ABSENCE_S = 3  # Well short of the silence after which a capture is replaced.
_log = logging.getLogger(__name__)


class SourceCapture:
    """Opening a source fences whoever else reads it, so one that was replaced must find that out first."""

    def __init__(
        self, settings: Settings, admin: Admin, publisher: Publisher, plan: CapturePlan, catch_up: Callable[[], None]
    ) -> None:
        """`catch_up` returns once `update` and `stop` have been called for all that the scheduler has decided."""
        self._catch_up, self._looked_at = catch_up, time.monotonic()
        self._settings, self._admin, self._source_id = settings, admin, plan.source_id
        self._readers = Readers(plan, publisher)
        self.triggers: queue.SimpleQueue[Trigger] = queue.SimpleQueue()
        self.gauges = CaptureGauges()
        self._changed = threading.Event()
        self._stopped = False
        self._pause_s, self._patience_s = _FIRST_PAUSE_S, _FIRST_PATIENCE_S
        start_vital_thread(f"capture {plan.source_id}", self._run)

    def update(self, plan: CapturePlan) -> None:
        self._readers.plan = plan
        self._changed.set()

    def stop(self) -> None:
        self._stopped = True
        self._changed.set()

    def _run(self) -> None:
        while True:
            self._changed.clear()
            if not self._is_owner():
                return
            plan, pause_s = self._readers.plan, None
            try:
                if self._attempt():
                    continue
            except Transient as error:
                if not self._is_owner():
                    return
                self.gauges.failing_since = self.gauges.failing_since or time.time()
                _log.warning("Source %s: %s", self._source_id, error)
                self._readers.tell(list(plan.readers), Result.WORKING, Problem.of(error))
                pause_s, self._pause_s = self._pause_s, min(2 * self._pause_s, _LONGEST_PAUSE_S)
            except SeawayError as error:
                if not self._is_owner():
                    return
                _log.error("Source %s: %s", self._source_id, error)
                if self._report_failure(error, plan):
                    pause_s = _LONGEST_PAUSE_S
            self._changed.wait(pause_s)

    def _is_owner(self) -> bool:
        self._catch_up()
        self._looked_at = time.monotonic()
        return not self._stopped

    def _is_wanted(self) -> bool:
        """After a long absence, the process may have been frozen and replaced."""
        if time.monotonic() - self._looked_at > _LONG_ABSENCE_S:
            self._catch_up()
        self._looked_at = time.monotonic()
        return not self._stopped and bool(self._readers.staying())

    def _report_failure(self, error: SeawayError, plan: CapturePlan) -> bool:
        """Returns whether there is reason to try again without a new plan."""
        problem, lost = Problem.of(error), isinstance(error, LogLost)
        failed = (Interest.READING,) if lost else (Interest.READING, Interest.JOINING)
        self._readers.tell([reader for reader in plan.readers if reader.interest in failed], Result.FAILED, problem)
        leaving = [reader for reader in plan.readers if reader.interest is Interest.LEAVING]
        if len(leaving) == len(plan.readers):
            self._readers.tell(leaving, Result.WORKING, problem)
            return True
        self._readers.tell(leaving, Result.DONE)
        return bool(self._readers.unanswered(Interest.JOINING))

    @plugin_cache.holding()
    def _attempt(self) -> bool:
        """Returns whether there is more to do at once."""
        plan = self._readers.plan
        staying = [reader for reader in plan.readers if reader.interest is not Interest.LEAVING]
        connector = (staying or plan.readers)[-1].source  # The newest has the newest password.
        source = open_source(connector, self._settings)
        assert isinstance(source, LogSource)
        with (
            contextlib.closing(source.open_log(self._source_id)) as log,
            contextlib.closing(CacheWriter(self._settings, self._admin, self._source_id)) as cache,
        ):
            if not staying:
                # Only from here on would a successor fence this process, and a new job may be using the slot by now.
                if not self._is_owner() or self._readers.plan is not plan:
                    return True
                log.drop()
                cache.delete_topic()
                self._readers.tell(list(plan.readers), Result.DONE)
                return False
            self._open(log, cache)
            self._pause_s, self.gauges.failing_since = _FIRST_PAUSE_S, None
            _log.info("Source %s: reading after %s.", self._source_id, cache.last.position.boundary)
            tail = Tail(self._settings, source, log, cache, self._readers, self.triggers, self.gauges)
            tail.run(self._is_wanted)
            return True

    def _open(self, log: Log, cache: CacheWriter) -> None:
        try:
            last = cache.resume()
            log.tail(last.server_id, last.position)
        except LogLost as lost:
            # A new chain starts only for a reader that is about to copy its tables anyway.
            if not self._readers.unanswered(Interest.JOINING):
                raise
            self._readers.tell(self._readers.having(Interest.READING), Result.FAILED, Problem.of(lost))
            patience_s, self._patience_s = self._patience_s, min(2 * self._patience_s, _LONGEST_PATIENCE_S)
            server_id, position = log.create(patience_s)
            self._patience_s = _FIRST_PATIENCE_S
            cache.start_chain(server_id, position)
            log.tail(server_id, position)
