"""The safety net: compares a table as the log's statements have left it with the catalog's."""

from seaway.connectors.mysql.collations import charset_of
from seaway.connectors.mysql.column_kinds import INTEGERS, LABELLED, base_type, details_of, sizes
from seaway.model.evolution import ChangeKind, SchemaChange
from seaway.model.tables import Column, TableSchema


def difference(known: TableSchema, found: TableSchema) -> SchemaChange | None:
    if found.but(estimated_rows=known.estimated_rows) == known:
        return None
    old, new = ({column.name: _reading(column) for column in table.columns} for table in (known, found))
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    changed += [c.name for c in found.columns if c.name in old and known.column(c.name).nullable > c.nullable]
    if changed:
        return SchemaChange.reload(f"the log did not show how its columns changed ({', '.join(sorted(set(changed)))})")
    if list(old) != list(new) or known.key != found.key:
        return SchemaChange.reload("the log did not show how its key or the order of its columns changed")
    if any(details_of(known).get(name) != details_of(found).get(name) for name in ("engine", "system_versioned")):
        return SchemaChange.reload("the log did not show how its engine changed")
    kept = {name: name for name in new}
    return SchemaChange(kind=ChangeKind.ALTER, cause="its indexes, defaults or options changed", after=found, kept=kept)


def _reading(column: Column) -> tuple[object, ...]:
    """All that decides which value its bytes in the log stand for."""
    base = base_type(column.native_type).replace("geomcollection", "geometrycollection")
    if base in LABELLED:
        return base, column.labels, column.expression is None
    numbers = [] if base in (*INTEGERS, "year") else sizes(column.native_type)
    return base, numbers, "unsigned" in column.native_type, charset_of(column.collation), column.expression is None
