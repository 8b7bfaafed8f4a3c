"""Every kind of checkpoint storage, on its real server."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from seaway.bus.topics import Topic
from seaway.errors import BadInput, Transient
from seaway.model.archive import Archived, Segment
from seaway.model.progress import Manifest, PipelineState
from seaway.storage.archive import Archive
from seaway.storage.manifests import last_good, manifest_path
from seaway.storage.stores import open_store
from seaway_checkpoint.storage import ManifestStorage
from tests.support.database import Database
from tests.support.lab import database_on, settings_in
from tests.support.stores import mini_hdfs, seaweed

SERVERS = {"s3": seaweed, "hdfs": mini_hdfs}
KINDS = ["folder", "postgres", "mysql", "mariadb", *(pytest.param(kind, marks=pytest.mark.slow) for kind in SERVERS)]


@pytest.fixture(scope="module", params=KINDS)
def settings(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("storage")
    with contextlib.ExitStack() as cleanup:
        if request.param in SERVERS:
            values = cleanup.enter_context(SERVERS[request.param](settings_in(folder), folder))
        elif request.param == "folder":
            values = {"checkpoint_storage": f"file://{folder}/saved"}
        else:
            values = {"checkpoint_storage": database_on(request.getfixturevalue(f"{request.param}_server")).url}
        yield settings_in(folder, **values)


@pytest.fixture(scope="module")
def store(settings):
    return open_store(settings)


def manifest(job_id, number, pipeline="p"):
    return Manifest(job_id=job_id, pipeline=pipeline, checkpoint=number, epoch=1, serial=number, state=PipelineState())


def test_objects_are_written_replaced_listed_and_removed_by_folder(store):
    every_byte = bytes(range(256)) * 4000
    assert (store.read("a/b/c"), store.children("a")) == (None, [])
    for path in ("a/b/c", "a/b/d/e", "a/b1/c", "a/b_/c", "a/B/c", "a/b.gz"):
        store.write(path, b"first")
    store.write("a/b/c", every_byte)
    assert (store.read("a/b/c"), store.read("a/B/c"), store.read("a/b.gz")) == (every_byte, b"first", b"first")
    assert sorted(store.children("a/b")) == ["c", "d"]
    for _ in range(2):
        store.remove("a/b")
    assert (store.read("a/b/d/e"), sorted(store.children("a"))) == (None, ["B", "b.gz", "b1", "b_"])


def test_retention_is_the_clusters_unless_the_job_has_its_own_and_an_ended_job_leaves_nothing(store):
    storage = ManifestStorage(store, retained=3)
    for number in (1, 2, 9, 10, 40):
        storage.store(manifest("kept", number))
        storage.store(manifest("kept", number, "q"), retained=1)
    assert (set(store.children("kept/p")), store.children("kept/q")) == ({"9", "10", "40"}, ["40"])
    storage.remove("kept", "p")
    assert last_good(store, "kept", "q") == (manifest("kept", 40, "q"), [])
    storage.remove("kept", "q")
    assert store.children("kept") == []


def test_torn_corrupt_and_misplaced_checkpoints_are_passed_over(store):
    for number in range(1, 6):
        ManifestStorage(store, retained=9).store(manifest("hurt", number))
    paths = [manifest_path("hurt", "p", number) for number in (5, 4, 3, 2, 1)]
    good = [store.read(path) for path in paths]
    for path, bad in zip(paths, (good[0][:-5], b"", good[2].replace(b"hurt", b"hunt"), good[4]), strict=False):
        store.write(path, bad)
    assert last_good(store, "hurt", "p") == (manifest("hurt", 1), paths[:4])


def test_jobs_are_archived_and_a_closed_life_is_removed(store):
    archive, topic = Archive(store, "seaway"), Topic.COORDINATOR_STATE
    for base, start, key in ((1, None, "one"), (1, 1, "two")):
        entry = Archived(offset=start or 0, key=key, value=b"record")
        archive.write(
            "life", topic, 0, base, Segment(cluster_id="c", start=start, end=entry.offset + 1, entries=[entry])
        )
    archive.note_restored("life", ["one"])
    assert archive.read("life", topic).values == {"one": [b"record"], "two": [b"record"]}
    assert (archive.open_lives(), archive.restored("life")) == (["life"], {"one"})
    archive.close("life")
    assert archive.open_lives() == []
    archive.remove_closed()
    assert store.children("_jobs/seaway") == []


@pytest.mark.parametrize("settings", ["postgres", pytest.param("s3", marks=pytest.mark.slow)], indirect=True)
def test_a_wrong_secret_is_a_passing_error_that_does_not_show_it(settings, tmp_path):
    options, file = settings.checkpoint_storage_options, tmp_path / "secret"
    right = options.get("secret_key") or settings.checkpoint_storage.rpartition("@")[0].rpartition(":")[2]
    options = options | {"secret_key" if options else "password": f"${{file:{file}}}"}
    store = open_store(settings.model_copy(update={"checkpoint_storage_options": options}))
    file.write_text("not-the-one")
    with pytest.raises(Transient, match="checkpoint_storage") as raised:
        store.write("secret/x", b"1")
    assert "not-the-one" not in str(raised.value)
    file.write_text(right)
    store.write("secret/x", b"2")
    assert store.read("secret/x") == b"2"


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["hdfs"], indirect=True)
def test_a_failed_login_to_hdfs_says_why_and_is_not_taken_for_an_empty_storage(settings, tmp_path):
    (site := tmp_path / "hdfs-site.xml").write_text("<configuration>")
    broken = settings.model_copy(update={"checkpoint_storage_options": {"site_files": str(site)}})
    with pytest.raises(Transient, match="Unexpected EOF"):
        open_store(broken).children("a")


def test_a_table_store_connects_again(postgres_server, tmp_path):
    database = Database(postgres_server)
    store = open_store(settings_in(tmp_path, checkpoint_storage=database.url))
    store.write("a/b", b"1")
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    database.run(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
    with pytest.raises(Transient):
        store.read("a/b")
    assert store.read("a/b") == b"1"


def test_threads_that_write_one_file_leave_it_whole(tmp_path):
    store, versions = open_store(settings_in(tmp_path)), [bytes([n]) * (n + 1) * 1000 for n in range(32)]

    def write_and_read(contents):
        store.write("a/b", contents)
        return store.read("a/b")

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(write_and_read, versions)) <= set(versions)


def test_a_package_can_add_a_kind(tmp_path, monkeypatch):
    info = tmp_path / "shelf-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: shelf\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[seaway.checkpoint_storage]\nshelf = shelf_store:make\n")
    (tmp_path / "shelf_store.py").write_text(
        "from seaway.storage.folder import FolderStore\n"
        "def make(url, options, settings): return FolderStore(options['at'] + url[7:], {})"
    )
    monkeypatch.syspath_prepend(tmp_path)
    values = {"checkpoint_storage": "shelf://top", "checkpoint_storage_options": {"at": str(tmp_path)}}
    open_store(settings_in(tmp_path, **values)).write("a/b", b"1")
    assert (tmp_path / "top/a/b").read_bytes() == b"1"


@pytest.mark.parametrize(
    ("url", "options", "words"),
    [
        ("tape://x", {}, "no checkpoint storage for tape"),
        ("saved/here", {}, "absolute path"),
        ("s3://", {}, "names no bucket"),
        ("s3://key:hush@pail/x", {}, "names no bucket"),
        ("s3://pail", {"acess_key": "k"}, "Did you mean access_key"),
        ("s3://pail", {"secret_key": "hush"}, "only one of"),
        ("hdfs://namenode.invalid/x", {"usr": "u"}, "no option 'usr'"),
        ("mysql://app:hush@db.invalid", {}, "names no database"),
        ("postgresql://app:hush@db.invalid/x", {"namespace": "a'b"}, "namespace is not valid"),
    ],
)
def test_bad_settings_are_refused_without_connecting(tmp_path, url, options, words):
    with pytest.raises(BadInput, match=words) as raised:
        open_store(settings_in(tmp_path, checkpoint_storage=url, checkpoint_storage_options=options))
    assert "hush" not in str(raised.value)
