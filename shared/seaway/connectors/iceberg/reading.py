"""The source's work on one table: its columns, where its reading starts and ends, and its rows."""

import json
from collections.abc import Iterator, Sequence
from typing import Literal

import pyarrow as pa
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.types import NestedField

from seaway.connectors.feeds import Portion
from seaway.connectors.iceberg import schemas
from seaway.connectors.iceberg.contents import Contents
from seaway.connectors.iceberg.history import History, Piece
from seaway.connectors.iceberg.options import TableBlock
from seaway.errors import BadInput, TableFault
from seaway.model.base import Record, digest
from seaway.model.evolution import ChangeKind, SchemaChange
from seaway.model.progress import Split
from seaway.model.tables import TableSchema
from seaway.rows.kinds import ROW_KIND

_PORTION_BYTES = 64 << 20


class Position(Record):
    format: Literal[1] = 1
    table_uuid: str
    read: int | None = None  # The last snapshot that is read whole.
    first: int | None = None  # The snapshot that a stream starts with, all rows of it.
    pieces: int = 0  # Of the next snapshot.


class TableReader:
    def __init__(self, table: Table, block: TableBlock, case_sensitive: bool) -> None:
        self._table, self._block, self._case_sensitive, self._history = table, block, case_sensitive, History(table)

    def described(self, place: int) -> TableSchema:
        schema, name, block = self._schema(), self._table.name(), self._block
        fields = list(schema.fields)
        if chosen := block.block and [column.name for column in block.block.table("").columns]:
            fold = str if self._case_sensitive else str.lower
            known = {fold(field.name): field for field in fields}
            if unknown := [wanted for wanted in chosen if fold(wanted) not in known]:
                raise BadInput(f"{self._history.label} has no column {unknown[0]!r}.", "Correct the `schema`.")
            fields = [known[fold(wanted)].model_copy(update={"name": wanted}) for wanted in chosen]
        names = {field.field_id: field.name for field in fields}
        key = (
            tuple(names[n] for n in schema.identifier_field_ids)
            if set(schema.identifier_field_ids) <= set(names)
            else ()
        )
        columns = tuple(map(schemas.column_of, fields))
        return TableSchema(
            id=".".join(name),
            namespace=".".join(name[:-1]),
            name=name[-1],
            columns=columns,
            key=key,
            primary_key=key,
            changelog=block.changelog,
            full_images=block.changelog,
            version=digest([(column.id, column.name, column.type) for column in columns], key),
            reading=str(place),
        )

    def check(self) -> None:
        for number in {self._block.start_id, self._block.end_id} - {None}:
            self._history.snapshot(number or 0)
        Contents(self._table, self._chosen() or self._table.current_snapshot())

    def splits(self, whole: bool) -> list[Split]:
        block, history = self._block, self._history
        if block.start_id is None and block.start_ms is None:
            last = self._chosen() or (
                history.snapshot(block.end_id) if block.end_id else self._table.current_snapshot()
            )
            pieces = history.pieces(None, last, False) if last else []
        else:
            old, pieces = self._before_start() if block.start_id is None else block.start_id, []
            end = history.snapshot(block.end_id).sequence_number if block.end_id else None
            for snapshot in history.after(old):
                if end is None or (snapshot.sequence_number or 0) <= end:
                    pieces, old = pieces + history.pieces(old, snapshot, block.changelog), snapshot.snapshot_id
        is_ordered = any(piece.kind for piece in pieces) or whole
        return [_split(number, part) for number, part in enumerate([pieces] if is_ordered else [[p] for p in pieces])]

    def first_position(self, anew: bool) -> Position:
        block, line = self._block, self._history.line
        position = Position(table_uuid=str(self._table.metadata.table_uuid))
        if anew or block.strategy == "TABLE_SCAN_THEN_INCREMENTAL":
            return position.but(first=line[-1].snapshot_id if line else None)
        if block.strategy == "FROM_SNAPSHOT_TIMESTAMP":
            return position.but(read=self._before_start())
        if block.strategy == "FROM_EARLIEST_SNAPSHOT" or not line:
            return position
        start = self._history.snapshot(block.start_id or 0) if block.strategy == "FROM_SNAPSHOT_ID" else line[-1]
        is_oldest = start.parent_snapshot_id not in [snapshot.snapshot_id for snapshot in line]
        return position.but(first=start.snapshot_id) if is_oldest else position.but(read=start.parent_snapshot_id)

    def portion_after(self, known: TableSchema, position: Position) -> Portion | None:
        history, start, taken = self._history, position, list[Piece]()
        if position.table_uuid != str(self._table.metadata.table_uuid):
            raise TableFault(f"{history.label} has been made anew.", "Run `seaway resync` on the job.")
        if (found := self.described(int(known.reading))).version != known.version:
            return Portion([], position.model_dump_json(), change=_change(known, found))
        first = [history.snapshot(position.first)] if position.first is not None else []
        for snapshot in first + history.after(position.first if first else position.read):
            pieces = history.pieces(position.read, snapshot, self._block.changelog)
            may_cut = not any(piece.kind for piece in pieces)  # An update's two halves stay together.
            for count, piece in enumerate(pieces[position.pieces :], position.pieces):
                if (may_cut or not count) and sum(other.size for other in taken) >= _PORTION_BYTES:
                    position = position.but(pieces=count, first=snapshot.snapshot_id if position.read is None else None)
                    return Portion([_split(0, taken)], position.model_dump_json(), has_more=True)
                taken.append(piece)
            position = position.but(read=snapshot.snapshot_id, first=None, pieces=0)
        return Portion([_split(0, taken)], position.model_dump_json()) if position != start else None

    def rows(self, known: TableSchema, bounds: str, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        fields = [self._field(known, name) for name in names]
        for piece in (Piece(*found) for found in json.loads(bounds)):
            for batch in self._history.rows(piece, fields):
                kinds = pa.repeat(pa.scalar(piece.kind, pa.uint8()), len(batch))
                yield batch.append_column(ROW_KIND, kinds) if known.changelog else batch

    def _field(self, known: TableSchema, name: str) -> NestedField:
        """As it was when the table was described."""
        column = known.column(name)
        for field in (field for schema in self._table.metadata.schemas[::-1] for field in schema.fields):
            if field.field_id == column.id and str(schemas.type_of(field.field_type)) == column.type:
                return field.model_copy(update={"name": name, "required": False})
        raise TableFault(f"{self._history.label} no longer has the column {name}.", "Run the job again.")

    def _chosen(self) -> Snapshot | None:
        block = self._block
        if block.snapshot_ms is not None:
            return self._history.at(block.snapshot_ms)
        return None if block.snapshot_id is None else self._history.snapshot(block.snapshot_id)

    def _schema(self) -> Schema:
        chosen = self._chosen()
        return (
            self._table.schemas()[chosen.schema_id] if chosen and chosen.schema_id is not None else self._table.schema()
        )

    def _before_start(self) -> int | None:
        earlier = [s.snapshot_id for s in self._history.line if s.timestamp_ms < (self._block.start_ms or 0)]
        return earlier[-1] if earlier else None


def _split(number: int, pieces: Sequence[Piece]) -> Split:
    return Split(number=number, bounds=json.dumps(pieces), estimated_bytes=sum(piece.size for piece in pieces))


def _change(known: TableSchema, found: TableSchema) -> SchemaChange:
    old = {column.id: column for column in known.columns}
    differing = {(c.name, c.type) for c in known.columns} ^ {(c.name, c.type) for c in found.columns}
    return SchemaChange(
        kind=ChangeKind.ALTER,
        cause=f"{', '.join(sorted({name for name, _ in differing})) or 'its key or order'} changed",
        after=found,
        kept={column.name: old[column.id].name for column in found.columns if column.id in old},
        fills={column.name: None for column in found.columns if column.id not in old},
    )
