"""Copies of the topics that hold jobs and their history: `{namespace}/_jobs/{cluster}/{life}/{topic}/{partition}/`.

A life lasts as long as the cluster's topics do, so an empty Kafka never overwrites what a lost one left.
A partition is a whole copy, `{end}/{end}`, followed by the changes since, `{end of the whole copy}/{end}`.
Each file says what Kafka held at those offsets, so it does not matter who wrote it, or how often.
"""

import json
import uuid
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from seaway.bus import codec
from seaway.bus.admin import Admin
from seaway.bus.topics import Topic
from seaway.errors import Transient
from seaway.failpoints import Point, failpoint
from seaway.model.archive import Archived, Segment
from seaway.model.base import digest
from seaway.settings import Settings
from seaway.storage.checksums import verified, with_checksum
from seaway.storage.stores import Store

KEPT_PER_KEY = {Topic.COORDINATOR_STATE: 1, Topic.EVENTS: 1000}
_WHOLE_COPIES = 2


@dataclass
class Recovered:
    cluster_id: str = ""
    values: dict[str, list[bytes]] = field(default_factory=dict)  # By key, the oldest first.
    doubtful: set[str] = field(default_factory=set)  # Keys of which a damaged file may have had newer values.
    damaged: list[str] = field(default_factory=list)  # Paths.


def present_life(settings: Settings, admin: Admin) -> str:
    if (topic_id := admin.topic_id(Topic.COORDINATOR_STATE.of(settings))) is None:
        raise Transient("The cluster's topics do not exist.", "Start the services; they create them.")
    return digest(topic_id)


class Archive:
    def __init__(self, store: Store, cluster: str) -> None:
        self._store, self._root = store, f"_jobs/{cluster}"

    def write(self, life: str, topic: Topic, partition: int, base: int, segment: Segment) -> None:
        """`base` is the end of the last whole copy."""
        folder = f"{self._root}/{life}/{topic}/{partition}"
        contents = with_checksum(zlib.compress(codec.encode(segment), 1))
        with failpoint(Point.ARCHIVE_WRITE, topic):
            self._store.write(f"{folder}/{base}/{segment.end}", contents)
        if segment.start is None:
            for old in self._numbers(folder)[:-_WHOLE_COPIES]:
                with failpoint(Point.ARCHIVE_PRUNE, topic):
                    self._store.remove(f"{folder}/{old}")

    def read(self, life: str, topic: Topic) -> Recovered:
        recovered = Recovered()
        for partition in self._numbers(f"{self._root}/{life}/{topic}"):
            self._read_partition(f"{self._root}/{life}/{topic}/{partition}", KEPT_PER_KEY[topic], recovered)
        return recovered

    def open_lives(self) -> list[str]:
        return [life for life in self._store.children(self._root) if not self._is_closed(life)]

    def close(self, life: str) -> None:
        """It has nothing more to restore."""
        with failpoint(Point.ARCHIVE_CLOSE, life):
            self._store.write(f"{self._root}/{life}/closed", b"1")

    def remove_closed(self) -> None:
        for life in filter(self._is_closed, self._store.children(self._root)):
            for topic in KEPT_PER_KEY:  # Before the mark, so that half a life is never taken for an open one.
                with failpoint(Point.ARCHIVE_REMOVE, life):
                    self._store.remove(f"{self._root}/{life}/{topic}")
            self._store.remove(f"{self._root}/{life}")

    def note_restored(self, life: str, names: Iterable[str]) -> None:
        """So that a job which is deleted later does not come back."""
        path = f"{self._root}/{life}/restored/{uuid.uuid4().hex}"
        with failpoint(Point.ARCHIVE_RESTORED, life):
            self._store.write(path, with_checksum(json.dumps(sorted(names)).encode()))

    def restored(self, life: str) -> set[str]:
        folder = f"{self._root}/{life}/restored"
        lists = (verified(self._store.read(f"{folder}/{name}")) for name in self._store.children(folder))
        return {name for names in lists if names for name in json.loads(names)}

    def _is_closed(self, life: str) -> bool:
        return self._store.read(f"{self._root}/{life}/closed") is not None

    def _read_partition(self, folder: str, kept: int, recovered: Recovered) -> None:
        files = sorted((end, base) for base in self._numbers(folder) for end in self._numbers(f"{folder}/{base}"))
        segments: list[Segment] = []
        for end, base in reversed(files):  # Back to the last whole copy that is good.
            if contents := verified(self._store.read(path := f"{folder}/{base}/{end}")):
                segments.append(codec.decode(zlib.decompress(contents), Segment))
                if segments[-1].start is None:
                    break
            else:
                recovered.damaged.append(path)
        values: dict[str, list[bytes]] = {}
        reached, doubtful = 0, set[str]()
        for segment in reversed(segments):
            if (segment.start or 0) > reached:
                doubtful |= values.keys()
            for entry in segment.entries:
                if entry.offset >= reached:
                    _take(values, entry, kept)
                    doubtful.discard(entry.key)
            reached, recovered.cluster_id = segment.end, segment.cluster_id
        recovered.values |= values
        recovered.doubtful |= values.keys() if files and files[-1][0] > reached else doubtful

    def _numbers(self, folder: str) -> list[int]:
        return sorted(int(name) for name in self._store.children(folder) if name.isdecimal())


def _take(values: dict[str, list[bytes]], entry: Archived, kept: int) -> None:
    if entry.value is None:
        values.pop(entry.key, None)
    else:
        values.setdefault(entry.key, []).append(entry.value)
        del values[entry.key][:-kept]
