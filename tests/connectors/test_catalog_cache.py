"""The catalog cache, and the catalog service's use of it, on real servers."""

import json
import queue
import time

import pytest

from seaway.connectors.catalog_cache import CatalogCache
from seaway.errors import Transient
from seaway.jobs.sealing import seal_job
from seaway.model.messages import TableLookup
from seaway.model.plans import Connector
from seaway_catalog.answers import Answers
from seaway_catalog.lookups import Answered, Ask
from tests.connectors.mysql_sources import opened
from tests.connectors.postgres_jobs import source_on
from tests.support.database import Database
from tests.support.mysql import MySqlDatabase
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for

SCHEMA = """CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN age AS int; CREATE SCHEMA other;
    CREATE FUNCTION twice(int) RETURNS int IMMUTABLE RETURN 2 * $1; CREATE COLLATION plain FROM "C";
    CREATE EXTENSION citext;
    CREATE TABLE t(id serial PRIMARY KEY, mood mood, age age, name text COLLATE plain, mail citext, n int,
        double int GENERATED ALWAYS AS (twice(n)) STORED);
    CREATE TABLE parts(id int) PARTITION BY LIST (id); CREATE TABLE loose(id int);
    CREATE VIEW v AS SELECT 1 a; CREATE MATERIALIZED VIEW m AS SELECT 1 a"""
CHANGES = [
    "CREATE TABLE u()",
    "ALTER TABLE u RENAME TO w",
    "ALTER TABLE w SET SCHEMA other",
    "ALTER SCHEMA other RENAME TO another",
    "DROP TABLE another.w",
    "ALTER TABLE t ADD extra int",
    "ALTER TABLE t RENAME extra TO more",
    "ALTER TABLE t ALTER more TYPE bigint",
    "ALTER TABLE t ALTER more SET DEFAULT 3",
    "ALTER TABLE t ALTER more SET NOT NULL",
    "CREATE UNIQUE INDEX i ON t(more)",
    "ALTER INDEX i RENAME TO j",
    "ALTER TABLE t REPLICA IDENTITY USING INDEX j",
    "ALTER TABLE t REPLICA IDENTITY FULL",
    "ALTER TABLE t DROP more",
    "TRUNCATE t",
    "ALTER TYPE mood ADD VALUE 'wild'",
    "ALTER TYPE mood RENAME VALUE 'calm' TO 'still'",
    "ALTER DOMAIN age ADD CHECK (VALUE > 0)",
    "ALTER SEQUENCE t_id_seq INCREMENT 5",
    "ALTER SEQUENCE t_id_seq OWNED BY NONE",
    "ALTER FUNCTION twice RENAME TO doubled",
    "ALTER COLLATION plain RENAME TO bare",
    "ALTER EXTENSION citext SET SCHEMA another",
    "ALTER EXTENSION citext ADD TABLE loose",
    "ALTER EXTENSION citext DROP TABLE loose",
    "ALTER TABLE parts ATTACH PARTITION loose DEFAULT",
    "ALTER TABLE parts DETACH PARTITION loose",
    "CREATE OR REPLACE VIEW v AS SELECT 1 a, 2 b",
    "ALTER VIEW v RENAME a TO c",
    "ALTER VIEW v ALTER c SET DEFAULT 1",
    "DROP VIEW v",
    "CREATE UNIQUE INDEX ON m(a)",
    "ALTER MATERIALIZED VIEW m RENAME TO k",
]


def counts(cache):
    return {name.split("_")[1]: value for name, value in cache.gauges().items()}


def names(cache, source, **options):
    return [table.name for table in cache.tables(source, **options).result(30)]


def with_tables(server, *tables):
    database = Database(server)
    database.run(*(f"CREATE TABLE {table}(id int)" for table in tables))
    return database


def test_every_kind_of_ddl_shows_in_the_next_lookup(postgres_server, settings):
    database, cache = Database(postgres_server), CatalogCache(settings)
    database.run(SCHEMA)
    source = source_on(database, settings)
    before = cache.tables(source).result()
    for change in CHANGES:
        database.run(change)
        found = cache.tables(source).result()
        assert before != found == source.discover(), change
        before = found


def test_rows_temporary_tables_and_upkeep_cause_no_fetch(postgres_server, settings):
    database, cache = with_tables(postgres_server, "a"), CatalogCache(settings)
    source = source_on(database, settings)
    with database.session() as session:
        for work in ("SELECT 1", "INSERT INTO a VALUES (1)", "CREATE TEMP TABLE b(id serial UNIQUE)", "VACUUM ANALYZE"):
            session.execute(work)
            assert names(cache, source) == ["a"]
    assert counts(cache) == {"hits": 3, "misses": 1, "fetches": 1, "probes": 3, "tables": 1}


def test_ddl_that_was_open_during_a_lookup_shows_once_it_commits(postgres_server, settings):
    database, cache = with_tables(postgres_server, "a"), CatalogCache(settings)
    source = source_on(database, settings)
    with database.session() as session:
        session.execute("BEGIN; CREATE TABLE b()")
        database.run("INSERT INTO a VALUES (1)")
        assert names(cache, source) == names(cache, source) == ["a"]
        session.execute("COMMIT")
    assert names(cache, source) == ["a", "b"]


