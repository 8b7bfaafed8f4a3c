"""Storage in MySQL's or MariaDB's table `_seaway_checkpoints`."""

from collections.abc import Mapping

from seaway.connectors.mysql import sql
from seaway.connectors.mysql.server import Server, ServerOptions
from seaway.errors import BadInput
from seaway.settings import Settings
from seaway.storage.table import Session, TableStore

_NAME = "_seaway_checkpoints"


class MySqlStore(TableStore):
    def __init__(self, url: str, options: Mapping[str, str], settings: Settings) -> None:
        super().__init__(options)
        self._server = Server(ServerOptions.parse({"url": url, **options}, "checkpoint_storage"), settings, "target")
        if not self._server.database:
            raise BadInput("checkpoint_storage names no database.", "Write mysql://user@host:3306/database.")
        self.table = sql.name(self._server.database, _NAME)

    def connect(self) -> Session:
        return self._server.connect()

    def create(self, session: Session) -> None:
        named = f"TABLE_SCHEMA = {sql.literal(self._server.database)} AND TABLE_NAME = '{_NAME}'"
        if not session.rows(f"SELECT 1 FROM information_schema.TABLES WHERE {named}"):
            columns = "path varbinary(700) PRIMARY KEY, contents longblob NOT NULL"
            session.run(f"CREATE TABLE IF NOT EXISTS {self.table} ({columns}) ENGINE = InnoDB")

    def literal(self, text: str) -> str:
        return sql.literal(text)

    def upsert(self, path: str, contents: bytes) -> str:
        return f"REPLACE INTO {self.table} VALUES ({path}, {sql.literal(contents)})"

    def name_from(self, place: int) -> str:
        return f"CONVERT(SUBSTRING_INDEX(SUBSTRING(path, {place}), '/', 1) USING utf8mb4) COLLATE utf8mb4_bin"
