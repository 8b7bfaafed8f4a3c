"""What a capture keeps on a PostgreSQL source. No dump holds a slot, so the test makes one under its stored name."""

import contextlib

from seaway.connectors.registry import open_source
from tests.compatibility import stored
from tests.compatibility.pipelines import connector
from tests.compatibility.stored import each, writes

SOURCE_ID = "0123456789abcdef"


@contextlib.contextmanager
def log_of(database, settings):
    source = open_source(connector({"plugin_name": "Postgres-CDC", "url": database.url}), settings)
    with contextlib.closing(source.open_log(SOURCE_ID)) as log:
        try:
            yield source, log
        finally:
            log.drop()


@writes("slots/postgres.sql")
def write_publication(draft, request, settings):
    database = stored.new_database(request, "postgres", "published")
    database.run("CREATE TABLE items (id int PRIMARY KEY)")
    with log_of(database, settings) as (source, log):
        log.tail(*log.create(30))
        log.serve([source])
        log.publish(source.tables())
        stored.dump(database, draft)


@each("slots/*")
def test_a_capture_knows_its_stored_publication_and_triggers_and_removes_them(sample, request, settings):
    database = stored.new_database(request, "postgres", "published")
    stored.load(database, sample)
    database.run(f"SELECT pg_create_logical_replication_slot('seaway_{SOURCE_ID}', 'pgoutput')")
    triggers = "SELECT evtname FROM pg_event_trigger ORDER BY 1"
    with log_of(database, settings) as (source, log):
        assert log.changed_tables(source.tables()) == [None]
        assert log.retained_bytes() is not None
        assert database.rows(triggers) == [("seaway_ddl_end",), ("seaway_ddl_rewrite",)]
    assert (database.traces(), database.rows(triggers)) == ([], [])
