"""A column as ADD, MODIFY or CHANGE defines it."""

import json
import re
from dataclasses import dataclass, field

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.column_kinds import GEOMETRIES, LABELLED, TEXTS, as_details, details_of, make_column
from seaway.connectors.mysql.ddl.collating import Collating
from seaway.connectors.mysql.ddl.defaults import can_hold, implicit_text, literal_text
from seaway.connectors.mysql.ddl.native_types import BLOB_BYTES, TEXT_BYTES, NativeType, read_type
from seaway.connectors.mysql.ddl.tokens import InDoubt, Sort, Token, Tokens
from seaway.model.tables import Column

_NOW = ("CURRENT_TIMESTAMP", "NOW", "LOCALTIMESTAMP", "LOCALTIME")
_INTRODUCERS = ("N", "_UTF8", "_UTF8MB3", "_UTF8MB4", "_LATIN1", "_ASCII", "_BINARY")
_CHARSET_WORDS = {"ASCII": "latin1", "UNICODE": "ucs2", "BYTE": "binary"}

Default = Token | str  # A literal, or else an expression. Empty: none.


@dataclass
class Definition:
    name: str
    kind: NativeType
    collating: Collating = field(default_factory=Collating)
    nullable: bool | None = None
    default: Default = ""
    on_update: str = ""
    auto_increment: bool = False
    invisible: bool = False
    is_json: bool = False
    srid: int | None = None
    comment: str = ""
    index: str = ""  # PRIMARY or UNIQUE.

    def column(self, table_collation: str, is_mariadb: bool) -> Column:
        is_text = self.kind.base in (*TEXTS, *LABELLED)
        collation = self.collating.resolve(table_collation, is_mariadb) if is_text else ""
        kind = self.kind.under(collation)
        if not all(can_hold(collation, label) for label in kind.labels):
            raise InDoubt(f"the column {self.name} got labels that {collation} may not hold")
        column = make_column(
            self.name,
            kind.spelled(is_mariadb),
            collation,
            self.nullable is not False and not self.auto_increment,
            labels=kind.labels,
            on_update=self.on_update,
            auto_increment=self.auto_increment,
            invisible=self.invisible,
            srid=self.srid,
            is_json=self.is_json and kind.base == "longtext",
            comment=self.comment,
        )
        return with_default(column, self.default)


def with_details(column: Column, **changes: object) -> Column:
    return column.but(details=as_details(**details_of(column) | changes))


def with_default(column: Column, default: Default) -> Column:
    """A literal that the server may have adjusted counts as an expression, until the catalog is read."""
    if details_of(column).get("auto_increment"):
        return column
    if isinstance(default, Token):
        if (text := literal_text(default, NativeType.of(column), column.collation)) is not None:
            return with_details(column, default="").but(default=json.dumps(text))
        spellings = {Sort.HEX: f"0x{default.text}", Sort.BITS: f"b'{default.text}'", Sort.NUMBER: default.text}
        default = spellings.get(default.sort) or sql.literal(default.text)
    return with_details(column, default=default).but(default=None)


def restated(column: Column) -> Column:
    """An ALTER TABLE may round a FLOAT's default to six digits, also if it does not name the column."""
    if column.default and column.native_type.startswith("float"):
        text = json.loads(column.default)
        if float(text) != float(f"{float(text):.6g}"):
            return with_default(column, f"({text})")
    return column


def fill_of(column: Column) -> str | None:
    """What old rows have in a new column."""
    details = details_of(column)
    if column.default is not None:
        return str(json.loads(column.default))
    if not (details.get("default") or details.get("auto_increment")):
        if column.nullable:
            return None
        if (text := implicit_text(NativeType.of(column))) is not None:
            return text
    raise InDoubt(f"the column {column.name} was added, with values that the log does not show")


