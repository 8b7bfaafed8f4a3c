import logging
import threading
import time
from collections.abc import Callable

from seaway.bus.admin import Admin
from seaway.bus.metrics import report_metrics
from seaway.bus.topics import cache_topic
from seaway.control.host import serve
from seaway.control.partition import state_gauges
from seaway.failpoints import Point, failpoint
from seaway.model.progress import Manifest
from seaway.settings import Settings
from seaway.storage.stores import FIX, open_store
from seaway_checkpoint.checkpoints import Checkpoints
from seaway_checkpoint.executor import Executor
from seaway_checkpoint.meter import Meter
from seaway_checkpoint.places import Places
from seaway_checkpoint.state import (
    GraceShortened,
    Measure,
    Measured,
    RemoveManifests,
    StoreManifest,
    Trim,
    Warn,
    whole_manifest,
)
from seaway_checkpoint.storage import ManifestStorage

_WARN_AGAIN_AFTER_S = 3600
_log = logging.getLogger(__name__)


def run(settings: Settings) -> None:
    admin = Admin(settings)
    admin.join_cluster()
    effects = _Effects(settings, admin)
    report_metrics(settings, "checkpoint", effects.gauges, state_gauges, subjects=effects.subjects)
    history_s = 60 * settings.history_job_expire_minutes
    machine = Checkpoints(settings.cache_grace_s, history_s, settings.cache_max_bytes, settings.cache_patience_s)
    serve("checkpoint", settings, [machine], effects.perform)


class _Effects:
    """Files, trimming and measuring have an executor each, so that a folder that hangs lets no cache grow."""

    def __init__(self, settings: Settings, admin: Admin) -> None:
        self._settings, self._admin = settings, admin
        self._storage = ManifestStorage(open_store(settings), settings.checkpoint_max_retained)
        self._files = Executor("Writing manifests", FIX)
        self._trims = Executor("Trimming caches", "They grow meanwhile.")
        self._places = Places()
        self._meter = Meter(settings, admin, self._places)
        self._measures = Executor("Measuring caches", "Their caps do not hold meanwhile.")
        self._warned_at: dict[str, float] = {}  # By source.
        self._counting = threading.Lock()
        self._completed = self._changed_parts = self._stored = 0
        self._storing_s = 0.0

    def perform(
        self,
        effect: StoreManifest | RemoveManifests | Trim | Measure | GraceShortened | Warn,
        post: Callable[[str, Measured], None],
    ) -> None:
        match effect:
            case StoreManifest(head, contents, changed_parts, retained):
                self._files.submit(head.pipeline, lambda: self._store(whole_manifest(head, contents), retained))
                self._places.completed(head, is_new=changed_parts is not None)
                if changed_parts is not None:
                    with self._counting:
                        self._completed += 1
                        self._changed_parts += changed_parts
            case RemoveManifests(job_id, pipeline):
                self._places.forget(pipeline)
                self._files.submit(pipeline, lambda: self._storage.remove(job_id, pipeline))
            case Trim() as trim:
                self._trims.submit(trim.source_id, lambda: self._trim(trim))
            case Measure(source_id):
                self._measures.submit(source_id, lambda: self._measure(source_id, post))
            case GraceShortened(source_id):
                self._warn_of_short_grace(source_id)
            case Warn(text):
                _log.warning("%s", text)

    def gauges(self) -> dict[str, float]:
        executors, sizes = (self._files, self._trims), self._meter.sizes().values()
        return {
            "checkpoint_executor_queue_size": sum(executor.queue_size for executor in executors),
            "checkpoint_executor_failures_total": sum(executor.failures for executor in executors),
            "checkpoint_executor_dropped_total": sum(executor.dropped for executor in executors),
            "checkpoints_completed_total": self._completed,
            "checkpoint_parts_written_total": self._changed_parts,
            "checkpoints_stored_total": self._stored,
            "checkpoint_store_seconds_total": self._storing_s,
            "cache_cap_bytes": self._settings.cache_max_bytes,
            "cache_bytes": sum(sizes),
            "cache_largest_bytes": max(sizes, default=0),
        }

    def subjects(self) -> dict[str, dict[str, float]]:
        return self._places.gauges() | {source: {"cache_bytes": size} for source, size in self._meter.sizes().items()}

    def _store(self, manifest: Manifest, retained: int | None) -> None:
        started = time.monotonic()
        self._storage.store(manifest, retained)
        self._stored, self._storing_s = self._stored + 1, self._storing_s + time.monotonic() - started

    def _measure(self, source_id: str, post: Callable[[str, Measured], None]) -> None:
        if measured := self._meter.measure(source_id):
            post(source_id, measured)

    def _warn_of_short_grace(self, source_id: str) -> None:
        now = time.monotonic()
        if now - self._warned_at.get(source_id, -_WARN_AGAIN_AFTER_S) >= _WARN_AGAIN_AFTER_S:
            self._warned_at[source_id] = now
            _log.warning(
                "The cache of the source %s is at its cap, so it keeps applied changes for less than cache_grace_s. "
                "Fix: Raise the setting cache_max_bytes.",
                source_id,
            )

    def _trim(self, trim: Trim) -> None:
        topic = cache_topic(self._settings, trim.source_id).name
        if self._admin.topic_id(topic) == trim.topic_id:
            with failpoint(Point.CACHE_TRIM, trim.source_id):
                self._admin.trim(topic, trim.keep_from)
