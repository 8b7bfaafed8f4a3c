"""Writes copies of manifests to the checkpoint storage, and removes the old ones."""

from seaway.bus import codec
from seaway.failpoints import Point, failpoint
from seaway.model.progress import Manifest
from seaway.storage.checksums import with_checksum
from seaway.storage.manifests import checkpoint_numbers, manifest_path
from seaway.storage.stores import Store


class ManifestStorage:
    def __init__(self, store: Store, retained: int) -> None:
        self._store, self._retained = store, retained

    def store(self, manifest: Manifest, retained: int | None = None) -> None:
        """`retained` is the job's own number."""
        job_id, pipeline = manifest.job_id, manifest.pipeline
        path = manifest_path(job_id, pipeline, manifest.checkpoint)
        with failpoint(Point.MANIFEST_WRITE, pipeline):
            self._store.write(path, with_checksum(codec.encode(manifest)))
        for old in checkpoint_numbers(self._store, job_id, pipeline)[retained or self._retained :]:
            with failpoint(Point.MANIFEST_PRUNE, pipeline):
                self._store.remove(f"{job_id}/{pipeline}/{old}")

    def remove(self, job_id: str, pipeline: str) -> None:
        with failpoint(Point.MANIFEST_REMOVE, pipeline):
            self._store.remove(f"{job_id}/{pipeline}")
        if not self._store.children(job_id):
            self._store.remove(job_id)
