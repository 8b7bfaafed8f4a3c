"""One history: commands and faults at random, then calm, in which every job must come right and end."""

import itertools
import json
import random
from collections import Counter, defaultdict

from seaway.bus.topics import Topic
from seaway.model.messages import KeyedCommand, Result, TablesFound
from seaway.model.public import Command, JobState
from seaway_checkpoint.checkpoints import Checkpoints
from seaway_checkpoint.state import Trim
from seaway_coordinator.jobs import Jobs
from seaway_coordinator.scheduler import LAST_MEMBER_TIMEOUT_S, Scheduler
from tests.unit import samples
from tests.unit.simulation.checks import Checks
from tests.unit.simulation.members import PROBLEM, TABLES, Capture, Sink, Worker
from tests.unit.simulation.network import LONGEST_DELAY_S, Network
from tests.unit.simulation.service import FAULTS, Service

_STEP_S, _STORM_S, _PATIENCE_S = 1, 25, 150
_LONGEST_FREEZE_S = 15
_COMMANDS = (
    *("submit", "pause", "resume", "cancel") * 2,
    *("delete", "resync", "flush", "update", "verify", "cutover"),
)
_NAMES = ("rows stream", "rows stream 2", "files stream", "rows copy", "files copy")


def _definition(streaming, sinks, has_two_sources):
    job = samples.job(streaming, sinks)
    if has_two_sources:
        other = {"url": "postgresql://app@other.invalid/shop", "plugin_output": "two"}
        job["source"] = [job["source"][0] | {"plugin_output": "one"}, job["source"][0] | other]
        last = {"plugin_name": "Jdbc", "url": "postgresql://app@third.invalid/copy", "plugin_input": "two"}
        job["sink"] = [*(sink | {"plugin_input": "one"} for sink in job["sink"]), last]
    return job


