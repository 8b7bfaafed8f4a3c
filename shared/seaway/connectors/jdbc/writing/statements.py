"""The statements that staged rows are bound to. An upsert is an UPDATE, then an INSERT of what it missed."""

import re
from collections.abc import Sequence

from seaway.connectors.jdbc.catalog import find
from seaway.connectors.jdbc.engine import Statement, Step
from seaway.connectors.jdbc.writing.orders import Action, Order, Partial
from seaway.connectors.jdbc.writing.target import Shape, Target
from seaway.errors import BadInput
from seaway.jobs.placeholders import fill_placeholders
from seaway.model.tables import TableSchema

# Strings, quoted names, comments and casts are matched only so that nothing inside them is.
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/|::|(\?)|(?<!\w):([^\W\d]\w*)""", re.DOTALL)


def users_statement(query: str, table: TableSchema) -> Statement:
    names = [column.name for column in table.carried]
    by_name: list[int] = []
    marks = 0

    def parameter(match: re.Match[str]) -> str:
        nonlocal marks
        marks += match[1] is not None
        if match[2] is None:
            return match[0]
        by_name.append(names.index(table.column(find(match[2], names) or match[2]).name))
        return "?"

    sql = _TOKEN.sub(parameter, fill_placeholders(query, table, others_stay=True)).strip().rstrip(";")
    if marks and by_name:
        raise BadInput("The sink's `query` has both ? and :name.", "Use one of them.")
    if not by_name and marks != len(names):
        raise BadInput(
            f"The sink's `query` has {marks} ?, and {table.full_name} has {len(names)} columns.",
            "Give a ? for each column, or pick columns with :name.",
        )
    return Statement(sql, tuple(by_name or range(marks)))


class Generated:
    def __init__(self, target: Target, shape: Shape) -> None:
        self._table, self._dialect, self._label = target.sql_name, target.catalog.dialect, str(target.name)
        self._sources = list(shape.columns)
        self._names = [target.catalog.quote(column.name) for column in shape.columns.values()]
        self._all = tuple(range(len(self._names)))
        self._key = tuple(self._sources.index(name) for name in shape.key)

    def steps(self, order: Order, inserts_replace: bool, updates_replace: bool) -> list[Step]:
        marks = ", ".join("?" * len(self._names))
        insert = Statement(f"INSERT INTO {self._table} ({', '.join(self._names)}) VALUES ({marks})", self._all)
        upsert = Step(insert)
        if self._key:
            values = [place for place in self._all if place not in self._key]
            upsert = Step(self._update(values, self._key), insert, self._key)
        steps = {
            Action.INSERT: upsert if inserts_replace else Step(insert),
            Action.UPDATE: upsert if updates_replace else Step(insert),
            Action.DELETE: Step(self._delete()),
        }
        return [*(steps[action] for action in Action), *(self._partial(p, order.exact) for p in order.partials)]

    def _update(self, written: Sequence[int], key_from: Sequence[int]) -> Statement:
        written = written or self._key[:1]
        assignments = ", ".join(f"{self._names[place]} = ?" for place in written)
        return Statement(f"UPDATE {self._table} SET {assignments} WHERE {self._by_key()}", (*written, *key_from))

    def _partial(self, partial: Partial, exact: bool) -> Step:
        kept = [place for place in self._all if self._sources[place] not in partial.left_out]
        written = [place for place in kept if partial.moves or place not in self._key]
        old_key = range(len(self._all), len(self._all) + len(self._key))
        missing = f"{self._label} lacks a row whose update does not carry {partial.left_out[0]}"
        return Step(self._update(written, old_key), if_missing=missing if exact else "")

    def _delete(self) -> Statement:
        if self._key:
            return Statement(f"DELETE FROM {self._table} WHERE {self._by_key()}", self._key)
        match = " AND ".join(f"{name} {self._dialect.null_safe_equals} ?" for name in self._names)
        return Statement(self._dialect.delete_one.format(table=self._table, match=match), self._all)

    def _by_key(self) -> str:
        return " AND ".join(f"{self._names[place]} = ?" for place in self._key)
