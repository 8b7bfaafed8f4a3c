"""Writes rows to a table. The ledger says what is about to be done before any DDL, so every step can be repeated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from seaway.connectors.mysql.writing import admission, dead_letters, indexes, tenancy
from seaway.connectors.mysql.writing.housing import Housing
from seaway.connectors.mysql.writing.ledger import Ledger
from seaway.connectors.mysql.writing.target import Target, TargetName, describe_target, has_rows
from seaway.connectors.mysql.writing.tenancy import Tenancy
from seaway.connectors.protocols import Rows, TargetTraits, Writer
from seaway.errors import BadInput
from seaway.failpoints import Point, failpoint
from seaway.model.progress import Phase, Split, TableState
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    from seaway.changes.batch import ChangeBatch
    from seaway.connectors.mysql.connection import Connection
    from seaway.connectors.mysql.writing.load import Loader


class TableRoute:
    def __init__(self, housing: Housing) -> None:
        self._housing, self._options = housing, housing.options
        self._origins: dict[TargetName, TableSchema] = {}
        self._followed: dict[str, tuple[TableSchema, str, Target, TableSchema]] = {}

    def destination(self, table: TableSchema) -> str:
        name = self._housing.name(table)
        first = self._origins.setdefault(name, table)
        if first.path != table.path and not self._options.table and not self._options.generate_sink_sql:
            raise BadInput(
                f"{first.path} and {table.path} would both go to the table {name}.",
                "Leave the database out of the target's URL, to keep each in a database of its own. "
                "Or rename one, or merge them by setting the sink's `table`.",
            )
        return name.quoted

    def label(self, table: TableSchema) -> str:
        return str(self._housing.name(table))

    def is_copy(self, writer: Writer, table: TableSchema) -> bool:
        """Its source has run the triggers and checked the foreign keys."""
        is_table = all(column.dialect for column in table.columns) and (not table.reading or writer.table_count > 1)
        return writer.follows or is_table

    def check(self, ledger: Ledger, tables: Sequence[TableSchema], is_read: Callable[[TargetName], bool]) -> None:
        connection, names = ledger.connection, [self._housing.name(table) for table in tables]
        seen: dict[TargetName, TargetName] = {}
        needs: dict[str, set[str]] = {}
        for table, name in zip(tables, names, strict=True):
            if is_read(compared := name.compared(connection)):
                raise BadInput(
                    f"The source and the target are the same table, {name}.",
                    "Choose another database as the target, or another table name.",
                )
            if seen.setdefault(compared, name) != name:
                raise BadInput(
                    f"{seen[compared]} and {name} are one table on the target, which ignores letter case in names.",
                    "Rename one, or leave it out.",
                )
            needs.setdefault(name.database, set()).update(self._privileges(ledger.writer, table, connection))
        for database, needed in needs.items():
            admission.check_privileges(connection, database, needed)
        written = {name.name.lower() for name in (*names, *self._origins)}
        for table, name in zip(tables, names, strict=True):
            target = describe_target(connection, name)
            self._housing.admit(ledger, table, target)
            if target and self.is_copy(ledger.writer, table) and self._options.schema_save_mode != "RECREATE_SCHEMA":
                admission.check_triggers(connection, name, written)

    def prepare(self, ledger: Ledger, given: TableSchema, generation: int) -> TargetTraits:
        held = self._housing.move_in(ledger, given, generation)
        target, table = self._housing.describe(ledger.connection, given)
        going = self._in_the_way(ledger, held, table, target)
        unique = [index for name, index in target.indexes.items() if index.unique and name not in going]
        others = any(set(index.columns) != set(table.key) for index in unique)
        others |= held.created_columns is not None and not ledger.writer.follows and bool(table.unique_key)
        mark = target.name.mark(ledger.connection)
        return TargetTraits(
            emptiable=not held.appending,
            # Rows from different moments may break any constraint but the key.
            resumable=not others and table.primary_key in ((), table.key),
            upserts=self._matches(table, target),
            cursor=tenancy.stored_cursor(ledger, table.id, mark) if held.appending else None,
        )

    def begin(self, ledger: Ledger, given: TableSchema, state: TableState, splits: Sequence[Split]) -> None:
        """Leaves a transaction open."""
        connection, name = ledger.connection, self._housing.name(given)
        ledger.lock_for_ddl(name)
        held, (target, table) = tenancy.own_tenancy(ledger, given.id), self._housing.describe(connection, given)
        if not held.appending:
            ledger.begin()  # If this stops half-way, the copy must start over.
            ledger.replace_splits(table.id, "", [])
            ledger.save_tables({table.id: state.but(phase=Phase.WAITING, load_id="", rows_copied=0)})
            dead_letters.forget(ledger, table.id)
            ledger.commit(Point.MYSQL_RESET)
            if has_rows(connection, name):
                with failpoint(Point.MYSQL_TRUNCATE_DDL, ledger.writer.job_name):
                    connection.run(f"TRUNCATE {name.quoted}")
            if unique := self._in_the_way(ledger, held, table, target):
                connection.run(indexes.removal(target, unique))
        takes_turns = self._matches(table, target) and not (table.key_is_enforced and target.has_index_on(table.key))
        staged = len(splits) > 1 and not ledger.writer.follows and (table.changelog or takes_turns)
        ledger.begin()
        tenancy.store(ledger, replace(held, staged=staged, checksum=None), name)

    def open_load(self, ledger: Ledger, table: TableSchema, split: Split) -> Callable[[Rows], int]:
        held = tenancy.own_tenancy(ledger, table.id)
        loader = self._loader(ledger, table, held)
        return lambda rows: loader.load(rows, split.number if held.staged else None)

    def finish(self, ledger: Ledger, table: TableSchema, state: TableState) -> str:
        """Leaves a transaction open, and returns the table's mark."""
        name, writer = self._housing.name(table), ledger.writer
        ledger.lock_for_ddl(name)
        held = tenancy.own_tenancy(ledger, table.id)
        if held.staged:
            ledger.begin(self.is_copy(writer, table))
            self._loader(ledger, table, held).replay()
            ledger.commit(Point.MYSQL_MERGE)
        # A log that is replayed over a copy from several moments may break a unique index for a while.
        held = self._housing.index(ledger, table, held, unique=state.exact or not writer.follows)
        if not writer.follows and self._housing.is_mirror(writer):
            held = replace(held, checksum=tenancy.checksum(ledger, name))
        ledger.begin()
        tenancy.store(ledger, held, name)
        return name.mark(ledger.connection)

    def apply(self, connection: Connection, given: TableSchema, state: TableState, changes: ChangeBatch) -> None:
        from seaway.connectors.mysql.writing.apply import TableApplier
        from seaway.connectors.mysql.writing.row_writer import RowWriter

        if self._followed.get(given.id, ())[:2] != (given, state.load_id):
            self._followed[given.id] = given, state.load_id, *self._housing.describe(connection, given)
        target, table = self._followed[given.id][2:]
        TableApplier(RowWriter(connection, table, target), state).apply(given, changes)

    def _loader(self, ledger: Ledger, given: TableSchema, held: Tenancy) -> Loader:
        from seaway.connectors.mysql.writing.load import Loader  # Only workers need Arrow.
        from seaway.connectors.mysql.writing.row_writer import RowWriter

        target, table = self._housing.describe(ledger.connection, given)
        has_changes = table.changelog and not ledger.writer.follows and bool(table.key)
        is_new = (
            table.key_is_enforced
            and not held.appending
            and not (ledger.writer.follows and target.has_index_on(table.key))
        )
        matches = has_changes or (self._matches(table, target) and not is_new)
        return Loader(ledger, RowWriter(ledger.connection, table, target), matches)

    def _matches(self, table: TableSchema, target: Target) -> bool:
        """Whether a row replaces the one with its key. A table without that key only gains rows, unless told."""
        is_wanted = bool(self._options.primary_keys) or not table.key_is_enforced
        return bool(table.key) and self._options.upserts and (is_wanted or target.has_index_on(table.key))

    def _in_the_way(self, ledger: Ledger, held: Tenancy, table: TableSchema, target: Target) -> list[str]:
        """The unique indexes that Seaway made after an earlier copy, and makes again after the next."""
        if held.appending or held.created_columns is None:
            return []
        later = set(held.created_indexes) - {index.name for index in self._housing.layout(ledger, table).first}
        return [name for name, index in target.indexes.items() if index.unique and name in later]

    def _privileges(self, writer: Writer, table: TableSchema, connection: Connection) -> list[str]:
        needed = [*admission.WRITING, *[admission.TEMPORARY] * (table.changelog and not table.key)]
        is_kept = (
            self._options.data_mode(writer.follows) != "APPEND_DATA"
            or self._options.schema_save_mode == "RECREATE_SCHEMA"
        )
        is_new = self._options.creates and describe_target(connection, self._housing.name(table)) is None
        return needed + ["DROP"] * is_kept + ["CREATE", "ALTER"] * is_new