class World:
    def __init__(self, settings, seed):
        self.rng = rng = random.Random(seed)
        self.network = network = Network(rng)
        self.numbers, self.faults = itertools.count(1), Counter()
        self.caches, self.sinks, self.members = {}, defaultdict(Sink), []
        self.was_forced, self._misfortune = False, 0
        self.checks = checks = Checks(self)
        rejects = rng.random() < 0.5
        self.coordinator = Service(network, lambda: Jobs(settings, "cluster"), checks.coordinator_committed)
        self.scheduler = Service(network, lambda: Scheduler(rejects), checks.scheduler_committed)
        self.checkpoint = Service(network, lambda: Checkpoints(0, 0), checks.checkpoint_committed, self._perform)
        self._services = (self.coordinator, self.scheduler, self.checkpoint)
        self._names = rng.sample(_NAMES, rng.randint(1, 3))
        network.listeners[Topic.CATALOG_REQUESTS].append(self._look_up)
        network.listeners[Topic.CHECKPOINTS].append(self._pass_on)

    def play(self):
        self._storm()
        self._calm_down()
        self._bring_jobs_up_to_date()
        self._end_jobs()
        return self

    def jobs(self):
        return {name: record.job for name, record in self.coordinator.stored.items() if record.job}

    def luck(self, risk=1):
        return (Result.FAILED, PROBLEM) if self.rng.random() < risk * self._misfortune else (Result.DONE, None)

    def _storm(self):
        rng = self.rng
        self.network.disorder, self._misfortune = rng.choice([0.02, 0.1, 0.3]), rng.choice([0, 0.1])
        for kind in (Worker, Capture):
            self._start(kind)
        for name in self._names:
            self._command("submit", name)
        for _ in range(rng.randint(2, 5)):  # In bursts, since faults hide where several things happen at once.
            begin_s, name = _STORM_S * 0.8 * rng.random() ** 2, rng.choice(self._names)
            for _ in range(rng.randint(0, 4)):
                self.network.after(begin_s + rng.uniform(0, 5), self._command, rng.choice(_COMMANDS), name)
            for _ in range(rng.randint(0, 4)):
                strike = rng.choice([self._strike_service, self._strike_member])
                self.network.after(begin_s + rng.uniform(0, 5), strike)
        self._pass(_STORM_S)

    def _calm_down(self):
        self.network.disorder = self._misfortune = 0
        for service in self._services:
            service.fault = None
        for member in self.members:
            if member.heartbeat.slots:
                self._start(type(member), member.heartbeat.instance)
        for kind in (Worker, Capture):
            if not any(isinstance(m, kind) and m.is_alive and not m.is_leaving for m in self.members):
                self._start(kind)
        self._pass(max(LONGEST_DELAY_S, _LONGEST_FREEZE_S, LAST_MEMBER_TIMEOUT_S) + 5)

    def _bring_jobs_up_to_date(self):
        def is_done(job):
            streams = [p for p in job.pipelines if not p.removed and p.outcome is None]
            is_flushed = all(p.flushed >= job.flush > flushes[job.id] for p in streams)
            is_quiet = all(p.outcome is None or p.stage == "ended" for p in job.pipelines)
            has_errands = any(p.plan.errand for p in job.pipelines)
            return not has_errands and (not job.unfinished or (job.streaming and is_flushed and is_quiet))

        flushes = {job.id: job.flush for job in self.jobs().values()}
        for name in self.jobs():
            self._command("resume", name)
            self._command("flush", name)
        self._until(is_done, "a job neither ends nor catches up")
        self.checks.each_unit_has_one_holder()

    def _end_jobs(self):
        for name, job in self.jobs().items():
            if job.unfinished:
                assert job.state is JobState.RUNNING
                self._command("cancel", name)
        self._until(lambda job: not job.unfinished, "a cancelled job does not end")
        self.checks.nothing_is_left()

    def _until(self, is_done, complaint):
        deadline = self.network.now + _PATIENCE_S
        while not all(map(is_done, self.jobs().values())):
            assert self.network.now < deadline, complaint
            self._pass(_STEP_S)
        self._pass(_STEP_S)

    def _pass(self, seconds):
        for _ in range(seconds // _STEP_S):
            self.members = [member for member in self.members if member.is_alive]
            for member in self.members:
                if member.is_running:
                    member.live()
            for service in self._services:
                service.owner.tick()
            self.network.run(_STEP_S)
            self.checks.caches_hold_what_is_unread()

    def _command(self, kind, name):
        fields, rng = {}, self.rng
        if kind in ("submit", "update"):
            fields["job"] = json.dumps(_definition("stream" in name, rng.choice([1, 2]), rng.random() < 0.3))
        elif kind in ("cancel", "delete") and self.network.disorder and rng.random() < 0.15:
            fields["force"] = self.was_forced = True
        command = Command(id=f"{kind} {next(self.numbers)}", type=kind, name=name, **fields)
        self.network.send(Topic.COORDINATOR_INBOX, name, KeyedCommand(command=command, reply_in_json=False))

    def _start(self, kind, instance=None):
        for member in self.members:
            if isinstance(member, kind) and member.heartbeat.instance == instance:
                member.is_alive = False
        slots = self.rng.choice([None, None, 1, 2]) if kind is Worker and self.network.disorder else None
        self.members = [*self.members, kind(self, instance or str(next(self.numbers)), slots)]

    def _strike_service(self):
        self.rng.choice(self._services).fault = fault = self.rng.choice(FAULTS)
        self.faults[fault] += 1

    def _strike_member(self):
        rng, running = self.rng, [member for member in self.members if member.is_running and not member.is_leaving]
        fault = rng.choice(["add", "add", "kill", "restart", "stop", "suspend"]) if running else "add"
        self.faults[fault] += 1
        if fault == "add":
            self._start(rng.choice([Worker, Capture]))
            return
        member = rng.choice(running)
        if fault == "restart":
            self._start(type(member), member.heartbeat.instance)
        elif fault == "stop":
            member.stop()
        elif fault == "kill":
            member.is_alive = False
        else:
            member.frozen_until = self.network.now + rng.uniform(1, _LONGEST_FREEZE_S)
        if fault != "restart" and rng.random() < 0.7:
            self._start(type(member))

    def _look_up(self, _key, lookup):
        """The catalog loses what it was asked when it restarts."""
        if self.rng.random() >= self.network.disorder:
            problem = self.luck()[1]
            found = TablesFound(pipeline=lookup.pipeline, revision=lookup.revision, tables=TABLES, problem=problem)
            self.network.send(Topic.COORDINATOR_INBOX, lookup.job_name, found)

    def _pass_on(self, key, message):
        for member in self.members:
            member.hear(key, message)

    def _perform(self, effect):
        if isinstance(effect, Trim):
            self.network.after(LONGEST_DELAY_S * self.network.disorder * self.rng.random(), self._trim, effect)

    def _trim(self, trim):
        if (cache := self.caches.get(trim.source_id)) and cache.topic_id == trim.topic_id:
            cache.trimmed = max(cache.trimmed, trim.keep_from)
