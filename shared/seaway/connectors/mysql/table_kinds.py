"""Builds a table and its indexes from what the catalog or a statement says of them. Does no I/O."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from seaway.connectors.mysql.collations import modern_name
from seaway.connectors.mysql.column_kinds import as_details, details_of
from seaway.model.base import digest
from seaway.model.tables import Column, Constraint, TableSchema

PRIMARY = "PRIMARY"


@dataclass(frozen=True)
class Part:
    """Of an index: a column, its first characters, or an expression."""

    column: str = ""
    length: int = 0
    descending: bool = False
    expression: str = ""


def table_id(database: str, name: str) -> str:
    return json.dumps([database, name])


def id_parts(identifier: str) -> tuple[str, str]:
    database, name = json.loads(identifier)
    return database, name


def make_index(name: str, parts: Sequence[Part], unique: bool = False, kind: str = "") -> Constraint:
    """`kind` is empty, fulltext, spatial, vector, or hash for MariaDB's unique index on long values."""
    is_plain = not kind and not any(part.length or part.expression for part in parts)
    listed = [{name: value for name, value in vars(part).items() if value} for part in parts]
    return Constraint(
        name=name,
        type="UNIQUE_KEY" if unique or name == PRIMARY else "INDEX_KEY",
        columns=() if any(part.expression for part in parts) else tuple(part.column for part in parts),
        descending=tuple(part.column for part in parts if part.descending and part.column),
        details="" if is_plain else as_details(kind=kind, parts=listed),
    )


def parts_of(index: Constraint) -> list[Part]:
    if index.details:
        return [Part(**part) for part in details_of(index)["parts"]]
    return [Part(column, descending=column in index.descending) for column in index.columns]


def make_foreign_key(
    name: str, columns: Sequence[str], parent_id: str, parent_columns: Sequence[str], on_delete: str, on_update: str
) -> Constraint:
    """The rules are such as CASCADE or SET NULL."""
    on_delete, on_update = (rule.replace("NO ACTION", "RESTRICT") for rule in (on_delete, on_update))
    details = as_details(parent=parent_id, parent_columns=parent_columns, on_delete=on_delete, on_update=on_update)
    return Constraint(name=name, type="FOREIGN_KEY", columns=tuple(columns), details=details)


def constraints_of(table: TableSchema) -> list[Constraint]:
    """With its primary key, as `make_table` takes them."""
    primary = details_of(table).get("primary")
    return [*([Constraint.model_validate(primary)] if primary else []), *table.constraints]


def key_index(table: TableSchema) -> Constraint | None:
    """The unique index on exactly the table's key."""
    return next((c for c in constraints_of(table) if c.type == "UNIQUE_KEY" and c.columns == table.key != ()), None)


def make_table(
    database: str,
    name: str,
    columns: Iterable[Column],
    constraints: Iterable[Constraint] = (),  # The primary key is the index named PRIMARY.
    *,
    flavour: str,
    collation: str = "",
    engine: str = "InnoDB",
    partitioned: bool = False,
    system_versioned: bool = False,
    comment: str = "",
    estimated_rows: int = 0,
) -> TableSchema:
    ordered = sorted(constraints, key=lambda c: (c.name != PRIMARY, not c.columns, c.name.lower(), c.type))
    primary = ordered[0] if ordered and ordered[0].name == PRIMARY else None
    primary_key = primary.columns if primary else ()
    columns = tuple(c.but(nullable=False) if c.name in primary_key and c.nullable else c for c in columns)
    usable = {column.name for column in columns if not column.nullable and column.expression is None}
    unique = [c for c in ordered if c is primary or (c.type == "UNIQUE_KEY" and not c.details)]
    key = next((index.columns for index in unique if usable.issuperset(index.columns)), ())
    shape = [(c.name, c.native_type, c.collation, c.nullable, c.expression is not None) for c in columns]
    return TableSchema(
        id=table_id(database, name),
        database=database,
        name=name,
        columns=columns,
        key=key,
        key_is_enforced=True,
        primary_key=primary_key,
        constraints=tuple(ordered[1:] if primary else ordered),
        full_images=True,
        partitioned=partitioned,
        version=digest(database, name, shape, key),
        estimated_rows=estimated_rows,
        comment=comment,
        details=as_details(
            flavour=flavour,
            collation=modern_name(collation),
            engine=engine,
            system_versioned=system_versioned,
            primary=primary.model_dump(exclude_defaults=True) if primary else None,
        ),
    )
