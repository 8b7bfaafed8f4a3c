"""Decodes frames into each table's changes, up to the first change of its schema."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from seaway.changes.arrays import Indices
from seaway.changes.batch import ChangeBatch
from seaway.connectors.postgres.details import Evidence
from seaway.connectors.postgres.wal import evolution
from seaway.connectors.postgres.wal.cuts import extended, held_by
from seaway.connectors.postgres.wal.differences import columns_changed
from seaway.connectors.postgres.wal.evolution import LaterCatalog
from seaway.connectors.postgres.wal.messages import Messages
from seaway.connectors.postgres.wal.misfits import first_misfit, has_nested_types
from seaway.connectors.postgres.wal.relations import Relation
from seaway.errors import TableFault
from seaway.model.evolution import SchemaChange
from seaway.model.frames import Frame
from seaway.model.tables import TableSchema


def decode_frames(
    frames: Sequence[Frame], tables: Mapping[str, TableSchema], cuts: Mapping[str, str], catalog: LaterCatalog
) -> Iterator[tuple[str, ChangeBatch | SchemaChange | TableFault]]:
    stopped = set()
    for run, schemas in _runs_of_one_schema(frames):
        messages = Messages(run)
        for table_id, relation in schemas.items():
            if table_id not in tables or table_id in stopped:
                continue
            try:
                for item in _TableRun(messages, tables[table_id], cuts.get(table_id, ""), catalog).items(relation):
                    if isinstance(item, SchemaChange):
                        stopped.add(table_id)
                    yield table_id, item
            except TableFault as fault:
                stopped.add(table_id)
                yield table_id, fault


def _runs_of_one_schema(frames: Sequence[Frame]) -> Iterator[tuple[list[Frame], dict[str, bytes]]]:
    run: list[Frame] = []
    schemas: dict[str, bytes] = {}
    for frame in frames:
        if any(schemas.get(table, relation) != relation for table, relation in frame.schemas.items()):
            yield run, schemas
            run, schemas = [], {}
        run.append(frame)
        schemas |= frame.schemas
    if run:
        yield run, schemas


class _TableRun:
    """One table's messages under one Relation message. Each step may find an earlier change, and end them there."""

    def __init__(self, messages: Messages, table: TableSchema, cut: str, catalog: LaterCatalog) -> None:
        self._messages, self._table, self._cut, self._catalog = messages, table, cut, catalog
        rows = messages.of_table(int(table.id))
        self._rows: Indices = rows[~held_by(cut, messages.transactions(rows), *messages.places(rows))] if cut else rows
        self._change: SchemaChange | None = None

    def items(self, relation_message: bytes) -> Iterator[ChangeBatch | SchemaChange]:
        self._end_at_description()
        columns = []
        if self._messages.are_rows(self._rows).any():
            relation = Relation.parse(relation_message)
            columns = [column.name for column in relation.columns]
            self._end_at_unknown_relation(relation)
        if len(self._rows):
            changes = self._messages.decode(self._rows, self._table, columns)
            self._end_at_misfit(changes)
            if len(self._rows):
                yield changes if len(changes) == len(self._rows) else changes.rows(np.arange(len(self._rows)))
        if self._change:
            yield self._change

    def _end_at_description(self) -> None:
        for place, description in self._messages.descriptions(self._rows):
            if change := evolution.at_description(self._table, description):
                self._end_at(place, change, is_the_change=True)
                break
        self._rows = self._messages.without_descriptions(self._rows)

    def _end_at_unknown_relation(self, relation: Relation) -> None:
        table, partitions = self._table, dict(self._messages.partitions(self._rows))
        known = Evidence.of(table.details).links if partitions else {}
        places = [place for place, partition in partitions.items() if partition not in known]
        places += [] if relation.fits(table) else [int(self._messages.are_rows(self._rows).argmax())]
        if places:
            place = min(places)
            found = self._catalog.table(table, self._transaction(place))
            self._end_at(place, evolution.at_relation(table, relation, partitions.get(place), found))

    def _end_at_misfit(self, changes: ChangeBatch) -> None:
        table = self._table
        if has_nested_types(table):
            types = self._catalog.types(table, self._transaction(-1))
            if change := evolution.with_new_labels(table, types, None):
                self._end_at(0, change)
                return
        if misfit := first_misfit(table, changes):
            place, column = misfit
            if changes.after[column.name][place].is_valid:
                transaction = self._transaction(place)
                change = evolution.with_new_labels(table, self._catalog.types(table, transaction), transaction)
                unknown = f"{columns_changed([column.name])}: a row has a label that cannot be placed"
                self._end_at(place, change or SchemaChange.reload(unknown))
            else:
                self._end_at(place, evolution.with_nulls_in(table, column.name))

    def _transaction(self, place: int) -> int:
        return int(self._messages.transactions(self._rows[[place]])[0])

    def _end_at(self, place: int, change: SchemaChange, is_the_change: bool = False) -> None:
        commits, ordinals = self._messages.places(self._rows[[place]])
        self._change = change.but(cut=extended(self._cut, int(commits[0]), int(ordinals[0]) - (not is_the_change)))
        self._rows = self._rows[:place]
