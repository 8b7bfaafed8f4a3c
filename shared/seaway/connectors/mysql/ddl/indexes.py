"""Indexes and foreign keys, as a statement adds them. What is left out here is found in the catalog later."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from seaway.connectors.mysql.collations import character_bytes
from seaway.connectors.mysql.column_kinds import GEOMETRIES, as_details, base_type, details_of
from seaway.connectors.mysql.ddl.native_types import BLOB_BYTES, TEXT_BYTES
from seaway.connectors.mysql.ddl.tokens import InDoubt, Tokens
from seaway.connectors.mysql.table_kinds import PRIMARY, Part, make_foreign_key, make_index, parts_of, table_id
from seaway.model.tables import Column, Constraint

FOREIGN = "FOREIGN_KEY"
UNIQUE = "UNIQUE_KEY"
KINDS = ("UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR")

_LONGEST_KEY = 3072  # In bytes.
_RULES = ("CASCADE", "SET NULL", "SET DEFAULT", "NO ACTION", "RESTRICT")


def read_index(tokens: Tokens, name: str, kind: str) -> Constraint:
    """From after its name. `kind` is empty, or one of KINDS."""
    is_hash = tokens.take("USING BTREE", "USING HASH", "USING RTREE") == "USING HASH"
    parts = tokens.listed(lambda: _read_part(tokens))
    while not (tokens.at_clause_end or tokens.sees("PARTITION BY", "REMOVE PARTITIONING")):
        is_hash |= bool(tokens.sees("USING HASH"))
        tokens.skip()
    if kind == "UNIQUE":
        return make_index(name, parts, True, "hash" if is_hash and tokens.session.is_mariadb else "")
    return make_index(name, parts, kind=kind.lower())


def _read_part(tokens: Tokens) -> Part:
    if tokens.sees("("):
        part = Part(expression=tokens.group())
    else:
        part = Part(tokens.name(), tokens.listed(tokens.integer)[0] if tokens.sees("(") else 0)
    return replace(part, descending=tokens.take("ASC", "DESC") == "DESC")


def read_foreign_key(tokens: Tokens, name: str, database: str) -> Constraint:
    columns = tokens.listed(tokens.name)
    tokens.expect("REFERENCES")
    parent = table_id(*tokens.table(database))
    theirs = tokens.listed(tokens.name)
    tokens.take("MATCH FULL", "MATCH PARTIAL", "MATCH SIMPLE")
    rules = {"ON DELETE": "RESTRICT", "ON UPDATE": "RESTRICT"}
    while event := tokens.take(*rules):
        rules[event] = tokens.expect(*_RULES)
    return make_foreign_key(name, columns, parent, theirs, *rules.values())


def find(constraints: Sequence[Constraint], name: str, foreign: bool = False) -> Constraint | None:
    return next((c for c in constraints if c.name.lower() == name.lower() and (c.type == FOREIGN) == foreign), None)


def named(added: Constraint, others: Sequence[Constraint], table: str) -> Constraint:
    """With the name that the server gives it, if it has none."""
    if added.name:
        return added
    if added.type == FOREIGN:
        taken = [re.fullmatch(rf"{re.escape(table)}_ibfk_(\d+)", other.name) for other in others]
        return added.but(name=f"{table}_ibfk_{max((int(match[1]) for match in taken if match), default=0) + 1}")
    names = itertools.chain(added.columns[:1], (f"{added.columns[0]}_{number}" for number in itertools.count(2)))
    return added.but(name=next(name for name in names if not find(others, name) and name.upper() != PRIMARY))


def on_columns(constraint: Constraint, columns: Mapping[str, Column], own_id: str) -> Constraint | None:
    """`columns` has what became of each that stays, by the lower-case name that the constraint knows."""
    if constraint.type == FOREIGN:
        details = details_of(constraint)
        if details["parent"] == own_id:
            details["parent_columns"] = _names(details["parent_columns"], columns)
        return constraint.but(columns=_names(constraint.columns, columns), details=as_details(**details))
    if not constraint.columns:
        return constraint
    kind, is_unique = details_of(constraint).get("kind", ""), constraint.type == UNIQUE
    pairs = [(part, columns[part.column.lower()]) for part in parts_of(constraint) if part.column.lower() in columns]
    parts = [replace(p, column=c.name, length=0 if p.length == c.length else p.length) for p, c in pairs]
    if not kind and any(base_type(column.native_type) in GEOMETRIES for _, column in pairs):
        return None  # The server chooses its kind or its length.
    if not kind and sum(_bytes_of(*pair) for pair in pairs) > _LONGEST_KEY:
        if not is_unique:
            return None  # The server shortens it.
        kind = "hash"
    parts = [replace(part, descending=part.descending and not kind) for part in parts]
    return make_index(constraint.name, parts, is_unique, kind) if parts else None


def _names(names: Sequence[str], columns: Mapping[str, Column]) -> tuple[str, ...]:
    if not all(name.lower() in columns for name in names):
        raise InDoubt
    return tuple(columns[name.lower()].name for name in names)


def _bytes_of(part: Part, column: Column) -> int:
    if not part.length and base_type(column.native_type) in (*TEXT_BYTES, *BLOB_BYTES):
        return _LONGEST_KEY + 1
    return (part.length or column.length) * character_bytes(column.collation)
