"""Follows PostgreSQL tables into lists of rows, one step at a time, as a capture and a worker would."""

import contextlib
import uuid
from collections import Counter, defaultdict

from seaway.cache import frames as cache
from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.postgres import sql
from seaway.connectors.postgres.catalog import describe
from seaway.connectors.postgres.server import Server, ServerOptions
from seaway.connectors.protocols import Selection
from seaway.model.evolution import ChangeKind, SchemaChange
from seaway.model.frames import Frame, FrameKind
from tests.connectors.postgres_jobs import source_on
from tests.support.waiting import wait_for
from tests.unit.pgoutput import UNCHANGED, changes_of


class Follower(contextlib.AbstractContextManager):
    """As strict as a target: a change must find its row, and a value must fit its column."""

    def __init__(self, database, settings, **options):
        self.database, self.source = database, source_on(database, settings, "Postgres-CDC", **options)
        self.log = self.source.open_log(uuid.uuid4().hex[:12])
        self.log.tail(*self.log.create(30))
        self.log.serve([self.source])
        self.tables, self.rows, self.cuts = {}, {}, {}
        self.changes = defaultdict(list)  # By table id.
        self._reader = Server(ServerOptions(url=database.url), settings, "source").connect()
        self._frames, self._position = [], ""

    def __exit__(self, *_):
        self.log.drop()
        self.log.close()
        self._reader.close()

    @property
    def kinds(self):
        return {change.kind for changes in self.changes.values() for change in changes}

    def table(self, name):
        return next(table for table in self.tables.values() if table.name == name)

    def start(self):
        tables = self.source.tables()
        self.log.publish(tables)
        self._copy(*tables)
        return self

    def capture(self):
        horizon = self.source.horizon()

        def has_all():
            for packet in self.log.poll():
                ids = {"topic_id": "topic", "log_id": "log", "server_id": "server", "sequence": 1, "previous": None}
                frame = Frame(kind=FrameKind.DATA, position=packet.position, schemas=packet.schemas, **ids)
                self._frames += [s.frame for s in cache.assemble(enumerate(cache.to_records(frame, packet.payload)))]
                self._position = packet.position.boundary
            idle = self.log.idle_position()
            position = idle.boundary if idle else self._position
            return position and self.source.has_reached(position, horizon)

        wait_for(has_all)

    def apply(self, count=None):
        """That many of the frames that have been captured."""
        frames, tables = self._frames[:count], dict(self.tables)
        del self._frames[: len(frames)]
        while tables:
            changed = {}
            for table_id, item in self.source.decode(frames, tables, dict(self.cuts)):
                assert table_id not in changed and isinstance(item, ChangeBatch | SchemaChange), item
                if isinstance(item, ChangeBatch):
                    self._write(tables[table_id], item)
                else:
                    changed[table_id] = item
            for table_id, change in changed.items():
                self._evolve(table_id, change)
            tables = {table_id: self.tables[table_id] for table_id in changed if table_id in self.tables}

    def read(self):
        self.capture()
        self.apply()

    def inspect(self, meanwhile=lambda: None):
        """Returns whether the catalog was recent enough for every table."""
        found, earlier = {table.id: table for table in self.source.matching(self.source.discover())}, dict(self.tables)
        meanwhile()
        self.read()
        unchanged = [table for table in self.tables.values() if table is earlier[table.id]]
        for known in unchanged:
            change = self.source.difference(known, found[known.id]) if known.id in found else SchemaChange.drop()
            if change:
                self._evolve(known.id, change)
        return len(unchanged) == len(earlier)

    def settle(self):
        while not self.inspect():
            pass
        for found in self.source.matching(self.source.discover()):
            if known := self.tables.get(found.id):
                assert known.but(details="", estimated_rows=0) == found.but(details="", estimated_rows=0)
                names = [column.name for column in known.carried]
                rows = Counter(tuple(row[name] for name in names) for row in self.rows[known.id])
                assert rows == self._on_source(known), (known.full_name, [c.cause for c in self.changes[known.id]])

    def _on_source(self, table):
        values = ", ".join(sql.text_of(sql.name(column.name)) for column in table.carried)
        return Counter(self._reader.rows(f"SELECT {values} FROM {sql.own_rows(table)}"))

    def _copy(self, *tables):
        with contextlib.closing(self.source.snapshot()) as snapshot:
            for table in tables:
                names = tuple(column.name for column in table.carried)
                [split], storage = snapshot.splits(table, whole=True), snapshot.storage(table)
                rows = self.source.read_split(table, split, snapshot.token, storage, Selection(names))
                with rows.copy_stream(binary=False) as stream:
                    lines = [line.split("\t") for line in stream.read().decode().splitlines()]
                fields = ([None if v == "\\N" else v.replace("\\\\", "\\") for v in line] for line in lines)
                self.rows[table.id] = [dict(zip(names, values, strict=True)) for values in fields]
                self.tables[table.id], self.cuts[table.id] = table, snapshot.cut

    def _evolve(self, table_id, change):
        self.changes[table_id].append(change)
        if change.kind is ChangeKind.DROP:
            del self.tables[table_id]
        elif change.kind is ChangeKind.RELOAD:
            self._copy(*self.source.matching(describe(self._reader, [self.tables[table_id]])))
        else:
            kept = {c.name: change.kept[c.name] for c in change.after.carried if c.name not in change.fills}
            self.rows[table_id] = [{n: row[o] for n, o in kept.items()} | change.fills for row in self.rows[table_id]]
            self.tables[table_id], self.cuts[table_id] = change.after, change.cut or self.cuts[table_id]

    def _write(self, table, batch):
        rows = self.rows[table.id]
        for change in changes_of(batch):
            old = {}
            if change.op is Op.TRUNCATE:
                rows.clear()
            elif change.before:
                identity = table.key or change.before
                old = next(row for row in rows if all(row[name] == change.before[name] for name in identity))
                rows.remove(old)
            if change.after:
                rows.append({name: old[name] if v is UNCHANGED else v for name, v in change.after.items()})
                for column in table.carried:
                    value = rows[-1][column.name]
                    assert column.nullable if value is None else not column.labels or value in column.labels
