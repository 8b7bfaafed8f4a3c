"""Finds the jars of a JDBC driver: among the job's, then in the home's `lib`, then among those that Seaway pins."""

import contextlib
import functools
import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seaway.delegation import delegated
from seaway.errors import BadInput, Transient, did_you_mean
from seaway.model.base import digest
from seaway.plugins.packages import keep_copy
from seaway.runtime.jars import driver_jars
from seaway.settings import Settings

PINNED = {"h2": "org.h2.Driver", "sqlite": "org.sqlite.JDBC"}
_SERVICES = "META-INF/services/java.sql.Driver"


@dataclass(frozen=True)
class _Jar:
    path: Path
    checksum: str
    entries: frozenset[str]
    drivers: tuple[str, ...]  # Those that it declares.


@delegated
def check_driver(driver: str, given: Sequence[str], settings: Settings) -> None:
    """Fetches nothing."""
    if not _holder(driver, *_candidates(given, settings)) and driver not in PINNED.values():
        known = [name for jars in _candidates(given, settings) for jar in jars for name in jar.drivers]
        raise BadInput(
            f"No jar holds the JDBC driver {driver}.",
            f"{did_you_mean(driver, [*known, *PINNED.values()])}Put the driver's jar into {settings.home / 'lib'}, "
            "or name it in `jars` in the job's env.",
        )


@delegated
def find_driver(driver: str, given: Sequence[str], settings: Settings) -> tuple[tuple[str, ...], str]:
    """Returns a class path, of copies that no later change of the jars can reach, and its fingerprint."""
    check_driver(driver, given, settings)
    own, shared = _candidates(given, settings)
    holder = _holder(driver, own, shared)
    if holder is None:
        database = next(name for name, pinned in PINNED.items() if pinned == driver)
        holder = _read(driver_jars(settings, database)[0])
    others = [jar for jar in (*own, *shared) if _entry(driver) not in jar.entries]
    # Two loads of an embedded database do not share their locks, so jobs get the same one where they can.
    if driver in PINNED.values():
        others = [jar for jar in others if driver == PINNED["h2"] and not jar.drivers]
    jars = {jar.checksum: jar for jar in (holder, *others)}
    return tuple(str(_copy_of(jar, settings)) for jar in jars.values()), digest(driver, *jars)


def _copy_of(jar: _Jar, settings: Settings) -> Path:
    if jar.path.is_relative_to(settings.downloads):  # Pinned by its checksum already.
        return jar.path
    copy = settings.home / "plugins" / jar.checksum[:32] / "driver.jar"
    if not copy.exists():
        content = b""
        with contextlib.suppress(OSError):
            content = jar.path.read_bytes()
        if hashlib.sha256(content).hexdigest() != jar.checksum:
            raise Transient(f"The jar {jar.path} is being changed.", "Try again when it is complete.")
        keep_copy(copy.parent, {copy.name: content})
    return copy


def _candidates(given: Sequence[str], settings: Settings) -> tuple[list[_Jar], list[_Jar]]:
    shared = sorted((settings.home / "lib").glob("*.jar"))
    return [_read(Path(path)) for path in given], [_read(path) for path in shared]


def _holder(driver: str, *places: Sequence[_Jar]) -> _Jar | None:
    for jars in places:
        holders = list({jar.checksum: jar for jar in jars if _entry(driver) in jar.entries}.values())
        if len(holders) > 1:
            raise BadInput(f"Both {holders[0].path} and {holders[1].path} hold {driver}.", "Keep one of them.")
        if holders:
            return holders[0]
    return None


def _entry(driver: str) -> str:
    return driver.replace(".", "/") + ".class"


def _read(path: Path) -> _Jar:
    try:
        status = path.stat()
        return _read_version(path, status.st_size, status.st_ino, status.st_ctime_ns)
    except OSError as error:
        raise BadInput(f"The jar {path} cannot be read: {error.strerror}.", "Correct its path in `jars`.") from None
    except zipfile.BadZipFile:
        raise BadInput(f"{path} is not a jar.", "Download it again, or remove it.") from None


@functools.lru_cache(maxsize=128)
def _read_version(path: Path, size: int, inode: int, changed_ns: int) -> _Jar:
    with zipfile.ZipFile(path) as archive, path.open("rb") as file:
        entries = frozenset(archive.namelist())
        lines = archive.read(_SERVICES).decode(errors="replace").splitlines() if _SERVICES in entries else []
        drivers = tuple(name for line in lines if (name := line.partition("#")[0].strip()))
        return _Jar(path, hashlib.file_digest(file, "sha256").hexdigest(), entries, drivers)
