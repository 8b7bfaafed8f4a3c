import contextlib
import uuid

import psycopg2

from tests.support.waiting import wait_for

# Tests crash servers, but never the machine.
QUICK = {"fsync": "off", "full_page_writes": "off"}
# One spelling for every value, whatever a test has set on the database.
_READING = """SET TimeZone = UTC; SET DateStyle = ISO; SET IntervalStyle = postgres; SET extra_float_digits = 3;
    SET bytea_output = hex;"""


class Database:
    """A new database on a shared server."""

    def __init__(self, server, options="", name=None):
        self.server = server
        self.name = name or f"db_{uuid.uuid4().hex[:10]}"
        self.url = server.url(self.name)
        self.on_server(f"CREATE DATABASE {self.name} {options}")

    @contextlib.contextmanager
    def session(self, url=None):
        with contextlib.closing(psycopg2.connect(url or self.url, client_encoding="UTF8")) as connection:
            connection.autocommit = True
            yield connection.cursor()

    def run(self, *transactions):
        with self.session() as cursor:
            for statements in transactions:
                cursor.execute(statements)

    def rows(self, query, *values):
        with self.session() as cursor:
            cursor.execute(query, values or None)
            return cursor.fetchall()

    def value(self, query, *values):
        return self.rows(query, *values)[0][0]

    def on_server(self, *statements):
        with self.session(self.server.url()) as cursor:
            for statement in statements:
                cursor.execute(statement)

    @contextlib.contextmanager
    def server_settings(self, **values):
        self.on_server(*(f"ALTER SYSTEM SET {name} = '{value}'" for name, value in values.items()))
        self.run("SELECT pg_reload_conf()")
        try:
            wait_for(lambda: all(self.value(f"SHOW {name}") == value for name, value in values.items()))
            yield
        finally:
            self.on_server(*(f"ALTER SYSTEM RESET {name}" for name in values), "SELECT pg_reload_conf()")

    def tables(self):
        found = self.rows(
            """SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^(pg_|information_schema|_seaway)'"""
        )
        return sorted(name for (name,) in found)

    def contents(self, *tables):
        with self.session() as cursor:
            cursor.execute(_READING)
            return {t: cursor.execute(f"SELECT t::text FROM {t} t") or sorted(row for (row,) in cursor) for t in tables}

    def connections(self):
        """Seaway's."""
        query = (
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name ~ '^seaway'"
        )
        return self.value(query)

    def slots(self):
        return self.rows("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")

    def traces(self):
        """All that Seaway could have left on a source."""
        schemas = self.rows("SELECT nspname FROM pg_namespace WHERE nspname = '_seaway'")
        return self.slots() + self.rows("SELECT pubname FROM pg_publication") + schemas

    def new_user(self, attributes=""):
        """Returns its name, and a URL that logs in as it."""
        name = f"user_{uuid.uuid4().hex[:10]}"
        self.run(f"CREATE ROLE {name} LOGIN PASSWORD 'its-own-secret' {attributes}")
        return name, self.server.url(self.name, name, "its-own-secret")

    @contextlib.contextmanager
    def gate(self, table, when="true", on="INSERT", deferred=False):
        """Holds up Seaway's writes of matching rows until the block ends; if `deferred`, only at their commit."""
        kind = "CONSTRAINT TRIGGER gate AFTER" if deferred else "TRIGGER gate BEFORE"
        timing = "DEFERRABLE INITIALLY DEFERRED" if deferred else ""
        self.run(
            f"""CREATE OR REPLACE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
                AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN NEW; END';
            DROP TRIGGER IF EXISTS gate ON {table};
            CREATE {kind} {on} ON {table} {timing} FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION gate();
            ALTER TABLE {table} ENABLE ALWAYS TRIGGER gate"""
        )
        with self.session() as holder:
            holder.execute("SELECT pg_advisory_lock(7)")
            yield

    def held_at_gate(self):
        """Waits for a writer to reach the gate, and returns the server processes of all that have."""
        query = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
        return [pid for (pid,) in wait_for(lambda: self.rows(query))]
