"""What the coordinator makes of updates, errands and a worker's news of tables."""

import json

import pytest

from seaway.model.plans import Action, ErrandKind, TablePlan
from seaway.model.public import Amendment, ErrandStatus, EventType, Finding, JobState
from tests.unit.samples import job, table
from tests.unit.test_jobs import World


@pytest.fixture
def world(settings):
    world = World(settings)
    world.do("submit", definition=job(streaming=True, sinks=2))
    return world


def targets(world):
    return {json.loads(plan.sinks[0].connector.options)["url"][-5:]: plan.id[-1] for plan in world.plans()}


def finish_errands(world, *right):
    for plan, is_right in zip(world.plans(), right, strict=True):
        finding = Finding(table="a", missing=0 if is_right else 1)
        world.report(plan, errand=ErrandStatus(**plan.errand.model_dump(), done=True, findings=(finding,)))
    world.settle()


def test_a_sink_keeps_its_pipeline_wherever_it_stands_and_no_id_is_used_twice(world):
    three = job(streaming=True, sinks=3)
    world.do("update", definition=three | {"sink": three["sink"][:0:-1]})
    assert targets(world) == {"copy1": "2", "copy2": "3"}
    world.do("update", definition=three | {"sink": three["sink"][:2]})
    assert targets(world) == {"copy0": "4", "copy1": "2"}
    assert len(world.readers()) == len(world.status["orders"].pipelines) == 2


def test_tables_leave_at_once_and_a_paused_job_stays_paused(world):
    world.do("pause")
    world.do("update", amendment=Amendment(remove_tables=("a",), env={"parallelism": "3"}))
    assert (world.status["orders"].state, world.plans()) == (JobState.PAUSED, [])
    world.do("resume")
    for holder in (*world.plans(), *world.readers()):
        assert [entry.table.name for entry in holder.tables] == ["b"]
    assert {plan.parallelism for plan in world.plans()} == {3}


def test_a_new_table_is_published_before_it_is_copied_and_the_worker_is_not_stopped_for_that(world):
    plan = world.plans()[0]
    world.found(plan, *plan.tables, TablePlan(table=table("c"), generation=0))
    (now,) = [other for other in world.plans() if other.id == plan.id]
    assert [entry.generation for entry in now.tables] == [1, 1, 2]
    placements = [m for _, _, m in world.delivered if type(m).__name__ == "Placement" and m.pipeline == plan.id]
    assert [(m.revision - plan.revision, m.plan.action) for m in placements[-2:]] == [(0, Action.RUN), (2, Action.RUN)]


def test_a_cutover_ends_the_job_only_if_every_target_is_right(world):
    world.do("cutover")
    assert world.do("verify").type is EventType.REJECTED
    finish_errands(world, True, False)
    assert world.status["orders"].state is JobState.RUNNING
    assert not any(plan.errand for plan in world.plans())
    world.do("cutover")
    finish_errands(world, True, True)
    assert (world.status["orders"].state, world.readers()) == (JobState.FINISHED, [])


def test_a_pause_ends_an_errand_and_refuses_the_next(world):
    number = world.do("verify").version
    world.do("pause")
    errand = world.status["orders"].pipelines[0].errand
    assert (errand.number, errand.kind, errand.done, errand.succeeded) == (number, ErrandKind.VERIFY, True, False)
    assert "PAUSED" in world.do("verify").message
