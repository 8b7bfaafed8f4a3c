import logging

from seaway.bus.admin import Admin
from seaway.bus.topics import cache_topic
from seaway.control.host import serve
from seaway.errors import Transient
from seaway.settings import Settings
from seaway_checkpoint.checkpoints import Checkpoints, RemoveManifests, StoreManifest, Trim
from seaway_checkpoint.storage import ManifestStorage

_log = logging.getLogger(__name__)


def run(settings: Settings) -> None:
    admin = Admin(settings)
    admin.join_cluster()
    storage = ManifestStorage(settings.checkpoint_path or settings.home / "checkpoints")

    def perform(effect: StoreManifest | RemoveManifests | Trim, _post: object) -> None:
        match effect:
            case StoreManifest(manifest):
                storage.store(manifest)
            case RemoveManifests(job_id, pipeline):
                storage.remove(job_id, pipeline)
            case Trim(source_id, topic_id, keep_from):
                topic = cache_topic(settings, source_id).name
                try:
                    if admin.topic_id(topic) == topic_id:
                        admin.trim(topic, keep_from)
                except Transient as error:
                    _log.warning("%s is trimmed later. %s", topic, error)

    serve("checkpoint", settings, [Checkpoints(settings.cache_grace_s)], perform)
