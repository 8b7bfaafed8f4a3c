"""Seaway's own table in a target: what each pipeline has done there, and each job's cursors."""

from seaway.connectors.jdbc.catalog import Catalog, Name
from seaway.connectors.protocols import Writer
from seaway.model.base import digest
from seaway.model.datatypes import Kind
from seaway.model.tables import TableSchema
from seaway.settings import Settings

TABLE = "_seaway_ledger_v1"
_NO_JOB = "-"  # Keeps a cursor from going with its run. Its `run_key` names the target table instead.


class Ledger:
    """A row is a number and a note under a key. Those of a job's earlier runs go when its next run begins."""

    def __init__(self, catalog: Catalog, writer: Writer, settings: Settings, database: str) -> None:
        self._catalog, self._connection, self._writer = catalog, catalog.connection, writer
        # A URL may name no database; then the ledger is where the rows go.
        home = catalog.own_catalog or (database if catalog.facts.has_catalogs and not catalog.dialect.embedded else "")
        self._name = Name(home, catalog.facts.schema if catalog.facts.has_schemas else "", TABLE)
        self._table = catalog.qualified(self._name)
        self._job = digest(settings.home, settings.cluster, writer.job_name, writer.endpoint)
        self._run = writer.pipeline.rpartition("-")[0]

    def exists(self) -> bool:
        return any(name.table == TABLE for name in self._catalog.tables(self._name.catalog, self._name.schema))

    def open(self) -> None:
        """Outside a transaction, since some databases commit at CREATE TABLE."""
        if not self.exists():
            types = self._catalog.dialect.type_for
            self._connection.script(
                f"CREATE TABLE {self._table} (entry_key VARCHAR(200) NOT NULL PRIMARY KEY, job_key VARCHAR(20), "
                f"run_key VARCHAR(100), serial_no {types(Kind.INT64)}, note {types(Kind.TEXT)})"
            )
        if self.number("checkpoint") is None:
            self._connection.update(
                f"DELETE FROM {self._table} WHERE job_key = ? AND run_key <> ?", self._job, self._run
            )
            self.record("checkpoint", -1)

    def take_receipt(self, checkpoint: int) -> bool:
        """False if the checkpoint has one already. It locks the row, so of two writers only one gets it."""
        advance = f"UPDATE {self._table} SET serial_no = ? WHERE entry_key = ? AND serial_no < ?"
        return self._connection.update(advance, checkpoint, self._key("checkpoint"), checkpoint) > 0

    def number(self, what: str) -> int | None:
        rows = self._connection.query(f"SELECT serial_no FROM {self._table} WHERE entry_key = ?", self._key(what))
        return int(rows[0][0] or 0) if rows else None

    def sibling_has(self, what: str) -> bool:
        """Whether another sink of the same run has recorded this."""
        select = f"SELECT 1 FROM {self._table} WHERE run_key = ? AND entry_key LIKE ? AND entry_key <> ?"
        return bool(self._connection.query(select, self._run, f"% {what}", self._key(what)))

    def record(self, what: str, number: int) -> None:
        self._delete(self._key(what))
        self._insert(self._key(what), self._job, self._run, number, "-")

    def cursor(self, table: TableSchema) -> str | None:
        rows = self._connection.query(f"SELECT note FROM {self._table} WHERE entry_key = ?", self._cursor_key(table))
        return rows[0][0] if rows else None

    def store_cursor(self, table: TableSchema, target: str, cursor: str) -> None:
        self._delete(self._cursor_key(table))
        if cursor:
            self._insert(self._cursor_key(table), _NO_JOB, digest(target), 0, cursor)

    def forget_cursors(self, target: str) -> None:
        """Those of every job, when the table's rows are gone."""
        self._connection.update(f"DELETE FROM {self._table} WHERE job_key = ? AND run_key = ?", _NO_JOB, digest(target))

    def _key(self, what: str) -> str:
        return f"{self._writer.pipeline} {what}"

    def _cursor_key(self, table: TableSchema) -> str:
        sink = self._writer.pipeline.rpartition("-")[2]
        return f"cursor {digest(self._writer.job_name, self._writer.endpoint, sink, table.id)}"

    def _delete(self, key: str) -> None:
        self._connection.update(f"DELETE FROM {self._table} WHERE entry_key = ?", key)

    def _insert(self, key: str, job: str, run: str, number: int, note: str) -> None:
        self._connection.update(f"INSERT INTO {self._table} VALUES (?, ?, ?, ?, ?)", key, job, run, number, note)
