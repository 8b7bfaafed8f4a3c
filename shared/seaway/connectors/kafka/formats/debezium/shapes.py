"""The table that a message's schema describes, and how that changes from one message to a later one."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seaway.connectors.kafka.formats.debezium.fields import Field, column_of, read_described
from seaway.model.base import digest
from seaway.model.datatypes import FLOATS, INTEGERS, Kind
from seaway.model.evolution import ChangeKind, SchemaChange
from seaway.model.tables import Column, TableSchema
from seaway.rows.text_form import as_text
from seaway.values.columns import constants
from seaway.values.json_index import JsonIndex

_OPENING, _BETWEEN = b'{"schema":', b',"payload":'
_KEPT = 64


@dataclass(frozen=True)
class Shape:
    fields: dict[str, Field]
    is_mysql: bool

    @classmethod
    def of(cls, schema: Any) -> "Shape | None":
        with contextlib.suppress(KeyError, TypeError, AttributeError, ValueError):
            parts = {part["field"]: part for part in schema["fields"]}
            origin = parts.get("source", {}).get("name", "")
            shape = cls({f["field"]: f for f in parts["after"]["fields"]}, "mysql" in origin or "mariadb" in origin)
            return shape if shape.columns else None
        return None

    @property
    def columns(self) -> list[Column]:
        return [column_of(field, self.is_mysql) for field in self.fields.values()]

    def change_of(self, table: TableSchema) -> SchemaChange | None:
        """A column that has gone stays, and is null from then on."""
        known = {column.name: column for column in table.columns}
        added = [column for column in self.columns if column.name not in known]
        wider = {c.name: c for c in self.columns if c.name in known and _is_wider(c, known[c.name])}
        if not added and not wider:
            return None
        columns = (*(known | wider).values(), *added)
        return SchemaChange(
            kind=ChangeKind.ALTER,
            cause=", ".join([*(f"{c.name} was added" for c in added), *(f"{name} was widened" for name in wider)]),
            after=table.but(columns=columns, version=version_of(columns)),
            kept={name: name for name in known},
            fills={column.name: self._default(column.name) for column in added},
        )

    def _default(self, name: str) -> str | None:
        index = JsonIndex(constants(json.dumps(self.fields[name].get("default"))))
        values = read_described(index, np.array(index.roots), self.fields[name], self.is_mysql).values
        found: str | None = as_text(values)[0].as_py()
        return found


def version_of(columns: Sequence[Column]) -> str:
    return digest([(column.name, column.type) for column in columns])


class Unwrapper:
    """Most of a message is its schema, which is as in the one before. So that is cut off unread."""

    def __init__(self) -> None:
        self._heads: dict[bytes, Shape | None] = {}
        self._last = b"\0"

    def unwrap(self, value: bytes | None) -> tuple[Shape | None, bytes | None]:
        """What is left may still be wrapped."""
        if value is None or not (value.startswith(self._last) or b'"schema"' in value):
            return None, value
        if value.endswith(b"}") and (value.startswith(self._last) or self._learn(value)):
            return self._heads[self._last], value[len(self._last) : -1]
        if value.startswith(b'{"before"'):
            return None, value
        with contextlib.suppress(ValueError, AttributeError, RecursionError):
            return self._known(json.dumps(json.loads(value).get("schema")).encode()), value
        return None, value

    def _learn(self, value: bytes) -> bool:
        head = value[: value.find(_BETWEEN) + len(_BETWEEN)]
        if not head.startswith(_OPENING) or not head.endswith(_BETWEEN):
            return False
        try:
            self._heads[head] = self._known(head[len(_OPENING) : -len(_BETWEEN)])
        except (ValueError, RecursionError):
            return False
        self._last = head
        return True

    def _known(self, schema: bytes) -> Shape | None:
        if schema not in self._heads:
            if len(self._heads) > _KEPT:
                self._heads, self._last = {}, b"\0"
            self._heads[schema] = Shape.of(json.loads(schema))
        return self._heads[schema]


def _is_wider(new: Column, old: Column) -> bool:
    one, other = new.data_type, old.data_type
    if one.kind is other.kind is Kind.DECIMAL:
        holds = one.scale >= other.scale and one.precision - one.scale >= other.precision - other.scale
        return not old.unbounded and (new.unbounded or (holds and one != other))
    orders: list[Sequence[Kind]] = [INTEGERS, FLOATS]
    return any({one.kind, other.kind} <= set(o) and o.index(one.kind) > o.index(other.kind) for o in orders)
