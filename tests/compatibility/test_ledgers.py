"""Targets that hold their pipelines' state. Each sample has a stream in mid-flight, and a finished incremental copy."""

import json
from dataclasses import replace

import pytest

from seaway.connectors.protocols import DeadLetter, DeadLetterSink
from seaway.errors import Fenced, NeedsOperator
from seaway.model.base import Problem
from seaway.model.evolution import ChangeKind, SchemaChange
from seaway.model.plans import TablePlan
from seaway.model.progress import Phase, PipelineState, TableState
from seaway.rows.kinds import RowKind
from tests.compatibility import stored
from tests.compatibility.pipelines import CHANGED_ROWS, CHANGES, COPYING, FIRST_ROWS, SPLITS, Run, cursor, source_table
from tests.compatibility.stored import each, kind_of, writes

LIVE = COPYING.but(phase=Phase.LIVE, horizon="0/2B", rows_copied=2)
STATES = {
    "items": LIVE,
    "halfway": COPYING.but(rows_copied=2),
    "paused": TableState(
        generation=1,
        phase=Phase.PAUSED,
        load_id="other load",
        storage="other files",
        cut="7:9:8@10:11",
        exact=False,
        horizon="0/3C",
        rows_copied=12,
        problem=Problem(cause="Why.", fix="How."),
        cuts={"part": "its cut"},
        cursor=cursor(3),
        pending=SchemaChange(
            kind=ChangeKind.ALTER, cause="why", after=source_table("new"), kept={"a": "b"}, fills={"c": None}, cut="c"
        ),
        origin=TablePlan(table=source_table("old"), generation=2, lineage="old@1", alterations=1),
        recipe="recipe",
        lacks_rows=True,
        replaced=13,
    ),
}
LETTER = DeadLetter("items", "insert", '{"id": "9"}', '{"id": "9", "label": "é"}', "It does not fit.")


class InDatabase:
    def __init__(self, request, kind):
        self._database = stored.new_database(request, kind, "ledger")
        self._positions = "_seaway.positions" if kind == "postgres" else "_seaway_positions"
        self.block = {"plugin_name": "Jdbc", "url": self._database.url}

    def save(self, path):
        stored.dump(self._database, path)

    def load(self, path):
        stored.load(self._database, path)

    def rows(self, name):
        return self._database.rows(f"SELECT * FROM {name} ORDER BY id")

    def make_newer(self):
        self._database.run(f"UPDATE {self._positions} SET format = format + 1000")


class InKafka:
    def __init__(self, request, kind):
        self._request, self._topics = request, request.getfixturevalue("topics")
        self.block = {
            "plugin_name": "Kafka",
            "bootstrap.servers": self._topics.servers,
            "topic": "stored.${table_name}",
            "format": "maxwell_json",
        }

    def save(self, path):
        names = [name for name in self._topics.admin.list_topics().topics if name.startswith(("_seaway.", "stored."))]
        stored.save_lines(path, stored.records_of(self._topics, *sorted(names)))

    def load(self, path):
        records = stored.read_lines(path)
        self._ledgers = {record["topic"] for record in records if record["topic"].startswith("_")}
        for name in {record["topic"] for record in records}:
            stored.new_topic(self._request, self._topics, name)
        self._topics.send_each((r["topic"], stored.to_bytes(r["value"]), stored.to_bytes(r["key"])) for r in records)

    def rows(self, name):
        events = (json.loads(value) for value in self._topics.values(f"stored.{name}") if value)
        last = {event["data"]["id"]: event for event in events}
        return [tuple(event["data"].values()) for _, event in sorted(last.items()) if event["type"] != "delete"]

    def make_newer(self):
        self._topics.send_each((name, b'{"format": 1000, "value": true}', b"key") for name in self._ledgers)


def target_for(sample, request):
    return (InKafka if kind_of(sample) == "kafka" else InDatabase)(request, kind_of(sample))


def begun(run, name, splits):
    run.prepare(name)
    run.sink.begin_load(run.writer, run.tables[name], COPYING, splits)
    run.load(FIRST_ROWS, name)


