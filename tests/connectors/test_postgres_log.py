"""What a capture keeps on a PostgreSQL source: its publication and its event triggers."""

import subprocess

import psycopg2
import pytest

from seaway.errors import Transient
from seaway.model.evolution import ChangeKind
from tests.connectors.postgres_follower import Follower
from tests.support.database import Database

HIVES = "CREATE TABLE hives(id int PRIMARY KEY, bees int); INSERT INTO hives VALUES (1, 900)"
AGAIN = "ALTER TABLE hives DROP bees, ADD bees int DEFAULT 5"


@pytest.fixture
def database(postgres_server):
    database = Database(postgres_server)
    database.run(HIVES)
    return database


def triggers(database):
    return database.value("SELECT count(*) FROM pg_event_trigger")


def test_the_triggers_are_shared_and_go_with_the_last_slot_that_wants_them(database, settings):
    with Follower(database, settings, **{"schema-changes.event-trigger": False}) as declining:
        assert triggers(database) == 0
        with Follower(database, settings) as staying:
            with Follower(database, settings):
                staying.start()
            database.run(AGAIN)
            staying.settle()
            assert staying.kinds == {ChangeKind.ALTER}
            staying.log.serve([staying.source, declining.source])
            assert triggers(database) == 0
            staying.log.serve([staying.source])
            assert triggers(database) == 2
        assert triggers(database) == 0
    assert database.traces() == []


def test_a_user_without_rights_alters_and_dumps_as_before_and_cannot_sign(database, settings):
    user, url = database.new_user()
    database.run(f"ALTER TABLE hives OWNER TO {user}; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC")
    with Follower(database, settings) as follower, database.session(url) as cursor:
        follower.start()
        cursor.execute("SET DateStyle = German; SET TimeZone = 'Asia/Tokyo'; SET quote_all_identifiers = on")
        cursor.execute(f"{AGAIN}, ADD seen timestamptz DEFAULT '2031-02-03 04:05+00'")
        cursor.execute(
            "SELECT pg_logical_emit_message(true, 'seaway.schema', sha256('') || oidsend('hives'::regclass) || '{}')"
        )
        follower.settle()
        assert follower.kinds == {ChangeKind.ALTER}
        subprocess.run([database.server.program("pg_dump"), url], check=True, stdout=subprocess.DEVNULL)
        database.run("GRANT USAGE ON SCHEMA _seaway TO PUBLIC")
        with pytest.raises(psycopg2.errors.InsufficientPrivilege):
            cursor.execute("SELECT * FROM _seaway.ddl_key")


def test_ddl_goes_on_when_the_trigger_is_broken(database, settings):
    with Follower(database, settings) as follower:
        follower.start()
        database.run("DROP MATERIALIZED VIEW _seaway.ddl_key", AGAIN)
        follower.settle()
        assert follower.kinds == {ChangeKind.RELOAD}
    assert database.traces() == []


def test_no_trigger_is_put_into_a_schema_that_another_user_owns(database, settings):
    database.run(f"CREATE SCHEMA _seaway AUTHORIZATION {database.new_user()[0]}")
    with Follower(database, settings):
        assert triggers(database) == 0


def test_publishing_goes_by_identity_and_passes_over_what_it_cannot_take(database, settings):
    database.run(*(f"CREATE TABLE {name}(id int PRIMARY KEY)" for name in ("gone", "bare", "unlogged", "locked")))
    with Follower(database, settings) as follower:
        log, tables = follower.log, {table.name: table for table in follower.source.tables()}
        locked = tables.pop("locked")
        database.run(
            'DROP TABLE gone; ALTER TABLE hives RENAME TO "Skeps"; ALTER TABLE "Skeps" DROP bees',
            "CREATE TABLE hives(n int); ALTER TABLE bare DROP CONSTRAINT bare_pkey; ALTER TABLE unlogged SET UNLOGGED",
        )
        log.publish(list(tables.values()))
        assert database.rows("SELECT tablename FROM pg_publication_tables") == [("Skeps",)]
        causes = dict(zip(tables, log.changed_tables(list(tables.values())), strict=True))
        assert {name for name, cause in causes.items() if cause} == {"bare", "unlogged"}
        database.run("CREATE INDEX ON locked((id + 1))")
        with database.session() as holder:
            holder.execute("BEGIN; LOCK locked")
            assert locked.id in {table.id for table in follower.source.discover()}
            with pytest.raises(Transient, match="lock timeout"):
                log.publish([locked])


def test_the_catalog_version_changes_with_all_that_may_concern_a_job_and_nothing_else(database, settings):
    user, _ = database.new_user()
    changing = [
        "CREATE TYPE strain AS ENUM ('dark')",
        "ALTER TYPE strain ADD VALUE 'gold'",
        "ALTER TYPE strain RENAME VALUE 'gold' TO 'amber'",
        "CREATE DOMAIN frames AS int",
        "ALTER DOMAIN frames ADD CHECK (VALUE > 0)",
        "CREATE TABLE yards(id int) PARTITION BY LIST (id); CREATE TABLE north PARTITION OF yards FOR VALUES IN (1)",
        "TRUNCATE north",
        "ALTER TABLE yards DETACH PARTITION north",
        "DROP TABLE north",
        "ALTER TABLE hives RENAME bees TO swarm",
        "ALTER TABLE hives ALTER swarm SET DEFAULT 1",
        "ALTER TABLE hives ALTER swarm SET NOT NULL",
        "CREATE INDEX big ON hives(swarm)",
        "ALTER INDEX big RENAME TO large",
        "DROP INDEX large",
        "ALTER TABLE hives REPLICA IDENTITY FULL",
        f"GRANT SELECT ON hives TO {user}",
        f"GRANT CREATE ON SCHEMA public TO {user}",
        f"ALTER TABLE hives OWNER TO {user}",
        "ALTER SCHEMA public RENAME TO apiary",
    ]
    same = [
        "INSERT INTO hives VALUES (2, 5)",
        "VACUUM ANALYZE hives",
        "CREATE TEMP TABLE t(n int PRIMARY KEY DEFAULT 1)",
    ]
    with Follower(database, settings) as follower, database.session() as cursor:
        for statement in (*same, *changing):
            before = follower.log.catalog_version()
            cursor.execute(statement)
            assert (follower.log.catalog_version() != before) == (statement in changing), statement


def test_the_log_tells_how_much_of_it_is_unread(database, settings):
    with Follower(database, settings) as follower:
        before = follower.start().log.unread_bytes()
        database.run("INSERT INTO hives SELECT n, n FROM generate_series(2, 2000) n")
        assert follower.log.unread_bytes() - before > 100_000
