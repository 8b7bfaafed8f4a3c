"""What becomes of a followed table when tables change their names."""

import re
from collections.abc import Sequence

from seaway.connectors.mysql.ddl.tokens import TableName
from seaway.model.evolution import SchemaChange

_SCRATCH = re.compile(r"_.+_(gho|ghc|ghk|del|new|old)", re.DOTALL)


def is_scratch_table(name: str) -> bool:
    """Whether it is named like the working tables of gh-ost and pt-online-schema-change."""
    return bool(_SCRATCH.fullmatch(name))


def after_renames(name: TableName, pairs: Sequence[tuple[TableName, TableName]]) -> TableName | SchemaChange:
    """The table's name afterwards, or the change if its target must not simply follow it."""
    origins: dict[TableName, TableName] = {}
    for old, new in pairs:
        origins[new] = origins.pop(old, old)
    if origins.get(name, name) != name:
        return SchemaChange.reload(f"the table {'.'.join(origins[name])} took its place")
    final = next((new for new, origin in origins.items() if origin == name), name)
    if final == name:
        return name
    # The target of the name that it takes is loaded again, and this table's own stays as it is.
    if final in origins.values() or is_scratch_table(name[1]):
        return SchemaChange.drop().but(cause=f"it took the place of {'.'.join(final)}")
    if is_scratch_table(final[1]):
        return SchemaChange.reload("an online schema change is replacing it")
    return final
