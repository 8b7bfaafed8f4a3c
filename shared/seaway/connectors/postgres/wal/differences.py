"""What has happened to a table between two descriptions. Whatever the evidence leaves open is a reload."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from seaway.connectors.postgres.descriptions import with_evidence
from seaway.connectors.postgres.details import Evidence
from seaway.connectors.postgres.wal.relations import Logged, ids_of
from seaway.connectors.postgres.wal.widening import is_lossless
from seaway.model.evolution import ChangeKind, SchemaChange
from seaway.model.tables import Column, TableSchema

KEY_CHANGED = "its key or replica identity changed"
PARTITION_CHANGED = "a partition was attached, detached, dropped, truncated or rewritten"


@dataclass(frozen=True)
class Witness:
    """What the log adds to two descriptions."""

    lasting: Collection[int] = ()  # Columns that were still there at the last of the rows in between.
    converted: Mapping[int, int] = field(default_factory=dict)  # Files that were rewritten without USING.


def compare(known: TableSchema, found: TableSchema, witness: Witness | None = None) -> SchemaChange | None:
    """All rows that were logged in between looked like rows of `known`."""
    found = _with_given_key(known, found)
    if doubt := next(_Comparison(known, found, witness or Witness()).doubts(), None):
        return SchemaChange.reload(doubt)
    evidence = Evidence.of(found.details)
    if evidence.lacks_indexes:
        unread = (c for c in known.constraints if c.details and {f.name for f in found.columns} >= set(c.columns))
        found = found.but(constraints=tuple({c.name: c for c in (*unread, *found.constraints)}.values()))
    return None if _gist(known) == _gist(found) else alteration(known, found, evidence.missing)


def alteration(known: TableSchema, after: TableSchema, missing: Mapping[int, str]) -> SchemaChange:
    names = {column.id: column.name for column in known.columns}
    return SchemaChange(
        kind=ChangeKind.ALTER,
        cause=summary(known, after),
        after=after,
        kept={column.name: names[column.id] for column in after.columns if column.id in names},
        fills={column.name: missing.get(column.id) for column in after.carried if column.id not in names},
    )


def summary(before: TableSchema, after: TableSchema) -> str:
    causes = [f"it was renamed to {after.full_name}"] if after.full_name != before.full_name else []
    old, new = ({c.id: c.but(expression=None) for c in table.columns} for table in (before, after))
    if changed := [c.name for n in old | new if old.get(n) != new.get(n) for c in (old.get(n), new.get(n)) if c]:
        causes.append(columns_changed(changed))
    if not causes and _key_ids(before) != _key_ids(after):
        causes.append(KEY_CHANGED)
    if not causes and before.constraints != after.constraints:
        causes.append("its indexes changed")
    return " and ".join(causes) or "its types or its storage changed"


def columns_changed(names: Iterable[str]) -> str:
    return f"its columns changed ({', '.join(sorted(set(names)))})"


def retyped(known: TableSchema, stamps: Mapping[int, Collection[str]]) -> str | None:
    """Says so if a type that is still in use has lost a label or changed its fields."""
    was = Evidence.of(known.details).types
    if any(oid in stamps and not set(earlier) <= set(stamps[oid]) for oid, earlier in was.items()):
        names = ", ".join(column.name for column in known.columns if not column.built_in)
        return f"a label was renamed, or a field changed, in the type of a column ({names})"
    return None


def _gist(table: TableSchema) -> tuple[object, ...]:
    evidence = Evidence.of(table.details).but(attached=(), filled=(), lacks_indexes=False)
    return table.full_name, table.columns, {c.name: c for c in table.constraints}, evidence


def _key_ids(table: TableSchema) -> tuple[object, ...]:
    ids = {column.name: column.id for column in table.columns}
    return [ids[name] for name in table.key], [ids[name] for name in table.primary_key], table.full_images


def _with_given_key(known: TableSchema, found: TableSchema) -> TableSchema:
    """A key from the job's options is not in the catalog."""
    names = {column.id: column.name for column in found.carried}
    key = tuple(names.get(known.column(name).id, "") for name in known.key)
    if known.key_is_enforced or not all(key):
        return found
    return with_evidence(found.but(key=key, primary_key=key, key_is_enforced=False), Evidence.of(found.details))


