"""How a worker or capture takes part in the cluster: it sends heartbeats and follows its assignments."""

import time
import uuid
from collections.abc import Callable

from seaway.bus import codec
from seaway.bus.publisher import Publisher
from seaway.bus.reader import Entry, TopicReader
from seaway.bus.topics import Topic
from seaway.model.messages import Assignment, ConnectionShare, Heartbeat, Role
from seaway.process import announce_ready, patiently
from seaway.settings import Settings

HEARTBEAT_INTERVAL_S = 2.0
SHARE_KEY = "share"
UNIT_PREFIXES = {Role.WORKER: "pipeline/", Role.CAPTURE: "capture/"}

# Called with a unit's id, its assignment (None once it is not ours) and the epoch.
OnAssignment = Callable[[str, Assignment | None, int], None]


def serve_assignments(
    settings: Settings,
    publisher: Publisher,
    role: Role,
    on_assignment: OnAssignment,
    on_share: Callable[[int], None] | None = None,
) -> None:
    """Never returns. Work is only ever assigned to a process after its first heartbeat, so history is not read."""
    process = uuid.uuid4().hex
    heartbeat = Heartbeat(
        role=role,
        instance=settings.instance or process,
        process=process,
        started_ms=time.time_ns() // 1_000_000,
        slots=settings.slots,
        tags=settings.tags,
    )
    reader = patiently(lambda: TopicReader(settings, Topic.ASSIGNMENTS, from_now=True, for_ever=True))
    owned: set[str] = set()

    def deliver(entry: Entry) -> None:
        if entry.key == SHARE_KEY and entry.value and on_share:
            on_share(codec.decode(entry.value, ConnectionShare).connections)
        if not entry.key.startswith(UNIT_PREFIXES[role]):
            return
        assignment = codec.decode(entry.value, Assignment) if entry.value else None
        if assignment and assignment.owner == process:
            owned.add(entry.key)
            on_assignment(entry.key, assignment, entry.offset)
        elif entry.key in owned:
            owned.remove(entry.key)
            on_assignment(entry.key, None, entry.offset)

    announce_ready()
    while True:
        publisher.send(Topic.SCHEDULER_INBOX, heartbeat.instance, heartbeat)
        next_beat = time.monotonic() + HEARTBEAT_INTERVAL_S
        while (left := next_beat - time.monotonic()) > 0:
            if entry := reader.poll(left):
                deliver(entry)
