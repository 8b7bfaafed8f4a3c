"""The file that keeps each benchmark's latest results."""

import os
import platform
from datetime import UTC, date, datetime
from pathlib import Path

import psutil
from pydantic import BaseModel, TypeAdapter

from benchmarks.harness.figures import Result


class Entry(BaseModel):
    day: date
    machine: str
    scale: float
    took_s: int
    results: list[Result]


_ENTRIES = TypeAdapter(dict[str, Entry])


def load(file: Path) -> dict[str, Entry]:
    return _ENTRIES.validate_json(file.read_bytes()) if file.exists() else {}


def save(file: Path, name: str, results: list[Result], scale: float, took_s: float) -> None:
    """Keeps the other benchmarks' entries."""
    entry = Entry(day=datetime.now(UTC).date(), machine=machine(), scale=scale, took_s=round(took_s), results=results)
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(".part")
    draft.write_bytes(_ENTRIES.dump_json(load(file) | {name: entry}, indent=1, exclude_defaults=True) + b"\n")
    draft.replace(file)


def machine() -> str:
    return f"{os.cpu_count()} cores ({platform.machine()}), {psutil.virtual_memory().total / 2**30:.0f} GiB"
