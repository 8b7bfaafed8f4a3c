"""A stream's sink on PostgreSQL, driven a call at a time."""

import contextlib
import json
import uuid

import numpy as np
import pyarrow as pa

from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.plain import BatchRows
from seaway.connectors.protocols import Alteration, Selection, Writer
from seaway.connectors.registry import open_sink
from seaway.model.base import digest
from seaway.model.plans import Connector
from seaway.model.progress import Cursor, Phase, Split, TableState
from tests.connectors.postgres_jobs import source_on

CURSOR = Cursor(topic_id="topic", log_id="log", offset=0, sequence=0, position="")
SPLIT = Split(number=0, bounds="")
LIVE = TableState(generation=1, phase=Phase.LIVE)
UNCHANGED = object()
_SHAPE = """SET search_path = ''; SELECT concat_ws(' ', attname, format_type(atttypid, atttypmod),
        attcollation::regcollation, attnotnull, attidentity, attgenerated, pg_get_expr(adbin, adrelid))
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
    UNION ALL SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = %s::regclass ORDER BY 1"""


def wipe(database):
    found = database.rows("SELECT quote_ident(nspname) FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema)'")
    database.run(f"DROP SCHEMA {', '.join(name for (name,) in found)} CASCADE; CREATE SCHEMA public")
    return database


def shape(database, table="public.t"):
    """Its columns and indexes."""
    return [line for (line,) in database.rows(_SHAPE, table, table)]


def changes(table, *events):
    """Each is an operation, the old row and the new, with a value for each carried column or none at all."""
    names, count = [column.name for column in table.carried], len(events)

    def image(side):
        rows = [event[side] or [None] * len(names) for event in events]
        return dict(zip(names, zip(*rows, strict=True), strict=True))

    def texts(values):
        return pa.array([None if value in (None, UNCHANGED) else str(value) for value in values], pa.string())

    before, after = ({name: texts(values) for name, values in image(side).items()} for side in (1, 2))
    left_out = {
        name: np.array([v is UNCHANGED for v in values]) for name, values in image(2).items() if UNCHANGED in values
    }
    ops, numbers = np.array([event[0] for event in events], np.uint8), np.arange(count)
    return ChangeBatch(ops, numbers, numbers, numbers, numbers, before, after, left_out)


def inserts(table, *rows):
    return changes(table, *((Op.INSERT, None, row) for row in rows))


def text_rows(table, *rows):
    return BatchRows(lambda: [pa.record_batch(inserts(table, *rows).after)] if rows else [])


class Mirror:
    def __init__(self, source, target, settings, url=None, **options):
        self.source, self.target, self._settings = source, target, settings
        self.sink = open_sink(
            Connector(plugin="Jdbc", options=json.dumps({"url": url or target.url} | options)), settings
        )
        self.writer = Writer(f"{uuid.uuid4().hex}-1", "job", 1, "", follows=True, table_count=2)
        self.generation, self.table, self.output = 0, None, []

    def described(self, path):
        return source_on(self.source, self._settings, table_path=path).tables()[0]

    def given(self, table):
        return table.but(id=digest(self.sink.destination(table)), changelog=True)

    def begin(self, table, exact=True):
        self.table, self.generation = self.given(table), self.generation + 1
        self.sink.check(self.writer, [self.table], ())
        if self.generation == 1:
            self.sink.claim(self.writer)
            self.sink.save(self.writer, CURSOR, {})
        self.traits = self.sink.prepare(self.writer, self.table, self.generation)
        self.state = TableState(generation=self.generation, phase=Phase.COPYING, load_id="load", exact=exact)
        self.sink.begin_load(self.writer, self.table, self.state, [SPLIT])

    def load(self, rows):
        written = self.sink.load_split(self.writer, self.table, self.state, SPLIT, rows, None)
        self.output += written.output
        self.finish()
        return written

    def finish(self):
        self.state = self.state.but(phase=Phase.LIVE)
        self.sink.finish_load(self.writer, self.table, self.state)

    def copy(self, path="public.t", exact=True, **traits):
        source, origin = source_on(self.source, self._settings, table_path=path), self.described(path)
        self.begin(origin.but(**traits), exact)
        with contextlib.closing(source.snapshot()) as snapshot:
            selection, (split,) = Selection(tuple(c.name for c in origin.carried)), snapshot.splits(origin, whole=True)
            self.load(source.read_split(origin, split, snapshot.token, snapshot.storage(origin), selection))
        return self

    def alteration(self, statements, path="public.t", **fills):
        """Runs them on the source."""
        self.source.run(statements)
        after, earlier = self.given(self.described(path)), {c.id: c.name for c in self.table.columns}
        kept = {column.name: earlier[column.id] for column in after.columns if column.id in earlier}
        return Alteration(
            self.table, after, kept, {c.name: fills.get(c.name) for c in after.carried if c.name not in kept}
        )

    def alter(self, statements, path="public.t", **fills):
        alteration = self.alteration(statements, path, **fills)
        for _ in range(2):
            self.sink.alter(self.writer, alteration, self.state)
        self.table = alteration.after

    def open(self):
        return self.sink.open_changes(self.writer, CURSOR, 60)

    def write(self, batch, state=LIVE):
        with self.open() as writer:
            writer.write(self.table, state, batch)
            return writer.finish(CURSOR, {})

    def assert_equal(self, table="public.t", shapes=True):
        query = f"SELECT to_jsonb(x)::text FROM {table} x ORDER BY 1"
        assert self.target.rows(query) == self.source.rows(query)
        assert not shapes or shape(self.target, table) == shape(self.source, table)
