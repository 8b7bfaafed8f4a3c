"""What a source reads of a table: all of one snapshot, or what each of several has changed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Operation, Snapshot, ancestors_of
from pyiceberg.types import NestedField

from seaway.connectors.iceberg.contents import Contents, Live
from seaway.errors import TableFault
from seaway.formats.limits import USUAL_RATIO
from seaway.rows.kinds import RowKind


class Piece(NamedTuple):
    """The rows of one data file that the snapshot `present` has, and `absent` does not."""

    path: str
    present: int
    absent: int | None
    kind: int
    size: int


class History:
    def __init__(self, table: Table) -> None:
        self.table, self.label = table, ".".join(table.name())
        self.line = list(ancestors_of(table.current_snapshot(), table.metadata))[::-1]
        self._contents: dict[int | None, Contents] = {}

    def snapshot(self, number: int) -> Snapshot:
        if (found := self.table.snapshot_by_id(number)) is None:
            raise TableFault(f"{self.label} has no snapshot {number}. It may have expired.", "Start from a later one.")
        return found

    def at(self, time_ms: int) -> Snapshot:
        if (found := self.table.snapshot_as_of_timestamp(time_ms)) is None:
            raise TableFault(
                f"{self.label} has no snapshot as old as {time_ms}.", "Give a later time, in milliseconds."
            )
        return found

    def after(self, number: int | None) -> list[Snapshot]:
        """None stands for the empty table, before the first snapshot that is left."""
        numbers = [snapshot.snapshot_id for snapshot in self.line]
        if number is not None and number not in numbers:
            raise TableFault(
                f"The snapshot {number} of {self.label} has expired, or was rolled back.",
                "Keep snapshots longer, and run `seaway resync` on the job.",
            )
        return self.line if number is None else self.line[numbers.index(number) + 1 :]

    def pieces(self, old: int | None, new: Snapshot, tells_deletes: bool) -> list[Piece]:
        """Deletes come first. `old` is the parent, or None for all rows."""
        if old is not None and new.summary and new.summary.operation is Operation.REPLACE:
            return []
        before, after, number = self._of(old).files, self._of(new.snapshot_id).files, new.snapshot_id
        lost = [(p, f) for p, f in sorted(before.items()) if p not in after or after[p].delete_paths != f.delete_paths]
        if lost and not tells_deletes:
            raise TableFault(
                f"The snapshot {number} of {self.label} removes rows, which a stream of appends cannot tell.",
                "Set `changelog = true` in the source.",
            )
        deletes = [Piece(path, old or 0, number, RowKind.DELETE, _size(live)) for path, live in lost]
        new_files = sorted(after.keys() - before.keys())
        return deletes + [Piece(path, number, old, RowKind.INSERT, _size(after[path])) for path in new_files]

    def rows(self, piece: Piece, fields: Sequence[NestedField]) -> Iterator[pa.RecordBatch]:
        present = self._of(piece.present)
        live = present.files[piece.path]
        if piece.kind == RowKind.DELETE and (later := self._of(piece.absent).files.get(piece.path)):
            return present.chosen_rows(live, fields, np.setdiff1d(present.deleted(later), present.deleted(live)), True)
        return present.rows(live, fields)

    def _of(self, number: int | None) -> Contents:
        if number not in self._contents:
            self._contents = dict(list(self._contents.items())[-1:])
            self._contents[number] = Contents(self.table, None if number is None else self.snapshot(number))
        return self._contents[number]


def _size(live: Live) -> int:
    return USUAL_RATIO * live.file.file_size_in_bytes
