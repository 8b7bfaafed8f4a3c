"""Chooses the process for a unit of work, by role, tags, free slots and connections."""

from collections import ChainMap
from collections.abc import Mapping

from seaway.bus.member import SHARE_KEY
from seaway.bus.topics import Topic
from seaway.control.machine import Decision
from seaway.model.base import Problem
from seaway.model.members import Member, Unit
from seaway.model.messages import FEWEST_CONNECTIONS, Assignment, ConnectionShare, Heartbeat, Role, Unplaced
from seaway.model.plans import Action
from seaway_coordinator.roster import Roster, State

ROSTER = "roster"


class Placer:
    """Makes one decision, and sees the states as they are with what it has decided so far."""

    def __init__(self, states: Mapping[str, State], connections: int) -> None:
        """`connections` are what all workers together may have to one endpoint."""
        self._connections, self._workers_per_endpoint = connections, connections // FEWEST_CONNECTIONS
        self.decision: Decision[State] = Decision()
        self.states: Mapping[str, State | None] = ChainMap(self.decision.changes, states)  # type: ignore[arg-type]

    @property
    def roster(self) -> Roster:
        roster = self.states.get(ROSTER)
        return roster if isinstance(roster, Roster) else Roster()

    def note(self, **changes: object) -> None:
        self.decision.remember(ROSTER, self.roster.but(**changes))

    def members(self) -> dict[str, Member]:
        return {key: found for key in self.roster.members if isinstance(found := self.states[key], Member)}

    def units(self) -> list[tuple[str, Unit]]:
        """The oldest first."""
        found = [(key, state) for key, state in self.states.items() if isinstance(state, Unit)]
        return sorted(found, key=lambda item: item[1].changed_at)

    def count(self, unit: Unit, step: int) -> None:
        if unit.owner:
            holders = (unit.owner, unit.pipeline.job_id) if unit.pipeline and unit.takes_slot else ()
            roster = self.roster
            endpoints = unit.pipeline.capped_endpoints if unit.pipeline else ()
            users = roster.users | {name: _added(roster.users.get(name, {}), step, unit.owner) for name in endpoints}
            self.note(
                units=_added(roster.units, step, unit.owner),
                slots_taken=_added(roster.slots_taken, step, *holders),
                users={name: counts for name, counts in users.items() if counts},
            )

    def share_connections(self) -> None:
        workers = min(len(self._processes(Role.WORKER)), self._workers_per_endpoint)
        share = ConnectionShare(connections=self._connections // max(workers, 1))
        self.decision.send(Topic.ASSIGNMENTS, SHARE_KEY, share)

    def place(self, key: str, unit: Unit, may_refuse: bool = False) -> None:
        """Keeps a living owner; otherwise picks the process with the fewest units."""
        if isinstance(before := self.states.get(key), Unit):
            self.count(before, -1)
            if before.wanted and not before.owner:
                self.note(waiting=tuple(other for other in self.roster.waiting if other != key))
        free, loads = self._free_for(unit) if unit.wanted else [], self.roster.units
        owner = unit.owner if unit.owner in free else min(free, key=lambda p: (loads.get(p, 0), p), default=None)
        if owner:
            assignment = Assignment(owner=owner, pipeline=unit.pipeline, capture=unit.capture)
            self.decision.send(Topic.ASSIGNMENTS, key, assignment)
        elif unit.owner:
            self.decision.send(Topic.ASSIGNMENTS, key, None)
        if unit.wanted and not owner:
            if self._explain(unit, may_refuse):
                unit = unit.but(pipeline=None)
            else:
                self.note(waiting=(*self.roster.waiting, key))
        self.decision.store(key, unit := unit.but(owner=owner))
        self.count(unit, +1)

    def place_waiting(self) -> None:
        for key in self.roster.waiting:
            if not any(map(self._has_slot, self._processes(Role.WORKER))):
                return
            if isinstance(unit := self.states[key], Unit) and self._free_for(unit):
                self.place(key, unit)

    def rebalance(self, most_moves: int) -> bool:
        """Evens out streams and sources with the fewest moves. Returns whether it is done."""
        units, moves = self.units(), 0
        for role in Role:
            candidates: dict[str, list[tuple[str, Unit]]] = {beat.process: [] for beat in self._processes(role)}
            for key, unit in reversed(units):  # The oldest goes first, since it is the least likely to be copying.
                if unit.owner in candidates and _is_lasting(unit):
                    candidates[unit.owner].append((key, unit))
            loads = {process: len(held) for process, held in candidates.items()}
            while givers := [p for p, held in candidates.items() if held and loads[p] > min(loads.values()) + 1]:
                if moves == most_moves:
                    return False
                giver = max(givers, key=lambda p: (loads[p], p))
                key, unit = candidates[giver].pop()
                if taker := self._taker(unit, loads, loads[giver] - 2):
                    self.place(key, unit.but(owner=taker))
                    loads[giver], loads[taker], moves = loads[giver] - 1, loads[taker] + 1, moves + 1
        return True

    def _taker(self, unit: Unit, loads: Mapping[str, int], most_load: int) -> str | None:
        if unit.pipeline and unit.pipeline.errand:
            return None  # It would start over.
        self.count(unit, -1)
        free = [process for process in self._free_for(unit) if loads[process] <= most_load]
        self.count(unit, +1)
        return min(free, key=lambda p: (loads[p], p), default=None)

    def _processes(self, role: Role) -> list[Heartbeat]:
        return [member.heartbeat for member in self.members().values() if member.heartbeat.role is role]

    def _suited(self, unit: Unit) -> list[Heartbeat]:
        plan, processes = unit.pipeline, self._processes(unit.role)
        tagged = [process for process in processes if plan is None or plan.tags.items() <= process.tags.items()]
        # A job can always be paused or ended.
        return tagged or (processes if plan and plan.action in (Action.STOP, Action.RELEASE) else [])

    def _has_slot(self, process: Heartbeat) -> bool:
        return process.slots is None or self.roster.slots_taken.get(process.process, 0) < process.slots

    def _may_connect(self, unit: Unit, process: Heartbeat) -> bool:
        users = (self.roster.users.get(name, {}) for name in (unit.pipeline.capped_endpoints if unit.pipeline else ()))
        return all(process.process in found or len(found) < self._workers_per_endpoint for found in users)

    def _free_for(self, unit: Unit) -> list[str]:
        free = [process for process in self._suited(unit) if not unit.takes_slot or self._has_slot(process)]
        return [process.process for process in free if self._may_connect(unit, process)]

    def _explain(self, unit: Unit, may_refuse: bool) -> bool:
        """Returns whether it is refused. With no worker at all, the cluster is only starting."""
        if not (plan := unit.pipeline) or not self._processes(Role.WORKER):
            return False
        if any(map(self._has_slot, self._suited(unit))):
            cause, fix = "Other workers have all the connections to its databases.", "Raise max_connections"
        elif self._suited(unit):
            cause, fix = "Every slot is taken.", "Add a worker or slots"
        else:
            tags = ", ".join(f"{name}={value}" for name, value in plan.tags.items())
            cause, fix = f"No worker has the tags {tags}.", "Correct `tag_filter`, or start such a worker"
        refused = may_refuse and plan.job_id not in self.roster.slots_taken  # A job's own pipelines take turns.
        problem = Problem(cause=cause, fix=f"{fix}. With job_schedule_strategy WAIT, the job would wait for that.")
        answer = Unplaced(pipeline=plan.id, revision=plan.revision, problem=problem, refused=refused)
        self.decision.send(Topic.COORDINATOR_INBOX, plan.job_name, answer)
        return refused


def _is_lasting(unit: Unit) -> bool:
    """A copy ends by itself, and a move would repeat some of its work."""
    return unit.capture is not None or bool(unit.takes_slot and unit.pipeline and unit.pipeline.source_id)


def _added(counts: dict[str, int], step: int, *names: str) -> dict[str, int]:
    counts = counts | {name: counts.get(name, 0) + step for name in names}
    for name in names:
        if not counts[name]:
            del counts[name]
    return counts
