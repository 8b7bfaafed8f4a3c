"""Writes rows to a table: copied straight in where that is right, else merged by key or in order."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.failures import Rejected
from seaway.connectors.postgres.sink_options import JdbcSinkOptions
from seaway.connectors.postgres.writing import (
    alteration,
    cursors,
    custom_types,
    dead_letters,
    indexes,
    merge,
    naming,
    provision,
)
from seaway.connectors.postgres.writing import target as ddl
from seaway.connectors.postgres.writing.databases import Databases
from seaway.connectors.postgres.writing.ledger import BRIEFLY, LOCK, Ledger, lock_name
from seaway.connectors.postgres.writing.mysql_types import is_from_mysql
from seaway.connectors.postgres.writing.target import (
    Target,
    TargetName,
    describe_target,
    describe_targets,
    existing_target,
)
from seaway.connectors.postgres.writing.tenancy import Tenancy, find_tenancy, own_tenancy, tenancies
from seaway.connectors.protocols import Alteration, FewChanges, Rows, TargetTraits, Writer, Written
from seaway.connectors.relational.tampering import check_columns
from seaway.connectors.type_overrides import overridden
from seaway.errors import BadInput
from seaway.model.base import digest
from seaway.model.progress import Phase, Split, TableState
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    from seaway.changes.batch import ChangeBatch
    from seaway.connectors.postgres.writing.following import Follower

_UNDER_WAY = (Phase.COPYING, Phase.PAUSED)


class TableRoute:
    def __init__(self, options: JdbcSinkOptions, databases: Databases) -> None:
        self._options, self._databases, self._provision = options, databases, provision.Provision(options)
        self._followers: dict[str, Follower] = {}
        self._first_comers: dict[tuple[str, TargetName], TableSchema] = {}

    def destination(self, table: TableSchema) -> str:
        name = self._name(table)
        if not self._options.table and any(map(is_from_mysql, table.columns)):
            first = self._first_comers.setdefault((self._databases.of(table).database, name), table)
            if first.database != table.database and first.id != table.id:
                raise BadInput(
                    f"{first.full_name} and {table.full_name} would both go to {name}.",
                    'Set the sink\'s schema = "${database_name}" to keep them apart, or its `table` to merge them.',
                )
        return name.quoted

    def label(self, table: TableSchema) -> str:
        return str(self._name(table))

    def fires_triggers(self, writer: Writer, table: TableSchema) -> bool:
        return provision.fires_triggers(writer, table)

    def check(self, connection: Connection, writer: Writer, table: TableSchema, read: Collection[str]) -> None:
        if str(name := self._name(table)) in read:
            raise BadInput(
                f"The source and the target are the same table, {name}.",
                "Choose another database as the target, or another table name.",
            )
        self._provision.admit(connection, writer, table, name, describe_target(connection, name))

    def needs_types(self, table: TableSchema) -> bool:
        return any(map(custom_types.types_under, table.columns))

    def create_types(self, connection: Connection, table: TableSchema) -> None:
        """But none for a column that the user has made text, or given a type."""
        options, target = self._options, describe_target(connection, self._name(table))
        held = tenancies(connection, target.oid) if target else []
        theirs = target.columns if target and not any(tenancy.created_columns for tenancy in held) else {}
        connection.run(LOCK + BRIEFLY)
        custom_types.create_types(
            connection,
            [
                own
                for own, column in zip(table.columns, naming.on_target(options, table, target).columns, strict=True)
                if not overridden(options.column_types, table, own)
                and not (column.name in theirs and theirs[column.name].bare_type in ("text", "character varying"))
            ],
        )

    def prepare(self, ledger: Ledger, table: TableSchema, generation: int) -> TargetTraits:
        connection, writer = ledger.connection, ledger.writer
        name = self._name(table)
        connection.run(LOCK if self._options.custom_sql else lock_name(name.namespace, name.name))
        found, held = describe_target(connection, name), find_tenancy(ledger, table.id)
        is_ready = found and held and (held.target, held.prepared) == (found.oid, generation)
        # A copy that is under way must keep its rows.
        if not (is_ready and held and (held.schema_version == table.version or held.state in _UNDER_WAY)):
            self._provision.move_in(ledger, table, generation, name, found)
        (target, table), tenancy = self.describe(connection, table), own_tenancy(ledger, table)
        will_index = self._will_index(writer, tenancy)
        other_constraints = target.constraints - target.has_index_on(table.key)
        if will_index and not tenancy.appending:  # `begin` drops them.
            other_constraints -= sum(i.unique and not i.is_on(table.key) for i in target.own_indexes)
        other_constraints += will_index and not writer.follows and bool(table.unique_key)
        return TargetTraits(
            emptiable=not tenancy.appending,
            # Rows from different moments may break any constraint but the key.
            resumable=not other_constraints and table.primary_key in ((), table.key),
            upserts=self._matches(table, target) or (will_index and bool(table.key) and self._options.upserts),
            cursor=cursors.stored_cursor(ledger, table, target.oid) if tenancy.appending else None,
        )

    def begin(self, ledger: Ledger, table: TableSchema, splits: Sequence[Split]) -> None:
        connection, tenancy = ledger.connection, own_tenancy(ledger, table, lock=True)
        target, table = self.describe(connection, table)
        if not tenancy.appending:
            if ddl.has_rows(connection, target):
                ddl.empty(connection, target)
            dead_letters.clear(ledger, table.id)
            if self._will_index(ledger.writer, tenancy):
                target = indexes.drop_indexes(connection, target, target.own_indexes)
        # Splits commit in any order, so where order counts they wait for each other in a table of their own.
        is_staged = len(splits) > 1 and self._needs_order(ledger.writer, table, target, tenancy)
        stage = f"_seaway.stage_{digest(tenancy.pipeline, table.id)}" if is_staged else None
        ledger.replace_stage(table, stage)
        if stage:
            merge.create_aside(connection, stage, table, target)

    def load(self, ledger: Ledger, given: TableSchema, split: Split, rows: Rows, start: int = 0) -> Written:
        from seaway.connectors.postgres.writing.fitting import Fitter  # Only workers need Arrow.
        from seaway.connectors.postgres.writing.load import copy_rows

        connection = ledger.connection
        target, table = self.describe(connection, given)
        if table.key and not target.has_index_on(table.key):  # Another writer may be adding it.
            connection.run(f"LOCK {target.own_rows} IN ROW EXCLUSIVE MODE")
            target, table = self.describe(connection, given)
        tenancy, fitter = own_tenancy(ledger, table), Fitter(self._options, table, target)
        in_order = self._needs_order(ledger.writer, table, target, tenancy)
        copy = functools.partial(copy_rows, connection, fitter, table, target, rows, start=start)
        if tenancy.stage:
            count = copy(tenancy.stage, split.number)
        elif not in_order and not (tenancy.appending and self._matches(table, target)):
            count = copy()
        else:
            merge.create_aside(connection, merge.TEMPORARY, table, target)
            count = copy(merge.TEMPORARY, split.number if in_order else None)
            merge.merge(connection, merge.TEMPORARY, table, target, in_order)
            merge.drop_temporaries(connection)
        tells = split.number == 0 and tenancy.created_columns and not self._options.column_types
        output = custom_types.stand_ins(table, target) if tells else []
        return Written(count, output=output, replaced={table.id: fitter.replaced} if fitter.replaced else {})

    def finish(self, ledger: Ledger, table: TableSchema, state: TableState) -> int:
        connection, tenancy = ledger.connection, own_tenancy(ledger, table, lock=True)
        target, table = self.describe(connection, table)
        if tenancy.stage:
            merge.merge(connection, tenancy.stage, table, target, in_order=True)
            ledger.replace_stage(table, None)
        if self._will_index(ledger.writer, tenancy):
            indexes.add_keys(connection, target, table, self._options.upserts and not table.key_is_enforced)
            indexes.add_other_indexes(connection, target, table, state.exact or not ledger.writer.follows)
        return target.oid

    def alter(self, ledger: Ledger, change: Alteration, state: TableState) -> None:
        names = self._name(change.before), self._name(change.after)
        alteration.alter(ledger, self._options, names, change, state)
        self._followers.pop(change.after.id, None)

    def drop(self, ledger: Ledger, table: TableSchema) -> None:
        alteration.drop(ledger, table, self._name(table))

    def apply(self, connection: Connection, given: TableSchema, state: TableState, changes: ChangeBatch) -> Written:
        if follower := self._known_follower(given):
            # The table, or the name of one of its types, may no longer be as it was described.
            with contextlib.suppress(Rejected):
                return follower.write(connection, state, changes)
        target = existing_target(connection, self._name(given))
        return self._new_follower(given, target).write(connection, state, changes)

    def statements(self, connection: Connection, writes: Sequence[FewChanges]) -> list[bytes] | None:
        """None if any of them needs the care of `apply`."""
        if unknown := {self._name(w.table): w.table for w in writes if not self._known_follower(w.table)}:
            for name, target in describe_targets(connection, unknown).items():
                self._new_follower(unknown[name], target)
        statements = []
        for write in writes:
            follower = self._known_follower(write.table)
            if not follower or (own := follower.statements(write.changes)) is None:
                return None
            statements += own
        return statements

    def _known_follower(self, given: TableSchema) -> Follower | None:
        follower = self._followers.get(given.id)
        return follower if follower and (follower.given is given or follower.given == given) else None

    def _new_follower(self, given: TableSchema, target: Target) -> Follower:
        from seaway.connectors.postgres.writing.following import Follower

        aside = self._databases.of(given).borrow
        self._followers[given.id] = Follower(self._options, given, self._shaped(given, target), target, aside)
        return self._followers[given.id]

    def _matches(self, table: TableSchema, target: Target) -> bool:
        """Whether a row replaces the one with its key. A table without that key only gains rows, unless told."""
        is_wanted = bool(self._options.primary_keys) or not table.key_is_enforced
        return bool(table.key) and self._options.upserts and (is_wanted or target.has_index_on(table.key))

    def _needs_order(self, writer: Writer, table: TableSchema, target: Target, tenancy: Tenancy) -> bool:
        if table.changelog and not writer.follows:
            return True
        is_sorted_out_later = self._will_index(writer, tenancy) and not target.has_index_on(table.key)
        return self._matches(table, target) and not table.key_is_enforced and not is_sorted_out_later

    def _will_index(self, writer: Writer, tenancy: Tenancy) -> bool:
        return tenancy.created_columns is not None and (self._options.create_index or writer.follows)

    def describe(self, connection: Connection, table: TableSchema) -> tuple[Target, TableSchema]:
        """With the target's names for its columns."""
        target = existing_target(connection, self._name(table))
        return target, self._shaped(table, target)

    def _shaped(self, table: TableSchema, target: Target) -> TableSchema:
        shaped = naming.on_target(self._options, table, target)
        check_columns(target.name, target.columns, shaped)
        return shaped

    def _name(self, table: TableSchema) -> TargetName:
        return naming.target_name(self._options, table, self._databases.of_url.default_schema)
