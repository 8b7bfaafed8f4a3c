"""How each column is to be on the target. The ledger keeps this, so that a later schema can be compared with it."""

import json
import logging
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from seaway.connectors.mysql.column_kinds import details_of
from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.details import ColumnDetails
from seaway.connectors.postgres.sink_options import JdbcSinkOptions
from seaway.connectors.postgres.writing import custom_types
from seaway.connectors.postgres.writing.column_types import INTEGER_TYPES, has_invalid_dates, is_native, type_for
from seaway.connectors.postgres.writing.mysql_types import is_from_mysql
from seaway.connectors.type_overrides import overridden
from seaway.errors import BadInput
from seaway.model.tables import Column, TableSchema

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ColumnPlan:
    type: str
    collation: str = ""
    nullable: bool = True
    expression: str | None = None
    default: str = ""  # An expression.
    counter: str = ""  # always, by default or serial.
    counter_options: str = ""
    virtual: bool = False

    @property
    def collated(self) -> str:
        return f"{self.type} COLLATE {self.collation}" if self.collation else self.type

    def definition(self, name: str) -> str:
        """Without its default."""
        kind = "VIRTUAL" if self.virtual else "STORED"
        generated = f" GENERATED ALWAYS AS ({self.expression}) {kind}" if self.expression else ""
        return f"{sql.name(name)} {self.collated}{generated}{'' if self.nullable else ' NOT NULL'}"


Layout = dict[str, ColumnPlan]  # By the columns' names on the target.


def plan_layout(connection: Connection, options: JdbcSinkOptions, given: TableSchema, shaped: TableSchema) -> Layout:
    """`shaped` has the target's names. A type that the target lacks gives way to text."""
    layout = {}
    for own, column in zip(given.columns, shaped.columns, strict=True):
        is_key = column.name in (*shaped.key, *shaped.primary_key)
        plan = ColumnPlan(
            type=overridden(options.column_types, given, own) or type_for(column),
            nullable=column.nullable or (has_invalid_dates(column) and options.invalid_dates == "null" and not is_key),
            expression=column.expression,
        )
        if is_native(column):
            plan = _as_on_postgres(plan, column, is_key, connection.version)
        layout[column.name] = _as_on_mysql(plan, column) if is_from_mysql(column) else plan
    custom = {plan.type for plan, c in zip(layout.values(), shaped.columns, strict=True) if not c.built_in}
    types = custom_types.missing(connection, "to_regtype", custom)
    collations = custom_types.missing(connection, "to_regcollation", {p.collation for p in layout.values()} - {""})
    for name, plan in layout.items():
        if plan.type in types:
            layout[name] = replace(plan, type="text", default="")
        elif plan.collation in collations:
            _log.warning("The target lacks the collation %s, so %s goes without.", plan.collation, name)
            layout[name] = replace(plan, collation="")
    return layout


def check_overrides(connection: Connection, options: JdbcSinkOptions) -> None:
    for spelling in set(options.column_types.values()):
        if custom_types.is_unknown(connection, spelling):
            raise BadInput(
                f"`column_types` has {spelling!r}, but the target has no such type.", "Correct or create it."
            )


def as_json(layout: Mapping[str, ColumnPlan]) -> str:
    return json.dumps({name: asdict(plan) for name, plan in layout.items()})


def from_json(text: str) -> Layout:
    return {name: ColumnPlan(**fields) for name, fields in json.loads(text).items()}


def _as_on_postgres(plan: ColumnPlan, column: Column, is_key: bool, server_version: int) -> ColumnPlan:
    details = ColumnDetails.of(column.details)
    collation = column.collation if plan.type == column.native_type else ""
    plan = replace(
        plan, collation=collation, default=details.default, virtual=details.virtual and server_version >= 180_000
    )
    if not (counter := details.counter):
        return plan
    # An UPDATE cannot set a column that is always generated, and never sets a key.
    kind = "by default" if counter.kind == "always" and not is_key else counter.kind
    return replace(plan, counter=kind, counter_options=counter.options)


def _as_on_mysql(plan: ColumnPlan, column: Column) -> ColumnPlan:
    details = details_of(column)
    if details.get("auto_increment"):
        return replace(plan, counter="by default" if plan.type in INTEGER_TYPES else "serial")
    if re.fullmatch(r"CURRENT_TIMESTAMP(\(\d\))?", details.get("default", "")):
        return replace(plan, default=details["default"])
    constant = json.loads(column.default or "null")
    return replace(plan, default=sql.literal(constant)) if isinstance(constant, str) and "\0" not in constant else plan
