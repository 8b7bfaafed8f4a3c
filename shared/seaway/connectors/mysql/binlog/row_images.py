"""Decodes the rows events of one table: one column of all rows at a time, by offsets into one buffer."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from seaway.changes.arrays import Indices, Mask, Text, take
from seaway.changes.batch import Op
from seaway.connectors.mysql.binlog.fields import Field, fields_of
from seaway.connectors.mysql.binlog.json_diffs import edited
from seaway.connectors.mysql.binlog.log_bytes import LogBytes, Unreadable
from seaway.connectors.mysql.binlog.number_values import UnknownLabel
from seaway.connectors.mysql.binlog.row_events import LOG_WHOLE_ROWS, Images, find_images
from seaway.connectors.mysql.binlog.table_map import mismatch
from seaway.connectors.mysql.column_kinds import base_type, details_of
from seaway.errors import TableFault
from seaway.model.tables import Column, TableSchema
from seaway.values.columns import choose, patched, picked

_DAMAGE = (IndexError, ValueError, zlib.error)
_COPY_AGAIN = "Copy the table again. If this comes back, upgrade Seaway."


@dataclass(frozen=True)
class Rows:
    """`before`, `after` and `unchanged` are a ChangeBatch's."""

    ops: npt.NDArray[np.uint8]
    events: Indices  # For each row, which of the events holds it.
    before: dict[str, Text]
    after: dict[str, Text]
    unchanged: dict[str, Mask]
    whole_old_rows: bool = True


@dataclass(frozen=True)
class _Cells:
    """One column of all images."""

    field: Field
    starts: Indices
    ends: Indices
    has_value: Mask
    is_held: Mask | None  # None if every image has the column.
    is_edit: Mask | None


def decode_rows(
    data: bytes,
    starts: Indices,
    ends: Indices,
    event_types: npt.NDArray[np.uint8],
    table_map: bytes,
    table: TableSchema,
) -> Rows:
    """Events are given by their bodies, without header and checksum. Raises Mismatch if the map is not the table's."""
    try:
        fields = fields_of(bytes(8) + table_map[8:], table)
        bounds = np.asarray(starts, np.int64), np.asarray(ends, np.int64)
        images = find_images(LogBytes(data), *bounds, event_types, fields)
        return _Changes(images, table, dict(_cells(images, fields))).rows()
    except _DAMAGE as error:
        reason, fix = (error.reason, error.fix) if isinstance(error, Unreadable) else ("is damaged", "")
        raise TableFault(f"A row of {table.full_name} in the log {reason}.", fix or _COPY_AGAIN) from error


