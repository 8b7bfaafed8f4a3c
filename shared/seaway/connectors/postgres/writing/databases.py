"""The databases that a sink writes to. Each has a ledger of its own."""

from seaway.connectors.postgres import sql
from seaway.connectors.postgres.connection import Connection
from seaway.connectors.postgres.server import Server
from seaway.connectors.postgres.sink_options import JdbcSinkOptions
from seaway.connectors.postgres.writing import naming
from seaway.errors import BadInput, NeedsOperator, Transient
from seaway.jobs.placeholders import fill_placeholders
from seaway.model.tables import TableSchema
from seaway.settings import Settings


class Databases:
    """With a placeholder in `database`, they become known as the planner asks for each table's destination."""

    def __init__(self, options: JdbcSinkOptions, settings: Settings) -> None:
        self._options, self._settings = options, settings
        self._template = "" if options.query else options.database
        self.of_url = Server(options, settings, "target")
        self._servers: dict[str, Server] = {}
        if "${" not in self._template:
            self._named(self._template)

    @property
    def known(self) -> list[Server]:
        return list(self._servers.values())

    def of(self, table: TableSchema) -> Server:
        return self._named(fill_placeholders(self._template, table))

    def is_to_be_created(self, server: Server) -> bool:
        """A database that only the URL names is more likely mistyped than wanted."""
        if not self._template or not self._options.creates:
            return False
        try:
            with server.borrow():
                return False
        except Transient as error:
            if f'database "{server.database}" does not exist' not in error.cause:
                raise
            return True

    def check_can_create(self, server: Server) -> None:
        with self._beside(server) as connection:
            if not connection.value("SELECT rolcreatedb OR rolsuper FROM pg_roles WHERE rolname = current_user"):
                raise BadInput(
                    f"The target has no database {server.database}, and {server.user} may not create it.",
                    f"Run on the target: CREATE DATABASE {sql.name(server.database)} OWNER {sql.name(server.user)};",
                )

    def create(self, server: Server) -> None:
        with self._beside(server) as connection:
            try:
                connection.run(f"CREATE DATABASE {sql.name(server.database)}")
            except NeedsOperator:  # Another writer may have been first.
                if not connection.value(f"SELECT true FROM pg_database WHERE datname = {sql.literal(server.database)}"):
                    raise

    def _beside(self, server: Server) -> Connection:
        if self.of_url.database != server.database and not self.is_to_be_created(self.of_url):
            return self.of_url.connect()
        return Server(self._options, self._settings, "target", "postgres").connect()

    def _named(self, name: str) -> Server:
        name = naming.checked(name) if name else self.of_url.database
        if name not in self._servers:
            self._servers[name] = Server(self._options, self._settings, "target", name)
        return self._servers[name]
