import threading

from seaway.bus.admin import Admin
from seaway.bus.metrics import report_metrics
from seaway.bus.topics import cache_topic
from seaway.control.host import serve
from seaway.failpoints import Point, failpoint
from seaway.settings import Settings
from seaway.storage.stores import FIX, open_store
from seaway_checkpoint.checkpoints import Checkpoints
from seaway_checkpoint.executor import Executor
from seaway_checkpoint.state import RemoveManifests, StoreManifest, Trim, whole_manifest
from seaway_checkpoint.storage import ManifestStorage


def run(settings: Settings) -> None:
    admin = Admin(settings)
    admin.join_cluster()
    effects = _Effects(settings, admin)
    report_metrics(settings, "checkpoint", effects.gauges)
    machine = Checkpoints(settings.cache_grace_s, 60 * settings.history_job_expire_minutes)
    serve("checkpoint", settings, [machine], effects.perform)


class _Effects:
    """Files and trimming have an executor each, so that a folder that hangs lets no cache grow."""

    def __init__(self, settings: Settings, admin: Admin) -> None:
        self._settings, self._admin = settings, admin
        self._storage = ManifestStorage(open_store(settings), settings.checkpoint_max_retained)
        self._files = Executor("Writing manifests", FIX)
        self._trims = Executor("Trimming caches", "They grow meanwhile.")
        self._counting = threading.Lock()
        self._completed = self._changed_parts = 0

    def perform(self, effect: StoreManifest | RemoveManifests | Trim, _post: object) -> None:
        match effect:
            case StoreManifest(head, contents, changed_parts, retained):
                self._files.submit(head.pipeline, lambda: self._storage.store(whole_manifest(head, contents), retained))
                if changed_parts is not None:
                    with self._counting:
                        self._completed += 1
                        self._changed_parts += changed_parts
            case RemoveManifests(job_id, pipeline):
                self._files.submit(pipeline, lambda: self._storage.remove(job_id, pipeline))
            case Trim() as trim:
                self._trims.submit(trim.source_id, lambda: self._trim(trim))

    def gauges(self) -> dict[str, float]:
        executors = self._files, self._trims
        return {
            "checkpoint_executor_queue_size": sum(executor.queue_size for executor in executors),
            "checkpoint_executor_failures_total": sum(executor.failures for executor in executors),
            "checkpoint_executor_dropped_total": sum(executor.dropped for executor in executors),
            "checkpoints_completed_total": self._completed,
            "checkpoint_parts_written_total": self._changed_parts,
        }

    def _trim(self, trim: Trim) -> None:
        topic = cache_topic(self._settings, trim.source_id).name
        if self._admin.topic_id(topic) == trim.topic_id:
            with failpoint(Point.CACHE_TRIM, trim.source_id):
                self._admin.trim(topic, trim.keep_from)
