"""One partition of a control service, as `control/partition.py` runs it, with a fault possible at each step."""

from seaway.bus.topics import Topic
from seaway.control.outcome import Outcome
from seaway.model.members import StatusInDoubt

_SESSION_TIMEOUT_S = 6
FAULTS = ("crash before commit", "crash after commit", "crash while sending", "freeze before sending", "freeze")


class Service:
    """What outlives its owners: the inbox, the stored states, and the mark."""

    def __init__(self, network, make_machine, on_commit, perform=None):
        self.network, self.make_machine, self.on_commit, self.perform = network, make_machine, on_commit, perform
        self.stored, self.stored_offset, self.outbox = {}, 0, []
        self.acknowledged = 0
        self.fault = self.owner = None
        self.inbox = network.logs[topic := make_machine().inbox]
        network.listeners[topic].append(lambda *_: self.owner.wake())
        self.take_over()

    def take_over(self):
        self.owner = Owner(self)
        self.owner.load()


class Owner:
    def __init__(self, service):
        self._service, self._network, self._machine = service, service.network, service.make_machine()
        self.states = dict(service.stored)
        self._offset = max(service.stored_offset, service.acknowledged)
        self.is_running, self._is_awake, self._in_doubt = True, False, set()
        self._tick_at = 0

    def load(self):
        self._send(self._service.outbox)
        self._carry_out([self._applied(self._machine.recover(self.states, self._network.now))])
        self.wake()

    def wake(self):
        if self.is_running and not self._is_awake:
            self._is_awake = True
            self._network.after(0.05, self._work)

    def tick(self):
        if self.is_running and self._network.now >= self._tick_at:
            self._tick_at = self._network.now + self._machine.tick_s
            self._carry_out([self._applied(self._machine.tick(self.states, self._network.now))])

    def _work(self):
        self._is_awake = False
        if self.is_running:
            self._handle(self._service.inbox[self._offset :])

    def _handle(self, batch):
        self._offset += len(batch)
        assert all(isinstance(message, self._machine.accepts) for _, message in batch)
        now = self._network.now
        self._carry_out([self._applied(self._machine.handle(self.states, key, m, now)) for key, m in batch])

    def _applied(self, decision):
        decision.apply_to(self.states)
        return decision

    def _carry_out(self, decisions):
        service, rng = self._service, self._network.rng
        if not any(d.durable or d.sends or d.effects for d in decisions):
            return
        outcome, fault = Outcome.of(decisions, self.states), None
        if service.owner is not self:
            if outcome.needs_commit:
                self.is_running = False  # Fenced.
                return
        elif outcome.needs_commit or service.fault == "freeze":
            fault, service.fault = service.fault, None
        if fault == "crash before commit":
            self._crash()
            return
        if outcome.needs_commit:
            self._commit(outcome)
        if fault in ("crash after commit", "crash while sending"):
            self._send([send for send in outcome.outbox if fault == "crash while sending" and rng.random() < 0.5])
            self._crash()
        elif fault == "freeze before sending":
            self._freeze(outcome)
        else:
            self._finish(outcome)
            if fault:
                self._freeze(Outcome({}, [], [], []))

    def _commit(self, outcome):
        service = self._service
        before = {key: service.stored.get(key) for key in outcome.changes}
        service.stored = {key: state for key, state in (service.stored | outcome.changes).items() if state is not None}
        service.stored_offset, service.outbox = self._offset, outcome.outbox
        self._in_doubt.clear()
        for send in outcome.fenced:
            self._network.append(send.topic, send.key, send.message)
        service.on_commit(before, outcome.changes, service.stored)

    def _finish(self, outcome):
        self._send(outcome.outbox)
        for effect in outcome.effects:
            self._service.perform(effect)
        if self._service.owner is self and self._network.rng.random() < 0.5:
            self._service.acknowledged = self._offset

    def _send(self, sends):
        for send in sends:
            self._network.send(send.topic, send.key, send.message)
            if send.topic is Topic.STATUS:
                self._in_doubt.add(send.key)

    def _crash(self):
        self.is_running = False
        self._network.after(self._network.rng.uniform(0.5, _SESSION_TIMEOUT_S), self._service.take_over)

    def _freeze(self, unsent):
        self.is_running = False
        self._network.after(_SESSION_TIMEOUT_S, self._service.take_over)
        self._network.after(_SESSION_TIMEOUT_S + self._network.rng.uniform(0.1, 12), self._thaw, unsent)

    def _thaw(self, unsent):
        """It goes on with what it had fetched, until it is fenced or hears of the rebalance."""
        self._finish(unsent)
        self.is_running = True
        for item in self._service.inbox[self._offset : self._offset + 3]:
            if self.is_running:
                self._handle([item])
        self.tick()
        self.resign()

    def resign(self):
        self.is_running = False
        for name in sorted(self._in_doubt):
            self._network.send(self._machine.inbox, name, StatusInDoubt(name=name))
