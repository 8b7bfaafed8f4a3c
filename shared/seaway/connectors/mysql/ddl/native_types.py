"""Column types, read in any of their spellings and written in the catalog's."""

from dataclasses import dataclass, replace

from seaway.connectors.mysql.collations import character_bytes
from seaway.connectors.mysql.column_kinds import BINARIES, GEOMETRIES, LABELLED, TEXTS
from seaway.connectors.mysql.ddl.tokens import InDoubt, Session, Sort, Tokens
from seaway.model.tables import Column

INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
TEXT_BYTES = {"tinytext": 2**8 - 1, "text": 2**16 - 1, "mediumtext": 2**24 - 1, "longtext": 2**32 - 1}
BLOB_BYTES = {name.replace("text", "blob"): size for name, size in TEXT_BYTES.items()}

_OTHERS = ("decimal", "float", "double", "bit", "date", "datetime", "timestamp", "time", "year", "json", "vector")
_KNOWN = {*INTEGER_BITS, *TEXTS, *BINARIES, *LABELLED, *GEOMETRIES, *_OTHERS, "uuid", "inet4", "inet6"}
# Longer phrases come before those that they start with.
_SPELLINGS = {
    "mediumblob": "LONG VARBINARY",
    "mediumtext": "LONG VARCHAR,LONG CHAR VARYING,LONG",
    "varchar": "CHARACTER VARYING,CHAR VARYING,VARCHARACTER,NCHAR VARCHAR,NCHAR VARYING,NVARCHAR",
    "char": "CHARACTER,NCHAR",
    "tinyint": "INT1,BOOLEAN,BOOL",
    "smallint": "INT2",
    "mediumint": "INT3,MIDDLEINT",
    "int": "INTEGER,INT4",
    "bigint": "INT8",
    "decimal": "DEC,NUMERIC,FIXED",
    "float": "FLOAT4",
    "double": "DOUBLE PRECISION,FLOAT8,REAL",
    "geometrycollection": "GEOMCOLLECTION",
}
_ALIASES = {phrase: base for base, phrases in _SPELLINGS.items() for phrase in phrases.split(",")}
_REAL_AS_FLOAT = 1


@dataclass(frozen=True)
class NativeType:
    base: str
    sizes: tuple[int, ...] = ()
    unsigned: bool = False
    zerofill: bool = False
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, column: Column) -> "NativeType":
        if column.labels:
            return cls(column.native_type.partition("(")[0], labels=column.labels)
        return read_type(Tokens(column.native_type, Session()))

    @property
    def size(self) -> int:
        return self.sizes[0] if self.sizes else 0

    @property
    def scale(self) -> int:
        return self.sizes[1] if len(self.sizes) > 1 else 0

    @property
    def bounds(self) -> tuple[int, int]:
        """Of an integer, or of the whole part of a decimal."""
        if self.base == "decimal":
            highest = 10 ** (self.size - self.scale) - 1
            return 0 if self.unsigned else -highest, highest
        count = 2 ** INTEGER_BITS[self.base]
        return (0, count - 1) if self.unsigned else (-count // 2, count // 2 - 1)

    def under(self, collation: str) -> "NativeType":
        """What the server makes of it in this collation."""
        kind, width = self, character_bytes(collation)
        if kind.base in ("text", "blob") and kind.size:
            sizes = TEXT_BYTES if kind.base == "text" else BLOB_BYTES
            kind = NativeType(next((n for n, most in sizes.items() if kind.size * width <= most), f"long{kind.base}"))
        if kind.base in ("varchar", "varbinary") and kind.size * width > TEXT_BYTES["text"] - 3:
            raise InDoubt("a column became too long for its type")
        if collation == "binary" and kind.base in TEXTS:
            return replace(kind, base=BINARIES[TEXTS.index(kind.base)])
        return kind

    def spelled(self, is_mariadb: bool) -> str:
        """Without its labels."""
        base, sizes = self.base, self.sizes
        if base in INTEGER_BITS and (is_mariadb or self.zerofill):
            digits = len(str(2 ** INTEGER_BITS[base])) + (not self.unsigned and base != "bigint")
            sizes = sizes or (digits,)
        elif base in INTEGER_BITS and (base, sizes, self.unsigned) != ("tinyint", (1,), False):
            sizes = ()
        elif base == "year":
            sizes = (4,) if is_mariadb else ()
        elif base == "geometrycollection" and not is_mariadb:
            base = "geomcollection"
        text = f"{base}({','.join(map(str, sizes))})" if sizes else base
        return text + " unsigned" * self.unsigned + " zerofill" * self.zerofill


def read_type(tokens: Tokens) -> NativeType:
    tokens.take("NATIONAL")
    alias = tokens.take(*_ALIASES)
    base = _ALIASES[alias] if alias else tokens.of_sort(Sort.WORD).lower()
    if alias == "REAL" and tokens.session.sql_mode & _REAL_AS_FLOAT:
        base = "float"
    if base not in _KNOWN:
        raise InDoubt(f"a column has the type {base}")
    if base in LABELLED:
        labels = tokens.listed(lambda: tokens.of_sort(Sort.STRING).rstrip(" "))
        return NativeType(base, labels=tuple(labels))
    sizes = tuple(tokens.listed(tokens.integer)) if tokens.sees("(") else (1,) * alias.startswith("BOOL")
    flags = set(iter(lambda: tokens.take("UNSIGNED", "SIGNED", "ZEROFILL"), "")) - {"SIGNED"}
    return NativeType(*_with_usual_sizes(base, sizes), bool(flags), "ZEROFILL" in flags)


def _with_usual_sizes(base: str, sizes: tuple[int, ...]) -> tuple[str, tuple[int, ...]]:
    match base, sizes:
        case "decimal", () | (0,) | (0, 0):
            return base, (10, 0)
        case "decimal", (precision,):
            return base, (precision, 0)
        case "float", (bits,):
            return "float" if bits <= 24 else "double", ()
        case "char" | "binary" | "bit", ():
            return base, (1,)
        case "datetime" | "timestamp" | "time" | "text" | "blob", (0,):
            return base, ()
        case "year", (4,):
            return base, ()
        case "year", (_,):
            raise InDoubt("a column has years of two digits")
    return base, sizes
