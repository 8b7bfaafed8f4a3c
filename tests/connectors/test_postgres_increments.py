"""A job with a cursor column reads what is new, and loses or doubles no row."""

import contextlib
import random

import pytest

from seaway.connectors.postgres import increments
from seaway.connectors.protocols import Selection
from seaway.errors import TableFault
from tests.connectors.postgres_jobs import jdbc, run, source_on, texts
from tests.support.database import Database
from tests.support.waiting import wait_for


class Visits:
    def __init__(self, server, settings, upserts):
        self.source, self.target, self.settings, self.upserts = Database(server), Database(server), settings, upserts
        self.source.run("CREATE TABLE visits (id int PRIMARY KEY, at timestamptz DEFAULT now(), n int)")
        self.reader = self.source.url

    def add(self, *values):
        self.source.run(*(f"INSERT INTO visits VALUES ({value})" for value in values))

    def sync(self, name="job", **options):
        source = jdbc(self.source, **{"url": self.reader, "table_path": "visits", "cursor_column": "at"} | options)
        return run(self.settings, source, jdbc(self.target, table="visits", create_index=self.upserts), name)

    def assert_same(self):
        assert self.target.contents("visits") == self.source.contents("visits")


@pytest.fixture(params=["upserting", "appending"])
def visits(request, postgres_server, settings):
    return Visits(postgres_server, settings, request.param == "upserting")


def test_each_run_reads_only_new_rows_with_ties_and_nulls(visits):
    assert visits.sync() == 0
    visits.add("1, '2020-01-01'", "2, '2020-01-02'", "3, NULL")
    assert (visits.sync(), visits.sync()) == (3, 0)
    visits.add("4, '2020-01-02'", "5, NULL", "6, '2020-01-03'")
    assert (visits.sync(), visits.sync()) == (3, 0)
    visits.assert_same()
    visits.source.run("UPDATE visits SET n = 1 WHERE id = 1; DELETE FROM visits WHERE id = 2")
    assert visits.sync() == 0


@pytest.mark.parametrize("writes_first", [True, False])
def test_row_that_commits_late_is_read_once(visits, writes_first):
    visits.reader = visits.source.new_user("IN ROLE pg_read_all_data")[1]
    with visits.source.session() as late:
        late.execute("BEGIN; SAVEPOINT inside; " + ("INSERT INTO visits VALUES (1)" if writes_first else "SELECT 1"))
        visits.add(2)
        assert visits.sync() == 1
        visits.add(3)
        assert visits.sync() == 1
        late.execute(("" if writes_first else "INSERT INTO visits VALUES (1);") + "COMMIT")
    assert (visits.sync(), visits.sync()) == (1, 0)
    visits.assert_same()


def test_no_row_is_lost_or_doubled_among_overlapping_transactions(visits, monkeypatch):
    monkeypatch.setattr(increments, "_MAX_LISTED_WRITERS", 2)
    monkeypatch.setattr(increments, "_PATIENCE_S", 0)
    choices = random.Random(34)
    with contextlib.ExitStack() as stack:
        sessions = [stack.enter_context(visits.source.session()) for _ in range(3)]
        for number in range(120):
            insert = f"INSERT INTO visits VALUES ({number})"
            choices.choice(sessions).execute(choices.choice(["BEGIN", insert, insert, insert, "COMMIT"]))
            if number % 12 == 0:
                visits.sync()
        for session in sessions:
            session.execute("COMMIT")
    visits.sync()
    visits.assert_same()


def test_stray_date_in_the_future_hides_no_later_row(visits):
    visits.add(1, "2, '2999-01-01'", "3, 'infinity'")
    visits.sync()
    visits.add(4)
    assert visits.sync() == 1
    visits.assert_same()


def test_cursor_belongs_to_the_jobs_name_and_goes_with_the_rows(visits):
    visits.add(1, 2)
    visits.sync()
    for loss in ("TRUNCATE visits", "DROP TABLE visits"):
        visits.target.run(loss)
        assert visits.sync() == 2
        visits.assert_same()
    assert visits.sync("another") == 2


