"""A database sink is stopped at each of its writes. A writer that knows only what the target holds must finish it."""

import json
import uuid
from dataclasses import dataclass

import pyarrow as pa
import pytest

from seaway.changes.batch import Op
from seaway.connectors.plain import BatchRows
from seaway.connectors.protocols import Alteration, Writer
from seaway.connectors.registry import open_sink
from seaway.errors import Transient
from seaway.failpoints import Mode, Point
from seaway.model.base import digest
from seaway.model.plans import Connector
from seaway.model.progress import Phase, Split, TableState
from seaway.planner.binding import bind
from seaway.rows.kinds import ROW_KIND, RowKind
from seaway.settings import Settings
from tests.connectors.errands import Copied
from tests.connectors.postgres_jobs import source_on
from tests.connectors.postgres_mirror import CURSOR, changes, text_rows
from tests.support.database import Database
from tests.support.failpoints import FENCED, breaking, carry_through, child, exit_code, named, one_by_one
from tests.support.lab import settings_in
from tests.support.mysql import MySqlDatabase

POSTGRES = named("postgres", Point.POSTGRES_REPAIR, Point.POSTGRES_COUNTER)
MYSQL = named("mysql", Point.MYSQL_REPAIR, Point.MYSQL_COUNTER, Point.MYSQL_MERGE)
SPLITS = {
    "pings": [[("twice", "teal"), ("twice", "teal")], [("gone", None)]],
    "bins": [[(1, 10, 100)], [(2, 20, 200)]],
    "doomed": [[(1,)]],
}


@pytest.fixture(scope="module")
def schemas(postgres_server, tmp_path_factory):
    """`crates` is what `bins` is altered to. Swapping two names is wrong if it is done twice."""
    source, settings = Database(postgres_server), settings_in(tmp_path_factory.mktemp("home"))
    source.run(
        """CREATE TYPE hue AS ENUM ('teal'); CREATE TABLE pings (host text, h hue);
        CREATE TABLE bins (id int PRIMARY KEY, a int, b int); CREATE INDEX by_a ON bins (a);
        CREATE TABLE doomed (n int); CREATE TABLE recopied (n int)"""
    )

    def described(name):
        return source_on(source, settings, table_path=f"public.{name}").tables()[0]

    found = {name: described(name) for name in (*SPLITS, "recopied")}
    source.run(
        """ALTER TABLE bins RENAME a TO c; ALTER TABLE bins RENAME b TO a; ALTER TABLE bins RENAME c TO b;
        ALTER TABLE bins ADD words text; ALTER TABLE bins RENAME TO crates"""
    )
    return found | {"crates": described("crates")}


@pytest.fixture
def target(request, points):
    if points[0].startswith("mysql."):
        return MySqlDatabase(request.getfixturevalue("mysql_server"))
    return Database(request.getfixturevalue("postgres_server"))


@dataclass
class Job:
    settings: Settings
    options: dict
    schemas: dict
    pipeline: str

    @classmethod
    def into(cls, target, settings, schemas, points, **options):
        if Point.POSTGRES_DATABASE in points:
            target.on_server(f"DROP DATABASE {target.name}")
            options |= {"url": target.server.url(), "database": target.name}
        return cls(settings, {"url": target.url} | options, schemas, f"{uuid.uuid4().hex[:16]}-1")


