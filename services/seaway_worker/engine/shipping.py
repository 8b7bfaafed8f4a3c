"""Packs the code that tasks run: Seaway's own, and that of the installed plug-ins. Not what they depend on."""

import zipfile
from collections.abc import Iterator
from importlib.metadata import Distribution, EntryPoint
from importlib.util import find_spec
from pathlib import Path

from seaway.connectors.registry import installed

CODE_FOLDER = "seaway-code"  # Where Spark unpacks it, in an executor's working folder.
_OWN_PACKAGES = ("seaway", "seaway_worker", "seaway_schemas")


def pack_code(archive: Path) -> None:
    entries = [entry for role in ("source", "transform", "sink") for entry in installed(role).values()]
    files = {name: path for package in _OWN_PACKAGES for name, path in _files_of(package)}
    for entry in entries:
        if not entry.value.startswith("seaway."):
            files = dict(_plugin_files(entry)) | files
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
        for name, path in files.items():
            packed.write(path, name)
        for folder, distribution in {_info_folder(entry.dist): entry.dist for entry in entries if entry.dist}.items():
            packed.writestr(f"{folder}/METADATA", f"Name: {distribution.name}\nVersion: {distribution.version}\n")
            packed.writestr(f"{folder}/entry_points.txt", distribution.read_text("entry_points.txt") or "")


def _info_folder(distribution: Distribution) -> str:
    return f"{distribution.name.replace('-', '_')}-{distribution.version}.dist-info"


def _plugin_files(entry: EntryPoint) -> Iterator[tuple[str, Path]]:
    """An editable installation lists none of its modules."""
    listed = [file for file in (entry.dist and entry.dist.files) or () if _is_code(file.parts)]
    yield from ((str(file), path) for file in listed if (path := Path(file.locate())).is_file())
    package = entry.module.partition(".")[0]
    if not any(file.parts[0].partition(".")[0] == package for file in listed):
        yield from _files_of(package)


def _is_code(parts: tuple[str, ...]) -> bool:
    return not parts[0].endswith((".dist-info", ".egg-info", ".pth")) and not {"..", "__pycache__"} & set(parts)


def _files_of(package: str) -> Iterator[tuple[str, Path]]:
    if not (spec := find_spec(package)):
        return
    if spec.submodule_search_locations is None and spec.origin:
        yield Path(spec.origin).name, Path(spec.origin)
    for folder in map(Path, spec.submodule_search_locations or ()):
        for path in folder.rglob("*"):
            if path.is_file() and _is_code((name := package / path.relative_to(folder)).parts):
                yield name.as_posix(), path
