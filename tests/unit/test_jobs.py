"""The coordinator's jobs together with its scheduler, under messages that arrive twice or late."""

import json
import random

import pytest

from seaway.bus.topics import Topic
from seaway.model.base import Problem
from seaway.model.messages import (
    BarrierRequest,
    ConnectionShare,
    Heartbeat,
    KeyedCommand,
    PinRelease,
    PipelineReport,
    Result,
    Role,
    SourceReport,
    TableLookup,
    TablesFound,
)
from seaway.model.plans import Action, Interest, TablePlan
from seaway.model.public import Command, Event, EventType, JobState, TableStatus
from seaway_coordinator.jobs import Jobs
from seaway_coordinator.scheduler import Scheduler
from tests.unit.driver import Driver, sent
from tests.unit.samples import job, table

TABLES = (table("a"), table("b"))
PROBLEM = Problem(cause="It broke.")
ENDED = (JobState.CANCELED, JobState.FINISHED, JobState.FAILED)


class World:
    """The two machines, the messages on their way, and the answers that the other services give."""

    def __init__(self, settings, seed=0):
        self.rng = random.Random(seed)
        self.jobs, self.scheduler = Driver(Jobs(settings, "cluster")), Driver(Scheduler())
        self.pending, self.delivered, self.commands = [], [], 0
        self.assignments, self.status, self.statuses, self.replies = {}, {}, [], {}
        self.ran, self.released = set(), set()
        self.fails = lambda pipeline: False
        for role in Role:
            self.scheduler.handle("", Heartbeat(role=role, instance="one", process=role, started_ms=0))

    def command(self, kind, name="orders", definition=None, **fields):
        self.commands += 1
        text = json.dumps(definition) if definition else None
        command = Command(id=f"c{self.commands}", type=kind, name=name, job=text, **fields)
        self.pending.append((self.jobs, name, KeyedCommand(command=command, reply_in_json=False)))
        return command.id

    def do(self, kind, name="orders", definition=None, **fields):
        command_id = self.command(kind, name, definition, **fields)
        self.settle()
        return self.replies[command_id]

    def settle(self):
        while self.pending:
            self.deliver(self.pending.pop(0))

    def deliver(self, item):
        driver, key, message = item
        self.delivered.append(item)
        decision = driver.handle(key, message)
        self.route(decision)
        return decision

    def route(self, decision):
        for send in decision.sends:
            match send.topic, send.message:
                case Topic.SCHEDULER_INBOX, message:
                    self.pending.append((self.scheduler, send.key, message))
                case Topic.COORDINATOR_INBOX, message:
                    self.pending.append((self.jobs, send.key, message))
                case Topic.ASSIGNMENTS, ConnectionShare():
                    pass
                case Topic.ASSIGNMENTS, None:
                    del self.assignments[send.key]
                case Topic.ASSIGNMENTS, assignment:
                    self.assignments[send.key] = assignment
                    self._work(assignment)
                case Topic.STATUS, status:
                    self.status[send.key] = status
                    self.statuses += [status] if status else []
                case _, TableLookup(pipeline=pipeline, revision=revision, job_name=name):
                    found = {"problem": PROBLEM} if self.fails(pipeline) else {"tables": TABLES}
                    found["tables"] = [TablePlan(table=table) for table in found.get("tables", ())]
                    self.pending.append((self.jobs, name, TablesFound(pipeline=pipeline, revision=revision, **found)))
                case _, PinRelease(pipeline=pipeline):
                    self.released.add(pipeline.partition(".")[0])
                case _, Event(command_id=str(command_id)) as reply:
                    assert self.replies.setdefault(command_id, reply) == reply

    def plans(self):
        return [assignment.pipeline for assignment in self.assignments.values() if assignment.pipeline]

    def readers(self):
        return [reader for a in self.assignments.values() if a.capture for reader in a.capture.readers]

    def report(self, plan, result=Result.WORKING, epoch=0, **fields):
        report = PipelineReport(pipeline=plan.id, revision=plan.revision, epoch=epoch, result=result, **fields)
        self.pending.append((self.jobs, plan.job_name, report))

    def found(self, plan, *tables):
        """A running worker's new list of tables."""
        self.deliver((self.jobs, plan.job_name, TablesFound(pipeline=plan.id, revision=plan.revision, tables=tables)))
        self.settle()

    def _work(self, assignment):
        if plan := assignment.pipeline:
            if plan.action is Action.RUN:
                self.ran.add(plan.id)
            if self.fails(plan.id):
                self.report(plan, Result.FAILED, problem=PROBLEM)
            else:
                self.report(plan, Result.WORKING if plan.source_id and plan.action is Action.RUN else Result.DONE)
        for reader in assignment.capture.readers if assignment.capture else ():
            failed = reader.interest is not Interest.LEAVING and self.fails(reader.pipeline)
            report = SourceReport(
                source_id=assignment.capture.source_id,
                pipeline=reader.pipeline,
                revision=reader.revision,
                result=Result.FAILED if failed else Result.DONE,
                problem=PROBLEM if failed else None,
            )
            self.pending.append((self.jobs, reader.job_name, report))


