"""Models of a worker and a capture, and of the caches and sinks that they write."""

import itertools
from dataclasses import dataclass, field
from types import SimpleNamespace

from seaway.bus.member import HEARTBEAT_INTERVAL_S, UNIT_PREFIXES
from seaway.bus.topics import Topic
from seaway.model.base import Problem
from seaway.model.members import Farewell
from seaway.model.messages import (
    Acknowledgement,
    Heartbeat,
    PinRequest,
    PipelineReport,
    Result,
    Role,
    TablesFound,
    Trigger,
)
from seaway.model.plans import Action, Interest, TablePlan
from seaway.model.progress import Cursor, StagedFile
from seaway.model.public import ErrandStatus
from seaway.process import HAND_OVER_TIMEOUT_S
from seaway_capture.readers import Readers
from tests.unit.samples import table

TABLES = (TablePlan(table=table("a")), TablePlan(table=table("b")))
PROBLEM = Problem(cause="It broke.")
SPLITS = 3
_ASK_AGAIN_AFTER_S = 3


@dataclass
class Cache:
    topic_id: str
    end: int = 0
    trimmed: int = 0
    flushes: dict = field(default_factory=dict)


@dataclass
class Sink:
    """A database holds its own epoch and cursor. Of files, only what was published is known."""

    epoch: int = -1
    cursor: Cursor | None = None
    published: dict = field(default_factory=dict)  # By checkpoint: the offsets after which it begins, and ends.


class _Fenced(Exception):
    pass


class Member:
    role: Role

    def __init__(self, world, instance, slots=None):
        self.world, self.network = world, world.network
        self.process = f"{self.role}-{instance}-{next(world.numbers)}"
        started_ms = int(self.network.now * 1000)
        self.heartbeat = Heartbeat(
            role=self.role, instance=instance, process=self.process, started_ms=started_ms, slots=slots
        )
        self.owned = {}
        self.is_alive, self.frozen_until = True, 0
        self._beat_at, self._gone_at = 0, None
        self._offset = len(self.network.logs[Topic.ASSIGNMENTS])

    @property
    def is_running(self):
        return self.is_alive and self.network.now >= self.frozen_until

    @property
    def is_leaving(self):
        return self._gone_at is not None

    def stop(self):
        self._gone_at = self.network.now + HAND_OVER_TIMEOUT_S
        farewell = Farewell(role=self.role, instance=self.heartbeat.instance, process=self.process)
        self.network.send(Topic.SCHEDULER_INBOX, "", farewell)

    def live(self):
        if self.is_leaving:
            self.is_alive = bool(self.owned) and self.network.now < self._gone_at
        elif self.network.now >= self._beat_at:
            self._beat_at = self.network.now + HEARTBEAT_INTERVAL_S
            self.network.send(Topic.SCHEDULER_INBOX, "", self.heartbeat)
        self.work()

    def catch_up(self):
        log, first = self.network.logs[Topic.ASSIGNMENTS], self._offset
        self._offset = len(log)
        for epoch, (key, assignment) in enumerate(log[first:], first):
            if key.startswith(UNIT_PREFIXES[self.role]):
                if assignment and assignment.owner == self.process:
                    self.assign(key, assignment, epoch)
                else:
                    self.owned.pop(key, None)


class Capture(Member):
    role = Role.CAPTURE

    def assign(self, key, assignment, _epoch):
        readers = self.owned.setdefault(key, Readers(assignment.capture, SimpleNamespace(send=self.network.send)))
        readers.plan = assignment.capture

    def hear(self, key, message):
        if isinstance(message, Trigger) and f"capture/{key}" in self.owned and (cache := self.world.caches.get(key)):
            cache.flushes |= message.flushes

    def work(self):
        self.catch_up()
        for readers in self.owned.values():
            caches, source_id = self.world.caches, readers.plan.source_id
            joining = readers.unanswered(Interest.JOINING)
            if not readers.staying():
                caches.pop(source_id, None)
            elif source_id in caches:
                caches[source_id].end += 1
            elif joining:
                caches[source_id] = Cache(f"topic {next(self.world.numbers)}")
            for reader in joining:
                readers.tell([reader], *self.world.luck())
            if leaving := readers.unanswered(Interest.LEAVING):
                readers.tell(leaving, Result.DONE)


