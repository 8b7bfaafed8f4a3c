"""Which tables and statements of a server's log go into the cache."""

from collections.abc import Sequence
from typing import Any

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.binlog import events, stream
from seaway.connectors.mysql.binlog.queries import LoggedStatement, session_of
from seaway.connectors.mysql.catalog import is_own
from seaway.connectors.mysql.ddl.statements import Kind, classify
from seaway.connectors.mysql.ddl.tokens import Session
from seaway.connectors.mysql.server import Server
from seaway.connectors.mysql.table_kinds import table_id
from seaway.connectors.protocols import LogSource
from seaway.model.tables import TableSchema

_REMEMBERED = 100_000
_CONVERTED_BYTES = 1 << 20


class Choice:
    def __init__(self, server: Server) -> None:
        self._server = server
        self.session = Session()  # What all sessions of the server have in common.
        self.sources: Sequence[LogSource] = ()
        self.maps: dict[bytes, bytes] = {}  # What `table_map` has answered.
        self._wanted: dict[tuple[str, str], bool] = {}
        self._writes_others: dict[tuple[str, str], bool] = {}
        self._charsets: dict[int, str] = {}

    def serve(self, sources: Sequence[LogSource]) -> None:
        self.sources = list(sources)
        self.maps.clear()
        self._wanted.clear()

    def table_map(self, description: bytes) -> bytes:
        """From a table map without its number and flags. Returns it with zeros for those, or nothing if unwanted."""
        if len(self.maps) > _REMEMBERED:
            self.serve(self.sources)
        body = bytes(8) + description
        self.maps[description] = body if self._wants(events.table_name(body)) else b""
        return self.maps[description]

    def statement(self, event: bytes, raw: bytes) -> LoggedStatement | None:
        session, collation = session_of(event, self.session)
        text = self._text(raw, collation)
        kind, tables = classify(text, session)
        if kind is not Kind.DML:
            self._writes_others.clear()
        elif tables and any("\ufffd" in "".join(name) or self._reaches_further(name) for name in tables):
            tables = None
        wanted = None if tables is None else sorted(filter(self._wants, tables))
        if kind is Kind.OTHER or wanted == []:
            return None
        return LoggedStatement(kind, wanted, "" if kind is Kind.DML else text, session, any(event[28:30]))

    def _wants(self, name: tuple[str, str]) -> bool:
        if name not in self._wanted:
            bare = TableSchema(id=table_id(*name), database=name[0], name=name[1], columns=())
            self._wanted[name] = not is_own(*name) and any(source.matching([bare]) for source in self.sources)
        return self._wanted[name]

    def _reaches_further(self, name: tuple[str, str]) -> bool:
        """Whether a statement on it may write tables that it does not name."""
        if name not in self._writes_others:
            database, table = map(sql.literal, name)
            self._writes_others[name] = bool(
                self._ask(
                    f"""SELECT EXISTS (SELECT 1 FROM information_schema.tables
                        WHERE table_schema = {database} AND table_name = {table} AND table_type = 'VIEW')
                    OR EXISTS (SELECT 1 FROM information_schema.triggers
                        WHERE event_object_schema = {database} AND event_object_table = {table})"""
                )
            )
        return self._writes_others[name]

    def _text(self, raw: bytes, collation: int) -> str:
        if raw.isascii():
            return raw.decode()
        if collation not in self._charsets:
            found = self._ask(f"SELECT character_set_name FROM information_schema.collations WHERE id = {collation}")
            self._charsets[collation] = found or "utf8mb4"  # MariaDB lists no ids for its newer Unicode collations.
        charset = self._charsets[collation]
        if charset.startswith(("utf8", "binary")):
            return raw.decode(errors="replace")
        converted = None
        if len(raw) <= _CONVERTED_BYTES:  # Python's tables differ from the server's.
            converted = self._ask(f"SELECT CONVERT(CONVERT(X'{raw.hex()}' USING {charset}) USING utf8mb4)")
        return converted or raw.decode("ascii", errors="replace")

    def _ask(self, query: str) -> Any:
        with self._server.borrow() as connection, connection.deadline(stream.SILENCE_S):
            return connection.value(query)
