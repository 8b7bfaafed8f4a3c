"""Keeps rows and indexes within the server's limits on their size."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from seaway.connectors.mysql.collations import character_bytes
from seaway.connectors.mysql.column_kinds import BINARIES, GEOMETRIES, TEXTS
from seaway.connectors.mysql.writing.target import TargetColumn

_INDEX_BYTES = 3072
_ROW_BYTES = 65_000
_PAGE_BYTES = 8000  # What InnoDB keeps of a row in its page.
_ALWAYS_IN_PAGE, _POINTER_BYTES = 255, 41
_SIZED = ("char", "varchar", "binary", "varbinary")


def is_long(column: TargetColumn) -> bool:
    """Its values lie outside the row, and an index can hold only their start."""
    return column.base in (*TEXTS, *BINARIES, *GEOMETRIES, "json") and column.base not in _SIZED


def prefix_lengths(columns: Sequence[TargetColumn], limit_bytes: int = _INDEX_BYTES) -> list[int]:
    """For an index on these. 0 for a column that fits whole; the others share what is left."""
    widths = [limit_bytes + 1 if is_long(column) else _bytes(column) for column in columns]
    lengths, left = [0] * len(columns), limit_bytes
    for done, place in enumerate(sorted(range(len(columns)), key=widths.__getitem__)):
        column, share = columns[place], left // (len(columns) - done)
        if widths[place] > share and column.base in (*TEXTS, *BINARIES):
            lengths[place] = min(share, 255 if column.base.startswith("tiny") else share) // _character_bytes(column)
        left -= min(widths[place], share)
    return lengths


def fit_key(columns: dict[str, TargetColumn], key: Sequence[str], free: Collection[str]) -> None:
    """Gives each `free` column of unlimited length the greatest that the key's index can hold."""
    for name in key:
        if name in free and columns[name].base == "json":
            columns[name] = replace(columns[name], full_type="longtext", collation="utf8mb4_bin")
    for name, length in zip(key, prefix_lengths([columns[name] for name in key]), strict=True):
        if name in free and is_long(columns[name]):
            base = "varchar" if columns[name].base in TEXTS else "varbinary"
            columns[name] = replace(columns[name], full_type=f"{base}({length})")


def fit_row(columns: dict[str, TargetColumn], free: Collection[str]) -> None:
    """Makes the widest `free` columns of text long ones, until the row fits."""
    for width, limit in ((_bytes, _ROW_BYTES), (_bytes_in_page, _PAGE_BYTES)):
        excess = sum(width(column) + 2 for column in columns.values()) - limit
        movable = [name for name in columns if name in free and columns[name].base in ("char", "varchar")]
        for name in sorted(movable, key=lambda name: -width(columns[name])):
            moved = replace(columns[name], full_type="text")
            if excess > 0 and width(moved) < width(columns[name]):
                excess -= width(columns[name]) - width(moved)
                columns[name] = moved


def _character_bytes(column: TargetColumn) -> int:
    return character_bytes(column.collation or "utf8mb4") if column.base in TEXTS else 1


def _bytes(column: TargetColumn) -> int:
    if column.base in _SIZED:
        return (column.sizes or [1])[0] * _character_bytes(column)
    if column.base == "decimal":
        return (column.sizes or [10])[0] // 2 + 2
    return 12 if is_long(column) else 16 if column.base in ("uuid", "inet6") else 8


def _bytes_in_page(column: TargetColumn) -> int:
    return _POINTER_BYTES if is_long(column) or _bytes(column) > _ALWAYS_IN_PAGE else _bytes(column)
