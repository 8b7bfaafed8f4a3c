"""One spelling for each value of a target column, whichever side it was read from."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from seaway.changes.arrays import Text, text_bytes
from seaway.errors import TableFault
from seaway.model.datatypes import FLOATS, INTEGERS, Kind
from seaway.model.tables import Column
from seaway.rows.arrow_types import arrow_type
from seaway.rows.text_form import as_text, constant, joined
from seaway.verify.protocols import Comparable, Family

_EXACT_NUMBERS = (*INTEGERS, Kind.DECIMAL)
_MOMENTS = (Kind.TIMESTAMP, Kind.INSTANT)
_ALIKE = (_EXACT_NUMBERS, _MOMENTS, FLOATS, (Kind.DATE,), (Kind.TIME,), (Kind.BYTES,))
_REFUSED = "\0refused: "


def is_same_type(one: Column, other: Column) -> bool:
    return bool(one.native_type) and (one.dialect, one.native_type) == (other.dialect, other.native_type)


class Spelling:
    def __init__(self, comparable: Comparable, given: Column) -> None:
        self._comparable, self._given = comparable, given
        self._column = comparable.side.table.column(comparable.names[given.name])
        self._kind, self._family = self._column.data_type.kind, comparable.side.family(self._column)
        self._is_same = is_same_type(given, self._column)
        is_alike = any(self._kind in kinds and given.data_type.kind in kinds for kinds in _ALIKE)
        is_kept = self._is_same or is_alike or self._family in (Family.TEXT, Family.PADDED)
        self._is_parsed = not is_kept or self._column.native_type == "json"

    def of_source(self, values: Any) -> Text:
        """A value that the target would refuse gets a spelling that none of the target's has."""
        try:
            texts = self._comparable.stored(self._given.name, values)
            return self.of_target(self._comparable.side.respelled(self._column, texts) if self._is_parsed else texts)
        except (TableFault, pa.ArrowInvalid):
            if len(values) == 1:
                return joined(_REFUSED, as_text(values))
            half = len(values) // 2
            return pa.concat_arrays([self.of_source(values[:half]), self.of_source(values[half:])])

    def of_target(self, values: Any) -> Text:
        if self._kind in FLOATS:
            texts = values.cast(arrow_type(self._column.data_type)).cast(pa.string())
            if self._column.dialect == "mysql":  # MariaDB has no negative zero.
                texts = pc.if_else(pc.equal(texts, constant("-0")), constant("0"), texts)
            return texts
        texts = as_text(values)
        if self._family is Family.PADDED:
            return pc.utf8_rtrim(texts, " ")
        if self._kind in _MOMENTS:
            return _without_idle_zeros(pc.replace_substring(texts, "+00", ""))
        if self._family is Family.TIME or (self._kind in _EXACT_NUMBERS and not self._is_same):
            return _without_idle_zeros(texts)
        return texts

    def as_given(self, values: Any) -> Text:
        """From the target's values to ones that the sink turns into them, so that their rows can be deleted."""
        texts, kind = as_text(values), self._given.data_type.kind
        if kind is Kind.BOOLEAN and self._kind is not Kind.BOOLEAN:
            return pc.if_else(pc.match_substring_regex(texts, "^[1t]"), constant("t"), constant("f"))
        return joined(texts, "+00") if (kind, self._kind) == (Kind.INSTANT, Kind.TIMESTAMP) else texts


def _without_idle_zeros(texts: Text) -> Text:
    if b"." not in text_bytes(texts):
        return texts
    return pc.if_else(pc.match_substring(texts, "."), pc.ascii_rtrim(pc.ascii_rtrim(texts, "0"), "."), texts)