def _cells(images: Images, fields: Sequence[Field]) -> Iterator[tuple[str, _Cells]]:
    log, columns, flags = images.log, images.columns, images.starts
    at = flags + ((len(fields) if columns is None else columns.sum(axis=0)) + 7) // 8
    bits, json_columns = np.zeros_like(at), 0
    for number, field in enumerate(fields):
        is_held = is_edit = None
        if columns is None:
            if number % 8 == 0:
                nulls = log.bytes.take(flags + number // 8)
            has_value = nulls & 1 << number % 8 == 0
        else:
            is_held = columns[number]
            has_value = is_held & (log.bytes.take(flags + (bits >> 3)) >> (bits & 7) & 1 == 0)
            bits += is_held
        if field.is_json and images.json_flags is not None:
            marks = log.bytes.take(images.json_flags + json_columns // 8) >> json_columns % 8 & 1
            is_edit, json_columns = has_value & (images.json_flags > 0) & (marks == 1), json_columns + 1
        starts, at = at, at + has_value * field.width
        if field.is_counted:
            starts, at = at, at + has_value * log.little(starts, field.width)
        if field.column:
            yield field.column.name, _Cells(field, starts, at, has_value, is_held, is_edit)


class _Side:
    """The old or the new rows of all changes."""

    def __init__(self, present: Mask, first_image: int) -> None:
        self.present, self.count, self._first = present, int(np.count_nonzero(present)), first_image
        self.images = np.maximum(first_image + np.cumsum(present) - 1, 0)  # Another stands in where there is none.

    def lacks(self, is_held: Mask) -> Mask:
        lacking: Mask = self.present & ~is_held[self.images]
        return lacking

    def of(self, values: Text, has_value: Mask) -> Text:
        if not self.count:
            return pa.nulls(len(self.present), pa.string())
        if self.count < len(self.present) or len(values) < len(has_value):
            return _chosen(values, has_value, self.images, self.present)
        return values if len(values) == self.count else pa.concat_arrays([values.slice(self._first, self.count)])


class _Changes:
    def __init__(self, images: Images, table: TableSchema, cells: dict[str, _Cells]) -> None:
        self._images, self._table, self._cells = images, table, cells
        self._new = _Side(images.ops != Op.DELETE, 0)
        self._old = _Side(images.ops != Op.INSERT, self._new.count)
        self._is_new = np.arange(len(images.starts)) < self._new.count

    def rows(self) -> Rows:
        table, before, after, unchanged, whole_old_rows = self._table, {}, {}, {}, True
        for column in table.carried:
            name, cells = column.name, self._cells[column.name]
            is_identity = table.full_images or name in table.key
            wanted = cells.has_value if cells.is_edit is None else cells.has_value & ~cells.is_edit
            if not is_identity and cells.is_held is None and cells.is_edit is None:
                wanted = wanted & self._is_new
            values = self._texts(name, wanted)
            if is_identity:
                before[name] = self._old.of(values, wanted)
            if cells.is_held is None:
                after[name] = self._new.of(values, wanted)
            else:
                new_lacks, old_lacks = self._new.lacks(cells.is_held), self._old.lacks(cells.is_held)
                after[name] = self._completed(column, values, wanted, new_lacks)
                if (left_out := new_lacks & old_lacks).any():
                    unchanged[name] = left_out
                if is_identity and old_lacks.any():
                    if name in table.key or not table.key:
                        raise TableFault(f"The log left out the old {table.full_name}.{name}.", LOG_WHOLE_ROWS)
                    whole_old_rows = False
            if cells.is_edit is not None and cells.is_edit.any():
                is_edit = self._new.present & cells.is_edit[self._new.images]
                old = picked(self._old.of(values, wanted), is_edit)
                after[name] = patched(after[name], is_edit, self._texts(name, cells.is_edit, old))
        return Rows(self._images.ops, self._images.events, before, after, unchanged, whole_old_rows)

    def _completed(self, column: Column, values: Text, has_value: Mask, lacks: Mask) -> Text:
        """New values. What an update lacks is in its old row, if anywhere, and what an insert lacks is the default."""
        images = np.where(lacks & self._old.present, self._old.images, self._new.images)
        found = _chosen(values, has_value, images, self._new.present)
        defaulted = lacks & ~self._old.present
        default = self._default(column) if defaulted.any() else None
        return found if default is None else choose(defaulted, default, found)

    def _texts(self, name: str, wanted: Mask, edited_from: Text = None) -> Text:
        cells, log = self._cells[name], self._images.log
        bounds = [cells.starts, cells.ends] if cells.field.is_counted else [cells.starts]
        bounds = bounds if wanted.all() else [places[wanted] for places in bounds]
        if not len(bounds[0]):
            return pa.nulls(0, pa.string())
        try:
            if edited_from is not None:
                return edited(log, bounds[0], bounds[1], edited_from)
            return cells.field.texts(log, *bounds)
        except UnknownLabel as error:
            raise mismatch(self._table, f"its column {name} {error.reason}") from None
        except Unreadable as error:
            index = None if name in self._table.key else error.index
            row = "" if index is None else self._row_name(int(np.flatnonzero(wanted)[index]))
            raise TableFault(f"{self._table.full_name}.{name} {error.reason}{row}.", error.fix or _COPY_AGAIN) from None

    def _row_name(self, image: int) -> str:
        parts = []
        for name in self._table.key:
            has_value, chosen = self._cells[name].has_value, image
            if not has_value[image] and self._is_new[image]:
                chosen = int(self._old.images[np.flatnonzero(self._new.present)[image]])
            values = self._texts(name, has_value & (np.arange(len(has_value)) == chosen))
            parts += [f"{name} = {value[:200]}" for value in values.to_pylist()]
        return f", in the row with {', '.join(parts)}" if parts else ""

    def _default(self, column: Column) -> str | None:
        """What an insert that leaves the column out gives it."""
        if column.default is not None and isinstance(default := json.loads(column.default), str | None):
            return default
        if column.default is None and not details_of(column).get("default"):
            if column.nullable:
                return None
            if base_type(column.native_type) == "enum":
                return column.labels[0]
        raise TableFault(
            f"The log left {self._table.full_name}.{column.name} out of a new row, and its default is no constant.",
            LOG_WHOLE_ROWS,
        )


def _chosen(values: Text, has_value: Mask, images: Indices, present: Mask) -> Text:
    """The values of these images, given those of the images that have one."""
    if not len(values):
        return pa.nulls(len(images), pa.string())
    if len(values) < len(has_value):
        images, present = (np.cumsum(has_value) - 1)[images], present & has_value[images]
    return take(values, images, present)
