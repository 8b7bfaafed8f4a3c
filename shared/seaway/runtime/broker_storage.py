"""Gives a new broker its empty storage. Formatting takes a JVM, so the downloads keep its result for other homes."""

import base64
import re
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from seaway import durable_files

_IDENTITY = "meta.properties"


def create_storage(data: Path, template: Path, format_into: Callable[[Path, str], None]) -> None:
    """`format_into` takes a folder beside `data`, and the cluster's id."""
    draft = data.with_name(f"{data.name}.part")
    shutil.rmtree(draft, ignore_errors=True)
    if (template / _IDENTITY).exists():
        _copy(template, draft)
        identity = (draft / _IDENTITY).read_text()
        identity = re.sub(r"(?m)^((?:cluster|directory)\.id=).*", lambda match: match[1] + _new_id(), identity)
        durable_files.write_atomically(draft / _IDENTITY, identity.encode())
    else:
        format_into(draft, _new_id())
        _keep(draft, template)
    draft.rename(data)


def _keep(formatted: Path, template: Path) -> None:
    draft = template.with_name(f"{uuid.uuid4().hex}.part")
    with suppress(OSError):  # The downloads are read-only, or another home was quicker.
        _copy(formatted, draft)
        draft.rename(template)
    shutil.rmtree(draft, ignore_errors=True)


def _copy(source: Path, target: Path) -> None:
    for file in source.rglob("*"):
        if file.is_file():
            durable_files.write_atomically(target / file.relative_to(source), file.read_bytes())


def _new_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
