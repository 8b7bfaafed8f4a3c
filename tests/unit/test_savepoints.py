"""The coordinator's part in savepoints and restores."""

import pytest

from seaway.bus import codec
from seaway.model.archive import Archived, Segment
from seaway.model.base import Problem
from seaway.model.plans import Action, Interest
from seaway.model.progress import Phase
from seaway.model.public import EventType, Finding, JobState, SavepointStage, TableStatus
from seaway_coordinator.archiver import stored_savepoints
from seaway_coordinator.jobs import Jobs
from seaway_coordinator.state import SavedJob
from tests.unit.driver import Driver
from tests.unit.samples import job
from tests.unit.test_jobs import World

LIVE = tuple(TableStatus(name=f"public.{name}", state=Phase.LIVE) for name in "ab")


@pytest.fixture
def world(settings):
    world = World(settings)
    world.do("submit", definition=job(streaming=True))
    tell(world, tables=LIVE)
    return world


def tell(world, **fields):
    world.report(world.plans()[0], **fields)
    world.settle()


def archive(world):
    entries = [Archived(offset=0, key=name, value=codec.encode(record)) for name, record in world.jobs.states.items()]
    for name, stored in stored_savepoints(Segment(cluster_id="", start=None, end=1, entries=entries)):
        world.deliver((world.jobs, name, stored))


def shown(world):
    return world.status["orders"].state, world.status["orders"].savepoint


def restored(lost, settings, **fields):
    world = World(settings)
    world.jobs, world.commands = Driver(Jobs(settings, "another")), 100
    saved = SavedJob(command_id="r", record=lost.jobs.states["orders"], cluster_id="cluster", **fields)
    world.deliver((world.jobs, "orders", saved))
    world.settle()
    return world


def test_a_stream_catches_up_stops_and_is_done_only_once_it_is_stored(world):
    reply = world.do("savepoint")
    archive(world)
    world.route(world.jobs.restart())
    assert shown(world) == (JobState.RUNNING, SavepointStage.STOPPING)
    tell(world, flushed=reply.version)
    assert shown(world) == (JobState.PAUSED, SavepointStage.STORING)
    archive(world)
    assert shown(world) == (JobState.PAUSED, SavepointStage.DONE)
    world.do("resume")
    assert shown(world) == (JobState.RUNNING, None)


def test_a_stream_that_does_not_catch_up_stops_at_the_timeout(world):
    world.do("savepoint")
    for after_s, state in ((59, JobState.RUNNING), (2, JobState.PAUSED)):
        world.route(world.jobs.tick(after_s))
        world.settle()
        assert shown(world)[0] is state


def test_a_changed_job_takes_the_name_only_after_a_savepoint_and_keeps_its_pipeline(world):
    changed, before = job(streaming=True, sinks=2), world.status["orders"]
    world.do("pause")
    assert world.do("submit", definition=changed).type is EventType.REJECTED
    world.do("savepoint")
    assert world.do("submit", definition=changed).job_id == before.id
    assert [p.state for p in world.status["orders"].pipelines] == [JobState.RUNNING] * 2
    assert (world.status["orders"].pipelines[0].id, shown(world)[1]) == (before.pipelines[0].id, None)


def test_a_restored_stream_is_not_caught_up_until_it_is_proven_and_copies_only_the_rest(world, settings):
    (before,), world = world.plans(), restored(world, settings)
    (plan,) = world.plans()
    assert (plan.id, plan.source_id, plan.action, plan.errand.repair) == (before.id, before.source_id, Action.RUN, True)
    assert plan.epoch_base > 10**9
    world.do("pause")
    world.do("resume")
    tell(world, flushed=world.do("flush").version)
    assert not world.status["orders"].pipelines[0].flushed

    findings = Finding(table="public.a", missing=1, repaired=1), Finding(table="public.b", problem=Problem(cause="No."))
    tell(world, errand=world.status["orders"].pipelines[0].errand.but(done=True, findings=findings))
    (plan,) = world.plans()
    assert (plan.unproven, plan.errand, [entry.outdated for entry in plan.tables]) == (False, None, [False, True])
    world.do("update", definition=job(streaming=True))
    assert [(p.id, p.source_id, p.epoch_base) for p in world.plans()] == [(plan.id, plan.source_id, plan.epoch_base)]


def test_a_doubtful_job_comes_back_paused_and_a_cancelled_one_stays_cancelled(world, settings):
    doubtful = restored(world, settings, is_doubtful=True)
    assert (shown(doubtful)[0], doubtful.plans()) == (JobState.PAUSED, [])
    assert [reader.interest for reader in doubtful.readers()] == [Interest.LEAVING]
    doubtful.do("resume")
    assert [reader.interest for reader in doubtful.readers()] == [Interest.READING]

    world.command("cancel")
    world.deliver(world.pending.pop())
    assert shown(world)[0] is JobState.CANCELING
    halfway = restored(world, settings)
    assert (shown(halfway)[0], halfway.ran, halfway.readers()) == (JobState.CANCELED, set(), [])


@pytest.mark.parametrize(
    ("command", "state", "interests"),
    [("resume", JobState.RUNNING, [Interest.READING]), ("cancel", JobState.CANCELED, [])],
)
def test_a_paused_stream_gives_up_its_old_slot_when_it_is_restored(world, settings, command, state, interests):
    world.do("pause")
    world = restored(world, settings)
    assert (shown(world)[0], [reader.interest for reader in world.readers()]) == (JobState.PAUSED, [Interest.LEAVING])
    world.do(command)
    assert shown(world)[0] is state
    if state is JobState.RUNNING:
        world.do("pause")  # Its new slot stays.
    assert [reader.interest for reader in world.readers()] == interests


def test_a_restore_acts_once_and_leaves_another_job_of_the_name_alone(world, settings):
    saved, again = (
        SavedJob(command_id="r2", record=world.jobs.states["orders"], cluster_id=""),
        restored(world, settings),
    )
    assert not again.deliver((again.jobs, "orders", saved)).changes
    again.do("delete")
    assert not again.deliver((again.jobs, "orders", saved)).changes
    other = again.do("submit", definition=job()).job_id
    again.deliver((again.jobs, "orders", saved.but(command_id="r3")))
    assert (again.replies["r3"].type, again.status["orders"].id) == (EventType.REJECTED, other)