class _Comparison:
    def __init__(self, known: TableSchema, found: TableSchema, witness: Witness) -> None:
        self._known, self._found, self._witness = known, found, witness
        self._was, self._now = Evidence.of(known.details), Evidence.of(found.details)
        self._old, self._new = ({column.id: column for column in table.columns} for table in (known, found))
        self._added = [column for column in found.carried if column.id not in self._old]
        replaced = {oid: file for oid, file in self._was.files.items() if self._now.files.get(oid) != file}
        self._rewritten = bool(replaced)
        self._converted = self._rewritten and replaced.items() <= witness.converted.items()

    def doubts(self) -> Iterator[str]:
        known, was, now = self._known, self._was, self._now
        if now.attributes < was.attributes or any(n <= was.attributes for n in self._new.keys() - self._old.keys()):
            yield summary(known, self._found)
        yield from self._of_key()
        yield from self._of_partitions()
        for number in sorted(self._old.keys() & self._new.keys()):
            yield from self._of_kept(self._old[number], self._new[number])
        yield from self._of_added()
        if cause := retyped(known, now.types):
            yield cause

    def _of_key(self) -> Iterator[str]:
        known, was, now = self._known, self._was, self._now
        if _key_ids(known) != _key_ids(self._found):
            yield KEY_CHANGED
        # A change of type makes the key anew, too.
        ids = [known.column(name).id for name in known.key]
        is_retyped = any(self._old[number].log_type != self._new[number].log_type for number in ids)
        if known.key_is_enforced and was.key_entry != now.key_entry and not is_retyped:
            yield KEY_CHANGED

    def _of_partitions(self) -> Iterator[str]:
        was, now = self._was, self._now
        joined = now.links.keys() - was.links.keys()
        if self._known.partitioned and (
            not was.links.items() <= now.links.items()
            or (self._rewritten and not self._converted)
            or joined.intersection(now.filled)
            or (self._added and joined.intersection(now.attached))  # It may have its own value for old rows.
        ):
            yield PARTITION_CHANGED

    def _of_kept(self, old: Column, new: Column) -> Iterator[str]:
        was, now = self._was, self._now
        keeps_default = old.id in was.defaults and was.defaults[old.id] == now.defaults.get(old.id)
        if old.expression or new.expression:
            if not (old.expression and new.expression and keeps_default):
                yield f"{columns_changed([new.name])}: it is not generated as it was"
        elif not is_lossless(old.log_type, new.log_type, self._converted):
            yield f"{columns_changed([new.name])}: its values were converted to {new.native_type}"
        elif (
            self._rewritten and not (self._converted or keeps_default) and was.stamps.get(old.id) != now.stamps[old.id]
        ):
            yield f"{columns_changed([new.name])}: the table was rewritten, which may have changed its values"

    def _of_added(self) -> Iterator[str]:
        if unknown := [c.name for c in self._added if self._rewritten and c.id not in self._now.missing]:
            yield f"{columns_changed(unknown)}: the table was rewritten, so old rows may have any value there"
        # With a column dropped and one added, rows may have held the new one under the old one's name.
        dropped = [c for c in self._known.carried if c.id not in self._new]
        if self._added and any(column.id not in self._witness.lasting for column in dropped):
            ids = ids_of([Logged.of(column) for column in self._known.carried], self._known, self._found)
            if ids is None or not self._old.keys() >= set(ids):
                yield f"{columns_changed(c.name for c in (*dropped, *self._added))}: one was dropped and one added"