@pytest.fixture
def world(settings):
    return World(settings)


@pytest.fixture
def streaming(world):
    world.do("submit", definition=job(streaming=True))
    assert world.status["orders"].state is JobState.RUNNING
    return world


def disorder(settings, seed):
    world = World(settings, seed)
    rng = world.rng
    world.fails = lambda _: rng.random() < 0.04
    definitions = {name: job(streaming=rng.random() < 0.6, sinks=rng.randint(1, 2)) for name in ("one", "two")}
    for _ in range(250):
        chance, name = rng.random(), rng.choice(["one", "two"])
        if chance < 0.04:
            world.command("submit", name, definitions[name])
        elif chance < 0.09:
            kind = rng.choice(["pause", "resume", "resume", "resync", "cancel", "cancel", "delete"])
            world.command(kind, name, force=rng.random() < 0.2, tables=rng.choice([(), ("a",)]))
        elif chance < 0.2 and world.delivered:
            world.deliver(rng.choice(world.delivered))
        elif chance < 0.21:
            world.route(rng.choice([world.jobs, world.scheduler]).restart())
        elif chance < 0.23:
            world.route(world.jobs.tick(after_s=3))
        elif world.pending:
            world.deliver(world.pending.pop(rng.randrange(len(world.pending))))
    world.fails = lambda _: False
    world.settle()
    return world


@pytest.mark.parametrize("seed", range(40))
def test_outcomes_stay_right_when_messages_come_twice_or_late_and_services_restart(settings, seed):
    world = disorder(settings, seed)
    assert len(world.replies) == world.commands

    outcomes, versions = {}, {}
    for status in world.statuses:
        assert status.version >= versions.get(status.name, 0)
        versions[status.name] = status.version
        for pipeline in status.pipelines:
            if pipeline.state in (JobState.CANCELED, JobState.FINISHED) or pipeline.id in outcomes:
                assert outcomes.setdefault(pipeline.id, pipeline.state) is pipeline.state
        if not status.unfinished or status.id in outcomes:
            assert outcomes.setdefault(status.id, status.state) is status.state and not status.unfinished

    # Once all is delivered, nothing is half-way, and the work handed out is that of the running pipelines.
    jobs = [status for status in world.status.values() if status]
    unfinished = [pipeline for status in jobs if status.unfinished for pipeline in status.pipelines]
    assert all(p.state in (JobState.RUNNING, JobState.PAUSED, *ENDED) and not p.starting for p in unfinished)
    running = {pipeline.id for pipeline in unfinished if pipeline.state is JobState.RUNNING}
    resumable = {p.id for p in unfinished if p.state in (JobState.PAUSED, JobState.FAILED)}
    assert {(plan.id, plan.action) for plan in world.plans()} == {(pipeline, Action.RUN) for pipeline in running}
    assert running <= {reader.pipeline for reader in world.readers()} <= running | resumable
    assert world.ran - running - resumable <= world.released and not running & world.released
    stopped = {r.job_id for r in world.replies.values() if r.message in ("Accepted: cancel.", "Accepted: delete.")}
    assert not any(status.unfinished for status in jobs if status.id in stopped)

    settled = dict(world.jobs.states), dict(world.assignments)
    for item in world.rng.sample(world.delivered, min(60, len(world.delivered))):
        world.deliver(item)
    world.settle()
    assert (world.jobs.states, world.assignments) == settled


def test_a_batch_job_runs_to_its_end_and_anew_when_submitted_again(world):
    first = world.do("submit", definition=job())
    states = list(dict.fromkeys(status.state for status in world.statuses))
    assert states == [JobState.CREATED, JobState.RUNNING, JobState.FINISHED]
    assert world.do("submit", definition=job()).job_id != first.job_id
    assert world.assignments == {}


