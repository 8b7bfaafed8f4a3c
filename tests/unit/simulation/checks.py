"""What must hold at every commit, and what must hold once the faults have stopped."""

from collections import Counter

from seaway.bus.member import SHARE_KEY
from seaway.bus.topics import Topic
from seaway.model.members import Member, Unit
from seaway.model.plans import Action
from seaway.model.public import JobState
from seaway_checkpoint.state import Pin, pin_key
from seaway_coordinator.state import ENDING
from tests.unit.simulation.members import SPLITS, is_staged

_CANCELLED = (JobState.CANCELING, JobState.CANCELED)


class Checks:
    def __init__(self, world):
        self._world = world
        self._assigned, self._revisions, self._replies = {}, {}, {}
        self._cancelled, self.ended = set(), Counter()
        world.network.listeners[Topic.ASSIGNMENTS].append(self._on_assignment)
        world.network.listeners[Topic.EVENTS].append(self._on_event)

    def _on_assignment(self, key, assignment):
        if key != SHARE_KEY:
            self._assigned[key] = assignment
            plan = assignment and assignment.pipeline
            if plan:
                assert plan.revision >= self._revisions.get(key, 0), "an outdated plan was assigned"
                self._revisions[key] = plan.revision

    def _on_event(self, _key, event):
        if event.command_id:
            assert self._replies.setdefault(event.command_id, event) == event or event.command_id.startswith("flush")

    def scheduler_committed(self, _before, _after, states):
        beats = {s.heartbeat.process: s.heartbeat for s in states.values() if isinstance(s, Member)}
        units = {key: state for key, state in states.items() if isinstance(state, Unit) and state.owner}
        announced = {key: assignment.owner for key, assignment in self._assigned.items() if assignment}
        assert announced == {key: unit.owner for key, unit in units.items()}, "a unit has two owners"
        assert all(beats[unit.owner].role is unit.role for unit in units.values())
        for process, taken in Counter(unit.owner for unit in units.values() if unit.takes_slot).items():
            assert beats[process].slots is None or taken <= beats[process].slots, "a worker is over its slots"

    def coordinator_committed(self, before, after, _states):
        for name, record in after.items():
            old, job = before[name] and before[name].job, record and record.job
            if not job:
                continue
            assert job.id not in self._cancelled or job.state in _CANCELLED, f"a cancelled job is {job.state}"
            if job.state in _CANCELLED:
                self._cancelled.add(job.id)
            if old and old.id == job.id and not old.unfinished:
                assert (job.state, job.unfinished) == (old.state, False), "a job that had ended goes on"
            elif not job.unfinished:
                self.ended[job.state] += 1
                if job.state is JobState.FINISHED and not job.streaming:
                    self._assert_copied(job)

    def _assert_copied(self, job):
        for plan in (pipeline.plan for pipeline in job.pipelines):
            for sink in (self._world.sinks[plan.writer_id(n)] for n in range(len(plan.sinks))):
                done = [end for _, end in sink.published.values()] if is_staged(plan) else [sink.cursor.offset]
                assert max(done) == SPLITS, "a job finished before its copy had"

    def checkpoint_committed(self, before, after, _states):
        for key, pin in after.items():
            if isinstance(old := before[key], Pin) and isinstance(pin, Pin):
                assert (pin.epoch, pin.serial) >= (old.epoch, old.serial), "an epoch fell"
                assert pin.topic_id != old.topic_id or pin.offset >= old.offset, "a pin fell"
                if old.head:
                    assert pin.head.checkpoint >= old.head.checkpoint, "a checkpoint's number fell"
                    assert pin.head.state.cursor.offset >= old.head.state.cursor.offset, "a position fell"
            else:
                assert not (old and isinstance(pin, Pin)), "a released pin came back"

    def publish(self, writer, checkpoint, files):
        (stretch,) = [(int(file.staged), int(file.published)) for file in files]
        published = self._world.sinks[writer].published
        assert published.setdefault(checkpoint, stretch) == stretch, "two writers completed one checkpoint"
        assert checkpoint == 1 or published[checkpoint - 1][1] == stretch[0], "files overlap, or leave a gap"

    def caches_hold_what_is_unread(self):
        world = self._world
        for job in world.jobs().values():
            for plan in (p.plan for p in job.pipelines if p.plan.source_id and p.stage not in ENDING):
                pin = world.checkpoint.stored.get(pin_key(plan.id))
                head = pin.head if isinstance(pin, Pin) else None
                if cursor := (head and head.state.cursor) if is_staged(plan) else world.sinks[plan.id].cursor:
                    cache = world.caches.get(plan.source_id)
                    assert cache, "a cache with a reader was deleted"
                    assert cache.topic_id == cursor.topic_id, "a cache with a reader was replaced"
                    assert cache.trimmed <= cursor.offset, "a cache was trimmed past a reader"

    def each_unit_has_one_holder(self):
        world = self._world
        for member in world.members:
            member.catch_up()
        held = Counter(key for member in world.members for key in member.owned)
        plans = [p.plan for job in world.jobs().values() for p in job.pipelines if p.plan.action is Action.RUN]
        wanted = {f"pipeline/{plan.id}" for plan in plans} | {f"capture/{p.source_id}" for p in plans if p.source_id}
        assert held == Counter(wanted), "a unit has no holder, or several, or is an orphan"

    def statuses_are_current(self):
        shown = {name: (s.id, s.state) for name, s in self._world.network.latest(Topic.STATUS).items()}
        assert shown == {name: (job.id, job.state) for name, job in self._world.jobs().items()}, "a status is outdated"

    def nothing_is_left(self):
        self.each_unit_has_one_holder()
        self.statuses_are_current()
        pins = [pin for pin in self._world.checkpoint.stored.values() if isinstance(pin, Pin)]
        assert not any(pin.topic_id for pin in pins), "a job that has ended holds a cache"
        assert self._world.was_forced or not self._world.caches, "a cache outlives its jobs"
