"""Turns edited contents into a snapshot: its manifests, their list and its summary."""

import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pyiceberg.manifest import (
    DataFile,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestFile,
    ManifestWriterV2,
    write_manifest_list,
)
from pyiceberg.table.snapshots import Operation, Snapshot, Summary

from seaway.connectors.iceberg.contents import Contents

_MAX_SMALL_MANIFESTS = 8
_SMALL_ENTRIES = 500


class _DeleteManifestWriter(ManifestWriterV2):
    def content(self) -> ManifestContent:
        return ManifestContent.DELETES

    @property
    def _meta(self) -> dict[str, str]:
        return super()._meta | {"content": "deletes"}


class SnapshotWriter:
    def __init__(self) -> None:
        self.paths: list[str] = []  # Of all that it has written.

    def write(
        self, contents: Contents, sequence_number: int, facts: Mapping[str, str], is_rewrite: bool = False
    ) -> Snapshot | None:
        """None if nothing has changed."""
        before = {entry.data_file.file_path: entry.data_file for _, entries in contents.manifests for entry in entries}
        after = contents.everything()
        added, removed = ([f for path, f in a.items() if path not in b] for a, b in ((after, before), (before, after)))
        if not added and not removed:
            return None
        number, parent = uuid.uuid4().int >> 65, contents.snapshot.snapshot_id if contents.snapshot else None
        manifests = self._manifests(contents, number, added, after)
        output = self._output(contents, f"snap-{number}-")
        with write_manifest_list(2, output, number, parent, sequence_number, "deflate") as writer:
            writer.add_manifests(manifests)
        counts = _counts("total-{}", list(after.values())) | _counts("added-{}", added) | _counts("removed-{}", removed)
        counts |= {f"deleted-{name}": counts.pop(f"removed-{name}") for name in ("data-files", "records")}
        summary = Summary(Operation.REPLACE if is_rewrite else _operation(added, removed), **counts, **facts)
        return Snapshot(
            snapshot_id=number,
            parent_snapshot_id=parent,
            sequence_number=sequence_number,
            manifest_list=output.location,
            summary=summary,
            schema_id=contents.schema.schema_id,
        )

    def _manifests(
        self, contents: Contents, number: int, added: Sequence[DataFile], live: Mapping[str, DataFile]
    ) -> list[ManifestFile]:
        """Those that lose a file are written again, and small ones are merged once there are several."""
        merges = sum(len(entries) < _SMALL_ENTRIES for _, entries in contents.manifests) > _MAX_SMALL_MANIFESTS
        kept, groups = [], defaultdict[tuple[int, bool], list[ManifestEntry]](list)
        for manifest, entries in contents.manifests:
            if (merges and len(entries) < _SMALL_ENTRIES) or any(e.data_file.file_path not in live for e in entries):
                groups[manifest.partition_spec_id, bool(manifest.content)] += entries
            elif entries:
                kept.append(manifest)
        for file in added:
            entry = ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, data_file=file)
            groups[file.spec_id, bool(file.content)].append(entry)
        written = []
        for (spec, holds_deletes), entries in ((kind, entries) for kind, entries in groups.items() if entries):
            place: Any = contents.table.specs()[spec], contents.schema, self._output(contents, ""), number, "deflate"
            with (_DeleteManifestWriter if holds_deletes else ManifestWriterV2)(*place) as writer:
                for entry in entries:
                    stays = writer.existing if entry.data_file.file_path in live else writer.delete
                    (writer.add if entry.snapshot_id is None else stays)(entry)
            written.append(writer.to_manifest_file())
        return written + kept

    def _output(self, contents: Contents, prefix: str) -> Any:
        table = contents.table
        folder = table.properties.get("write.metadata.path", f"{table.location()}/metadata").rstrip("/")
        self.paths.append(f"{folder}/{prefix}{uuid.uuid4()}.avro")
        return table.io.new_output(self.paths[-1])


def _operation(added: Sequence[DataFile], removed: Sequence[DataFile]) -> Operation:
    if not removed and not any(file.content for file in added):
        return Operation.APPEND
    return Operation.DELETE if all(file.content for file in added) else Operation.OVERWRITE


def _counts(pattern: str, files: Sequence[DataFile]) -> dict[str, str]:
    data, deletes = ([file.record_count for file in files if bool(file.content) == kind] for kind in (False, True))
    found = {"data-files": len(data), "records": sum(data), "delete-files": len(deletes), "equality-deletes": 0}
    found |= {"position-deletes": sum(deletes), "files-size": sum(file.file_size_in_bytes for file in files)}
    return {pattern.format(name): str(count) for name, count in found.items()}
