"""Chooses the snapshots that have expired, and the files that only they needed."""

import itertools
import time

from pyiceberg.manifest import ManifestEntryStatus
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot, ancestors_of

MAX_AGE = "history.expire.max-snapshot-age-ms"
_USUAL_AGE_MS = 5 * 86_400_000
_AT_ONCE = 20


def expired(table: Table, branch: str) -> tuple[list[int], set[str]]:
    """Only the oldest of a history without forks, up to any tag. A snapshot ages from the moment of the next one."""
    properties, metadata = table.properties, table.metadata
    line = list(ancestors_of(table.snapshot_by_name(branch), metadata))[::-1]
    if len(line) != len(metadata.snapshots) or properties.get("gc.enabled", "true").lower() != "true":
        return [], set()
    oldest_ms = time.time() * 1000 - int(properties.get(MAX_AGE, _USUAL_AGE_MS))
    most = min(len(line) - int(properties.get("history.expire.min-snapshots-to-keep", 1)), _AT_ONCE)
    named = {ref.snapshot_id for ref in metadata.refs.values()}
    numbers: list[int] = []
    paths: set[str] = set()
    for snapshot, following in itertools.islice(itertools.pairwise(line), max(most, 0)):
        if following.timestamp_ms >= oldest_ms or snapshot.snapshot_id in named:
            break
        numbers.append(snapshot.snapshot_id)
        paths |= _left_behind(table, snapshot, following)
    return numbers, paths


def _left_behind(table: Table, snapshot: Snapshot, following: Snapshot) -> set[str]:
    before, after = snapshot.manifests(table.io), following.manifests(table.io)
    paths = {snapshot.manifest_list, *{m.manifest_path for m in before} - {m.manifest_path for m in after}}
    if following.summary is None or following.summary["seaway.pipeline"] is None:
        return paths  # Another engine may have dropped a file that it shares with another table, or adds again later.
    for manifest in (m for m in after if m.added_snapshot_id == following.snapshot_id and m.deleted_files_count):
        entries = manifest.fetch_manifest_entry(table.io, discard_deleted=False)
        paths |= {entry.data_file.file_path for entry in entries if entry.status == ManifestEntryStatus.DELETED}
    return paths
