"""The cache's cap and its grace window: who is warned, who is copied again, and who catches up."""

import json
import subprocess

import pytest

from seaway.model.progress import Phase
from seaway.model.public import EventType, JobState
from seaway.runtime.cluster import LocalCluster
from seaway.runtime.layout import Layout
from tests.e2e.test_log import offsets
from tests.support import lake
from tests.support.database import Database
from tests.support.lab import Lab, seaway, settings_in
from tests.support.mysql import MySqlDatabase
from tests.support.tables import BINS
from tests.support.waiting import wait_for

slow = pytest.mark.slow
MIB = 1 << 20
CAP = 16 * MIB
NOISE = "CREATE TABLE noise (id int PRIMARY KEY, body bytea); INSERT INTO noise SELECT generate_series(1, 256)"
MARKS = "CREATE TABLE marks (n int); ALTER TABLE marks REPLICA IDENTITY FULL; INSERT INTO marks VALUES (0), (0)"
ALL_BINS = "SELECT * FROM bins ORDER BY id"


@pytest.fixture(scope="module")
def capped_cluster(tmp_path_factory):
    settings = settings_in(
        tmp_path_factory.mktemp("capped"), cache_max_bytes=CAP, cache_patience_s=10, cache_grace_s=300
    )
    cluster = LocalCluster(settings)
    cluster.start(detached=False)
    yield settings, cluster
    cluster.stop()


@pytest.fixture
def capped(request, capped_cluster, source_server):
    target_server = request.getfixturevalue(getattr(request, "param", "target_server"))
    lab = Lab(*capped_cluster, source_server, target_server)
    yield lab
    lab.close()


def write_noise(lab, mebibytes):
    """It does not compress."""
    body = "(SELECT string_agg(sha512((random() + id + k)::text::bytea), '') FROM generate_series(1, 64) k)"
    lab.source.run(*[f"UPDATE noise SET body = {body}"] * mebibytes)
    lab.await_cached()


def change(lab, n):
    lab.source.run(
        f"INSERT INTO bins VALUES ({10 * n}, 'new'), ({10 * n + 1}, 'new'); INSERT INTO marks VALUES ({n}), ({n}), (0)",
        f"UPDATE bins SET tag = 'turn {n}' WHERE id = 1; DELETE FROM bins WHERE id = {10 * n - 10}",
        f"DELETE FROM marks WHERE ctid = (SELECT min(ctid) FROM marks WHERE n = {n - 1})",
    )


def await_warning(lab, name, words):
    status = lab.until(lambda status: any(words in warning.cause for warning in status.warnings), name)
    return status.warnings[0].cause


def told(lab, name):
    return [event.message for event in lab.client.events(name) if event.type in (EventType.PROBLEM, EventType.NOTE)]


def copies(target):
    """Changes whenever a table is copied again."""
    if isinstance(target, MySqlDatabase):
        return sorted(json.loads(state)["load_id"] for (state,) in target.rows("SELECT state FROM _seaway_tables"))
    return target.rows("SELECT load_id FROM _seaway.tables ORDER BY 1")


def bytes_on_disk(lab):
    total = 0
    for file in (Layout(lab.settings.home).broker / "data" / f"{lab.cache().name}-0").glob("*.log*"):
        try:
            total += file.stat().st_size
        except FileNotFoundError:
            continue
    return total


def has_all_rows(lab):
    queries = ALL_BINS, "SELECT * FROM marks ORDER BY n"
    return list(map(lab.target.rows, queries)) == list(map(lab.source.rows, queries))


def run(*arguments, **options):
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, **options).stdout


def mysql_client(target, program):
    server = target.server
    return (
        server.program(program),
        "--no-defaults",
        f"-h{server.host}",
        f"-P{server.port}",
        "-uroot",
        f"-p{server.password}",
    )


def back_up(target):
    if isinstance(target, MySqlDatabase):
        return run(*mysql_client(target, "mysqldump"), "--single-transaction", "--set-gtid-purged=OFF", target.name)
    return run(target.server.program("pg_dump"), "--format=custom", target.url)


def restore(target, backup):
    """All tables at one moment."""
    if not isinstance(target, MySqlDatabase):
        run(target.server.program("pg_restore"), "--clean", "--single-transaction", "-d", target.url, input=backup)
        return
    restored, replaced = MySqlDatabase(target.server), MySqlDatabase(target.server)
    run(*mysql_client(target, "mysql"), restored.name, input=backup)
    moves = (f"{t} TO {replaced.name}.{t}, {restored.name}.{t} TO {t}" for (t,) in restored.rows("SHOW TABLES"))
    target.run(f"RENAME TABLE {', '.join(moves)}")