class Worker(Member):
    """Each duty is a generator, which yields wherever a real one could be frozen, replaced or killed."""

    role = Role.WORKER

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._serials, self._answers = itertools.count(1), {}

    def assign(self, key, assignment, epoch):
        self.owned[key] = self._duty(assignment.pipeline, epoch)

    def hear(self, _key, message):
        if message and not isinstance(message, Trigger):
            self._answers[message.pipeline, message.epoch, message.serial] = message

    def work(self):
        """What it does after a thaw, it does before it has read its assignments."""
        for duty in list(self.owned.values()):
            next(duty, None)
        self.catch_up()

    def _duty(self, plan, epoch):
        def report(result, problem=None, **fields):
            fields |= {"pipeline": plan.id, "revision": plan.revision, "epoch": epoch, "problem": problem}
            self.network.send(Topic.COORDINATOR_INBOX, plan.job_name, PipelineReport(result=result, **fields))

        if self.network.rng.random() < self.network.disorder:  # Its database is slow.
            yield from range(self.network.rng.randrange(10))
        try:
            if plan.action is Action.LOOKUP:
                found = TablesFound(pipeline=plan.id, revision=plan.revision, tables=TABLES)
                self.network.send(Topic.COORDINATOR_INBOX, plan.job_name, found)
            elif plan.action is Action.CHECK:
                report(*self.world.luck())
            elif plan.action is Action.ERRAND:
                report(Result.DONE, errand=_errand_done(plan))
            elif plan.action is Action.RUN:
                report(Result.WORKING)
                yield from self._run(plan, epoch, report)
            else:
                for writer in map(plan.writer_id, range(len(plan.sinks))):
                    if not is_staged(plan):
                        self._claim(writer, epoch)
                    elif plan.action is Action.RELEASE:
                        yield from self._pin(plan, writer, epoch, None)
                report(Result.DONE)
        except _Fenced:
            pass

    def _run(self, plan, epoch, report):
        cache = self.world.caches.get(plan.source_id) if plan.source_id else Cache("", end=SPLITS)
        if cache is None:
            report(Result.FAILED, Problem(cause="The cache was deleted."))
            return
        for writer in map(plan.writer_id, range(len(plan.sinks))):
            write = self._write_files if is_staged(plan) else self._write_rows
            for flushed in write(plan, writer, epoch, cache):
                if self.world.luck(0.3)[1]:
                    report(Result.FAILED, PROBLEM)
                    return
                if flushed is not None:
                    report(Result.WORKING, flushed=flushed, lag_ms=next(self.world.numbers), errand=_errand_done(plan))
                yield
        report(Result.DONE, is_released=not is_staged(plan) and not plan.source_id)

    def _write_rows(self, plan, writer, epoch, cache):
        sink = self._claim(writer, epoch)
        if sink.cursor is None:
            if plan.source_id:
                yield from self._pin(plan, writer, epoch, cache.topic_id)
            self._claim(writer, epoch).cursor = _cursor(cache, cache.end if plan.source_id else 0)
        while plan.source_id or sink.cursor.offset < SPLITS:
            cursor, flushed = _next(plan, cache, sink.cursor), cache.flushes.get(plan.id, 0)
            yield
            self._claim(writer, epoch).cursor = cursor
            if plan.source_id:
                ack = self._acknowledgement(plan, writer, epoch, cursor, awaited=False)
                self.network.send(Topic.CHECKPOINT_INBOX, plan.checkpoint_key, ack)
            yield flushed

    def _write_files(self, plan, writer, epoch, cache):
        manifest = yield from self._pin(plan, writer, epoch, cache.topic_id or None)
        last = manifest.checkpoint if manifest else 0
        cursor = manifest.state.cursor if manifest else _cursor(cache, cache.end if plan.source_id else 0)
        while plan.source_id or cursor.offset < SPLITS:
            start, cursor, flushed = cursor, _next(plan, cache, cursor), cache.flushes.get(plan.id, 0)
            files = (StagedFile(staged=str(start.offset), published=str(cursor.offset)),)
            ack = self._acknowledgement(plan, writer, epoch, cursor, files=files, base=last, whole=not last)
            completion = yield from self._ask(plan, ack)
            assert completion.checkpoint == last + 1, "a checkpoint was completed on another's base"
            self.world.checks.publish(writer, last := completion.checkpoint, files)
            yield flushed

    def _claim(self, writer, epoch):
        sink = self.world.sinks[writer]
        if sink.epoch > epoch:
            raise _Fenced
        sink.epoch = epoch
        return sink

    def _pin(self, plan, writer, epoch, topic_id):
        names = {"job_id": plan.job_id, "pipeline": writer, "epoch": epoch, "serial": next(self._serials)}
        grant = yield from self._ask(plan, PinRequest(**names, topic_id=topic_id, interval_s=2))
        if grant.manifest and is_staged(plan):
            self.world.checks.publish(writer, grant.manifest.checkpoint, grant.manifest.files)
        return grant.manifest

    def _acknowledgement(self, plan, writer, epoch, cursor, **fields):
        names = {"job_id": plan.job_id, "pipeline": writer, "epoch": epoch, "serial": next(self._serials)}
        return Acknowledgement(**names, cursor=cursor, oldest_cursor=cursor if plan.source_id else None, **fields)

    def _ask(self, plan, request):
        ask_at = 0
        while not (answer := self._answers.pop((request.pipeline, request.epoch, request.serial), None)):
            if self.network.now >= ask_at:
                ask_at = self.network.now + _ASK_AGAIN_AFTER_S
                self.network.send(Topic.CHECKPOINT_INBOX, plan.checkpoint_key, request)
            yield
        return answer


def is_staged(plan):
    """The control services treat all sinks alike, so the job's name can say which kind the model writes."""
    return plan.job_name.startswith("files")


def _errand_done(plan):
    return plan.errand and ErrandStatus(number=plan.errand.number, kind=plan.errand.kind, done=True)


def _cursor(cache, offset):
    return Cursor(topic_id=cache.topic_id, log_id="", offset=offset, sequence=offset, position="")


def _next(plan, cache, cursor):
    return _cursor(cache, cache.end if plan.source_id else cursor.offset + 1)
