"""How a worker or capture takes part in the cluster: it sends heartbeats and follows its assignments."""

import itertools
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable
from typing import NoReturn

from seaway.bus import codec
from seaway.bus.publisher import Publisher
from seaway.bus.reader import Entry, TopicReader
from seaway.bus.topics import Topic
from seaway.model.members import Farewell, Retagging
from seaway.model.messages import Assignment, ConnectionShare, Heartbeat, Role
from seaway.process import announce_ready, hand_over_with, patiently, start_vital_thread
from seaway.settings import Settings

HEARTBEAT_INTERVAL_S = 2.0
SHARE_KEY, TAGS_PREFIX = "share", "tags/"
UNIT_PREFIXES = {Role.WORKER: "pipeline/", Role.CAPTURE: "capture/"}

# Called with a unit's id, its assignment (None once it is not ours) and the epoch.
OnAssignment = Callable[[str, Assignment | None, int], None]


class Seat:
    """One process's place in the cluster."""

    def __init__(self, settings: Settings, publisher: Publisher, role: Role) -> None:
        self._settings, self._publisher, self._role = settings, publisher, role
        self._process = f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:12]}"
        self._instance = settings.instance or self._process
        self._owned: set[str] = set()
        self._tags = settings.tags
        self._is_leaving = False
        self._probe_numbers = itertools.count()
        self._probes: set[str] = set()  # Sent, and not read back yet.
        self._news = threading.Condition()

    def serve(self, on_assignment: OnAssignment, on_share: Callable[[int], None] | None = None) -> NoReturn:
        """Work is only ever assigned to a process after its first heartbeat, so history is not read."""
        reader = patiently(lambda: TopicReader(self._settings, Topic.ASSIGNMENTS, from_now=True, for_ever=True))
        hand_over_with(self._leave)
        start_vital_thread("heartbeats", self._beat)
        announce_ready()
        while True:
            if entry := reader.poll(HEARTBEAT_INTERVAL_S):
                if entry.key == SHARE_KEY and entry.value and on_share:
                    on_share(codec.decode(entry.value, ConnectionShare).connections)
                if entry.key == TAGS_PREFIX + self._instance and entry.value:
                    self._tags = codec.decode(entry.value, Retagging).tags
                with self._news:
                    self._deliver(entry, on_assignment)
                    self._news.notify_all()

    def catch_up(self) -> None:
        """Returns once every assignment that was made before the call has been delivered."""
        with self._news:
            self._probes.add(key := f"probe/{self._process}/{next(self._probe_numbers)}")
            self._publisher.send(Topic.ASSIGNMENTS, key, None)
            self._news.wait_for(lambda: key not in self._probes)

    def _deliver(self, entry: Entry, on_assignment: OnAssignment) -> None:
        self._probes.discard(entry.key)
        if not entry.key.startswith(UNIT_PREFIXES[self._role]):
            return
        assignment = codec.decode(entry.value, Assignment) if entry.value else None
        if assignment and assignment.owner == self._process:
            self._owned.add(entry.key)
            on_assignment(entry.key, assignment, entry.offset)
        elif entry.key in self._owned:
            self._owned.remove(entry.key)
            on_assignment(entry.key, None, entry.offset)

    def _beat(self) -> None:
        heartbeat = Heartbeat(
            role=self._role,
            instance=self._instance,
            process=self._process,
            started_ms=time.time_ns() // 1_000_000,
            slots=self._settings.slots,
        )
        while True:
            with self._news:
                if self._is_leaving:
                    return
                self._publisher.send(Topic.SCHEDULER_INBOX, self._instance, heartbeat.but(tags=self._tags))
            time.sleep(HEARTBEAT_INTERVAL_S)

    def _leave(self) -> None:
        """It goes on working until the scheduler has taken each unit away."""
        farewell = Farewell(role=self._role, instance=self._instance, process=self._process)
        with self._news:
            self._is_leaving = True
            self._publisher.send(Topic.SCHEDULER_INBOX, self._instance, farewell)
            self._news.wait_for(lambda: not self._owned)
        self._publisher.flush()