@writes("ledgers/postgres.sql", "ledgers/mysql.sql", "ledgers/kafka.jsonl")
def write_ledger(draft, request, settings):
    target = target_for(draft, request)
    run = Run(target.block, settings, "stream", names=STATES)
    sink, writer, tables = run.sink, run.writer, run.tables
    sink.claim(writer)
    sink.save(writer, cursor(7), {})
    begun(run, "items", SPLITS[:1])
    sink.finish_load(writer, tables["items"], LIVE)
    with sink.open_changes(writer, cursor(7), 20) as writing:
        if isinstance(sink, DeadLetterSink):
            writing.set_aside(tables["items"], [LETTER])
        writing.finish(cursor(8), {})
    begun(run, "halfway", SPLITS)
    run.prepare("paused")
    sink.save(writer, None, {tables["paused"].id: STATES["paused"]})

    copy = Run(target.block, settings, "copy", names=["increments"])
    copy.sink.claim(copy.writer)
    begun(copy, "increments", SPLITS[:1])
    copy.sink.finish_load(copy.writer, copy.tables["increments"], LIVE.but(phase=Phase.DONE, horizon="mark"))
    copy.sink.release(copy.writer)
    target.save(draft)


@each("ledgers/*")
def test_a_sink_goes_on_from_its_stored_ledger(sample, request, settings):
    target = target_for(sample, request)
    target.load(sample)
    run = Run(target.block, settings, "stream", epoch=6, names=STATES)
    sink, writer, tables = run.sink, run.writer, run.tables
    with pytest.raises(Fenced):
        sink.claim(replace(writer, epoch=4))
    run.check()
    states = {tables[name].id: state for name, state in STATES.items()}
    assert sink.claim(writer) == PipelineState(cursor=cursor(8), tables=states)
    if isinstance(sink, DeadLetterSink):
        assert sink.dead_letters(writer, tables["items"], 0, 10) == [replace(LETTER, number=1)]

    run.prepare("halfway")
    assert sink.unfinished_splits(writer, tables["halfway"]) == SPLITS[1:]
    run.load([(3, "three")], "halfway", SPLITS[1])
    sink.finish_load(writer, tables["halfway"], LIVE)
    assert target.rows("halfway") == [*FIRST_ROWS, (3, "three")]
    run.change(LIVE, cursor(8))
    assert target.rows("items") == CHANGED_ROWS

    copy = Run(target.block, settings, "copy", number=2, names=["increments"])
    copy.sink.claim(copy.writer)
    assert copy.prepare("increments").cursor == "mark"

    target.make_newer()
    with pytest.raises(NeedsOperator, match="Upgrade"):
        sink.claim(replace(writer, epoch=7))


def copy_of_changes(target, settings, epoch):
    """Its splits must be applied in their order, so their rows wait in the ledger."""
    run = Run(target.block, settings, "copy", epoch=epoch)
    run.tables["items"] = run.tables["items"].but(changelog=True)
    run.sink.claim(run.writer)
    run.prepare()
    return run


@writes("waiting/postgres.sql", "waiting/mysql.sql")
def write_waiting_rows(draft, request, settings):
    target = target_for(draft, request)
    run = copy_of_changes(target, settings, epoch=5)
    run.sink.begin_load(run.writer, run.tables["items"], COPYING, SPLITS)
    run.load(CHANGES, split=SPLITS[1])
    target.save(draft)


@each("waiting/*")
def test_stored_rows_that_wait_for_an_earlier_split_are_applied_after_it(sample, request, settings):
    target = target_for(sample, request)
    target.load(sample)
    run = copy_of_changes(target, settings, epoch=6)
    run.load([(*row, RowKind.INSERT) for row in FIRST_ROWS])
    assert target.rows("items") == []
    run.sink.finish_load(run.writer, run.tables["items"], LIVE.but(phase=Phase.DONE))
    assert target.rows("items") == CHANGED_ROWS
