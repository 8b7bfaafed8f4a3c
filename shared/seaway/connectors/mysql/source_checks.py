"""What a source must allow before a job may start on it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from seaway.connectors.mysql import sql, status
from seaway.connectors.mysql.column_kinds import details_of
from seaway.connectors.mysql.failures import ACCESS_DENIED, AFTER_DDL, Refused
from seaway.errors import BadInput
from seaway.model.tables import TableSchema

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

_OLDEST = {"mysql": (8, 0, 17), "mariadb": (10, 5, 10)}
_LISTED_AT_MOST = 10
_SHORTEST_EXPIRY_S = 3600
_ADVISED_EXPIRY_S = 7 * 86400
_VARIABLES = (
    *("log_bin", "binlog_format", "binlog_row_image", "log_slave_updates", "log_replica_updates", "wsrep_on"),
    *("binlog_expire_logs_seconds", "binlog_expire_logs_auto_purge", "lower_case_table_names"),
)
_MAY_READ_LOG = re.compile(r"GRANT (.*, )?(ALL PRIVILEGES|REPLICATION (SLAVE|REPLICA))(, .*)? ON \*\.\* TO ")


def check_version(connection: Connection) -> None:
    status.check_version(connection, "source", _OLDEST)


def check_readable(connection: Connection, tables: Sequence[TableSchema]) -> None:
    """Tries each table, since roles and patterns make grants hard to read. `*` fails for a grant on some columns."""
    probes = [f"SELECT * FROM {sql.table_name(table)} LIMIT 0" for table in tables]
    if probes and _attempt(connection, "; ".join(probes), ()) is None:
        denied = [t for t, probe in zip(tables, probes, strict=True) if _attempt(connection, probe) is None]
        if denied:
            raise _lacking(connection, "SELECT", denied)
    if unsure := [(t, c) for t in tables for c in t.columns if details_of(c).get("unsure_labels")]:
        table, column = unsure[0]
        raise BadInput(
            f"A label of {table.full_name}.{column.name} shows a `?`, which may stand for another character. "
            "Only a temporary table can tell.",
            f"Run on the source: GRANT CREATE TEMPORARY TABLES ON {sql.name(table.database)}.* "
            f"TO {status.account(connection)};",
        )


def check_followable(connection: Connection, tables: Sequence[TableSchema], accepts_cascades: bool) -> None:
    settings = status.variables(connection, _VARIABLES)
    _check_settings(connection, settings)
    logs = _attempt(connection, connection.log_status)
    if missing := ["REPLICATION CLIENT"] * (logs is None) + ["REPLICATION SLAVE"] * (not _may_read_log(connection)):
        raise _lacking(connection, ", ".join(missing))
    assert logs
    _check_filters(tables, *logs[0][2:4])
    if "OFF" in (settings.get("log_slave_updates"), settings.get("log_replica_updates")) and (
        settings.get("wsrep_on") == "ON" or _is_replica(connection)
    ):
        option = "log_slave_updates" if connection.is_mariadb else "log_replica_updates"
        raise BadInput(
            "The source is a replica that does not log the changes that it receives.",
            f"Point the job at the primary. Or add `{option} = ON` under [mysqld] in its option file, and restart it.",
        )
    _check_tables(tables)
    if settings["lower_case_table_names"] == "2" and (found := [t for t in tables if t.path != t.path.lower()]):
        raise BadInput(
            f"With lower_case_table_names = 2, the log spells {_listed(found)} differently from the catalog.",
            "Give them names in lower case, or leave them out of the job.",
        )
    if not accepts_cascades:
        _check_cascades(tables)


def _check_settings(connection: Connection, settings: dict[str, str]) -> None:
    if settings["log_bin"] != "ON":
        raise BadInput(
            "The source keeps no binary log: log_bin is OFF.",
            "Add `log_bin = binlog` and `binlog_format = ROW` under [mysqld] in its option file, "
            "remove any `skip-log-bin`, and restart it.",
        )
    needed = {"binlog_format": "ROW", "binlog_row_image": "FULL"}
    if wrong := {name: value for name, value in needed.items() if settings[name] != value}:
        raise BadInput(
            " ".join(f"The source's {name} is {settings[name]}; following needs {wrong[name]}." for name in wrong),
            _setting(connection, wrong) + " Then have the applications connect again.",
        )
    expiry = int(settings.get("binlog_expire_logs_seconds", 0))
    if 0 < expiry < _SHORTEST_EXPIRY_S and settings.get("binlog_expire_logs_auto_purge") != "OFF":
        raise BadInput(
            f"The source keeps its binary log for {expiry} seconds, so a short stop would lose changes.",
            _setting(connection, {"binlog_expire_logs_seconds": str(_ADVISED_EXPIRY_S)}),
        )


def _setting(connection: Connection, values: dict[str, str]) -> str:
    scope = "GLOBAL" if connection.is_mariadb else "PERSIST"
    statements = " ".join(f"SET {scope} {name} = {value};" for name, value in values.items())
    return f"Run on the source: {statements}" + " Put the same in its option file." * connection.is_mariadb


def _check_filters(tables: Sequence[TableSchema], only: str, ignored: str) -> None:
    for database in sorted({table.database for table in tables}):
        if only and f",{database}," not in f",{only},":
            change = f"Add `binlog-do-db = {database}` to"
        elif not only and f",{database}," in f",{ignored},":
            change = f"Remove `binlog-ignore-db = {database}` from"
        else:
            continue
        raise BadInput(
            f"The source leaves the database {database} out of its binary log.",
            f"{change} its option file, and restart it.",
        )


def _check_tables(tables: Sequence[TableSchema]) -> None:
    if found := [table for table in tables if details_of(table).get("engine") != "InnoDB"]:
        raise BadInput(
            f"Only InnoDB tables can be copied without blocking their writers, unlike {_listed(found)}.",
            f"{_statements(found, 'ALTER TABLE {} ENGINE = InnoDB')} Or leave them out of the job.",
        )
    if found := [table for table in tables if details_of(table).get("system_versioned")]:
        raise BadInput(
            f"The log mixes old and present rows of the system-versioned {_listed(found)}.",
            "Leave them out of the job, or copy them without following.",
        )


def _check_cascades(tables: Sequence[TableSchema]) -> None:
    found = [
        f"{key.name} of {table.full_name} (ON {event.upper()} {rule})"
        for table in tables
        for key in table.constraints
        if key.type == "FOREIGN_KEY"
        for event in ("delete", "update")
        if (rule := details_of(key)[f"on_{event}"]) != "RESTRICT"
    ]
    if found:
        raise BadInput(
            f"The binary log does not show the rows that these foreign keys change: {_some(found)}. "
            "The target would keep such rows as they were.",
            "Make the keys RESTRICT, or leave their tables out. Or accept the drift with `--accept-cascades` "
            "(in a job file, `foreign-key-cascades = accept`), and mend it with `seaway verify --repair`.",
        )


def _may_read_log(connection: Connection) -> bool:
    if connection.is_mariadb:  # No statement needs this right.
        return any(map(_MAY_READ_LOG.match, status.grants(connection)))
    return _attempt(connection, "SHOW REPLICAS" if connection.version >= (8, 0, 22) else "SHOW SLAVE HOSTS") is not None


def _is_replica(connection: Connection) -> bool:
    is_running = connection.is_mariadb and status.is_mariadb_replicating(connection)
    return is_running or bool(_attempt(connection, connection.replica_status))


def _attempt(connection: Connection, statements: str, harmless: Sequence[int] = AFTER_DDL) -> list[Any] | None:
    """None if the user lacks a right. A table that has gone meanwhile is noticed when it is read."""
    try:
        return connection.rows(statements)
    except Refused as error:
        if error.code not in (*ACCESS_DENIED, *AFTER_DDL):
            raise
        return [] if error.code in harmless else None


def _lacking(connection: Connection, rights: str, tables: Sequence[TableSchema] = ()) -> BadInput:
    account = status.account(connection)
    grants = _statements(tables, f"GRANT {rights} ON {{}} TO {account}")
    fix = grants if tables else f"Run on the source: GRANT {rights} ON *.* TO {account};"
    idle = connection.rows(
        "SELECT role_name FROM information_schema.applicable_roles WHERE COALESCE(CURRENT_ROLE(), 'NONE') = 'NONE'"
    )
    if idle:
        roles = f"{sql.name(idle[0][0])} FOR" if connection.is_mariadb else "ALL TO"
        fix += f" Or, if one of its roles has that right: SET DEFAULT ROLE {roles} {account};"
    return BadInput(f"{account} lacks the privilege {rights}{f' on {_listed(tables)}' if tables else ''}.", fix)


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED_AT_MOST} more" if len(names) > _LISTED_AT_MOST else ""
    return ", ".join(names[:_LISTED_AT_MOST]) + more


def _listed(tables: Sequence[TableSchema]) -> str:
    return _some([table.full_name for table in tables])


def _statements(tables: Sequence[TableSchema], template: str) -> str:
    each = (template.replace("{}", sql.table_name(table), 1) + ";" for table in tables[:_LISTED_AT_MOST])
    return "Run on the source: " + " ".join(each)
