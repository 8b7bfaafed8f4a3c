"""Gives a created table the defaults and sequences that an application needs once it writes there itself."""

from collections.abc import Mapping

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.writing.attempts import if_possible
from seaway.connectors.postgres.writing.column_types import INTEGER_TYPES
from seaway.connectors.postgres.writing.layout import ColumnPlan
from seaway.connectors.postgres.writing.target import TargetName, free_name
from seaway.model.base import digest


def has_same_default(one: ColumnPlan, other: ColumnPlan) -> bool:
    return (one.default, one.counter) == (other.default, other.counter)


def remove_default(connection: Connection, table: TargetName, column: str) -> None:
    this = f"ALTER TABLE {table.quoted} ALTER {sql.name(column)}"
    connection.run(f"{this} DROP IDENTITY IF EXISTS; {this} DROP DEFAULT")


def add_defaults(connection: Connection, table: TargetName, layout: Mapping[str, ColumnPlan]) -> None:
    for column, plan in layout.items():
        this, what = f"ALTER TABLE {table.quoted} ALTER {sql.name(column)}", f"the default of {table}.{column}"
        if plan.counter == "serial":
            if_possible(connection, _serial(connection, table, column, plan), what)
        elif plan.counter:
            options = f"({plan.counter_options})" if plan.counter_options else ""
            if_possible(connection, f"{this} ADD GENERATED {plan.counter} AS IDENTITY {options}", what)
        elif plan.default:
            if_possible(connection, f"{this} SET DEFAULT {plan.default}", what)


def _serial(connection: Connection, table: TargetName, column: str, plan: ColumnPlan) -> str:
    found = connection.value(f"SELECT pg_get_serial_sequence({sql.literals((table.quoted, column))})")
    names = [f"{table.name}_{column}_seq", f"seaway_{digest(table, column)}_seq"]
    name = found or sql.name(table.namespace, free_name(connection, table.namespace, names))
    kind = plan.type if plan.type in INTEGER_TYPES else "bigint"
    return f"""{"ALTER" if found else "CREATE"} SEQUENCE {name} AS {kind}
        {plan.counter_options} OWNED BY {table.quoted}.{sql.name(column)};
        ALTER TABLE {table.quoted} ALTER {sql.name(column)} SET DEFAULT nextval({sql.literal(name)})"""
