import functools
import threading

from seaway.bus import codec
from seaway.model.progress import Manifest, PipelineState
from seaway.storage.folder import FolderStore
from seaway_checkpoint.executor import Executor
from seaway_checkpoint.storage import ManifestStorage
from tests.support.waiting import wait_for


def manifest(job_id, number):
    return Manifest(job_id=job_id, pipeline="p", checkpoint=number, epoch=1, serial=number, state=PipelineState())


def test_behind_a_task_that_hangs_only_the_newest_of_each_key_waits_and_the_queue_is_bounded():
    executor, done = Executor("Testing", "", max_tasks=3), []
    hanging, freed = threading.Event(), threading.Event()
    executor.submit("a", lambda: hanging.set() or freed.wait())
    hanging.wait()
    for number in range(100):
        for key in "abcd":
            executor.submit(key, functools.partial(done.append, (key, number)))
    assert (executor.queue_size, executor.dropped, done) == (3, 100, [])
    freed.set()
    wait_for(lambda: not executor.queue_size)
    assert done == [("a", 99), ("b", 99), ("c", 99)]


def test_an_unwritable_folder_holds_up_no_other_and_is_written_once_it_is_mended(tmp_path):
    executor, storage = Executor("Testing", ""), ManifestStorage(FolderStore(str(tmp_path), {}), retained=3)
    (tmp_path / "blocked").write_text("a file where the folder belongs")
    for job_id in ("blocked", "free"):
        executor.submit(job_id, functools.partial(storage.store, manifest(job_id, 1)))
    wait_for(lambda: executor.queue_size == 1)
    assert executor.failures and (tmp_path / "free/p/1/manifest.avro").exists()
    (tmp_path / "blocked").unlink()
    wait_for(lambda: not executor.queue_size)
    assert codec.decode((tmp_path / "blocked/p/1/manifest.avro").read_bytes(), Manifest) == manifest("blocked", 1)


def test_the_three_newest_files_stay_whatever_numbers_were_passed_over(tmp_path):
    storage = ManifestStorage(FolderStore(str(tmp_path), {}), retained=3)
    for number in (1, 2, 9, 10, 40, 40):
        storage.store(manifest("j", number))
    assert {file.parent.name for file in tmp_path.rglob("*") if file.is_file()} == {"9", "10", "40"}
    for _ in range(2):
        storage.remove("j", "p")
    assert list(tmp_path.iterdir()) == []
