"""The `MySQL-CDC` source: a copy of tables, then their changes from the binary log."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from seaway.connectors.mysql import cells, choosing, cuts, queries, source_checks, sql, takeover
from seaway.connectors.mysql.binlog import positions
from seaway.connectors.mysql.binlog.positions import Cut, Position
from seaway.connectors.mysql.rows import batches_of
from seaway.connectors.mysql.server import Server
from seaway.connectors.mysql.snapshot import MySqlSnapshot
from seaway.connectors.mysql.source import TableReader
from seaway.connectors.mysql.source_options import MySqlCdcOptions
from seaway.connectors.protocols import Log, Selection
from seaway.errors import TableFault
from seaway.model.evolution import SchemaChange
from seaway.model.frames import Frame
from seaway.model.tables import TableSchema
from seaway.settings import Settings

if TYPE_CHECKING:
    from seaway.changes.batch import ChangeBatch
    from seaway.connectors.mysql.connection import Connection

_HORIZON_TIMEOUT_S = 20
_KEYS_PER_QUERY = 500


class _SnapshotOnOneServer(MySqlSnapshot):
    """Splits from two servers need not fit together, so a copy starts over when another takes over."""

    def storage(self, table: TableSchema) -> str:
        super().storage(table)
        position = Cut.parse(self.cut).position
        assert position
        return position.server

    def horizon(self) -> str:
        with self._server.borrow() as connection, connection.deadline(_HORIZON_TIMEOUT_S):
            return positions.present(connection)


class MySqlCdcSource(TableReader):
    """Decoding and the driver are imported where they are used: most services need neither."""

    options_model = MySqlCdcOptions

    def __init__(self, options: MySqlCdcOptions, settings: Settings) -> None:
        super().__init__(Server(options, settings, "source", whole=True), options.split_rows, follows=True)
        self._home = "" if options.database_names or options.database_pattern else self._server.database
        self._databases = choosing.compiled_pattern(options.database_pattern or ".*")
        configs = options.table_configs
        self._options = options.model_copy(
            update={
                "table_names": choosing.qualified(options.table_names, self._home),
                "table_configs": [c.model_copy(update={"table": self._qualified(c.table)}) for c in configs],
            }
        )
        self.copies_first = options.startup_mode == "initial"
        self.starts_earlier = options.startup_mode in ("earliest", "specific")
        stop = str(Position(options.stop_file, options.stop_offset or 0, positions.ANY_SERVER))
        self.stops_at = {"never": None, "latest": "", "specific": stop}[options.stop_mode]

    def select(self, tables: Sequence[TableSchema]) -> list[TableSchema]:
        with choosing.hinting_at_grants(self._server.user, self._home):
            return self._options.chosen(self._candidates(tables), True, self.full_images_fix)

    def matching(self, tables: Sequence[TableSchema]) -> list[TableSchema]:
        options = self._options
        if len(tables) == 1 and not tables[0].columns:
            # Alone, it would also be excluded by the name of a table that differs from it only in case.
            names = tables[0].name, tables[0].path
            sure = [p for p in options.excluded if any(fnmatch.fnmatchcase(name, p) for name in names)]
            options = options.model_copy(update={"excluded": sure})
        return options.chosen(self._candidates(tables), False, self.full_images_fix)

    def _qualified(self, pattern: str) -> str:
        return choosing.qualified([pattern], self._home)[0]

    def _candidates(self, tables: Sequence[TableSchema]) -> list[TableSchema]:
        options, names = self._options, self._options.database_names
        if options.table_names and not options.table_pattern:
            tables = choosing.narrowed(tables, [*options.table_names, *(c.table for c in options.table_configs)])
        allowed = [t for t in tables if (not names or t.database in names) and self._databases.fullmatch(t.database)]
        return choosing.candidates(allowed, self._home, options.table_names, options.table_pattern)

    def difference(self, known: TableSchema, found: TableSchema) -> SchemaChange | None:
        from seaway.connectors.mysql.ddl.difference import difference

        return difference(known, found)

    def check(self, tables: Sequence[TableSchema], source_id: str | None) -> set[str]:
        marks = super().check(tables, source_id)
        with self._server.borrow() as connection:
            source_checks.check_followable(connection, tables, self._options.cascades == "accept")
        return marks

    def snapshot(self) -> MySqlSnapshot:
        with self._server.borrow() as connection:
            takeover.check_not_behind(connection, self._server.user)
            server = self._server.only(positions.server_identity(connection))
        return _SnapshotOnOneServer(server, self._split_rows, follows=True)

    def open_log(self, source_id: str) -> Log:
        from seaway.connectors.mysql.binlog.log import MySqlLog

        return MySqlLog(self._server, self._start, self._options.server_id)

    def _start(self, connection: Connection) -> str:
        if self._options.startup_mode == "specific":
            offset = max(self._options.startup_offset or 0, positions.FIRST_OFFSET)
            return positions.position_at(connection, self._options.startup_file, offset)
        return positions.earliest(connection) if self.starts_earlier else positions.present(connection)

    def full_images_fix(self, table: TableSchema) -> str:
        return "Run on the source: SET GLOBAL binlog_row_image = FULL;"

    def writers(self, tables: Sequence[TableSchema]) -> set[str]:
        """None matters: a transaction is logged as a whole when it commits."""
        return set()

    def horizon(self) -> str:
        with self._server.borrow() as connection, connection.deadline(_HORIZON_TIMEOUT_S):
            takeover.check_not_behind(connection, self._server.user)
            return positions.present(connection)

    def has_reached(self, position: str, horizon: str) -> bool:
        is_reached, there = positions.has_reached(position, horizon), Position.parse(horizon)
        # MariaDB's numbers may have been given to other transactions since.
        if Position.parse(position).is_on(there.server) or there.gtids is None or (is_reached and not there.is_mariadb):
            return is_reached
        return takeover.has_survived(self._server, horizon) and is_reached

    def decode(
        self, frames: Sequence[Frame], tables: Mapping[str, TableSchema], cuts: Mapping[str, str]
    ) -> Iterator[tuple[str, ChangeBatch | SchemaChange | TableFault]]:
        from seaway.connectors.mysql.binlog.decoder import decode_frames

        return decode_frames(frames, tables, cuts, self.stops_at or None)

    def reread(self, table: TableSchema, changes: ChangeBatch) -> list[tuple[str | None, ...] | None]:
        from seaway.rows.text_form import as_text

        keys = list(zip(*(changes.after[name].to_pylist() for name in table.key), strict=True))
        names = tuple(column.name for column in table.carried)
        places = [names.index(name) for name in table.key]
        found: dict[tuple[str | None, ...], tuple[str | None, ...]] = {}
        with self._server.borrow() as connection:
            takeover.check_not_behind(connection, self._server.user)
            cuts.visible_position(connection)
            with queries.blaming(connection, table):
                for start in range(0, len(keys), _KEYS_PER_QUERY):
                    wanted = " OR ".join(_has_key(table, key) for key in keys[start : start + _KEYS_PER_QUERY])
                    for batch in batches_of(connection, table, Selection(names), [wanted]):
                        rows = zip(*(as_text(values).to_pylist() for values in batch.columns), strict=True)
                        found |= {tuple(row[place] for place in places): row for row in rows}
        return [found.get(key) for key in keys]


def _has_key(table: TableSchema, key: Sequence[str | None]) -> str:
    return " AND ".join(
        f"{sql.name(name)} <=> {'NULL' if text is None else cells.comparable(table.column(name), text)}"
        for name, text in zip(table.key, key, strict=True)
    )
