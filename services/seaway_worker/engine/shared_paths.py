"""Refuses a job whose local files an executor does not share with its worker. Rows would go where nobody looks."""

import contextlib
import os
import socket
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from seaway.connectors.jdbc.database import Database
from seaway.connectors.jdbc.source_options import DriverSourceOptions
from seaway.connectors.registry import Role, options_of
from seaway.delegation import delegated, remote_principal
from seaway.errors import BadInput
from seaway.jobs.options import LocalPath
from seaway.model.plans import PipelinePlan
from seaway.settings import Settings

_MAKES_ABSOLUTE = get_args(LocalPath)[-1]


def local_paths(plan: PipelinePlan, settings: Settings) -> list[tuple[Role, Path]]:
    """Those that tasks open: every `LocalPath` option of a source or a sink, and a source's embedded database."""
    found: list[tuple[Role, Path]] = []
    for source in plan.sources:
        options = options_of("source", source, settings)
        found += [("source", path) for path in _paths_in(options)]
        if isinstance(options, DriverSourceOptions) and (file := Database(options, settings, "source").location.file):
            found.append(("source", file))
    for node in plan.sinks:
        found += [("sink", path) for path in _paths_in(options_of("sink", node.connector, settings))]
    return list(dict.fromkeys(found))


def require_shared(plan: PipelinePlan, settings: Settings) -> None:
    """In each task's process, since executors come and go."""
    for role, path in local_paths(plan, settings) if remote_principal() else ():
        if not (_looks_the_same(role, path) or _shows_a_mark(path)):
            raise BadInput(
                f"The {role}'s path {path} is not shared between the worker and Spark's executor on "
                f"{socket.gethostname()}, or the executor may not {'read' if role == 'source' else 'write'} there.",
                "Use a folder that all of them mount at the same path, or run the job on a worker in local mode.",
            )


def _paths_in(options: BaseModel) -> Iterator[Path]:
    for name, field in type(options).model_fields.items():
        value = getattr(options, name)
        if value and _MAKES_ABSOLUTE in field.metadata:
            fixed, placeholder, _ = value.partition("${")
            yield Path(fixed.rpartition("/")[0] or "/" if placeholder else fixed)
        for inner in value if isinstance(value, tuple | list) else [value]:
            if isinstance(inner, BaseModel):
                yield from _paths_in(inner)


def _looks_the_same(role: Role, path: Path) -> bool:
    """Not enough for a folder that is written to: machines made from one image would pass."""
    here = _appearance(path)
    return here is not None and (role == "source" or stat.S_ISREG(here[0])) and here == _appearance_on_worker(path)


def _shows_a_mark(path: Path) -> bool:
    with (
        contextlib.suppress(OSError),
        tempfile.NamedTemporaryFile(prefix=".seaway-shared-", dir=_nearest_folder_on_worker(path)) as mark,
    ):
        return _appearance_on_worker(Path(mark.name)) is not None
    return False


def _appearance(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return stat.S_IFMT(status.st_mode), status.st_size, status.st_mtime_ns


@delegated
def _appearance_on_worker(path: Path) -> tuple[int, int, int] | None:
    return _appearance(path)


@delegated
def _nearest_folder_on_worker(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if os.path.isdir(folder))  # noqa: PTH112
