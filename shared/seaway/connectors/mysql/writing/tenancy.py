"""Which pipelines hold a target table, and how far each job has read into it, as the ledger has it."""

import json
from dataclasses import asdict, dataclass, field

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.writing.ledger import SUPERSEDED, Ledger
from seaway.connectors.mysql.writing.target import TargetName
from seaway.connectors.relational.admission import Hold
from seaway.failpoints import Point
from seaway.model.base import digest

NO_TABLE = ""  # In place of a table's mark, for rows that go to a statement.
_JOINED = ("pipeline", "table_id", "job", "released")


@dataclass(frozen=True)
class Tenancy(Hold):
    settled: bool = False  # The DDL of moving in is done.
    created_indexes: list[str] = field(default_factory=list)
    staged: bool = False  # Its load's rows wait in the ledger for their turn.
    checksum: int | None = None  # Of the table, as a batch job left it.
    altered: str = ""  # Names an alteration whose columns are changed, but whose state is not stored yet.


def tenancies(ledger: Ledger, name: TargetName) -> list[Tenancy]:
    return _select(ledger, f"target = '{name.mark(ledger.connection)}'") if ledger.exists() else []


def find_tenancy(ledger: Ledger, table_id: str) -> Tenancy | None:
    return next(iter(_select(ledger, ledger.key(table_id))), None)


def own_tenancy(ledger: Ledger, table_id: str) -> Tenancy:
    if (found := find_tenancy(ledger, table_id)) is None:
        raise ledger.refusal()
    return found


def store(ledger: Ledger, tenancy: Tenancy, name: TargetName) -> None:
    """Its table's state must be stored already."""
    stored = json.dumps({field: value for field, value in asdict(tenancy).items() if field not in _JOINED})
    ledger.connection.run(
        f"UPDATE {ledger.part('tables')} SET target = '{name.mark(ledger.connection)}', tenancy = {sql.literal(stored)}"
        f" WHERE {_key(tenancy)}"
    )


def commit(ledger: Ledger, tenancy: Tenancy, name: TargetName) -> None:
    ledger.begin()
    store(ledger, tenancy, name)
    ledger.commit(Point.MYSQL_INDEX)


def evict(ledger: Ledger, tenancy: Tenancy, fence: bool = True) -> None:
    """Takes a table from an earlier run. If that is somehow still running, it fails at its next write."""
    for part in ("splits", "staged", "tables"):
        ledger.connection.run(f"DELETE FROM {ledger.part(part)} WHERE {_key(tenancy)}")
    if fence and tenancy.pipeline != ledger.writer.pipeline:
        pipeline = sql.literal(tenancy.pipeline)
        ledger.connection.run(f"UPDATE {ledger.part('positions')} SET epoch = {SUPERSEDED} WHERE pipeline = {pipeline}")


def checksum(ledger: Ledger, name: TargetName) -> int:
    return int(ledger.connection.row(f"CHECKSUM TABLE {name.quoted}")[1])


def written_since(ledger: Ledger, tenancy: Tenancy, name: TargetName) -> bool:
    """Whether someone else may have written to the table since the pipeline did."""
    if tenancy.checksum is not None:
        return checksum(ledger, name) != tenancy.checksum
    [(last, now)], [(created, updated)], status, [(capacity,)] = ledger.connection.results(
        f"""SET @seaway = 1 /*!80003 , information_schema_stats_expiry = 0 */;
        SELECT last_write, UNIX_TIMESTAMP() FROM {ledger.part("positions")}
        WHERE pipeline = {sql.literal(tenancy.pipeline)};
        SELECT UNIX_TIMESTAMP(CREATE_TIME), UNIX_TIMESTAMP(UPDATE_TIME) FROM information_schema.TABLES
        WHERE {name.compared(ledger.connection).matching()};
        SHOW GLOBAL STATUS WHERE Variable_name IN ('Uptime', 'Open_table_definitions');
        SELECT @@table_definition_cache"""
    )
    figures = {figure: int(value) for figure, value in status}
    # The server forgets when a table was written as it restarts, and when its cache of tables overflows.
    if updated is None and (figures["Uptime"] < now - last or figures["Open_table_definitions"] >= capacity):
        return True
    return bool(max(float(created or 0), float(updated or 0)) > last + 1)  # A commit may cross into the next second.


def stored_cursor(ledger: Ledger, table_id: str, mark: str) -> str | None:
    found: str | None = ledger.connection.value(
        f"SELECT place FROM {ledger.part('cursors')} WHERE target = '{mark}' AND reader = '{_reader(ledger, table_id)}'"
    )
    return found


def store_cursor(ledger: Ledger, table_id: str, mark: str, cursor: str) -> None:
    cursors, reader = ledger.part("cursors"), _reader(ledger, table_id)
    ledger.connection.run(f"DELETE FROM {cursors} WHERE target = '{mark}' AND reader = '{reader}'")
    if cursor:
        ledger.connection.run(f"INSERT INTO {cursors} VALUES ({sql.literals((mark, reader, cursor))})")


def forget_cursors(ledger: Ledger, name: TargetName) -> None:
    ledger.connection.run(f"DELETE FROM {ledger.part('cursors')} WHERE target = '{name.mark(ledger.connection)}'")


def _reader(ledger: Ledger, table_id: str) -> str:
    """Each run has a new job id, but the same numbers after it."""
    return digest(ledger.writer.job_name, ledger.writer.pipeline.rpartition("-")[2], table_id)


def _select(ledger: Ledger, condition: str) -> list[Tenancy]:
    rows = ledger.connection.rows(
        f"""SELECT {", ".join(_JOINED)}, tenancy FROM {ledger.part("tables")} JOIN {ledger.part("positions")}
        USING (pipeline) WHERE tenancy IS NOT NULL AND {condition}"""
    )
    return [Tenancy(pipeline, table, job, bool(over), **json.loads(rest)) for pipeline, table, job, over, rest in rows]


def _key(tenancy: Tenancy) -> str:
    return f"pipeline = {sql.literal(tenancy.pipeline)} AND table_id = {sql.literal(tenancy.table_id)}"
