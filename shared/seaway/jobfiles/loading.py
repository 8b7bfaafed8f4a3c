"""The steps from a file to a job."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seaway.connectors.registry import ROLES
from seaway.errors import BadInput
from seaway.jobfiles.hocon import Reader
from seaway.jobfiles.nodes import Block, Field, Items, Joined, Node, Position, Scalar, string
from seaway.jobfiles.resolving import Resolver
from seaway.jobfiles.variables import StringPass
from seaway.jobs.definition import MAX_JOB_BYTES
from seaway.jobs.options import KeyPath
from seaway.jobs.shade import decode_shaded

SECTIONS = ("env", *ROLES)


@dataclass(frozen=True)
class JobFile:
    path: Path
    job: dict[str, Any]  # The JSON model.
    positions: Mapping[KeyPath, Position]  # Of each key.
    warnings: tuple[str, ...] = ()

    def where(self, path: KeyPath) -> Position:
        """The position of a key, or else of the nearest one around it."""
        around = (self.positions.get(path[:length]) for length in range(len(path), 0, -1))
        return next(filter(None, around), Position(str(self.path)))


def load_job_file(
    path: Path | str, variables: Mapping[str, str] | None = None, contents: bytes | None = None, decodes: bool = True
) -> JobFile:
    """With `contents`, the path only names the file and tells its syntax."""
    path, variables = Path(path), variables or {}
    reader, start = Reader(contents), Position(str(path))
    root = _read(path, reader)
    if not root.fields:
        raise BadInput(f"{path}: The job file is empty.", "Give it a source and a sink.")
    resolver = Resolver(root, variables)
    # Other top-level keys that are referred to are the file's own variables. They may hold secrets under any name.
    job = {
        key: value for key, value in resolver.job(start).items() if key in SECTIONS or key not in resolver.referred_to
    }
    file = JobFile(path, job, resolver.positions)
    strings = StringPass(variables, file.where)
    job = strings.filled(job)
    if decodes:
        decode_shaded(job, lambda path: file.where(path).error)
    _require_sendable(job, start)
    return replace(file, job=job, warnings=(*reader.warnings, *strings.warnings))


def _read(path: Path, reader: Reader) -> Block:
    if path.suffix.lower() == ".sql":
        from seaway.jobfiles.sql_form import read_sql_form

        return read_sql_form(reader.text(path), Position(str(path)), reader)
    root = reader.file(path)
    if path.suffix.lower() == ".json":
        return root
    seen: dict[str, Position] = {}
    for field in root.fields:
        if field.key in ROLES and not field.appends:
            if field.key in seen:
                reader.warnings.append(f"{field.position}: This {field.key} replaces the one at {seen[field.key]}.")
            seen[field.key] = field.position
            if isinstance(field.value, Block):
                field.value = Items([_plugin(entry) for entry in field.value.fields])
    return root


def _plugin(field: Field) -> Node:
    """`Name { ... }` as an entry of its section's list."""
    if isinstance(field.value, Scalar | Items) or field.appends:
        raise field.position.error("This option stands outside any plug-in.", "Move it into a block: Name { ... }.")
    return Joined([Block([Field("plugin_name", string(field.key), field.position)]), field.value])


def _require_sendable(job: dict[str, Any], start: Position) -> None:
    try:
        size = len(json.dumps(job, ensure_ascii=False, separators=(",", ":")).encode())
    except UnicodeError:
        raise BadInput(f"{start.file}: A variable's value is not UTF-8.", "Set your terminal to UTF-8.") from None
    if size > MAX_JOB_BYTES:
        raise start.too_large()
