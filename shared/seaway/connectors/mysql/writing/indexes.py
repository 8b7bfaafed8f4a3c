"""The indexes of a table that Seaway creates. `table` has the target's names."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.column_kinds import BINARIES, TEXTS, details_of
from seaway.connectors.mysql.table_kinds import PRIMARY, Part, constraints_of, parts_of
from seaway.connectors.mysql.writing import widths
from seaway.connectors.mysql.writing.column_types import is_native
from seaway.connectors.mysql.writing.naming import can_hold
from seaway.connectors.mysql.writing.target import Flavour, Target, TargetColumn
from seaway.connectors.relational.uniqueness import still_holds
from seaway.model.base import digest
from seaway.model.tables import Constraint, TableSchema

_MOST_PARTS = 16
_Columns = Mapping[str, TargetColumn]


@dataclass(frozen=True)
class Index:
    name: str
    parts: tuple[Part, ...]
    unique: bool
    kind: str = ""

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(part.column for part in self.parts)

    @property
    def definition(self) -> str:
        parts = ", ".join(
            (f"({p.expression})" if p.expression else sql.name(p.column) + f"({p.length})" * bool(p.length))
            + " DESC" * p.descending
            for p in self.parts
        )
        if self.name == PRIMARY:
            return f"PRIMARY KEY ({parts})"
        return f"{'UNIQUE' if self.unique else self.kind.upper()} INDEX {sql.name(self.name)} ({parts})".lstrip()


def first_indexes(table: TableSchema, columns: _Columns, follows: bool) -> list[Index]:
    """Those that it is created with: InnoDB keeps rows in the order of their key."""
    native = all(is_native(table.column(name)) for name in table.primary_key)
    found = []
    # With another key, or none, PostgreSQL may have let the primary key be broken in mid-transaction.
    if table.primary_key and (table.key == table.primary_key or native or not follows):
        found.append(replace(_on_key(table, table.primary_key, columns), name=PRIMARY))
    if table.key and table.key != table.primary_key:
        found.append(_on_key(table, table.key, columns))
    for column in table.columns:
        is_counted = is_native(column) and details_of(column).get("auto_increment")
        if is_counted and all(index.columns[0] != column.name for index in found):
            own = (c for c in table.constraints if c.type == "INDEX_KEY" and c.columns == (column.name,))
            found.append(Index(next((c.name for c in own), "seaway_auto_increment"), (Part(column.name),), False))
    return found


def later_indexes(table: TableSchema, columns: _Columns, flavour: Flavour, first: Sequence[Index]) -> list[Index]:
    constraints = [c for c in table.constraints if c.type in ("UNIQUE_KEY", "INDEX_KEY")]
    if table.primary_key and all(index.name != PRIMARY for index in first):
        constraints.append(Constraint(name="seaway_primary", type="INDEX_KEY", columns=table.primary_key))
    found = {index.name.lower(): index for index in first}
    for constraint in constraints:
        index = _index(table, constraint, columns, flavour)
        is_key = constraint.type == "UNIQUE_KEY" and constraint.columns == table.key and not _is_native(table)
        if index and not is_key:
            found.setdefault(index.name.lower(), index)
    return list(found.values())[len(first) :]


def lost(target: Target, wanted: Sequence[Index], own: Collection[str], renamed: Mapping[str, str]) -> list[str]:
    """Seaway's own indexes that the source no longer has in that form. `renamed` gives each column's new name."""
    shapes = {(index.name, index.unique, index.columns) for index in wanted}
    return [
        name
        for name, found in target.indexes.items()
        if name in own and name != PRIMARY
        if (name, found.unique, tuple(column and renamed.get(column) for column in found.columns)) not in shapes
    ]


def additions(target: Target, wanted: Sequence[Index]) -> list[str]:
    """Statements. InnoDB builds only plain indexes together."""
    plain = ", ADD ".join(index.definition for index in wanted if not index.kind)
    steps = [plain, *(index.definition for index in wanted if index.kind)]
    return [f"ALTER TABLE {target.name.quoted} ADD {step}" for step in steps if step]


def removal(target: Target, names: Sequence[str]) -> str:
    return f"ALTER TABLE {target.name.quoted} {', '.join(f'DROP INDEX {sql.name(name)}' for name in names)}"


def _is_native(table: TableSchema) -> bool:
    return any(map(is_native, table.columns))


def _on_key(table: TableSchema, key: tuple[str, ...], columns: _Columns) -> Index:
    known = constraints_of(table) if _is_native(table) else table.constraints
    same = [c for c in known if c.type == "UNIQUE_KEY" and list(map(str.lower, c.columns)) == list(map(str.lower, key))]
    parts = _parts(same[0].but(columns=key)) if same and _is_native(table) else tuple(map(Part, key))
    name = _name(same[0].name) if same and same[0].name != PRIMARY else "seaway_key"
    return Index(name, _within_limit(parts, columns), unique=True)


def _index(table: TableSchema, constraint: Constraint, columns: _Columns, flavour: Flavour) -> Index | None:
    """None for one that this server cannot build."""
    unique = constraint.type == "UNIQUE_KEY" and still_holds(table, constraint)
    details = details_of(constraint)
    if details and "parts" not in details:
        return None
    parts, kind, name = _parts(constraint), details.get("kind", ""), _name(constraint.name)
    if not constraint.columns:
        return None if flavour.is_mariadb or not parts else Index(name, parts, unique)
    if kind in ("fulltext", "spatial"):
        return Index(name, tuple(Part(part.column) for part in parts), False, kind)
    if kind == "hash" and flavour.is_mariadb:
        return Index(name, parts, unique)
    made = [columns[part.column] for part in parts]
    if len(parts) > _MOST_PARTS or any(widths.is_long(c) and c.base not in (*TEXTS, *BINARIES) for c in made):
        return None
    fitted = _within_limit(parts, columns)
    # An index on the start of a value would refuse values that differ later.
    return None if kind == "vector" else Index(name, fitted, unique and fitted == parts)


def _parts(constraint: Constraint) -> tuple[Part, ...]:
    """A transform renames the constraint's columns, but not those in its details."""
    parts = parts_of(constraint)
    named = zip(parts, constraint.columns, strict=False)
    return tuple(replace(part, column=column) for part, column in named) or tuple(parts)


def _within_limit(parts: tuple[Part, ...], columns: _Columns) -> tuple[Part, ...]:
    made = [columns[part.column] for part in parts]
    cut = [
        replace(column, full_type=f"{'varchar' if column.base in TEXTS else 'varbinary'}({part.length})")
        if part.length
        else column
        for part, column in zip(parts, made, strict=True)
    ]
    lengths = widths.prefix_lengths(cut)
    return tuple(replace(part, length=length or part.length) for part, length in zip(parts, lengths, strict=True))


def _name(name: str) -> str:
    return name if can_hold(name) and name.upper() != PRIMARY else f"seaway_{digest(name)}"
