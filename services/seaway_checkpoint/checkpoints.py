"""The checkpoint service's machine. Each pipeline completes its own checkpoints, so none waits for another."""

from collections import defaultdict
from collections.abc import Mapping

from seaway.bus.topics import Topic
from seaway.control.machine import Decision, Machine
from seaway.model.messages import Acknowledgement, BarrierRequest, PinRelease, PinRequest
from seaway.model.parts import Part
from seaway_checkpoint import caches, pins
from seaway_checkpoint.limits import Limits
from seaway_checkpoint.state import (
    AGENDA,
    Agenda,
    Cache,
    Contents,
    Measured,
    Pin,
    Released,
    RemoveManifests,
    State,
    StoreManifest,
    Trim,
    cache_key,
    contents_key,
    fill_key,
    found,
    pin_key,
)

_SWEEP_INTERVAL_S = 600
_LATEST_MESSAGE_S = 3600  # A release is remembered this long, however short the history.


class Checkpoints(Machine[State]):
    inbox = Topic.CHECKPOINT_INBOX
    accepts = (PinRequest, Acknowledgement, PinRelease, BarrierRequest)
    state_topic = Topic.CHECKPOINT_STATE
    state_types = (Pin, Part, Released, Cache)
    tick_s = 0.25
    acts_after_storing = True

    def __init__(self, grace_s: float, history_s: float, max_bytes: int = 0, patience_s: float = 0) -> None:
        self._limits, self._released_s = Limits(grace_s, max_bytes, patience_s), max(history_s, _LATEST_MESSAGE_S)

    def handle(
        self,
        states: Mapping[str, State],
        key: str,
        message: PinRequest | Acknowledgement | PinRelease | BarrierRequest | Measured,
        now: float,
    ) -> Decision[State]:
        decision: Decision[State] = Decision()
        if isinstance(message, Measured):
            readers = found(states, AGENDA, Agenda()).readers.get(key, ())
            caches.take_measurement(decision, states, key, _pins_of(states, readers), message, now, self._limits)
            return decision
        pin = states.get(pin_key(message.pipeline), Pin(source_id=key))
        if not isinstance(pin, Pin):
            return decision
        before, contents = pin, found(states, contents_key(message.pipeline), Contents())
        cache = found(states, cache_key(key), Cache())
        pin = pins.with_losses(pin, cache)
        match message:
            case PinRequest() if message.epoch >= pin.epoch:
                pin = pins.grant(decision, pin, contents, message, cache, now)
            case Acknowledgement() if message.epoch >= pin.epoch:
                pin = pins.complete(decision, pin, contents, message, now)
            case PinRelease():
                pin = pins.release(decision, pin, contents, message.pipeline, now)
            case BarrierRequest():
                flushes = {message.pipeline: message.flush}
                decision.remember(cache_key(key), caches.flush(decision, key, cache, now, flushes))
                _reschedule(decision, states, message.pipeline, pin)
        if (pin.topic_id, pin.interval_s) != (before.topic_id, before.interval_s) and (pin.topic_id or before.topic_id):
            _reschedule(decision, states, message.pipeline, pin)
        return decision

    def recover(self, states: Mapping[str, State], now: float) -> Decision[State]:
        """Builds what is never stored, and asks again for all that the executors may have had before them."""
        decision: Decision[State] = Decision()
        parts: dict[str, dict[str, Part]] = defaultdict(dict)
        readers: dict[str, list[str]] = defaultdict(list)
        for key, state in states.items():
            if isinstance(state, Part):
                _, pipeline, name = key.split("/", 2)
                parts[pipeline][name] = state
        contents = {pipeline: Contents(parts=named) for pipeline, named in parts.items()}
        decision.changes |= {contents_key(pipeline): held for pipeline, held in contents.items()}
        for key, state in states.items():
            name = key.partition("/")[2]
            if isinstance(state, Released):
                decision.effects.append(RemoveManifests(state.job_id, name))
            elif isinstance(state, Cache):
                readers.setdefault(name, [])
                if state.topic_id and state.trimmed:
                    decision.effects.append(Trim(name, state.topic_id, state.trimmed))
            elif isinstance(state, Pin):
                if state.topic_id:
                    readers[state.source_id].append(name)
                if state.head:
                    held = contents.get(name, Contents())
                    decision.effects.append(StoreManifest(state.head, held, retained=state.retained))
        by_source = {source_id: tuple(names) for source_id, names in readers.items()}
        decision.remember(AGENDA, Agenda(readers=by_source, due_at=dict.fromkeys(readers, now)))
        return decision

    def tick(self, states: Mapping[str, State], now: float) -> Decision[State]:
        decision: Decision[State] = Decision()
        if self.idle_s(states, now) > 0:
            return decision
        agenda = found(states, AGENDA, Agenda())
        readers, due_at = dict(agenda.readers), dict(agenda.due_at)
        for source_id in [source_id for source_id, time in due_at.items() if time <= now]:
            held = list(_pins_of(states, readers[source_id]).values())
            if held or found(states, cache_key(source_id), Cache()).flushes:
                due_at[source_id] = caches.tend(decision, states, source_id, held, now, self._limits)
            else:
                del readers[source_id], due_at[source_id]
                decision.store(cache_key(source_id), None)
                decision.changes[fill_key(source_id)] = None
                decision.send(Topic.CHECKPOINTS, source_id, None)
        if now >= agenda.sweep_at:
            self._forget_released(decision, states, now)
            agenda = agenda.but(sweep_at=now + _SWEEP_INTERVAL_S)
        decision.remember(AGENDA, agenda.but(readers=readers, due_at=due_at))
        return decision

    def idle_s(self, states: Mapping[str, State], now: float) -> float:
        agenda = found(states, AGENDA, Agenda())
        return min([agenda.sweep_at, *agenda.due_at.values()]) - now

    def _forget_released(self, decision: Decision[State], states: Mapping[str, State], now: float) -> None:
        for key, state in states.items():
            if isinstance(state, Released) and now - state.at > self._released_s:
                decision.changes[key] = None
                if state.job_id:
                    decision.store(key, None)
                    # Once more, since the partition's last owner may have written one after the removal.
                    decision.effects.append(RemoveManifests(state.job_id, key.partition("/")[2]))


def _pins_of(states: Mapping[str, State], pipelines: tuple[str, ...]) -> dict[str, Pin]:
    return {pipeline: pin for pipeline in pipelines if isinstance(pin := states[pin_key(pipeline)], Pin)}


def _reschedule(decision: Decision[State], states: Mapping[str, State], pipeline: str, pin: Pin) -> None:
    """Has the next tick look at the pin's source."""
    agenda, source_id = found(states, AGENDA, Agenda()), pin.source_id
    others = tuple(other for other in agenda.readers.get(source_id, ()) if other != pipeline)
    readers = agenda.readers | {source_id: (*others, pipeline) if pin.topic_id else others}
    decision.remember(AGENDA, agenda.but(readers=readers, due_at=agenda.due_at | {source_id: 0}))
