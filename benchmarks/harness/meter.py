"""The time, CPU and memory that a piece of work takes."""

import contextlib
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import psutil

from benchmarks.harness.figures import Cost

# Pauses are so long that looking takes a fiftieth of a core, whichever side is watched.
_PAUSE_PER_LOOK = 50
_SHORTEST_PAUSE_S = 0.1


@dataclass(frozen=True)
class Run:
    seconds: float
    cost: Cost


class _Times(NamedTuple):
    own_s: float
    children_s: float
    """Of those that have ended, if the process waited for them."""


class _Tree:
    """Some processes and all their descendants. A process that was seen once stays in it, also as an orphan."""

    def __init__(self, roots: Collection[int], size: Callable[[psutil.Process], int]) -> None:
        self._size = size
        self._parents = dict.fromkeys(roots, 0)
        self._alive = set(roots)
        self._first: dict[int, _Times] = {}
        self._last: dict[int, _Times] = {}
        self.peak_mb = 0.0

    def look(self, children: Mapping[int, Sequence[int]]) -> None:
        waiting, self._alive, size = set(self._alive), set(), 0
        while waiting:
            pid = waiting.pop()
            with contextlib.suppress(psutil.Error):  # It has ended, or is about to.
                process, is_ours = psutil.Process(pid), pid == os.getpid()
                times = process.cpu_times()
                own_s = 0 if is_ours else times.user + times.system
                self._last[pid] = _Times(own_s, times.children_user + times.children_system)
                self._alive.add(pid)
                new = [child for child in children.get(pid, ()) if child not in self._parents]
                self._parents |= dict.fromkeys(new, pid)
                waiting.update(new)
                size += 0 if is_ours else self._size(process)
        self._first = self._first or dict(self._last)
        self.peak_mb = max(self.peak_mb, size / 1e6)

    def cpu_s(self) -> float:
        return sum(map(self._lifetime_s, self._alive)) - sum(map(sum, self._first.values()))

    def _lifetime_s(self, pid: int) -> float:
        """Spark's daemon does not wait for its children, so only their last samples tell what they took."""
        ended = (child for child in self._last.keys() - self._alive if self._parents[child] == pid)
        sampled_s = self._first.get(pid, _Times(0, 0)).children_s + sum(map(self._lifetime_s, ended))
        return self._last[pid].own_s + max(self._last[pid].children_s, sampled_s)


def measured(
    work: Callable[[], object], programs: Collection[int], servers: Collection[int], pause_s: float | None = None
) -> Run:
    """Counts the running `programs`, each command that `work` starts, and apart from those the `servers`."""
    own, serving = _Tree([os.getpid(), *programs], pss_bytes), _Tree(servers, _private_bytes)
    earlier, done = child_pids(), threading.Event()

    def look() -> float:
        """Returns how long to pause."""
        started, children = time.thread_time(), defaultdict(list)
        for process in psutil.process_iter(["ppid"]):
            if process.pid not in earlier:
                children[process.info["ppid"]].append(process.pid)
        own.look(children)
        serving.look(children)
        return pause_s or max(_SHORTEST_PAUSE_S, _PAUSE_PER_LOOK * (time.thread_time() - started))

    def watch() -> None:
        waiting_s = _SHORTEST_PAUSE_S
        while not done.wait(waiting_s):
            waiting_s = look()

    look()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        taken_s = timed(work).seconds
    finally:
        done.set()
        watcher.join()
    look()
    cost = Cost(cpu_s=own.cpu_s(), server_cpu_s=serving.cpu_s(), peak_mb=own.peak_mb, server_peak_mb=serving.peak_mb)
    return Run(taken_s, cost)


def timed(work: Callable[[], object]) -> Run:
    """For work that this thread does itself, whose memory cannot be told from the benchmark's."""
    started, cpu_s = time.monotonic(), time.thread_time()
    work()
    cost = Cost(cpu_s=time.thread_time() - cpu_s, server_cpu_s=0, peak_mb=0, server_peak_mb=0)
    return Run(time.monotonic() - started, cost)


def child_pids() -> set[int]:
    return {child.pid for child in psutil.Process().children()}


def pss_bytes(process: psutil.Process) -> int:
    return int(process.memory_full_info().pss)


def _private_bytes(process: psutil.Process) -> int:
    size = process.memory_info()
    return int(size.rss - size.shared)
