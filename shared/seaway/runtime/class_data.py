"""Class-data sharing: a JVM that maps its classes from an archive starts in about half the time.

A local cluster's JVMs that have no archive list the classes that they load. When the cluster has stopped, each list
becomes an archive in the downloads, for all homes. A JVM passes over an archive that does not fit it.
"""

import json
import os
import subprocess
import sys
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from seaway import durable_files
from seaway.model.base import digest
from seaway.runtime.java import environment_without_options
from seaway.runtime.layout import Layout
from seaway.settings import Settings

_KEPT_PER_PROGRAM = 3  # Each Java and each installation has its own.
_DUMP_TIMEOUT_S = 300


@dataclass(frozen=True)
class _Recording:
    java: str
    class_path: list[str]
    witness: str
    archive: str


def sharing_options(
    settings: Settings, program: str, java_home: Path, class_path: Sequence[Path], witness: str
) -> list[str]:
    """For a JVM whose class path starts with these jars, in this order.

    `witness` names a class that it loads only once it has done its usual work. A list without it is discarded.
    """
    java = java_home / "bin" / "java"
    edition = digest(*map(_stamp, [java, java_home / "lib" / "modules", *class_path]))
    archive = settings.downloads / "class-data" / f"{program}-{edition}.jsa"
    if archive.exists():
        return [f"-XX:SharedArchiveFile={archive}"]
    recording = _Recording(str(java), list(map(str, class_path)), witness, str(archive))
    note = Layout(settings.home).run / f"{uuid.uuid4().hex}.recording"
    try:
        note.write_text(json.dumps(asdict(recording)))
    except OSError:  # There is no local cluster, whose stop would make use of the list.
        return []
    return [f"-XX:DumpLoadedClassList={note.with_suffix('.classes')}"]


def make_archives(layout: Layout) -> None:
    """From what a stopped cluster's JVMs have listed. A failure costs only speed."""
    for note in layout.run.glob("*.recording"):
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            recording = _Recording(**json.loads(note.read_bytes()))
            note.unlink()
            _make_archive(recording, note.with_suffix(".classes"))


def _make_archive(recording: _Recording, classes: Path) -> None:
    archive, whole_lines = Path(recording.archive), classes.read_bytes().rpartition(b"\n")[0] + b"\n"
    if archive.exists() or recording.witness.replace(".", "/").encode() not in whole_lines:
        return
    program = archive.name.rpartition("-")[0]
    draft = archive.with_name(f"{program}-{uuid.uuid4().hex}.part")
    archive.parent.mkdir(parents=True, exist_ok=True)
    draft.touch()
    try:
        print(f"Preparing the {program} for faster starts (once)", file=sys.stderr)
        classes.write_bytes(whole_lines)
        options = "-Xshare:dump", "-Xmx512m", f"-XX:SharedClassListFile={classes}", f"-XX:SharedArchiveFile={draft}"
        subprocess.run(
            [recording.java, *options, "-cp", os.pathsep.join(recording.class_path)],
            cwd=classes.parent,
            env=os.environ | environment_without_options(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_DUMP_TIMEOUT_S,
            check=True,
        )
        durable_files.sync(draft)  # The JVM checks an archive's header, and trusts the rest.
        draft.replace(archive)
    finally:
        draft.unlink(missing_ok=True)
    for old in sorted(archive.parent.glob(f"{program}-*"), key=os.path.getmtime)[:-_KEPT_PER_PROGRAM]:
        old.unlink()


def _stamp(file: Path) -> str:
    """What the JVM itself compares."""
    try:
        facts = file.stat()
    except OSError:
        return str(file)
    return f"{file} {facts.st_size} {facts.st_mtime_ns}"