class Attempt:
    def __init__(self, job, epoch, follows):
        self.sink = open_sink(Connector(plugin="Jdbc", options=json.dumps(job.options)), job.settings)
        self.writer = Writer(job.pipeline, "job", epoch, "", follows, table_count=len(job.schemas))
        self.tables = {n: t.but(id=digest(self.sink.destination(t)), changelog=True) for n, t in job.schemas.items()}
        stored = self.sink.claim(self.writer)
        self.cursor, self.states = stored.cursor, dict(stored.tables)

    def copy(self, name, parts, generation=1, resumes=True):
        sink, writer, table = self.sink, self.writer, self.tables[name]
        state = self.states.get(table.id)
        phase = state.phase if state and state.generation == generation else Phase.WAITING
        if phase not in (Phase.WAITING, Phase.COPYING):
            return
        sink.prepare(writer, table, generation)
        splits = sink.unfinished_splits(writer, table)
        if phase is Phase.WAITING or (splits and not resumes):
            state = TableState(generation=generation, phase=Phase.COPYING, load_id=uuid.uuid4().hex)
            sink.begin_load(writer, table, state, splits := [Split(number=n, bounds="") for n in range(len(parts))])
        for split in splits:
            sink.load_split(writer, table, state, split, self._rows(table, parts[split.number]), None)
        self.states[table.id] = state.but(phase=Phase.LIVE if writer.follows else Phase.DONE)
        sink.finish_load(writer, table, self.states[table.id])

    def _rows(self, table, rows):
        (batch,) = text_rows(table, *rows).batches()
        kinds = pa.array([RowKind.INSERT] * len(rows), pa.uint8())
        return BatchRows(lambda: [batch if self.writer.follows else batch.append_column(ROW_KIND, kinds)])

    def apply(self, events, states):
        moved = self.cursor.but(sequence=self.cursor.sequence + 1)
        with self.sink.open_changes(self.writer, self.cursor, 60) as writing:
            for name, own in events.items():
                writing.write(table := self.tables[name], self.states[table.id], changes(table, *own))
            writing.finish(moved, states)
        self.cursor, self.states = moved, self.states | states


def stream(epoch, job):
    run = Attempt(job, epoch, follows=True)
    sink, writer, bins, crates = run.sink, run.writer, run.tables["bins"], run.tables["crates"]
    if run.cursor is None:
        sink.save(writer, CURSOR, {})
        run.cursor = CURSOR
    if run.cursor.sequence == 0:
        for name, parts in SPLITS.items():
            run.copy(name, parts)
        run.copy("recopied", [[(1,)]])
        pings = [(Op.INSERT, None, ("twice", "teal")), (Op.DELETE, ("gone", None), None)]
        events = {"pings": pings, "bins": [(Op.UPDATE, (1, None, None), (1, 11, 100))]}
        run.apply(events, {bins.id: run.states[bins.id].but(phase=Phase.ALTERING)})
    if run.cursor.sequence == 1:
        if bins.id in run.states:
            run.states[crates.id] = run.states[bins.id].but(phase=Phase.LIVE)
            alteration = Alteration(bins, crates, {"id": "id", "a": "b", "b": "a"}, {"words": "old"})
            sink.alter(writer, alteration, run.states[crates.id])
        newer = [(Op.UPDATE, (1, None, None, None), (1, 12, 100, "new"))]
        run.apply({"pings": [(Op.INSERT, None, ("last", None))], "crates": newer}, {})
    run.copy("recopied", [[(2,)], [(3,)]], generation=2, resumes=False)
    sink.drop(writer, run.tables["doomed"])
    sink.release(writer)


def assert_streamed(target):
    assert target.tables() == ["crates", "pings", "recopied"]
    assert target.rows("SELECT * FROM pings ORDER BY 1") == [("last", None), *[("twice", "teal")] * 3]
    assert target.rows("SELECT id, b, a, words FROM crates ORDER BY 1") == [(1, 12, 100, "new"), (2, 20, 200, "old")]
    assert target.rows("SELECT * FROM recopied ORDER BY 1") == [(2,), (3,)]
    if isinstance(target, MySqlDatabase):
        assert sorted(row[4] for row in target.rows("SHOW INDEX FROM crates")) == ["b", "id"]
        assert "seaway" not in target.rows("SHOW CREATE TABLE crates")[0][1]
        assert target.rows("SELECT released FROM _seaway_positions") == [(1,)]
    else:
        indexed = "SELECT pg_get_indexdef(indexrelid, 1, true) FROM pg_index WHERE indrelid = 'crates'::regclass"
        assert sorted(target.rows(indexed)) == [("b",), ("id",)]
        assert target.rows("SELECT released FROM _seaway.positions") == [(True,)]


