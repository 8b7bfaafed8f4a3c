from seaway.bus import codec


class Driver:
    """Runs a control machine. Stored states and sent messages go through their encoding, as in a service."""

    def __init__(self, machine, now=1_000_000.0):
        self.machine, self.now = machine, now
        self.states, self._stored = {}, {}

    def handle(self, key, message):
        return self._applied(self.machine.handle(self.states, key, message, self.now))

    def tick(self, after_s=0):
        self.now += after_s
        return self._applied(self.machine.tick(self.states, self.now))

    def restart(self):
        self.states = {key: codec.decode(data, *self.machine.state_types) for key, data in self._stored.items()}
        return self._applied(self.machine.recover(self.states, self.now))

    def _applied(self, decision):
        decision.apply_to(self.states)
        for key in decision.durable:
            if key in self.states:
                self._stored[key] = codec.encode(self.states[key])
            else:
                self._stored.pop(key, None)
        for send in decision.sends:
            send.value()
        return decision


def sent(decision, kind):
    return [send.message for send in decision.sends if isinstance(send.message, kind)]
