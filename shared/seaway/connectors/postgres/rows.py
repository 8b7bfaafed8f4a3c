"""Reads one split as a stream of COPY bytes."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, BinaryIO

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.server import Server
from seaway.connectors.postgres.snapshot import split_condition, storage_of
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
        self._selection = selection
        self._server, self._table, self._split, self._token, self._storage = server, table, split, token, storage
        self._failure: SeawayError | None = None

    @contextlib.contextmanager
    def copy_stream(self, binary: bool) -> Iterator[BinaryIO]:
        """Raises on exit if the stream ended early, so a sink must commit only after that."""
        table = self._table
        columns = sql.names(self._selection.columns)
        query = f"SELECT {columns} FROM {sql.own_rows(table)} WHERE {split_condition(table, self._split)}"
        statement = f"COPY ({query}) TO STDOUT (FORMAT {'binary' if binary else 'text'})"
        with self._server.borrow() as connection, ThreadPoolExecutor(1) as thread:
            self._enter_snapshot(connection)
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
            connection.run("COMMIT")

    def batches(self) -> Iterator[pa.RecordBatch]:
        from seaway.connectors.postgres.text_format import read_copy_text

        with self.copy_stream(binary=False) as stream:
            yield from read_copy_text(stream, list(self._selection.columns))

    def _copy_out(self, connection: Connection, statement: str, pipe: BinaryIO) -> None:
        with pipe:
            try:
                with connection.blaming(self._table.full_name):
                    connection.copy(statement, pipe)
            except SeawayError as error:
                self._failure = error  # Before the pipe closes, so that the reader finds it.
                raise

    def _enter_snapshot(self, connection: Connection) -> None:
        table = self._table
        qualified = sql.literal(sql.name(table.namespace, table.name))
        try:
            connection.run(
                f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT {sql.literal(self._token)};"
                f"LOCK {sql.own_rows(table)} IN ACCESS SHARE MODE"
            )
        except NeedsOperator as error:  # The snapshot's holder is gone, or the table is. A new attempt finds out.
            raise Transient(error.cause) from None
        # These functions see the present, not the snapshot. TRUNCATE and rewrites are not hidden from old snapshots.
        numbers = ",".join(str(column.id) for column in table.columns)
        same_columns = connection.value(
            f"""SELECT to_regclass({qualified})::oid = {int(table.id)}
                AND count(has_column_privilege({int(table.id)}::oid, number, 'SELECT')) = count(*)
            FROM unnest('{{{numbers}}}'::int2[]) number"""
        )
        if not same_columns or storage_of(connection, table, "pg_relation_filenode(l.oid)") != self._storage:
            raise Transient(
                f"{table.full_name} was truncated, rewritten or altered during its copy, which starts over."
            )


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    with contextlib.suppress(AttributeError, OSError):  # Linux only, and only for speed.
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return os.fdopen(reading, "rb", 0), os.fdopen(writing, "wb", _PIPE_BYTES // 4)
