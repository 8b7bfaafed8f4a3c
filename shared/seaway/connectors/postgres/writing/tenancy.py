"""Which pipelines hold a target table, as the ledger has it."""

from dataclasses import dataclass, fields

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.writing import layout
from seaway.connectors.postgres.writing.ledger import SUPERSEDED, Ledger, drop_stages, ledger_exists
from seaway.connectors.relational.admission import Hold, origin
from seaway.model.progress import TableState
from seaway.model.tables import TableSchema


@dataclass(frozen=True)
class Tenancy(Hold):
    stage: str | None  # The table in which its load's rows wait for their turn.
    target: int
    state: str
    prepared: int  # The generation that the table was last readied for.
    layout: str
    alteration: str | None  # Marks the last one.


_FIELDS = ", ".join("target::oid" if field.name == "target" else field.name for field in fields(Tenancy))
_SELECT = f"SELECT {_FIELDS} FROM _seaway.tables JOIN _seaway.positions USING (pipeline)"


def tenancies(connection: Connection, target_oid: int) -> list[Tenancy]:
    if not ledger_exists(connection):
        return []
    query = connection.prepared(f"{_SELECT} WHERE target = $1::oid", str(target_oid))
    return [Tenancy(*row) for row in connection.rows(query)]


def find_tenancy(ledger: Ledger, table_id: str, lock: bool = False) -> Tenancy | None:
    """With `lock`, no other writer can begin to share the table before the transaction ends."""
    query = f"{_SELECT} WHERE pipeline = $1 AND table_id = $2 AND target IS NOT NULL {'FOR UPDATE OF tables' * lock}"
    found = ledger.connection.row(ledger.connection.prepared(query, ledger.writer.pipeline, table_id))
    return Tenancy(*found) if found else None


def own_tenancy(ledger: Ledger, table: TableSchema, lock: bool = False) -> Tenancy:
    if (found := find_tenancy(ledger, table.id, lock)) is None:
        raise ledger.refusal()
    return found


def move_in(
    ledger: Ledger,
    table: TableSchema,
    generation: int,
    oid: int,
    columns: layout.Layout,
    is_created: bool,
    appending: bool,
    shareable: bool,
) -> None:
    ledger.save_tables({table.id: TableState(generation=generation)})
    ledger.connection.run(
        f"""UPDATE _seaway.tables SET {_description(ledger, table, generation, oid, columns, str(is_created))},
            appending = {appending}, shareable = {shareable}, alteration = NULL
        WHERE {ledger.key(table.id)}"""
    )


def record_alteration(
    ledger: Ledger, old_id: str, table: TableSchema, state: TableState, oid: int, columns: layout.Layout, mark: str
) -> None:
    if old_id != table.id:
        ledger.connection.run(f"DELETE FROM _seaway.tables WHERE {ledger.key(table.id)}")
    description = _description(ledger, table, state.generation, oid, columns, "created_columns IS NOT NULL")
    ledger.connection.run(
        f"""UPDATE _seaway.tables SET {description}, (table_id, alteration) = ({sql.literals((table.id, mark))})
        WHERE {ledger.key(old_id)}"""
    )
    ledger.save_tables({table.id: state})


def share(connection: Connection, tenancy: Tenancy) -> None:
    connection.run(f"UPDATE _seaway.tables SET appending = true WHERE {_key(tenancy)}")


def evict(ledger: Ledger, tenancy: Tenancy) -> None:
    """Takes a table from an earlier run. If that is somehow still running, it fails at its next write."""
    connection, theirs = ledger.connection, _key(tenancy)
    drop_stages(connection, theirs)
    connection.run(f"DELETE FROM _seaway.tables WHERE {theirs}; DELETE FROM _seaway.splits WHERE {theirs}")
    if tenancy.pipeline != ledger.writer.pipeline:
        pipeline = sql.literal(tenancy.pipeline)
        connection.run(f"DELETE FROM _seaway.dead_letters WHERE {theirs}")
        connection.run(f"UPDATE _seaway.positions SET epoch = {SUPERSEDED} WHERE pipeline = {pipeline}")


def written_since(connection: Connection, tenancy: Tenancy, target: str) -> bool:
    """Whether the table holds a row that is newer than the pipeline's last write."""
    pipeline = sql.literal(tenancy.pipeline)
    # One statement, because ages count from the moment that a transaction first asks for one.
    newer = connection.value(
        f"""SELECT last IS NULL OR last < 0 OR EXISTS (SELECT FROM {target} t WHERE age(t.xmin) < mine.last)
        FROM (SELECT least(
            (SELECT age(last_write) FROM _seaway.positions WHERE pipeline = {pipeline}),
            (SELECT min(age(xmin)) FROM _seaway.splits WHERE pipeline = {pipeline} AND done)) AS last) mine"""
    )
    return bool(newer)


def _description(
    ledger: Ledger, table: TableSchema, generation: int, oid: int, columns: layout.Layout, is_created: str
) -> str:
    values = sql.literals((origin(ledger.writer, table), table.version, generation, layout.as_json(columns)))
    return f"""(origin, schema_version, prepared, layout) = ({values}), target = {oid}::oid,
        created_columns = CASE WHEN {is_created} THEN ARRAY[{sql.literals(columns)}]::text[] END"""


def _key(tenancy: Tenancy) -> str:
    return f"pipeline = {sql.literal(tenancy.pipeline)} AND table_id = {sql.literal(tenancy.table_id)}"
