"""Gives a table that Seaway created its keys and indexes, after the load. `table` has the target's names.

An index that Seaway made says so in its comment, with a mark of what it covers. No other is ever dropped.
"""

from collections.abc import Collection

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.failures import ConstraintViolation
from seaway.connectors.postgres.writing.attempts import if_possible, refusal_of
from seaway.connectors.postgres.writing.index_plans import IndexPlan, key_plan, plan_indexes
from seaway.connectors.postgres.writing.target import OWN, OwnIndex, Target, existing_target, free_name
from seaway.model.tables import TableSchema

_ROOM = "SET LOCAL maintenance_work_mem = '128MB';"


def add_keys(connection: Connection, target: Target, table: TableSchema, later_row_wins: bool) -> None:
    statements = []
    if table.primary_key and not target.primary_key:
        # With another key, or none, the source may have let the primary key be broken in mid-transaction.
        deferred = "" if table.key == table.primary_key else " DEFERRABLE INITIALLY DEFERRED"
        plan = key_plan(target, table, primary=True)
        name = _name(connection, target, plan)
        statements.append(
            f"ALTER TABLE {target.name.quoted} ADD CONSTRAINT {sql.name(name)} PRIMARY KEY {plan.body}{deferred};"
            + _marking(target, name, plan)
        )
    if table.key and table.key != table.primary_key and not target.has_index_on(table.key):
        statements.append(_creation(connection, target, key_plan(target, table, primary=False)))
    if not statements:
        return
    connection.run(f"{_ROOM} LOCK {target.own_rows}; SAVEPOINT keys")
    try:
        connection.run("; ".join(statements))
    except ConstraintViolation:
        if not later_row_wins or not table.key:
            raise
        connection.run("ROLLBACK TO keys")
        _keep_last_of_each_key(connection, target, table)
        connection.run("; ".join(statements))


def add_other_indexes(connection: Connection, target: Target, table: TableSchema, exact: bool) -> None:
    """A log that is replayed over an inexact copy may break a unique index for a while."""
    built = {index.mark for index in target.own_indexes}
    for plan in plan_indexes(target, table):
        is_there = plan.mark in built or (plan.columns and target.has_index_on(plan.columns))
        if is_there or (plan.unique and not exact):
            continue
        statements = _ROOM + _creation(connection, target, plan)
        if plan.is_demanded:
            connection.run(statements)
        else:
            if_possible(connection, statements, f"the index {plan.names[0]} of {target.name}")


def drop_stale_indexes(connection: Connection, target: Target, table: TableSchema) -> Target:
    keys = [key_plan(target, table, primary=True)] if table.primary_key else []
    keys += [key_plan(target, table, primary=False)] if table.key and table.key != table.primary_key else []
    wanted = {plan.mark for plan in (*keys, *plan_indexes(target, table))}
    return drop_indexes(connection, target, [index for index in target.own_indexes if index.mark not in wanted])


def drop_indexes(connection: Connection, target: Target, indexes: Collection[OwnIndex]) -> Target:
    """One stays if something of the user's needs it, such as a view."""
    for index in indexes:
        as_constraint = f"ALTER TABLE {target.name.quoted} DROP CONSTRAINT {sql.name(index.name)}"
        as_index = f"DROP INDEX {sql.name(target.name.namespace, index.name)}"
        refusal_of(connection, as_constraint if index.is_constraint else as_index)
    return existing_target(connection, target.name) if indexes else target


def _creation(connection: Connection, target: Target, plan: IndexPlan) -> str:
    name, table = _name(connection, target, plan), target.name.quoted
    statement = "".join(
        f"CREATE EXTENSION IF NOT EXISTS {sql.name(extension)} CASCADE;" for extension in plan.extensions
    )
    if plan.is_constraint:
        statement += f"ALTER TABLE {table} ADD CONSTRAINT {sql.name(name)} {plan.body};"
    else:
        statement += f"CREATE {'UNIQUE ' * plan.unique}INDEX {sql.name(name)} ON {table} {plan.body};"
    return statement + _marking(target, name, plan)


def _name(connection: Connection, target: Target, plan: IndexPlan) -> str:
    return free_name(connection, target.name.namespace, [*plan.names, f"seaway_key_{target.oid}_{plan.mark}"])


def _marking(target: Target, name: str, plan: IndexPlan) -> str:
    return f"COMMENT ON INDEX {sql.name(target.name.namespace, name)} IS {sql.literal(OWN + plan.mark)}"


def _keep_last_of_each_key(connection: Connection, target: Target, table: TableSchema) -> None:
    """A row's transaction tells its split, its command its batch, and its address its place in that.

    The table is written anew, because a DELETE, even one that is rolled back, overwrites the command's number.
    """
    columns, key = [column.name for column in table.carried], sql.names(table.key, "t.")
    connection.run(
        f"""SET LOCAL work_mem = '64MB'; CREATE TEMP TABLE seaway_last ON COMMIT DROP AS
        SELECT DISTINCT ON ({key}) {sql.names(columns, "t.")} FROM {target.own_rows} t LEFT JOIN (
            SELECT s.xmin seaway_writer, s.number seaway_split FROM _seaway.splits s
            JOIN _seaway.tables USING (pipeline, table_id) WHERE target = {target.oid}::oid AND done
        ) s ON s.seaway_writer = t.xmin
        ORDER BY {key}, s.seaway_split DESC NULLS LAST, t.cmin::text::bigint DESC, t.ctid DESC;
        TRUNCATE {target.own_rows};
        INSERT INTO {target.name.quoted} ({sql.names(columns)}) SELECT * FROM pg_temp.seaway_last"""
    )
