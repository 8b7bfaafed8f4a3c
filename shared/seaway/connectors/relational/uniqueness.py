"""Whether the rows that reach a target still keep a constraint of their source."""

from seaway.model.tables import Constraint, TableSchema


def is_declared(table: TableSchema) -> bool:
    """Its constraints come from the job, not from a database, so rows that break one are an error."""
    return not any(column.dialect for column in table.columns)


def covers_computed_values(table: TableSchema, constraint: Constraint) -> bool:
    return not is_declared(table) and any(c.name in constraint.columns and not c.dialect for c in table.columns)


def still_holds(table: TableSchema, constraint: Constraint) -> bool:
    """Merged tables, kept deletions and computed values may all repeat what the source has once."""
    return is_declared(table) or (table.key_is_enforced and not covers_computed_values(table, constraint))