@slow
def test_laggards_are_warned_and_then_copied_again_while_the_others_go_on(capped, tmp_path):
    lab = capped
    lab.source.run(BINS, MARKS, NOISE)
    targets = {name: Database(lab.target.server) for name in ("quiet", "paused", "stuck", "appending")}
    targets["appending"].run("CREATE TABLE marks (n int); INSERT INTO marks VALUES (-1)")
    lab.submit()
    lab.submit("quiet", target=targets["quiet"].url, tables=["bins"])
    lab.submit("paused", target=targets["paused"].url)
    lab.submit("stuck", target=targets["stuck"].url, tables=["bins", "marks"])
    lab.submit("appending", target=targets["appending"].url, tables=["marks"], sink={"data_save_mode": "APPEND_DATA"})
    lab.submit("files", target=tmp_path, tables=["bins"])
    for name in (lab.name, *targets, "files"):
        lab.settle(name)
    for name in ("paused", "appending", "files"):
        lab.pause(name)
    laggards = "paused", "appending", "files", "stuck"
    untouched = copies(lab.target), copies(targets["quiet"])

    with targets["stuck"].gate("marks"):
        change(lab, 1)
        targets["stuck"].held_at_gate()
        write_noise(lab, 10)
        for name in laggards:
            assert f"The job {name!r}" in await_warning(lab, name, "over 50% of its cap of 16 MiB")
        warning = lab.status("paused").warnings[0].cause
        assert warning in lab.cli("status", "paused")
        assert warning in lab.cli("logs", "paused")
        assert warning in Layout(lab.settings.home).log("checkpoint").read_text()
        assert not lab.status("paused").problems
        lab.kill("capture")  # Its successor goes on counting.
        write_noise(lab, 4)
        await_warning(lab, "paused", "over 80%")
        assert offsets(lab)[0] == 0
        for n in range(2, 6):
            change(lab, n)
            write_noise(lab, 6)
            lab.settle()
        for name in laggards:
            await_warning(lab, name, "marked for a re-sync")
        assert any("loses its place in" in message for message in told(lab, "paused"))
        wait_for(lambda: bytes_on_disk(lab) < 1.25 * CAP)
        assert bytes_on_disk(lab) > 0.75 * CAP
        wait_for(lambda: 0.75 * CAP < lab.gauge("cache_largest_bytes") <= 1.1 * CAP)

    for name in ("paused", "appending", "files"):
        lab.client.resume(name)
    change(lab, 6)
    assert "cannot empty its target" in lab.paused_table("appending").problem.fix
    targets["appending"].run("TRUNCATE marks")
    lab.client.resync("appending")
    for name, target in targets.items():
        lab.assert_replicated(*target.tables(), target=target, name=name)
    lab.settle("files")
    assert lake.replay(tmp_path, "bins") == lab.source.rows(ALL_BINS)
    lab.assert_replicated()
    for name in laggards:
        lab.until(lambda status: not status.warnings, name)
    assert any("public.marks is copied again" in message for message in told(lab, "paused"))
    assert (copies(lab.target), copies(targets["quiet"])) == untouched
    assert not any("re-sync" in message for name in (lab.name, "quiet") for message in told(lab, name))


@slow
def test_the_grace_window_goes_first_and_a_copy_that_outlasts_the_cap_is_not_repeated(capped):
    lab, late = capped, Database(capped.target.server)
    lab.source.run(BINS, MARKS, NOISE)
    lab.start()
    backup = back_up(lab.target)
    for _ in range(2):
        write_noise(lab, 6)
        lab.settle()
    lab.pause()
    write_noise(lab, 6)
    wait_for(lambda: offsets(lab)[0] > 0)
    wait_for(lambda: "for less than cache_grace_s" in Layout(lab.settings.home).log("checkpoint").read_text())
    untouched = copies(lab.target)
    lab.client.resume(lab.name)
    lab.assert_replicated()
    assert copies(lab.target) == untouched

    late.run("CREATE TABLE bins (id int PRIMARY KEY, tag text)")
    with late.gate("bins"):
        lab.submit("late", target=late.url, tables=["bins"])
        late.held_at_gate()
        change(lab, 1)
        write_noise(lab, 4)
        assert not told(lab, "late"), "it holds only what came after its start"
        for _ in range(3):
            write_noise(lab, 6)
            lab.settle()
        before = offsets(lab)[0]
        await_warning(lab, "late", "marked for a re-sync")
        wait_for(lambda: offsets(lab)[0] > before)
    assert "Raise the setting cache_max_bytes" in lab.paused_table("late").problem.fix
    lab.client.resync("late")
    lab.assert_replicated("bins", target=late, name="late")

    restore(lab.target, backup)
    lab.client.wait(lab.name, 60)
    assert "as after a restore from a backup" in lab.failure()


