"""Each mistake is refused with its cause and its fix, before anything is touched."""

import pytest

from seaway.demo.postgres import ThrowawayPostgres
from seaway.runtime.cluster import LocalCluster
from seaway.runtime.ports import free_port
from tests.support.database import Database
from tests.support.lab import seaway
from tests.support.tables import BINS


@pytest.fixture(params=["running cluster", "no cluster"])
def refused(request, lab, own_home):
    def run(*arguments, source=None, says):
        source = source or lab.source
        target_before = lab.target.contents(*lab.target.tables())
        output = seaway(lab.settings if request.param == "running cluster" else own_home, "sync", *arguments, code=2)
        for words in ("Fix: ", *says):
            assert words in output
        assert source.server.password not in output
        assert source.traces() == []
        assert lab.target.contents(*lab.target.tables()) == target_before
        assert not LocalCluster(own_home).is_running()

    lab.source.run(BINS)
    return run


def test_unreachable_host(lab, refused):
    nobody = f"postgresql://user:secret@127.0.0.1:{free_port()}/db"
    refused(nobody, lab.target.url, "--follow", says=["source", "unreachable", "host and port"])
    refused(lab.source.url, nobody, "--follow", says=["target", "unreachable"])


def test_wrong_password(lab, refused):
    source, target = (db.server.url(db.name, password="not-this") for db in (lab.source, lab.target))
    refused(source, lab.target.url, "--follow", says=["source", "password"])
    refused(lab.source.url, target, says=["target", "password"])


@pytest.fixture(scope="module")
def server_without_logical_log(settings):
    with ThrowawayPostgres(settings, {"wal_level": "replica"}) as server:
        yield server


def test_wal_level(lab, refused, server_without_logical_log):
    source = Database(server_without_logical_log)
    source.run(BINS)
    refused(source.url, lab.target.url, "--follow", source=source, says=["SET wal_level = logical"])


def test_missing_privileges_on_the_source(lab, refused):
    user, url = lab.source.new_user()
    refused(url, lab.target.url, says=[f'GRANT SELECT ON "public"."bins" TO "{user}"'])
    lab.source.run(f"GRANT SELECT ON bins TO {user}")
    refused(url, lab.target.url, "--follow", says=["GRANT CREATE ON DATABASE"])
    lab.source.run(f"GRANT CREATE ON DATABASE {lab.source.name} TO {user}")
    refused(url, lab.target.url, "--follow", says=["OWNER TO"])
    lab.source.run(f"ALTER TABLE bins OWNER TO {user}")
    refused(url, lab.target.url, "--follow", says=[f'ALTER ROLE "{user}" REPLICATION'])


def test_missing_privilege_on_the_target(lab, refused):
    _, url = lab.target.new_user()
    refused(lab.source.url, url, "--follow", says=["Run on the target: GRANT CREATE ON DATABASE"])


def test_privileges_that_the_fixes_name_are_enough(lab):
    (reader, source), (writer, target) = lab.source.new_user("REPLICATION"), lab.target.new_user()
    lab.source.run(BINS, f"GRANT CREATE ON DATABASE {lab.source.name} TO {reader}; ALTER TABLE bins OWNER TO {reader}")
    lab.target.run(f"GRANT CREATE ON DATABASE {lab.target.name} TO {writer}; GRANT ALL ON SCHEMA public TO {writer}")
    lab.cli("sync", source, target, "--follow", "--detach", "--name", lab.name)
    lab.settle()
    lab.source.run("UPDATE bins SET tag = 'new'")
    lab.assert_replicated()


def test_row_security_that_would_hide_rows(lab, refused):
    _, url = lab.source.new_user("IN ROLE pg_read_all_data")
    lab.source.run("ALTER TABLE bins ENABLE ROW LEVEL SECURITY")
    refused(url, lab.target.url, says=["BYPASSRLS"])