def test_a_repeated_submit_does_not_bring_back_a_deleted_job_even_after_a_restart(streaming):
    streaming.do("delete")
    streaming.jobs.restart()
    decision = streaming.deliver(streaming.delivered[0])
    assert [send.message for send in decision.sends] == [streaming.replies["c1"]]
    assert decision.changes == {} and streaming.status["orders"] is None


@pytest.mark.parametrize("kind", ["pause", "resume", "resync"])
def test_a_cancelled_job_refuses_to_go_on(streaming, kind):
    streaming.do("cancel")
    assert streaming.do(kind).type is EventType.REJECTED
    assert streaming.status["orders"].state is JobState.CANCELED and streaming.assignments == {}


@pytest.mark.parametrize("kind", ["pause", "resume", "cancel", "delete", "resync", "flush"])
def test_a_command_for_an_unknown_job_is_refused(world, kind):
    reply = world.do(kind, "nobody")
    assert (reply.type, reply.message) == (EventType.REJECTED, "There is no job named 'nobody'.")


def test_a_different_job_under_a_live_name_is_refused(streaming):
    assignments = dict(streaming.assignments)
    assert "A different job" in streaming.do("submit", definition=job(streaming=True, sinks=2)).message
    assert streaming.assignments == assignments


def test_a_paused_job_keeps_its_place_and_resumes_with_a_new_password(world):
    first = world.do("submit", definition=job(streaming=True, password="${env:OLD}"))
    world.do("pause")
    assert world.status["orders"].state is JobState.PAUSED
    assert (len(world.plans()), len(world.readers()), world.released) == (0, 1, set())
    assert world.do("submit", definition=job(streaming=True, password="${env:NEW}")).job_id == first.job_id
    sources = [plan.sources[0] for plan in world.plans()] + [reader.source for reader in world.readers()]
    assert ["${env:NEW}" in source.options for source in sources] == [True, True]


def test_no_pipeline_runs_if_another_fails_its_checks(world):
    world.fails = lambda pipeline: pipeline.endswith("-2")
    world.do("submit", definition=job(streaming=True, sinks=2))
    status = world.status["orders"]
    assert (status.state, status.unfinished, status.problems, world.ran) == (JobState.FAILED, False, [PROBLEM], set())


def test_a_running_pipeline_fails_alone_and_can_resume(world):
    world.do("submit", definition=job(streaming=True, sinks=2))
    world.report(world.plans()[0], Result.FAILED, problem=PROBLEM)
    world.settle()
    assert sorted(p.state for p in world.status["orders"].pipelines) == [JobState.FAILED, JobState.RUNNING]
    world.do("resume")
    assert [p.state for p in world.status["orders"].pipelines] == [JobState.RUNNING] * 2


def test_a_resync_starts_a_new_generation_of_the_named_tables_only(streaming):
    streaming.do("resync", tables=("b",))
    [plan] = streaming.plans()
    a, b = plan.tables
    assert (plan.action, a.outdated, b.outdated) == (Action.RUN, False, True)
    streaming.found(plan, a, TablePlan(table=b.table, generation=0))
    [plan] = streaming.plans()
    assert [(e.table.name, e.generation, e.outdated) for e in plan.tables] == [("a", 1, False), ("b", 2, False)]


def test_changes_add_up_over_epochs_and_an_old_epoch_is_not_heard(streaming):
    [plan] = streaming.plans()
    for epoch, changes in [(1, 5), (1, 7), (1, 7), (2, 3), (1, 100), (2, 4)]:
        streaming.report(plan, epoch=epoch, tables=(TableStatus(name="public.a", changes=changes),))
    streaming.report(plan, Result.FAILED, epoch=1, problem=PROBLEM)
    streaming.settle()
    status = streaming.status["orders"]
    assert (status.state, [t.changes for t in status.tables]) == (JobState.RUNNING, [11])


def test_a_lost_request_is_sent_again(world):
    world.command("submit", definition=job())
    world.deliver(world.pending.pop())
    world.pending.clear()
    assert world.jobs.tick(after_s=1).sends == []
    world.route(world.jobs.tick(after_s=10))
    world.settle()
    assert world.status["orders"].state is JobState.FINISHED


def test_a_flush_asks_for_barriers_until_one_has_passed(streaming):
    [plan], version = streaming.plans(), streaming.do("flush").version
    assert sent(streaming.jobs.tick(), BarrierRequest) == [BarrierRequest(pipeline=plan.id, flush=version)]
    streaming.report(plan, flushed=version)
    streaming.settle()
    streaming.jobs.restart()
    assert sent(streaming.jobs.tick(), BarrierRequest) == []