def read_definition(tokens: Tokens, name: str) -> Definition:
    if tokens.take("SERIAL"):
        found = Definition(name, NativeType("bigint", unsigned=True), auto_increment=True, index="UNIQUE")
    else:
        is_national = tokens.sees("NATIONAL", "NCHAR", "NVARCHAR")
        found = Definition(name, read_type(tokens))
        found.collating.charset = "utf8mb3" if is_national else ""
    if found.kind.base == "json" and tokens.session.is_mariadb:
        found.kind, found.is_json, found.collating.collation = NativeType("longtext"), True, "utf8mb4_bin"
    while not (tokens.at_clause_end or tokens.sees("FIRST", "AFTER", "PARTITION BY", "REMOVE PARTITIONING")):
        if not found.collating.read(tokens):
            _read_attribute(tokens, found)
    if found.kind.base == "timestamp" and not (found.nullable or tokens.session.explicit_timestamps):
        raise InDoubt(f"the column {name} may have been filled with the time")
    return found


def _read_attribute(tokens: Tokens, found: Definition) -> None:
    if word := tokens.take("NOT NULL", "NULL"):
        found.nullable = word == "NULL"
    elif tokens.take("DEFAULT"):
        found.default = read_default(tokens, found.kind)
    elif tokens.take("ON UPDATE"):
        found.on_update = _read_now(tokens, found.kind)
    elif tokens.take("AUTO_INCREMENT"):
        found.auto_increment = True
    elif tokens.take("UNIQUE KEY", "UNIQUE"):
        found.index = "UNIQUE"
    elif tokens.take("PRIMARY KEY", "KEY"):
        found.index = "PRIMARY"
    elif word := tokens.take("VISIBLE", "INVISIBLE"):
        found.invisible = word == "INVISIBLE"
    elif tokens.take("COMMENT"):
        found.comment = tokens.of_sort(Sort.STRING)
    elif tokens.take("SRID"):
        found.srid = tokens.integer()
    elif tokens.take("BINARY"):
        found.collating.by_bytes = True
    elif word := tokens.take(*_CHARSET_WORDS):
        found.collating.charset = _CHARSET_WORDS[word]
    elif tokens.take("CHECK"):
        found.is_json |= bool(re.fullmatch(r"(?i)json_valid\([^()]*\)", tokens.group())) and tokens.session.is_mariadb
        tokens.take("NOT ENFORCED", "ENFORCED")
    elif tokens.take("COLUMN_FORMAT", "STORAGE"):
        tokens.next()
    elif tokens.sees("GENERATED", "AS"):
        raise InDoubt(f"the column {found.name} is generated in a new way")
    else:
        raise InDoubt(f"the column {found.name} has a definition that Seaway cannot follow")


def read_default(tokens: Tokens, kind: NativeType) -> Default:
    if tokens.take("NULL"):
        return ""
    if tokens.sees(*_NOW):
        return _read_now(tokens, kind)
    if tokens.sees("("):
        expression = tokens.group()
        if re.search(r'["\\#]|/\*|--|\|\|', expression):  # Another session might read these differently.
            raise InDoubt
        return f"({expression})"
    if word := tokens.take("TRUE", "FALSE"):
        return Token(Sort.NUMBER, "1" if word == "TRUE" else "0")
    if sign := tokens.take("-", "+"):
        return Token(Sort.NUMBER, sign.strip("+") + tokens.of_sort(Sort.NUMBER))
    introducer = tokens.take(*_INTRODUCERS)
    literal = tokens.next()
    while literal.sort is Sort.STRING and tokens.peek().sort is Sort.STRING:
        literal = literal._replace(text=literal.text + tokens.next().text)
    if literal.sort in (Sort.WORD, Sort.NAME, Sort.SIGN) or (introducer and not literal.text.isascii()):
        raise InDoubt
    is_ignored = kind.base in (*TEXT_BYTES, *BLOB_BYTES, *GEOMETRIES, "json") and not tokens.session.is_mariadb
    return "" if is_ignored else literal


def _read_now(tokens: Tokens, kind: NativeType) -> str:
    tokens.expect(*_NOW)
    if tokens.sees("("):
        tokens.group()
    return f"CURRENT_TIMESTAMP({kind.size})" if kind.size else "CURRENT_TIMESTAMP"
