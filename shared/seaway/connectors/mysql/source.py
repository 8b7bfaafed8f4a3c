"""The `Jdbc` source, for MySQL and MariaDB: tables, views and queries, read without replication rights."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from seaway.connectors.mysql import catalog, choosing, queries, source_checks, sql, status
from seaway.connectors.mysql.reading import Reading, from_clause, reading_of
from seaway.connectors.mysql.rows import ExactRows, SplitRows
from seaway.connectors.mysql.server import Server
from seaway.connectors.mysql.snapshot import MySqlSnapshot
from seaway.connectors.mysql.source_options import MySqlSourceOptions, TableEntry
from seaway.connectors.mysql.splits import Bounds
from seaway.connectors.mysql.table_kinds import table_id
from seaway.connectors.protocols import Selection
from seaway.errors import BadInput
from seaway.jobs.patterns import TableIndex, select_tables
from seaway.model.progress import Split
from seaway.model.tables import TableSchema
from seaway.settings import Settings

if TYPE_CHECKING:
    from seaway.connectors.mysql.connection import Connection
    from seaway.verify.protocols import Side

_MORE_THAN_A_FILTER = re.compile(r"(?i)\b(limit|order\s+by|group\s+by|having|union)\b")


class TableReader:
    """What the batch source and the log source have in common."""

    is_local = idles = False
    catalogued = True

    def __init__(self, server: Server, split_rows: int | None, follows: bool) -> None:
        self._server, self._split_rows, self._follows = server, split_rows, follows
        self.endpoint, self.credentials = server.endpoint, server.credentials
        self.capped_endpoint = server.capped_endpoint
        self.snapshot_key = "" if follows else f"{server.credentials} {split_rows}"

    def tables(self) -> list[TableSchema]:
        return self.select(self.discover())

    def select(self, tables: Sequence[TableSchema]) -> list[TableSchema]:
        raise NotImplementedError

    def discover(self) -> list[TableSchema]:
        return self._discover(())

    def _discover(self, databases: Sequence[str]) -> list[TableSchema]:
        with self._server.borrow() as connection:
            source_checks.check_version(connection)
            return catalog.describe(connection, databases=databases)

    def check(self, tables: Sequence[TableSchema], source_id: str | None) -> set[str]:
        with self._server.borrow() as connection:
            source_checks.check_readable(connection, [table for table in tables if not reading_of(table).query])
            for table in (table for table in tables if table.reading):
                with queries.trying(table.full_name):
                    connection.run(f"SELECT 1 {from_clause(table)} LIMIT 0")
            mark = status.server_mark(connection)
        return {f"{mark}/{table_id(table.database, table.name)}" for table in tables}

    def snapshot(self) -> MySqlSnapshot:
        return MySqlSnapshot(self._server, self._split_rows, self._follows)

    def read_split(self, table: TableSchema, split: Split, token: str, storage: str, selection: Selection) -> SplitRows:
        """`storage` names the server that the copy began on, if it must stay there."""
        bounds = Bounds.model_validate_json(split.bounds)
        return (ExactRows if bounds.exact else SplitRows)(self._server.only(storage), table, bounds.where, selection)

    def side(self, table: TableSchema) -> Side:
        from seaway.connectors.mysql.comparing import MySqlSide

        return MySqlSide(self._server, table)


class MySqlSource(TableReader):
    options_model = MySqlSourceOptions

    def __init__(self, options: MySqlSourceOptions, settings: Settings) -> None:
        super().__init__(Server(options, settings, "source"), options.split_rows, follows=False)
        self._options, self._home = options, self._server.database
        self._entries: Sequence[TableEntry] = options.table_list or [options]
        self._where = queries.bare(options.where_condition)
        paths = [entry.table_path for entry in self._entries]
        self._is_at_home = not self._home or all("." not in p or p.startswith(f"{self._home}.") for p in paths)
        # A name may be a view's, or in another database.
        self.catalogued = not (self._where or options.table_list or options.table_path or options.query)

    def discover(self) -> list[TableSchema]:
        return self._discover([self._home] if self._home else ())

    def select(self, tables: Sequence[TableSchema]) -> list[TableSchema]:
        chosen = {table.id for entry in self._entries for table in self._named(entry, tables)}
        return [table for table in tables if table.id in chosen]

    def tables(self) -> list[TableSchema]:
        return self.tables_among(self.discover() if self._is_at_home else ())

    def tables_among(self, known: Sequence[TableSchema]) -> list[TableSchema]:
        known = TableIndex.of(known if self._is_at_home else self._discover(()))
        with self._server.borrow() as connection:
            each = [table for entry in self._entries for table in self._of_entry(connection, entry, known)]
        found = list({(table.id, table.reading): table for table in each}.values())
        if twice := [name for name, count in Counter(table.full_name for table in found).items() if count > 1]:
            raise BadInput(f"Two entries of `table_list` read {twice[0]}.", "Read it once, or in a second source.")
        return found

    def _of_entry(self, connection: Connection, entry: TableEntry, known: Sequence[TableSchema]) -> list[TableSchema]:
        view = queries.view_named(connection, entry.table_path, self._home)
        named = [view] if view else self._named(entry, known) if entry.table_path or not entry.query else []
        if entry.query:
            if len(named) > 1:
                raise BadInput(f"{entry.table_path!r} has a query, but matches several tables.", "Name one.")
            query = self._filtered(queries.bare(entry.query), self._bounds(entry))
            return [queries.described(connection, query, named[0] if named else None, self._home)]
        if view or _MORE_THAN_A_FILTER.search(self._where):
            selects = [f"SELECT {sql.names(c.name for c in t.columns) or '*'} FROM {sql.table_name(t)}" for t in named]
            pairs = zip(selects, named, strict=True)
            return [queries.described(connection, self._filtered(select), table, self._home) for select, table in pairs]
        reading = Reading(where=self._where[len("where") :]).model_dump_json() if self._where else ""
        return [table.but(reading=reading) for table in named]

    def _filtered(self, query: str, bounds: str = "") -> str:
        for clause in filter(None, (self._where, bounds)):
            query = f"SELECT * FROM ({query}\n) tmp {clause}"
        return query

    def _bounds(self, entry: TableEntry) -> str:
        """As upstream, only those beside a top-level query filter."""
        if entry is not self._options or not entry.partition_column:
            return ""
        sides = ((">=", entry.lower_bound), ("<=", entry.upper_bound))
        return sql.where(f"{sql.name(entry.partition_column)} {sign} {n}" for sign, n in sides if n is not None)

    def _named(self, entry: TableEntry, known: Sequence[TableSchema]) -> list[TableSchema]:
        paths = [entry.table_path] if entry.table_path else []
        patterns, regexes = ((), paths) if entry.use_regex else (choosing.qualified(paths, self._home), [])
        with choosing.hinting_at_grants(self._server.user, self._home):
            candidates = choosing.candidates(choosing.narrowed(known, patterns), self._home, patterns, "".join(regexes))
            return select_tables(candidates, patterns, regexes)
