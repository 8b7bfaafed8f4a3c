"""Slots, tags, floods and the expiry of history, through the coordinator and its scheduler together."""

import random

import pytest

from seaway.model.messages import Heartbeat, Result, Role
from seaway.model.plans import Action
from seaway.model.public import EventType, JobState
from seaway_coordinator.scheduler import Scheduler
from tests.unit.driver import Driver
from tests.unit.samples import job
from tests.unit.test_jobs import World


def world_with(settings, rejects, **workers):
    world = World(settings)
    world.scheduler = Driver(Scheduler(rejects))
    world.scheduler.handle("", Heartbeat(role=Role.CAPTURE, instance="one", process="capture", started_ms=0))
    for name, traits in workers.items():
        join(world, name, **traits)
    return world


def join(world, name, **traits):
    world.pending.append(
        (world.scheduler, "", Heartbeat(role=Role.WORKER, instance=name, process=name, started_ms=0, **traits))
    )
    world.settle()


def running(world):
    placed = [a for a in world.assignments.values() if a.pipeline and a.pipeline.action is Action.RUN]
    return sorted((a.pipeline.job_name, a.owner) for a in placed)


def tagged(**tags):
    definition = job(streaming=True)
    return definition | {"env": definition["env"] | {"tag_filter": tags}}


def test_jobs_wait_for_a_slot_in_the_order_of_their_arrival_also_across_a_restart(settings):
    world = world_with(settings, False, w={"slots": 1})
    for name in "abc":
        world.scheduler.now += 1
        world.do("submit", name, job(streaming=True))
    assert world.status["c"].pipelines[0].waiting == "Every slot is taken."
    world.scheduler.restart()
    for leaving, following in ("ab", "bc"):
        assert running(world) == [(leaving, "w")]
        world.do("pause", leaving)
        assert not world.status[following].pipelines[0].waiting
    assert running(world) == [("c", "w")]


def test_a_job_without_a_slot_is_rejected_and_leaves_nothing(settings):
    world = world_with(settings, True, w={"slots": 1})
    for name in "ab":
        world.do("submit", name, job(streaming=True, sinks=2))
    assert (world.status["b"].state, world.status["b"].unfinished) == (JobState.FAILED, False)
    assert "Every slot is taken" in world.status["b"].problems[0].cause
    assert {reader.job_name for reader in world.readers()} == {"a"}


def test_the_pipelines_of_one_job_take_turns(settings):
    world = world_with(settings, True, w={"slots": 1})
    world.do("submit", "a", job(streaming=True, sinks=3))
    done = set()
    for _ in range(3):
        (plan,) = world.plans()
        done.add(plan.id)
        world.report(plan, Result.DONE)
        world.settle()
    assert (len(done), world.status["a"].state) == (3, JobState.FINISHED)


@pytest.mark.parametrize("rejects", [False, True])
def test_a_job_runs_only_on_a_worker_with_all_its_tags(settings, rejects):
    world = world_with(settings, rejects, plain={}, east={"tags": {"zone": "east", "disk": "big"}})
    world.do("submit", "a", tagged(zone="east"))
    world.do("submit", "b", tagged(zone="west"))
    pipeline = world.status["b"].pipelines[0]
    assert (pipeline.problem.cause if rejects else pipeline.waiting) == "No worker has the tags zone=west."
    join(world, "west", tags={"zone": "west"})
    assert running(world) == [("a", "east"), *([] if rejects else [("b", "west")])]


@pytest.mark.parametrize("seed", range(5))
def test_no_worker_is_over_its_slots_and_no_slot_is_idle_while_a_job_waits(settings, seed):
    rng, slots = random.Random(seed), {"x": 1, "y": 2}
    world = world_with(settings, False, **{name: {"slots": count} for name, count in slots.items()})
    for _ in range(60):
        kind = rng.choice(["submit", "submit", "pause", "resume", "cancel", "resync"])
        world.do(kind, rng.choice("abcdef"), job(streaming=True) if kind == "submit" else None)
        if rng.random() < 0.1:
            world.scheduler.restart()
        owners = [owner for _, owner in running(world)]
        assert all(owners.count(name) <= count for name, count in slots.items())
        assert len(owners) == min(
            3, sum(status.state is JobState.RUNNING for status in world.status.values() if status)
        )


def test_a_flood_is_refused_without_being_stored_until_jobs_have_ended(settings):
    world = World(settings.model_copy(update={"max_unfinished_jobs": 2, "partitions": 1}))
    replies = [world.do("submit", name, job(streaming=True)) for name in "abca"]
    assert [reply.type is EventType.ACCEPTED for reply in replies] == [True, True, False, True]
    assert "max_unfinished_jobs" in replies[2].fix
    assert world.jobs.states.keys() == {"a", "b"}
    world.do("cancel", "b")
    assert world.do("submit", "c", job()).type is EventType.ACCEPTED


def test_only_an_ended_job_expires_and_then_no_state_is_left_of_it(settings):
    world = World(settings.model_copy(update={"history_job_expire_minutes": 10}))
    world.do("submit", "stream", job(streaming=True))
    world.do("submit", "batch", job())
    world.route(world.jobs.tick(after_s=599))
    world.jobs.restart()
    assert world.status["batch"].state is JobState.FINISHED
    world.route(world.jobs.tick(after_s=2))
    world.jobs.restart()
    assert (world.status["batch"], list(world.jobs.states)) == (None, ["stream"])
