"""Class-data sharing: a JVM that maps its classes from an archive starts in about half the time.

A local cluster's JVMs that have no archive list the classes that they load. When the cluster has stopped, each list
becomes an archive in the downloads, for all homes. A JVM passes over an archive that does not fit it.
"""

import fcntl
import json
import os
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from seaway import durable_files
from seaway.model.base import digest
from seaway.runtime.java import environment_without_options
from seaway.runtime.layout import Layout
from seaway.runtime.locks import locked
from seaway.settings import Settings

_KEPT_PER_PROGRAM = 3  # Each Java and each installation has its own.
_DUMP_TIMEOUT_S = 900
_LOCK = "lock"


@dataclass(frozen=True)
class _Recording:
    java: str
    class_path: list[str]
    witness: str
    archive: str
    classes: str = ""


def sharing_options(
    settings: Settings, program: str, java_home: Path, class_path: Sequence[Path], witness: str
) -> list[str]:
    """For a JVM whose class path starts with these jars, in this order.

    `witness` names a class that it loads only once it has done its usual work. A list without it is discarded.
    """
    java = java_home / "bin" / "java"
    edition = digest(*map(_stamp, [java, java_home / "lib" / "modules", *class_path]))
    archive = _folder(settings) / f"{program}-{edition}.jsa"
    if archive.exists():
        return [f"-XX:SharedArchiveFile={archive}"]
    recording = _Recording(str(java), list(map(str, class_path)), witness, str(archive))
    note = Layout(settings.home).run / f"{uuid.uuid4().hex}.recording"
    try:
        note.write_text(json.dumps(asdict(recording)))
    except OSError:  # There is no local cluster, whose stop would make use of the list.
        return []
    return [f"-XX:DumpLoadedClassList={note.with_suffix('.classes')}"]


def start_making_archives(settings: Settings) -> None:
    """From what a stopped cluster's JVMs have listed. That takes half a minute, so it outlives the caller.

    A failure costs only speed, and the next cluster lists its classes again.
    """
    with suppress(OSError, ValueError):
        notes = Layout(settings.home).run.glob("*.recording")
        if not (found := [recording for note in notes if (recording := _take(note))]):
            return
        folder = _folder(settings)
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / _LOCK).open("a") as lock, tempfile.TemporaryFile("w+") as orders:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # The maker inherits it.
            json.dump(list(map(asdict, found)), orders)
            orders.seek(0)
            subprocess.Popen(
                [sys.executable, "-m", __name__],
                cwd=folder,
                env=os.environ | environment_without_options(),
                stdin=orders,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock.fileno()],
                process_group=0,
            )


def wait_for_archives(settings: Settings) -> None:
    with suppress(OSError), locked(_folder(settings) / _LOCK):
        pass


def _take(note: Path) -> _Recording | None:
    """With its classes, unless no archive should come of them."""
    recording, listing = _Recording(**json.loads(note.read_bytes())), note.with_suffix(".classes")
    note.unlink()
    whole_lines = listing.read_text().rpartition("\n")[0] + "\n" if listing.exists() else ""
    is_wanted = recording.witness.replace(".", "/") in whole_lines and not Path(recording.archive).exists()
    return replace(recording, classes=whole_lines) if is_wanted else None


def _make_archive(recording: _Recording) -> None:
    archive = Path(recording.archive)
    draft, listing = archive.with_name("draft.part"), archive.with_name("draft.classes")
    try:
        listing.write_text(recording.classes)
        options = "-Xshare:dump", "-Xmx512m", f"-XX:SharedClassListFile={listing}", f"-XX:SharedArchiveFile={draft}"
        command = [recording.java, *options, "-cp", os.pathsep.join(recording.class_path)]
        subprocess.run(command, timeout=_DUMP_TIMEOUT_S, check=True)
        durable_files.sync(draft)  # The JVM checks an archive's header, and trusts the rest.
        draft.replace(archive)
    finally:
        draft.unlink(missing_ok=True)
        listing.unlink(missing_ok=True)
    program = archive.name.rpartition("-")[0]
    for old in sorted(archive.parent.glob(f"{program}-*"), key=os.path.getmtime)[:-_KEPT_PER_PROGRAM]:
        old.unlink()


def _folder(settings: Settings) -> Path:
    return settings.downloads / "class-data"


def _stamp(file: Path) -> str:
    """What the JVM itself compares."""
    try:
        facts = file.stat()
    except OSError:
        return str(file)
    return f"{file} {facts.st_size} {facts.st_mtime_ns}"


def _main() -> None:
    os.nice(19)
    for recording in (_Recording(**fields) for fields in json.load(sys.stdin)):
        if not Path(recording.archive).exists():  # A program that was restarted has listed its classes twice.
            with suppress(OSError, subprocess.SubprocessError):
                _make_archive(recording)


if __name__ == "__main__":
    _main()
