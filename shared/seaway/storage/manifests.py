"""Finds the copies of manifests: `{namespace}/{job}/{pipeline}/{checkpoint}/manifest.avro`."""

from seaway.bus import codec
from seaway.model.progress import Manifest
from seaway.storage.checksums import verified
from seaway.storage.stores import Store


def manifest_path(job_id: str, pipeline: str, checkpoint: int) -> str:
    return f"{job_id}/{pipeline}/{checkpoint}/manifest.avro"


def checkpoint_numbers(store: Store, job_id: str, pipeline: str) -> list[int]:
    """The newest first."""
    return sorted((int(name) for name in store.children(f"{job_id}/{pipeline}") if name.isdecimal()), reverse=True)


def last_good(store: Store, job_id: str, pipeline: str) -> tuple[Manifest | None, list[str]]:
    """With the paths of the newer ones that are damaged."""
    damaged: list[str] = []
    for number in checkpoint_numbers(store, job_id, pipeline):
        if contents := verified(store.read(path := manifest_path(job_id, pipeline, number))):
            manifest = codec.decode(contents, Manifest)
            if (manifest.pipeline, manifest.checkpoint) == (pipeline, number):
                return manifest, damaged
        damaged.append(path)
    return None, damaged
