"""Drives a stream's sink or a feed as a worker does, without Kafka's cache or Spark."""

import pickle
import random

import numpy as np
import pyarrow as pa

from seaway import durable_files
from seaway.changes.batch import ChangeBatch, Op
from seaway.connectors.feeds import RowsWithEnd
from seaway.connectors.plain import BatchRows
from seaway.connectors.protocols import Selection, TransactionalSink, Writer
from seaway.connectors.registry import installed
from seaway.model.progress import Cursor, Phase, Split, TableState
from seaway.model.tables import Column, TableSchema
from seaway.rows.typed import typed_batch
from tests.support.files import source_of, tuples

LEFT_OUT = "<left out>"
ITEMS = TableSchema(
    id="items",
    database="db",
    namespace="shop",
    name="items",
    columns=(Column(name="id", type="bigint", nullable=False), Column(name="label"), Column(name="n", type="int")),
    key=("id",),
    primary_key=("id",),
    key_is_enforced=True,
    changelog=True,
)
KEYLESS = ITEMS.but(key=(), primary_key=(), full_images=True)
LIVE = TableState(generation=1, phase=Phase.LIVE, load_id="load")


def sink_of(block, settings):
    plugin = installed("sink")[block["plugin_name"].lower()].load()
    return plugin(plugin.options_model.parse(block, "sink"), settings)


def texts(rows, table):
    columns = zip(*rows, strict=True) if rows else [()] * len(table.columns)
    spelt = ([None if value in (None, LEFT_OUT) else str(value) for value in values] for values in columns)
    return {column.name: pa.array(values, pa.string()) for column, values in zip(table.columns, spelt, strict=True)}


def batch_of(changes, table=ITEMS):
    """Each change is an old row and a new row, or None for either. Neither is a truncate."""
    kinds = {(0, 1): Op.INSERT, (1, 1): Op.UPDATE, (1, 0): Op.DELETE, (0, 0): Op.TRUNCATE}
    ops = np.array([kinds[bool(old), bool(new)] for old, new in changes], np.uint8)
    olds, news = ([change[side] or [None] * len(table.columns) for change in changes] for side in (0, 1))
    before = {name: values for name, values in texts(olds, table).items() if table.full_images or name in table.key}
    masks = {c.name: np.array([row[n] == LEFT_OUT for row in news]) for n, c in enumerate(table.columns)}
    ones, unchanged = np.ones(len(ops), np.int64), {name: mask for name, mask in masks.items() if mask.any()}
    return ChangeBatch(ops, ones, np.arange(len(ops)), ones, ones * 10**15, before, texts(news, table), unchanged)


def random_steps(seed, count, size, table=ITEMS, leaves_out=False, truncates=True):
    """The first rows, the steps of changes, and the rows after each step."""
    chance, steps, states = random.Random(seed), [], []
    rows = list(first := [(n, f"first {n}", n % 3) for n in range(20)])
    for step in range(count):
        steps.append([])
        for _ in range(size):
            free = chance.choice([n for n in range(60) if not table.key or n not in [row[0] for row in rows]] or [None])
            label, dice = chance.choice([None, f"é {step}"]), chance.random()
            if dice < 0.01 and truncates:
                steps[-1].append((None, None))
                rows.clear()
            elif free is not None and (dice < 0.4 or not rows):
                rows.append((free if table.key else free % 4, label, free % 3))
                steps[-1].append((None, rows[-1]))
            elif (old := rows.pop(chance.randrange(len(rows)))) and dice < 0.6:
                steps[-1].append((old, None))
            else:
                keeps = leaves_out and chance.random() < 0.5
                rows.append((free if dice < 0.7 and free is not None else old[0], old[1] if keeps else label, step % 3))
                steps[-1].append((old, (rows[-1][0], LEFT_OUT, rows[-1][2]) if keeps else rows[-1]))
        states.append(sorted(rows, key=lambda row: (row[0], row[1] is not None, row[1], row[2])))
    return first, steps, states


class Stream:
    """A staged sink's manifest is a file here, so that another process can take over."""

    def __init__(self, block, settings, table=ITEMS, epoch=1, pipeline="run-1"):
        self.sink, self.table, self._manifest = sink_of(block, settings), table, settings.home / f"{pipeline}.manifest"
        self.writer = Writer(pipeline, "job", epoch, "source", follows=True, table_count=1)
        self._is_staged = not isinstance(self.sink, TransactionalSink)
        if self._is_staged:
            self.done, files = pickle.loads(self._manifest.read_bytes()) if self._manifest.exists() else (0, [])
            self.sink.commit(self.writer, self.done, files)
            self.sink.abort_table(self.writer, table, [])
        else:
            state = self.sink.claim(self.writer)
            self._state = state.tables.get(table.id)
            self.done = state.cursor.sequence if self._state and self._state.phase is Phase.LIVE else 0

    def copy(self, rows, generation=1):
        sink, writer, table, files = self.sink, self.writer, self.table, []
        state, splits = LIVE.but(generation=generation), [Split(number=number, bounds="") for number in (0, 1)]
        sink.check(writer, [table], set())
        sink.prepare(writer, table, generation)
        if not self._is_staged and self._state:
            splits = sink.unfinished_splits(writer, table)
        elif not self._is_staged:
            sink.save(writer, _cursor(1), {})
            sink.begin_load(writer, table, state.but(phase=Phase.COPYING), splits)
        for split in splits:
            part = BatchRows(lambda split=split: [pa.record_batch(texts(rows[split.number :: 2], table))])
            files += sink.load_split(writer, table, state, split, part, _cursor(1)).files
        self.complete(sink.finish_load(writer, table, state, *[files] * self._is_staged))
        return self

    def stage(self, *parts, state=LIVE):
        with self.sink.open_changes(self.writer, _cursor(self.done), 60) as changes:
            for part in parts:
                changes.write(self.table, state, batch_of(part, self.table))
            return changes.finish(_cursor(self.done + 1), {}).files

    def step(self, *parts, state=LIVE):
        self.complete(self.stage(*parts, state=state))

    def complete(self, files):
        self.done += 1
        if self._is_staged:
            durable_files.write_atomically(self._manifest, pickle.dumps((self.done, files)))
            self.sink.commit(self.writer, self.done, files)


def follow(epoch, block, settings, table, first, steps):
    """Goes on wherever an earlier call was stopped."""
    if not (stream := Stream(block, settings, table, epoch)).done:
        stream.copy(first)
    for step in steps[stream.done - 1 :]:
        stream.step(step)


class Feed:
    def __init__(self, block, settings):
        self.source = source_of(block, settings)
        (self.table,) = self.source.tables()
        self.source.check([self.table], None)
        self.position, self.changes = self.source.first_position(self.table, False), []

    def take(self):
        """All rows that are new. A change of schema is followed, and noted in `changes`."""
        found = []
        while portion := self.source.portion_after(self.table, self.position):
            for split in portion.splits:
                selection = Selection(tuple(column.name for column in self.table.columns))
                rows = self.source.read_split(self.table, split, "", "", selection)
                found += [row for batch in rows.batches() for row in tuples(typed_batch(batch, self.table))]
                portion = rows.end if isinstance(rows, RowsWithEnd) and rows.end else portion
            self.position = portion.position
            if portion.change:
                self.table, self.changes = portion.change.after, [*self.changes, portion.change]
            elif not portion.has_more:
                break
        return found


def _cursor(sequence):
    return Cursor(topic_id="topic", log_id="log", offset=sequence, sequence=sequence, position=f"0/{sequence:X}")
