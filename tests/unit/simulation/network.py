"""The clock, and topics whose messages may arrive twice, late and out of order."""

import heapq
import itertools
from collections import defaultdict

from seaway.bus.topics import Topic

LONGEST_DELAY_S = 15
START = 1_000_000.0


class Network:
    def __init__(self, rng):
        self.rng, self.now = rng, START
        self.disorder = 0.0  # The share of messages that are repeated, and that are held up.
        self.logs = defaultdict(list)
        self.listeners = defaultdict(list)
        self._agenda, self._order = [], itertools.count()

    def after(self, delay_s, action, *arguments):
        heapq.heappush(self._agenda, (self.now + delay_s, next(self._order), action, arguments))

    def run(self, seconds):
        until = self.now + seconds
        while self._agenda and self._agenda[0][0] <= until:
            self.now, _, action, arguments = heapq.heappop(self._agenda)
            action(*arguments)
        self.now = until

    def send(self, topic, key, message):
        """A status has one sender at a time, whose order Kafka keeps."""
        if topic in (Topic.STATUS, Topic.EVENTS):
            self.append(topic, key, message)
            return
        rng = self.rng
        for _ in range(1 + (rng.random() < self.disorder)):
            is_late = rng.random() < self.disorder
            delay_s = LONGEST_DELAY_S * rng.random() ** 3 if is_late else 0.02 + self.disorder * rng.random()
            self.after(delay_s, self.append, topic, key, message)

    def append(self, topic, key, message):
        self.logs[topic].append((key, message))
        for listener in self.listeners[topic]:
            listener(key, message)

    def latest(self, topic):
        return {key: message for key, message in dict(self.logs[topic]).items() if message}
