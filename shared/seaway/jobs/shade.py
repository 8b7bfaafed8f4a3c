"""Decodes the values that `shade.identifier` says are encoded."""

import base64
from collections.abc import Callable
from typing import Any

from seaway.errors import BadInput
from seaway.secrets import is_reference

_ENCODED = ("password", "username", "auth", "token")


_KeyPath = tuple[str | int, ...]


def decode_shaded(
    job: dict[str, Any], error_at: Callable[[_KeyPath], Callable[[str, str], BadInput]] = lambda _: BadInput
) -> None:
    """In place. The identifier goes, so that nothing is decoded twice."""
    env = job.get("env")
    if not isinstance(env, dict):
        return
    nested = env["shade"].pop("identifier", None) if isinstance(env.get("shade"), dict) else None
    codec = str(env.pop("shade.identifier", None) or nested or "default").strip().lower()
    if codec == "default":
        return
    if codec != "base64":
        raise error_at(("env", "shade" if nested else "shade.identifier"))(
            f"There is no codec {codec[:80]!r} for shade.identifier.",
            "Use base64, or remove it and give each secret as ${env:NAME} or ${file:PATH}.",
        )
    for section in ("source", "sink"):
        for place, block in enumerate(job[section] if isinstance(job.get(section), list) else ()):
            for name in _ENCODED:
                if isinstance(block, dict) and isinstance(block.get(name), str | int):
                    block[name] = _decoded(str(block[name]), name, error_at((section, place, name)))


def _decoded(text: str, name: str, error: Callable[[str, str], BadInput]) -> str:
    if is_reference(text):
        return text
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True).decode()
    except ValueError:
        raise error(
            f"The {name} is not base64 of UTF-8 text, as shade.identifier says.", "Encode it, or remove the identifier."
        ) from None
