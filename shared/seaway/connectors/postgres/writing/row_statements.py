"""A statement for each change. For a few, that costs less than sets do, and many tables can share a round trip."""

import pyarrow as pa

from seaway.changes.arrays import Text
from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.postgres import sql
from seaway.connectors.postgres.writing.target import Target

# The division fails unless the update has found exactly its row.
_OF_ONE_ROW = b"WITH found AS (%b RETURNING 1) SELECT 1 / (count(*) = 1)::int AS seaway_found_its_row FROM found"


def row_statements(target: Target, key: tuple[str, ...], changes: ChangeBatch) -> list[bytes] | None:
    """The changes are text, under the target's names, and all keep their keys. None if they need more care."""
    before = {name: _literals(changes.before[name]) for name in key}
    after = {name: _literals(values) for name, values in changes.after.items()}
    table, statements = target.own_rows.encode(), []
    for row, operation in enumerate(changes.ops.tolist()):
        if operation == Op.INSERT:
            insert = f"INSERT INTO {target.name.quoted} ({sql.names(after)}) OVERRIDING SYSTEM VALUE".encode()
            statements.append(b"%b VALUES (%b)" % (insert, b", ".join(values[row] for values in after.values())))
            continue
        same_key = b" AND ".join(
            b"%b = %b::%b" % (sql.name(name).encode(), values[row], target.columns[name].bare_type.encode())
            for name, values in before.items()
        )
        if operation == Op.DELETE:
            statements.append(b"DELETE FROM %b WHERE %b" % (table, same_key))
            continue
        changing = [n for n in after if n not in key and not (n in changes.unchanged and changes.unchanged[n][row])]
        if not changing or any(target.columns[name].is_always_identity for name in changing):
            return None
        assignments = b", ".join(b"%b = %b" % (sql.name(name).encode(), after[name][row]) for name in changing)
        statements.append(_OF_ONE_ROW % (b"UPDATE %b SET %b WHERE %b" % (table, assignments, same_key)))
    return statements


def _literals(values: Text) -> list[bytes]:
    """As bytes, since only the server checks that they are UTF-8."""
    return [b"NULL" if v is None else b"'%b'" % v.replace(b"'", b"''") for v in values.view(pa.binary()).to_pylist()]