def test_a_description_that_a_lock_left_incomplete_is_not_kept(postgres_server, settings):
    database, cache = with_tables(postgres_server, "a"), CatalogCache(settings)
    database.run("CREATE INDEX ON a((id + 1))")
    source = source_on(database, settings)
    with database.session() as session:
        session.execute("BEGIN; LOCK a")
        assert not cache.tables(source).result()[0].constraints
        session.execute("COMMIT")
    assert cache.tables(source).result()[0].constraints


def test_entries_expire_make_room_and_are_forgotten_on_command(postgres_server, settings):
    one, two, big = (source_on(with_tables(postgres_server, *t), settings) for t in ("ab", "cd", "efgh"))
    cache = CatalogCache(settings.model_copy(update={"catalog_max_tables": 3}))
    steps = [(one, 1), (one, 1), (two, 2), (big, 3), (big, 4), (two, 4), (one, 5)]
    for source, fetches in steps:
        assert cache.tables(source).result() == source.discover()
        assert (counts(cache)["fetches"], counts(cache)["tables"]) == (fetches, 2)
    assert (names(cache, one, anew=True), counts(cache)["fetches"]) == (["a", "b"], 6)

    brief = CatalogCache(settings.model_copy(update={"catalog_expire_s": 0.3}))
    names(brief, one)
    wait_for(lambda: not counts(brief)["tables"])
    assert (names(brief, one), counts(brief)["fetches"]) == (["a", "b"], 2)


def test_a_wrong_password_neither_sees_an_entry_nor_fails_a_right_one(postgres_server, settings):
    database, cache = with_tables(postgres_server, "a"), CatalogCache(settings)
    right, wrong = source_on(database, settings), source_on(database, settings, password="wrong")
    assert right.endpoint == wrong.endpoint and names(cache, right) == ["a"]
    refused = cache.tables(wrong)
    assert names(cache, right) == ["a"]
    assert "refused the connection" in refused.exception().cause


def test_a_hanging_endpoint_holds_up_no_other(postgres_server, settings):
    database, cache = with_tables(postgres_server, "a"), CatalogCache(settings)
    with Proxy(postgres_server) as proxy:
        far = source_on(database, settings, url=proxy.url(database.name))
        assert names(cache, far) == ["a"]
        proxy.freeze()
        stuck = [cache.tables(far) for _ in range(1000)]
        assert names(cache, source_on(database, settings)) == ["a"]
        assert not any(answer.done() for answer in stuck)
        proxy.disconnect()
        assert isinstance(stuck[0].exception(30), Transient)
        assert names(cache, far) == ["a"]


def test_mysql_is_read_anew_once_for_all_who_wait(mysql_server, settings):
    database, cache = MySqlDatabase(mysql_server), CatalogCache(settings)
    database.run("CREATE TABLE a(id int PRIMARY KEY)")
    source = opened(settings, database.url, "Jdbc", table_path="b")
    assert names(cache, source) == ["a"]
    database.run("CREATE TABLE b(id int PRIMARY KEY)")
    answers = [cache.tables(source) for _ in range(200)]
    assert {tuple(table.name for table in answer.result()) for answer in answers} == {("a", "b")}
    assert source.tables_among(answers[0].result()) == source.tables()
    assert counts(cache)["fetches"] < 10


@pytest.mark.parametrize("count", [300, pytest.param(10_000, marks=pytest.mark.slow)])
def test_a_flood_after_prewarming_costs_one_fetch_and_one_connection(postgres_server, settings, count):
    database, posted = Database(postgres_server), queue.Queue()
    for start in range(0, count, 300):
        tables = range(start, min(start + 300, count))
        database.run("; ".join(f"CREATE TABLE t{n}(id int PRIMARY KEY, note text)" for n in tables))
    settings = settings.model_copy(update={"catalog_prewarm": ("no URL", database.url)})
    answers = Answers(settings, cache := CatalogCache(settings))
    answers.prewarm()
    wait_for(lambda: counts(cache)["tables"] == count)
    block, asks = seal_job({"url": database.url}, settings), []
    for n in range(count):
        source = Connector(plugin="Jdbc", options=json.dumps(block | {"table_path": f"{database.name}.t{n}"}))
        asks.append(Ask("e", TableLookup(job_name=f"t{n}", pipeline=f"p{n}", revision=1, source=source)))

    found, began = {}, time.process_time()
    for ask in asks:
        answers.perform(ask, lambda _, message: posted.put(message))
    while len(found) < count:
        if isinstance(message := posted.get(timeout=30), Answered):
            found[message.request.job_name] = [table.name for table in message.tables]
    print(f"{(time.process_time() - began) / count * 1000:.2f} ms of CPU per lookup", counts(cache))
    assert found == {f"t{n}": [f"t{n}"] for n in range(count)}
    assert (counts(cache)["fetches"], counts(cache)["hits"]) == (1, count) and counts(cache)["probes"] < 100
    ours = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'seaway'"
    assert database.value(ours) <= 1
