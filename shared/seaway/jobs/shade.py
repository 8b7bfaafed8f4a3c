"""Decodes and encodes the values that `shade.identifier` says are encoded."""

import base64
import copy
from collections.abc import Callable, Iterator
from typing import Any

from seaway.errors import BadInput
from seaway.jobs.options import KeyPath
from seaway.secrets import is_reference

_ENCODED = ("password", "username", "auth", "token")


def decode_shaded(
    job: dict[str, Any], error_at: Callable[[KeyPath], Callable[[str, str], BadInput]] = lambda _: BadInput
) -> None:
    """In place. The identifier goes, so that nothing is decoded twice."""
    if _take_codec(job, error_at):
        for path, block, name in _shaded(job):
            block[name] = _decoded(str(block[name]), name, error_at(path))


def encode_shaded(job: dict[str, Any]) -> dict[str, Any]:
    job = copy.deepcopy(job)
    if _take_codec(copy.deepcopy(job), lambda _: BadInput):
        for _, block, name in _shaded(job):
            if not is_reference(text := str(block[name])):
                block[name] = base64.b64encode(text.encode()).decode()
    return job


def _take_codec(job: dict[str, Any], error_at: Callable[[KeyPath], Callable[[str, str], BadInput]]) -> bool:
    """Whether the job asks for base64."""
    env = job.get("env")
    if not isinstance(env, dict):
        return False
    nested = env["shade"].pop("identifier", None) if isinstance(env.get("shade"), dict) else None
    codec = str(env.pop("shade.identifier", None) or nested or "default").strip().lower()
    if codec not in ("default", "base64"):
        raise error_at(("env", "shade" if nested else "shade.identifier"))(
            f"There is no codec {codec[:80]!r} for shade.identifier.",
            "Use base64, or remove it and give each secret as ${env:NAME} or ${file:PATH}.",
        )
    return codec == "base64"


def _shaded(job: dict[str, Any]) -> Iterator[tuple[KeyPath, dict[str, Any], str]]:
    for section in ("source", "sink"):
        for place, block in enumerate(job[section] if isinstance(job.get(section), list) else ()):
            for name in _ENCODED:
                if isinstance(block, dict) and isinstance(block.get(name), str | int):
                    yield (section, place, name), block, name


def _decoded(text: str, name: str, error: Callable[[str, str], BadInput]) -> str:
    if is_reference(text):
        return text
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True).decode()
    except ValueError:
        raise error(
            f"The {name} is not base64 of UTF-8 text, as shade.identifier says.", "Encode it, or remove the identifier."
        ) from None
