"""Changes a target table as its source has changed.

All that must not happen twice, such as swapping two names, is one statement, which also marks the table's comment.
The mark stays until the ledger says the same.
"""

from dataclasses import replace

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.column_kinds import INTEGERS, TEXTS
from seaway.connectors.mysql.failures import Rejected
from seaway.connectors.mysql.writing import dead_letters, indexes, naming, tenancy, widths
from seaway.connectors.mysql.writing.column_types import is_native, plain_type
from seaway.connectors.mysql.writing.housing import Housing
from seaway.connectors.mysql.writing.layout import Layout, constant_for, typed_as
from seaway.connectors.mysql.writing.ledger import Ledger
from seaway.connectors.mysql.writing.target import (
    Target,
    TargetColumn,
    create_database,
    describe_target,
    existing_target,
)
from seaway.connectors.mysql.writing.tenancy import Tenancy
from seaway.connectors.protocols import Alteration, schema_changed
from seaway.connectors.relational.admission import origin
from seaway.failpoints import Point, failpoint
from seaway.model.base import digest
from seaway.model.progress import Phase, TableState
from seaway.model.tables import Column

_EXACT_NUMBERS = (*INTEGERS, "decimal")


class Alterer:
    def __init__(self, housing: Housing, ledger: Ledger, alteration: Alteration) -> None:
        self._housing, self._ledger, self._connection = housing, ledger, ledger.connection
        self._before, self._after, self._alteration = alteration.before, alteration.after, alteration
        self._old_name, self._new_name = housing.name(alteration.before), housing.name(alteration.after)
        self._new = housing.layout(ledger, naming.on_target(housing.options, alteration.after, None))
        self._named = {old.name: new for old, new in zip(self._after.columns, self._new.table.columns, strict=True)}
        shape = [(table.id, [column.name for column in table.columns]) for table in (self._before, self._after)]
        self._mark = f" [seaway {digest(ledger.writer.pipeline, shape, sorted(alteration.kept.items()))}]"

    def alter(self, state: TableState) -> None:
        ledger, before, after = self._ledger, self._before, self._after
        for name in sorted({self._old_name, self._new_name}, key=str):
            ledger.lock_for_ddl(name)
        held = tenancy.find_tenancy(ledger, before.id)
        version = self._housing.schema_version(after)
        is_done = held is None or (held.schema_version == version and ledger.table_state(after.id) == state)
        held = held or tenancy.own_tenancy(ledger, after.id)
        if held.altered == self._mark or not is_done or self._is_marked():
            held = self._change_columns(held)
        held = self._housing.index(ledger, after, held, unique=state.exact or state.phase is Phase.LIVE)
        ledger.begin()
        if held.table_id != after.id:
            tenancy.evict(ledger, held)
            dead_letters.move(ledger, before.id, after.id)
        ledger.save_tables({after.id: state})
        held = replace(
            held,
            table_id=after.id,
            origin=origin(ledger.writer, after),
            schema_version=version,
            created_columns=held.created_columns and list(self._new.columns),
            altered="",
        )
        tenancy.store(ledger, held, self._new_name)
        ledger.commit(Point.MYSQL_ALTER)

    def _is_marked(self) -> bool:
        target = describe_target(self._connection, self._new_name)
        return target is not None and target.comment.endswith(self._mark)

    def _change_columns(self, held: Tenancy) -> Tenancy:
        if held.altered != self._mark:
            if not self._is_marked() and not self._reshape(existing_target(self._connection, self._old_name), held):
                return held
            held = replace(held, altered=self._mark)
            self._ledger.begin()
            self._fill_long_columns()
            tenancy.store(self._ledger, held, self._new_name)
            self._ledger.commit(Point.MYSQL_FILL)
        if self._is_marked():
            comment = existing_target(self._connection, self._new_name).comment.removesuffix(self._mark)
            changes = [f"MODIFY {self._new.definition(self._named[name])}" for name in self._alteration.fills]
            changes.append(f"COMMENT {sql.literal(comment)}")
            with failpoint(Point.MYSQL_UNMARK_DDL, self._ledger.writer.job_name):
                self._connection.run(f"ALTER TABLE {self._new_name.quoted} {', '.join(changes)}")
        return held

    def _reshape(self, target: Target, held: Tenancy) -> bool:
        """Returns whether there was anything to change."""
        old = self._housing.layout(self._ledger, naming.on_target(self._housing.options, self._before, target))
        was = {given.name: column for given, column in zip(self._before.columns, old.table.columns, strict=True)}
        kept = {was[earlier].name: self._named[name] for name, earlier in self._alteration.kept.items()}
        renamed = {name: column.name for name, column in kept.items()}
        is_own = held.created_columns is not None
        for old_key, key in [
            (old.table.key, self._new.table.key),
            (old.table.primary_key, self._new.table.primary_key),
        ]:
            if [renamed.get(name) for name in old_key] != list(key):
                raise schema_changed(self._after, "its key changed")
        lost = indexes.lost(target, self._new.first + self._new.later, held.created_indexes if is_own else (), renamed)
        changes = [f"DROP INDEX {sql.name(name)}" for name in lost]
        for column in (column for column in old.table.columns if column.name in target.columns):
            if column.name not in kept:
                changes.append(f"DROP COLUMN {sql.name(column.name)}")
            elif change := self._change(old, column, kept[column.name], target.columns[column.name], is_own):
                changes.append(change)
        taken = {name.lower() for name in target.columns.keys() - old.columns.keys()}
        for name, column in self._named.items():
            if name not in self._alteration.kept:
                if column.name.lower() in taken:
                    raise schema_changed(
                        self._after, f"it has a new column {column.name}, which the target has already"
                    )
                changes.append(f"ADD {self._first_definition(name, column)} {self._new.place(column) * is_own}")
        if self._old_name.compared(self._connection) != self._new_name.compared(self._connection):
            if describe_target(self._connection, self._new_name):
                raise schema_changed(
                    self._after, f"it was renamed, and the target has a table {self._new_name} already"
                )
            create_database(self._connection, self._new_name.database)
            changes.append(f"RENAME TO {self._new_name.quoted}")
        if changes:
            with failpoint(Point.MYSQL_ALTER_DDL, self._ledger.writer.job_name):
                self._run(target, changes)
        return bool(changes)

    def _run(self, target: Target, changes: list[str]) -> None:
        comment = sql.literal(target.comment + self._mark)
        try:
            self._connection.run(f"ALTER TABLE {target.name.quoted} {', '.join(changes)}, COMMENT {comment}")
        except Rejected as error:
            raise schema_changed(self._after, f"the target cannot follow in place ({error.detail})") from None

    def _change(self, old: Layout, before: Column, after: Column, found: TargetColumn, is_own: bool) -> str | None:
        """A column whose type a user has chosen keeps it, and its values are checked as they come."""
        was, made = old.columns[before.name], self._new.columns[after.name]
        if is_own:
            differs = old.attributes(before) != self._new.attributes(after)
        else:
            mirrors = plain_type(found.full_type) == plain_type(was.full_type)
            differs = mirrors and (was.full_type != made.full_type or (after.nullable and not found.nullable))
        if not differs:
            return (
                f"RENAME COLUMN {sql.name(before.name)} TO {sql.name(after.name)}"
                if before.name != after.name
                else None
            )
        if not is_native(after) and not _keeps_values(found, made):
            raise schema_changed(self._after, f"{after.name} has a type that the target cannot convert its values to")
        return f"CHANGE {sql.name(before.name)} {self._new.definition(after)}"

    def _first_definition(self, given: str, column: Column) -> str:
        """Its default is what old rows get. A long column cannot have one, so it is filled afterwards."""
        if column.expression is not None:
            return self._new.definition(column)
        made, fill = self._new.columns[column.name], self._fill(given)
        if fill is None or widths.is_long(made):
            return f"{sql.name(column.name)} {typed_as(made)} NULL"
        return f"{sql.name(column.name)} {typed_as(made)} {'NULL' if column.nullable else 'NOT NULL'} DEFAULT {fill}"

    def _fill_long_columns(self) -> None:
        long = [name for name in self._alteration.fills if widths.is_long(self._new.columns[self._named[name].name])]
        if fills := [f"{sql.name(self._named[name].name)} = {fill}" for name in long if (fill := self._fill(name))]:
            columns = existing_target(self._connection, self._new_name).columns
            fills += [f"{sql.name(name)} = {sql.name(name)}" for name, column in columns.items() if column.is_touched]
            self._connection.run(f"UPDATE {self._new_name.quoted} SET {', '.join(fills)}")

    def _fill(self, given: str) -> str | None:
        from seaway.connectors.mysql.writing.fitting import fitted_rows
        from seaway.values.columns import constants

        if (text := self._alteration.fills.get(given)) is None:
            return None
        name = self._named[given].name
        target = Target(self._new_name, "", "", self._new.columns, {}, self._connection.is_mariadb)
        fitted = fitted_rows({name: constants(text)}, self._new.table, target, {})
        return constant_for(self._new.columns[name], fitted[name][0].as_py())


def _keeps_values(old: TargetColumn, new: TargetColumn) -> bool:
    """Whether the server's conversion gives what a copy would."""
    if old.base in _EXACT_NUMBERS and old.full_type != "tinyint(1)":
        return new.base in (*_EXACT_NUMBERS, *TEXTS)
    return (
        old.base == new.base or (old.base in TEXTS and new.base in TEXTS) or (old.base, new.base) == ("float", "double")
    )
