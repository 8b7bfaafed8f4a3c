"""Arms failpoints, and runs work in child processes that they may kill."""

import contextlib
import itertools
import json
import multiprocessing
import signal
import sys

import pytest

from seaway.errors import Fenced, Transient
from seaway.failpoints import VARIABLE, Mode, Point
from tests.support.waiting import wait_for

FAULTS = (Mode.BEFORE, Mode.AFTER, Mode.LOST)
FENCED = 3  # A child's exit code.
_CHILD_TIMEOUT_S = 90
# So that a child starts in milliseconds.
_PRELOADED = [
    "pandas",
    "seaway.connectors.iceberg.writing.change_writer",
    "seaway.connectors.kafka.sending",
    "seaway.connectors.localfile.writing.assembling",
    "seaway.connectors.localfile.writing.file_rows",
    "seaway.connectors.localfile.writing.staging",
    "seaway.connectors.mysql.sink",
    "seaway.connectors.mysql.writing.load",
    "seaway.connectors.postgres.writing.following",
    "seaway.connectors.postgres.writing.load",
    "seaway.connectors.postgres.sink",
    "tests.connectors.test_failpoints_databases",
    "tests.connectors.test_failpoints_files",
    "tests.connectors.test_failpoints_streams",
]
_children = multiprocessing.get_context("forkserver")
_children.set_forkserver_preload(_PRELOADED)


def breaking(*groups, modes=FAULTS):
    """Runs a test for each group of points in each mode. It fails unless all of the group fired in that mode."""

    def decorate(test):
        test = pytest.mark.parametrize("mode", modes)(test)
        return pytest.mark.parametrize("points", groups, ids=lambda group: group[0] + "+" * (len(group) > 1))(test)

    return decorate


def named(prefix, *but):
    return tuple(point for point in Point if point.startswith(f"{prefix}.") and point not in but)


def one_by_one(points):
    return [pytest.param((point,), marks=pytest.mark.slow) for point in points]


class Failpoints:
    def __init__(self, folder):
        self.folder = folder

    def arm(self, point, mode, *words):
        for trace in self.folder.glob(f"{point}.*"):
            trace.unlink()
        (self.folder / "draft").write_text(" ".join([mode, *words]))
        (self.folder / "draft").replace(self.folder / point)

    def arm_all(self, points, mode, *words):
        for point in points:
            self.arm(point, mode, *words)

    def fired(self, point):
        """Its mode and the process's id, or None."""
        proof = self.folder / f"{point}.fired"
        return json.loads(proof.read_text()) if proof.exists() else None

    def await_fired(self, *points):
        return [wait_for(lambda point=point: self.fired(point)) for point in points][-1]

    def release(self, point):
        """Returns what became of the write that was held."""
        (self.folder / f"{point}.held").unlink()
        outcome = self.folder / f"{point}.outcome"
        wait_for(outcome.exists)
        return outcome.read_text()

    def clear(self):
        for file in self.folder.iterdir():
            file.unlink(missing_ok=True)


@pytest.fixture(scope="session")
def failpoint_folder(tmp_path_factory):
    """For this process and all that it starts from now on."""
    folder = tmp_path_factory.mktemp("failpoints")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(VARIABLE, str(folder))
        yield folder


@pytest.fixture
def failpoints(request, failpoint_folder, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(failpoint_folder))  # Unit tests start without Seaway's variables.
    failpoints = Failpoints(failpoint_folder)
    yield failpoints
    given = request.node.callspec.params if hasattr(request.node, "callspec") else {}
    modes = {point: (failpoints.fired(point) or {}).get("mode") for point in given.get("points", ())}
    failpoints.clear()
    assert [point for point, mode in modes.items() if mode != given["mode"]] == [], "these did not fire"


@contextlib.contextmanager
def child(work, epoch, *arguments):
    """It calls `work(epoch, *arguments)` again after an error that may pass, as a service does."""
    process = _children.Process(target=_cope, args=(work, epoch, arguments))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def exit_code(process):
    process.join(_CHILD_TIMEOUT_S)
    return process.exitcode


def carry_through(work, *arguments, first_epoch=1):
    """Each child that is killed has a successor with the next epoch."""
    for epoch in itertools.count(first_epoch):
        with child(work, epoch, *arguments) as process:
            if (code := exit_code(process)) != -signal.SIGKILL:
                assert code == 0
                return


def _cope(work, epoch, arguments):
    breaks = 0
    while True:
        try:
            return work(epoch, *arguments)
        except Fenced:
            sys.exit(FENCED)
        except Transient as error:
            breaks += "failpoint" not in error.cause
            if breaks > 1:  # One is the end of a replaced writer's connection.
                raise
