"""Turns what the catalog says of a table into its schema."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.details import NATIVE_INDEX, ColumnDetails, Counter, Evidence, IndexDetails
from seaway.connectors.postgres.reading import Reading
from seaway.connectors.postgres.user_types import UserTypes
from seaway.model.base import digest
from seaway.model.datatypes import FLOATS, INTEGERS, MAX_DECIMAL_DIGITS, Kind
from seaway.model.tables import Column, Constraint, TableSchema

DIALECT = "postgresql"
Entry = Mapping[str, Any]

_KINDS = {
    "boolean": Kind.BOOLEAN,
    "smallint": Kind.INT16,
    "integer": Kind.INT32,
    "bigint": Kind.INT64,
    "real": Kind.FLOAT32,
    "double precision": Kind.FLOAT64,
    "date": Kind.DATE,
    "time without time zone": Kind.TIME,
    "timestamp without time zone": Kind.TIMESTAMP,
    "timestamp with time zone": Kind.INSTANT,
    "bytea": Kind.BYTES,
}
_ARRAY_ITEMS = (Kind.BOOLEAN, *INTEGERS, *FLOATS)
_COUNTERS = {"a": "always", "d": "by default", None: "serial"}
_FROM_USING = re.compile(r'(?:"[^"]*"|[^"])*? (USING .*)', re.DOTALL)
_DESCENDING = 1


def type_id(log_type: str) -> int:
    return int(log_type.partition(":")[0])


def roots_of(column: Entry) -> list[int]:
    """Where its user-defined types and collations start."""
    roots = [] if column["built_in"] else [type_id(column["log_type"])]
    return [*roots, -column["collation_id"]] if "collation_id" in column else roots


def table_from(entry: Entry, types: UserTypes) -> TableSchema:
    columns = tuple(_described_column(column, types) for column in entry["columns"] or ())
    names, indexes = {column.id: column.name for column in columns}, entry["indexes"] or ()

    def key_of(role: str) -> tuple[str, ...]:
        return next((tuple(names[n] for n in index["columns"]) for index in indexes if index[role]), ())

    key, generated = key_of("identity"), {column.name for column in columns if column.expression}
    constraints = [_constraint(index, names) for index in indexes if not index["primary"]]
    table = TableSchema(
        id=entry["id"],
        database=entry["database"],
        namespace=entry["namespace"],
        name=entry["name"],
        columns=columns,
        key=() if generated.intersection(key) else key,
        key_is_enforced=True,
        primary_key=key_of("primary"),
        full_images=entry["identity"] == "f",
        constraints=tuple(filter(None, constraints)),
        partitioned=entry["kind"] == "p",
        estimated_rows=sum(each["rows"] for each in entry["partitions"] or [entry] if each["file"]),
    )
    if entry["kind"] not in ("r", "p"):
        reading = Reading(head=f"SELECT {sql.names(names.values())} FROM {sql.name(table.namespace, table.name)}")
        return with_evidence(table, Evidence()).but(reading=reading.model_dump_json())
    evidence = _evidence(entry, types).but(lacks_indexes=None in constraints)
    return with_evidence(table, evidence)


def with_evidence(table: TableSchema, evidence: Evidence) -> TableSchema:
    shape = [(column.id, column.name, column.log_type, column.expression) for column in table.columns]
    version = digest(table.namespace, table.name, shape, table.key, table.full_images, sorted(evidence.types.items()))
    return table.but(details=evidence.text, version=version)


def _evidence(entry: Entry, types: UserTypes) -> Evidence:
    columns, partitions, in_partitions = entry["columns"] or (), entry["partitions"] or (), entry["missing"] or {}
    missing = {column["id"]: column.get("missing", in_partitions.get(column["name"])) for column in columns}
    return Evidence(
        attributes=entry["attributes"],
        stamps={column["id"]: column["stamp"] for column in columns},
        defaults={column["id"]: column["default_entry"] for column in columns if "default_entry" in column},
        missing={number: value for number, value in missing.items() if value is not None},
        files={each["id"]: each["file"] for each in (*partitions, entry) if each["file"]},
        links={each["id"]: each["link"] for each in partitions},
        attached=tuple(each["id"] for each in partitions if each["attached"]),
        filled=tuple(each["id"] for each in partitions if each["filled"]),
        types=types.stamps(*(root for column in columns for root in roots_of(column))),
        key_entry=entry["key_entry"] or 0,
    )


def _constraint(index: Entry, names: Mapping[int, str]) -> Constraint | None:
    """None if it could not be read."""
    more, details = index["more"], ""
    if more and more["definition"]:
        definition = _FROM_USING.match(more["definition"])
        assert definition
        details = IndexDetails(
            unique=index["unique"],
            definition="" if more["constraint"] else definition[1],
            constraint=more["constraint"] or "",
            extensions=more["extensions"],
        ).text
    elif more:
        return None
    if not index["portable"]:
        mentioned = tuple(name for number, name in names.items() if number in more["mentions"])
        return Constraint(name=index["name"], type=NATIVE_INDEX, columns=mentioned, details=details)
    columns = tuple(names[number] for number in index["columns"])
    return Constraint(
        name=index["name"],
        type="UNIQUE_KEY" if index["unique"] else "INDEX_KEY",
        columns=columns,
        descending=tuple(name for name, option in zip(columns, index["options"], strict=True) if option & _DESCENDING),
        details=details,
    )


def _described_column(entry: Entry, types: UserTypes) -> Column:
    column = column_of(entry["type"], entry["log_type"], entry["built_in"], entry["dimensions"])
    roots, details = roots_of(entry), ""
    if roots or entry.keys() & {"default", "counter", "generated"}:
        details = ColumnDetails(
            types=types.needed(*roots),
            default=entry.get("default", ""),
            counter=_counter(entry) if "counter" in entry else None,
            virtual=entry.get("generated") == "v",
        ).text
    return column.but(
        id=entry["id"],
        name=entry["name"],
        nullable=entry["nullable"],
        expression=entry.get("expression"),
        collation=entry.get("collation", ""),
        labels=tuple(types.labels(type_id(entry["log_type"]))),
        details=details,
    )


def _counter(column: Entry) -> Counter:
    start, step, least, most, cycles = column["counter"]
    options = [f"START {start} INCREMENT {step} MINVALUE {least}"] if (start, step, least) != (1, 1, 1) else []
    options += [] if most + 1 in (2**15, 2**31, 2**63) else [f"MAXVALUE {most}"]
    options += ["CYCLE"] if cycles else []
    return Counter.model_validate({"kind": _COUNTERS[column.get("identity")], "options": " ".join(options)})


@functools.lru_cache(1024)
def column_of(native_type: str, log_type: str, built_in: bool, dimensions: int) -> Column:
    """Still without its name."""
    decimal = re.fullmatch(r"numeric\((\d+),(\d+)\)", native_type)
    spelling = str(_KINDS.get(re.sub(r"\(\d+\)", "", native_type), Kind.TEXT))
    item = re.sub(r"\(\d+\)", "", native_type).removesuffix("[]")
    is_plain = _KINDS.get(item) in _ARRAY_ITEMS or item in ("text", "character varying")
    if native_type.endswith("[]") and dimensions <= 1 and is_plain:
        spelling = f"array<{_KINDS.get(item, Kind.TEXT)}>"
    length = re.fullmatch(r"character(?: varying)?\((\d+)\)", native_type)
    fits = decimal is not None and int(decimal[2]) <= int(decimal[1]) <= MAX_DECIMAL_DIGITS
    unbounded = not fits and re.fullmatch(r"numeric(\(.*\))?", native_type) is not None
    return Column(
        name="",
        type=f"decimal({decimal[1]},{decimal[2]})" if decimal and fits else "decimal(38,18)" if unbounded else spelling,
        unbounded=unbounded,
        dialect=DIALECT,
        native_type=native_type,
        log_type=log_type,
        built_in=built_in,
        length=int(length[1]) if length else 0,
    )
