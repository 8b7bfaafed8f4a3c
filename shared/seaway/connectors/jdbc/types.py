"""Between a database's types and Seaway's."""

import re

from seaway.connectors.jdbc.dialects import Dialect
from seaway.connectors.jdbc.engine import Described
from seaway.model.datatypes import INTEGERS, MAX_DECIMAL_DIGITS, NESTED, Kind
from seaway.model.tables import Column

TEMPORAL = (Kind.DATE, Kind.TIME, Kind.TIMESTAMP, Kind.INSTANT)
UNBOUNDED = "decimal(38,18)"

# By the numbers of java.sql.Types, and of Oracle's and SQL Server's own.
_DECIMALS, _VARYING_TEXT, _FIXED_TEXT, _BIT = (2, 3), (12, -9), (1, -15), -7
_KINDS = {16: Kind.BOOLEAN, _BIT: Kind.BOOLEAN, -6: Kind.INT8, 5: Kind.INT16, 4: Kind.INT32, -5: Kind.INT64}
_KINDS |= {7: Kind.FLOAT32, 100: Kind.FLOAT32, 6: Kind.FLOAT64, 8: Kind.FLOAT64, 101: Kind.FLOAT64}
_KINDS |= {91: Kind.DATE, 92: Kind.TIME, 93: Kind.TIMESTAMP, 2014: Kind.INSTANT, -155: Kind.INSTANT}
_KINDS |= dict.fromkeys((-2, -3, -4, 2004), Kind.BYTES)
_MISREPORTED = ("UUID", "YEAR")  # As bytes, and as a date.
_WIDER = dict(zip(INTEGERS, ("smallint", "int", "bigint", "decimal(20,0)"), strict=True))
_MAX_LENGTH = 4000  # Beyond this, a length is more likely the driver's word for "any".
# These take no parameters, so a created table can have them as they are.
_KEPT_TYPES = ("UUID", "UNIQUEIDENTIFIER", "DECFLOAT")

# In the order of SQLite's own rules for a column's affinity, after the names that only convention gives a meaning.
_SQLITE_KINDS = (
    ("^BOOL(EAN)?$", Kind.BOOLEAN),
    ("^DATE$", Kind.DATE),
    ("^TIME$", Kind.TIME),
    ("^(TIMESTAMPTZ|TIMESTAMP WITH TIME ZONE)$", Kind.INSTANT),
    ("^(DATETIME|TIMESTAMP)", Kind.TIMESTAMP),
    (r"INT(EGER|\d)?\b", Kind.INT64),
    ("CHAR|CLOB|TEXT", Kind.TEXT),
    ("BLOB", Kind.BYTES),
    ("REAL|FLOA|DOUB", Kind.FLOAT64),
)


def column_from(described: Described, dialect: Dialect) -> Column:
    """A type that Seaway lacks is read as the driver's text for it."""
    name, precision, scale = described.type_name.upper(), described.precision, described.scale
    kind = Kind.TEXT if name in _MISREPORTED else _KINDS.get(described.jdbc_type, Kind.TEXT)
    column = Column(name=described.name, type=str(kind), dialect=dialect.name)
    column = column.but(native_type=name if name in _KEPT_TYPES else "")
    if dialect.name == "h2" and name in ("REAL", "DOUBLE PRECISION"):  # Either may be reported as FLOAT.
        return column.but(type=str(Kind.FLOAT32 if name == "REAL" else Kind.FLOAT64))
    if described.jdbc_type in _DECIMALS:
        if 0 <= scale <= precision <= MAX_DECIMAL_DIGITS and precision and name not in ("DECFLOAT", "FLOAT"):
            return column.but(type=f"decimal({precision},{scale})")
        return column.but(type=UNBOUNDED, unbounded=True)
    if described.jdbc_type == _BIT and precision > 1 and name == "BIT":
        return column.but(type=str(Kind.BYTES))
    if kind in INTEGERS and not described.signed:
        return column.but(type=_WIDER[kind])
    if described.jdbc_type in _VARYING_TEXT + _FIXED_TEXT and 0 < precision <= _MAX_LENGTH:
        return column.but(length=precision)
    return column


def is_ordered_text(described: Described) -> bool:
    """Whether it compares with a string as it sorts, which an enum or a document may not."""
    name = described.type_name.upper()
    return name == "UUID" or (described.jdbc_type in _VARYING_TEXT + _FIXED_TEXT and "CHAR" in name)


def declared_in_sqlite(described: Described) -> Column | None:
    """None if only the values can tell."""
    name, precision, scale = described.type_name.upper(), described.precision, described.scale
    column = Column(name=described.name, dialect="sqlite")
    if name in ("DECIMAL", "NUMERIC") and precision and 0 <= scale <= precision <= MAX_DECIMAL_DIGITS:
        return column.but(type=f"decimal({precision},{scale})", native_type=f"{name}({precision},{scale})")
    kind = next((kind for pattern, kind in _SQLITE_KINDS if re.search(pattern, name)), None)
    native_type = name if re.fullmatch(r"[A-Z0-9 ]+", name) else ""
    return column.but(type=str(kind), native_type=native_type) if kind else None


def stored_kind(column: Column) -> Kind:
    """What a target gets. Nested values are JSON."""
    kind = column.data_type.kind
    return Kind.TEXT if column.unbounded or kind in (*NESTED, Kind.NULL) else kind


def created_type(column: Column, dialect: Dialect, indexed: bool) -> str:
    kind, data_type = stored_kind(column), column.data_type
    if column.dialect == dialect.name and column.native_type:
        return column.native_type
    if column.unbounded and data_type.kind is Kind.DECIMAL and dialect.name == "h2":
        return "DECFLOAT"
    if kind is Kind.DECIMAL and data_type.precision <= dialect.max_decimal_digits:
        return f"DECIMAL({data_type.precision},{data_type.scale})"
    if kind in (Kind.DECIMAL, Kind.TEXT):
        # Databases count a length in different units, so only one's own is trusted.
        if column.length and column.dialect == dialect.name and dialect.embedded:
            return f"VARCHAR({column.length})"
        return dialect.key_text if indexed else dialect.type_for(Kind.TEXT)
    return dialect.key_bytes if indexed and kind is Kind.BYTES else dialect.type_for(kind)
