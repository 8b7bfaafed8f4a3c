"""A logged statement as the cache holds it, and the session in which it ran."""

import json
from typing import NamedTuple

from seaway.connectors.mysql.binlog import events
from seaway.connectors.mysql.ddl.statements import Kind
from seaway.connectors.mysql.ddl.tokens import Session

_FLAGS, _SQL_MODE, _CHARSET, _EXPLICIT_TIMESTAMPS = 0, 1, 4, 16
_TIME_ZONE, _CATALOG, _INVOKER, _DATABASES = 5, 6, 11, 12
_SIZES = {_FLAGS: 4, _SQL_MODE: 8, 3: 4, _CHARSET: 6, 7: 2, 8: 2, 9: 8, 10: 4, 13: 3, _EXPLICIT_TIMESTAMPS: 1}
_TOO_MANY_DATABASES = 254
_THREAD_SPECIFIC, _MARIADB_EXPLICIT_TIMESTAMPS = 4, 1 << 24


class LoggedStatement(NamedTuple):
    kind: Kind
    tables: list[tuple[str, str]] | None  # None: any table.
    text: str  # Empty for one that writes rows, since it holds their values.
    session: Session
    failed: bool  # It ended with an error, after it had changed something.

    @property
    def alters(self) -> bool:
        return self.kind is Kind.DDL

    def encoded(self) -> bytes:
        return json.dumps([self.kind.value, self.tables, self.text, self.session._asdict(), self.failed]).encode()

    @classmethod
    def decoded(cls, data: bytes) -> "LoggedStatement":
        kind, tables, text, session, failed = json.loads(data)
        return cls(Kind(kind), tables and [tuple(name) for name in tables], text, Session(**session), failed)


def session_of(event: bytes, server: Session) -> tuple[Session, int]:
    """Also returns the id of the collation in which the client wrote."""
    start = events.HEADER_BYTES + (26 if event[4] == events.LOAD_QUERY else 13)
    end = start + int.from_bytes(event[30:32], "little")
    variables = _variables(event[start:end])
    if server.is_mariadb:
        explicit_timestamps = variables.get(_FLAGS, 0) & _MARIADB_EXPLICIT_TIMESTAMPS
    else:
        explicit_timestamps = variables.get(_EXPLICIT_TIMESTAMPS, 1)
    session = server._replace(
        database=event[end : end + event[27]].decode(),
        sql_mode=variables.get(_SQL_MODE, 0),
        thread_specific=bool(event[17] & _THREAD_SPECIFIC),
        explicit_timestamps=bool(explicit_timestamps),
    )
    return session, variables.get(_CHARSET, 0) & 0xFFFF


def _variables(data: bytes) -> dict[int, int]:
    """The server writes newer ones last, so all that matter here come before the first that is unknown."""
    found, at = {}, 0
    while at < len(data):
        code, at = data[at], at + 1
        if code in _SIZES:
            found[code], at = int.from_bytes(data[at : at + _SIZES[code]], "little"), at + _SIZES[code]
        elif code in (_TIME_ZONE, _CATALOG, _INVOKER):
            for _ in range(1 + (code == _INVOKER)):
                at += 1 + data[at]
        elif code == _DATABASES:
            count, at = data[at], at + 1
            for _ in range(0 if count == _TOO_MANY_DATABASES else count):
                at = data.index(0, at) + 1
        else:
            break
    return found
