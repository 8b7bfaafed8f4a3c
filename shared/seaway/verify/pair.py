"""A target table beside its source tables: which columns are compared, and how each side's rows are read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from seaway.changes.arrays import Indices, Text, numpy_mask, take
from seaway.connectors.protocols import Selection, Writer
from seaway.errors import TableFault
from seaway.model.tables import Column
from seaway.planner.binding import Binding, Target
from seaway.planner.flows import Flow, is_computed
from seaway.rows.text_form import as_text, constant
from seaway.transforms.on_rows import batch_through
from seaway.verify.entries import Entries, Rules
from seaway.verify.hashing import combined, text_hashes
from seaway.verify.protocols import Among, ComparableSink, ComparableSource, Family, Range, Scope, Side
from seaway.verify.spelling import Spelling, is_same_type

_TEXTS = {Family.TEXT, Family.PADDED, Family.UUID}


@dataclass(frozen=True)
class Seen:
    """A batch of one side's rows, by the names of the table that the sink is given."""

    entries: Entries
    values: dict[str, Any]  # Of each carried column, as read.
    texts: dict[str, Text]  # Of each compared column, in its one spelling.

    def rows(self, rows: Indices) -> "Seen":
        values, texts = ({name: take(v, rows) for name, v in columns.items()} for columns in (self.values, self.texts))
        return Seen(self.entries.rows(rows), values, texts)


class Ends:
    """The tables at both ends of a target's flows. Raises TableFault unless all can be read."""

    def __init__(self, binding: Binding, sink: int, target: Target, writer: Writer) -> None:
        self.target, self.table, found = target, target.table, binding.sinks[sink]
        if not isinstance(found, ComparableSink):
            raise unverifiable(target, "Seaway cannot read its target back")
        self.sources: list[tuple[Flow, Side]] = []
        for flow in target.flows:
            if not isinstance(source := binding.sources[flow.source], ComparableSource):
                raise unverifiable(target, "its source is not PostgreSQL, MySQL or MariaDB")
            self.sources.append((flow, source.side(flow.origin)))
        self.comparable = found.comparable(writer, self.table)
        self.side = self.comparable.side

    def on_target(self, name: str) -> Column:
        return self.side.table.column(self.comparable.names[name])

    def on_sources(self, name: str) -> list[tuple[Side, Column]]:
        """Empty unless the column is a source column untouched in every flow."""
        if any(is_computed(flow.slots[name]) for flow, _ in self.sources):
            return []
        return [(side, flow.origin.column(flow.slots[name])) for flow, side in self.sources]


