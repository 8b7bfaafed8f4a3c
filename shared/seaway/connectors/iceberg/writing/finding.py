"""Finds rows by the values of some columns, and removes them by their positions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyiceberg.types import NestedField

from seaway.changes.arrays import Indices, arrow_numbers, ranks, take
from seaway.connectors.iceberg.contents import Contents, Live
from seaway.connectors.iceberg.writing.data_files import NewFiles
from seaway.rows.text_form import as_text
from seaway.values.columns import numbers, pc, valid


class Sought:
    """Rows that are looked for. Equal ones share a code."""

    def __init__(self, fields: Sequence[NestedField], columns: Mapping[str, Any]) -> None:
        self.fields, self._first = fields, columns[fields[0].name]
        self._distinct = [pc.unique(_hashable(columns[field.name])) for field in fields]
        self._pairs: list[Any] = []  # For each later column, the combinations with those before it.
        self.codes = self._codes([columns[field.name] for field in fields])[1]

    def matches(self, contents: Contents) -> Iterator[tuple[Live, Indices, Indices, Indices]]:
        """For each file that has any: their positions, their codes, and the positions that are deleted already."""
        for live in filter(self._may_be_in, list(contents.files.values())):
            parts = [(start, *self._codes(batch.columns)) for start, batch in contents.stored_rows(live, self.fields)]
            if any(len(rows) for _, rows, _ in parts):
                positions, deleted = np.concatenate([start + rows for start, rows, _ in parts]), contents.deleted(live)
                if (alive := ~np.isin(positions, deleted)).any():
                    yield live, positions[alive], np.concatenate([codes for *_, codes in parts])[alive], deleted

    def _codes(self, columns: Sequence[Any]) -> tuple[Indices, Indices]:
        """The rows that are sought, and their codes."""
        rows, codes = np.arange(len(columns[0])), np.zeros(len(columns[0]), np.int64)
        for place, (values, distinct) in enumerate(zip(columns, self._distinct, strict=True)):
            found = pc.index_in(_hashable(take(values, rows) if place else values), distinct)
            if place:
                pairs = arrow_numbers(codes * len(distinct) + numbers(found), valid(found))
                self._pairs += [pc.unique(pairs)] if len(self._pairs) < place else []
                found = pc.index_in(pairs, self._pairs[place - 1])
            rows, codes = rows[valid(found)], numbers(found)[valid(found)]
        return rows, codes

    def _may_be_in(self, live: Live) -> bool:
        field, values = self.fields[0], self._first
        bounds = [(found or {}).get(field.field_id) for found in (live.file.lower_bounds, live.file.upper_bounds)]
        if None in bounds or values.null_count or str(field.field_type) not in ("int", "long", "string"):
            return True
        # A file may be older than the column's promotion from int.
        low, high = map(_text if values.type == pa.string() else _integer, bounds)
        return bool(pc.any(pc.and_(pc.greater_equal(values, low), pc.less_equal(values, high))).as_py())


def remove(contents: Contents, sought: Sought, writer: NewFiles, counted: bool) -> Indices:
    """Each sought row removes one equal row if `counted`, else all. Returns the sought rows that may remove more."""
    wanted = np.bincount(sought.codes)
    for live, positions, codes, deleted in sought.matches(contents) if len(wanted) else ():
        if counted:
            chosen = ranks(codes) < wanted[codes]
            positions, wanted = positions[chosen], wanted - np.bincount(codes[chosen], minlength=len(wanted))
        path, gone = live.file.file_path, np.union1d(positions, deleted)
        if len(gone) == live.file.record_count:
            del contents.files[path]
        elif len(positions):  # The new delete file holds all of them, so the file's earlier ones can go.
            contents.files[path] = Live(live.file, (writer.write_deletes(live.file, gone), *_shared(live)))
    return np.flatnonzero(ranks(sought.codes) < wanted[sought.codes])


def look_up(contents: Contents, sought: Sought, fields: Sequence[NestedField]) -> Iterator[tuple[Indices, Any]]:
    """These fields of the rows that are found, with their codes."""
    for live, positions, codes, _ in sought.matches(contents):
        yield codes, pa.Table.from_batches(contents.chosen_rows(live, fields, positions, wanted=True))


def _shared(live: Live) -> list[Any]:
    """Another engine's delete files may cover several data files."""
    own = live.file.file_path.encode()
    return [f for f in live.deletes if not (own in (f.lower_bounds or {}).values() and own in f.upper_bounds.values())]


def _hashable(values: Any) -> Any:
    return as_text(values) if pa.types.is_nested(values.type) else values


def _text(raw: Any) -> str:
    return str(raw, "utf-8")


def _integer(raw: Any) -> int:
    return int.from_bytes(raw, "little", signed=True)
