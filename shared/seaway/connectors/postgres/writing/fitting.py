"""Readies values for a column of another type. Only a policy of the job may change one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Mask, Text, numpy_mask, take, text_between
from seaway.changes.batch import ChangeBatch
from seaway.connectors.bad_rows import shown
from seaway.connectors.mysql.column_kinds import sizes
from seaway.connectors.postgres.sink_options import JdbcSinkOptions
from seaway.connectors.postgres.writing import replacing
from seaway.connectors.postgres.writing.column_types import (
    INTEGER_TYPES,
    has_invalid_dates,
    holds,
    is_native,
    type_for,
    without_length,
)
from seaway.connectors.postgres.writing.losses import first_changed
from seaway.connectors.postgres.writing.mysql_types import is_from_mysql
from seaway.connectors.postgres.writing.target import Target
from seaway.errors import BadValue
from seaway.model.datatypes import NESTED, Kind
from seaway.model.tables import Column, TableSchema
from seaway.rows.text_form import array_items, as_text, constant
from seaway.rows.typed import typed

_TEXT_TYPES = ("text", "character varying", "character", "bpchar")


def refusal(target: Target, column: str, value: str | None, reason: str, fix: str = "") -> BadValue:
    return BadValue(
        f"{target.name}.{column} cannot take the value {shown(value)}: {reason}.",
        fix or "Correct the value or the column's type, or convert it with a Sql transform. Then run the job again.",
    )


class Fitter:
    """`table` has the target's names. Does no I/O."""

    def __init__(self, options: JdbcSinkOptions, table: TableSchema, target: Target) -> None:
        self._options, self._table, self._target = options, table, target
        self.replaced = 0  # The values that a policy has changed.

    def fitted(self, column: Column, values: Any) -> Any:
        """Typed or text, as they came, unless they had to be looked at as text."""
        wanted = self._target.columns[column.name].base_type
        if is_native(column) and holds(wanted, column.native_type):
            return values
        values = _converted(values, column, self._table, wanted)
        if has_invalid_dates(column) and without_length(wanted) not in _TEXT_TYPES:
            values = self._with_valid_dates(column, values)
        elif values.type == pa.string() or column.data_type.kind in NESTED:
            values = self._without_nul(column, as_text(values), wanted == "jsonb")
        if wanted != type_for(column) or column.length:
            items, item = values, column
            if wanted.endswith("[]") and column.data_type.kind is Kind.ARRAY:
                items, item = _items(values), Column(name=column.name, type=str(column.data_type.items[0]))
            if (found := first_changed(items, item, wanted.removesuffix("[]"))) is not None:
                raise refusal(self._target, column.name, found, f"a {wanted} would round or cut it")
        return values

    def one_text(self, column: Column, text: str) -> str | None:
        values = text_between(encoded := text.encode(), np.array([0, len(encoded)]))
        found: str | None = as_text(self.fitted(column, values))[0].as_py()
        return found

    def changes(self, given: TableSchema, changes: ChangeBatch) -> ChangeBatch:
        """As text, under the target's names. `given` is the table as the changes name its columns."""
        columns = {old.name: new for old, new in zip(given.carried, self._table.carried, strict=True)}
        key = self._table.key

        def texts(image: Mapping[str, Any], every: bool) -> dict[str, Text]:
            wanted = {name: c for name, c in columns.items() if name in image and (every or c.name in key)}
            return {column.name: as_text(self.fitted(column, image[name])) for name, column in wanted.items()}

        # Only what finds the row counts of its old values, so an update can put a bad one right.
        counted, before = self.replaced, texts(changes.before, every=not key)
        self.replaced = counted
        unchanged = {columns[name].name: mask for name, mask in changes.unchanged.items()}
        return replace(changes, before=before, after=texts(changes.after, every=True), unchanged=unchanged)

    def _with_valid_dates(self, column: Column, values: Any) -> Any:
        if (found := replacing.invalid_dates(values)) is None:
            return values
        fix = "set the sink's invalid_dates = null" if self._options.invalid_dates == "error" else ""
        if self._target.columns[column.name].not_null:
            fix = fix or "let the target's column take NULL"
        self._count(column, values, found, "PostgreSQL has no such date", fix)
        return take(values, np.arange(len(values)), ~found)

    def _without_nul(self, column: Column, texts: Text, is_jsonb: bool) -> Text:
        if (found := replacing.with_nul(texts, is_jsonb)) is None:
            return texts
        policy = self._options.nul_characters
        fix = "set the sink's nul_characters to replace or strip" if policy == "error" else ""
        self._count(column, texts, found, "PostgreSQL's text cannot hold a NUL character", fix)
        return replacing.without_nul(texts, is_jsonb, replacing.REPLACEMENT if policy == "replace" else "")

    def _count(self, column: Column, values: Any, found: Mask, reason: str, fix: str) -> None:
        """Raises if there is a `fix` to make first. A changed key could be another row's."""
        if column.name in (*self._table.key, *self._table.primary_key):
            reason, fix = f"{reason}, and a key is never changed", "choose another type with column_types"
        if fix:
            value = as_text(values)[int(found.argmax())].as_py()
            raise refusal(
                self._target, column.name, value, reason, f"Correct the value, or {fix}, or set bad rows aside."
            )
        self.replaced += int(found.sum())


def _converted(values: Any, column: Column, table: TableSchema, wanted: str) -> Any:
    kind, bare = column.data_type.kind, without_length(wanted)
    if is_from_mysql(column) and column.native_type.startswith("bit(") and bare in ("bit", "bit varying"):
        return _bits(values, sizes(column.native_type)[0])
    if kind is Kind.BYTES and bare == "uuid":
        return pc.utf8_slice_codeunits(as_text(values), 2)
    if kind is Kind.ARRAY and bare in ("json", "jsonb") and column.data_type.items[0].kind not in NESTED:
        from seaway.values.json_write import to_json

        return to_json(typed(values, column, table))
    if kind is Kind.TEXT and bare == "bytea":
        return values.cast(pa.binary())
    if kind is Kind.BOOLEAN and bare in (*INTEGER_TYPES, "numeric", "bit", *_TEXT_TYPES):
        yes, no = ("true", "false") if bare in _TEXT_TYPES else ("1", "0")
        return pc.if_else(typed(values, column, table), constant(yes), constant(no))
    if kind in (Kind.DECIMAL, Kind.TEXT) and bare in INTEGER_TYPES:
        return pc.replace_substring_regex(as_text(values), r"^(\s*[+-]?\d+)\.0*\s*$", r"\1")
    return values


def _bits(numbers: Any, width: int) -> Text:
    whole = pc.coalesce(as_text(numbers), constant("0")).cast(pa.uint64())
    octets = np.frombuffer(whole.buffers()[1], np.uint64)[: len(whole)].astype(">u8").view(np.uint8)
    digits = np.unpackbits(octets).reshape(-1, 64)[:, 64 - width :] + ord("0")
    texts = text_between(digits.tobytes(), width * np.arange(len(whole) + 1))
    return take(texts, np.arange(len(whole)), numpy_mask(numbers.is_valid()))


def _items(arrays: Text) -> Text:
    try:
        return array_items(arrays).flatten()
    except pa.ArrowInvalid:  # Of several dimensions. Only the items' own text matters here.
        return pc.utf8_trim(pc.split_pattern(arrays, ",").flatten(), '{}"')
