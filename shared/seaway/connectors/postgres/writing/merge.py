"""Merges rows that have been copied aside into their target table. `table` has the target's names."""

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.failures import ConstraintViolation
from seaway.connectors.postgres.writing.target import Target
from seaway.model.tables import TableSchema
from seaway.rows.kinds import RowKind

KIND, PLACE = "_seaway_kind", "_seaway_place"
TEMPORARY = "pg_temp.seaway_split"
_PROBED_ROWS = 100
_REMOVES = f"{KIND} IN ({RowKind.UPDATE_BEFORE:d}, {RowKind.DELETE:d})"


def create_aside(connection: Connection, name: str, table: TableSchema, target: Target) -> None:
    """Only the key must have values, since a delete may bring nothing else."""
    columns = ", ".join(
        f"{sql.name(column.name)} {target.columns[column.name].full_type}{' NOT NULL' * (column.name in table.key)}"
        for column in table.carried
    )
    lifetime = " ON COMMIT DROP" if name == TEMPORARY else ""
    connection.run(f"CREATE TABLE {name} ({columns}, {KIND} smallint, {PLACE} bigint){lifetime}")


def merge(connection: Connection, aside: str, table: TableSchema, target: Target, in_order: bool) -> None:
    """`in_order` says that the rows have kinds and places, and that the last of each key counts."""
    connection.run("SET LOCAL work_mem = '64MB'")
    if in_order and not table.key:
        _merge_keyless(connection, aside, table, target)
        return
    carried, key, rows = [column.name for column in table.carried], sql.names(table.key), aside
    same_key = _same_key(table)
    if not table.changelog and target.can_arbitrate(table.key) and _added_as_new(connection, aside, table, target):
        return
    if in_order:
        connection.run(f"ANALYZE {aside} ({key})")
        last = f"(SELECT DISTINCT ON ({key}) * FROM {aside} ORDER BY {key}, {PLACE} DESC)"
        rows = f"(SELECT * FROM {last} last WHERE NOT {_REMOVES})"
        if table.changelog:
            connection.run(f"DELETE FROM {target.own_rows} t USING {last} s WHERE {_REMOVES} AND {same_key}")
    insert = f"{_insert(table, target)} SELECT {sql.names(carried, 's.')} FROM {rows} s"
    changing = [sql.name(name) for name in carried if name not in table.key]
    if target.can_arbitrate(table.key):
        changes = ", ".join(f"{name} = excluded.{name}" for name in changing)
        connection.run(f"{insert} ON CONFLICT ({key}) DO {f'UPDATE SET {changes}' if changes else 'NOTHING'}")
        return
    # With no index to keep two writers from adding the same key, they take turns.
    connection.run(f"SET LOCAL lock_timeout = '1h'; SELECT pg_advisory_xact_lock(hashtext('_seaway {target.oid}'))")
    if changes := ", ".join(f"{name} = s.{name}" for name in changing):
        connection.run(f"UPDATE {target.own_rows} t SET {changes} FROM {rows} s WHERE {same_key}")
    connection.run(f"{insert} WHERE NOT EXISTS (SELECT FROM {target.own_rows} t WHERE {same_key})")


def drop_temporaries(connection: Connection) -> None:
    connection.run(f"DROP TABLE IF EXISTS {TEMPORARY}, pg_temp.seaway_net")


def _added_as_new(connection: Connection, aside: str, table: TableSchema, target: Target) -> bool:
    """A plain insert costs half as much as one that may update. It is tried if the first keys are new."""
    first = f"(SELECT * FROM {aside} LIMIT {_PROBED_ROWS})"
    if connection.value(f"SELECT true FROM {first} s JOIN {target.own_rows} t ON {_same_key(table)} LIMIT 1"):
        return False
    try:
        columns = sql.names(column.name for column in table.carried)
        connection.run(f"SAVEPOINT new; {_insert(table, target)} SELECT {columns} FROM {aside}; RELEASE new")
    except ConstraintViolation:
        connection.run("ROLLBACK TO new; RELEASE new")
        return False
    return True


def _same_key(table: TableSchema) -> str:
    return f"({sql.names(table.key, 't.')}) = ({sql.names(table.key, 's.')})"


def _merge_keyless(connection: Connection, aside: str, table: TableSchema, target: Target) -> None:
    """A delete removes one row of the same text, if there is one by then."""
    carried = [column.name for column in table.carried]
    connection.run(
        f"""CREATE TEMP TABLE seaway_net ON COMMIT DROP AS
        SELECT image, max(place) place, -least(min(balance), 0) removed, sum(sign) - least(min(balance), 0) added FROM (
            SELECT *, sum(sign) OVER (PARTITION BY image ORDER BY place) balance FROM (
                SELECT ROW({sql.names(carried)})::text image, {PLACE} place,
                    CASE WHEN {_REMOVES} THEN -1 ELSE 1 END sign FROM {aside}) changes
        ) balances GROUP BY image; ANALYZE pg_temp.seaway_net;
        DELETE FROM {target.own_rows} t WHERE (t.tableoid, t.ctid) IN (SELECT part, place FROM (
            SELECT t.tableoid part, t.ctid place, n.removed, row_number() OVER (PARTITION BY n.image) copy
            FROM {target.own_rows} t
            JOIN pg_temp.seaway_net n ON n.removed > 0 AND ROW({sql.names(carried, "t.")})::text = n.image
        ) matches WHERE copy <= removed);
        {_insert(table, target)} SELECT {sql.names(carried, "s.")}
        FROM {aside} s JOIN pg_temp.seaway_net n ON n.place = s.{PLACE}, generate_series(1, n.added) ORDER BY n.place"""
    )


def _insert(table: TableSchema, target: Target) -> str:
    return f"INSERT INTO {target.name.quoted} ({sql.names(c.name for c in table.carried)}) OVERRIDING SYSTEM VALUE"
