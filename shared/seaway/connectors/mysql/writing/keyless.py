"""Changes a table without a key, where a delete removes one of the rows that are equal in every value."""

from collections import Counter

from seaway.changes.arrays import Indices, text_bytes
from seaway.connectors.mysql import sql
from seaway.connectors.mysql.column_kinds import GEOMETRIES, INTEGERS
from seaway.connectors.mysql.writing.layout import typed_as
from seaway.connectors.mysql.writing.row_writer import STATEMENT_BYTES, Columns, RowWriter, sliced
from seaway.connectors.mysql.writing.text_format import each_row, literal

_ROWS_PER_SCAN = 10_000
_SEARCHABLE = (*INTEGERS, "varchar", "char", "binary", "varbinary", "datetime", "timestamp", "date", "uuid")


def replace(rows: RowWriter, removed: Columns, copies: Indices, added: Columns) -> int:
    """Returns how many rows were not there to be removed."""
    missing = 0
    for start in range(0, len(copies), _ROWS_PER_SCAN):
        end = start + _ROWS_PER_SCAN
        missing += _remove(rows, sliced(removed, start, end), copies[start:end])
    rows.write_or_blame(added, rows.insert)
    return missing


def _remove(rows: RowWriter, removed: Columns, copies: Indices) -> int:
    """Rows are matched by a hash of their bytes, which no collation can blur, and so in two scans for all."""
    connection, table, image = rows.connection, rows.target.name.quoted, _image(rows, removed)
    wanted: Counter[str] = Counter()
    for digest, count in zip(_digests(rows, removed, image), copies.tolist(), strict=True):
        wanted[digest] += count
    among = f"FROM {table} WHERE {_narrowing(rows, removed)} AND {image} IN"
    held = dict(connection.rows(f"SELECT {image}, COUNT(*) {among} ({sql.literals(wanted)}) GROUP BY 1"))
    if every_copy := [digest for digest, count in held.items() if count <= wanted[digest]]:
        connection.run(f"DELETE {among} ({sql.literals(every_copy)})")
    for digest in held.keys() - set(every_copy):
        connection.run(f"DELETE {among} ({sql.literal(digest)}) LIMIT {wanted[digest]}")
    return (wanted - Counter(held)).total()


def _digests(rows: RowWriter, removed: Columns, image: str) -> list[str]:
    """Only the server knows how it stores a value, so the rows pass through a table of the same types."""
    aside = sql.name(rows.target.name.database, "_seaway_removed")
    columns = ", ".join(f"{sql.name(name)} {typed_as(rows.target.columns[name])} NULL" for name in removed)
    rows.connection.run(
        f"""DROP TEMPORARY TABLE IF EXISTS {aside};
        CREATE TEMPORARY TABLE {aside} (_seaway_place int AUTO_INCREMENT PRIMARY KEY, {columns}) ENGINE = InnoDB"""
    )
    with rows.allowing_blank_enums(removed):
        rows.write_or_blame(removed, lambda some: rows.insert(some, aside))
    found = rows.connection.rows(f"SELECT {image} FROM {aside} ORDER BY _seaway_place; DROP TEMPORARY TABLE {aside}")
    return [digest for (digest,) in found]


def _image(rows: RowWriter, removed: Columns) -> str:
    def cell(name: str) -> str:
        base, quoted = rows.target.columns[name].base, sql.name(name)
        value = f"CAST({quoted} AS DOUBLE)" if base == "float" else quoted  # Its own text has only six digits.
        return f"IFNULL(SHA2({value if base in GEOMETRIES else f'CAST({value} AS BINARY)'}, 224), '-')"

    return f"SHA2(CONCAT({', '.join(map(cell, removed))}), 224)"


def _narrowing(rows: RowWriter, removed: Columns) -> str:
    """A cheap test on one column, which an index can serve, before whole rows are hashed."""
    indexed = {index.columns[0] for index in rows.target.indexes.values()}
    for name in sorted(removed, key=lambda name: name not in indexed):
        column, values = rows.target.columns[name], removed[name]
        if column.base in _SEARCHABLE and values.null_count == 0 and values.nbytes < STATEMENT_BYTES:
            items = text_bytes(each_row(*literal(values.unique(), column, compared=True), ","))
            return f"{sql.name(name)} IN ({items[:-1].decode()})"
    return "true"
