"""Works out a table's schema at a row that does not fit it, from a catalog that may be many changes ahead."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from seaway.connectors.postgres import catalog
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.descriptions import table_from, type_id, with_evidence
from seaway.connectors.postgres.details import ColumnDetails, Evidence
from seaway.connectors.postgres.server import Server
from seaway.connectors.postgres.user_types import UserTypes, label_stamp
from seaway.connectors.postgres.wal import ddl_messages
from seaway.connectors.postgres.wal.cuts import seen_by
from seaway.connectors.postgres.wal.differences import (
    KEY_CHANGED,
    PARTITION_CHANGED,
    Witness,
    alteration,
    columns_changed,
    compare,
    retyped,
)
from seaway.connectors.postgres.wal.relations import Logged, Relation, ids_of
from seaway.errors import Transient
from seaway.model.evolution import ChangeKind, SchemaChange
from seaway.model.tables import Column, Constraint, TableSchema

_VISIBLE_WITHIN_S = 0.5


class LaterCatalog:
    def __init__(self, server: Server) -> None:
        self._server = server

    def table(self, known: TableSchema, transaction: int) -> TableSchema | None:
        with self._after(known, transaction) as connection:
            return catalog.present(connection, known)

    def types(self, known: TableSchema, transaction: int) -> UserTypes:
        with self._after(known, transaction) as connection:
            return UserTypes.read(connection, {type_id(c.log_type) for c in known.columns if not c.built_in})

    @contextmanager
    def _after(self, table: TableSchema, transaction: int) -> Iterator[Connection]:
        """A commit is in the log before a query can see it, for long if it waits for a standby."""
        deadline = time.monotonic() + _VISIBLE_WITHIN_S
        with self._server.borrow() as connection:
            while not seen_by(connection.value("SELECT pg_current_snapshot()::text"), np.array([transaction]))[0]:
                if time.monotonic() > deadline:
                    raise Transient(f"A change of {table.full_name} is logged but not yet visible on the source.")
                time.sleep(0.01)
            yield connection


def at_description(known: TableSchema, description: bytes) -> SchemaChange | None:
    message = json.loads(description)
    if message["format"] != ddl_messages.FORMAT:
        return None  # As without the trigger.
    found = table_from(message["table"], UserTypes(message["types"]))
    return compare(known, found, Witness(message["dropped"], dict(message["converted"])))


def at_relation(
    known: TableSchema, relation: Relation, partition: int | None, found: TableSchema | None
) -> SchemaChange:
    """What the catalog has gained since, and the message does not show, waits until the log is past it."""
    if found is None:
        return SchemaChange.drop()
    ids = ids_of(relation.carried(found), known, found)
    change = compare(known, found, Witness(ids or ()))
    if change and change.kind is ChangeKind.RELOAD:
        return change
    later = change.after if change and change.after else known
    if partition is not None and partition not in Evidence.of(later.details).links:
        return SchemaChange.reload(PARTITION_CHANGED if partition else KEY_CHANGED)
    columns = _columns_then(known, relation, later, ids) if ids else None
    if columns is None:
        names = (column.name for column in set(relation.carried(known)) ^ set(map(Logged.of, known.carried)))
        return SchemaChange.reload(f"{columns_changed(names)}, and more than once")
    after = _table_then(known, relation, later, columns)
    if not relation.fits(after):
        return SchemaChange.reload(KEY_CHANGED)
    return alteration(known, after, Evidence.of(later.details).missing)


def _columns_then(
    known: TableSchema, relation: Relation, later: TableSchema, ids: tuple[int, ...]
) -> list[Column] | None:
    old, new = ({column.id: column for column in table.columns} for table in (known, later))
    missing, columns = Evidence.of(later.details).missing, []
    for number, (name, log_type) in zip(ids, relation.carried(later), strict=True):
        column = next((c for c in (old.get(number), new.get(number)) if c and c.log_type == log_type), None)
        if column is None:
            return None
        nullable = old[number].nullable if number in old else number not in missing
        columns.append(column.but(name=name, nullable=nullable or new.get(number, column).nullable))
    if any(column.expression for column in (*known.columns, *later.columns)):
        # An expression is only known in the names of the first description and of the last.
        fitting = next((t for t in (later, known) if [(c.id, c.name) for c in t.carried] == _named(columns)), None)
        if fitting is None:
            return None
        columns += [column for column in fitting.columns if column.expression]
    return sorted(columns, key=lambda column: column.id)


def _named(columns: list[Column]) -> list[tuple[int, str]]:
    return [(column.id, column.name) for column in columns]


def _table_then(known: TableSchema, relation: Relation, later: TableSchema, columns: list[Column]) -> TableSchema:
    was, now, names = Evidence.of(known.details), Evidence.of(later.details), dict(_named(columns))

    def renamed(old_names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(names.get(known.column(name).id, "") for name in old_names)

    def if_it_stays(index: Constraint) -> Constraint | None:
        mapped = index.but(columns=renamed(index.columns), descending=renamed(index.descending))
        same = next((c for c in later.constraints if (c.name, c.type) == (index.name, index.type)), None)
        if same is None or not all(mapped.columns) or (mapped.details and same.columns != mapped.columns):
            return None
        return same if mapped.details and mapped.columns != index.columns else mapped

    table = known.but(
        namespace=known.namespace if later.namespace == known.namespace else relation.namespace,
        name=relation.name,
        columns=tuple(columns),
        key=renamed(known.key),
        primary_key=renamed(known.primary_key),
        constraints=tuple(filter(None, map(if_it_stays, known.constraints))),
    )
    # The later files are known to hold the same values. A later stamp may stand for a later name.
    evidence = now.but(
        attributes=max(was.attributes, *names),
        stamps=dict(was.stamps.items() & now.stamps.items()),
        types=now.types | was.types,
    )
    return with_evidence(table, evidence)


def with_nulls_in(known: TableSchema, name: str) -> SchemaChange:
    if name in (*known.key, *known.primary_key):
        return SchemaChange.reload(KEY_CHANGED)
    columns = tuple(column.but(nullable=True) if column.name == name else column for column in known.columns)
    return alteration(known, known.but(columns=columns), {})


def with_new_labels(known: TableSchema, types: UserTypes, transaction: int | None) -> SchemaChange | None:
    """Given a transaction, only the labels that are older: one of several new ones may have had another's name."""
    evidence = Evidence.of(known.details)
    if cause := retyped(known, types.stamps(*evidence.types)):
        return SchemaChange.reload(cause)
    stamps = dict(evidence.types)

    def labels_of(oid: int) -> tuple[str, ...]:
        labels, earlier = types.labels(oid), evidence.types.get(oid, ())
        new = {label for label, writer in labels.items() if label_stamp(label, writer) not in earlier}
        if transaction is not None and len(new) > 1:
            labels = {label: w for label, w in labels.items() if label not in new or (transaction - w) % 2**32 < 2**31}
        stamps[oid] = tuple(label_stamp(*each) for each in labels.items())
        return tuple(labels)

    def relabelled(column: Column) -> Column:
        details, enums = ColumnDetails.of(column.details), filter(types.labels, types.under(type_id(column.log_type)))
        labels = map(labels_of, enums)
        needed = tuple(t.but(labels=next(labels, t.labels)) if t.kind == "enum" else t for t in details.types)
        return column.but(details=details.but(types=needed).text, labels=needed[-1].labels if column.labels else ())

    columns = tuple(column if column.built_in else relabelled(column) for column in known.columns)
    if columns == known.columns:
        return None
    return alteration(known, with_evidence(known.but(columns=columns), evidence.but(types=stamps)), {})