def test_query_may_leave_its_cursor_out_and_a_key_cursor_ignores_updates(visits):
    options = {"query": "select id, n from visits where n > 0", "table_path": ""}
    visits.add("1, DEFAULT, 1", "2, DEFAULT, 0")
    assert (visits.sync(**options), visits.sync(**options)) == (1, 0)
    visits.target.run("DROP TABLE visits")
    visits.add("3, DEFAULT, 1")
    assert visits.sync(**options, cursor_column="id") == 2
    visits.source.run("UPDATE visits SET n = 2")
    assert visits.sync(**options, cursor_column="id") == 0


def test_updated_row_replaces_its_old_version(postgres_server, settings):
    visits = Visits(postgres_server, settings, upserts=True)
    visits.add(1, 2)
    visits.sync()
    visits.source.run("UPDATE visits SET n = 1, at = now() WHERE id = 1")
    assert visits.sync() == 1
    visits.assert_same()


def test_view_needs_a_target_that_upserts_and_loses_no_late_row(postgres_server, settings):
    visits = Visits(postgres_server, settings, upserts=True)
    visits.source.run("CREATE VIEW seen AS TABLE visits")
    source = jdbc(visits.source, table_path="seen", cursor_column="at")
    with pytest.raises(TableFault, match="might arrive twice, because it is a view"):
        run(settings, source, jdbc(visits.target))
    sink = jdbc(visits.target, table="visits", primary_keys=["id"])
    with visits.source.session() as late:
        late.execute("BEGIN; INSERT INTO visits VALUES (1)")
        visits.add(2, 3)
        run(settings, source, sink)
        late.execute("COMMIT")
    run(settings, source, sink)
    visits.assert_same()
    assert run(settings, source, sink) == 1


def test_what_cannot_be_exact_is_refused(postgres_server, settings):
    visits = Visits(postgres_server, settings, upserts=False)
    visits.add(1, 2)
    visits.sync()
    visits.source.run("VACUUM FULL visits")
    assert visits.sync() == 0
    with pytest.raises(TableFault, match="cursor column has changed"):
        visits.sync(cursor_column="id")
    visits.source.run("ALTER TABLE visits ALTER n TYPE bigint")
    with pytest.raises(TableFault, match="truncated or rewritten"):
        visits.sync()
    visits.assert_same()


def test_later_run_uses_the_cursors_index_and_its_splits_outlive_their_snapshot(postgres_server, settings):
    database = Database(postgres_server)
    database.run(
        """CREATE TABLE t (id int PRIMARY KEY, at timestamptz); CREATE INDEX ON t (at);
        INSERT INTO t SELECT n, now() - n * interval '1 s' FROM generate_series(1, 50000) n; ANALYZE"""
    )
    source = source_on(database, settings, table_path="t", cursor_column="at")
    (table,) = source.tables()

    def increment(since):
        with contextlib.closing(source.snapshot()) as snapshot:
            return snapshot.increment(table, False, since, upserts=False)

    def read(new):
        with contextlib.closing(source.snapshot()) as later:
            arguments = later.token, later.storage(table), Selection(("id",))
            return [row for split in new.splits for row in texts(source.read_split(table, split, *arguments))]

    def rows_scanned():
        others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        database.run(f"SELECT pg_terminate_backend(pid) {others}")  # They report their counts as they end.
        wait_for(lambda: not database.rows(f"SELECT {others}"))
        return database.value("SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables")

    first = increment(None)
    before = rows_scanned()
    database.run("INSERT INTO t VALUES (0, now())")
    second = increment(first.cursor)
    database.run("INSERT INTO t VALUES (-1, now())")
    assert (read(second), read(increment(second.cursor))) == ([("0",)], [("-1",)])
    assert rows_scanned() - before < 100
