"""A PostgreSQL source whose tables change while a job follows them."""

import contextlib

import pytest

from tests.support.waiting import wait_for

SETUP = """
CREATE TYPE wood AS ENUM ('ash', 'x,y'); CREATE DOMAIN share AS int CHECK (VALUE BETWEEN 0 AND 100);
CREATE TABLE planks(id int PRIMARY KEY, wood wood, woods wood[], dry share, sizes int[], cut daterange);
INSERT INTO planks VALUES (1, 'ash', '{ash,"x,y"}', 40, '[2:3]={5,NULL}', '[2031-04-01,)'),
    (2, NULL, '{}', NULL, '{{1},{2}}', 'empty');
CREATE TABLE logs(id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, m int, cm int GENERATED ALWAYS AS (m * 100) STORED);
INSERT INTO logs(m) VALUES (6);
CREATE TABLE "Saws; all"(id int PRIMARY KEY, "Make" text NOT NULL, teeth int);
INSERT INTO "Saws; all" VALUES (1, 'bow', 24), (2, 'rip', 8);
CREATE TABLE nails(id int PRIMARY KEY, head text); INSERT INTO nails VALUES (1, 'flat'), (2, 'round');
CREATE TABLE glues(id int PRIMARY KEY, hours int); INSERT INTO glues VALUES (1, 12), (2, 3);
CREATE TABLE shifts(id int, week int, hours int, PRIMARY KEY (id, week)) PARTITION BY LIST (week);
CREATE TABLE week_1 PARTITION OF shifts FOR VALUES IN (1); INSERT INTO shifts VALUES (1, 1, 38), (2, 1, 20)"""
ALTERED = ("planks", "logs", '"Saws; all"', "shifts")


def start(lab, as_superuser):
    url = lab.source.url
    if not as_superuser:
        user, url = lab.source.new_user("REPLICATION")
        lab.source.run(f"GRANT CREATE ON DATABASE {lab.source.name} TO {user}; GRANT CREATE ON SCHEMA public TO {user}")
    with lab.source.session(url) as cursor:
        cursor.execute(SETUP)
    job = lab.job()
    job["source"][0]["url"] = url
    lab.client.submit(job, lab.name)
    lab.assert_replicated()
    assert lab.source.value("SELECT count(*) > 0 FROM pg_event_trigger") == as_superuser
    return url


def files(lab, *tables):
    """A new copy empties its table, which gives it a new file."""
    return [lab.target.value("SELECT pg_relation_filenode(%s)", table) for table in tables]


def columns(database, table):
    query = """SELECT attname, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute
        WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
    return database.rows(query, table)


@pytest.mark.parametrize(
    ("as_superuser", "meanwhile"),
    [
        (False, "running"),
        (True, "job paused"),
        pytest.param(False, "capture stopped", marks=pytest.mark.slow),
        pytest.param(True, "running", marks=pytest.mark.slow),
    ],
)
def test_targets_follow_their_sources_and_are_copied_again_only_in_doubt(lab, as_superuser, meanwhile):
    url = start(lab, as_superuser)
    kept = (*ALTERED, "nails") if as_superuser else ALTERED
    before = files(lab, *kept)
    hold = {
        "running": contextlib.nullcontext,
        "job paused": lab.one_batch,
        "capture stopped": lambda: lab.frozen("capture"),
    }

    def run(*transactions):
        with lab.source.session(url) as cursor:
            for statements in transactions:
                cursor.execute(statements)

    with hold[meanwhile]():
        run(
            "ALTER TYPE wood ADD VALUE 'elm'",
            "UPDATE planks SET woods = '{elm}' WHERE id = 2",
            "INSERT INTO planks VALUES (3, 'elm', NULL, 7, '{}', '(,)')",
            "INSERT INTO logs(m) VALUES (9); UPDATE logs SET m = 2 WHERE id = 1",
            'ALTER TABLE "Saws; all" ADD inches int DEFAULT 26',
            'ALTER TABLE "Saws; all" ALTER inches SET DEFAULT 50',
            """UPDATE "Saws; all" SET teeth = 9 WHERE id = 2; ALTER TABLE "Saws; all" RENAME "Make" TO kind;
            INSERT INTO "Saws; all" VALUES (3, 'fret', 60); ALTER TABLE "Saws; all" DROP teeth""",
            "ALTER TABLE nails RENAME head TO top; INSERT INTO nails VALUES (3, 'lost')",
            "ALTER TABLE nails DROP top; ALTER TABLE nails ADD top text; INSERT INTO nails VALUES (4, 'oval')",
            "ALTER TABLE glues ADD batch float8 DEFAULT random()",
            "CREATE TABLE week_2 PARTITION OF shifts FOR VALUES IN (2)",
            "UPDATE shifts SET week = 2 WHERE id = 1",
        )
    lab.assert_replicated()
    assert files(lab, *kept) == before
    assert lab.target.rows('SELECT inches FROM "Saws; all" ORDER BY id') == [(26,), (26,), (50,)]

    with hold[meanwhile]():
        run(
            "ALTER TABLE glues ALTER hours TYPE int USING hours * 60",
            "CREATE TABLE week_3(hours int, week int NOT NULL, id int NOT NULL); INSERT INTO week_3 VALUES (41, 3, 5)",
            "ALTER TABLE shifts ATTACH PARTITION week_3 FOR VALUES IN (3)",
            "TRUNCATE week_1",
        )
    lab.assert_replicated()
    assert lab.target.tables() == lab.source.tables()
    assert all(columns(lab.target, table) == columns(lab.source, table) for table in lab.source.tables())

    lab.client.delete(lab.name)
    wait_for(lambda: not lab.source.traces() and not lab.source.rows("SELECT FROM pg_event_trigger"))
