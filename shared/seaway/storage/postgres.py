"""Storage in PostgreSQL's table `_seaway.checkpoints`."""

from collections.abc import Mapping

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.server import Server, ServerOptions
from seaway.connectors.postgres.writing.ledger import create_own_tables
from seaway.settings import Settings
from seaway.storage.table import Session, TableStore


class PostgresStore(TableStore):
    table = "_seaway.checkpoints"

    def __init__(self, url: str, options: Mapping[str, str], settings: Settings) -> None:
        super().__init__(options)
        self._server = Server(ServerOptions.parse({"url": url, **options}, "checkpoint_storage"), settings, "target")

    def connect(self) -> Session:
        return self._server.connect()

    def create(self, session: Session) -> None:
        if session.rows(f"SELECT to_regclass('{self.table}') IS NULL")[0][0]:
            assert isinstance(session, Connection)
            columns = 'path text COLLATE "C" PRIMARY KEY, contents bytea NOT NULL'
            create_own_tables(session, f"CREATE TABLE IF NOT EXISTS {self.table} ({columns});")

    def literal(self, text: str) -> str:
        return sql.literal(text)

    def upsert(self, path: str, contents: bytes) -> str:
        return f"""INSERT INTO {self.table} VALUES ({path}, '\\x{contents.hex()}')
            ON CONFLICT (path) DO UPDATE SET contents = excluded.contents"""

    def name_from(self, place: int) -> str:
        return f"split_part(substr(path, {place}), '/', 1)"