@breaking(POSTGRES, MYSQL, *one_by_one(POSTGRES + MYSQL))
def test_a_stream_writes_every_row_once(failpoints, points, mode, target, settings, schemas):
    failpoints.arm_all(points, mode)
    carry_through(stream, Job.into(target, settings, schemas, points))
    assert_streamed(target)


HELD_IN_THE_FAST_SUITE = (Point.POSTGRES_CHANGES, Point.MYSQL_CHANGES)


@breaking(
    *((point,) for point in HELD_IN_THE_FAST_SUITE),
    *one_by_one(point for point in POSTGRES + MYSQL if point not in HELD_IN_THE_FAST_SUITE),
    modes=[Mode.HOLD],
)
def test_a_writer_that_wakes_after_its_successor_changes_nothing(failpoints, points, mode, target, settings, schemas):
    (point,), job = points, Job.into(target, settings, schemas, points)
    failpoints.arm(point, mode)
    with child(stream, 1, job) as replaced:
        failpoints.await_fired(point)
        carry_through(stream, job, first_epoch=2)
        failpoints.release(point)
        assert exit_code(replaced) == (0 if point.endswith(".release") else FENCED)
    assert_streamed(target)


def append(epoch, job):
    run = Attempt(job, epoch, follows=False)
    run.copy("recopied", [[(1,), (1,)], [(2,)]])
    run.sink.release(run.writer)


@breaking(
    (Point.POSTGRES_BEGIN_LOAD, Point.POSTGRES_SPLIT, Point.POSTGRES_FINISH_LOAD),
    (Point.MYSQL_BEGIN_LOAD, Point.MYSQL_SPLIT, Point.MYSQL_MERGE, Point.MYSQL_FINISH_LOAD),
)
def test_splits_that_wait_for_their_order_are_appended_once(failpoints, points, mode, target, settings, schemas):
    target.run("CREATE TABLE recopied (n int)", "INSERT INTO recopied VALUES (0)")
    failpoints.arm_all(points, mode)
    carry_through(append, Job.into(target, settings, schemas, points, data_save_mode="APPEND_DATA"))
    assert target.rows("SELECT * FROM recopied ORDER BY 1") == [(0,), (1,), (1,), (2,)]


def cut_over(_epoch, settings, plan):
    job = Copied.__new__(Copied)
    job.settings, job.binding = settings, bind(plan, settings)
    status = job.errand("cutover", repair=True)
    for problem in filter(None, [status.problem, *(finding.problem for finding in status.findings)]):
        raise Transient(problem.cause)  # Its user runs the command again.
    assert status.succeeded


@pytest.mark.slow
@breaking((Point.POSTGRES_REPAIR, Point.POSTGRES_COUNTER), (Point.MYSQL_REPAIR, Point.MYSQL_COUNTER))
def test_a_repair_and_a_cutover_can_be_repeated(failpoints, points, mode, target, settings, postgres_server):
    source = Database(postgres_server)
    source.run(
        "CREATE TABLE hulls (n serial PRIMARY KEY, v int); INSERT INTO hulls (v) VALUES (0), (0), (0)",
        "DELETE FROM hulls WHERE n = 3; CREATE TABLE marks (n int); INSERT INTO marks VALUES (1), (1), (1), (2)",
    )
    plan = Copied(settings, source, target).binding.plan
    target.run("DELETE FROM marks WHERE n = 1", "INSERT INTO marks VALUES (2)")
    failpoints.arm_all(points, mode)
    carry_through(cut_over, settings, plan)
    target.run("INSERT INTO hulls (v) VALUES (1)")
    assert target.rows("SELECT * FROM hulls ORDER BY 1") == [(1, 0), (2, 0), (4, 1)]
    assert target.rows("SELECT * FROM marks ORDER BY 1") == [(1,), (1,), (1,), (2,)]
