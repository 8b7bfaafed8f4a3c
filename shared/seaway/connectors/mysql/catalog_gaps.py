"""Asks a table itself for what information_schema gets wrong.

That shows a character of four bytes as `?`, cuts binary defaults short, and rounds those of a FLOAT.
MySQL also shows a TIMESTAMP's default in the zone of the session that has set it.
"""

from __future__ import annotations

import contextlib
import functools
import re
from typing import TYPE_CHECKING, Any

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.column_kinds import BINARIES, base_type, labels_in, unescaped
from seaway.connectors.mysql.failures import AFTER_DDL, Rejected
from seaway.errors import Transient

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection

_WIDE_CHARSETS = ("utf8mb4", "utf16", "utf32", "gb18030", "binary")
_TOKEN = re.compile(r"(?s)(_\w+)?'((?:[^'\\]|\\.)*)'|`[^`]*`")
_RULE = "(CASCADE|SET NULL|SET DEFAULT|NO ACTION|RESTRICT)"


def mysql_expression(shown: str) -> str:
    """MySQL escapes it once too often, and shows each byte as a character."""

    def mended(token: re.Match[str]) -> str:
        if token[0].isascii() or max(token[0]) > "\xff":
            return token[0]
        if token[1] is None or token[1].startswith("_utf8"):
            with contextlib.suppress(UnicodeDecodeError):
                return token[0].encode("latin1").decode()
        return f"{token[1]} X'{unescaped(token[2]).encode('latin1').hex()}'" if token[1] else token[0]

    return _TOKEN.sub(mended, re.sub(r"(?s)\\.", lambda escape: unescaped(escape[0]), shown))


class Gaps:
    def __init__(self, connection: Connection, database: str, name: str) -> None:
        self._connection, self._table = connection, sql.name(database, name)
        self.database, self.name, self.flavour = database, name, connection.flavour

    def labels(self, column: str, column_type: str, collation: str) -> tuple[str, ...] | None:
        """None if they are in doubt, and the user may not create the temporary table that would tell."""
        shown = labels_in(column_type)
        doubtful = [place for place, label in enumerate(shown) if "?" in label]
        if not doubtful or not (collation or "binary").startswith(_WIDE_CHARSETS):
            return shown
        numbers = [1 << place if base_type(column_type) == "set" else place + 1 for place in doubtful]
        name, scratch = sql.name(column), sql.name(self.database, "_seaway_labels")
        if self.flavour == "mariadb":
            steps = "".join(f"SET label = {number}; SELECT CONVERT(label USING utf8mb4);" for number in numbers)
            found = self._ask(f"BEGIN NOT ATOMIC DECLARE label TYPE OF {self._table}.{name}; {steps} END")
        else:
            found = self._ask(
                f"""CREATE TEMPORARY TABLE {scratch} (place INT PRIMARY KEY DEFAULT 0)
                    SELECT {name} label FROM {self._table} LIMIT 0;
                INSERT INTO {scratch} VALUES {", ".join(map(str, enumerate(numbers)))};
                SELECT CONVERT(label USING utf8mb4) FROM {scratch} ORDER BY place; DROP TEMPORARY TABLE {scratch}"""
            )
        true = dict(zip(doubtful, (label for (label,) in found), strict=False))
        return tuple(true.get(place, label) for place, label in enumerate(shown)) if found else None

    def default(self, column: str, column_type: str, shown: str) -> str | bytes:
        base, value = base_type(column_type), f"DEFAULT({sql.name(column)})"
        if base == "bit":
            return str(int(shown[2:-1] or "0", 2))
        if base == "float" and float(shown):
            value = f"CAST({value} AS DOUBLE)"
        elif base not in BINARIES and "?" not in shown and (base, self.flavour) != ("timestamp", "mysql"):
            return shown
        if self.flavour == "mariadb":
            one_row = f"(SELECT {sql.name(column)} FROM {self._table} LIMIT 1) few RIGHT JOIN (SELECT 1) one ON TRUE"
            found = self._ask(f"SELECT {value} FROM {one_row}")
        else:  # Counting gives a row where the table has none.
            found = self._ask(f"SELECT {value} FROM {self._table} LIMIT 1")
            found = found or self._ask(f"SELECT {value}, COUNT(*) FROM {self._table}")
        if found and found[0][0] is not None:
            exact: str | bytes = found[0][0]
            return exact
        if base not in BINARIES:
            return shown
        return bytes.fromhex(shown[2:]) if self.flavour == "mysql" else shown.encode()

    def mariadb_expression(self, column: str, shown: str) -> str:
        if "????" not in shown:
            return shown
        wanted = re.sub(r"(\\\?){4}", lambda _: r"(?:\?{4}|[^\x00-\uffff])", re.escape(shown))
        found = re.search(rf"(?m)^  {re.escape(sql.name(column))} .*?({wanted})", self._definition)
        return found[1] if found else shown

    def rules(self, foreign_key: str) -> tuple[str, str]:
        """On delete and on update. MariaDB lists them only for a user who may do more than read."""
        line = re.search(rf"(?m)^  CONSTRAINT {re.escape(sql.name(foreign_key))} FOREIGN KEY .*", self._definition)
        clauses = line[0].rpartition("`")[2] if line else ""
        delete, update = (re.search(f"ON {event} {_RULE}", clauses) for event in ("DELETE", "UPDATE"))
        return delete[1] if delete else "RESTRICT", update[1] if update else "RESTRICT"

    @functools.cached_property
    def _definition(self) -> str:
        self._connection.run("SET character_set_results = binary")  # It holds binary defaults as they are.
        try:
            found = self._ask(f"SHOW CREATE TABLE {self._table}")
        finally:
            self._connection.run("SET character_set_results = utf8mb4")
        return str(found[0][1].decode(errors="replace")) if found else ""

    def _ask(self, statements: str) -> list[Any]:
        """The rows of all of them, or none if they are refused. One such table must not hide all others."""
        try:
            with self._connection.blaming(f"{self.database}.{self.name}"):
                return [row for rows in self._connection.results(statements) for row in rows]
        except Rejected as error:
            if error.code in AFTER_DDL:
                raise Transient(f"{self.database}.{self.name} was altered while it was looked up.") from None
            return []
