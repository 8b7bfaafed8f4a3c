"""Turns frames into each table's change batches and changes of schema, in the order of the log."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from seaway.changes.arrays import Indices
from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.mysql.binlog import events, packer
from seaway.connectors.mysql.binlog.frame_entries import Entries
from seaway.connectors.mysql.binlog.positions import Cut, Position
from seaway.connectors.mysql.binlog.queries import LoggedStatement
from seaway.connectors.mysql.binlog.row_images import decode_rows
from seaway.connectors.mysql.binlog.table_map import Mismatch
from seaway.connectors.mysql.ddl.effects import effect
from seaway.connectors.mysql.ddl.statements import Kind
from seaway.connectors.mysql.table_kinds import table_id
from seaway.errors import NeedsOperator, TableFault
from seaway.model.evolution import SchemaChange
from seaway.model.frames import Frame
from seaway.model.tables import TableSchema

_ROW_BITS = 28  # An ordinal is an event's, then the row's in that event.
Item = ChangeBatch | SchemaChange | TableFault


def decode_frames(
    frames: Sequence[Frame], tables: Mapping[str, TableSchema], cuts: Mapping[str, str], stops_at: str | None = None
) -> Iterator[tuple[str, Item]]:
    frames = [frame for frame in frames if frame.raw_bytes]
    if not frames:
        return
    entries = Entries(frames)
    chosen = np.arange(len(entries.starts))
    if stops_at:
        before_stop = entries.held_by(Cut(Position.parse(stops_at)), chosen)
        if before_stop is None:
            raise NeedsOperator(
                "Another server has taken over from the one whose log has the job's stop position.",
                "Start a new job, with a stop position on this server.",
            )
        chosen = chosen[before_stop]
    for key, own in _by_table(entries, chosen, tables).items():
        for item in _items(entries, own, tables[key], Cut.parse(cuts.get(key, ""))):
            yield key, item


def _by_table(entries: Entries, chosen: Indices, tables: Mapping[str, TableSchema]) -> dict[str, Indices]:
    chosen = chosen[np.argsort(entries.map_numbers[chosen], kind="stable")]
    statements, *of_maps = np.split(chosen, np.searchsorted(entries.map_numbers[chosen], range(1, len(entries.maps))))
    parts: dict[str, list[Indices]] = defaultdict(list)
    for table_map, own in zip(list(entries.maps)[1:], of_maps, strict=True):
        parts[table_id(*events.table_name(table_map))].append(own)
    for entry in statements:
        named = _statement(entries, entry).tables
        for key in tables if named is None else [table_id(*name) for name in named]:
            parts[key].append(np.array([entry]))
    return {key: np.sort(np.concatenate(own)) for key, own in parts.items() if key in tables}


def _items(entries: Entries, own: Indices, table: TableSchema, cut: Cut) -> Iterator[Item]:
    held = entries.held_by(cut, own)
    if held is None:
        yield SchemaChange.reload("another server has taken over, and its log cannot be matched with the copy")
        return
    own = own[~held]
    numbers = entries.map_numbers[own]
    edges = np.flatnonzero((np.diff(numbers) != 0) | (numbers[1:] == packer.STATEMENT)) + 1
    for run in np.split(own, edges) if len(own) else ():
        is_statement = entries.map_numbers[run[0]] == packer.STATEMENT
        item = _effect(entries, run, table) if is_statement else _changes(entries, run, table)
        if isinstance(item, SchemaChange):
            yield item.but(cut=str(Cut(cut.position, int(entries.commits[run[0]]))))
        elif item is not None:
            yield item
        if isinstance(item, SchemaChange | TableFault):
            return


def _statement(entries: Entries, entry: int) -> LoggedStatement:
    return LoggedStatement.decoded(entries.data[entries.starts[entry] : entries.ends[entry]])


def _effect(entries: Entries, run: Indices, table: TableSchema) -> Item | None:
    statement = _statement(entries, run[0])
    found = Kind.DML if statement.kind is Kind.DML else effect(statement.text, statement.session, table)
    if statement.failed and found not in (None, Kind.DML):
        return SchemaChange.reload("a statement on it failed half-way")
    if found is Kind.TRUNCATE:
        nulls = {column.name: pa.nulls(1, pa.string()) for column in table.carried}
        before = {name: nulls[name] for name in (nulls if table.full_images else table.key) if name in nulls}
        return ChangeBatch(np.array([Op.TRUNCATE], np.uint8), *_whereabouts(entries, run), before, nulls, {})
    if isinstance(found, Kind):
        wrote = "wrote" if statement.tables else "may have written"
        return TableFault(
            f"{table.full_name} is paused, because a statement that {wrote} it was logged as text, without its rows.",
            "Make every session use binlog_format=ROW, then run `seaway resync` on the job.",
        )
    return found


def _changes(entries: Entries, run: Indices, table: TableSchema) -> Item | None:
    starts, table_map = entries.starts[run], entries.table_map(run[0])
    kinds = np.frombuffer(entries.data, np.uint8)[starts + 4]
    try:
        rows = decode_rows(entries.data, starts + events.HEADER_BYTES, entries.ends[run], kinds, table_map, table)
    except Mismatch as mismatch:
        return SchemaChange.reload(mismatch.reason)
    except TableFault as fault:
        return fault
    if not len(rows.ops):
        return None
    commits, ordinals, places, times_us = _whereabouts(entries, run[rows.events])
    ordinals += np.arange(len(ordinals)) - np.searchsorted(rows.events, np.arange(len(run)))[rows.events]
    return ChangeBatch(
        rows.ops, commits, ordinals, places, times_us, rows.before, rows.after, rows.unchanged, rows.whole_old_rows
    )


def _whereabouts(entries: Entries, chosen: Indices) -> tuple[Indices, Indices, Indices, Indices]:
    ordinals = entries.ordinals[chosen] << _ROW_BITS
    return entries.commits[chosen], ordinals, entries.places[chosen], entries.times_us[chosen]
