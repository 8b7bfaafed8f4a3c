"""Transforms that leave out, rename, merge or filter the tables of a whole database, by patterns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator

from seaway.errors import BadInput
from seaway.jobs.options import Options, TextList, named
from seaway.jobs.patterns import glob_parts, matches
from seaway.model.base import digest
from seaway.model.tables import TableSchema
from seaway.transforms.protocols import Step, unchanged
from seaway.transforms.sql.transform import Sql, SqlOptions

_MAX_STARS = 4


class MapTablesOptions(Options):
    excluded: TextList = named("exclude", default=(), description="Patterns of tables to leave out.")
    renames: TextList = named(
        "rename",
        default=(),
        description="`pattern=name`; the first match applies. Each `*` in the name repeats one of the pattern. "
        "Tables that get the same name are merged.",
    )


class MapTables:
    options_model = MapTablesOptions

    def __init__(self, options: MapTablesOptions) -> None:
        self._excluded = options.excluded
        self._renames = [_split(rule, "=", "orders_*=orders") for rule in options.renames]
        for pattern, name in self._renames:
            if not name.count("*") <= pattern.count("*") <= _MAX_STARS or name.count(".") > 1:
                raise BadInput(
                    f"{pattern[:100]!r} cannot be renamed to {name[:100]!r}.",
                    f"Write table or schema.table, with no more `*` than the pattern, which may have {_MAX_STARS}.",
                )

    def bind(self, table: TableSchema) -> list[Step]:
        if any(matches(table, pattern) for pattern in self._excluded):
            return []
        found = next(((pattern, name) for pattern, name in self._renames if matches(table, pattern)), None)
        return [unchanged(_renamed(table, *found) if found else table)]

    def idle_rules(self, tables: Sequence[TableSchema]) -> list[str]:
        return [f"{old}={new}" for old, new in self._renames if not any(matches(table, old) for table in tables)]


def _renamed(table: TableSchema, pattern: str, name: str) -> TableSchema:
    regex = "(.*?)".join(glob_parts(pattern))
    spellings = (table.name, table.full_name, table.path)[min(pattern.count("."), 2) :]
    found = next(filter(None, (re.fullmatch(regex, text, re.IGNORECASE | re.DOTALL) for text in spellings)), None)
    # The last stars pair up, so that `shard_*.*=*` keeps the table's name.
    stars = list(found.groups() if found else ())[pattern.count("*") - name.count("*") :]
    *namespace, new = (re.sub(r"\*", lambda _: stars.pop(0) if stars else "", part) for part in name.split("."))
    if not new:
        raise BadInput(f"The table {table.full_name} would have no name.", "Change the rule that renames it.")
    if namespace or "." in pattern:
        return table.but(database="", namespace="".join(namespace), name=new)
    return table.but(name=new)


class FilterRowsOptions(Options):
    rules: Annotated[tuple[str, ...], BeforeValidator(lambda rules: [rules] if isinstance(rules, str) else rules)] = (
        named("where", min_length=1, description="`pattern: condition`, in the SQL of the Sql transform.")
    )


class FilterRows:
    options_model = FilterRowsOptions

    def __init__(self, options: FilterRowsOptions) -> None:
        self._rules = [_split(rule, ":", "orders: total > 0") for rule in options.rules]
        for _, condition in self._rules:
            _query([condition])

    def bind(self, table: TableSchema) -> list[Step]:
        if not (conditions := [condition for pattern, condition in self._rules if matches(table, pattern)]):
            return [unchanged(table)]
        return [replace(step, recipe=digest("where", conditions)) for step in _query(conditions).bind(table)]

    def idle_rules(self, tables: Sequence[TableSchema]) -> list[str]:
        return [f"{old}: {test}" for old, test in self._rules if not any(matches(table, old) for table in tables)]


def _query(conditions: Sequence[str]) -> Sql:
    where = " AND ".join(f"({condition}\n)" for condition in conditions)
    return Sql(SqlOptions.parse({"query": f"SELECT * FROM dual WHERE {where}"}, "FilterRows transform"))


def _split(rule: str, mark: str, example: str) -> tuple[str, str]:
    pattern, _, rest = (part.strip() for part in rule.partition(mark))
    if not pattern or not rest:
        raise BadInput(f"The rule {rule[:200]!r} is malformed.", f"Write one like {example!r}.")
    return pattern, rest