class Pair(Ends):
    def __init__(self, binding: Binding, sink: int, target: Target, writer: Writer) -> None:
        super().__init__(binding, sink, target, writer)
        table, plan = self.table, binding.plan
        self.soft_delete = target.flows[0].soft_delete
        left_out = {name for flow in target.flows for name in _unrepeatable(target, flow, writer.follows)}
        self.compared = [c.name for c in table.carried if c.name not in left_out and c.name != self.soft_delete]
        if left_out.intersection(table.key) or not self.compared:
            raise unverifiable(target, "its rows are told apart by values that differ each time")
        self.spellings = {column.name: Spelling(self.comparable, column) for column in table.carried}
        shared = self.comparable.shared or plan.ignores_truncates
        self.rules = Rules(bool(table.key), bool(table.key) and not table.key_is_enforced, shared)
        searchable = [name for name in table.key or self.compared if self._is_searchable(name)]
        self.probes = tuple(searchable if table.key else searchable[:1])

    @property
    def is_indexed(self) -> bool:
        """Whether the servers find rows by their probes without reading all."""
        return bool(self.probes) and all(
            flow.origin.key[:1] in [(flow.slots[name],) for name in self.probes] for flow, _ in self.sources
        )

    @property
    def range_column(self) -> str | None:
        """One that both sides have an index on, and sort alike."""
        for name in self.probes:
            mine = self.on_target(name)
            order, family = self.side.order(mine), self.side.family(mine)
            if self.side.table.key[:1] == (mine.name,) and all(
                side.table.key[:1] == (column.name,) and (side.family(column), side.order(column)) == (family, order)
                for side, column in self.on_sources(name)
            ):
                return name
        return None

    @property
    def servers_can_checksum(self) -> bool:
        def hashes_alike(side: Side, column: Column, mine: Column) -> bool:
            families = {side.family(column), self.side.family(mine)}
            is_alike = column.dialect == mine.dialect and families in ({Family.INTEGER}, {Family.TEXT})
            return is_alike or is_same_type(column, mine)

        return not (self.soft_delete or any(flow.stages for flow, _ in self.sources)) and all(
            hashes_alike(side, column, self.on_target(name))
            for name in self.compared
            for side, column in self.on_sources(name)
        )

    def source_checksum(self, scope: Scope) -> tuple[int, int]:
        found = [
            side.checksum(
                replace(flow.selection, columns=tuple(flow.slots[name] for name in self.compared)),
                _renamed(scope, dict(flow.slots)),
            )
            for flow, side in self.sources
        ]
        return sum(count for count, _ in found), sum(total for _, total in found)

    def target_checksum(self, scope: Scope) -> tuple[int, int]:
        names = dict(self.comparable.names)
        return self.side.checksum(Selection(tuple(names[name] for name in self.compared)), _renamed(scope, names))

    def source_rows(self, scope: Scope) -> Iterator[Seen]:
        for flow, side in self.sources:
            for batch in side.read(flow.selection, _renamed(scope, dict(flow.slots))):
                if len((rows := batch_through(flow, batch)).kinds):
                    texts = {name: self.spellings[name].of_source(rows.columns[name]) for name in self.compared}
                    yield self._seen(rows.columns, texts)

    def target_rows(self, scope: Scope) -> Iterator[Seen]:
        names = dict(self.comparable.names)
        for batch in self.side.read(Selection(tuple(names.values())), _renamed(scope, names)):
            values = {name: batch[spelled] for name, spelled in names.items()}
            if self.soft_delete:
                marks = self.spellings[self.soft_delete].as_given(values[self.soft_delete]).fill_null(constant("f"))
                present = np.flatnonzero(numpy_mask(pc.equal(marks, constant("f"))))
                values = {name: take(column, present) for name, column in values.items()}
            if len(values[self.compared[0]]):
                yield self._seen(values, {name: self.spellings[name].of_target(values[name]) for name in self.compared})

    def _seen(self, values: dict[str, Any], texts: dict[str, Text]) -> Seen:
        columns, count = {name: text_hashes(column) for name, column in texts.items()}, len(texts[self.compared[0]])
        hashes = combined(columns.values(), count)
        identities = combined((columns[name] for name in self.table.key), count) if self.table.key else hashes
        return Seen(Entries(identities, hashes, {name: as_text(values[name]) for name in self.probes}), values, texts)

    def _is_searchable(self, name: str) -> bool:
        """Whether either side's values can be looked up on the other."""
        mine, theirs = self.on_target(name), self.on_sources(name)
        families = {self.side.family(mine), *(side.family(column) for side, column in theirs)}
        is_same = all(is_same_type(column, mine) for _, column in theirs) and Family.OTHER not in families
        return bool(theirs) and (is_same or families in ({Family.INTEGER}, {Family.BYTES}) or families <= _TEXTS)


def label(target: Target) -> str:
    names = list(dict.fromkeys(flow.origin.full_name for flow in target.flows))
    return names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")


def unverifiable(target: Target, reason: str) -> TableFault:
    return TableFault(f"{label(target)} cannot be verified, because {reason}.", "Name the other tables with --tables.")


def _unrepeatable(target: Target, flow: Flow, follows: bool) -> set[str]:
    """The columns whose values reading the source again would not give."""
    for stage in flow.stages:
        if follows and (stage.step.to_inserts or stage.step.dropped_kinds):
            raise unverifiable(target, f"{stage.label} makes its target a record of changes, not a copy")
    if unsteady := flow.volatile_filter:
        raise unverifiable(target, f"{unsteady.label} may keep other rows each time")
    slots = flow.volatile_slots
    return {name for name, slot in flow.slots.items() if slot in slots}


def _renamed(scope: Scope, names: dict[str, str]) -> Scope:
    if isinstance(scope, Range):
        return replace(scope, column=names[scope.column])
    return scope and Among(tuple(names[name] for name in scope.columns), scope.values)
