"""What PostgreSQL's columns, indexes and tables hold in their `details`.

SQL in here is as the source's server prints it, with every name that is not built in qualified by its schema.
"""

from typing import Literal, Self

from seaway.model.base import Record

NATIVE_INDEX = "NATIVE_INDEX"  # The type of a constraint that no other dialect can build, nor take for a key.


class Details(Record):
    format: Literal[1] = 1  # Written only from 2 on.

    @classmethod
    def of(cls, text: str) -> Self:
        return cls.model_validate_json(text or "{}")

    @property
    def text(self) -> str:
        text = self.model_dump_json(exclude_defaults=True)
        return "" if text == "{}" else text


class UserType(Record):
    """Something that must exist before a column can. An array type comes with its element."""

    kind: Literal["enum", "domain", "composite", "range", "collation", "extension", "base"]
    namespace: str
    name: str  # For an extension, its own name. A base type that no extension owns cannot be created.
    definition: str = ""  # What follows the name in CREATE TYPE, DOMAIN or COLLATION. Not for an enum.
    labels: tuple[str, ...] = ()
    checks: dict[str, str] = {}  # Of a domain: `CHECK (...)` by name. They may call functions that a target lacks.


class Counter(Record):
    kind: Literal["always", "by default", "serial"]
    options: str = ""  # As CREATE SEQUENCE takes them, unless they are the usual ones.


class ColumnDetails(Details):
    types: tuple[UserType, ...] = ()  # Each comes after those that it needs.
    default: str = ""  # Only one that needs nothing but the column's type and what is built in.
    counter: Counter | None = None
    virtual: bool = False  # For a generated column.


class IndexDetails(Details):
    """Only for an index that its constraint's type, columns and directions do not describe in full."""

    unique: bool = False
    definition: str = ""  # What follows the table in CREATE INDEX, from `USING` on.
    constraint: str = ""  # Instead, for one that is deferrable or excludes: what follows ALTER TABLE ... ADD.
    extensions: tuple[str, ...] = ()  # Those that its operator classes and functions come from.


class Evidence(Details):
    """A table's details: the traces by which two descriptions tell what has happened in between."""

    attributes: int = 0  # Columns that it has ever had.
    stamps: dict[int, str] = {}  # By column: the command that last wrote its entry, if that is known.
    defaults: dict[int, int] = {}  # By column: its default's entry, which a change of type replaces.
    missing: dict[int, str] = {}  # By column: the value of rows that are older than it. A rewrite forgets it.
    files: dict[int, int] = {}  # By table or partition. A rewrite or a TRUNCATE gives it a new one.
    links: dict[int, str] = {}  # By partition: the transaction that attached it.
    attached: tuple[int, ...] = ()  # Partitions that may once have been tables of their own.
    filled: tuple[int, ...] = ()  # Partitions that may have gained or lost rows which the log does not show.
    types: dict[int, tuple[str, ...]] = {}  # By enum, a stamp for each label; by composite, one for all its fields.
    key_entry: int = 0  # Of its primary key, which may come and go unseen where the log has whole rows.
    lacks_indexes: bool = False  # It was locked, so that some could not be read.
