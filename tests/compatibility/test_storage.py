"""The checkpoint storage, in a folder and in a table. S3 and HDFS hold the same objects under the same paths."""

from seaway.bus.topics import Topic
from seaway.model.archive import Archived, Segment
from seaway.model.progress import Manifest, PipelineState, StagedFile, StagedLoad
from seaway.storage.archive import Archive, Recovered
from seaway.storage.manifests import last_good
from seaway.storage.stores import open_store
from seaway_checkpoint.storage import ManifestStorage
from tests.compatibility import stored
from tests.compatibility.pipelines import COPYING, SPLITS, cursor
from tests.compatibility.stored import each, kind_of, writes

FILE = StagedFile(staged="/lake/_seaway/job-1/5.staged", published="/lake/5.parquet")
STATE = PipelineState(cursor=cursor(7), tables={"t": COPYING}, loads={"t": StagedLoad(splits=SPLITS, files=(FILE,))})
MANIFEST = Manifest(job_id="job", pipeline="job-1", checkpoint=10, epoch=5, serial=3, state=STATE, files=(FILE,))
WHOLE = [(1, "kept", b"old"), (2, "gone", b"soon")]
SINCE = [(3, "kept", b"new"), (4, "gone", None)]


def store_for(sample, request, settings):
    """With its database, if it has one."""
    database = None if kind_of(sample) == "folder" else stored.new_database(request, kind_of(sample), "checkpoints")
    return open_store(settings.model_copy(update={"checkpoint_storage": database and database.url})), database


@writes("storage/folder.tar.xz", "storage/postgres.sql", "storage/mysql.sql")
def write_storage(draft, request, settings):
    store, database = store_for(draft, request, settings)
    for manifest in (MANIFEST.but(checkpoint=9, files=()), MANIFEST):
        ManifestStorage(store, 3).store(manifest)
    archive = Archive(store, "seaway")
    for topic in (Topic.COORDINATOR_STATE, Topic.EVENTS):
        for start, end, records in ((None, 3, WHOLE), (3, 5, SINCE)):
            entries = [Archived(offset=offset, key=key, value=value) for offset, key, value in records]
            archive.write("lost", topic, 2, 3, Segment(cluster_id="cluster", start=start, end=end, entries=entries))
    archive.note_restored("lost", ["é", "back"])
    archive.close("earlier")
    if database:
        stored.dump(database, draft)
    else:
        stored.pack(draft)


@each("storage/*")
def test_a_stored_checkpoint_storage_gives_its_manifest_and_its_archive(sample, request, settings):
    store, database = store_for(sample, request, settings)
    if database:
        stored.load(database, sample)
    else:
        stored.unpack(sample)
    archive = Archive(store, "seaway")
    assert last_good(store, "job", "job-1") == (MANIFEST, [])
    assert (archive.open_lives(), archive.restored("lost")) == (["lost"], {"é", "back"})
    assert archive.read("lost", Topic.COORDINATOR_STATE) == Recovered("cluster", {"kept": [b"new"]})
    assert archive.read("lost", Topic.EVENTS) == Recovered("cluster", {"kept": [b"old", b"new"]})
