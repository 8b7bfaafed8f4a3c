"""A Relation message, and which of a table's columns it lists. It gives their names and types, but not their ids."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from seaway.connectors.postgres.details import Evidence
from seaway.connectors.postgres.wal.widening import needs_rewrite
from seaway.model.tables import Column, TableSchema

_MOST_READINGS = 32


class Logged(NamedTuple):
    name: str
    log_type: str

    @classmethod
    def of(cls, column: Column) -> Self:
        return cls(column.name, column.log_type)


@dataclass(frozen=True)
class Relation:
    namespace: str
    name: str
    full_images: bool
    columns: tuple[Logged, ...]  # In the order of their ids. Some servers leave out generated ones.
    key: frozenset[str]

    @classmethod
    def parse(cls, message: bytes) -> Self:
        namespace, name, rest = message[5:].split(b"\0", 2)
        columns, key, at = [], set(), 3
        for _ in range(int.from_bytes(rest[1:3])):
            end = rest.index(b"\0", at + 1)
            column = Logged(rest[at + 1 : end].decode(), "{}:{}".format(*struct.unpack_from(">Ii", rest, end + 1)))
            columns.append(column)
            key |= {column.name} if rest[at] & 1 else set()
            at = end + 9
        return cls(namespace.decode(), name.decode(), rest[0] == ord("f"), tuple(columns), frozenset(key))

    def carried(self, table: TableSchema) -> list[Logged]:
        generated = {Logged.of(column) for column in table.columns if column.expression}
        return [column for column in self.columns if column not in generated]

    def has_columns_of(self, table: TableSchema) -> bool:
        return self.carried(table) == [Logged.of(column) for column in table.carried]

    def has_key_of(self, table: TableSchema) -> bool:
        return self.full_images == table.full_images and (self.full_images or self.key == set(table.key))

    def fits(self, table: TableSchema) -> bool:
        """The namespace is left to the catalog: not every server sends the message again when a schema is renamed."""
        return self.name == table.name and self.has_columns_of(table) and self.has_key_of(table)


def ids_of(logged: Sequence[Logged], earlier: TableSchema, later: TableSchema) -> tuple[int, ...] | None:
    """The ids of the carried columns that a table had at some time between two descriptions, unless there is doubt.

    Any column may have had any name meanwhile, except one whose entry has not been written.
    """
    old, new = ({column.id: column for column in table.carried} for table in (earlier, later))
    was, now = Evidence.of(earlier.details), Evidence.of(later.details)
    rewritten = any(now.files.get(oid) != file for oid, file in was.files.items())

    def may_be(number: int, column: Logged) -> bool:
        known = old.get(number) or new.get(number)
        if known and number in was.stamps and was.stamps[number] == now.stamps.get(number):
            return column == Logged.of(known)
        return not known or rewritten or not needs_rewrite(known.log_type, column.log_type)

    generated = {column.id for column in later.columns if column.expression}
    added = [number for number in range(was.attributes + 1, now.attributes + 1) if number not in generated]
    readings: list[tuple[int, ...]] = [()]
    for number in (*old, *added):
        longer = [(*ids, number) for ids in readings if len(ids) < len(logged) and may_be(number, logged[len(ids)])]
        if number not in new:
            readings += longer
        else:  # If it had not been added yet, neither had any later one.
            readings = longer + [ids for ids in readings if number not in old and len(ids) == len(logged)]
        if len(readings) > _MOST_READINGS * len(logged):
            return None
    readings = [ids for ids in readings if len(ids) == len(logged)]
    # Columns that are gone by now may be mistaken for each other without harm.
    if len({tuple(number if number in new else 0 for number in ids) for ids in readings}) != 1:
        return None
    return max(readings, key=lambda ids: sum(n in old and Logged.of(old[n]) == logged[i] for i, n in enumerate(ids)))
