"""Copies of manifests as files: `{namespace}/{job}/{pipeline}/{checkpoint}/manifest.avro`."""

import contextlib
import os
import shutil
from pathlib import Path

from seaway.bus import codec
from seaway.model.progress import Manifest

RETAINED_CHECKPOINTS = 3


class ManifestStorage:
    """Nothing is flushed to disk: after a power cut, the service writes each pipeline's newest again."""

    def __init__(self, namespace: Path) -> None:
        self._namespace = namespace

    def store(self, manifest: Manifest) -> None:
        folder = self._namespace / manifest.job_id / manifest.pipeline
        draft = folder / str(manifest.checkpoint) / f".draft.{os.getpid()}"
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(codec.encode(manifest))
        draft.replace(draft.with_name("manifest.avro"))
        numbers = sorted(int(entry.name) for entry in folder.iterdir() if entry.name.isdecimal())
        for old in numbers[:-RETAINED_CHECKPOINTS]:
            shutil.rmtree(folder / str(old), ignore_errors=True)

    def remove(self, job_id: str, pipeline: str) -> None:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            shutil.rmtree(self._namespace / job_id / pipeline)
        with contextlib.suppress(OSError):  # The job's other pipelines may still be there.
            (self._namespace / job_id).rmdir()
