"""The machine that gives each unit of work, a pipeline or a source's capture, to one living process."""

from collections.abc import Iterable, Mapping

from seaway.bus.topics import Topic
from seaway.control.machine import Decision, Machine
from seaway.model.base import Message
from seaway.model.members import Farewell, Member, Unit
from seaway.model.messages import Heartbeat, Membership, Placement, Role
from seaway.model.plans import CapturePlan
from seaway_coordinator.placing import ROSTER, Placer
from seaway_coordinator.roster import Roster, State

MEMBER_TIMEOUT_S = 8
LAST_MEMBER_TIMEOUT_S = 15  # Nobody could take its work, so haste would gain nothing.
REBALANCE_AFTER_S = 5  # Instances that are started together then share the work in one round.
_MOVES_PER_HEARTBEAT = 25
_FORGET_AFTER_S = 3600
_OTHER_CONNECTIONS = 3  # Two of the capture, and one of the catalog.


class Scheduler(Machine[State]):
    inbox = Topic.SCHEDULER_INBOX
    accepts = (Heartbeat, Farewell, Placement, Membership)
    state_topic = Topic.SCHEDULER_STATE
    state_types = (Member, Unit)
    tick_s = 60

    def __init__(self, rejects: bool = False, max_connections: int = 10) -> None:
        """If it `rejects`, a new job that no worker can take fails instead of waiting."""
        self._rejects, self._connections = rejects, max_connections - _OTHER_CONNECTIONS

    def handle(self, states: Mapping[str, State], key: str, message: Message, now: float) -> Decision[State]:
        placer = Placer(states, self._connections)
        match message:
            case Heartbeat():
                _on_heartbeat(placer, message, now)
            case Farewell():
                known = placer.members().get(key := _member_key(message))
                if known and known.heartbeat.process == message.process:
                    placer.decision.store(key, None)
                    _regroup(placer, placer.roster.members, now)
            case Placement():
                if unit := _revised(states, key := f"pipeline/{message.pipeline}", Role.WORKER, message, now):
                    placer.place(key, unit.but(pipeline=message.plan), self._rejects and message.is_new)
                    if unit.owner:
                        placer.place_waiting()
            case Membership():
                if unit := _revised(states, key := f"capture/{message.source_id}", Role.CAPTURE, message, now):
                    placer.place(key, _with_reader(unit, message))
        return placer.decision

    def recover(self, states: Mapping[str, State], now: float) -> Decision[State]:
        """Members were not silent while nobody listened."""
        placer = Placer(states, self._connections)
        members = {key: state for key, state in states.items() if isinstance(state, Member)}
        for key, member in members.items():
            placer.decision.remember(key, member.but(heard_at=now))
        units = placer.units()
        waiting = tuple(key for key, unit in units if unit.wanted and not unit.owner)
        roster = Roster(members=tuple(members), waiting=waiting, rebalance_at=now + REBALANCE_AFTER_S)
        placer.decision.remember(ROSTER, roster)
        for _, unit in units:
            placer.count(unit, +1)
        placer.share_connections()
        return placer.decision

    def tick(self, states: Mapping[str, State], now: float) -> Decision[State]:
        decision: Decision[State] = Decision()
        for key, state in states.items():
            if isinstance(state, Unit) and not state.wanted and now - state.changed_at > _FORGET_AFTER_S:
                decision.store(key, None)
        return decision


def _on_heartbeat(placer: Placer, heartbeat: Heartbeat, now: float) -> None:
    key, decision, before = _member_key(heartbeat), placer.decision, placer.members()
    known, member = before.get(key), Member(heartbeat=heartbeat, heard_at=now)
    if known and known.heartbeat.process == heartbeat.process:
        (decision.remember if known.heartbeat.tags == heartbeat.tags else decision.store)(key, member)
    elif known and known.heartbeat.started_ms > heartbeat.started_ms and now - known.heard_at <= MEMBER_TIMEOUT_S:
        return  # From the process that this instance had before.
    else:
        decision.store(key, member)
    _drop_silent_members(decision, before, key, now)
    if decision.durable:
        _regroup(placer, {**before, key: member}, now)
    elif (due_at := placer.roster.rebalance_at) is not None and now >= due_at:
        _rebalance(placer, now)


def _member_key(message: Heartbeat | Farewell) -> str:
    return f"member/{message.role}/{message.instance}"


def _regroup(placer: Placer, member_keys: Iterable[str], now: float) -> None:
    """After members have come or gone."""
    placer.note(members=tuple(key for key in member_keys if placer.states[key]), rebalance_at=now + REBALANCE_AFTER_S)
    placer.share_connections()
    living = {member.heartbeat.process for member in placer.members().values()}
    # Work that has lost its owner goes before work that has never had one.
    for key, unit in sorted(placer.units(), key=lambda item: item[1].owner is None):
        if unit.wanted and unit.owner not in living:
            placer.place(key, unit)


def _rebalance(placer: Placer, now: float) -> None:
    if any(now - member.heard_at > MEMBER_TIMEOUT_S / 2 for member in placer.members().values()):
        return  # Work that runs must not move to a process that may be dead.
    if placer.rebalance(_MOVES_PER_HEARTBEAT):
        placer.note(rebalance_at=None)
    placer.place_waiting()


def _drop_silent_members(decision: Decision[State], members: dict[str, Member], heard: str, now: float) -> None:
    """Judged only by a member that was heard without a gap: when all fall silent, it is Kafka that was away."""
    interrupted = heard in members and now - members[heard].heard_at > MEMBER_TIMEOUT_S / 2
    for key, member in members.items():
        if key != heard and interrupted:
            decision.remember(key, member.but(heard_at=now))
        elif key != heard and (silent_s := now - member.heard_at) > MEMBER_TIMEOUT_S:
            has_peers = sum(other.heartbeat.role is member.heartbeat.role for other in members.values()) > 1
            if has_peers or silent_s > LAST_MEMBER_TIMEOUT_S:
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
