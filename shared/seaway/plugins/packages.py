"""Reads a plug-in's wheel, zip or folder, and keeps a copy under its fingerprint, which no later change can reach."""

import configparser
import contextlib
import functools
import hashlib
import os
import shutil
import stat
import tomllib
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import EntryPoint
from pathlib import Path, PurePosixPath

from seaway import durable_files
from seaway.delegation import delegated, remote_principal
from seaway.errors import BadInput, NeedsOperator
from seaway.settings import Settings

MAX_BYTES = 128 << 20
MAX_FILES = 10_000
_GROUPS = {f"seaway.{role}s": role for role in ("source", "transform", "sink")}
_PROJECT, _DECLARATIONS = "pyproject.toml", "*.dist-info/entry_points.txt"
_UNREADABLE_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


@dataclass(frozen=True)
class Package:
    fingerprint: str
    root: Path  # Holds its top-level modules.
    entries: Mapping[tuple[str, str], EntryPoint]  # By role, and name in lower case.


def current_package(path: str, settings: Settings) -> Package:
    """What the path holds now. The files are read only if their sizes or times have changed."""
    try:
        fingerprint = _copy(Path(path), _survey(Path(path)), _store(settings))
        if not (_store(settings) / fingerprint).is_dir():
            _copy.cache_clear()
            fingerprint = _copy(Path(path), _survey(Path(path)), _store(settings))
        return _described(_store(settings) / fingerprint)
    except OSError as error:
        raise BadInput(f"The plug-in {path} cannot be read: {error.strerror}.", "Correct `plugin_path`.") from None


def pinned_package(path: str, fingerprint: str, settings: Settings) -> Package:
    """What the path held when a job was submitted. A process with another home makes its own copy."""
    if worker := remote_principal():
        if not (copy := worker.scratch() / "seaway-plugins" / fingerprint).is_dir():
            keep_copy(copy, _pinned_files(path, fingerprint, settings))
        return _described(copy)
    if (copy := _store(settings) / fingerprint).is_dir():
        return _described(copy)
    package = current_package(path, settings)
    if package.fingerprint != fingerprint:
        raise NeedsOperator(
            f"The plug-in {path} has changed since the job was submitted, and {settings.home} has no copy of it.",
            "Put the earlier version back, or submit the job again.",
        )
    return package


@delegated
def _pinned_files(path: str, fingerprint: str, settings: Settings) -> dict[str, bytes]:
    copy = _store(settings) / pinned_package(path, fingerprint, settings).fingerprint
    return {file.relative_to(copy).as_posix(): file.read_bytes() for file in _files_in(copy)}


def _store(settings: Settings) -> Path:
    return settings.home / "plugins"


def _survey(path: Path) -> tuple[tuple[str, int, int, int], ...]:
    """Each file's name, size, inode and time of change. An archive has no name."""
    if not path.is_dir():
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise _not_a_plugin(path, "it is neither a file nor a folder")
        return (("", status.st_size, status.st_ino, status.st_ctime_ns),)
    if not (path / _PROJECT).is_file() and not any(path.glob(_DECLARATIONS)):
        raise _not_a_plugin(path, f"it has neither {_PROJECT} nor {_DECLARATIONS}")
    found = []
    for file in _files_in(path):
        status = file.stat()
        found.append((file.relative_to(path).as_posix(), status.st_size, status.st_ino, status.st_ctime_ns))
        _check_size(path, len(found), 0)
    return tuple(sorted(found))


