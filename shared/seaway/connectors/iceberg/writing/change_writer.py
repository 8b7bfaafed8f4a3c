"""Stages a stream's changes between two checkpoints."""

import contextlib
import json
from collections.abc import Callable, Mapping

from seaway.changes.batch import ChangeBatch
from seaway.connectors.iceberg.writing.staging import Staging
from seaway.connectors.iceberg.writing.table_writer import TableWriter
from seaway.connectors.protocols import Written
from seaway.model.progress import FEED, Cursor, Phase, TableState
from seaway.model.tables import TableSchema

_MAX_POSITION_BYTES = 4096  # Every snapshot has one, and they all are in the table's one metadata file.


class IcebergChanges:
    def __init__(self, writer_of: Callable[[TableSchema], TableWriter], cleanup: contextlib.ExitStack) -> None:
        self._writer_of, self._cleanup = writer_of, cleanup
        self._open: dict[str, tuple[Staging, bool, TableWriter]] = {}

    def write(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        with (table_writer := self._writer_of(table)).errors():
            if table.id not in self._open:
                (target := table_writer.target(table)).check_unbroken()
                is_alone = bool(target.receipt and target.receipt.alone)
                self._open[table.id] = self._cleanup.enter_context(Staging(target)), is_alone, table_writer
            staging, is_alone, _ = self._open[table.id]
            staging.change(changes, state.exact and is_alone, not state.exact and state.phase is Phase.CATCHING_UP)

    def finish(self, cursor: Cursor, tables: Mapping[str, TableState]) -> Written:
        files = []
        for table_id, (staging, _, table_writer) in self._open.items():
            position = json.dumps(tables[table_id].cuts) if cursor.topic_id == FEED else cursor.position
            with table_writer.errors():
                short = position if len(position) <= _MAX_POSITION_BYTES else f"step {cursor.sequence}"
                files.append(staging.close(compacts=True, position=short))
        return Written(0, files)
