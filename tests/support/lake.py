import pyarrow as pa
import pyarrow.parquet as pq


def files(folder):
    return sorted(folder.rglob("*.parquet"))


def staged(folder):
    return sorted(folder.rglob("*.staged"))


def read(folder, table, schema="public"):
    """As a plain Parquet reader sees the table's folder."""
    folder = folder / schema / table
    return pq.read_table(folder).to_pylist() if files(folder) else []


def replay(folder, table, key="id", schema="public"):
    """The rows that a table's changes add up to, ordered by key."""
    rows = {}
    for change in sorted(read(folder, table, schema), key=lambda change: (change["_generation"], change["_position"])):
        if change["_operation"] == "truncate":
            rows.clear()
            continue
        old = rows.pop(change["_before"][key]) if change["_before"] else None
        if change["_operation"] != "delete":
            assert change[key] not in rows
            names = [name for name in change if not name.startswith("_")]
            rows[change[key]] = {name: (old if name in change["_unchanged"] else change)[name] for name in names}
    return [tuple(rows[found].values()) for found in sorted(rows)]


def column(folder, table, name):
    folder = folder / "public" / table
    return pq.read_table(folder, columns=[name])[name] if files(folder) else pa.array([])
