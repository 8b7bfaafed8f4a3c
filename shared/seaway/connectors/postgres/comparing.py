"""A PostgreSQL table as one side of a comparison."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from seaway.connectors.postgres import catalog, sequences, sql
from seaway.connectors.postgres.conditions import condition_sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.reading import reading_of, stored_table
from seaway.connectors.postgres.server import Server
from seaway.connectors.protocols import Selection
from seaway.errors import TableFault
from seaway.model.tables import Column, TableSchema
from seaway.verify.conditions import conditions
from seaway.verify.protocols import Counter, Family, Scope, could_be

if TYPE_CHECKING:
    import pyarrow as pa

    from seaway.changes.arrays import Text

_MOMENTS = ("date", "timestamp without time zone", "timestamp with time zone")
_INTEGERS = ("smallint", "integer", "bigint")
_FAMILIES = {
    **dict.fromkeys(_INTEGERS, Family.INTEGER),
    **dict.fromkeys(("text", "character varying"), Family.TEXT),
    **dict.fromkeys((*_MOMENTS, "numeric", "boolean", "inet", "macaddr"), Family.SORTED),
    "character": Family.PADDED,
    "uuid": Family.UUID,
    "bytea": Family.BYTES,
    "time without time zone": Family.TIME,
}
_SAMPLED_PAGES_PER_PART = 60


class PostgresSide:
    def __init__(self, server: Server, table: TableSchema) -> None:
        self._server, self.table = server, table

    @classmethod
    def of(cls, server: Server, oid: int) -> Self:
        with server.borrow() as connection:
            connection.run("BEGIN; SET LOCAL search_path = ''")  # Types are then spelt as a source spells them.
            found = catalog.describe(connection, [TableSchema(id=str(oid), name="", columns=())])
            connection.run("ROLLBACK")
        if not found:
            raise TableFault("The target table no longer exists.", "Run `seaway resync` on the job.")
        return cls(server, found[0].but(key=found[0].key or found[0].primary_key or found[0].unique_key))

    def family(self, column: Column) -> Family:
        if re.fullmatch(r"numeric\(\d+,0\)", column.native_type):
            return Family.INTEGER
        return _FAMILIES.get(_bare(column), Family.OTHER)

    def order(self, column: Column) -> str:
        if self.family(column) not in (Family.TEXT, Family.PADDED):
            return ""
        with self._connection() as connection:
            locale = connection.value("SELECT to_jsonb(d) FROM pg_database d WHERE datname = current_database()")
        default = [locale.get(name) for name in ("encoding", "datcollate", "daticulocale", "datlocale")]
        return f"{catalog.DIALECT} {column.collation or default}"

    def size_bytes(self) -> int:
        with self._connection() as connection:
            return self._size(connection)[0]

    def cuts(self, column: str, parts: int) -> list[str]:
        fractions = ", ".join(f"{part / parts:f}" for part in range(1, parts))
        with self._connection() as connection:
            percent = min(100, 100 * parts * _SAMPLED_PAGES_PER_PART / max(self._size(connection)[1], 1))
            rows = connection.rows(
                f"""SELECT concat(cut) FROM unnest((
                    SELECT percentile_disc(ARRAY[{fractions}]::float8[]) WITHIN GROUP (ORDER BY {sql.name(column)})
                    FROM {sql.own_rows(self.table)} TABLESAMPLE SYSTEM ({percent:f})
                )) WITH ORDINALITY t(cut, place) WHERE cut IS NOT NULL ORDER BY place"""
            )
        return list(dict.fromkeys(cut for (cut,) in rows if cut != "NaN"))

    def checksum(self, selection: Selection, scope: Scope) -> tuple[int, int]:
        cells = (_cell_hash(self.table.column(name), place) for place, name in enumerate(selection.columns, 1))
        sums, reading = f"count(*), sum(hashint4extended(0, {' # '.join(cells)}))", reading_of(self.table)
        with self._connection() as connection:
            wanted = [condition_sql(self.table.column(c.column), c, connection.is_utf8) for c in selection.conditions]
            where = [*self._conditions(scope), *filter(None, wanted)]
            query = f"SELECT {sums} FROM {sql.own_rows(self.table)}{sql.where(where)}"
            if reading:
                query = reading.settings + reading.statement(sums, (), where)
            count, total = connection.row(f"BEGIN READ ONLY; {query}")
            connection.run("ROLLBACK")
        return count, int(total or 0)

    def read(self, selection: Selection, scope: Scope) -> Iterator[pa.RecordBatch]:
        from seaway.connectors.postgres.rows import present_rows

        return present_rows(self._server, self.table, selection, self._conditions(scope))

    def respelled(self, column: Column, texts: Text) -> Text:
        import pyarrow as pa

        from seaway.connectors.postgres.text_format import array_literal

        if column.native_type == "json":
            return texts
        select = f"SELECT array_agg({sql.text_of(f'v::{column.native_type}')} ORDER BY place) FROM unnest("
        with self._connection() as connection:
            found = connection.value(select.encode() + array_literal(texts) + b"::text[]) WITH ORDINALITY t(v, place)")
        return pa.array(found, pa.string())

    def counters(self) -> dict[str, Counter]:
        if (stored := stored_table(self.table)) is None:
            return {}
        with self._connection() as connection:
            return sequences.counters(connection, stored)

    def free_counters(self) -> list[Counter]:
        with self._connection() as connection:
            return sequences.free_counters(connection)

    def advance(self, column: str, wanted: Counter | None, may_create: bool) -> str | None:
        with self._connection() as connection:
            return sequences.advance(connection, self.table, column, wanted, may_create)

    def advance_free(self, wanted: Counter) -> str | None:
        with self._connection() as connection:
            return sequences.advance_free(connection, wanted)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Connection]:
        with self._server.borrow() as connection, connection.blaming(self.table.full_name):
            yield connection

    def _size(self, connection: Connection) -> tuple[int, int]:
        total_bytes, pages = connection.row(
            f"""SELECT coalesce(sum(pg_table_size(l.oid)), 0)::bigint,
                coalesce(sum(pg_relation_size(l.oid)), 0)::bigint / current_setting('block_size')::int
            FROM pg_class c, LATERAL {catalog.LEAVES} l WHERE c.oid = {int(self.table.id)}"""
        )
        return total_bytes, pages

    def _conditions(self, scope: Scope) -> list[str]:
        columns = {column.name: (column, self.family(column)) for column in self.table.columns}

        def literal(name: str, text: str) -> str | None:
            column, family = columns[name]
            if "\0" in text or not could_be(family, text):
                return None
            if _bare(column) in _INTEGERS:  # Quoted, one that is out of range would be an error.
                return None if text == "NaN" else text
            return sql.literal(text)

        return conditions(scope, sql.name, literal)


def _bare(column: Column) -> str:
    return column.native_type.partition("(")[0] + column.native_type.partition(")")[2]


def _cell_hash(column: Column, seed: int) -> str:
    """Making text costs more than a copy does, so types whose own hashes tell all values apart use those.

    Those of bigint, numeric and the floats do not: they lose high bits, the sign and scale, and negative zero.
    """
    name, bare = sql.name(column.name), _bare(column)
    as_text = f'hashtextextended({name}::text COLLATE "C", {seed})'
    if bare in _INTEGERS:
        hashed = f"hashint4extended({seed}, {name}::bigint # {seed})"
    elif bare == "boolean":
        hashed = f"hashint4extended({name}::int, {seed})"
    elif bare in ("real", "double precision"):
        hashed = f"CASE {name} WHEN 0 THEN {as_text} ELSE hashfloat8extended({name}, {seed}) END"
    elif bare == "uuid":
        hashed = f"uuid_hash_extended({name}, {seed})"
    elif bare in (*_MOMENTS, "bytea"):
        hashed = f"hash_array_extended(ARRAY[{name}], {seed})"
    elif bare in ("text", "character varying", "numeric"):
        hashed = as_text
    else:
        hashed = f'hashtextextended({sql.text_of(name)} COLLATE "C", {seed})'
    return f"coalesce({hashed}, {seed})"
