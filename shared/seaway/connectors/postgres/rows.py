"""Reads one split as a stream of COPY bytes."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, BinaryIO

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.catalog import has_same_columns
from seaway.connectors.postgres.conditions import condition_sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.queries import describes, relations_in_use
from seaway.connectors.postgres.reading import reading_of, stored_table
from seaway.connectors.postgres.server import Server
from seaway.connectors.postgres.snapshot import enter_snapshot, storage_of
from seaway.connectors.postgres.splits import single_split, split_conditions
from seaway.connectors.protocols import Selection
from seaway.errors import NeedsOperator, SeawayError, Transient
from seaway.model.progress import Split
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    import pyarrow as pa

_PIPE_BYTES = 1 << 20


class SplitRows:
    def __init__(
        self, server: Server, table: TableSchema, split: Split, token: str, storage: str, selection: Selection
    ) -> None:
        self._selection, self._reading = selection, reading_of(table)
        self._server, self._table, self._split, self._token, self._storage = server, table, split, token, storage
        self._failure: SeawayError | None = None

    def copy_stream(self, binary: bool) -> AbstractContextManager[BinaryIO]:
        """Raises on exit if the stream ended early, so a sink must commit only after that."""
        return self._stream(sql.names(self._selection.columns), binary)

    def batches(self) -> Iterator[pa.RecordBatch]:
        from seaway.connectors.postgres.binary_read import BinaryReader

        reader = BinaryReader([self._table.column(name) for name in self._selection.columns])
        with self._stream(reader.select_list(), binary=True) as stream:
            yield from reader.batches(stream)

    @contextlib.contextmanager
    def _stream(self, columns: str, binary: bool) -> Iterator[BinaryIO]:
        with self._server.borrow() as connection, ThreadPoolExecutor(1) as thread:
            self._enter_snapshot(connection)
            statement = f"COPY ({self._query(connection, columns)}) TO STDOUT (FORMAT {'binary' if binary else 'text'})"
            reading, writing = _pipe()
            copied = thread.submit(self._copy_out, connection, statement, writing)
            with reading:
                try:
                    yield reading
                except BaseException:
                    # A stream that the source cut short looks like bad data to the sink.
                    if self._failure:
                        raise self._failure from None
                    connection.sever()
                    raise
            copied.result()
            connection.run("ROLLBACK")  # Also of any setting that a user's query has changed.

    def _query(self, connection: Connection, columns: str) -> str:
        table, ranges = self._table, split_conditions(self._table, self._split, self._token)
        wanted = [condition_sql(table.column(c.column), c, connection.is_utf8) for c in self._selection.conditions]
        conditions = list(filter(None, wanted))
        assert len(conditions) == len(wanted)
        if self._reading:
            return self._reading.statement(columns, ranges, conditions)
        return f"SELECT {columns} FROM {sql.own_rows(table)}{sql.where([*ranges, *conditions])}"

    def _copy_out(self, connection: Connection, statement: str, pipe: BinaryIO) -> None:
        with pipe:
            try:
                with connection.blaming(self._table.full_name):
                    connection.copy(statement, pipe)
            except SeawayError as error:
                self._failure = error  # Before the pipe closes, so that the reader finds it.
                raise

    def _enter_snapshot(self, connection: Connection) -> None:
        stored, reading = stored_table(self._table), self._reading
        lock = f"LOCK {sql.own_rows(stored)} IN ACCESS SHARE MODE;" if stored else ""
        enter_snapshot(connection, self._token, lock + (reading.settings if reading else ""))
        try:
            fields = connection.fields(reading.statement("*")) if reading else []
        except NeedsOperator as error:  # Its table is gone. A new attempt finds out.
            raise Transient(error.cause) from None
        # TRUNCATE and rewrites are not hidden from old snapshots.
        rewritten = reading and relations_in_use(connection, "c.relfilenode <> pg_relation_filenode(c.oid)")
        retyped = reading and not describes(fields, self._table)
        if rewritten or retyped or (stored and not self._is_unchanged(connection, stored)):
            raise Transient(
                f"{self._table.full_name} was truncated, rewritten or altered during its copy, which starts over."
            )

    def _is_unchanged(self, connection: Connection, table: TableSchema) -> bool:
        """These functions see the present, not the snapshot."""
        return (
            has_same_columns(connection, table)
            and storage_of(connection, table, "pg_relation_filenode(l.oid)") == self._storage
        )


class _PresentRows(SplitRows):
    def _enter_snapshot(self, connection: Connection) -> None:
        # A target's session has a search path, which would change the text of some values.
        settings = self._reading.settings if self._reading else "SET LOCAL search_path = ''"
        connection.run(f"BEGIN READ ONLY; {settings}")


def present_rows(
    server: Server, table: TableSchema, selection: Selection, where: Sequence[str] = ()
) -> Iterator[pa.RecordBatch]:
    """As they are now, under no shared snapshot. `where` are conditions in SQL."""
    return _PresentRows(server, table, single_split(where), "", "", selection).batches()


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    with contextlib.suppress(AttributeError, OSError):  # Linux only, and only for speed.
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return os.fdopen(reading, "rb", 0), os.fdopen(writing, "wb", _PIPE_BYTES // 4)
