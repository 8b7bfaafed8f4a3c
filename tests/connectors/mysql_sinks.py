"""Hand-driven streams, for the tests of the MySQL sink."""

import json
import uuid

import numpy as np
import pyarrow as pa

from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.mysql import catalog
from seaway.connectors.mysql.server import Server, ServerOptions
from seaway.connectors.plain import BatchRows
from seaway.connectors.protocols import Alteration, Writer
from seaway.connectors.registry import open_sink
from seaway.model.base import digest
from seaway.model.plans import Connector
from seaway.model.progress import Cursor, Phase, Split, TableState

KEPT = object()  # A value that an update left out.


def described(database, settings, name):
    with Server(ServerOptions(url=database.url), settings, "source").borrow() as connection:
        return catalog.described(connection, database.name, name)


def change_batch(table, *changes):
    """A change is (None, row), (old, row), (old, None) or Op.TRUNCATE. An old row may be just the key's start."""
    names = [column.name for column in table.carried]
    pairs = [(None, None) if change is Op.TRUNCATE else change for change in changes]
    kinds = {(False, True): Op.INSERT, (True, True): Op.UPDATE, (True, False): Op.DELETE, (False, False): Op.TRUNCATE}
    ops = np.array([kinds[old is not None, new is not None] for old, new in pairs], np.uint8)
    olds, news = ([dict(zip(names, pair[side] or (), strict=False)) for pair in pairs] for side in (0, 1))

    def image(rows):
        cells = {name: [row.get(name) for row in rows] for name in names}
        return {n: pa.array([None if v in (None, KEPT) else str(v) for v in c], pa.string()) for n, c in cells.items()}

    unchanged = {name: mask for name in names if (mask := np.array([row.get(name) is KEPT for row in news])).any()}
    numbers = np.arange(len(ops))
    return ChangeBatch(ops, numbers, numbers, numbers, numbers, image(olds), image(news), unchanged)


class Stream:
    """One pipeline's writes to one table, a step at a time."""

    def __init__(self, url, settings, table, epoch=1, pipeline=None, **options):
        self.sink = open_sink(Connector(plugin="Jdbc", options=json.dumps({"url": url} | options)), settings)
        self.writer = Writer(pipeline or f"{uuid.uuid4().hex}-1", "job", epoch, "", follows=True, table_count=1)
        self.table = self.given(table)
        self.state = TableState(generation=1, phase=Phase.COPYING, load_id="load")
        self.cursor = Cursor(topic_id="topic", log_id="log", offset=0, sequence=0, position="")

    def given(self, table):
        return table.but(id=digest(self.sink.destination(table)), changelog=True)

    def start(self, *rows, exact=True):
        self.sink.check(self.writer, [self.table], ())
        self.sink.claim(self.writer)
        self.sink.save(self.writer, self.cursor, {})
        return self.copy(*rows, exact=exact)

    def copy(self, *rows, exact=True):
        sink, writer, table, split = self.sink, self.writer, self.table, Split(number=0, bounds="")
        self.traits, self.state = sink.prepare(writer, table, self.state.generation), self.state.but(exact=exact)
        sink.begin_load(writer, table, self.state, [split])
        sink.load_split(writer, table, self.state, split, self.rows(*rows), None)
        self.state = self.state.but(phase=Phase.CATCHING_UP)
        sink.finish_load(writer, table, self.state)
        return self

    def rows(self, *rows):
        return BatchRows(
            lambda: [pa.record_batch(change_batch(self.table, *((None, row) for row in rows)).after)] if rows else []
        )

    def apply(self, *changes):
        with self.sink.open_changes(self.writer, self.cursor, 20) as writing:
            writing.write(self.table, self.state, change_batch(self.table, *changes))
            writing.finish(moved := self.cursor.but(sequence=self.cursor.sequence + 1), {})
        self.cursor = moved

    def alter(self, after, renamed=None, fills=None):
        """Returns a call that does it, and that can be repeated."""
        after, fills = self.given(after), fills or {}
        old = {column.name for column in self.table.columns} - fills.keys()
        kept = {column.name: column.name for column in after.columns if column.name in old} | (renamed or {})
        alteration, state = Alteration(self.table, after, kept, fills), self.state.but(phase=Phase.LIVE, exact=True)
        self.sink.save(self.writer, None, {self.table.id: state.but(phase=Phase.ALTERING)})
        self.table, self.state = after, state
        return lambda: self.sink.alter(self.writer, alteration, state)
