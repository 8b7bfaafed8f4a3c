"""Finds values that show a change of schema which no Relation message does: a null, or a new label."""

import re

import numpy as np
import pyarrow.compute as pc

from seaway.changes.arrays import Mask, Text, numpy_mask, text_between
from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.postgres.details import ColumnDetails
from seaway.model.tables import Column, TableSchema

_NEEDS_QUOTES = re.compile(r'[{},"\\ \t\n\r\v\f]|\A(null)?\Z', re.IGNORECASE)


def first_misfit(table: TableSchema, changes: ChangeBatch) -> tuple[int, Column] | None:
    found: tuple[int, Column] | None = None
    for column in table.carried:
        values, misfits = changes.after[column.name], None
        if not column.nullable and values.null_count:
            misfits = numpy_mask(pc.is_null(values)) & (changes.ops <= Op.UPDATE)
            misfits &= ~changes.unchanged.get(column.name, np.False_)
        if not column.built_in and (labels := _plain_labels(column)):
            unknown = _unknown(column, values, labels)
            misfits = unknown if misfits is None else misfits | unknown
        if misfits is not None and misfits.any() and (found is None or misfits.argmax() < found[0]):
            found = int(misfits.argmax()), column
    return found


def has_nested_types(table: TableSchema) -> bool:
    """Whether a label or a field can change where only the catalog shows it."""
    return any(
        not _plain_labels(column)
        and any(t.kind in ("enum", "composite") for t in ColumnDetails.of(column.details).types)
        for column in table.carried
        if not column.built_in
    )


def _plain_labels(column: Column) -> tuple[str, ...]:
    """Of a column that holds a label or an array of them."""
    if column.labels:
        return column.labels
    types = ColumnDetails.of(column.details).types
    depth = column.native_type.count("[]") + sum(
        each.definition.partition(" DEFAULT ")[0].count("[]") for each in types
    )
    return types[0].labels if types and depth < 2 and all(each.kind == "domain" for each in types[1:]) else ()


def _unknown(column: Column, values: Text, labels: tuple[str, ...]) -> Mask:
    ends = np.cumsum([0, *(len(label.encode()) for label in labels)])
    known = pc.or_(pc.is_null(values), pc.is_in(values, value_set=text_between("".join(labels).encode(), ends)))
    if not column.labels:
        items = "|".join("".join(f"\\x{{{ord(letter):x}}}" for letter in _as_item(label)) for label in labels)
        is_array = pc.match_substring_regex(values, rf"\A([\[\]:0-9-]+=)?[{{}}]+((NULL|{items})[{{}},]+)*\z")
        known = pc.or_kleene(known, is_array)
    return ~numpy_mask(known)


def _as_item(label: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", label) + '"' if _NEEDS_QUOTES.search(label) else label
