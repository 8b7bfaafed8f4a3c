"""Rewrites files that are small, or of which much is deleted."""

import math
from collections import defaultdict

from seaway.connectors.iceberg.contents import Contents, Live
from seaway.connectors.iceberg.writing.data_files import NewFiles

FILES_PER_TIER = 8  # Only files of about one size are merged, so a row is rewritten a few times at most.
_SMALLEST_TIER_BYTES = 256 << 10
_DELETED_SHARE = 0.3
_STEP_BYTES = 256 << 20


def compact(contents: Contents, writer: NewFiles) -> tuple[list[Live], list[Live]]:
    """Returns the files that it read, and those that replace them."""
    chosen, fields = _due(contents, writer.target_bytes), contents.schema.fields
    for live in chosen:
        for batch in contents.rows(live, fields):
            writer.add(dict(zip(batch.schema.names, batch.columns, strict=True)))
    return chosen, writer.close_files()


def _due(contents: Contents, target_bytes: int) -> list[Live]:
    tiers: dict[object, list[Live]] = defaultdict(list)
    groups = []
    for live in contents.files.values():
        file, size = live.file, live.file.file_size_in_bytes
        if sum(deletes.record_count for deletes in live.deletes) > _DELETED_SHARE * file.record_count:
            groups.append([live])
        elif size < target_bytes / 2:
            tier = math.ceil(math.log(max(size / _SMALLEST_TIER_BYTES, 1), FILES_PER_TIER))
            tiers[file.spec_id, repr(file.partition), tier].append(live)
    chosen, room = [], _STEP_BYTES
    for live in (
        live for group in (*(t for t in tiers.values() if len(t) >= FILES_PER_TIER), *groups) for live in group
    ):
        if room > 0:
            chosen.append(live)
            room -= live.file.file_size_in_bytes
    return chosen
