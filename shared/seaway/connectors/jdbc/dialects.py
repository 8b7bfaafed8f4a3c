"""Where databases differ. One that is not named here gets standard SQL."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from seaway.model.datatypes import Kind

_STANDARD_TYPES = {
    Kind.BOOLEAN: "BOOLEAN",
    Kind.INT8: "SMALLINT",
    Kind.INT16: "SMALLINT",
    Kind.INT32: "INTEGER",
    Kind.INT64: "BIGINT",
    Kind.FLOAT32: "REAL",
    Kind.FLOAT64: "DOUBLE PRECISION",
    Kind.DATE: "DATE",
    Kind.TIME: "TIME(6)",
    Kind.TIMESTAMP: "TIMESTAMP(6)",
    Kind.INSTANT: "TIMESTAMP(6) WITH TIME ZONE",
    Kind.BYTES: "BLOB",
    Kind.TEXT: "CLOB",
}


@dataclass(frozen=True)
class Dialect:
    name: str
    types: Mapping[Kind, str] = field(default_factory=dict)  # Where they are not the standard's.
    key_text: str = "VARCHAR(255)"  # Most databases cannot index their unlimited type.
    key_bytes: str = "VARBINARY(255)"
    max_decimal_digits: int = 38
    embedded: bool = False  # One writer at a time, and no other database behind the same URL.
    loosely_typed: bool = False  # Any column may hold any value; dates and long decimals are text.
    skip_rows: str = "OFFSET {} ROWS FETCH NEXT 1 ROWS ONLY"
    text_literal: str = "'{}'"
    typed_literals: bool = True  # DATE '2024-01-31', as against a plain string.
    escapes_backslash: bool = False
    delete_one: str = ""  # Of several equal rows.
    null_safe_equals: str = "IS NOT DISTINCT FROM"
    make_durable: str = ""  # Where a commit alone would not outlast a crash.
    fetch_size: int = 1000
    properties: Mapping[str, str] = field(default_factory=dict)

    def type_for(self, kind: Kind) -> str:
        return self.types.get(kind) or _STANDARD_TYPES[kind]


_DIALECTS = (
    Dialect(
        "h2",
        {Kind.INT8: "TINYINT", Kind.TEXT: "VARCHAR", Kind.BYTES: "VARBINARY"},
        key_text="VARCHAR",
        key_bytes="VARBINARY",
        embedded=True,
        delete_one="DELETE FROM {table} WHERE {match} FETCH FIRST ROW ONLY",
        make_durable="CHECKPOINT SYNC",
    ),
    Dialect(
        "sqlite",
        {Kind.TEXT: "TEXT", Kind.INT32: "INT", Kind.FLOAT64: "DOUBLE", Kind.TIME: "TIME"}
        | {Kind.TIMESTAMP: "TIMESTAMP", Kind.INSTANT: "TIMESTAMPTZ"},
        key_text="TEXT",
        key_bytes="BLOB",
        max_decimal_digits=15,
        embedded=True,
        loosely_typed=True,
        skip_rows="LIMIT 1 OFFSET {}",
        delete_one="DELETE FROM {table} WHERE _rowid_ = (SELECT _rowid_ FROM {table} WHERE {match} LIMIT 1)",
        null_safe_equals="IS",
        properties={"busy_timeout": "60000"},
    ),
    Dialect(
        "mysql",
        {Kind.INT8: "TINYINT", Kind.FLOAT32: "FLOAT", Kind.TEXT: "LONGTEXT", Kind.BYTES: "LONGBLOB"}
        | {Kind.TIMESTAMP: "DATETIME(6)", Kind.INSTANT: "TIMESTAMP(6)"},
        skip_rows="LIMIT 1 OFFSET {}",
        escapes_backslash=True,
        delete_one="DELETE FROM {table} WHERE {match} LIMIT 1",
        null_safe_equals="<=>",
        properties={"useCursorFetch": "true"},
    ),
    Dialect(
        "sqlserver",
        {Kind.BOOLEAN: "BIT", Kind.TEXT: "NVARCHAR(MAX)", Kind.BYTES: "VARBINARY(MAX)"}
        | {Kind.TIMESTAMP: "DATETIME2(6)", Kind.INSTANT: "DATETIMEOFFSET(6)"},
        key_text="NVARCHAR(450)",
        text_literal="N'{}'",
        typed_literals=False,
    ),
    Dialect(
        "oracle",
        {Kind.BOOLEAN: "NUMBER(1)", Kind.INT64: "NUMBER(19)", Kind.TIME: "VARCHAR2(15)"}
        | {Kind.FLOAT32: "BINARY_FLOAT", Kind.FLOAT64: "BINARY_DOUBLE"},
        key_bytes="RAW(255)",
    ),
)


def dialect_for(scheme: str) -> Dialect:
    name = "mysql" if scheme == "mariadb" else scheme
    return next((dialect for dialect in _DIALECTS if dialect.name == name), Dialect(name))
