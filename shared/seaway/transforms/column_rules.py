"""Transforms that keep columns of a whole database from its target: they leave them out, or hash them."""

import hmac
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from seaway.errors import BadInput
from seaway.jobs.options import Options, TextList, named
from seaway.jobs.patterns import is_glob, matches
from seaway.model.base import digest
from seaway.model.tables import Column, TableSchema
from seaway.rows.text_form import as_text
from seaway.transforms.protocols import Computed, Given, Step, unchanged
from seaway.transforms.steps import extension, projection

_HASH_LENGTH = 64


class ColumnRules(Options):
    rules: TextList = named(
        "columns", min_length=1, description="`table.column`, where the table may be a pattern. `column` is in any."
    )

    def chosen(self, table: TableSchema) -> list[str]:
        """A rule that names its table in full needs its column, which may otherwise pass under a new name."""
        found: dict[str, None] = {}
        for rule in self.rules:
            pattern, _, name = rule.rpartition(".")
            if matches(table, pattern or "*"):
                names = [column.name for column in table.columns if column.name.lower() == name.lower()]
                if not names and pattern and not is_glob(pattern):
                    table.column(name)
                found |= dict.fromkeys(names)
        return list(found)

    def idle(self, tables: Sequence[TableSchema]) -> list[str]:
        alone = ((rule, self.model_copy(update={"rules": (rule,)})) for rule in self.rules)
        return [rule for rule, only in alone if not any(map(only.chosen, tables))]


class DropColumns:
    options_model = ColumnRules

    def __init__(self, options: ColumnRules) -> None:
        self._options, self.idle_rules = options, options.idle

    def bind(self, table: TableSchema) -> list[Step]:
        dropped = self._options.chosen(table)
        if lost := [name for name in dropped if name in table.key]:
            raise BadInput(f"{table.full_name}.{lost[0]} is part of the key.", "Keep it, or hash it instead.")
        kept = [(column.name, column.name) for column in table.columns if column.name not in dropped]
        return [replace(projection(table, kept), recipe=digest("drop", sorted(dropped)))]


class HashOptions(ColumnRules):
    secret: str = named(
        "secret", min_length=8, description="The HMAC's key. Without it, nobody can test a guess against a hash."
    )


class HashColumns:
    options_model = HashOptions

    def __init__(self, options: HashOptions) -> None:
        self._options, self.idle_rules, self._key = options, options.idle, options.secret.encode()

    def bind(self, table: TableSchema) -> list[Step]:
        if not (names := self._options.chosen(table)):
            return [unchanged(table)]
        columns = [Column(name=name, length=_HASH_LENGTH, nullable=table.column(name).nullable) for name in names]
        step = extension(
            table,
            columns,
            names,
            compute=self._compute,
            derived={name: name for name in names},
            recipe=self._hash(digest(sorted(names))),
        )
        return [step]

    def _compute(self, given: Given) -> Computed:
        return Computed({name: self._hashes(values) for name, values in given.columns.items()})

    def _hashes(self, values: Any) -> Any:
        """Arrow has no SHA-256, so each distinct value passes through Python."""
        distinct = as_text(values).dictionary_encode()
        hashes = pa.array([self._hash(text) for text in distinct.dictionary.to_pylist()], pa.string())
        return hashes.take(distinct.indices)

    def _hash(self, text: Any) -> str:
        return hmac.digest(self._key, text.encode(), "sha256").hex()
