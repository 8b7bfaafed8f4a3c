"""Stages a stream's changes between two checkpoints."""

import contextlib
from collections.abc import Callable, Mapping

from seaway.changes.batch import ChangeBatch
from seaway.connectors.localfile.writing.file_rows import FileRows
from seaway.connectors.localfile.writing.layout import Layout
from seaway.connectors.localfile.writing.staging import Staging
from seaway.connectors.protocols import Written
from seaway.model.progress import Cursor, TableState
from seaway.model.tables import TableSchema


class ChangeFiles:
    def __init__(self, layout_of: Callable[[TableSchema], Layout], cleanup: contextlib.ExitStack) -> None:
        self._layout_of, self._cleanup = layout_of, cleanup
        self._open: dict[str, Staging] = {}

    def write(self, table: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        layout = self._layout_of(table)
        columns = FileRows(layout, state.generation).changed(changes)
        order = f"{state.generation:04}-{changes.commits[0]:016X}{changes.ordinals[0]:016X}"
        staging = self._open.get(table.id) or self._cleanup.enter_context(Staging(layout, order))
        staging.rehearse(columns)
        self._open.setdefault(table.id, staging).add(columns)

    def finish(self, cursor: Cursor, tables: Mapping[str, TableState]) -> Written:
        return Written(0, [file for staging in self._open.values() for file in staging.close()])