def _files_in(path: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(path, followlinks=True):
        folders[:] = filter(_counts, folders)
        yield from (file for name in filter(_counts, names) if (file := Path(folder, name)).is_file())


def _counts(name: str) -> bool:
    return not name.startswith(".") and name != "__pycache__"


@functools.lru_cache(maxsize=64)
def _copy(path: Path, survey: tuple[tuple[str, int, int, int], ...], store: Path) -> str:
    _check_size(path, len(survey), sum(size for _, size, _, _ in survey))
    files = {name: (path / name).read_bytes() for name, *_ in survey} if path.is_dir() else _unzipped(path)
    _entries(path, files)
    total = hashlib.sha256()
    for name, content in sorted(files.items()):
        total.update(os.fsencode(name) + b"\0" + hashlib.sha256(content).digest())
    fingerprint = total.hexdigest()[:32]
    keep_copy(store / fingerprint, files)
    return fingerprint


def keep_copy(folder: Path, files: Mapping[str, bytes]) -> None:
    """The folder appears whole or not at all, and so must be named after its contents."""
    if folder.is_dir():
        return
    draft = folder.with_name(f".{uuid.uuid4().hex}")
    try:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        for written in (*draft.rglob("*"), draft):
            durable_files.sync(written)
        draft.rename(folder)
    except OSError as error:
        shutil.rmtree(draft, ignore_errors=True)
        if not folder.is_dir():  # Else another process was quicker.
            cause = f"A plug-in cannot be copied to {folder.parent}: {error.strerror}."
            raise BadInput(cause, "Make room there, and let Seaway write to it.") from None


def _unzipped(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            _check_size(path, len(members), sum(member.file_size for member in members))
            names = {member: PurePosixPath(member.filename) for member in members}
            if any(name.is_absolute() or ".." in name.parts for name in names.values()):
                raise _not_a_plugin(path, "a file's name leads out of the archive")
            return {str(name): archive.read(member) for member, name in names.items() if all(map(_counts, name.parts))}
    except _UNREADABLE_ZIP:
        raise _not_a_plugin(path, "it is not a wheel, a zip or a folder") from None


def _check_size(path: Path, files: int, size: int) -> None:
    if files > MAX_FILES or size > MAX_BYTES:
        raise BadInput(
            f"The plug-in {path} has more than {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB.",
            "Build a wheel of its own code, and install large dependencies beside Seaway.",
        )


@functools.lru_cache(maxsize=64)
def _described(copy: Path) -> Package:
    declaring = [*copy.glob(_PROJECT), *copy.glob(_DECLARATIONS)]
    entries = _entries(copy, {file.relative_to(copy).as_posix(): file.read_bytes() for file in declaring})
    is_in_src = any(any(copy.glob(f"src/{entry.module.partition('.')[0]}*")) for entry in entries.values())
    return Package(copy.name, copy / "src" if is_in_src else copy, entries)


def _entries(path: Path, files: Mapping[str, bytes]) -> dict[tuple[str, str], EntryPoint]:
    entries = {}
    for file in sorted(files):
        try:
            for group, declared in _declared_in(file, files[file]).items():
                for name, value in declared.items() if group in _GROUPS else ():
                    if not EntryPoint.pattern.match(value):
                        raise ValueError
                    entries[_GROUPS[group], name.lower()] = EntryPoint(name, value, group)
        except (ValueError, TypeError, AttributeError, configparser.Error):
            raise _not_a_plugin(path, f"its {file} is malformed") from None
    if not entries:
        raise _not_a_plugin(path, f"it declares no entry point in {', '.join(_GROUPS)}")
    return entries


def _declared_in(file: str, content: bytes) -> Mapping[str, Mapping[str, str]]:
    if file == _PROJECT:
        with contextlib.suppress(KeyError):
            return dict(tomllib.loads(content.decode())["project"]["entry-points"])
    elif file.count("/") == 1 and PurePosixPath(file).match(_DECLARATIONS):
        parser = configparser.ConfigParser(delimiters="=", interpolation=None)
        parser.optionxform = str  # type: ignore[assignment, method-assign]
        parser.read_string(content.decode())
        return parser
    return {}


def _not_a_plugin(path: Path, reason: str) -> BadInput:
    return BadInput(
        f"{path} is not a plug-in: {reason}.",
        "Set `plugin_path` to a wheel, or to a folder or zip whose pyproject.toml declares the entry points.",
    )
