"""Manifests as files: `{namespace}/{job}/{pipeline}/{checkpoint}/manifest.avro`."""

import contextlib
import shutil
from pathlib import Path

from seaway.bus import codec
from seaway.durable_files import write_atomically
from seaway.model.progress import Manifest

RETAINED_CHECKPOINTS = 3


class ManifestStorage:
    def __init__(self, namespace: Path) -> None:
        self._namespace = namespace

    def store(self, manifest: Manifest) -> None:
        folder = self._namespace / manifest.job_id / manifest.pipeline
        write_atomically(folder / str(manifest.checkpoint) / "manifest.avro", codec.encode(manifest))
        for old in folder.iterdir():
            if old.name.isdigit() and int(old.name) <= manifest.checkpoint - RETAINED_CHECKPOINTS:
                shutil.rmtree(old, ignore_errors=True)

    def remove(self, job_id: str, pipeline: str) -> None:
        shutil.rmtree(self._namespace / job_id / pipeline, ignore_errors=True)
        with contextlib.suppress(OSError):  # The job's other pipelines may still be there.
            (self._namespace / job_id).rmdir()