def test_no_free_slot(lab, refused):
    free = "current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots)"
    with lab.source.session() as holder:
        holder.execute(
            f"SELECT pg_create_physical_replication_slot('taken_' || n, false, true) FROM generate_series(1, {free}) n"
        )
        refused(lab.source.url, lab.target.url, "--follow", says=["no free replication slot", "max_replication_slots"])


def test_pattern_that_matches_nothing(lab, refused):
    refused(lab.source.url, lab.target.url, "--tables", "bins,binz", says=["'binz' matches no table", "public.bins"])


@pytest.mark.parametrize(
    "table",
    [
        "CREATE TABLE scratch (v int)",
        "CREATE TABLE scratch (v int PRIMARY KEY); ALTER TABLE scratch REPLICA IDENTITY NOTHING",
        "CREATE TABLE scratch (v int PRIMARY KEY DEFERRABLE)",
    ],
)
def test_table_without_a_replica_identity(lab, refused, table):
    lab.source.run(table, "INSERT INTO scratch VALUES (1)")
    refused(lab.source.url, lab.target.url, "--follow", says=['ALTER TABLE "public"."scratch" REPLICA IDENTITY FULL'])
    lab.source.run("UPDATE scratch SET v = 2")


def test_application_can_update_a_table_that_a_job_leaves_out_or_was_refused(lab):
    lab.source.run(BINS, "CREATE TABLE scratch (v int); INSERT INTO scratch VALUES (1)")
    lab.start(tables=["bins"])
    lab.source.run("UPDATE scratch SET v = 2")
    lab.cli("sync", lab.source.url, lab.target.url, "--follow", "--tables", "scratch", code=2)
    lab.source.run("UPDATE scratch SET v = 3; UPDATE bins SET tag = 'still followed'")
    lab.assert_replicated("bins")


def test_identity_on_another_index_than_the_primary_key_is_followed(lab):
    lab.source.run(
        """CREATE TABLE scratch (id int PRIMARY KEY, code int NOT NULL); CREATE UNIQUE INDEX by_code ON scratch (code);
        ALTER TABLE scratch REPLICA IDENTITY USING INDEX by_code; INSERT INTO scratch VALUES (1, 11), (2, 22)"""
    )
    lab.start()
    lab.source.run("UPDATE scratch SET id = 3 WHERE id = 1; UPDATE scratch SET id = 1, code = 33 WHERE id = 2")
    lab.assert_replicated()


def test_target_table_that_holds_other_rows(lab, refused):
    lab.target.run("CREATE TABLE bins (id int PRIMARY KEY, tag text); INSERT INTO bins VALUES (7, 'theirs')")
    for follow in ([], ["--follow"]):
        refused(lab.source.url, lab.target.url, *follow, says=["already holds other rows", "TRUNCATE"])


def test_rows_added_to_an_earlier_copy_are_not_wiped(lab):
    lab.source.run(BINS)
    lab.cli("sync", lab.source.url, lab.target.url)
    lab.target.run("INSERT INTO bins VALUES (7, 'theirs')")
    assert "already holds other rows" in lab.cli("sync", lab.source.url, lab.target.url, code=2)
    assert lab.target.rows("SELECT id FROM bins ORDER BY id") == [(1,), (2,), (7,)]


def test_target_column_that_is_too_narrow(lab, refused):
    lab.target.run("CREATE TABLE bins (id smallint PRIMARY KEY, tag text)")
    refused(lab.source.url, lab.target.url, says=["cannot hold every integer", "TYPE integer"])


def test_source_and_target_are_the_same_table(lab, refused):
    by_another_name = lab.source.url.replace("127.0.0.1", "localhost")
    refused(lab.source.url, by_another_name, "--follow", says=["the same table"])
    assert lab.source.rows("SELECT id FROM bins ORDER BY id") == [(1,), (2,)]


def test_malformed_arguments(lab, refused, tmp_path):
    (tmp_path / "file").touch()
    refused("not a url", lab.target.url, says=["malformed"])
    refused(lab.source.url, "redis://127.0.0.1/0", says=["redis://"])
    refused(lab.source.url, tmp_path / "file", says=["not a folder"])
