"""The machine that gives each unit of work, a pipeline or a source's capture, to one living process."""

from collections import Counter
from collections.abc import Mapping

from seaway.bus.topics import Topic
from seaway.control.machine import Decision, Machine
from seaway.model.base import Message
from seaway.model.messages import Assignment, Heartbeat, Membership, Placement, Role
from seaway.model.plans import CapturePlan, PipelinePlan

MEMBER_TIMEOUT_S = 15
_FORGET_AFTER_S = 3600


class Member(Message):
    heartbeat: Heartbeat
    heard_at: float


class Unit(Message):
    """Without a plan it only remembers revisions, so that a late message cannot bring the work back."""

    role: Role
    revisions: dict[str, int] = {}
    pipeline: PipelinePlan | None = None
    capture: CapturePlan | None = None
    owner: str | None = None
    changed_at: float = 0

    @property
    def wanted(self) -> bool:
        return self.pipeline is not None or self.capture is not None


State = Member | Unit


class Scheduler(Machine[State]):
    inbox = Topic.SCHEDULER_INBOX
    accepts = (Heartbeat, Placement, Membership)
    state_topic = Topic.SCHEDULER_STATE
    state_types = (Member, Unit)
    tick_s = 60

    def handle(self, states: Mapping[str, State], key: str, message: Message, now: float) -> Decision[State]:
        decision: Decision[State] = Decision()
        match message:
            case Heartbeat():
                _on_heartbeat(decision, states, message, now)
            case Placement():
                unit = _revised(states, f"pipeline/{message.pipeline}", Role.WORKER, message, now)
                if unit:
                    _assign(decision, states, f"pipeline/{message.pipeline}", unit.but(pipeline=message.plan))
            case Membership():
                unit = _revised(states, f"capture/{message.source_id}", Role.CAPTURE, message, now)
                if unit:
                    _assign(decision, states, f"capture/{message.source_id}", _with_reader(unit, message))
        return decision

    def recover(self, states: Mapping[str, State], now: float) -> Decision[State]:
        """Members were not silent while nobody listened."""
        decision: Decision[State] = Decision()
        for key, state in states.items():
            if isinstance(state, Member):
                decision.remember(key, state.but(heard_at=now))
        return decision

    def tick(self, states: Mapping[str, State], now: float) -> Decision[State]:
        decision: Decision[State] = Decision()
        for key, state in states.items():
            if isinstance(state, Unit) and not state.wanted and now - state.changed_at > _FORGET_AFTER_S:
                decision.store(key, None)
        return decision


def _on_heartbeat(decision: Decision[State], states: Mapping[str, State], heartbeat: Heartbeat, now: float) -> None:
    key = f"member/{heartbeat.role}/{heartbeat.instance}"
    known = states.get(key)
    member = Member(heartbeat=heartbeat, heard_at=now)
    if isinstance(known, Member) and known.heartbeat.process == heartbeat.process:
        decision.remember(key, member)
    elif isinstance(known, Member) and known.heartbeat.started_ms > heartbeat.started_ms:
        # From the process that this instance had before, unless the newer one is silent.
        if now - known.heard_at <= MEMBER_TIMEOUT_S:
            return
        decision.store(key, member)
    else:
        decision.store(key, member)
    _drop_silent_members(decision, states, key, now)
    if decision.durable:
        updated = dict(states)
        decision.apply_to(updated)
        for unit_key, unit in list(updated.items()):
            if isinstance(unit, Unit) and unit.wanted and unit.owner not in _processes(updated, unit.role):
                updated[unit_key] = _assign(decision, updated, unit_key, unit)


def _drop_silent_members(decision: Decision[State], states: Mapping[str, State], heard: str, now: float) -> None:
    """Judged only by a member that was heard without a gap: when all fall silent, it is Kafka that was away."""
    witness = states.get(heard)
    interrupted = isinstance(witness, Member) and now - witness.heard_at > MEMBER_TIMEOUT_S / 2
    for key, state in states.items():
        if key != heard and isinstance(state, Member):
            if interrupted:
                decision.remember(key, state.but(heard_at=now))
            elif now - state.heard_at > MEMBER_TIMEOUT_S:
                decision.store(key, None)


def _revised(
    states: Mapping[str, State], key: str, role: Role, message: Placement | Membership, now: float
) -> Unit | None:
    unit = states.get(key, Unit(role=role))
    assert isinstance(unit, Unit)
    if message.revision <= unit.revisions.get(message.pipeline, -1):
        return None
    return unit.but(revisions=unit.revisions | {message.pipeline: message.revision}, changed_at=now)


def _with_reader(unit: Unit, message: Membership) -> Unit:
    others = tuple(r for r in unit.capture.readers if r.pipeline != message.pipeline) if unit.capture else ()
    readers = (*others, message.reader) if message.reader else others
    return unit.but(capture=CapturePlan(source_id=message.source_id, readers=readers) if readers else None)


def _processes(states: Mapping[str, State], role: Role) -> list[str]:
    return [s.heartbeat.process for s in states.values() if isinstance(s, Member) and s.heartbeat.role is role]


def _assign(decision: Decision[State], states: Mapping[str, State], key: str, unit: Unit) -> Unit:
    """Keeps a living owner; otherwise picks the process with the fewest units."""
    candidates = _processes(states, unit.role) if unit.wanted else []
    owner = unit.owner
    if owner not in candidates:
        load = Counter(state.owner for state in states.values() if isinstance(state, Unit))
        owner = min(candidates, key=lambda process: (load[process], process), default=None)
    if owner:
        decision.send(Topic.ASSIGNMENTS, key, Assignment(owner=owner, pipeline=unit.pipeline, capture=unit.capture))
    elif unit.owner:
        decision.send(Topic.ASSIGNMENTS, key, None)
    unit = unit.but(owner=owner)
    decision.store(key, unit)
    return unit