@slow
@pytest.mark.parametrize("capped", ["target_server", "mysql_server"], indirect=True)
def test_a_target_restored_from_a_backup_catches_up_without_a_new_copy(capped):
    lab = capped
    lab.source.run(BINS, MARKS)
    lab.start()
    change(lab, 1)
    lab.settle()
    backup, untouched = back_up(lab.target), copies(lab.target)
    change(lab, 2)
    lab.settle()

    lab.pause()
    restore(lab.target, backup)
    assert not has_all_rows(lab)
    lab.client.resume(lab.name)
    lab.settle()
    assert has_all_rows(lab)

    restore(lab.target, backup)  # Nothing is written, so only a look at the target tells.
    lab.settle()
    assert has_all_rows(lab)

    restore(lab.target, backup)
    change(lab, 3)  # It deletes rows that the backup lacks.
    wait_for(lambda: has_all_rows(lab))

    restore(lab.target, backup)  # And nobody asks.
    wait_for(lambda: has_all_rows(lab))
    lab.settle()
    assert copies(lab.target) == untouched


@slow
def test_a_backup_from_before_a_change_of_schema_has_only_that_table_copied_again(capped):
    lab = capped
    lab.source.run(BINS, MARKS)
    lab.start()
    backup, before = back_up(lab.target), set(copies(lab.target))
    change(lab, 1)
    lab.source.run("ALTER TABLE bins RENAME tag TO old; ALTER TABLE bins ADD tag text DEFAULT 'x'")
    change(lab, 2)
    lab.assert_replicated()
    lab.pause()
    lab.client.resume(lab.name)
    lab.settle()
    assert set(copies(lab.target)) == before
    restore(lab.target, backup)
    lab.assert_replicated("marks")
    by_name = "SELECT id, old, tag FROM bins ORDER BY id"
    assert lab.target.rows(by_name) == lab.source.rows(by_name)
    assert len(set(copies(lab.target)) & before) == 1


@slow
def test_a_target_restored_from_before_the_grace_window_is_refused_with_the_reason(lab):
    lab.source.run(BINS, MARKS)
    lab.start()
    backup, rows = back_up(lab.target), lab.target.contents("bins", "marks")
    change(lab, 1)
    lab.settle()
    _, end = offsets(lab)
    change(lab, 2)
    wait_for(lambda: offsets(lab)[0] >= end)
    restore(lab.target, backup)
    assert lab.client.wait(lab.name, 60).state is JobState.FAILED
    failure = lab.failure()
    assert "as after a restore from a backup" in failure and "cache_grace_s" in failure and "seaway resync" in failure
    assert lab.target.contents("bins", "marks") == rows
    lab.client.resync(lab.name)
    lab.assert_replicated()


@slow
def test_a_stream_that_copies_nothing_is_refused_if_its_target_has_forgotten_it(lab):
    lab.source.run(BINS, MARKS)
    job = lab.job()
    job["source"][0]["startup.mode"] = "latest"
    lab.client.submit(job, lab.name)
    lab.settle()
    change(lab, 1)
    wait_for(lambda: offsets(lab)[0] > 0)
    lab.pause()
    lab.target.run("DROP SCHEMA _seaway CASCADE; DROP TABLE bins, marks")
    lab.client.resume(lab.name)
    assert "older than the job" in lab.failure()
    lab.client.resync(lab.name)
    lab.assert_replicated()
    assert {table.state for table in lab.status().tables} == {Phase.LIVE}


@pytest.mark.parametrize(("size", "complaint"), [("1MB", "from 16MiB"), ("lots", "could not parse")])
def test_a_cap_that_makes_no_sense_is_refused(tmp_path, size, complaint):
    said = seaway(settings_in(tmp_path), "up", env={"SEAWAY_CACHE_MAX_BYTES": size}, code=2)
    assert "cache_max_bytes" in said and complaint in said
